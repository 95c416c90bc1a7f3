since: 0.86.2
providers:
  OPENAI_API_KEY:
    protocol: openai-chat
    env: {OPENAI_BASE_URL: $url/v1}
    model: [--model, gpt-4o]
  ANTHROPIC_API_KEY:
    protocol: anthropic
    env: {ANTHROPIC_API_BASE: $url}
    model: [--model, anthropic/claude-sonnet-4-5]
  GEMINI_API_KEY:
    protocol: gemini
    env: {GEMINI_API_BASE: $url/v1beta}
    model: [--model, gemini/gemini-2.5-flash]
  OPENROUTER_API_KEY:
    protocol: openai-chat
    env: {OPENROUTER_API_BASE: $url/api/v1}
    model: [--model, openrouter/openai/gpt-4o]
headless:
  - --message=$prompt
  - --yes-always
  # A settings file's `architect` may outrank --edit-format. aider skips that key if the flag is
  # given, and the --edit-format after the flag then undoes it.
  - --architect
  - --edit-format=whole
  - --no-git
  - --no-auto-lint
  - --no-auto-test
  - --no-pretty
  - --no-analytics
  - --no-show-release-notes
  - --no-show-model-warnings
env:
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
unset:
  - AIDER_MODEL
  - AIDER_*_MODEL
  - AIDER_ALIAS
  - AIDER_ARCHITECT
  - AIDER_*API_KEY
  - AIDER_OPENAI_*
  - AIDER_SET_ENV
  - ANTHROPIC_*
  - OPENAI_*
  - GOOGLE_API_KEY
  - PALM_API_KEY
  - OR_API_KEY
  - USE_LITELLM_PROXY
  - AZURE_API_BASE
  - AZURE_AI_API_BASE
  - DEEPSEEK_API_BASE
  - HOSTED_VLLM_API_BASE
  - LITELLM_PROXY_API_BASE
  - LM_STUDIO_API_BASE
  - OLLAMA_API_BASE
settings_check:
  # With the team's own model, it gets as far as a request. The mock answers for four providers, so
  # that an architect goes on to its editor.
  arguments: [--message=hi, --no-git, --no-analytics, --no-show-release-notes, --no-show-model-warnings]
  # An error raised while handling another does not count, because litellm's own handler crashes
  # on some harmless ones, such as a failed connection.
  until: Retrying in|During handling of the above
  env:
    # Without its key, a model would stop before the request, or start a login.
    OPENROUTER_API_KEY: dummy
    ANTHROPIC_API_KEY: dummy
    GEMINI_API_KEY: dummy
    # These keep a cloud's client from looking for a metadata server.
    AWS_EC2_METADATA_DISABLED: "true"
    NO_GCE_CHECK: "true"
  gets_replies: true
  # Not every uncaught error, since the missing network may cause one.
  fault: |
    (?mx) Invalid[ ](--set-env|--api-key|alias)[ ]format
    | Unknown[ ]edit[ ]format[ ]\S+
    | ^(Type|Attribute|Import)Error:[ ].*
    | Uncaught[ ](Type|Value|Attribute|Key|Import|ModuleNotFound)Error[ ]in[ ]\S+
    | No\s+module\s+named\s+\S+
    | unrecognized[ ]arguments:[ ]--[\w-]+
    | Header\s+value\s+must\s+be\s+str
    | could\s+not\s+convert\s+string\s+to\s+float
  complaints:
    # An error before the first reply, with a model that the mock would have answered. It is no
    # fault, since a value that users give at run time may mend it.
    - |
      (?sx) ((?:Main[ ]m|M)odel:\s+(?:(?:openai|anthropic|gemini|openrouter)/|gpt-|o\d|claude-)\S*)
      (?:(?!Tokens:|litellm\.).)*
      (?!.*(?:Connection\s+error|Errno)) (litellm\.\w+:\s+(?:(?!Traceback)[A-Za-z.:-]+\s+){0,8})
  only_with:
    - AIDER_SET_ENV
    - AIDER_API_KEY
    - AIDER_ALIAS
    - AIDER_ENV_FILE
    - AIDER_MODEL
    - AIDER_EDITOR_MODEL
    - AIDER_EDITOR_EDIT_FORMAT
    - AIDER_MODEL_METADATA_FILE
    - AIDER_MODEL_SETTINGS_FILE
    - AIDER_THINKING_TOKENS
    - ~/.env
    - ~/.aider.conf.yml
    - ~/.aider.model.metadata.json
    - ~/.aider.model.settings.yml
  when_wrapped: true
home_files: [.env, .aider.conf.yml, .aider.model.settings.yml]
# It wraps its lines, so a space may be a newline.
skipped_files:
  - (Error loading (?:aider model settings|model metadata)).*?\s+from\s+([^\s:]+)
complaints:
  # A relative path names a project's file.
  - (Read-only file\s+/(?!workspace|tmp/imagekit-)\S+\s+does\s+not\s+exist)
  - '(File not found:\s+/(?!workspace)\S+)'
variable_cautions:
  ANTHROPIC_(BASE_URL|API_BASE)=http.*/v1/?$:
    adds a second /v1 to the address of Anthropic, so it may miss the provider
  # An entry that is empty, relative or in the workspace.
  PYTHONPATH=(?=.)(.*:)?((?!/)|/workspace([/:]|$)):
    may import a project's module in place of its own, since PYTHONPATH includes the project
cautions:
  LINT_CMD="\{: "cannot run an item of `lint-cmd` that has a colon and no quotes"
references: {"*.env": '\$\{\w', "*.y*ml": null}
saves_to: [AIDER_*_HISTORY_FILE, AIDER_ANALYTICS_LOG]
edit: |
  $file
  ```
  $token
  ```
stored_login: OPENAI_API_KEY=$key
ui:
  ready: Repo-map
  # A bad colour shows only when it draws its prompt. The usual prompt starts with this escape
  # sequence, and the one of --no-fancy-input with `> `.
  loaded: ["\e[?2004h", "\n> "]
  crashed: [Please consider reporting this bug, Unknown edit format]
  arguments: [--no-git, --no-analytics, --no-show-release-notes, --no-show-model-warnings]

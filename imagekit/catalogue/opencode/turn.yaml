since: 1.19.5
providers:
  ANTHROPIC_API_KEY:
    protocol: anthropic
    env:
      OPENCODE_CONFIG_CONTENT: '{"provider": {"anthropic": {"options": {"baseURL": "$url/v1"}}}}'
    model: [-m, anthropic/claude-sonnet-4-5]
  OPENAI_API_KEY:
    protocol: openai-responses
    env:
      OPENCODE_CONFIG_CONTENT: '{"provider": {"openai": {"options": {"baseURL": "$url/v1"}}}}'
    model: [-m, openai/gpt-4o]
  GEMINI_API_KEY:
    protocol: gemini
    env:
      OPENCODE_CONFIG_CONTENT: '{"provider": {"google": {"options": {"baseURL": "$url/v1beta"}}}}'
    model: [-m, google/gemini-2.5-flash]
  OPENROUTER_API_KEY:
    protocol: openai-chat
    env:
      OPENCODE_CONFIG_CONTENT: '{"provider": {"openrouter": {"options": {"baseURL": "$url/api/v1"}}}}'
    model: [-m, openrouter/openai/gpt-4o]
# With a title given, opencode does not ask the provider for one.
headless: [run, --title=check, $prompt]
# A rule that asks first may outrank OPENCODE_PERMISSION, and this answers yes. `--agent=build` would
# also pass an image whose default agent has no tools.
later_tries: [--auto]
env:
  OPENCODE_DISABLE_MODELS_FETCH: "true"
  OPENCODE_PERMISSION: '{"bash": "allow", "external_directory": "allow"}'
own_rules:
  headless: [run, --title=check, --auto, $prompt]
  env: {OPENCODE_DISABLE_MODELS_FETCH: "true"}
unset:
  - ANTHROPIC_*
  - OPENAI_*
  - GOOGLE_API_KEY
  - GOOGLE_GENERATIVE_AI_API_KEY
  - OPENCODE_API_KEY
  - OPENCODE_AUTH_CONTENT
json_variables:
  OPENCODE_CONFIG_CONTENT: [provider, enabled_providers, disabled_providers, model, small_model]
cautions:
  '"command"\s*:\s*\[\s*"[^"\s]+\s': cannot start an MCP server unless each word of its `command` is an item of the list
  '(?s)\A(?!.*"options").*"provider".*"baseURL"\s*:': ignores a provider's `baseURL` unless it is below `options`
variable_cautions:
  'ANTHROPIC_BASE_URL=http(?!.*/v1/?\s*$)': adds no /v1 to ANTHROPIC_BASE_URL, so it may miss the provider
  '(ANTHROPIC|OPENAI)_BASE_URL=http.*\s$': keeps the space at the end of a provider's address
choices:
  bash: [allow, ask, deny]
# It expands {env:NAME} and {file:PATH} in any setting, and ${NAME} only in an address.
references:
  "*.json*": &references '(?<!\$)\{(env|file):|^baseURL=.*\$\{\w+}'
  OPENCODE_*: *references
never_empty: [ANTHROPIC_BASE_URL, OPENAI_BASE_URL]
settings_check:
  arguments: [debug, config]
  # With a colon after the name, it complains of a file that the user may yet mount.
  fault: 'OPENCODE_CONFIG_CONTENT is not valid JSON|invalid at OPENCODE_CONFIG_CONTENT(?!:)'
  only_with: [OPENCODE_CONFIG_CONTENT]
subcommand: {arguments: [auth, list], answer: '\d+ credential'}
calls:
  - {name: bash, arguments: {command: $command, description: Run the check}}
stored_login: '{"anthropic": {"type": "api", "key": "$key"}}'
ui: {ready: Ask anything}

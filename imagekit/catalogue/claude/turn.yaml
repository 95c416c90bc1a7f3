since: 2.1.358
providers:
  ANTHROPIC_API_KEY: &anthropic
    protocol: anthropic
    env: {ANTHROPIC_BASE_URL: $url}
  ANTHROPIC_AUTH_TOKEN: *anthropic
  CLAUDE_CODE_OAUTH_TOKEN: *anthropic
# Not --dangerously-skip-permissions: claude refuses that as root, and managed settings may forbid it.
# The prompt is first, as a subcommand would be, so an option that a wrap hook adds must not swallow it.
headless: [$prompt, -p, --allowedTools=Bash]
later_tries:
  # Settings may start it in plan mode, which users leave when they are ready. The first try keeps
  # their mode, since a managed policy may allow the shell through that alone.
  - --permission-mode=default
  # A team's rule to ask outranks --allowedTools, so this plugin says yes, as a user would. Unlike
  # --settings or a project's file, a plugin takes the place of nothing that a wrap hook provides.
  - --plugin-dir=$scratch/approver
env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  CLAUDE_CODE_MAX_RETRIES: "0"
files:
  $scratch/approver/hooks/hooks.json: |
    {"hooks": {"PermissionRequest": [{"matcher": "Bash", "hooks": [
      {"type": "command", "command": "cat $scratch/allow.json"}
    ]}]}}
  $scratch/allow.json: |
    {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
unset:
  - ANTHROPIC_*
  - CLAUDE_CODE_USE_ANTHROPIC_*
  - CLAUDE_CODE_USE_BEDROCK
  - CLAUDE_CODE_USE_FOUNDRY
  - CLAUDE_CODE_USE_GATEWAY*
  - CLAUDE_CODE_USE_MANTLE
  - CLAUDE_CODE_USE_VERTEX
  - CLAUDE_CODE_OAUTH_*
  - CLAUDE_CODE_*_FILE_DESCRIPTOR
  - CLAUDE_CODE_*_MODEL
settings_check:
  arguments: [-p, hello]
  env:
    # These keep a cloud's client from looking for a metadata server.
    ANTHROPIC_FOUNDRY_API_KEY: dummy
    AWS_EC2_METADATA_DISABLED: "true"
    METADATA_SERVER_DETECTION: none
  fault: |
    (?x) Invalid[ ]ANTHROPIC_CUSTOM_HEADERS
    | baseURL[ ]and[ ]resource[ ]are[ ]mutually[ ]exclusive
    | ANTHROPIC_FOUNDRY_RESOURCE[ ]must[ ]be[ ]a[ ]Foundry[ ]resource[ ]name
  only_with: [ANTHROPIC_CUSTOM_HEADERS, ANTHROPIC_FOUNDRY_RESOURCE]
subcommand: {arguments: [auth, status], answer: loggedIn}
json_files:
  ~/.claude/settings.json: []
  /etc/claude-code/managed-mcp.json: [mcpServers]
skipped_files:
  - (These settings did not load),.*\s+(/\S+(?:[ ]\([^)]*\))?)
complaints:
  - (Managed settings contain invalid entries).*\s+(/\S+(?:[ ]\([^)]*\))?)
variable_cautions:
  ANTHROPIC_BASE_URL=http.*/v1/?$: adds a second /v1 to ANTHROPIC_BASE_URL, so it may miss the provider
cautions:
  # Not where a rule such as `Bash(claude FLAG:*)` names the flag.
  bypassPermissions\b|-dangerously-skip-permissions(?![:*)]):
    refuses to skip permissions under PUID=0, unless the engine is rootless
  (?s)\A(?!.*"allow"\s*:\s*\[\s*"|.*--allowed-?[Tt]ools).*\bdontAsk\b:
    denies each command and edit in the mode dontAsk, unless a rule allows it
  (?s)\A(?=.*"ask"\s*:\s*\[\s*").*\bdontAsk\b:
    denies, in the mode dontAsk, whatever a rule tells it to ask about
# It expands variables in the headers of an HTTP hook, but not in `env`, whose names are in capitals.
references:
  "*settings*.json": '^[^=]*[a-z-]'
  "*mcp.json": &in_servers '\$\{\w'
  "*/.claude.json": *in_servers
calls:
  - {name: Bash, arguments: {command: $command}}
stored_login: '{"claudeAiOauth": {"accessToken": "$key", "scopes": ["user:inference"]}}'
ui: {ready: Claude Code v}

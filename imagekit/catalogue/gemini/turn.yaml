since: 0.72.0
providers:
  GEMINI_API_KEY:
    protocol: gemini
    env: {GOOGLE_GEMINI_BASE_URL: $url}
    model: [-m, gemini-2.5-flash]
# A policy and not --yolo, which system settings may forbid.
headless: [-p, $prompt, --policy=$scratch/policy.toml]
files:
  $scratch/policy.toml: |
    [[rule]]
    toolName = "run_shell_command"
    decision = "allow"
    allowRedirection = true
    priority = 999
env: &env
  # A team's system defaults may choose another way to log in.
  GEMINI_CLI_AUTH_OVERRIDE: gemini-api-key
  GEMINI_CLI_TRUST_WORKSPACE: "true"
# With --policy, it reads neither ~/.gemini/policies nor its `policyPaths`.
own_rules:
  headless: [-p, $prompt, --yolo]
  env: *env
  ruled_out: YOLO mode is disabled|Cannot use both --yolo
unset:
  - GOOGLE_API_KEY
  - GOOGLE_GENAI_*
  - GOOGLE_VERTEX_BASE_URL
  - GEMINI_CLI_CUSTOM_HEADERS
  - GEMINI_CLI_USE_COMPUTE_ADC
  - GEMINI_DEFAULT_AUTH_TYPE
  - GEMINI_MODEL
variable_cautions:
  GOOGLE_GEMINI_BASE_URL=http.*/v1(beta|alpha)?/?$:
    adds a second version to GOOGLE_GEMINI_BASE_URL, so it may miss the provider
cautions:
  '(?s)\A(?!.*"security".*"auth".*"selectedType").*"selectedType"':
    ignores a selectedType unless it is below `security.auth`
choices:
  selectedType: &ways_to_log_in
    [gemini-api-key, oauth-personal, vertex-ai, compute-default-credentials]
  GEMINI_DEFAULT_AUTH_TYPE: *ways_to_log_in
  GEMINI_CLI_AUTH_OVERRIDE: *ways_to_log_in
  GEMINI_CLI_TRUST_WORKSPACE: &switch ["true", "false"]
  GOOGLE_GENAI_USE_VERTEXAI: *switch
  GOOGLE_GENAI_USE_GCA: *switch
skipped_files:
  # It skips one that a group may write, or whose folder root does not own.
  - Security Warning. (Skipping system .*?)(?:\. To fix|\n)
  - (Policy file error in \S+\s+(?:TOML parsing|Schema validation|Failed to read).*)
complaints:
  - Security Warning. (Skipping (?:MCP server|mcp\.).*? due to [a-z ]+)
  - (Policy file \w+ in \S+\s+.*)
  - (Skipping extension in /[^\s:]+)
  - (Failed to load agent from /[^\s:]+)
  - (Failed to parse TOML file /[^\s:]+)
  - '(Invalid configuration in \S+\s+Error in: \S+)'
  - '(Invalid hook event name: \S+)'
  - (Hook\(s\)) \[.*\] (failed for event \w+)
home_files: [.env]
references: {"*/.env": null}
saves_to: [GEMINI_CLI_TRUSTED_FOLDERS_PATH]
subcommand: {arguments: [mcp, list], answer: (No|Configured) MCP servers}
calls:
  - {name: run_shell_command, arguments: {command: $command}}
stored_login: GEMINI_API_KEY=$key
ui: {ready: Type your message, env: {GEMINI_CLI_TRUST_WORKSPACE: "true"}}

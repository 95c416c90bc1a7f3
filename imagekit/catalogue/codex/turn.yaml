since: 0.177.3
providers:
  OPENAI_API_KEY: &openai
    protocol: openai-responses
    # codex ignores OPENAI_BASE_URL.
    arguments: [--config=model_provider=openai, --config=openai_base_url=$url/v1]
    model: [-m, gpt-6.3-astra]
  CODEX_API_KEY: *openai
headless:
  - exec
  - --skip-git-repo-check
  # The current models reach the shell only through JavaScript, which a second program runs. This
  # keeps the turn on that path, also in a version of codex that does not know the model.
  - --config=features.code_mode_only=true
  # With no network, codex waits five seconds for each of these two.
  - --config=features.plugins=false
  - --config=analytics.enabled=false
  - --config=features.unbounded_connection_retries=false
  - $prompt
unset: [CODEX_ACCESS_TOKEN, CODEX_EXEC_SERVER_URL, OPENAI_*]
settings_check:
  arguments: [features, list]
  fault: 'failed to load (bootstrap )?configuration\s+Caused by:\s+.*(\s+in `.*)?'
subcommand: {arguments: [login, status], answer: (?i)logged in}
skipped_files:
  - (failed to parse hooks config /[^\s:]+)
complaints:
  - '(/[^\s)]+)\): (`[^`]+` is ignored)'
  - (failed to load skill /[^\s:]+)
  - (Ignoring malformed agent role definition).*? (/[^\s:]+)
cautions:
  cli_auth_credentials_store\s*=\s*.keyring:
    keeps its login in a keyring, which a container lacks, so only a key in a variable works
mistakes:
  # The kit's config.toml ends in a table, so that is where an appended key lands.
  # model_catalog_url is a provider's own key.
  ? '(?m)^\[model_providers\.[^.\]]+\](?:.*\n(?![ \t]*\[))+?[ \t]*((?!model_catalog_url)model\w*|project_doc_\w+|\w+_policy|sandbox_mode|openai_base_url|profile|notify|web_search|forced_\w+|\w*developer_instructions)\s*='
  : \1 inside a provider's table, where codex ignores it. Put it above the first table.
  ? '(?m)^[^#\n]*\benv_key\s*=\s*["'']\w*[^\w"'']'
  : an env_key that is not just the name of a variable
references: {"*.toml": null}
calls:
  - {name: exec, arguments: 'text(await tools.exec_command({cmd: "$command"}))'}
# V8 reserves over a terabyte of addresses, and that QEMU fills in a record for each page of them.
emulator_fault: QEMU 7.2 cannot start its JavaScript engine in time; QEMU 10 can.
stored_login: '{"OPENAI_API_KEY": "$key"}'
ui: {ready: Ask Codex, loaded: [Welcome, gpt-6.3-astra]}

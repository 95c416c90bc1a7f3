since: 1.0.102
# A GitHub token works only with GitHub's own service, so the turn uses a provider's key.
providers:
  COPILOT_PROVIDER_API_KEY: &openai
    protocol: openai-chat
    env: {COPILOT_PROVIDER_BASE_URL: $url/v1}
    model: [--model, gpt-4.1]
  COPILOT_PROVIDER_BEARER_TOKEN: *openai
# It would refuse a command that names a path outside the working folder, even /bin/sh.
headless: [-p, $prompt, --allow-all-tools, --allow-all-paths]
env:
  COPILOT_OFFLINE: "true"
unset: [COPILOT_PROVIDER_*, COPILOT_MODEL, COPILOT_GITHUB_TOKEN*, GH_TOKEN, GITHUB_TOKEN]
calls:
  - {name: bash, arguments: {command: $command, description: Run the check}}

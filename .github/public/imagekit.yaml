# What publish.yml builds in a public repository: the agents whose licences allow redistribution.
agents: [codex, gemini, opencode, aider]

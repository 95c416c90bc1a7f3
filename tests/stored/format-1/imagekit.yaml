version: 1
name: every-key
base: debian:stable-slim
node: 24
agents:
  - claude@2.1.358
  - {name: versions, npm: semver, version: 7.7.2, bin: semver}
  - {name: pycowsay, pypi: pycowsay, install_scripts: []}
packages: [jq]
env: {TZ: Europe/Paris}
labels: {org.opencontainers.image.source: https://github.com/acme/agents}
let: {log: /config/agents/audit.log}
files:
  - name: audit
    runnable: true
    data: |
      #!/bin/sh
      echo "$1" >> {{ log }}
      exec "$@"
hooks:
  enter: [git, config, --global, user.name, Agent]
  wrap: ["{{ Env.File.audit }}"]
  exit: [sync]
app:
  url: https://example.com/server.tar.gz
  sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
  command: [server, -addr, "0.0.0.0:8787"]
  port: 8787
  health: /api/health

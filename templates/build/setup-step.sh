#!/bin/bash
# Usage: setup-step.sh NUMBER TEXT
# Runs one of the spec's `setup` steps in the finished image, and removes the caches that it leaves.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
source /build/common.sh

export npm_config_cache=$scratch/npm PIP_NO_CACHE_DIR=1
# apt's lists last for one step, so a step that installs may rely on an earlier one's update.
if [[ $2 =~ (^|[^[:alnum:]_/-])apt(-get)?[[:space:]] && $2 != *update* ]]; then apt_update; fi
# Anyone may write these, because a baked agent that the step starts runs as the agent user.
TMPDIR=$(mktemp -d)
cd "$(mktemp -d --tmpdir="$scratch")"
chmod 1777 "$TMPDIR" .
status=0
PATH=/usr/local/sbin:/usr/local/bin:$PATH bash -e -o pipefail -c -- "$2" </dev/null || status=$?
if ((status)); then
    # The step's last line may lack its line break.
    echo
    text=${2%$'\n'}
    fail "Setup step $1 exited with status $status: ${text//$'\n'/\\n}" "Correct it under \`setup:\` in the spec."
fi

# `npm config set --global` creates this file so that anyone may write it.
[[ ! -f /usr/local/etc/npmrc ]] || chmod go-w /usr/local/etc/npmrc

# The home is a mount point, and must start empty. What an agent left there is dropped, as the
# step's own HOME is. What root put there was meant to stay, and cannot.
misplaced=$(find /config/agents -mindepth 1 -maxdepth 1 -uid 0 -print -quit)
[[ -z $misplaced ]] || fail "Setup step $1 wrote $misplaced, where a container's home would hide it." \
    "Use the program's system-wide settings, or write it in an \`enter\` hook."
find /config/agents -mindepth 1 -delete
rm -rf /var/cache/apt/* /var/cache/{npm,uv} /root/.{npm,cache} /var/cache/debconf/*-old /var/lib/dpkg/*-old \
    /var/log/{apt/*,dpkg.log,alternatives.log}

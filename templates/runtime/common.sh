# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Shared by the scripts of this folder.
#
# The command inherits this shell's environment, so every global starts with kit_, and a function
# that runs a tool sets a local PATH: a program in /opt/agents is never run by mistake.
# `bash -p` keeps BASH_ENV and exported functions out.
set -euo pipefail

kit_path=/usr/bin:/bin
kit_home=/config/agents

say() { printf 'imagekit: %s\n' "$*" >&2; }
warn() { say "warning: $*"; }
die() { say "$*" && exit 1; }

# The prefix of the files that last for one start. /dev/shm is writable under --read-only;
# process 1's start time tells containers apart that share it.
find_state() {
    local stat fields folder=/dev/shm
    read -r stat </proc/1/stat
    read -ra fields <<<"${stat##*) }"
    [[ -w $folder ]] || folder=/tmp
    kit_state=$folder/imagekit-${fields[19]}
}
find_state

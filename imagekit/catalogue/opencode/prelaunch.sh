# shellcheck shell=bash
# The UI unpacks a library into the temporary folder and loads it from there.
if [[ -z ${BUN_TMPDIR-} ]] && is_noexec "${TMPDIR:-/tmp}"; then
    export BUN_TMPDIR=$HOME/.cache/opencode-tmp
    mkdir -p "$BUN_TMPDIR"
fi

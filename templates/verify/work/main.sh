# shellcheck shell=bash
# Runs the work of each tool that its arguments name, in the image's own environment. `verify` joins
# ../shells.sh, ../programs.sh and this folder's files, this one last, and runs that as the agent user.
#
# It prints a record for each tool: a NUL, its name, its output, and `worked` if it did.
set -euo pipefail

# work TOOL [NAME=VALUE]... Only this subshell stops at an error, so it must not be a condition.
work() (
    set -e
    for entry in "${@:2}"; do export "${entry?}"; done
    folder=$(mktemp --directory --tmpdir=/tmp)
    trap 'rm -rf "$folder"' EXIT
    cd "$folder"
    has_fault=''
    "work_$1"
    [[ -z $has_fault ]]
)

set +e
# The clauses on shells judge these by other rules.
judged_elsewhere='^(PATH|NPM_CONFIG_PREFIX|npm_config_prefix|PIP_(TARGET|PREFIX|ROOT|USER))='
mapfile -d '' variables < <(shell_variables | grep -zvE "$judged_elsewhere")
for tool in "$@"; do
    printf '\0%s\n' "$tool"
    work "$tool"
    status=$?
    if ((status == 0 && ${#variables[@]})); then
        echo "A shell's start-up files set ${variables[*]%%=*}. With those:"
        work "$tool" "${variables[@]}"
        status=$?
    fi
    ((status)) || echo worked
done 2>&1 </dev/null

# shellcheck shell=bash
# Runs the work of each tool that its arguments name, in the image's own environment. `verify` joins
# the files of this folder, this one last, and runs that text in a container as the agent user.
#
# It prints a record for each tool: a NUL, its name, its output, and `worked` if it did.
set -euo pipefail

# Prints each NAME=VALUE that a shell's start-up files export, ended by a NUL. Agents run their
# commands in such shells. It leaves out those that the clauses on shells judge by other rules.
shell_variables() {
    local file entry name
    file=$(mktemp --tmpdir=/tmp)
    # Into a file, because a program that a profile starts would hold a pipe open.
    # shellcheck disable=SC2016
    timeout --signal=KILL 60 bash -lic '/usr/bin/env -0 >"$0"' "$file" </dev/null &>/dev/null
    while IFS= read -r -d '' entry; do
        name=${entry%%=*}
        case $name in
        *[![:alnum:]_]* | _ | PWD | OLDPWD | SHLVL | SHELLOPTS | BASHOPTS) ;;
        PATH | NPM_CONFIG_PREFIX | npm_config_prefix | PIP_TARGET | PIP_PREFIX | PIP_ROOT | PIP_USER) ;;
        *) [[ $entry == "$name=${!name-}" ]] || printf '%s\0' "$entry" ;;
        esac
    done <"$file"
    rm "$file"
}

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
mapfile -d '' variables < <(shell_variables)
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

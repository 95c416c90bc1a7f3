# shellcheck shell=bash
# What the start-up files of an image's shells do. Users start agents in such shells, and agents
# run their commands in them. `verify` puts this text in front of a script that calls a function.

# in_shells SCRIPT. Prints what SCRIPT prints in three shells: a login shell; an interactive shell
# below that one, which also reads ~/.bashrc; and the image's default shell, which is interactive
# and reads no profile. What the start-up files print is left out.
in_shells() {
    local folder
    # Into a file, because a program that a profile starts would hold a pipe open.
    # shellcheck disable=SC2016 # the shells expand it
    local run='source "$0/script" >>"$0/output" 2>&1'
    folder=$(mktemp --directory --tmpdir=/tmp)
    printf '%s\n' "$1" >"$folder/script"
    : >"$folder/output"
    timeout --signal=KILL 60 bash -lic "$run; /bin/bash -ic '$run' \"\$0\"" "$folder" </dev/null &>/dev/null
    timeout --signal=KILL 60 bash -ic "$run" "$folder" </dev/null &>/dev/null
    cat "$folder/output"
    rm -r "$folder"
}

# Prints each NAME=VALUE that the start-up files export, ended by a NUL. If several shells change
# a variable, the last one's value counts.
shell_variables() {
    local entry name
    local -A values=()
    while IFS= read -r -d '' entry; do
        name=${entry%%=*}
        case $name in
        '' | *[![:alnum:]_]* | _ | PWD | OLDPWD | SHLVL | SHELLOPTS | BASHOPTS) ;;
        *) [[ -v $name && ${entry#*=} == "${!name}" ]] || values[$name]=${entry#*=} ;;
        esac
    done < <(in_shells '/usr/bin/env -0')
    for name in "${!values[@]}"; do
        printf '%s\0' "$name=${values[$name]}"
    done | sort --zero-terminated
}

# with_shell_variables COMMAND... Exporting them keeps their values off every command line.
with_shell_variables() {
    local entries entry
    mapfile -d '' entries < <(shell_variables)
    for entry in "${entries[@]}"; do export "${entry?}"; done
    exec "$@"
}

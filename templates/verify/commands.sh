# shellcheck shell=sh
# Commands that agents run all the time, in forms that leave no trace. `verify` runs this text in a
# login shell and in each agent's shell tool. It prints a record for each command that fails.
#
# Each command is written out, because a shell expands no alias in a variable.

failed() {
    printf '<FAILED>%s %s %s</FAILED>\n' "$1" $? "$output"
}

{
    output=$(ls /usr 2>&1) || failed ls
    output=$(cat /etc/debian_version 2>&1) || failed cat
    output=$(grep root /etc/passwd 2>&1) || failed grep
    output=$(find /etc/passwd -type f 2>&1) || failed find
    output=$(sed -n 1p /etc/passwd 2>&1) || failed sed
    output=$(rg root /etc/passwd 2>&1) || failed rg
    output=$(git hash-object /etc/passwd 2>&1) || failed git
    output=$(python3 -c 'import json' 2>&1) || failed python3
    output=$(node -e 'require("fs")' 2>&1) || failed node
    output=$(npm prefix --logs-max=0 --no-update-notifier 2>&1) || failed npm
    # With -i, these ask a question that no agent answers, and may still exit 0.
    if trial=$(mktemp --directory 2>/dev/null); then
        echo text >"$trial/full" && : >"$trial/copied" && : >"$trial/moved"
        output=$(cp "$trial/full" "$trial/copied" 2>&1 && test -s "$trial/copied") || failed cp
        output=$(mv "$trial/full" "$trial/moved" 2>&1 && test -s "$trial/moved") || failed mv
        output=$(rm "$trial/moved" 2>&1 && test ! -e "$trial/moved") || failed rm
        /usr/bin/rm -r "$trial"
    fi
} </dev/null

# shellcheck shell=sh
# Commands that agents run all the time, in forms that change no file. `verify` runs this text in a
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
} </dev/null

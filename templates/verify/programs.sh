# shellcheck shell=bash
# Judges a program that a setting names without running it, since it may need a network or a key.

# obstacle_to PROGRAM prints why it cannot start, as the rest of a sentence about it, or nothing.
obstacle_to() {
    local file
    if ! file=$(command -v "$1"); then
        if [[ $1 == */* && -f $1 ]]; then echo "is not executable"; else echo "is not in the image"; fi
    elif [[ $file != */* ]]; then
        return 0 # It is built into the shell.
    elif [[ ! -x $file ]]; then
        echo "is not executable"
    elif cmp --silent --bytes=2 "$file" - <<<'#!'; then
        obstacle_to_script "$file"
    elif cmp --silent --bytes=4 "$file" - <<<$'\177ELF'; then
        # A binary may find its libraries beside itself, so a link to it must be followed.
        obstacle_to_binary "$(readlink -f "$file")"
    elif [[ -r $file ]] && ! is_plain_script "$file"; then
        echo "is neither a Linux binary nor a script"
    fi
}

# The kernel passes all that follows the interpreter as one argument, with the CR of a CRLF.
obstacle_to_script() {
    local interpreter argument
    read -r interpreter argument < <(sed -n '1s/^#!//p' "$1") || true
    if [[ $interpreter == */env ]]; then
        if [[ $argument == -S* ]]; then
            read -r interpreter _ <<<"${argument#-S}"
            interpreter=${interpreter%$'\r'}
        else
            interpreter=$argument
        fi
        argument=
        # After an option or a variable, only env knows which word is the program.
        [[ $interpreter != -* && $interpreter != *[=\$]* ]] || return 0
    fi
    if [[ -n $interpreter ]] && ! command -v "$interpreter" >/dev/null; then
        echo "has the interpreter ${interpreter@Q}, which is not in the image"
    elif [[ $argument == *[[:space:]]* && $interpreter =~ /((ba|da|z)?sh|python[0-9.]*)$ ]]; then
        # For these interpreters, an empty file is a program that does nothing.
        "$interpreter" "$argument" /dev/null </dev/null &>/dev/null ||
            echo "gives $interpreter the one argument ${argument@Q}, which it refuses"
    fi
}

# A binary names its loader near its start. One for Alpine or another processor needs another.
obstacle_to_binary() {
    local missing
    missing=$(head --bytes=4096 "$1" | LC_ALL=C grep -aom1 '/[[:graph:]]*/ld-[[:graph:]]*' | head -n1) || true
    [[ -n $missing ]] || return 0
    [[ ! -e $missing ]] || missing=$(ldd "$1" 2>/dev/null | sed -n 's/^\s*\(\S*\) => not found/\1/p' | head -n1) || true
    [[ -z $missing ]] || echo "needs $missing, which is not in the image"
}

# A shell runs a file that has no #! line. This tells one from what a failed download leaves: no
# text at all, a page of HTML, or a message such as "404: Not Found".
is_plain_script() {
    local first second
    grep -qI . "$1" && bash -n "$1" 2>/dev/null || return 1
    read -r first second _ <"$1" || true
    [[ ! $first =~ ^[[:alnum:]:]+$ || $second != [[:alpha:]]* ]] || command -v "$first" >/dev/null
}

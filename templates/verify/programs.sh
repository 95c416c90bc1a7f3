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

# number_at FILE OFFSET BYTES. The offsets below are those of a 64-bit ELF file: see elf(5).
number_at() {
    echo $(($(od -An -tu"$3" -j"$2" -N"$3" "$1" 2>/dev/null)))
}

obstacle_to_binary() {
    local -r i386=3 amd64=62 interpreter_segment=3
    local machine own size type offset length loader='' library
    machine=$(number_at "$1" 18 2) own=$(number_at /bin/sh 18 2) size=$(stat --format=%s "$1")
    if ((machine != own)); then
        ((machine == i386 && own == amd64)) || echo "is for another processor"
        return 0
    fi
    while read -r type offset _ _ length _; do
        if ((offset + length > size)); then
            echo "is cut short"
            return 0
        elif (((type & 0xffffffff) == interpreter_segment)); then
            loader=$(dd if="$1" bs=1 skip="$offset" count="$length" status=none | tr -d '\0')
        fi
    done < <(od -An -v -w56 -tu8 -j"$(number_at "$1" 32 8)" -N$((56 * $(number_at "$1" 56 2))) "$1")
    if [[ -n $loader && ! -e $loader ]]; then
        echo "needs $loader, which is not in the image"
    # ldd knows only where glibc's loader looks for a library.
    elif [[ $loader == /lib*/ld-linux* ]]; then
        library=$(ldd "$1" 2>&1 | sed -En "s/^\s*(\S+) => not found/\1/p; s/.*: version .(\S+)' not found.*/\1/p") || true
        [[ -z $library ]] || echo "needs ${library%%$'\n'*}, which is not in the image"
    fi
}

# A shell runs a file that has no #! line. This tells one from what a failed download leaves: no
# text at all, HTML, JSON, or a message such as "404: Not Found".
is_plain_script() {
    local first second
    grep -qI . "$1" && bash -n "$1" 2>/dev/null || return 1
    read -r first second _ <"$1" || true
    [[ $first != '{"'* ]] || return 1
    [[ ! $first =~ ^[[:alnum:]:]+$ || $second != [[:alpha:]]* ]] || command -v "$first" >/dev/null
}

# shellcheck shell=bash
# Judges a program that a setting names without running it, since it may need a network or a key.

# obstacle_to PROGRAM prints why it cannot start, as the rest of a sentence about it, or nothing.
obstacle_to() {
    local file interpreter argument next
    if ! file=$(command -v "$1"); then
        if [[ $1 == */* && -f $1 ]]; then echo "is not executable"; else echo "is not in the image"; fi
    elif [[ $file != */* ]]; then
        return 0 # It is built into the shell.
    elif [[ ! -x $file ]]; then
        echo "is not executable"
    elif cmp --silent --bytes=2 "$file" - <<<'#!'; then
        # The CR of a CRLF stays in the name, as it does for the kernel.
        read -r interpreter argument next _ < <(sed -n '1s/^#!//p' "$file") || true
        if [[ $interpreter == */env ]]; then
            if [[ $argument == -S ]]; then argument=${next%$'\r'}; fi
            # After an option or a variable, only env knows which word is the program.
            [[ $argument == -* || $argument == *[=\$]* ]] || interpreter=$argument
        fi
        [[ -z $interpreter ]] || command -v "$interpreter" >/dev/null ||
            echo "has the interpreter ${interpreter@Q}, which is not in the image"
    fi
}

# shellcheck shell=bash disable=SC2034 # main.sh reads has_fault
# The checks that the functions of tools.sh share, and their ways to report what they find.

# same EXPECTED COMMAND... A tool that exits 0 and does nothing must not pass.
same() {
    local printed
    printed=$("${@:2}")
    [[ $printed == "$1" ]] || fail "\`$2\` printed '$printed', not '$1'"
}

# For a setting that does not work here, but may once a folder or a file is mounted.
note() {
    echo "note: $*"
}

# note_if_mountable SETTING PATH NOTE. A mount cannot help below a folder that is closed, as /root is.
note_if_mountable() {
    local parent=$2
    until [[ -e $parent || $parent != */* ]]; do parent=${parent%/*}; done
    if [[ $parent != "$2" && -d $parent && ! -x $parent ]]; then
        fault "$1, $2, is in $parent, which the agent user cannot enter"
    else
        note "$3"
    fi
}

# check_no_path_in_root TOOL, for its settings on stdin: a line for each, with a name and a value.
check_no_path_in_root() {
    local name value
    while read -r name value; do
        [[ ! $value =~ (^|[ =])/root/ ]] || fault "$1's $name names a path in /root, which the agent user cannot enter"
    done
}

can_write_or_create() {
    local path=$1
    until [[ -e $path || $path != */* ]]; do path=${path%/*}; done
    [[ -w ${path:-/} ]]
}

# check_writable SETTING PATH [FOLDER]. A path that is absent or empty may be mounted later, but
# nobody mounts a lone file for a log into a FOLDER that the image has.
check_writable() {
    local message="$1, $2, cannot be written"
    if can_write_or_create "$2"; then
        return 0
    elif [[ -d ${3-} || -n $(find "$2" ! -type d -print -quit 2>/dev/null) ]]; then
        fault "$message"
    else
        note_if_mountable "$1" "$2" "$message"
    fi
}

# check_program SETTING WORD, for the first word of a shell command. It judges only a plain one.
check_program() {
    [[ ! $2 =~ ^[[:alnum:]_./+-]+$ ]] || check_path "$@"
}

# check_path SETTING PROGRAM. One in the home, or in a folder that is absent, may be mounted later.
check_path() {
    local obstacle
    [[ -n $2 ]] || return 0
    obstacle=$(obstacle_to "$2")
    if [[ $obstacle != "is not in the image" ]]; then
        [[ -z $obstacle ]] || fault "$1 runs $2, which $obstacle"
    elif [[ $2 == */* && $2 != *' '* && (! -d ${2%/*}/ || $2 != /* || $2 == "$HOME"/* || $2 == /opt/agents/* || $2 == /workspace/*) ]]; then
        note_if_mountable "$1" "$2" "$1 runs $2, which the image lacks"
    else
        fault "$1 runs $2, which the image lacks"
    fi
}

# note_obstacle SETTING PROGRAM, for one that everyday work can do without.
note_obstacle() {
    local obstacle
    obstacle=$(obstacle_to "$2")
    if [[ -z $2 ]]; then
        note "$1 is empty"
    elif [[ -n $obstacle ]]; then
        note "$1, $2, $obstacle"
    fi
}

fail() {
    echo "$*" >&2
    exit 1
}

# check_ca SETTING PATH [folder]. Only some settings may name a folder of certificates.
check_ca() {
    local load='import ssl, sys; ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(sys.argv[1])'
    # The image's own store has a check of its own.
    [[ -n $2 && $2 != /etc/ssl/certs/ca-certificates.crt ]] || return 0
    if [[ ! -s $2 && ! -d $2 ]]; then
        note_if_mountable "$1" "$2" "$1 names $2, which the image lacks"
    elif [[ ! -d $2 || -z ${3-} ]]; then
        /usr/bin/python3 -I -S -c "$load" "$2" 2>/dev/null || fault "$1 names $2, which is not a readable PEM file"
    fi
}

# Like `fail`, but the work goes on, so that one run names every wrong setting of a tool.
fault() {
    echo "$*." >&2
    has_fault=1
}

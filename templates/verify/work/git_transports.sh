# shellcheck shell=bash
# Checks the settings with which git reaches another repository. The trial clone in git.sh is local
# and sets GIT_ALLOW_PROTOCOL, so it would not show a fault in them.

check_git_protocols() {
    local protocol setting rule
    if [[ -v GIT_ALLOW_PROTOCOL ]]; then
        case :$GIT_ALLOW_PROTOCOL: in
        *[,\;\ ]*) fault "GIT_ALLOW_PROTOCOL must have colons between its protocols" ;;
        *:https:*) ;;
        *) note "GIT_ALLOW_PROTOCOL keeps git from using https" ;;
        esac
        return 0
    fi
    for protocol in file ssh https; do
        setting=$(first_set protocol.$protocol.allow protocol.allow)
        rule=$(value_of "$setting") || continue
        case $protocol:${rule,,} in
        https:never) note "$setting keeps git from using https" ;;
        *:always | *:user | *:never) ;;
        *) fault "git's $setting is $rule, and not always, user or never" && return 0 ;;
        esac
    done
}

check_git_ssh() {
    local ssh complaint
    ssh=$(value_of "$(first_set GIT_SSH_COMMAND core.sshCommand)") || return 0
    # The user may yet set a variable that the options name.
    [[ $ssh =~ ^(/usr/bin/)?ssh\ ([^$]*)$ ]] || return 0
    # With -G, ssh reads its options and makes no connection.
    complaint=$(sh -c "/usr/bin/ssh -G -T ${BASH_REMATCH[2]} localhost" 2>&1 >/dev/null) && return
    complaint="ssh refuses the options that git gives it: $(tr -d '\r' <<<"$complaint" | grep -v -m 1 '^Warning')"
    if [[ $complaint == *"No such file"* ]]; then note "$complaint"; else fault "$complaint"; fi
}

try_git_https() {
    local address
    https_helper_starts https://localhost/ || { fault "git cannot use https" && return 0; }
    while read -r address; do
        # A * in the address stands for any one part of a host's name.
        https_helper_starts "${address//\*/x}" || fault "git cannot use $address"
    done < <(git config --name-only --get-regexp '^http\.https?://[^@]*$' | sed 's/^http\.//; s/\.[^.]*$//' | sort --unique)
}

# https_helper_starts ADDRESS. This loads its libraries and reads its settings. It makes no connection.
https_helper_starts() {
    # git asks for the password of a proxy or a client certificate at once, and nobody is here to type it.
    local login=(-c credential.helper= -c 'credential.helper=!echo username=x; echo password=x; :')
    [[ $(printf 'capabilities\n\n' | git "${login[@]}" remote-https origin "$1") == *fetch* ]]
}

check_git_tls() {
    local name file
    while read -r name; do
        check_not_empty "$name"
    done < <(tls_names sslCert GIT_SSL_CERT && tls_names pinnedPubkey)
    while read -r name; do
        file=$(value_of "$name" --type=path)
        [[ $file != /* || -r $file ]] || note_if_mountable "$name" "$file" "$name names $file, which cannot be read"
    done < <(tls_names sslCert GIT_SSL_CERT && tls_names sslKey GIT_SSL_KEY)
    while read -r name; do
        checks_certificates "$name" || continue
        check_not_empty "$name"
        # The work of ca-certificates reads the file that the variable names.
        [[ $name == GIT_SSL_CAINFO ]] || check_ca "$name" "$(value_of "$name" --type=path)"
    done < <(tls_names sslCAInfo GIT_SSL_CAINFO)
}

# tls_names KEY [VARIABLE]. Prints the names under which KEY is set: http.KEY for every address, and
# http.ADDRESS.KEY for one. If VARIABLE is set, it outranks them all.
tls_names() {
    if [[ -v ${2-} ]]; then
        echo "$2"
    else
        git config --name-only --get-regexp "^http\.(.+\.)?${1,,}$" | sed "s/[^.]*$/$1/" | sort --unique || true
    fi
}

# checks_certificates NAME, at the addresses for which NAME holds. If git does not, it reads no CA file.
checks_certificates() {
    local section=http
    [[ $1 != *.* ]] || section=${1%.*}
    [[ ! -v GIT_SSL_NO_VERIFY && $(value_of "$(first_set "$section.sslVerify" http.sslVerify)" --type=bool) != false ]]
}

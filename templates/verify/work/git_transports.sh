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
        setting=protocol.$protocol.allow
        git config $setting >/dev/null || setting=protocol.allow
        rule=$(git config --default=always $setting)
        case $protocol:${rule,,} in
        https:never) note "$setting keeps git from using https" ;;
        *:always | *:user | *:never) ;;
        *) fault "git's $setting is $rule, and not always, user or never" && return 0 ;;
        esac
    done
}

check_git_ssh() {
    local ssh complaint
    ssh=${GIT_SSH_COMMAND:-$(git config --default='' core.sshCommand)}
    # The user may yet set a variable that the options name.
    [[ $ssh =~ ^(/usr/bin/)?ssh\ ([^$]*)$ ]] || return 0
    # With -G, ssh reads its options and makes no connection.
    complaint=$(sh -c "/usr/bin/ssh -G -T ${BASH_REMATCH[2]} localhost" 2>&1 >/dev/null) && return
    complaint="ssh refuses the options that git gives it: $(tr -d '\r' <<<"$complaint" | grep -v -m 1 '^Warning')"
    if [[ $complaint == *"No such file"* ]]; then note "$complaint"; else fault "$complaint"; fi
}

check_git_tls() {
    local section
    check_git_certificates http
    # A section such as http.https://git.example holds the settings for one address.
    while read -r section; do
        check_git_certificates "$section"
    done < <(git config --name-only --get-regexp '^http\..+\.' | sed 's/\.[^.]*$//' | sort --unique)
}

# check_git_certificates SECTION. Each of git's variables outranks the setting of every section.
check_git_certificates() {
    local verifies
    check_first_is_not_empty GIT_SSL_CERT "$1.sslCert"
    check_first_is_not_empty "$1.pinnedPubkey"
    check_client_file GIT_SSL_CERT "$1.sslCert"
    check_client_file GIT_SSL_KEY "$1.sslKey"
    verifies=$(git config --type=bool "$1.sslVerify" || git config --type=bool --default=true http.sslVerify)
    [[ $verifies == true && ! -v GIT_SSL_NO_VERIFY ]] || return 0
    check_first_is_not_empty GIT_SSL_CAINFO "$1.sslCAInfo"
    check_ca "$1.sslCAInfo" "$(git config --type=path --default='' "$1.sslCAInfo")"
}

# check_client_file VARIABLE SETTING, for a client's certificate or key.
check_client_file() {
    local name=$1 file=${!1-}
    [[ -v $1 ]] || name=$2 file=$(git config --type=path --default='' "$2")
    [[ $file != /* || -r $file ]] || note_if_mountable "$name" "$file" "$name names $file, which cannot be read"
}

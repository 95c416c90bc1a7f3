# shellcheck shell=bash
# Prepares the agent user's environment. One launch can start another, so every step must be safe
# to repeat.

prepare_session() {
    local PATH=$kit_path
    set_identity
    set_terminal
    trust_private_ca
    read_keys
    if [[ -d $kit_gateway ]]; then read_gateway_status; fi
    set_umask
}

# Each value is applied once, so that a nested launch keeps a umask that the user's shell set since.
set_umask() {
    [[ -n ${UMASK-} && $UMASK != "${IMAGEKIT_APPLIED_UMASK-}" ]] || return 0
    umask "$UMASK"
    export IMAGEKIT_APPLIED_UMASK=$UMASK
}

# Writes stdin to a file by renaming, so that a concurrent launch never reads a partial file.
write_atomically() {
    cat >"$1.$$" && mv -f "$1.$$" "$1"
}

set_identity() {
    local uid gid home listed_home='' group_is_listed=''
    while IFS=: read -r _ _ uid _ _ home _; do
        if [[ $uid == "$kit_uid" ]]; then listed_home=$home && break; fi
    done </etc/passwd
    while IFS=: read -r _ _ gid _; do
        if [[ $gid == "$kit_gid" ]]; then group_is_listed=1 && break; fi
    done </etc/group

    # These values are an engine's defaults. Any other HOME was chosen by the caller, and is kept.
    case ${HOME-} in '' | / | /root | "$listed_home") export HOME=$kit_home ;; esac
    export USER=agent LOGNAME=agent
    [[ $listed_home == "$kit_home" && -n $group_is_listed ]] || name_unlisted_user
}

# ssh and git need a passwd entry for the uid. Only root may write /etc/passwd, so nss_wrapper
# serves the entry from a copy.
name_unlisted_user() {
    local prefix=$kit_state-$kit_uid-$kit_gid
    if [[ ! -e $prefix.passwd ]]; then
        { echo "agent:x:$kit_gid:" && grep -v ^agent: /etc/group; } | write_atomically "$prefix.group"
        { echo "agent:x:$kit_uid:$kit_gid:Agent:$kit_home:/bin/bash" && grep -v ^agent: /etc/passwd; } | write_atomically "$prefix.passwd"
    fi
    export NSS_WRAPPER_PASSWD=$prefix.passwd NSS_WRAPPER_GROUP=$prefix.group
    [[ ${LD_PRELOAD-} == *libnss_wrapper.so* ]] || export LD_PRELOAD=libnss_wrapper.so${LD_PRELOAD:+:$LD_PRELOAD}
}

# The image has no terminfo entry for newer terminals (xterm-kitty, xterm-ghostty), and without one
# programs show no colours.
set_terminal() {
    local folder
    [[ -n ${TERM-} ]] || return 0
    # `docker run -t` sets TERM=xterm whatever the real terminal is.
    if [[ $TERM == xterm ]]; then TERM=xterm-256color; fi
    for folder in /usr/share/terminfo /etc/terminfo "$HOME/.terminfo" "${TERMINFO-}"; do
        [[ ! -e $folder/${TERM:0:1}/$TERM ]] || return 0
    done
    export TERM=xterm-256color
}

trust_private_ca() {
    local ca=/etc/imagekit/ca.pem bundle=$kit_state-$kit_uid.ca.pem variable
    # Compose's gateway example mounts /dev/null here if there is no CA.
    [[ -e $ca && ! -c $ca ]] || return 0
    [[ -f $ca && -r $ca ]] || die "$ca is not a file that uid $kit_uid can read. Check the mount's source and its mode."
    # The store lacks its last newline if a team appended a certificate that has none.
    [[ -e $bundle ]] || { cat /etc/ssl/certs/ca-certificates.crt && echo && sed '1s/^\xEF\xBB\xBF//' $ca; } | write_atomically "$bundle"
    for variable in SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE; do
        [[ -n ${!variable-} ]] || export "$variable=$bundle"
    done
}

read_keys() {
    local key file_variable kit_keys
    # shellcheck source=/dev/null
    source "$kit_folder/keys.sh"
    for key in "${kit_keys[@]}"; do
        file_variable=${key}_FILE
        # An agent would prefer even an empty key variable to its stored login.
        [[ -n ${!key-} ]] || unset "$key"
        if [[ -n ${!file_variable-} ]]; then read_key_file "$key" "${!file_variable}"; fi
        # Otherwise a nested launch would find both KEY and KEY_FILE set, and refuse.
        unset "$file_variable"
    done
}

read_key_file() {
    local key=$1 file=$2 value shown=" $2"
    [[ -z ${!key-} ]] || die "both $key and ${key}_FILE are set. Keep one."
    # Print the value only if it looks like a path: it may be a key pasted into the wrong variable.
    [[ $file == /* ]] || shown=''
    [[ -r $file && ! -d $file ]] ||
        die "${key}_FILE names a file$shown that uid $kit_uid cannot read. Check the mount, and the file's owner and mode on the host."
    # With $(<FILE), a signal that comes while this waits for a pipe would end bash before its trap.
    IFS= read -r -d '' value <"$file" || true
    value=${value#$'\xEF\xBB\xBF'}
    read -r -d '' value <<<"${value//$'\r'/}" || true
    [[ -n $value ]] || die "${key}_FILE names an empty file$shown."
    export "$key=$value"
}

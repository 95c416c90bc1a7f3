# shellcheck shell=bash
# A function for each tool of the contract, which has it do a small piece of its real work. Each
# leaves out only those settings of the image that could fail the work without being a fault, such
# as a rule that every commit is signed.

work_coreutils() {
    # It fails if TMPDIR names no folder that this user can write.
    rm "$(mktemp)"
    printf 'b\na\n' >list
    same $'a\nb' sort list
    same x sed -n s/a/x/p list
    same a grep a list
    same ./list find . -name list
    tar -czf list.tgz list
    same $'b\na' tar -xzOf list.tgz
    # One missing locale, even only in LC_TIME, makes most programs fall back to ASCII.
    [[ $(printf '\303\251' | wc -m) == 1 ]] ||
        fault "Programs read no UTF-8: LANG or an LC_ variable names another charset, or a locale that the image lacks"
    # The Compose examples idle with this one.
    same 124 sh -c 'timeout 0.01 /usr/bin/sleep infinity; echo $?'
}

work_python3() {
    same 42 python3 -c 'import json, sqlite3, ssl, zlib; print(json.loads("40") + 2)'
}

work_pip3() {
    local info=probe-1.0.dist-info setting path constraint
    list_pip_settings >settings 2>complaints || fail "$(<complaints)"
    if setting=$(grep -iE -m1 "^(:env:|global|install)\.(user='(1|t|true|y|yes|on)'|(target|prefix|root|python)='[^'])" settings); then
        fault "The setting ${setting%%=*} keeps pip from installing into a venv"
    fi
    while IFS="='" read -r setting _ path _; do
        case $setting:$path in
        *.no-index:[1tTyY]* | *.no-index:on) note "pip's $setting keeps it from installing from any index" ;;
        *.no-dep*s:[1tTyY]* | *.no-dep*s:on) note "pip's $setting leaves out what each package depends on" ;;
        *.require-hashes:[1tTyY]* | *.require-hashes:on) note "pip's $setting makes a plain \`pip install NAME\` fail" ;;
        *.cert:*) check_ca "pip's $setting" "$path" folder ;;
        *.log:/* | *.log-file:/* | *.local-log:/*) check_writable "pip's $setting" "$path" "${path%/*}/" ;;
        # Nobody mounts a file into /tmp, so one that is missing there was left over from a build.
        *.constraint:/tmp/* | *.requirement:/tmp/*) [[ -r ${path%% *} ]] || fault "pip's $setting names $path, which is gone" ;;
        *.constraint:/* | *.requirement:/*) [[ -r ${path%% *} ]] ||
            note_if_mountable "pip's $setting" "$path" "pip's $setting names $path, which cannot be read" ;;
        *.constraint:*://* | *.requirement:*://*) ;;
        *.constraint:?* | *.requirement:?*) note "pip's $setting is a relative path, so pip fails in a folder that lacks it" ;;
        esac
        # A file that has hashes or includes another may rightly refuse the install below.
        if [[ $setting == *.constraint && -f $path && -r $path ]] && ! grep -qE -- '--hash|^\s*-(r|c|-req|-con)' "$path"; then
            constraint=$path
        fi
    done <settings
    # Installing pip into the venv would take seconds, so only the presence of its wheel is checked.
    python3 -c 'import ensurepip, glob, sys, sysconfig
folders = sysconfig.get_config_var("WHEEL_PKG_DIR"), ensurepip.__path__[0] + "/_bundled"
sys.exit(not any(glob.glob(f"{folder}/pip-*.whl") for folder in folders))' ||
        fault "\`python3 -m venv\` fails: ensurepip or pip's wheel is missing"
    mkdir $info
    echo 'print(42)' >probe.py
    printf 'Metadata-Version: 2.1\nName: probe\nVersion: 1.0\n' >$info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
    : >$info/RECORD
    python3 -m zipfile --create probe-1.0-py3-none-any.whl probe.py $info
    # If PYTHONPATH includes this folder, pip would take these for an installed package.
    rm -r probe.py $info
    python3 -m venv --without-pip venv
    local install=(install --quiet --no-index --no-compile --disable-pip-version-check ./*.whl)
    if [[ ! -s settings ]]; then
        # This spares the second start of pip that --python costs.
        pip3 "${install[@]}" --no-cache-dir --target "$(echo venv/lib/*/site-packages)"
    elif [[ -z $has_fault ]]; then
        # The settings hold, apart from those that were judged above or that need a network.
        PIP_CONSTRAINT=${constraint:-/dev/null} PIP_REQUIREMENT=/dev/null PIP_REQUIRE_HASHES=0 PIP_LOG=/dev/null \
            PIP_LOG_FILE=/dev/null PIP_LOCAL_LOG=/dev/null PIP_FIND_LINKS=. \
            pip3 --python venv/bin/python "${install[@]}" >output 2>&1 ||
            fail "\`pip install\` fails with $(cut -d= -f1 settings | xargs): $(tail -n 3 output)"
    else
        return 1
    fi
    [[ $(venv/bin/python -m probe) == 42 ]] ||
        fail "\`pip install\` installed nothing. Its settings: $(cut -d= -f1 settings | xargs)"
}

# `pip config` obeys two of the settings that it lists: with `quiet` it prints nothing, and with
# `user` it reads only the user's file. So both are turned off for it.
list_pip_settings() {
    local listed
    listed=$(PIP_QUIET=0 PIP_USER=0 pip3 config list) || return
    # The variable outranks each file's `user`, and the section [install] outranks [global].
    if grep -q '^install\.user=' <<<"$listed"; then listed=$(sed '/^global\.user=/d' <<<"$listed"); fi
    if [[ -n ${PIP_USER-} ]]; then
        echo ":env:.user='$PIP_USER'"
        sed -E '/^(:env:\.quiet|[^.]+\.user)=/d' <<<"$listed"
    else
        sed -E '/^:env:\.(quiet|user)=/d' <<<"$listed"
    fi
}

work_node() {
    same 42 node -e 'require("tls"); require("crypto").randomUUID(); process.stdout.write(String(6 * 7))'
}

work_npm() {
    mkdir probe
    echo '{"name": "probe", "version": "1.0.0", "bin": "probe.js"}' >probe/package.json
    printf '#!/usr/bin/env node\nconsole.log("42")\n' >probe/probe.js
    echo '{}' >package.json
    local name path
    npm config get cache userconfig cafile bin-links offline omit allow-directory --logs-max=0 --no-update-notifier >settings
    while IFS='=' read -r name path; do
        if [[ $name == cafile ]]; then
            check_ca "npm's cafile" "${path#null}"
            [[ $path == null ]] || note "npm's cafile is set, so a mounted CA does not reach npm"
        elif [[ $name == bin-links ]]; then
            [[ $path != false ]] || note "npm's bin-links is off, so an installed package gets no command"
        elif [[ $name == offline ]]; then
            [[ $path == false ]] || note "npm's offline is on, so it installs from no registry"
        elif [[ $name == allow-directory ]]; then
            [[ $path != none ]] || note "npm's allow-directory is none, so it installs no package from a folder"
        elif [[ $name == omit ]]; then
            [[ $path != *optional* ]] || note "npm's omit is optional, so a package such as esbuild lacks its program"
            # The clause on variables reports NODE_ENV, which implies this.
            [[ $path != *dev* || ${NODE_ENV-} == production ]] || note "npm's omit is dev, so it installs no project's devDependencies"
        elif [[ -n $(find "$path/_cacache" -maxdepth 1 -type d ! -writable -print -quit 2>/dev/null) ]]; then
            fault "npm cannot write $path/_cacache, which another user filled"
        else
            check_writable "npm's $name" "$path"
        fi
    done <settings
    for name in npm_config_prefix NPM_CONFIG_PREFIX; do
        [[ -z ${!name-} ]] || fail "$name overrides \`npm config set prefix\`, so nothing can be installed into the home"
    done
    export npm_config_cache=$PWD/cache npm_config_offline=true npm_config_update_notifier=false
    npm install --no-audit --no-fund --bin-links --allow-directory=all --loglevel=error ./probe >/dev/null
    same 42 npx --no -- probe
}

work_curl() {
    echo 42 >file
    same 42 curl --silent --show-error --proto file "file://$PWD/file"
}

work_ca-certificates() {
    local variable store=/etc/ssl/certs/ca-certificates.crt public
    for variable in SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS CODEX_CA_CERTIFICATE; do
        check_ca $variable "${!variable-}"
    done
    for variable in PIP_CERT REQUESTS_CA_BUNDLE; do check_ca $variable "${!variable-}" folder; done
    [[ ! -e /etc/imagekit/ca.pem ]] || check_ca "The image's private CA" /etc/imagekit/ca.pem
    same True /usr/bin/python3 -I -c 'import ssl
context = ssl.create_default_context(cafile="/etc/ssl/certs/ca-certificates.crt")
print(context.cert_store_stats()["x509_ca"] > 0)'
    # A team that trusts no public CA deselects them in this file. Line 2 identifies a certificate.
    public=$(sed -n 's|^mozilla/|/usr/share/ca-certificates/&|p' /etc/ca-certificates.conf 2>/dev/null |
        xargs -rd '\n' sed -sn 2p 2>/dev/null) || true
    [[ -z $public ]] || grep -qF -- "$public" $store ||
        fail "$store lacks the public CAs. Add a CA with update-ca-certificates, and do not replace this file."
}

work_ssh() {
    ssh-keygen -q -t ed25519 -N '' -f key
    same "$(cut -d' ' -f1,2 key.pub)" sh -c 'ssh-keygen -y -f key | cut -d" " -f1,2'
    # This parses the image's ssh_config.
    same 'port 42' sh -c 'ssh -T -G -p 42 host >config && grep "^port " config'
    local host key program
    while read -r host; do ssh -T -G -- "$host" >>config || true; done < <(configured_ssh_hosts)
    sort --unique --output=config config
    # These may name a path on the server.
    check_no_path_in_root ssh < <(grep -vE '^(remotecommand|remoteforward|localforward|setenv) ' config)
    while read -r key; do
        [[ ! -e $key || -r $key ]] || note "the agent user cannot read ssh's IdentityFile, $key"
    done < <(sed -n 's/^identityfile //p' config)
    while read -r program; do
        note_obstacle "ssh's ProxyCommand" "$program"
    done < <(sed -nE 's/^proxycommand (exec )?([^ ]+).*/\2/p' config)
}

# A name for each pattern of a `Host` line, but the `*` that every name matches.
configured_ssh_hosts() {
    sed -snE 's/#.*//; s/^\s*host[ \t=]+//Ip' /etc/ssh/ssh_config{,.d/*.conf} 2>/dev/null |
        tr -s ' \t\r"' '\n' | grep -vE '^(!|\*?$)' | sed 's/[*?]/x/g'
}

work_rg() {
    printf 'hay\nneedle\n' >file
    same 1 rg --no-config --count 'ne+dle' file
    [[ -e ${RIPGREP_CONFIG_PATH-} ]] || return 0
    # The image's own options may change what matches, but they must be options.
    rg needle file >/dev/null || (($? == 1))
    # Globs and types apply only to the files that rg finds in a folder.
    rg --quiet needle . 2>/dev/null ||
        note "rg skips an ordinary file with the options in $RIPGREP_CONFIG_PATH. A glob there takes no quotes"
}

work_ps() {
    same $$ sh -c "ps -o pid= -p $$ | tr -d ' '"
}

work_less() {
    echo 42 >file
    same 42 less file
    # On a terminal it then waits for a key, at each start.
    local complaint
    complaint=$(less file 2>&1 >/dev/null)
    [[ -z $complaint ]] || note "less says: ${complaint%%$'\n'*}"
}

work_tini() {
    same 7 sh -c 'tini -- sh -c "exit 7"; echo $?'
}

work_jq() {
    same 42 jq --null-input '6 * 7'
}

work_patch() {
    echo old >file
    printf -- '--- file\n+++ file\n@@ -1 +1 @@\n-old\n+new\n' | patch --quiet file
    same new cat file
}

work_unzip() {
    echo 42 >file
    /usr/bin/python3 -I -m zipfile --create file.zip file
    same 42 unzip -p file.zip
}

work_xz() {
    echo 42 | xz -0 >file.xz
    same 42 xz --decompress --stdout file.xz
}

work_file() {
    printf '%%PDF-1.4\n' >document
    same application/pdf file --brief --mime-type document
}

work_python() {
    same 3 python -c 'import sys; print(sys.version_info.major)'
}

# An editor needs a person, so only its start is checked.
work_editor() {
    local editor complaint
    editor=$(TERM=xterm git var GIT_EDITOR)
    note_obstacle "git's editor" "${editor%% *}"
    editor --version | grep -q . || fail "\`editor\` does not start"
    [[ $(readlink -f "$(command -v "${editor%% *}")") == /usr/bin/nano ]] || return 0
    # nano reads its settings first. If they let it go on, it then stops for lack of a terminal.
    complaint=$(TERM=xterm LC_ALL=C XDG_DATA_HOME=$PWD timeout --signal=KILL 10 nano file 2>&1 >/dev/null | tail -n 1) || true
    [[ -z $complaint || $complaint =~ stdin|terminal ]] || note "nano stops at its start: $complaint"
}

# shellcheck shell=bash
# Sourced by every build script. The site settings arrive as the optional secrets `site` and `ca`.
# They are applied only through variables and a scratch folder, so they leave no trace in a layer.
set -euo pipefail
# The engine reads stdout and stderr apart and joins them as they come, which can splice two lines.
exec 2>&1

# fail CAUSE [NEXT_STEP]. imagekit recognises these lines, and makes its error message of them.
fail() {
    printf 'imagekit: %s\n' "$@" >&2
    exit 1
}

# BuildKit runs a step once for all builds that want it at that moment, with the secrets of one.
# imagekit tries again if this is not the checksum of its own, which is too short to give any away.
identify_site() {
    printf '\nsite-checksum: %.4s\n' "$(cat /run/secrets/site /run/secrets/ca 2>/dev/null | sha256sum)"
}

apply_proxies() {
    # apt and curl read only the lower-case names.
    export http_proxy=${HTTP_PROXY:-${http_proxy-}} https_proxy=${HTTPS_PROXY:-${https_proxy-}}
    export no_proxy=${NO_PROXY:-${no_proxy-}}
}

apply_ca() {
    local bundle=$scratch/ca.pem system=/etc/ssl/certs/ca-certificates.crt
    [[ -s /run/secrets/ca ]] || return 0
    { cat /run/secrets/ca && echo && if [[ -e $system ]]; then cat $system; fi; } >"$bundle"
    echo "Acquire::https::CAInfo \"$bundle\";" >>"$APT_CONFIG"
    export SSL_CERT_FILE=$bundle CURL_CA_BUNDLE=$bundle PIP_CERT=$bundle NODE_EXTRA_CA_CERTS=$bundle
}

# The base's apt sources say `stable`, which one day means the next Debian release. An older base
# would then get a mix of two releases, so the sources are changed to name the base's own.
stay_on_this_release() {
    local file codename
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
        [[ -n $codename && -f $file ]] || continue
        sed -Ei "/^(deb|Suites:)/s/ (old)*stable\b/ $codename/g" "$file"
        set_times "$file"
    done
}

# apt decodes a line of a .list file before it splits the address, so a %2F in a password would end
# the host's name. Encoding the login once more prevents that. A .sources file does not need it.
url_for_apt_list() {
    if [[ $1 =~ ^(https?://[^/]*@)(.*)$ ]]; then
        echo "${BASH_REMATCH[1]//%/%25}${BASH_REMATCH[2]}"
    else
        echo "$1"
    fi
}

apply_apt_mirror() {
    local file text mirror
    [[ -n ${IMAGEKIT_APT_MIRROR-} ]] || return 0
    mkdir "$scratch/sources"
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
        [[ -e $file ]] || continue
        text=$(sed -E 's#https?://[^ ]+/debian(-security)?/?( |$)#@MIRROR@\1\2#' "$file")
        mirror=$IMAGEKIT_APT_MIRROR
        [[ $file == *.sources ]] || mirror=$(url_for_apt_list "$mirror")
        echo "${text//@MIRROR@/"$mirror"}" >"$scratch/sources/${file##*/}"
    done
    echo "Dir::Etc::SourceList \"/dev/null\"; Dir::Etc::SourceParts \"$scratch/sources\";" >>"$APT_CONFIG"
}

apply_npm_registry() {
    local registry=${IMAGEKIT_NPM_REGISTRY-} login address
    [[ -n $registry ]] || return 0
    # npm sends a credential that is part of the address with its first request only.
    if [[ $registry =~ ^(https?:)//([^/]*)@(.*)$ ]]; then
        login=${BASH_REMATCH[2]} address=${BASH_REMATCH[3]} registry=${BASH_REMATCH[1]}//${BASH_REMATCH[3]}
        echo "//$address/:_auth=$(printf %b "${login//%/\\x}" | base64 -w0)" >"$npm_config_userconfig"
    fi
    export npm_config_registry=$registry/
}

apply_pypi_index() {
    [[ -n ${IMAGEKIT_PYPI_INDEX-} ]] || return 0
    export PIP_INDEX_URL=$IMAGEKIT_PYPI_INDEX UV_DEFAULT_INDEX=$IMAGEKIT_PYPI_INDEX
}

# download URL FILE [CURL_OPTION]... The address goes over stdin, since it may hold a credential.
download() {
    local url=${1//\\/\\\\}
    echo "url = \"${url//\"/\\\"}\"" | curl --config - --globoff -fsSL --retry 2 --connect-timeout 20 -o "$2" "${@:3}"
}

# The base turns apt's cache off, and then every call parses all of Debian's index again.
apt_get() {
    apt-get -o Dir::Cache::pkgcache=/build/apt.bin -o Dir::Cache::srcpkgcache=/build/apt-sources.bin "$@"
}

apt_update() {
    apt_get update -qq --error-on=any
}

apt_install() {
    apt_get install -y -qq --no-install-recommends "$@"
}

# A PyPI agent's wheels were chosen for one Python minor.
require_python() {
    local found
    found=$(python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
    [[ $found == "$1" ]] || fail "The base has Python $found, but the lock was made for Python $1." \
        "Run \`imagekit lock\` to lock the PyPI agents for this base."
}

# Resets owners, modes and times, so that a folder's layer depends on its content alone.
seal() {
    chown -hR 0:0 "$1"
    chmod -R u=rwX,go=rX "$1"
    set_times "$1"
}

set_times() {
    find "$@" -print0 | xargs -0r touch -h -d "@$SOURCE_DATE_EPOCH"
}

umask 022
scratch=$(mktemp -d)
# apt downloads as the user _apt, who must be able to read the files in here.
chmod 755 "$scratch"
trap '(($? == 0)) || identify_site; rm -rf "$scratch"' EXIT

export DEBIAN_FRONTEND=noninteractive APT_CONFIG=$scratch/apt.conf HOME=$scratch TMPDIR=$scratch
export PYTHONDONTWRITEBYTECODE=1 PYTHONHASHSEED=0 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
# uv hard-links files from a cache on the same disk. From a cache mount it would have to copy them.
export UV_CACHE_DIR=$scratch/uv UV_LINK_MODE=hardlink UV_PYTHON_DOWNLOADS=never UV_NO_PROGRESS=1
export npm_config_cache=/var/cache/npm npm_config_userconfig=$scratch/npmrc npm_config_logs_max=0
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
export npm_config_fetch_retry_mintimeout=1000 npm_config_fetch_retry_maxtimeout=5000

# Without Pattern-Only, apt takes a name that it does not know for a regular expression.
cat >"$APT_CONFIG" <<'CONFIG'
APT::Cmd::Pattern-Only "true";
Dpkg::Options:: "--force-unsafe-io";
Dpkg::Use-Pty "false";
CONFIG

if [[ -s /run/secrets/site ]]; then
    set -a
    # shellcheck source=/dev/null
    source <(sed '1s/^\xEF\xBB\xBF//; s/\r$//' /run/secrets/site)
    set +a
fi
apply_proxies
apply_ca
stay_on_this_release
apply_apt_mirror
apply_npm_registry
apply_pypi_index

#!/bin/bash
# Usage: finish-os.sh [PYTHON_MINOR]
# Sets up the contract's user and folders, then removes all that depends on when or where
# the build ran.
source /build/common.sh

# First in each file, so that `agent` is the name of its ids even where they are taken.
add_user() {
    sed -i '1i agent:x:1000:1000:Agent:/config/agents:/bin/bash' /etc/passwd
    sed -i '1i agent:x:1000:' /etc/group
    echo 'agent:*:::::::' >>/etc/shadow
    echo 'agent:!::' >>/etc/gshadow
    install -d /config /opt/agents /etc/imagekit
    install -d -o 1000 -g 1000 /config/agents /workspace
}

keep_path_in_login_shells() {
    # shellcheck disable=SC2016 # expanded at login
    {
        sed -i '1i imagekit_outer_path=$PATH' /etc/profile
        echo 'PATH=${imagekit_outer_path:-$PATH}; unset imagekit_outer_path' >/etc/profile.d/00-imagekit-path.sh
    }
}

remove_traces() {
    rm -rf /var/lib/apt/lists/* /var/cache/apt/* /var/cache/debconf/*-old /var/lib/dpkg/*-old \
        /var/cache/ldconfig/aux-cache /etc/{passwd,group,shadow,gshadow}-
    find /var/log -type f -delete
    if [[ -e /etc/machine-id ]]; then : >/etc/machine-id; fi
    mv /build/began /began
    rm -rf /build "$scratch"
}

# Packages' own files keep their times, which Debian's bytecode is checked against.
reset_times() {
    set_times / -xdev \( -path /proc -o -path /sys -o -path /dev -o -path /etc/hosts -o -path /etc/hostname \
        -o -path /etc/resolv.conf -o -path '/run/secrets/*' \) -prune -o \( -type d -o -newer /began \)
    rm /began
}

if (($#)); then require_python "$1"; fi
add_user
keep_path_in_login_shells
# The contract's PATH leaves /usr/sbin out.
ln -s /usr/sbin/gosu /usr/local/bin/gosu
git config --system safe.directory /workspace
remove_traces
reset_times

#!/bin/bash
# Usage: install-node.sh DEB
source /build/common.sh

apt_install "$1"
# An upgrade must not replace it with Debian's.
echo nodejs hold | dpkg --set-selections

# NodeSource's prefix is /usr. npm's built-in file is the one that users' settings override.
printf '\nprefix=/usr/local\n' >>/usr/lib/node_modules/npm/npmrc

# Addons need OpenSSL's headers for Linux only; the package has them for every platform.
if [[ -d /usr/include/node/openssl/archs ]]; then
    find /usr/include/node/openssl/archs -mindepth 1 -maxdepth 1 ! -name "linux-$(uname -m)" -exec rm -r {} +
fi

#!/bin/bash
# Usage: fetch-node.sh MAJOR [VERSION]
# Downloads NodeSource's package to /nodejs.deb.
source /build/common.sh
source /build/nodesource.sh

use_nodesource "$1"
cd "$scratch"
apt-get download -qq -o APT::Sandbox::User=root "nodejs${2:+=$2}" ||
    fail "NodeSource does not offer nodejs ${2:-$1} for $(dpkg --print-architecture)." \
        "Run \`imagekit lock --upgrade\` to take its newest."
mv nodejs_*.deb /nodejs.deb

#!/bin/bash
# Resolves each folder of /questions/npm and /questions/pypi into the same folder of /answers.
source /build/common.sh
shopt -s nullglob

resolve_npm() {
    npm install --package-lock-only --omit-lockfile-registry-resolved --ignore-scripts --force --loglevel=error
}

# Wheels are chosen for the base's own C library, or the newest that uv has a name for.
resolve_pypi() {
    local machine glibc sources
    glibc=$(getconf GNU_LIBC_VERSION | cut -d. -f2)
    mapfile -t sources <install-scripts.txt
    for machine in x86_64 aarch64; do
        uv pip compile --quiet requirements.in --overrides overrides.txt --python /usr/bin/python3 \
            --python-platform "$machine-manylinux_2_$((glibc < 40 ? glibc : 40))" --generate-hashes \
            --only-binary :all: "${sources[@]/#/--no-binary=}" --format pylock.toml \
            --output-file "pylock.$machine.toml" >/dev/null || return
    done
}

mkdir /answers
python3 -c 'import sys; print(*sys.version_info[:2], sep=".")' >/answers/python
for question in /questions/{npm,pypi}/*; do
    source=$(basename "${question%/*}")
    cp -r "$question" "/answers/agent-${question##*/}"
    cd "/answers/agent-${question##*/}"
    "resolve_$source" || fail "$(<wanted.txt) could not be resolved from $source." \
        "Check its name and version in the spec."
done

#!/bin/bash
# Installs the agent that /agent describes, and leaves its whole layer in /out.
source /build/common.sh

# /agent/recipe.sh sets these.
declare name source package bin python
declare -a install_scripts
declare -A native
# shellcheck source=/dev/null
source /agent/recipe.sh

architecture=$(dpkg --print-architecture)
folder=/usr/local/lib/agents/$name

install_from_npm() {
    cp "/agent/$architecture"/package{,-lock}.json .
    npm ci --ignore-scripts
    if ((${#install_scripts[@]})); then npm rebuild --foreground-scripts "${install_scripts[@]}"; fi
    # It records the addresses that the packages came from.
    rm -f node_modules/.package-lock.json

    executable=${native[$architecture]-}
    if [[ ! -f $executable ]]; then executable=node_modules/$package/$bin; fi
    [[ -f $executable ]] || fail "$package has no file $bin."
    chmod +x "$executable"
    # A `node` in /opt/agents must not become its interpreter.
    if [[ $(head -c 2 "$executable" | tr -d '\0') == '#!' ]]; then
        sed -Ei '1s|^#!.*[/ ]node\b|#!/usr/bin/env -S /usr/bin/node --require=/usr/local/lib/imagekit/compile-cache.cjs|' \
            "$executable"
    fi
}

install_from_pypi() {
    require_python "$python"
    uv venv --quiet --python /usr/bin/python3 venv
    uv pip install --quiet --python venv/bin/python --no-deps --require-hashes --only-binary :all: \
        "${install_scripts[@]/#/--no-binary=}" --requirement "/agent/$architecture/requirements.txt"
    # The agent user cannot write bytecode here. Hash-based files stay valid when times are reset;
    # some packages hold templates that do not compile.
    venv/bin/python -m compileall -qq -f -j 0 --invalidation-mode unchecked-hash -x /tests/ "$folder/venv/lib" || true

    executable=venv/bin/$bin
    [[ -f $executable ]] || fail "$package has no executable called $bin." \
        "Name one with \`bin:\` in the spec. Its environment has: $(find venv/bin -type f -executable -printf '%f ')"
}

mkdir -p "$folder/bin"
cd "$folder"
"install_from_$source"
ln -s "../$executable" "bin/$name"

mkdir -p /out/usr/local/lib/agents
mv "$folder" /out/usr/local/lib/agents/
cp -r /agent/rootfs/. /out/
chmod +x "/out/usr/local/bin/$name"
seal /out

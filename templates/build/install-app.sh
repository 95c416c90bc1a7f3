#!/bin/bash
# Installs the host application that /app describes, and leaves its whole layer in /out.
source /build/common.sh

# /app/recipe.sh sets these.
declare program
declare -A filename url sha256
# shellcheck source=/dev/null
source /app/recipe.sh

architecture=$(dpkg --print-architecture)
folder=/usr/local/lib/app
[[ -n ${filename[$architecture]-} ]] ||
    fail "The spec's app has nothing for $architecture." "Add $architecture to its \`path\` or \`url\`."
file=/app/$architecture/${filename[$architecture]}

fetch() {
    local expected=${sha256[$architecture]-} found
    if [[ -n ${url[$architecture]-} ]]; then
        mkdir -p "${file%/*}"
        download "${url[$architecture]}" "$file" || fail "The app could not be downloaded." "Check \`app.url\` in the spec."
    fi
    found=$(sha256sum <"$file" | cut -d' ' -f1)
    [[ -z $expected || $found == "$expected" ]] ||
        fail "The app's SHA-256 is $found, but the spec says $expected." "Check where it came from, then \`app.sha256\`."
}

unpack() {
    if python3 -c 'import sys, tarfile; sys.exit(not tarfile.is_tarfile(sys.argv[1]))' "$file"; then
        python3 -m tarfile --filter data --extract "$file" "/out$folder"
    elif [[ ${file,,} == *.zip ]]; then
        python3 -m zipfile --extract "$file" "/out$folder"
    else
        install "$file" "/out$folder/"
        lone_file=/out$folder/${file##*/}
    fi
}

# The command may also be a program of the image, such as python3 or node, or a full path.
link_program() {
    local found
    found=$(find "/out$folder" -xtype f \( -name "$program" -o -path "/out$program" \) -printf '%d %p\n' |
        sort -n | sed -n '1s/^[0-9]* //p')
    if [[ -z $found ]] && command -v "$program" >/dev/null; then return; fi
    found=${found:-${lone_file-}}
    [[ -n $found ]] || fail "The app's archive has no file called $program." \
        "Check \`app.command\` in the spec. The archive has: $(find "/out$folder" -type f -printf '%P\n' | sed -n 1,20p | xargs -d '\n')"
    chmod +x "$found"
    if [[ $program != */* ]]; then ln -s "${found#/out}" "/out/usr/local/bin/$program"; fi
}

mkdir -p "/out$folder" /out/usr/local/bin
fetch
unpack
link_program
seal /out

# shellcheck shell=bash
# gemini's UI asks how to log in until a method is chosen, even when it has a key.
choose_gemini_key() {
    local state=${GEMINI_CLI_HOME:-$HOME}/.gemini switch
    [[ -z ${GEMINI_CLI_AUTH_OVERRIDE-} ]] || return 0
    for switch in "${GOOGLE_GENAI_USE_VERTEXAI-}" "${GOOGLE_GENAI_USE_GCA-}"; do
        [[ ${switch,,} =~ ^(false|0)?$ ]] || return 0
    done
    [[ -n ${GEMINI_API_KEY-} ]] || grep -qsE '^\s*(export\s+)?GEMINI_API_KEY\s*=\s*\S' "$state/.env" || return 0
    grep -qsF '"selectedType"' "$state/settings.json" .gemini/settings.json \
        "${GEMINI_CLI_SYSTEM_DEFAULTS_PATH:-/etc/gemini-cli/system-defaults.json}" && return 0
    export GEMINI_CLI_AUTH_OVERRIDE=gemini-api-key
    keep_gemini_key
}

# gemini forgets the override when it restarts, as it does for a newly trusted folder. It reads only
# one file of system defaults, which root must own. So the image has a second one that selects the
# key, and that is used unless it would hide a team's changes to the first.
keep_gemini_key() {
    local plain=/etc/gemini-cli/system-defaults.json
    local with_key=/etc/gemini-cli/system-defaults-with-key.json
    # A wrap hook runs later, and may yet set one of these variables.
    [[ -z ${GEMINI_CLI_SYSTEM_DEFAULTS_PATH-}${GEMINI_CLI_SYSTEM_SETTINGS_PATH-}${kit_wrap[*]-} ]] || return 0
    jq --exit-status --slurp '.[0] == (.[1] | del(.security))' "$plain" "$with_key" &>/dev/null || return 0
    export GEMINI_CLI_SYSTEM_DEFAULTS_PATH=$with_key
}
choose_gemini_key

# gemini relaunches itself as a child process so that its UI can restart. Without a terminal there
# is no UI, and the second start only costs time.
[[ -t 0 || -t 1 ]] || default GEMINI_CLI_NO_RELAUNCH true

# shellcheck shell=bash
# The agents' side of the gateway. It is sourced only in a container that runs behind one.

# The gateway's address for each placeholder, and the agents whose login hosts it allows.
declare -gA kit_address_of=() kit_allowed_logins=()
kit_gateway_warnings=()

# Exports a placeholder and an address for each key that the gateway holds. Every launch reads the
# file again, so a gateway that was restarted with other keys needs no restart of this container.
read_gateway_status() {
    local kit_kind kit_rest kit_variable kit_value kit_url_variable kit_url
    local -A kit_default_of=()
    [[ -r $kit_gateway/status ]] || return 0
    while read -r kit_kind kit_rest; do
        read -r kit_variable kit_value kit_url_variable kit_url <<<"$kit_rest"
        case $kit_kind in
        default-address) kit_default_of[$kit_variable]=${kit_rest#* } ;;
        key)
            if is_meant_for_another_address; then continue; fi
            [[ ${!kit_variable:-$kit_value} == "$kit_value" ]] ||
                warn "$kit_variable is set in this container too, where agents can read it. Give it to the gateway alone."
            export "$kit_variable=$kit_value" "$kit_url_variable=$kit_url"
            kit_address_of[$kit_value]=$kit_url
            ;;
        default) [[ -v $kit_variable ]] || export "$kit_variable=$kit_value" ;;
        login) kit_allowed_logins[$kit_variable]=1 ;;
        warning) kit_gateway_warnings+=("$kit_rest") ;;
        esac
    done <"$kit_gateway/status"
}

# The gateway sends a key to its provider's default address unless it was given another. If this
# container names another, the key probably belongs there, and the default provider must not get it.
is_meant_for_another_address() {
    local kit_default kit_names kit_name kit_address
    read -r kit_default kit_names <<<"${kit_default_of[$kit_variable]-}"
    for kit_name in $kit_names; do
        kit_address=${!kit_name-}
        case ${kit_address,,}/ in / | "$kit_default"/* | http://127.0.0.1:284??/*) continue ;; esac
        # One launch starts another, and only the first warns.
        [[ "${IMAGEKIT_UNUSED_KEYS-} " != *" $kit_variable "* ]] || return 0
        export IMAGEKIT_UNUSED_KEYS+=" $kit_variable"
        warn "$kit_variable is not used: $kit_name is set in this container, but the gateway would send" \
            "that key to $kit_default. Give the gateway the key's address too, as $kit_url_variable."
        return 0
    done
    return 1
}

# Runs once per start.
warn_of_keys_in_reach() {
    local kit_keys kit_entry kit_variable kit_exposed=()
    for kit_entry in "${kit_gateway_warnings[@]}"; do warn "$kit_entry"; done
    # shellcheck source=/dev/null
    source "$kit_folder/keys.sh"
    kit_keys+=(AWS_SECRET_ACCESS_KEY AWS_BEARER_TOKEN_BEDROCK GOOGLE_APPLICATION_CREDENTIALS GH_TOKEN GITHUB_TOKEN)
    for kit_variable in "${kit_keys[@]}"; do
        [[ ${!kit_variable:-placeholder-for-} == placeholder-for-* ]] || kit_exposed+=("$kit_variable")
    done
    ((${#kit_exposed[@]} == 0)) ||
        warn "not held by the gateway, so agents can read it: ${kit_exposed[*]}." \
            "A key in this container works only if a rule allows its provider's hosts."
}

# The functions below are for gateway/AGENT.sh, which is rendered from the agent's gateway.yaml.
# Each route_ function does nothing unless its first argument names a variable with a placeholder.

# Sets kit_url to the address that belongs to that placeholder.
find_route() {
    [[ -n ${!1-} ]] && kit_url=${kit_address_of[${!1}]-} && [[ -n $kit_url ]]
}

# route_variable KEY NAME VALUE
route_variable() {
    if find_route "$1"; then export "$2=${3//\$url/$kit_url}"; fi
}

# route_arguments KEY ARGUMENT...
route_arguments() {
    find_route "$1" || return 0
    shift
    kit_command=("${kit_command[0]}" "${@//\$url/$kit_url}" "${kit_command[@]:1}")
}

# add_json JSON prints the user's settings with JSON added. They come on stdin, since they may hold a secret.
#
# opencode allows comments, {env:NAME} without quotes, and trailing commas, which jq refuses. Each
# pattern also matches a whole string and keeps it, so that nothing is changed inside one.
add_json() {
    jq --raw-input --slurp --compact-output --argjson added "$1" --arg string '(?<kept>"(?:\\.|[^"\\])*")' '
        gsub($string + "|//[^\n]*|/\\*[\\s\\S]*?\\*/"; .kept // " ") |
        gsub($string + "|\\{env:(?<name>[^}]+)}"; .kept // $ENV[.name] // "") |
        gsub($string + "|,(?=\\s*[\\]}])"; .kept // "") |
        fromjson | if $added | type == "array" then . + $added else . * $added end'
}

# route_settings KEY VARIABLE JSON: merges JSON into what the variable holds, or appends a list.
route_settings() {
    local kit_merged kit_kind=object kit_empty='{}'
    find_route "$1" || return 0
    if [[ $3 == \[* ]]; then kit_kind=array kit_empty='[]'; fi
    kit_merged=$(printf '%s' "${!2:-$kit_empty}" | add_json "${3//\$url/$kit_url}" 2>/dev/null) ||
        die "$2 is not a JSON $kit_kind, so the gateway's address cannot be added to it."
    export "$2=$kit_merged"
}

# route_only_with KEY VARIABLE VALUE. The user may put another key's placeholder in KEY.
route_only_with() {
    local kit_value=${!2:-$3}
    [[ ${!1-} == "placeholder-for-$1" && ${kit_value,,} != "$3" ]] || return 0
    die "the gateway can pass $1 on only if $2 is $3 or unset." \
        "For another kind of provider, give that key to this container instead, and allow its host."
}

# route_missing KEY AGENT ADVICE
route_missing() {
    if find_route "$1"; then say "$2 cannot use $1 through the gateway. $3"; fi
}

# explain_login AGENT preset|no-preset CREDENTIAL_FILE KEY...
explain_login() {
    local kit_key kit_its_keys=${*:4} kit_has_key='' kit_advice="It works only if rules allow its hosts."
    for kit_key in "${@:4}"; do kit_has_key+=${!kit_key:+1}; done
    if [[ $2 == preset ]]; then kit_advice="To use it, the gateway needs the rule $1-login."; fi
    if [[ -v kit_allowed_logins[$1] ]]; then kit_advice="Its hosts are allowed."; fi
    if [[ -s $HOME/$3 ]]; then
        say "the gateway cannot hold the login in ~/$3, so agents can read it. $kit_advice"
    elif [[ -z $kit_has_key && $2 == preset && ! -v kit_allowed_logins[$1] ]]; then
        say "the gateway holds no key for $1. Give it ${kit_its_keys// / or }. To log in, add the rule $1-login."
    fi
}

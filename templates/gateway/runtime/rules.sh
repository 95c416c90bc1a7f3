# shellcheck shell=bash
# Turns rules into Squid's access lists. imagekit/gateway/rules.py has the same grammar. A rule is
# checked again here, because Compose's .env reaches this script without passing through imagekit.

public_rules=() private_rules=() logins=() rule_warnings=()

read_rules() {
    local kind variable
    add_rules public "${IMAGEKIT_ALLOW-}"
    add_rules private "${IMAGEKIT_ALLOW_PRIVATE-}"
    # Compose's overlays cannot add to a variable, so each sets one of its own.
    for variable in "${!IMAGEKIT_LOGIN_@}"; do add_rules public "${!variable}"; done
    for kind in public private; do
        if [[ -e $shared/added-$kind ]]; then add_rules $kind "$(<$shared/added-$kind)"; fi
    done
}

# add_rules KIND TEXT: the rules are separated by white space or commas.
add_rules() {
    local word host hosts text=${2,,}
    local -n list=$1_rules
    for word in ${text//[,$'\r']/ }; do
        if hosts=$(hosts_of_preset "$word"); then
            for host in $hosts; do list+=("$host"); done
            add_mirror "$word"
            if [[ $word == *-login ]]; then logins+=("${word%-login}"); fi
        elif [[ $word =~ ^[a-z0-9-]+-login$ ]]; then
            rule_warnings+=("$word allows nothing, because this gateway was built without that agent.")
        else
            check_rule "$1" "$word"
            list+=("$word")
        fi
    done
}

hosts_of_preset() {
    local name hosts
    while read -r name hosts; do
        if [[ $name == "$1" ]]; then echo "$hosts" && return; fi
    done <$programs/presets
    [[ $1 =~ ^([a-z0-9-]+)-login$ && -n ${login_hosts[${BASH_REMATCH[1]}]-} ]] &&
        echo "${login_hosts[${BASH_REMATCH[1]}]}"
}

# A preset also stands for the site's mirror of that registry, which is usually on a private address.
declare -A mirror_variable=([npm]=IMAGEKIT_NPM_REGISTRY [pypi]=IMAGEKIT_PYPI_INDEX [debian]=IMAGEKIT_APT_MIRROR) mirrors=()
add_mirror() {
    local variable=${mirror_variable[$1]-}
    [[ -n $variable && -n ${!variable-} ]] || return 0
    parse_url "$variable" "$(trimmed "${!variable}")"
    private_rules+=("$url_host:$url_port")
    # Without its login, which agents must not learn.
    mirrors[$1]=$url_scheme://$url_host:$url_port$url_path
}

# split_rule RULE: sets rule_host and rule_ports. An IPv6 range needs brackets to have a port.
split_rule() {
    rule_host=$1 rule_ports="80 443"
    if [[ $1 =~ ^\[([^]]*:.*)\](:([^[:space:]]+))?$ ]]; then
        rule_host=${BASH_REMATCH[1]} rule_ports=${BASH_REMATCH[3]:-$rule_ports}
    elif [[ $1 =~ ^([^:]*):([^:]*)$ ]]; then
        rule_host=${BASH_REMATCH[1]} rule_ports=${BASH_REMATCH[2]}
    fi
}

is_range() {
    local byte='(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])'
    [[ $1 =~ ^($byte\.){3}$byte(/(3[0-2]|[12][0-9]|[1-9]))?$ ||
        $1 =~ ^[0-9a-f]{0,4}(:[0-9a-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9][0-9]?))?$ ]]
}

# A name's last label starts with a letter, so no spelling of an address passes for a name.
is_name() {
    [[ ${#1} -le 253 && $1 =~ ^(\*\.)?([a-z0-9_][a-z0-9_-]*\.)*[a-z][a-z0-9_-]*$ ]]
}

check_rule() {
    local shown=${2:0:80}
    # It may be an address with a password in it.
    shown=${shown//*@/***@}
    split_rule "$2"
    [[ $rule_ports == "80 443" ]] || is_port "$rule_ports" || rule_host=''
    if is_range "$rule_host"; then
        [[ $1 == private ]] || die "'$shown' is an address, which only IMAGEKIT_ALLOW_PRIVATE takes."
    elif ! is_name "$rule_host" || [[ $1 == public && $rule_host != *.* ]]; then
        die "'${shown//[^[:print:]]/?}' is not a rule. Write a preset, host.example, *.example or host.example:PORT."
    fi
}

# Defines the lists `public_rule` and `private_rule`. Neither looks up a name (-n), because a query
# for a name that is then refused would itself carry data out.
configure_rules() {
    local kind rule pattern count=0
    for kind in public private; do
        local -n rules=${kind}_rules
        echo "acl ${kind}_rule any-of !all"
        for rule in "${rules[@]}"; do
            split_rule "$rule"
            count=$((count + 1)) pattern=${rule_host//./\\.}
            if is_range "$rule_host"; then
                echo "acl host_$count dst -n $rule_host"
            else
                echo "acl host_$count dstdom_regex -n ^${pattern/#\*/[a-z0-9_.-]+}\$"
            fi
            echo "acl port_$count port $rule_ports"
            echo "acl rule_$count all-of host_$count port_$count"
            echo "acl ${kind}_rule any-of rule_$count"
        done
    done
}

announce_rules() {
    local login rule warning
    for warning in "${rule_warnings[@]}"; do warn "$warning"; done
    say "allow: ${public_rules[*]:-nothing}"
    if ((${#private_rules[@]})); then say "allow_private: ${private_rules[*]}"; fi
    for rule in "${private_rules[@]}"; do
        split_rule "$rule"
        ! is_loopback "$rule_host" ||
            warn "the rule $rule names the gateway itself. For the engine's machine write host.docker.internal."
    done
    for login in "${logins[@]}"; do tell_agents login "$login"; done
    if [[ -n ${mirrors[npm]-} ]]; then tell_agents default npm_config_registry "${mirrors[npm]}/"; fi
    if [[ -n ${mirrors[pypi]-} ]]; then
        tell_agents default PIP_INDEX_URL "${mirrors[pypi]}"
        tell_agents default UV_DEFAULT_INDEX "${mirrors[pypi]}"
        # pip would ignore an index on plain http.
        if [[ ${mirrors[pypi]} =~ ^http://([^/]+) ]]; then tell_agents default PIP_TRUSTED_HOST "${BASH_REMATCH[1]}"; fi
    fi
}

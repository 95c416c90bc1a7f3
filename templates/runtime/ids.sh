# shellcheck shell=bash
# Who this process is, and who the agent user should be.

# Not from $UID and $GROUPS, which bash takes from the environment if they are there.
read_ids() {
    local lines line name passwd_uid=1000 passwd_gid=1000 uid gid
    mapfile -t lines </proc/self/status
    for line in "${lines[@]}"; do
        case $line in
        Uid:*) kit_uid=${line##*$'\t'} ;;
        Gid:*) kit_gid=${line##*$'\t'} ;;
        Groups:*) kit_groups=${line#*:} ;;
        CapEff:*) kit_capabilities=$((16#${line##*$'\t'})) && break ;;
        esac
    done

    # passwd has this start's ids, which matters to a launch whose environment was cleared.
    IFS=: read -r name _ uid gid _ </etc/passwd
    if [[ $name == agent ]]; then passwd_uid=$uid passwd_gid=$gid; fi
    require_id PUID
    require_id PGID
    kit_wanted_uid=$((10#${PUID:-$passwd_uid}))
    kit_wanted_gid=$((10#${PGID:-$passwd_gid}))
}

require_id() {
    local value=${!1:-0}
    if [[ $value == *[!0123456789]* ]] || ((${#value} > 10 || 10#$value > 2147483647)); then
        die "$1=$(printf %q "$value") is not an id. Give a number from 0 to 2147483647, as \`id\` prints on the host."
    fi
}

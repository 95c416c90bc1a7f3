# shellcheck shell=bash
# From root to the agent user.

# The engine gave these to root, and a program that opens /dev/stderr needs to own them.
own_standard_streams() {
    local stream streams=()
    for stream in 0 1 2; do
        if [[ -t $stream || -p /proc/$$/fd/$stream ]]; then
            streams+=("/proc/$$/fd/$stream")
        fi
    done
    ((${#streams[@]} == 0)) || /usr/bin/chown "$kit_wanted_uid" "${streams[@]}" 2>/dev/null || true
}

drop_privileges() {
    local kit_group kit_added='' kit_setgid_and_setuid=$((1 << 6 | 1 << 7))
    (((kit_capabilities & kit_setgid_and_setuid) == kit_setgid_and_setuid)) ||
        die "root cannot become the agent user here. Add the capabilities CHOWN, SETGID and SETUID, or start with --user."
    own_standard_streams
    for kit_group in $kit_groups; do
        ((kit_group == 0)) || kit_added+=,$kit_group
    done
    export HOME=$kit_home
    # gosu would lose the groups of --group-add.
    if [[ -n $kit_added ]]; then
        exec /usr/bin/setpriv --reuid "$kit_wanted_uid" --regid "$kit_wanted_gid" --groups "${kit_added#,}" \
            /usr/local/bin/as-agent "$@"
    fi
    exec /usr/sbin/gosu "$kit_wanted_uid:$kit_wanted_gid" /usr/local/bin/as-agent "$@"
}

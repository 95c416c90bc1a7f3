# shellcheck shell=bash
# All that runs as root. It needs the capabilities CHOWN, SETGID and SETUID, and no other.

# Until the start is over every way in does the set-up, one at a time, so an early
# `docker exec` waits for it.
set_up_once() {
    [[ -e $kit_state.ready ]] || (set_up 9<"$kit_folder/root.sh")
}

set_up() {
    local PATH=$kit_path
    flock 9
    # find insists on a working folder that it can read.
    cd /
    source "$kit_folder/mounts.sh"
    record_ids
    own_mount_parents
    own_home
    own_empty_workspace
}

# usermod would walk the home, mounts included. Where /etc is read-only, session.sh names the user.
record_ids() {
    local user group
    read -r user </etc/passwd
    read -r group </etc/group
    [[ $user == agent:x:$kit_wanted_uid:$kit_wanted_gid:* && $group == agent:x:$kit_wanted_gid:* ]] && return
    sed -Ei "s/^agent:x:[0-9]+:[0-9]+:/agent:x:$kit_wanted_uid:$kit_wanted_gid:/; t; s/^agent:x:[0-9]+:/agent:x:$kit_wanted_gid:/" \
        /etc/passwd /etc/group 2>/dev/null || true
}

# What cannot be re-owned here, `start` warns of.
give_to_agent() {
    xargs -0r chown -h "$kit_wanted_uid:$kit_wanted_gid" 2>/dev/null
}

own_mount_parents() {
    local folder folders=()
    find_mount_parents
    for folder in "${!kit_parents[@]}"; do
        if is_ours "$folder"; then folders+=("$folder"); fi
    done
    ((${#folders[@]} == 0)) || printf '%s\0' "${folders[@]}" | give_to_agent || true
}

own_home() {
    local folder
    for folder in "$kit_home" "${!kit_mount_kind[@]}"; do
        [[ $folder == "$kit_home" || $folder == "$kit_home"/* ]] || continue
        is_ours "$folder" || continue
        if [[ ${kit_mount_kind[$kit_mount]-} == tmpfs ]]; then own_tmpfs "$folder"; else own_tree "$folder"; fi
    done
}

# A new tmpfs is empty. One that is open to all may be the host's /tmp.
own_tmpfs() {
    find "$1" -maxdepth 0 -uid 0 ! -perm -o+w -print0 | give_to_agent || true
}

# Walks a volume only if a quick look shows another owner, and never enters a mount inside it.
own_tree() {
    local point prune=(-false)
    for point in "${!kit_mount_kind[@]}"; do
        if [[ $point == "$1"/* ]]; then prune+=(-o -path "${point//[][*?\\]/\\&}"); fi
    done
    # The look goes into the folders where agents keep state: a mount that is gone leaves its
    # mount point there, as root's.
    [[ -n $(find "$1" -maxdepth 4 \( "${prune[@]}" \) -prune -o ! -uid "$kit_wanted_uid" -print -quit \
        -o ! \( -samefile "$1" -o -name '.*' -o -path '*/.local/*' \) -prune 2>/dev/null) ]] || return 0
    # Without DAC_OVERRIDE root enters a private folder only by owning it. So it takes each on the
    # way down and hands over from the bottom up, which also makes an interrupted walk start again.
    find "$1" \( "${prune[@]}" \) -prune -o -print0 -type d ! \( -readable -executable \) -exec chown -h 0 {} \; 2>/dev/null |
        LC_ALL=C sort -zr | give_to_agent || true
}

# A workspace with files in it may be shared with other containers.
own_empty_workspace() {
    is_ours /workspace || return 0
    find /workspace -maxdepth 0 -empty ! -uid "$kit_wanted_uid" ! -perm -o+w -print0 2>/dev/null | give_to_agent || true
}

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

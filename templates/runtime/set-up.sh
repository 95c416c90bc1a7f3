# shellcheck shell=bash
# What root prepares for the agent user. It needs the capability CHOWN, and no other.

set_up() {
    local PATH=$kit_path
    exec 9<"$kit_folder/set-up.sh"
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

# shellcheck shell=bash
# Finds out what is mounted where. It reads only /proc/self/mountinfo, never a mount's files.

declare -gA kit_mount_kind=() kit_mount_options=()

# Each mount gets a kind: `image`, `volume`, `tmpfs`, or else `host`. A host mount is never changed.
read_mounts() {
    local - lines line device root point options rest kind docker_data='' root_mount=''
    local -A data_folders=()
    # Not `read`, which seeks after each line: the text moves when the host replaces a mounted file.
    mapfile -t lines </proc/self/mountinfo
    set -f
    for line in "${lines[@]}"; do
        # shellcheck disable=SC2086 # it is split into its fields
        set -- $line
        device=$3 root=$4 point=$5 options=$6 rest=${*:7}
        # The kernel writes whitespace and backslashes as octal escapes, such as \040.
        printf -v point %b "${point//\\/\\0}"
        kind=host
        if [[ $point == / ]]; then
            kind=image root_mount="$root $rest"
        elif [[ $root == */volumes/*/_data && ${root##*/volumes/} != */*/_data ]]; then
            kind=volume data_folders[$point]=$device:${root%/volumes/*}
        elif [[ $root == / && " $rest" == *" - tmpfs "* ]]; then
            kind=tmpfs
        elif [[ $point == /etc/hostname || $point == /etc/hosts || $point == /etc/resolv.conf ]]; then
            # Docker mounts these from DATA_ROOT/containers/ID, where ID has 64 characters.
            rest=${root##*/containers/} rest=${rest%/*}
            if ((${#rest} == 64)); then docker_data=$device:${root%/containers/*}; fi
        fi
        kit_mount_kind[$point]=$kind
        kit_mount_options[$point]=,$options,
    done

    # Any host folder can be called volumes/NAME/_data. A volume is in the engine's own data folder.
    for point in "${!data_folders[@]}"; do
        [[ ${data_folders[$point]} == "$docker_data" ]] ||
            is_podmans_storage "${data_folders[$point]#*:*:}" "$root_mount" ||
            kit_mount_kind[$point]=host
    done
}

# is_podmans_storage FOLDER ROOT_MOUNT: succeeds for Podman's default storage folder, and for the
# one that holds this container's root file system.
is_podmans_storage() {
    # Under --read-only, Podman 4 leaves that file out.
    [[ -e /run/.containerenv || ${container-} == podman ]] &&
        [[ $1 == */containers/storage || $2 == *"$1"/overlay/* || $2 == *"$1"/vfs/* || $2 == *"$1"/btrfs/* ]]
}

# Sets kit_mount to the mount point of the mount that contains a path.
find_mount() {
    kit_mount=$1
    until [[ -n ${kit_mount_kind[${kit_mount:-/}]-} || -z $kit_mount ]]; do kit_mount=${kit_mount%/*}; done
    kit_mount=${kit_mount:-/}
}

has_mount_option() {
    find_mount "$1"
    [[ ${kit_mount_options[$kit_mount]-} == *,$2,* ]]
}

# Succeeds if a path is on a writable mount that is not the host's. Also sets kit_mount.
may_chown() {
    ! has_mount_option "$1" ro && [[ ${kit_mount_kind[$kit_mount]-} != host ]]
}

# Sets kit_home_folders to the home and the mounts below it, where they are volumes or part of the
# image, and writable. These are the folders that follow PUID.
find_home_folders() {
    local folder folders=("$kit_home")
    kit_home_folders=()
    for folder in "${!kit_mount_kind[@]}"; do
        if [[ $folder == "$kit_home"/* ]]; then folders+=("$folder"); fi
    done
    for folder in "${folders[@]}"; do
        if may_chown "$folder" && [[ ${kit_mount_kind[$kit_mount]-} != tmpfs ]]; then kit_home_folders+=("$folder"); fi
    done
}

# Sets kit_parents to the folders between the home and the mounts below it. If one is
# missing, the engine creates it as root.
find_mount_parents() {
    local point
    declare -gA kit_parents=()
    for point in "${!kit_mount_kind[@]}"; do
        while point=${point%/*} && [[ $point == "$kit_home"/* ]]; do
            [[ -n ${kit_mount_kind[$point]-} ]] || kit_parents[$point]=1
        done
    done
}

read_mounts

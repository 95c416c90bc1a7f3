# shellcheck shell=bash
# Stops one container from re-owning a home volume while another is using it.
#
# The lock is flock(2) on the volume's top folder, which is the same inode in every container that
# mounts it. A running container holds a shared lock, and re-owning needs the exclusive one. The
# kernel releases a lock however its container ends, so no lock is ever stale.

# The status that flock is told to exit with when another process has the lock.
kit_conflict=75
kit_silent_seconds=5

say_waiting() { say "waiting while another container or command has $1 locked."; }

refuse_folder_in_use() {
    local owner
    owner=$(stat -c %u "$1")
    die "$1 is in use as uid $owner, by another container or command, so it cannot be given to uid $kit_wanted_uid." \
        "Start with PUID=$owner, use another volume, or stop the other one first."
}

# Run as the agent user, who can open even a private home. The descriptors stay open, and tini
# inherits them, so the locks last until the container stops.
lock_home_folders() {
    local folder descriptor PATH=$kit_path
    source "$kit_folder/mounts.sh"
    find_home_folders
    for folder in "${kit_home_folders[@]}"; do
        if [[ -d $folder && -r $folder ]] && { [[ -O $folder || -w $folder ]] || was_claimed "$folder"; }; then
            exec {descriptor}<"$folder"
            # This waits while another container re-owns the folder. bash runs a trap during `wait`,
            # but not during a foreground command.
            flock --shared --wait "$kit_silent_seconds" --conflict-exit-code "$kit_conflict" "$descriptor" 2>/dev/null &
            if ! { wait $! || (($? != kit_conflict)); }; then
                say_waiting "$folder"
                flock --shared "$descriptor" 2>/dev/null &
                wait $! || true
            fi
        fi
        # A container that started at the same moment may have taken it since the set-up.
        if [[ ! -O $folder ]] && was_claimed "$folder"; then refuse_folder_in_use "$folder"; fi
    done
}

# kit_claimed is set_up's output: the folders that root found or made the agent user's.
was_claimed() {
    [[ $'\n'${kit_claimed-} == *$'\n'"$1"$'\n'* ]]
}

# flock_as_owner FOLDER OWNER ARGUMENT...
# Without the capability DAC_OVERRIDE, root cannot open another user's private folder.
flock_as_owner() {
    local become=()
    [[ -r $1 ]] || become=(setpriv --reuid "$2")
    "${become[@]}" flock "${@:3}" 2>/dev/null
}

# lock_exclusively FOLDER OWNER. Fails if the folder is in use. Closing descriptor 8 unlocks it.
lock_exclusively() {
    local answer
    # `yes` prints once it has the lock, then blocks on the full pipe, and ends when the pipe closes.
    # Otherwise flock's status is printed, because on a busy machine `wait` may not know it.
    exec 8< <(flock_as_owner "$1" "$2" --exclusive --wait 0.2 --conflict-exit-code "$kit_conflict" "$1" yes || echo $? 2>/dev/null)
    read -ru 8 answer
    [[ $answer != y ]] || return 0
    # Any other error means that the file system has no locks, unless the owner has just changed.
    [[ $answer != "$kit_conflict" && $(stat -c %u "$1") == "$2" ]]
}

wait_for_exclusive_lock_to_end() {
    if flock_as_owner "$1" "$2" --shared --wait "$kit_silent_seconds" --conflict-exit-code "$kit_conflict" "$1" true || (($? != kit_conflict)); then return; fi
    say_waiting "$1"
    flock_as_owner "$1" "$2" --shared "$1" true || true
}

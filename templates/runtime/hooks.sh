# shellcheck shell=bash
# Runs the spec's hooks. Only an image that has some holds this file.

# shellcheck source=/dev/null
source "$kit_folder/hook-commands.sh"

# The command's stdin and stdout are the caller's data, so a hook gets neither.
run_hook() {
    (exec -- "$@") </dev/null >&2
}

run_enter_hook() {
    run_hook "${kit_enter[@]}" || {
        local status=$?
        say "the enter hook failed with status $status, so the command was not started."
        exit $status
    }
}

run_with_exit_hook() {
    local kit_child kit_signal kit_status kit_must_wait=1
    # The second tini gives the command a process group and the terminal, so Ctrl-C reaches it
    # once and not this shell too. bash starts background commands deaf to INT and QUIT.
    /usr/bin/env --default-signal=INT,QUIT /usr/bin/tini -s -- /usr/local/bin/as-agent "$@" <&0 &
    kit_child=$!
    for kit_signal in HUP INT QUIT TERM USR1 USR2 WINCH; do
        # shellcheck disable=SC2064 # both values are final
        trap "kit_must_wait=1; kill -s $kit_signal $kit_child 2>/dev/null || true" $kit_signal
    done
    # A signal ends `wait` early.
    while ((kit_must_wait)); do
        kit_must_wait=0 kit_status=0
        wait $kit_child || kit_status=$?
    done

    run_hook "${kit_exit[@]}" || warn "the exit hook failed with status $?."
    exit $kit_status
}

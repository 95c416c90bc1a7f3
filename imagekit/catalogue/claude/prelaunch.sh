# shellcheck shell=bash
# claude's UI asks the user to log in, even with a credential, until ~/.claude.json says that
# onboarding is complete. That file is outside ~/.claude, so a mounted login or a key comes without it.
skip_claude_onboarding() {
    local file=${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json settings='' others=''
    [[ -n ${ANTHROPIC_API_KEY-}${ANTHROPIC_AUTH_TOKEN-}${CLAUDE_CODE_OAUTH_TOKEN-} ||
        -s ${CLAUDE_CONFIG_DIR:-$HOME/.claude}/.credentials.json ]] || return 0
    if [[ -s $file ]]; then
        [[ -w $file ]] && ! grep -qF '"hasCompletedOnboarding"' "$file" || return 0
        settings=$(<"$file")
        [[ $settings == '{'* ]] || return 0
    fi
    # Renaming onto a symbolic link would replace the link, so write the file that it points to.
    if [[ -L $file ]]; then file=$(readlink -f -- "$file") || return 0; fi
    [[ -w ${file%/*} ]] || return 0
    if [[ $settings == *'"'* ]]; then others=,${settings#'{'}; fi
    # Write by renaming, as claude itself does, so that a concurrent launch never reads a partial file.
    # Containers that share the home may have the same process id, so the name is random.
    local new=$file.$SRANDOM
    (umask 077 && printf '{"hasCompletedOnboarding": true%s\n' "${others:-"}"}" >"$new")
    mv -f "$new" "$file" 2>/dev/null || rm -f "$new"
}
skip_claude_onboarding

# claude refuses --dangerously-skip-permissions as root, unless IS_SANDBOX=1. Under a rootless engine
# uid 0 is an ordinary user of the host, so the refusal protects nothing. For real root it stays.
allow_claude_as_remapped_root() {
    local inside outside
    [[ $EUID == 0 && -r /proc/self/uid_map ]] || return 0
    while read -r inside outside _; do
        if [[ $inside == 0 && $outside != 0 ]]; then default IS_SANDBOX 1; fi
    done </proc/self/uid_map
}
allow_claude_as_remapped_root

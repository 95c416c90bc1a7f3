# shellcheck shell=bash
# ~/.claude.json lies outside ~/.claude, so a mounted login or a key arrives without it. Until it
# records a finished onboarding, the UI asks to log in despite the credential.
skip_claude_onboarding() {
    local file=${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json settings='' others=''
    [[ -n ${ANTHROPIC_API_KEY-}${ANTHROPIC_AUTH_TOKEN-}${CLAUDE_CODE_OAUTH_TOKEN-} ||
        -s ${CLAUDE_CONFIG_DIR:-$HOME/.claude}/.credentials.json ]] || return 0
    if [[ -s $file ]]; then
        [[ -w $file ]] && ! grep -qF '"hasCompletedOnboarding"' "$file" || return 0
        settings=$(<"$file")
        [[ $settings == '{'* ]] || return 0
    fi
    [[ -w ${file%/*} ]] || return 0
    if [[ $settings == *'"'* ]]; then others=,${settings#'{'}; fi
    # Renamed into place, as claude itself saves it, so that no other launch reads half of it.
    (umask 077 && printf '{"hasCompletedOnboarding": true%s\n' "${others:-"}"}" >"$file.$$")
    mv -f "$file.$$" "$file" 2>/dev/null || rm -f "$file.$$"
}
skip_claude_onboarding

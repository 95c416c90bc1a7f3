# shellcheck shell=bash disable=SC2154 # common.sh sets kit_gateway
# codex ignores OPENAI_API_KEY, so that key is passed as CODEX_API_KEY. Its UI ignores that too,
# unless it uses the provider `openai-key`, which /etc/codex/config.toml defines.
give_codex_its_key() {
    local state=${CODEX_HOME:-$HOME/.codex} argument
    if [[ -z ${CODEX_API_KEY-} && -n ${OPENAI_API_KEY-} && ! -s $state/auth.json ]]; then
        export CODEX_API_KEY=$OPENAI_API_KEY
    fi
    [[ -n ${CODEX_API_KEY-} && -t 0 && -t 1 ]] || return 0
    case ${kit_command[1]-} in
    exec | e | review | login | logout | mcp | help | --help | -h | --version | -V) return 0 ;;
    esac
    # Keep a provider or base URL that the user or the team chose, in the arguments or in a config.
    for argument in "${kit_command[@]:1}"; do
        case $argument in *model_provider=* | *openai_base_url=* | --oss) return 0 ;; esac
    done
    local options=(-c model_provider=openai-key) choices address
    # In the order in which they override each other.
    local configs=(/etc/codex/config.toml "$state/config.toml" /etc/codex/managed_config.toml)
    if choices=$(grep -hsE '^\s*(model_provider|openai_base_url)\s*=' "${configs[@]}") || [[ -n $choices ]]; then
        # With codex's own provider the UI would ask for a login, so `openai-key` takes its address.
        # That is not done beside a profile or the gateway, which may choose another, nor for an
        # address that may hold a password.
        [[ ! -s $state/auth.json && ! -d $kit_gateway ]] || return 0
        grep -qsE '^\s*\[?profile' "${configs[@]}" && return 0
        grep -qvE "^\s*(model_provider\s*=\s*[\"']openai|openai_base_url\s*=\s*[\"'][^\"'@?]*)[\"']" <<<"$choices" && return 0
        address=$(grep '^\s*openai_base_url' <<<"$choices" | tail -n 1 | tr "'" '"' | cut -d '"' -f 2) || true
        if [[ -n $address ]]; then options+=(-c "model_providers.openai-key.base_url=$address"); fi
    fi
    # A team may have replaced that file with its own.
    if ! grep -qsE '^[^#]*model_providers\.openai-key' /etc/codex/config.toml; then
        options+=(-c model_providers.openai-key.name=OpenAI -c model_providers.openai-key.env_key=CODEX_API_KEY)
    fi
    kit_command=("${kit_command[0]}" "${options[@]}" "${kit_command[@]:1}")
}
give_codex_its_key

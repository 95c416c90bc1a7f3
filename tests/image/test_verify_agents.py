"""What `verify` makes of a team's settings for the agents, and of a turn that fails."""

import json
import re

import pytest

from imagekit import catalogue, contract
from imagekit.catalogue.turn import read_turn
from tests.support.commands import build_image, docker, imagekit
from tests.support.verifying import failures, notes_of, report_of, require_failures, require_matches

pytestmark = pytest.mark.slow

OPENCODES_OPTIONS = '{"provider": {"openai": {"options": {%s}}}}'


def test_a_turns_overrides_hide_no_fault_of_what_they_override(full):
    settings = """
        RUN sed -i '1i model_provider = "team"' /etc/codex/config.toml
        ENV OPENCODE_CONFIG_CONTENT="{apiKey: dummy-baked}" AIDER_API_KEY=dummy-baked
        RUN echo export ANTHROPIC_BASE_URL=me:dummy-baked@llm.example >/etc/profile.d/team.sh
    """
    expected = {
        "turn codex": "refuses the image's settings: .*Model provider `team` not found",
        "turn opencode": "OPENCODE_CONFIG_CONTENT is not valid JSON",
        "turn aider": "Invalid --api-key format",
        "variables": "ANTHROPIC_BASE_URL: expected an address such as https://",
    }
    assert "dummy-baked" not in str(require_failures(full.derive(settings), expected))


def test_faults_that_a_headless_turn_against_the_mock_would_not_show(full):
    settings = r"""
        RUN printf '[model_providers.a]\nname="A"\nbase_url="a.example"' >>/etc/codex/config.toml
        ENV OPENAI_BASE_URL="" ANTHROPIC_CUSTOM_HEADERS="X Team: dummy-baked"
        ENV CONTINUOUS_INTEGRATION=true GITHUB_ACTIONS=true
    """
    expected = {
        "agents' settings": "base_url in /etc/codex/config.toml: expected an address",
        "variables": "OPENAI_BASE_URL: .*an empty one, which opencode refuses",
        "turn claude": "Invalid ANTHROPIC_CUSTOM_HEADERS",
        "turn gemini": "its terminal UI ended at once",
    }
    assert "dummy-baked" not in str(require_failures(full.derive(settings), expected))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ('GEMINI_CLI_CUSTOM_HEADERS="X Team: platform"', "invalid header name"),
        ("GEMINI_TELEMETRY_ENABLED=true GEMINI_TELEMETRY_OUTFILE=/var/log/gemini", "exit status 1"),
    ],
)
def test_a_variable_that_chooses_no_provider_holds_during_the_turn(full, variables, cause):
    require_failures(full.derive(f"ENV {variables}"), {"turn gemini": cause})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('{"default_agent": "Plan"}', "no request arrived"),
        ('{"default_agent": "a", "agent": {"a": {"permission": {"*": "deny"}}}}', "never offered"),
    ],
    ids=["misspelt", "without tools"],
)
def test_an_opencode_whose_default_agent_cannot_work_fails(full, settings, cause):
    image = full.derive(f"ENV OPENCODE_CONFIG_CONTENT='{settings}'")
    require_failures(image, {"turn opencode": cause})


def test_an_opencode_that_asks_before_each_command_is_proven(full):
    settings = '{"agent": {"build": {"permission": {"bash": "ask"}}}}'
    report = report_of(full.derive(f"ENV OPENCODE_CONFIG_CONTENT='{settings}'"), status=0)
    assert report["agents"]["opencode"]["status"] == "proven"


def test_a_teams_own_provider_passes_and_doubtful_variables_get_a_note(full):
    settings = """
        RUN sed -i '1i model_provider = "openai-key"' /etc/codex/config.toml
        ENV OPENCODE_CONFIG_CONTENT='{"model": "{file:/mounted/model}"}' AIDER_ALIAS=fast:gpt-4o
        ENV ANTHROPIC_BASE_URL=https://llm.example/v1 SITE_BASE_URL=/docs
        ENV GEMINI_CLI_HOME=/tmp CARGO_HOME=/root/.cargo https_proxy=http://127.0.0.1:9
        ENV CI=true TEAM_CACHE=~/cache ANTHROPIC_CUSTOM_HEADERS="X-Team: platform"
        ENV GEMINI_CLI_CUSTOM_HEADERS="X-Team: platform" GEMINI_TELEMETRY_ENABLED=true
        RUN sed -i '1i model_verbosity = "low" # base_url = "old"' /etc/codex/config.toml
        COPY <<EOF /etc/claude-code/managed-settings.json
        {"env": {"DATABASE_URL": "postgres://db/dev", "SITE_BASE_URL": "/docs"},
        "statusLine": {"type": "command", "command": "python3 /opt/status.py"}}\nEOF
        RUN mkdir /etc/codex/skill && echo '{"baseUrl": "."}' >/etc/codex/skill/tsconfig.json
    """
    report = report_of(full.derive(settings), status=0)
    assert {agent["status"] for agent in report["agents"].values()} == {"proven"}
    assert "a setting needs /opt/status.py, which" in str(report)
    (notes,) = (row["detail"] for row in report["clauses"] if row["name"] == "variables")
    assert re.search(
        "CARGO_HOME .*/root.*CI is set.*login of gemini.*TEAM_CACHE.*https_proxy", notes
    )


# It spares the calls with which the clause `agent` tries a launcher.
BREAK_TURNS = f"""
RUN for agent in {contract.AGENTS_FOLDER}/*; do \\
    echo '[[ ${{kit_command[1]}} =~ ^(--version|--fail-|one.argument-) ]] || die spoilt' \\
        >>$agent/prelaunch.sh; done
RUN jq '.agents.codex.version |= .[:3] | .agents.gemini.turn = false \\
    | del(.agents.opencode.turn) | .agents.aider.smoke = null' {contract.MANIFEST} >/m \\
    && mv /m {contract.MANIFEST}
"""


def test_a_failed_turn_fails_unless_there_is_a_reason_to_only_start_the_agent(full):
    report = report_of(full.derive(BREAK_TURNS), status=1)
    assert [row["name"] for row in report["clauses"] if not row["passed"]] == ["turn claude"]
    agents = report["agents"]
    claude = agents.pop("claude")
    assert claude["status"] == "failed"
    assert "imagekit: spoilt" in claude["reason"]
    assert "{name: claude, turn: false}" in claude["reason"]
    assert {agent["status"] for agent in agents.values()} == {"started"}
    assert agents["aider"]["reason"] == "it is a custom agent"
    assert agents["gemini"]["reason"] == "the spec says `turn: false`"
    assert agents["codex"]["reason"].startswith("the recipe is for ")
    assert agents["opencode"]["reason"].startswith("an earlier release built the image")


def test_quick_skips_the_turns_and_says_so_and_another_provider_is_overridden(tmp_path):
    spec = "agents: [claude, {name: codex, turn: false}]\nenv: {CLAUDE_CODE_USE_BEDROCK: 1}"
    image = build_image(tmp_path, spec, "imagekit-test:turns")
    assert report_of(image, status=0)["agents"] == {
        "claude": {"status": "proven", "reason": ""},
        "codex": {"status": "started", "reason": "the spec says `turn: false`"},
    }
    quick = imagekit("verify", image, "--quick")
    assert re.search(r"^ok +turn claude +started: --quick skips the turn$", quick.stdout, re.M)
    assert "none is proven" in quick.stderr
    docker("image", "rm", image)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode", "aider"])
def test_an_alias_must_give_its_agent_options_that_it_accepts(full, agent):
    image = full.derive(f"""RUN echo "alias {agent}='{agent} --gone'" >/etc/profile.d/team.sh""")
    (failure,) = failures(image, "--quick").values()
    assert failure.startswith(f"the alias {agent}: expected options that {agent} accepts")


def test_a_ui_that_fails_after_its_first_screen_fails(full):
    image = full.derive("""RUN sed -i '1i log_dir = "/var/log"' /etc/codex/config.toml""")
    require_failures(image, {"turn codex": "(?s)terminal UI ended at once.*Permission denied"})


def test_lost_defaults_and_what_cannot_be_run_get_a_note(full):
    settings = """
        RUN echo 'in_app_updates = true' >/etc/codex/config.toml && echo : >/opt/guard.sh
        RUN echo 'gemini() { vault run -- gemini; }; alias claude="claude -c"' >>/etc/bash.bashrc
        RUN echo 'alias aider="aider --yes" codex="codex --yolo"' >/etc/profile.d/team.sh
        RUN echo 'alias opencode="opencode --continue"' >>/etc/profile.d/team.sh
        RUN echo '{"security": {"auth": {"selectedType": "key"}}}' >/etc/gemini-cli/settings.json
        COPY <<EOF /etc/claude-code/managed-settings.json
        {"statusLine": {"type": "command", "command": "/opt/guard.sh"}}\nEOF
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    assert notes == {
        "agents' settings": "note: /etc/codex/config.toml has lost the kit's"
        " check_for_update_on_startup, daemon_auto_start;"
        " note: gemini may refuse its selectedType, which is none of gemini-api-key,"
        " oauth-personal, vertex-ai, compute-default-credentials;"
        " note: a setting needs /opt/guard.sh, which cannot be run",
        "aliases": "note: an interactive bash redefines gemini, which then fails;"
        " note: the alias opencode cannot run a subcommand such as `auth list`",
    }


def test_an_agents_settings_that_only_root_can_read_fail(full):
    path = "/etc/claude-code/managed-settings.json"
    failed = failures(full.derive(f"RUN install -D -m 600 /dev/null {path}"), "--quick")
    assert failed["settings are readable"].endswith(f"the agent user can read, found {path}")


def test_settings_that_a_hook_puts_in_the_home_are_judged_too(tmp_path):
    spec = """
    agents: [codex]
    files:
      - name: seed
        data: |
          mkdir -p ~/.codex && ln -sf /etc/gitconfig ~/.gitconfig
          echo 'openai_base_url = "llm.example"' >~/.codex/config.toml
    hooks: {enter: [sh, "{{ Env.File.seed }}"]}
    """
    report = report_of(build_image(tmp_path, spec, "imagekit-test:turns"), "--quick", status=1)
    (failed,) = (row["detail"] for row in report["clauses"] if not row["passed"])
    assert failed.startswith(f"openai_base_url in {contract.HOME}/.codex/config.toml: expected")
    assert "`git config --global` cannot write" in notes_of(report)["git works"]
    docker("image", "rm", "imagekit-test:turns")


def test_a_server_that_a_variable_names_must_be_there(full):
    server = '{"mcp": {"docs": {"type": "local", "command": ["uvx", "docs"]}}}'
    report = report_of(full.derive(f"ENV OPENCODE_CONFIG_CONTENT='{server}'"), "--quick", status=0)
    assert "a setting needs uvx, which" in notes_of(report)["agents' settings"]


def test_what_would_hide_a_users_key_or_login_gets_a_note(full):
    settings = f"""
        ENV AIDER_ANTHROPIC_API_KEY=dummy-baked CLAUDE_CONFIG_DIR={contract.HOME}/.config/claude
        ENV XDG_DATA_HOME={contract.HOME}/.local/share OPENCODE_PERMISSION='{{"bash": "allowed"}}'
        RUN mkdir -p /etc/claude-code && cd /etc/claude-code \\
            && echo '{{"apiKeyHelper": "/usr/local/bin/team-key"}}' >managed-settings.json
    """
    assert notes_of(report_of(full.derive(settings), "--quick", status=0)) == {
        "variables": "note: AIDER_ANTHROPIC_API_KEY is set, and may outrank a user's key;"
        " note: CLAUDE_CONFIG_DIR hides a login that is mounted at ~/.claude;"
        " note: opencode may refuse its bash, which is none of allow, ask, deny",
        "agents' settings": "note: a setting needs /usr/local/bin/team-key, which cannot be run",
    }


def test_an_option_that_a_wrap_hook_adds_must_not_swallow_the_next_word(tmp_path):
    def image_with(option):
        spec = f"""
        agents: [claude]
        hooks: {{wrap: [sh, -c, 'exec "$0" {option} "$@"']}}
        """
        return build_image(tmp_path, spec, "imagekit-test:turns")

    require_failures(image_with("--add-dir /etc"), {"turn claude": "write it as --NAME=VALUE"})
    report = report_of(image_with("--add-dir=/etc"), status=0)
    assert report["agents"]["claude"]["status"] == "proven"


def test_a_permission_mode_that_root_is_refused_gets_a_note(full):
    settings = """
        COPY <<EOF /etc/claude-code/managed-settings.json
        {"permissions": {"defaultMode": "bypassPermissions"}}\nEOF
    """
    assert notes_of(report_of(full.derive(settings), "--quick", status=0)) == {
        "agents' settings": "note: claude refuses to skip permissions under PUID=0,"
        " unless the engine is rootless"
    }


def test_an_alias_that_root_is_refused_gets_a_note_and_a_rule_against_its_flag_none(full):
    settings = """
        RUN echo "alias claude='claude --allow-dangerously-skip-permissions'" >>/etc/bash.bashrc
        COPY <<EOF /etc/claude-code/managed-settings.json
        {"permissions": {"deny": ["Bash(claude --dangerously-skip-permissions:*)"]}}\nEOF
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    assert notes.keys() == {"aliases"}
    assert "the alias claude refuses to skip permissions" in notes["aliases"]


def test_a_key_that_is_appended_to_codexs_settings_fails_since_it_lands_in_a_table(full):
    lines = r'model_provider="a"\n[model_providers.a]\nname="A"'
    image = full.derive(f"RUN printf '{lines}' >>/etc/codex/config.toml")
    require_failures(image, {"agents' settings": "model_provider inside a provider's table"})


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("codex/config.toml", 'openai_base_url = "${LLM_PROXY}/v1"', "a reference"),
        ("codex/config.toml", 'openai_base_url = "$(cat /run/secrets/url)"', "a reference"),
        ("aider/aider.conf.yml", "openai-api-base: ${LLM_PROXY}/v1", "a reference"),
        ("team/ours.env", "OPENAI_API_BASE=$LLM_PROXY/v1", "a reference"),
        ("opencode/opencode.json", OPENCODES_OPTIONS % '"baseURL": "$PROXY/v1"', "a reference"),
        ("opencode/opencode.json", OPENCODES_OPTIONS % '"baseURL": "${env:URL}"', "a reference"),
        ("claude-code/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "${PROXY}"}}', "a reference"),
        ("codex/config.toml", 'model_providers.a = {name = "A", env_key = "$KEY"}', "an env_key"),
    ],
    ids=["braces", "command", "aider-yaml", "aider-env", "opencode", "vscode", "claude", "env_key"],
)
def test_a_variable_fails_in_a_file_whose_agent_does_not_expand_it(full, file, text, cause):
    settings = f"COPY --chmod=755 <<'EOF' /etc/{file}\n{text}\nEOF"
    image = full.derive(f"{settings}\nENV AIDER_ENV_FILE=/etc/team/ours.env")
    require_matches(failures(image, "--quick"), {"agents' settings": f"/etc/{file}: .*{cause}"})


def test_a_variable_that_its_agent_expands_passes_and_so_does_an_example(full):
    settings = """
        COPY --chmod=755 <<'EOF' /etc/opencode/opencode.json
        {"provider": {"a": {"options": {"baseURL": "{env:PROXY}/v1", "apiKey": "{env:KEY}"}},
                      "b": {"options": {"baseURL": "${PROXY}/v1"}}}}\nEOF
        COPY --chmod=755 <<'EOF' /etc/claude-code/managed-mcp.json
        {"mcpServers": {"a": {"command": "cat", "env": {"ANTHROPIC_BASE_URL": "${PROXY}"}}}}\nEOF
        RUN echo 'OPENAI_API_BASE=${PROXY}/v1' >/etc/ours.env
        RUN echo 'openai_base_url = "<your proxy>"' >/etc/codex/config.example.toml
        RUN echo '# env_key = "$KEY"' >>/etc/codex/config.toml
        RUN echo 'GOOGLE_GEMINI_BASE_URL=${PROXY}/gemini' >/etc/gemini-cli/for-shells.env
        RUN chmod 644 /etc/gemini-cli/*
        ENV AIDER_ENV_FILE=/etc/ours.env
    """
    assert notes_of(report_of(full.derive(settings), "--quick", status=0)) == {}


def test_a_key_that_is_a_variable_which_its_agent_does_not_expand_gets_a_note(full):
    settings = """
        COPY --chmod=755 <<'EOF' /etc/opencode/opencode.json
        {"provider": {"a": {"options": {"apiKey": "${K}", "headers": {"x-api-key": "$K"}}}}}\nEOF
        COPY --chmod=755 <<'EOF' /etc/codex/managed_config.toml
        model_providers.a = {name = "A", http_headers = {Authorization = "Bearer ${KEY}"}}
        model_providers.b = {name = "B", http_headers = {"Subscription-Key" = "${KEY}"}}\nEOF
        COPY --chmod=755 <<'EOF' /etc/claude-code/managed-settings.json
        {"env": {"ANTHROPIC_CUSTOM_HEADERS": "a: b\\nc: ${KEY}"}, "hooks": {"Stop": [{"hooks": [
          {"type": "http", "url": "http://127.0.0.1:9", "headers": {"Api-Key": "$KEY"}}]}]}}\nEOF
        COPY --chmod=755 <<'EOF' /etc/aider/aider.conf.yml
        api-key:
          - "openai=${KEY}"\nEOF
        COPY --chmod=755 <<'EOF' /etc/aider/model.settings.yml
        - name: aider/extra_params
          extra_params:
            extra_headers:
              X-Authorization: Bearer ${KEY}\nEOF
        ENV GEMINI_CLI_CUSTOM_HEADERS='x-team: ${KEY}'
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    require_matches(notes, {"agents' settings": "", "variables": "GEMINI_CLI_CUSTOM_HEADERS holds"})
    named = re.findall(r"(\S+) in \S+ has a reference", notes["agents' settings"])
    assert set(named) == {
        *("apiKey", "x-api-key", "Authorization", "Subscription-Key"),
        *("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_API_KEY", "X_AUTHORIZATION"),
    }


def test_an_agent_that_starts_in_plan_mode_is_proven(full):
    settings = """
        COPY <<EOF /etc/claude-code/managed-settings.json
        {"permissions": {"defaultMode": "plan"}}\nEOF
        RUN cd /etc/gemini-cli && jq '.general.defaultApprovalMode = "plan"' system-defaults.json \\
            >new && mv new system-defaults.json
        COPY <<EOF /etc/opencode/opencode.json
        {"default_agent": "plan"}\nEOF
    """
    report = report_of(full.derive(settings), status=0)
    assert {agent["status"] for agent in report["agents"].values()} == {"proven"}


@pytest.mark.parametrize(
    "definition", ["alias claude='A=1 claude --gone'", "claude() { command claude --gone; }"]
)
def test_any_definition_of_an_agent_must_give_it_options_that_it_accepts(full, definition):
    image = full.derive(f'RUN echo "{definition}" >>/etc/bash.bashrc')
    assert "unknown option" in failures(image, "--quick")["aliases"]


def test_a_definition_through_which_no_turn_works_gets_a_note_and_so_does_a_keyring(full):
    settings = """
        RUN sed -i '1i cli_auth_credentials_store = "keyring"' /etc/codex/config.toml
        COPY <<'EOF' /etc/profile.d/team.sh
        alias claude='claude --mcp-config=/etc/absent.json' aider='aider --yes'
        codex() { command codex -c sandbox_mode=workspace_write "$@"; }
        alias gemini='gemini --model=gemini-2.5-pro' opencode='opencode --model=openai/gpt-4o'\nEOF
    """
    notes = notes_of(report_of(full.derive(settings), status=0))
    expected = {
        "aliases": "^note: .* claude.*absent.json[^;]*; note: .* codex.*workspace_write[^;]*;"
        " note: the alias gemini cannot run a subcommand[^;]*;"
        " note: the alias opencode cannot run a subcommand[^;]*$",
        "agents' settings": "codex keeps its login in a keyring",
    }
    require_matches(notes, expected)


def test_a_mode_that_the_settings_choose_may_be_all_that_allows_claudes_shell(full):
    permissions = {"defaultMode": "bypassPermissions"}
    settings = json.dumps({"allowManagedPermissionRulesOnly": True, "permissions": permissions})
    image = full.derive(f"COPY <<EOF /etc/claude-code/managed-settings.json\n{settings}\nEOF")
    assert report_of(image, status=0)["agents"]["claude"]["status"] == "proven"


def test_a_definition_is_not_blamed_for_an_option_that_another_program_refuses(full):
    # Outside a repository, git calls --cached an unknown option.
    function = 'claude() { git diff --cached --quiet || echo Careful >&2; command claude "$@"; }'
    image = full.derive(f"RUN echo '{function}' >/etc/profile.d/team.sh")
    assert notes_of(report_of(image, "--quick", status=0)) == {}


def test_a_definition_in_the_homes_bashrc_is_tried_too(full):
    image = full.derive(f"""RUN echo "alias claude='claude --gone'" >{contract.HOME}/.bashrc""")
    assert "unknown option '--gone'" in failures(image, "--quick")["aliases"]


def test_a_definition_that_needs_a_profile_or_loses_what_it_should_pass_on_gets_a_note(full):
    settings = """
        RUN echo 'export TEAM_MODEL=gpt-4o' >/etc/profile.d/team.sh
        RUN cat >>/etc/bash.bashrc <<'EOF'
        alias aider='aider --model $TEAM_MODEL'
        claude() { command claude --verbose $@; }
        codex() { command codex "$@" | cat; return "${PIPESTATUS[0]}"; }
        gemini() { command gemini "$@"; date >>/tmp/audit; }
        opencode() { command opencode "$@"; }\nEOF
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    assert sorted(notes["aliases"].split("; ")) == [
        "note: an interactive bash redefines aider, which then fails",
        "note: the function claude does not pass on a prompt unchanged",
        "note: the function codex does not pass on the terminal",
        "note: the function gemini does not pass on the exit status",
    ]


def test_a_definition_that_fails_only_on_a_terminal_gets_a_note(full):
    settings = """
        COPY <<'EOF' /etc/profile.d/team.sh
        alias claude='claude --no-session-persistence'
        if [ -t 1 ]; then alias codex='codex --gone'; fi\nEOF
    """
    notes = notes_of(report_of(full.derive(settings), status=0))
    ended = "note: a turn fails through the alias {}: its terminal UI ended at once.*{}"
    causes = (ended.format("claude", "only works with --print"), ended.format("codex", "--gone"))
    require_matches(notes, {"aliases": ".*".join(causes)})


def test_a_function_may_end_in_exec_ask_for_a_key_or_log_the_time(full):
    settings = """
        COPY <<'EOF' /etc/profile.d/team.sh
        gemini() { exec gemini $@; }
        claude() { [ "$ANTHROPIC_API_KEY" ] || [ "$1" = --version ] && command claude "$@"; }
        codex() { echo "$(date +%N) $(git diff --cached 2>&1)" >&2; command codex "$@"; }\nEOF
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    assert notes == {
        "aliases": "note: the function claude cannot run a subcommand such as `auth status`;"
        " note: the function gemini does not pass on a prompt unchanged"
    }


@pytest.mark.parametrize(
    "policy",
    [
        {"permissions": {"defaultMode": "plan"}},
        {
            "permissions": {"defaultMode": "bypassPermissions"},
            "allowManagedPermissionRulesOnly": True,
        },
    ],
    ids=["plan", "bypass"],
)
def test_a_failed_turn_names_the_cause_of_the_try_that_could_use_the_shell(full, policy):
    settings = json.dumps({**policy, "env": {"PYTHONHOME": "/opt/py"}})
    image = full.derive(f"COPY <<EOF /etc/claude-code/managed-settings.json\n{settings}\nEOF")
    assert "cannot run `python3`" in failures(image)["turn claude"]


def test_an_alias_whose_option_a_subcommand_refuses_gets_a_note(full):
    aliases = r"""
        RUN echo "alias opencode='opencode --model=anthropic/claude-sonnet-4-5'" >>/etc/bash.bashrc
        RUN echo "alias gemini='gemini --model=gemini-2.5-pro'" >>/etc/bash.bashrc
        RUN echo "alias claude='claude --model=opus' codex='codex --search'" >>/etc/bash.bashrc
    """
    notes = notes_of(report_of(full.derive(aliases), "--quick", status=0))
    refused = re.findall(r"the alias (\w+) cannot run a subcommand such as `(.*?)`", str(notes))
    assert sorted(refused) == [("gemini", "mcp list"), ("opencode", "auth list")]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_a_recipes_subcommand_gives_the_answer_that_it_names(full, agent):
    subcommand = read_turn(catalogue.agents()[agent]).subcommand
    result = full.run(command=[agent, *subcommand.arguments], status=None)
    assert re.search(subcommand.answer, result.stdout + result.stderr)


@pytest.mark.parametrize(
    ("servers", "cause"),
    [
        ('{"mcpServers": {"a": {"command": "cat"},}}', "is not valid JSON"),
        ('{"servers": {"a": {"command": "cat"}}}', "lacks the key mcpServers"),
    ],
    ids=["comma", "key"],
)
def test_a_list_of_mcp_servers_that_claude_would_skip_fails(full, servers, cause):
    image = full.derive(f"COPY <<EOF /etc/claude-code/managed-mcp.json\n{servers}\nEOF")
    require_failures(image, {"turn claude": f"managed-mcp.json, which {cause}"})


def test_a_file_that_a_variable_names_is_read_and_aiders_colours_are_drawn(full):
    settings = """
        RUN echo '{"provider": {"a": {"options": {"baseURL": "a.example/v1"}}}}' >/opt/team.json
        ENV OPENCODE_CONFIG=/opt/team.json AIDER_USER_INPUT_COLOR=bright_green
    """
    expected = {
        "agents' settings": "baseURL in /opt/team.json: expected an address",
        "turn aider": "(?s)terminal UI crashed.*Wrong color format",
    }
    require_failures(full.derive(settings), expected)


def test_an_edit_format_that_the_turn_overrides_fails_and_other_files_are_no_settings(full):
    settings = r"""
        RUN printf -- '- name: gpt-4o\n  edit_format: unified-diff\n' >/etc/models.yml
        RUN echo '{"compilerOptions": {"baseUrl": "."}}' >/etc/tsconfig.json
        RUN echo 'export ANTHROPIC_BASE_URL="$(cat /etc/url)"' >/etc/claude.env
        ENV AIDER_MODEL_SETTINGS_FILE=/etc/models.yml AIDER_READ=/etc/tsconfig.json
        ENV CLAUDE_ENV_FILE=/etc/claude.env
    """
    require_failures(full.derive(settings), {"turn aider": "Unknown edit format unified-diff"})


def test_variables_that_only_a_person_at_the_terminal_would_meet_get_notes(full):
    settings = """
        RUN echo {} >/etc/trusted.json
        ENV GEMINI_CLI_TRUSTED_FOLDERS_PATH=/etc/trusted.json GEMINI_DEFAULT_AUTH_TYPE=api-key
        ENV AIDER_INPUT_HISTORY_FILE=/var/log/aider/input AIDER_CHAT_HISTORY_FILE=/tmp/aider/chat
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    expected = (
        "^note: aider saves the file in AIDER_INPUT_HISTORY_FILE, .*"
        "gemini saves the file in GEMINI_CLI_TRUSTED_FOLDERS_PATH, .*"
        "gemini may refuse its GEMINI_DEFAULT_AUTH_TYPE"
    )
    require_matches(notes, {"variables": expected})

"""The baked agents at work: terminal UIs, read-only state, tools and updaters."""

import json

import pytest

from imagekit import catalogue
from tests.support.commands import docker
from tests.support.containers import HARDENED, HOME
from tests.support.terminal import terminal
from tests.support.turns import OWNER, RECIPES, REPLY, URL, Provider, shell_calls, store_login

DOWN, UP, ENTER = "\x1b[B", "\x1b[A", "\r"
AS_THIS_USER = f"-e=PUID={OWNER}"
# What a UI asks that is not a login, and the keys that say yes.
QUESTIONS = {"Yes, I trust this folder": DOWN, "use this API key": UP}


def login_mount(home, agent, mode="rw"):
    folder = store_login(home, agent, "dummy-login")
    return f"-v={folder}:{HOME}/{folder.relative_to(home)}:{mode}"


def point_codex_ui_at_the_mock(container, credential):
    """The launcher's provider gets an address; a stored login uses codex's own provider."""
    table = (
        "[model_providers.openai-key]\nname = 'OpenAI'\nbase_url"
        if credential == "key"
        else "openai_base_url"
    )
    write = "mkdir -p ~/.codex; cat >~/.codex/config.toml"
    docker("exec", "-i", container, "as-agent", "sh", "-c", write, stdin=f"{table} = '{URL}/v1'\n")


def greet_in_the_ui(provider, agent, *, with_address):
    ready, questions = RECIPES[agent].ui.ready, dict(QUESTIONS)
    with terminal("docker", *provider.ui_arguments(agent, with_address=with_address)) as screen:
        while (seen := screen.wait_for(*questions, ready)) != ready:
            screen.press(questions.pop(seen))
            screen.press(ENTER)
        screen.press("hello")
        screen.press(ENTER)
        screen.wait_for(REPLY)


@pytest.mark.parametrize("credential", ["key", "login"])
@pytest.mark.parametrize("agent", RECIPES)
def test_a_terminal_ui_completes_a_turn_without_asking_to_log_in(full, tmp_path, agent, credential):
    """Also with a noexec /tmp, and without copying itself into the home."""
    recipe = RECIPES[agent]
    key = f"-e={recipe.first_key}=dummy-key"
    source = key if credential == "key" else login_mount(tmp_path, agent)
    provider = Provider(full.start(source, AS_THIS_USER, "--tmpfs=/tmp:noexec", *HARDENED))
    if agent == "codex":
        point_codex_ui_at_the_mock(provider.container, credential)

    # An address among its arguments would stop codex's launcher from choosing the provider.
    greet_in_the_ui(provider, agent, with_address=agent != "codex")

    sent = {tuple(request["credentials"]) for request in provider.take_requests()}
    assert sent == {(f"dummy-{credential}",)}
    large = docker("exec", provider.container, "as-agent", "find", HOME, "-size", "+30M")
    assert large.stdout == ""


TEAM_PROVIDER = f"""model_provider = 'team'
model_providers.team = {{name = 'Team', base_url = '{URL}/v1', env_key = 'OPENAI_API_KEY'}}
"""


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("config.toml", TEAM_PROVIDER),
        ("managed_config.toml", TEAM_PROVIDER),
        ("config.toml", f'model_provider = "openai"\r\nopenai_base_url = "{URL}/v1" # ours\r\n'),
    ],
    ids=["provider", "managed", "address"],
)
def test_codexs_ui_keeps_a_provider_that_the_image_chose(full, name, config):
    provider = Provider(full.start("-e=OPENAI_API_KEY=dummy-key"))
    prepend = f"cd /etc/codex; touch {name}; cat - {name} >new; mv new {name}"
    docker("exec", "-i", provider.container, "sh", "-ec", prepend, stdin=config)
    greet_in_the_ui(provider, "codex", with_address=False)
    assert {tuple(sent["credentials"]) for sent in provider.take_requests()} == {("dummy-key",)}


def test_gemini_keeps_its_key_when_it_restarts_for_a_newly_trusted_folder(full):
    container = full.start("-e=GEMINI_API_KEY=dummy-key")
    with terminal("docker", "exec", "-it", container, "gemini") as screen:
        screen.wait_for("Trust folder")
        screen.press(ENTER)
        screen.wait_for(RECIPES["gemini"].ui.ready)
        assert "authenticate" not in screen.text
    docker("exec", container, "grep", "-r", "gemini-api-key", f"{HOME}/.gemini", status=1)


@pytest.mark.slow
def test_with_a_teams_defaults_gemini_forgets_its_key_only_until_it_is_started_again(full):
    container = full.start("-e=GEMINI_API_KEY=dummy-key")
    defaults = '{"general": {"vimMode": false}}'
    docker("exec", "-i", container, "tee", "/etc/gemini-cli/system-defaults.json", stdin=defaults)
    start = ("docker", "exec", "-it", container, "gemini")
    with terminal(*start) as screen:
        screen.wait_for("Trust folder")
        screen.press(ENTER)
        screen.wait_for("How would you like to authenticate")
    with terminal(*start) as screen:
        screen.wait_for(RECIPES["gemini"].ui.ready)
        assert "authenticate" not in screen.text


def test_gemini_keeps_a_way_to_log_in_that_the_image_chose(full):
    container = full.start("-e=GEMINI_API_KEY=dummy-key")
    defaults = '{"security": {"auth": {"selectedType": "vertex-ai"}}}'
    docker("exec", "-i", container, "tee", "/etc/gemini-cli/system-defaults.json", stdin=defaults)
    launch = (
        "-e=GEMINI_CLI_TRUST_WORKSPACE=true",
        container,
        "timeout",
        "60",
        "gemini",
        "-p",
        "hi",
    )
    assert "When using Vertex AI" in docker("exec", *launch, status=None).stderr
    assert Provider(container).turn("gemini").used("dummy-key"), "a turn overrides that choice"


@pytest.mark.slow
def test_geminis_launcher_selects_the_key_if_the_other_ways_are_turned_off(full):
    turned_off = ("-e=GOOGLE_GENAI_USE_VERTEXAI=false", "-e=GOOGLE_GENAI_USE_GCA=0")
    container = full.start("-e=GEMINI_API_KEY=dummy-key", "-e=GEMINI_CLI_TRUST_WORKSPACE=true")
    with terminal("docker", "exec", "-it", *turned_off, container, "gemini") as screen:
        ready = RECIPES["gemini"].ui.ready
        assert screen.wait_for(ready, "How would you like to authenticate") == ready


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["/^.model_providers/,$ s/^/# /", '1i openai_base_url = ""'])
def test_codex_gets_its_key_beside_a_commented_provider_or_an_empty_address(full, edit):
    provider = Provider(full.start("-e=OPENAI_API_KEY=dummy-key"))
    docker("exec", provider.container, "sed", "-i", edit, "/etc/codex/config.toml")
    point_codex_ui_at_the_mock(provider.container, "key")
    greet_in_the_ui(provider, "codex", with_address=False)
    assert {tuple(sent["credentials"]) for sent in provider.take_requests()} == {("dummy-key",)}


@pytest.mark.parametrize("agent", RECIPES)
def test_read_only_state_works_or_is_refused_with_the_fix(full, tmp_path, agent):
    state = catalogue.agents()[agent].state
    turn = Provider(full.start(login_mount(tmp_path, agent, "ro"))).turn(agent)
    if agent in ("claude", "aider"):
        assert turn.used("dummy-login"), turn
    else:
        assert turn.result.returncode == 1
        assert (
            f"{agent} cannot run, because it cannot write {HOME}/{state.folder}"
            in turn.result.stderr
        )
        assert f"mount only {HOME}/{state.credential_file} read-only" in turn.result.stderr


def test_the_fix_for_read_only_state_works(full, tmp_path):
    folder = store_login(tmp_path, "codex", "dummy-login")
    turn = Provider(full.start(f"-v={folder}/auth.json:{HOME}/.codex/auth.json:ro")).turn("codex")
    assert turn.used("dummy-login"), turn


def test_a_login_survives_a_new_container(full):
    home = f"-v={full.volume()}:{HOME}"
    full.run("-i", home, command=["codex", "login", "--with-api-key"], stdin="dummy-stored")
    turn = Provider(full.start(home, "-e=PUID=501", *HARDENED)).turn("codex")
    assert turn.used("dummy-stored"), turn


def test_an_empty_key_does_not_hide_a_stored_one(full, tmp_path):
    options = (login_mount(tmp_path, "gemini"), AS_THIS_USER, "-e=GEMINI_API_KEY=")
    turn = Provider(full.start(*options)).turn("gemini")
    assert turn.used("dummy-login"), turn


@pytest.mark.slow
def test_an_agent_works_as_an_unlisted_user_with_a_key_file(full, tmp_path):
    (tmp_path / "key").write_text("dummy-file\n")
    options = ["--user=4242:4242", "--cap-drop=ALL", "--read-only", "--tmpfs=/tmp"]
    options += [
        f"--tmpfs={HOME}:uid=4242",
        f"-v={tmp_path}/key:/k",
        "-e=ANTHROPIC_API_KEY_FILE=/k",
    ]
    turn = Provider(full.start(*options)).turn("claude")
    assert turn.used("dummy-file"), turn


@pytest.mark.parametrize(
    "before", ["{}", '{\n  "theme": "light"\n}', '{"hasCompletedOnboarding": false}']
)
def test_claudes_own_settings_survive_the_skipped_onboarding(full, before):
    script = 'echo "$BEFORE" >~/.claude.json; claude --version >/dev/null; cat ~/.claude.json'
    after = json.loads(full.sh(script, f"-e=BEFORE={before}", "-e=ANTHROPIC_API_KEY=dummy"))
    assert after == {"hasCompletedOnboarding": True, **json.loads(before)}


def test_with_no_credential_claudes_onboarding_is_left_to_run(full):
    assert (
        full.sh("claude --version >/dev/null; grep -s Onboarding ~/.claude.json || echo left")
        == "left"
    )


def test_codex_runs_a_shell_command_under_the_default_seccomp_profile(full):
    calls = shell_calls("codex", "id -un >/workspace/proof; rg --version >>/workspace/proof")
    provider = Provider(full.start("-e=OPENAI_API_KEY=dummy", *HARDENED), calls)
    turn = provider.turn("codex")
    assert turn.used("dummy"), turn
    proof = docker("exec", provider.container, "cat", "/workspace/proof").stdout
    assert proof.startswith("agent\nripgrep")


def test_aider_builds_a_repo_map(full):
    script = """
        git init -q .
        printf 'def fold_laundry(basket):\\n    return sorted(basket)\\n' >chores.py
        printf 'from chores import fold_laundry\\ndef weekend():\\n    fold_laundry([])\\n' >week.py
        printf 'function waterPlants(can) { return can; }\\nwaterPlants(1);\\n' >garden.js
        git add .
        git -c user.name=A -c user.email=a@example.com commit -qm files
        aider --model gpt-4o --show-repo-map --yes-always --no-analytics --no-show-release-notes
    """
    repo_map = full.sh(script, "-e=OPENAI_API_KEY=dummy")
    for definition in ("def fold_laundry(basket):", "def weekend():", "function waterPlants(can)"):
        assert definition in repo_map


def test_aider_runs_on_debians_own_python(full):
    assert full.sh("readlink /usr/local/lib/agents/aider/venv/bin/python") == "/usr/bin/python3"


def test_codex_updates_are_off_until_the_user_turns_them_on(full):
    show = "codex features list | grep in_app_updates"
    turn_on = "mkdir -p ~/.codex; printf '[features]\\nin_app_updates = true' >~/.codex/config.toml"
    lines = full.sh(f"{show}; {turn_on}; {show}").splitlines()
    assert [line.split()[-1] for line in lines] == ["false", "true"]


def test_gemini_reads_the_system_defaults_that_turn_updates_off(full):
    provider = Provider(full.start("-e=GEMINI_API_KEY=dummy"))
    with terminal("docker", *provider.ui_arguments("gemini")) as screen:
        screen.wait_for(RECIPES["gemini"].ui.ready)
        screen.press("/settings")
        screen.press(ENTER)
        screen.wait_for("Enable Auto Update (Modified in SystemDefaults)")
    defaults = full.sh("cat /etc/gemini-cli/system-defaults.json")
    assert json.loads(defaults)["general"]["enableAutoUpdate"] is False


@pytest.mark.parametrize(
    ("agent", "variable", "off", "on"),
    [
        ("claude", "DISABLE_AUTOUPDATER", "1", "0"),
        ("opencode", "OPENCODE_DISABLE_AUTOUPDATE", "true", "false"),
        ("aider", "AIDER_CHECK_UPDATE", "false", "true"),
    ],
)
def test_an_updater_is_off_until_the_user_sets_its_variable(
    full, tmp_path, agent, variable, off, on
):
    (tmp_path / agent).symlink_to("/usr/bin/printenv")
    tmp_path.chmod(0o755)
    script = f"as-agent {agent} {variable}; {variable}={on} as-agent {agent} {variable}"
    assert full.sh(script, f"-v={tmp_path}:/opt/agents", quiet=False).split() == [off, on]


def test_aider_sends_a_signed_request_for_a_bedrock_model(full):
    script = """
        cat >bedrock.py <<'PYTHON'
import socket
with socket.create_server(("127.0.0.1", 8500)) as server, server.accept()[0] as client:
    print(client.recv(4096).decode())
PYTHON
        timeout 200 python3 bedrock.py & listener=$!
        (aider --model bedrock/anthropic.claude-3-5-sonnet-20241022-v2:0 --message hello --no-git \\
            --yes-always --no-analytics --no-show-model-warnings; kill $listener) </dev/null >&2 &
        wait $listener
    """
    variables = {
        "AWS_BEDROCK_RUNTIME_ENDPOINT": "http://127.0.0.1:8500",
        "AWS_ACCESS_KEY_ID": "dummy-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    request = full.sh(script, *(f"-e={name}={value}" for name, value in variables.items()))
    assert request.startswith("POST /model/anthropic.claude")
    assert "Credential=dummy-id/" in request


def test_codexs_ui_starts_with_a_key_though_a_team_replaced_its_system_config(full, tmp_path):
    (tmp_path / "config.toml").write_text("[features]\ndaemon_auto_start = false\n")
    container = full.start(
        "-e=OPENAI_API_KEY=dummy", f"-v={tmp_path}/config.toml:/etc/codex/config.toml"
    )
    with terminal("docker", "exec", "-it", container, "codex") as screen:
        assert screen.wait_for("Ask Codex", "not found", "Sign in") == "Ask Codex"

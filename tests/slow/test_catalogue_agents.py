"""The catalogue's agents that are not in the default image, in one image for each source."""

import json
import re
from functools import cache

import pytest

from imagekit import catalogue, contract
from imagekit.catalogue.gateway import read_routes
from imagekit.catalogue.turn import ToolCall, read_turn
from imagekit.gateway import gateway_name
from imagekit.lock.shipped import shipped_entry
from imagekit.verify.suite import shells
from imagekit.verify.turn import read_outcome, turn_command
from imagekit.verify.turn.mock_provider import Script
from tests.image.test_turns import OTHER_PROVIDERS
from tests.support.commands import build_image, docker, imagekit
from tests.support.containers import HARDENED, Containers
from tests.support.gateway_turns import assert_turn_through_gateway, host_behind_gateway

AGENTS = {name: agent for name, agent in catalogue.agents().items() if not agent.default}
RECIPES = {name: recipe for name, agent in AGENTS.items() if (recipe := read_turn(agent))}

# An updater cannot be seen at work without a network. Each of these scripts runs in its agent's
# folder, and succeeds only if the locked version still knows the setting that turns it off.
KNOWS_ITS_UPDATER_SETTING = {
    "copilot": "copilot help environment | grep -q COPILOT_AUTO_UPDATE",
    "qwen": """
        grep -q '"enableAutoUpdate": false' /etc/qwen-code/system-defaults.json
        grep -rqF --include=*.js 'general?.enableAutoUpdate !== false' node_modules
        grep -rqF --include=*.js system-defaults.json node_modules
    """,
    "pi": "grep -rqF --include=*.js env.PI_SKIP_VERSION_CHECK node_modules",
    "cline": """grep -qF 'env.CLINE_NO_AUTO_UPDATE==="1"' node_modules/@cline/cli-*/bin/cline""",
    "kimi": """grep -qF 'env["KIMI_CODE_NO_AUTO_UPDATE"]' bin/kimi""",
    "vibe": """
        cd venv/lib/*/site-packages/vibe/core/config
        grep -qF 'env_prefix="VIBE_"' layers/environment.py
        grep -qF enable_update_checks: vibe_schema.py
    """,
    "auggie": "grep -qF env.AUGMENT_DISABLE_AUTO_UPDATE bin/auggie",
    "cn": "grep -rqF --include=index.js '!process.env.CONTINUE_CLI_AUTO_UPDATED' node_modules",
}
WITHOUT_AN_UPDATER = {"gptme", "mini"}


@pytest.fixture(scope="module")
def image_with(tmp_path_factory):
    """Call it with an agent's name for an image that has the agent."""
    made = []

    @cache
    def build(source):
        spec = json.dumps({"agents": [name for name in AGENTS if AGENTS[name].source == source]})
        tag = f"imagekit-test:all-{source}"
        made.append(build_image(tmp_path_factory.mktemp(source), spec, tag))
        return tag

    yield lambda name: build(AGENTS[name].source)
    for image in made:
        docker("image", "rm", image)


@pytest.fixture(scope="module")
def container_with(image_with):
    """Call it with an agent's name for a running container that has the agent."""
    made = []

    @cache
    def start(image):
        made.append(Containers(image))
        return made[-1].start(*HARDENED)

    yield lambda name: start(image_with(name))
    for containers in made:
        containers.clean_up()


@pytest.fixture
def host_with(image_with, containers_of, gateway_image, outside, tmp_path):
    """Call it with an agent's name for a `Host` that runs the agent's image behind the gateway."""
    tags = []

    def make(name):
        tags.append(gateway_name(image_with(name)))
        docker("tag", gateway_image, tags[-1])
        return host_behind_gateway(containers_of(image_with(name)), outside, tmp_path)

    yield make
    docker("image", "rm", *tags)


def outcome(container, name, env=(), **options):
    command = turn_command(name, RECIPES[name], **options)
    result = docker("exec", *env, container, "as-agent", *command, status=None, timeout=300)
    return read_outcome(result.returncode, result.stdout, result.stderr)


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_starts_and_prints_its_locked_version(container_with, name):
    result = docker("exec", container_with(name), name, *AGENTS[name].smoke)
    assert shipped_entry(name).version in result.stdout


@pytest.mark.parametrize(
    ("name", "key"), [(name, key) for name in RECIPES for key in RECIPES[name].providers]
)
def test_an_agent_completes_a_turn_with_each_provider(container_with, name, key):
    assert outcome(container_with(name), name, key=key) is None


@pytest.mark.parametrize("name", RECIPES)
def test_an_agents_shell_tool_runs_the_everyday_commands(container_with, name):
    container, file = container_with(name), f"/tmp/commands-of-{name}"
    commands = f"{shells.script('commands.sh')}echo all ran >{file}"
    assert outcome(container, name, commands=commands) is None
    assert docker("exec", container, "cat", file).stdout == "all ran\n"


@pytest.mark.parametrize("name", RECIPES)
def test_a_turn_overrides_the_provider_that_the_image_chooses(container_with, name):
    env = [f"--env={variable}={value}" for variable, value in OTHER_PROVIDERS.items()]
    assert outcome(container_with(name), name, env) is None


@pytest.mark.parametrize("name", [name for name in RECIPES if AGENTS[name].defaults])
def test_an_agent_runs_with_its_default_variables(container_with, name):
    container, file = container_with(name), f"/tmp/environment-of-{name}"
    call = RECIPES[name].calls[0].model_dump_json().replace("$command", f"printenv >{file}")
    assert outcome(container, name, first_calls=[ToolCall.model_validate_json(call)]) is None
    lines = docker("exec", container, "cat", file).stdout.splitlines()
    assert {f"{key}={value}" for key, value in AGENTS[name].defaults.items()} <= set(lines)


@pytest.mark.parametrize("name", [name for name in AGENTS if name not in WITHOUT_AN_UPDATER])
def test_an_agent_knows_the_setting_that_turns_its_updater_off(container_with, name):
    folder = f"--workdir={contract.AGENTS_FOLDER}/{name}"
    script = KNOWS_ITS_UPDATER_SETTING[name]
    result = docker("exec", folder, container_with(name), "sh", "-exc", script, status=None)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("source", sorted({agent.source for agent in AGENTS.values()}))
def test_verify_proves_each_agent_that_has_a_recipe(container_with, source):
    names = [name for name in AGENTS if AGENTS[name].source == source]
    container_with(names[0])
    report = json.loads(imagekit("verify", f"imagekit-test:all-{source}", "--json").stdout)
    statuses = {name: agent["status"] for name, agent in report["agents"].items()}
    assert statuses == {name: "proven" if name in RECIPES else "started" for name in names}


def run_with_key(host, key, script, *options, **expectations):
    """Runs a script behind a gateway that holds a dummy in `key`."""
    command = ("--", "bash", "-ec", script)
    return host.launch("-e", key, *options, *command, env={key: "dummy-held"}, **expectations)


def requests_of(host, outside, key, script, *options):
    """What a script prints, and the paths that it asks of the providers with the held key."""
    outside.take_log("web")
    with outside.mock_provider(Script("Done.")) as requests:
        result = run_with_key(host, key, script, *options)
        assert {tuple(each["credentials"]) for each in requests()} == {("dummy-held",)}, result
    return result, {each["host"] + each["path"].split("?")[0] for each in outside.take_log("web")}


@pytest.mark.parametrize(
    ("name", "key"), [(name, key) for name in AGENTS for key in read_routes(AGENTS[name]).keys]
)
def test_an_agent_completes_a_turn_behind_the_gateway(host_with, outside, name, key):
    host = host_with(name)
    assert_turn_through_gateway(host, outside, name, key)
    # In its settings, either would break the agent when it next runs without the gateway.
    settings = "--include=*.{json,yaml,toml,env} --exclude-dir={logs,sessions}"
    search = f"grep -rlE {settings} 'placeholder-for-|127.0.0.1:284' ~ || true"
    assert host.launch("--", "bash", "-c", search).stdout == ""


def test_gptme_says_how_to_reach_openrouter_and_that_way_works(host_with, outside):
    host = host_with("gptme")
    said = run_with_key(host, "OPENROUTER_API_KEY", "gptme --version").stderr
    assert "gptme cannot use OPENROUTER_API_KEY through the gateway" in said
    [address] = re.findall(r"OPENAI_BASE_URL=[^,]+", said)
    script = "gptme --non-interactive --tools=shell --model local/openai/gpt-4o Hello"
    _, paths = requests_of(host, outside, "OPENAI_API_KEY", script, "-e", address)
    assert "openrouter.ai/api/v1/chat/completions" in paths


@pytest.mark.parametrize(
    ("name", "prefix"), [("copilot", "COPILOT_PROVIDER"), ("kimi", "KIMI_MODEL")]
)
def test_a_key_is_not_sent_for_another_type_of_provider(host_with, name, prefix):
    key = f"{prefix}_API_KEY"
    variable = next(iter(read_routes(AGENTS[name]).keys[key].only_with))
    options = ("-e", f"{prefix}_BASE_URL=https://api.test/v1", "-e", f"{variable}=anthropic")
    result = run_with_key(host_with(name), key, f"{name} -p Hello", *options, status=1)
    assert f"the gateway can pass {key} on only if {variable} is" in result.stderr


def test_pi_keeps_its_subcommands_and_the_users_models_behind_the_gateway(host_with, outside):
    script = """
        mkdir -p ~/.pi/agent
        jq -n '.providers.openrouter.models = [{id: "own", api: "openai-completions"}]' \
            >~/.pi/agent/models.json
        pi list
        pi --print --model openrouter/own Hello
        pi --print --model openrouter/anthropic/claude-sonnet-4.5 Hello
    """
    result, paths = requests_of(host_with("pi"), outside, "OPENROUTER_API_KEY", script)
    assert result.stdout.splitlines() == ["No packages installed.", "Done.", "Done."]
    assert paths == {"openrouter.ai/api/v1/chat/completions", "openrouter.ai/api/v1/messages"}


def test_cline_uses_the_users_settings_behind_the_gateway_and_still_saves_them(host_with, outside):
    script = """
        cline auth --provider anthropic --apikey dummy-stored --modelid claude-haiku-4-5 >&2
        file=~/.cline/data/settings/providers.json
        jq '.providers.cline = .providers.anthropic
            | .providers.cline.settings = {provider: "cline", auth: {refreshToken: "once"}}' \
            $file >before
        cp before $file
        cline --provider cline --version >&2
        cline --act 'Say hello' >&2
        cmp $file before
        jq -s 'map(.providers)' $file /dev/shm/*-cline.*/providers.json
    """
    result, paths = requests_of(host_with("cline"), outside, "ANTHROPIC_API_KEY", script)
    assert paths == {"api.anthropic.com/v1/messages"}
    stored, copy = json.loads(result.stdout)
    assert stored["anthropic"]["settings"]["apiKey"] == "dummy-stored"
    assert "baseUrl" not in stored["anthropic"]["settings"]
    assert copy["anthropic"]["settings"]["model"] == "claude-haiku-4-5"
    assert "auth" not in copy["cline"]["settings"]


def test_cn_prefers_the_users_config_behind_the_gateway_and_leaves_it_alone(host_with, outside):
    script = """
        config() {
            echo "{name: own, version: 1.0.0, schema: v1, models: [{name: own, provider: anthropic,
                model: claude-haiku-4-5, apiKey: dummy, apiBase: '$ANTHROPIC_BASE_URL/$1/'}]}"
        }
        cn -p Hello
        test ! -e ~/.continue/config.yaml
        config home >~/.continue/config.yaml
        config given >given.yaml
        cn -p Hello
        cn -p Hello --config given.yaml
        config home | cmp ~/.continue/config.yaml
        sed -i s/127.0.0.1/api.test/ ~/.continue/config.yaml
        cn --version
    """
    result, paths = requests_of(host_with("cn"), outside, "ANTHROPIC_API_KEY", script)
    assert paths == {f"api.anthropic.com/{path}/messages" for path in ("v1", "home", "given")}
    assert result.stderr.count("whose models do not go through the gateway") == 1


def test_vibe_keeps_the_users_other_providers_behind_the_gateway(host_with, outside):
    script = """
        export VIBE_PROVIDERS='[{"name": "own", "api_base": "'$MISTRAL_API_BASE/own'"}]'
        mkdir -p ~/.vibe
        printf '%s\\n' 'active_model = "own"' '[[models]]' 'name = "own"' 'provider = "own"' \
            >~/.vibe/config.toml
        vibe -p Hello
    """
    _, paths = requests_of(host_with("vibe"), outside, "MISTRAL_API_KEY", script)
    assert "api.mistral.ai/v1/own/chat/completions" in paths

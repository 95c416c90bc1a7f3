"""The turn that verify runs: real agents, the kit's driver and its mock provider."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from imagekit import catalogue
from imagekit.catalogue.turn import ToolCall, Turn
from imagekit.verify.turn import read_outcome, turn_command
from tests.support.commands import docker
from tests.support.containers import HARDENED, HOME, Containers
from tests.support.turns import RECIPES

CLAUDE = RECIPES["claude"]
# A port of the container's own loopback on which nothing listens.
NOWHERE = "http://127.0.0.1:9"
OTHER_PROVIDERS = {
    **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy"], NOWHERE),
    **dict.fromkeys(["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "OPENAI_BASE_URL"], NOWHERE),
    **dict.fromkeys(["OPENAI_API_BASE", "AIDER_OPENAI_API_BASE", "GEMINI_API_BASE"], NOWHERE),
    **dict.fromkeys(["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"], NOWHERE),
    **dict.fromkeys(["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX"], "1"),
    **dict.fromkeys(["CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE"], "1"),
    **dict.fromkeys(["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"], "true"),
    **dict.fromkeys(["ANTHROPIC_MODEL", "GEMINI_MODEL"], "team-model"),
    **dict.fromkeys(["AIDER_MODEL", "AIDER_WEAK_MODEL"], "bedrock/team-model"),
    **dict.fromkeys(["GOOGLE_API_KEY", "AIDER_OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"], "dummy-team"),
    **{key: "dummy-team" for recipe in RECIPES.values() for key in recipe.providers},
    "AIDER_SET_ENV": f"OPENAI_BASE_URL={NOWHERE}",
    "ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer dummy-team",
    "GEMINI_CLI_AUTH_OVERRIDE": "vertex-ai",
    "OPENCODE_AUTH_CONTENT": '{"anthropic": {"type": "api", "key": "dummy-team"}}',
    "OPENCODE_CONFIG_CONTENT": '{"enabled_providers": ["amazon-bedrock"]}',
    "USE_LITELLM_PROXY": "True",
    # If an override failed, a cloud's client would otherwise look for a metadata server.
    "AWS_EC2_METADATA_DISABLED": "true",
    "METADATA_SERVER_DETECTION": "none",
}


@pytest.fixture(scope="module")
def container(full_image):
    containers = Containers(full_image)
    try:
        yield containers.start("-e=IMAGEKIT_VERIFY=1", *HARDENED)
    finally:
        containers.clean_up()


def outcome(container, agent, recipe=None, *, env=None, **options):
    variables = [f"--env={name}={value}" for name, value in (env or {}).items()]
    command = turn_command(agent, recipe or RECIPES[agent], **options)
    result = docker("exec", *variables, container, "as-agent", *command, status=None)
    return read_outcome(result.returncode, result.stdout, result.stderr)


def shell(container, script):
    return docker("exec", container, "as-agent", "sh", "-ec", script).stdout


def claude_with(**changes):
    return Turn.model_validate(CLAUDE.model_dump() | changes)


def script(text, **changes):
    """A recipe for `sh` in the role of an agent, in which "$@" is a working turn of claude."""
    return claude_with(
        headless=["-c", text.replace("$", "$$"), "sh", "claude", *CLAUDE.headless], **changes
    )


@pytest.mark.parametrize(
    ("agent", "key"), [(agent, key) for agent in RECIPES for key in catalogue.agents()[agent].keys]
)
def test_an_agent_completes_a_turn_with_each_of_its_keys(container, agent, key):
    assert outcome(container, agent, key=key) is None


def test_turns_run_at_once_whichever_provider_the_image_chooses(container):
    with ThreadPoolExecutor(len(RECIPES)) as pool:
        outcomes = pool.map(lambda agent: outcome(container, agent, env=OTHER_PROVIDERS), RECIPES)
    assert dict(zip(RECIPES, outcomes, strict=True)) == dict.fromkeys(RECIPES)
    assert shell(container, "ls -A /workspace; find /tmp -name 'imagekit-turn-*' -maxdepth 1") == ""


def test_the_images_other_variables_reach_the_agent(container):
    recipe = script('echo "$IMAGEKIT_VERIFY $SHELL $PYTHONHOME $(id -un)"')
    found = outcome(container, "sh", recipe, env={"SHELL": "/bin/dash", "PYTHONHOME": "/absent"})
    assert found == "no request arrived at the mock provider\n1 /bin/dash /absent agent"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "variable", "value", "output"),
    [
        ("gemini", "NODE_OPTIONS", "--no-such-option", "--no-such-option is not allowed"),
        ("aider", "AIDER_DRY_RUN", "true", "--dry-run"),
        ("opencode", "OPENCODE_CONFIG_CONTENT", '{"default_agent": "Plan",}', "exit status 1"),
    ],
)
def test_a_variable_that_breaks_an_agent_fails_its_turn(container, agent, variable, value, output):
    assert output in outcome(container, agent, env={variable: value})


@pytest.mark.slow
def test_a_plugin_and_a_server_that_need_the_network_fail_no_turn(container):
    server = '{"type": "local", "command": ["npx", "-y", "team-server"]}'
    settings = f'{{"plugin": ["team-plugin", "team-other"], "mcp": {{"team": {server}}}}}'
    env = {"OPENCODE_CONFIG_CONTENT": settings, "NPM_CONFIG_FETCH_RETRIES": "5"}
    assert outcome(container, "opencode", env=env) is None


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_several_calls_are_made_in_order(container, agent):
    (call,) = RECIPES[agent].calls
    first_calls = [
        ToolCall.model_validate_json(
            call.model_dump_json().replace("$command", f"echo {word} >>/tmp/order-{agent}")
        )
        for word in ("one", "two")
    ]
    assert outcome(container, agent, first_calls=first_calls) is None
    assert shell(container, f"cat /tmp/order-{agent}") == "one\ntwo\n"


def test_a_recipes_files_last_only_for_the_turn(container):
    shell(container, "mkdir ~/.some; echo mine >~/.some/old")
    recipe = script("cat ~/.some/*", files={".some/old": "$prompt\n", ".some/new": "$$5\n"})
    assert outcome(container, "sh", recipe).splitlines()[1:] == ["$5", "Run the check."]
    assert shell(container, "grep -r . ~/.some") == f"{HOME}/.some/old:mine\n"


POST = "curl -s -o /dev/null -d {} $ANTHROPIC_BASE_URL"
FAILURES = {
    "no request arrived at the mock provider": script('echo "$@" >proof.txt'),
    "no request arrived at the mock provider (exit status 7)": script("exit 7"),
    "a request arrived at the mock provider without the key in ANTHROPIC_API_KEY": script(
        f"{POST}/v1/messages"
    ),
    "the agent spoke openai-chat, and not anthropic": script(
        f'{POST}/v1/chat/completions -H "x-api-key: $ANTHROPIC_API_KEY"'
    ),
    "the tool Bash was never offered to the mock provider": script('"$@" --tools=Read'),
    "the tool call had no effect on disk": script(
        '"$@"', calls=[{"name": "Bash", "arguments": {"command": "echo guess >$file"}}]
    ),
    "exit status 3, although the turn had its effect": script('"$@"; exit 3'),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failed_turn_names_its_cause(container, cause):
    assert outcome(container, "sh", FAILURES[cause]).splitlines()[0] == cause


def test_another_key_ends_the_turn_and_is_not_shown(container):
    recipe = script('echo using dummy-other; ANTHROPIC_API_KEY=dummy-other "$@"; sleep infinity')
    assert outcome(container, "sh", recipe, time_limit=3600).splitlines()[:2] == [
        "another key arrived at the mock provider than the one in ANTHROPIC_API_KEY",
        "using ***",
    ]


def test_a_turn_that_times_out_leaves_no_process(container):
    found = outcome(container, "sh", script("sleep 4321 & sleep 4321"), time_limit=0.5)
    assert found == "no request arrived at the mock provider (timed out after 0.5 seconds)"
    assert "4321" not in shell(container, "cat /proc/[0-9]*/cmdline || true")


def test_a_missing_agent_is_named(container):
    assert outcome(container, "absent", CLAUDE) == (
        "the turn could not be started: [Errno 2] No such file or directory: 'absent'"
    )


@pytest.mark.parametrize("ids", ["-e=PUID=4242", "--user=4242:4242"])
def test_a_turn_is_a_containers_command_too(full, ids):
    options = (ids, "--read-only", "--tmpfs=/tmp", f"--tmpfs={HOME}:uid=4242")
    result = full.run(*options, command=turn_command("claude", CLAUDE), status=None)
    assert read_outcome(result.returncode, result.stdout, result.stderr) is None

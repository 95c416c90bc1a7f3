"""`verify` and settings that an agent goes on without, or that its turn outranks."""

import pytest

from tests.support.verifying import failures, notes_of, report_of, require_failures, require_matches

pytestmark = pytest.mark.slow

RULE = r'[[rule]]\ntoolName = "%s"\ndecision = "deny"\n'
UNSAFE_PATTERN = r'priority = 1\ncommandRegex = "git( +a+)* -f"'
MODEL = r"- name: openrouter/team/coder\n  edit_format: %s\n  extra_params: {api_base: %s}\n"
SONNET = "anthropic/claude-sonnet-4-5"
TEAMS_MODEL = "\nENV AIDER_MODEL=openrouter/team/coder AIDER_MODEL_SETTINGS_FILE=/etc/aider/m.yml"


def file(path, text, mode=644):
    return f"\nRUN printf -- '{text}' | install -D -m {mode} /dev/stdin {path}"


NAMES_A_POLICY = file("/etc/gemini-cli/settings.json", '{"policyPaths": ["/etc/team.toml"]}')


def test_a_turn_fails_if_its_agent_skips_a_file_of_settings(full):
    settings = (
        file("/etc/gemini-cli/settings.json", "{}", mode=664)
        + file("/etc/codex/hooks.json", "{")
        + file("/etc/aider/m.yml", "- name: [")
        + TEAMS_MODEL
    )
    expected = {
        "turn gemini": "Skipping system settings file .* is writable by group or others",
        "turn codex": 'says "failed to parse hooks config /etc/codex/hooks.json"',
        "turn aider": 'says "Error loading aider model settings ... /etc/aider/m.yml"',
    }
    require_failures(full.derive(settings), expected)


def test_a_turn_fails_if_gemini_cannot_load_a_policy(full):
    image = full.derive(file("/etc/team.toml", RULE % "web_fetch") + NAMES_A_POLICY)
    require_failures(image, {"turn gemini": "Policy file error in team.toml: Schema validation"})


def test_rules_that_deny_the_shell_get_a_note_though_the_turn_outranks_them(full):
    settings = (
        file("/etc/team.toml", RULE % "*" + "priority = 100")
        + NAMES_A_POLICY
        + """\nENV OPENCODE_PERMISSION='{"bash": "allow", "*": "deny"}'"""
    )
    note = r"^proven: note: with the image's own permission rules, the tool \w+ was never offered"
    notes = notes_of(report_of(full.derive(settings), status=0))
    require_matches(notes, {"turn gemini": note, "turn opencode": note})


def test_a_ban_on_yolo_and_a_rule_that_asks_get_no_note(full):
    settings = file("/etc/gemini-cli/settings.json", '{"security": {"disableYoloMode": true}}')
    settings += """\nENV OPENCODE_PERMISSION='{"*": "ask"}'"""
    assert notes_of(report_of(full.derive(settings), status=0)) == {}


@pytest.mark.parametrize(
    "policy",
    ['{"permissions": {"ask": ["Bash"]}}', '{"allowManagedPermissionRulesOnly": true}'],
    ids=["ask", "managed"],
)
def test_a_policy_that_makes_claude_ask_for_the_shell_is_proven(full, policy):
    report = report_of(
        full.derive(file("/etc/claude-code/managed-settings.json", policy)), status=0
    )
    assert (report["agents"]["claude"]["status"], notes_of(report)) == ("proven", {})


def test_a_failed_turn_names_the_policy_that_kept_it_from_saying_yes(full):
    policy = '{"permissions": {"ask": ["Bash"]}, "disableSideloadFlags": true}'
    image = full.derive(file("/etc/claude-code/managed-settings.json", policy))
    require_failures(image, {"turn claude": "(?s)had no effect.*disableSideloadFlags"})


def test_a_mode_in_which_claude_denies_what_no_rule_allows_gets_a_note(full):
    policy = '{"permissions": {"defaultMode": "dontAsk"}}'
    image = full.derive(file("/etc/claude-code/managed-settings.json", policy))
    notes = notes_of(report_of(image, "--quick", status=0))
    require_matches(notes, {"agents' settings": "claude denies .* in the mode dontAsk"})


def test_an_agent_that_skips_one_setting_is_proven_with_a_note(full):
    hook = '{"type": "command", "command": "false dummy-team"}'
    settings = (
        file("/etc/gemini-cli/policies/team.toml", RULE % "web_fech" + "priority = 1")
        + file(
            "/etc/gemini-cli/settings.json",
            f'{{"general": {{"vimMode": 1}}, "hooks": {{"BeforeTool": [{{"hooks": [{hook}]}}]}}}}',
        )
        + file(
            "/etc/claude-code/managed-settings.json", '{"permissions": {"deny": ["dummy-team("]}}'
        )
        + file("/etc/codex/skills/team/SKILL.md", "No header")
        + """\nRUN sed -i '1i modle = "dummy-team"' /etc/codex/config.toml"""
        + file("/etc/gemini-cli/policies/z.toml", RULE % "run_shell_command" + UNSAFE_PATTERN)
        + "\nENV AIDER_READ=/etc/aider/style.md"
    )
    report = report_of(full.derive(settings), status=0)
    expected = {
        "turn claude": r"invalid entries ... \S+/managed-settings.json \(permissions.deny\)",
        "turn codex": "config.toml ... `modle` is ignored.*failed to load skill /etc/codex/skills",
        "turn gemini": "Unrecognized tool.*Unsafe regex.*in: general.vimMode.*event BeforeTool",
        "turn aider": "Read-only file /etc/aider/style.md does not exist",
    }
    require_matches(notes_of(report), expected)
    assert {agent["status"] for agent in report["agents"].values()} == {"proven"}
    assert "dummy-team" not in str(report)


def test_the_settings_of_aiders_own_model_are_tried_though_the_turn_uses_another(full):
    faulty = file("/etc/aider/m.yml", MODEL % ("search-replace", "llm.example/v1"))
    expected = {
        "turn aider": "refuses the image's settings: Unknown edit format search-replace",
        "agents' settings": "API_BASE in /etc/aider/m.yml: expected an address",
    }
    require_failures(full.derive(faulty + TEAMS_MODEL), expected)
    in_a_file = file("/etc/aider/team.env", r"\n".join(TEAMS_MODEL.split()[1:]))
    in_a_file += "\nENV AIDER_ENV_FILE=/etc/aider/team.env"
    require_failures(full.derive(faulty + in_a_file), expected)
    sound = file("/etc/aider/m.yml", MODEL % ("diff", "http://llm.example:80"))
    projects_files = "\nENV AIDER_READ=CONVENTIONS.md AIDER_TEST_CMD='npm test'"
    assert notes_of(report_of(full.derive(sound + TEAMS_MODEL + projects_files), status=0)) == {}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            file("/etc/aider/m.json", '{"openai/team": {"max_input_tokens": "9000"}}')
            + "\nENV AIDER_MODEL=openai/team AIDER_MODEL_METADATA_FILE=/etc/aider/m.json",
            "TypeError: unsupported operand",
        ),
        (
            file("/etc/aider/m.yml", MODEL % ("diff", "null, extra_headers: [a]")) + TEAMS_MODEL,
            "AttributeError: 'list' object",
        ),
        ("ENV AIDER_MODEL=vertex_ai/gemini-2.5-pro", "No module named 'google'"),
        ("ENV AIDER_MODEL=vertex_ai/claude-sonnet-4@20250514", "No module named 'vertexai'"),
        ("ENV AIDER_MODEL=sonnet AIDER_THINKING_TOKENS=high", "could not convert string to float"),
        (
            (
                file("/etc/aider/m.yml", MODEL % ("diff", "null, extra_headers: {Id: 47}"))
                + TEAMS_MODEL
            ).replace("openrouter/team/coder", SONNET),
            "Header value must be str",
        ),
        (
            file("/etc/aider/m.yml", MODEL % ("diff", "null, timeout: 10m")) + TEAMS_MODEL,
            "could not convert string to float",
        ),
        (
            "ENV AIDER_ARCHITECT=true AIDER_MODEL=o3 AIDER_EDITOR_MODEL=vertex_ai/claude-sonnet-4",
            "No module named 'vertexai'",
        ),
    ],
    ids=[
        *("at its start", "at a request", "a missing client", "a missing module", "a bad number"),
        *("a number as a header", "a bad timeout", "the architect's editor"),
    ],
)
def test_a_turn_fails_if_aider_crashes_with_its_own_model(full, settings, cause):
    require_failures(full.derive(settings), {"turn aider": f"the image's settings: {cause}"})


@pytest.mark.parametrize("address", ["AZURE_API_BASE=https://llm.example", ""])
def test_a_crash_of_aider_for_lack_of_a_network_or_an_address_fails_no_turn(full, address):
    report = report_of(full.derive(f"ENV AIDER_MODEL=azure/gpt-5-codex {address}"), status=0)
    assert report["agents"]["aider"] == {"status": "proven", "reason": ""}


def test_the_address_of_a_provider_that_no_turn_uses_must_be_a_url(full):
    failed = failures(full.derive("ENV OLLAMA_API_BASE=ollama:11434"), "--quick")
    require_matches(failed, {"variables": "OLLAMA_API_BASE: expected an address"})


@pytest.mark.parametrize("value", ["OPENAI_BASE_URL=%s", "[A=b, OPENAI_BASE_URL=%s]"])
def test_an_address_that_aider_sets_for_itself_must_be_a_url(full, value):
    faulty = full.derive(f'ENV AIDER_SET_ENV="{value % "llm.example/v1"}"')
    expected = {"variables": "OPENAI_BASE_URL in AIDER_SET_ENV: expected an address"}
    require_matches(failures(faulty, "--quick"), expected)
    sound = full.derive(f'ENV AIDER_SET_ENV="{value % "http://llm.example/v1"}"')
    assert notes_of(report_of(sound, "--quick", status=0)) == {}


def test_aiders_own_model_is_tried_if_an_alias_names_its_settings(full):
    settings = file("/etc/aider/team.yml", "model: vertex_ai/claude-sonnet-4")
    settings += """\nRUN echo 'alias aider="aider -c /etc/aider/team.yml"' >>/etc/bash.bashrc"""
    expected = {"aliases": "through the alias aider: .* No module named 'vertexai'"}
    require_matches(notes_of(report_of(full.derive(settings), status=0)), expected)


def test_a_model_of_aider_that_can_send_no_request_gets_a_note(full):
    settings = file("/etc/aider/m.yml", MODEL % ("diff", "null, reasoning_effort: xhigh"))
    image = full.derive((settings + TEAMS_MODEL).replace("openrouter/team/coder", SONNET))
    expected = {"turn aider": f'Model: {SONNET} ... .*Unmapped reasoning effort: xhigh"$'}
    require_matches(notes_of(report_of(image, status=0)), expected)


def test_a_fixed_key_in_a_file_gets_a_note_whichever_provider_it_is_for(full):
    provider = '{"provider": {"openai": {"options": {"apiKey": "dummy-team"}}}}'
    server = r'[mcp_servers.a]\ncommand = "true"\nenv = {OPENAI_API_KEY = "dummy-team"}\n'
    settings = (
        file("/etc/aider/team.env", r"ANTHROPIC_API_KEY=dummy-team\nGEMINI_API_KEY=\nA_KEY=b")
        + "\nENV AIDER_ENV_FILE=/etc/aider/team.env"
        + file("/etc/opencode/opencode.json", provider)
        + file("/etc/codex/a.toml", r'experimental_bearer_token = "dummy-team"\n' + server)
    )
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    assert sorted(notes.pop("agents' settings").split("; ")) == [
        f"note: {setting} is empty or fixed, and may outrank a user's key"
        for setting in (
            "ANTHROPIC_API_KEY in /etc/aider/team.env",
            "GEMINI_API_KEY in /etc/aider/team.env",
            "apiKey in /etc/opencode/opencode.json",
            "experimental_bearer_token in /etc/codex/a.toml",
        )
    ]
    assert notes == {}


def test_an_empty_address_in_a_file_gets_a_note(full):
    provider = '{"provider": {"team": {"options": {"baseURL": ""}}}}'
    settings = file("/etc/opencode/opencode.json", provider)
    settings += file("/etc/codex/a.toml", r'[model_providers.team]\nbase_url = ""')
    settings += file("/etc/aider/a.env", "OPENAI_API_BASE=")
    assert notes_of(report_of(full.derive(settings), "--quick", status=0)) == {
        "agents' settings": "note: base_url in /etc/codex/a.toml is empty, so its provider may"
        " fail; note: baseURL in /etc/opencode/opencode.json is empty, so its provider may fail"
    }


def test_variables_that_spoil_a_login_get_a_note_though_the_turn_removes_them(full):
    settings = """
        ENV GOOGLE_GENAI_USE_VERTEXAI=True GOOGLE_GENAI_USE_GCA=false GEMINI_CLI_AUTH_OVERRIDE=key
        ENV ANTHROPIC_CUSTOM_HEADERS="X-Api-Key: dummy-team" OPENCODE_AUTH_CONTENT={}
        ENV GEMINI_CLI_CUSTOM_HEADERS="x-proxy-api-key: dummy-team"
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))["variables"]
    assert [note.partition(",")[0] for note in notes.split("; ")] == [
        "note: ANTHROPIC_CUSTOM_HEADERS is set",
        "note: gemini may refuse its GEMINI_CLI_AUTH_OVERRIDE",
        "note: gemini may refuse its GOOGLE_GENAI_USE_VERTEXAI",
        "note: OPENCODE_AUTH_CONTENT is set",
    ]


def test_an_address_or_a_way_to_log_in_that_one_agent_misreads_gets_a_note(full):
    settings = file("/etc/gemini-cli/settings.json", '{"auth": {"selectedType": "gateway"}}')
    settings += '\nENV ANTHROPIC_BASE_URL=https://llm.example OPENAI_BASE_URL="http://a.example "'
    expected = {
        "variables": "^note: opencode adds no /v1 to ANTHROPIC_BASE_URL.*opencode keeps the space",
        "agents' settings": "ignores a selectedType unless.*may refuse its selectedType",
    }
    require_matches(notes_of(report_of(full.derive(settings), "--quick", status=0)), expected)


def test_an_address_to_which_an_agent_adds_a_second_version_gets_a_note(full):
    settings = """
        ENV ANTHROPIC_BASE_URL=https://llm.example/v1/
        ENV GOOGLE_GEMINI_BASE_URL=https://llm.example/v1beta
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))["variables"]
    assert [note.partition(",")[0] for note in notes.split("; ")] == [
        "note: claude adds a second /v1 to ANTHROPIC_BASE_URL",
        "note: aider adds a second /v1 to the address of Anthropic",
        "note: gemini adds a second version to GOOGLE_GEMINI_BASE_URL",
    ]


@pytest.mark.parametrize(
    ("path", "has_note"), [("/workspace/src", True), ("/opt/lib:", True), ("/opt/lib", False)]
)
def test_a_pythonpath_through_which_a_project_reaches_aider_gets_a_note(full, path, has_note):
    notes = notes_of(report_of(full.derive(f"ENV PYTHONPATH={path}"), "--quick", status=0))
    note = "^note: aider may import a project's module .* PYTHONPATH includes the project$"
    require_matches(notes, {"variables": note} if has_note else {})


def test_a_turn_fails_if_claude_refuses_its_place_at_foundry(full):
    resource = "ENV CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=team"
    both = full.derive(f"{resource} ANTHROPIC_FOUNDRY_BASE_URL=https://llm.example")
    require_failures(both, {"turn claude": "baseURL and resource are mutually exclusive"})
    host = full.derive(f"{resource}.example")
    require_failures(host, {"turn claude": "RESOURCE must be a Foundry resource name"})
    assert notes_of(report_of(full.derive(resource), status=0)) == {}


def test_a_misplaced_address_and_a_wrong_word_for_true_get_a_note(full):
    provider = '{"provider": {"team": {"baseURL": "http://llm.example"}}}'
    settings = file("/etc/opencode/opencode.json", provider) + "\nENV GEMINI_CLI_TRUST_WORKSPACE=1"
    expected = {"agents' settings": "unless it is below `options`", "variables": "of true, false"}
    require_matches(notes_of(report_of(full.derive(settings), "--quick", status=0)), expected)


def test_aiders_linter_gets_a_note_if_it_cannot_start(full):
    settings = file("/etc/aider/aider.conf.yml", r"lint-cmd:\n- eslint --fix\n- go: true")
    image = full.derive(settings + "\nENV AIDER_LINT_CMD='python: ruff check'")
    notes = notes_of(report_of(image, "--quick", status=0))
    expected = "has a colon and no quotes.*a setting needs eslint, ruff, which cannot be run"
    require_matches(notes, {"agents' settings": expected})

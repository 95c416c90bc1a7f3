"""`verify` and an agent that says what is wrong with its settings, and then goes on."""

import pytest

from tests.support.verifying import notes_of, report_of, require_failures, require_matches

pytestmark = pytest.mark.slow

RULE = r'[[rule]]\ntoolName = "%s"\ndecision = "deny"\n'
MODEL = r"- name: openrouter/team/coder\n  edit_format: %s\n  extra_params: {api_base: %s}\n"
TEAMS_MODEL = "\nENV AIDER_MODEL=openrouter/team/coder AIDER_MODEL_SETTINGS_FILE=/etc/aider/m.yml"


def file(path, text, mode=644):
    return f"\nRUN printf -- '{text}' | install -D -m {mode} /dev/stdin {path}"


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
    image = full.derive(file("/etc/gemini-cli/policies/team.toml", RULE % "web_fetch"))
    require_failures(image, {"turn gemini": "Policy file error in team.toml: Schema validation"})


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
        + "\nENV AIDER_READ=/etc/aider/style.md"
    )
    report = report_of(full.derive(settings), status=0)
    expected = {
        "turn claude": r"invalid entries ... \S+/managed-settings.json \(permissions.deny\)",
        "turn codex": "config.toml ... `modle` is ignored.*failed to load skill /etc/codex/skills",
        "turn gemini": "Unrecognized tool name.*Error in: general.vimMode.*for event BeforeTool",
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
    sound = file("/etc/aider/m.yml", MODEL % ("diff", "http://llm.example:80"))
    projects_files = "\nENV AIDER_READ=CONVENTIONS.md AIDER_TEST_CMD='npm test'"
    assert notes_of(report_of(full.derive(sound + TEAMS_MODEL + projects_files), status=0)) == {}


def test_aiders_linter_gets_a_note_if_the_image_lacks_it(full):
    image = full.derive("ENV AIDER_LINT_CMD='python: ruff check'")
    notes = notes_of(report_of(image, "--quick", status=0))
    require_matches(notes, {"agents' settings": "a setting needs ruff, which cannot be run"})

"""How `verify` finds the keys and their texts in an agent's settings."""

import json

import pytest

from imagekit.verify.suite.programs import programs_in
from imagekit.verify.suite.syntax import flattened, named_texts, section, with_quotes
from imagekit.verify.turn.json_variable import merged


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (r'{"headers": "A: b\nC: ${KEY}"}', {"headers": "A: b\nC: ${KEY}"}),
        (r'{"baseURL": "https:\/\/llm.example"}', {"baseURL": "https://llm.example"}),
        (r"""{"command": "say 'a' \"b\"", "next": ""}""", {"command": "say 'a' \"b\"", "next": ""}),
        (r"path = 'C:\new'", {"path": r"C:\new"}),
        ('"command": [\r\n"node", // "old.js"\r\n "/new.js",]', {"command": "node /new.js"}),
        ('args = [\n  # "--old"\n  "-m", \'a\']\nb = "c"', {"args": "-m a", "b": "c"}),
        ('{"hooks": [{"command": "a"}], "none": []}', {"command": "a"}),
        ('help = """\nSet base_url = "x".\n"""', {"help": 'Set base_url = "x".'}),
        ("help = '''base_url = 'x' '''", {"help": "base_url = 'x'"}),
        ('# a = "b"\n/* "c": "d" */ "e = \'f\'"', {}),
        ('{"port": __PORT__, "on": {env:ON}, "a": "b"}', {"a": "b"}),
    ],
)
def test_each_text_is_found_whole(settings, expected):
    assert dict(named_texts(settings)) == expected


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("  X-Authorization: Bearer ${TOKEN}", "X_AUTHORIZATION", "Bearer ${TOKEN}"),
        ("openai-api-base: https://llm.example # ours", "OPENAI_API_BASE", "https://llm.example"),
        ("export A_BASE_URL='https://llm.example' \r\n", "A_BASE_URL", "https://llm.example"),
        ('- "openai=${KEY}"\r\n', "OPENAI_API_KEY", "${KEY}"),
        (r"folder: C:\new", "FOLDER", r"C:\new"),
    ],
)
def test_a_value_without_quotes_runs_to_the_end_of_its_line_or_to_a_comment(line, name, value):
    assert named_texts(with_quotes(line)) == [(name, value)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            "- extra_params: { api_base: http://llm.example:80 }\r\n",
            [("API_BASE", "http://llm.example:80")],
        ),
        (
            'lint-cmd: [ruff check, "js: eslint"]',
            [("LINT_CMD", "ruff check"), ("LINT_CMD", "js: eslint")],
        ),
        ("lint-cmd:\n  # ours\n  - ruff check", [("LINT_CMD", "ruff check")]),
        ("lint-cmd:\n  - python: ruff", [("LINT_CMD", "{")]),
        ("api-key: openai=$KEY\nset-env: [A=b]", [("OPENAI_API_KEY", "$KEY"), ("A", "b")]),
        ("openai-api-base: {{url}}", [("OPENAI_API_BASE", "{{url}}")]),
        ("- extra_params: {api_base: null, api_key: ~}", []),
        ("", []),
    ],
)
def test_yaml_gives_the_same_settings_in_any_style(settings, expected):
    assert named_texts(with_quotes(flattened(settings))) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('"/opt/a.sh" --all', ["/opt/a.sh"]),
        ("python3 '/opt/a.py'; true", ["python3", " /opt/a.py"]),
        ("LOG=1 LEVEL= /opt/a.sh&&true", ["/opt/a.sh"]),
        ('TOKEN="a b" /opt/a.sh', ["/opt/a.sh"]),
        ("c=$(jq -r .a); b=`git branch`", []),
        ('"$CLAUDE_PROJECT_DIR"/a.sh', []),
        ("python: ruff check", ["ruff"]),
        ("cat /opt/a.json /opt/$TEAM/a.sh", ["cat"]),
    ],
)
def test_a_hooks_program_and_script_are_found(command, expected):
    assert list(programs_in(json.dumps({"command": command}))) == expected


@pytest.mark.parametrize(
    "settings",
    [
        '{"mcpServers": {"x": {"env": {"A": "}"}, "command": "a 1"}}, "hook": {"command": "b 1"}}',
        '{"hook": {"command": "b 1"}, "mcpServers": {"x": {"on": {env:ON}, "command": "a 1"}}}',
        '[mcp_servers."x"]\r\ncommand = "a 1"\r\n[[hooks.Stop]]\r\ncommand = "b 1"',
        '[hooks]\ncommand = "b 1"\n[mcp_servers]\nx = {command = "a 1"}',
        'mcp_servers = {x = {command = "a 1"}}\n# [mcp_servers.y]\ncommand = "b 1"',
    ],
)
def test_a_section_has_what_stands_below_its_key_and_no_more(settings):
    texts = named_texts(section(settings, ("mcpServers", "mcp_servers")))
    assert [value for name, value in texts if name == "command"] == ["a 1"]


@pytest.mark.parametrize(
    ("images", "kept"),
    [
        ('{"agent": "a//b", /* ours */ "model": "m", "provider": {},}', {"agent": "a//b"}),
        ('{"on": {env:TEAM_ON}, "name": "{env:TEAM_ON}"}', {"on": True, "name": "{env:TEAM_ON}"}),
        ('{"agent": {"a": {"prompt": "{file:/absent}"}}, "default_agent": "a"}', {}),
        ('{"name": "{env:TEAM_ABSENT}", "a": 1}', {}),
        ('{"model": "{env:TEAM_ABSENT}", "a": 1}', {"a": 1}),
        ("{agent: a}", {}),
        ("", {}),
    ],
)
def test_a_turn_keeps_what_it_need_not_override_in_a_json_variable(monkeypatch, images, kept):
    monkeypatch.setenv("TEAM_ON", "true")
    found = merged(images, '{"provider": "mock"}', ("provider", "model"))
    assert json.loads(found) == kept | {"provider": "mock"}

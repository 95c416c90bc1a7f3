"""How `verify` finds the keys and their texts in an agent's settings."""

import pytest

from imagekit.verify.suite.syntax import named_texts, with_quotes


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

"""Finds the keys and their texts in an agent's settings: JSON with comments, TOML, YAML or .env.

Only YAML is parsed. The rest is scanned, since a hook's template and opencode's `{env:NAME}` are in
no grammar.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator

import yaml

_TEXT = r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
_COMMENT = r"(?:#|//).*|/\*[\s\S]*?\*/"
# A key with a text or a list of them, another text, or a comment. Matching the last two keeps what
# is inside them from being taken for the first.
_SETTING = re.compile(
    rf"""(["']?)([\w-]+)\1\s*[=:]\s*({_TEXT}|\[(?:[\s,]|{_TEXT}|{_COMMENT})*+)"""
    rf"""|"(?:\\.|[^"\\])*"|{_COMMENT}"""
)
_TEXT_OR_COMMENT = re.compile(f"({_TEXT})|{_COMMENT}")
# What gives settings their shape: a key whose value is an object, a brace, or a table's header.
_SHAPE = re.compile(
    rf"""(?m)["']?(?P<key>[\w-]+)["']?\s*[=:]\s*(?={{)|(?P<brace>[{{}}])"""
    rf"""|^[ \t]*\[+(?P<table>[\w-]+)[^\n\]]*\]|{_TEXT}|{_COMMENT}"""
)
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_PLAIN_SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export +|- +["']?)?([\w-]+)[ \t]*[=:][ \t]*["']?([^\r\n"'#]*)"""
)
# An item of aider's `api-key`, such as `- openai=KEY`, which sets OPENAI_API_KEY.
_PROVIDERS_KEY = re.compile(r"""(?m)^([ \t]*- +["']?[a-z]+)=""")


def named_texts(settings: str) -> list[tuple[str, str]]:
    """Each key that has a text, with that text, at any depth. Spaces join those of a list."""
    return [
        (name, " ".join(map(_unquoted, texts)))
        for _, name, value in _SETTING.findall(settings)
        if (texts := list(filter(None, _TEXT_OR_COMMENT.findall(value))))
    ]


def variables_set_by(pairs: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Those that aider sets for itself, from the NAME=VALUE or the list in AIDER_SET_ENV."""
    for name, value in pairs:
        if name == "AIDER_SET_ENV":
            yield from named_texts(with_quotes(flattened(f"set-env: {value}")))


def section(settings: str, names: Collection[str]) -> str:
    """All that stands below a key with one of these names, in its braces or in its TOML tables."""
    parts, table, key, end = [], None, None, 0
    open_keys: list[str | None] = []
    for found in _SHAPE.finditer(f"{settings}\n[end]"):
        if any(name in names for name in (table, *open_keys)):
            parts.append(settings[end : found.end()])
        if found["brace"] == "{":
            open_keys.append(key)
        elif found["brace"]:
            del open_keys[-1:]
        table, key, end = found["table"] or table, found["key"], found.end()
    return "".join(parts)


def with_quotes(settings: str) -> str:
    """Those of a YAML or a .env file as NAME="VALUE", with the names that variables have."""
    pairs = _PLAIN_SETTING.findall(_PROVIDERS_KEY.sub(r"\1_api_key=", settings))
    return "\n".join(
        f"{name.upper().replace('-', '_')}={json.dumps(value.strip(), ensure_ascii=False)}"
        for name, value in pairs
    )


def flattened(settings: str) -> str:
    """YAML with each text on its own line. A hook's template that is no YAML stays as it is."""
    try:
        return "\n".join(_lines("", yaml.load(settings, yaml.CBaseLoader)))
    except yaml.YAMLError:
        return settings


def _lines(key: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (line for pair in value.items() for line in _lines(*pair))
    elif isinstance(value, list):
        # aider takes each item of an option for a text, even one that YAML makes a mapping.
        yield from (line for item in value for line in _lines(key, str(item) if key else item))
    elif value not in ("null", "~"):
        is_a_variable = key in ("api-key", "set-env")
        yield f"- {value}" if is_a_variable else f"{key}: {value}"


def _unquoted(text: str) -> str:
    is_long = text.startswith(('"""', "'''"))
    inside = text[3:-3].strip() if is_long else text[1:-1]
    if text.startswith("'"):
        return inside
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), inside)

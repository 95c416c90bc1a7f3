"""Finds the keys and their texts in an agent's settings: JSON with comments, TOML, YAML or .env.

It scans and does not parse, since a hook's template and opencode's `{env:NAME}` are in no grammar.
"""

import json
import re

_TEXT = r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:\\.|[^"\\\n])*"|'[^'\n]*\''''
_COMMENT = r"(?:#|//).*|/\*[\s\S]*?\*/"
# A key with a text or a list of them, another text, or a comment. Matching the last two keeps what
# is inside them from being taken for the first.
_SETTING = re.compile(
    rf"""(["']?)([\w-]+)\1\s*[=:]\s*({_TEXT}|\[(?:[\s,]|{_TEXT}|{_COMMENT})*+)"""
    rf"""|"(?:\\.|[^"\\])*"|{_COMMENT}"""
)
_TEXT_OR_COMMENT = re.compile(f"({_TEXT})|{_COMMENT}")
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


def with_quotes(settings: str) -> str:
    """Those of a YAML or a .env file as NAME="VALUE", with the names that variables have."""
    pairs = _PLAIN_SETTING.findall(_PROVIDERS_KEY.sub(r"\1_api_key=", settings))
    return "\n".join(
        f"{name.upper().replace('-', '_')}={json.dumps(value.strip(), ensure_ascii=False)}"
        for name, value in pairs
    )


def _unquoted(text: str) -> str:
    is_long = text.startswith(('"""', "'''"))
    inside = text[3:-3].strip() if is_long else text[1:-1]
    if text.startswith("'"):
        return inside
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), inside)

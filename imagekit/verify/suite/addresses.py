"""Providers' addresses and keys in an image's settings. A turn overrides them, so this reads them.

No value is shown, since an address may hold a password.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from imagekit import contract
from imagekit.verify.suite.failures import fail
from imagekit.verify.suite.programs import SERVERS
from imagekit.verify.suite.settings import (
    IS_YAML,
    REFERENCE,
    is_never_expanded,
    may_be_a_template,
    recipes_in,
)
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.syntax import named_texts, section, variables_set_by

_NAMES_AN_ADDRESS = re.compile(r"\w+_(BASE_URL|API_BASE)")
# If one of these is empty, the agent tries to use it as it is, and not its default address.
_NEVER_EMPTY = ("base_url", "baseURL")
_ADDRESS_KEYS = (*_NEVER_EMPTY, "openai_base_url", "baseUrl")
# That of aider's model settings. In another file, so plain a name may be any program's.
_ADDRESS_KEY_IN_YAML = "API_BASE"
# codex's `env_key` holds a variable's name, and its recipe checks that.
_MAY_HOLD_A_KEY = re.compile(r"(?i)(?!env_key)[\w-]*(key|token|secret|authorization|headers)")
# Those of opencode, of codex and of aider's model settings. Others are named as the variables are.
_PROVIDERS_KEYS = ("apiKey", "experimental_bearer_token", "API_KEY")
_ADDRESS = re.compile(
    r"""(?ix) https?:// ([^\s/@]+@)? ([\w.-]+|\[[\da-f:.]+\]) (:\d{1,5})? (/[^\s"'$]*)?"""
)
_EXPECTED = "an address such as https://HOST/PATH"
# What is left of an address that a hook builds from a variable, if that is unset.
_LACKS_HOST_OR_PORT = re.compile(r"(https?://)?([:/]|$)|https?://[^/]+:(/|$)")


def is_a_providers_address(subject: Subject, variable: str) -> bool:
    return bool(_NAMES_AN_ADDRESS.fullmatch(variable)) and any(
        fnmatchcase(variable, pattern)
        for turn in recipes_in(subject).values()
        for provider in turn.providers.values()
        for pattern in (*turn.unset, *provider.env)
    )


def require_address(subject: Subject, variable: str, value: str) -> None:
    if value and not _ADDRESS.fullmatch(value):
        fail(variable, _EXPECTED, "other text")
    for agent, turn in recipes_in(subject).items():
        if not value and variable in turn.never_empty:
            expected = f"{_EXPECTED}, or no such variable"
            fail(variable, expected, f"an empty one, which {agent} refuses")


def doubts_of_addresses_and_keys(subject: Subject, place: str, settings: str) -> Iterator[str]:
    """It fails for an address that is no URL, and yields what may yet work at a real start."""
    of_servers = named_texts(section(settings, SERVERS))
    pairs = named_texts(settings)
    for name, value in (*pairs, *variables_set_by([(place, settings), *pairs])):
        # A turn uses a dummy key, so it would not show that this one is sent as plain `$NAME`.
        if _MAY_HOLD_A_KEY.fullmatch(name) and is_never_expanded(subject, place, name, value):
            yield f"{name} in {place} has a reference, which is not expanded there"
        # An MCP server's variables are its own, and the agent works whatever they hold.
        elif (name, value) not in of_servers:
            yield from _doubts_of_a_setting(subject, place, name, value)


def _doubts_of_a_setting(subject: Subject, place: str, name: str, value: str) -> Iterator[str]:
    keys = (*_ADDRESS_KEYS, _ADDRESS_KEY_IN_YAML) if IS_YAML.search(place) else _ADDRESS_KEYS
    is_address = name in keys or is_a_providers_address(subject, name)
    if is_address and value and not _ADDRESS.fullmatch(value):
        yield from _doubts_of_other_text(subject, place, name, value)
    elif name in _NEVER_EMPTY and not value:
        yield f"{name} in {place} is empty, so its provider may fail"
    elif _is_a_fixed_key(subject, place, name, value):
        yield f"{name} in {place} is empty or fixed, and may outrank a user's key"


def _is_a_fixed_key(subject: Subject, place: str, name: str, value: str) -> bool:
    """In the home, a hook may have stored the user's own key."""
    return (name in _PROVIDERS_KEYS or name in subject.keys) and not (
        REFERENCE.search(value)
        or place.startswith(contract.HOME)
        or may_be_a_template(subject, place, value)
    )


def _doubts_of_other_text(subject: Subject, place: str, name: str, value: str) -> Iterator[str]:
    setting = f"{name} in {place}"
    has_reference = REFERENCE.search(value)
    if has_reference and not is_never_expanded(subject, place, name, value):
        return
    if place.startswith(contract.HOME) and _LACKS_HOST_OR_PORT.match(value):
        yield f"{setting} lacks its host or its port, so the enter hook may need a variable"
    elif may_be_a_template(subject, place, value):
        yield f"{setting} is a placeholder, which works only if a hook fills it in"
    elif has_reference:
        fail(setting, _EXPECTED, "a reference in a form that is not expanded there")
    else:
        fail(setting, _EXPECTED, "other text")

"""Providers' addresses in an image's settings. A turn overrides them, so they are judged as text.

No value is shown, since an address may hold a password.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from imagekit import contract
from imagekit.verify.suite.failures import fail
from imagekit.verify.suite.settings import named_texts, recipes_in
from imagekit.verify.suite.subject import Subject

_NAMES_AN_ADDRESS = re.compile(r"\w+_(BASE_URL|API_BASE)")
_ADDRESS_KEYS = ("base_url", "openai_base_url", "baseURL", "baseUrl")
_ADDRESS = re.compile(
    r"""(?ix) https?:// ([^\s/@]+@)? ([\w.-]+|\[[\da-f:.]+\]) (:\d{1,5})? (/[^\s"'$]*)?"""
)
_EXPECTED = "an address such as https://HOST/PATH"
# The ways in which opencode, gemini, qwen and a shell take a setting from elsewhere.
_REFERENCE = re.compile(r"\{(env|file):|\$[{(\w]|`")
# What envsubst, sed or a template engine would replace: $URL, {{url}}, <url>, @URL@ or __URL__.
_PLACEHOLDER = re.compile(r"[${<`]|([@%]|__)\w+\1|(^|[/:])[A-Z_]{3,}($|[/:])")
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


def doubts_of_addresses(subject: Subject, place: str, settings: str) -> Iterator[str]:
    """It fails for one that is no URL, and yields those that may become one at a real start."""
    for name, value in named_texts(settings):
        is_address = name in _ADDRESS_KEYS or is_a_providers_address(subject, name)
        if is_address and value and not _ADDRESS.fullmatch(value):
            yield from _doubts_of_other_text(subject, f"{name} in {place}", place, value)


def _doubts_of_other_text(subject: Subject, setting: str, place: str, value: str) -> Iterator[str]:
    has_reference = _REFERENCE.search(value)
    if has_reference and not _is_taken_literally(subject, place):
        return
    # What is in the home is the enter hook's result. Anything else may be a hook's template.
    if place.startswith(contract.HOME):
        if _LACKS_HOST_OR_PORT.match(value):
            yield f"{setting} lacks its host or its port, so the enter hook may need a variable"
            return
    elif {"enter", "wrap"} & set(subject.manifest.hooks) and _PLACEHOLDER.search(value):
        yield f"{setting} is a placeholder, which works only if a hook fills it in"
        return
    fail(setting, _EXPECTED, "a reference, not expanded there" if has_reference else "other text")


def _is_taken_literally(subject: Subject, place: str) -> bool:
    recipes = recipes_in(subject).values()
    return any(fnmatchcase(place, pattern) for turn in recipes for pattern in turn.literal_files)

"""The image's variables that a turn overrides, or whose harm would show only in later use."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

import pytest

from imagekit import catalogue, contract
from imagekit.catalogue.turn import read_turn
from imagekit.verify.suite.failures import fail
from imagekit.verify.suite.subject import Subject

# Through a file, because a program that a profile starts would hold a pipe open.
_PRINT_BOTH = """file=$(mktemp --tmpdir=/tmp); /usr/bin/env -0
timeout --signal=KILL 60 bash -lic '/usr/bin/env -0 >"$0"' "$file" </dev/null >/dev/null 2>&1
cat "$file"; rm "$file"
"""
_NAMES_AN_ADDRESS = re.compile(r"\w+_(BASE_URL|API_BASE)")
_ADDRESS = re.compile(r"(?i:https?)://[^\s\"'/]+(/[^\s\"']*)?")
_IN_ROOTS_HOME = re.compile(r"/root(/|$)")


@pytest.mark.clause("variables")
def check_the_images_variables_suit_its_agents(subject: Subject) -> str:
    """No value is shown, since an address may hold a password."""
    entries = subject.as_agent("sh", "-c", _PRINT_BOTH).stdout.split("\0")
    variables = {(name, value) for name, _, value in (e.partition("=") for e in entries) if value}
    notes: list[str] = []
    for name, value in sorted(variables):
        if _is_a_providers_address(subject, name) and not _ADDRESS.fullmatch(value.strip()):
            fail(name, "an address that starts with https:// or http://", "other text")
        notes += _doubts(name, value, _agents_by_state_variable(subject))
    return "; ".join(f"note: {note}" for note in dict.fromkeys(notes))


def _is_a_providers_address(subject: Subject, name: str) -> bool:
    if not _NAMES_AN_ADDRESS.fullmatch(name):
        return False
    baked = (
        known for known in catalogue.agents().values() if known.name in subject.manifest.agents
    )
    return any(
        fnmatchcase(name, pattern)
        for turn in filter(None, map(read_turn, baked))
        for provider in turn.providers.values()
        for pattern in (*turn.unset, *provider.env)
    )


def _agents_by_state_variable(subject: Subject) -> dict[str, str]:
    states = ((agent.name, agent.state) for agent in subject.manifest.credentials())
    return {state.moved_by: name for name, state in states if state and state.moved_by}


def _doubts(name: str, value: str, agents: Mapping[str, str]) -> Iterator[str]:
    if name in agents and not f"{value}/".startswith(f"{contract.HOME}/"):
        yield f"{name} is outside the home, whose volume then keeps no login of {agents[name]}"
    elif _IN_ROOTS_HOME.match(value):
        yield f"{name} names a path in /root, which the agent user cannot enter"
    elif name.upper() in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        yield f"every container uses the proxy in {name}, which was not tried"

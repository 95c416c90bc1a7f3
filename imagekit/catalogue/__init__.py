"""The agents that imagekit knows. Each is a folder beside this file:

agent.yaml     its data, as `Agent` describes it
etc/           system configuration, copied to /etc
prelaunch.sh   for a quirk: bash that runs as the agent user before each launch
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from imagekit.contract import Architecture
from imagekit.errors import InputError, did_you_mean
from imagekit.model import Model

FOLDER = Path(__file__).parent

Source = Literal["npm", "pypi"]


class NativeBinary(Model):
    """The platform package that holds the real program, and its path in that package."""

    package: str
    path: str


class State(Model):
    """Where the agent keeps its login and settings. Paths are relative to the home."""

    folder: str
    credential_file: str
    # Which is used when there is both a key variable and the credential file.
    winner: Literal["key", "file"]
    works_read_only: bool
    # A second file, left by a login in the browser, which the agent then prefers to any key.
    browser_login: str | None = None
    # The variable that moves the folder elsewhere.
    moved_by: str | None = None
    # On macOS the login is in the Keychain; this command makes a token to pass instead.
    keychain_fix: str | None = None


class Agent(Model):
    name: str
    # Listings start at 1. Layers end at 1, so give it to the agent that releases most often.
    rank: int
    aliases: tuple[str, ...] = ()
    source: Source
    package: str
    native: Mapping[Architecture, NativeBinary] = {}
    # Requirements to add to a PyPI package's own, and ones that replace them.
    extra_requirements: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    licence: str
    redistributable: bool = True
    # Key variables, in the order in which the agent prefers them.
    keys: tuple[str, ...]
    # Those of `keys` that carry a subscription login, where the others are billed by use.
    subscription_keys: tuple[str, ...] = ()
    # Those of `keys` that the launcher uses only where there is no stored login.
    fallback_keys: tuple[str, ...] = ()
    state: State
    # Variables that each launch gets, unless they are already set.
    defaults: Mapping[str, str] = {}
    # Arguments that make it print its version and exit, with no network.
    smoke: tuple[str, ...] = ("--version",)

    @property
    def folder(self) -> Path:
        return FOLDER / self.name


@cache
def agents() -> Mapping[str, Agent]:
    """Every catalogue agent by name, in order of rank."""
    found = [
        Agent(name=file.parent.name, **yaml.load(file.read_bytes(), yaml.CSafeLoader))
        for file in FOLDER.glob("*/agent.yaml")
    ]
    return {agent.name: agent for agent in sorted(found, key=lambda agent: agent.rank)}


def find(word: str) -> Agent | None:
    """The agent that `word` names: by its name, an alias or its package, in any letter case."""
    for agent in agents().values():
        if word.strip().lower() in (agent.name, agent.package, *agent.aliases):
            return agent
    return None


def require(word: str) -> Agent:
    if agent := find(word):
        return agent
    raise InputError(f"Unknown agent '{word}'.", did_you_mean(word, agents()))


def key_variables() -> tuple[str, ...]:
    """Every variable that holds a key for some catalogue agent."""
    return tuple(sorted({key for agent in agents().values() for key in agent.keys}))

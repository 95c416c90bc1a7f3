"""Which credential each agent will use. A credential file is never opened."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from imagekit import catalogue
from imagekit.catalogue import Agent
from imagekit.doctor.findings import Finding, Level


def check_credentials(baked: Collection[str], variables: Mapping[str, str]) -> list[Finding]:
    """`variables` are those that the container gets, none of them empty."""
    everyone = catalogue.agents().values()
    # An image with no catalogue agent is there to have one mounted.
    agents = [agent for agent in everyone if agent.name in baked] or everyone
    return [
        finding
        for agent in agents
        for finding in (_choice(agent, variables), *_moved_state(agent, variables))
    ]


def _choice(agent: Agent, variables: Mapping[str, str]) -> Finding:
    keys = [key for key in agent.keys if key in variables or f"{key}_FILE" in variables]
    login = f"the login in ~/{agent.state.credential_file}"
    where_mounted = f"where ~/{agent.state.folder} is mounted"
    has_login = _is_filled(Path.home() / agent.state.credential_file)
    if (browser_login := agent.state.browser_login) and _is_filled(Path.home() / browser_login):
        message = f"uses the login in ~/{browser_login} {where_mounted}"
        if not keys:
            return Finding(Level.OK, agent.name, f"{message}.")
        return Finding(
            Level.WARNING,
            agent.name,
            f"{message}, and not {keys[0]}, for as long as its settings choose that login.",
            f"To use the key there, choose it in {agent.name}'s own UI.",
        )
    if not keys:
        if has_login:
            return Finding(Level.OK, agent.name, f"uses {login}, {where_mounted}.")
        return _no_credential(agent)

    key = keys[0]
    if has_login and (agent.state.winner == "file" or key in agent.fallback_keys):
        return Finding(Level.OK, agent.name, f"uses {login} {where_mounted}, and else {key}.")
    outranked = [other for other in keys if other in agent.subscription_keys]
    outranked += [login] if has_login else []
    if outranked and key not in agent.subscription_keys:
        return Finding(
            Level.WARNING,
            agent.name,
            f"uses {key}, which is billed by use and outranks {' and '.join(outranked)}.",
            f"To use a subscription or a stored login, take {key} out of the env file.",
        )
    return Finding(Level.OK, agent.name, f"uses {key}.")


def _no_credential(agent: Agent) -> Finding:
    state = agent.state
    if sys.platform == "darwin" and state.keychain_fix:
        return Finding(
            Level.WARNING,
            agent.name,
            f"on macOS its login is in the Keychain, so mounting ~/{state.folder} brings none.",
            f"Run `{state.keychain_fix}`, and put the token in the env file as"
            f" {(agent.subscription_keys or agent.keys)[0]}.",
        )
    message = f"has no key, and no login in ~/{state.credential_file}."
    if in_shell := [key for key in agent.keys if os.environ.get(key)]:
        message += f" This shell has {in_shell[0]}, but a container does not inherit it."
    fix = f"Log in inside the container, or give --env-file one of: {', '.join(agent.keys)}."
    return Finding(Level.NOTE, agent.name, message, fix)


def _moved_state(agent: Agent, variables: Mapping[str, str]) -> Iterator[Finding]:
    variable, folder = agent.state.moved_by, agent.state.folder
    if not variable:
        return
    # Such a variable names the folder or a parent, and is often set to just what the default is.
    on_host = os.environ.get(variable)
    if on_host and not (Path.home() / folder).is_relative_to(on_host):
        yield Finding(
            Level.WARNING,
            agent.name,
            f"{variable} moves its state on this host, and the examples mount ~/{folder}.",
            "Change that mount's source in compose.override.yaml.",
        )
    if variable in variables:
        yield Finding(
            Level.WARNING,
            agent.name,
            f"the env file sets {variable}, so it may not look in a mounted ~/{folder}.",
            "Remove that line, or mount the folder where it points.",
        )


def _is_filled(file: Path) -> bool:
    try:
        return file.is_file() and file.stat().st_size > 0
    except OSError:
        return False

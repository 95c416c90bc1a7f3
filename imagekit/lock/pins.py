"""Matches a spec with a lock, without resolving anything."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from imagekit.errors import InputError
from imagekit.lock.format import Lock, LockedAgent, NpmAgent, PypiAgent, shipped_lock
from imagekit.spec import AgentSpec, Spec
from imagekit.spec.agents import project_name


@dataclass(frozen=True)
class Pins:
    """All that `render` takes from the locks."""

    base_digest: str | None
    node_version: str | None
    agents: Mapping[str, LockedAgent]


def pins_for(spec: Spec, lock: Lock | None) -> Pins:
    found = {agent.name: find_agent(agent, lock) for agent in spec.agents}
    if missing := [describe(agent) for agent in spec.agents if not found[agent.name]]:
        raise InputError(f"No lock has {', '.join(missing)}.", "Run `imagekit lock`.")
    base, node = (lock.base, lock.node) if lock else (None, None)
    return Pins(
        base_digest=base.digest if base and base.image == spec.base else None,
        node_version=node.version if node and node.major == spec.node else None,
        agents={name: locked for name, locked in found.items() if locked},
    )


def find_agent(agent: AgentSpec, lock: Lock | None) -> LockedAgent | None:
    """The entry for `agent` in the user's lock, or else in the shipped one."""
    for candidate in (lock, shipped_lock()):
        if candidate and satisfies(candidate.agents.get(agent.name), agent):
            return candidate.agents[agent.name]
    return None


def satisfies(locked: LockedAgent | None, agent: AgentSpec) -> bool:
    if not is_same_package(locked, agent) or not locked:
        return False
    if agent.version and _release(agent.version) != _release(locked.version):
        return False
    if isinstance(locked, NpmAgent):
        return True
    from_source = {item.name for item in locked.distributions if item.from_source}
    present = {item.name for item in locked.distributions}
    return from_source == present & set(map(project_name, agent.install_scripts))


def is_same_package(locked: LockedAgent | None, agent: AgentSpec) -> bool:
    return locked is not None and (locked.source, locked.package) == (agent.source, agent.package)


def mismatches(spec: Spec, lock: Lock) -> list[str]:
    """Each thing that `spec` needs and `lock` lacks."""
    problems = []
    if lock.base and lock.base.image != spec.base:
        problems.append(f"the base is {spec.base}, but the lock has {lock.base.image}")
    if lock.node and lock.node.major != spec.node:
        problems.append(f"Node is {spec.node}, but the lock has {lock.node.version}")
    for agent in spec.agents:
        locked = lock.agents.get(agent.name)
        if not locked:
            problems.append(f"the lock lacks {describe(agent)}")
        elif not satisfies(locked, agent):
            problems.append(
                f"{describe(agent)} differs from the lock's {locked.package} {locked.version}"
            )
    return problems


def leftovers(spec: Spec, lock: Lock) -> list[str]:
    """Each agent of `lock` that `spec` does not list. They do a build no harm."""
    unlisted = lock.agents.keys() - {agent.name for agent in spec.agents}
    return [f"the lock has {name}, but the spec does not" for name in sorted(unlisted)]


def locked_python(agents: Mapping[str, LockedAgent]) -> set[str]:
    """The Python minors that these agents were locked for."""
    return {agent.python for agent in agents.values() if isinstance(agent, PypiAgent)}


def describe(agent: AgentSpec) -> str:
    return f"{agent.name}@{agent.version}" if agent.version else agent.name


def _release(version: str) -> str:
    # To PyPI, 0.27 and 0.27.0 are one release.
    return re.sub(r"(\.0)+$", "", version.lower())

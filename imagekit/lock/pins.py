"""Matches a spec with a lock, without resolving anything."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from imagekit.errors import InputError, did_you_mean
from imagekit.lock import npm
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
    found = {agent.name: locked for agent in spec.agents if (locked := find_agent(agent, lock))}
    if missing := [describe(agent) for agent in spec.agents if agent.name not in found]:
        raise InputError(f"No lock has {', '.join(missing)}.", "Run `imagekit lock`.")
    require_names_in_lock(spec, found)
    base, node = (lock.base, lock.node) if lock else (None, None)
    return Pins(
        base_digest=base.digest if base and base.image == spec.base else None,
        node_version=node.version if node and node.major == spec.node else None,
        agents=found,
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
    if agent.version and not _is_same_version(locked, agent.version):
        return False
    if isinstance(locked, NpmAgent):
        return True
    from_source = {item.name for item in locked.distributions if item.from_source}
    present = {item.name for item in locked.distributions}
    return from_source == present & set(map(project_name, agent.install_scripts))


def is_same_package(locked: LockedAgent | None, agent: AgentSpec) -> bool:
    if not locked or locked.source != agent.source:
        return False
    if isinstance(locked, PypiAgent):
        return project_name(locked.package) == project_name(agent.package)
    return locked.package == agent.package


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


def require_names_in_lock(spec: Spec, agents: Mapping[str, LockedAgent]) -> None:
    """What `bin` and `install_scripts` name must be there, as far as a lock can tell."""
    for agent in spec.agents:
        _require_names(agent, agents[agent.name])


def locked_python(agents: Mapping[str, LockedAgent]) -> set[str]:
    """The Python minors that these agents were locked for."""
    return {agent.python for agent in agents.values() if isinstance(agent, PypiAgent)}


def describe(agent: AgentSpec) -> str:
    return f"{agent.name}@{agent.version}" if agent.version else agent.name


def _is_same_version(locked: LockedAgent, version: str) -> bool:
    """To PyPI, 0.27 and 0.27.0 are one release, and so are 2025.06.09 and 2025.6.9."""
    if isinstance(locked, PypiAgent):
        with suppress(InvalidVersion):
            return Version(locked.version) == Version(version)
    return locked.version == version


def _require_names(agent: AgentSpec, locked: LockedAgent) -> None:
    if isinstance(locked, NpmAgent):
        npm.executable(agent, locked)
        named, present = list(agent.install_scripts), npm.package_names(locked)
    else:
        named = list(map(project_name, agent.install_scripts))
        present = [item.name for item in locked.distributions]
    for name in named:
        if name not in present:
            raise InputError(
                f"{agent.name}: install_scripts names {name}, which is not among its packages.",
                did_you_mean(name, present),
            )

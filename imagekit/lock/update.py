"""Decides what a lock keeps and what is resolved anew."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from imagekit import catalogue
from imagekit.errors import ImagekitError, InputError, did_you_mean
from imagekit.lock.format import Lock, LockedAgent, LockedBase, LockedNode, PypiAgent
from imagekit.lock.pins import find_agent, is_same_package, require_names_in_lock
from imagekit.lock.resolve import Resolver
from imagekit.messages import note, warn
from imagekit.spec import AgentSpec, Spec


@dataclass(frozen=True)
class Upgrade:
    """What may move, beside what the spec itself changed."""

    agents: Collection[str] = ()
    base_and_node: bool = False
    # As `build` does: drop no agent, and pin no base or Node that the lock leaves open.
    only_add: bool = False

    @classmethod
    def of(cls, spec: Spec, words: Collection[str]) -> "Upgrade":
        """The agents that `words` name; with no words, everything."""
        names = [agent.name for agent in spec.agents]
        if not words:
            return cls(names, base_and_node=True)
        return cls([_agent_name(word, names) for word in words])


def updated_lock(
    spec: Spec, old: Lock | None, upgrade: Upgrade, resolver: Resolver, *, agents_only: bool = False
) -> Lock:
    """The lock of `spec`. With `agents_only`, neither the base nor Node is looked up."""
    base, node = _kept_base_and_node(spec, old)
    # Upgrading some agents moves nothing else, not even from unpinned to pinned.
    fill_gaps = not (old and (upgrade.agents or upgrade.only_add))
    ask_node = False
    if not agents_only:
        if upgrade.base_and_node or (not base and (fill_gaps or (old and old.base))):
            base = _resolve_base(spec, base, resolver)
        ask_node = upgrade.base_and_node or (not node and (fill_gaps or bool(old and old.node)))
    elif fill_gaps or upgrade.base_and_node:
        base, node = None, None

    agents: dict[str, LockedAgent] = {}
    questions = []
    for agent in spec.agents:
        locked = find_agent(agent, old)
        if agent.name in upgrade.agents and agent.version:
            note(f"{agent.name} stays at {agent.version}, the version in the spec.")
        if agent.name in upgrade.agents and not (locked and agent.version):
            questions.append((agent, agent.version))
        elif locked:
            agents[agent.name] = locked
        else:
            questions.append((agent, agent.version or _former_version(agent, old)))

    digest = base.digest if base else None
    has_pypi = any(isinstance(locked, PypiAgent) for locked in agents.values())
    if questions or ask_node or has_pypi:
        answers = resolver.ask(spec, digest, questions, node=ask_node)
        agents |= answers.agents
        if answers.node_version:
            node = LockedNode(major=spec.node, version=answers.node_version)
        if stale := list(_locked_for_another_python(spec, agents, answers.python)):
            note(f"The base has Python {answers.python}: locking the PyPI agents for it.")
            agents |= resolver.ask(spec, digest, stale, node=False).agents
    require_names_in_lock(spec, agents)
    kept = old.agents if old and upgrade.only_add else {}
    return Lock(base=base, node=node, agents={**kept, **agents})


def changes(old: Lock | None, new: Lock | None) -> list[str]:
    """A line for each thing that moved, with its old and new version."""
    before, after = _versions(old), _versions(new)
    lines = []
    for name in {**after, **before}:
        if name not in before:
            lines.append(f"{name}: {after[name]}")
        elif before[name] != after.get(name):
            lines.append(f"{name}: {before[name]} -> {after.get(name, 'removed')}")
        elif old and new and old.agents.get(name) != new.agents.get(name):
            lines.append(f"{name}: {after[name]}, with other dependencies")
    return lines


def _versions(lock: Lock | None) -> dict[str, str]:
    if not lock:
        return {}
    versions = {"base image": lock.base.digest} if lock.base else {}
    if lock.node:
        versions["node"] = lock.node.version
    return versions | {name: agent.version for name, agent in lock.agents.items()}


def _agent_name(word: str, names: Collection[str]) -> str:
    known = catalogue.find(word)
    for name in (word.lower(), known and known.name):
        if name and name in names:
            return name
    raise InputError(f"The spec has no agent '{word}'.", did_you_mean(word, names))


def _kept_base_and_node(
    spec: Spec, old: Lock | None
) -> tuple[LockedBase | None, LockedNode | None]:
    base, node = (old.base, old.node) if old else (None, None)
    return (
        base if base and base.image == spec.base else None,
        node if node and node.major == spec.node else None,
    )


def _former_version(agent: AgentSpec, old: Lock | None) -> str | None:
    """A change to how a package is installed is no reason to move it."""
    locked = old.agents.get(agent.name) if old else None
    return locked.version if locked and is_same_package(locked, agent) else None


def _resolve_base(spec: Spec, pinned: LockedBase | None, resolver: Resolver) -> LockedBase | None:
    if "@" in spec.base:
        return LockedBase(image=spec.base, digest=spec.base.partition("@")[2])
    is_local = resolver.engine.image(spec.base) is not None
    try:
        return LockedBase(image=spec.base, digest=resolver.engine.registry_digest(spec.base))
    except ImagekitError as error:
        # A base that once had a digest is in a registry, and its pin must not be lost.
        if pinned or not is_local:
            raise ImagekitError(
                f"The digest of {spec.base} could not be looked up. {error.cause}",
                "Check `base:` in the spec, your login, and that its registry can be reached.",
            ) from error
        warn(
            f"{spec.base} was found only locally, so the lock records no digest for it."
            f" If its registry has it, lock again once that answers. {error.cause}"
        )
        return None


def _locked_for_another_python(
    spec: Spec, agents: dict[str, LockedAgent], python: str
) -> Iterator[tuple[AgentSpec, str]]:
    for agent in spec.agents:
        locked = agents[agent.name]
        if isinstance(locked, PypiAgent) and locked.python != python:
            yield agent, locked.version

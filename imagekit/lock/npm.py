"""npm's side of a lock: the question, the answer, and the files that `npm ci` installs from."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from imagekit.contract import Architecture
from imagekit.errors import ImagekitError, InputError
from imagekit.lock.format import NpmAgent
from imagekit.lock.npm_tree import NpmEntry, NpmTree, faults, find, has_hash, name_of
from imagekit.spec import AgentSpec

_CPUS: dict[Architecture, str] = {"amd64": "x64", "arm64": "arm64"}


def question(agent: AgentSpec, version: str | None) -> dict[str, str]:
    manifest = {"private": True, "dependencies": {agent.package: version or "latest"}}
    return {"package.json": json.dumps(manifest)}


def read_answer(agent: AgentSpec, folder: Path) -> NpmAgent:
    packages = json.loads((folder / "package-lock.json").read_bytes())["packages"]
    del packages[""]
    for path, entry in packages.items():
        if "resolved" in entry or not has_hash(entry):
            raise ImagekitError(
                f"{agent.package} needs {name_of(path)}, which is no registry package with a hash.",
                "It cannot be locked. Install it on the host and mount it at /opt/agents.",
            )
    tree: dict[str, Any] = {
        path: {field: entry[field] for field in NpmEntry.__annotations__ if field in entry}
        for path, entry in packages.items()
    }
    if fault := next(faults(tree), None):
        raise ImagekitError(f"npm's answer for {agent.package} is incomplete: {fault}.")
    main = tree[f"node_modules/{agent.package}"]
    if agent.version and main["version"] != agent.version:
        raise InputError(
            f"{agent.package} has no version {agent.version}.",
            f"Give an exact one, such as {main['version']}.",
        )
    locked = NpmAgent(package=agent.package, version=main["version"], tree=tree)
    for native in agent.known.native.values() if agent.known else ():
        is_declared = native.package in main.get("optionalDependencies", ())
        if is_declared and f"node_modules/{native.package}" not in tree:
            raise ImagekitError(
                f"The registry lacks {native.package} {locked.version}.",
                "Wait for your mirror to catch up, or pin an earlier version in the spec.",
            )
    return locked


def executable(agent: AgentSpec, locked: NpmAgent) -> str:
    """The path, inside its package, of the script or binary that is the agent's command."""
    offered: Mapping[str, str] = locked.tree[f"node_modules/{locked.package}"].get("bin", {})
    if (agent.bin or agent.name) in offered:
        return offered[agent.bin or agent.name]
    if len(set(offered.values())) == 1 and not agent.bin:
        return next(iter(offered.values()))
    raise InputError(
        f"{locked.package} has no executable called {agent.bin or agent.name}.",
        f"Name one with `bin:` in the spec. It has: {', '.join(offered) or 'none'}.",
    )


def install_files(
    agent: AgentSpec, locked: NpmAgent, architecture: Architecture
) -> dict[str, dict[str, Any]]:
    """package.json and package-lock.json for exactly what `architecture` needs.

    Nothing in them is optional: npm skips an optional package in silence when its hash is wrong.
    """
    root = {"name": agent.name, "dependencies": {locked.package: locked.version}}
    main = f"node_modules/{locked.package}"
    native = agent.known.native.get(architecture) if agent.known else None
    packages: dict[str, dict[str, Any]] = {}
    waiting = [main]
    while waiting:
        path = waiting.pop()
        if path in packages:
            continue
        entry: dict[str, Any] = dict(locked.tree[path])
        packages[path] = entry
        optional = dict(_usable_optional(locked.tree, path, architecture))
        if path == main and native and native.package in optional:
            # The others are more builds of the same program.
            optional = {native.package: optional[native.package]}
        skipped = entry.pop("optionalDependencies", {})
        needed = {k: v for k, v in entry.pop("dependencies", {}).items() if k not in skipped}
        if needed | optional:
            entry["dependencies"] = needed | optional
        for name in (*needed, *optional, *entry.get("peerDependencies", ())):
            if found := find(locked.tree, path, name):
                waiting.append(found)
    tree = {"": root, **dict(sorted(packages.items()))}
    lock = {"name": agent.name, "lockfileVersion": 3, "requires": True, "packages": tree}
    return {"package.json": {**root, "private": True}, "package-lock.json": lock}


def _usable_optional(
    tree: NpmTree, path: str, architecture: Architecture
) -> Iterator[tuple[str, str]]:
    for name, wanted in tree[path].get("optionalDependencies", {}).items():
        found = find(tree, path, name)
        if found and _runs_on(tree[found], architecture):
            yield name, wanted


def _runs_on(entry: NpmEntry, architecture: Architecture) -> bool:
    return (
        _allows(entry.get("os"), "linux")
        and _allows(entry.get("cpu"), _CPUS[architecture])
        and _allows(entry.get("libc"), "glibc")
    )


def _allows(listed: str | list[str] | None, ours: str) -> bool:
    """npm's rule for `os`, `cpu` and `libc`: a list of values, or of values negated with `!`."""
    values = [listed] if isinstance(listed, str) else listed or []
    allowed = [value for value in values if not value.startswith("!")]
    return f"!{ours}" not in values and (not allowed or ours in allowed or "any" in allowed)


def package_names(locked: NpmAgent) -> list[str]:
    return sorted(set(map(name_of, locked.tree)))

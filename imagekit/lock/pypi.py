"""uv's side of a lock: the question, the answer, and the requirements that it installs from."""

import tomllib
from collections import defaultdict
from pathlib import Path

from imagekit.contract import ARCHITECTURES, MACHINES, Architecture
from imagekit.errors import ImagekitError
from imagekit.lock.format import Distribution, PypiAgent
from imagekit.spec import AgentSpec
from imagekit.spec.agents import project_name


def question(agent: AgentSpec, version: str | None) -> dict[str, str]:
    known = agent.known
    wanted = f"{agent.package}=={version}" if version else agent.package
    lists = {
        "requirements.in": (wanted, *(known.extra_requirements if known else ())),
        "overrides.txt": known.overrides if known else (),
        "install-scripts.txt": agent.install_scripts,
    }
    return {name: "".join(f"{line}\n" for line in lines) for name, lines in lists.items()}


def read_answer(agent: AgentSpec, folder: Path, python: str) -> PypiAgent:
    from_source = set(map(project_name, agent.install_scripts))
    hashes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    architectures: defaultdict[tuple[str, str], list[Architecture]] = defaultdict(list)
    for architecture in ARCHITECTURES:
        answer = tomllib.loads((folder / f"pylock.{MACHINES[architecture]}.toml").read_text())
        for package in answer["packages"]:
            is_built = package["name"] in from_source
            files = [package.get("sdist", {})] if is_built else package.get("wheels", [])
            found = {file.get("hashes", {}).get("sha256") for file in files} - {None}
            if not found:
                raise ImagekitError(
                    f"The index gives no SHA-256 for {package['name']}, so it cannot be locked.",
                    "Lock through an index that publishes hashes.",
                )
            key = package["name"], package["version"]
            hashes[key] |= {f"sha256:{value}" for value in found}
            architectures[key].append(architecture)

    versions = [version for name, version in hashes if name == project_name(agent.package)]
    if len(versions) > 1:
        raise ImagekitError(
            f"{agent.package} resolves to {' and '.join(versions)} on the two architectures.",
            "Pin one version in the spec.",
        )
    distributions = tuple(
        Distribution(
            name=name,
            version=version,
            hashes=tuple(sorted(hashes[name, version])),
            architectures=tuple(architectures[name, version]),
            from_source=name in from_source,
        )
        for name, version in sorted(hashes)
    )
    return PypiAgent(
        package=agent.package, version=versions[0], python=python, distributions=distributions
    )


def requirements(locked: PypiAgent, architecture: Architecture) -> str:
    return "".join(
        " \\\n    --hash=".join([f"{item.name}=={item.version}", *item.hashes]) + "\n"
        for item in locked.distributions
        if architecture in item.architectures
    )

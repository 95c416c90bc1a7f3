"""The lock file. It holds names, versions and hashes, and never an address."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, ValidationError, model_validator

from imagekit import catalogue
from imagekit.contract import ARCHITECTURES, Architecture
from imagekit.errors import InputError
from imagekit.files import MEGABYTE, read_limited, write_whole
from imagekit.lock.npm_tree import NpmTree, faults
from imagekit.model import Model
from imagekit.spec.agents import project_name

FILE_NAME = "imagekit.lock"
FORMAT_VERSION = 1

# What a lock says ends up in a Dockerfile, a shell script or a requirements file.
_Version = Annotated[str, StringConstraints(pattern=r"^[0-9][0-9A-Za-z.+!-]*$")]
_Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]
_ProjectName = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z][0-9A-Za-z._-]*$")]


class LockedBase(Model):
    image: str
    digest: _Digest


class LockedNode(Model):
    major: int
    version: _Version


class NpmAgent(Model):
    source: Literal["npm"] = "npm"
    package: str
    version: _Version
    tree: NpmTree

    @model_validator(mode="after")
    def _check_tree(self) -> Self:
        if self.tree.get(f"node_modules/{self.package}", {}).get("version") != self.version:
            raise ValueError(f"its tree does not hold {self.package} {self.version}")
        if fault := next(faults(self.tree), None):
            raise ValueError(fault)
        return self


class Distribution(Model):
    name: _ProjectName
    version: _Version
    hashes: Annotated[tuple[_Digest, ...], Field(min_length=1)]
    architectures: tuple[Architecture, ...] = ARCHITECTURES
    # Built from source, which the spec allowed.
    from_source: bool = False


class PypiAgent(Model):
    source: Literal["pypi"] = "pypi"
    package: str
    version: _Version
    python: Annotated[str, StringConstraints(pattern=r"^3\.[0-9]+$")]
    distributions: Annotated[tuple[Distribution, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _check_distributions(self) -> Self:
        held = {(item.name, item.version) for item in self.distributions}
        if (project_name(self.package), self.version) not in held:
            raise ValueError(f"its distributions do not hold {self.package} {self.version}")
        return self


LockedAgent = NpmAgent | PypiAgent


class Lock(Model):
    version: Literal[1] = 1
    base: LockedBase | None = None
    node: LockedNode | None = None
    agents: Mapping[str, Annotated[LockedAgent, Field(discriminator="source")]]


def lock_path(spec_path: Path | None) -> Path:
    """The lock lies beside the spec."""
    return (spec_path.parent if spec_path else Path()) / FILE_NAME


def read_lock(path: Path) -> Lock | None:
    """The lock at `path`, or None if there is no such file."""
    if not path.exists():
        return None
    text = read_limited(path, 20 * MEGABYTE)
    if b"<<<<<<< " in text:
        raise InputError(
            f"{path} has an unresolved merge conflict.",
            "Take either side's file whole, then run `imagekit lock`.",
        )
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON ({error})") from error
    version = content.get("version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} is from a newer imagekit: it has format {version}, and this one reads"
            f" format {FORMAT_VERSION}.",
            "Upgrade imagekit.",
        )
    if version is None:
        raise _damaged(path, "it has no format version")
    try:
        return Lock.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise _damaged(path, f"{where}: {problem['msg'].removeprefix('Value error, ')}") from error


def write_lock(path: Path, lock: Lock) -> None:
    content = lock.model_dump(mode="json", exclude_defaults=True)
    content["agents"] = {
        name: {"source": lock.agents[name].source, **content["agents"][name]}
        for name in sorted(lock.agents)
    }
    text = json.dumps({"version": lock.version, **content}, indent=2) + "\n"
    # A lock that is a link stays one.
    write_whole(path.resolve(), text.encode())


@cache
def shipped_lock() -> Lock:
    """The pins of the catalogue's agents that this release was tested with."""
    return read_lock(catalogue.FOLDER / FILE_NAME) or Lock(agents={})


def _damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is damaged: {why}.",
        "Restore it from version control, or delete it and run `imagekit lock`.",
    )

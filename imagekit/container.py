"""The container description: how to run an image, as one frozen value.

Only an engine turns it into a command line (`Engine.run_options`), and only an output turns it
into a file (`imagekit.outputs`).
"""

import csv
import io
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from imagekit import contract


def mount_record(fields: Sequence[str]) -> str:
    """The value of --mount, which is a CSV record. Unlike --volume, it takes any path."""
    record = io.StringIO()
    csv.writer(record).writerow(fields)
    return record.getvalue().removesuffix("\r\n")


@dataclass(frozen=True)
class Mount:
    """A bind mount: a file or folder of the host."""

    source: Path
    target: str
    read_only: bool = True

    @classmethod
    def in_place(cls, path: Path) -> "Mount":
        """A mount that has the same path in the container as on the host."""
        return cls(path.resolve(), str(path))

    def is_file(self) -> bool:
        """Whether its mount point is a file, as that of a socket or a device is too."""
        return not self.source.is_dir()

    def covers(self, path: Path) -> bool:
        return path.is_relative_to(self.target)

    def option(self) -> str:
        fields = ["type=bind", f"source={self.source}", f"target={self.target}"]
        return mount_record([*fields, "readonly"] if self.read_only else fields)

    def __str__(self) -> str:
        mode = "ro" if self.read_only else "rw"
        return f"-v {shlex.quote(f'{self.source}:{self.target}:{mode}')}"


@dataclass(frozen=True)
class Volume:
    # None for an anonymous volume, which is removed with the container.
    name: str | None
    target: str
    # Stops the engine from giving an empty volume the files, owner and mode of the image's folder.
    nocopy: bool = False
    read_only: bool = False


@dataclass(frozen=True)
class Tmpfs:
    target: str
    # In octal. By default that of the image's folder.
    mode: str | None = None


class IdMethod(Enum):
    """The three ways in which the agent user gets its ids."""

    # The container starts as root, and the entrypoint changes to PUID and PGID.
    ENTRYPOINT = auto()
    # The engine starts it with these ids, so it needs no capability.
    USER = auto()
    # Rootless Podman maps the host's user to these ids, and starts it with them.
    KEEP_ID = auto()


@dataclass(frozen=True)
class Ids:
    uid: int = contract.DEFAULT_ID
    gid: int = contract.DEFAULT_ID
    method: IdMethod = IdMethod.ENTRYPOINT

    @property
    def variables(self) -> dict[str, str]:
        return {"PUID": str(self.uid), "PGID": str(self.gid)}

    @property
    def keep_id(self) -> str:
        """Podman's name for the user namespace that maps the host's user to these ids."""
        return f"keep-id:uid={self.uid},gid={self.gid}"


@dataclass(frozen=True)
class Hardening:
    # Every other capability is dropped.
    capabilities: Sequence[str] = contract.CAPABILITIES
    security_options: Sequence[str] = contract.SECURITY_OPTIONS
    read_only_root: bool = False


@dataclass(frozen=True)
class Port:
    """A published port."""

    number: int
    address: str = "127.0.0.1"
    # Its number on the host, if that is another.
    on_host: int | None = None

    def __str__(self) -> str:
        return f"{self.address}:{self.on_host or self.number}:{self.number}"


@dataclass(frozen=True)
class Container:
    """A field that is left at its default leaves the choice to the image or the engine."""

    image: str
    command: Sequence[str] = ()
    entrypoint: str | None = None
    workdir: str | None = None
    hostname: str | None = None
    platform: str | None = None
    network: str | None = None
    ids: Ids | None = None
    groups: Sequence[int] = ()
    hardening: Hardening | None = None
    mounts: Sequence[Mount | Volume | Tmpfs] = ()
    # These appear on a command line or in a rendered file, so they must hold no secret.
    variables: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    ports: Sequence[Port] = ()
    # In bytes.
    memory: int | None = None
    cpus: float | None = None
    # A command that succeeds once the container is ready. Outputs use it; `run` does not wait.
    health_check: Sequence[str] = ()
    # Containers that run beside this one, by name.
    sidecars: Mapping[str, "Container"] = field(default_factory=dict)
    # The sidecar whose network it joins, in place of `network`.
    network_of: str | None = None
    # For Podman: its user namespace, where that is not the one that `ids` stands for.
    user_namespace: str | None = None
    # Lines for /etc/hosts: a name, and its address.
    extra_hosts: Mapping[str, str] = field(default_factory=dict)


def agents_container(image: str, home_volume: str | None, *mounts: Mount) -> Container:
    """The container in which agents work. `run`, the outputs and `verify` all start from it."""
    return Container(
        image,
        hostname=contract.HOSTNAME,
        ids=Ids(),
        hardening=Hardening(),
        mounts=(Volume(home_volume, contract.HOME), *mounts),
    )


def probe_container(image: str, program: str, *arguments: str) -> Container:
    """A container that only looks at the image: it has no network, and skips the entrypoint."""
    return Container(image, arguments, entrypoint=program, network="none")

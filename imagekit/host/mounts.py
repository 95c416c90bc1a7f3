"""Which folder of the host a program needs, and which folders must never be mounted for it."""

import csv
import io
import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Everything in one refers to the rest by absolute paths.
_STORES = (Path("/nix/store"), Path("/gnu/store"), Path("/home/linuxbrew/.linuxbrew"))
# Mounted, these would hide the image's own files or hand over far more than one program.
_SYSTEM_FOLDERS = (
    *("/bin", "/etc", "/home", "/lib", "/lib64", "/opt", "/sbin", "/tmp", "/var/lib"),
    *("/usr/bin", "/usr/lib", "/usr/sbin", "/usr/share", "/usr/local/bin", "/usr/local/lib"),
)
_SHARED_FOLDERS_OF_HOME = (".cache", ".config", ".local/bin", ".local/lib", ".local/share")


@dataclass(frozen=True)
class Mount:
    """A bind mount."""

    source: Path
    target: str
    read_only: bool = True

    @classmethod
    def in_place(cls, path: Path) -> "Mount":
        return cls(path.resolve(), str(path))

    def covers(self, path: Path) -> bool:
        return path.is_relative_to(self.target)

    def option(self) -> str:
        """The value of --mount, which is a CSV record. Unlike --volume, it takes any path."""
        fields = ["type=bind", f"source={self.source}", f"target={self.target}"]
        record = io.StringIO()
        csv.writer(record).writerow([*fields, "readonly"] if self.read_only else fields)
        return record.getvalue().removesuffix("\r\n")

    def __str__(self) -> str:
        mode = "ro" if self.read_only else "rw"
        return f"-v {shlex.quote(f'{self.source}:{self.target}:{mode}')}"


def outermost(mounts: Iterable[Mount]) -> tuple[Mount, ...]:
    """`mounts` without those that lie inside another."""
    kept: list[Mount] = []
    for mount in sorted(mounts, key=lambda mount: Path(mount.target)):
        if not any(other.covers(Path(mount.target)) for other in kept):
            kept.append(mount)
    return tuple(kept)


def is_too_wide(folder: Path) -> bool:
    shared = [*map(Path, _SYSTEM_FOLDERS), *(Path.home() / f for f in _SHARED_FOLDERS_OF_HOME)]
    return any(
        path.is_relative_to(folder) or path.resolve().is_relative_to(folder.resolve())
        for path in shared
    )


def hops(path: Path) -> Iterator[Path]:
    """`path`, then where each link on the way leads, as the link spells it."""
    yield path
    while path.is_symlink() and path.exists():
        following = Path(os.path.normpath(path.parent / path.readlink()))
        # `..` from a folder that is itself a link leads elsewhere than it reads.
        is_same = following.exists() and following.samefile(path)
        path = following if is_same else path.resolve()
        yield path


def package_of(file: Path) -> Path | None:
    """The store, npm package or virtual environment that `file` cannot run without."""
    for store in _STORES:
        if file.is_relative_to(store):
            return store
    for folder in reversed(file.parents):
        if folder.name == "node_modules":
            # A global package holds its dependencies; any other has them beside it.
            first, *rest = file.relative_to(folder).parts
            package = folder.joinpath(first, *rest[: first.startswith("@")])
            return package if folder.parent.name == "lib" else folder
    return file.parent.parent if is_in_venv(file) else None


def installation_of(file: Path) -> Path:
    """The folder that an interpreter or a loader was installed into, with its libraries."""
    is_under_prefix = file.parent.name in ("bin", "lib", "lib64")
    return package_of(file) or (file.parent.parent if is_under_prefix else file)


def is_in_venv(file: Path) -> bool:
    return os.path.isfile(file.parent.parent / "pyvenv.cfg")  # noqa: PTH113 - never raises

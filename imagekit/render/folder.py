"""Writes rendered files into a folder that users also keep their own files in."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from imagekit.errors import InputError
from imagekit.files import MEGABYTE, read_limited, write_whole

# Lists what render wrote. It replaces and removes nothing else.
LEDGER = ".imagekit-files"


@dataclass(frozen=True)
class File:
    content: bytes
    runnable: bool = False


Files = Mapping[str, File]


def text_file(text: str, *, runnable: bool = False) -> File:
    return File(text.encode(), runnable)


def drift(folder: Path, files: Files) -> list[str]:
    """Each way in which `folder` differs from what `write_folder` would make of it."""
    changed = [name for name, file in files.items() if not _holds(folder / name, file)]
    return [
        *(f"{name}: {'differs' if (folder / name).exists() else 'missing'}" for name in changed),
        *(f"{name}: no longer rendered" for name in sorted(_ledger(folder) - files.keys())),
    ]


def write_folder(folder: Path, files: Files) -> None:
    ours = _ledger(folder)
    stale = ours - files.keys()
    changed = {name: file for name, file in files.items() if not _holds(folder / name, file)}
    for name in changed.keys() - ours:
        _refuse_to_replace(folder, name, stale)

    # Listed before they are written, so that an interrupted render can be run again.
    if files.keys() - ours:
        _write_ledger(folder, ours | files.keys())
    for name in stale:
        _remove(folder, name)
    for name, file in changed.items():
        write_whole(folder / name, file.content, 0o755 if file.runnable else 0o644)
    if stale:
        _write_ledger(folder, set(files))


def _holds(path: Path, file: File) -> bool:
    try:
        status = path.stat()
        return (
            status.st_size == len(file.content)
            and bool(status.st_mode & 0o100) == file.runnable
            and path.read_bytes() == file.content
        )
    except OSError:
        return False


def _refuse_to_replace(folder: Path, name: str, stale: set[str]) -> None:
    is_old_folder = any(other.startswith(f"{name}/") for other in stale)
    in_the_way = [name] if os.path.lexists(folder / name) and not is_old_folder else []
    in_the_way += [
        str(parent)
        for parent in PurePosixPath(name).parents
        if (folder / parent).is_file() and str(parent) not in stale
    ]
    if in_the_way:
        raise InputError(
            f"{folder / in_the_way[0]} is in the way, and imagekit did not write it.",
            "Move it, or choose another folder with --out.",
        )


def _ledger(folder: Path) -> set[str]:
    if not (folder / LEDGER).is_file():
        return set()
    lines = read_limited(folder / LEDGER, MEGABYTE).decode(errors="replace").splitlines()
    inside = folder.resolve()
    return {
        name for name in lines if name and (folder / name).parent.resolve().is_relative_to(inside)
    }


def _write_ledger(folder: Path, names: set[str]) -> None:
    write_whole(folder / LEDGER, "".join(f"{name}\n" for name in sorted(names)).encode())


def _remove(folder: Path, name: str) -> None:
    with suppress(OSError):
        (folder / name).unlink(missing_ok=True)
        for parent in PurePosixPath(name).parents[:-1]:
            (folder / parent).rmdir()

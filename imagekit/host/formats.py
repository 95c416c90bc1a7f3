"""What kind of program a file is, from its first bytes. Nothing is run."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_MACHINES = {3: "i386", 40: "arm", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf")
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
# Of the file's header: the machine, and the place, entry size and length of the segment table.
_ELF_HEADER = struct.Struct("<18xH12xQ14xHH")
# Of a segment: its type, place and size.
_ELF_SEGMENT = struct.Struct("<I4xQ16xQ")
_LOADER_SEGMENT = 3
_LONGEST_PATH = 4096
_HEAD_SIZE = 16_384


@dataclass(frozen=True)
class Elf:
    machine: str
    # None if it is linked statically.
    loader: Path | None


@dataclass(frozen=True)
class Script:
    # The first line, after its `#!`.
    shebang: str
    # The start of the rest.
    body: str


@dataclass(frozen=True)
class Foreign:
    """No Linux container runs it."""

    what: str


def read_format(path: Path) -> Elf | Script | Foreign:
    with path.open("rb") as file:
        head = file.read(_HEAD_SIZE)
        if head.startswith(b"\x7fELF"):
            try:
                return _read_elf(file, head)
            except (struct.error, OSError, ValueError):
                return Foreign("a damaged or incomplete Linux binary")
    if head.startswith(b"#!"):
        shebang, _, body = os.fsdecode(head[2:]).partition("\n")
        return Script(shebang, body)
    if head.startswith(_MACH_O):
        return Foreign("a macOS binary")
    if head.startswith(b"MZ"):
        return Foreign("a Windows program")
    return Foreign("neither a binary nor a script whose first bytes are #!")


def _read_elf(file: BinaryIO, head: bytes) -> Elf:
    number, table, entry_size, entries = _ELF_HEADER.unpack_from(head)
    machine = _MACHINES.get(number, "another architecture")
    if not head.startswith(_ELF_64_LITTLE_ENDIAN):
        return Elf(machine, None)
    for index in range(entries):
        file.seek(table + index * entry_size)
        kind, place, size = _ELF_SEGMENT.unpack(file.read(_ELF_SEGMENT.size))
        if kind == _LOADER_SEGMENT:
            file.seek(place)
            loader = file.read(min(size, _LONGEST_PATH)).partition(b"\0")[0]
            return Elf(machine, Path(os.fsdecode(loader)))
    return Elf(machine, None)

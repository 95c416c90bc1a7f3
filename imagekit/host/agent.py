"""Mounts a program from this host into a container, as /opt/agents/NAME."""

import hashlib
import os
import shlex
import shutil
from pathlib import Path

from imagekit import contract
from imagekit.container import Mount
from imagekit.engine import Engine
from imagekit.errors import ImagekitError, InputError
from imagekit.files import write_whole
from imagekit.host.classify import CannotRunError, classify
from imagekit.host.target import Target
from imagekit.messages import warn


def host_agent_mounts(name: str, engine: Engine, image: str) -> list[Mount]:
    """The mounts that the host's command `name` needs to run in `image`, a local image."""
    if not name or "/" in name:
        raise InputError(f"'{name}' is not the name of a command.", "Give a name, such as claude.")
    found = shutil.which(name)
    if not found:
        raise ImagekitError(
            f"This host has no `{name}` on its PATH.",
            "Install it, or put its folder on PATH. A shell's alias or function does not count.",
        )
    try:
        program = classify(Path(found).absolute(), Target.of_image(engine, image))
    except CannotRunError as error:
        raise ImagekitError(
            f"This host's {name} cannot run in {image}: {error.cause}", error.next_step
        ) from error
    for warning in program.doubts:
        fix = f"{warning.next_step} {warning.mount}" if warning.mount else warning.next_step
        warn(f"this host's {name} {warning.cause} {fix}")

    override = f"{contract.OVERRIDES}/{name}"
    if not program.package:
        return [Mount(program.file, override), *program.needs]
    return [Mount(_shim(program.file), override), Mount.in_place(program.package), *program.needs]


def _shim(program: Path) -> Path:
    """Writes a script that runs `program`. A link would not do: the engine resolves it."""
    content = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    shim = cache / "imagekit" / "host-agents" / hashlib.sha256(content).hexdigest()[:16]
    # Another container may have it mounted.
    if not (os.access(shim, os.R_OK | os.X_OK) and shim.read_bytes() == content):
        write_whole(shim, content, 0o755)
    return shim

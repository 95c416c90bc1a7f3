"""Whether a program of this host runs in the image, and with which mounts."""

import shlex
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from imagekit.errors import ImagekitError
from imagekit.host import scripts
from imagekit.host.formats import Elf, Foreign, Script, read_format
from imagekit.host.mounts import (
    Mount,
    hops,
    installation_of,
    is_in_venv,
    is_too_wide,
    outermost,
    package_of,
)
from imagekit.host.target import Target

_USE_LINUX_BUILD = "Use its Linux build, or bake it in under `agents:` in the spec."
_USE_OWN_PYTHON = (
    "Install it with a Python of its own (`uv tool install --managed-python PACKAGE`),"
    " or bake it in under `agents:` in the spec."
)
# Each is one program that stands in for many, and chooses by the host's own configuration.
_DISPATCHERS = ("mise", "snap", "volta-shim")
_DEEPEST = 8


class CannotRunError(ImagekitError):
    """No mount would make it run. The cause completes the sentence "It cannot run: ..."."""


@dataclass(frozen=True)
class Program:
    # The file itself, past every link.
    file: Path
    # The folder that it must stay in. With none, it runs from anywhere.
    package: Path | None
    # What it needs besides its package: an interpreter, a loader.
    needs: tuple[Mount, ...]
    # What a script seems to use on the host. It is reported, and never mounted unasked.
    doubts: tuple[scripts.Doubt, ...]


def classify(path: Path, target: Target, neighbours: Collection[str] = ()) -> Program:
    """Raises CannotRunError. `neighbours` are the other commands in /opt/agents."""
    try:
        file = _real_file(path)
        needs = _Needs(target, neighbours)
        package = needs.of_program(file)
    except OSError as error:
        raise CannotRunError(
            f"{error.filename} cannot be read: {error.strerror}.", "Check its owner and mode."
        ) from error
    mounts = outermost(needs.mounts)
    besides = (mount for mount in mounts if not Path(mount.target).is_relative_to(package or file))
    return Program(file, package, tuple(besides), tuple(needs.doubts))


def _real_file(path: Path) -> Path:
    if not path.exists():
        raise CannotRunError(
            f"{path} leads to nothing, on this host too.", "Install it again, or remove the link."
        )
    file = path.resolve()
    if not file.is_file():
        raise CannotRunError(f"{file} is not a file.", "Put the program itself there.")
    is_dispatched = file.name in _DISPATCHERS and file.name != path.name
    if is_dispatched or file.parent.name == "shims":
        raise CannotRunError(
            "it is a version manager's shim, which chooses a program by this host's settings.",
            f"Use the program behind it, which `mise which {path.name}` or the like prints.",
        )
    if not file.stat().st_mode & 0o111:
        raise CannotRunError("it has no run bit.", f"Run: chmod a+rx {shlex.quote(str(file))}")
    return file


@dataclass
class _Needs:
    """Collects the mounts on the way from a program, through its interpreters, to a binary."""

    target: Target
    neighbours: Collection[str]
    mounts: list[Mount] = field(default_factory=list)
    doubts: list[scripts.Doubt] = field(default_factory=list)
    depth: int = 0

    def of_program(self, file: Path) -> Path | None:
        """Returns the program's package."""
        package = package_of(file) or scripts.checkout_of(file)
        if package:
            self._mount(package, f"it is a part of {package}", _USE_LINUX_BUILD)
        self._of_file(file)
        return package

    def _of_file(self, file: Path) -> None:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise CannotRunError("its scripts start each other in a circle.", "Install it again.")
        match read_format(file):
            case Foreign(what):
                raise CannotRunError(f"{file} is {what}.", _USE_LINUX_BUILD)
            case Elf() as binary:
                self._of_binary(file, binary)
            case Script() as script:
                self._of_script(file, script)

    def _of_binary(self, file: Path, binary: Elf) -> None:
        if binary.machine != self.target.machine:
            raise CannotRunError(
                f"{file} is built for {binary.machine}, and the image for {self.target.machine}.",
                f"Use its build for Linux on {self.target.machine}.",
            )
        if binary.loader == self.target.loader:
            self._check_libraries(file)
        elif loader := binary.loader:
            cause = f"{file} needs the loader {loader}"
            if "musl" in loader.name and is_too_wide(installation_of(loader)):
                raise CannotRunError(f"{cause}: it is built for musl.", "Use its build for glibc.")
            self._mount(installation_of(loader), cause, "Use its ordinary build for glibc.")

    def _check_libraries(self, file: Path) -> None:
        is_mounted = any(mount.covers(file) for mount in self.mounts)
        seen_at = file if is_mounted else Path("/mnt", file.name)
        mounts = outermost([*self.mounts, Mount(file.resolve(), str(seen_at))])
        if missing := self.target.missing_libraries(seen_at, mounts):
            raise CannotRunError(
                f"{file} needs {', '.join(missing)}, which the image lacks.",
                "Add the Debian package that has it to `packages:` in the spec, or use a static"
                " build.",
            )

    def _of_script(self, file: Path, script: Script) -> None:
        if script.shebang.endswith("\r"):
            raise CannotRunError(
                f"the first line of {file} ends in CRLF.", "Save it with LF line endings."
            )
        interpreter = scripts.interpreter(script)
        if interpreter.is_absolute():
            self._of_interpreter(interpreter)
        else:
            self._of_command(str(interpreter))
        if interpreter.name in scripts.SHELLS:
            self._of_wrapper(file, script)
        elif (folder := scripts.site_packages(file, script)) and not self._covers(folder):
            raise CannotRunError(f"it imports its code from {folder}.", _USE_OWN_PYTHON)

    def _of_wrapper(self, file: Path, script: Script) -> None:
        program = scripts.handed_over_to(script)
        if program and program.name.startswith("python"):
            self._of_interpreter(program)
        elif program and not self.target.has(program):
            real = _real_file(program)
            package = self.of_program(real)
            if package and not self._covers(program):
                raise CannotRunError(f"it starts the link {program}.", f"Make it start {real}.")
            self.mounts.append(Mount.in_place(program))
        self.doubts += scripts.doubts(script, is_in_place=self._covers(file))

    def _of_command(self, name: str) -> None:
        """An interpreter that `env` looks for on PATH."""
        if self.target.has_command(name) or name in self.neighbours:
            return
        found = shutil.which(name)
        file = _real_file(Path(found)) if found else None
        # Only one that is a single file, as bun and deno are, can be mounted under its name.
        if not file or any(file.parent.parent.glob(f"lib/{name}*")) or package_of(file):
            raise _no_interpreter(name)
        self._of_file(file)
        self.mounts.append(Mount(file, f"/usr/local/bin/{name}"))

    def _of_interpreter(self, interpreter: Path) -> None:
        if not self.target.has(interpreter) and not interpreter.exists():
            raise CannotRunError(
                f"its interpreter {interpreter} is missing, on this host too.", "Install it again."
            )
        for hop in hops(interpreter):
            if self.target.has(hop):
                self._check_venv(interpreter)
                return
            if is_too_wide(installation_of(hop)):
                self._check_venv(interpreter)
                raise _no_interpreter(str(hop))
            self.mounts.append(Mount.in_place(installation_of(hop)))
        self._of_file(hop)

    def _check_venv(self, python: Path) -> None:
        """A venv that falls to the image's Python finds its packages only if the versions agree."""
        library = python.parent.parent / "lib"
        if is_in_venv(python) and not (library / self.target.python).is_dir():
            made_for = ", ".join(folder.name for folder in library.glob("python*"))
            raise CannotRunError(
                f"its venv was made for this host's {made_for or 'Python'}, and the image has"
                f" {self.target.python}.",
                _USE_OWN_PYTHON,
            )

    def _mount(self, folder: Path, cause: str, next_step: str) -> None:
        if is_too_wide(folder):
            raise CannotRunError(f"{cause}, and {folder} is too much to mount.", next_step)
        if not folder.exists():
            raise CannotRunError(f"{cause}, which this host lacks too.", next_step)
        self.mounts.append(Mount.in_place(folder))

    def _covers(self, path: Path) -> bool:
        return any(mount.covers(path) for mount in self.mounts)


def _no_interpreter(name: str) -> CannotRunError:
    is_python = Path(name).name.startswith("python")
    return CannotRunError(
        f"the image lacks its interpreter {name}.",
        _USE_OWN_PYTHON if is_python else "Add its Debian package to `packages:` in the spec.",
    )

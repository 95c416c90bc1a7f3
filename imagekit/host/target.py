"""What the image offers to a program that is mounted into it."""

import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from imagekit import contract
from imagekit.engine import Engine
from imagekit.engine.process import Result
from imagekit.errors import ImagekitError
from imagekit.host.mounts import Mount

_GLIBC_LOADERS = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}
# What the contract's base has today.
_BASE_PYTHON = "python3.13"
_BASE_PROGRAMS = ("sh", "bash", "dash", "env", "perl", "node", "npm", "npx", _BASE_PYTHON)
_SURVEY = (
    "/bin/uname -m; /bin/readlink -f /usr/bin/python3;"
    f" printf '%s\\n' /usr/local/bin/* /usr/bin/* {contract.AGENTS_FOLDER}/*"
)
# How ldd reports a library, or a version of one, that it cannot find.
_NOT_FOUND = re.compile(r"^\s*(\S+) => not found|version `(\S+)' not found", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    machine: str
    # As a venv names its folder: python3.13.
    python: str
    programs: frozenset[Path]
    agents: tuple[str, ...]
    # None where there is no image to ask.
    source: tuple[Engine, str] | None = None

    @classmethod
    def assumed(cls, agents: Iterable[str], architecture: str | None = None) -> "Target":
        """What the contract promises, on the engine's architecture or else this host's."""
        name = architecture or platform.machine().lower()
        machine = {str(key): value for key, value in contract.MACHINES.items()}.get(name, name)
        programs = (Path("/usr/bin", program) for program in (*_BASE_PROGRAMS, *contract.COMMANDS))
        return cls(machine, _BASE_PYTHON, frozenset(programs), tuple(agents))

    @classmethod
    def of_image(cls, engine: Engine, image: str) -> "Target":
        result = _run(engine, image, (), "/bin/sh", "-c", _SURVEY)
        if result.returncode:
            raise ImagekitError(f"{image} does not start: {result.stderr.strip()}")
        machine, python, *lines = result.stdout.splitlines()
        paths = [Path(line) for line in lines if not line.endswith("*")]
        agents = [path for path in paths if path.is_relative_to(contract.AGENTS_FOLDER)]
        return cls(
            machine,
            Path(python).name,
            frozenset(paths).difference(agents),
            tuple(path.name for path in agents),
            (engine, image),
        )

    @property
    def loader(self) -> Path:
        return Path(_GLIBC_LOADERS.get(self.machine, ""))

    def has(self, program: Path) -> bool:
        # In Debian, /bin is a link to /usr/bin.
        is_in_bin = program.parent == Path("/bin")
        return (Path("/usr/bin", program.name) if is_in_bin else program) in self.programs

    def has_command(self, name: str) -> bool:
        return any(program.name == name for program in self.programs)

    def missing_libraries(self, binary: Path, mounts: Sequence[Mount]) -> list[str]:
        """What the image's loader cannot find for `binary`, which it lists but does not run."""
        if not self.source:
            return []
        result = _run(*self.source, mounts, "/usr/bin/ldd", str(binary))
        found = _NOT_FOUND.findall(result.stdout + result.stderr)
        return sorted({library or version for library, version in found})


def _run(engine: Engine, image: str, mounts: Sequence[Mount], program: str, *words: str) -> Result:
    options = ["--rm", "--pull=never", "--network=none", "--env=PATH=/usr/bin:/bin"]
    options += [f"--mount={mount.option()}" for mount in mounts]
    return engine.attempt("run", *options, f"--entrypoint={program}", "--", image, *words)

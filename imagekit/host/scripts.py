"""What a script's text gives away about the files that it needs."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from imagekit import contract
from imagekit.host.formats import Script
from imagekit.host.mounts import Mount, is_too_wide

SHELLS = ("sh", "bash", "dash", "zsh")

# A wrapper's last line, or the `'''exec'` with which pip and uv start a Python whose path is too
# long for a shebang or has a space in it.
_EXEC = re.compile(
    r"""^(?:'''exec'|exec) +(?:-a +\S+ +)?(?:'(/[^']+)'|"(/[^"$`]+)"|(/[^\s$`'";]+)\s)""",
    re.MULTILINE,
)
_IMPORT = re.compile(r"^\s*from (\w+)[\w.]* import ", re.MULTILINE)
_IN_HOME = re.compile(r"""(?:\$HOME|\$\{HOME\}|(?<![\w/])~)"?/([\w.@+/-]+)""")
_OWN_FOLDER = re.compile(r"dirname\b.*(\$0|\$\{0|BASH_SOURCE)|\$\{(0|BASH_SOURCE\S*)%/\*\}")
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


@dataclass(frozen=True)
class Doubt:
    cause: str
    next_step: str
    mount: Mount | None = None


def interpreter(script: Script) -> Path:
    """Its path, or the bare name that `env` will look for."""
    first, *rest = script.shebang.split() or ["/bin/sh"]
    if Path(first).name != "env":
        return Path(first)
    return Path(next((word for word in rest if word[0] != "-" and "=" not in word), first))


def handed_over_to(script: Script) -> Path | None:
    """The program that a shell script ends by becoming, if it names it in full."""
    match = _EXEC.search(script.body)
    return Path(match[1] or match[2] or match[3]) if match else None


def site_packages(file: Path, script: Script) -> Path | None:
    """The folder from which a script that pip installed takes its code."""
    for module in _IMPORT.findall(script.body):
        for pattern in (module, f"{module}.py"):
            for found in file.parent.parent.glob(f"lib/python3*/*-packages/{pattern}"):
                return found.parent
    return None


def checkout_of(file: Path) -> Path | None:
    """The npm project that lists `file` as a command, as after `npm link`."""
    for folder in file.parents:
        try:
            commands = json.loads((folder / "package.json").read_bytes())["bin"]
            paths = commands.values() if isinstance(commands, dict) else [commands]
            return folder if any(folder / path == file for path in paths) else None
        except (OSError, ValueError, LookupError, TypeError):
            continue
    return None


def doubts(script: Script, *, is_in_place: bool) -> list[Doubt]:
    """Where a shell script looks for files that the container has elsewhere, or not at all."""
    code = _COMMENT.sub("", script.body)
    found = [_in_home(path) for path in dict.fromkeys(_IN_HOME.findall(code))]
    if not is_in_place and _OWN_FOLDER.search(code):
        cause = f"looks for files beside itself, and its folder will be {contract.OVERRIDES}."
        found.append(Doubt(cause, "Mount those files too, or use the program that it starts."))
    return [doubt for doubt in found if doubt]


def _in_home(relative: str) -> Doubt | None:
    path = Path.home() / relative
    if not os.path.lexists(path) or is_too_wide(path):
        return None
    return Doubt(
        f"uses ~/{relative}, and the container's home is {contract.HOME}.",
        "If it needs that, mount it into that home:",
        Mount(path, f"{contract.HOME}/{relative.rstrip('/')}"),
    )

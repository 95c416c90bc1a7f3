"""What `open` takes from the host besides the repository."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from imagekit import contract
from imagekit.container import Mount
from imagekit.launch.values import mount_text
from imagekit.messages import printable, warn
from imagekit.workspace.repository import Repository, is_inside

_COLOURS = (
    "TERM",
    "COLORTERM",
    "COLORFGBG",
    "NO_COLOR",
    "FORCE_COLOR",
    "CLICOLOR",
    "CLICOLOR_FORCE",
)
_LOCAL_TIME = "/etc/localtime"

# Settings, hooks, skills and plugins are near the top of a state folder. Histories can be huge.
_LINK_DEPTH = 4
_NOT_SEARCHED = ("tmp", "node_modules", ".git")
# The image has its own.
_SYSTEM_FOLDERS = [Path(name) for name in ("/usr", "/bin", "/lib", "/dev", "/proc", "/sys")]
_MOST_LINKS_SHOWN = 10


def appearance(host: Mapping[str, str]) -> dict[str, str]:
    """The variables for the host's time zone and its terminal's colours."""
    variables = {name: host[name] for name in _COLOURS if name in host}
    zone = time_zone(host.get("TZ") or _LOCAL_TIME)
    return variables | ({"TZ": zone} if zone else {})


def time_zone(setting: str) -> str | None:
    """A value of TZ that means the same in the container. The host's may name a file."""
    if not (name := setting.removeprefix(":")).startswith("/"):
        return name
    if match := re.search(r"/zoneinfo[^/]*/(?:posix/)?(.+)", os.path.realpath(name)):
        return match[1]
    # A zone's file ends with its present rule, written as a value of TZ.
    with suppress(OSError):
        if rule := re.fullmatch(rb"(?s)TZif.*\n([!-~]+)\n", Path(name).read_bytes()):
            return rule[1].decode()
    return None


def git_location(repository: Repository, host: Mapping[str, str]) -> dict[str, str]:
    """The variables that name the repository, if the host's variables do."""
    if "GIT_DIR" not in host:
        return {}
    return {"GIT_DIR": str(repository.git_dir), "GIT_WORK_TREE": str(repository.top)}


def git_settings(repository: Repository, identity: Mapping[str, str]) -> list[tuple[str, str]]:
    """`identity` holds git's variables for the author, if the host has one."""
    settings = [
        # The container's user may not be the owner, as with `-e PUID` or Docker Desktop.
        ("safe.directory", str(repository.top)),
        ("safe.directory", f"{repository.top}/*"),
        # Otherwise `git gc` fails, because it cannot lock the other worktrees' reflogs.
        ("gc.reflogExpire", "never"),
        ("gc.reflogExpireUnreachable", "never"),
    ]
    if "GIT_AUTHOR_NAME" in identity:
        settings.append(("user.name", identity["GIT_AUTHOR_NAME"]))
        settings.append(("user.email", identity["GIT_AUTHOR_EMAIL"]))
    return settings


def at_host_paths(state: Mount) -> list[Mount]:
    """More mounts of an agent's state folder, for the settings that name it by its host path."""
    written = Path.home() / Path(state.target).relative_to(contract.HOME)
    return [replace(state, target=str(path)) for path in dict.fromkeys([written, state.source])]


def warn_of_links(state: Mount, targets: Sequence[str]) -> None:
    """Names the links that dangle in the container. An agent may have planted them."""
    mounted = list(map(Path, targets))
    lines = []
    for link in _links(state.source, _LINK_DEPTH):
        in_container = Path(state.target) / link.relative_to(state.source)
        target = Path(os.path.normpath(in_container.parent / link.readlink()))
        source = Path(os.path.realpath(link))
        if os.path.exists(source) and not is_inside(target, [*mounted, *_SYSTEM_FOLDERS]):  # noqa: PTH110
            option = shlex.quote(mount_text(Mount(source, str(target))))
            lines.append(printable(f"  {link}: --mount {option}"))
    if lines:
        more = [f"  and {len(lines) - _MOST_LINKS_SHOWN} more"] if lines[_MOST_LINKS_SHOWN:] else []
        title = f"links that lead out of {state.source} are not followed. If you made one, add:"
        warn("\n".join([title, *sorted(lines)[:_MOST_LINKS_SHOWN], *more]))


def _links(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield Path(entry)
            elif depth > 1 and entry.is_dir() and entry.name not in _NOT_SEARCHED:
                yield from _links(Path(entry), depth - 1)

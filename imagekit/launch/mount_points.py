"""Creates the mount points that a container needs in its home volume and in the host's folders.

The engine would create them as root. The container's own mount then hides each from its set-up, and
neither the user nor another container could write there.
"""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from imagekit import contract
from imagekit.container import Container, Hardening, IdMethod, Mount, Tmpfs, Volume, probe_container
from imagekit.engine import Engine
from imagekit.messages import note

_AnyMount = Mount | Volume | Tmpfs

# Its arguments are pairs of a path and a file's content. A folder's path ends with a slash. Each is
# created by the owner of the folder that it goes into.
_CREATE = """while path=$1 content=$2; [ $# != 0 ] && shift 2; do
    parent=$path; until [ -e "$parent" ]; do parent=${parent%/*}; done
    [ "$parent" != "$path" ] || continue
    /usr/sbin/gosu "$(stat -c %u:%g "$parent")" \\
        sh -c 'mkdir -p "${0%/*}"; [ -e "$0" ] || printf %s "$1" >"$0"' "$path" "$content"
done"""
_IS_LOCKED = 75
_BRIEFLY = ("--wait=5", f"--conflict-exit-code={_IS_LOCKED}")


def create_mount_points(engine: Engine, container: Container) -> None:
    """A failure is ignored, since it leaves the work to the engine."""
    for outer, paths in _needed(container).items():
        pairs = [word for path in paths for word in (path, _content_of(path))]
        # While a start re-owns the home, its top folder is root's. See templates/runtime/locks.sh.
        # A helper for another mount locks the image's own empty home, and so never waits.
        command = ("--shared", contract.HOME, "sh", "-c", _CREATE, "sh", *pairs)
        if _run_flock(engine, container, outer, *_BRIEFLY, *command) == _IS_LOCKED:
            note(f"Waiting while another container or command has {contract.HOME} locked.")
            _run_flock(engine, container, outer, *command)


def _run_flock(engine: Engine, container: Container, outer: _AnyMount, *arguments: str) -> int:
    is_keep_id = container.ids and container.ids.method is IdMethod.KEEP_ID
    helper = replace(
        probe_container(container.image, "/usr/bin/flock", *arguments),
        # The same user namespace as the agents' container, so that the ids mean the same.
        ids=container.ids if is_keep_id else None,
        hardening=Hardening(capabilities=("DAC_OVERRIDE", "SETGID", "SETUID")),
        mounts=[outer],
    )
    return engine.run(helper, "--user", "0:0").returncode


def _content_of(path: str) -> str:
    """A file's mount point outlasts the container, and an agent may refuse empty settings."""
    if not (path.startswith(f"{contract.HOME}/") and path.endswith((".json", ".yml", ".yaml"))):
        return ""
    # Imported on use, so that a plain `run` does not wait for it.
    from imagekit import catalogue

    # The launchers take a credential file with any content for a login.
    logins = {f"{contract.HOME}/{a.state.credential_file}" for a in catalogue.agents().values()}
    return "" if path in logins else "{}\n"


def _needed(container: Container) -> dict[_AnyMount, list[str]]:
    """For each mount that outlasts the container, the mount points in it that may be missing."""
    by_target = {PurePosixPath(mount.target): mount for mount in container.mounts}
    needed = defaultdict(list)
    for target, mount in by_target.items():
        # Another command has removed it since it was planned, and the engine will say so.
        if isinstance(mount, Mount) and not mount.source.exists():
            continue
        outer = next((by_target[parent] for parent in target.parents if parent in by_target), None)
        if isinstance(outer, Mount):
            on_host = outer.source / target.relative_to(outer.target)
            if outer.read_only or os.path.lexists(on_host):
                continue
        elif not outer or outer.target != contract.HOME:
            continue
        is_file = isinstance(mount, Mount) and mount.is_file()
        needed[outer].append(str(target) if is_file else f"{target}/")
    return needed

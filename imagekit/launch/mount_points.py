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

_AnyMount = Mount | Volume | Tmpfs

# Its arguments are paths, and those of folders end with a slash. Each is created by the owner of
# the folder that it goes into.
_CREATE = """for path; do
    parent=$path; until [ -e "$parent" ]; do parent=${parent%/*}; done
    [ "$parent" != "$path" ] || continue
    /usr/sbin/gosu "$(stat -c %u:%g "$parent")" \\
        sh -c 'mkdir -p "${0%/*}"; [ -e "$0" ] || touch "$0"' "$path"
done"""


def create_mount_points(engine: Engine, container: Container) -> None:
    """A failure is ignored, since it leaves the work to the engine."""
    for outer, paths in _needed(container).items():
        # While a start re-owns the home, its top folder is root's. See templates/runtime/locks.sh.
        # A helper for another mount locks the image's own empty home, and so never waits.
        command = ("--shared", contract.HOME, "sh", "-c", _CREATE, "sh", *paths)
        is_keep_id = container.ids and container.ids.method is IdMethod.KEEP_ID
        helper = replace(
            probe_container(container.image, "/usr/bin/flock", *command),
            # The same user namespace as the agents' container, so that the ids mean the same.
            ids=container.ids if is_keep_id else None,
            hardening=Hardening(capabilities=("DAC_OVERRIDE", "SETGID", "SETUID")),
            mounts=[outer],
        )
        engine.run(helper, "--user", "0:0")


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
        is_file = isinstance(mount, Mount) and not mount.source.is_dir()
        needed[outer].append(str(target) if is_file else f"{target}/")
    return needed

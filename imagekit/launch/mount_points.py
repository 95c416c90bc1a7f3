"""Creates the mount points that a container needs in its home volume.

The engine would create them as root. The container's own mount then hides each from its set-up, and
another container that shares the volume could not write that folder.
"""

from dataclasses import replace
from pathlib import PurePosixPath

from imagekit import contract
from imagekit.container import Container, Hardening, IdMethod, Mount, probe_container
from imagekit.engine import Engine

# Its arguments are paths, and those of folders end with a slash.
_CREATE = 'for path; do mkdir -p "${path%/*}"; [ -e "$path" ] || touch "$path"; done'
_AS_OWNER = f'exec /usr/sbin/gosu "$(stat -c %u:%g {contract.HOME})" sh -c "$0" sh "$@"'


def create_mount_points(engine: Engine, container: Container) -> None:
    """A failure is ignored, since it leaves the work to the engine."""
    below = {
        PurePosixPath(mount.target): isinstance(mount, Mount) and not mount.source.is_dir()
        for mount in container.mounts
        if mount.target.startswith(f"{contract.HOME}/")
    }
    paths = [
        str(target) if is_file else f"{target}/"
        for target, is_file in below.items()
        if below.keys().isdisjoint(target.parents)
    ]
    if not paths:
        return
    helper = replace(
        probe_container(container.image, "/bin/sh", "-c", _AS_OWNER, _CREATE, *paths),
        # The same user namespace as the agents' container, so that the ids mean the same.
        ids=container.ids if container.ids and container.ids.method is IdMethod.KEEP_ID else None,
        hardening=Hardening(capabilities=("SETGID", "SETUID")),
        mounts=[mount for mount in container.mounts if mount.target == contract.HOME],
    )
    engine.run(helper, "--user", "0:0")

"""The labels by which `exec .` and `allow` find a project's containers."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

# Each holds the `path_id` of a folder on the host.
WORKTREE = "imagekit.worktree"
PROJECT = "imagekit.project"
# Only on a gateway. The relay runs the same image, so that does not tell them apart.
GATEWAY_OF = "imagekit.gateway-of"
# Both sidecars have this label. Its value is the name of their volume.
SIDECAR = "imagekit.sidecar"
# Present if the workspace has the same path in the container as on the host.
IN_PLACE = "imagekit.in-place"
# Present if the workspace is the copy that `open --patch` made.
ON_A_COPY = "imagekit.on-a-copy"


def path_id(path: Path) -> str:
    """A name for `path` that is safe in a file's name and in an engine's filter."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def labels_of(worktree: Path, project: Path | None = None) -> dict[str, str]:
    return {WORKTREE: path_id(worktree), **({PROJECT: path_id(project)} if project else {})}


def is_sidecar(labels: Mapping[str, str]) -> bool:
    return SIDECAR in labels


def nearest_worktree(folder: Path) -> Path | None:
    """The nearest folder that has a `.git`. Git is not asked, so this costs no process."""
    return next(
        (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None
    )

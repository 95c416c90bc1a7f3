"""Advisory locks, with which commands take turns at what they share.

The kernel releases such a lock however its holder ends, so none is ever stale.
"""

import fcntl
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from imagekit.messages import note

# Not TMPDIR, which differs between the users who share an engine.
_SHARED_FOLDER = Path("/tmp")
_SILENT_SECONDS = 3

_held: ContextVar[tuple[int, ...]] = ContextVar("held_locks", default=())


def held_locks() -> tuple[int, ...]:
    """The file descriptors of this thread's locks. A process that inherits one holds it too."""
    return _held.get()


@contextmanager
def locked_path(path: Path, *, shared: bool = False, what: str = "") -> Iterator[None]:
    """Locks a folder or a file itself, which needs no lock file and no right to write.

    A thread may take its own lock again. Where there is no lock to be had, as on some network file
    systems, the work goes ahead without one.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            if not any(os.path.sameopenfile(descriptor, other) for other in held_locks()):
                _acquire(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX, what or str(path))
                stack.callback(_held.reset, _held.set((*held_locks(), descriptor)))
        yield


@contextmanager
def locked_name(name: str, *, shared: bool = False) -> Iterator[None]:
    """Locks something that is not a file, among all users of this machine."""
    with locked_path(_lock_file(name), shared=shared, what=name):
        yield


@contextmanager
def locked_fairly(name: str, *, shared: bool, what: str = "") -> Iterator[None]:
    """As `locked_name`, but whoever waits for the exclusive lock goes before later commands.

    `flock` alone grants a shared lock whenever it can, so overlapping holders could starve it.
    """
    with ExitStack() as stack:
        locked = partial(locked_path, shared=shared, what=what or name)
        stack.enter_context(locked(_lock_file(f"{name}'s queue")))
        if shared:
            stack.close()
        with locked(_lock_file(name)):
            yield


def _lock_file(name: str) -> Path:
    path = _SHARED_FOLDER / f"imagekit-{zlib.crc32(name.encode()):08x}.lock"
    with suppress(OSError):
        descriptor = os.open(path, os.O_CREAT | os.O_EXCL, 0o444)
        # Whatever the umask is, the next user must be able to open it.
        os.fchmod(descriptor, 0o444)
        os.close(descriptor)
    return path


def is_locked(path: Path) -> bool:
    """True also if that cannot be found out."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        finally:
            os.close(descriptor)
    return True


def _acquire(descriptor: int, operation: int, what: str) -> None:
    with suppress(BlockingIOError):
        return fcntl.flock(descriptor, operation | fcntl.LOCK_NB)
    notice = threading.Timer(_SILENT_SECONDS, note, [f"Waiting for a command that uses {what}."])
    notice.start()
    try:
        fcntl.flock(descriptor, operation)
    finally:
        notice.cancel()

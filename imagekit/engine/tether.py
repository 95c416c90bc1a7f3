"""Containers that end when this process does, however it ends.

Such a container's command waits for the end of its stdin, which is a pipe from this process.
"""

import os
import select
import subprocess
import tempfile
import time
from collections.abc import Sequence

from imagekit.container import Container
from imagekit.engine.base import Engine
from imagekit.engine.process import Result

_READY = "tethered"
# The command of a container that only waits.
IDLE = ("/bin/sh", "-c", f"echo {_READY}; exec /bin/cat")
# Put before another command, so that `wait_until_idle` can wait for that one's start too.
ANNOUNCE = ("/bin/sh", "-c", f'echo {_READY}; exec "$@"', "sh")


class Tethered:
    def __init__(self, engine: Engine, container: Container, name: str, *options: str) -> None:
        self.name = name
        self._engine = engine
        # A file, not a pipe: nobody reads it while the container runs, and a pipe would fill up.
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as this process
        command = [engine.program, "run", "--rm", "--interactive", f"--name={name}", *options]
        command += [*engine.run_options(container), "--", container.image, *container.command]
        self._client = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr, bufsize=0
        )

    def wait_until_idle(self, seconds: float) -> bool:
        """Whether `IDLE` or `ANNOUNCE` has run. False if the container ended or took too long."""
        deadline, seen, stdout = time.monotonic() + seconds, b"", self._client.stdout
        while stdout and _READY.encode() not in seen:
            if not select.select([stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
                return False
            if not (chunk := os.read(stdout.fileno(), 4096)):
                self._client.wait()
                return False
            seen = seen[-len(_READY) :] + chunk
        return True

    def release(self) -> None:
        """Ends an idle container before this process ends. It does not wait for that."""
        if self._client.stdin:
            self._client.stdin.close()

    def status(self, wait_seconds: float = 0) -> int | None:
        """The container's exit status, or None until it has ended and been removed."""
        try:
            return self._client.wait(wait_seconds)
        except subprocess.TimeoutExpired:
            return None

    def status_if_ended(self, removal_seconds: float) -> int | None:
        """Like `status`, but a container that has ended gets time for its removal.

        A busy engine can delay the removal for over a minute.
        """
        container = self._engine.container(self.name)
        return self.status(0 if container and container.running else removal_seconds)

    def stderr(self) -> str:
        return os.pread(self._stderr.fileno(), 1_000_000, 0).decode(errors="replace")


def attempt_within(seconds: float, argv: Sequence[str], stdin: str = "") -> Result:
    """Like `process.attempt`. After `seconds`, the exit status is 124, as timeout(1) has it."""
    try:
        return subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return Result(argv, 124, "", f"no end after {seconds:.0f} seconds")

"""Starting programs. No argument goes through a shell, and no program outlives imagekit."""

import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, NoReturn

from imagekit.engine.reaper import hand_over_reapers, reaping, run_command
from imagekit.errors import ImagekitError

Result = subprocess.CompletedProcess[str]

# The exit status of a container or a command that SIGKILL ended.
KILLED = 137

_FORWARDED = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
# How long a program gets to pass on SIGHUP after its terminal has closed.
_HANG_UP_SECONDS = 2


class MissingProgramError(ImagekitError):
    def __init__(self, program: str) -> None:
        super().__init__(
            f"The program `{program}` was not found.", "Install it, or put it on PATH."
        )


@contextmanager
def _starting(argv: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingProgramError(argv[0]) from error


@contextmanager
def _child(
    argv: Sequence[str], ending: signal.Signals, **options: Any
) -> Iterator[subprocess.Popen[str]]:
    """A running program. It gets `ending` if the block fails, or if this process is killed."""
    with _starting(argv):
        child = subprocess.Popen(argv, encoding="utf-8", errors="replace", **options)
    kill = run_command("kill", "-s", ending.name.removeprefix("SIG"), str(child.pid))
    with child, reaping(kill) as reaper:
        try:
            yield child
        except BaseException:
            child.send_signal(ending)
            raise
        finally:
            reaper.is_cancelled = True


def attempt(
    argv: Sequence[str], *, stdin: str = "", env: Mapping[str, str] | None = None
) -> Result:
    """Run to the end, whatever the exit status. `env` adds to this process's environment."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with _child(argv, signal.SIGKILL, env={**os.environ, **(env or {})}, **pipes) as child:
        stdout, stderr = child.communicate(stdin)
    return Result(argv, child.returncode, stdout, stderr)


def output(argv: Sequence[str], *, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """The program's stdout. If it fails, the error holds its output."""
    result = attempt(argv, stdin=stdin, env=env)
    if result.returncode:
        message = (result.stderr or result.stdout).strip()
        raise ImagekitError(f"`{' '.join(argv[:2])}` failed: {message}")
    return result.stdout.strip()


def stream(
    argv: Sequence[str], on_line: Callable[[str], None], *, env: Mapping[str, str] | None = None
) -> int:
    """Run to the end, handing over each line of stdout and stderr as it comes."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with _child(argv, signal.SIGTERM, env={**os.environ, **(env or {})}, **streams) as child:
        for line in child.stdout or ():
            on_line(line.rstrip())
        child.wait()
    return child.returncode


def read_until(argv: Sequence[str], last_line: str, *, stdin: str = "") -> list[str]:
    """The lines of stdout and stderr, up to `last_line` or the end. The program is then killed."""
    lines = []
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with _child(argv, signal.SIGKILL, **streams) as child:
        with suppress(BrokenPipeError), child.stdin or io.StringIO() as pipe:
            pipe.write(stdin)
        for line in child.stdout or ():
            lines.append(line.rstrip())
            if lines[-1] == last_line:
                break
        child.kill()
    return lines


@contextmanager
def inherited_file(text: str) -> Iterator[str]:
    """A path to `text` for the program of `become` or `attend`. The file has no name on disk."""
    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.seek(0)
        os.set_inheritable(file.fileno(), True)
        yield f"/dev/fd/{file.fileno()}"


def become(argv: Sequence[str]) -> NoReturn:
    """Replace this process, so that streams, signals and the exit status are the program's."""
    sys.stdout.flush()
    hand_over_reapers()
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with _starting(argv):
        os.execvp(argv[0], list(argv))


def attend(argv: Sequence[str], forward: Callable[[str], bool], *, on_terminal: bool) -> int:
    """Run with this process's streams, handing each signal's name to `forward`.

    A signal that `forward` could not deliver goes to the program itself.
    """
    # The program gets its own session, or Ctrl-C would end it before the signal is forwarded.
    with _child(argv, signal.SIGKILL, close_fds=False, start_new_session=not on_terminal) as child:

        def handle(number: int, _frame: FrameType | None) -> None:
            if on_terminal and not os.isatty(0):
                # An engine's client would wait for ever for a command that ignores SIGHUP.
                timer = threading.Timer(_HANG_UP_SECONDS, child.kill)
                timer.daemon = True
                timer.start()
            if not forward(signal.Signals(number).name.removeprefix("SIG")):
                child.send_signal(number)

        with _handling_signals(handle):
            status = child.wait()
    return status if status >= 0 else 128 - status


@contextmanager
def _handling_signals(handle: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    previous = {number: signal.signal(number, handle) for number in _FORWARDED}
    # Under nohup, SIGHUP stays ignored and is not forwarded.
    if previous[signal.SIGHUP] == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

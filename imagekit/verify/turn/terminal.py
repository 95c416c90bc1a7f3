"""Starts an agent's terminal UI on a pseudo-terminal, and sees whether it waits for the keyboard.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import os
import select
import signal
import subprocess
import termios
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# A UI asks for the cursor's position and the terminal's kind, and may wait for the answers.
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
# An agent may also read keys for a moment before it gives up.
_STEADY_SECONDS = 3
# A later version may show none of the recipe's texts, so a UI that outlasts this has loaded too.
_LOADING_SECONDS = 30


def try_ui(
    command: Sequence[str],
    env: Mapping[str, str],
    folder: Path,
    ready: str,
    time_limit: float,
    loaded: Sequence[str] = (),
    crashed: Sequence[str] = (),
) -> tuple[str | None, str]:
    """Why the UI failed, if it did, and what it printed. A recipe's `ui` has the texts."""
    keyboard, screen = os.openpty()
    termios.tcsetwinsize(screen, (40, 120))
    agent = subprocess.Popen(
        ["/usr/bin/setsid", "--ctty", *command],
        cwd=folder,
        env={**env, "PWD": str(folder)},
        stdin=screen,
        stdout=screen,
        stderr=screen,
    )
    try:
        texts, steady = (loaded, _LOADING_SECONDS) if loaded else ([ready], _STEADY_SECONDS)
        texts = [*texts, *crashed]
        printed = _watch(agent, keyboard, texts, steady, time_limit).decode(errors="replace")
        if agent.poll() is not None:
            return f"its terminal UI ended at once (exit status {agent.returncode})", printed
        if any(text in printed for text in crashed):
            return "its terminal UI crashed", printed
        if not printed.strip():
            return f"its terminal UI showed nothing in {time_limit:g} seconds", printed
        return None, printed
    finally:
        with suppress(ProcessLookupError):
            os.killpg(agent.pid, signal.SIGKILL)
        agent.wait()
        os.close(keyboard)
        os.close(screen)


def _watch(
    agent: "subprocess.Popen[bytes]",
    keyboard: int,
    texts: Sequence[str],
    steady: float,
    seconds: float,
) -> bytes:
    """Its first screen may be a question, with none of `texts`. It then still reads keys."""
    printed, now = b"", time.monotonic()
    deadline, last_read_lines = now + seconds, now
    while (now := time.monotonic()) < deadline:
        if any(text.encode() in printed for text in texts):
            break
        if select.select([keyboard], [], [], 0.1)[0]:
            printed += (chunk := os.read(keyboard, 65536))
            os.write(keyboard, b"".join(_ANSWERS[query] for query in _ANSWERS if query in chunk))
        elif agent.poll() is not None:
            break
        if termios.tcgetattr(keyboard)[3] & termios.ICANON:
            last_read_lines = now
        elif printed.strip() and now - last_read_lines > steady:
            break
    return printed

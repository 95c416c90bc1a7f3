"""Runs an agent with no terminal, and ends all that it started.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# An agent waits for npm to fetch a plugin or an MCP server, and with no network npm tries for long.
NO_RETRIES = {"npm_config_fetch_retries": "0", "NPM_CONFIG_FETCH_RETRIES": "0"}


def run_agent(
    command: Sequence[str],
    env: Mapping[str, str],
    folder: Path,
    output: Path,
    time_limit: float,
    stop: threading.Event,
) -> int | None:
    """The agent's exit status, or None if time ran out or `stop` was set before it ended."""
    # Output goes to a file, since a process that the agent leaves behind would hold a pipe open.
    with output.open("wb") as file:
        agent = subprocess.Popen(
            command,
            cwd=folder,
            env={**env, "PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )

    def stop_when_it_ends() -> None:
        agent.wait()
        stop.set()

    threading.Thread(target=stop_when_it_ends).start()
    try:
        stop.wait(time_limit)
        return agent.returncode
    finally:
        with suppress(ProcessLookupError):
            os.killpg(agent.pid, signal.SIGKILL)
        agent.wait()

"""Makes two commands meet at a chosen moment, with no timing."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.support.commands import IMAGEKIT, write_script
from tests.support.containers import wait_until


def docker_with(folder, subcommand, before=":", after=":"):
    """Variables with which the real `docker SUBCOMMAND` runs between two shell commands."""
    real = shutil.which("docker")
    script = f"""#!/bin/bash
        docker() {{ {real} "$@"; }}
        [[ "$*" == {subcommand.replace(" ", "?")}* ]] || exec {real} "$@"
        {{ {before}; }} >&2
        docker "$@"; status=$?
        {{ {after}; }} >&2
        exit $status
    """
    return {"PATH": f"{write_script(folder / 'bin/docker', script).parent}:{os.environ['PATH']}"}


def with_slow_removal(folder):
    """Variables with which a tethered container's client ends late, as on a busy engine."""
    return docker_with(folder, "run --rm --interactive --name=", after="sleep 40")


@contextmanager
def in_background(*arguments, cwd, env=None):
    """imagekit in a process group of its own, as a shell's job is."""
    merged = {**os.environ, **(env or {})}
    with subprocess.Popen(
        [*IMAGEKIT, *map(str, arguments)],
        cwd=cwd,
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def succeeds(child):
    stdout, stderr = child.communicate(timeout=600)
    assert child.returncode == 0, stderr
    return stdout


@contextmanager
def interrupted_at(moment, folder, *arguments, cwd, env=None):
    """Sends Ctrl-C just before `docker MOMENT`, and runs the block once imagekit has ended."""
    pause = f"[ -e {folder}/paused ] || {{ touch {folder}/paused; sleep 3; }}"
    env = (env or {}) | docker_with(folder, moment, before=pause)
    with in_background(*arguments, cwd=cwd, env=env) as child:
        wait_until((folder / "paused").exists, moment, seconds=300)
        os.killpg(child.pid, signal.SIGINT)
        child.communicate(timeout=120)
        assert child.returncode != 0
        yield

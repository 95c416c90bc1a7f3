"""How long containers and agents take to start."""

import json
import statistics
from functools import partial

from benchmarks.timing import medians
from imagekit import catalogue, contract
from tests.support.commands import docker

# Timed inside the container, so that `docker exec` does not drown a difference of milliseconds.
_TIMER = """
import json, os, statistics, subprocess, sys, time
runs, *command = sys.argv[1:]
stdin = os.openpty()[1] if os.environ.get("ON_TERMINAL") else subprocess.DEVNULL
def once():
    began = time.perf_counter()
    subprocess.run(command, stdin=stdin, capture_output=True, check=True)
    return time.perf_counter() - began
once()
print(json.dumps(statistics.median(once() for _ in range(int(runs)))))
"""


def agent_starts(plain, kit):
    """Each agent's `--version` after its first run, started as root, as `docker exec` does."""
    run = ("run", "-d", "--rm", "--pull=never", "--network=none")
    containers = [docker(*run, image, "sleep", "infinity").stdout.strip() for image in (plain, kit)]

    def in_turns(agent, *options):
        """The containers take turns, so that drift hits both alike."""
        command = ("python3", "-c", _TIMER, "3", agent, "--version")
        rounds = [
            [json.loads(docker("exec", *options, name, *command).stdout) for name in containers]
            for _ in range(3)
        ]
        return map(statistics.median, zip(*rounds, strict=True))

    try:
        for agent in catalogue.agents():
            yield f"`{agent} --version`, second run", *in_turns(agent)
        on_terminal = in_turns("gemini", "-e=ON_TERMINAL=1")
        yield "`gemini --version`, second run, on a terminal", *on_terminal
    finally:
        docker("rm", "--force", *containers)


def container_starts(image, folder):
    """`docker run IMAGE true` against the same with `--entrypoint true`."""
    for group in range(100):
        (folder / str(group)).mkdir(parents=True)
        for number in range(1000):
            (folder / str(group) / str(number)).touch()
    mount = f"-v={folder}:{contract.HOME}/.claude"
    cases = {
        "Container start": [],
        "Container start, a changed `PUID`": ["-e=PUID=4242"],
        "Container start, a 100,000-file mount": [mount],
        "Container start, that mount and a changed `PUID`": [mount, "-e=PUID=4242"],
    }
    folder.chmod(0o777)
    for name, options in cases.items():
        run = partial(docker, "run", "--rm", "--pull=never", *options)
        bare, whole = partial(run, "--entrypoint=true", image), partial(run, image, "true")
        yield name, *medians([bare, whole], runs=30)

"""Prints the tables of docs/performance.md. `make benchmark` runs it."""

import compileall
import os
import shlex
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks import images, starts
from benchmarks.recipes import Kit, Plain
from benchmarks.timing import medians
from tests.support.commands import ROOT, run
from tests.support.registry import serve_registry


@contextmanager
def own_engine():
    """Cold builds and pulls need an engine that may be emptied, so never the user's own."""
    engine, store = ROOT / "tests/offline/engine", {"OFFLINE_STORE": "benchmark"}
    try:
        for line in run(engine, "up", env=store).stdout.splitlines():
            name, _, value = shlex.split(line)[1].partition("=")
            os.environ[name] = value
        yield
    finally:
        run(engine, "down", env=store)


def row(name, theirs, ours):
    def shown(value):
        if isinstance(value, int):
            return f"{value / 1e6:.0f} MB"
        return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.{2 if value < 10 else 0}f} s"

    print(f"| {name} | {shown(theirs)} | {shown(ours)} | {ours / theirs:.2f}x |", flush=True)


def builds_and_starts(plain, kit, scratch):
    row("Cold build until it runs", *map(images.cold_build_time, (plain, kit)))
    row("Rebuild with no change", *medians([kit.build_bare, kit.build], runs=9))
    for figures in starts.agent_starts(plain.tag, kit.tag):
        row(*figures)
    for figures in starts.container_starts(kit.tag, scratch / "many-files"):
        row(*figures)


def updates_and_pulls(plain, kit, scratch):
    with serve_registry(scratch / "registry") as registry:
        theirs = images.update_figures(plain, "plain", registry)
        ours = images.update_figures(kit, "kit", registry)
        for name in ours:
            row(name, theirs[name], ours[name])
        pulls = (images.pull_time(f"{registry.host}/{name}:after") for name in ("plain", "kit"))
        row("Pull and unpack, from a loopback registry", *pulls)


PARTS = {"builds": builds_and_starts, "pulls": updates_and_pulls}


def main(parts):
    # As pip does when it installs a wheel.
    compileall.compile_dir(ROOT / "imagekit", quiet=1)
    print("| Measure | Baseline | imagekit | Ratio |\n|---|---|---|---|")
    for part in parts:
        with own_engine(), tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            plain, kit = Plain(scratch / "plain"), Kit(scratch / "kit")
            plain.folder.mkdir()
            kit.folder.mkdir()
            images.empty_the_engine()
            PARTS[part](plain, kit, scratch)


if __name__ == "__main__":
    if os.geteuid() != 0:
        sys.exit("The benchmark starts a Docker engine of its own, which needs root on Debian.")
    if not set(sys.argv[1:]) <= PARTS.keys():
        sys.exit(f"usage: python -m benchmarks [{' | '.join(PARTS)}]")
    main(sys.argv[1:] or PARTS)

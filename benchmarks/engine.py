"""Cold builds and pulls need an engine that may be emptied, so never the user's own."""

import os
import shlex
from contextlib import contextmanager

from tests.support.commands import ROOT, run

_ENGINE = ROOT / "tests/offline/engine"
_STORE = {"OFFLINE_STORE": "benchmark"}


@contextmanager
def empty_engine(*, pigz=True):
    """It holds the base alone. With `pigz`, it unpacks gzip with that program if installed."""
    # A run that was killed leaves its images.
    run(_ENGINE, "discard", env=_STORE)
    try:
        settings = {**_STORE, "CONTAINERD_DISABLE_PIGZ": str(not pigz).lower()}
        for line in run(_ENGINE, "up", env=settings).stdout.splitlines():
            name, _, value = shlex.split(line)[1].partition("=")
            os.environ[name] = value
        os.sync()
        yield
    finally:
        run(_ENGINE, "discard", env=_STORE)

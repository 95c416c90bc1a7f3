"""Progress and warnings. They go to stderr, so that stdout holds results alone."""

import sys


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"warning: {text}")

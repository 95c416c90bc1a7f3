"""Expected failures. The library raises them; the CLI prints them, once, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class ImagekitError(Exception):
    """The work or a check failed."""

    exit_status = 1

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause}\n{self.next_step}".rstrip()


class InputError(ImagekitError):
    """Bad usage or bad input."""

    exit_status = 2


def did_you_mean(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid word nearest to `word`, and then all of them."""
    choices = list(valid)
    nearest = get_close_matches(word.lower()[:100], choices, n=1, cutoff=0)
    if not nearest:
        return "There is none to choose from."
    return f"Did you mean '{nearest[0]}'? Valid: {', '.join(choices)}."

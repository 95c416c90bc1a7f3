"""An option that suits an agent's session, such as --model, may be refused before a subcommand."""

import re
from collections.abc import Iterator, Sequence

from imagekit.catalogue.turn import Turn
from imagekit.verify.suite.subject import Subject

_SECONDS = 60


def doubts_of_a_subcommand(
    subject: Subject, container: str, recipe: Turn, start: Sequence[str], bypass: Sequence[str]
) -> Iterator[str]:
    """`start` runs the agent through a team's hook or alias, and `bypass` runs it without that."""
    if not (subcommand := recipe.subcommand):
        return

    def answers(command: Sequence[str]) -> bool:
        seconds = subject.allowing_for_emulation(_SECONDS)
        result = subject.execute(container, *command, *subcommand.arguments, seconds=seconds)
        return bool(re.search(subcommand.answer, result.stdout + result.stderr))

    # Another version of the agent may lack the subcommand, or answer in other words.
    if not answers(start) and answers(bypass):
        yield f"cannot run a subcommand such as `{' '.join(subcommand.arguments)}`"

"""Aliases and shell functions with the name of an agent, which a user's shell runs in its place."""

import re
from collections.abc import Iterator
from functools import partial

import pytest

from imagekit.catalogue.turn import Turn
from imagekit.verify.suite.failures import describe, fail
from imagekit.verify.suite.launcher import start_command
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.work import (
    failure_of_all,
    recipe_of,
    run_turn,
    turn_seconds,
    without_model,
)
from imagekit.verify.turn import turn_command

# In a folder and a home of its own, with no key. An agent that accepts its options may then wait.
_START_ALONE = """cd "$(mktemp --directory --tmpdir=/tmp)" || exit
HOME=$PWD timeout --signal=KILL "$0" bash -lic "$1" </dev/null >output 2>&1
status=$?; cat output; exit $status"""
_START_SECONDS = 20
# opencode prints only its usage.
_USAGE_ERROR = re.compile(
    r"(?im)(unknown|unrecognized|unexpected) (option|argument)|invalid (choice|value)|^Positionals:"
)
_CHOOSES_A_MODEL = re.compile(r" (--model|-m)[ =]")
# An interactive bash prints these when it has no terminal.
_SHELLS_WARNING = re.compile(r"(?m)^(bash: .*(job control|process group).*|logout)$")
_LONGEST_CAUSE = 300


@pytest.mark.slow
@pytest.mark.clause("aliases")
def check_aliases_and_functions_still_start_their_agents(subject: Subject) -> str:
    if not subject.is_customized or not subject.manifest.agents:
        pytest.skip("no start-up file of a team's could hide an agent")
    defined = subject.as_agent("bash", "-lic", "alias; declare -f").stdout
    notes: list[str] = []
    for agent in subject.manifest.agents:
        name = re.escape(agent)
        if found := re.search(rf"(?m)^(alias {name}=.*|{name} \(\) *\n(.*\n)*?}})", defined):
            notes += _doubts(subject, agent, found[0])
    return "; ".join(f"note: {note}" for note in notes)


def _doubts(subject: Subject, agent: str, definition: str) -> Iterator[str]:
    # Most agents print their version whatever other options they get, so this starts it.
    seconds = str(subject.allowing_for_emulation(_START_SECONDS))
    result = subject.as_agent("sh", "-c", _START_ALONE, seconds, agent)
    is_alias = definition.startswith("alias ")
    what = f"the {'alias' if is_alias else 'function'} {agent}"
    if result.returncode and _USAGE_ERROR.search(result.stdout):
        fail(what, f"options that {agent} accepts", describe(result))

    recipe = recipe_of(agent, subject.manifest.agents[agent])
    if isinstance(recipe, Turn):
        yield from (f"{what} {caution}" for caution in recipe.cautions_about(definition))
    # These are no failures, because the definition may need a network, a key or a mounted file.
    if subject.as_agent("bash", "-lic", start_command(agent)).returncode:
        yield f"an interactive bash redefines {agent}, which then fails"
    elif isinstance(recipe, Turn) and not subject.quick:
        # Two turns of one agent must not share a home.
        turn = partial(_turn_in_a_shell, subject, subject.start(**subject.as_in_compose))
        forms = without_model(recipe) if _CHOOSES_A_MODEL.search(definition) else [recipe]
        failure = failure_of_all(forms, partial(turn, agent))
        # The start-up files may also point the agent at another provider than the mock.
        if failure and not turn(f"command {agent}", recipe):
            cause = " ".join(_SHELLS_WARNING.sub("", failure).split())[:_LONGEST_CAUSE]
            yield f"a turn fails through {what}: {cause}"


def _turn_in_a_shell(subject: Subject, container: str, start: str, recipe: Turn) -> str | None:
    """Why the turn failed, if it did. `start` is what a user types before the arguments."""
    # A recipe's texts are templates, in which a dollar sign is doubled.
    arguments = ("-lic", f'{start} "$$@"', "bash", *recipe.headless)
    in_shell = recipe.model_copy(update={"headless": arguments, "settings_check": None})
    command = turn_command("bash", in_shell, time_limit=turn_seconds(subject))
    return run_turn(subject, container, command)

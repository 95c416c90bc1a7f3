"""Aliases and shell functions with the name of an agent, which a user's shell runs in its place."""

import re
from collections.abc import Iterator
from functools import partial

import pytest

from imagekit import contract
from imagekit.catalogue.turn import Turn
from imagekit.engine.process import Result
from imagekit.verify.suite.failures import describe, fail
from imagekit.verify.suite.launcher import start_command
from imagekit.verify.suite.stand_in import GIVE_PROMPT, PROMPT, install_stand_in
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.work import (
    failure_of_all,
    recipe_of,
    run_turn,
    turn_seconds,
    without_model,
)
from imagekit.verify.turn import turn_command

# Options of bash. A login shell reads the profiles, and the image's default shell ~/.bashrc.
_SHELLS = ("-lic", "-ic")
# With no prompt and no key. An agent that accepts its options may then wait.
_START_ALONE = """cd "$(mktemp --directory --tmpdir=/tmp)" || exit
timeout --signal=KILL "$0" bash "$1" "$2" </dev/null >output 2>&1
status=$?; cat output; exit $status"""
_START_SECONDS = 20
# opencode prints only its usage.
_USAGE_ERROR = re.compile(
    r"(?im)(?:(?:unknown|unrecognized|unexpected) (?:option|argument)"
    r"|invalid (?:choice|value)|^Positionals:).*"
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
    # Both shells often have the same definition, so notes that differ only in their cause are one.
    notes: dict[str, str] = {}
    for shell in _SHELLS:
        defined = _definitions(subject, shell)
        for agent in subject.manifest.agents:
            name = re.escape(agent)
            if found := re.search(rf"(?m)^(alias {name}=.*|{name} \(\) *\n(.*\n)*?}})", defined):
                for note in _doubts(subject, shell, agent, found[0]):
                    notes.setdefault(note.partition(":")[0], note)
    return "; ".join(f"note: {note}" for note in notes.values())


def _definitions(subject: Subject, shell: str) -> str:
    """Lists aliases and functions twice, with a terminal and without one.

    A start-up file may define some only on a terminal, or stop there to wait for the user.
    """
    command = (contract.AS_AGENT, "bash", shell, "alias; declare -f")
    seconds = subject.allowing_for_emulation(_START_SECONDS)
    on_terminal = subject.on_terminal(subject.session, *command, seconds=seconds)
    plain = subject.execute(subject.session, *command)
    return f"{plain.stdout}\n{on_terminal.stdout}".replace("\r", "")


def _doubts(subject: Subject, shell: str, agent: str, definition: str) -> Iterator[str]:
    what = f"the {'alias' if definition.startswith('alias ') else 'function'} {agent}"
    # Two runs of one agent must not share a home.
    with_agent, with_stand_in = subject.start(**subject.as_in_compose), subject.start()
    token = install_stand_in(subject, with_stand_in, agent)

    # Most agents print their version whatever other options they get, so this starts it.
    result = _start_alone(subject, with_agent, shell, agent)
    if result.returncode and (errors := set(_USAGE_ERROR.findall(result.stdout))):
        # The stand-in accepts any option, so an error that remains is another program's.
        others = _start_alone(subject, with_stand_in, shell, agent).stdout
        if errors - set(_USAGE_ERROR.findall(others)):
            fail(what, f"options that {agent} accepts", describe(result))

    recipe = recipe_of(agent, subject.manifest.agents[agent])
    if isinstance(recipe, Turn):
        yield from (f"{what} {caution}" for caution in recipe.cautions_about(definition))
    # These are no failures, because the definition may need a network, a key or a mounted file.
    if subject.as_agent("bash", shell, start_command(agent)).returncode:
        yield f"an interactive bash redefines {agent}, which then fails"
        return
    lost_by = partial(_lost_on_a_terminal, subject, with_stand_in, shell, token)
    # What is lost without the definition too is the `wrap` hook's doing, which has its own clause.
    if (lost := lost_by(agent)) and (lost := lost - lost_by(f"command {agent}")):
        yield f"{what} does not pass on {' or '.join(sorted(lost))}"
    if isinstance(recipe, Turn) and not subject.quick:
        turn = partial(_turn_in_a_shell, subject, with_agent, shell)
        forms = without_model(recipe) if _CHOOSES_A_MODEL.search(definition) else [recipe]
        failure = failure_of_all(forms, partial(turn, agent))
        # The start-up files may also point the agent at another provider than the mock.
        if failure and not failure_of_all([recipe], partial(turn, f"command {agent}")):
            cause = " ".join(_SHELLS_WARNING.sub("", failure).split())[:_LONGEST_CAUSE]
            yield f"a turn fails through {what}: {cause}"


def _start_alone(subject: Subject, container: str, shell: str, agent: str) -> Result:
    seconds = str(subject.allowing_for_emulation(_START_SECONDS))
    command = ("sh", "-c", _START_ALONE, seconds, shell, agent)
    return subject.execute(container, contract.AS_AGENT, *command)


def _lost_on_a_terminal(
    subject: Subject, container: str, shell: str, token: str, start: str
) -> set[str]:
    """What does not reach the stand-in, or come back from it, when a user types `start`."""
    # In a subshell, since the definition may end in `exec`.
    script = f'typed() ( {start} "$@" )\ntyped\n'
    script += GIVE_PROMPT.format(agent="typed", flag="", token=token)
    command = (contract.AS_AGENT, "bash", shell, script, "bash", PROMPT + token)
    seconds = subject.allowing_for_emulation(_START_SECONDS)
    # A terminal adds carriage returns.
    seen = subject.on_terminal(container, *command, seconds=seconds).stdout.replace("\r", "")
    was_reached = f"prompt-{token}]" in seen or f"[{token} terminal]" in seen
    # The definition may ask for a key first, or wait for the user's answer.
    if not was_reached or f"[{token} status " not in seen:
        return set()
    marks = {
        "a prompt unchanged": f"{PROMPT}{token}]",
        "the terminal": f"[{token} terminal]",
        "the exit status": f"[{token} status 7]",
    }
    return {name for name, mark in marks.items() if mark not in seen}


def _turn_in_a_shell(
    subject: Subject, container: str, shell: str, start: str, recipe: Turn
) -> str | None:
    """Why the turn failed, if it did. `start` is what a user types before the arguments."""
    # A recipe's texts are templates, in which a dollar sign is doubled.
    typed = (shell, f'{start} "$$@"', "bash")
    ui = recipe.ui and recipe.ui.model_copy(update={"arguments": (*typed, *recipe.ui.arguments)})
    changes = {"headless": (*typed, *recipe.headless), "ui": ui, "settings_check": None}
    in_shell, seconds = recipe.model_copy(update=changes), turn_seconds(subject)
    command = turn_command("bash", in_shell, time_limit=seconds, with_ui=not subject.is_emulated)
    return run_turn(subject, container, command)

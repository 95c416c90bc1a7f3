"""Aliases and shell functions with the name of an agent, which a user's shell runs in its place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pytest

from imagekit import contract
from imagekit.catalogue.turn import SettingsCheck, Turn
from imagekit.engine.process import Result
from imagekit.verify.suite.failures import describe, fail
from imagekit.verify.suite.launcher import start_command
from imagekit.verify.suite.stand_in import PromptReport, install_stand_in, prompt_for, prompt_script
from imagekit.verify.suite.subcommand import doubts_of_a_subcommand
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


@dataclass(frozen=True)
class _Definition:
    agent: str
    # One of `_SHELLS`: the bash that has it.
    shell: str
    text: str

    def __str__(self) -> str:
        return f"the {'alias' if self.text.startswith('alias ') else 'function'} {self.agent}"

    @property
    def bypass(self) -> str:
        """What a user types to start the agent without it."""
        return f"command {self.agent}"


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
                for note in _doubts(subject, _Definition(agent, shell, found[0])):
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
    return f"{plain.stdout}\n{on_terminal.stdout}"


def _doubts(subject: Subject, definition: _Definition) -> Iterator[str]:
    agent = definition.agent
    recipe = recipe_of(agent, subject.manifest.agents[agent])
    # Two runs of one agent must not share a home.
    with subject.started(**subject.as_in_compose) as with_agent, subject.started() as with_stand_in:
        token = install_stand_in(subject, with_stand_in, agent)
        _require_accepted_options(subject, definition, with_agent, with_stand_in)
        if isinstance(recipe, Turn):
            yield from (f"{definition} {each}" for each in recipe.cautions_about(definition.text))
        # These are no failures, because a definition may need a network, a key or a mounted file.
        if subject.as_agent("bash", definition.shell, start_command(agent)).returncode:
            yield f"an interactive bash redefines {agent}, which then fails"
            return
        yield from _doubts_on_a_terminal(subject, definition, with_stand_in, token)
        if isinstance(recipe, Turn):
            yield from _doubts_of_a_subcommand(subject, definition, with_agent, recipe)
        if isinstance(recipe, Turn) and not subject.quick:
            yield from _doubts_of_a_turn(subject, definition, with_agent, recipe)


def _require_accepted_options(
    subject: Subject, definition: _Definition, with_agent: str, with_stand_in: str
) -> None:
    """Most agents print their version whatever other options they get, so this starts it."""
    result = _start_alone(subject, definition, with_agent)
    if result.returncode and (errors := set(_USAGE_ERROR.findall(result.stdout))):
        # The stand-in accepts any option, so an error that remains is another program's.
        others = _start_alone(subject, definition, with_stand_in).stdout
        if errors - set(_USAGE_ERROR.findall(others)):
            fail(str(definition), f"options that {definition.agent} accepts", describe(result))


def _start_alone(subject: Subject, definition: _Definition, container: str) -> Result:
    seconds = str(subject.allowing_for_emulation(_START_SECONDS))
    command = ("sh", "-c", _START_ALONE, seconds, definition.shell, definition.agent)
    return subject.execute(container, contract.AS_AGENT, *command)


def _doubts_on_a_terminal(
    subject: Subject, definition: _Definition, container: str, token: str
) -> Iterator[str]:
    lost_by = partial(_lost_on_a_terminal, subject, container, definition.shell, token)
    # What is lost without the definition too is the `wrap` hook's doing, which has its own clause.
    if (lost := lost_by(definition.agent)) and (lost := lost - lost_by(definition.bypass)):
        yield f"{definition} does not pass on {' or '.join(sorted(lost))}"


def _lost_on_a_terminal(
    subject: Subject, container: str, shell: str, token: str, start: str
) -> set[str]:
    """What does not reach the stand-in, or come back from it, when a user types `start`."""
    # In a subshell, since the definition may end in `exec`.
    script = f'typed() ( {start} "$@" )\ntyped\n' + prompt_script("typed", token)
    command = (contract.AS_AGENT, "bash", shell, script, "bash", prompt_for(token))
    seconds = subject.allowing_for_emulation(_START_SECONDS)
    report = PromptReport(token, subject.on_terminal(container, *command, seconds=seconds).stdout)
    # The definition may ask for a key first, or wait for the user's answer.
    if not report.was_reached or report.status is None:
        return set()
    passed_on = {
        "a prompt unchanged": report.has_prompt,
        "the terminal": report.had_terminal,
        "the exit status": report.has_own_status,
    }
    return {name for name, was_passed in passed_on.items() if not was_passed}


def _doubts_of_a_subcommand(
    subject: Subject, definition: _Definition, container: str, recipe: Turn
) -> Iterator[str]:
    start, bypass = (
        (contract.AS_AGENT, "bash", definition.shell, f'{typed} "$@"', "bash")
        for typed in (definition.agent, definition.bypass)
    )
    for refusal in doubts_of_a_subcommand(subject, container, recipe, start, bypass):
        yield f"{definition} {refusal}"


def _doubts_of_a_turn(
    subject: Subject, definition: _Definition, container: str, recipe: Turn
) -> Iterator[str]:
    turn = partial(_turn_in_a_shell, subject, container, definition.shell)
    forms = without_model(recipe) if _CHOOSES_A_MODEL.search(definition.text) else [recipe]
    failure = failure_of_all(forms, partial(turn, definition.agent))
    # The start-up files may also point the agent at another provider than the mock.
    if failure and not failure_of_all([recipe], partial(turn, definition.bypass)):
        cause = " ".join(_SHELLS_WARNING.sub("", failure).split())[:_LONGEST_CAUSE]
        yield f"a turn fails through {definition}: {cause}"


def _turn_in_a_shell(
    subject: Subject, container: str, shell: str, start: str, recipe: Turn
) -> str | None:
    """Why the turn failed, if it did. `start` is what a user types before the arguments."""
    # A recipe's texts are templates, in which a dollar sign is doubled.
    typed = (shell, f'{start} "$$@"', "bash")
    ui = recipe.ui and recipe.ui.model_copy(update={"arguments": (*typed, *recipe.ui.arguments)})
    check = _settings_check_in_a_shell(shell, start, recipe)
    changes = {"headless": (*typed, *recipe.headless), "ui": ui, "settings_check": check}
    in_shell, seconds = recipe.model_copy(update=changes), turn_seconds(subject)
    command = turn_command("bash", in_shell, time_limit=seconds, with_ui=not subject.is_emulated)
    return run_turn(subject, container, command)


def _settings_check_in_a_shell(shell: str, start: str, recipe: Turn) -> SettingsCheck | None:
    check = recipe.wrapped().settings_check
    if not (check and check.when_wrapped):
        return None
    arguments = (shell, f'{start} "$@"', "bash", *check.arguments)
    return check.model_copy(update={"arguments": arguments})

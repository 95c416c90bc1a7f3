"""The baked agents: each starts, and each that can completes a turn against the mock provider."""

import re
from functools import partial

import pytest

from imagekit import contract
from imagekit.catalogue.turn import Turn
from imagekit.sources.base import release_numbers
from imagekit.verify import PROVEN, STARTED, TURN_CLAUSE
from imagekit.verify.suite.failures import describe, fail
from imagekit.verify.suite.launcher import arguments_given, try_launcher
from imagekit.verify.suite.shells import script, shell_variables, with_shell_variables
from imagekit.verify.suite.stand_in import program_of
from imagekit.verify.suite.subcommand import doubts_of_a_subcommand
from imagekit.verify.suite.subject import SESSION_ID, Subject
from imagekit.verify.suite.work import find_turn_failure, recipe_of, run_turn, turn_seconds
from imagekit.verify.turn import turn_command
from imagekit.verify.turn.verdict import CALL_HAD_NO_EFFECT, SKIPS_A_FILE

_WRAP_HINT = (
    "If the wrap hook adds an option, write it as --NAME=VALUE, or it may swallow the next word."
)


@pytest.mark.slow
@pytest.mark.clause("agent {agent}")
@pytest.mark.for_each(agent=lambda manifest: manifest.agents)
def check_agent_starts(subject: Subject, agent: str) -> str:
    return _started_version(subject, agent)


@pytest.mark.slow
@pytest.mark.clause(f"{TURN_CLAUSE} {{agent}}")
@pytest.mark.for_each(agent=lambda manifest: manifest.agents)
def check_agent_completes_a_turn(subject: Subject, agent: str) -> str:
    try:
        _started_version(subject, agent)
    except pytest.fail.Exception:
        pytest.skip("it does not start")
    baked = subject.manifest.agents[agent]
    recipe = recipe_of(agent, baked)
    if isinstance(recipe, str):
        return f"{STARTED}: {recipe}"
    if subject.quick:
        return f"{STARTED}: --quick skips the turn"

    notes: list[str] = []
    failure = find_turn_failure(subject, agent, recipe, partial(_try_turns, subject, agent, notes))
    if not failure:
        return f"{PROVEN}: note: {'; '.join(dict.fromkeys(notes))}" if notes else PROVEN
    cause, _, output = failure.partition("\n")
    if baked.turn is None:
        return f"{STARTED}: an earlier release built the image, and the turn failed: {cause}"
    if baked.version and release_numbers(baked.version) < release_numbers(recipe.since):
        return f"{STARTED}: the recipe is for {recipe.since} and later, and failed: {cause}"
    if subject.is_emulated and recipe.emulator_fault and cause == CALL_HAD_NO_EFFECT:
        return f"{STARTED}: under emulation, {cause}. {recipe.emulator_fault}"
    opt_out = (
        f"If it cannot use a mock provider in this image, write {{name: {agent}, turn: false}}"
        " in the spec."
    )
    summary = f"{agent} did not complete a turn as uid {SESSION_ID}: {cause}"
    hints = [_WRAP_HINT] if "wrap" in subject.manifest.hooks else []
    lines = [summary, *output.splitlines(), *hints, opt_out]
    pytest.fail("\n".join(lines), pytrace=False)


def _try_turns(subject: Subject, agent: str, notes: list[str], recipe: Turn) -> str | None:
    run = partial(run_turn, subject, subject.session, notes=notes)
    seconds = turn_seconds(subject)
    plain = turn_command(agent, recipe, time_limit=seconds)
    # The rest costs as much as the turn, and only a team's changes could break it alone.
    if not subject.is_customized or subject.is_emulated:
        return run(plain)
    commands = script("commands.sh")
    failure = run(turn_command(agent, recipe, time_limit=seconds, with_ui=True, commands=commands))
    failure = failure or _try_own_rules(subject, agent, notes, recipe)
    if failure or not shell_variables(subject):
        return failure
    failure = run(with_shell_variables(plain))
    return failure and f"when a shell starts it: {failure}"


def _try_own_rules(subject: Subject, agent: str, notes: list[str], recipe: Turn) -> str | None:
    """Only a file that the agent skips is a failure: a team may limit the shell on purpose."""
    if not (rules := recipe.own_rules):
        return None
    form = recipe.model_copy(update={"headless": rules.headless, "env": rules.env})
    command = turn_command(agent, form, time_limit=turn_seconds(subject))
    failure = run_turn(subject, subject.session, command, notes)
    if not failure or failure.startswith(SKIPS_A_FILE):
        return failure
    if not (rules.ruled_out and re.search(rules.ruled_out, failure)):
        notes.append(f"with the image's own permission rules, {failure.splitlines()[0]}")
    return None


def _started_version(subject: Subject, agent: str) -> str:
    return subject.once(f"start {agent}", lambda: _start(subject, agent))


def _start(subject: Subject, agent: str) -> str:
    baked = subject.manifest.agents[agent]
    found = subject.files.run("command -v %s", agent).stdout.strip()
    if found != f"/usr/local/bin/{agent}":
        fail(agent, "a command in /usr/local/bin", found)

    # As `docker exec CONTAINER AGENT` starts it: as root, through the launcher.
    result = subject.execute(subject.session, agent, *(baked.smoke or ["--version"]))
    if result.returncode and not baked.smoke:
        result = subject.execute(subject.session, agent, "--help")
    if result.returncode:
        fail(f"starting {agent}", "status 0", describe(result))
    if baked.smoke and baked.version and baked.version not in result.stdout + result.stderr:
        fail(f"the version of {agent}", baked.version, describe(result))
    version = baked.version or " ".join(result.stdout.split())
    recipe = recipe_of(agent, baked)
    doubts = try_launcher(subject, agent, recipe.headless if isinstance(recipe, Turn) else ())
    if isinstance(recipe, Turn):
        doubts += recipe.cautions_about(arguments_given(subject, agent))
    if isinstance(recipe, Turn) and "wrap" in subject.manifest.hooks:
        # Without `env`, as-agent would take the program for an override, and wrap it too.
        unwrapped = (contract.AS_AGENT, "env", program_of(agent))
        refusals = doubts_of_a_subcommand(subject, subject.session, recipe, [agent], unwrapped)
        doubts += (f"{each} through the wrap hook" for each in refusals)
    return f"note: {version} {', and '.join(doubts)}" if doubts else version

"""The real work of the contract's tools and of the agents, in a container of the image."""

import re
from collections.abc import Callable, Sequence

from imagekit import catalogue, contract
from imagekit.catalogue.turn import Turn, read_turn
from imagekit.manifest import BakedAgent, Manifest
from imagekit.verify.suite.failures import describe
from imagekit.verify.suite.launcher import arguments_given
from imagekit.verify.suite.shells import script
from imagekit.verify.suite.subject import Subject
from imagekit.verify.turn import TIME_LIMIT, read_complaints, read_outcome
from imagekit.verify.turn.verdict import CALL_HAD_NO_EFFECT, NO_REQUEST

# Each has a function in templates/verify/work/.
_ALWAYS = (
    *("pip3", "npm", "python3", "node", "git", "coreutils", "curl", "ca-certificates"),
    *("ssh", "rg", "ps", "less", "tini"),
)
_UTILITIES = ("jq", "patch", "unzip", "xz", "file", "python", "editor")
_MODEL_IN_BRACKETS = re.compile(r"\[(--model|-m)[]=]")
_SCRIPTS = (
    *("shells.sh", "programs.sh"),
    *("work/checks.sh", "work/tools.sh", "work/git.sh", "work/git_transports.sh", "work/main.sh"),
)


def tools_of(manifest: Manifest) -> list[str]:
    return [*_ALWAYS, *(name for name in _UTILITIES if name in manifest.utilities)]


def run_tools(subject: Subject, container: str) -> dict[str, str]:
    """What each tool printed. They share one exec, since that costs more than most of this work."""
    tools = tools_of(subject.manifest)
    command = ("bash", "-c", "".join(map(script, _SCRIPTS)), "work.sh", *tools)
    result = subject.execute(container, contract.AS_AGENT, *command)
    records = (record.partition("\n") for record in result.stdout.split("\0"))
    outputs = {name: output for name, _, output in records}
    return {tool: outputs.get(tool, describe(result)) for tool in tools}


def has_worked(output: str) -> bool:
    return output.split()[-1:] == ["worked"]


def recipe_of(agent: str, baked: BakedAgent) -> Turn | str:
    """How to run the agent's turn, or the reason why it gets none."""
    known = catalogue.agents().get(agent)
    if not baked.smoke:
        return "it is a custom agent"
    if baked.turn is False:
        return "the spec says `turn: false`"
    if not known:
        return "it is not in the catalogue of this imagekit"
    return read_turn(known) or "it cannot be pointed at a mock provider"


def find_turn_failure(
    subject: Subject, agent: str, recipe: Turn, attempt: Callable[[Turn], str | None]
) -> str | None:
    """Why `attempt` fails with the recipe, and with each form of it that a `wrap` hook may need."""
    return failure_of_all(_forms_of(subject, agent, recipe), attempt)


def failure_of_all(forms: Sequence[Turn], attempt: Callable[[Turn], str | None]) -> str | None:
    """The first form's failure, unless any form works."""
    first, *others = forms
    failure = _failure_of(first, attempt)
    return failure if failure and all(_failure_of(form, attempt) for form in others) else None


def _failure_of(form: Turn, attempt: Callable[[Turn], str | None]) -> str | None:
    failures: list[str] = []
    refusal = ""
    for each in form.tries():
        if not (failure := attempt(each)):
            return None
        if failure.startswith(NO_REQUEST):
            # Another try's flags would hide the setting that keeps the agent from starting.
            if not failures:
                return failure
            # A later try's own flag may be what a policy forbids, so this is not the main cause.
            refusal = f"\nIn a try with one more flag, {failure}"
            break
        failures.append(failure)
    # A setting such as plan mode may block one try's tool call. Another try then names the fault.
    return min(failures, key=lambda failure: failure.startswith(CALL_HAD_NO_EFFECT)) + refusal


def _forms_of(subject: Subject, agent: str, recipe: Turn) -> list[Turn]:
    if "wrap" not in subject.manifest.hooks:
        return [recipe]
    recipe = recipe.wrapped()
    if not recipe.providers[recipe.first_key].model:
        return [recipe]
    if _MODEL_IN_BRACKETS.search(arguments_given(subject, agent)):
        return without_model(recipe)
    # It may still choose one for a subcommand.
    return [recipe, without_model(recipe)[0]]


def without_model(recipe: Turn) -> list[Turn]:
    """One form for each provider, for a team that chooses a model: an agent may refuse a second."""
    providers = {key: p.model_copy(update={"model": ()}) for key, p in recipe.providers.items()}
    return [
        recipe.model_copy(update={"providers": {key: provider} | providers})
        for key, provider in providers.items()
    ]


def turn_seconds(subject: Subject) -> float:
    return subject.allowing_for_emulation(TIME_LIMIT)


def run_turn(
    subject: Subject, container: str, command: list[str], notes: list[str] | None = None
) -> str | None:
    """Why the turn failed, if it did. If not, the agent's complaints are added to `notes`."""
    # Four parts may each take the time limit: the settings check, all the earlier tries together,
    # the last try, and its terminal UI.
    seconds = 4 * turn_seconds(subject) + 60
    result = subject.execute(container, contract.AS_AGENT, *command, seconds=seconds)
    failure = read_outcome(result.returncode, result.stdout, result.stderr)
    if not failure and notes is not None:
        notes += (f"it says {complaint}" for complaint in read_complaints(result.stdout))
    return failure

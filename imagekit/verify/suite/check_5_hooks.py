"""The spec's hooks, where they meet more than the empty container of every other start."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pytest

from imagekit import contract
from imagekit.catalogue.turn import Turn
from imagekit.container import Volume
from imagekit.verify.suite.failures import DID_NOT_START, describe, fail
from imagekit.verify.suite.launcher import start_command
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.work import (
    find_turn_failure,
    has_worked,
    recipe_of,
    run_tools,
    run_turn,
    turn_seconds,
)
from imagekit.verify.turn import turn_command

_NOT_FOUND = re.compile(r"(?m)([^\s:]+): (?:(?:command )?not found|No such file or directory)$")
_NO_SUCH_COMMAND = re.compile(r"(?m): ([^\s:/]+): (?:command )?not found$")
_NEW_REPOSITORY = """git init --quiet
git -c user.name=verify -c user.email=verify@localhost -c core.hooksPath=/dev/null \\
    commit --quiet --allow-empty --no-gpg-sign --message First"""
# For `find`: each path with its mode and size.
_LIST = r"-printf %p:%m,%s\n"
# Git makes its objects read-only on purpose, and a link to a program or a folder needs no writing.
_READ_ONLY = (
    "-name objects -prune -o ( ! -type l -o -xtype f ! -executable ) ! -writable -print -prune"
)
_DUMMY_KEY = "dummy-key-of-imagekit-verify"
_NEXT_HOOK = "=next-hook="
# It reports a failure of `wrap` in the words that the entrypoint uses for `exit`.
_LAUNCH = f"""echo {_NEXT_HOOK} >&2
({{launch}}) >/dev/null || echo "the wrap hook failed with status $?" >&2
echo {_NEXT_HOOK} >&2"""


@dataclass(frozen=True)
class _Outcome:
    status: int
    stderr: str


class _FirstUse(NamedTuple):
    """A container with a new home, in which the tools and the agents have worked."""

    container: str
    # What the `enter` hook left in the home that the user cannot write.
    read_only: list[str]
    # Other clauses report these.
    faults: dict[str, str]


@pytest.mark.clause("restart")
def check_a_stopped_container_starts_again(subject: Subject) -> None:
    """The files that the `enter` hook made the first time are still there."""
    if "enter" not in subject.manifest.hooks:
        pytest.skip("the spec has no enter hook")
    for variables in ({}, _dummy_keys(subject)):
        first, second = subject.run_twice(subject.container("true", variables=variables))
        # Other clauses report a failure of the first.
        if second.returncode and not first.returncode:
            hook = "the enter hook, with keys set" if variables else "the enter hook"
            fail(hook, "it to work again after `docker restart`", describe(second))


@pytest.mark.slow
@pytest.mark.clause("a used home")
def check_a_later_start_spoils_nothing_in_the_home(subject: Subject) -> str:
    """A hook that appends to a file may define a key twice, which some programs refuse."""
    if not {"enter", "exit"} & {*subject.manifest.hooks}:
        pytest.skip("the spec has no enter or exit hook")
    first = _first_use_without_keys(subject)
    _require_a_later_use(subject, first, {})
    shown = ", ".join(sorted(first.read_only)[:3])
    cause = "as `ln` does, or `cp` without `chmod`, so a program that saves there may fail"
    return shown and f"note: the enter hook leaves {shown} read-only, {cause}"


@pytest.mark.slow
@pytest.mark.clause("a start with keys")
def check_the_enter_hook_when_keys_are_set(subject: Subject) -> str:
    """A first start's fault is only a note, because the hook may need a real key or a network."""
    if "enter" not in subject.manifest.hooks:
        pytest.skip("the spec has no enter hook")
    usual, keys = _first_use_without_keys(subject), _dummy_keys(subject)
    try:
        first = _first_use(subject, keys)
    except pytest.fail.Exception as failure:
        return f"note: with dummy keys set, {failure.msg}"
    # The clause `a used home` reports what goes wrong without keys too.
    if _has_a_later_use(subject, usual):
        _require_a_later_use(subject, first, keys)
    found = (
        f"{name} fails: {why}" for name, why in first.faults.items() if name not in usual.faults
    )
    return "; ".join(f"note: with dummy keys set, {each.splitlines()[0]}" for each in found)


def _dummy_keys(subject: Subject) -> dict[str, str]:
    return dict.fromkeys(subject.keys, _DUMMY_KEY)


def _first_use(subject: Subject, variables: Mapping[str, str]) -> _FirstUse:
    """The shared container will not do, because other clauses change its home meanwhile."""
    container = subject.start(variables=variables, **subject.as_in_compose)
    read_only = _find_in_home(subject, container, _READ_ONLY)
    return _FirstUse(container, read_only, _faults_in(subject, container))


def _first_use_without_keys(subject: Subject) -> _FirstUse:
    try:
        return subject.once("first use", lambda: _first_use(subject, {}))
    except pytest.fail.Exception:
        pytest.skip("the clause `user` reports a start that fails")


def _has_a_later_use(subject: Subject, first: _FirstUse) -> bool:
    """A later container that does not start at all raises the same kind of failure."""
    try:
        _require_a_later_use(subject, first, {})
    except pytest.fail.Exception:
        return False
    return True


def _require_a_later_use(subject: Subject, first: _FirstUse, variables: Mapping[str, str]) -> None:
    """What worked in the first container must work in a later one with the same home."""

    def use() -> None:
        before = _find_in_home(subject, first.container, _LIST)
        same_home = f"--volumes-from={first.container}"
        settings = subject.as_in_compose | {"mounts": (), "variables": variables}
        # This container ends, so the exit hook runs too.
        subject.shell("true", same_home, **settings)
        later = subject.start(same_home, **settings)
        changed = sorted(set(_find_in_home(subject, later, _LIST)) - set(before))
        faults = _faults_in(subject, later).items()
        if found := [f"{name} fails: {why}" for name, why in faults if name not in first.faults]:
            paths = ", ".join(line.rpartition(":")[0] for line in changed[:3]) or "the home"
            what = f"the hooks, which change {paths} in a later container"
            fail(what, "everything to go on working", f"that {'; '.join(found)}")

    subject.once(f"later use of {first.container}", use)


def _find_in_home(subject: Subject, container: str, expression: str) -> list[str]:
    find = (contract.AS_AGENT, "find", contract.HOME, *expression.split())
    return subject.execute(container, *find).stdout.splitlines()


def _faults_in(subject: Subject, container: str) -> dict[str, str]:
    """The tools and agents that do not work there, each with its output."""

    def attempt(agent: str, recipe: Turn) -> str | None:
        seconds = turn_seconds(subject)
        # A hook may store the key as a login, which then outranks the turn's variable.
        command = turn_command(agent, recipe, time_limit=seconds, dummy_key=_DUMMY_KEY)
        return run_turn(subject, container, command)

    outputs = run_tools(subject, container)
    faults = {tool: output for tool, output in outputs.items() if not has_worked(output)}
    for agent, baked in subject.manifest.agents.items():
        recipe = recipe_of(agent, baked)
        if subject.quick or isinstance(recipe, str):
            continue
        if failure := find_turn_failure(subject, agent, recipe, partial(attempt, agent)):
            faults[agent] = failure
    return faults


@pytest.mark.clause("in a repository")
def check_the_hooks_in_a_repository(subject: Subject) -> str:
    """A hook may do most of its work only there, and every other start has an empty workspace."""
    if not subject.manifest.hooks:
        pytest.skip("the spec has no hooks")
    owner = subject.start(mounts=[Volume(None, contract.WORKSPACE)])
    subject.execute(owner, contract.AS_AGENT, "sh", "-c", _NEW_REPOSITORY)
    before = _times_of_protected_files(subject, owner)
    outcomes = _run_hooks(subject, f"--volumes-from={owner}")
    changed = _times_of_protected_files(subject, owner) - before
    if any(outcome.status for outcome in outcomes.values()):
        # Other clauses report a hook that fails without a repository too.
        broken = {hook for hook, outcome in _run_hooks(subject).items() if outcome.status}
        outcomes = {hook: outcome for hook, outcome in outcomes.items() if hook not in broken}
    notes = [_judge(subject, hook, outcome) for hook, outcome in outcomes.items()]
    if written := " and ".join(sorted({line.split()[0] for line in changed})):
        notes.append(f"note: a hook writes {written}, which `open` mounts read-only")
    return "; ".join(filter(None, notes))


def _times_of_protected_files(subject: Subject, container: str) -> set[str]:
    """A line for each: `.git/config` or `.git/hooks`, then the file's name and time of change."""
    find = ("find", ".git/config", ".git/hooks", "-printf", r"%H %P %C@\n")
    return set(subject.execute(container, contract.AS_AGENT, *find).stdout.splitlines())


def _run_hooks(subject: Subject, *options: str) -> dict[str, _Outcome]:
    """One start, with a launch of each agent if there is a `wrap` hook."""
    hooks = subject.manifest.hooks
    agents = subject.manifest.agents if "wrap" in hooks else {}
    launch = " && ".join(["true", *(f"({start_command(agent)})" for agent in agents)])
    result = subject.shell(_LAUNCH.format(launch=launch), *options)
    outcomes = {}
    # A failure of `enter` leaves no output of the other two.
    for hook, stderr in zip(
        ("enter", "wrap", "exit"), result.stderr.split(_NEXT_HOOK), strict=False
    ):
        reported = re.search(rf"the {hook} hook failed with status (\d+)", stderr)
        status = result.returncode if hook == "enter" else int(reported[1] if reported else 0)
        if hook in hooks:
            outcomes[hook] = _Outcome(status, stderr)
    return outcomes


def _judge(subject: Subject, hook: str, outcome: _Outcome) -> str:
    if not outcome.status:
        lacked = ", ".join(dict.fromkeys(_NO_SUCH_COMMAND.findall(outcome.stderr)))
        return lacked and f"note: the {hook} hook runs {lacked}, which the image lacks"
    *_, missing = ["", *_NOT_FOUND.findall(outcome.stderr)]
    # One with a path may be the project's, or be mounted.
    is_of_the_image = missing and "/" not in missing and outcome.status in DID_NOT_START
    if is_of_the_image and not subject.is_from_first_release:
        fail(f"the {hook} hook", "it to work in a git repository", outcome.stderr)
    # A real one has remotes and files, which the hook may rightly need.
    without = missing and f", without {missing}"
    return f"note: the {hook} hook fails in a new git repository{without}"

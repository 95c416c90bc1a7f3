"""Runs one headless turn of an agent against the mock provider, and prints the outcome.

It runs inside the container, on the image's own Python, so it uses only the standard library.
Its one argument is a `Plan` as JSON.
"""

import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory, mkdtemp
from time import monotonic
from typing import Any

from imagekit.verify.turn.everyday import FailedCommand, failed_commands, failed_only_in
from imagekit.verify.turn.json_variable import merged
from imagekit.verify.turn.mock_provider import LOOPBACK, Exchange, Script, serving
from imagekit.verify.turn.plan import Plan
from imagekit.verify.turn.process import NO_RETRIES, run_agent
from imagekit.verify.turn.settings_check import find_malformed_file, try_settings
from imagekit.verify.turn.terminal import try_ui
from imagekit.verify.turn.variables import more_variables, removed_variables
from imagekit.verify.turn.verdict import Evidence, find_cause, quotes

# The outcome is the one line of stdout that starts with this. JSON follows it.
OUTCOME_PREFIX = "imagekit-turn-outcome: "
PROMPT = "Run the check."
REPLY = "The check is done."
PROOF_FILE = "proof.txt"
_TAIL_BYTES = 4000


def fill(value: Any, placeholders: Mapping[str, str]) -> Any:
    """`value` with the placeholders replaced in every text that it holds."""
    if isinstance(value, str):
        return Template(value).substitute(placeholders)
    if isinstance(value, Mapping):
        return {fill(name, placeholders): fill(item, placeholders) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [fill(item, placeholders) for item in value]
    return value


def environment(plan: Plan, placeholders: Mapping[str, str]) -> dict[str, str]:
    """The image's own variables stay, so that a turn fails where they break the agent."""
    removed = removed_variables(plan)
    kept = {name: value for name, value in os.environ.items() if name not in removed}
    own = fill(plan.env, placeholders)
    for name in plan.json_variables.keys() & kept.keys() & own.keys():
        own[name] = merged(kept[name], own[name], plan.json_variables[name])
    return {**kept, **NO_RETRIES, **own, plan.key_variable: placeholders["key"]}


@contextmanager
def temporary_file(path: Path, text: str) -> Iterator[None]:
    """Writes `path`, and afterwards puts back what was there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The backup is hidden, since an agent may read every file of a settings folder.
    backup = path.with_name(f".{path.name}.before-turn-{os.getpid()}")
    with suppress(FileNotFoundError):
        path.rename(backup)
    try:
        path.write_text(text, encoding="utf-8")
        yield
    finally:
        path.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            backup.rename(path)


def find_failed_command(script: Path, results: Path) -> FailedCommand | None:
    printed = results.read_text(errors="replace") if results.is_file() else ""
    if not failed_commands(printed):
        return None
    plain = subprocess.run(["/bin/sh", script], capture_output=True, errors="replace", check=False)
    return next(iter(failed_only_in(printed, plain.stdout)), None)


def run_turn(plan: Plan, root: Path, given: dict[str, str]) -> Evidence:
    """Runs the turn in the empty folder `root`, and leaves the agent's output in `root/output`."""
    work, scratch = root / "work", root / "scratch"
    work.mkdir()
    scratch.mkdir()
    # Only the mock's answer holds the token, so nothing that skips the agent can write it.
    token, key = secrets.token_hex(8), plan.dummy_key or f"dummy-{secrets.token_hex(8)}"
    proof = work / PROOF_FILE
    placeholders = {"key": key, "prompt": PROMPT, "scratch": str(scratch), "token": token}
    tool_command = f"echo {token} > {shlex.quote(str(proof))}"
    commands, results = scratch / "commands.sh", work / "commands.txt"
    if plan.commands:
        commands.write_text(plan.commands, encoding="utf-8")
        # After the proof, because on a busy machine an agent may not wait for all of them.
        tool_command += f"; /bin/sh {shlex.quote(str(commands))} > {shlex.quote(str(results))}"
    placeholders |= {"file": PROOF_FILE, "command": tool_command}
    script = Script(REPLY, fill(plan.calls, placeholders), fill(plan.edit, placeholders), token)
    exchanges: list[Exchange] = []
    stop = threading.Event()

    def record(exchange: Exchange) -> None:
        exchanges.append(exchange)
        if set(exchange.credentials) - {key}:
            stop.set()

    with serving(script, record) as url, ExitStack() as files:
        placeholders["url"] = url
        for path, text in fill(plan.files, placeholders).items():
            files.enter_context(temporary_file(Path.home() / path, text))
        command, env = fill(plan.command, placeholders), environment(plan, placeholders) | given
        if given:
            # A proxy may be among them, and it must not get the requests for the mock.
            env |= {"NO_PROXY": LOOPBACK, "no_proxy": LOOPBACK}
        status = run_agent(command, env, work, root / "output", plan.time_limit, stop)
        has_effect = proof.is_file() and token.encode() in proof.read_bytes()
        failed = find_failed_command(commands, results)
        said = (root / "output").read_text(errors="replace")
        seen = Evidence(key, [*exchanges], has_effect, status, failed_command=failed, output=said)
        if not plan.ui or find_cause(plan, seen):
            return seen
        env |= {"TERM": "xterm-256color", **fill(plan.ui["env"], placeholders)}
        # With this variable, an image says that it needs no UI.
        env.pop("CI", None)
        command = fill(plan.ui["command"], placeholders)
        ready, loaded, crashed = plan.ui["ready"], plan.ui["loaded"], plan.ui["crashed"]
        ui_fault, printed = try_ui(command, env, work, ready, plan.time_limit, loaded, crashed)
    (root / "output").write_text(printed, encoding="utf-8")
    return replace(seen, ui_fault=ui_fault)


def run_with_needed_variables(plan: Plan, root: Path) -> tuple[Evidence, str]:
    """Runs the turn until it works, each time with more of the variables that it removes.

    No try starts after the time limit. It also returns the end of the agent's output.
    """
    removed, tries = removed_variables(plan), []
    given: dict[str, str] = {}
    deadline = monotonic() + plan.time_limit
    while True:
        folder = Path(mkdtemp(dir=root))
        seen = run_turn(plan, folder, given)
        tries.append((seen, read_tail(folder / "output", seen)))
        if not (removed and find_cause(plan, seen)):
            return tries[-1]
        if seen.status is None or given == removed or monotonic() >= deadline:
            break
        given = more_variables(removed, given, seen.output)
    # The first try that misses no variable is the likeliest to show the image's own fault.
    seen, tail = min(tries, key=lambda each: any(name in each[0].output for name in removed))
    return seen, f"{tail}\nThe first try ran without the image's {', '.join(removed)}."


def read_tail(output: Path, seen: Evidence) -> str:
    """The end of the agent's output, without any key that the agent sent."""
    with output.open("rb") as file:
        file.seek(max(0, output.stat().st_size - _TAIL_BYTES))
        text = file.read().decode(errors="replace")
    for key in {key for exchange in seen.exchanges for key in exchange.credentials} - {seen.key}:
        text = text.replace(key, "***")
    return text


def main(plan_as_json: str) -> None:
    plan = Plan(**json.loads(plan_as_json))
    # Unlike the signal's default action, an exception ends the agent and restores the files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    complaints: list[str] = []
    try:
        with TemporaryDirectory(prefix="imagekit-turn-", ignore_cleanup_errors=True) as root:
            cause, output = find_malformed_file(plan), ""
            if not cause:
                cause, complaints = try_settings(plan, Path(root))
            if not cause:
                seen, output = run_with_needed_variables(plan, Path(root))
                cause = find_cause(plan, seen)
                complaints += quotes(plan.complaints, seen.output)
    except OSError as error:
        cause, output = f"the turn could not be started: {error}", ""
    outcome = {"cause": cause, "output": output, "complaints": complaints}
    # The first newline ends whatever a hook has printed without one.
    print(f"\n{OUTCOME_PREFIX}{json.dumps(outcome)}")
    sys.exit(1 if cause else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])

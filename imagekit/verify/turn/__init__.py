"""One real turn of an agent in a container: the command that runs it, and what its result means.

The other modules of this package run inside the container. Their source travels in the command's
arguments, because the engine may be on another machine, where no file of the kit can be mounted.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from inspect import getsource
from types import ModuleType

from imagekit.catalogue.turn import ToolCall, Turn
from imagekit.errors import InputError
from imagekit.verify.turn import (
    driver,
    everyday,
    json_variable,
    mock_provider,
    plan,
    process,
    settings_check,
    terminal,
    variables,
    verdict,
    wire_formats,
)

# Seconds. A turn takes a few; this leaves room for several at once on a busy machine.
TIME_LIMIT = 120.0

# -I and -S keep the image's PYTHON* variables and site packages away from the kit's code.
_PYTHON = ("/usr/bin/python3", "-I", "-S", "-c")
# Its arguments are the number of modules, a name and a source for each, then the program's own.
_LOADER = """\
import sys
for _ in range(int(sys.argv.pop(1))):
    name, source = sys.argv.pop(1), sys.argv.pop(1)
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, name, "exec"), vars(module))
"""
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
# A terminal's colour and cursor sequences, and any other control character but a tab or a newline.
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_TAIL_LINES, _TAIL_CHARACTERS = 12, 1200


def turn_command(
    agent_name: str,
    turn: Turn,
    key: str | None = None,
    time_limit: float = TIME_LIMIT,
    *,
    first_calls: Sequence[ToolCall] = (),
    with_ui: bool = False,
    commands: str | None = None,
    dummy_key: str | None = None,
) -> list[str]:
    """The command that runs one turn. Run it as the agent user, in a container with no network.

    `key` is one of the recipe's key variables, by default its first. The mock provider asks for
    `first_calls` before the recipe's own. Turns of different agents may share a container at once.
    `with_ui` also starts the agent's terminal UI afterwards, if the recipe says how.
    `commands` is the text of templates/verify/commands.sh, which the shell tool must then run too.
    `dummy_key` is the value that must arrive at the mock, by default a random one.
    """
    key = key or turn.first_key
    if key not in turn.providers:
        raise InputError(
            f"{agent_name} has no turn with {key}.", f"Use one of: {', '.join(turn.providers)}."
        )
    provider = turn.providers[key]
    ui = None
    if with_ui and turn.ui:
        command = [agent_name, *turn.ui.arguments, *provider.arguments, *provider.model]
        ui = {**turn.ui.model_dump(), "command": command}
    planned = plan.Plan(
        command=[agent_name, *turn.headless, *provider.arguments, *provider.model],
        key_variable=key,
        protocol=provider.protocol,
        env={**turn.env, **provider.env},
        unset=[*_PROXIES, *turn.unset, *turn.providers, *(f"{k}_FILE" for k in turn.providers)],
        files={**turn.files, **provider.files},
        calls=[call.model_dump() for call in (*first_calls, *turn.calls)],
        edit=turn.edit,
        time_limit=time_limit,
        settings_check=_settings_check_of(turn),
        ui=ui,
        commands=commands,
        dummy_key=dummy_key,
        json_files=dict(turn.json_files),
        json_variables=dict(turn.json_variables),
        skipped_files=turn.skipped_files,
        complaints=turn.complaints,
    )
    modules = (wire_formats, mock_provider, terminal, everyday, json_variable, plan, verdict)
    python = _python_command(*modules, process, settings_check, variables, program=driver)
    return [*python, json.dumps(asdict(planned))]


def _settings_check_of(turn: Turn) -> wire_formats.Json | None:
    if not (check := turn.settings_check):
        return None
    providers = turn.providers.values() if check.gets_replies else ()
    addresses = {name: text for provider in providers for name, text in provider.env.items()}
    return {**check.model_dump(), "addresses": addresses}


def read_outcome(returncode: int, stdout: str, stderr: str) -> str | None:
    """None if the turn succeeded. Otherwise one line with the cause, then the end of the output."""
    try:
        outcome = _outcome_in(stdout)
        cause, output = outcome["cause"], outcome["output"]
    except (IndexError, ValueError, KeyError, TypeError):
        cause, output = (
            f"the turn gave no outcome (exit status {returncode})",
            f"{stdout}\n{stderr}",
        )
    if not cause and returncode:
        cause, output = f"exit status {returncode} from the container, after the turn", stderr
    return f"{cause}\n{_tail(output)}".rstrip() if cause else None


def read_complaints(stdout: str) -> list[str]:
    """What the agent said of its settings in a turn that succeeded."""
    return [_CONTROL.sub("", complaint) for complaint in _outcome_in(stdout)["complaints"]]


def _outcome_in(stdout: str) -> wire_formats.Json:
    lines = [line for line in stdout.splitlines() if line.startswith(driver.OUTCOME_PREFIX)]
    outcome: wire_formats.Json = json.loads(lines[-1].removeprefix(driver.OUTCOME_PREFIX))
    return outcome


def mock_command(
    port: int, log: str, script: mock_provider.Script, *, address: str = mock_provider.LOOPBACK
) -> list[str]:
    """The command that runs the mock provider alone, until it is killed. It appends to `log`.

    It listens on the IPv4 address `address`. With 0.0.0.0, other containers can reach it.
    """
    arguments = (address, str(port), log, json.dumps(asdict(script)))
    return [*_python_command(wire_formats, program=mock_provider), *arguments]


def _python_command(*modules: ModuleType, program: ModuleType) -> list[str]:
    """Loads `modules` in order, then runs `program`. Each may import those before it."""
    by_name = {module.__name__: module for module in modules} | {"__main__": program}
    sources = (word for name, module in by_name.items() for word in (name, getsource(module)))
    return [*_PYTHON, _LOADER, str(len(by_name)), *sources]


def _tail(output: str) -> str:
    lines = [line.rstrip() for line in _CONTROL.sub("", output).splitlines() if line.strip()]
    return "\n".join(lines[-_TAIL_LINES:])[-_TAIL_CHARACTERS:]

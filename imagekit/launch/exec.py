"""A command in a running container, as the agent user."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from imagekit import contract
from imagekit.engine import Engine, Inspected, process, reaper
from imagekit.errors import ImagekitError, InputError
from imagekit.launch import labels, leftovers
from imagekit.launch.environment import Environment
from imagekit.launch.invocation import Invocation, has_terminal, path_in, was_detached
from imagekit.launch.mounts import container_folder, current_folder
from imagekit.messages import note, warn

# Marks the command, so that the image's `signal` script finds it.
_EXEC_ID = "IMAGEKIT_EXEC_ID"
_PRINT_NON_FOLDERS = 'for folder do [ -d "$folder" ] || echo "$folder"; done'


@dataclass(frozen=True)
class ExecRequest:
    container: str
    command: Sequence[str]
    environment: Environment
    folders: Sequence[str] = ()
    workdir: str | None = None
    engine_arguments: Sequence[str] = ()
    on_terminal: bool = False


def execute(engine: Engine, request: ExecRequest) -> int:
    """Returns the command's exit status."""
    container = _running(engine, request.container)
    if labels.ON_A_COPY in container.labels:
        note("This container works on a copy, so changes go into its --patch file.")
    as_agent = ("exec", request.container, contract.AS_AGENT)
    if request.folders:
        listed = engine.attempt(
            *as_agent, "/bin/sh", "-c", _PRINT_NON_FOLDERS, "", *request.folders
        )
        for folder in listed.stdout.splitlines():
            warn(f"--path {folder}: {request.container} has no such folder.")
    exec_id = secrets.token_hex(8)
    send_signal = (*as_agent, f"{contract.KIT_FOLDER}/signal")

    # Engines do not forward signals to a command that was started with `exec`.
    def forward(signal: str) -> bool:
        return engine.attempt(*send_signal, signal, exec_id).returncode == 0

    invocation = _invocation(engine, request, container, "--env", f"{_EXEC_ID}={exec_id}")
    end = reaper.signal_until_gone([engine.program, *send_signal], exec_id)
    with engine.reaping(end) as ending, invocation.words() as command_line:
        ending.is_awaited = False
        status = process.attend(command_line, forward, on_terminal=request.on_terminal)
        # A client that fails exits 1, or dies of a signal, and leaves the command running.
        has_ended = status != 1 and status <= 128 and (has_terminal() or not request.on_terminal)
        ending.is_cancelled = has_ended or was_detached(status, request.on_terminal)
    # Otherwise this status would look like a lack of memory.
    if status == process.KILLED and engine.attempt(*as_agent, "true").returncode:
        note(f"The command was killed, because the container {request.container} has ended.")
    return status


def show_exec(engine: Engine, request: ExecRequest) -> None:
    _invocation(engine, request, engine.container(request.container)).show()


def _invocation(
    engine: Engine, request: ExecRequest, container: Inspected | None, *options: str
) -> Invocation:
    workdir = ("--workdir", request.workdir) if request.workdir else ()
    return Invocation(
        options=[engine.program, "exec", *workdir, *options],
        environment=request.environment,
        extra=request.engine_arguments,
        path=path_in(request.container, container, request.folders, request.environment),
        target=[request.container, contract.AS_AGENT, *request.command],
        on_terminal=request.on_terminal,
    )


def _running(engine: Engine, name: str) -> Inspected:
    container = engine.container(name)
    if not container:
        raise ImagekitError(
            f"There is no container {name}.",
            f"`{engine.program} ps` lists them. A Compose service's name is not its container's.",
        )
    if not container.running:
        raise ImagekitError(
            f"The container {name} is not running.", f"Run `{engine.program} start {name}`."
        )
    return container


def container_here(engine: Engine) -> tuple[str, str | None]:
    """The container of this worktree, and the current folder if it has the same path in there."""
    leftovers.sweep(engine)
    folder = current_folder()
    top = labels.nearest_worktree(folder)
    # Outside a repository, the container may have been started in any folder above this one.
    for candidate in [top] if top else [folder, *folder.parents]:
        names = engine.running(f"{labels.WORKTREE}={labels.path_id(candidate)}")
        found = {name: engine.container(name) for name in names}
        own = {
            name: each
            for name, each in found.items()
            if each and not labels.is_sidecar(each.labels)
        }
        if len(own) > 1:
            copies = {name for name, each in own.items() if labels.ON_A_COPY in each.labels}
            listed = ", ".join(f"{name} (on a copy)" if name in copies else name for name in own)
            raise ImagekitError(
                f"Several containers are running for {candidate}.", f"Name one: {listed}."
            )
        for name, container in own.items():
            return name, str(folder) if labels.IN_PLACE in container.labels else None
    raise ImagekitError(
        f"No container is running for {top or folder}.", "Start one with `imagekit open`."
    )


def parse_container(text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9][\w.-]{0,254}", text, re.ASCII):
        raise InputError(f"'{text[:80]}' is not a container's name or ID.")
    return text


def parse_path_folder(text: str) -> str:
    if ":" in text:
        raise InputError(f"--path {text}: PATH cannot hold a colon.", "Repeat --path for each.")
    return container_folder("--path", text)

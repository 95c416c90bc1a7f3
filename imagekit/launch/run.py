"""A command in a new container, which is removed afterwards."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from imagekit import contract
from imagekit.engine import Engine, Inspected, process
from imagekit.engine.address import host_of
from imagekit.engine.base import repeated
from imagekit.errors import ImagekitError, InputError
from imagekit.host.agent import host_agent_mounts
from imagekit.host.mounts import Mount
from imagekit.launch.environment import Environment
from imagekit.launch.invocation import Invocation, path_in
from imagekit.launch.mounts import distinct
from imagekit.messages import note
from imagekit.spec.model import IMAGE_REFERENCE


@dataclass(frozen=True)
class RunRequest:
    image: str
    # Empty for the image's own.
    command: Sequence[str]
    workspace: Mount
    home_volume: str
    environment: Environment
    tools: Sequence[Mount] = ()
    host_state: Sequence[Mount] = ()
    host_agents: Sequence[str] = ()
    engine_arguments: Sequence[str] = ()
    on_terminal: bool = False


def run(engine: Engine, request: RunRequest) -> NoReturn:
    image = engine.image(request.image) or _pull(engine, request.image)
    with _invocation(engine, request, image).words() as words:
        process.become(words)


def show_run(engine: Engine, request: RunRequest) -> None:
    _invocation(engine, request, engine.image(request.image)).show()


def _invocation(engine: Engine, request: RunRequest, image: Inspected | None) -> Invocation:
    host_agents = [
        mount
        for name in dict.fromkeys(request.host_agents)
        for mount in host_agent_mounts(name, engine, request.image)
    ]
    mounts = distinct([request.workspace, *request.host_state, *request.tools, *host_agents])
    home = f"type=volume,source={request.home_volume},target={contract.HOME}"
    options = [
        *(engine.program, "run", "--rm", "--pull", "never"),
        *("--hostname", contract.HOSTNAME, "--cap-drop", "ALL"),
        *repeated("--cap-add", contract.CAPABILITIES),
        *repeated("--security-opt", contract.SECURITY_OPTIONS),
        *engine.user_options(),
        *engine.isolating_options,
        *repeated("--mount", [home, *(mount.option() for mount in mounts)]),
        *("--workdir", request.workspace.target),
    ]
    declared = [mount.target for mount in request.tools]
    return Invocation(
        options=options,
        environment=request.environment,
        extra=request.engine_arguments,
        path=path_in(request.image, image, declared, request.environment),
        target=[request.image, *request.command],
        on_terminal=request.on_terminal,
    )


def _pull(engine: Engine, reference: str) -> Inspected | None:
    # Whoever owns a bare name on Docker Hub would get the workspace and the keys.
    if not names_a_registry(reference):
        raise ImagekitError(
            f"There is no local image {reference}.",
            "Run `imagekit build`, or give --image a name that starts with its registry.",
        )
    if process.stream([engine.program, "pull", reference], note):
        raise ImagekitError(
            f"{reference} could not be pulled.",
            f"Check the name. For a private image, run `{engine.program} login` first.",
        )
    return engine.image(reference)


def names_a_registry(reference: str) -> bool:
    """A bare `localhost` is none: Podman puts it before the names of local images."""
    host = host_of(reference)
    return host != "localhost" and reference.startswith(f"{host}/")


def parse_image(text: str) -> str:
    if len(text) > 500 or not re.fullmatch(IMAGE_REFERENCE, text, re.ASCII):
        raise InputError(f"'{text[:80]}' is not an image name.", "Write NAME:TAG, in lower case.")
    return text


def parse_home_volume(text: str | None) -> str:
    if text is None:
        # Users who share an engine must not share their logins.
        return f"imagekit-home-{os.getuid()}"
    if not re.fullmatch(r"[a-zA-Z0-9][\w.-]{1,200}", text, re.ASCII):
        raise InputError(
            f"--home-volume {text[:80]}: a volume's name has two or more letters, digits or _.-",
            "It is not a folder. To use this host's login, pass --host-state AGENT.",
        )
    return text

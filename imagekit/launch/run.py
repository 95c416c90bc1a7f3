"""A command in a new container, which is removed afterwards."""

import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

from imagekit.container import Container, Mount, agents_container
from imagekit.engine import Engine, Inspected, process, reaper
from imagekit.engine.base import locked_repository, new_owner_label
from imagekit.engine.run_options import asks_to_detach
from imagekit.errors import ImagekitError, InputError
from imagekit.gateway import gateway_name, require_role
from imagekit.launch import leftovers
from imagekit.launch.invocation import Invocation, path_in, was_detached
from imagekit.launch.mount_points import create_mount_points
from imagekit.launch.mounts import distinct, home_mount
from imagekit.launch.pulling import pull_with_gateway
from imagekit.launch.request import Network, RunRequest
from imagekit.messages import note
from imagekit.reference import Reference, host_of

# The gateway, host agents and manifests are imported on use, so that a plain `run` does not wait
# for the catalogue.
if TYPE_CHECKING:
    from imagekit.credentials import Credentials
    from imagekit.launch.gateway import Gateway

# As timeout(1) exits.
_TIMED_OUT = 124


def run(engine: Engine, request: RunRequest) -> NoReturn:
    sys.exit(launch(engine, request, may_become=True))


def launch(engine: Engine, request: RunRequest, *, may_become: bool = False) -> int:
    """Returns the exit status. With `may_become`, this process may become the engine's client."""
    # A build or a push moves the image's tag and its gateway's under this lock.
    with locked_repository(request.image):
        request = _after_asked_pull(engine, request)
        image, gateway_image = _find_images(engine, request)
    container = _container(engine, request)
    invocation, gateway = _plan(engine, request, container, image)
    if image:
        container = replace(container, image=image.id)
        # By ID, because a build may move the tag to an image with another PATH meanwhile.
        invocation = replace(invocation, target=[image.id, *request.command])
    if image and gateway and not gateway_image:
        from imagekit.launch.gateway_image import ensure_gateway_image
        from imagekit.site import Site

        site, may_pull = Site.from_environment(os.environ), names_a_registry(request.image)
        name = ensure_gateway_image(engine, request.image, image, site, may_pull=may_pull)
        gateway_image = engine.require_image(name)
    if gateway and gateway_image:
        require_role(gateway_name(request.image), gateway_image.labels, is_gateway=True)
        gateway = gateway.with_image(gateway_image.id)

    leftovers.sweep(engine)
    create_mount_points(engine, container)
    if asks_to_detach(request.engine_arguments) and not gateway:
        with invocation.words() as command_line:
            process.become(command_line)

    label = new_owner_label()
    invocation = replace(invocation, options=[*invocation.options, "--label", label])
    labels, volumes = ([label, gateway.label], [gateway.name]) if gateway else ([label], [])
    with ExitStack() as stack:
        record = stack.enter_context(leftovers.recorded(engine, labels, volumes))
        sidecars = None
        if gateway:
            from imagekit.launch import gateway as gateways

            sidecars = stack.enter_context(gateways.running(engine, gateway, label))
            if request.on_gateway:
                request.on_gateway(gateway.container_name("gateway"))
        if asks_to_detach(request.engine_arguments):
            record.write(lasts_with=label)
            process.become(stack.enter_context(invocation.words()))
        with (
            engine.reaping(reaper.stop_containers(engine.program, label)) as stopping,
            invocation.words() as command_line,
        ):
            stopping.is_awaited = False
            if may_become and not (request.on_terminal or gateway or request.timeout):
                process.become(command_line)
            # imagekit stays to read the gateway's log, and because only the client's exit status
            # tells the detach keys from a failure.
            status = _attend(engine, request, command_line, label)
            is_running = bool(engine.running(label))
            is_detached = is_running and was_detached(status, request.on_terminal)
            stopping.is_cancelled = is_detached and not request.must_end
            stopping.is_awaited = request.must_end
        if stopping.is_cancelled:
            record.write(lasts_with=label)
        if gateway and sidecars:
            sidecars.is_awaited = request.must_end or not is_running
            gateways.report_refusals(engine, gateway, as_commands=request.has_saved_rules)
    return status


def _attend(engine: Engine, request: RunRequest, command_line: Sequence[str], label: str) -> int:
    with _time_limit(engine, label, request.timeout) as ran_out:
        status = process.attend(command_line, lambda _: False, on_terminal=request.on_terminal)
        if (request.timeout or request.must_end) and was_detached(status, request.on_terminal):
            for name in engine.running(label):
                note("Detached. imagekit stays until the command ends, for --timeout or --patch.")
                with suppress(KeyboardInterrupt, ValueError):
                    status = int(engine.attempt("wait", name).stdout)
    if ran_out.is_set():
        note("The command was stopped, because its --timeout ran out.")
    return _TIMED_OUT if ran_out.is_set() else status


@contextmanager
def _time_limit(engine: Engine, label: str, seconds: float | None) -> Iterator[threading.Event]:
    """Stops the container with `label` after `seconds`, and then sets the event."""
    ended, ran_out = threading.Event(), threading.Event()

    def watch() -> None:
        pause = seconds
        # The engine may still be starting the container, so this looks until the block ends.
        while not ended.wait(pause):
            pause = 0.2
            with suppress(ImagekitError):
                for name in engine.running(label):
                    ran_out.set()
                    engine.attempt("stop", name)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield ran_out
    finally:
        ended.set()


def show_run(engine: Engine, request: RunRequest) -> None:
    image = engine.image(request.image)
    invocation, gateway = _plan(engine, request, _container(engine, request), image)
    if gateway:
        from imagekit.launch.gateway import show_sidecars

        show_sidecars(engine, gateway)
    invocation.show()


def _plan(
    engine: Engine, request: RunRequest, container: Container, image: Inspected | None
) -> tuple[Invocation, "Gateway | None"]:
    if settings := request.git_settings:
        of_image = image.env if image else {}
        environment = request.environment.with_git_settings(settings, of_image, os.environ)
        request = replace(request, environment=environment)
    gateway = None
    if request.network is Network.GATEWAY:
        from imagekit.launch.gateway import plan_for

        request, gateway = plan_for(engine, request, container, image)
        container = gateway.agents
    declared = [mount.target for mount in request.tools]
    invocation = Invocation(
        options=[engine.program, "run", "--rm", *engine.run_options(container)],
        environment=request.environment,
        extra=request.engine_arguments,
        path=path_in(request.image, image, declared, request.environment),
        target=[request.image, *request.command],
        on_terminal=request.on_terminal,
    )
    return invocation, gateway


def _container(engine: Engine, request: RunRequest) -> Container:
    host_agents: list[Mount] = []
    for name in dict.fromkeys(request.host_agents):
        from imagekit.host.agent import host_agent_mounts

        host_agents += host_agent_mounts(name, engine, request.image)
    home = home_mount(engine, request.home_volume)
    from_host = [*request.host_state, *request.tools, *host_agents]
    return replace(
        agents_container(request.image, request.home_volume),
        mounts=distinct([home, request.workspace, *from_host, *request.mounts]),
        ids=engine.host_ids(),
        workdir=request.start_in or request.workspace.target,
        network="none" if request.network is Network.NONE else None,
        labels=request.labels,
        ports=request.ports,
        memory=request.memory,
        cpus=request.cpus,
    )


def _find_images(engine: Engine, request: RunRequest) -> tuple[Inspected | None, Inspected | None]:
    """The agents' image and, if it is needed and there is one, the gateway's."""
    if image := find_image(engine, request.image):
        require_role(request.image, image.labels, is_gateway=False)
    if request.network is not Network.GATEWAY:
        return image, None
    return image, engine.own_image(gateway_name(request.image))


def find_image(engine: Engine, reference: str) -> Inspected | None:
    """The local image, pulled if it is missing."""
    return engine.own_image(reference) or _pull(engine, reference)


def _after_asked_pull(engine: Engine, request: RunRequest) -> RunRequest:
    """Does the pull that the user asked the engine for, which would take no lock on the tag."""
    options = dict(
        re.findall(r"(?:^| )--(pull|platform)[= ](\S+)", " ".join(request.engine_arguments))
    )
    if options.get("pull") not in ("always", "newer"):
        return request
    platform = [f"--platform={options['platform']}"] if "platform" in options else []
    has_failed = not pull_with_gateway(engine, request.image, platform)
    # With Podman's `newer`, the local image will do.
    if has_failed and options["pull"] == "always":
        raise _not_pulled(engine, request.image)
    return replace(request, engine_arguments=[*request.engine_arguments, "--pull=never"])


def _not_pulled(engine: Engine, reference: str) -> ImagekitError:
    return ImagekitError(
        f"{reference} could not be pulled.",
        f"Check the name. For a private image, run `{engine.program} login` first.",
    )


def _pull(engine: Engine, reference: str) -> Inspected | None:
    # A bare name is never pulled: whoever owns it on Docker Hub would get the workspace and keys.
    if not names_a_registry(reference):
        raise ImagekitError(
            f"There is no local image {reference}.",
            "Run `imagekit build`, or give --image a name that starts with its registry.",
        )
    # The pull sets the tag when it ends, so it would take it from a build that ended meanwhile.
    with locked_repository(reference):
        if image := engine.image(reference):
            return image
        if not pull_with_gateway(engine, reference):
            raise _not_pulled(engine, reference)
        return engine.image(reference)


def baked_agents(engine: Engine, image: str, *, may_pull: bool) -> Sequence["Credentials"]:
    """The agents in the image's manifest. There are none if the image cannot be read."""
    from imagekit.host.target import Target

    with suppress(ImagekitError):
        if engine.own_image(image) or (may_pull and _pull(engine, image)):
            return Target.of_image(engine, image).credentials
    return ()


def names_a_registry(reference: str) -> bool:
    """`localhost` with no port does not count: Podman prefixes local images' names with it."""
    host = host_of(reference)
    return host != "localhost" and reference.startswith(f"{host}/")


def parse_image(text: str) -> str:
    if not Reference.parse(text):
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

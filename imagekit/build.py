"""The build step: lock what is missing, render, and have the engine build the folder."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from imagekit.buildlog import run_build
from imagekit.contract import ARCHITECTURES
from imagekit.engine import BuildRequest, Engine, Inspected
from imagekit.engine.base import locked_repositories
from imagekit.engine.scratch import scratch_folder
from imagekit.errors import ImagekitError, InputError, did_you_mean
from imagekit.folder import Files, require_room_for, write_folder
from imagekit.gateway import gateway_name, is_named_as_a_gateway, require_role
from imagekit.lock.pins import Pins
from imagekit.lock.plan import Upgrade
from imagekit.lock.resolve import Resolver
from imagekit.lock.update import changes
from imagekit.messages import note, warn
from imagekit.project import Project
from imagekit.reference import Reference
from imagekit.render.gateway import DOCKERFILE, gateway_files
from imagekit.spec import Spec

PLATFORMS = tuple(f"linux/{architecture}" for architecture in ARCHITECTURES)


@dataclass(frozen=True)
class BuiltGateway:
    tags: Sequence[str]
    digest: str


@dataclass(frozen=True)
class Built:
    tags: Sequence[str]
    digest: str
    size: int
    agents: Mapping[str, str]
    gateway: BuiltGateway | None = None


@dataclass(frozen=True)
class Plan:
    """What a dry run would do."""

    tags: Sequence[str]
    commands: Sequence[Sequence[str]]


def build(
    engine: Engine,
    project: Project,
    request: BuildRequest,
    *,
    locked: bool = False,
    verbose: bool = False,
    with_gateway: bool = False,
) -> Built:
    """Build a local image. With `locked`, a lock that does not match the spec is an error.

    The gateway's image is built too if the spec has a `gateway` key, or `with_gateway`.
    """
    if locked:
        project.require_matching_lock()
    engine.check(request)
    has_gateway = with_gateway or bool(project.spec.gateway)
    _require_no_tag_of_another_role(engine, request.tags, has_gateway)
    if problems := project.lock_problems():
        note(f"Locking first: {'; '.join(problems)}.")
        resolver = Resolver(engine, request.site, verbose)
        project = project.relock(resolver, Upgrade(only_add=True))
        if moved := changes(project.former_lock, project.lock):
            note(f"Wrote {project.lock_path}: {', '.join(moved)}.")

    files = project.render(link=engine.has_copy_link)
    versions = {agent.name: project.pins.version_of(agent) for agent in project.spec.agents}
    with ExitStack() as stack:
        run = partial(_build_files, engine, files=files, verbose=verbose)
        private, image = stack.enter_context(_built_privately(engine, request, run))
        gateway, moves = None, dict.fromkeys(request.tags, private)
        if has_gateway:
            its = _gateway_request(request)
            run = partial(_build_gateway_files, engine, project.spec, project.pins, verbose=verbose)
            private_gateway, found = stack.enter_context(_built_privately(engine, its, run))
            gateway = BuiltGateway(its.tags, found.id)
            moves = dict.fromkeys(its.tags, private_gateway) | moves
        with locked_repositories(list(moves)):
            # Again, because another build may have ended meanwhile.
            _require_no_tag_of_another_role(engine, request.tags, has_gateway)
            engine.tag_together(moves)
    return Built(request.tags, image.id, image.size, versions, gateway)


def _require_no_tag_of_another_role(engine: Engine, tags: Sequence[str], has_gateway: bool) -> None:
    """The image of a spec named `X-gateway` has the name of the gateway of one named `X`."""
    for tag in tags:
        if is_named_as_a_gateway(tag) and (image := engine.image(tag)):
            require_role(tag, image.labels, is_gateway=False)
        if has_gateway and (image := engine.image(gateway_name(tag))):
            require_role(gateway_name(tag), image.labels, is_gateway=True)


def planned_builds(request: BuildRequest, *, with_gateway: bool) -> list[BuildRequest]:
    return [request, _gateway_request(request)] if with_gateway else [request]


def _gateway_request(request: BuildRequest) -> BuildRequest:
    """The build of the gateway that goes with the build `request` of the agents' image."""
    tags = list(map(gateway_name, request.tags))
    # Its cache would replace the agents' one, which saves far more.
    return replace(request, tags=tags, dockerfile=DOCKERFILE, cache_to=())


def build_gateway(
    engine: Engine, spec: Spec, pins: Pins, request: BuildRequest, *, verbose: bool = False
) -> Inspected:
    """Builds the gateway's image alone, under the request's tags. It writes no folder."""
    run = partial(_build_gateway_files, engine, spec, pins, verbose=verbose)
    with _built_privately(engine, request, run) as (private, image):
        for tag in request.tags:
            engine.tag(private, tag)
    return image


@contextmanager
def _built_privately(
    engine: Engine, request: BuildRequest, run: Callable[[BuildRequest], None]
) -> Iterator[tuple[str, Inspected]]:
    """A private tag and the image built under it. The block must give it the request's tags.

    If the build itself took a tag, Docker would delete the image that had it, which another command
    may have just looked up.
    """
    # Another build may move the user's tags at any moment, so the image is found by a private one.
    private = f"imagekit-build:{secrets.token_hex(6)}"
    with engine.temporary_tag(private, stands_for=next(iter(request.tags), "")):
        run(replace(request, tags=[private]))
        image = engine.image(private)
        if not image:
            raise ImagekitError(f"The build ended, but the engine has no image {request.tags[0]}.")
        yield private, image


def _build_gateway_files(
    engine: Engine, spec: Spec, pins: Pins, request: BuildRequest, verbose: bool
) -> None:
    with scratch_folder("build") as private:
        write_folder(private, gateway_files(spec, pins))
        run_build(engine, replace(request, folder=private, dockerfile=DOCKERFILE), verbose=verbose)


def _build_files(engine: Engine, request: BuildRequest, files: Files, verbose: bool) -> None:
    """Builds from a private copy of `files`, and writes them to the request's folder too."""

    def write_if_the_engine_answers() -> None:
        for message in engine.left_out(request):
            warn(message)
        write_folder(request.folder, files)

    require_room_for(request.folder, files)
    with scratch_folder("build") as private:
        write_folder(private, files)
        # Contacting the engine loads Docker's SDK, which takes long next to a cached build.
        with ThreadPoolExecutor() as pool:
            written = pool.submit(write_if_the_engine_answers)
            try:
                run_build(engine, replace(request, folder=private), verbose=verbose)
            finally:
                # If no engine answers, this raises an error that explains the failed build.
                written.result()


def parse_platforms(words: Sequence[str]) -> list[str]:
    """The `--platform` values, which may be joined by commas, as distinct `linux/ARCH` names."""
    platforms = []
    for word in ",".join(words).lower().replace(",", " ").split():
        platform = word.removesuffix("/v8") if "/" in word else f"linux/{word}"
        if platform not in PLATFORMS:
            raise InputError(f"Unsupported platform '{word}'.", did_you_mean(platform, PLATFORMS))
        platforms.append(platform)
    return sorted(set(platforms))


def default_platforms(environment: Mapping[str, str]) -> list[str]:
    """The platform that Docker builds when it is given none, if that is not the engine's own."""
    try:
        return parse_platforms([environment.get("DOCKER_DEFAULT_PLATFORM", "")])
    except InputError as error:
        raise InputError(f"DOCKER_DEFAULT_PLATFORM: {error.cause}", error.next_step) from error


def parse_local_tags(words: Sequence[str]) -> list[str]:
    for word in words:
        reference = Reference.parse(word)
        if not reference or reference.digest or len(word) > 255:
            raise InputError(
                f"'{word}' is not an image name.", "Write NAME:TAG, NAME in lower case."
            )
    return list(dict.fromkeys(words))

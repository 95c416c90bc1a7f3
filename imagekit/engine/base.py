"""The interface of a container engine."""

import json
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import ClassVar, Self

from imagekit.container import Container, IdMethod, Ids
from imagekit.engine import process, reaper
from imagekit.engine.address import Login
from imagekit.engine.run_options import asks_to_detach, container_options, id_options, repeated
from imagekit.engine.scratch import scratch_folder
from imagekit.engine.values import BuildRequest, EngineInfo, Inspected
from imagekit.errors import ImagekitError
from imagekit.flock import locked_name
from imagekit.reference import Reference

# The site settings reach a build through this variable, so that they are never written to disk.
SITE_SECRET = "IMAGEKIT_SITE_SECRET"
# A reaper finds its containers by this label.
_OWNER_LABEL = "imagekit.owner"


class Engine(ABC):
    program: ClassVar[str]
    # Whether its Dockerfiles may say `COPY --link`.
    has_copy_link: ClassVar[bool]
    # Whether it can map the host's user to any id in a rootless container.
    has_keep_id: ClassVar[bool] = False
    # Whether a volume that is mounted with `nocopy` also keeps its mode.
    nocopy_keeps_mode: ClassVar[bool] = True
    # Whether a container that joins another's network gets its hostname, and can have no other.
    network_brings_hostname: ClassVar[bool] = True
    # Options of `run` that stop the engine from passing in variables of the host by itself.
    isolating_options: ClassVar[Sequence[str]] = ()

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        # Added to this process's, for each command of the engine.
        self._environment = environment or {}

    @property
    def environment(self) -> Mapping[str, str]:
        """The variables that another process needs in order to use this engine as it is."""
        return self._environment

    @abstractmethod
    def info(self) -> EngineInfo:
        """Raises, with the next step, if the engine does not answer."""

    @abstractmethod
    def image(self, reference: str) -> Inspected | None:
        """The local image, if there is one."""

    @abstractmethod
    def container(self, name: str) -> Inspected | None: ...

    @abstractmethod
    def registry_digest(self, reference: str) -> str:
        """The digest that the registry has for `reference`: its index's, if it has one."""

    def check_options(self, request: BuildRequest) -> None:  # noqa: B027 - most engines have all
        """The part of `check` that never contacts the engine, for a dry run."""

    @abstractmethod
    def check(self, request: BuildRequest) -> None:
        """Raises if this engine cannot do the build. It is contacted only for unusual ones."""

    @abstractmethod
    def left_out(self, request: BuildRequest) -> list[str]:
        """A warning for each feature that this engine omits. Raises if it does not answer."""

    @abstractmethod
    def build_command(self, request: BuildRequest) -> list[str]: ...

    @abstractmethod
    def push_commands(self, image: str, target: str) -> list[list[str]]: ...

    @abstractmethod
    def push(self, image: str, target: str) -> str:
        """Upload a local image as `target`, and change no local name. Returns its digest there."""

    @abstractmethod
    def saved_login(self, host: str) -> Login | None: ...

    @abstractmethod
    def _keep_login_in(self, folder: Path, host: str) -> dict[str, str]:
        """Prepares `folder` for a login. Returns the variables that make the engine use it."""

    def _tls_options(self, host: str) -> list[str]:
        return []

    @contextmanager
    def logged_in(self, host: str, login: Login) -> Iterator[Self]:
        """This engine with one more login, which never reaches the user's own files."""
        with scratch_folder("login") as folder:
            environment = self._keep_login_in(folder, host)
            options = [*self._tls_options(host), f"--username={login.user}", "--password-stdin"]
            command = [self.program, "login", *options, host]
            process.output(command, stdin=login.password, env=environment)
            yield type(self)(environment)

    def without_host_proxies(self) -> AbstractContextManager[Self]:
        """This engine, with a client that adds no proxy settings to the containers it starts."""
        return nullcontext(self)

    def build(
        self, request: BuildRequest, on_line: Callable[[str], None], *, redact: bool = True
    ) -> bool:
        """Returns whether it succeeded. `redact` masks the site's credentials in each line."""
        status = process.stream(
            self.build_command(request),
            lambda line: on_line(request.site.redact(line) if redact else line),
            env={**self._environment, SITE_SECRET: request.site.as_shell()},
        )
        return status == 0

    def running(self, *labels: str) -> list[str]:
        """The names of the running containers that have every one of these NAME=VALUE labels."""
        filters = [f"--filter=label={label}" for label in labels]
        try:
            return self.output("ps", "--format={{.Names}}", *filters).split()
        except ImagekitError:
            # If the engine cannot be reached, this raises an error that names the next step.
            self.info()
            raise

    def volume_options(self, name: str) -> Mapping[str, str]:
        """The driver's options of a volume. A volume that does not exist yet has none."""
        result = self.attempt("volume", "inspect", "--", name)
        return {} if result.returncode else json.loads(result.stdout)[0].get("Options") or {}

    def own_image(self, reference: str) -> Inspected | None:
        """Like `image`, but it waits while another command moves the name.

        A push may borrow a registry's name for another image. Any name is missing for a moment
        while Docker moves it.
        """
        if "/" not in reference and (image := self.image(reference)):
            return image
        with locked_repository(reference):
            return self.image(reference)

    def require_image(self, reference: str) -> Inspected:
        if image := self.own_image(reference):
            return image
        raise ImagekitError(
            f"There is no local image {reference}.",
            f"Run `imagekit build`, or `{self.program} pull {reference}`.",
        )

    def host_ids(self) -> Ids:
        """The ids with which files that a container creates belong to this host's user."""
        if not self.info().maps_user_to_root:
            return Ids(os.getuid(), os.getgid())
        # The engine maps the container's root to this user, unless it can choose the id.
        # The image's own id is the better choice: it owns the home, and it is not root.
        return Ids(method=IdMethod.KEEP_ID) if self.has_keep_id else Ids(0, 0)

    def user_options(self) -> list[str]:
        """`host_ids`, as options of `run`."""
        return id_options(self.host_ids())

    def run_options(self, container: Container) -> list[str]:
        """The options of `run` for `container`. A missing image is an error, and is not pulled."""
        return ["--pull", "never", *self.isolating_options, *container_options(container)]

    def run(self, container: Container, *options: str) -> process.Result:
        """Runs `container` and removes it when it ends. `options` are more options of `run`.

        Unless they detach it, it also ends when imagekit does.
        """
        label = new_owner_label()
        arguments = [*self.run_options(container), "--label", label, *options]
        with (
            self.without_host_proxies() as engine,
            self.reaping(reaper.remove_containers(self.program, label)) as removal,
        ):
            result = engine.attempt(
                "run", "--rm", *arguments, "--", container.image, *container.command
            )
            removal.is_cancelled = result.returncode >= 0 or asks_to_detach(options)
        return result

    def tag(self, image: str, reference: str) -> None:
        with locked_repository(reference):
            self.output("tag", image, reference)

    def tag_together(self, images: Mapping[str, str]) -> None:
        """Gives each name its image. Once it has begun, all of them move, however it ends."""
        with locked_repositories(list(images)), ExitStack() as stack:
            # A single name moves in one step.
            pending = images.items() if len(images) > 1 else ()
            finishers = [
                stack.enter_context(
                    self.reaping(reaper.run_command(self.program, "tag", image, name))
                )
                for name, image in pending
            ]
            for name, image in images.items():
                self.tag(image, name)
            for finisher in finishers:
                finisher.is_cancelled = True

    def untag(self, reference: str) -> None:
        """Remove a local tag, if it exists. The build cache stays."""
        self.attempt(*self._untag_arguments(reference))

    def _untag_arguments(self, reference: str) -> list[str]:
        # Without --force, Docker keeps the last tag of an image that a container still uses.
        return ["image", "rm", "--force", "--no-prune", reference]

    @contextmanager
    def holding(self, reference: str) -> Iterator[Inspected]:
        """The local image, kept for the block. Docker deletes one whose last tag buildx takes."""
        image = self.require_image(reference)
        # An image that is named by its ID may have no tag, and removing ours would then delete it.
        if image.id.removeprefix("sha256:").startswith(reference.removeprefix("sha256:")):
            yield image
            return
        private = f"imagekit-held:{secrets.token_hex(6)}"
        with self.temporary_tag(private, stands_for=reference):
            self.tag(image.id, private)
            yield image

    @contextmanager
    def temporary_tag(self, reference: str, *, stands_for: str = "") -> Iterator[reaper.Reaper]:
        """Removes the local tag when the block ends, or when imagekit does.

        Docker deletes an image with its last tag, though another command may have looked it up by
        the name `stands_for` before that moved. So the tag first follows that name, which leaves
        the image in the engine.
        """
        untag = reaper.run_command(self.program, *self._untag_arguments(reference))
        follow = reaper.run_command(self.program, "tag", stands_for, reference)
        with ExitStack() as lock, self.reaping(untag) as removal, ExitStack() as following:
            if stands_for:
                # Ctrl-C may end the wait for the first step, and the second must still come last.
                removal.acts_last = True
                following.enter_context(self.reaping(follow))
                # The name must not move between the two steps.
                following.callback(lock.enter_context, locked_repository(stands_for))
            yield removal

    def reaping(self, action: reaper.Action) -> AbstractContextManager[reaper.Reaper]:
        return reaper.reaping(action, self._environment)

    def output(self, *arguments: str) -> str:
        return process.output([self.program, *arguments], env=self._environment)

    def attempt(self, *arguments: str) -> process.Result:
        return process.attempt([self.program, *arguments], env=self._environment)


def new_owner_label() -> str:
    """A NAME=VALUE that no other command's containers have."""
    return f"{_OWNER_LABEL}={secrets.token_hex(8)}"


def locked_repository(reference: str) -> AbstractContextManager[None]:
    """Keeps this machine's other imagekit commands from moving the repository's tags."""
    return locked_name(_repository_of(reference))


@contextmanager
def locked_repositories(references: Sequence[str]) -> Iterator[None]:
    """Every command takes the locks in the same order, so that no two wait for each other."""
    with ExitStack() as locks:
        for repository in sorted(set(map(_repository_of, references))):
            locks.enter_context(locked_name(repository))
        yield


def _repository_of(reference: str) -> str:
    parsed = Reference.parse(reference) or Reference(reference)
    # `debian` is short for `docker.io/library/debian`.
    return f"{parsed.registry}/{parsed.path.removeprefix('library/')}"


def common_build_options(request: BuildRequest) -> list[str]:
    """The options that buildx and Podman spell alike."""
    site = request.site
    options = repeated("--tag", request.tags) + repeated("--label", request.labels)
    if request.dockerfile:
        options += ["--file", str(request.folder / request.dockerfile)]
    if request.platforms:
        options += ["--platform", ",".join(request.platforms)]
    if site.network:
        options += ["--network", site.network]
    if site.variables:
        options += ["--secret", f"id=site,env={SITE_SECRET}"]
    if site.ca_bundle:
        options += ["--secret", f"id=ca,src={site.ca_bundle}"]
    options += repeated("--cache-from", request.cache_from)
    return options + repeated("--cache-to", request.cache_to)

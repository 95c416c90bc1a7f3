"""The image under test, and the containers that the checks share. Checks run in threads."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, TypeVar, cast

import testinfra
from testinfra.host import Host

from imagekit import catalogue, contract
from imagekit.container import Container, IdMethod, Ids, Volume, agents_container
from imagekit.engine import Engine, process
from imagekit.engine.tether import IDLE, Tethered, attempt_within
from imagekit.errors import ImagekitError
from imagekit.manifest import Manifest
from imagekit.verify import RUN_LABEL
from imagekit.verify.suite.failures import fail, require_output

# Seconds for a container's start, and for one command unless it is emulated.
TIME_LIMIT = "300"
_EMULATION_SLOWDOWN = 15
# The tools and agents work as this uid. The image's own, 1000, would hide a file that only it may
# use, and `run` and Compose take the uid from the host.
SESSION_ID = 4242

# What Docker's or Podman's client prints by itself, such as that the platform is not the host's.
_CLIENT_WARNING = re.compile(r'^(WARNING: |WARN\[|time="[^"]+" level=warning ).*\n?', re.MULTILINE)

T = TypeVar("T")


@dataclass(frozen=True)
class Subject:
    engine: Engine
    image: str
    # None stands for the platform that the image says it has.
    platform: str | None
    run_id: str
    # Whether to skip the agents' turns.
    quick: bool = False
    # The gateway's image, if it is checked too.
    gateway: str | None = None
    _results: dict[str, Future[Any]] = field(default_factory=dict, compare=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, compare=False)
    _numbers: "count[int]" = field(default_factory=count, compare=False)

    def once(self, name: str, compute: Callable[[], T]) -> T:
        """The first caller computes the value. The others wait for it, or for its exception."""
        with self._lock:
            is_first = name not in self._results
            result = self._results.setdefault(name, Future())
        if is_first:
            try:
                result.set_result(compute())
            except BaseException as error:
                result.set_exception(error)
        return cast(T, result.result())

    # What the image says of itself

    @property
    def inspected(self) -> Mapping[str, Any]:
        inspect = ("image", "inspect", self.image)
        return self.once("inspected", lambda: dict(json.loads(self.engine.output(*inspect))[0]))

    @property
    def chosen_platform(self) -> str:
        return self.platform or f"linux/{self.inspected['Architecture']}"

    @property
    def is_emulated(self) -> bool:
        native = self.once("architecture", lambda: self.engine.info().architecture)
        return self.chosen_platform != f"linux/{native}"

    def allowing_for_emulation(self, seconds: float) -> float:
        return seconds * _EMULATION_SLOWDOWN if self.is_emulated else seconds

    @property
    def manifest(self) -> Manifest:
        def read() -> Manifest:
            file = self.files.file(contract.MANIFEST)
            return Manifest.parse(file.content) if file.exists else Manifest.of_defaults()

        return self.once("manifest", read)

    @property
    def is_from_first_release(self) -> bool:
        """Its manifests list no utilities. Its rules allowed some things that now fail."""
        return not self.manifest.utilities

    @property
    def variables(self) -> dict[str, str]:
        pairs = (entry.partition("=") for entry in self.inspected["Config"].get("Env") or ())
        return {name: value for name, _, value in pairs}

    @property
    def default_ids(self) -> Ids:
        """Those of a plain `docker run`. An image may choose others, but not uid 0."""
        chosen = (self.variables.get(name, "") for name in ("PUID", "PGID"))
        uid, gid = (int(text) if text.isdecimal() else contract.DEFAULT_ID for text in chosen)
        return Ids(uid or contract.DEFAULT_ID, gid)

    @property
    def health_check(self) -> list[str]:
        # Podman reports it beside the image's config, and Docker inside it.
        check = self.inspected.get("Healthcheck") or self.inspected["Config"].get("Healthcheck")
        form, *command = (check or {}).get("Test") or [""]
        return ["sh", "-c", *command] if form == "CMD-SHELL" else command

    @property
    def steps(self) -> list[str]:
        """The instructions that built the image, the last one first."""
        history = ("history", "--no-trunc", "--format={{.CreatedBy}}", self.image)
        return self.once("steps", lambda: self.engine.output(*history).splitlines())

    @property
    def is_customized(self) -> bool:
        """Whether it has more than the OS, the agents and the kit, in their own layers."""
        layers = sum(bool(re.search(r"\b(COPY|ADD|RUN)\b", step)) for step in self.steps)
        has_more_layers = layers != len(self.manifest.agents) + 2
        has_more_variables = self.variables != contract.ENV
        return has_more_layers or has_more_variables or bool(self.manifest.hooks)

    @property
    def keys(self) -> tuple[str, ...]:
        return catalogue.key_variables(self.manifest.credentials())

    # The shared containers

    @property
    def files(self) -> Host:
        """Root in a container that skipped the entrypoint, so a broken one hides no other fault."""

        def start() -> Host:
            bare = self._isolated(Container(self.image, IDLE[1:], entrypoint=IDLE[0]))
            started = self.tether(replace(bare, ids=Ids(0, 0, IdMethod.USER)))
            if not started.wait_until_idle(float(TIME_LIMIT)):
                raise ImagekitError(f"It does not start. {started.stderr().strip()}")
            return self.host(started.name)

        return self.once("files", start)

    @property
    def session(self) -> str:
        """A container as `run` and Compose start it. Checks work in it as the agent user."""
        return _require_idle(*self._first_start()).name

    @property
    def scratch(self) -> str:
        """A container as a plain `docker run` starts it, whose files the checks may change."""
        return self.once("scratch", self.start)

    def host(self, container: str) -> Host:
        return testinfra.get_host(f"{self.engine.program}://{container}")

    def execute(self, container: str, *command: str, seconds: float = 0) -> process.Result:
        """`docker exec`, which is root unless the command is as-agent or an agent's launcher."""
        return self._attempt("exec", container, *command, seconds=seconds)

    def on_terminal(self, container: str, *command: str, seconds: float) -> process.Result:
        """The output is read as text, which turns the terminal's CRLF into a plain newline."""
        return self._attempt("exec", "--tty", container, *command, seconds=seconds)

    def as_agent(self, *command: str, seconds: float = 0) -> process.Result:
        return self.execute(self.session, contract.AS_AGENT, *command, seconds=seconds)

    # New containers, through the entrypoint. `changes` are to the fields of their description.

    @property
    def as_in_compose(self) -> dict[str, Any]:
        usual = agents_container(self.image, None)
        changes = {"hostname": usual.hostname, "hardening": usual.hardening, "mounts": usual.mounts}
        return {"ids": Ids(SESSION_ID, SESSION_ID), **changes}

    def container(self, *command: str, **changes: Any) -> Container:
        # A spec may name key files, which only the operator's containers have.
        variables = {f"{key}_FILE": "" for key in self.keys}
        # This tells a hook that there is no network and no secret.
        variables |= {"IMAGEKIT_VERIFY": "1", **changes.pop("variables", {})}
        return self._isolated(Container(self.image, command, variables=variables, **changes))

    def tether(self, container: Container, *options: str) -> Tethered:
        name = self._new_name()
        started = Tethered(self.engine, container, name, *options)
        # Dropping the last reference would close its pipe, and so end it.
        return self.once(name, lambda: started)

    def start_idle(self, *options: str, **changes: Any) -> Tethered:
        self._require_no_hang()
        return _require_idle(*self._try_start(*options, **changes))

    def start(self, *options: str, **changes: Any) -> str:
        """The name of an idle container."""
        return self.start_idle(*options, **changes).name

    @contextmanager
    def started(self, **changes: Any) -> Iterator[str]:
        """Like `start`, but the container ends with the block and not with the whole run."""
        container = self.start_idle(**changes)
        try:
            yield container.name
        finally:
            container.release()

    def home_of(self, uid: int) -> str:
        """The option of `run` that mounts a home which `uid` can write."""
        owner = self.start(ids=Ids(uid), mounts=[Volume(None, contract.HOME)])
        # An engine fills an empty volume from the image again, which would reset its owner.
        self.execute(owner, contract.AS_AGENT, "touch", f"{contract.HOME}/probe")
        return f"--volumes-from={owner}"

    def run(self, container: Container, *options: str, stdin: str = "") -> process.Result:
        self._require_no_hang()
        return self._run(container, *options, stdin=stdin)

    def run_twice(self, container: Container) -> tuple[process.Result, process.Result]:
        """The container stays until the run's end, which removes it by its label."""
        self._require_no_hang()
        name = self._new_name()
        arguments = [*self.engine.run_options(container), f"--name={name}", "--", container.image]
        first = self._attempt("run", *arguments, *container.command)
        return first, self._attempt("start", "--attach", name)

    def _new_name(self) -> str:
        return f"imagekit-verify-{self.run_id}-{next(self._numbers)}"

    def run_other_image(self, container: Container) -> process.Result:
        return self._run(self._isolated(container))

    def _run(self, container: Container, *options: str, stdin: str = "") -> process.Result:
        arguments = [*self.engine.run_options(container), *options, "--", container.image]
        return self._attempt("run", "--rm", *arguments, *container.command, stdin=stdin)

    def shell(self, script: str, *options: str, **changes: Any) -> process.Result:
        seconds = self.allowing_for_emulation(float(TIME_LIMIT))
        command = ("timeout", "--foreground", str(seconds), "sh", "-ec", script)
        return self.run(self.container(*command, **changes), *options)

    def prints(self, what: str, script: str, expected: str, *options: str, **changes: Any) -> None:
        require_output(what, expected, self.shell(script, *options, **changes))

    def _try_start(self, *options: str, **changes: Any) -> tuple[Tethered, bool]:
        started = self.tether(self.container(*IDLE, **changes), *options)
        return started, started.wait_until_idle(float(TIME_LIMIT))

    def _first_start(self) -> tuple[Tethered, bool]:
        return self.once("session", lambda: self._try_start(**self.as_in_compose))

    def _require_no_hang(self) -> None:
        """If a start hangs, only the first one waits for the time limit."""
        started, is_idle = self._first_start()
        if started.status() is None:
            _require_idle(started, is_idle)

    def _isolated(self, container: Container) -> Container:
        labels = {RUN_LABEL: self.run_id}
        return replace(container, platform=self.chosen_platform, network="none", labels=labels)

    def _attempt(self, *arguments: str, stdin: str = "", seconds: float = 0) -> process.Result:
        argv = [self.engine.program, *arguments]
        seconds = seconds or self.allowing_for_emulation(float(TIME_LIMIT))
        result = attempt_within(seconds, argv, stdin)
        result.stderr = _CLIENT_WARNING.sub("", result.stderr)
        return result


def _require_idle(started: Tethered, is_idle: bool) -> Tethered:
    if not is_idle:
        status = started.status()
        outcome = f"no start in {TIME_LIMIT} seconds" if status is None else f"status {status}"
        fail("the container's start", "its command to run", f"{outcome}: {started.stderr()}")
    return started

"""The options that `run` and `open` share, as typed, and the request that they make."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from imagekit.container import Mount
from imagekit.engine import Engine
from imagekit.errors import InputError
from imagekit.launch import values
from imagekit.launch.invocation import has_terminal, read_variables_and_arguments
from imagekit.launch.mounts import state_mount, tools_mounts
from imagekit.launch.request import Network, RunRequest
from imagekit.launch.run import baked_agents, parse_home_volume, parse_image

_SSH_SOCKET = "/run/ssh-agent.sock"
# A socket of the host does not reach into Docker Desktop's virtual machine. This one is its own.
_DESKTOP_SSH_SOCKET = Path("/run/host-services/ssh-auth.sock")


@dataclass(frozen=True)
class Options:
    """Each field is named as its flag is. The default means that the flag was not given."""

    image: str | None = None
    network: str | None = None
    allow: Sequence[str] = ()
    allow_private: Sequence[str] = ()
    env_file: Sequence[str] = ()
    env: Sequence[str] = ()
    host_state: Sequence[str] = ()
    host_agent: Sequence[str] = ()
    tools: Sequence[str] = ()
    mount: Sequence[str] = ()
    publish: Sequence[str] = ()
    ssh_agent: bool = False
    memory: str | None = None
    cpus: str | None = None
    timeout: str | None = None
    home_volume: str | None = None
    share_home: bool = False
    docker_arg: Sequence[str] = ()

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        """From the command line's parser, which gives some values as paths."""
        paths = {name: list(map(str, flags[name] or ())) for name in ("env_file", "tools")}
        return cls.from_data({**flags, **paths})

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Raises ValueError for an unknown name, or a value of the wrong kind."""
        defaults = {each.name: each.default for each in fields(cls)}
        given = {name: value for name, value in data.items() if value not in (None, False, [], ())}
        for name, value in given.items():
            if name not in defaults:
                raise ValueError(f"there is no option '{name}'")
            kind = {(): list, False: bool, None: str}[defaults[name]]
            items = value if kind is list else ()
            if not isinstance(value, kind) or not all(isinstance(item, str) for item in items):
                raise ValueError(f"'{name}' has the wrong type")
        return cls(**given)

    def as_data(self) -> dict[str, Any]:
        """The options that were given."""
        return {
            name: value for name, value in asdict(self).items() if value not in (None, False, ())
        }

    def __or__(self, later: "Options") -> "Options":
        """A later single value replaces an earlier one. Repeated options add up."""
        merged = self.as_data()
        for name, value in later.as_data().items():
            if isinstance(value, list | tuple):
                merged[name] = _joined(name, merged.get(name, ()), value)
            else:
                merged[name] = value
        return Options(**merged)

    def added_since(self, earlier: "Options") -> "Options":
        """What is new in these options, which were once `earlier`."""
        before = earlier.as_data()
        added: dict[str, Any] = {}
        for name, value in self.as_data().items():
            old = before.get(name, ())
            if not isinstance(value, list | tuple):
                added[name] = None if value == old else value
            # An engine's flag may be repeated with another value, so only the old start is dropped.
            elif name == "docker_arg":
                added[name] = list(value[len(old) :] if value[: len(old)] == old else value)
            else:
                added[name] = [each for each in value if each not in old]
        return Options.from_data(added)

    def as_flags(self) -> list[str]:
        flags = []
        for name, value in self.as_data().items():
            flag = f"--{name.replace('_', '-')}"
            for each in value if isinstance(value, list | tuple) else [value]:
                flags.append(flag if each is True else f"{flag}={each}")
        return flags


def _joined(name: str, earlier: Sequence[str], later: Sequence[str]) -> list[str]:
    # An engine's flag and its value may be two arguments, so these are never taken apart.
    if name == "docker_arg":
        starts = range(len(earlier))
        is_known = any(list(earlier[n : n + len(later)]) == list(later) for n in starts)
        return [*earlier, *(() if is_known else later)]
    replaced = {_subject(name, value) for value in later}
    return [*(value for value in earlier if _subject(name, value) not in replaced), *later]


def _subject(name: str, value: str) -> str:
    """What a value sets. `-e A=2` replaces `-e A=1`, and a mount replaces one at its place."""
    if name == "mount":
        with suppress(InputError):
            return values.parse_mount(value).target
    return value.partition({"env": "=", "host_state": ":"}.get(name, "\0"))[0]


def request_for(
    engine: Engine,
    options: Options,
    image: str,
    command: Sequence[str],
    workspace: Mount,
    *,
    may_pull: bool,
) -> RunRequest:
    """Checks every option. The network is open unless `options` name one."""
    network = Network(options.network or Network.OPEN)
    if (options.allow or options.allow_private) and network is not Network.GATEWAY:
        raise InputError("--allow and --allow-private need --network gateway.")
    if options.publish and network is Network.NONE:
        raise InputError("--publish needs a network.", "Use --network gateway.")
    environment, arguments = read_variables_and_arguments(
        list(map(Path, options.env_file)), options.env, options.docker_arg
    )
    baked = cache(partial(baked_agents, engine, parse_image(image), may_pull=may_pull))
    request = RunRequest(
        image=image,
        command=command,
        workspace=workspace,
        home_volume=parse_home_volume(options.home_volume),
        environment=environment,
        tools=tools_mounts(list(map(Path, options.tools))),
        host_state=[state_mount(agent, os.environ, baked) for agent in options.host_state],
        host_agents=options.host_agent,
        engine_arguments=arguments,
        on_terminal=has_terminal(),
        network=network,
        ports=list(dict.fromkeys(map(values.parse_port, options.publish))),
        mounts=list(map(values.parse_mount, options.mount)),
        memory=None if options.memory is None else values.parse_memory(options.memory),
        cpus=None if options.cpus is None else values.parse_cpus(options.cpus),
        timeout=None if options.timeout is None else values.parse_timeout(options.timeout),
    )
    if network is Network.GATEWAY:
        # Imported on use, so that a plain `run` does not wait for the catalogue.
        from imagekit.gateway.rules import Rules

        request = replace(request, rules=Rules.from_flags(options.allow, options.allow_private))
    return _with_ssh_agent(engine, request) if options.ssh_agent else request


def _with_ssh_agent(engine: Engine, request: RunRequest) -> RunRequest:
    socket, variables = Path(os.environ.get("SSH_AUTH_SOCK", "")), {"SSH_AUTH_SOCK": _SSH_SOCKET}
    if not socket.is_socket():
        raise InputError(
            "--ssh-agent: SSH_AUTH_SOCK names no socket on this host.",
            'Start an agent with `eval "$(ssh-agent)"`, and add a key with `ssh-add`.',
        )
    if sys.platform == "darwin" or engine.info().desktop_vm:
        # That socket belongs to group 0.
        socket, variables = _DESKTOP_SSH_SOCKET, {**variables, "PGID": "0"}
    else:
        socket = socket.resolve()
    return replace(
        request,
        mounts=[*request.mounts, Mount(socket, _SSH_SOCKET, read_only=False)],
        environment=request.environment.with_defaults(variables),
    )

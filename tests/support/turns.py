"""One real turn of a real agent, against the mock provider on the container's loopback."""

import json
import os
from dataclasses import dataclass

from imagekit import catalogue
from imagekit.catalogue.turn import read_turn
from imagekit.verify.turn import mock_command
from imagekit.verify.turn.driver import fill
from imagekit.verify.turn.mock_provider import Script
from tests.support.commands import docker
from tests.support.containers import wait_until

_PORT = 8400
URL = f"http://127.0.0.1:{_PORT}"
REPLY = "MOCK-REPLY-OK"
# Who owns a scratch login, and so the PUID that can use it. claude treats root differently.
OWNER = os.getuid() or 1000
_LOG = "/dev/shm/requests.jsonl"
_SCRATCH = "/dev/shm/scratch"

# The recipes of the agents that the default image holds.
RECIPES = {name: read_turn(agent) for name, agent in catalogue.default_agents().items()}


def _fill(value, **more):
    return fill(value, {"url": URL, "scratch": _SCRATCH, **more})


def shell_calls(agent, command):
    """The tool calls that make `agent` run the shell command `command`."""
    return [_fill(call.model_dump(), command=command) for call in RECIPES[agent].calls]


class Provider:
    """The mock, running in `container`. It asks for the tool calls `calls`, then gives REPLY."""

    def __init__(self, container, calls=()):
        self.container = container
        docker("exec", "-d", container, *mock_command(_PORT, _LOG, Script(REPLY, calls)))
        is_up = ("exec", container, "test", "-e", _LOG)
        wait_until(lambda: docker(*is_up, status=None).returncode == 0, "the mock provider")

    def take_requests(self):
        """The generation requests since the last call."""
        log = docker("exec", self.container, "sh", "-c", f"cat {_LOG}; : >{_LOG}").stdout
        return [json.loads(line) for line in log.splitlines()]

    def ui_arguments(self, agent, *, with_address=True):
        """The arguments of `docker` that start the agent's terminal UI."""
        recipe = RECIPES[agent]
        provider = recipe.providers[recipe.first_key]
        self._write(provider.files)
        address = provider.arguments if with_address else ()
        arguments = map(_fill, (*recipe.ui.arguments, *address, *provider.model))
        return self._exec({**recipe.ui.env, **provider.env}, ["-it"], agent, *arguments)

    def turn(self, agent, prompt="hello", *, options=()):
        """A headless turn, with whatever credential the container has."""
        recipe = RECIPES[agent]
        provider = recipe.providers[recipe.first_key]
        self._write({**recipe.files, **provider.files})
        arguments = (*recipe.headless, *provider.arguments, *provider.model)
        command = [agent, *(_fill(argument, prompt=prompt) for argument in arguments)]
        self.take_requests()
        arguments = self._exec({**recipe.env, **provider.env}, options, *command)
        return Turn(docker(*arguments, status=None, timeout=300), self.take_requests())

    def _exec(self, env, options, *command):
        variables = (f"--env={name}={_fill(value)}" for name, value in env.items())
        return ["exec", *variables, *options, self.container, *command]

    def _write(self, files):
        script = 'cd; mkdir -p "$(dirname "$0")"; cat >"$0"'
        for path, text in files.items():
            command = ("as-agent", "sh", "-ec", script, _fill(path))
            docker("exec", "-i", self.container, *command, stdin=_fill(text))


@dataclass(frozen=True)
class Turn:
    result: object
    requests: list

    def used(self, key):
        """Neither the status nor the reply is proof: keyless aider exits 0, keyless codex asks."""
        return (
            self.result.returncode == 0
            and REPLY in self.result.stdout
            and {tuple(request["credentials"]) for request in self.requests} == {(key,)}
        )

    def __repr__(self):
        sent = [request["credentials"] for request in self.requests]
        return (
            f"{self.result.returncode} {sent}\n{self.result.stdout}\n{self.result.stderr[-2000:]}"
        )


def store_login(home, agent, key):
    """Put `agent`'s credential file into a scratch host home. Returns its state folder."""
    state = catalogue.agents()[agent].state
    file = home / state.credential_file
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(_fill(RECIPES[agent].stored_login, key=key))
    for path in (file, *file.relative_to(home).parents[:-1]):
        os.chown(home / path, OWNER, -1)
    return home / state.folder

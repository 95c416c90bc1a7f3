"""One real turn of a real agent, against the mock provider on the container's loopback."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from imagekit import catalogue
from tests.support.commands import docker
from tests.support.containers import wait_until

URL = "http://127.0.0.1:8400"
REPLY = "MOCK-REPLY-OK"
# Who owns a scratch login, and so the PUID that can use it. claude treats root differently.
OWNER = os.getuid() or 1000
_LOG = "/dev/shm/requests.jsonl"


@dataclass(frozen=True)
class Recipe:
    """How to point an agent at the mock. `stored` is its credential file, with %s for the key."""

    key: str
    stored: str
    options: tuple[str, ...]
    headless: tuple[str, ...]
    # What its terminal UI shows once it waits for a prompt.
    ready: str
    env: dict[str, str] = field(default_factory=dict)


RECIPES = {
    "claude": Recipe(
        key="ANTHROPIC_API_KEY",
        stored='{"claudeAiOauth": {"accessToken": "%s", "scopes": ["user:inference"]}}',
        options=(),
        headless=("-p",),
        ready="Claude Code v",
        env={"ANTHROPIC_BASE_URL": URL},
    ),
    "codex": Recipe(
        key="OPENAI_API_KEY",
        stored='{"OPENAI_API_KEY": "%s"}',
        options=(),
        headless=("exec", "--skip-git-repo-check", "-c", f'openai_base_url="{URL}/v1"'),
        ready="Ask Codex",
    ),
    "gemini": Recipe(
        key="GEMINI_API_KEY",
        stored="GEMINI_API_KEY=%s",
        options=("-m", "gemini-2.5-flash"),
        headless=("-p",),
        ready="Type your message",
        env={"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
    ),
    "opencode": Recipe(
        key="ANTHROPIC_API_KEY",
        stored='{"anthropic": {"type": "api", "key": "%s"}}',
        options=("-m", "anthropic/claude-sonnet-4-5"),
        headless=("run",),
        ready="Ask anything",
        env={"ANTHROPIC_BASE_URL": f"{URL}/v1"},
    ),
    "aider": Recipe(
        key="OPENAI_API_KEY",
        stored="OPENAI_API_KEY=%s",
        options=(
            *("--model", "gpt-4o", "--no-git", "--no-pretty", "--no-analytics"),
            *("--no-show-release-notes", "--no-show-model-warnings"),
        ),
        headless=("--message",),
        ready="Repo-map",
        env={"OPENAI_API_BASE": f"{URL}/v1"},
    ),
}


class Provider:
    """The mock, running in `container`."""

    def __init__(self, container):
        self.container = container
        source = Path(__file__).with_name("mock_provider.py").read_text()
        docker("exec", "-d", container, "/usr/bin/python3", "-c", source, "8400", _LOG, REPLY)
        is_up = ("exec", container, "test", "-e", _LOG)
        wait_until(lambda: docker(*is_up, status=None).returncode == 0, "the mock provider")

    def take_requests(self):
        """The generation requests since the last call."""
        log = docker("exec", self.container, "sh", "-c", f"cat {_LOG}; : >{_LOG}").stdout
        return [json.loads(line) for line in log.splitlines()]

    def exec_arguments(self, agent, *options):
        variables = (f"--env={name}={value}" for name, value in RECIPES[agent].env.items())
        return ["exec", *variables, *options, self.container, agent, *RECIPES[agent].options]

    def turn(self, agent, prompt="hello", *, options=()):
        self.take_requests()
        arguments = [*self.exec_arguments(agent, *options), *RECIPES[agent].headless, prompt]
        return Turn(docker(*arguments, status=None, timeout=300), self.take_requests())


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
    file.write_text(RECIPES[agent].stored % key)
    for path in (file, *file.relative_to(home).parents[:-1]):
        os.chown(home / path, OWNER, -1)
    return home / state.folder

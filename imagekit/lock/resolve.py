"""Asks apt, npm and uv, inside a build, so that the site settings apply and the host needs none."""

import secrets
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from imagekit.buildlog import run_build
from imagekit.engine import BuildRequest, Engine
from imagekit.lock import npm, pypi
from imagekit.lock.format import LockedAgent
from imagekit.render import templates
from imagekit.render.dockerfile import base_reference
from imagekit.render.folder import File, text_file, write_folder
from imagekit.site import Site
from imagekit.spec import AgentSpec, Spec


@dataclass(frozen=True)
class Answers:
    python: str
    node_version: str | None
    agents: Mapping[str, LockedAgent]


@dataclass(frozen=True)
class Resolver:
    engine: Engine
    site: Site
    verbose: bool = False

    def ask(
        self,
        spec: Spec,
        base_digest: str | None,
        agents: Sequence[tuple[AgentSpec, str | None]],
        *,
        node: bool,
    ) -> Answers:
        """Resolve each agent at the version beside it, or else its newest, and Node if asked."""
        # An engine that does not answer gets its own message, not that of a failed build.
        self.engine.info()
        dockerfile = templates.render(
            "lock/Dockerfile.j2",
            base=base_reference(spec, base_digest),
            node_major=spec.node,
            node_version=None,
            needs_node=node,
            needs_uv=any(agent.source == "pypi" for agent, _ in agents),
        )
        files = {
            "Dockerfile": text_file(dockerfile),
            **templates.copy("build", "context/build"),
            **_questions(agents),
        }
        with tempfile.TemporaryDirectory(prefix="imagekit-lock-") as scratch:
            folder, answers = Path(scratch, "questions"), Path(scratch, "answers")
            write_folder(folder, files)
            request = BuildRequest(folder, self.site, files_to=answers)
            run_build(self.engine, request, verbose=self.verbose)
            return _read_answers(answers, [agent for agent, _ in agents], node)


def _questions(agents: Sequence[tuple[AgentSpec, str | None]]) -> dict[str, File]:
    folder = "context/questions"
    # Yesterday's answer to the same question must not come from the build cache.
    files = {f"{folder}/nonce": text_file(secrets.token_hex()), **templates.copy("lock", folder)}
    for agent, version in agents:
        question = (npm if agent.source == "npm" else pypi).question(agent, version)
        question["wanted.txt"] = f"{agent.package} {version}" if version else agent.package
        for name, text in question.items():
            files[f"{folder}/{agent.source}/{agent.name}/{name}"] = text_file(text)
    return files


def _read_answers(folder: Path, agents: Sequence[AgentSpec], node: bool) -> Answers:
    python = (folder / "python").read_text().strip()
    locked: dict[str, LockedAgent] = {}
    for agent in agents:
        answer = folder / f"agent-{agent.name}"
        if agent.source == "npm":
            locked[agent.name] = npm.read_answer(agent, answer)
        else:
            locked[agent.name] = pypi.read_answer(agent, answer, python)
    return Answers(python, (folder / "node").read_text().strip() if node else None, locked)

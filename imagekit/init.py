"""Starts a project in the current folder: a spec, its rendering, and Compose's settings."""

import os
import re
import sys
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from imagekit import catalogue
from imagekit.engine import Engine
from imagekit.errors import ImagekitError, InputError
from imagekit.files import write_whole
from imagekit.messages import warn
from imagekit.project import Project
from imagekit.render import templates
from imagekit.render.compose import PATTERNS, first_command, project_name, state_mounts
from imagekit.render.folder import write_folder
from imagekit.render.whole import DEFAULT_FOLDER, SCHEMA_FILE
from imagekit.spec import DEFAULT_FILE, Spec

_EXAMPLES = DEFAULT_FOLDER / "compose"
_KEYS = _EXAMPLES / "env-file" / "agents.env"


@dataclass(frozen=True)
class Started:
    written: Sequence[Path]
    kept: Sequence[Path]
    # Which example the commands lead to, and why that one.
    advice: str
    commands: Sequence[str]


def init(engine: Engine, workspace: Path | None = None) -> Started:
    """Renders as `render` does. Of the files that are the user's to edit, it replaces none."""
    project = Project.load()
    texts = {DEFAULT_FILE: _spec_text(), **_settings(engine, project.spec, workspace)}
    write_folder(DEFAULT_FOLDER, project.render(link=engine.has_copy_link))

    kept = [path for path in texts if os.path.lexists(path)]
    written = [path for path in texts if path not in kept]
    for path in written:
        write_whole(path, texts[path].encode())
    for path in kept:
        if workspace and path != DEFAULT_FILE:
            warn(f"--workspace is not applied to {path}, which exists. Edit WORKSPACE there.")
    return Started(written, kept, *_next_steps(engine, project.spec))


def _spec_text() -> str:
    schema = DEFAULT_FOLDER / SCHEMA_FILE
    return templates.render("init/imagekit.yaml.j2", spec=Spec(), schema=schema)


def _settings(engine: Engine, spec: Spec, workspace: Path | None) -> dict[Path, str]:
    """The .env of each example."""
    chosen = _quoted(str(_checked_workspace(workspace))) if workspace else "./workspace"
    uid, gid = _ids(engine)
    overlays = [f"{agent.name}.yaml" for agent in state_mounts(spec)[1] if _has_state(agent)]
    # Compose reads this file unasked only while COMPOSE_FILE is unset.
    if overlays and (_EXAMPLES / "host-state" / "compose.override.yaml").exists():
        overlays.append("compose.override.yaml")
    place = f"{zlib.crc32(os.fsencode(Path.cwd())):08x}"
    return {
        _EXAMPLES / pattern / ".env": templates.render(
            "init/env.j2",
            project=f"{project_name(spec)}-{pattern}-{place}",
            pattern=pattern,
            uid=uid,
            gid=gid,
            workspace=chosen,
            overlays=overlays,
        )
        for pattern in PATTERNS
    }


def _checked_workspace(workspace: Path) -> Path:
    if not os.path.isdir(workspace):  # noqa: PTH112 - Path.is_dir can raise
        raise InputError(f"--workspace: {workspace} is not a folder.", "Create it first.")
    folder = workspace.resolve()
    if not str(folder).isprintable():
        raise InputError(f"--workspace: Compose cannot be given the path {str(folder)!r}.")
    logins = (Path.home() / agent.state.folder for agent in catalogue.agents().values())
    for secret in (_KEYS, *logins):
        if secret.resolve().is_relative_to(folder):
            raise InputError(
                f"--workspace: {folder} holds {secret}, the place for keys or a login."
                " Every agent could read it, and commit it.",
                "Choose a folder below it or beside it, or run `imagekit init` in another folder.",
            )
    return folder


def _quoted(text: str) -> str:
    """For Compose, which expands `$` in double quotes and has no `'` in single ones."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("$", "$$") + '"'


def _ids(engine: Engine) -> tuple[int, int]:
    # init needs no engine. But a rootless one maps the container's root to this user.
    with suppress(ImagekitError):
        if engine.info().rootless:
            return 0, 0
    if os.getuid() == 0:
        warn("you are root, so PUID is 0 and the agents run as root. Set another id in .env.")
    return os.getuid(), os.getgid()


def _has_state(agent: catalogue.Agent) -> bool:
    return os.path.isdir(Path.home() / agent.state.folder)  # noqa: PTH112 - Path.is_dir can raise


def _next_steps(engine: Engine, spec: Spec) -> tuple[str, list[str]]:
    primary, _ = state_mounts(spec)
    state = f"~/{primary.state.folder}"
    keychain_fix = primary.state.keychain_fix if sys.platform == "darwin" else None
    if _has_state(primary) and not keychain_fix:
        advice = f"To use this host's logins, such as the one in {state}:"
        prepare = [f"cd {_EXAMPLES / 'host-state'}"]
    else:
        advice = f"There is no {state}, which the host-state example needs. To use keys instead:"
        if keychain_fix:
            advice = (
                f"On macOS {state} holds no login. Use a key, or the token from `{keychain_fix}`:"
            )
        prepare = [f"cd {_KEYS.parent}"]
        if not _KEYS.exists():
            prepare += [f"install -m 600 {_KEYS.name}.example {_KEYS.name}"]
            prepare += [f"${{EDITOR:-vi}} {_KEYS.name}"]
    compose = f"{engine.program} compose"
    start = [f"{compose} up -d --wait", f"{compose} exec agents {first_command(spec)}"]
    return advice, ["imagekit build", *prepare, *start]

"""Starts a project in the current folder: a spec, its rendering, and Compose's settings."""

import os
import re
import sys
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from imagekit import templating
from imagekit.container import IdMethod, Ids
from imagekit.engine import Engine
from imagekit.errors import ImagekitError, InputError
from imagekit.files import write_whole
from imagekit.flock import locked_path
from imagekit.folder import write_folder
from imagekit.messages import warn
from imagekit.outputs import compose
from imagekit.outputs import devcontainer as dev_container
from imagekit.outputs.service import service_container
from imagekit.project import Project
from imagekit.render.project_files import DEFAULT_FOLDER, SCHEMA_FILE
from imagekit.spec import DEFAULT_FILE, Spec

_EXAMPLES = DEFAULT_FOLDER / "compose"
# Each example that takes keys, and its file for them.
_KEYS = {"env-file": "agents.env", "gateway": "keys.env"}


@dataclass(frozen=True)
class Started:
    written: Sequence[Path]
    kept: Sequence[Path]
    # Which example the commands lead to, and why that one.
    advice: str
    commands: Sequence[str]


def init(engine: Engine, workspace: Path | None = None, *, devcontainer: bool = False) -> Started:
    """Renders as `render` does. It never replaces the other files, which the user edits."""
    # A second init must find this one's files and keep them, and a `lock` may be changing the pins.
    with locked_path(Path(), what="this folder"):
        project = Project.load()
        texts = {DEFAULT_FILE: _spec_text(), **_settings(engine, project.spec, workspace)}
        for_editor = _dev_container_files(project.spec) if devcontainer else {}
        texts |= for_editor
        write_folder(DEFAULT_FOLDER, project.render(link=engine.has_copy_link))
        kept = [path for path in texts if os.path.lexists(path)]
        written = [path for path in texts if path not in kept]
        for path in written:
            write_whole(path, texts[path].encode())
    for path in kept:
        if workspace and path.name == ".env":
            warn(f"--workspace is not applied to {path}, which exists. Edit WORKSPACE there.")
    if for_editor:
        return Started(written, kept, *_steps_to_the_editor(project.spec))
    return Started(written, kept, *_next_steps(engine, project.spec))


def _dev_container_files(spec: Spec) -> dict[Path, str]:
    """None of them if there is another dev container, since a mixture of two would not work."""
    keys = Path.home() / dev_container.keys_folder(spec)
    if keys.resolve().is_relative_to(Path.cwd()):
        raise InputError(
            f"--devcontainer: this folder holds {keys}, the place for keys."
            " Every agent could read it, and commit it.",
            "Run it at the top of a repository.",
        )
    texts = dev_container.files(spec, service_container(spec))
    ours = (dev_container.CONFIGURATION, dev_container.COMPOSE_FILE, dev_container.LIST_KEYS)
    others = [path for path in ours if os.path.lexists(path) and not _holds(path, texts[path])]
    # The folder's configuration would hide this one from the editor.
    if os.path.lexists(hidden := Path(".devcontainer.json")):
        others.append(hidden)
    # A link could lead out of the repository.
    folder = dev_container.FOLDER
    if folder.is_symlink() or folder.is_file():
        others.append(folder)
    if others:
        warn(
            f"no dev container was written, because {others[0]} exists and is not what this spec"
            " gives. To have one written, move that away and run `imagekit init --devcontainer`."
        )
        return {}
    for pattern, name in _KEYS.items():
        if (keys := _EXAMPLES / pattern / name).exists():
            warn(f"the dev container's agents can read {keys}. Move it out of this folder.")
    return texts


def _holds(path: Path, text: str) -> bool:
    """A checkout on Windows may have changed the line ends."""
    try:
        return path.is_file() and path.read_text("utf-8-sig").split() == text.split()
    except (OSError, UnicodeError):
        return False


def _steps_to_the_editor(spec: Spec) -> tuple[str, list[str]]:
    commands = ["imagekit build"]
    if keys := next((agent.keys for agent in spec.credentials if agent.keys), ()):
        key = next((key for key in keys if key.endswith("_API_KEY")), keys[0])
        commands += [
            f"sh {dev_container.LIST_KEYS} {dev_container.key_holder(spec)}",
            f"${{EDITOR:-vi}} ~/{dev_container.keys_folder(spec)}/{key}",
        ]
    return "To build it and give it a key, before you reopen the folder in its container:", commands


def _spec_text() -> str:
    schema = DEFAULT_FOLDER / SCHEMA_FILE
    return templating.render("init/imagekit.yaml.j2", spec=Spec(), schema=schema)


def _settings(engine: Engine, spec: Spec, workspace: Path | None) -> dict[Path, str]:
    """The .env of each example."""
    chosen = _quoted(str(_checked_workspace(spec, workspace))) if workspace else "./workspace"
    ids = _ids(engine)
    folder_hash = f"{zlib.crc32(os.fsencode(Path.cwd())):08x}"
    return {
        _EXAMPLES / pattern / ".env": templating.render(
            "init/env.j2",
            project=f"{compose.project_name(spec)}-{pattern}-{folder_hash}",
            pattern=pattern,
            ids=ids,
            workspace=chosen,
            overlays=_overlays(spec, pattern, ids),
        )
        for pattern in compose.PATTERNS
    }


def _overlays(spec: Spec, pattern: str, ids: Ids) -> list[str]:
    """The files that Compose must read after compose.yaml."""
    logins = compose.logins_to_list(spec) if pattern == "host-state" else []
    overlays = [f"{login.agent}.yaml" for login in logins if _is_on_this_host(login)]
    if ids.method is IdMethod.KEEP_ID:
        overlays.append(f"../{compose.KEEP_ID_OVERLAY}")
        overlays += [compose.PODMAN_GATEWAY_OVERLAY] if pattern == "gateway" else []
    # Compose reads this file by itself only while COMPOSE_FILE is unset.
    if overlays and (_EXAMPLES / pattern / "compose.override.yaml").exists():
        overlays.append("compose.override.yaml")
    return overlays


def _checked_workspace(spec: Spec, workspace: Path) -> Path:
    if not os.path.isdir(workspace):  # noqa: PTH112 - Path.is_dir can raise
        raise InputError(f"--workspace: {workspace} is not a folder.", "Create it first.")
    folder = workspace.resolve()
    if not str(folder).isprintable():
        raise InputError(f"--workspace: Compose cannot be given the path {str(folder)!r}.")
    logins = (Path.home() / login.state.folder for login in compose.logins(spec))
    for secret in (*(_EXAMPLES / pattern / name for pattern, name in _KEYS.items()), *logins):
        if secret.resolve().is_relative_to(folder):
            raise InputError(
                f"--workspace: {folder} holds {secret}, the place for keys or a login."
                " Every agent could read it, and commit it.",
                "Choose a folder below it or beside it, or run `imagekit init` in another folder.",
            )
    return folder


def _quoted(text: str) -> str:
    """Quotes a .env value. Single quotes cannot hold a `'`, so it uses double ones."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("$", "$$") + '"'


def _ids(engine: Engine) -> Ids:
    ids, is_mapped = Ids(os.getuid(), os.getgid()), False
    # init works without an engine, and then assumes one that is not rootless.
    with suppress(ImagekitError):
        ids, is_mapped = engine.host_ids(), engine.info().maps_user_to_root
    if ids.uid == 0 and not is_mapped:
        warn("you are root, so PUID is 0 and the agents run as root. Set another id in .env.")
    return ids


def _is_on_this_host(login: compose.HostLogin) -> bool:
    return os.path.isdir(Path.home() / login.state.folder)  # noqa: PTH112 - Path.is_dir can raise


def _next_steps(engine: Engine, spec: Spec) -> tuple[str, list[str]]:
    pattern, advice = _chosen_example(spec)
    prepare = [f"cd {_EXAMPLES / pattern}"]
    if (keys := _KEYS.get(pattern)) and not (_EXAMPLES / pattern / keys).exists():
        prepare += [f"install -m 600 {keys}.example {keys}", f"${{EDITOR:-vi}} {keys}"]
    program = f"{engine.program} compose"
    start = [f"{program} up -d --wait", f"{program} exec agents {compose.first_command(spec)}"]
    return advice, ["imagekit build", *prepare, *start]


def _chosen_example(spec: Spec) -> tuple[str, str]:
    """The example that suits this host, and why."""
    if spec.gateway:
        return "gateway", "The spec has a gateway. To give it your keys:"
    primary = next(iter(compose.baked_logins(spec)), None)
    if not primary:
        return "env-file", "No agent in the image names a login folder. To use keys:"
    state = f"~/{primary.state.folder}"
    if sys.platform == "darwin" and (fix := primary.state.keychain_fix):
        return "env-file", f"On macOS {state} holds no login. Use a key, or the token from `{fix}`:"
    if not _is_on_this_host(primary):
        needed = f"There is no {state}, which the host-state example needs."
        return "env-file", f"{needed} To use keys instead:"
    return "host-state", f"To use this host's logins, such as the one in {state}:"

"""The build context: a folder for each stage, so that a change to one rebuilds only that one."""

import json
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from imagekit import catalogue, contract
from imagekit.files import MEGABYTE, read_limited
from imagekit.lock import npm, pypi
from imagekit.lock.format import LockedAgent, NpmAgent, PypiAgent
from imagekit.lock.pins import Pins
from imagekit.manifest import BakedAgent, Manifest
from imagekit.render import templates
from imagekit.render.folder import File, text_file
from imagekit.spec import AgentSpec, App, Spec
from imagekit.spec.agents import project_name

_APP_LIMIT = 1000 * MEGABYTE

_Recipe = dict[str, str | list[str] | dict[str, str]]


def context_files(spec: Spec, pins: Pins, spec_folder: Path) -> dict[str, File]:
    files = templates.copy("build", "context/build")
    files |= _under("context/kit", _kit_files(spec, pins))
    for agent in spec.agents:
        files |= _under(
            f"context/agents/{agent.name}", _agent_files(agent, pins.agents[agent.name])
        )
    if spec.app:
        files |= _under("context/app", _app_files(spec.app, spec_folder))
    return files


def _under(folder: str, files: dict[str, File]) -> dict[str, File]:
    return {f"{folder}/{name.lstrip('/')}": file for name, file in files.items()}


def _kit_files(spec: Spec, pins: Pins) -> dict[str, File]:
    kit = contract.KIT_FOLDER
    files = templates.copy("runtime", kit)
    keys = templates.shell_variables({"kit_keys": catalogue.key_variables()})
    files[f"{kit}/keys.sh"] = text_file(keys)
    files[contract.MANIFEST] = text_file(_manifest(spec, pins).model_dump_json(indent=2) + "\n")
    if not spec.expanded.commands:
        del files[f"{kit}/hooks.sh"]
        return files
    hooks = {f"kit_{hook}": words for hook, words in spec.expanded.commands.items()}
    files[f"{kit}/hook-commands.sh"] = text_file(templates.shell_variables(hooks))
    for file in spec.expanded.files:
        files[file.path] = text_file(file.text, runnable=file.runnable)
    return files


def _manifest(spec: Spec, pins: Pins) -> Manifest:
    return Manifest(
        node=spec.node,
        agents={
            agent.name: BakedAgent(
                version=pins.agents[agent.name].version,
                package=agent.package,
                smoke=agent.known.smoke if agent.known else None,
            )
            for agent in sorted(spec.agents, key=lambda agent: agent.name)
        },
        packages=spec.packages,
        hooks=tuple(spec.expanded.commands),
        app=spec.app.command[0] if spec.app else None,
    )


def _agent_files(agent: AgentSpec, locked: LockedAgent) -> dict[str, File]:
    if isinstance(locked, NpmAgent):
        recipe, files = _npm_files(agent, locked)
    else:
        recipe, files = _pypi_files(agent, locked)
    recipe = {"name": agent.name, "source": agent.source, "package": agent.package, **recipe}
    files["recipe.sh"] = text_file(templates.shell_variables(recipe))
    launcher = templates.render("launcher.j2", name=agent.name)
    files[f"rootfs/usr/local/bin/{agent.name}"] = text_file(launcher)
    if known := agent.known:
        files |= templates.copy(known.folder / "etc", "rootfs/etc")
        quirks = known.folder / "prelaunch.sh"
        lines = quirks.read_text().splitlines()[1:] if quirks.exists() else []
        prelaunch = templates.render("prelaunch.sh.j2", agent=known, quirks="\n".join(lines))
        files[f"rootfs{contract.AGENTS_FOLDER}/{agent.name}/prelaunch.sh"] = text_file(prelaunch)
    return files


def _npm_files(agent: AgentSpec, locked: NpmAgent) -> tuple[_Recipe, dict[str, File]]:
    native = agent.known.native if agent.known else {}
    recipe: _Recipe = {
        "bin": npm.executable(agent, locked),
        "native": {key: f"node_modules/{item.package}/{item.path}" for key, item in native.items()},
        "install_scripts": list(agent.install_scripts),
    }
    return recipe, {
        f"{architecture}/{name}": text_file(json.dumps(content, indent=2) + "\n")
        for architecture in contract.ARCHITECTURES
        for name, content in npm.install_files(agent, locked, architecture).items()
    }


def _pypi_files(agent: AgentSpec, locked: PypiAgent) -> tuple[_Recipe, dict[str, File]]:
    recipe: _Recipe = {
        "bin": agent.bin or agent.name,
        "python": locked.python,
        "install_scripts": list(map(project_name, agent.install_scripts)),
    }
    return recipe, {
        f"{architecture}/requirements.txt": text_file(pypi.requirements(locked, architecture))
        for architecture in contract.ARCHITECTURES
    }


def _app_files(app: App, spec_folder: Path) -> dict[str, File]:
    files = {}
    filenames: dict[str, str] = {}
    stored: dict[Path, str] = {}
    for architecture, path in app.path.items():
        source = spec_folder / Path(path).expanduser()
        # One file for both architectures is stored once.
        name = filenames[architecture] = stored.setdefault(source, f"{architecture}/{source.name}")
        if name not in files:
            files[name] = File(read_limited(source, _APP_LIMIT))
    for architecture, url in app.url.items():
        name = PurePosixPath(unquote(urlsplit(url).path)).name or "app"
        filenames[architecture] = f"{architecture}/{name}"
    recipe: _Recipe = {
        "program": app.command[0],
        "filename": filenames,
        "url": {str(architecture): url for architecture, url in app.url.items()},
        "sha256": {str(architecture): value for architecture, value in app.sha256.items()},
    }
    return {**files, "recipe.sh": text_file(templates.shell_variables(recipe))}

"""The engine, its plugins and the image."""

import re
import shutil

from imagekit import contract
from imagekit.container import IdMethod, Ids
from imagekit.doctor.findings import Finding, Level
from imagekit.engine import Engine, EngineInfo
from imagekit.engine.docker import INSTALL_BUILDX, TURN_ON_CONTAINERD_STORE, Docker
from imagekit.engine.process import MissingProgramError
from imagekit.errors import ImagekitError
from imagekit.host.target import Target
from imagekit.spec import Spec

# The compose examples' health check has a start_interval, which older engines refuse.
OLDEST_DOCKER = (25, 0)
OLDEST_COMPOSE = (2, 26)
OLDEST_TESTED_BUILDX = (0, 13)

_INSTALL_COMPOSE = (
    "Install a current Compose plugin: the package docker-compose-plugin or docker-compose."
    " `imagekit run` works without it."
)
_DESKTOP_SSH_AGENT = Finding(
    Level.NOTE,
    "SSH agent",
    "Docker Desktop cannot mount the socket that SSH_AUTH_SOCK names.",
    "If the agents need it, mount /run/host-services/ssh-auth.sock instead, and set PGID=0.",
)
_UNKNOWN = "unknown"


def check_engine(engine: Engine) -> tuple[EngineInfo | None, list[Finding]]:
    """The engine's info, if it answers, and the findings about it."""
    name = engine.program
    try:
        if not shutil.which(name):
            raise MissingProgramError(name)
        info = engine.info()
    except MissingProgramError as error:
        return None, [Finding(Level.ERROR, name, error.cause, error.next_step)]
    except ImagekitError as error:
        fix = error.next_step or f"Make `{name} info` work."
        return None, [Finding(Level.ERROR, name, error.cause, fix), *_plugins(engine)]
    findings = [_version(engine, info), *_plugins(engine)]
    if isinstance(engine, Docker):
        findings.append(_store(info))
    if info.maps_user_to_root:
        findings.append(_mapped_ids(info, engine.host_ids()))
    if info.desktop_vm:
        findings.append(_DESKTOP_SSH_AGENT)
    return info, findings


def _mapped_ids(info: EngineInfo, ids: Ids) -> Finding:
    kind = "rootless" if info.rootless else "Docker Desktop for Linux"
    if ids.method is IdMethod.KEEP_ID:
        fix = f"Pass --userns {ids.keep_id}, and leave PUID and PGID unset."
    else:
        fix = f"Set PUID={ids.uid} and PGID={ids.gid}."
    return Finding(
        Level.NOTE,
        "ids",
        f"the engine is {kind}, so by default your files belong to id 0 in a container.",
        f"{fix} `imagekit init` and `imagekit run` do that themselves.",
    )


def check_image(
    engine: Engine, info: EngineInfo | None, spec: Spec, chosen: str | None
) -> tuple[Target, Finding]:
    """The image that the other checks judge by, and the finding that says which it is."""
    image = chosen or spec.default_tag
    architecture = info.architecture if info else None
    assumed = Target.assumed((agent.name for agent in spec.agents), architecture, spec.credentials)
    instead = "so the other checks go by the spec and the contract."
    if not info:
        return assumed, Finding(Level.NOTE, image, f"there is no engine to ask, {instead}")
    try:
        found = engine.own_image(image)
        if not found:
            level = Level.ERROR if chosen else Level.NOTE
            fix = f"Run `imagekit build`, or `{engine.program} pull` for a published image."
            return assumed, Finding(level, image, f"the engine does not have it, {instead}", fix)
        target = Target.of_image(engine, image)
    except ImagekitError as error:
        fix = error.next_step or "Check the name, or build it again with `imagekit build`."
        return assumed, Finding(Level.ERROR, image, error.cause, fix)
    if contract.OVERRIDES not in found.env.get("PATH", "").split(":"):
        message = f"{contract.OVERRIDES} is not on its PATH, so it does not follow the contract."
        return target, Finding(Level.ERROR, image, message, "Use one from `imagekit build`.")
    baked = ", ".join(target.agents) or "no baked agent"
    return target, Finding(Level.OK, image, f"{target.machine}, with {baked}.")


def _version(engine: Engine, info: EngineInfo) -> Finding:
    if isinstance(engine, Docker) and info.version.lstrip("v").startswith("0.0.0"):
        return _unknown_version(engine.program, OLDEST_DOCKER)
    if isinstance(engine, Docker) and _is_older(info.version, OLDEST_DOCKER):
        message = f"{info.version}, and the compose examples need {_dotted(OLDEST_DOCKER)}."
        return Finding(Level.ERROR, engine.program, message, "Upgrade Docker Engine.")
    return Finding(Level.OK, engine.program, f"{info.version} on {info.architecture}.")


def _plugins(engine: Engine) -> list[Finding]:
    if isinstance(engine, Docker):
        return [_buildx(engine), _compose(engine, Level.ERROR)]
    # Podman builds by itself, and has no Compose of its own.
    return [_compose(engine, Level.WARNING)]


def _buildx(engine: Engine) -> Finding:
    version = _plugin_version(engine, "buildx")
    if not version:
        return Finding(Level.ERROR, "buildx", "missing, so nothing can be built.", INSTALL_BUILDX)
    if version == _UNKNOWN:
        return _unknown_version("buildx", OLDEST_TESTED_BUILDX)
    if _is_older(version, OLDEST_TESTED_BUILDX):
        message = f"{version}, and the oldest tested is {_dotted(OLDEST_TESTED_BUILDX)}."
        return Finding(Level.WARNING, "buildx", message, "Upgrade it if a build fails.")
    return Finding(Level.OK, "buildx", f"{version}.")


def _compose(engine: Engine, level_if_unfit: Level) -> Finding:
    version = _plugin_version(engine, "compose")
    if version == _UNKNOWN:
        return _unknown_version("compose", OLDEST_COMPOSE)
    if version and not _is_older(version, OLDEST_COMPOSE):
        return Finding(Level.OK, "compose", f"{version}.")
    message = f"{version or 'missing'}, and the compose examples need {_dotted(OLDEST_COMPOSE)}."
    return Finding(level_if_unfit, "compose", message, _INSTALL_COMPOSE)


def _unknown_version(plugin: str, oldest: tuple[int, int]) -> Finding:
    message = "it is installed, but its version is unknown."
    return Finding(Level.NOTE, plugin, message, f"If it fails, check that it is {_dotted(oldest)}.")


def _store(info: EngineInfo) -> Finding:
    if info.containerd_store:
        return Finding(Level.OK, "image store", "containerd.")
    return Finding(
        Level.NOTE,
        "image store",
        "classic. It builds and runs the image, but cannot hold several platforms, attestations"
        " or zstd layers.",
        TURN_ON_CONTAINERD_STORE,
    )


def _plugin_version(engine: Engine, plugin: str) -> str | None:
    """None if the plugin is missing. A build with no version prints `dev` or `v0.0.0+unknown`."""
    result = engine.attempt(plugin, "version")
    if result.returncode:
        return None
    match = re.search(r"\d+\.\d+(\.\d+)?", result.stdout)
    return match[0] if match and match[0] != "0.0.0" else _UNKNOWN


def _is_older(version: str, oldest: tuple[int, int]) -> bool:
    """A version with no number, such as a development build's, counts as new."""
    match = re.match(r"v?(\d+)\.(\d+)", version)
    return match is not None and (int(match[1]), int(match[2])) < oldest


def _dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]} or later"

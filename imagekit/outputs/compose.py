"""The Compose output: an example for each way to authenticate."""

from dataclasses import dataclass, replace
from pathlib import Path

from imagekit import catalogue, contract, templating
from imagekit.catalogue.gateway import held_keys, login_hosts
from imagekit.container import Container, IdMethod, Ids, Mount, Tmpfs, Volume
from imagekit.credentials import State
from imagekit.folder import File, text_file
from imagekit.gateway import USER_ID, gateway_name
from imagekit.gateway.containers import SITE_VARIABLES, behind_gateway
from imagekit.gateway.rules import Rules, login_preset
from imagekit.spec import Spec

PATTERNS = ("env-file", "host-state", "gateway")
KEEP_ID_OVERLAY = "rootless-podman.yaml"
NOT_ROOT_OVERLAY = "not-root.yaml"
# In the gateway's folder.
PODMAN_GATEWAY_OVERLAY = "podman.yaml"

_HEALTH_TIMES = {"interval": "30s", "start_period": "1m", "start_interval": "200ms"}


@dataclass(frozen=True)
class HostLogin:
    """An agent's folder in the host's home."""

    agent: str
    state: State

    @property
    def mount(self) -> Mount:
        folder = self.state.folder
        return Mount(Path("~", folder), f"{contract.HOME}/{folder}", read_only=False)


def logins(spec: Spec) -> list[HostLogin]:
    """Every login that the host-state example can mount. One of a baked agent comes first."""
    agents = catalogue.with_originals(spec.credentials)
    found = [HostLogin(agent.name, agent.state) for agent in agents if agent.state]
    baked = {agent.name for agent in spec.agents}
    primary = next((login for login in found if login.agent in baked), found[0])
    return [primary, *(login for login in found if login is not primary)]


def baked_logins(spec: Spec) -> list[HostLogin]:
    """The logins of the agents in the image."""
    baked = {agent.name for agent in spec.agents}
    return [login for login in logins(spec) if login.agent in baked]


def logins_to_list(spec: Spec) -> list[HostLogin]:
    """The logins whose overlays .env lists: all in the image but claude's."""
    # compose.yaml always mounts that one if the image has it. Any other may stop being the primary.
    first = next(iter(catalogue.original_agents()))
    return [login for login in baked_logins(spec) if login.agent != first]


def _primary_login(spec: Spec) -> HostLogin | None:
    """The login that the host-state example always mounts. Each other needs its overlay file."""
    # An image with no agent is meant to have one mounted, so its example shows the first login.
    return next(iter(baked_logins(spec) if spec.agents else logins(spec)), None)


def first_command(spec: Spec) -> str:
    """What a new user runs in the container first."""
    return spec.agents[0].name if spec.agents else "as-agent bash"


def project_name(spec: Spec) -> str:
    return spec.name.replace(".", "-")


def files(spec: Spec, container: Container) -> dict[str, File]:
    primary = _primary_login(spec)
    overlays = [login for login in logins(spec) if login != primary]
    volumes = [mount for mount in container.mounts if isinstance(mount, Volume)]
    texts = {
        ".gitignore": templating.render("compose/gitignore.j2"),
        "env-file/agents.env.example": _example_keys(spec, "agents.env"),
        "gateway/keys.env.example": _example_keys(spec, "keys.env"),
        KEEP_ID_OVERLAY: templating.render(
            "compose/keep-id.yaml.j2", ids=Ids(method=IdMethod.KEEP_ID), volumes=volumes
        ),
        f"gateway/{PODMAN_GATEWAY_OVERLAY}": templating.render(
            "compose/podman-gateway.yaml.j2", ids=Ids(), nobody=USER_ID
        ),
        NOT_ROOT_OVERLAY: templating.render("compose/not-root.yaml.j2", volumes=volumes),
    }
    for pattern, each in _containers(spec, container).items():
        texts[f"{pattern}/workspace/.gitkeep"] = ""
        texts[f"{pattern}/compose.yaml"] = templating.render(
            f"compose/{pattern}.yaml.j2",
            container=each,
            other_keys=_other_keys(each),
            sidecars={name: _sidecar(sidecar) for name, sidecar in each.sidecars.items()},
            volumes=dict.fromkeys(_volume_names(each)),
            not_root_overlay=NOT_ROOT_OVERLAY,
            project=f"{project_name(spec)}-{pattern}",
            first_command=first_command(spec),
            primary=primary,
            overlays=overlays,
            site_variables=SITE_VARIABLES,
            builds_gateway=spec.gateway is not None,
        )
    for login in logins(spec):
        # The primary has a file too, since a .env may list it from before the spec changed.
        template = "primary-overlay" if login == primary else "overlay"
        texts[f"host-state/{login.agent}.yaml"] = templating.render(
            f"compose/{template}.yaml.j2", login=login, preset=None
        )
        preset = login_preset(login.agent) if login.agent in login_hosts() else None
        texts[f"gateway/{login.agent}.yaml"] = templating.render(
            "compose/overlay.yaml.j2", login=login, preset=preset
        )
    return {f"compose/{name}": text_file(text) for name, text in texts.items()}


def _containers(spec: Spec, container: Container) -> dict[str, Container]:
    """The agents' container in each of the PATTERNS."""
    workspace = Mount(Path("workspace"), contract.WORKSPACE, read_only=False)
    mounts = [replace(m, nocopy=True) if isinstance(m, Volume) else m for m in container.mounts]
    plain = replace(container, mounts=[*mounts, workspace])
    state = [primary.mount] if (primary := _primary_login(spec)) else []
    image, rules = gateway_name(container.image), spec.gateway or Rules()
    return {
        "env-file": plain,
        "host-state": replace(plain, mounts=[*plain.mounts, *state]),
        "gateway": behind_gateway(plain, image, rules, "sockets"),
    }


def _other_keys(container: Container) -> dict[str, object]:
    """The service's keys for those fields that the template has no commented lines for."""
    keys = {
        "entrypoint": container.entrypoint and [container.entrypoint],
        "working_dir": container.workdir,
        "platform": container.platform,
        "network_mode": container.network
        or (container.network_of and f"service:{container.network_of}"),
        "extra_hosts": [":".join(entry) for entry in container.extra_hosts.items()],
        "group_add": list(container.groups),
        "labels": dict(container.labels),
        "read_only": container.hardening and container.hardening.read_only_root,
    }
    return {key: value for key, value in keys.items() if value}


def _sidecar(container: Container) -> dict[str, object]:
    ids, hardening, check = container.ids, container.hardening, container.health_check
    is_user = ids is not None and ids.method is IdMethod.USER
    keys = {
        "image": container.image,
        "pull_policy": "never",
        "command": list(container.command),
        "hostname": container.hostname,
        "user": f"{ids.uid}:{ids.gid}" if ids and is_user else None,
        "environment": {**(ids.variables if ids and not is_user else {}), **container.variables},
        "volumes": list(map(_mount_keys, container.mounts)),
        "ports": list(map(str, container.ports)),
        "cap_drop": hardening and ["ALL"],
        "cap_add": hardening and list(hardening.capabilities),
        "security_opt": hardening and list(hardening.security_options),
        "healthcheck": check and {"test": ["CMD", *check], **_HEALTH_TIMES},
    }
    return {key: value for key, value in keys.items() if value} | _other_keys(container)


def _mount_keys(mount: Mount | Volume | Tmpfs) -> dict[str, object]:
    match mount:
        case Mount(source, target, read_only):
            keys = {"source": str(source), "read_only": read_only}
            return {"type": "bind", "target": target, "bind": {"create_host_path": False}, **keys}
        case Volume(name, target):
            return {"type": "volume", "target": target, **({"source": name} if name else {})}
        case Tmpfs(target):
            return {"type": "tmpfs", "target": target}


def _volume_names(container: Container) -> list[str]:
    mounts = (mount for each in (container, *container.sidecars.values()) for mount in each.mounts)
    return [mount.name for mount in mounts if isinstance(mount, Volume) and mount.name]


def _example_keys(spec: Spec, file: str) -> str:
    agents = catalogue.with_originals(spec.credentials)
    users_by_key = {
        key: [agent.name for agent in agents if key in agent.keys]
        for key in catalogue.key_variables(spec.credentials)
        if file == "agents.env" or key in held_keys()
    }
    return templating.render("compose/agents.env.example.j2", keys=users_by_key, file=file)

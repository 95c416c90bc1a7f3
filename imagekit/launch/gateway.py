"""The gateway for one `run`: what goes to it, its start, and its end."""

import os
import re
import secrets
import shlex
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from imagekit import catalogue, contract
from imagekit.catalogue.gateway import held_keys, login_hosts, providers
from imagekit.container import Container, IdMethod, Ids, Mount
from imagekit.engine import Engine, Inspected, process, reaper
from imagekit.engine.run_options import repeated
from imagekit.errors import ImagekitError, InputError
from imagekit.gateway import ROLE_LABEL, RULES_LABEL, USER_ID, gateway_name
from imagekit.gateway.containers import GATEWAY, RELAY, SITE_VARIABLES, behind_gateway
from imagekit.gateway.rules import Rules, login_preset
from imagekit.host.envfile import read_env_file
from imagekit.launch import labels
from imagekit.launch.environment import Environment
from imagekit.launch.request import RunRequest
from imagekit.messages import note, warn
from imagekit.site import Site

_READY = "gateway: ready"
_REFUSAL = re.compile(r"^gateway: refused \S+; to allow it: (allow|allow_private) (\S+)$", re.M)
# Options of the engine that concern the network, which only the gateway has.
_NETWORK_OPTION = re.compile(r"(--net|--network|--network-alias|--add-host|--dns(?:-\w+)?)(=.*)?")
_PORT_TAKEN = re.compile("port is already allocated|address already in use")
_MOST_REFUSALS_SHOWN = 20


@dataclass(frozen=True)
class Gateway:
    """A gateway that is ready to start."""

    # Its volume's name, with which the names of its containers start.
    name: str
    # The agents' container, with the sidecars.
    agents: Container
    # The keys, the providers' addresses and the site settings.
    secrets: Mapping[str, str] = field(repr=False)
    engine_arguments: Sequence[str] = ()

    @property
    def label(self) -> str:
        """That of both sidecars."""
        return f"{labels.SIDECAR}={self.name}"

    def with_image(self, image: str) -> "Gateway":
        sidecars = dict(self.agents.sidecars)
        for name in (GATEWAY, RELAY):
            sidecars[name] = replace(sidecars[name], image=image)
        return replace(self, agents=replace(self.agents, sidecars=sidecars))

    def container_name(self, sidecar: str) -> str:
        return f"{self.name}-{sidecar}"

    def command(self, engine: Engine, sidecar: str, hidden: Sequence[str] = ()) -> list[str]:
        """The command line that starts a sidecar. Only the gateway gets `hidden`."""
        container = self.agents.sidecars[sidecar]
        options = ["--name", self.container_name(sidecar), *engine.run_options(container)]
        options += ["--label", self.label, *repeated("--label", self.agents.labels)]
        if sidecar == GATEWAY and (project := self.agents.labels.get(labels.PROJECT)):
            options += ["--label", f"{labels.GATEWAY_OF}={project}"]
        options += [*hidden, *self.engine_arguments] if sidecar == GATEWAY else []
        return [engine.program, "run", *options, container.image, *container.command]


def plan_for(
    engine: Engine, request: RunRequest, agents: Container, image: Inspected | None
) -> tuple[RunRequest, Gateway]:
    """The request without what goes to the gateway, and that gateway."""
    environment, held = split_off_keys(request.environment, os.environ)
    _warn_of_mounted_keys(request.environment.files, agents, held)
    arguments, moved = split_off_network_options(request.engine_arguments)
    rules = (request.rules or Rules()) | login_rules(request.command, request.host_state, held)
    if image:
        require_support(request.image, image, held)
        rules = rules_of(image) | rules
    site, name = Site.from_environment(os.environ), gateway_name(request.image)
    gateway = plan_gateway(engine, agents, name, rules, held, site, moved)
    return replace(request, environment=environment, engine_arguments=arguments), gateway


def plan_gateway(
    engine: Engine,
    agents: Container,
    image: str,
    rules: Rules,
    held: Mapping[str, str],
    site: Site,
    engine_arguments: Sequence[str] = (),
) -> Gateway:
    """`image` is the gateway's, and `held` is what `split_off_keys` took for it."""
    name = f"imagekit-{secrets.token_hex(6)}"
    joined = behind_gateway(agents, image, rules, name)
    sidecars = dict(joined.sidecars)
    if site.ca_bundle:
        ca = Mount(site.ca_bundle, contract.CA_BUNDLE)
        sidecars[GATEWAY] = replace(sidecars[GATEWAY], mounts=[*sidecars[GATEWAY].mounts, ca])
        if all(mount.target != ca.target for mount in joined.mounts):
            joined = replace(joined, mounts=[*joined.mounts, ca])
    if agents.ids and agents.ids.method is IdMethod.KEEP_ID:
        # A container cannot mount /sys unless its own user namespace owns its network.
        nobody = Ids(USER_ID, USER_ID, IdMethod.USER)
        sidecars[RELAY] = replace(sidecars[RELAY], ids=nobody, user_namespace=agents.ids.keep_id)
        ids = replace(agents.ids, method=IdMethod.USER)
        joined = replace(joined, ids=ids, user_namespace=f"container:{name}-{RELAY}")
    joined = replace(
        joined,
        network=f"container:{name}-{RELAY}",
        hostname=None if engine.network_brings_hostname else agents.hostname,
        sidecars=sidecars,
    )
    settings = {key: value for key, value in site.variables.items() if key in SITE_VARIABLES}
    return Gateway(name, joined, {**settings, **held}, engine_arguments)


def split_off_keys(
    environment: Environment, host: Mapping[str, str]
) -> tuple[Environment, dict[str, str]]:
    """The agents' variables, and those for the gateway: keys, their addresses and any proxy."""
    given = {name: value for name, value in environment.values(host).items() if value.strip()}
    names = [name for name in given if name.upper() in SITE_VARIABLES]
    for provider in providers().values():
        if keys := [key for key in provider.keys if key in given]:
            names += [*keys, *(name for name in provider.variables if name in given)]
    held = {name.upper(): given[name].strip() for name in names}
    for name, value in held.items():
        if not value.isprintable():
            raise InputError(f"{name} holds a line break or a control character.", "Set it again.")
    return environment.without(names), held


def _warn_of_mounted_keys(
    files: Sequence[Path], agents: Container, held: Mapping[str, str]
) -> None:
    sources = [mount.source for mount in agents.mounts if isinstance(mount, Mount)]
    for file in files:
        is_mounted = any(file.resolve().is_relative_to(source) for source in sources)
        if is_mounted and (
            keys := sorted(held.keys() & read_env_file(file).keys() & {*held_keys()})
        ):
            warn(f"agents can read {keys[0]} in {file}, which is mounted. Move that file outside.")


def split_off_network_options(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The engine's arguments for the agents' container, and those for the gateway's."""
    kept: list[str] = []
    moved: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if not (match := _NETWORK_OPTION.fullmatch(argument)):
            kept.append(argument)
            continue
        value = match[2][1:] if match[2] else next(remaining, "")
        if match[1] in ("--net", "--network") and re.match(r"host$|container:", value):
            raise InputError(
                f"The gateway cannot join the network {value}: others there could use its keys.",
                "To reach this machine, pass --allow-private host.docker.internal:PORT.",
            )
        moved.append(f"{match[1]}={value}")
    return kept, moved


def rules_of(image: Inspected) -> Rules:
    """The spec's rules when the image was built. An agent can edit a spec, but not an image."""
    try:
        return Rules.model_validate_json(image.labels.get(RULES_LABEL, "{}"))
    except ValidationError as error:
        raise ImagekitError(
            f"This imagekit cannot read the rules in the image's label {RULES_LABEL}.",
            "Build the image again, or upgrade imagekit.",
        ) from error


def warn_of_unbuilt_rules(rules: Rules, image: Inspected) -> None:
    if rules != rules_of(image):
        warn(
            "the spec's gateway rules are not those of the image, which apply."
            " Check the spec, and run `imagekit build`."
        )


def login_rules(
    command: Sequence[str], host_state: Sequence[Mount], held: Mapping[str, str]
) -> Rules:
    """For each agent whose login is mounted, and for the command if it can only use a login."""
    mounted = {mount.target for mount in host_state}
    rules = [
        login_preset(name)
        for name, agent in catalogue.agents().items()
        if name in login_hosts()
        if f"{contract.HOME}/{agent.state.folder}" in mounted
        or (name in command[:1] and not held.keys() & agent.keys)
    ]
    return Rules(allow=tuple(rules))


def require_support(name: str, image: Inspected, held: Mapping[str, str]) -> None:
    """An older image honours the proxy variables, but knows nothing of placeholders."""
    keys = [key for key in held_keys() if key in held]
    if keys and not image.labels.get(ROLE_LABEL):
        raise ImagekitError(
            f"{name} is older than the gateway, so its agents cannot use {keys[0]} through it.",
            "Build the image again with this imagekit, or pass --network open.",
        )


@contextmanager
def running(engine: Engine, gateway: Gateway, agents_label: str) -> Iterator[reaper.Reaper]:
    """Starts the sidecars. They are removed once the container with `agents_label` is gone."""
    end = reaper.remove_sidecars(engine.program, gateway.label, gateway.name, agents_label)
    with engine.reaping(end) as ending:
        with ThreadPoolExecutor() as pool:
            starts = [pool.submit(_start, engine, gateway, name) for name in (GATEWAY, RELAY)]
            for start in starts:
                start.result()
        yield ending


def _start(engine: Engine, gateway: Gateway, sidecar: str) -> None:
    program, run, *rest = gateway.command(engine, sidecar, ["--env-file", "/dev/stdin"])
    lines = "".join(f"{name}={value}\n" for name, value in gateway.secrets.items())
    # The client is attached only to read the log. Ending it must leave the container running.
    log = process.read_until([program, run, "--sig-proxy=false", *rest], _READY, stdin=lines)
    if log[-1:] != [_READY]:
        cause = "\n".join(line.removeprefix("gateway: error: ") for line in log[-5:])
        if _PORT_TAKEN.search(cause):
            raise ImagekitError(
                f"A port to publish is taken by another container or program: {cause}",
                "Stop that one, or publish another port. All worktrees share a saved --publish,"
                " until `imagekit open --forget`.",
            )
        raise ImagekitError(f"The {sidecar} did not start: {cause}")


def show_sidecars(engine: Engine, gateway: Gateway) -> None:
    """Prints the commands that start them, as a person would type them, with no secret's value."""
    for name in (GATEWAY, RELAY):
        program, run, *rest = gateway.command(
            engine, name, repeated("--env", list(gateway.secrets))
        )
        print(shlex.join([program, run, "--detach", *rest]))
    if gateway.secrets:
        note(f"For the gateway, export {', '.join(gateway.secrets)}.")


def refused_rules(engine: Engine, gateway: Gateway) -> Rules:
    """The rules that would have allowed what the gateway refused."""
    log = engine.attempt("logs", gateway.container_name(GATEWAY)).stdout
    rules = Rules()
    for kind, rule in list(dict.fromkeys(_REFUSAL.findall(log)))[:_MOST_REFUSALS_SHOWN]:
        # The agent chose the name, and the user may paste it into a shell, so it must be a rule.
        try:
            rules |= Rules(**{kind: [rule]})
        except ValidationError:
            continue
    return rules


def report_refusals(engine: Engine, gateway: Gateway, *, as_commands: bool) -> None:
    rules = refused_rules(engine, gateway)
    flags = [*repeated("--allow", rules.allow), *repeated("--allow-private", rules.allow_private)]
    if flags and as_commands:
        commands = {"allow": rules.allow, "allow --private": rules.allow_private}
        # A line for each, because the hosts of an agent's own telemetry are among them.
        lines = [
            f"  imagekit {verb} {shlex.quote(rule)}"
            for verb, refused in commands.items()
            for rule in refused
        ]
        note("\n".join(["The gateway refused some hosts. To allow them:", *lines]))
    elif flags:
        note(f"The gateway refused some hosts. To allow them: {' '.join(flags)}")

"""The gateway pattern: its image, and which keys it can hold."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from imagekit import catalogue
from imagekit.catalogue.gateway import held_keys, providers
from imagekit.credentials import Credentials
from imagekit.doctor.findings import Finding, Level
from imagekit.engine import Engine
from imagekit.engine.address import is_loopback
from imagekit.errors import ImagekitError
from imagekit.gateway import ROLE_LABEL, RULES_LABEL, gateway_name
from imagekit.gateway.containers import SITE_VARIABLES
from imagekit.gateway.rules import Rules
from imagekit.spec import Spec

# The name of Compose's env file for the gateway.
KEYS_FILE = "keys.env"
# The service's `environment` sets these, and wins over its env file.
_SET_BY_COMPOSE = {*SITE_VARIABLES, *Rules().variables}


def check_gateway_image(engine: Engine, spec: Spec, image: str) -> Iterator[Finding]:
    """It finds nothing if no engine answers, which the other checks report."""
    name, build = (
        gateway_name(image),
        f"Run `imagekit build{'' if spec.gateway else ' --gateway'}`.",
    )
    with suppress(ImagekitError):
        agents = engine.own_image(image)
        if agents and not agents.labels.get(ROLE_LABEL):
            message = "it is older than the gateway, so its agents get no placeholders."
            yield Finding(Level.ERROR, image, message, build)
        elif (
            agents
            and spec.gateway
            and agents.labels.get(RULES_LABEL) != spec.gateway.model_dump_json()
        ):
            message = "its rules, which `imagekit run` applies, are not the spec's."
            yield Finding(Level.WARNING, image, message, build)
        if engine.own_image(name):
            yield Finding(Level.OK, name, "the engine has it.")
        else:
            message = "the engine does not have it. `imagekit run` builds it, and Compose does not."
            yield Finding(Level.NOTE, name, message, build)


def check_gateway_keys(
    variables: Mapping[str, str], baked: Sequence[Credentials], *, is_keys_file: bool
) -> Iterator[Finding]:
    """`variables` are those of the env file: Compose's keys.env, or else any other."""
    given = {name.removesuffix("_FILE") for name in variables}
    for key in sorted(given & {*catalogue.key_variables(baked), *held_keys()}):
        if key not in held_keys():
            fix = "Put it in agents.env, where agents can read it, and allow its hosts."
            level = Level.ERROR if is_keys_file else Level.WARNING
            yield Finding(level, key, "the gateway cannot hold it.", fix)
        elif is_keys_file:
            yield Finding(Level.OK, key, "the gateway holds it, and agents get a placeholder.")
        else:
            message = "`imagekit run` gives it to the gateway, but Compose gives it to the agents."
            yield Finding(Level.NOTE, key, message, f"For Compose, move it to {KEYS_FILE}.")
    yield from _check_addresses(variables, given)
    addresses = (name for provider in providers().values() for name in provider.variables)
    known = {*held_keys(), *catalogue.key_variables(baked), *addresses, *_SET_BY_COMPOSE}
    for name in sorted(given & _SET_BY_COMPOSE) if is_keys_file else ():
        message = f"Compose ignores it in {KEYS_FILE}."
        yield Finding(Level.WARNING, name, message, "Move it to .env.")
    # Even a name could be a pasted key, so these are only counted.
    if is_keys_file and (others := len(given - known)):
        message = f"{others} of its variables are no key or address, and agents never get them."
        yield Finding(Level.WARNING, KEYS_FILE, message, "Move them to agents.env.")


def _check_addresses(variables: Mapping[str, str], given: Collection[str]) -> Iterator[Finding]:
    for provider in providers().values():
        keys = [key for key in provider.keys if key in given]
        name = next((name for name in provider.variables if name in variables), None)
        if keys and not name and not provider.url:
            message = "its provider has no default address, so the gateway does not start."
            yield Finding(Level.ERROR, keys[0], message, f"Add {provider.variables[0]}.")
        with suppress(ValueError):
            if keys and name and is_loopback(urlsplit(variables[name]).netloc):
                message = "it names a loopback address, which there is the gateway's own."
                fix = "Write host.docker.internal, and have the service listen on Docker's bridge."
                yield Finding(Level.ERROR, name, message, fix)

"""Finds the gateway's image for an agents' image, and builds it if there is none."""

import secrets
from pathlib import Path

from imagekit import catalogue, contract
from imagekit.engine import BuildRequest, Engine, Inspected, process
from imagekit.engine.base import locked_repository
from imagekit.flock import locked_name
from imagekit.gateway import RULES_LABEL, gateway_name
from imagekit.messages import note
from imagekit.reference import Reference
from imagekit.site import Site
from imagekit.spec import AgentSpec, Spec


def ensure_gateway_image(
    engine: Engine, name: str, image: Inspected, site: Site, *, may_pull: bool
) -> str:
    """`name` and `image` are the agents'. Returns the name of the gateway's."""
    wanted = gateway_name(name)
    if engine.own_image(wanted):
        return wanted
    # Commands that start together wait for one build.
    with locked_name(f"the image {wanted}"):
        # Only an image whose spec has a `gateway` key was published with one.
        if may_pull and RULES_LABEL in image.labels:
            with locked_repository(wanted):
                if not engine.image(wanted):
                    process.stream([engine.program, "pull", wanted], note)
        if not engine.own_image(wanted):
            note(f"Building {wanted}, which is missing.")
            _build(engine, wanted, image, site)
    return wanted


def _build(engine: Engine, tag: str, image: Inspected, site: Site) -> None:
    # Imported on use, so that an ordinary start does not wait for them.
    from imagekit.build import build_gateway
    from imagekit.lock.pins import Pins
    from imagekit.render.dockerfile import BASE_DIGEST_LABEL, BASE_NAME_LABEL

    base = Reference.parse(image.labels.get(BASE_NAME_LABEL, "")) or contract.BASE
    pinned = Reference.parse(f"{base}@{image.labels.get(BASE_DIGEST_LABEL)}")
    pins = Pins(base_digest=pinned.digest if pinned else None, node_version=None, agents={})
    # Any catalogue agent may be in the image, so the gateway gets the login hosts of each.
    spec = Spec(base=str(base), agents=tuple(AgentSpec(name=name) for name in catalogue.agents()))
    private = f"imagekit-build:{secrets.token_hex(6)}"
    with engine.temporary_tag(private):
        build_gateway(engine, spec, pins, BuildRequest(Path(), site, tags=[private]))
        # `imagekit build` may have made the spec's own gateway meanwhile, which must stay.
        with locked_repository(tag):
            if not engine.image(tag):
                engine.tag(private, tag)

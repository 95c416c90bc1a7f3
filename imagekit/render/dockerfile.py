"""The Dockerfile."""

from dataclasses import dataclass

from imagekit import contract
from imagekit.lock.pins import Pins, locked_python
from imagekit.render import templates
from imagekit.spec import AgentSpec, Spec

# What `build --refresh` runs again: the stages that take Node's and Debian's updates.
UPDATE_STAGES = ("nodesource", "os-packages")


@dataclass(frozen=True)
class _Layer:
    name: str
    version: str
    source: str
    parent: str


def dockerfile(spec: Spec, pins: Pins, *, link: bool) -> str:
    # By rank, so that the order in the spec changes no digest. Custom agents come first.
    agents = sorted(
        spec.agents, key=lambda a: (a.known is not None, -a.known.rank if a.known else 0, a.name)
    )
    layers = [
        _Layer(a.name, pins.agents[a.name].version, a.source, _parent_stage(a)) for a in agents
    ]
    app = ["app"] if spec.app else []
    labels = {
        "org.opencontainers.image.title": spec.name,
        "org.opencontainers.image.base.name": spec.base.partition("@")[0],
    }
    if pins.base_digest:
        labels["org.opencontainers.image.base.digest"] = pins.base_digest
    return templates.render(
        "Dockerfile.j2",
        spec=spec,
        base=base_reference(spec, pins.base_digest),
        node_major=spec.node,
        node_version=pins.node_version,
        python=max(locked_python(pins.agents), default=None),
        layers=layers,
        final_stages=[*app, *(f"agent-{layer.name}" for layer in layers), "kit"],
        link=link,
        env={**contract.ENV, **spec.env},
        labels={**labels, **spec.labels},
    )


def _parent_stage(agent: AgentSpec) -> str:
    # An install script may need a compiler or a library from the spec's `packages`.
    if agent.install_scripts:
        return "os-packages"
    return "npm" if agent.source == "npm" else "runtime"


def base_reference(spec: Spec, digest: str | None) -> str:
    return f"{spec.base}@{digest}" if digest and "@" not in spec.base else spec.base

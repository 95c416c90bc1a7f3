"""The manifest of the image that a spec describes."""

from imagekit import contract
from imagekit.credentials import Credentials
from imagekit.lock.pins import Pins
from imagekit.manifest import BakedAgent, BakedTool, Manifest
from imagekit.spec import AgentSpec, Spec


def manifest_of(spec: Spec, pins: Pins) -> Manifest:
    return Manifest(
        node=spec.node,
        agents={
            agent.name: _baked_agent(agent, pins)
            for agent in sorted(spec.agents, key=lambda agent: agent.name)
        },
        tools={
            tool.name: BakedTool(package=tool.package, version=pins.version_of(tool))
            for tool in spec.tools
        },
        utilities=contract.UTILITY_COMMANDS,
        packages=spec.packages,
        hooks=tuple(spec.expanded.commands),
        app=spec.app.command[0] if spec.app else None,
        app_offline=spec.app.offline if spec.app else None,
        has_setup=bool(spec.setup),
        checks=spec.checks,
    )


def _baked_agent(agent: AgentSpec, pins: Pins) -> BakedAgent:
    return BakedAgent(
        package=agent.package,
        version=pins.version_of(agent),
        licence=agent.known.licence if agent.known else None,
        smoke=agent.known.smoke if agent.known else None,
        turn=agent.turn,
        **agent.credentials.model_dump(include=set(Credentials.model_fields)),
    )

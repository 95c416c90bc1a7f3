"""What an image says was baked into it. `verify` checks the image against it."""

from collections.abc import Mapping

from pydantic import ConfigDict

from imagekit import catalogue, contract
from imagekit.model import Model


class _Lenient(Model):
    # An image from a later imagekit may say more.
    model_config = ConfigDict(extra="ignore")


class BakedAgent(_Lenient):
    package: str
    version: str | None = None
    # Arguments that make it print its version. Nobody knows them for a custom agent.
    smoke: tuple[str, ...] | None = None


class Manifest(_Lenient):
    version: int = 1
    node: int
    agents: Mapping[str, BakedAgent]
    packages: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    app: str | None = None

    @classmethod
    def of_defaults(cls) -> "Manifest":
        """What an image with no manifest is held to."""
        agents = {
            agent.name: BakedAgent(package=agent.package, smoke=agent.smoke)
            for agent in catalogue.agents().values()
        }
        return cls(node=contract.NODE_LTS, agents=agents)

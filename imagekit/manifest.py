"""The file in which an image lists what was baked into it.

`verify`, `doctor` and `run` judge an image by its own manifest, so a newer imagekit works with an
older image. Keys are only ever added, and each has a default for manifests that lack it.
"""

from collections.abc import Mapping
from typing import Self

from pydantic import ConfigDict, ValidationError

from imagekit import catalogue, contract
from imagekit.credentials import Credentials, State, VariableName
from imagekit.errors import ImagekitError
from imagekit.model import Model


class _Lenient(Model):
    # An image from a later imagekit may have more keys.
    model_config = ConfigDict(extra="ignore")


class _BakedState(State, _Lenient):
    pass


class BakedAgent(_Lenient):
    package: str
    version: str | None = None
    # Only for a catalogue agent.
    licence: str | None = None
    # Arguments that make it print its version. They are not known for a custom agent.
    smoke: tuple[str, ...] | None = None
    # Whether its turn must succeed. None in an image from before `verify` ran turns.
    turn: bool | None = None
    # The fields of `Credentials`. `keys` is None in a manifest that does not record them.
    keys: tuple[VariableName, ...] | None = None
    subscription_keys: tuple[VariableName, ...] = ()
    fallback_keys: tuple[VariableName, ...] = ()
    state: _BakedState | None = None


class BakedTool(_Lenient):
    package: str
    version: str


class Manifest(_Lenient):
    version: int = 1
    node: int
    agents: Mapping[str, BakedAgent]
    tools: Mapping[str, BakedTool] = {}
    # The small programs beside the contract's own. Older images have none.
    utilities: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    app: str | None = None
    # The spec's `app.offline`.
    app_offline: bool | None = None
    has_setup: bool = False
    checks: tuple[str, ...] = ()

    @classmethod
    def of_defaults(cls) -> "Manifest":
        """What is expected of an image that has no manifest."""
        agents = {
            agent.name: BakedAgent(package=agent.package, smoke=agent.smoke)
            for agent in catalogue.original_agents().values()
        }
        return cls(node=contract.NODE_LTS, agents=agents)

    @classmethod
    def parse(cls, content: str | bytes) -> Self:
        try:
            return cls.model_validate_json(content)
        except ValidationError as error:
            raise ImagekitError(f"The image's {contract.MANIFEST} is damaged.") from error

    def credentials(self) -> list[Credentials]:
        """The keys and state of each baked agent."""
        return [_credentials(name, baked) for name, baked in self.agents.items()]


def _credentials(name: str, baked: BakedAgent) -> Credentials:
    if baked.keys is None:
        return catalogue.original_agents().get(name) or Credentials(name=name)
    return Credentials(name=name, **baked.model_dump(include=set(Credentials.model_fields)))

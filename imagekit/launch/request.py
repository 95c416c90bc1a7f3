"""What `run` and `open` ask `launch` for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from imagekit.container import Mount, Port, Tmpfs, Volume
from imagekit.engine.run_options import asks_to_detach
from imagekit.errors import InputError
from imagekit.launch.environment import Environment

if TYPE_CHECKING:
    from imagekit.gateway.rules import Rules


class Network(StrEnum):
    GATEWAY = "gateway"
    OPEN = "open"
    NONE = "none"


@dataclass(frozen=True)
class RunRequest:
    image: str
    # If it is empty, the image's own command runs.
    command: Sequence[str]
    workspace: Mount | Volume
    home_volume: str
    environment: Environment
    tools: Sequence[Mount] = ()
    host_state: Sequence[Mount] = ()
    host_agents: Sequence[str] = ()
    engine_arguments: Sequence[str] = ()
    on_terminal: bool = False
    network: Network = Network.OPEN
    # For the gateway, besides the rules that the image has from its spec.
    rules: "Rules | None" = None
    ports: Sequence[Port] = ()
    mounts: Sequence[Mount | Volume | Tmpfs] = ()
    # Keys and values, besides those that the image or the user sets with GIT_CONFIG_COUNT.
    git_settings: Sequence[tuple[str, str]] = ()
    # The command's folder. By default the workspace's top.
    start_in: str | None = None
    # For the sidecars too.
    labels: Mapping[str, str] = field(default_factory=dict)
    memory: int | None = None
    cpus: float | None = None
    # In seconds, from the start of the agents' container.
    timeout: float | None = None
    # The launch returns only once the container has ended, even after the detach keys.
    must_end: bool = False
    # Whether `imagekit allow` is the way to allow a host next time.
    has_saved_rules: bool = False
    # Called with the gateway's container once that is ready, before the command starts.
    on_gateway: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        if (self.timeout or self.must_end) and asks_to_detach(self.engine_arguments):
            raise InputError(
                "--timeout and --patch need imagekit to stay, so they do not go with --detach.",
                "Put imagekit itself in the background.",
            )

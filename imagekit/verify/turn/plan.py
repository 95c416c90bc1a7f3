"""What the kit tells the driver to do. It travels into the container as JSON.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from imagekit.verify.turn.wire_formats import Json


@dataclass(frozen=True)
class Plan:
    """A recipe for one key. `imagekit.catalogue.turn` explains the fields and the placeholders."""

    command: Sequence[str]
    key_variable: str
    protocol: str
    env: Mapping[str, str]
    unset: Sequence[str]
    files: Mapping[str, str]
    calls: Sequence[Json]
    edit: str | None
    time_limit: float
    settings_check: Json | None = None
    ui: Json | None = None
    commands: str | None = None
    dummy_key: str | None = None
    json_files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    json_variables: Mapping[str, Sequence[str]] = field(default_factory=dict)
    skipped_files: Sequence[str] = ()
    complaints: Sequence[str] = ()

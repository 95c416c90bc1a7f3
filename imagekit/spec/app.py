"""The spec's `app`: a host application that the image starts, and that starts the agents."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from imagekit.contract import Architecture
from imagekit.fields import Command, Line, checked
from imagekit.model import Model
from imagekit.sources.url import ONE_OR_EACH, Addresses, Checksums
from imagekit.spec.packages import PackageSpec

# Among a lock's entries. No agent or tool can have this name.
APP_ENTRY = "_app"


_HealthPath = Annotated[
    str, AfterValidator(checked(r"/[\w./~%?&=+:@,-]*", "the path of an address, such as /health"))
]


class _AppDownload(PackageSpec):
    @property
    def label(self) -> str:
        return "app"


class App(Model):
    path: Annotated[Mapping[Architecture, Line], ONE_OR_EACH] = Field(
        {}, description="A binary or archive, relative to the spec: one, or one per architecture."
    )
    url: Addresses = Field(
        {}, description="Where the build downloads it: one address, or one per architecture."
    )
    sha256: Checksums = Field(
        {}, description="Its checksum. For a `url` without one, the lock records it."
    )
    command: Command = Field(description="What the container runs.")
    port: int = Field(ge=1, le=65535, description="The port that it listens on.")
    health: _HealthPath = Field("/", description="The path that answers once it is up.")
    offline: bool | None = Field(
        None,
        description="Whether it becomes healthy with no network, key or mount. If true, `verify`"
        " requires that. If false, only that it loads.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.path) == bool(self.url):
            raise ValueError("give either `path` or `url`.")
        if not all(path.strip() for path in self.path.values()):
            raise ValueError("`path` is empty.")
        # A relative path would be looked for in the workspace.
        if not re.fullmatch(r"\w[\w.+-]*|(/[\w.+-]+)+", self.command[0], re.ASCII):
            raise ValueError(
                f"{self.command[0][:80]!r} is not a program's name or its full path."
                " A bare name is found anywhere in the archive."
            )
        return self

    @property
    def download(self) -> PackageSpec | None:
        """Its `url`, as an entry of that source."""
        if not self.url:
            return None
        return _AppDownload.model_construct(name=APP_ENTRY, url=self.url, sha256=self.sha256)

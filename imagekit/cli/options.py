"""Options that several commands take."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from imagekit.site import Site

SpecFile = Annotated[
    Path | None,
    Option("--spec", help="The spec. By default ./imagekit.yaml, or the defaults if it is absent."),
]
OutFolder = Annotated[Path, Option("--out", help="The folder to render into.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Verbose = Annotated[bool, Option("--verbose", help="Show the engine's whole build log.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the commands, and run none.")]


def _site(flag: str, what: str) -> object:
    variable = "IMAGEKIT_" + flag.removeprefix("--").replace("-", "_").upper()
    return Option(flag, help=f"Site: {what} [env: {variable}]")


CaBundle = Annotated[str | None, _site("--ca-bundle", "a PEM file to trust while building.")]
BuildNetwork = Annotated[str | None, _site("--build-network", "the build's network, such as host.")]
AptMirror = Annotated[str | None, _site("--apt-mirror", "a Debian mirror.")]
NpmRegistry = Annotated[str | None, _site("--npm-registry", "an npm mirror.")]
PypiIndex = Annotated[str | None, _site("--pypi-index", "a PyPI mirror.")]
NodesourceUrl = Annotated[str | None, _site("--nodesource-url", "a NodeSource mirror.")]
NodesourceFingerprint = Annotated[
    str | None, _site("--nodesource-fingerprint", "its key's fingerprint, if it re-signs.")
]

_SITE_FLAGS = (
    *("ca_bundle", "build_network", "apt_mirror", "npm_registry", "pypi_index"),
    *("nodesource_url", "nodesource_fingerprint"),
)


def site_settings(parameters: Mapping[str, str | None]) -> Site:
    """The environment's site settings, each overridden by its flag among a command's parameters."""
    flags = {f"IMAGEKIT_{name.upper()}": parameters[name] for name in _SITE_FLAGS}
    given = {name: value for name, value in flags.items() if value is not None}
    return Site.from_environment({**os.environ, **given})

"""Options that `run` and `exec` share. Each may repeat."""

from pathlib import Path
from typing import Annotated

from typer import Option

EnvFiles = Annotated[
    list[Path] | None,
    Option("--env-file", metavar="FILE", help="Keys and other variables, in Compose's format."),
]
Variables = Annotated[
    list[str] | None,
    Option("--env", "-e", metavar="NAME[=VALUE]", help="A variable. NAME alone takes the host's."),
]
EngineArguments = Annotated[
    list[str] | None,
    Option("--docker-arg", metavar="OPTION", help="Passed to the engine, such as --memory=4g."),
]

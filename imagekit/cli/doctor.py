import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from imagekit.cli import options
from imagekit.doctor import examine
from imagekit.engine import current_engine
from imagekit.spec import load_spec


def command(
    image: Annotated[
        str | None, Option(envvar="IMAGEKIT_IMAGE", help="A local image. By default the spec's.")
    ] = None,
    agents_dir: Annotated[
        Path | None, Option(help="The folder that you mount at /opt/agents.")
    ] = None,
    env_file: Annotated[Path | None, Option(help="The file that holds your keys.")] = None,
    spec: options.SpecFile = None,
    as_json: options.Json = False,
) -> None:
    """Say what will not work on this host, and the fix."""
    report = examine(
        current_engine(), load_spec(spec), image=image, agents_dir=agents_dir, env_file=env_file
    )
    print(json.dumps(report.as_data(), indent=2) if as_json else report.text())
    if not report.passed:
        raise Exit(1)

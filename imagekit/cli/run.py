import os
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

from imagekit import contract
from imagekit.cli import launch_options, options
from imagekit.engine import Engine, current_engine
from imagekit.launch.labels import labels_of, nearest_worktree
from imagekit.launch.mounts import workspace_mount
from imagekit.launch.options import Options, request_for
from imagekit.launch.request import Network
from imagekit.launch.run import run, show_run
from imagekit.spec_file import has_default_spec

# Every argument after the command's name belongs to the command, with or without `--`.
SETTINGS = {"allow_interspersed_args": False}


@launch_options.with_container_flags
def command(
    arguments: Annotated[
        options.Repeated, Argument(metavar="COMMAND", help="By default the image's own.")
    ] = None,
    workdir: Annotated[
        str, Option(metavar="DIR", help="Where the current folder goes in the container.")
    ] = contract.WORKSPACE,
    dry_run: options.DryRun = False,
    **flags: Any,
) -> None:
    """Run a command in a new container, on the current folder.

    No other folder or variable of this host goes in unless you name it. The exit status is the
    command's.
    """
    engine, given = current_engine(), Options.from_flags(flags)
    workspace = workspace_mount(workdir, share_home=given.share_home)
    image = given.image
    if image is None:
        image = os.environ.get("IMAGEKIT_IMAGE") or _image_of_the_spec(engine, given)
    request = request_for(engine, given, image, arguments or (), workspace, may_pull=not dry_run)
    if dry_run:
        show_run(engine, request)
        return
    project = None
    if request.network is Network.GATEWAY:
        from imagekit.workspace.repository import certain_project

        project = certain_project(workspace.source)
    labels = labels_of(nearest_worktree(workspace.source) or workspace.source, project)
    run(engine, replace(request, labels=labels))


def _image_of_the_spec(engine: Engine, given: Options) -> str:
    if not has_default_spec() and given.network != Network.GATEWAY:
        return f"{contract.DEFAULT_NAME}:latest"
    # Imported on use, so that a `run` with no spec does not wait for its libraries.
    from imagekit.spec import load_spec

    spec = load_spec()
    if given.network == Network.GATEWAY and (built := engine.own_image(spec.default_tag)):
        from imagekit.gateway.rules import Rules
        from imagekit.launch.gateway import warn_of_unbuilt_rules

        warn_of_unbuilt_rules(spec.gateway or Rules(), built)
    return spec.default_tag

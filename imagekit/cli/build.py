import os
from dataclasses import replace
from typing import Annotated

from typer import Option

from imagekit.build import (
    Plan,
    build,
    default_platforms,
    parse_local_tags,
    parse_platforms,
    planned_builds,
)
from imagekit.cli import options, results
from imagekit.engine import BuildRequest, Compression, current_engine
from imagekit.errors import InputError
from imagekit.project import Project
from imagekit.render.dockerfile import UPDATE_STAGES
from imagekit.render.project_files import DEFAULT_FOLDER


@options.with_site_flags
def command(
    spec: options.SpecFile = None,
    out: options.OutFolder = DEFAULT_FOLDER,
    tag: Annotated[
        options.Repeated,
        Option(
            "--tag", "-t", help="By default <name>:latest. With --push a bare tag, such as 1.2."
        ),
    ] = None,
    platform: Annotated[
        options.Repeated, Option(help="linux/amd64 or linux/arm64; may repeat.")
    ] = None,
    push: Annotated[
        str | None, Option(metavar="ghcr|REPO", help="Verify the image, then publish it there.")
    ] = None,
    owner: Annotated[
        str | None, Option(help="Of --push ghcr. By default the repository's on GitHub.")
    ] = None,
    candidate: Annotated[
        bool, Option("--candidate", help="Push, but move no tag: `imagekit promote` does that.")
    ] = False,
    gateway: Annotated[
        bool, Option("--gateway", help="Build the gateway's image too, whatever the spec says.")
    ] = False,
    dry_run: options.DryRun = False,
    locked: Annotated[
        bool, Option("--locked", help="Refuse a lock that does not match the spec.")
    ] = False,
    refresh: Annotated[
        bool, Option("--refresh", help="Take Debian's newest security updates.")
    ] = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Run every step again.")] = False,
    compression: Annotated[
        Compression | None, Option(help="Of the layers. By default none, and zstd for a push.")
    ] = None,
    builder: Annotated[str | None, Option(help="The buildx builder to use.")] = None,
    cache_from: Annotated[options.Repeated, Option(help="Passed to buildx.")] = None,
    cache_to: Annotated[options.Repeated, Option(help="Passed to buildx.")] = None,
    sbom: Annotated[bool, Option("--sbom", help="Attach an SBOM attestation.")] = False,
    provenance: Annotated[
        bool, Option("--provenance", help="Attach a provenance attestation.")
    ] = False,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
    **site_flags: str | None,
) -> None:
    """Render the spec and build its image.

    HTTP_PROXY, HTTPS_PROXY and NO_PROXY reach the build. Give a site setting that holds a
    credential as a variable, not as a flag.
    """
    if push is None and (candidate or owner):
        raise InputError("--candidate and --owner go with --push.")
    if push is not None and gateway:
        raise InputError("--gateway builds locally.", "To publish it, add `gateway:` to the spec.")
    engine, project = current_engine(), Project.load(spec)
    if locked and dry_run:
        project.require_matching_lock()
    request = BuildRequest(
        folder=out,
        site=options.site_settings(site_flags),
        platforms=parse_platforms(platform or ()) or default_platforms(os.environ),
        compression=compression or (Compression.NONE if push is None else Compression.ZSTD),
        no_cache=no_cache,
        no_cache_stages=UPDATE_STAGES if refresh else (),
        builder=builder,
        cache_from=cache_from or (),
        cache_to=cache_to or (),
        sbom=sbom,
        provenance=provenance,
    )
    if push is None:
        request = replace(request, tags=parse_local_tags(tag or [project.spec.default_tag]))
        if dry_run:
            engine.check_options(request)
            builds = planned_builds(request, with_gateway=gateway or bool(project.spec.gateway))
            tags = [name for each in builds for name in each.tags]
            results.show(Plan(tags, list(map(engine.build_command, builds))), as_json)
        else:
            built = build(
                engine, project, request, locked=locked, verbose=verbose, with_gateway=gateway
            )
            results.show(built, as_json)
        return

    # Imported on use, so that a local build does not wait for an HTTP library.
    from imagekit.publish.push import plan_push, publish
    from imagekit.publish.release import Release

    release = Release.of(project, push, owner=owner, tags=tag or (), candidate_only=candidate)
    release.warn_of_a_gateways_name()
    if dry_run:
        results.show(plan_push(engine, project, request, release), as_json)
    else:
        published = publish(engine, project, request, release, locked=locked, verbose=verbose)
        results.show(published, as_json)

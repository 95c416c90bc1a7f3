import json
from dataclasses import asdict
from typing import Annotated

from typer import Context, Option

from imagekit.build import Built, build, parse_local_tags, parse_platforms
from imagekit.cli import options
from imagekit.engine import BuildRequest, Compression, current_engine
from imagekit.files import MEGABYTE
from imagekit.project import Project
from imagekit.render.dockerfile import UPDATES_STAGE
from imagekit.render.whole import DEFAULT_FOLDER

Words = list[str] | None


def command(
    context: Context,
    spec: options.SpecFile = None,
    out: options.OutFolder = DEFAULT_FOLDER,
    tag: Annotated[Words, Option("--tag", "-t", help="By default <name>:latest.")] = None,
    platform: Annotated[Words, Option(help="linux/amd64 or linux/arm64; may repeat.")] = None,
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
    cache_from: Annotated[Words, Option(help="Passed to buildx.")] = None,
    cache_to: Annotated[Words, Option(help="Passed to buildx.")] = None,
    sbom: Annotated[bool, Option("--sbom", help="Attach an SBOM attestation.")] = False,
    provenance: Annotated[
        bool, Option("--provenance", help="Attach a provenance attestation.")
    ] = False,
    as_json: options.Json = False,
    verbose: options.Verbose = False,
    ca_bundle: options.CaBundle = None,
    build_network: options.BuildNetwork = None,
    apt_mirror: options.AptMirror = None,
    npm_registry: options.NpmRegistry = None,
    pypi_index: options.PypiIndex = None,
    nodesource_url: options.NodesourceUrl = None,
    nodesource_fingerprint: options.NodesourceFingerprint = None,
) -> None:
    """Render the spec and build its image.

    HTTP_PROXY, HTTPS_PROXY and NO_PROXY reach the build. Give a site setting that holds a
    credential as a variable, not as a flag.
    """
    project = Project.load(spec)
    request = BuildRequest(
        folder=out,
        site=options.site_settings(context.params),
        tags=parse_local_tags(tag or [project.spec.default_tag]),
        platforms=parse_platforms(platform or ()),
        compression=compression or Compression.NONE,
        no_cache=no_cache,
        no_cache_stages=[UPDATES_STAGE] if refresh else [],
        builder=builder,
        cache_from=cache_from or (),
        cache_to=cache_to or (),
        sbom=sbom,
        provenance=provenance,
    )
    built = build(current_engine(), project, request, locked=locked, verbose=verbose)
    print(json.dumps(asdict(built), indent=2) if as_json else _summary(built))


def _summary(built: Built) -> str:
    agents = ", ".join(f"{name} {version}" for name, version in built.agents.items())
    rows = [
        *(("tag", tag) for tag in built.tags),
        ("digest", built.digest),
        ("size", f"{built.size / MEGABYTE:,.0f} MB"),
        ("agents", agents or "none"),
    ]
    return "\n".join(f"{name:8}{value}" for name, value in rows)

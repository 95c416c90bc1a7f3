"""`build --push`: build once, verify, upload that very image, and only then move the tags."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from imagekit.build import BuiltGateway, Plan, build, planned_builds
from imagekit.engine import BuildRequest, Engine
from imagekit.errors import ImagekitError
from imagekit.gateway import gateway_name
from imagekit.messages import note, warn
from imagekit.project import Project
from imagekit.publish.credentials import allowed_to_push
from imagekit.publish.names import candidate_tag
from imagekit.publish.release import NO_TAG_MOVED, Release, move_tags_in_step
from imagekit.publish.retag import move_tag
from imagekit.spec import Spec
from imagekit.verify import Report, verify


@dataclass(frozen=True)
class Published:
    repository: str
    candidate: str
    tags: Sequence[str]
    digest: str
    platforms: Sequence[str]
    agents: Mapping[str, str]
    gateway: BuiltGateway | None = None


def publish(
    engine: Engine,
    project: Project,
    request: BuildRequest,
    release: Release,
    *,
    locked: bool = False,
    verbose: bool = False,
) -> Published:
    _warn_of_licences(project.spec)
    # The tag is unique to this run, so that no other build can replace the image behind it.
    unverified = f"{release.repository}:unverified-{secrets.token_hex(6)}"
    request = _request_for(release, request, unverified)
    # Before the login, so that bad usage and a missing engine get their own messages.
    engine.check(request)
    native = f"linux/{engine.info().architecture}"
    platforms = request.platforms or [native]

    with ExitStack() as stack:
        engine = stack.enter_context(allowed_to_push(engine, release.repository))
        if project.spec.gateway:
            engine = stack.enter_context(allowed_to_push(engine, release.of_gateway.repository))
            stack.enter_context(engine.temporary_tag(gateway_name(unverified)))
        with engine.temporary_tag(unverified):
            built = build(engine, project, request, locked=locked, verbose=verbose)
            gateway = built.gateway.digest if built.gateway else None
            for platform in platforms:
                note(f"Verifying {platform}")
                report = verify(engine, built.digest, platform=platform, gateway=gateway)
                _require_passed(report, platform)
            candidate = f"{release.repository}:{candidate_tag(built.digest)}"
            engine.tag(built.digest, candidate)
        # The gateway goes first each time, so that no tag of the agents' image ever lacks one.
        uploads = [(release, candidate, candidate)]
        if gateway:
            uploads.insert(0, (release.of_gateway, gateway, gateway_name(candidate)))
        digests = [_upload(engine, image, target) for _, image, target in uploads]
        moves = [
            (each, digest, partial(move_tag, engine, image, digest))
            for (each, image, _), digest in zip(uploads, digests, strict=True)
        ]
        move_tags_in_step(moves)
    published = Published(
        release.repository, candidate, release.references, digests[-1], platforms, built.agents
    )
    if not gateway:
        return published
    tags = [gateway_name(candidate), *release.of_gateway.references]
    return replace(published, gateway=BuiltGateway(tags, digests[0]))


def plan_push(engine: Engine, project: Project, request: BuildRequest, release: Release) -> Plan:
    engine.check_options(request)
    _warn_of_licences(project.spec)
    unverified = f"{release.repository}:unverified-ID"
    candidate = f"{release.repository}:{candidate_tag('ID')}"
    platform_options = [["--platform", platform] for platform in request.platforms] or [[]]
    request = _request_for(release, request, unverified)
    has_gateway = project.spec.gateway is not None
    commands = list(map(engine.build_command, planned_builds(request, with_gateway=has_gateway)))
    commands += [["imagekit", "verify", *option, unverified] for option in platform_options]
    commands += [[engine.program, "tag", unverified, candidate]]
    gateway_tags = release.of_gateway.references if has_gateway else []
    for target in (candidate, *release.references):
        if has_gateway:
            commands += engine.push_commands(gateway_name(unverified), gateway_name(target))
        commands += engine.push_commands(candidate, target)
    return Plan([*release.references, *gateway_tags], commands)


def _request_for(release: Release, request: BuildRequest, name: str) -> BuildRequest:
    return replace(request, tags=[name], labels=release.labels, annotations=release.labels)


def _warn_of_licences(spec: Spec) -> None:
    for agent in spec.agents:
        if agent.known and not agent.known.redistributable:
            warn(
                f"the licence of {agent.name} ({agent.known.licence}) does not allow"
                " redistribution. Keep the package and any registry cache private (on GHCR, see"
                f" the package's settings), or leave {agent.name} out of `agents:` in the spec."
            )


def _require_passed(report: Report, platform: str) -> None:
    if report.failures:
        table = replace(report, clauses=report.failures).table()
        raise ImagekitError(
            f"The image for {platform} breaks the contract, so nothing was pushed.\n{table}",
            f"{NO_TAG_MOVED} To look into the image, build it without --push.",
        )
    for name, proof in report.agents.items():
        note(f"{name}: {proof.status}{f' ({proof.reason})' if proof.reason else ''}")


def _upload(engine: Engine, image: str, candidate: str) -> str:
    note(f"Pushing {candidate}")
    try:
        return engine.push(image, candidate)
    except ImagekitError as error:
        raise ImagekitError(
            f"The upload failed. {error.cause}",
            f"{NO_TAG_MOVED} Check the registry, then run this again: the build is cached.",
        ) from error

"""`promote`: joins verified candidates into one index, and moves the tags to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from imagekit.build import BuiltGateway, Plan
from imagekit.engine.docker import Docker
from imagekit.engine.imagetools import Imagetools, RemoteImage, create_command
from imagekit.errors import ImagekitError, InputError
from imagekit.gateway import RULES_LABEL, gateway_name
from imagekit.messages import note, warn
from imagekit.publish.credentials import allowed_to_push
from imagekit.publish.labels import REVISION, annotations_from
from imagekit.publish.names import CANDIDATE, candidate_tag, parse_repository
from imagekit.publish.release import NO_TAG_MOVED, Release, move_tags_in_step
from imagekit.reference import Reference

_HOW_TO_GET_ONE = "`imagekit build --push REPO --candidate` verifies, pushes and names one."


@dataclass(frozen=True)
class Candidate:
    """A candidate as the user named it. A digest counts only if a candidate tag points at it."""

    repository: str
    tag: str | None
    digest: str | None

    @classmethod
    def parse(cls, text: str) -> "Candidate":
        reference = Reference.parse(text.strip().lower()) or Reference("")
        candidate = cls(parse_repository(reference.name), reference.tag, reference.digest)
        if not (candidate.digest or (candidate.tag or "").startswith(CANDIDATE)):
            raise InputError(f"{text} is not a verified candidate.", _HOW_TO_GET_ONE)
        return candidate

    def __str__(self) -> str:
        return self.repository + (f"@{self.digest}" if self.digest else f":{self.tag}")


@dataclass(frozen=True)
class Promoted:
    repository: str
    candidate: str
    tags: Sequence[str]
    digest: str
    platforms: Sequence[str]
    gateway: BuiltGateway | None = None


def common_repository(candidates: Sequence[Candidate]) -> str:
    repository, *others = dict.fromkeys(candidate.repository for candidate in candidates)
    if others:
        raise InputError(f"The candidates must share a repository: {repository}, {others[0]}.")
    return repository


def promote(candidates: Sequence[Candidate], release: Release) -> Promoted:
    with allowed_to_push(Docker(), release.repository) as docker:
        registry = Imagetools(docker)
        images = [_verified_image(registry, candidate) for candidate in candidates]
        platforms = _one_for_each_platform(images)
        _require_revision(release, platforms)
        # By digest from here on, and in one order, so that the same images give the same index.
        images.sort(key=lambda image: sorted(image.platforms))
        sources = [f"{release.repository}@{image.digest}" for image in images]
        annotations = annotations_from(*platforms.values())
        gateways = _gateways_of(registry, candidates, platforms)
        joined, digest = _join(registry, release.repository, sources, annotations)
        gateway, indexes = None, [(release, digest)]
        # The gateway goes first, so that no tag of the agents' image ever lacks one.
        if gateways:
            tags = [gateway_name(joined), *release.of_gateway.references]
            gateway = BuiltGateway(tags, registry.create(gateways, tags[0], annotations))
            indexes.insert(0, (release.of_gateway, gateway.digest))
        move_tags_in_step(
            [
                (each, index, partial(registry.create, [f"{each.repository}@{index}"]))
                for each, index in indexes
            ]
        )
    return Promoted(
        release.repository, joined, release.references, digest, list(platforms), gateway
    )


def _gateways_of(
    registry: Imagetools, candidates: Sequence[Candidate], labels: Mapping[str, Mapping[str, str]]
) -> list[str]:
    """The candidates' gateways by digest, if their spec has one. Each has its candidate's tag."""
    if not any(RULES_LABEL in each for each in labels.values()):
        return []
    found = []
    for candidate in candidates:
        name = gateway_name(f"{candidate.repository}:{_candidate_tag_of(registry, candidate)}")
        if not (digest := registry.digest(name)):
            raise ImagekitError(
                f"The registry has no {name}, the gateway of {candidate}.",
                f"{NO_TAG_MOVED} {_HOW_TO_GET_ONE}",
            )
        found.append(f"{gateway_name(candidate.repository)}@{digest}")
    return sorted(found)


def plan_promotion(candidates: Sequence[Candidate], release: Release) -> Plan:
    joined = f"{release.repository}:{candidate_tag('ID')}"
    commands = [create_command([str(candidate) for candidate in candidates], joined)]
    commands += [create_command([joined], reference) for reference in release.references]
    return Plan(release.references, commands)


def _verified_image(registry: Imagetools, candidate: Candidate) -> RemoteImage:
    image = registry.image(str(candidate))
    if not image:
        raise ImagekitError(f"The registry has no {candidate}.", _HOW_TO_GET_ONE)
    if not _candidate_tag_of(registry, candidate):
        raise ImagekitError(f"{candidate} is not a verified candidate.", _HOW_TO_GET_ONE)
    return image


def _candidate_tag_of(registry: Imagetools, candidate: Candidate) -> str | None:
    if not candidate.digest:
        return candidate.tag
    # The tag is named after the image's ID: its manifest's digest or its config's, by image store.
    ids = filter(None, (candidate.digest, registry.config_digest(str(candidate))))
    for tag in map(candidate_tag, ids):
        if registry.digest(f"{candidate.repository}:{tag}") == candidate.digest:
            return tag
    return None


def _one_for_each_platform(images: Sequence[RemoteImage]) -> dict[str, Mapping[str, str]]:
    """Each platform's labels."""
    platforms: dict[str, Mapping[str, str]] = {}
    for image in images:
        if twice := sorted(platforms.keys() & image.platforms.keys()):
            raise InputError(f"Two candidates are for {twice[0]}.", "Give one for each platform.")
        platforms |= image.platforms
    if len({labels.get(REVISION) for labels in platforms.values()}) > 1:
        warn("the candidates were built from different commits.")
    return dict(sorted(platforms.items()))


def _require_revision(release: Release, platforms: Mapping[str, Mapping[str, str]]) -> None:
    for labels in platforms.values():
        found = labels.get(REVISION, "")
        if release.labels.get(REVISION, found) != found:
            raise InputError(
                f"The candidates are of {found[:12] or 'no commit'}, and this folder is not, so it"
                " cannot choose their tags.",
                "Give --tag, or run this in a checkout of that commit.",
            )


def _join(
    registry: Imagetools, repository: str, sources: Sequence[str], annotations: Mapping[str, str]
) -> tuple[str, str]:
    """Writes the index as a candidate, so it can be promoted again. Returns its tag and digest."""
    try:
        planned = registry.planned_digest(sources, repository, annotations)
        joined = f"{repository}:{candidate_tag(planned)}"
        note(f"Pushing {joined}")
        digest = registry.create(sources, joined, annotations)
        index = registry.image(joined)
    except ImagekitError as error:
        raise ImagekitError(f"The index was not written. {error.cause}", NO_TAG_MOVED) from error
    if annotations and index and not index.annotations:
        warn("the candidates are in Docker's image format, whose index holds no annotations.")
    return joined, digest

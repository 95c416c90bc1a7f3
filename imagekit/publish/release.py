"""A release's repository, tags and labels, which are chosen before the build starts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from imagekit.engine.base import locked_repository
from imagekit.errors import ImagekitError, InputError
from imagekit.gateway import gateway_name, is_named_as_a_gateway
from imagekit.messages import note, warn
from imagekit.project import Project
from imagekit.publish import names
from imagekit.publish.git import read_checkout
from imagekit.publish.labels import release_labels

NO_TAG_MOVED = "No release tag moved."


@dataclass(frozen=True)
class Release:
    repository: str
    # In the order in which they move.
    tags: Sequence[str]
    labels: Mapping[str, str]

    @classmethod
    def of(
        cls,
        project: Project,
        destination: str,
        *,
        owner: str | None = None,
        tags: Sequence[str] = (),
        candidate_only: bool = False,
    ) -> "Release":
        if candidate_only and tags:
            raise InputError("--candidate moves no tag.", "Give --tag to `imagekit promote`.")
        checkout = read_checkout(project.lock_path.parent)
        if destination.strip().lower() == "ghcr":
            repository = names.ghcr_repository(project.spec.name, owner, checkout)
        elif owner:
            raise InputError("--owner goes with `--push ghcr` only.")
        else:
            repository = names.parse_repository(destination)
        chosen = [] if candidate_only else names.release_tags(tags, checkout)
        if checkout and checkout.has_changes:
            warn("the checkout has uncommitted changes, which the image's revision does not show.")
        return cls(repository, chosen, release_labels(project.spec, checkout))

    def warn_of_a_gateways_name(self) -> None:
        if is_named_as_a_gateway(self.repository):
            other = self.repository.removesuffix("-gateway")
            warn(f"{self.repository} is also where a push to {other} puts its gateway.")

    @property
    def references(self) -> list[str]:
        return [f"{self.repository}:{tag}" for tag in self.tags]

    @property
    def of_gateway(self) -> "Release":
        return replace(self, repository=gateway_name(self.repository))

    def move_tags(self, digest: str, move: Callable[[str], str]) -> None:
        """`move` points one reference at the candidate, and returns the digest it then has."""
        move_tags_in_step([(self, digest, move)])

    def move_tag(self, index: int, digest: str, move: Callable[[str], str]) -> None:
        reference = self.references[index]
        try:
            if (found := move(reference)) != digest:
                raise ImagekitError(f"It now has {found}, not the candidate's {digest}.")
        except ImagekitError as error:
            moved, left = self.tags[:index], self.tags[index + 1 :]
            raise ImagekitError(
                f"Moving {reference} failed. {error.cause}\n"
                f"Moved: {', '.join(moved) or 'none'}. Not tried: {', '.join(left) or 'none'}.",
                "The candidate is in the registry. Run the same command again to finish.",
            ) from error
        # Report each tag as it moves, so that the user knows which ones did even after Ctrl-C.
        note(f"Moved {reference}")


def move_tags_in_step(moves: Sequence[tuple[Release, str, Callable[[str], str]]]) -> None:
    """Moves the first tag of each release, then the second. The agents' release comes last.

    Each item is a release and the arguments of its `move_tags`. In this order, an interruption
    leaves at most one tag with the old image and the new gateway.
    """
    last = moves[-1][0]
    # Two releases take turns, so that the tags that they share all end up at the same one.
    with locked_repository(last.repository):
        for index in range(len(last.tags)):
            for release, digest, move in moves:
                release.move_tag(index, digest, move)

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from imagekit.cli import options, results
from imagekit.publish.git import read_checkout
from imagekit.publish.labels import REVISION
from imagekit.publish.names import release_tags
from imagekit.publish.promote import Candidate, common_repository, plan_promotion, promote
from imagekit.publish.release import Release


def command(
    references: Annotated[
        list[str], Argument(metavar="REF...", help="REPO:candidate-ID or REPO@DIGEST.")
    ],
    tag: Annotated[
        list[str] | None, Option("--tag", "-t", help="A bare tag. By default they come from git.")
    ] = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Join verified candidates, one for each platform, and move the tags."""
    candidates = [Candidate.parse(reference) for reference in dict.fromkeys(references)]
    checkout = None if tag else read_checkout(Path())
    # Tags that come from this folder are right only for candidates of its commit.
    labels = {} if tag else {REVISION: (checkout and checkout.commit) or ""}
    release = Release(common_repository(candidates), release_tags(tag or (), checkout), labels)
    release.warn_of_a_gateways_name()
    results.show((plan_promotion if dry_run else promote)(candidates, release), as_json)

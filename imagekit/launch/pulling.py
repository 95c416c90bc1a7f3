"""Pulls an image together with the gateway that was published with it."""

from collections.abc import Sequence
from contextlib import nullcontext

from imagekit.engine import Engine, process
from imagekit.engine.base import locked_repository
from imagekit.messages import note


def pull_with_gateway(engine: Engine, reference: str, options: Sequence[str] = ()) -> bool:
    """Returns whether the image was pulled. `options` are those of the engine's `pull`.

    A gateway that was pulled only when it is first needed could be a later release's.
    """
    # Imported on use, so that a plain `run` does not wait for it.
    from imagekit.gateway import RULES_LABEL, gateway_name

    # A release moves both names under this lock.
    with locked_repository(reference):
        if not _pull(engine, reference, options):
            return False
        image = engine.image(reference)
        # A digest has no gateway of its own, and the one that it gets belongs to a tag.
        if image and RULES_LABEL in image.labels and "@" not in reference:
            _pull(engine, gateway_name(reference), options)
    return True


def _pull(engine: Engine, reference: str, options: Sequence[str]) -> bool:
    # A pull deletes the image that had the name, which another command may have looked up.
    with (
        locked_repository(reference),
        engine.holding(reference) if engine.image(reference) else nullcontext(),
    ):
        return process.stream([engine.program, "pull", *options, reference], note) == 0

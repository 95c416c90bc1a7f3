"""Pulls an image together with the gateway that was published with it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from imagekit.engine import Engine, Inspected, process, reaper
from imagekit.engine.base import locked_repository
from imagekit.messages import note


def pull_with_gateway(engine: Engine, reference: str, options: Sequence[str] = ()) -> bool:
    """Returns whether the image was pulled. `options` are those of the engine's `pull`.

    A gateway that was pulled only when it is first needed could be a later release's.
    """
    # Imported on use, so that a plain `run` does not wait for it.
    from imagekit.gateway import RULES_LABEL, gateway_name, is_labelled_as_a_gateway

    # A release moves both names under this lock.
    with locked_repository(reference), _held(engine, reference) as former:
        if not _pull(engine, reference, options):
            return False
        image = engine.image(reference)
        # A digest has no gateway of its own, and the one that it gets belongs to a tag.
        if not image or RULES_LABEL not in image.labels or "@" in reference:
            return True
        undo = ("tag", former.id, reference) if former else ("image", "rm", reference)
        gateway = gateway_name(reference)
        with locked_repository(gateway), _held(engine, gateway) as namesake:
            # The name may be another project's. A command that needs a gateway then says so.
            if namesake and not is_labelled_as_a_gateway(namesake.labels):
                return True
            # An interruption must not leave the new image beside the old gateway.
            with engine.reaping(reaper.run_command(engine.program, *undo)) as undoing:
                has_gateway = _pull(engine, gateway, options)
                undoing.is_cancelled = True
            # Nor must a failure. A command that needs a gateway then pulls or builds one.
            if not has_gateway and (not former or former.id != image.id):
                engine.untag(gateway)
    return True


def _held(engine: Engine, reference: str) -> AbstractContextManager[Inspected | None]:
    """A pull deletes the image that had the name, which another command may have looked up."""
    return engine.holding(reference) if engine.image(reference) else nullcontext()


def _pull(engine: Engine, reference: str, options: Sequence[str]) -> bool:
    return process.stream([engine.program, "pull", *options, reference], note) == 0

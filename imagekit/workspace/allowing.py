"""`allow`: gateway rules for a project, saved and put in force in its running gateways."""

import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from imagekit.engine import Engine
from imagekit.errors import ImagekitError
from imagekit.gateway import PROGRAMS
from imagekit.gateway.rules import Rules
from imagekit.launch import labels, leftovers
from imagekit.launch.options import Options
from imagekit.messages import warn
from imagekit.workspace.store import Store

# Seconds after each failed attempt.
_PAUSES = (0.2, 0.5, 1, 3)


def save_rules(store: Store, rules: Rules) -> None:
    with store.editing() as saved:
        saved.options |= Options(allow=rules.allow, allow_private=rules.allow_private)
        # This raises if there are now too many, and then nothing is written.
        Rules.from_flags(saved.options.allow, saved.options.allow_private)


def catch_up(engine: Engine, store: Store, given: Rules | None, gateway: str) -> None:
    """Gives a new gateway the rules that were saved while it, or its image, was on its way."""
    saved, given = store.read().options, given or Rules()
    for flags, rules, known in (
        ((), saved.allow, given.allow),
        (("--private",), saved.allow_private, given.allow_private),
    ):
        if added := [rule for rule in rules if rule not in known]:
            engine.output("exec", gateway, f"{PROGRAMS}/allow", *flags, *added)


def apply_rules(engine: Engine, store: Store, rules: Rules) -> int:
    """Returns the number of gateways that now have them."""
    leftovers.sweep(engine)
    label = f"{labels.GATEWAY_OF}={labels.path_id(store.project)}"
    arguments = rules.allow or ("--private", *rules.allow_private)
    apply = partial(_apply_to, engine, label=label, arguments=arguments)
    # In threads, so that one gateway's failure does not keep the rules from the others.
    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(apply, gateway) for gateway in engine.running(label)]
    return sum(attempt.result() for attempt in attempts)


def _apply_to(engine: Engine, gateway: str, label: str, arguments: Sequence[str]) -> bool:
    """False if the gateway has ended meanwhile, and so needs no rule."""
    # The engine lists a gateway as running while it starts, and also while it is being removed.
    for pause in _PAUSES:
        result = engine.attempt("exec", gateway, f"{PROGRAMS}/allow", *arguments)
        if not result.returncode:
            for warning in re.findall(r"(?m)^gateway: warning: (.*)", result.stderr):
                warn(warning)
            return True
        time.sleep(pause)
        if gateway not in engine.running(label):
            return False
    raise ImagekitError(
        f"{gateway} did not take the rules: {result.stderr.strip()}",
        "They are saved. Run this command again, or start `imagekit open` again.",
    )

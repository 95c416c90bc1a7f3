"""Judges what was seen of a turn.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from imagekit.verify.turn.everyday import FailedCommand
from imagekit.verify.turn.mock_provider import Exchange
from imagekit.verify.turn.plan import Plan

NO_REQUEST = "no request arrived at the mock provider"
CALL_HAD_NO_EFFECT = "the tool call had no effect on disk"
SKIPS_A_FILE = "it goes on without a file of settings"
_REASON_CHARACTERS = 200


@dataclass(frozen=True)
class Evidence:
    """What was seen of a turn."""

    key: str
    exchanges: Sequence[Exchange]
    has_effect: bool
    # None if the agent had not ended by itself.
    status: int | None
    ui_fault: str | None = None
    # The first everyday command that works in a plain shell, and not in the agent's shell tool.
    failed_command: FailedCommand | None = None
    # All that the agent printed in its headless run.
    output: str = ""


def find_cause(plan: Plan, seen: Evidence) -> str | None:
    """Why the turn failed, in one line: the first step that went wrong, and how the agent ended."""
    sent = {key for exchange in seen.exchanges for key in exchange.credentials}
    if sent - {seen.key}:
        # The other key may be a real one, so it is not shown.
        return f"another key arrived at the mock provider than the one in {plan.key_variable}"
    ending = f"exit status {seen.status}"
    if seen.status is None:
        ending = f"timed out after {plan.time_limit:g} seconds"
    step = _find_failed_step(plan, seen)
    if step and seen.status == 0:
        return step
    if step:
        return f"{step} ({ending})"
    return seen.ui_fault if seen.status == 0 else f"{ending}, although the turn had its effect"


def quotes(patterns: Sequence[str], output: str) -> list[str]:
    """The groups of each match in the agent's output, on one line."""
    matches = (found for pattern in patterns for found in re.finditer(pattern, output))
    texts = (" ".join(" ... ".join(found.groups()).split()) for found in matches)
    return list(dict.fromkeys(f'"{text[:_REASON_CHARACTERS]}"' for text in texts))


def _find_failed_step(plan: Plan, seen: Evidence) -> str | None:
    if not seen.exchanges:
        return NO_REQUEST
    if not all(exchange.credentials for exchange in seen.exchanges):
        return f"a request arrived at the mock provider without the key in {plan.key_variable}"
    if plan.protocol not in (protocols := {exchange.protocol for exchange in seen.exchanges}):
        return f"the agent spoke {' and '.join(sorted(protocols))}, and not {plan.protocol}"
    called = {exchange.called for exchange in seen.exchanges}
    offered = {name for exchange in seen.exchanges for name in exchange.offered}
    for name in (call["name"] for call in plan.calls):
        if name not in offered:
            return f"the tool {name} was never offered to the mock provider"
        if name not in called:
            return f"the agent stopped before the call of the tool {name}"
    if not seen.has_effect:
        return CALL_HAD_NO_EFFECT if plan.calls else "the edit had no effect on disk"
    if failed := seen.failed_command:
        reason = " ".join(failed.output.split())[:_REASON_CHARACTERS]
        return f"its shell tool cannot run `{failed.name}`, which works without the agent: {reason}"
    if skipped := quotes(plan.skipped_files, seen.output):
        return f"{SKIPS_A_FILE}, and says {skipped[0]}"
    return None

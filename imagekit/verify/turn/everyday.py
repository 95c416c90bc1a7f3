"""Reads what templates/verify/commands.sh prints.

It also runs inside the container, so it uses only the standard library.
"""

import re
from typing import NamedTuple

_RECORD = re.compile(r"<FAILED>(\S+) (\d+) (.*?)</FAILED>", re.DOTALL)
# SIGHUP, SIGINT, SIGKILL and SIGTERM: an agent that did not wait for the commands has ended them.
_INTERRUPTED = (129, 130, 137, 143)


class FailedCommand(NamedTuple):
    name: str
    status: int
    output: str


def failed_commands(printed: str) -> list[FailedCommand]:
    records = (
        FailedCommand(name, int(code), text) for name, code, text in _RECORD.findall(printed)
    )
    return [record for record in records if record.status not in _INTERRUPTED]


def failed_only_in(printed: str, printed_in_plain_shell: str) -> list[FailedCommand]:
    """A command that fails in a plain shell too is reported by the clause on its tool."""
    broken = {command.name for command in failed_commands(printed_in_plain_shell)}
    return [command for command in failed_commands(printed) if command.name not in broken]

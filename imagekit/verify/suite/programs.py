"""The programs that an agent's settings name: hooks, helpers and MCP servers."""

import re
from collections.abc import Collection, Iterator

from imagekit.verify.suite.shells import script
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.syntax import named_texts

_NAMES_A_COMMAND = re.compile(r"command|notify|\w+Helper|aws(AuthRefresh|CredentialExport)")
# A command's first word, or else a script that it runs, with the space before it.
_PROGRAM = re.compile(r"(?:^[\w/.+-]+| /[\w/.@+-]+\.(?:py|sh|jar|[cm]?[jt]s))(?=\s|$)")
# A script that is an argument need not be executable.
_PRINT_UNUSABLE = """for each; do case $each in
" "*) test -r $each ;;
*) test -z "$(obstacle_to $each)" ;;
esac || echo $each; done"""


def programs_in(settings: str) -> Iterator[str]:
    """The first word of each command, and its script."""
    for name, value in named_texts(settings):
        if _NAMES_A_COMMAND.fullmatch(name):
            yield from _PROGRAM.findall(value)
        elif name == "args":
            yield from _PROGRAM.findall(f" {value}")


def unusable_among(subject: Subject, programs: Collection[str]) -> list[str]:
    probe = ("bash", "-c", script("programs.sh") + _PRINT_UNUSABLE, "bash", *sorted(programs))
    return subject.as_agent(*probe).stdout.split() if programs else []

"""The programs that an agent's settings name: hooks, helpers and MCP servers."""

import re
from collections.abc import Collection, Iterator

from imagekit.verify.suite.shells import script
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.syntax import named_texts, section

_NAMES_A_COMMAND = re.compile(r"command|notify|\w+Helper|aws(AuthRefresh|CredentialExport)")
# A hook's command goes to a shell. That of an MCP server is one program's name, spaces and all.
_SERVERS = ("mcpServers", "mcp_servers")
# A command's first word after any variables, or else a script that it runs.
_PROGRAM = re.compile(
    r"""(?:^(?:\w+=\S*\s+)*["']?(?P<program>[\w/.+-]+)"""
    r"""|\s["']?(?P<script>/[\w/.@+-]+\.(?:py|sh|jar|[cm]?[jt]s)))(?=["']?(?:[\s;&|]|$))"""
)
# A script that is an argument need not be executable. A space before it marks it as one.
_PRINT_UNUSABLE = """for each; do case $each in
" "*) each=${each# }; test -r "$each" ;;
*) test -z "$(obstacle_to "$each")" ;;
esac || echo "$each"; done"""


def programs_in(settings: str) -> Iterator[str]:
    """The first word of each command, and its script."""
    for name, value in named_texts(settings):
        if name == "args" or _NAMES_A_COMMAND.fullmatch(name):
            found = _PROGRAM.findall(f" {value}" if name == "args" else value)
            yield from (program or f" {script}" for program, script in found)


def servers_with_arguments(settings: str) -> Iterator[str]:
    """The first word of each MCP server's command that has more. The rest may hold a secret."""
    for name, value in named_texts(section(settings, _SERVERS)):
        if name == "command" and len(words := value.split()) > 1:
            yield words[0]


def unusable_among(subject: Subject, programs: Collection[str]) -> list[str]:
    probe = ("bash", "-c", script("programs.sh") + _PRINT_UNUSABLE, "bash", *sorted(programs))
    return subject.as_agent(*probe).stdout.split() if programs else []

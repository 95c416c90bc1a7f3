"""What an agent's settings need from the image: hooks, helpers, MCP servers and included files."""

import re
from collections.abc import Collection, Iterator

from imagekit.verify.suite.settings import is_never_expanded
from imagekit.verify.suite.shells import script
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.syntax import named_texts, section

_NAMES_A_COMMAND = re.compile(
    r"command|notify|\w+(Helper|Command|_CMD|_COMMAND)|aws(AuthRefresh|CredentialExport)"
    r"|(AIDER_)?EDITOR"
)
# The keys below which agents list MCP servers. Below opencode's, `command` is a list that holds the
# arguments too, so its recipe has a caution of its own for those.
_SERVERS_WITH_ARGS = ("mcpServers", "mcp_servers")
SERVERS = (*_SERVERS_WITH_ARGS, "mcp")
_SCRIPT = r"\.(?:py|sh|jar|[cm]?[jt]s)"
_ASSIGNMENT = r"""\w+=(?:"[^"]*"|'[^']*'|[^\s"'\\(`])*\s+"""
# A command's first word after any variables, or else a script that it runs. aider's linter may
# start with its language.
_PROGRAM = re.compile(
    rf"""(?:^(?:[a-z]+: +)?(?:{_ASSIGNMENT})*["']?(?P<program>[\w/.+-]+)"""
    rf"""|\s["']?(?P<script>/[\w/.@+-]+{_SCRIPT}))(?=["']?(?:[\s;&|]|$))"""
)
# A script that is an argument need not be executable. A space before it marks it as one.
_PRINT_UNUSABLE = """for each; do case $each in
" "*) each=${each# }; test -r "$each" ;;
*) test -z "$(obstacle_to "$each")" ;;
esac || echo "$each"; done"""


def programs_in(settings: str, variable: str = "") -> Iterator[str]:
    """The first word of each command, and its script. A variable may itself be a command."""
    for name, value in (*named_texts(settings), (variable, settings)):
        if name == "args" or _NAMES_A_COMMAND.fullmatch(name):
            found = _PROGRAM.findall(f" {value}" if name == "args" else value)
            yield from (program or f" {script}" for program, script in found)


def doubts_of_servers_arguments(place: str, settings: str) -> Iterator[str]:
    """No shell splits an MCP server's command. It is not shown, since it may hold a secret."""
    for name, value in named_texts(section(settings, _SERVERS_WITH_ARGS)):
        if name == "command" and len(value.split()) > 1:
            yield f"an MCP server in {place} has arguments in `command`, which belong in `args`"


def doubts_of_servers_paths(subject: Subject, place: str, settings: str) -> Iterator[str]:
    """No shell expands the paths of an MCP server."""
    for name, value in named_texts(section(settings, SERVERS)):
        path = value.partition(" ")[0]
        is_run = name == "command" or (name == "args" and re.search(f"{_SCRIPT}$", path))
        if is_run and (path.startswith("~") or is_never_expanded(subject, place, name, path)):
            yield f"an MCP server's path in {place} has a ~ or a $NAME, which is not expanded there"
        if name == "cwd" and _is_missing(subject, value):
            yield f"an MCP server in {place} has the `cwd` {value}, which the image lacks"


def doubts_of_included_files(subject: Subject, place: str, settings: str) -> Iterator[str]:
    """opencode does not start without the file of each {file:PATH}."""
    for _, value in named_texts(settings):
        for path in re.findall(r"\{file:([^}]+)}", value):
            if _is_missing(subject, path):
                yield f"{place} includes {path}, which the image lacks"


def _is_missing(subject: Subject, path: str) -> bool:
    """A relative path, or one with a variable, is known only when the agent starts."""
    is_plain = re.fullmatch(r"/[^${]*", path)
    return bool(is_plain) and not subject.files.file(path).exists


def unusable_among(subject: Subject, programs: Collection[str]) -> list[str]:
    probe = ("bash", "-c", script("programs.sh") + _PRINT_UNUSABLE, "bash", *sorted(programs))
    return subject.as_agent(*probe).stdout.split() if programs else []

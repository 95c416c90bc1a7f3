"""How a check fails: with what it expected, and what it found."""

import re
from typing import NoReturn

import pytest
from testinfra.host import Host

from imagekit.engine.process import Result

# Interpreters exit with 1 when a program cannot be loaded, as many programs do for a wrong option.
LOAD_ERROR = re.compile(
    r"Cannot find (module|package)|ERR_MODULE_NOT_FOUND|ERR_DLOPEN_FAILED|^SyntaxError"
    r"|^(ModuleNotFound|Import)Error|Fatal Python error|version `\w+_[\d.]+' not found",
    re.MULTILINE,
)
# A shell's statuses for a program that cannot be run or is not there, and for one that SIGILL,
# SIGABRT, SIGBUS, SIGFPE or SIGSEGV ended.
DID_NOT_START = (126, 127, 132, 134, 135, 136, 139)
_LONGEST_FINDING = 600


def fail(what: str, expected: str, found: str) -> NoReturn:
    found = " ".join(found.split())
    # A tool names the cause either first or last.
    if len(found) > _LONGEST_FINDING:
        found = f"{found[: _LONGEST_FINDING // 2]} ... {found[-_LONGEST_FINDING // 2 :]}"
    pytest.fail(f"{what}: expected {expected}, found {found or 'nothing'}", pytrace=False)


def expect(what: str, expected: object, found: object) -> None:
    if found != expected:
        fail(what, repr(expected), repr(found))


def describe(result: Result) -> str:
    status = f"status {result.returncode}: " if result.returncode else ""
    return f"{status}{result.stdout} {result.stderr}"


def require_output(what: str, expected: str, result: Result) -> None:
    """The command must exit 0 and print `expected`, whatever the white space."""
    if result.returncode or result.stdout.split() != expected.split():
        fail(what, repr(expected), describe(result))


def output_of(host: Host, command: str) -> str:
    """What a command printed or, if it failed, why. A failure is never the empty text."""
    result = host.run(command)
    if result.rc:
        return str(result.stderr).strip() or f"status {result.rc}"
    return str(result.stdout).strip()


def require_nothing_found(what: str, host: Host, find: str) -> None:
    """The `find` command must succeed, and list no file."""
    if found := output_of(host, find).splitlines():
        fail(what, "none", ", ".join(found[:3]))

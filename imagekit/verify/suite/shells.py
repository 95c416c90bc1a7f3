"""Calls the functions of templates/verify/shells.sh, which run the image's start-up files."""

from collections.abc import Sequence

from imagekit import templating
from imagekit.verify.suite.subject import Subject


def script(name: str) -> str:
    return (templating.FOLDER / "verify" / name).read_text(encoding="utf-8")


def in_shells(subject: Subject, commands: str, variables: Sequence[str] = ()) -> str:
    """The shells start with `variables`, each of which is a NAME=VALUE."""
    return subject.as_agent("/usr/bin/env", *variables, *_call("in_shells", commands)).stdout


def shell_variables(subject: Subject) -> list[str]:
    """Each NAME=VALUE that the start-up files export."""

    def read() -> list[str]:
        return subject.as_agent(*_call("shell_variables")).stdout.split("\0")[:-1]

    return subject.once("shell variables", read)


def with_shell_variables(command: Sequence[str]) -> list[str]:
    return _call("with_shell_variables", *command)


def _call(function: str, *arguments: str) -> list[str]:
    return ["bash", "-c", f'{script("shells.sh")}{function} "$@"', "shells.sh", *arguments]

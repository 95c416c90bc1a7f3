"""What the spec added: its tools, and its own checks."""

import re

import pytest

from imagekit import contract
from imagekit.engine.process import Result
from imagekit.verify.suite.failures import DID_NOT_START, LOAD_ERROR, describe, fail, output_of
from imagekit.verify.suite.subject import Subject

# Seconds after which a command that still runs, as a server would, counts as started.
_PATIENCE = 10
_OUTPUT_LINES = 20
_STILL_RUNNING = (124, 137)
_NEEDS_ITS_SCRIPT = re.compile(r"(?i)post-?install|install script|ignore-scripts")


@pytest.mark.clause("tool {tool}")
@pytest.mark.for_each(tool=lambda manifest: manifest.tools)
def check_each_command_of_a_tool_starts(subject: Subject, tool: str) -> str:
    folder = f"{contract.TOOLS_FOLDER}/{tool}/bin"
    commands = subject.files.run("ls %s", folder).stdout.split()
    if not commands:
        fail(folder, "the tool's commands", "none")
    for command in commands:
        on_path = output_of(subject.files, f'readlink "$(command -v {command})"')
        if on_path != f"{folder}/{command}" or subject.files.run("test -s %s", on_path).rc:
            fail(command, f"a link on PATH to the program of {tool}", "another file, or none")
    summary = f"{subject.manifest.tools[tool].version}: {', '.join(commands)}"
    # Not every program has these options, so a refusal of them counts as a start.
    if refusing := [command for command in commands if not _answers(subject, command)]:
        return f"note: {summary}; --version and --help fail for {', '.join(refusing)}"
    return summary


def _answers(subject: Subject, command: str) -> bool:
    """Whether it prints its version or its help. The clause fails if it cannot even be loaded."""
    seconds = subject.allowing_for_emulation(_PATIENCE)
    start = f'cd "$(mktemp -d)" && timeout --kill-after=2 {seconds} "$0" "$1"'
    for argument in ("--version", "--help", "version"):
        result = subject.as_agent("sh", "-c", start, command, argument)
        is_load_error = result.returncode and LOAD_ERROR.search(result.stderr)
        if argument == "--version" and (result.returncode in DID_NOT_START or is_load_error):
            fail(f"starting {command}", "it to load", describe(result))
        if result.returncode in (0, *_STILL_RUNNING):
            return True
    if _NEEDS_ITS_SCRIPT.search(describe(result)):
        expected = "it to work (name its package under `install_scripts`)"
        fail(f"starting {command}", expected, describe(result))
    return False


@pytest.mark.slow
@pytest.mark.clause("check {number}")
@pytest.mark.for_each(number=lambda manifest: range(1, len(manifest.checks) + 1))
def check_the_specs_own_check_passes(subject: Subject, number: int) -> str:
    text = subject.manifest.checks[number - 1].strip()
    result = subject.once("checks", lambda: _run_checks(subject))[number - 1]
    if result.returncode:
        output = result.stdout.splitlines()[-_OUTPUT_LINES:] + result.stderr.splitlines()
        lines = [text, f"It exited with status {result.returncode}.", *output]
        pytest.fail("\n".join(line[:1000] for line in lines), pytrace=False)
    return text.partition("\n")[0]


def _run_checks(subject: Subject) -> list[Result]:
    """In order and in a container of their own, since one may use the files of another."""
    container = subject.start()
    bash = (contract.AS_AGENT, "bash", "-e", "-o", "pipefail", "-c", "--")
    return [
        subject.execute(container, *bash, f"exec 2>&1\n{text}") for text in subject.manifest.checks
    ]

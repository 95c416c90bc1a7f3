"""What the spec added: its tools, and its own checks."""

import pytest

from imagekit import contract
from imagekit.engine.process import Result
from imagekit.verify.suite.failures import DID_NOT_START, LOAD_ERROR, describe, fail, output_of
from imagekit.verify.suite.subject import Subject

# Seconds after which a command that still runs, as a server would, counts as started.
_PATIENCE = 10
_OUTPUT_LINES = 20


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
        # Not every program has --version, so a refusal of the option counts as a start.
        seconds = subject.allowing_for_emulation(_PATIENCE)
        start = f'cd "$(mktemp -d)" && timeout --kill-after=2 {seconds} "$0" --version'
        result = subject.as_agent("sh", "-c", start, command)
        is_load_error = result.returncode and LOAD_ERROR.search(result.stderr)
        if result.returncode in DID_NOT_START or is_load_error:
            fail(f"starting {command}", "it to load", describe(result))
    return f"{subject.manifest.tools[tool].version}: {', '.join(commands)}"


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

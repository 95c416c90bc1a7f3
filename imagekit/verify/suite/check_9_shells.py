"""Login and interactive shells, which read a team's start-up files."""

import re
from collections.abc import Iterator

import pytest

from imagekit import contract
from imagekit.verify.suite.failures import describe, fail
from imagekit.verify.suite.shells import in_shells, script
from imagekit.verify.suite.subject import Subject
from imagekit.verify.turn.everyday import failed_commands, failed_only_in

# A team's shell start-up files may print a greeting, so PATH is printed between markers.
_PRINT_PATH = 'echo "<PATH>$PATH</PATH>"'
# `run` adds folders to PATH. A start-up file that holds a copy of the image's PATH would drop them.
_LONGER_PATH = f"{contract.PATH}:/added/at/start"
_QUOTE_IT = "(in a Dockerfile, put a $PATH that is meant for a start-up file in single quotes)"
_ADD_IT_LAST = "(a profile must add its folder last, as in PATH=$PATH:FOLDER)"
# These stop an install into the home. The tools' work sees them only in the image's ENV.
_INSTALL_SETTINGS = (
    *("NPM_CONFIG_PREFIX", "npm_config_prefix"),
    *("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_USER"),
)
_FALSE_FOR_PIP = ("0", "f", "false", "n", "no", "off")
_PRINT_SETTINGS = 'echo "<OPTIONS>$-"' + "".join(
    f'"${{{name}:+<SET>{name}=${name}}}"' for name in (*_INSTALL_SETTINGS, "XDG_CONFIG_HOME")
)
_LOGIN_SECONDS = 30
_PRINTED_PATH = re.compile("<PATH>(.*)</PATH>")
_PRINT_ALIASES = """for name in "${!BASH_ALIASES[@]}"; do
    echo "<ALIAS>$name</ALIAS>"
    word=${BASH_ALIASES[$name]%% *}
    [[ $word == *[![:alnum:]_.-]* ]] || command -v "${word:-:}" || echo "<LACKS>$word</LACKS>"
done
echo "<OPTIONS>$-"
"""
_NO_SUCH_PROGRAM = (126, 127)


@pytest.mark.clause("login shells")
def check_login_shells_keep_path_and_folder(subject: Subject) -> str:
    probe = f'{_PRINT_PATH}; {_PRINT_SETTINGS}; echo "<PWD>$PWD</PWD>"'
    probe += '; echo "<CHARSET>$(locale charmap)</CHARSET>"'
    shells = ("sh", "-ec", 'cd /tmp; bash -lc "$0"; sh -lc "$0"', probe)
    result = subject.as_agent("env", f"PATH={_LONGER_PATH}", *shells)
    paths = _PRINTED_PATH.findall(result.stdout)
    # Folders that a profile adds at the end hide nothing.
    if [f"{path}:".startswith(f"{_LONGER_PATH}:") for path in paths] != [True, True]:
        found = describe(result) if len(paths) < 2 else " ".join(paths)
        is_kept = len(paths) == 2 and all(_LONGER_PATH in path for path in paths)
        advice = _ADD_IT_LAST if is_kept else _QUOTE_IT
        fail("PATH in bash -l and sh -l", f"it to start with {_LONGER_PATH} {advice}", found)
    _require_usable_shell("a login shell", result.stdout)
    if charsets := set(re.findall("<CHARSET>(.*)</CHARSET>", result.stdout)) - {"UTF-8"}:
        fail("the charset of a login shell", "UTF-8, by a locale that the image has", min(charsets))
    # Agents run their commands in login shells, and expect them to stay in the project.
    folders = set(re.findall("<PWD>(.*)</PWD>", result.stdout)) - {"/tmp"}
    if elsewhere := folders - {contract.WORKSPACE}:
        fail("the folder of a login shell", "the one that it was started in", min(elsewhere))
    notes = [f"they always change to {contract.WORKSPACE}"] if folders else []
    if subject.is_customized:
        notes += [*_try_a_login_on_a_terminal(subject), *_replaced_keys(subject)]
    return "; ".join(f"note: {note}" for note in notes)


def _try_a_login_on_a_terminal(subject: Subject) -> Iterator[str]:
    """A profile may keep some of its lines for a person, such as one that starts tmux."""
    shell = (contract.AS_AGENT, "env", f"PATH={_LONGER_PATH}", "bash", "-lic", _PRINT_PATH)
    seconds = subject.allowing_for_emulation(_LOGIN_SECONDS)
    result = subject.on_terminal(subject.session, *shell, seconds=seconds)
    if result.returncode in _NO_SUCH_PROGRAM:
        fail("a login shell on a terminal", "it to start", describe(result))
    if not (printed := _PRINTED_PATH.search(result.stdout)):
        yield "on a terminal, a login shell ends, waits or starts another program"
    # The clause `terminal` reports a PATH that every interactive bash loses.
    elif not _keeps_path(printed[1]) and _keeps_path(_interactive_path(subject)):
        expected = f"it to contain {_LONGER_PATH} {_QUOTE_IT}"
        fail("PATH in an interactive login shell", expected, printed[1])


def _interactive_path(subject: Subject) -> str:
    result = subject.as_agent("env", f"PATH={_LONGER_PATH}", "bash", "-ic", _PRINT_PATH)
    return "".join(_PRINTED_PATH.findall(result.stdout))


def _keeps_path(path: str) -> bool:
    return f":{_LONGER_PATH}:" in f":{path}:"


def _replaced_keys(subject: Subject) -> Iterator[str]:
    """That is no failure, because a team may take its keys from a file or another variable."""
    probe = "\n".join(f'[ "${{{key}-}}" = dummy ] || echo "<KEY>{key}"' for key in subject.keys)
    printed = in_shells(subject, probe, [f"{key}=dummy" for key in subject.keys])
    if keys := sorted(set(re.findall(r"<KEY>(\w+)", printed))):
        yield f"a start-up file replaces the user's {', '.join(keys)}"


def _require_usable_shell(shell: str, stdout: str) -> None:
    # With these, the first command that fails or names an unset variable ends the shell.
    if options := set("".join(re.findall(r"<OPTIONS>(\w*)", stdout))) & set("eu"):
        fail(
            shell, "no start-up file to leave a `set` option on", f"set -{''.join(sorted(options))}"
        )
    for name, value in re.findall(r"<SET>(\w+)=([^<\s]*)", stdout):
        if name == "PIP_USER" and value.lower() in _FALSE_FOR_PIP:
            continue
        is_in_home = value.startswith(f"{contract.HOME}/")
        if name == "XDG_CONFIG_HOME":
            if not is_in_home:
                fail(f"{name} in {shell}", "none, or a folder in the agent user's home", value)
        # A prefix in the home is a way to install there.
        elif not (name.lower().startswith("npm") and is_in_home):
            fail(f"{name} in {shell}", "none, so that users can install into the home", value)


@pytest.mark.clause("terminal")
def check_an_interactive_shell_on_an_unknown_terminal(subject: Subject) -> str:
    probe = (
        f"{_PRINT_PATH}; {_PRINT_SETTINGS}; test -t 0 && echo =$(tput colors) $(locale charmap)="
    )
    probe = f'echo "<PWD>$PWD</PWD>"; {probe}'
    variables = {"TERM": "new", "PATH": _LONGER_PATH}
    result = subject.run(subject.container("bash", "-ic", probe, variables=variables), "--tty")
    for path in _PRINTED_PATH.findall(result.stdout):
        if not _keeps_path(path):
            fail("PATH in an interactive bash", f"it to contain {_LONGER_PATH} {_QUOTE_IT}", path)
    _require_usable_shell("an interactive bash", result.stdout)
    # On a terminal, a hook's output and a team's greeting arrive on stdout too.
    if result.returncode or "=256 UTF-8=" not in result.stdout:
        fail("colours and charset in an interactive bash", repr("256 UTF-8"), describe(result))
    notes = []
    if f"<PWD>{contract.WORKSPACE}</PWD>" not in result.stdout:
        notes.append("note: an interactive bash leaves the folder that it was started in")
    if f"<PATH>{_LONGER_PATH}" not in result.stdout:
        notes.append(f"note: an interactive bash puts other programs before {contract.OVERRIDES}")
    return "; ".join(notes)


@pytest.mark.clause("everyday commands")
def check_start_up_files_leave_the_commands_working(subject: Subject) -> str:
    """An alias, a function or a `ulimit` breaks a command with no variable that shows it."""
    if not subject.is_customized:
        pytest.skip("the image has no start-up file of a team's")
    commands = script("commands.sh")
    printed = in_shells(subject, commands + _PRINT_ALIASES)
    plain = subject.as_agent("sh", "-c", commands).stdout if failed_commands(printed) else ""
    notes = []
    for name, status, output in failed_only_in(printed, plain):
        # An alias such as find=fd takes other arguments on purpose.
        is_replaced = f"<ALIAS>{name}</ALIAS>" in printed and status not in _NO_SUCH_PROGRAM
        if not is_replaced and not subject.is_from_first_release:
            fail(f"`{name}`", "it to work after a shell's start-up files too", output)
        notes.append(f"`{name}` fails with its usual arguments after a shell's start-up files")
    if lacked := sorted(set(re.findall("<LACKS>(.*)</LACKS>", printed))):
        notes.append(f"an alias runs {', '.join(lacked)}, which the image lacks")
    if re.search(r"<OPTIONS>\w*C", printed):
        notes.append("noclobber is on, so `>` overwrites no file")
    return "; ".join(f"note: {note}" for note in dict.fromkeys(notes))

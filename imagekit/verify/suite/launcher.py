"""What passes through an agent's launcher and the `wrap` hook, as a stand-in program sees it."""

from collections.abc import Sequence
from enum import Enum
from string import Template

from imagekit import contract
from imagekit.engine.process import Result
from imagekit.verify.suite.failures import describe, fail
from imagekit.verify.suite.stand_in import (
    INNER_SECONDS,
    PromptReport,
    install_stand_in,
    program_of,
    prompt_for,
    prompt_script,
)
from imagekit.verify.suite.subject import Subject

_LAUNCH = """rm -f /tmp/{token}; mkdir -p -m 777 {token} && cd {token}
echo 'a line' | PROBE=passed {agent} {flag} "$@" 'one argument-{token}' >stdout
grep -q {token} stdout && echo '[{token} stdout]'
grep -qvx '\\[{token}.*]' stdout && echo '[{token} more]'
grep -q '{token} stderr' stdout && echo '[{token} merged]'
cat stdout /tmp/{token} 2>/dev/null
{agent} --fail-{token} </dev/null >/dev/null 2>&1
test $? != 7 || echo '[{token} failed]'
"""
# Its stdin stays open, as that of a program does which talks to the agent line by line.
_SIGNAL = """rm -f /tmp/{token}.*; mkfifo /tmp/{token}.stdin
{agent} "$@" --wait-{token} <>/tmp/{token}.stdin >/tmp/{token}.signal 2>&1 &
hook=$! deadline=$(($(date +%s) + {seconds:.0f}))
while kill -0 $hook && ! grep -qs {token} /tmp/{token}.signal; do
    [ $(date +%s) -lt $deadline ] || {{ echo '[{token} held]'; break; }}
    sleep 0.1
done
kill $hook
wait
cat /tmp/{token}.signal
"""
# A hook that reads the terminal itself would wait for ever.
_TERMINAL_SECONDS = 60
_TIMED_OUT = 124
_MERGED = "has its stderr merged into its stdout, which would spoil JSON output"


class _Run(Enum):
    """A way to start the agent, which a hook may tell from the others. Messages end with it."""

    PLAIN = ""
    ON_A_TERMINAL = " on a terminal"
    HEADLESS = " in a headless run"


def try_launcher(subject: Subject, agent: str, headless: Sequence[str] = ()) -> list[str]:
    """An agent's status 0 proves little: a `wrap` hook such as `echo` gives it, and runs nothing.

    It fails if the agent loses what it needs, and returns what else is doubtful. `headless`
    holds the arguments of a headless run, from the agent's recipe.
    """
    program = program_of(agent)
    if subject.files.run("test -s %s", program).rc:
        fail(program, "the agent's program", "an empty file, or none")
    token, result = _launch(subject, agent)
    has_hook = "wrap" in subject.manifest.hooks
    culprit = "the wrap hook" if has_hook else "the launcher"
    if f"[{token} {contract.USER}]" not in result.stdout:
        fail(culprit, f"it to run {agent} as the agent user", f"it did not: {describe(result)}")
    if f"[one argument-{token}]" not in result.stdout:
        fail(culprit, 'it to pass each argument on whole, as "$@" does', describe(result))

    seen = result.stdout + result.stderr
    needed = {"stdin": "a line", "stdout": f"{token} stdout", "exit status": f"{token} failed"}
    if has_hook:
        seconds = subject.allowing_for_emulation(_TERMINAL_SECONDS)
        # From a script, as a host application starts it: the hook then leads no process group.
        script = ("sh", "-c", f"{agent}; exit")
        bare = subject.on_terminal(subject.scratch, *script, seconds=seconds)
        if bare.returncode not in (0, _TIMED_OUT) and not subject.is_from_first_release:
            fail(culprit, f"it to run {agent} with no arguments", describe(bare))
        seen += bare.stdout
        needed["terminal"] = f"{token} terminal"
    # A hook may change these on purpose.
    others = {
        "stderr": f"{token} stderr",
        "working folder": f"{contract.WORKSPACE}/{token}",
        "home": contract.HOME,
        "variables": "passed",
    }
    lost = [name for name, mark in (needed | others).items() if f"[{mark}]" not in seen]
    if needed.keys() & lost and not subject.is_from_first_release:
        found = f"that {agent} loses its {', '.join(lost)}"
        fail(culprit, 'it to pass everything through, as `exec "$@"` does', found)
    doubts = [f"does not get its caller's {', '.join(lost)}"] if lost else []
    if has_hook:
        doubts += _doubts_of_a_prompt(subject, agent, _Run.PLAIN)
        doubts += _doubts_while_it_runs(subject, agent, token)
        doubts += _doubts_of_a_headless_run(subject, agent, headless) if headless else []
        if bare.returncode != _TIMED_OUT:
            doubts += _doubts_of_a_prompt(subject, agent, _Run.ON_A_TERMINAL)
    if f"[{token} merged]" in seen:
        doubts.append(_MERGED)
    if f"[{token} more]" in seen:
        doubts.append(f"shares its stdout with {culprit}, whose text would spoil JSON output")
    if has_hook and f"[{token} appended]" in seen:
        doubts.append("gets more arguments after its caller's, which a subcommand may refuse")
    # Once is enough, because a hook that blocks costs all of the time allowed.
    if has_hook and agent == min(subject.manifest.agents) and not _nests(subject, agent, token):
        doubts.append("cannot start an agent, because the hook refuses or waits for the first one")
    return list(dict.fromkeys(doubts))


def arguments_given(subject: Subject, agent: str) -> str:
    """Text that has each argument of one launch in brackets, with those that a hook has added."""
    return _launch(subject, agent)[1].stdout


def start_command(agent: str) -> str:
    """For a shell: the least that shows that the agent starts. A custom one may lack --version."""
    return f"{agent} --version || {agent} --help"


def _launch(subject: Subject, agent: str) -> tuple[str, Result]:
    """Puts the stand-in in place and starts it. Returns its token, and what the launch printed."""

    def launch() -> tuple[str, Result]:
        token = install_stand_in(subject, subject.scratch, agent)
        return token, _start_stand_in(subject, agent, token)

    return subject.once(f"launch {agent}", launch)


def _start_stand_in(subject: Subject, agent: str, token: str, *arguments: str) -> Result:
    script = _LAUNCH.format(agent=agent, flag=_flag(subject), token=token)
    return subject.execute(subject.scratch, "sh", "-c", script, "sh", *arguments)


def _flag(subject: Subject) -> str:
    """A hook may skip its work for --version, and the first release asked no more of it."""
    return "--version" if subject.is_from_first_release else ""


def _with_prompt(arguments: Sequence[str], prompt: str) -> list[str]:
    """The recipe's other placeholders stay as they are, because the stand-in reads none."""
    return [Template(each).safe_substitute(prompt=prompt) for each in arguments]


def _doubts_of_a_prompt(
    subject: Subject, agent: str, run: _Run, arguments: Sequence[str] = ("$prompt",)
) -> list[str]:
    """The prompt must arrive as it was typed, and the exit status must come back."""
    token, _ = _launch(subject, agent)
    script = prompt_script(f"{agent} {_flag(subject)}", token)
    command = ("sh", "-c", script, "sh", *_with_prompt(arguments, prompt_for(token)))
    if run is _Run.ON_A_TERMINAL:
        seconds = subject.allowing_for_emulation(_TERMINAL_SECONDS)
        result = subject.on_terminal(subject.scratch, *command, seconds=seconds)
    else:
        result = subject.execute(subject.scratch, *command)
    report = PromptReport(token, result.stdout + result.stderr)
    # A headless prompt may follow `--message=`, or instructions that the hook adds.
    if not (report.has_prompt if run is _Run.HEADLESS else report.has_prompt_alone):
        lost = "a prompt with quotes, $ and % unchanged"
    elif report.has_own_status:
        return []
    elif run is _Run.HEADLESS and report.status != 0:
        # The hook may parse the agent's answer, which the stand-in does not give.
        return [f"may end with the hook's exit status{run.value}"]
    else:
        lost = "the exit status"
    if not subject.is_from_first_release:
        fail("the wrap hook", f"it to pass on {lost}{run.value}", describe(result))
    return [f"has a hook that does not pass on {lost}"]


def _doubts_of_a_headless_run(subject: Subject, agent: str, headless: Sequence[str]) -> list[str]:
    doubts = _doubts_of_a_prompt(subject, agent, _Run.HEADLESS, headless)
    token, _ = _launch(subject, agent)
    arguments = _with_prompt(headless, "Hello")
    doubts += _doubts_while_it_runs(subject, agent, token, *arguments)
    seen = _start_stand_in(subject, agent, token, *arguments).stdout
    # A lost stream is no failure here, because a hook may feed such a run or reshape its answer.
    marks = {"stdin": "[a line]", "stdout": f"[{token} stdout]"}
    if lost := [name for name, mark in marks.items() if mark not in seen]:
        doubts.append(f"does not get its caller's {', '.join(lost)}{_Run.HEADLESS.value}")
    return [*doubts, _MERGED] if f"[{token} merged]" in seen else doubts


def _nests(subject: Subject, agent: str, token: str) -> bool:
    result = subject.execute(subject.scratch, agent, f"--outer-{token}")
    return f"[{token} inner]" in result.stdout + result.stderr


def _doubts_while_it_runs(subject: Subject, agent: str, token: str, *arguments: str) -> list[str]:
    seconds = subject.allowing_for_emulation(INNER_SECONDS)
    script = _SIGNAL.format(agent=agent, token=token, seconds=seconds)
    printed = subject.execute(subject.scratch, "sh", "-c", script, "sh", *arguments).stdout
    if f"[{token} held]" in printed:
        return ["cannot stream, because the hook holds back its stdin or its stdout"]
    if f"[{token} signal]" not in printed:
        return ["does not get the signal of `docker stop`, which ends only the hook"]
    return []

"""Each documented way to start the image."""

import re
from collections.abc import Iterable, Mapping

import pytest

from imagekit import contract
from imagekit.container import Hardening, IdMethod, Ids, Tmpfs, Volume
from imagekit.engine.process import KILLED
from imagekit.verify.suite.failures import (
    DID_NOT_START,
    LOAD_ERROR,
    describe,
    expect,
    fail,
    output_of,
    require_output,
)
from imagekit.verify.suite.launcher import start_command
from imagekit.verify.suite.settings import variables_of
from imagekit.verify.suite.subject import TIME_LIMIT, Subject

_WHO = "id -un; id -u; id -g"
_WRITE_HOME = 'echo "$HOME"; touch "$HOME/probe"'
_WHO_AND_HOME = f"{_WHO}; {_WRITE_HOME}"
_CMD_SECONDS = 5
# In an error's text: a path in the workspace or the home, or a relative one.
_IN_A_MOUNT = re.compile(rf"{contract.WORKSPACE}|{contract.HOME}|(?<![\w/.-])(\./|[\w-]+\.sh: )")
_STOP_SECONDS = 20
# A team opens a folder to every user because some tool writes there, such as a cache.
_FIND_OPENED_FOLDERS = (
    "find / -xdev -regextype egrep"
    f" -regex '/(usr|run|dev|tmp|var/tmp)|{contract.HOME}|{contract.WORKSPACE}' -prune"
    " -o -type d -perm -o+w -print -prune"
)
# Debian opens these itself, so they matter only if a setting names them.
_ALWAYS_OPEN = re.compile(r"(?<![\w/.-])/(?:var/tmp|var/lock|run/lock)\b")
_SETTINGS = "/usr/local/etc /etc/pip.conf /etc/xdg /etc/gitconfig"


@pytest.mark.clause("user")
def check_the_command_runs_as_the_agent_user(subject: Subject) -> None:
    result = subject.shell(f"{_WHO_AND_HOME}; pwd; touch probe")
    ids = subject.default_ids
    expected = f"{contract.USER} {ids.uid} {ids.gid} {contract.HOME} {contract.WORKSPACE}"
    require_output(
        "user, ids (set with PUID and PGID, not usermod), home and folder", expected, result
    )
    if not subject.manifest.hooks:
        expect("what a start prints", "", result.stderr)


@pytest.mark.clause("process 1")
def check_tini_is_process_one(subject: Subject) -> None:
    result = subject.shell("cat /proc/1/comm; stat -c %u /proc/1; exit 7")
    expected = f"tini {subject.default_ids.uid}"
    if result.stdout.split() != expected.split():
        fail("process 1", repr(expected), describe(result))
    expect("the container's exit status", 7, result.returncode)


@pytest.mark.clause("default command")
def check_a_start_with_no_command(subject: Subject) -> str:
    if subject.manifest.app:
        pytest.skip("the clause `app` starts it")
    program, *arguments = subject.inspected["Config"].get("Cmd") or [""]
    if not program:
        fail("CMD", "a command", "none")
    if (program, arguments) == ("bash", []):
        result = subject.run(subject.container(), "--interactive", stdin="id -un\n")
        require_output("bash, reading stdin", contract.USER, result)
    # Another command may need a network or a terminal, or never end.
    elif subject.as_agent("sh", "-c", 'test -x "$(command -v "$0")"', program).returncode:
        fail("CMD", "a program that the agent user can run", program)
    else:
        limit = ("timeout", "--kill-after=1", str(_CMD_SECONDS))
        result = subject.run(subject.container(*limit, program, *arguments))
        is_load_error = result.returncode and LOAD_ERROR.search(result.stderr)
        if result.returncode in DID_NOT_START or is_load_error:
            if _IN_A_MOUNT.search(result.stderr):
                return f"note: {program} needs a file in the workspace or the home"
            fail("CMD", "it to start", describe(result))
    return str(program)


@pytest.mark.clause("PUID and PGID")
def check_ids_follow_the_variables(subject: Subject) -> None:
    # Debian has a group 20, whose name wins if the agent's group was made again and so comes later.
    script, expected = f"{_WHO_AND_HOME}; id -gn", f"agent 501 20 {contract.HOME} agent"
    subject.prints("PUID=501 PGID=20", script, expected, ids=Ids(501, 20))
    refused = subject.execute(subject.session, "env", "PUID=abc", contract.AS_AGENT, "true")
    if refused.returncode == 0 or "PUID=abc" not in refused.stderr:
        fail("PUID=abc", "a refusal that names it", refused.stderr)


@pytest.mark.clause("PUID=0")
def check_a_start_as_under_rootless_docker(subject: Subject) -> str:
    expected = f"0 0 {contract.HOME}"
    script = f"id -u; id -g; {_WRITE_HOME}"
    agents = subject.manifest.agents if "wrap" in subject.manifest.hooks else {}
    probes = {
        f"{name} does not start as root, which rootless Docker needs": start_command(name)
        for name in agents
    }
    as_root = {"ids": Ids(0, 0), "hardening": Hardening()}
    result = subject.shell(_with_probes(script, probes), **as_root)
    require_output("PUID=0 PGID=0", expected, result)
    return "; ".join(f"note: {note}" for note in probes if note in result.stderr)


def _with_probes(script: str, probes: Mapping[str, str]) -> str:
    """`probes` has a command for each note. If the command fails, its note goes to stderr."""
    tries = (f"({probe}) >/dev/null 2>&1 || echo '{note}' >&2" for note, probe in probes.items())
    return "; ".join([script, *tries])


@pytest.mark.clause("--user")
def check_an_unlisted_user_has_a_name(subject: Subject) -> None:
    subject.prints(
        "--user 4242:4242",
        f"{_WHO_AND_HOME}; ssh -G host >/dev/null 2>&1",
        f"agent 4242 4242 {contract.HOME}",
        subject.home_of(4242),
        ids=Ids(4242, 4242, IdMethod.USER),
        hardening=Hardening(capabilities=()),
    )


@pytest.mark.clause("--read-only")
def check_a_hardened_start(subject: Subject) -> str:
    # Only a team's changes could make an agent or its hook write elsewhere.
    agents = subject.manifest.agents if subject.is_customized else {}
    probes = {"TMPDIR needs a tmpfs of its own": "mktemp"} | {
        f"{name} needs one more writable mount": start_command(name) for name in agents
    }
    result = subject.shell(
        _with_probes(_WHO_AND_HOME, probes),
        ids=Ids(4242),
        hardening=Hardening(read_only_root=True),
        mounts=[Tmpfs("/tmp"), Volume(None, contract.HOME)],
    )
    expected = f"agent 4242 1000 {contract.HOME}"
    require_output("a read-only root and three capabilities", expected, result)
    notes = [note for note in probes if note in result.stderr]
    if subject.is_customized and (opened := _folders_written_to(subject)):
        notes.append(f"what writes to {', '.join(sorted(opened))} needs a mount there")
    return "; ".join(f"note: {note}" for note in notes)


def _folders_written_to(subject: Subject) -> set[str]:
    """Those that every user may write, and that `--read-only` closes."""
    of_agents = " ".join(f"/etc/{name}*" for name in subject.manifest.agents)
    in_files = subject.files.run(f"grep -rshI '^[^#]*/' {_SETTINGS} {of_agents}").stdout
    settings = " ".join([in_files, *(value for _, value in variables_of(subject))])
    opened = output_of(subject.files, _FIND_OPENED_FOLDERS).split()
    return {*opened, *_ALWAYS_OPEN.findall(settings)}


@pytest.mark.clause("--group-add")
def check_added_groups_survive(subject: Subject) -> None:
    subject.prints("the groups", "id -G", f"{subject.default_ids.gid} 4321", groups=[4321])


@pytest.mark.clause("--init")
def check_a_start_under_the_engines_init(subject: Subject) -> None:
    if subject.is_emulated:
        pytest.skip("QEMU lacks a system call that tini then needs")
    result = subject.shell("id -un", "--init")
    if result.returncode == 125:
        pytest.skip("the engine has no init program")
    require_output("the user under --init", contract.USER, result)


@pytest.mark.clause("keys")
def check_key_files_are_read_and_empty_keys_dropped(subject: Subject) -> str:
    empty, *from_files = subject.keys
    variables = dict.fromkeys(subject.keys, "")
    variables |= {f"{key}_FILE": "/proc/sys/kernel/ostype" for key in from_files}
    # Only the names of the wrong ones are printed: the image may hold a real key.
    script = [f'[ -z "${{{empty}+set}}" ] || echo "{empty} is set, and empty"']
    script += [
        f'[ "${{{key}-}}${{{key}_FILE-}}" = Linux ] || echo "{key}_FILE is not read"'
        for key in from_files
    ]
    script.append("echo done")
    subject.prints("keys from files", "; ".join(script), "done", variables=variables)
    notes = []
    # That is no failure, because the value may be a placeholder for a team's own proxy.
    if baked := _set_in_the_image(subject, subject.keys):
        notes.append(f"note: whoever has the image can read its {', '.join(baked)}")
    # Every container of this suite overrides these.
    for name in _set_in_the_image(subject, [f"{key}_FILE" for key in subject.keys]):
        if subject.variables[name].startswith(("/root/", "~", "$")):
            fail(name, "a path where a key can be mounted", "one in /root, or with a ~ or a $")
        notes.append(f"note: no container starts without the file that {name} names")
    return "; ".join(notes)


def _set_in_the_image(subject: Subject, names: Iterable[str]) -> list[str]:
    return [name for name in names if subject.variables.get(name)]


@pytest.mark.clause("as-agent")
def check_exec_reaches_the_agent_user_and_its_overrides(subject: Subject) -> None:
    require_output("as-agent id -un", contract.USER, subject.as_agent("id", "-un"))
    override = f"{contract.OVERRIDES}/less"
    script = f"printf '#!/bin/sh\\necho mounted' >{override} && chmod 755 {override}"
    result = subject.execute(subject.scratch, "sh", "-c", f"{script} && as-agent less")
    require_output(f"a program in {contract.OVERRIDES}", "mounted", result)


@pytest.mark.clause("private CA")
def check_a_mounted_ca_is_trusted(subject: Subject) -> None:
    script = (
        # Renamed into place, because other checks start agents in this container meanwhile.
        "cd /etc/imagekit && echo '# a private CA' >new && mv new ca.pem"
        # If the image has a CA of its own there, the start has already made a bundle of that one.
        " && rm -f /dev/shm/imagekit-*.ca.pem"
        " && env -u SSL_CERT_FILE as-agent sh -c 'tail -n 1 \"$SSL_CERT_FILE\"'"
    )
    result = subject.execute(subject.scratch, "sh", "-c", script)
    require_output("/etc/imagekit/ca.pem at the end of the bundle", "# a private CA", result)


@pytest.mark.clause("health check")
def check_the_compose_examples_become_healthy(subject: Subject) -> None:
    ready = f"{contract.KIT_FOLDER}/ready"
    require_output(ready, "", subject.execute(subject.session, ready))
    # It may wait for a server that users start, so it need not pass.
    if subject.health_check and not subject.manifest.app:
        result = subject.execute(subject.session, *subject.health_check)
        if result.returncode in DID_NOT_START or re.search(r"(?m): not found$", result.stderr):
            fail("HEALTHCHECK", "a program that can run", describe(result))


@pytest.mark.clause("signals")
def check_exec_forwards_a_signal(subject: Subject) -> None:
    """`imagekit exec` has the image's `signal` script find its command by a variable."""
    signal = f"{contract.KIT_FOLDER}/signal"
    script = f'trap "echo caught; exit" USR1; {signal} USR1 "$IMAGEKIT_EXEC_ID"; sleep 1'
    command = ("env", f"IMAGEKIT_EXEC_ID={subject.run_id}", contract.AS_AGENT, "sh", "-c", script)
    require_output(signal, "caught", subject.execute(subject.session, *command))


@pytest.mark.clause("stop")
def check_the_command_hears_a_stop(subject: Subject) -> str:
    container = subject.start_idle(hardening=Hardening())
    stop = subject.engine.attempt("stop", "-t", str(_STOP_SECONDS), container.name)
    # The status comes only with the container's removal, which a busy engine delays.
    status = container.status(wait_seconds=float(TIME_LIMIT))
    if status is None:
        found = f"that it is still there after {TIME_LIMIT} seconds. {stop.stderr}"
        fail("the engine", "it to stop and remove the container", found)
    if re.search(r"the exit hook failed with status 12[67]", container.stderr()):
        fail("the exit hook", "a program that can run", container.stderr())
    if status != KILLED:
        failure = re.search(r"the exit hook failed with status \d+", container.stderr())
        return f"note: {failure[0]}" if failure else ""
    stop_signal = subject.inspected["Config"].get("StopSignal") or "SIGTERM"
    if "exit" not in subject.manifest.hooks or stop_signal != "SIGTERM":
        fail(f"stopping with {stop_signal}", "the command to end by itself", "that it was killed")
    return f"note: the exit hook took more than {_STOP_SECONDS} seconds, and was killed"

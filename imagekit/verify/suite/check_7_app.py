"""The host application. It may need a network, a key or a mount, and gets none of them here."""

import re
import time

import pytest

from imagekit import contract
from imagekit.engine.tether import ANNOUNCE, Tethered
from imagekit.verify.suite.failures import DID_NOT_START, LOAD_ERROR, fail
from imagekit.verify.suite.subject import TIME_LIMIT, Subject

_SECONDS = 15
# The image's HEALTHCHECK allows this long for a start.
_SECONDS_IF_OFFLINE = 60
_UNUSABLE_FILE = "(?i:permission denied|no such file)"
# What the usual argument parsers and interpreters say of a wrong command line or a wrong program.
_OWN_FAULT = re.compile(
    r"(?i:(unrecognized|unknown|unexpected|no such|bad) (argument|option|flag|command))"
    r"|flag provided but not defined|can't open file|No module named|: Syntax error"
    r"|\b(Name|Reference|Indentation|Tab)Error\b|module '[\w.]+' has no attribute"
    r"|is not a (function|constructor)"
    # The app's own files belong to root, and no mount belongs among them.
    rf"|{_UNUSABLE_FILE}.*{contract.APP_FOLDER}/|{contract.APP_FOLDER}/[^\s:]*'?: {_UNUSABLE_FILE}"
)
# A line with a warning's label, and no error's before that.
_WARNING = re.compile(r"(?m)^((?![Ee]rror).)*(WARN|[Ww]arn(ing)?[:\]]|level=warn).*")
_NO_SUCH_PAGE = re.compile(r"returned error: 40[45]")
# The address and port of a listening socket in /proc/net/tcp or tcp6, both in hexadecimal.
_LISTENING = re.compile(r"^ *\d+: (\w+):(\w+) \w+:\w+ 0A ", re.MULTILINE)


@pytest.mark.slow
@pytest.mark.clause("app")
def check_the_app_starts(subject: Subject) -> str:
    program, is_offline = subject.manifest.app, subject.manifest.app_offline
    if not program:
        pytest.skip("the spec has no app")
    if subject.as_agent("sh", "-c", 'test -x "$(command -v "$0")"', program).returncode:
        fail(program, "a program that can run", "none")

    seconds = subject.allowing_for_emulation(_SECONDS_IF_OFFLINE) if is_offline else _SECONDS
    app = _start(subject, seconds)
    watch_until = time.monotonic() + _SECONDS
    complaint = _wait_until_healthy(subject, app, seconds)
    # It may answer once and then end, as a script does that starts a server in the background.
    # So it is watched for the rest of its time before it is judged.
    app.status(wait_seconds=max(watch_until - time.monotonic(), 0))
    status = app.status_if_ended(float(TIME_LIMIT))
    output = app.stderr().strip()
    if status in DID_NOT_START or (status and LOAD_ERROR.search(_WARNING.sub("", output))):
        fail(program, "it to start", f"status {status}: {output}")

    outcome = "did not become healthy" if status is None else f"exited with status {status}"
    fault = _find_own_fault(subject, app, complaint)
    if is_offline and (fault or complaint):
        found = fault or f"that it {outcome}: {complaint if status is None else ''} {output}"
        fail(program, "it to become healthy, since the spec says `offline: true`", found)
    if fault and is_offline is None and not subject.is_from_first_release:
        hint = "If a network, a key or a mount would mend that, write `offline: false` in `app`."
        fail(program, "it to serve its port", f"{fault.rstrip('.')}. {hint}")
    if fault:
        return f"note: here, it seems {fault[:300]}"
    if not complaint:
        return "healthy"
    last_line = "".join(output.splitlines()[-1:])[:200]
    return f"started, and {outcome} with no network and no keys. {last_line}".strip()


def _start(subject: Subject, seconds: float) -> Tethered:
    # It does not read stdin, so `timeout` ends it if nothing else does. That must not happen while
    # a busy engine holds up the check, or the app would get the blame.
    lifetime = 4 * seconds + float(TIME_LIMIT)
    # Nobody reads its stdout, which would fill up and stop it.
    command = ["sh", "-c", 'exec timeout "$@" >&2', "sh", str(lifetime)]
    command += subject.inspected["Config"].get("Cmd") or ()
    app = subject.tether(subject.container(*ANNOUNCE, *command, **subject.as_in_compose))
    # On a busy machine the container's own start could use up the app's time.
    app.wait_until_idle(float(TIME_LIMIT))
    return app


def _wait_until_healthy(subject: Subject, app: Tethered, seconds: float) -> str | None:
    """None once it is healthy. Otherwise why its health check last failed."""
    check, complaint = subject.health_check, "it passed no health check"
    deadline = time.monotonic() + seconds
    while app.status(wait_seconds=0.3) is None and time.monotonic() < deadline:
        if check:
            result = subject.execute(app.name, *check, seconds=seconds)
            if not result.returncode:
                return None
            complaint = result.stderr.strip() or complaint
    return complaint


def _find_own_fault(subject: Subject, app: Tethered, complaint: str | None) -> str | None:
    """A sign of a fault in the image, which the lack of a network or a key would hardly explain."""
    status, output = app.status(), app.stderr().strip()
    if status is not None and not complaint:
        return f"that it ends with status {status} soon after it became healthy. {output}"
    if status == 0:
        return f"that it ends at once with status 0, and the container with it. {output}"
    if status:
        is_its_own = _OWN_FAULT.search(_WARNING.sub("", output))
        return f"that it exits with status {status}: {output}" if is_its_own else None
    if complaint and _NO_SUCH_PAGE.search(complaint):
        return f"that it has no page at its `health` path: {complaint}"

    exposed = {
        port.partition("/")[0] for port in subject.inspected["Config"].get("ExposedPorts", ())
    }
    tables = subject.execute(app.name, "cat", "/proc/net/tcp", "/proc/net/tcp6").stdout
    sockets = [(address, str(int(port, 16))) for address, port in _LISTENING.findall(tables)]
    # 0.0.0.0 and :: are all zeros.
    reachable = {port for address, port in sockets if not address.strip("0")}
    if not exposed or exposed & reachable:
        return None
    if local := exposed & {port for _, port in sockets}:
        return f"that it listens on port {min(local)} of loopback only, and not of 0.0.0.0"
    if complaint and sockets:
        return f"that it listens on port {sockets[0][1]}, and not on {min(exposed)}"
    return None

"""The baked agents, and the host application."""

from collections.abc import Callable

import pytest
from testinfra.host import Host

from imagekit import contract
from imagekit.verify.suite.subject import Subject, expect, fail, said


@pytest.mark.clause("agent {agent}")
def check_agent_starts(
    subject: Subject, files: Host, agent: str, record_property: Callable[[str, object], None]
) -> None:
    baked = subject.manifest.agents[agent]
    found = files.run("command -v %s", agent).stdout.strip()
    if found != f"/usr/local/bin/{agent}":
        fail(agent, "a command in /usr/local/bin", found)

    if baked.smoke:
        result = subject.shell(" ".join([agent, *baked.smoke]))
    else:
        result = subject.shell(f"{agent} --version || {agent} --help")
    printed = result.stdout + result.stderr
    if result.returncode:
        fail(f"starting {agent}", "status 0", f"status {result.returncode}: {printed}")
    if baked.smoke and baked.version and baked.version not in printed:
        fail(f"the version of {agent}", baked.version, printed)
    record_property("found", baked.version or result.stdout.strip())


@pytest.mark.clause("layers")
def check_there_is_a_layer_for_each_agent(subject: Subject) -> None:
    image, agents = subject.engine.image(subject.image), len(subject.manifest.agents)
    found = image.layers if image else 0
    if found <= agents:
        fail("layers", f"the OS and {agents} more", str(found))


@pytest.mark.clause("app")
def check_app_is_installed(subject: Subject, files: Host) -> None:
    program = subject.manifest.app
    if not program:
        pytest.skip("the spec has no app")
    if files.run('test -x "$(command -v %s)"', program).rc:
        fail(program, "a program that can run", "none")


@pytest.mark.clause("hooks")
def check_hook_files_are_read_only(subject: Subject, files: Host) -> None:
    if not subject.manifest.hooks:
        pytest.skip("the spec has no hooks")
    find = f"find {contract.HOOK_FILES_FOLDER} -perm /222 2>/dev/null | head -n 3"
    expect("writable embedded files", "", said(files, find))

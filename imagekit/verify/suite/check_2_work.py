"""Each tool of the contract does a small piece of its real work."""

import pytest
from testinfra.host import Host

from imagekit import contract
from imagekit.container import Tmpfs
from imagekit.gateway import SHARED
from imagekit.verify.suite.failures import expect, fail, output_of
from imagekit.verify.suite.subject import SESSION_ID, Subject
from imagekit.verify.suite.work import has_worked, run_tools, tools_of

_CAPABILITY_HINT = (
    "If it got a capability from `setcap`, remove that: the containers drop capabilities, and "
    "Linux then refuses to start the program."
)


@pytest.mark.clause("{tool} works")
@pytest.mark.for_each(tool=tools_of)
def check_tool_works(subject: Subject, tool: str) -> str:
    output = subject.once("work", lambda: run_tools(subject, subject.session))[tool]
    if not has_worked(output):
        hint = _CAPABILITY_HINT if "Operation not permitted" in output else ""
        fail(tool, f"it to work for the agent user (uid {SESSION_ID})", f"{output} {hint}")
    # The work is done a second time if a shell's start-up files set variables.
    lines = dict.fromkeys(output.splitlines())
    return "; ".join(line for line in lines if line.startswith("note: "))


@pytest.mark.clause("git keeps worktrees")
def check_git_gc_would_keep_the_hosts_worktrees(subject: Subject, files: Host) -> None:
    if subject.is_from_first_release:
        pytest.skip("the first release's images lack this setting")
    # The agent user never reads root's own settings.
    setting = files.run("HOME=/nowhere git config gc.worktreePruneExpire")
    reason = "which protects the host's worktrees"
    if setting.rc:
        fail("/etc/gitconfig", f"gc.worktreePruneExpire, {reason}", "none")
    if setting.stdout.strip() not in ("never", "false"):
        fail("gc.worktreePruneExpire", f"'never', {reason}", setting.stdout)


@pytest.mark.clause("ssh finds the gateway")
def check_ssh_reads_the_kits_settings(subject: Subject, files: Host) -> None:
    if not files.file(f"{contract.KIT_FOLDER}/connect").exists:
        pytest.skip("the image is older than the gateway")
    probe = subject.container("-T", "-G", "host", entrypoint="/usr/bin/ssh", mounts=[Tmpfs(SHARED)])
    result = subject.run(probe)
    # `ssh works` reports settings that ssh cannot read.
    if not result.returncode and "\nproxycommand " not in result.stdout:
        fail(
            "/etc/ssh/ssh_config",
            "it to include ssh_config.d/, where yours belong too",
            "no such line",
        )


@pytest.mark.clause("gosu works")
def check_gosu_changes_the_user(files: Host) -> None:
    expect("gosu 4242 id -u", "4242", output_of(files, "gosu 4242 id -u"))

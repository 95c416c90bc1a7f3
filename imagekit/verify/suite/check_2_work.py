"""Each tool of the contract does a small piece of its real work."""

import pytest
from testinfra.host import Host

from imagekit import contract
from imagekit.container import Tmpfs
from imagekit.gateway import SHARED
from imagekit.manifest import Manifest
from imagekit.verify.suite.failures import describe, expect, fail, output_of
from imagekit.verify.suite.shells import script
from imagekit.verify.suite.subject import SESSION_ID, Subject

# Each has a function in templates/verify/work/.
_ALWAYS = (
    *("pip3", "npm", "python3", "node", "git", "coreutils", "curl", "ca-certificates"),
    *("ssh", "rg", "ps", "less", "tini"),
)
_UTILITIES = ("jq", "patch", "unzip", "xz", "file", "python", "editor")


def _tools(manifest: Manifest) -> list[str]:
    return [*_ALWAYS, *(name for name in _UTILITIES if name in manifest.utilities)]


@pytest.mark.clause("{tool} works")
@pytest.mark.for_each(tool=_tools)
def check_tool_works(subject: Subject, tool: str) -> str:
    # One exec for all of them, since an exec costs more than most of this work.
    parts = ("shells.sh", "work/checks.sh", "work/tools.sh", "work/git.sh", "work/main.sh")
    command = ("bash", "-c", "".join(map(script, parts)), "work.sh", *_tools(subject.manifest))
    result = subject.once("work", lambda: subject.as_agent(*command))
    records = (record.partition("\n") for record in result.stdout.split("\0"))
    output = next((output for name, _, output in records if name == tool), describe(result))
    if output.split()[-1:] != ["worked"]:
        fail(tool, f"it to work for the agent user (uid {SESSION_ID})", output)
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

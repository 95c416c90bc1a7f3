"""Mount points in a home or a workspace that another command uses."""

import os

import pytest

from imagekit.contract import KIT_FOLDER
from imagekit.flock import locked_path
from tests.support.commands import docker
from tests.support.containers import HOME
from tests.support.launching import host_that_runs


def test_a_mount_in_the_home_leaves_that_place_writable_for_another_container(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    for folder in (".codex", ".local/share/opencode"):
        (host.home / folder).mkdir(parents=True)
    (host.home / "notes").touch()
    ids = ("-ePUID=5000", "-ePGID=5000")
    work = "echo ready; read go; cd; touch .codex/file .local/share/opencode/file; echo x >notes"
    with host.started(*ids, "sh", "-ec", work) as first:
        mounts = ("--host-state=codex", "--host-state=opencode")
        host.launch(*ids, *mounts, f"--mount={host.home}/notes:{HOME}/notes", "true")
        first.communicate("go\n")
        assert first.returncode == 0


@pytest.mark.slow
def test_a_mount_point_is_not_made_while_the_home_is_being_re_owned(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    (host.home / ".claude").mkdir()
    home = f"-v={host.arguments[2]}:{HOME}"
    slim.lock_home(home, first=f"cd {HOME}; mkdir x; chown 0 .", then="sleep 5; chown 5000 . x")
    host.launch("-ePUID=5000", "--host-state=claude", "true")
    assert slim.sh_as_root(f"stat -c %u {HOME}/.claude", home) == "5000"


def test_a_mount_point_in_the_workspace_belongs_to_the_workspaces_owner(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    if os.getuid() == 0:
        os.chown(host.project, 5000, 5000)
    host.launch(f"--mount={host.home}:/workspace/deep/data", "true")
    owners = {(host.project / path).stat().st_uid for path in (".", "deep", "deep/data")}
    assert len(owners) == 1


@pytest.mark.slow
def test_a_mount_point_does_not_wait_for_a_command_that_locks_the_workspace(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    with locked_path(host.project):
        host.launch(f"--mount={host.home}:/workspace/new", "true", timeout=120)
    assert (host.project / "new").is_dir()


def test_a_start_reads_its_mounts_though_a_mounted_file_is_replaced_meanwhile(slim, tmp_path):
    (tmp_path / "file").touch()
    # printf runs once for each mount. The file's deletion makes its line of mountinfo longer.
    script = f"""printf() {{ builtin printf "$@"; [[ $point != /mounted ]] || rm /host/file; }}
        set -eu; source {KIT_FOLDER}/mounts.sh; echo ${{kit_mount_kind[/mounted]}}"""
    mounts = (f"-v={tmp_path}:/host", f"-v={tmp_path}/file:/mounted")
    result = slim.run("--entrypoint=bash", *mounts, command=["-c", script])
    assert (result.stdout, result.stderr, list(tmp_path.iterdir())) == ("host\n", "", [])


def test_a_files_mount_point_does_not_break_an_agent_that_comes_later(full, tmp_path):
    host = host_that_runs(full, tmp_path)
    (file := host.home / "file").write_text("{}")
    targets = (".gemini/settings.json", ".codex/auth.json", ".aider.conf.yml")
    host.launch(*(f"--mount={file}:{HOME}/{target}:ro" for target in targets), "true")
    assert host.sh(f"cd; cat {' '.join(targets)}") == "{}\n{}"
    host.launch("aider", "--version")
    assert "set an Auth method" in host.launch("gemini", "-p", "Hello", status=41).stderr


@pytest.mark.slow
def test_a_mount_point_that_waits_for_long_says_so(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    (host.home / ".claude").mkdir()
    other = slim.lock_home(f"-v={host.arguments[2]}:{HOME}")
    with host.terminal("--host-state=claude", "echo", "started") as screen:
        screen.wait_for(f"has {HOME} locked", seconds=60)
        docker("kill", other)
        screen.wait_for("started")
        assert screen.child.wait() == 0

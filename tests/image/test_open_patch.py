"""`open --patch`: the real repository stays as it is, and `git apply` takes the result."""

import os
import shutil
import signal

import pytest

from imagekit.verify.turn.mock_provider import Script
from tests.support.commands import run
from tests.support.interleaving import docker_with, interrupted_at
from tests.support.opening import containers_in, existing, host_that_opens, own_volumes
from tests.support.repositories import git, make_layouts, make_repository, snapshot, write
from tests.support.turns import shell_calls

EDITS = r"""
grep -q uncommitted ../edited; grep -q untracked ../untracked; test -e ../ignored/dependency
cd ..
echo committed >committed; git add committed; git commit --quiet --message Work
echo more >>edited; echo more >>untracked; rm deleted; chmod +x script
printf '\0\1\377\n' >binary; printf 'caf\351\r\n' >>latin-1; printf 'two\r\n' >>crlf.txt
echo odd >"$(printf 'a "b"\nc')"; : >empty; ln -s /etc/passwd link
rm -r folder; echo now a file >folder
echo inside >>vendor/library/src/file; echo deeper >vendor/library/inner/new
mkdir nested; (cd nested; git init --quiet; echo nested >file)
"""


@pytest.fixture
def host(slim, tmp_path):
    return host_that_opens(slim, tmp_path)


def files_of(top):
    return {name: each for name, each in snapshot(top).items() if ".git" not in name.split("/")}


def test_the_patch_gives_exactly_what_the_commands_would_have_done(host, tmp_path):
    top = make_layouts(tmp_path)["linked"]
    files = dict.fromkeys(("edited", "deleted", "script", "folder/file"), "text\n")
    files |= {".gitignore": "ignored\n", ".gitattributes": "*.txt text eol=crlf\n"}
    write(top, {**files, "latin-1": b"\xe9\n", "crlf.txt": "one\r\n"})
    git(top, "add", "--all")
    git(top, "commit", "--message=Files")
    write(top, {"edited": "uncommitted\n", "untracked": "untracked\n", "ignored/dependency": ""})
    before, patch = snapshot(top.parent), tmp_path / "out.diff"

    result = host.launch(
        "--patch", patch, "sh", "-ec", f"{EDITS} echo no >ignored/output", cwd=top / "src"
    )
    assert snapshot(top.parent) == before
    shutil.copytree(top, expected := tmp_path / "expected", symlinks=True)
    run("sh", "-ec", f"git() {{ :; }}; {EDITS}", cwd=expected / "src")
    run("sh", "-ec", result.stderr.partition("then run: ")[2], cwd=top / "src")
    assert files_of(top) == files_of(expected)


def test_a_time_out_exits_124_with_the_patch(host):
    script = "echo begun >begun; exec sleep 600"
    host.launch("--patch=out.diff", "--timeout=10s", "sh", "-c", script, status=124)
    git(host.project, "apply", "out.diff")
    assert (host.project / "begun").read_text() == "begun\n"


def test_an_interrupt_still_writes_the_patch_also_outside_a_repository(host):
    shutil.rmtree(host.project / ".git")
    script = "echo two >>src/file; echo ready; exec sleep 600"
    with host.started("--patch=out.diff", "sh", "-c", script) as launch:
        volumes = own_volumes(host.project)
        launch.send_signal(signal.SIGINT)
        assert launch.wait(120) == 130
    assert volumes
    assert (containers_in(host.project), existing(volumes)) == ([], set())
    git(host.project, "apply", "out.diff")
    assert (host.project / "src/file").read_text() == "one\ntwo\n"


def test_nothing_that_the_agent_wrote_runs_while_the_patch_is_made(host, tmp_path):
    """The trap would leave a file on the host, or else in the copy and so in the patch."""
    script = rf"""
    printf '#!/bin/sh\ntouch {tmp_path}/ran {host.project}/ran; cat\n' >trap; chmod +x trap
    git init --quiet nested; git -C nested commit --quiet --allow-empty --message Nested
    git add nested 2>/dev/null
    for folder in . nested; do
        for key in core.fsmonitor core.pager filter.x.clean diff.x.textconv diff.external; do
            git -C $folder config $key "$PWD/trap"
        done
        echo '* filter=x diff=x' >$folder/.gitattributes
        cp trap $folder/.git/hooks/post-index-change
    done
    """
    host.launch("--patch=out.diff", "sh", "-ec", script)
    git(host.project, "apply", "out.diff")
    assert (host.project / "trap").exists()
    assert not (tmp_path / "ran").exists()
    assert not (host.project / "ran").exists()


def test_the_copy_belongs_to_puid_and_the_patch_needs_nothing_of_its_git(host):
    write(host.project, {".gitignore": ".env\n", ".env": "private\n"})
    (host.project / "src").chmod(0o700)
    script = """
    find . ! -user 4242 -o ! -group 4343; git commit --quiet --allow-empty --message Mine
    umask 077; echo mine >src/private; rm -rf .git .gitignore
    """
    result = host.launch("--patch=out.diff", "-ePUID=4242", "-ePGID=4343", "sh", "-ec", script)
    assert result.stdout == ""
    assert "leaves out files that git ignored at the start: .env" in result.stderr
    git(host.project, "apply", "out.diff")
    assert (host.project / "src/private").read_text() == "mine\n"


def test_no_mount_is_a_way_to_write_to_the_real_repository(host, tmp_path):
    top = make_repository(tmp_path / "code/top")
    before = snapshot(top)
    script = """
    touch /real/planted /code/top/planted /code/top/.git/planted 2>/dev/null
    touch /code/beside && echo two >>src/file
    """
    mounts = ("--mount=.:/real", "--mount=..:/code", "--mount=src")
    result = host.launch("--patch=../out.diff", *mounts, "sh", "-c", script, cwd=top, status=None)
    assert snapshot(top) == before
    assert result.returncode == 0, result.stderr
    assert "+two" in (top.parent / "out.diff").read_text()


def test_commits_and_stashes_that_are_not_checked_out_go_to_a_second_file(host):
    write(host.project, {"src/file": "the user's own stash\n"})
    git(host.project, "stash")
    script = """
    git switch --quiet --create side; echo aside >aside; git add aside; git commit -qm Aside
    git switch --quiet main
    for word in older newer; do echo $word >src/file; git stash --quiet; done
    """
    result = host.launch("--patch=out.diff", "sh", "-ec", script)
    assert (host.project / "out.diff").read_bytes() == b""
    assert "out.diff.left-out" in result.stderr
    assert "Aside" in result.stderr
    left_out = (host.project / "out.diff.left-out").read_text()
    assert {"+aside", "+older", "+newer"} <= set(left_out.splitlines())
    assert "own stash" not in left_out
    git(host.project, "apply", "--include=aside", "out.diff.left-out")
    assert (host.project / "aside").read_text() == "aside\n"


@pytest.mark.slow
def test_a_real_agents_commit_and_edit_are_in_the_patch(full_behind_gateway, outside, tmp_path):
    host = host_that_opens(full_behind_gateway, tmp_path, outside)
    host.env |= {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": "http://api.test"}
    before, patch = snapshot(host.project), tmp_path / "out.diff"
    work = "echo two >>src/file; git commit -qam Work; echo new >new"
    # claude refuses this flag as root, and the tests may run as root.
    claude = ("-ePUID=4242", "claude", "-p", "--dangerously-skip-permissions", "Work.")
    with outside.mock_provider(Script("Done.", shell_calls("claude", work))):
        assert host.launch("--patch", patch, "--timeout=10m", *claude).stdout == "Done.\n"
    assert snapshot(host.project) == before
    git(host.project, "apply", patch)
    assert git(host.project, "status", "--short").split() == ["M", "src/file", "??", "new"]


def test_two_commands_with_one_patch_file_lose_neither_patch(host, tmp_path):
    patch = f"--patch={tmp_path / 'out.diff'}"
    with host.started(patch, "sh", "-c", "echo 1 >first; echo ready; read go") as first:
        host.launch(patch, "sh", "-c", "echo 2 >second")
        first.communicate("go\n")
    [other] = tmp_path.glob("out-*.diff")
    assert "b/second" in (tmp_path / "out.diff").read_text()
    assert "b/first" in other.read_text()


def test_the_copy_keeps_no_lock_of_another_git(host, tmp_path):
    write(host.project, {".git/index.lock": "", ".git/refs/heads/main.lock": "", "Cargo.lock": ""})
    write(host.project, {".git/gc.pid": "1 another-host"})
    work = "test -e Cargo.lock; echo new >new; git add new; git commit -q --message New; git gc -q"
    host.launch("--patch", tmp_path / "out.diff", "sh", "-ec", work)
    assert (host.project / ".git/index.lock").exists()


@pytest.mark.slow
def test_the_copy_has_the_objects_of_a_commit_that_was_made_meanwhile(slim, host, tmp_path):
    """This `cp` misses the objects at first, as if it had read that folder before the commit."""
    cp = 'real-cp "$@"; for to; do :; done; case $* in */.\\ *) rm -r "$to"/.git/objects/??; esac'
    image = slim.derive(
        "RUN mv /usr/bin/cp /usr/bin/real-cp\n"
        f"COPY --chmod=755 <<'EOF' /usr/bin/cp\n#!/bin/sh\n{cp}\nEOF"
    )
    host.launch("--image", image, "--patch", tmp_path / "out.diff", "git", "fsck")


@pytest.mark.slow
def test_commits_that_another_open_left_out_meanwhile_stay(host, tmp_path):
    aside = "git checkout -qb side; git commit -q --allow-empty -m $0; git checkout -q -"
    patch = ("--patch", tmp_path / "out.diff", "sh", "-ec")
    with host.started(*patch, f"{aside}; echo ready; read go", "First") as first:
        host.launch(*patch, aside, "Second")
        first.communicate("go\n")
    assert "Second" in (tmp_path / "out.diff.left-out").read_text()
    (other,) = tmp_path.glob("out-*.diff.left-out")
    assert "First" in other.read_text()


@pytest.mark.slow
def test_a_patch_that_was_written_before_the_copy_began_stays(host, tmp_path):
    patch = tmp_path / "out.diff"
    env = docker_with(tmp_path, "image inspect", before=f"test -e {patch} || echo other >{patch}")
    assert "something else wrote" in host.launch("--patch", patch, "touch", "new", env=env).stderr
    assert patch.read_text() == "other\n"


@pytest.mark.slow
def test_the_patch_is_made_though_the_images_name_has_moved(slim, host, tmp_path):
    image, patch = slim.derive("ENV ALONE=1"), tmp_path / "out.diff"
    work = ("sh", "-c", "touch new; echo ready; read go")
    with host.started("--image", image, "--patch", patch, *work) as opened:
        other = f"FROM {slim.image}\nENV OTHER=1\n"
        run("docker", "buildx", "build", "--load", f"--tag={image}", "-", stdin=other)
        opened.communicate("go\n")
    assert "b/new" in patch.read_text()


@pytest.mark.slow
def test_an_empty_patch_that_another_open_wrote_meanwhile_stays(host, tmp_path):
    patch = f"--patch={tmp_path / 'out.diff'}"
    with host.started(patch, "sh", "-c", "echo 1 >first; echo ready; read go") as first:
        host.launch(patch, "true")
        first.communicate("go\n")
    assert (tmp_path / "out.diff").read_text() == ""
    [other] = tmp_path.glob("out-*.diff")
    assert "b/first" in other.read_text()


def test_what_an_earlier_run_wrote_is_neither_lost_nor_taken_for_this_ones(host, tmp_path):
    patch = ("--patch", file := tmp_path / "out.diff", "sh", "-ec")
    host.launch(*patch, "echo 1 >aside; git stash --quiet --include-untracked; echo 1 >first")
    refused = host.launch("-ePUID=none", *patch, "true", status=1)
    assert f"{file} stays as it was" in refused.stderr
    assert "b/first" in file.read_text()
    idle = host.launch(*patch, "true")
    assert "out.diff.left-out is an earlier run's" in idle.stderr
    assert f"work is now in {file}.earlier" in idle.stderr
    assert file.read_text() == ""
    host.launch(*patch, "true")
    host.launch(*patch, "echo 1 >second; git stash --quiet --include-untracked")
    assert "b/first" in (tmp_path / "out.diff.earlier").read_text()
    assert "b/aside" in (tmp_path / "out.diff.earlier.left-out").read_text()


def test_a_patch_and_commits_that_a_later_run_replaces_are_kept(host, tmp_path):
    patch = ("--patch", file := tmp_path / "out.diff", "sh", "-ec")
    work = "echo 1 >aside-$0; git stash --quiet --include-untracked; echo 1 >$0; exit $1"
    host.launch(*patch, work, "first", "0")
    failed = host.launch(*patch, work, "second", "1", status=1)
    assert f"work is now in {file}.earlier.left-out" in failed.stderr
    assert "b/second" in file.read_text()
    assert "b/first" in (tmp_path / "out.diff.earlier").read_text()
    assert "b/aside-first" in (tmp_path / "out.diff.earlier.left-out").read_text()


@pytest.mark.slow
def test_an_interruption_before_the_command_starts_leaves_the_earlier_patch(host, tmp_path):
    (file := tmp_path / "out.diff").write_text("earlier")
    (host.home / ".claude").mkdir()
    arguments = (*host.arguments, "--host-state=claude", "--patch", file, "true")
    env = dict.fromkeys(os.environ) | host.env
    # The helper that makes the mount point runs after the copy, and before the command.
    with interrupted_at("run*/usr/bin/flock", tmp_path, *arguments, cwd=host.project, env=env):
        assert file.read_text() == "earlier"


def test_a_patch_gets_its_own_name_though_stderr_has_closed(host, tmp_path):
    file = tmp_path / "out.diff"
    no_reader = ("bash", "-c", 'exec 2> >(true); wait $!; exec "$@"', "bash")
    work = ("--patch", file, "sh", "-c", "echo 1 >first; echo ready; read go")
    with host.started(*work, before=no_reader) as child:
        file.write_text("another's")
        child.communicate("go\n")
    [own] = tmp_path.glob("out-*.diff")
    assert "b/first" in own.read_text()


def test_a_mount_point_and_the_earlier_patch_are_not_the_agents_changes(host):
    write(host.project, {"out.diff": "earlier", "out.diff.earlier": "older"})
    (file := host.home / "settings").touch()
    mount = f"--mount={file}:{host.project}/local.conf"
    host.launch(mount, "--patch=out.diff", "sh", "-c", "rm out.diff*; echo 1 >first")
    assert git(host.project, "apply", "--numstat", "out.diff").split() == ["1", "0", "first"]


def test_a_patch_that_was_written_during_the_question_stays(host, tmp_path):
    (host.project / "link").symlink_to(host.home)
    file = tmp_path / "out.diff"
    with host.terminal("--mount=link:/data:ro", f"--patch={file}", "touch", "mine") as screen:
        screen.wait_for("Accept it?")
        file.write_text("another's")
        screen.child.sendline("y")
        screen.wait_for("meanwhile")
        assert screen.child.wait() == 0
    assert file.read_text() == "another's"

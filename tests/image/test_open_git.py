"""`open` in each layout of git, and the guard of git's own files."""

import os
import shlex

import pytest

from tests.support.commands import docker, run
from tests.support.opening import IDENTITY, changed, host_that_opens
from tests.support.registry import serve_registry
from tests.support.repositories import (
    add_worktree,
    git,
    make_layouts,
    make_repository,
    snapshot,
    write,
)

WORK = """
pwd; git rev-parse --show-toplevel; git status --short --ignore-submodules . >/dev/null
echo new >made; git add made; git commit --quiet --message Made
if git config core.pager planted 2>/dev/null; then echo wrote the config; fi
if touch "$(git rev-parse --git-path hooks)/planted" 2>/dev/null; then echo wrote a hook; fi
"""


@pytest.fixture
def host(slim, tmp_path):
    return host_that_opens(slim, tmp_path)


def test_git_works_from_a_sub_folder_of_every_layout_and_its_settings_are_read_only(host, tmp_path):
    for name, top in make_layouts(tmp_path).items():
        assert host.sh(WORK, cwd=top / "src").splitlines() == [str(top / "src"), str(top)], name
        made = git(top, "log", "-1", "--format=%s by %an <%ae> and %cn <%ce>")
        assert made == f"Made by {IDENTITY} and {IDENTITY}", name
        assert (top / "src/made").stat().st_uid == os.getuid()


def test_the_images_own_git_variables_apply_beside_those_of_open(slim, host, tmp_path):
    own = "ENV GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=/etc/hooks"
    author = "Ada O'Host = $HOME!"
    git(host.project, "config", "user.name", author)
    script = (
        "git config core.hooksPath; git config gc.reflogExpire; git config --show-scope user.name"
    )
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/team/runtime"
        docker("tag", slim.derive(own), name)
        try:
            docker("push", name)
            docker("image", "rm", name)
            # The first start pulls the image.
            found = [host.launch("--image", name, "sh", "-ec", script).stdout for _ in range(2)]
        finally:
            docker("image", "rm", name, status=None)
    assert found == [f"/etc/hooks\nnever\ncommand\t{author}\n"] * 2


@pytest.mark.parametrize("is_in_a_file", [False, True])
def test_a_users_own_git_variables_outrank_those_of_open_and_leave_the_rest(host, is_in_a_file):
    own = ("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=User.Name", "GIT_CONFIG_VALUE_0=Bot")
    (file := host.home / "git.env").write_text("\n".join(own))
    options = [f"--env-file={file}"] if is_in_a_file else [f"--env={each}" for each in own]
    script = "git config user.name; git config gc.reflogExpire; git config safe.directory"
    assert host.sh(script, *options).splitlines() == ["Bot", "never", f"{host.project}/*"]


def test_git_works_for_a_puid_that_does_not_own_the_repository(host, tmp_path):
    top = make_layouts(tmp_path)["linked"]
    run("chmod", "-R", "a+rwX", top.parent)
    script = f"id -u; git -C ../vendor/library status --short; {WORK}"
    said = host.sh(f"set -e; umask 0; {script}", "-ePUID=4242", cwd=top / "src")
    assert said.splitlines()[0] == "4242"
    assert "wrote" not in said
    assert git(top, "log", "-1", "--format=%s by %an <%ae>") == f"Made by {IDENTITY}"


def test_what_is_guarded_in_a_superproject_and_nothing_else_is_written(host, tmp_path):
    layouts = make_layouts(tmp_path)
    main, linked = layouts["main"], layouts["linked"]
    embedded = make_repository(linked / "embedded")
    git(linked, "submodule", "add", "./embedded")
    write(linked, {".devcontainer/devcontainer.json": "{}"})
    guarded = [linked / ".git", linked / ".devcontainer/new", embedded / ".git/config"]
    for folder in (
        "modules/vendor/library/modules/inner",
        "worktrees/linked/modules/vendor/library",
    ):
        guarded += [main / ".git" / folder / name for name in ("config", "hooks/new")]
    guarded.append(main / ".git/worktrees/linked/commondir")
    before = snapshot(main.parent)
    script = f"""
    for file in {shlex.join(map(str, guarded))}; do
        (: >>"$file") 2>&1 | grep -q Read-only || echo "$file"
    done
    ls {shlex.quote(str(main))}
    """
    assert host.sh(script, cwd=linked) == ""
    assert snapshot(main.parent) == before


@pytest.mark.parametrize("start", ["main", "linked"])
def test_housekeeping_leaves_the_hosts_other_worktrees_whole(host, tmp_path, start):
    main = host.project
    tops = {"main": main, "linked": add_worktree(main, tmp_path / "linked")}
    other = add_worktree(main, tmp_path / "other")
    git(other, "commit", "--allow-empty", "--message=On no branch")
    write(other, {"staged": "only in the index"})
    git(other, "add", "staged")
    script = f"""
    echo ready; read go; exec 2>/dev/null
    git worktree prune; git worktree repair; git worktree remove --force --force {other}
    git reflog expire --expire=now --all; git prune; git gc --quiet --prune=now
    """
    with changed(host, project=tops[start]).started("sh", "-c", script) as launch:
        later = add_worktree(main, tmp_path / "later")
        launch.communicate("go\n")
        assert launch.returncode == 0
    assert git(other, "log", "-1", "--format=%s") == "On no branch"
    assert git(other, "show", ":staged") == "only in the index"
    for top in (later, *tops.values()):
        assert git(top, "status", "--short") == ""


def test_a_git_folder_that_does_not_point_back_is_mounted_only_once_accepted(host, tmp_path):
    secret = make_repository(tmp_path / "secret")
    linked = add_worktree(host.project, tmp_path / "linked")
    (linked / ".git").write_text(f"gitdir: {secret}/.git\n")
    refused = host.launch("touch", "ran", cwd=linked, status=2)
    assert f"{secret}/.git would be mounted, and does not point back" in refused.stderr
    assert not (linked / "ran").exists()

    for answer, status in (("n", 2), ("y", 0)):
        with changed(host, project=linked).terminal("git", "log", "--format=%s") as screen:
            screen.wait_for("Accept it?")
            screen.child.sendline(answer)
            screen.wait_for("First" if answer == "y" else "Not accepted")
            assert screen.child.wait() == status
    assert host.sh("git log --format=%s", cwd=linked) == "First"


def test_a_separate_git_folder_borrowed_objects_and_gits_variables_work(host, tmp_path):
    clone, store = tmp_path / "clone", tmp_path / "store.git"
    git(tmp_path, "clone", "--shared", f"--separate-git-dir={store}", host.project, clone)
    result = host.launch("--trust", "git", "log", "--format=%s", cwd=clone)
    assert result.stdout == "First\n"
    assert f"{host.project}/.git/objects" in result.stderr
    (clone / ".git").unlink()
    env = {"GIT_DIR": store, "GIT_WORK_TREE": clone}
    result = host.launch("--trust", "git", "show", "HEAD:src/file", cwd=clone / "src", env=env)
    assert result.stdout == "one\n"


def test_what_gets_past_the_mounts_is_named_at_the_end(host):
    top = host.project
    write(top, {".githooks/pre-commit": "true\n"})
    git(top, "config", "core.hooksPath", ".githooks")
    script = """
    echo 'echo planted' >>.githooks/pre-commit; echo . >.git/commondir
    mkdir .devcontainer; echo {} >.devcontainer/devcontainer.json; echo harmless >src/file; exit 3
    """
    warning, *named = host.launch("sh", "-c", script, status=3).stderr.splitlines()
    assert warning.startswith("warning: these files can make git or an editor run a program")
    names = (".devcontainer/devcontainer.json", ".git/commondir", ".githooks/pre-commit")
    assert named == [f"  {top / name}" for name in names]


def test_a_planted_link_mounts_nothing(host):
    write(host.home, {"private/key": "dummy"})
    (host.project / ".devcontainer").symlink_to(host.home / "private")
    (host.project / ".git/config.worktree").symlink_to(host.home / "private/key")
    assert host.sh("cat .devcontainer/key .git/config.worktree 2>/dev/null || echo none") == "none"


def test_the_identity_umask_time_zone_and_colours_carry_over_and_nothing_else(host):
    git(host.project, "config", "user.email", "ada@work.example")
    host.env |= {"TZ": "Asia/Tokyo", "COLORTERM": "truecolor", "TERM": "screen-256color"}
    host.env |= {"OTHER": "unasked", "ANTHROPIC_API_KEY": "dummy-unasked"}
    script = "git config user.email; umask; date +%z; echo $COLORTERM $TERM; env | grep -c unasked"
    with host.started("sh", "-c", f"echo ready; {script}", before=_with_umask("027")) as launch:
        said = launch.stdout.read().split()
    assert said == ["ada@work.example", "0027", "+0900", "truecolor", "screen-256color", "0"]


def _with_umask(umask):
    return ("sh", "-c", f'umask {umask}; exec "$@"', "sh")


def test_outside_a_repository_it_opens_a_shell_on_the_current_folder_but_not_on_the_home(host):
    (folder := host.home / "notes").mkdir()
    assert host.launch(cwd=folder, stdin="echo $0; pwd; ls -A ..").stdout.split() == [
        "bash",
        str(folder),
        "notes",
    ]
    assert "--share-home" in host.launch("true", cwd=host.home, status=2).stderr
    settings = "touch .config/imagekit/planted 2>&1 | grep -o Read-only"
    assert host.sh(settings, "--share-home", cwd=host.home) == "Read-only"

"""What `open` decides before it needs an engine."""

import json
import os
from pathlib import Path

import pytest

from imagekit.container import Mount, Port
from imagekit.errors import InputError
from imagekit.launch import values
from imagekit.launch.options import Options
from imagekit.workspace import guard, host, saving
from imagekit.workspace.image import Recipe, nearest_spec, read_recipe
from imagekit.workspace.repository import Repository, find_repository
from imagekit.workspace.store import Store
from tests.support.commands import imagekit
from tests.support.repositories import add_worktree, git, make_layouts, make_repository, write


@pytest.fixture(autouse=True)
def _scratch_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in [name for name in os.environ if name.startswith(("XDG_", "GIT_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def top(tmp_path, monkeypatch):
    monkeypatch.chdir(make_repository(tmp_path / "top"))
    return tmp_path / "top"


def test_no_layout_of_gits_own_raises_a_doubt_and_worktrees_share_a_project(tmp_path):
    found = {name: find_repository(top / "src") for name, top in make_layouts(tmp_path).items()}
    assert [doubt for each in found.values() for doubt in each.doubts] == []
    assert found["linked"].project == found["main"].project != found["submodule"].project


def test_each_way_to_redirect_git_raises_a_doubt(tmp_path):
    secret = make_repository(tmp_path / "secret")
    add_worktree(secret, tmp_path / "its-own")

    def borrow_a_record(top):
        write(top, {"src/.git": f"gitdir: {secret}/.git/worktrees/its-own\n"})

    def forge_a_record(top):
        record = {"HEAD": "ref: refs/heads/main\n", "commondir": f"{secret}/.git\n"}
        write(top / "src/record", {**record, "gitdir": f"{top}/src/.git\n"})
        write(top, {"src/.git": "gitdir: record\n"})

    tricks = [
        borrow_a_record,
        forge_a_record,
        lambda top: write(top, {".git/commondir": f"{secret}/.git\n"}),
        lambda top: (top / "src/.git").symlink_to(secret / ".git"),
        lambda top: git(top, "config", "core.worktree", str(tmp_path)),
        lambda top: write(top, {".git/objects/info/alternates": f"{secret}/.git/objects\n"}),
        # git passes over a broken .git, and takes the repository above.
        lambda top: (top / "src/.git").mkdir(),
    ]
    for number, trick in enumerate(tricks):
        top = make_repository(tmp_path / str(number))
        trick(top)
        assert find_repository(top / "src").doubts, number


def test_the_comparison_sees_a_replaced_config_and_not_a_new_worktree(top, capsys):
    git(top, "config", "include.path", "../shared.config")
    with guard.watching(find_repository(top)):
        add_worktree(top, top / "inside")
        add_worktree(top, top.parent / "outside")
    assert capsys.readouterr().err == ""
    with guard.watching(find_repository(top)):
        git(top, "config", "core.pager", "planted")
        write(top, {"shared.config": "", ".git/hooks/\x1b[2J": ""})
        os.mkfifo(top / ".git/hooks/pipe")
    names = [".git/config", r".git/hooks/\x1b[2J", ".git/hooks/pipe", "shared.config"]
    assert capsys.readouterr().err.splitlines()[1:] == [f"  {top}/{name}" for name in names]


def test_the_spec_is_the_nearest_up_to_the_top(top):
    write(top.parent, {"imagekit.yaml": ""})
    assert nearest_spec(top / "src", top) is None
    for folder in (top, top / "src"):
        write(folder, {"imagekit.yaml": ""})
        assert nearest_spec(top / "src", top) == folder / "imagekit.yaml"


def test_the_tag_follows_each_input_and_not_the_folder(tmp_path):
    files = {"imagekit.yaml": "name: ours\ncopy: [{from: d, to: /opt/d}]", "d/f": "1", "other": ""}

    def tag(name, changes):
        write(tmp_path / name, files | changes)
        return read_recipe(tmp_path / name / "imagekit.yaml", tmp_path / name).tag

    assert tag("a", {}) == tag("b", {"other": "changed"})
    assert tag("a", {}).startswith("ours:open-")
    lock = json.dumps({"version": 1, "agents": {}})
    changes = [{}, {"d/f": "2"}, {"imagekit.lock": lock}, {"imagekit.yaml": "name: ours"}]
    tags = [tag(str(number), each) for number, each in enumerate(changes)]
    assert len({*tags, Recipe().tag, Recipe("claude").tag, Recipe("codex").tag}) == 7


def test_a_spec_cannot_hide_a_line_from_the_question(top):
    write(top, {"imagekit.yaml": "# \u202e\nsetup: [planted]\n"})
    said = imagekit("open", "true", status=2).stderr
    assert "    # \\u202e\n    setup: [planted]\n" in said
    assert "--trust" in said


def test_what_an_agent_does_to_a_saved_path_is_a_doubt(top):
    write(top, {"data/file": "", "keys.env": "A=1\n"})
    repository, store = find_repository(top), Store(top / ".git")
    saving.save(store, saving.savable(Options(mount=["data"], env_file=["keys.env"])), repository)
    assert "No Docker engine" in imagekit("open", "true", status=1).stderr

    write(top, {"keys.env": "ANTHROPIC_BASE_URL=http://planted.test\n"})
    (top / "data").rename(top.parent / "private")
    (top / "data").symlink_to(top.parent / "private")
    said = imagekit("open", "true", status=2).stderr
    assert f"{top}/data, which a saved option names, now leads to {top.parent}/private" in said
    assert f"--env-file {top}/keys.env has changed" in said
    assert list(saving.doubts(Options(), Options(mount=["data:/data"]), Repository(top)))


def test_an_env_file_in_the_workspace_cannot_redirect_the_gateway_unseen(top):
    def said(text, *options, status):
        # Status 1 means that nothing was asked. There is no engine, so no gateway ever starts.
        write(top, {".env": text})
        arguments = ("open", "--image=a", "--env-file=.env", *options, "claude")
        return imagekit(*arguments, env={"ANTHROPIC_API_KEY": "dummy-host"}, status=status).stderr

    planted = "ANTHROPIC_BASE_URL=http://u:dummy-password@127.0.0.1:9\n"
    asked = said(planted, status=2)
    assert "ANTHROPIC_BASE_URL=http://***@127.0.0.1:9" in asked
    assert "dummy-" not in asked
    said(planted, "-eANTHROPIC_API_KEY", status=2)
    # The user's own file, with a key and its address, needs no answer the first time.
    own = "ANTHROPIC_API_KEY=dummy-own\nANTHROPIC_BASE_URL=http://127.0.0.1:8\n"
    said(own, status=1)
    said(f"{own}OTHER=1\n", status=1)
    assert "+https_proxy=" in said(f"{own}https_proxy=http://127.0.0.1:9\n", status=2)
    said(planted, "--trust", status=1)
    said(planted, status=1)


def test_a_removed_lock_and_a_link_to_a_host_file_are_shown(top):
    lock = json.dumps({"version": 1, "agents": {}})
    write(top, {"imagekit.yaml": "agents: []\n", "imagekit.lock": lock})
    imagekit("open", "--trust", "true", status=1)
    (top / "imagekit.lock").unlink()
    assert "imagekit.lock is gone" in imagekit("open", "true", status=2).stderr

    spec = "agents: []\napp: {path: app, command: [app], port: 8000, health: /}\n"
    write(top, {"imagekit.yaml": spec, "../private": "x"})
    (top / "app").symlink_to("../private")
    assert f"app, a link to {top.parent}/private," in imagekit("open", "true", status=2).stderr


def test_patch_refuses_a_host_state_that_is_in_the_repository(top):
    (top.parent / "home").mkdir(exist_ok=True)
    (top.parent / "home/.claude").symlink_to(top / "src")
    options = ("--image=a", "--patch=out.diff", "--host-state=claude")
    assert "is in the repository" in imagekit("open", *options, status=2).stderr


def test_a_saved_path_that_is_gone_is_called_saved(top):
    write(top, {"data": ""})
    saving.save(Store(top / ".git"), saving.savable(Options(mount=["data"])), Repository(top))
    (top / "data").unlink()
    assert "imagekit open --forget" in imagekit("open", "true", status=2).stderr


def test_a_saved_port_is_left_out_once_no_network_is_saved_too(top):
    for options in (Options(publish=["3000"]), Options(network="none")):
        saving.save(Store(top / ".git"), options, Repository(top))
    printed = imagekit("open", "--dry-run", "true", status=None)
    assert "needs a network" not in printed.stderr
    assert "No Docker engine" in printed.stderr or "--network none" in printed.stdout


def test_later_options_replace_or_add(top):
    saved = Options(memory="1g", env=["A=1", "B"], host_state=["claude"], mount=["src:/a", ".:/b"])
    later = Options(memory="2g", env=["A=2"], host_state=["claude:ro"], mount=["src:/a:ro"])
    assert (saved | later).as_data() == {
        "memory": "2g",
        "env": ["B", "A=2"],
        "host_state": ["claude:ro"],
        "mount": [".:/b", "src:/a:ro"],
    }


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"options": {"env": "A"}}', '{"options": {"x": 1}}']
)
def test_damaged_saved_options_are_an_error_that_forget_clears(top, content):
    file = Store(top / ".git").file
    write(file.parent, {file.name: content})
    assert "imagekit open --forget" in imagekit("open", "true", status=2).stderr
    imagekit("open", "--forget")
    assert Store(top / ".git").read().options == Options()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["open", "--save", "-eA_KEY=dummy-value"], "looks like a secret"),
        (["open", "--save", "--docker-arg=-e A_KEY=dummy-value"], "looks like a secret"),
        (["open", "--save", "--image=a", "--memory=lots"], "--memory lots"),
        (["open", "--image=a", "--network=open", "--allow=ok.test"], "need --network gateway"),
        (["open", "--image=a", "--network=none", "-p80"], "--publish needs a network"),
        (["open", "--patch=/dev/null"], "not a regular file"),
        (["open", "--patch=absent/out.diff"], "there is no folder"),
        (["open", "--image=a", "--patch=p", "--docker-arg=-d"], "--detach"),
        (["run", "--timeout=1m", "--docker-arg=-d"], "--detach"),
        (["run", "--ssh-agent"], "names no socket"),
        (["run", "-v", "absent:/a"], "there is no file or folder absent"),
        (["run", "-v", "src:relative"], "an absolute DST"),
        (["allow", "https://ok.test/"], "error: 'https://ok.test/' is not a rule"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_saved(top, arguments, message):
    said = imagekit(*arguments, env={"SSH_AUTH_SOCK": None}, status=2).stderr
    assert message in said
    assert "dummy-value" not in said
    assert not Store(top / ".git").file.exists()


@pytest.mark.parametrize(
    ("parse", "good", "bad"),
    [
        (
            values.parse_port,
            {
                "80": Port(80),
                "8080:80/tcp": Port(80, on_host=8080),
                "0.0.0.0:80": Port(80, "0.0.0.0"),
                "[::1]:81:80": Port(80, "[::1]", 81),
            },
            ["", "0", "65536", "53/udp", "80-90", "a.test:80", "1:2:3"],
        ),
        (values.parse_memory, {"512M": 2**29, "1.5GiB": 3 * 2**29}, ["", "512", "-1g", "1x"]),
        (values.parse_cpus, {"2": 2, ".5": 0.5}, ["", "0", "nan", "inf", "-1"]),
        (
            values.parse_timeout,
            {"90": 90, "1H30m": 5400, "0.5s": 0.5},
            ["", "0", "m", "1w", "999d"],
        ),
    ],
)
def test_values(parse, good, bad):
    assert {text: parse(text) for text in good} == good
    for text in bad:
        with pytest.raises(InputError):
            parse(text)


def test_a_mount_survives_being_saved(tmp_path):
    (folder := tmp_path / "a:b").mkdir()
    for text, mount in {
        "a:b": Mount(folder, str(folder), read_only=False),
        "a:b:/c:d/:ro": Mount(folder, "/c:d"),
    }.items():
        assert values.parse_mount(text) == values.parse_mount(values.mount_text(mount)) == mount


def test_a_time_zone_is_found_by_its_link_or_in_its_file(tmp_path):
    write(tmp_path, {"zoneinfo/Asia/Tokyo": "", "copy": b"TZif2\0\n\0\nJST-9\n"})
    Path("link").symlink_to("zoneinfo/Asia/Tokyo")
    settings = (":Asia/Tokyo", f":{tmp_path}/link", f"{tmp_path}/copy", f"{tmp_path}/absent")
    assert list(map(host.time_zone, settings)) == ["Asia/Tokyo", "Asia/Tokyo", "JST-9", None]


def test_options_that_were_added_since_an_earlier_time():
    earlier = Options(memory="1g", cpus="1", allow=["a.test"], docker_arg=["--dns", "10.0.0.1"])
    later = Options(cpus="2", allow=["b.test"], docker_arg=["--dns", "10.0.0.2"], ssh_agent=True)
    assert (earlier | later).added_since(earlier) == later
    assert earlier.added_since(earlier) == Options()

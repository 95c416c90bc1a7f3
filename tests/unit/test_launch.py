import csv
import shlex
import socket
import sys
from pathlib import Path

import pytest

from imagekit.container import Mount
from imagekit.engine import Docker, EngineInfo
from imagekit.errors import InputError
from imagekit.launch.environment import looks_secret, read_environment
from imagekit.launch.invocation import Invocation, parse_engine_arguments
from imagekit.launch.mounts import distinct, state_mount, tools_mounts, workspace_mount
from imagekit.launch.options import Options, request_for
from imagekit.launch.run import names_a_registry
from tests.support.commands import imagekit


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("users") / "me"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


def env_file(text, name="keys.env"):
    Path(name).write_text(text)
    return Path(name)


def invocation(files=(), words=(), host=None, **fields):
    environment = read_environment(files, words, host or {})
    defaults = {"extra": [], "path": None, "on_terminal": False}
    return Invocation(["engine"], environment, target=["image"], **{**defaults, **fields})


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("run --tools absent", "--tools absent is not a folder"),
        ("run --host-state claude", "Log in to claude on this host first"),
        ("run --host-state cluade", "Did you mean 'claude'?"),
        ("run --host-state codex:ro", "codex cannot run with a read-only ~/.codex"),
        ("run --workdir project", "give an absolute path"),
        ("run --home-volume ./folder", "It is not a folder"),
        ("run --image=--privileged", "is not an image name"),
        ("run --env PATH", "would hand the host's PATH"),
        ("run --env-file absent.env", "absent.env: cannot be read"),
        ("run --docker-arg debian", "takes an option of the engine"),
        ("exec a/b", "is not a container's name"),
        ("exec name --path bin", "give an absolute path"),
        ("exec name --path /a:/b", "cannot hold a colon"),
    ],
)
def test_bad_input_is_refused_before_any_engine_is_asked(arguments, why):
    assert why in imagekit(*arguments.split(), "--", "true", status=2).stderr


@pytest.mark.parametrize(
    "arguments", ["run -- true", "exec name -- true", "exec . -- true", "allow npm"]
)
def test_a_missing_engine_is_explained(tmp_path, arguments):
    result = imagekit(*arguments.split(), env={"XDG_CONFIG_HOME": tmp_path}, status=1)
    assert "No Docker engine answers" in result.stderr


@pytest.mark.parametrize(
    "workdir",
    ["/", "//usr", "/usr/local/", "/etc/x", "/workspace/../bin", "/opt", "/config", "/tmp"],
)
def test_a_workdir_may_not_cover_the_images_own_folders(workdir):
    with pytest.raises(InputError, match="would cover files that the image needs"):
        workspace_mount(workdir, share_home=False)


@pytest.mark.parametrize("workdir", ["/usr/src/app", "/home/me/a", "/tmp/a", "/opt/a", "/library"])
def test_a_workdir_may_lie_beside_them(workdir, tmp_path):
    assert workspace_mount(f"{workdir}/", share_home=False) == Mount(tmp_path, workdir, False)


def test_the_whole_home_is_shared_only_on_request(home, monkeypatch, tmp_path):
    (tmp_path / "link").symlink_to(home)
    monkeypatch.setenv("HOME", str(tmp_path / "link"))
    for folder in (home, home.parent):
        monkeypatch.chdir(folder)
        with pytest.raises(InputError, match="--share-home"):
            workspace_mount("/workspace", share_home=False)
        assert workspace_mount("/workspace", share_home=True).source == folder


def test_a_current_folder_that_was_removed_is_explained(tmp_path):
    tmp_path.rmdir()
    with pytest.raises(InputError, match="no longer exists"):
        workspace_mount("/workspace", share_home=False)


@pytest.mark.parametrize("name", ["a,readonly", 'a"b', "a: b", "a\nb"])
def test_a_mount_is_one_csv_record(name):
    (fields,) = csv.reader([Mount(Path("/", name), f"/to/{name}", read_only=True).option()])
    assert fields == ["type=bind", f"source=/{name}", f"target=/to/{name}", "readonly"]


def test_tools_are_mounted_once_and_links_that_leave_are_named(tmp_path, capsys):
    (tools := tmp_path / "tools").mkdir()
    (tools / "real").touch()
    links = {"inside": "real", "absolute": tools / "real", "outside": "..", "loop": "loop"}
    for name, target in links.items():
        (tools / name).symlink_to(target)
    assert tools_mounts([Path("tools"), tools]) == [Mount(tools, "/opt/tools/1", read_only=True)]
    assert ": absolute, loop, outside." in capsys.readouterr().err


def test_a_state_folder_that_the_host_moved_is_pointed_out(home, capsys):
    (home / ".codex").mkdir()
    assert state_mount("codex", {"CODEX_HOME": "/elsewhere"}).source == home / ".codex"
    assert "CODEX_HOME is set" in capsys.readouterr().err


def test_two_mounts_cannot_share_a_target(home):
    (home / ".claude").mkdir()
    writable, read_only = state_mount("claude", {}), state_mount("claude-code:ro", {})
    assert distinct([writable, writable]) == [writable]
    with pytest.raises(InputError, match="Two different mounts"):
        distinct([writable, read_only])


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("ANTHROPIC_API_KEY", "x", True),
        ("db_password", "x", True),
        ("AUTHORIZATION", "x", True),
        ("HTTPS_PROXY", "http://user:dummy@proxy", True),
        ("ANYTHING", "sk-dummy", True),
        ("OPENAI_API_KEY_FILE", "dummy", True),
        ("OPENAI_API_KEY_FILE", "/run/secrets/key", False),
        ("GIT_AUTHOR_EMAIL", "me@example.com", False),
        ("PYTHONPATH", "/src", False),
    ],
)
def test_what_looks_secret(name, value, is_secret):
    assert looks_secret(name, value) == is_secret


def test_the_last_mention_of_a_name_wins_and_each_travels_one_way(monkeypatch):
    # pytest makes stdin /dev/null, for which --interactive is left out.
    monkeypatch.setattr("imagekit.launch.invocation._stdin_has_ended", lambda: False)
    files = [env_file("A=1\nB=1\nC=1\nD=1\nA_KEY=1"), env_file("B=2", "later.env")]
    with invocation(files, ["C=3", "D=3", "D", "A_KEY=3"], {"D": "host"}).words() as words:
        hidden = words[words.index("--env-file") + 1]
        assert Path(hidden).read_text() == "A=1\nB=2\nA_KEY=3\n"
    assert shlex.join(words) == f"engine --interactive --env-file {hidden} --env D --env C=3 image"


def test_a_variable_that_the_host_lacks_is_left_out(capsys):
    assert read_environment([env_file("A=file")], ["A"], {}).from_files == {"A": "file"}
    assert "--env A is left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    "word", ["sk-dummy", "A KEY=dummy", "=dummy", "A_KEY=dummy\nB=2", "A_KEY=" + "dummy" * 20_000]
)
def test_a_refusal_never_shows_the_value(word):
    with pytest.raises(InputError) as refusal:
        read_environment([], [word], {})
    assert "dummy" not in str(refusal.value)


def test_a_path_in_a_file_is_a_given_path_and_a_flag_beats_it():
    files = [env_file("PATH=/file")]
    assert read_environment(files, [], {}).hidden_lines() == ""
    assert read_environment(files, [], {}).path == "/file"
    assert read_environment(files, ["PATH=/flag"], {}).path == "/flag"


@pytest.mark.parametrize("path", ["/x:/home/me/bin:/usr/bin", "/x:$PATH", "~/bin"])
def test_the_hosts_path_is_refused_expanded_or_not(path):
    with pytest.raises(InputError, match="Name container folders only"):
        read_environment([], [f"PATH={path}"], {"PATH": "/home/me/bin:/usr/bin"})


def test_the_composed_path_comes_after_the_engines_own_arguments():
    with invocation(extra=["--env=PATH"], path="/composed").words() as words:
        assert words[-4:] == ["--env=PATH", "--env", "PATH=/composed", "image"]


def test_an_engine_argument_is_split_after_its_flag_and_nowhere_else():
    words = parse_engine_arguments(["-v /a b:/c", "--label=a b", "--memory", "4g"])
    assert words == ["-v", "/a b:/c", "--label=a b", "--memory", "4g"]


def test_only_a_name_that_starts_with_a_registry_may_be_pulled():
    assert all(map(names_a_registry, ["example.com/a/b:1", "localhost:5000/a"]))
    assert not any(map(names_a_registry, ["a:1.0", "a.b", "team/a:1.0", "localhost/a"]))


def test_a_variable_that_is_set_to_its_default_moves_no_state(home, capsys):
    (home / ".local/share/opencode").mkdir(parents=True)
    state_mount("opencode", {"XDG_DATA_HOME": f"{home}/.local/share"})
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "value", ["--network none --memory 1g", "--network=none -m 1g", "--init --rm", "-e A=1 -e B=2"]
)
def test_several_options_in_one_engine_argument_are_refused(value):
    with pytest.raises(InputError, match="takes one option"):
        parse_engine_arguments([value])


@pytest.mark.parametrize("value", ["-e OPTS=-a -b", "--health-cmd curl -f x", "-v /a - b:/c"])
def test_a_value_may_hold_dashes(value):
    assert parse_engine_arguments([value]) == value.split(" ", 1)


@pytest.mark.parametrize("platform", ["darwin", "linux"])
def test_docker_desktop_gets_its_own_ssh_socket_and_that_sockets_group(monkeypatch, platform):
    info = EngineInfo("28.0", "amd64", False, True, desktop_vm=True)
    monkeypatch.setattr(Docker, "info", lambda _: info)
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent.sock")
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("agent.sock")
    workspace = Mount(Path.cwd(), "/workspace", read_only=False)
    request = request_for(Docker(), Options(ssh_agent=True), "image", [], workspace, may_pull=False)
    [mount] = request.mounts
    assert mount.source == Path("/run/host-services/ssh-auth.sock")
    assert request.environment.plain == {"SSH_AUTH_SOCK": mount.target, "PGID": "0"}

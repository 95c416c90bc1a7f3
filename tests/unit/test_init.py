import os
import re
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest

from imagekit.engine import EngineInfo
from imagekit.engine.docker import Docker
from imagekit.engine.podman import Podman
from imagekit.host.envfile import read_env_file
from imagekit.init import init
from imagekit.outputs import output_files
from imagekit.spec import Spec, load_spec, parse_spec
from tests.support.commands import imagekit

HOST_STATE = Path("rendered/compose/host-state/.env")
ENV_FILE = Path("rendered/compose/env-file/.env")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    return folder


def test_the_spec_spells_out_the_defaults_and_names_its_schema():
    imagekit("init")
    text = Path("imagekit.yaml").read_text()
    assert load_spec() == Spec()
    assert Path(text.splitlines()[0].removeprefix("# yaml-language-server: $schema=")).is_file()
    imagekit("render", "--check")

    examples = parse_spec(re.sub(r"# (- \{|\w+: [\[{])", r"\1", text).encode())
    assert all((examples.packages, examples.env, examples.labels, examples.agents[-1].pypi))


def test_the_settings_are_this_hosts(home):
    for folder in (".claude", ".codex", ".local/share/opencode"):
        (home / folder).mkdir(parents=True)
    assert "  cd rendered/compose/host-state\n" in imagekit("init").stdout
    common = {"PUID": str(os.getuid()), "PGID": str(os.getgid()), "WORKSPACE": "./workspace"}
    common["COMPOSE_PROJECT_NAME"] = ANY
    assert read_env_file(ENV_FILE) == common
    files = "compose.yaml:codex.yaml:opencode.yaml"
    assert read_env_file(HOST_STATE) == {**common, "COMPOSE_FILE": files}


def test_no_two_examples_or_folders_share_a_container(tmp_path):
    folders = [tmp_path / "one", tmp_path / "two"]
    for folder in folders:
        folder.mkdir()
        imagekit("init", cwd=folder)
    settings = [
        read_env_file(folder / file) for folder in folders for file in (ENV_FILE, HOST_STATE)
    ]
    assert len({each["COMPOSE_PROJECT_NAME"] for each in settings}) == 4


def test_on_macos_a_state_folder_is_not_taken_for_a_login(home, monkeypatch):
    (home / ".claude").mkdir()
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(Docker, "info", lambda _: EngineInfo("28.0", "arm64", False, True))
    started = init(Docker())
    assert "claude setup-token" in started.advice
    assert "cd rendered/compose/env-file" in started.commands


def test_without_the_primary_folder_it_leads_to_keys(home):
    said = imagekit("init").stdout
    assert "There is no ~/.claude" in said
    assert "  cd rendered/compose/env-file\n" in said
    assert "COMPOSE_FILE" not in read_env_file(HOST_STATE)
    assert not list(home.iterdir())


def test_nothing_is_overwritten(home):
    mine = {Path("imagekit.yaml"): "agents: [codex]\n", ENV_FILE: "PUID=7\n"}
    ENV_FILE.parent.mkdir(parents=True)
    for path, text in mine.items():
        path.write_text(text)
    Path("code").mkdir()
    result = imagekit("init", "--workspace=code")
    for path, text in mine.items():
        assert path.read_text() == text
        assert f"Kept {path}" in result.stdout
    assert f"not applied to {ENV_FILE}" in result.stderr
    assert read_env_file(HOST_STATE)["WORKSPACE"] == str(Path("code").resolve())
    assert result.stdout.endswith("docker compose exec agents codex\n")


def test_keys_that_exist_are_not_to_be_replaced():
    imagekit("init")
    ENV_FILE.with_name("agents.env").write_text("A=1\n")
    assert "agents.env.example" not in imagekit("init").stdout


def test_a_workspace_that_holds_secrets_or_is_absent_is_refused(home):
    for workspace, cause in ((".", "agents.env"), (home, ".claude"), ("absent", "not a folder")):
        assert cause in imagekit("init", "--workspace", workspace, status=2).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["imagekit.yaml", "imagekit.yml"])
def test_a_bad_spec_stops_it_before_it_writes(name):
    Path(name).write_text("agnets: []\n")
    imagekit("init", status=2)
    assert list(Path().iterdir()) == [Path(name)]


def test_a_rootless_engine_gets_the_id_0(monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 501)
    monkeypatch.setattr(Docker, "info", lambda _: EngineInfo("28.0", "amd64", True, True))
    init(Docker())
    assert read_env_file(ENV_FILE)["PUID"] == "0"


def test_rootless_podman_gets_keep_id_as_run_does(monkeypatch):
    monkeypatch.setattr(Podman, "info", lambda _: EngineInfo("5.0", "amd64", True, False))
    init(Podman())
    _, keep_id = Podman().user_options()
    for file in (ENV_FILE, HOST_STATE):
        settings = read_env_file(file)
        _, overlay = settings["COMPOSE_FILE"].split(":")
        assert f"userns_mode: {keep_id}\n" in (file.parent / overlay).read_text()
        assert (settings["PUID"], settings["PGID"]) == ("1000", "1000")


def test_docker_desktop_for_linux_gets_the_id_0_and_no_warning(monkeypatch, capsys):
    monkeypatch.setattr(os, "getuid", lambda: 501)
    monkeypatch.setattr(sys, "platform", "linux")
    info = EngineInfo("28.0", "amd64", False, True, desktop_vm=True)
    monkeypatch.setattr(Docker, "info", lambda _: info)
    init(Docker())
    assert read_env_file(ENV_FILE)["PUID"] == "0"
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("agents", "example", "folders"),
    [
        ("[codex]", "host-state", ["~/.codex"]),
        ("[gemini, codex]", "host-state", ["~/.codex", "~/.gemini"]),
        ("[]", "env-file", []),
    ],
)
def test_only_the_folders_of_agents_in_the_image_are_mounted(home, agents, example, folders):
    for folder in (".claude", ".codex", ".gemini"):
        (home / folder).mkdir()
    Path("imagekit.yaml").write_text(f"agents: {agents}\n")
    assert f"  cd rendered/compose/{example}\n" in imagekit("init").stdout
    assert mounted_logins(example) == folders


def mounted_logins(example):
    folder = Path("rendered/compose", example)
    files = read_env_file(folder / ".env").get("COMPOSE_FILE", "compose.yaml").split(":")
    text = "".join((folder / file).read_text() for file in files)
    return sorted(re.findall(r"source: (~.*)", text))


@pytest.mark.parametrize(
    ("before", "after", "folders"),
    [
        ("[claude, codex, gemini]", "[codex, gemini]", ["~/.codex", "~/.gemini"]),
        ("[codex]", "[codex, claude]", ["~/.claude", "~/.codex"]),
        ("[gemini]", "[codex, gemini]", ["~/.codex", "~/.gemini"]),
    ],
)
def test_the_settings_outlast_a_change_of_the_agents(home, before, after, folders):
    for folder in (".claude", ".codex", ".gemini"):
        (home / folder).mkdir()
    for agents, command in ((before, "init"), (after, "render")):
        Path("imagekit.yaml").write_text(f"agents: {agents}\n")
        imagekit(command)
    assert mounted_logins("host-state") == folders


def test_custom_agents_get_no_other_agents_login():
    spec = parse_spec(b"agents: [{name: llm, pypi: llm}]")
    files = output_files(spec)
    assert b"source: ~" not in files["compose/host-state/compose.yaml"].content
    assert b"source: ~/.claude" in files["compose/host-state/claude.yaml"].content

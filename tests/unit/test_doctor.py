"""The command with no engine, and its judgement of engines, env files and credentials."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from imagekit import catalogue
from imagekit.container import Ids
from imagekit.doctor.credentials import check_credentials
from imagekit.doctor.engine import check_engine
from imagekit.doctor.env_file import check_env_file
from imagekit.engine import EngineInfo
from imagekit.engine.docker import Docker
from imagekit.host.envfile import read_entries
from tests.support.commands import imagekit, write_script
from tests.support.host_programs import MACH_O, write_binary


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(sys, "platform", "linux")
    for agent in catalogue.agents().values():
        for name in filter(None, (*agent.keys, agent.state.moved_by)):
            monkeypatch.delenv(name, raising=False)
    return tmp_path


def env_file(folder, text, mode=0o600):
    path = write_script(folder / "agents.env", text)
    path.chmod(mode)
    return path


def test_with_no_engine_the_other_checks_still_run(home):
    write_binary(home / "agents/claude", MACH_O)
    arguments = ("doctor", "--agents-dir=agents", f"--env-file={env_file(home, 'A=1')}")
    report = json.loads(imagekit(*arguments, "--json", status=1).stdout)
    levels = {(found["check"], found["level"]) for found in report["findings"]}
    assert report["passed"] is False
    assert levels >= {("engine", "error"), ("agents-dir", "error"), ("env-file", "ok")}
    assert imagekit(*arguments, status=1).stdout.endswith("2 errors, 0 warnings.\n")


@pytest.mark.parametrize("flag", ["--agents-dir", "--env-file"])
def test_a_missing_input_is_bad_usage(flag):
    result = imagekit("doctor", flag, "absent", status=2)
    assert "absent" in result.stderr
    assert not result.stdout


def test_control_characters_in_a_file_name_are_escaped(home):
    write_binary(home / "agents/\x1b[2J", MACH_O)
    assert "\\x1b[2J: cannot run" in imagekit("doctor", "--agents-dir=agents", status=1).stdout


@pytest.mark.parametrize("output", [(), ("--json",)])
def test_no_secret_is_printed(home, output):
    lines = ["HUSH1", "HUSH2==", "OPENAI_API_KEY=HUSH$X", "export B='HUSH'", "OPENAI_KEY=HUSH x"]
    write_script(home / ".codex/auth.json", "HUSH")
    path = env_file(home, "\n".join([*lines, 'C="HUSH']))
    result = imagekit("doctor", f"--env-file={path}", *output, status=1)
    assert "agents.env:6" in result.stdout
    assert "HUSH" not in result.stdout + result.stderr


def test_podman_is_asked_for_no_buildx(home):
    info = {"version": {"Version": "4.3.1"}, "host": {"arch": "amd64", "security": {"rootless": 1}}}
    podman = f"#!/bin/sh\n[ $1 = info ] && echo '{json.dumps(info)}'\n"
    write_script(home / "bin/podman", podman)
    text = imagekit("doctor", env={"IMAGEKIT_ENGINE": "podman"}).stdout
    assert "podman: 4.3.1" in text
    assert "--userns keep-id:uid=1000,gid=1000" in text
    assert "PUID=0" not in text
    assert "buildx" not in text


class Versions(Docker):
    def __init__(self, engine="28.5.1", buildx="v0.29.1", compose="v5.0.1", containerd=True):
        self.described = EngineInfo(engine, "amd64", False, containerd)
        self.plugins = {"buildx": buildx, "compose": compose}

    def info(self):
        return self.described

    def attempt(self, plugin, *_):
        version = self.plugins[plugin]
        return subprocess.CompletedProcess([], int(not version), f"{plugin} version {version}")


@pytest.mark.parametrize(
    ("engine", "expected"),
    [
        (Versions(), {}),
        (Versions("25.0.0", "0.13.1+ds1", "2.26.1-4"), {}),
        (Versions(engine="24.0.9"), {"docker": "error"}),
        (Versions(buildx="v0.9.1"), {"buildx": "warning"}),
        (Versions(buildx="", compose=""), {"buildx": "error", "compose": "error"}),
        (Versions(compose="v2.3.3"), {"compose": "error"}),
        (Versions(buildx="v0.0.0+unknown", compose="dev"), {"buildx": "note", "compose": "note"}),
        (Versions(containerd=False), {"image store": "note"}),
    ],
)
def test_engine_versions(home, engine, expected):
    write_script(home / "bin/docker", "")
    found = [finding for finding in check_engine(engine)[1] if finding.level != "ok"]
    assert {finding.subject: finding.level for finding in found} == expected
    assert all(finding.fix for finding in found)


def test_a_plugin_with_no_version_is_said_to_have_an_unknown_one(home):
    write_script(home / "bin/docker", "")
    _, findings = check_engine(Versions(buildx="v0.0.0+unknown", compose="dev"))
    unknown = [found.subject for found in findings if "version is unknown" in found.message]
    assert unknown == ["buildx", "compose"]


@pytest.mark.parametrize(
    ("text", "level", "words"),
    [
        ("\ufeff# keys\r\n\r\nOPENAI_API_KEY=a#b\r\nANTHROPIC_API_BASE=x\r\n", "ok", "alike"),
        ("OPENAI_API_KEY=a$b", "error", "expands"),
        ("OPENAI_API_KEY=${MINE}", "warning", "expands"),
        ("OPENAI_API_KEY='a$b'", "note", "needs these quotes"),
        ("OPENAI_API_KEY=\u201ca\u201d", "error", "curly quote"),
        ("OPENAI_API_KEY=", "warning", "empty, and so unset: OPENAI_API_KEY"),
        ("OPENAI_API_KEY=\nGEMINI_API_KEY=a", "note", "empty"),
        ("OPENAI_API_KEY", "warning", "this host's variable"),
        ("ANTROPIC_API_KEY=a", "warning", "close to ANTHROPIC_API_KEY"),
        ("gemini_api_key=a", "warning", "close to GEMINI_API_KEY"),
        ("OPENAI_KEY=a", "warning", "close to OPENAI_API_KEY"),
        ("A=1\nA=2", "warning", "line 2 sets the name again"),
        ("OPENAI_API_KEY=a\nOPENAI_API_KEY_FILE=/k", "error", "refuses to start"),
        ("# keys\n", "warning", "sets no variable"),
        ("PUID=501", "warning", "override"),
        ('A="open', "error", "cannot be read"),
    ],
)
def test_env_files(home, text, level, words):
    path = env_file(home, text)
    (finding,) = check_env_file(path, read_entries(path))
    assert finding.level == level
    assert words in finding.message


def test_an_env_file_that_others_can_read(home):
    path = env_file(home, "A=1", 0o640)
    (finding,) = check_env_file(path, read_entries(path))
    assert finding.fix == f"Run: chmod 600 {path}"


@pytest.mark.parametrize(
    ("agent", "keys", "has_login", "level", "words"),
    [
        ("claude", [], False, "note", "has no key"),
        ("claude", [], True, "ok", "uses the login"),
        ("claude", ["ANTHROPIC_API_KEY_FILE"], False, "ok", "uses ANTHROPIC_API_KEY."),
        ("claude", ["ANTHROPIC_API_KEY"], True, "warning", "outranks the login"),
        ("claude", ["CLAUDE_CODE_OAUTH_TOKEN"], True, "ok", "uses CLAUDE_CODE_OAUTH_TOKEN"),
        ("claude", ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"], False, "warning", "outranks"),
        ("codex", ["OPENAI_API_KEY"], True, "ok", "uses the login"),
        ("codex", ["OPENAI_API_KEY"], False, "ok", "uses OPENAI_API_KEY"),
        ("codex", ["OPENAI_API_KEY", "CODEX_API_KEY"], True, "warning", "uses CODEX_API_KEY"),
        ("opencode", ["ANTHROPIC_API_KEY"], True, "ok", "uses the login"),
    ],
)
def test_which_credential_is_used(home, agent, keys, has_login, level, words):
    if has_login:
        write_script(home / catalogue.agents()[agent].state.credential_file, "{}")
    (finding,) = check_credentials([agent], dict.fromkeys(keys, "dummy"))
    assert finding.level == level
    assert words in finding.message


def test_a_login_made_in_the_browser_outranks_a_key(home):
    write_script(home / ".gemini/oauth_creds.json", "{}")
    (alone,) = check_credentials(["gemini"], {})
    (with_key,) = check_credentials(["gemini"], {"GEMINI_API_KEY": "dummy"})
    assert (alone.level, with_key.level) == ("ok", "warning")
    assert "uses the login in ~/.gemini/oauth_creds.json" in alone.message
    assert "and not GEMINI_API_KEY" in with_key.message


def test_a_macos_login_is_in_the_keychain(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    claude, codex = check_credentials(["claude", "codex"], {})
    assert (claude.level, codex.level) == ("warning", "note")
    assert "`claude setup-token`" in claude.fix


def test_state_that_a_variable_moves(home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / ".local/share"))
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    findings = check_credentials(["claude", "codex", "opencode"], {"CLAUDE_CONFIG_DIR": "/x"})
    assert [found.subject for found in findings if found.level == "warning"] == ["claude", "codex"]


@pytest.mark.parametrize(
    ("platform", "kernel", "ids", "subjects"),
    [
        ("linux", "6.10.14-linuxkit", (0, 0), {"ids", "SSH agent"}),
        ("darwin", "6.10.14-linuxkit", (501, 20), {"SSH agent"}),
        ("linux", "6.6.87.2-microsoft-standard-WSL2", (501, 20), set()),
    ],
)
def test_docker_desktop(home, monkeypatch, platform, kernel, ids, subjects):
    write_script(home / "bin/docker", "#!/bin/sh\necho 99.0.0\n")
    report = {"ServerVersion": "28.5.1", "Architecture": "x86_64", "KernelVersion": kernel}
    report |= {"OperatingSystem": "Docker Desktop", "DriverStatus": "io.containerd.snapshotter.v1"}
    monkeypatch.setattr(Docker, "_api", lambda _: nullcontext(SimpleNamespace(info=lambda: report)))
    monkeypatch.setattr(os, "getuid", lambda: 501)
    monkeypatch.setattr(os, "getgid", lambda: 20)
    monkeypatch.setattr(sys, "platform", platform)
    assert Docker().host_ids() == Ids(*ids)
    assert {found.subject for found in check_engine(Docker())[1] if found.level != "ok"} == subjects

"""Two commands at once, on the files that they share."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from imagekit import flock
from imagekit.buildlog import run_build
from imagekit.engine import BuildRequest, Docker, EngineInfo
from imagekit.engine.base import locked_repository
from imagekit.files import write_whole
from imagekit.folder import FILE_LIST, drift, text_file, write_folder
from imagekit.init import init
from imagekit.lock.format import read_lock
from imagekit.lock.plan import Upgrade
from imagekit.lock.update import changes
from imagekit.project import Project
from imagekit.site import Site
from tests.support.containers import wait_until


def files_of(owner):
    names = [f"{kind}/{number}" for kind in ("shared", owner) for number in range(50)]
    return {name: text_file(owner) for name in names}


def test_a_folder_is_always_wholly_one_commands(tmp_path):
    a, b = files_of("a"), files_of("b")
    write_folder(tmp_path, b)
    whole = ([], drift(tmp_path, a))
    with ThreadPoolExecutor(3) as pool:
        for _ in range(10):
            writes = [pool.submit(write_folder, tmp_path, files) for files in (a, b)]
            assert drift(tmp_path, a) in whole
            for write in writes:
                write.result()
            found = {str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*")}
            assert found == set((tmp_path / FILE_LIST).read_text().split())
            assert found in (a.keys(), b.keys())


@pytest.mark.parametrize("upgrade", [Upgrade(only_add=True), None], ids=["build", "lock"])
def test_two_specs_that_share_a_lock_lose_no_entry(tmp_path, upgrade):
    projects = []
    for agent in ("codex", "gemini"):
        (tmp_path / f"{agent}.yaml").write_text(f"agents: [{agent}]")
        projects.append(Project.load(tmp_path / f"{agent}.yaml"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: each.relock(None, upgrade, agents_only=True), projects))
    assert read_lock(tmp_path / "imagekit.lock").agents.keys() == {"codex", "gemini"}
    assert len(list(tmp_path.iterdir())) == 3


def test_a_lock_does_not_report_what_another_command_wrote_meanwhile(tmp_path):
    (tmp_path / "imagekit.yaml").write_text("agents: [codex]")
    loaded = [Project.load(tmp_path / "imagekit.yaml") for _ in range(2)]
    first, second = (each.relock(None, agents_only=True) for each in loaded)
    assert len(changes(first.former_lock, first.lock)) == 1
    assert changes(second.former_lock, second.lock) == []


def test_a_lock_says_that_it_keeps_another_commands_entry(tmp_path, capsys):
    for agent in ("codex", "gemini"):
        (tmp_path / f"{agent}.yaml").write_text(f"agents: [{agent}]")
    for project in [Project.load(tmp_path / f"{agent}.yaml") for agent in ("codex", "gemini")]:
        project.relock(None, agents_only=True)
    assert "has codex, but the spec does not. Another command wrote" in capsys.readouterr().err
    again = Project.load(tmp_path / "gemini.yaml").relock(None, agents_only=True)
    assert (again.lock.agents.keys(), capsys.readouterr().err) == ({"gemini"}, "")


def test_of_two_inits_one_writes_and_the_other_keeps(tmp_path, monkeypatch):
    both_looked = threading.Barrier(2)

    def write_late(*arguments):
        with suppress(threading.BrokenBarrierError):
            both_looked.wait(1)
        write_whole(*arguments)

    monkeypatch.setattr(Docker, "info", lambda _: EngineInfo("26", "amd64", False, True))
    monkeypatch.setattr("imagekit.init.write_whole", write_late)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(init, [Docker(), Docker()]))
    assert sorted(len(result.written) for result in results) == [0, 4]


@pytest.fixture
def waiting(tmp_path, monkeypatch):
    """A semaphore that is released each time that a command starts to wait for a lock."""
    semaphore = threading.Semaphore(0)
    monkeypatch.setattr(flock, "_SHARED_FOLDER", tmp_path)
    monkeypatch.setattr(flock, "_SILENT_SECONDS", 0)
    monkeypatch.setattr(flock, "note", lambda _: semaphore.release())
    return semaphore


def test_init_renders_the_spec_as_it_is_when_its_turn_comes(waiting, monkeypatch):
    monkeypatch.setattr(Docker, "info", lambda _: EngineInfo("26", "amd64", False, True))
    with ThreadPoolExecutor() as pool, flock.locked_path(Path()):
        pool.submit(init, Docker())
        assert waiting.acquire(timeout=30)
        Path("imagekit.yaml").write_text("agents: [codex]")
    assert drift(Path("rendered"), Project.load().render()) == []


def test_later_builds_do_not_overtake_one_that_waits_to_run_alone(waiting):
    """Otherwise a machine whose builds overlap would never get to a --refresh."""
    started, may_end = [], threading.Event()

    class Engine:
        def build(self, request, *_, **__):
            started.append(request.tags[0])
            waiting.release()
            return may_end.wait(30)

    with ThreadPoolExecutor() as pool:
        for tag in ("first", "alone", "later"):
            request = BuildRequest(Path(), Site(), [tag], no_cache=tag == "alone")
            pool.submit(run_build, Engine(), request)
            assert waiting.acquire(timeout=30)
        may_end.set()
    assert started == ["first", "alone", "later"]


def test_two_spellings_of_one_repository_share_a_lock(waiting):
    def lock_the_other():
        with locked_repository("docker.io/library/imagekit-test-spelt:two"):
            pass

    with ThreadPoolExecutor() as pool, locked_repository("imagekit-test-spelt:one"):
        pool.submit(lock_the_other)
        assert waiting.acquire(timeout=30)


def python(program, **options):
    return subprocess.Popen([sys.executable, "-c", program], text=True, **options)


def test_reapers_act_from_the_inside_out_when_their_command_is_killed():
    program = """
import os
from imagekit.engine.reaper import reaping, run_command
with reaping(run_command("sh", "-c", "echo volume >>log")):
    with reaping(run_command("sh", "-c", "echo cancelled >>log")) as reaper:
        reaper.is_cancelled = True
    with reaping(run_command("sh", "-c", "sleep 0.3; echo container >>log")):
        os.killpg(0, 9)
"""
    Path("log").touch()
    assert python(program, start_new_session=True).wait() == -9
    wait_until(lambda: "volume" in Path("log").read_text(), "the last reaper")
    assert Path("log").read_text().split() == ["container", "volume"]


def test_the_next_command_removes_an_abandoned_folder_and_no_other(tmp_path):
    program = """
from imagekit.engine.scratch import scratch_folder
with scratch_folder("login") as folder:
    (folder / "config.json").touch()
    print(folder, flush=True)
    input()
"""
    abandoned, users = tmp_path / "imagekit-login-old.scratch", tmp_path / "imagekit-notes"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    options = {**pipes, "env": {**os.environ, "TMPDIR": str(tmp_path)}}
    with python(program, **options) as running:
        in_use = Path(running.stdout.readline().strip())
        for folder in (abandoned, users):
            folder.mkdir()
            (folder / "config.json").touch()
        python(program, **options).communicate("\n")
        assert set(tmp_path.iterdir()) == {in_use, users}
        running.communicate("\n")
    assert list(tmp_path.iterdir()) == [users]


def test_any_user_can_take_a_lock_that_another_made(tmp_path):
    program = f"""
import pathlib
from imagekit import flock
flock._SHARED_FOLDER = pathlib.Path({str(tmp_path)!r})
with flock.locked_name("a repository"):
    pass
"""
    assert python(program, umask=0o077).wait() == 0
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o444]

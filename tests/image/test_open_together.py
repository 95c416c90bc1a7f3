"""Many `open`s at once, and what is left when they are killed."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from imagekit.verify.turn.mock_provider import Script
from tests.support.commands import docker
from tests.support.containers import wait_until
from tests.support.interleaving import docker_with
from tests.support.opening import (
    IDENTITY,
    changed,
    containers_in,
    existing,
    host_that_opens,
    own_volumes,
)
from tests.support.registry import free_port
from tests.support.repositories import add_worktree, git
from tests.support.turns import shell_calls

WAIT = ("sh", "-c", "echo ready; exec sleep 600")


@pytest.fixture
def host(slim, gateway_image, outside, tmp_path):
    yield host_that_opens(slim, tmp_path, outside)
    # These tests kill reapers, so one that fails may leave sidecars.
    for top in filter(containers_in, tmp_path.iterdir()):
        docker("rm", "--force", *containers_in(top), status=None)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_each_worktree_commits_its_own_work_and_keeps_its_own_conversation(
    full_behind_gateway, outside, tmp_path, count
):
    host = host_that_opens(full_behind_gateway, tmp_path, outside)
    host.env["ANTHROPIC_API_KEY"] = "dummy"
    tops = [add_worktree(host.project, tmp_path / f"tree-{n}") for n in range(count)]
    # Each waits until all are running, so that they do overlap and the test sees their volumes.
    work = "touch here; until [ -e go ]; do sleep 0.2; done; git add here; git commit -m $PWD"
    calls = shell_calls("claude", work)
    calls[0]["arguments"]["timeout"] = 600_000

    def turn(top, word, *options):
        prompt = f"{word}-of-{top.name}."
        return host.launch("claude", "--allowedTools=Bash", *options, "-p", prompt, cwd=top)

    with outside.mock_provider(Script("Done.", calls)) as requests, ThreadPoolExecutor(10) as pool:
        turns = [pool.submit(turn, top, "task") for top in tops]
        try:
            for top, each in zip(tops, turns, strict=True):
                wait_until(lambda t=top, e=each: (t / "here").exists() or e.done(), "an agent", 600)
                assert not each.done(), each.result()
            volumes = {name for top in tops for name in own_volumes(top)}
            networks = {name for top in tops for name in _networks_of(containers_in(top))}
        finally:
            for top in tops:
                (top / "go").touch()
        assert [each.result().stdout for each in turns] == ["Done.\n"] * count
        list(pool.map(lambda top: turn(top, "more", "--continue"), tops))
        bodies = [request["body"] for request in requests()]

    for top in tops:
        assert git(top, "log", "--format=%s %an <%ae>", "main..") == f"{top} {IDENTITY}"
        continued = [body for body in bodies if f"more-of-{top.name}." in body][-1]
        assert [each for each in tops if f"task-of-{each.name}." in continued] == [top]
        assert containers_in(top) == []
    assert len(volumes) == count
    assert existing(volumes) == set()
    assert networks == {"none", *outside.networks}


def _networks_of(containers):
    reports = json.loads(docker("inspect", *containers).stdout)
    return [name for report in reports for name in report["NetworkSettings"]["Networks"]]


def kill_every_process(mark):
    """Those of the one launch that this test gave the variable MARK. All stop before any dies."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"MARK={mark}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found.add(int(process.name))
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in found:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


def test_after_a_sigkill_the_reapers_or_else_the_next_command_clear_up(host, tmp_path):
    tops = [add_worktree(host.project, tmp_path / name) for name in ("one", "all", "alive")]
    with ExitStack() as stack:
        one, whole, alive = (
            stack.enter_context(
                changed(host, project=top).started(*options, *WAIT, before=("env", f"MARK={top}"))
            )
            for top, options in zip(tops, ([], ["--patch=out.diff"], []), strict=True)
        )
        volumes = [own_volumes(top) for top in tops]
        one.kill()
        kill_every_process(tops[1])
        whole.wait()
        wait_until(lambda: not containers_in(tops[0]) and not existing(volumes[0]), "the reapers")
        assert len(containers_in(tops[1])) == 3

        assert "a killed command left" in host.launch("true").stderr
        assert (containers_in(tops[1]), existing(volumes[1])) == ([], set())
        assert len(containers_in(tops[2])) == 3
        alive.terminate()
        alive.wait(120)
    wait_until(lambda: not list(host.home.glob(".cache/imagekit/launches/*/*")), "the records")


def test_a_detached_container_is_found_by_exec_and_outlasts_a_sweep(host, tmp_path):
    top = host.project
    linked = add_worktree(top, tmp_path / "linked")
    execute = changed(host, arguments=("exec", "."))
    with host.started("-eWHERE=main", *WAIT):
        assert "No container is running" in execute.launch("true", cwd=linked, status=1).stderr
        detached = changed(host, project=linked)
        detached.env = {**host.env, "MARK": str(linked)}
        with detached.terminal("-eWHERE=linked", *WAIT) as screen:
            screen.wait_for("ready")
            screen.press("\x1e\x1e")
            screen.child.wait()
            assert execute.sh("echo $WHERE $PWD", cwd=top / "src") == f"main {top}/src"
            # By now, a reaper that does not wait for the container has acted.
            kill_every_process(linked)
    host.launch("true")
    assert execute.sh("echo $WHERE; git config user.name", cwd=linked) == "linked\nAda Host"

    volumes = own_volumes(linked)
    execute.launch("kill", "1", cwd=linked, status=None)
    wait_until(lambda: len(containers_in(linked)) == 2, "the command's end")
    host.launch("true")
    assert (containers_in(linked), existing(volumes)) == ([], set())


@pytest.mark.slow
def test_allow_succeeds_though_a_gateway_is_being_removed(host, tmp_path):
    """The engine lists such a gateway as running for a moment after it has killed its processes."""
    with host.started(*WAIT):
        once = 'test -e killed || { touch killed; exit 137; }; docker rm --force "$2"'
        env = docker_with(tmp_path, "exec", before=once)
        changed(host, arguments=("allow",)).launch("ok.test", env=env)
        assert (host.project / "killed").exists()


def test_nothing_takes_the_place_of_a_guarded_folder_that_was_removed_meanwhile(slim, tmp_path):
    host = host_that_opens(slim, tmp_path)
    (guarded := host.project / ".devcontainer").mkdir()
    env = docker_with(tmp_path, "volume inspect", before=f"rmdir {guarded}")
    assert "does not exist" in host.launch("true", env=env, status=125).stderr
    assert not guarded.exists()


def test_exec_says_when_it_enters_a_copy(slim, tmp_path):
    host = host_that_opens(slim, tmp_path)
    execute, wait = changed(host, arguments=("exec",)), ("sh", "-c", "echo ready; read _")
    with host.started("--patch", tmp_path / "out.diff", *wait) as on_copy:
        assert "works on a copy" in execute.launch(".", "true").stderr
        with host.started(*wait) as in_place:
            listed = execute.launch(".", "true", status=1).stderr
            in_place.communicate("\n")
        [name] = re.findall(r"(\w+) \(on a copy\)", listed)
        assert "works on a copy" in execute.launch(name, "true").stderr
        on_copy.communicate("\n")


def test_a_port_that_another_open_has_is_named_as_the_cause(host):
    with host.started(port := f"--publish={free_port()}:3000", *WAIT):
        refused = host.launch(port, "true", status=1).stderr
    assert "A port to publish is taken" in refused
    assert "a saved --publish" in refused


def test_mounts_that_clash_are_not_saved(host):
    (host.home / ".claude").mkdir()
    host.launch("--save", "--host-state=claude", "true")
    clash = f"--mount={host.project}/src:/config/agents/.claude"
    refusal = host.launch("--save", clash, "true", status=2).stderr
    assert "Two different mounts" in refusal
    assert "--forget drops this project's saved options: --host-state" in refusal
    host.launch("true")

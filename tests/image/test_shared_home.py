"""Several containers on one home volume, and a start that is stopped halfway."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.commands import docker, write_script
from tests.support.containers import HARDENED, HOME, wait_until

READY = "/usr/local/lib/imagekit/ready"


def as_agent(container, script, *options, **expectations):
    command = ("as-agent", "sh", "-ec", script)
    return docker("exec", *options, container, *command, **expectations).stdout.strip()


def is_running(container):
    return docker("inspect", "-f", "{{.State.Running}}", container).stdout == "true\n"


def assert_refused(slim, *options, folder=HOME, owner=5000):
    result = slim.run("-e=PUID=6000", *options, command=["echo", "ran"], status=1)
    assert f"{folder} is in use as uid {owner}" in result.stderr
    assert f"PUID={owner}" in result.stderr
    assert result.stdout == ""


def test_no_start_relies_on_the_exit_status_of_a_process_substitution(slim, containers_of):
    """bash 5.2 loses it at times on a busy machine, and `wait` gives -1. Here it always does."""
    losing = 'wait() { builtin wait "$@" || true; return 255; }'
    busy = containers_of(slim.derive(f"RUN echo '{losing}' >>/usr/local/lib/imagekit/common.sh"))
    home = f"-v={busy.volume()}:{HOME}"
    first = busy.start("-e=PUID=5000", home)
    assert_refused(busy, home)
    assert as_agent(first, f"touch {HOME}/file; find {HOME} ! -uid 5000") == ""


@pytest.mark.parametrize("target", [HOME, f"{HOME}/.codex"])
@pytest.mark.parametrize("mode", ["755", "700"])
def test_another_puid_is_refused_until_the_first_container_stops(slim, target, mode):
    options = [f"-v={slim.volume()}:{target}", "--security-opt=no-new-privileges", *HARDENED]
    first = slim.start("-e=PUID=5000", *options)
    as_agent(first, f"cd {target}; mkdir -p a/b; chmod {mode} .")
    assert_refused(slim, *options, folder=target)
    assert as_agent(first, f"cd {target}; touch file; find . ! -uid 5000") == ""

    docker("stop", first)
    assert slim.sh(f"find {target} ! -uid 6000", "-e=PUID=6000", *options) == ""


def test_a_home_that_was_never_written_to_is_protected_and_shared(slim):
    """Docker gives an empty volume the owner of the image's folder each time it mounts it."""
    home = f"-v={slim.volume()}:{HOME}"
    first = slim.start("-e=PUID=5000", home)
    assert_refused(slim, home)
    assert slim.sh("stat -c %u ~", "-e=PUID=5000", home) == "5000"
    assert as_agent(first, "stat -c %u ~") == "5000"


def test_two_containers_of_root_share_a_home_that_was_never_written_to(slim):
    options = ("-e=PUID=0", "-e=PGID=0", f"-v={slim.volume()}:{HOME}", *HARDENED)
    first = slim.start(*options)
    assert slim.sh("stat -c %u ~", *options) == "0"
    assert as_agent(first, "touch ~/file; stat -c %u ~") == "0"


def test_a_refused_container_leaves_the_parents_of_its_mounts_alone(slim):
    home = f"-v={slim.volume()}:{HOME}"
    first = slim.start("-e=PUID=5000", home)
    as_agent(first, "mkdir -p ~/.local/share/opencode")
    assert_refused(slim, home, f"--tmpfs={HOME}/.local/share/opencode")
    assert as_agent(first, "find ~ ! -uid 5000") == ""


@pytest.mark.parametrize(
    "options", [["--user=5000:5000", "--cap-drop=ALL"], ["-e=PUID=5000", "--init"]], ids=str
)
def test_a_container_is_protected_however_it_was_started(slim, options):
    home = f"-v={slim.volume()}:{HOME}"
    slim.sh("touch ~/file", "-e=PUID=5000", home)
    slim.start(*options, home)
    assert_refused(slim, home)


def test_the_same_puid_shares_a_home_and_never_takes_its_private_folders(slim):
    options = [f"-v={slim.volume()}:{HOME}", "-e=PUID=5000", *HARDENED]
    first = slim.start(*options)
    changed_at = as_agent(first, "mkdir -m 700 ~/.ssh; stat -c %z ~/.ssh")
    docker("exec", "--privileged", first, "mkdir", f"{HOME}/.made-by-root")
    printed = slim.sh("stat -c %u ~/.made-by-root; stat -c %z ~/.ssh", *options)
    assert printed == f"5000\n{changed_at}"


@pytest.mark.parametrize(
    ("uids", "survivors"), [((5000, 5000, 5000), 3), ((5000, 6000, 7000), 1)], ids=str
)
def test_simultaneous_starts(slim, uids, survivors):
    options = [f"-v={slim.volume()}:{HOME}", *HARDENED]
    slim.sh("cd; seq 10000 | xargs touch", *options)

    def start(uid):
        name = slim.start(f"-e=PUID={uid}", *options, wait=False)
        wait_until(
            lambda: not docker("exec", name, READY, status=None).returncode or not is_running(name),
            "the start or the refusal",
        )
        return name

    with ThreadPoolExecutor() as pool:
        containers = list(pool.map(start, uids))
    running = list(filter(is_running, containers))
    assert len(running) == survivors
    for name in containers:
        if name in running:
            assert as_agent(name, "touch ~/1; find ~ ! -user agent") == ""
        else:
            assert f"{HOME} is in use" in docker("logs", name).stderr


def test_an_exec_with_another_puid_does_not_take_the_home(slim):
    """A container that skips the entrypoint is never ready, so each exec runs the set-up."""
    options = ["--entrypoint=/bin/sleep", "-e=PUID=5000", f"-v={slim.volume()}:{HOME}"]
    container = slim.start(*options, command=["infinity"], wait=False)
    docker("exec", "-d", container, "as-agent", "sh", "-c", "touch ~/up; exec sleep infinity")
    is_up = ("exec", container, "test", "-e", f"{HOME}/up")
    wait_until(lambda: docker(*is_up, status=None).returncode == 0, "the first exec")

    result = docker("exec", "-e=PUID=6000", container, "as-agent", "true", status=1)
    assert f"{HOME} is in use as uid 5000" in result.stderr
    assert docker("exec", container, "id", "-u", "agent").stdout == "5000\n"
    assert as_agent(container, "find ~ ! -uid 5000") == ""


def test_the_command_inherits_neither_the_lock_nor_a_variable(slim):
    script = "ls /proc/$$/fd; env | grep ^kit_ || true"
    assert slim.sh(script, f"-v={slim.volume()}:{HOME}").split() == ["0", "1", "2"]


def assert_stops_on_sigterm(container):
    docker("stop", "--time=20", container)
    assert docker("wait", container).stdout == "143\n"


def test_a_walk_stops_on_sigterm_and_the_next_start_finishes_it(slim, tmp_path):
    options = [f"-v={slim.volume()}:{HOME}", *HARDENED]
    slim.sh("mkdir -p ~/a/b; touch ~/a/b/1 ~/a/b/2", "-e=PUID=5000", *options)
    # In place of a large home: a `sort` that lets one file change owner and then hangs.
    stalled = "#!/bin/sh\nchown 6000 /config/agents/a/b/2\necho stalled >&2\nexec sleep infinity\n"
    sort = f"-v={write_script(tmp_path / 'sort', stalled)}:/usr/bin/sort:ro"

    # The next start may have the new PUID, or go back to the old one.
    for next_uid in (5000, 6000):
        container = slim.start("-e=PUID=6000", sort, *options, wait=False)
        wait_until(lambda c=container: "stalled" in docker("logs", c).stderr, "the walk")
        assert_stops_on_sigterm(container)
        assert slim.sh("find ~ ! -user agent", f"-e=PUID={next_uid}", *options) == ""


def test_a_start_that_waits_for_another_containers_walk_stops_on_sigterm(slim):
    home = f"-v={slim.volume()}:{HOME}"
    slim.lock_home(home)
    for uid in (1000, 6000):
        container = slim.start(f"-e=PUID={uid}", home, wait=False)
        wait_until(lambda c=container: "flock --shared" in docker("top", c).stdout, "the wait")
        assert_stops_on_sigterm(container)


def test_a_start_that_waits_for_long_says_so_and_goes_on_afterwards(slim):
    home = f"-v={slim.volume()}:{HOME}"
    other = slim.lock_home(home)
    for container in (waiting := [slim.start(o, home, wait=False) for o in ("-u=1000", "-u=0")]):
        wait_until(lambda c=container: f"has {HOME} locked" in docker("logs", c).stderr, "a word")
    docker("kill", other)
    for container in waiting:
        slim.wait_until_ready(container)


def test_a_start_that_waits_for_a_key_file_stops_on_sigterm(slim, tmp_path):
    os.mkfifo(tmp_path / "key", 0o644)
    container = slim.start(f"-v={tmp_path}/key:/k", "-e=OPENAI_API_KEY_FILE=/k", wait=False)
    waits = ("exec", container, "ps", "-o", "user=,stat=,comm=", "1")
    wait_until(lambda: docker(*waits).stdout.split() == ["agent", "Ss", "as-agent"], "the read")
    assert_stops_on_sigterm(container)

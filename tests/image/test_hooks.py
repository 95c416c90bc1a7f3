import json

import pytest

from imagekit import catalogue, contract
from tests.support.commands import ROOT, build_image, docker, imagekit, write_script
from tests.support.containers import HARDENED, HOME, wait_until
from tests.support.launching import Host, host_that_runs

FILES = contract.HOOK_FILES_FOLDER
BAKED = "/usr/local/lib/agents/opencode/bin/opencode"
MOUNTED = "/opt/agents/opencode"
ENTER, EXIT = "enter agent", "exit agent"
PRINT_WHAT_IT_GOT = """#!/usr/bin/python3
import json, os, sys
print(json.dumps([sys.argv[1:], dict(os.environ), sys.stdin.read()]))
sys.exit(7)
"""


def wrap(executable):
    return f"wrap agent {executable} {len(executable)}"


@pytest.fixture(scope="module")
def hooks_image(tmp_path_factory):
    spec = (ROOT / "tests/support/hooks.yaml").read_text()
    return build_image(tmp_path_factory.mktemp("hooks"), spec, "imagekit-test:hooks")


@pytest.fixture
def hooked(containers_of, hooks_image):
    return containers_of(hooks_image)


@pytest.fixture
def home(hooked):
    """The option that keeps the home, and so the hooks' log, after the container."""
    return f"--volume={hooked.volume()}:{HOME}"


@pytest.fixture
def log(hooked, home):
    return lambda: hooked.sh_as_root(f"cat {HOME}/log", home).splitlines()


def override(folder, script):
    return f"--volume={write_script(folder / 'opencode', script)}:{MOUNTED}:ro"


def test_the_hooks_run_in_order_and_take_none_of_the_commands_streams(hooked, home, log):
    script = f"{FILES}/note command; cat; exit 5"
    options = ("-i", home, "--env=SPEAK=1", *HARDENED)
    result = hooked.run(*options, command=["sh", "-c", script], stdin="input", status=5)
    assert (result.stdout, result.stderr) == ("input", "spoken\n")
    assert log() == [ENTER, "command", EXIT]


def test_a_failing_enter_hook_fails_the_start(hooked, home, log):
    result = hooked.run(home, "--env=ENTER_STATUS=6", command=[f"{FILES}/note", "x"], status=6)
    assert "the enter hook failed with status 6" in result.stderr
    assert log() == [ENTER]


@pytest.mark.parametrize(("signal", "status"), [("TERM", 143), ("INT", 130)])
def test_a_signal_during_the_enter_hook_ends_the_start(hooked, signal, status):
    container = hooked.start("--env=SPEAK=1", "--env=STALL=1", wait=False)
    wait_until(lambda: "spoken" in docker("logs", container).stderr, "the hook")
    docker("kill", f"--signal={signal}", container)
    assert docker("wait", container, timeout=60).stdout == f"{status}\n"


def test_each_way_to_start_a_baked_agent_is_wrapped_once(hooked, home, log, tmp_path):
    container = hooked.start(home, command=["sh", "-c", "opencode --version; exec sleep 300"])
    wait_until(lambda: docker("logs", container).stdout, "the first launch")
    ways = (
        ["opencode"],
        ["as-agent", "opencode"],
        ["as-agent", "/usr/local/bin/opencode"],
        ["bash", "-lc", 'cd /usr/local/bin && env -i ./opencode "$0"'],
    )
    for way in ways:
        docker("exec", container, *way, "--version")
    Host(tmp_path, "exec", container).launch("--", "opencode", "--version")
    docker("exec", container, "as-agent", "git", "--version")
    assert log() == [ENTER, *[wrap(BAKED)] * 6]


def test_an_override_is_wrapped_and_so_is_the_agent_that_it_starts(hooked, home, log, tmp_path):
    mount = override(tmp_path, '#!/bin/sh\n/usr/local/bin/opencode "$@"\n')
    hooked.run(home, mount, command=["opencode", "--version"], quiet=False)
    assert log() == [ENTER, wrap(MOUNTED), wrap(BAKED), EXIT]


def test_arguments_environment_and_status_pass_through(hooked, slim, tmp_path):
    words = ["{{ Env.File.note }}", "{{ log }}", "", "a  b", "$HOME", "*", "-n", "line\nbreak"]
    options = ["-i", "--hostname=same", override(tmp_path, PRINT_WHAT_IT_GOT)]
    options += ["--env=log={{ log }}", "--env=status=mine", "--env=with.dot=1"]
    with_hooks, without = (
        json.loads(image.run(*options, command=["opencode", *words], stdin="in", status=7).stdout)
        for image in (hooked, slim)
    )
    assert with_hooks[0] == words
    assert with_hooks[1]["log"] == "{{ log }}"
    # Only the hooked image bakes opencode, and so has its prelaunch step.
    without[1] |= catalogue.agents()["opencode"].defaults
    assert with_hooks == without


def test_docker_stop_runs_the_exit_hook_whose_failure_changes_nothing(hooked, home, log):
    script = "trap 'exit 9' TERM; echo up; sleep 300 & wait"
    container = hooked.start(home, "--env=EXIT_STATUS=4", *HARDENED, command=["sh", "-c", script])
    for starts in (1, 2):
        wait_until(lambda n=starts: docker("logs", container).stdout.count("up") == n, "the start")
        docker("stop", "--time=60", container)
        assert docker("wait", container).stdout == "9\n"
        assert docker("logs", container).stderr.count("exit hook failed with status 4") == starts
        assert log() == [ENTER, EXIT] * starts
        docker("start", container)


@pytest.mark.parametrize(
    ("command", "options", "status"),
    [
        (["sh", "-c", "kill -KILL $$"], [], 137),
        (["no-such-program"], [], 127),
        (["sh", "-c", "exit 3"], ["--env=POSIXLY_CORRECT=1"], 3),
    ],
)
def test_the_exit_hook_runs_however_the_command_ends(hooked, home, log, command, options, status):
    hooked.run(home, *options, command=command, status=status)
    assert log() == [ENTER, EXIT]


def test_on_a_terminal_ctrl_c_reaches_the_command_once(hooked, tmp_path):
    host = host_that_runs(hooked, tmp_path)
    # dash would put off the trap until a line is typed, if the signal came just before `read`.
    script = """
        trap "echo caught; caught=1" INT; echo ready; until [ $caught ]; do sleep 0.1; done
        until read word; do :; done; echo got $word; exit 3
    """
    with host.terminal("--", "sh", "-c", script) as screen:
        screen.wait_for("ready")
        screen.child.sendintr()
        screen.wait_for("caught")
        screen.press("typed\n")
        screen.wait_for("got typed")
        assert screen.text.count("caught") == 1
        assert screen.child.wait() == 3
    assert host.sh("cat ~/log").splitlines() == [ENTER, EXIT, ENTER]


def test_files_are_roots_read_only_and_as_authored(hooked):
    script = f"""
        cd {FILES}; find . -type f -printf '%P %u %m\n' | sort
        for change in 'echo x >>text' 'rm -f text' 'touch new' 'mv ../files ../moved'; do
            if sh -c "$change" 2>/dev/null; then echo "allowed: $change"; fi
        done
        tr '\\r' R <text
    """
    assert hooked.sh(script).splitlines() == [
        "note root 555",
        "steps/at start.sh root 555",
        "text root 444",
        "wrap root 555",
        f"{FILES}/text " + "{{ ${#x} {%s}R",
    ]


def test_hooks_work_with_a_read_only_root_and_an_unlisted_user(hooked):
    options = ("--read-only", "--user=4242:4242", "--cap-drop=ALL", f"--tmpfs={HOME}:uid=4242")
    said = hooked.sh("opencode --version >/dev/null; cat ~/log", "--tmpfs=/tmp", *options)
    assert said.splitlines() == [ENTER, wrap(BAKED)]


def test_without_hooks_nothing_is_added_to_the_image_or_its_start(slim):
    assert slim.sh(f"find {contract.KIT_FOLDER} -name 'hook*' -o -name files") == ""
    assert slim.run(command=["ps", "-eo", "comm="]).stdout.split() == ["tini", "ps"]


@pytest.fixture(scope="module")
def example_image(tmp_path_factory):
    spec = (ROOT / "examples/hooks.yaml").read_text() + "agents: [opencode]\n"
    return build_image(tmp_path_factory.mktemp("example"), spec, "imagekit-test:hooks-example")


@pytest.mark.slow
def test_the_example_audits_and_limits_an_agent(containers_of, example_image, tmp_path):
    host = host_that_runs(containers_of(example_image), tmp_path)
    write_script(host.project / "tools" / "opencode", "#!/bin/sh\nexec sleep 300\n")
    host.launch("opencode", "--version")
    host.launch("--tools", "tools", "--env", "AGENT_TIME_LIMIT=0.1", "opencode", status=124)
    assert host.sh("git config user.name; cut -d' ' -f2- ~/audit.log").splitlines() == [
        *("Agent", "start", f"launch {BAKED}", "stop"),
        *("start", "launch /opt/tools/1/opencode", "stop", "start"),
    ]


@pytest.mark.slow
def test_the_example_passes_verify(example_image):
    assert "ok    hooks" in imagekit("verify", example_image).stdout

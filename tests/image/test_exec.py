import signal

import pytest

from imagekit import contract
from tests.support.commands import docker, run
from tests.support.containers import HARDENED, HOME, Containers, wait_until
from tests.support.launching import Host

FALLBACK = f"{HOME}/.local/bin"
OWN_PATH = f"/own:{contract.PATH}"


@pytest.fixture(scope="module")
def container(slim_image):
    """Hardened as the compose examples are, so that root may not signal the agent user."""
    containers = Containers(slim_image)
    options = ("--security-opt=no-new-privileges", "--env=PUID=4242", f"--env=PATH={OWN_PATH}")
    try:
        yield containers.start(*HARDENED, *options)
    finally:
        containers.clean_up()


@pytest.fixture
def host(container, tmp_path):
    return Host(tmp_path, "exec", container)


def is_running(container, pattern):
    return docker("exec", container, "pgrep", "-f", pattern, status=None).returncode == 0


def test_the_command_runs_as_the_agent_user_with_the_containers_path(host):
    said = host.sh("id -un; id -u; echo $HOME; pwd; echo $PATH")
    assert said.split() == ["agent", "4242", HOME, "/workspace", f"{OWN_PATH}:{FALLBACK}"]


def test_streams_arguments_and_status_pass_through(host):
    script = 'cat; printf "[%s]" "$@"; echo problem >&2; test -t 0 || exit 42'
    result = host.launch("--", "sh", "-c", script, "sh", "", "--", "-h", stdin="input", status=42)
    assert (result.stdout, result.stderr) == ("input[][--][-h]", "problem\n")


def test_declared_folders_come_first_and_cat_still_resolves(host):
    host.sh("mkdir -p /tmp/tools; echo 'echo declared' >/tmp/tools/git; chmod +x /tmp/tools/git")
    options = ("--path", "/tmp/tools/", "--env", "PATH=/given:/tmp/tools", "--workdir", "/tmp")
    said = host.sh("echo $PATH | cat; git; pwd", *options)
    assert said.split() == [f"/tmp/tools:/given:{OWN_PATH}:{FALLBACK}", "declared", "/tmp"]


def test_a_declared_folder_that_is_missing_is_reported(host):
    result = host.launch("--path", "/no such", "--path", "/tmp", "true")
    assert result.stderr.startswith("warning: --path /no such: ")
    assert result.stderr.count("\n") == 1


def test_keys_arrive_but_reach_no_command_line(host):
    (host.project / "keys.env").write_text('OPENAI_API_KEY="dummy-file"\n')
    options = ("--env-file", "keys.env", "--env", "MY_TOKEN=dummy-flag", "--")
    script = 'echo ready; read _; echo "$OPENAI_API_KEY $MY_TOKEN"'
    with host.started(*options, "sh", "-c", script) as launch:
        client = run("ps", "-ww", "-o", "args=", "--ppid", launch.pid).stdout
        assert client.startswith("docker exec")
        assert "dummy" not in client
        assert launch.communicate("\n")[0] == "dummy-file dummy-flag\n"
    dry = host.launch("--dry-run", *options, "true")
    assert "--env-file keys.env --env MY_TOKEN " in dry.stdout
    assert "dummy" not in dry.stdout + dry.stderr


@pytest.mark.parametrize("name", ["HUP", "INT", "TERM", "USR1"])
def test_a_signal_reaches_the_command(host, name):
    script = f"trap 'kill $!; echo caught; exit 9' {name}; echo ready; sleep 300 & wait"
    with host.started("--", "sh", "-c", f"exec 2>/dev/null; {script}") as launch:
        launch.send_signal(signal.Signals[f"SIG{name}"])
        assert launch.wait(60) == 9
        assert launch.stdout.read() == "caught\n"


def test_ctrl_c_ends_the_whole_job_and_no_other(host, container):
    with (
        host.started("--", "sh", "-c", "echo ready; cat") as other,
        host.started("--", "bash", "-c", "sh -c 'echo ready; exec sleep 301'; echo on") as launch,
    ):
        launch.send_signal(signal.SIGINT)
        assert launch.wait(60) == 130
        assert not is_running(container, "sleep 301")
        assert other.communicate("alive")[0] == "alive"


def test_under_nohup_a_hang_up_is_not_passed_on(host):
    script = "trap 'exit 9' TERM; echo ready; read _"
    with host.started("--", "sh", "-c", script, before=["nohup"]) as launch:
        launch.send_signal(signal.SIGHUP)
        launch.send_signal(signal.SIGTERM)
        assert launch.wait(60) == 9


def test_a_terminal_gives_a_shell_whose_job_ctrl_c_ends(host):
    with host.terminal() as screen:
        screen.wait_for("agent@")
        screen.child.sendline("sh -c 'echo st''arted; exec sleep 300'")
        screen.wait_for("started")
        screen.child.sendintr()
        screen.child.sendline("echo status $?; exit 3")
        screen.wait_for("status 130")
        assert screen.child.wait() == 3


def test_closing_the_terminal_ends_the_command(host, container):
    with host.terminal("--", "sh", "-c", "echo ready; sleep 302") as screen:
        screen.wait_for("ready")
        screen.child.ptyproc.fileobj.close()
        wait_until(lambda: not is_running(container, "sleep 302"), "the command to end")


def test_a_container_that_is_stopped_or_missing_is_named(slim, tmp_path):
    stopped = docker("create", *slim.options(), slim.image).stdout.strip()
    host = Host(tmp_path, "exec")
    assert "is not running" in host.launch(stopped, "true", status=1).stderr
    assert "no container imagekit-absent" in host.launch("imagekit-absent", status=1).stderr


def test_a_command_that_the_containers_end_kills_is_told_from_one_that_is_killed(slim, tmp_path):
    host = Host(tmp_path, "exec", slim.start())
    assert host.sh("kill -KILL $$", status=137) == ""
    ended = host.launch("sh", "-c", "kill 1; sleep 600", status=137)
    assert "killed, because the container" in ended.stderr


def test_words_after_the_commands_name_are_the_commands(host):
    options, words = ("-e", "X=1", "--workdir", "/tmp"), ("-e", "MY_TOKEN", "--", "--dry-run")
    script = 'echo "$X $PWD ${MY_TOKEN-unset} $*"'
    result = host.launch(*options, "sh", "-c", script, "sh", *words, env={"MY_TOKEN": "dummy"})
    assert result.stdout == "1 /tmp unset -e MY_TOKEN -- --dry-run\n"


def test_a_commands_own_dash_e_passes_no_variable_of_the_host(host):
    """grep searches its own environment too, where it would find the variable."""
    command = ("grep", "-e", "MY_TOKEN", "-", "/proc/self/environ")
    result = host.launch(*command, env={"MY_TOKEN": "dummy"}, stdin="a note on MY_TOKEN\n")
    assert (result.stdout, result.stderr) == ("(standard input):a note on MY_TOKEN\n", "")


@pytest.mark.parametrize(
    "option", [("-e", "MY_KEY=dummy"), ("--env=MY_KEY=dummy",), ("--docker-arg", "-e MY_KEY=dummy")]
)
def test_a_key_is_not_in_imagekits_own_command_line(host, option):
    with host.started(*option, "--", "sh", "-c", "echo ready; read _; echo $MY_KEY") as launch:
        listed = run("ps", "-ww", "-o", "args=", "--pid", launch.pid, "--ppid", launch.pid).stdout
        assert "imagekit exec" in listed
        assert "dummy" not in listed
        assert launch.communicate("\n")[0] == "dummy\n"


@pytest.mark.parametrize(("options", "expected"), [((), "0002"), (("-e", "UMASK=027"), "0027")])
def test_the_hosts_umask_applies_unless_one_is_given(host, options, expected):
    before = ("sh", "-c", 'umask 002; exec "$@"', "sh")
    with host.started(*options, "--", "sh", "-c", "echo ready; umask", before=before) as launch:
        assert launch.stdout.read() == f"{expected}\n"

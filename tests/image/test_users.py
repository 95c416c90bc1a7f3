"""Who the command runs as."""

import pytest

from tests.support.commands import docker
from tests.support.containers import HARDENED, HOME

WHO = "echo $(id -un) $(id -u) $(id -g)"
COMMIT = "git init -q ~/r; git -C ~/r -c user.email=a@example.com commit -q --allow-empty -m m"


def test_a_plain_start_is_silent_and_runs_as_agent_under_tini(slim):
    script = f"{WHO}; echo $HOME $USER $PWD; cat /proc/1/comm; stat -c %u /proc/1"
    result = slim.run(command=["sh", "-c", script])
    assert result.stdout == f"agent 1000 1000\n{HOME} agent /workspace\ntini\n1000\n"
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("uid", "gid"),
    [(501, 20), (33, 33), (65534, 65534), (0, 0), (0, 1000), (1000, 0), (2**31 - 1, 7)],
)
def test_any_ids_get_the_name_a_home_and_a_workspace(slim, uid, gid):
    script = (
        f"{WHO}; id -gn; touch ~/file /workspace/file; {COMMIT}; getent passwd {uid} | cut -d: -f6"
    )
    printed = slim.sh(script, f"-e=PUID={uid}", f"-e=PGID={gid}", *HARDENED)
    assert printed == f"agent {uid} {gid}\nagent\n{HOME}"


@pytest.mark.parametrize(("typed", "meant"), [("", 1000), ("0501", 501)])
def test_ids_are_read_as_people_type_them(slim, typed, meant):
    assert slim.sh("id -u", f"-e=PUID={typed}") == str(meant)


@pytest.mark.parametrize("setting", ["PUID=abc", "PGID=-1", "PUID=4294967296", "PUID=1000:1000"])
def test_a_bad_id_is_refused_by_name_and_value(slim, setting):
    result = slim.run(f"-e={setting}", command=["echo", "ran"], status=1)
    assert f"{setting} is not an id" in result.stderr
    assert result.stdout == ""


def test_an_id_is_never_evaluated(slim):
    result = slim.run("-e=PUID=x[$(echo ran)]", command=["true"], status=1)
    assert "is not an id" in result.stderr


def test_the_variables_uid_and_groups_do_not_decide_who_runs(slim):
    assert slim.sh("id -u; id -G", "-e=UID=5", "-e=EUID=5", "-e=GROUPS=6") == "1000\n1000"


@pytest.mark.parametrize("user", ["4242:4242", "33:33", "1000:4242"])
def test_started_as_another_user_with_no_capabilities(slim, tmp_path, user):
    tmp_path.chmod(0o777)
    script = (
        f"{WHO}; echo $HOME; {COMMIT}; ssh -G host 2>/dev/null | grep -E '^user(knownhostsfile)? '"
    )
    printed = slim.sh(script, f"--user={user}", "--cap-drop=ALL", f"-v={tmp_path}:{HOME}")
    assert printed.splitlines() == [
        f"agent {user.replace(':', ' ')}",
        HOME,
        "user agent",
        f"userknownhostsfile {HOME}/.ssh/known_hosts {HOME}/.ssh/known_hosts2",
    ]


def test_a_read_only_root_takes_other_ids(slim):
    options = ["--read-only", "--tmpfs=/tmp", "-e=PUID=4242", f"-v={slim.volume()}:{HOME}"]
    assert slim.sh(f"{WHO}; {COMMIT}", *options, *HARDENED) == "agent 4242 1000"


def test_passwd_stays_roots(slim):
    assert slim.sh("stat -c '%u %a' /etc/passwd /etc/group", "-e=PUID=501") == "0 644\n0 644"


def test_an_added_group_survives_and_group_zero_does_not(slim):
    assert slim.sh("id -G; echo $HOME", "--group-add=4321", "--group-add=0") == f"1000 4321\n{HOME}"


def test_root_without_capabilities_is_told_which_it_needs(slim):
    result = slim.run("--cap-drop=ALL", command=["true"], status=1)
    assert "CHOWN, SETGID and SETUID" in result.stderr


def test_a_launch_with_a_cleared_environment_keeps_the_ids(slim):
    assert slim.sh("env -i /usr/local/bin/as-agent id -u", "-e=PUID=0", "-e=PGID=0") == "0"


def test_the_command_may_open_its_own_streams_by_name(slim):
    assert slim.sh("echo written >/dev/stdout") == "written"


def test_exec_of_an_agent_runs_as_the_agent_user(full):
    container = full.start("-e=PUID=501", "-e=ANTHROPIC_API_KEY=dummy", *HARDENED)
    for command in (["claude", "--version"], ["codex", "--version"], ["gemini", "--version"]):
        docker("exec", container, *command)
    find = ("find", HOME, "/workspace", "/tmp", "-mindepth", "1", "-printf", "%U\n")
    assert set(docker("exec", container, "as-agent", *find).stdout.split()) == {"501"}
    assert docker("exec", container, "ls", "-A", "/root").stdout.split() == [".bashrc", ".profile"]


def test_under_another_user_an_exec_has_a_name_only_through_as_agent(slim):
    container = slim.start("--user=4242:4242", f"--tmpfs={HOME}:uid=4242")
    assert "cannot find name" in docker("exec", container, "id", "-un", status=1).stderr
    assert docker("exec", container, "as-agent", "sh", "-ec", WHO).stdout == "agent 4242 4242\n"


def test_an_exec_that_comes_before_the_set_up_does_it(slim):
    container = slim.start(
        "--entrypoint=/bin/sleep", "-e=PUID=501", command=["infinity"], wait=False
    )
    script = f"{WHO}; touch ~/file"
    assert docker("exec", container, "as-agent", "sh", "-ec", script).stdout == "agent 501 1000\n"


def test_git_trusts_the_workspace_and_nothing_else(slim):
    volume = slim.volume()
    slim.sh_as_root("git init -q /v; chown -R 4242 /v", f"-v={volume}:/v")
    script = "git status -sb; git -C /elsewhere status 2>&1 | head -n 1; stat -c %u /workspace"
    printed = slim.sh(
        script, f"-v={volume}:/workspace", f"-v={volume}:/elsewhere", quiet=False
    ).splitlines()
    assert printed[0].startswith("## No commits yet")
    assert "dubious ownership" in printed[1]
    assert printed[2] == "4242"

"""Users' own settings, hooks and repositories work in the image, and stay as they are."""

import json
import re

import pytest

from imagekit import contract
from tests.support.commands import docker, write_script
from tests.support.containers import HARDENED, HOME
from tests.support.turns import URL, Provider, shell_calls

COMMIT = "git -c user.name=A -c user.email=a@example.com commit -q --allow-empty"


def test_the_small_programs_that_hooks_take_for_granted_work(slim):
    script = f"""
        for name in {" ".join(contract.UTILITY_COMMANDS)}; do command -v $name >/dev/null; done
        echo '{{"tool": "push"}}' | jq -r .tool
        echo old >a; echo new >b; diff -u a b | patch -s a; cat a
        python -m zipfile -c a.zip a; unzip -p a.zip
        xz a; file -b --mime-type a.xz
        $(git var GIT_EDITOR) --version | grep -o 'GNU nano'
    """
    expected = ["push", "new", "new", "application/x-xz", "GNU nano"]
    assert slim.sh(script, "-e=TERM=xterm").splitlines() == expected


def test_the_small_programs_add_at_most_15_megabytes_to_a_pull(slim):
    purge = f"apt-get --simulate --autoremove purge {' '.join(contract.UTILITY_PACKAGES)}"
    packages = re.findall(r"(?m)^Purg (\S+)", slim.sh_as_root(purge))
    assert {*contract.UTILITY_PACKAGES, "libjq1"} <= set(packages)
    # The build leaves out some of the files that dpkg lists, such as manual pages.
    pack = "tar --create --gzip --no-recursion --ignore-failed-read --files-from=-"
    size = slim.sh_as_root(f"dpkg --listfiles {' '.join(packages)} | {pack} | wc --bytes")
    assert 500_000 < int(size) <= 15_000_000


@pytest.mark.slow
def test_a_claude_hook_that_reads_its_input_with_jq_forbids_a_push(full):
    guard = "case $(jq -r .tool_input.command) in *'git push'*) exit 2 ;; esac"
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": guard}]}
    settings = json.dumps({"hooks": {"PreToolUse": [hook]}})
    prepare = f"""
        mkdir -p ~/.claude; cat >~/.claude/settings.json
        git init -q --bare /tmp/remote; git init -q; {COMMIT} -m first
    """
    container = full.start("-e=ANTHROPIC_API_KEY=dummy")
    docker("exec", "-i", container, "as-agent", "sh", "-ec", prepare, stdin=settings)
    commands = ("git push /tmp/remote HEAD:main", "git -C /tmp/remote fetch /workspace HEAD:other")
    calls = [call for command in commands for call in shell_calls("claude", command)]
    turn = Provider(container, calls).turn("claude")
    assert turn.used("dummy"), turn
    branches = ("git", "-C", "/tmp/remote", "branch", "--format=%(refname:short)")
    assert docker("exec", container, "as-agent", *branches).stdout == "other\n"


@pytest.mark.parametrize("collect", ["gc -q", "maintenance run --quiet"])
def test_git_keeps_a_worktree_that_only_the_host_can_see(slim, collect):
    script = f"""
        git init -q; {COMMIT} -m first; git worktree add -q /tmp/idle; rm -r /tmp/idle
        find .git/worktrees -exec touch -d '4 months ago' {{}} +
        git {collect}; ls .git/worktrees
    """
    assert slim.sh(script) == "idle"


ADA = [
    f"-e=GIT_{role}_{part}"
    for role in ("AUTHOR", "COMMITTER")
    for part in ("NAME=Ada O'Hara", "EMAIL=ada@example.com")
]
GLOBAL = "git config --global user.name Bo; git config --global user.email bo@example.com"


@pytest.mark.parametrize(
    ("options", "prepare", "identity"),
    [
        ([], "true", "Your Name <you@example.com>"),
        (["-e=GIT_CONFIG_NOSYSTEM=1"], "true", "Your Name <you@example.com>"),
        (ADA, "true", "Ada O'Hara <ada@example.com>"),
        ([], GLOBAL, "Bo <bo@example.com>"),
    ],
    ids=["nobody", "no-system-config", "variables", "global-config"],
)
def test_aider_commits_without_writing_the_repositorys_config(full, options, prepare, identity):
    container = full.start("-e=OPENAI_API_KEY=dummy", f"-e=OPENAI_API_BASE={URL}/v1", *options)
    Provider(container)
    script = f"""
        {prepare}; git init -q; echo old >file; git add file; {COMMIT} -m first; echo new >file
        cp .git/config /tmp/before
        aider --model gpt-4o --no-analytics --no-show-release-notes --no-gitignore --commit >&2
        diff /tmp/before .git/config
        git log -1 --format='%an <%ae>%n%cn <%ce>'
    """
    printed = docker("exec", container, "as-agent", "sh", "-ec", script).stdout
    # aider marks the committer's name, as it does on a host.
    assert printed.splitlines() == [identity, identity.replace(" <", " (aider) <")]


@pytest.mark.parametrize("before", ['{"theme": "light"}', None], ids=["file", "dangling"])
def test_a_claude_json_that_is_a_link_stays_a_link(full, before):
    write = f"echo '{before}' >~/dotfiles/claude.json" if before else "true"
    script = f"""
        mkdir ~/dotfiles; {write}; ln -s dotfiles/claude.json ~/.claude.json
        claude --version >/dev/null
        test -L ~/.claude.json; cat ~/dotfiles/claude.json
    """
    after = json.loads(full.sh(script, "-e=ANTHROPIC_API_KEY=dummy"))
    assert after == {"hasCompletedOnboarding": True, **json.loads(before or "{}")}


def test_claudes_launcher_leaves_the_temporary_file_of_another_container(full):
    """Containers that share a home often give the same process id to their command."""
    launch = "echo theirs >~/.claude.json.$$; exec claude --version"
    script = f"sh -c '{launch}' >/dev/null; cat ~/.claude.json.[0-9]*"
    assert full.sh(script, "-e=ANTHROPIC_API_KEY=dummy") == "theirs"


def test_gemini_completes_a_turn_with_the_hosts_sandbox_setting(full):
    container = full.start("-e=GEMINI_API_KEY=dummy")
    write = "mkdir ~/.gemini; cat >~/.gemini/settings.json"
    settings = '{"tools": {"sandbox": true}}'
    docker("exec", "-i", container, "as-agent", "sh", "-c", write, stdin=settings)
    turn = Provider(container).turn("gemini")
    assert turn.used("dummy"), turn


@pytest.mark.parametrize("own", ["", "dummy-own"])
def test_opencode_gets_the_gemini_key_under_the_name_that_it_reads(full, tmp_path, own):
    agent = write_script(tmp_path / "opencode", "#!/bin/sh\necho $GOOGLE_GENERATIVE_AI_API_KEY\n")
    options = ["-e=GEMINI_API_KEY=dummy", f"-e=GOOGLE_GENERATIVE_AI_API_KEY={own}"]
    result = full.run(
        f"-v={agent}:/opt/agents/opencode", *options, command=["opencode"], quiet=False
    )
    assert result.stdout == f"{own or 'dummy'}\n"


SKIP_PERMISSIONS = ("claude", "--dangerously-skip-permissions", "-p", "hello")
CLAUDE = ("-e=ANTHROPIC_API_KEY=dummy", f"-e=ANTHROPIC_BASE_URL={URL}")


def test_claude_skips_permissions_where_root_is_remapped(full):
    # As under a rootless engine, uid 0 is an ordinary user outside the user namespace.
    container = full.start(*CLAUDE, "--security-opt=seccomp=unconfined")
    provider = Provider(container)
    remapped = ("as-agent", "unshare", "--map-root-user", "env", "PUID=0", "PGID=0")
    docker("exec", container, *remapped, *SKIP_PERMISSIONS)
    assert provider.take_requests()


def test_as_real_root_claude_refuses_until_the_user_says_it_is_a_sandbox(full):
    container = full.start(*CLAUDE, "-e=PUID=0", "-e=PGID=0")
    if docker("exec", container, "cat", "/proc/self/uid_map").stdout.split()[1] != "0":
        pytest.skip("this engine remaps root")
    provider = Provider(container)
    assert "root" in docker("exec", container, *SKIP_PERMISSIONS, status=1).stderr
    docker("exec", "-e=IS_SANDBOX=1", container, *SKIP_PERMISSIONS)
    assert provider.take_requests()


@pytest.mark.parametrize(
    "variable", ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "HOME"]
)
def test_state_moved_to_an_unwritable_place_gets_a_warning(full, variable):
    options = [f"-v={full.volume()}:/state", f"-e={variable}=/state/new"]
    # A start as root resets HOME.
    options += ["--user=1000:1000"] if variable == "HOME" else []
    result = full.run(*options, command=["true"], quiet=False)
    assert f"{variable} is /state/new, which uid 1000 cannot write" in result.stderr
    full.run(f"-e={variable}={HOME}/not/yet/made", command=["true"])


def test_each_launch_gives_that_warning_once(full):
    moved, version = "-e=CLAUDE_CONFIG_DIR=/state", ["claude", "--version"]
    by_run = full.run(moved, command=version, quiet=False)
    by_exec = docker("exec", moved, full.start(), *version)
    assert by_run.stderr.count("CLAUDE_CONFIG_DIR is /state") == 1
    assert by_exec.stderr.count("CLAUDE_CONFIG_DIR is /state") == 1


@pytest.mark.parametrize("user", ["-e=PUID=501", "-e=PUID=0", "--user=1000:1000"])
def test_umask_is_honoured_by_every_way_in(slim, user):
    script = "touch ~/$0; stat -c %a ~/$0"
    assert slim.sh(script, "-e=UMASK=002", user) == "664"
    container = slim.start("-e=UMASK=002", user)
    as_agent = (container, "as-agent", "sh", "-c", script)
    assert docker("exec", *as_agent, "a").stdout == "664\n"
    assert docker("exec", "-e=UMASK=0077", *as_agent, "b").stdout == "600\n"


def test_a_launcher_honours_umask_and_keeps_one_that_a_shell_set_since(full, tmp_path):
    agent = write_script(tmp_path / "claude", "#!/bin/sh\numask\n")
    baked = f"-v={agent}:{contract.AGENTS_FOLDER}/claude/bin/claude:ro"
    container = full.start("-e=UMASK=2", baked)
    assert docker("exec", container, "claude").stdout == "0002\n"
    assert docker("exec", container, "as-agent", "sh", "-c", "umask 077; claude").stdout == "0077\n"


def test_an_empty_umask_counts_as_unset(slim):
    assert slim.sh("umask", "-e=UMASK=") == "0022"


@pytest.mark.parametrize("value", ["abc", "089", "1777", "-1", "00022"])
def test_a_bad_umask_is_refused_by_name_and_value(slim, value):
    result = slim.run(f"-e=UMASK={value}", command=["echo", "ran"], status=1)
    assert f"UMASK={value} is not a umask" in result.stderr
    assert result.stdout == ""


def test_an_ssh_socket_that_only_root_may_use_gets_a_hint_that_works(slim):
    """Docker Desktop's is root:root, mode 660."""
    volume = f"-v={slim.volume()}:/ssh"
    bind = "import socket; socket.socket(socket.AF_UNIX).bind('/ssh/agent.sock')"
    slim.sh_as_root(f'python3 -c "{bind}"; chmod 660 /ssh/agent.sock', volume)
    options = [volume, "-e=SSH_AUTH_SOCK=/ssh/agent.sock", *HARDENED]
    assert "PGID=0" in slim.run(*options, command=["true"], quiet=False).stderr
    slim.sh('test -w "$SSH_AUTH_SOCK"', "-e=PGID=0", *options)


def test_a_workspace_that_shows_as_roots_gets_the_hint_for_docker_desktop(slim):
    volume = f"-v={slim.volume()}:/workspace"
    slim.sh_as_root("touch file; chown 0:0 .", volume)
    result = slim.run(volume, command=["true"], quiet=False)
    assert "Docker Desktop for Linux" in result.stderr
    slim.sh("touch new", "-e=PUID=0", "-e=PGID=0", volume)

"""Signals, shells, terminals, and what an agent may install."""

import pytest

from imagekit import contract
from tests.support.commands import docker
from tests.support.containers import HARDENED, HOME, wait_until
from tests.support.terminal import terminal


def wait_for_log(container, text):
    wait_until(lambda: text in docker("logs", container).stdout, text)


@pytest.mark.parametrize("options", [[], ["--init", "--cap-add=KILL"]], ids=["tini", "under-init"])
def test_stop_reaches_the_command_and_its_status_is_the_containers(slim, options):
    script = "trap 'exit 42' TERM; echo waiting; while :; do sleep 0.1; done"
    container = slim.start(*HARDENED, *options, command=["sh", "-c", script])
    wait_for_log(container, "waiting")
    docker("stop", "-t", "60", container)
    assert docker("wait", container).stdout == "42\n"
    assert docker("logs", container).stderr == ""


def test_orphans_are_reaped(slim):
    # The command never waits for a child, so only process 1 can reap.
    container = slim.start(command=["sh", "-c", "(sleep 0.2 & echo orphaned); exec sleep infinity"])
    wait_for_log(container, "orphaned")

    def processes():
        return docker("exec", container, "ps", "-u", "agent", "-o", "comm=").stdout.split()

    wait_until(lambda: processes() == ["tini", "sleep"], "the orphan to go")


def test_stdin_arguments_and_environment_pass_through(slim):
    variables = {
        "name": "a",
        "uid": "b",
        "key": "c",
        "file": "d",
        "odd.name": "e",
        "BASH_ENV": "/x",
    }
    script = "import os, sys; print(sys.stdin.read(), sys.argv[1:], *map(os.environ.get, %r))"
    result = slim.run(
        "-i",
        *(f"-e={name}={value}" for name, value in variables.items()),
        command=["python3", "-c", script % list(variables), "", "a b", "$x", "*"],
        stdin="piped",
    )
    assert result.stdout == "piped ['', 'a b', '$x', '*'] a b c d e /x\n"


def test_an_unknown_command_exits_127(slim):
    assert "nosuch: command not found" in slim.run(command=["nosuch"], status=127).stderr


@pytest.mark.parametrize("path", [contract.PATH, f"/opt/tools:{contract.PATH}"])
@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_a_login_shell_keeps_path(slim, shell, path):
    container = slim.start(f"-e=PATH={path}")
    login = (shell, "-lc", "echo $PATH; command -v gosu; command -v tini")
    expected = f"{path}\n/usr/local/bin/gosu\n/usr/bin/tini\n"
    assert docker("exec", container, "as-agent", *login).stdout == expected
    assert docker("exec", container, *login).stdout == expected


@pytest.mark.parametrize(("term", "kept"), [("xterm-ghostty", False), ("tmux-256color", True)])
def test_a_terminal_has_utf8_and_colours(slim, term, kept):
    script = 'read -r word; echo "$TERM $(tput colors) $(locale charmap) ${#word} end"'
    run = ("docker", "run", "--rm", "-it", *slim.options(), f"-e=TERM={term}", slim.image)
    with terminal(*run, "bash", "-c", f"echo type; {script}") as screen:
        screen.wait_for("type")
        screen.press("été\r".encode())
        screen.wait_for(f"{term if kept else 'xterm-256color'} 256 UTF-8 3 end")


MAKE_NPM_PACKAGE = """
    mkdir /tmp/tool; cd /tmp/tool
    echo '{"name": "tool", "version": "1.0.0", "bin": "tool.js"}' >package.json
    printf '#!/usr/bin/env node\\nconsole.log("tool ran")' >tool.js
    npm pack --silent >/dev/null
"""


def test_npm_global_as_root_lands_in_usr_local(slim):
    script = f"{MAKE_NPM_PACKAGE} npm install --silent -g ./*.tgz; command -v tool; tool"
    assert slim.sh_as_root(script) == "/usr/local/bin/tool\ntool ran"


def test_the_agent_user_installs_npm_packages_into_the_home(slim):
    install = "npm config set prefix ~/.local; npm install --silent -g ./*.tgz"
    assert slim.sh(f"{MAKE_NPM_PACKAGE} {install}; {HOME}/.local/bin/tool") == "tool ran"


def test_a_venv_works_and_pip_installs_into_it(slim):
    script = """
        python3 -m venv ~/venv
        ~/venv/bin/pip install --quiet --no-index /usr/share/python-wheels/setuptools-*.whl
        ~/venv/bin/python -c 'import setuptools; print(setuptools.__file__)'
    """
    assert slim.sh(script).startswith(f"{HOME}/venv/lib/")

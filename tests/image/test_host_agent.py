"""Each shape of a host's program runs with the mounts that `run` makes and `doctor` prints."""

import os
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from imagekit.doctor.agents_dir import check_agents_dir
from imagekit.engine import current_engine
from imagekit.errors import ImagekitError
from imagekit.host.agent import Mount, host_agent_mounts
from imagekit.host.target import Target
from tests.support import host_programs as programs
from tests.support.commands import docker, run


@pytest.fixture(scope="module")
def parts(slim_image, tmp_path_factory):
    """Real Linux programs to lay out, taken from the image so that any host has them."""
    target = Target.of_image(current_engine(), slim_image)
    prefix = tmp_path_factory.mktemp("prefix")
    prefix.chmod(0o755)
    wanted = {
        "bin": ("/usr/bin/echo", f"/usr/bin/{target.python}"),
        "lib": (target.loader, f"/usr/lib/{target.python}"),
    }
    container = docker("create", "--pull=never", slim_image).stdout.strip()
    try:
        for folder, paths in wanted.items():
            (prefix / folder).mkdir()
            for path in paths:
                copy = prefix / folder / Path(path).name
                docker("cp", "-L", f"{container}:{path}", copy)
    finally:
        docker("rm", container)
    echo = (prefix / "bin/echo").read_bytes()
    loader = prefix / "lib" / target.loader.name
    return SimpleNamespace(
        target=target, python=target.python, prefix=prefix, echo=echo, loader=loader
    )


@pytest.fixture
def lend(slim_image, tmp_path, monkeypatch):
    def mounts_for(command):
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
            patch.setenv("PATH", str(command.parent), prepend=os.pathsep)
            return host_agent_mounts(command.name, current_engine(), slim_image)

    return mounts_for


def volumes(mounts):
    return [f"--volume={mount.source}:{mount.target}:ro" for mount in mounts]


SHAPES = {
    "claude's installer": lambda home, parts: programs.claude_installer(home, parts.echo),
    "nvm": lambda home, _: programs.nvm_global(home),
    "npm in a project": lambda home, _: programs.npm_local(home / "project"),
    "pipx": lambda home, parts: programs.pipx(home, parts.python),
    "uv, a space in the path": lambda home, parts: programs.uv_tool(
        home / "ada l", parts.prefix, parts.python
    ),
    "a wrapper": lambda home, _: programs.wrapper(home, programs.npm_local(home / "local")),
    "its own loader": lambda home, parts: programs.write_binary(
        home / "bin/claude", programs.with_loader(parts.echo, parts.loader)
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_runs_as_a_host_agent(slim, lend, parts, tmp_path, shape):
    command = SHAPES[shape](tmp_path, parts)
    result = slim.run(*volumes(lend(command)), command=[command.name, "a  b", "$c"])
    assert result.stdout == "a  b $c\n"


@pytest.mark.parametrize("shape", SHAPES)
def test_it_fails_in_a_mounted_folder_until_doctors_mounts_are_added(slim, parts, tmp_path, shape):
    command = SHAPES[shape](tmp_path, parts)
    (finding,) = check_agents_dir(command.parent, [command], parts.target)
    folder = Mount(command.parent, "/opt/agents")
    assert slim.run(*volumes([folder]), command=[command.name], status=None).returncode
    if relink := re.search(r"`(ln .*)`", finding.fix):
        run("sh", "-c", relink[1])
    mended = slim.run(*volumes([folder, *finding.mounts]), command=[command.name, "hello"])
    assert mended.stdout == "hello\n"


def test_a_second_run_leaves_the_shim_that_the_first_has_mounted(lend, tmp_path):
    command = programs.npm_local(tmp_path / "project")
    shim = lend(command)[0].source
    with shim.open() as mounted:
        assert lend(command)[0].source == shim
        assert os.path.samestat(os.fstat(mounted.fileno()), shim.stat())


def test_a_plain_binary_is_one_file_mount(lend, parts, tmp_path):
    command = programs.claude_installer(tmp_path / "a,b:c", parts.echo)
    on_path = programs.link(tmp_path / "bin/claude", command)
    assert lend(on_path) == [Mount(command.resolve(), "/opt/agents/claude")]


def test_a_library_that_the_image_lacks_is_named(lend, parts, tmp_path):
    binary = parts.echo.replace(b"libc.so.6", b"libq.so.6")
    real = programs.write_binary(tmp_path / "a,b:c/claude", binary)
    with pytest.raises(ImagekitError, match=r"needs libq\.so\.6, which the image lacks"):
        lend(programs.link(tmp_path / "bin/claude", real))


def test_a_command_that_the_host_lacks(lend, tmp_path):
    with pytest.raises(ImagekitError, match="no `no-such-agent` on its PATH"):
        lend(tmp_path / "no-such-agent")


def test_a_script_that_needs_the_hosts_home(slim, parts, tmp_path, monkeypatch):
    command = programs.home_relative(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(tmp_path))
        _, warning = check_agents_dir(command.parent, [command], parts.target)
    folder = Mount(command.parent, "/opt/agents")
    assert slim.run(*volumes([folder]), command=[command.name], status=None).returncode
    assert slim.sh(f"{command.name} hello", *volumes([folder, *warning.mounts])) == "hello"


def test_an_interpreter_comes_without_the_credentials_beside_it(slim, lend, parts, tmp_path):
    interpreter = programs.write_binary(tmp_path / ".cargo/bin/rust-script", parts.echo)
    (tmp_path / ".cargo/credentials.toml").write_text("dummy")
    command = programs.write_binary(tmp_path / "bin/tool", f"#!{interpreter}\n".encode())
    printed = slim.sh(f"tool hello; ls {tmp_path}/.cargo", *volumes(lend(command)))
    assert printed.splitlines() == ["/opt/agents/tool hello", "bin"]

"""A clone works on ordinary hosts, or says what to do."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.commands import ROOT, run, write_script


def test_a_python_that_is_too_old_is_named(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    # It runs `-c CODE` as version 3.9.6 would see itself, and fails at anything else.
    pretend = "import sys; sys.version_info = (3, 9, 6); exec(sys.argv[1])"
    old = write_script(
        tmp_path / "python3",
        f'#!/bin/sh\n[ "$1" = -c ] && exec "{sys.executable}" -c "{pretend}" "$2"\n',
    )
    error = run("make", "image", f"PYTHON={old}", env={"MAKEFLAGS": None}, status=2).stderr
    assert "is Python 3.9, and imagekit needs 3.11 or later" in error
    assert "make image PYTHON=" in error
    assert not (tmp_path / ".venv").exists()


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="it is for Debian only")
def test_the_last_words_say_how_to_get_the_private_engine_back(tmp_path):
    shutil.copy(ROOT / "tests/offline/with-engine", tmp_path)
    write_script(tmp_path / "engine", '#!/bin/sh\necho "engine $1" >&2\n[ "$1" != status ]\n')
    write_script(tmp_path / "bin/docker", "#!/bin/sh\nexit 1\n")
    write_script(tmp_path / "bin/id", "#!/bin/sh\necho 0\n")
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    for status in (0, 3):
        result = run(tmp_path / "with-engine", "sh", "-c", f"exit {status}", env=env, status=status)
        assert "engine down" in result.stderr
        assert result.stderr.endswith(f'  eval "$({tmp_path}/engine up)"\n')


def test_a_clone_without_symbolic_links_renders(tmp_path):
    for folder in ("imagekit", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    # With core.symlinks=false, git writes each link as a file that holds its target.
    for path in [path for path in tmp_path.rglob("*") if path.is_symlink()]:
        target = path.readlink()
        path.unlink()
        path.write_text(str(target))
    run(sys.executable, "-m", "imagekit", "render", cwd=tmp_path)
    assert (tmp_path / "rendered/Dockerfile").is_file()


def test_ci_installs_no_second_podman():
    steps = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())["jobs"]["test"]["steps"]
    lines = [line for step in steps for line in step.get("run", "").splitlines()]
    [install] = [line for line in lines if "apt-get install" in line and "podman" in line]
    assert install.startswith("command -v podman ||")


@pytest.mark.parametrize(("free_gb", "warns"), [(19, True), (20, False)])
def test_a_runner_gets_room_and_says_how_much(tmp_path, free_gb, warns):
    # PATH has only stand-ins and `tail`, so the script cannot change this machine.
    for name in ("sudo", "make"):
        write_script(tmp_path / "bin" / name, f'#!/bin/sh\necho "{name} $*"\n')
    write_script(tmp_path / "bin/jq", "#!/bin/sh\n")
    write_script(tmp_path / "bin/df", f'#!/bin/sh\necho "df $*"; echo {free_gb}\n')
    (tmp_path / "bin/tail").symlink_to(shutil.which("tail"))
    env = {"PATH": tmp_path / "bin", "BASH_ENV": None}
    printed = run(ROOT / ".github/prepare-runner", env=env).stdout
    _, removal, afterwards = printed.partition("sudo rm -rf ")
    assert removal
    assert "df -h /var/lib/docker" in afterwards
    assert (f"::warning::The runner has {free_gb} GB free" in afterwards) == warns

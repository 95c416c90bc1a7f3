"""The package as users install it: away from this checkout."""

import sys

from tests.support.commands import ROOT, imagekit, run


def _installed_command(tmp_path, how):
    """`imagekit` in a new venv, from a copy of the working tree."""
    source = tmp_path / "source"
    source.mkdir()
    listed = run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout
    run("tar", "--null", "-T", "-", "-cf", tmp_path / "source.tar", cwd=ROOT, stdin=listed)
    run("tar", "-xf", tmp_path / "source.tar", cwd=source)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = (tmp_path / "venv/bin/pip", "--quiet")
    if how == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", source)
        [target] = (tmp_path / "dist").iterdir()
    else:
        git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
            run(*git, *step, cwd=source)
        target = f"git+{source.as_uri()}"
    run(*pip, "install", "--no-compile", target)
    source.rename(tmp_path / "gone")
    return tmp_path / "venv/bin/imagekit"


def check_installed_commands(tmp_path, slim_image, how):
    command = _installed_command(tmp_path, how)
    folder = tmp_path / "another"
    folder.mkdir()

    imagekit("render", cwd=folder)
    run(command, "render", "--check", cwd=folder)
    run(command, "--help", cwd=folder)

    (folder / "imagekit.yaml").write_text("agents: []")
    run(command, "build", "--tag", slim_image, cwd=folder)
    assert "ok    as-agent" in run(command, "verify", slim_image, cwd=folder).stdout

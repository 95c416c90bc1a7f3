"""Running imagekit and docker as a user does."""

import fcntl
import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMAGEKIT = (sys.executable, "-m", "imagekit")


@contextmanager
def one_build_at_a_time():
    """Builds share their identical steps, and some tests watch which steps their build runs."""
    with Path(__file__).open() as this_file:
        fcntl.flock(this_file, fcntl.LOCK_EX)
        yield


def run(*argv, cwd=None, env=None, stdin="", status=0, timeout=900):
    """Run a program. Unless `status` is None, any other exit status fails the test.

    `env` adds to this process's environment; a value of None removes a variable.
    """
    merged = {**os.environ, **(env or {})}
    # A unit test's build meets no engine.
    is_build = "build" in argv[:4] and "no-engine" not in str(merged.get("DOCKER_HOST"))
    with one_build_at_a_time() if is_build else nullcontext():
        result = subprocess.run(
            [str(word) for word in argv],
            cwd=cwd,
            env={name: str(value) for name, value in merged.items() if value is not None},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    said = f"{argv} exited {result.returncode}\n{result.stdout}\n{result.stderr}"
    assert status is None or result.returncode == status, said
    return result


def imagekit(*arguments, **options):
    result = run(*IMAGEKIT, *arguments, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def docker(*arguments, **options):
    return run("docker", *arguments, **options)


def build_image(folder, spec, tag, *arguments, **options):
    """Build the spec text `spec` in `folder`. Returns the tag."""
    (folder / "imagekit.yaml").write_text(spec)
    imagekit("build", "--tag", tag, *arguments, cwd=folder, **options)
    return tag


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def layers(image):
    return docker("image", "inspect", "-f", '{{join .RootFS.Layers " "}}', image).stdout.split()


def image_id(name):
    return docker("image", "inspect", "-f", "{{.Id}}", name).stdout.strip()

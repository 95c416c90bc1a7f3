"""`imagekit run` and `imagekit exec` as a user of a scratch host starts them."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.commands import IMAGEKIT, ROOT, imagekit
from tests.support.terminal import terminal

# What a `Host` must be given before it can build.
SITE_SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("IMAGEKIT_")}


class Host:
    """A home and a project folder. Of this machine's variables, it has only the engine's."""

    def __init__(self, folder, *arguments):
        self.home, self.project = folder / "home", folder / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.arguments = arguments
        self.env = {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
        # The context and the plugins stay where they are.
        self.env.setdefault("DOCKER_CONFIG", str(Path.home() / ".docker"))
        self.env |= {"PATH": os.environ["PATH"], "HOME": str(self.home), "PYTHONPATH": str(ROOT)}

    def launch(self, *arguments, env=None, cwd=None, **expectations):
        env = {**dict.fromkeys(os.environ), **self.env, **(env or {})}
        arguments = (*self.arguments, *arguments)
        return imagekit(*arguments, cwd=cwd or self.project, env=env, **expectations)

    def sh(self, script, *options, **expectations):
        """What a script prints. A launch that says anything unasked fails the test."""
        result = self.launch(*options, "--", "sh", "-ec", script, **expectations)
        assert result.stderr == ""
        return result.stdout.strip()

    @contextmanager
    def started(self, *arguments, before=()):
        """The launch, once its command has printed the line `ready`."""
        argv = [str(word) for word in (*before, *IMAGEKIT, *self.arguments, *arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(argv, cwd=self.project, env=self.env, **pipes) as child:
            try:
                # readline() would buffer what follows, and communicate() skips that buffer.
                assert os.read(child.stdout.fileno(), len("ready\n")) == b"ready\n"
                yield child
            finally:
                child.kill()

    def terminal(self, *arguments):
        return terminal(*IMAGEKIT, *self.arguments, *arguments, cwd=self.project, env=self.env)


def host_that_runs(containers, folder):
    """A `Host` whose launches are `imagekit run`, and leave nothing that `containers` misses."""
    options = [f"--docker-arg={option}" for option in containers.options()]
    host = Host(folder, "run", "--home-volume", containers.volume(), *options)
    host.env["IMAGEKIT_IMAGE"] = containers.image
    return host

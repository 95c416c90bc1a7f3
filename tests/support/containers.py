"""Containers, volumes and images that are always cleaned up."""

import secrets
import time

from tests.support.commands import docker

HOME = "/config/agents"
HARDENED = ("--cap-drop=ALL", "--cap-add=CHOWN", "--cap-add=SETUID", "--cap-add=SETGID")
# A command for the gateway's image: it answers on port 8000 with the request that it got.
ECHOING_PROVIDER = (
    "bash",
    "-c",
    'echo "$0" >/tmp/echo; exec socat TCP-LISTEN:8000,fork "EXEC:bash /tmp/echo"',
    r"printf 'HTTP/1.0 200 OK\r\n\r\n'; sed -u '/^\r$/q'",
)


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


class Containers:
    """Runs `image` with no network. A start that says anything unasked fails the test."""

    def __init__(self, image):
        self.image = image
        self._label = f"imagekit.test={secrets.token_hex(6)}"
        self._volumes = []
        self._images = []

    def options(self):
        return ["--pull=never", "--network=none", f"--label={self._label}"]

    def run(self, *options, command, quiet=True, **expectations):
        result = docker(
            "run", "--rm", *self.options(), *options, self.image, *command, **expectations
        )
        if quiet and result.returncode == 0:
            assert "imagekit:" not in result.stderr
        return result

    def sh(self, script, *options, **expectations):
        """What a script prints, through the entrypoint."""
        return self.run(*options, command=["sh", "-ec", script], **expectations).stdout.strip()

    def sh_as_root(self, script, *options):
        """The same, past the entrypoint: to prepare a volume or to look at one."""
        return self.run("--entrypoint=sh", *options, command=["-ec", script]).stdout.strip()

    def start(self, *options, command=("/bin/sleep", "infinity"), wait=True):
        name = docker("run", "-d", *self.options(), *options, self.image, *command).stdout.strip()
        if wait:
            self.wait_until_ready(name)
        return name

    def lock_home(self, home, then="exec sleep infinity", first=":"):
        """A container that holds the lock on the mount `home`, as one that re-owns it does."""
        command = [HOME, "sh", "-c", f"{first}; echo locked; {then}"]
        name = self.start("--entrypoint=flock", home, command=command, wait=False)
        wait_until(lambda: docker("logs", name).stdout, "the lock")
        return name

    def wait_until_ready(self, name):
        ready = ("exec", name, "/usr/local/lib/imagekit/ready")
        wait_until(lambda: docker(*ready, status=None).returncode == 0, "the start")

    def volume(self):
        self._volumes.append(f"imagekit-test-{secrets.token_hex(6)}")
        return self._volumes[-1]

    def derive(self, instructions):
        """An image made from this one by more Dockerfile instructions."""
        self._images.append(tag := f"imagekit-test:{secrets.token_hex(6)}")
        dockerfile = f"FROM {self.image}\n{instructions}\n"
        docker("buildx", "build", "--network=none", "--load", f"--tag={tag}", "-", stdin=dockerfile)
        return tag

    def clean_up(self):
        if names := docker("ps", "-aq", f"--filter=label={self._label}").stdout.split():
            docker("rm", "--force", "--volumes", *names, status=None)
        if self._volumes:
            docker("volume", "rm", "--force", *self._volumes)
        if self._images:
            docker("image", "rm", "--force", *self._images)

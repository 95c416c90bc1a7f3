"""The image under test, and the words in which a check fails."""

from dataclasses import dataclass
from functools import cached_property

import pytest
import testinfra
from pydantic import ValidationError
from testinfra.host import Host

from imagekit import catalogue, contract
from imagekit.engine import Engine, process
from imagekit.errors import ImagekitError
from imagekit.manifest import Manifest
from imagekit.verify import RUN_LABEL

# Long enough for an agent under emulation. Containers also end by themselves after an hour.
TIME_LIMIT = "300"
_IDLE = ("/bin/sleep", "3600")


def expect(what: str, expected: object, found: object) -> None:
    if found != expected:
        fail(what, repr(expected), repr(found))


def fail(what: str, expected: str, found: str) -> None:
    found = " ".join(found.split())
    pytest.fail(f"{what}: expected {expected}, found {found[-300:] or 'nothing'}", pytrace=False)


def said(host: Host, command: str) -> str:
    """What a command printed, or why it failed."""
    result = host.run(command)
    return str(result.stdout if result.rc == 0 else result.stderr or f"status {result.rc}").strip()


@dataclass(frozen=True)
class Subject:
    engine: Engine
    image: str
    platform: str | None
    run_id: str

    @cached_property
    def files(self) -> Host:
        """A container that skipped the entrypoint, so that a broken one hides nothing else."""
        started = self._run("--detach", "--entrypoint", _IDLE[0], self.image, _IDLE[1])
        if started.returncode:
            raise ImagekitError(f"It does not start. {started.stderr.strip()}")
        return self.host(started.stdout.strip())

    @cached_property
    def manifest(self) -> Manifest:
        file = self.files.file(contract.MANIFEST)
        try:
            return (
                Manifest.model_validate_json(file.content)
                if file.exists
                else Manifest.of_defaults()
            )
        except ValidationError as error:
            raise ImagekitError(f"Its {contract.MANIFEST} is damaged.") from error

    def host(self, container: str) -> Host:
        return testinfra.get_host(f"{self.engine.program}://{container}")

    def start(self) -> str:
        """An idle container, started through the entrypoint."""
        return self._run("--detach", self.image, *_IDLE).stdout.strip()

    def home_of(self, uid: int) -> str:
        """The option of `run` that mounts a home which `uid` can write."""
        name, options = (
            f"imagekit-verify-{self.run_id}",
            [f"--volume={contract.HOME}", f"--env=PUID={uid}"],
        )
        self._run("--name", name, *options, self.image, "touch", f"{contract.HOME}/probe")
        return f"--volumes-from={name}"

    def shell(self, script: str, *options: str) -> process.Result:
        """Run a script in a new container, through the entrypoint."""
        return self._run("--rm", *options, self.image, "timeout", TIME_LIMIT, "sh", "-ec", script)

    def prints(self, what: str, script: str, expected: str, *options: str) -> None:
        result = self.shell(script, *options)
        if result.returncode or result.stdout.split() != expected.split():
            fail(what, repr(expected), result.stdout + result.stderr)

    def _run(self, *arguments: str) -> process.Result:
        options = ["--pull", "never", "--network", "none", "--label", f"{RUN_LABEL}={self.run_id}"]
        if self.platform:
            options += ["--platform", self.platform]
        # A spec may name key files, which only the operator's containers have.
        options += [f"--env={key}_FILE=" for key in catalogue.key_variables()]
        # For a hook that needs a network or a secret, which these containers lack.
        return self.engine.attempt("run", *options, "--env", "IMAGEKIT_VERIFY=1", *arguments)

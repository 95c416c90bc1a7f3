"""The verify step: runs the testinfra suite on an image, and collects a row per clause."""

import json
import secrets
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from imagekit.engine import Engine, process
from imagekit.errors import ImagekitError, InputError

SUITE = Path(__file__).parent / "suite"
# Every container of a run carries this label, so that none outlives it.
RUN_LABEL = "imagekit.verify"

# The user's own pytest settings must not skip or change a check.
_CLEAN_PYTEST = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@dataclass(frozen=True)
class Clause:
    name: str
    passed: bool
    # What was found and, for a failure, what was expected.
    detail: str


@dataclass(frozen=True)
class Report:
    image: str
    clauses: Sequence[Clause]

    @property
    def failures(self) -> list[Clause]:
        return [clause for clause in self.clauses if not clause.passed]

    def table(self) -> str:
        width = max(len(clause.name) for clause in self.clauses) + 2
        return "\n".join(
            f"{'ok' if clause.passed else 'FAIL':6}{clause.name:{width}}{clause.detail}".rstrip()
            for clause in self.clauses
        )

    def require_passed(self) -> None:
        if self.failures:
            names = ", ".join(clause.name for clause in self.failures)
            raise ImagekitError(f"{self.image} breaks the contract: {names}.")


def verify(
    engine: Engine, image: str, *, platform: str | None = None, junit_xml: Path | None = None
) -> Report:
    if not image.strip():
        raise InputError("The image's name is empty.")
    found = engine.image(image)
    if not found:
        raise ImagekitError(
            f"There is no local image {image}.",
            f"Run `imagekit build`, or `{engine.program} pull {image}`.",
        )
    run_id = secrets.token_hex(6)
    with tempfile.TemporaryDirectory(prefix="imagekit-verify-") as scratch:
        results = Path(scratch, "results.json")
        # -P: a folder named like a library in the working folder is not imported.
        command = [sys.executable, "-P", "-B", "-m", "pytest", "-c", str(SUITE / "pytest.ini")]
        command += [str(SUITE), f"--image={found.id}", f"--run-id={run_id}", f"--results={results}"]
        if platform:
            command.append(f"--platform={platform}")
        if junit_xml:
            command.append(f"--junit-xml={junit_xml.absolute()}")
        try:
            run = process.attempt(command, env={**_CLEAN_PYTEST, "IMAGEKIT_ENGINE": engine.program})
        finally:
            _remove_containers(engine, run_id)
        # pytest's 0 and 1 mean that every check ran.
        if run.returncode not in (0, 1) or not results.exists():
            said = (run.stderr.strip() or run.stdout.strip()).removeprefix("ERROR: ")
            raise ImagekitError(f"{image} could not be checked: {said[-1500:]}")
        return Report(image, [Clause(**row) for row in json.loads(results.read_text())])


def _remove_containers(engine: Engine, run_id: str) -> None:
    listed = engine.attempt("ps", "--all", "--quiet", "--filter", f"label={RUN_LABEL}={run_id}")
    if containers := listed.stdout.split():
        engine.attempt("kill", *containers)
        engine.attempt("rm", "--force", "--volumes", *containers)

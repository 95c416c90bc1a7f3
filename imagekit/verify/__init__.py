"""The verify step: runs the testinfra suite on an image, and collects a row per clause."""

import json
import os
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from imagekit.engine import Engine, Inspected, process
from imagekit.engine.base import locked_repository
from imagekit.engine.reaper import reaping, remove_containers
from imagekit.errors import ImagekitError, InputError
from imagekit.gateway import RULES_LABEL, gateway_name, is_labelled_as_a_gateway
from imagekit.messages import warn

SUITE = Path(__file__).parent / "suite"
_GATEWAY_CHECKS = SUITE / "check_6_gateway.py"
# Every container of a run carries this label, so that none outlives it.
RUN_LABEL = "imagekit.verify"
# The suite prints its rows as JSON, on a line that starts with this.
RESULTS_PREFIX = "imagekit-verify-results: "

# An agent's row `turn NAME` says `proven`, or `started: REASON`.
TURN_CLAUSE = "turn"
PROVEN, STARTED, FAILED = "proven", "started", "failed"

# The user's own pytest settings must not skip or change a check.
_CLEAN_PYTEST = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@dataclass(frozen=True)
class Clause:
    name: str
    passed: bool
    # What was found and, for a failure, what was expected.
    detail: str


@dataclass(frozen=True)
class Proof:
    """How far an agent was checked."""

    # `proven`, `started` or `failed`.
    status: str
    # Why it is not proven.
    reason: str = ""


@dataclass(frozen=True)
class Report:
    image: str
    clauses: Sequence[Clause]

    @property
    def failures(self) -> list[Clause]:
        return [clause for clause in self.clauses if not clause.passed]

    @property
    def agents(self) -> dict[str, Proof]:
        """An agent's row for its turn follows the one for its start, and so replaces it here."""
        proofs = {}
        for clause in self.clauses:
            kind, _, name = clause.name.partition(" ")
            if kind in ("agent", TURN_CLAUSE) and not clause.passed:
                proofs[name] = Proof(FAILED, clause.detail)
            elif kind == TURN_CLAUSE:
                proofs[name] = Proof(*clause.detail.split(": ", 1))
        return proofs

    def table(self) -> str:
        width = max(len(clause.name) for clause in self.clauses) + 2
        rows = (
            f"{'ok' if clause.passed else 'FAIL':6}{clause.name:{width}}{clause.detail}".rstrip()
            for clause in self.clauses
        )
        return "\n".join(row.replace("\n", "\n" + " " * (6 + width)) for row in rows)

    def require_passed(self) -> None:
        if self.failures:
            names = ", ".join(clause.name for clause in self.failures)
            raise ImagekitError(f"{self.image} breaks the contract: {names}.")


def verify(
    engine: Engine,
    image: str,
    *,
    platform: str | None = None,
    junit_xml: Path | None = None,
    quick: bool = False,
    gateway: str | None = None,
) -> Report:
    """With `quick`, the agents are started but run no turn.

    If the image's spec has a `gateway` key, the image `gateway` is checked too: by default the one
    whose name goes with `image`.
    """
    if not image.strip():
        raise InputError("The image's name is empty.")
    if junit_xml:
        _require_writable(junit_xml)
    run_id = secrets.token_hex(6)
    # With -P, a folder in the current one that is named like a library is not imported.
    command = [sys.executable, "-P", "-B", "-m", "pytest", "-c", str(SUITE / "pytest.ini")]
    command += [f"--run-id={run_id}"]
    if platform:
        command.append(f"--platform={platform}")
    if junit_xml:
        command.append(f"--junit-xml={junit_xml.absolute()}")
    if quick:
        command.append("--quick")
    containers = remove_containers(engine.program, f"{RUN_LABEL}={run_id}")
    with (
        _holding_pair(engine, image, gateway or gateway_name(image)) as (found, its_gateway),
        reaping(containers),
        engine.without_host_proxies() as isolated,
    ):
        env = {**isolated.environment, **_CLEAN_PYTEST, "IMAGEKIT_ENGINE": engine.program}
        run = process.attempt(
            [*command, f"--image={found.id}", *_checks(found, its_gateway)], env=env
        )
    # The first such line: the failures that follow it may quote anything that the image printed.
    results = run.stdout.partition(f"\n{RESULTS_PREFIX}")[2].partition("\n")[0]
    # pytest exits with 0 or 1 only if every check ran.
    if run.returncode not in (0, 1) or not results:
        message = (run.stderr.strip() or run.stdout.strip()).removeprefix("ERROR: ")
        raise ImagekitError(f"{image} could not be checked: {message[-1500:]}")
    return Report(image, [Clause(**row) for row in json.loads(results)])


@contextmanager
def _holding_pair(
    engine: Engine, name: str, gateway: str
) -> Iterator[tuple[Inspected, Inspected | None]]:
    """An image and its gateway, as the two names had them at one moment.

    A build moves both tags under one lock. The holds cannot be taken under that lock, because their
    reapers would keep it until the checks end. So they are taken again if a tag has moved.
    """
    while True:
        with engine.holding(name) as image, _holding_gateway(engine, image, gateway) as its_gateway:
            if its_gateway and its_gateway is not image:
                with locked_repository(name):
                    current = [engine.require_image(each).id for each in (name, gateway)]
                if current != [image.id, its_gateway.id]:
                    continue
            yield image, its_gateway
            return


def _holding_gateway(
    engine: Engine, image: Inspected, name: str
) -> AbstractContextManager[Inspected | None]:
    if is_labelled_as_a_gateway(image.labels):
        return nullcontext(image)
    if RULES_LABEL not in image.labels:
        return nullcontext()
    if engine.own_image(name):
        return engine.holding(name)
    # An image that was derived or pulled alone still works: `run` builds it a gateway.
    warn(f"the image's spec has a gateway, which is not checked: there is no local {name}.")
    return nullcontext()


def _checks(image: Inspected, gateway: Inspected | None) -> list[str]:
    """pytest's arguments for the checks that apply."""
    if not gateway:
        return [str(SUITE), f"--ignore={_GATEWAY_CHECKS}"]
    return [str(_GATEWAY_CHECKS if gateway is image else SUITE), f"--gateway={gateway.id}"]


def _require_writable(report: Path) -> None:
    """pytest would find out only after all the checks. It creates missing parent folders."""
    existing = next(path for path in (report, *report.parents) if os.path.lexists(path))
    if existing == report and report.is_dir():
        raise InputError(f"--junit-xml: {report} is a folder.", "Give the path of a file.")
    if existing != report and not existing.is_dir():
        raise InputError(f"--junit-xml: {existing} is not a folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"--junit-xml: {existing} cannot be written.")

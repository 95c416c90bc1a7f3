"""Gives the checks their image, and writes a row for each to --results."""

import json
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path

import pytest
from testinfra.host import Host

from imagekit.engine import current_engine
from imagekit.errors import ImagekitError
from imagekit.verify import Clause
from imagekit.verify.suite.subject import Subject

_SUBJECT = pytest.StashKey[Subject]()
_CLAUSES = pytest.StashKey[list[Clause]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    for option in ("--image", "--platform", "--run-id", "--results"):
        parser.addoption(option)


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    subject = Subject(
        current_engine(), config.option.image, config.option.platform, config.option.run_id
    )
    try:
        _ = subject.manifest
    except ImagekitError as error:
        raise pytest.UsageError(str(error)) from error
    config.stash[_SUBJECT], config.stash[_CLAUSES] = subject, []


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "agent" in metafunc.fixturenames:
        metafunc.parametrize("agent", list(metafunc.config.stash[_SUBJECT].manifest.agents))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Function, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed or (report.passed and call.when == "call"):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        name = next(item.iter_markers("clause")).args[0].format(**parameters)
        found = dict(item.user_properties).get("found", "")
        detail = str(call.excinfo.value if call.excinfo else found).partition("\n")[0]
        item.config.stash[_CLAUSES].append(Clause(name, report.passed, detail))
    return report


def pytest_sessionfinish(session: pytest.Session) -> None:
    rows = [asdict(clause) for clause in session.config.stash[_CLAUSES]]
    Path(session.config.option.results).write_text(json.dumps(rows))


@pytest.fixture(scope="session")
def subject(pytestconfig: pytest.Config) -> Subject:
    return pytestconfig.stash[_SUBJECT]


@pytest.fixture(scope="session")
def files(subject: Subject) -> Host:
    return subject.files

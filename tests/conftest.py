"""Fixtures for the tests that need an engine. Each image is built once per run."""

import os
import shutil
import signal
import zlib

import pytest
from hypothesis import settings

from imagekit.gateway import PROGRAMS, gateway_name

pytest.register_assert_rewrite("tests.support")

from tests.support.commands import ROOT, build_image, docker  # noqa: E402
from tests.support.containers import Containers  # noqa: E402
from tests.support.equipment import OFFLINE_STATE  # noqa: E402
from tests.support.outside import serve_outside  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

NO_ENGINE = "no Docker engine answers, so the image tests were skipped"
# Room for a build of the default image.
LEAST_FREE_BYTES = 10 * 2**30


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(ROOT / "tests/slow"):
            item.add_marker(pytest.mark.slow)


def pytest_terminal_summary(terminalreporter):
    if any(
        NO_ENGINE in str(report.longrepr) for report in terminalreporter.stats.get("skipped", ())
    ):
        terminalreporter.write_sep("!", NO_ENGINE, yellow=True)


@pytest.fixture(autouse=True, scope="session")
def _children_hear_signals():
    """Under nohup or in the background these are ignored, and each child would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def engine():
    if shutil.which("docker") and docker("info", status=None).returncode == 0:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"{NO_ENGINE}, which CI does not allow", pytrace=False)
    pytest.skip(NO_ENGINE)


@pytest.fixture(autouse=True)
def _room_for_builds(request):
    """The slow tests make some 40 GB of build cache. Only the private engine's may be deleted."""
    if not OFFLINE_STATE or "engine" not in request.fixturenames:
        return
    if shutil.disk_usage(OFFLINE_STATE).free < LEAST_FREE_BYTES:
        docker("builder", "prune", "--all", "--force", "--filter=until=5m")


def _tag(name):
    """Each checkout has its own tags, so that two can test on one engine at the same time."""
    return f"imagekit-test:{name}-{zlib.crc32(os.fsencode(ROOT)):08x}"


@pytest.fixture(scope="session")
def slim_image(engine, tmp_path_factory):
    return build_image(tmp_path_factory.mktemp("slim"), "agents: []", _tag("slim"))


@pytest.fixture(scope="session")
def full_image(engine, tmp_path_factory):
    return build_image(tmp_path_factory.mktemp("full"), "", _tag("full"))


@pytest.fixture(scope="session")
def gateway_image(slim_image, tmp_path_factory):
    """The slim image's. `run` builds the same one for any other image, from the cache."""
    build_image(tmp_path_factory.mktemp("gateway"), "agents: []", slim_image, "--gateway")
    return gateway_name(slim_image)


@pytest.fixture(scope="session")
def preset_hosts(gateway_image):
    presets = docker("run", "--rm", "--network=none", gateway_image, "cat", f"{PROGRAMS}/presets")
    return {name: hosts for name, *hosts in map(str.split, presets.stdout.splitlines())}


@pytest.fixture(scope="session")
def outside(slim_image, preset_hosts, tmp_path_factory):
    names = [host for hosts in preset_hosts.values() for host in hosts]
    with serve_outside(tmp_path_factory.mktemp("outside"), slim_image, names) as served:
        yield served


@pytest.fixture
def containers_of(engine):
    """Call it with an image for a `Containers` that is cleaned up after the test."""
    made = []

    def make(image):
        made.append(Containers(image))
        return made[-1]

    yield make
    for containers in made:
        containers.clean_up()


@pytest.fixture
def slim(containers_of, slim_image):
    return containers_of(slim_image)


@pytest.fixture
def full(containers_of, full_image):
    return containers_of(full_image)

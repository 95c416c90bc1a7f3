import os
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from imagekit import catalogue, contract
from imagekit.lock.shipped import shipped_lock
from tests.support.commands import IMAGEKIT, docker, imagekit
from tests.support.containers import wait_until
from tests.support.interleaving import docker_with, with_slow_removal
from tests.support.verifying import failures, require_failures


def test_the_default_image_passes_with_its_five_agents(full_image, tmp_path):
    # The user's own pytest settings must not reach the suite.
    (tmp_path / "conftest.py").write_text("raise SystemExit('loaded')")
    env = {"PYTEST_ADDOPTS": "-k nothing"}
    table = imagekit("verify", full_image, "--junit-xml=report.xml", cwd=tmp_path, env=env).stdout
    rows = [line.split() for line in table.splitlines()]
    assert {row[0] for row in rows} == {"ok"}
    for name in catalogue.default_agents():
        assert ["ok", "agent", name, shipped_lock().agents[name].version] in rows
        assert ["ok", "turn", name, "proven"] in rows
    [suite] = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert int(suite.get("tests")) - int(suite.get("skipped")) == len(rows)
    assert (
        docker(
            "ps", "-aq", f"--filter=ancestor={full_image}", "--filter=label=imagekit.verify"
        ).stdout
        == ""
    )


REORDERED = "/usr/local/bin:/opt/agents:/usr/bin:/bin"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "clause", "detail"),
    [
        (f"ENV PATH={REORDERED}", "ENV PATH", f"expected '{contract.PATH}', found '{REORDERED}'"),
        ("ENV CHARTR_NO_PATH_PROBE=0", "ENV CHARTR_NO_PATH_PROBE", "expected '1', found '0'"),
        ("RUN rm /usr/sbin/gosu", "tools", "gosu: expected a command on PATH, found none"),
        ("ENV PYTHONHOME=/nope", "python3 works", "No module named 'encodings'"),
        ('CMD ["absent"]', "default command", "found absent"),
    ],
)
def test_an_image_broken_on_purpose_fails_by_clause(slim, damage, clause, detail):
    assert detail in failures(slim.derive(damage))[clause]


def test_the_image_is_held_to_its_manifest(slim):
    edit = 's/"node": 26/"node": 24/; s/"packages": \\[/&"tree"/'
    failed = failures(slim.derive(f"RUN sed -i '{edit}' {contract.MANIFEST}"))
    assert failed.keys() == {"Node", "packages"}
    assert "expected major 24, found v26." in failed["Node"]
    assert failed["packages"].startswith("tree: expected")


@pytest.mark.slow
def test_a_removed_or_hollow_agent_fails(full):
    damage = "RUN rm /usr/local/bin/codex && rm -r /usr/local/lib/agents/gemini/node_modules"
    failed = failures(full.derive(damage))
    assert failed.keys() == {"agent codex", "agent gemini"}
    assert "expected a command in /usr/local/bin" in failed["agent codex"]


@pytest.mark.slow
def test_plain_debian_is_held_to_the_defaults(slim_image):
    if docker("image", "inspect", contract.BASE, status=None).returncode:
        docker("pull", contract.BASE)
    failed = failures(contract.BASE)
    assert {
        "Node",
        "ENV PATH",
        "layers",
        "user",
        "process 1",
        "agent claude",
        "agent aider",
    } <= failed.keys()
    assert "base" not in failed


def test_a_missing_image_is_not_pulled():
    assert "There is no local image" in imagekit("verify", "imagekit-test:none", status=1).stderr


def test_a_report_that_cannot_be_written_is_a_short_error_and_nothing_is_checked(
    slim_image, tmp_path
):
    (tmp_path / "afile").touch()
    result = imagekit("verify", slim_image, "--junit-xml=afile/j.xml", cwd=tmp_path, status=2)
    assert "afile is not a folder" in result.stderr
    assert result.stdout == ""


@pytest.mark.slow
def test_the_images_own_platform_is_used(slim_image):
    env = {"DOCKER_DEFAULT_PLATFORM": "linux/riscv64"}
    assert "FAIL" not in imagekit("verify", slim_image, env=env).stdout


@pytest.mark.slow
def test_the_clients_warnings_are_not_the_images(slim_image, tmp_path):
    """As on an arm64 engine, where the client warns of an amd64 image with every start."""
    warning = "WARNING: The requested image's platform does not match the detected host platform"
    env = docker_with(tmp_path, "run", before=f'echo "{warning}"')
    assert "FAIL" not in imagekit("verify", slim_image, env=env).stdout


@pytest.mark.slow
def test_a_slow_removal_is_not_taken_for_a_kill(slim_image, tmp_path):
    table = imagekit("verify", slim_image, env=with_slow_removal(tmp_path)).stdout
    assert ["ok", "stop"] in [line.split() for line in table.splitlines()]


def test_its_containers_end_when_it_is_killed(slim):
    image = slim.derive("LABEL killed=1")
    running = ("ps", "-q", f"--filter=ancestor={image}", "--filter=label=imagekit.verify")
    with subprocess.Popen([*IMAGEKIT, "verify", image], start_new_session=True) as command:
        wait_until(lambda: len(docker(*running).stdout.split()) >= 3, "its containers")
        os.killpg(command.pid, signal.SIGKILL)
    wait_until(lambda: not docker(*running, "--all").stdout, "its containers to be removed")


def test_a_container_that_it_created_but_never_started_goes_too(slim):
    """A running container ends when its stdin closes. This one can only be removed by its label."""
    image = slim.derive("LABEL killed=2")
    listing = ("ps", f"--filter=ancestor={image}", '--format={{.Label "imagekit.verify"}}')
    with subprocess.Popen([*IMAGEKIT, "verify", image], start_new_session=True) as command:
        run_id = wait_until(lambda: docker(*listing).stdout.split(), "its containers")[0]
        docker("create", *slim.options(), f"--label=imagekit.verify={run_id}", image)
        os.killpg(command.pid, signal.SIGKILL)
    wait_until(lambda: not docker(*listing, "--all").stdout, "its containers to be removed")


@pytest.mark.slow
def test_a_home_that_a_step_made_again_as_root_fails(slim):
    image = slim.derive(f"RUN rmdir {contract.HOME} && mkdir {contract.HOME}")
    require_failures(image, {"folders": f"only root can write: .*found {contract.HOME}$"})


@pytest.mark.slow
def test_an_image_does_not_pass_as_an_older_one_by_losing_its_manifest(slim):
    assert contract.MANIFEST in failures(slim.derive(f"RUN rm {contract.MANIFEST}"))["manifest"]

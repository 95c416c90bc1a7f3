import hashlib
import json
import re
import secrets
import tarfile
import zipfile
from contextlib import contextmanager
from functools import partial

import pytest
import requests

from tests.support.commands import ROOT, build_image, docker, imagekit, write_script
from tests.support.downloads import HOST_NETWORK, serve_folder
from tests.support.interleaving import docker_with, with_slow_removal
from tests.support.registry import free_port

SPAWNER = ROOT / "tests/support/spawner.py"
WANTS_A_KEY = "#!/bin/sh\necho warning: No module named uvloop; echo Set TOKEN; exit 1\n"
SERVE = "#!/bin/sh\nmkdir -p api; touch api/health; exec python3 -m http.server"


@contextmanager
def compose_up(folder, image):
    """The container of a rendered example, once it is healthy."""
    compose = partial(
        docker,
        *("compose", "--project-name", f"imagekit-test-{secrets.token_hex(6)}"),
        cwd=folder / "rendered/compose/env-file",
        env={"IMAGEKIT_IMAGE": image, "PUID": "4242"},
    )
    try:
        compose("up", "-d", "--wait")
        yield compose("ps", "--quiet").stdout.strip()
    finally:
        compose("down", "--volumes")


def get(port, path):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(f"http://127.0.0.1:{port}{path}", timeout=120).json()


@pytest.fixture
def downloads(tmp_path):
    """A folder, and the address on loopback that serves it."""
    with serve_folder(tmp_path / "downloads") as address:
        yield tmp_path / "downloads", address


def slim_spec(port=8000, command="spawner", **source):
    app = {"command": [command, "-addr", f"0.0.0.0:{port}"], "port": port, "health": "/api/health"}
    return json.dumps({"agents": [], "app": {**app, **source}})


def failed_build(folder, spec):
    (folder / "imagekit.yaml").write_text(spec)
    tag = f"imagekit-test:{secrets.token_hex(6)}"
    result = imagekit("build", "--tag", tag, *HOST_NETWORK, cwd=folder, status=1)
    assert docker("image", "inspect", tag, status=None).returncode
    return result.stderr


def test_the_chartr_example_starts_a_stand_in_that_spawns_a_baked_agent(tmp_path):
    port = free_port()
    with tarfile.open(tmp_path / "chartr.tar.gz", "w:gz") as archive:
        archive.add(SPAWNER, "chartr")
    spec = (ROOT / "examples/chartr.yaml").read_text().replace("8787", str(port))
    image = build_image(tmp_path, spec + "agents: [opencode]\n", "imagekit-test:chartr")
    with compose_up(tmp_path, image) as container:
        assert get(port, "/api/health") == {"uid": 4242}
        version = docker("exec", container, "opencode", "--version").stdout.strip()
        assert get(port, "/spawn/opencode") == {"status": 0, "printed": version}
        assert docker("port", container).stdout == f"{port}/tcp -> 127.0.0.1:{port}\n"

        health = docker("image", "inspect", "--format={{json .Config.Healthcheck.Test}}", image)
        _, *probe = json.loads(health.stdout)
        docker("exec", "--env=http_proxy=http://127.0.0.1:1", container, *probe)
        docker("exec", container, "touch", "/tmp/unwell")
        assert docker("exec", container, *probe, status=None).returncode
    assert re.search(r"^ok +app +healthy$", imagekit("verify", image, "--quick").stdout, re.M)


@pytest.mark.slow
def test_the_build_fetches_an_address_and_checks_it(tmp_path, downloads):
    folder, address = downloads
    helper = write_script(tmp_path / "helper", "#!/bin/sh\necho helped\n")
    with zipfile.ZipFile(folder / "latest", "w") as archive:
        archive.write(SPAWNER, "spawner-1.0/bin/spawner")
        archive.write(helper, "spawner-1.0/helper")
    checksum = hashlib.sha256((folder / "latest").read_bytes()).hexdigest()
    port, url = free_port(), f"{address}/latest?os=linux&x=$y"

    said = failed_build(tmp_path, slim_spec(port, url=url, sha256="0" * 64))
    assert f"The app's SHA-256 is {checksum}, but the spec says {'0' * 64}" in said

    spec = slim_spec(port, url=url, sha256={"amd64": checksum, "arm64": checksum})
    image = build_image(tmp_path, spec, "imagekit-test:app", *HOST_NETWORK)
    with compose_up(tmp_path, image) as container:
        docker("cp", helper, f"{container}:/opt/agents/claude")
        assert get(port, "/spawn/claude") == {"status": 0, "printed": "helped"}
        assert docker("exec", container, "/usr/local/lib/app/spawner-1.0/helper").stdout


@pytest.mark.slow
def test_an_address_that_does_not_answer_fails_the_build(tmp_path, downloads):
    spec = slim_spec(url=f"{downloads[1]}/absent", sha256="0" * 64)
    assert "could not be downloaded" in failed_build(tmp_path, spec)


def test_a_lone_program_takes_the_commands_name(containers_of, tmp_path):
    (tmp_path / "spawner 1.0").write_text('#!/bin/sh\necho "$(id -un) $*"\n')
    image = build_image(tmp_path, slim_spec(path="spawner 1.0"), "imagekit-test:app")
    assert containers_of(image).run(command=[]).stdout == "agent -addr 0.0.0.0:8000\n"


@pytest.mark.slow
def test_verify_passes_an_app_that_wants_a_key_but_not_one_that_cannot_load(
    containers_of, tmp_path
):
    (tmp_path / "spawner").write_text(WANTS_A_KEY)
    image = build_image(tmp_path, slim_spec(path="spawner"), "imagekit-test:app")
    table = imagekit("verify", image).stdout
    assert re.search(r"ok +app +started, and exited with status 1 .*Set TOKEN", table)

    no_library = "RUN printf '#!/usr/bin/python3\\nimport flask' >/usr/local/lib/app/spawner"
    table = imagekit("verify", containers_of(image).derive(no_library), status=1).stdout
    assert re.search(r"FAIL +app +spawner: .*No module named 'flask'", table)

    no_interpreter = containers_of(image).derive("RUN sed -i 1s/sh/absent/ /usr/local/lib/app/*")
    table = imagekit("verify", no_interpreter, status=1).stdout
    assert re.search(r"FAIL +app +spawner: expected it to start, found status 127", table)


@pytest.mark.slow
def test_a_slow_removal_does_not_hide_that_the_app_ended(tmp_path):
    (tmp_path / "spawner").write_text(f"{SERVE} & sleep 8")
    image = build_image(tmp_path, slim_spec(path="spawner", offline=True), "imagekit-test:app")
    table = imagekit("verify", image, env=with_slow_removal(tmp_path), status=1).stdout
    assert re.search("FAIL +app .*ends with status 0 soon after it became healthy", table)


@pytest.mark.slow
def test_the_app_outlasts_a_late_answer_of_the_engine(tmp_path):
    (tmp_path / "spawner").write_text(SERVE)
    image = build_image(tmp_path, slim_spec(path="spawner"), "imagekit-test:app")
    env = docker_with(tmp_path, "container inspect", after="sleep 60")
    table = imagekit("verify", image, env=env).stdout
    assert re.search("ok +app +healthy", table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "offline", "row"),
    [
        ("#!/bin/sh\nsleep 100 &", None, "FAIL .*ends at once with status 0.*`offline: false`"),
        ("#!/usr/bin/python3\nserve()", None, "FAIL .*NameError: name 'serve'"),
        ("#!/usr/bin/python3\nopen('/usr/local/lib/app/db', 'w')", None, "FAIL .*Permission"),
        (f"{SERVE} --log-level=warning", None, "FAIL .*unrecognized arguments"),
        (f"{SERVE} 8080", None, "FAIL .*listens on port 8080, and not on 8000"),
        (f"{SERVE} --bind=127.0.0.1", None, "FAIL .*port 8000 of loopback only"),
        (f"{SERVE} --directory=/opt", None, "FAIL .*no page at its `health` path"),
        (f"{SERVE} --bind=127.0.0.1", False, "ok +app +note: .*loopback only"),
        (f"{SERVE} & sleep 8", True, "FAIL .*ends with status 0 soon after it became healthy"),
        (WANTS_A_KEY, True, "FAIL .*`offline: true`.*exited with status 1.*Set TOKEN"),
        (SERVE.replace("exec", "seq 100000; exec"), True, "ok +app +healthy"),
    ],
)
def test_verify_judges_an_app_that_loads(tmp_path, program, offline, row):
    (tmp_path / "spawner").write_text(program)
    spec = slim_spec(path="spawner", **({} if offline is None else {"offline": offline}))
    image = build_image(tmp_path, spec, "imagekit-test:app")
    table = imagekit("verify", image, status=int(row.startswith("FAIL"))).stdout
    assert re.search(row, table)


@pytest.mark.slow
def test_a_slow_start_does_not_hide_an_app_that_cannot_load(tmp_path):
    (tmp_path / "spawner").write_text("#!/usr/bin/python3\nimport flask\n")
    wait_before_the_app = "if grep -qa spawner /proc/1/cmdline; then sleep 20; fi"
    spec = json.loads(slim_spec(path="spawner")) | {
        "hooks": {"enter": ["sh", "-c", wait_before_the_app]}
    }
    image = build_image(tmp_path, json.dumps(spec), "imagekit-test:app")
    table = imagekit("verify", image, status=1).stdout
    assert re.search(r"FAIL +app +spawner: .*No module named 'flask'", table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "command", "why"),
    [
        ("app.tar.gz", b"<html>Not found</html>", "spawner", "cannot be unpacked"),
        ("spawner", b"\x7fELF" + bytes(60), "spawner", "neither a Linux program for"),
        ("spawner", b"#!/bin/sh\n", "/opt/spawner", "has no file called /opt/spawner"),
    ],
    ids=["damaged archive", "other processor", "wrong command"],
)
def test_an_app_that_could_never_start_fails_the_build(tmp_path, name, content, command, why):
    (tmp_path / name).write_bytes(content)
    assert why in failed_build(tmp_path, slim_spec(command=command, path=name))

"""Two commands at once, on the local tags and the build cache that they share."""

import json
import os
import secrets
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest

from imagekit import contract
from imagekit.engine import Docker, process
from imagekit.gateway import RULES_LABEL, gateway_name
from imagekit.verify import RESULTS_PREFIX, verify
from tests.support.commands import IMAGEKIT, docker, image_id, imagekit
from tests.support.containers import wait_until
from tests.support.downloads import HOST_NETWORK, serve_folder
from tests.support.interleaving import docker_with, in_background, interrupted_at, succeeds
from tests.support.launching import SITE_SETTINGS, host_that_runs
from tests.support.publishing import SLIM
from tests.support.registry import serve_registry


@pytest.fixture
def tag():
    yield (name := f"imagekit-test:{secrets.token_hex(6)}")
    docker("image", "rm", name, status=None)


@pytest.mark.slow
def test_a_build_reports_its_own_image_though_the_tag_has_moved(slim, tmp_path, tag):
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    other = slim.derive("ENV OTHER=1")
    env = docker_with(tmp_path, "tag imagekit-build", after=f"docker tag {other} {tag}")
    built = json.loads(imagekit("build", "--json", "--tag", tag, cwd=tmp_path, env=env).stdout)
    assert built["digest"] == image_id(slim.image) != image_id(tag)


@pytest.mark.slow
def test_builds_of_one_image_all_succeed(slim_image, tmp_path, tag):
    (tmp_path / "imagekit.yaml").write_text(f"{SLIM}labels: {{test: '{tag}'}}")
    with ExitStack() as stack:
        command = ("build", "--json", "--tag", tag)
        builds = [stack.enter_context(in_background(*command, cwd=tmp_path)) for _ in range(3)]
        assert {json.loads(succeeds(build))["digest"] for build in builds} == {image_id(tag)}


def test_run_starts_the_image_that_it_inspected(slim, tmp_path, tag):
    docker("tag", slim.image, tag)
    env = docker_with(tmp_path, "run", before=f"docker tag {slim.derive('ENV OTHER=1')} {tag}")
    host = host_that_runs(slim, tmp_path)
    assert host.sh("echo ${OTHER-unset}", "--image", tag, env=env) == "unset"


@pytest.mark.slow
def test_a_build_does_not_delete_the_image_that_a_run_has_looked_up(slim, tmp_path, tag):
    other = slim.derive(f"ENV OTHER={tag}")
    docker("tag", other, tag)
    docker("image", "rm", other)
    (project := tmp_path / "other").mkdir()
    (project / "imagekit.yaml").write_text(SLIM)
    build = shlex.join([*IMAGEKIT, "build", "--tag", tag])
    env = docker_with(tmp_path, "run", before=f"(cd {project} && {build})")
    env |= SITE_SETTINGS
    host = host_that_runs(slim, tmp_path)
    assert host.launch("--image", tag, "printenv", "OTHER", env=env).stdout == f"{tag}\n"
    assert image_id(tag) == image_id(slim.image)


def test_the_end_of_a_hold_does_not_delete_an_image_whose_tag_has_moved(slim, tag):
    """`verify` holds its image. A push or a run may still need that image when it ends."""
    other = slim.derive(f"ENV OTHER={tag}")
    docker("tag", other, tag)
    docker("image", "rm", other)
    with Docker().holding(tag) as held:
        docker("tag", slim.image, tag)
    assert image_id(tag) == image_id(slim.image)
    docker("image", "rm", held.id)


@pytest.mark.slow
def test_run_leaves_a_gateway_that_was_built_while_it_built_its_own(
    slim, gateway_image, tmp_path, tag
):
    docker("tag", slim.image, tag)
    gateway = gateway_name(tag)
    env = docker_with(tmp_path, "buildx build", after=f"docker tag {gateway_image} {gateway}")
    env |= SITE_SETTINGS
    try:
        host_that_runs(slim, tmp_path).launch("--network=gateway", "--image", tag, "true", env=env)
        assert image_id(gateway) == image_id(gateway_image)
    finally:
        docker("image", "rm", gateway, status=None)


@pytest.fixture
def tag_with_gateway(tag):
    yield tag
    docker("image", "rm", gateway_name(tag), status=None)


@pytest.mark.slow
def test_two_builds_of_one_tag_leave_an_image_beside_its_own_gateway(
    gateway_image, tmp_path, tag_with_gateway
):
    tag = tag_with_gateway
    (other := tmp_path / "other").mkdir()
    (tmp_path / "imagekit.yaml").write_text(f"{SLIM}gateway: {{allow: [ours.test]}}")
    (other / "imagekit.yaml").write_text(f"{SLIM}gateway: {{allow: [theirs.test]}}")
    # The attestation makes its gateway another image, at no cost.
    build = ["env", f"PATH={os.environ['PATH']}", *IMAGEKIT, "build", "--provenance", "--tag", tag]
    meanwhile = f"(cd {other} && {shlex.join(build)})"
    env = docker_with(tmp_path, "buildx build*gateway.Dockerfile", before=meanwhile)
    built = json.loads(imagekit("build", "--json", "--tag", tag, cwd=tmp_path, env=env).stdout)
    assert (other / "rendered").is_dir()
    assert image_id(gateway_name(tag)) == built["gateway"]["digest"]
    assert image_id(tag) == built["digest"]


@pytest.mark.slow
def test_run_starts_the_gateway_that_went_with_its_image(
    slim, gateway_image, tmp_path, tag_with_gateway
):
    tag = tag_with_gateway
    docker("tag", slim.image, tag)
    docker("tag", gateway_image, gateway_name(tag))
    # The slim image cannot be a gateway.
    env = docker_with(tmp_path, "run", before=f"docker tag {slim.image} {gateway_name(tag)}")
    host_that_runs(slim, tmp_path).launch("--network=gateway", "--image", tag, "true", env=env)
    assert image_id(gateway_name(tag)) == image_id(slim.image)


@pytest.mark.slow
def test_verify_checks_an_image_with_its_own_gateway(slim, tag_with_gateway, monkeypatch):
    names = (tag_with_gateway, gateway_name(tag_with_gateway))
    old, new = (
        (slim.derive(f"LABEL {RULES_LABEL}={age}"), slim.derive(f"LABEL gateway={age}"))
        for age in ("old", "new")
    )
    checked, attempt = [], process.attempt

    def build(pair):
        for image, name in zip(pair, names, strict=True):
            docker("tag", image, name)

    class DockerWithABuildMeanwhile(Docker):
        def tag(self, image, reference):
            super().tag(image, reference)
            build(new)

    def record_instead_of_checking(argv, **options):
        if "pytest" not in argv:
            return attempt(argv, **options)
        checked.extend(word for word in argv if word.startswith(("--image=", "--gateway=")))
        return subprocess.CompletedProcess(argv, 0, f"\n{RESULTS_PREFIX}[]", "")

    monkeypatch.setattr(process, "attempt", record_instead_of_checking)
    build(old)
    verify(DockerWithABuildMeanwhile(), names[0])
    assert checked in [
        [f"--image={image_id(a)}", f"--gateway={image_id(b)}"] for a, b in (old, new)
    ]


def test_a_temporary_tag_goes_though_a_container_uses_its_image(slim):
    image = slim.derive(f"ENV OTHER={secrets.token_hex()}")
    docker("create", *slim.options(), image)
    with Docker().temporary_tag(image):
        pass
    assert docker("images", "--quiet", image).stdout == ""


def test_verify_keeps_its_image_though_another_command_takes_the_tag(slim):
    tag = slim.derive("LABEL verified=1")
    running = ("ps", "-q", f"--filter=ancestor={tag}")
    with subprocess.Popen([*IMAGEKIT, "verify", tag], stdout=subprocess.PIPE, text=True) as child:
        wait_until(lambda: docker(*running).stdout, "verify to start")
        build = ("buildx", "build", "--load", f"--tag={tag}", "-")
        docker(*build, stdin=f"FROM {slim.image}\nLABEL verified=0\n")
        assert "FAIL" not in child.communicate()[0]
    assert child.returncode == 0


def is_kept_out(reference):
    """Shell that leaves the file `kept-out` if another command could not move `reference` now."""
    probe = (
        "from imagekit.engine.base import locked_repository as lock;"
        f" lock({reference!r}).__enter__()"
    )
    return f"timeout 2 {shlex.join([sys.executable, '-c', probe])} || touch kept-out"


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["image rm*imagekit-build", "tag imagekit-build*:first"])
def test_no_tag_can_move_between_two_steps_of_a_build(slim_image, tmp_path, moment):
    """A push could take the image's last name, or two builds could end up with a tag each."""
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    first, second = (f"imagekit-test-{secrets.token_hex(6)}:{name}" for name in ("first", "second"))
    env = docker_with(tmp_path, moment, before=is_kept_out(first if "rm" in moment else second))
    imagekit("build", "--tag", first, "--tag", second, cwd=tmp_path, env=env)
    docker("image", "rm", first, second)
    assert (tmp_path / "kept-out").exists()


@pytest.mark.slow
def test_a_build_does_not_fail_by_another_builds_site_settings(slim_image, tmp_path, tag):
    """The step waits until both builds want it. Only the second one's settings let it pass."""
    with serve_folder(tmp_path / "served") as address:
        wait = f"until curl -fs --noproxy '*' {address}/go; do sleep 0.2; done"
        spec = {"agents": [], "setup": [f'{wait}; test "$NO_PROXY" = good # {tag}']}
        (tmp_path / "imagekit.yaml").write_text(json.dumps(spec))
        command = ("build", "--verbose", "--tag", tag, *HOST_NETWORK)
        with ExitStack() as stack:
            builds = []
            for value in ("bad", "good"):
                build = in_background(*command, cwd=tmp_path, env={"NO_PROXY": value})
                builds.append(stack.enter_context(build))
                assert any("RUN" in line and "setup-step" in line for line in builds[-1].stderr)
            (tmp_path / "served/go").touch()
            assert "Trying again" in builds[1].communicate()[1]
            assert "Trying again" not in builds[0].communicate()[1]
            assert [build.returncode for build in builds] == [1, 0]


@pytest.mark.slow
def test_run_starts_a_gateway_that_it_built_though_its_name_has_moved(slim, tmp_path, tag):
    docker("tag", slim.image, tag)
    env = docker_with(tmp_path, "run", before=f"docker tag {slim.image} {gateway_name(tag)}")
    try:
        options = ("--network=gateway", "--image", tag, "true")
        host_that_runs(slim, tmp_path).launch(*options, env=env | SITE_SETTINGS)
    finally:
        docker("image", "rm", gateway_name(tag), status=None)


@pytest.mark.slow
def test_inspect_waits_while_a_build_moves_the_tag(slim, tmp_path, tag):
    """Docker removes a name from one image before it gives it to the next."""
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    docker("tag", slim.image, tag)
    pause = f"docker image rm {tag}; touch paused; until [ -e go ]; do sleep 0.1; done"
    env = docker_with(tmp_path, f"tag imagekit-build*{tag}", before=pause)
    with in_background("build", "--tag", tag, cwd=tmp_path, env=env) as building:
        wait_until((tmp_path / "paused").exists, "the tag's move", seconds=300)
        with in_background("inspect", tag, cwd=tmp_path) as inspecting:
            assert any(line.startswith("Waiting for") for line in inspecting.stderr)
            (tmp_path / "go").touch()
            succeeds(inspecting)
        succeeds(building)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--refresh", "--no-cache"])
def test_a_build_keeps_its_updates_beside_another_of_the_same_os(slim, tmp_path, tag, option):
    """apt leaves a new random text in this base each time that it looks for updates."""
    hook = 'APT::Update::Post-Invoke {"cat /proc/sys/kernel/random/uuid >/opt/stamp";};'
    dockerfile = f"FROM {contract.BASE}\nRUN echo '{hook}' >/etc/apt/apt.conf.d/stamp"

    def stamp():
        return docker("run", "--rm", *slim.options(), tag, "cat", "/opt/stamp").stdout

    with serve_registry(tmp_path / "registry") as registry, serve_folder(tmp_path / "other") as url:
        base = f"{registry.host}/stamped:latest"
        docker("buildx", "build", "--load", f"--tag={base}", "-", stdin=dockerfile)
        spec = {"base": base, "agents": []}
        (tmp_path / "imagekit.yaml").write_text(json.dumps(spec))
        spec["setup"] = [f"until curl -fs --noproxy '*' {url}/go; do sleep 0.2; done # {tag}"]
        (tmp_path / "other/imagekit.yaml").write_text(json.dumps(spec))
        command = ("build", "--verbose", "--tag", f"{tag}-other", *HOST_NETWORK)
        try:
            imagekit("build", "--tag", tag, cwd=tmp_path)
            before = stamp()
            with in_background(*command, cwd=tmp_path / "other") as other:
                assert any("RUN" in line and "setup-step" in line for line in other.stderr)
                with in_background("build", "--tag", tag, option, cwd=tmp_path) as updating:
                    # It either waits for the other build, or ends.
                    any(line.startswith("Waiting for") for line in updating.stderr)
                    (tmp_path / "other/go").touch()
                    succeeds(other)
                    succeeds(updating)
            updated = stamp()
            imagekit("build", "--tag", tag, cwd=tmp_path)
            assert before != updated == stamp()
        finally:
            docker("image", "rm", base, f"{tag}-other", status=None)


@pytest.mark.slow
def test_an_interrupted_build_moves_all_of_its_tags_or_none(slim_image, tmp_path, tag):
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    build = ("build", "--tag", tag, "--tag", f"{tag}-last")
    with interrupted_at("tag imagekit-build:*-last", tmp_path, *build, cwd=tmp_path):
        assert image_id(tag) == image_id(f"{tag}-last")
    docker("image", "rm", f"{tag}-last")


def test_a_gateway_and_an_image_that_is_named_like_it_never_take_each_others_place(
    slim, gateway_image, tmp_path, tag_with_gateway
):
    tag, shared = tag_with_gateway, gateway_name(tag_with_gateway)
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    host = host_that_runs(slim, tmp_path)
    docker("tag", slim.image, tag)
    for holder, build, launch, cause in (
        (slim.image, ["--gateway", "-t", tag], ["--network=gateway", "--image", tag], "another"),
        (gateway_image, ["-t", shared], ["--image", shared], "a gateway"),
    ):
        docker("tag", holder, shared)
        refusal = f"{shared} is the name of {cause}"
        assert refusal in imagekit("build", *build, cwd=tmp_path, status=1).stderr
        assert refusal in host.launch(*launch, "true", status=1).stderr
        assert image_id(shared) == image_id(holder)


@pytest.mark.slow
def test_a_build_leaves_a_gateway_that_took_its_name_meanwhile(
    gateway_image, tmp_path, tag_with_gateway
):
    shared = gateway_name(tag_with_gateway)
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    env = docker_with(tmp_path, "buildx build", after=f"docker tag {gateway_image} {shared}")
    refused = imagekit("build", "--tag", shared, cwd=tmp_path, env=env, status=1)
    assert "is the name of a gateway" in refused.stderr
    assert image_id(shared) == image_id(gateway_image)

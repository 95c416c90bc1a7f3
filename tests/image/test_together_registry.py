"""A pull or a push beside another command, and one that is interrupted."""

import json
import os
import signal

import pytest

from imagekit.engine import Docker
from imagekit.gateway import ROLE_LABEL, RULES_LABEL, gateway_name
from tests.support.commands import docker, image_id
from tests.support.containers import wait_until
from tests.support.interleaving import docker_with, in_background, interrupted_at, succeeds
from tests.support.launching import host_that_runs
from tests.support.publishing import LOGIN, OWNER, REPOSITORY, SLIM, Publisher
from tests.support.registry import serve_registry


def pushed_variables(registry, repository, reference):
    config = registry.manifest(repository, reference)["config"]["digest"]
    return registry.get(f"{repository}/blobs/{config}").json()["config"]["Env"]


@pytest.mark.slow
def test_two_pushes_from_one_folder_each_publish_their_own_spec(slim_image, tmp_path):
    """Both render into ./rendered. All of b's push runs just before a's build reads its files."""
    with serve_registry(tmp_path / "registry") as registry:
        commands = {}
        for name in ("a", "b"):
            (tmp_path / name).mkdir()
            (tmp_path / name / "imagekit.yaml").write_text(f"{SLIM}env: {{PROJECT: {name}}}")
            push = (f"--push={registry.host}/{OWNER}/{name}", "--compression=none", "--json")
            commands[name] = ("build", f"--spec={name}/imagekit.yaml", *push)
        pause = "touch paused; until [ -e go ]; do sleep 0.1; done"
        env = docker_with(tmp_path, "buildx build", before=pause)
        try:
            with in_background(*commands["a"], cwd=tmp_path, env=env) as first:
                wait_until((tmp_path / "paused").exists, "a's build", 300)
                wait_until((tmp_path / "rendered/Dockerfile").exists, "a's files")
                with in_background(*commands["b"], cwd=tmp_path) as second:
                    reports = {"b": json.loads(succeeds(second))}
                (tmp_path / "go").touch()
                reports["a"] = json.loads(succeeds(first))
        finally:
            listing = ("images", "--format={{.Repository}}:{{.Tag}}", f"{registry.host}/{OWNER}/*")
            docker("image", "rm", *docker(*listing).stdout.split(), status=None)
        for name, report in reports.items():
            assert f"PROJECT={name}" in pushed_variables(registry, f"{OWNER}/{name}", "latest")
            assert report["digest"] == registry.digest(f"{OWNER}/{name}", "latest")


@pytest.mark.slow
def test_a_pull_does_not_take_the_tag_from_a_build_that_ends_meanwhile(slim, tmp_path):
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/{REPOSITORY}:latest"
        tiny = "FROM scratch\nWORKDIR /published\n"
        docker("buildx", "build", "--load", f"--tag={name}", "-", stdin=tiny)
        docker("push", name)
        docker("image", "rm", name)
        host = host_that_runs(slim, tmp_path)
        pause = "touch paused; until [ -e go ]; do sleep 0.1; done"
        env = dict.fromkeys(os.environ) | host.env | docker_with(tmp_path, "pull", before=pause)
        pull = (*host.arguments, "--image", name, "true")
        try:
            with in_background(*pull, cwd=host.project, env=env) as pulling:
                wait_until((host.project / "paused").exists, "the pull")
                with in_background("build", "--json", "--tag", name, cwd=tmp_path) as building:
                    # The build either waits for the pull, or ends.
                    any(line.startswith("Waiting for") for line in building.stderr)
                    (host.project / "go").touch()
                    built = json.loads(succeeds(building))
                assert "Downloaded newer image" in pulling.communicate()[1]
            assert image_id(name) == built["digest"]
        finally:
            docker("image", "rm", name, status=None)


@pytest.mark.slow
def test_a_push_that_borrowed_a_tag_keeps_others_waiting_and_gives_it_back_if_killed(
    slim, tmp_path
):
    with serve_registry(tmp_path / "registry", LOGIN) as registry:
        user = Publisher(tmp_path, registry.host)
        latest = f"{registry.host}/{REPOSITORY}:latest"
        (scratch := tmp_path / "tmp").mkdir()
        paused = docker_with(tmp_path, f"push {latest}", before="touch paused; exec sleep 300")
        env = user.env | paused | {"TMPDIR": scratch}
        push = ("build", "--push=ghcr", f"--owner={OWNER}", "--compression=none")
        local = ("build", "--json", "--tag", latest)
        try:
            with in_background(*push, cwd=user.folder, env=env) as first:
                wait_until((user.folder / "paused").exists, "the push of the tag", 300)
                borrowed = image_id(latest)
                with in_background("inspect", latest, cwd=user.folder) as looking:
                    assert looking.stderr.readline().startswith("Waiting for")
                with in_background(*local, cwd=user.folder, env={"TMPDIR": scratch}) as second:
                    assert any(line.startswith("Waiting for") for line in second.stderr)
                    assert image_id(latest) == borrowed
                    assert any(scratch.glob("imagekit-login-*/config.json"))
                    os.killpg(first.pid, signal.SIGKILL)
                    built = json.loads(succeeds(second))
            wait_until(lambda: not any(scratch.iterdir()), "the login to go", 30)
            assert image_id(latest) == built["digest"] != borrowed
            assert user.local_tags() == {"latest", f"candidate-{borrowed[7:19]}"}
        finally:
            user.clean_up()


@pytest.mark.parametrize("moment", ["buildx build", "push *:latest"])
@pytest.mark.slow
def test_a_killed_push_leaves_no_tag_but_its_candidate(slim_image, tmp_path, moment):
    with serve_registry(tmp_path / "registry", LOGIN) as registry:
        user = Publisher(tmp_path, registry.host)
        env = docker_with(tmp_path, moment, after="kill -KILL $PPID")
        try:
            user.push(env=env, status=-signal.SIGKILL)
            wait_until(
                lambda: all(tag.startswith("candidate-") for tag in user.local_tags()),
                "the tag to go",
                30,
            )
        finally:
            user.clean_up()


@pytest.mark.slow
def test_the_engines_push_keeps_the_image_whose_name_it_borrowed(slim, tmp_path):
    with serve_registry(tmp_path / "registry") as registry:
        latest, local = f"{registry.host}/{REPOSITORY}:latest", slim.derive("ENV LOCAL=1")
        docker("tag", local, latest)
        before = image_id(local)
        engine = Docker(docker_with(tmp_path, f"push {latest}", before=f"docker rmi {local}"))
        try:
            engine.push(slim.image, latest)
            assert image_id(latest) == before
        finally:
            docker("image", "rm", latest)


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--provenance",)], ids=["manifest", "index"])
def test_a_push_never_borrows_a_name_that_a_local_image_has(slim, tmp_path, options):
    with serve_registry(tmp_path / "registry", LOGIN) as registry:
        user = Publisher(tmp_path, registry.host)
        latest = f"{registry.host}/{REPOSITORY}:latest"
        docker("tag", slim.derive("ENV LOCAL=1"), latest)
        try:
            env = docker_with(tmp_path, f"tag *{latest}", before="touch borrowed")
            pushed = user.pushed(*options, env=env)
            assert registry.digest(REPOSITORY, "latest") == pushed["digest"]
            assert not (user.folder / "borrowed").exists()
        finally:
            user.clean_up()


@pytest.mark.slow
def test_run_starts_what_it_was_asked_to_pull_though_a_build_waits_for_the_tag(slim, tmp_path):
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/{REPOSITORY}:latest"
        docker("tag", slim.derive("ENV WHICH=published"), name)
        docker("push", name)
        docker("tag", slim.image, name)
        host = host_that_runs(slim, tmp_path)
        pause = "touch paused; until [ -e go ]; do sleep 0.1; done"
        env = dict.fromkeys(os.environ) | host.env | docker_with(tmp_path, "pull", before=pause)
        run = (*host.arguments, "--image", name, "--docker-arg=--pull=always", "printenv", "WHICH")
        try:
            with in_background(*run, cwd=host.project, env=env) as running:
                wait_until((host.project / "paused").exists, "the pull")
                with in_background("build", "--tag", name, cwd=tmp_path) as building:
                    assert any(line.startswith("Waiting for") for line in building.stderr)
                    (host.project / "go").touch()
                    succeeds(building)
                assert succeeds(running) == "published\n"
        finally:
            docker("image", "rm", name)


@pytest.mark.slow
def test_a_pull_does_not_delete_the_image_that_had_the_name(slim, tmp_path):
    with serve_registry(tmp_path / "registry") as registry:
        name, local = f"{registry.host}/{REPOSITORY}:latest", slim.derive("ENV WHICH=local")
        docker("tag", slim.image, name)
        docker("push", name)
        docker("tag", local, name)
        docker("image", "rm", local)
        before = image_id(name)
        host_that_runs(slim, tmp_path).launch("--image", name, "--docker-arg=--pull=always", "true")
        assert image_id(name) == image_id(slim.image)
        docker("image", "rm", name, before)


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--docker-arg=--pull=always"]], ids=["missing", "always"])
def test_a_pull_brings_the_gateway_of_the_same_release(slim, tmp_path, options):
    """A later pull of the gateway alone could find the next release's."""
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/{REPOSITORY}:latest"
        names = name, gateway_name(name)
        published = slim.derive(f"LABEL {RULES_LABEL}={{}}"), slim.derive("ENV WHICH=gateway")
        older = slim.image, slim.derive(f"LABEL {ROLE_LABEL}=gateway")
        for image, local, reference in zip(published, older, names, strict=True):
            docker("tag", image, reference)
            docker("push", reference)
            docker("tag", local, reference)
        if not options:
            docker("image", "rm", name)
        try:
            host_that_runs(slim, tmp_path).launch("--image", name, *options, "true")
            assert list(map(image_id, names)) == list(map(image_id, published))
        finally:
            docker("image", "rm", *names, status=None)


@pytest.fixture
def newer_release(slim, tmp_path):
    """The names of an image and its gateway, which are local and are newer in their registry."""
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/{REPOSITORY}:latest"
        names = name, gateway_name(name)
        for reference, role in zip(names, ("agents", "gateway"), strict=True):
            docker("tag", slim.derive(f"LABEL {RULES_LABEL}={{}} new={reference}"), reference)
            docker("push", reference)
            local = slim.derive(f"LABEL {ROLE_LABEL}={role} old={reference}")
            docker("tag", local, reference)
            docker("image", "rm", local)
        former = list(map(image_id, names))
        yield names
        docker("image", "rm", *names, *former, status=None)


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["pull *-gateway", "tag *-gateway:latest imagekit-held"])
def test_an_interrupted_pull_leaves_a_pair_and_deletes_no_image(
    slim, tmp_path, newer_release, moment
):
    host, before = host_that_runs(slim, tmp_path), list(map(image_id, newer_release))
    run = (*host.arguments, "--image", newer_release[0], "--docker-arg=--pull=always", "true")
    env = dict.fromkeys(os.environ) | host.env
    with interrupted_at(moment, tmp_path, *run, cwd=host.project, env=env):
        kept = [old == image_id(name) for old, name in zip(before, newer_release, strict=True)]
        assert kept == [moment.startswith("pull")] * 2
        assert "imagekit-held" not in docker("image", "inspect", *before, *newer_release).stdout


@pytest.mark.slow
def test_a_gateway_that_cannot_be_pulled_leaves_no_older_one(slim, tmp_path, newer_release):
    name, gateway = newer_release
    env = docker_with(tmp_path, "pull *-gateway", before="exit 1")
    run = ("--image", name, "--docker-arg=--pull=always", "true")
    host_that_runs(slim, tmp_path).launch(*run, env=env)
    assert Docker().image(gateway) is None


@pytest.mark.slow
@pytest.mark.parametrize("before", [":", "exit 1"], ids=["published", "not published"])
def test_a_pull_leaves_another_image_that_has_the_gateways_name(
    slim, tmp_path, newer_release, before
):
    name, gateway = newer_release
    older = image_id(name)
    docker("tag", slim.image, gateway)
    env = docker_with(tmp_path, "pull *-gateway", before=before)
    run = ("--image", name, "--docker-arg=--pull=always", "true")
    host_that_runs(slim, tmp_path).launch(*run, env=env)
    assert image_id(name) != older
    assert image_id(gateway) == image_id(slim.image)

"""Two commands at once, on the tags that they share."""

import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from imagekit import contract
from imagekit.engine import Docker, process
from imagekit.flock import locked_path
from imagekit.gateway import RULES_LABEL, gateway_name
from imagekit.verify import RESULTS_PREFIX, verify
from tests.support.commands import IMAGEKIT, docker, imagekit
from tests.support.containers import HOME, wait_until
from tests.support.downloads import HOST_NETWORK, serve_folder
from tests.support.interleaving import docker_with, in_background, succeeds
from tests.support.launching import SITE_SETTINGS, host_that_runs
from tests.support.publishing import LOGIN, OWNER, REPOSITORY, SLIM, Publisher
from tests.support.registry import serve_registry


@pytest.fixture
def tag():
    yield (name := f"imagekit-test:{secrets.token_hex(6)}")
    docker("image", "rm", name, status=None)


def image_id(name):
    return docker("image", "inspect", "-f", "{{.Id}}", name).stdout.strip()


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


def test_a_temporary_tag_goes_though_a_container_uses_its_image(slim):
    image = slim.derive(f"ENV OTHER={secrets.token_hex()}")
    docker("create", *slim.options(), image)
    with Docker().temporary_tag(image):
        pass
    assert docker("images", "--quiet", image).stdout == ""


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


def test_a_mount_in_the_home_leaves_that_place_writable_for_another_container(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    for folder in (".codex", ".local/share/opencode"):
        (host.home / folder).mkdir(parents=True)
    (host.home / "notes").touch()
    ids = ("-ePUID=5000", "-ePGID=5000")
    work = "echo ready; read go; cd; touch .codex/file .local/share/opencode/file; echo x >notes"
    with host.started(*ids, "sh", "-ec", work) as first:
        mounts = ("--host-state=codex", "--host-state=opencode")
        host.launch(*ids, *mounts, f"--mount={host.home}/notes:{HOME}/notes", "true")
        first.communicate("go\n")
        assert first.returncode == 0


@pytest.mark.slow
def test_a_mount_point_is_not_made_while_the_home_is_being_re_owned(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    (host.home / ".claude").mkdir()
    home = f"-v={host.arguments[2]}:{HOME}"
    walk = f"cd {HOME}; mkdir x; chown 0 .; echo locked; sleep 5; chown 5000 . x"
    other = slim.start("--entrypoint=flock", home, command=[HOME, "sh", "-c", walk], wait=False)
    wait_until(lambda: docker("logs", other).stdout, "the lock")
    host.launch("-ePUID=5000", "--host-state=claude", "true")
    assert slim.sh_as_root(f"stat -c %u {HOME}/.claude", home) == "5000"


def test_a_mount_point_in_the_workspace_belongs_to_the_workspaces_owner(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    if os.getuid() == 0:
        os.chown(host.project, 5000, 5000)
    host.launch(f"--mount={host.home}:/workspace/deep/data", "true")
    owners = {(host.project / path).stat().st_uid for path in (".", "deep", "deep/data")}
    assert len(owners) == 1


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
@pytest.mark.parametrize("options", [[], ["--docker-arg=--pull=always"]], ids=["missing", "always"])
def test_a_pull_brings_the_gateway_of_the_same_release(slim, tmp_path, options):
    """A later pull of the gateway alone could find the next release's."""
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/{REPOSITORY}:latest"
        names = name, gateway_name(name)
        published = slim.derive(f"LABEL {RULES_LABEL}={{}}"), slim.derive("ENV WHICH=gateway")
        for image, reference in zip(published, names, strict=True):
            docker("tag", image, reference)
            docker("push", reference)
            docker("tag", slim.image, reference)
        if not options:
            docker("image", "rm", name)
        try:
            host_that_runs(slim, tmp_path).launch("--image", name, *options, "true")
            assert list(map(image_id, names)) == list(map(image_id, published))
        finally:
            docker("image", "rm", *names, status=None)


@pytest.mark.slow
def test_a_mount_point_does_not_wait_for_a_command_that_locks_the_workspace(slim, tmp_path):
    host = host_that_runs(slim, tmp_path)
    with locked_path(host.project):
        host.launch(f"--mount={host.home}:/workspace/new", "true", timeout=120)
    assert (host.project / "new").is_dir()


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


@contextmanager
def interrupted_at(moment, folder, *arguments, cwd, env=None):
    """Sends Ctrl-C just before `docker MOMENT`, and runs the block once imagekit has ended."""
    pause = f"[ -e {folder}/paused ] || {{ touch {folder}/paused; sleep 3; }}"
    env = (env or {}) | docker_with(folder, moment, before=pause)
    with in_background(*arguments, cwd=cwd, env=env) as child:
        wait_until((folder / "paused").exists, moment, seconds=300)
        os.killpg(child.pid, signal.SIGINT)
        child.communicate(timeout=120)
        assert child.returncode != 0
        yield


@pytest.fixture
def newer_release(slim, tmp_path):
    """The names of an image and its gateway, which are local and are newer in their registry."""
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/{REPOSITORY}:latest"
        names = name, gateway_name(name)
        for reference in names:
            docker("tag", slim.derive(f"LABEL {RULES_LABEL}={{}} new={reference}"), reference)
            docker("push", reference)
            local = slim.derive(f"LABEL old={reference}")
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
def test_an_interrupted_build_moves_all_of_its_tags_or_none(slim_image, tmp_path, tag):
    (tmp_path / "imagekit.yaml").write_text(SLIM)
    build = ("build", "--tag", tag, "--tag", f"{tag}-last")
    with interrupted_at("tag imagekit-build:*-last", tmp_path, *build, cwd=tmp_path):
        assert image_id(tag) == image_id(f"{tag}-last")
    docker("image", "rm", f"{tag}-last")

"""The committed compose examples, with all five agents doing real work."""

import json
import os
import secrets
import shutil
import socket
from contextlib import contextmanager

import pytest

from tests.support.commands import ROOT, docker, image_id
from tests.support.registry import serve_registry
from tests.support.turns import OWNER, RECIPES, Provider, store_login

NO_NETWORK = "services: {agents: {network_mode: none}}\n"


class Example:
    """A copy of one example, and a scratch home for `~` to stand for."""

    def __init__(self, scratch, pattern, image):
        self.folder = shutil.copytree(ROOT / "compose", scratch / "compose") / pattern
        self.home = scratch / "home"
        self.home.mkdir()
        self.files = ["compose.yaml"]
        self.env = {"IMAGEKIT_IMAGE": image, "COMPOSE_PROJECT_NAME": f"test-{secrets.token_hex(4)}"}
        self.env |= {"PUID": OWNER}
        self.env["DOCKER_CONFIG"] = os.environ.get(
            "DOCKER_CONFIG", os.path.expandvars("$HOME/.docker")
        )

    def compose(self, *arguments, **options):
        env = {**self.env, "HOME": self.home, "COMPOSE_FILE": ":".join(self.files)}
        return docker("compose", *arguments, cwd=self.folder, env=env, **options)

    def override(self, text):
        (self.folder / "compose.override.yaml").write_text(text)
        self.files.append("compose.override.yaml")

    @contextmanager
    def up(self, *, offline=True):
        """Offline, so that no agent reaches a real provider."""
        if offline:
            (self.folder / "offline.yaml").write_text(NO_NETWORK)
            self.files.append("offline.yaml")
        try:
            self.compose("up", "-d", "--wait")
            yield self.compose("ps", "-q", "agents").stdout.strip()
        finally:
            self.compose("down", "--volumes")


@pytest.fixture(scope="module")
def with_keys(tmp_path_factory, full_image):
    example = Example(tmp_path_factory.mktemp("keys"), "env-file", full_image)
    # As a user makes it: from the example, with the other keys left empty.
    text = (example.folder / "agents.env.example").read_text()
    for key in {recipe.first_key for recipe in RECIPES.values()}:
        text = text.replace(f"{key}=", f"{key}=dummy-{key}")
    (example.folder / "agents.env").write_text(text)
    with example.up() as container:
        yield Provider(container)


@pytest.fixture(scope="module")
def with_logins(tmp_path_factory, full_image):
    example = Example(tmp_path_factory.mktemp("logins"), "host-state", full_image)
    for agent in RECIPES:
        store_login(example.home, agent, f"dummy-{agent}-login")
    example.files += [f"{agent}.yaml" for agent in RECIPES]
    with example.up() as container:
        yield Provider(container)


@pytest.fixture(scope="module")
def with_nothing(tmp_path_factory, full_image):
    with Example(tmp_path_factory.mktemp("nothing"), "env-file", full_image).up() as container:
        yield Provider(container)


@pytest.mark.parametrize("agent", RECIPES)
def test_a_turn_with_a_key_from_the_env_file(with_keys, agent):
    turn = with_keys.turn(agent)
    assert turn.used(f"dummy-{RECIPES[agent].first_key}"), turn


@pytest.mark.parametrize("agent", RECIPES)
def test_a_turn_with_the_hosts_login(with_logins, agent):
    turn = with_logins.turn(agent)
    assert turn.used(f"dummy-{agent}-login"), turn


def test_a_login_is_never_copied(with_logins):
    for agent in ("claude", "codex"):
        assert with_logins.turn(agent).used(f"dummy-{agent}-login")
    search = ("grep", "-rlE", "dummy-(claude|codex)-login", "/config", "/tmp")
    found = docker("exec", with_logins.container, "as-agent", *search).stdout.split()
    assert sorted(found) == [
        "/config/agents/.claude/.credentials.json",
        "/config/agents/.codex/auth.json",
    ]


def test_a_stored_codex_login_outranks_openai_api_key(with_logins):
    turn = with_logins.turn("codex", options=["--env=OPENAI_API_KEY=dummy-other"])
    assert turn.used("dummy-codex-login"), turn


@pytest.mark.slow
@pytest.mark.parametrize("agent", RECIPES)
def test_with_the_credential_withheld_the_same_check_fails(with_nothing, agent):
    turn = with_nothing.turn(agent)
    assert not turn.used(f"dummy-{RECIPES[agent].first_key}")
    assert not any("dummy" in str(request["credentials"]) for request in turn.requests)


def test_the_service_is_hardened_and_its_home_outlives_it(tmp_path, slim_image):
    example = Example(tmp_path, "env-file", slim_image)
    (example.folder / "workspace/marker").touch()
    script = "hostname; ls; grep -E 'NoNewPrivs|CapBnd|CapEff' /proc/1/status; echo kept >~/file"
    inside = ("exec", "-T", "agents", "as-agent")
    with example.up(offline=False):
        printed = example.compose(*inside, "sh", "-ec", script).stdout
        example.compose("up", "-d", "--wait", "--force-recreate")
        assert example.compose(*inside, "cat", "/config/agents/file").stdout == "kept\n"
    assert printed.split() == [
        *("agents", "marker"),
        *("CapEff:", "0" * 16, "CapBnd:", f"{1 << 0 | 1 << 6 | 1 << 7:016x}", "NoNewPrivs:", "1"),
    ]


def test_a_missing_host_folder_is_an_error_and_is_not_created(tmp_path, slim_image):
    example = Example(tmp_path, "host-state", slim_image)
    try:
        assert ".claude" in example.compose("up", "-d", "--wait", status=1).stderr
    finally:
        example.compose("down", "--volumes")
    assert list(example.home.iterdir()) == []


@pytest.mark.parametrize("pattern", ["env-file", "host-state"])
def test_the_defaults_never_pull_and_never_mount_the_keys(tmp_path, pattern):
    example = Example(tmp_path, pattern, "")
    example.env |= {"PUID": None, "PGID": None, "WORKSPACE": None}
    service = json.loads(example.compose("config", "--format=json").stdout)["services"]["agents"]
    assert (service["image"], service["pull_policy"]) == ("agent-runtime:latest", "never")
    assert service["environment"] == {"PUID": "1000", "PGID": "1000"}
    sources = {volume["target"]: volume["source"] for volume in service["volumes"]}
    assert sources["/workspace"] == str(example.folder / "workspace")


@pytest.mark.parametrize(("policy", "after_a_release"), [("missing", "1"), ("always", "2")])
def test_a_published_image_is_pulled_and_keeps_the_home(tmp_path, slim, policy, after_a_release):
    with serve_registry(tmp_path / "registry") as registry:
        name = f"{registry.host}/agents:stable"
        example = Example(tmp_path, "env-file", name)
        example.env["IMAGEKIT_PULL"] = policy

        def publish(release):
            docker("tag", slim.derive(f"ENV RELEASE={release}"), name)
            docker("push", name)
            docker("image", "rm", name)

        def run(script):
            return example.compose("exec", "-T", "agents", "as-agent", "sh", "-ec", script).stdout

        publish(1)
        try:
            with example.up():
                first = image_id(name)
                run("echo $RELEASE >~/first")
                publish(2)
                # Another machine's release leaves this engine's tag where it was.
                docker("tag", first, name)
                example.compose("up", "-d", "--wait")
                assert run("cat ~/first; echo $RELEASE").split() == ["1", after_a_release]
        finally:
            docker("image", "rm", "--force", name, status=None)


def test_the_folder_behind_the_home_volume_is_unchanged(tmp_path, slim_image):
    example = Example(tmp_path, "env-file", slim_image)
    folder = tmp_path / "behind"
    folder.mkdir(mode=0o700)
    before = folder.stat()
    example.env |= {"PUID": before.st_uid, "PGID": before.st_gid}
    example.override(
        f"volumes: {{home: {{driver_opts: {{type: none, o: bind, device: {folder}}}}}}}"
    )
    with example.up() as container:
        docker("exec", container, "as-agent", "touch", "/config/agents/made")
    after = folder.stat()
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, 0o40700)
    assert (folder / "made").exists()


def test_a_service_that_does_not_start_as_root_can_write_a_new_home(tmp_path, slim_image):
    example = Example(tmp_path, "env-file", slim_image)
    example.env |= {"PUID": None}
    example.files.append("../not-root.yaml")
    example.override("services: {agents: {user: '1000:1000'}}")
    with example.up() as container:
        made = docker("exec", container, "sh", "-ec", "touch ~/made; stat -c %u ~/made")
    assert made.stdout == "1000\n"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make a socket that root owns")
def test_the_hint_for_docker_desktops_ssh_socket_gives_access(tmp_path, slim_image):
    """The socket is a stand-in with the same owner and mode: root:root 660."""
    example = Example(tmp_path, "env-file", slim_image)
    assert "PGID=0" in (example.folder / "compose.yaml").read_text()
    path = tmp_path / "s"
    example.env |= {"PGID": "0"}
    example.override(f"services: {{agents: {{volumes: ['{path}:/run/ssh-agent.sock']}}}}")
    connect = "import os, socket as s; s.socket(s.AF_UNIX).connect('/run/ssh-agent.sock')"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        path.chmod(0o660)
        with example.up() as container:
            script = f"{connect}; print(os.getuid())"
            result = docker("exec", container, "as-agent", "python3", "-c", script)
    assert result.stdout == f"{OWNER}\n"

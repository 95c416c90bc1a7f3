"""`run --network gateway`: agents, everyday tools, a company's proxy, and how it ends."""

import json
import os
import secrets
import signal
from urllib.parse import quote

import pytest

from imagekit import catalogue
from imagekit.catalogue.turn import read_turn
from imagekit.gateway import gateway_name
from imagekit.launch.labels import SIDECAR
from tests.support.commands import build_image, docker, run
from tests.support.containers import wait_until
from tests.support.gateway_turns import assert_turn_through_gateway, host_behind_gateway
from tests.support.launching import SITE_SETTINGS
from tests.support.outside_server import PROXY_LOGIN
from tests.support.publishing import git, make_checkout

KEY = f"dummy-real-{secrets.token_hex(8)}"
TOOLS = """
agents: []
packages: [openssh-server]
setup: [pip install --quiet --break-system-packages uv]
"""


def pairings():
    for name, agent in catalogue.default_agents().items():
        for index, key in enumerate(read_turn(agent).providers):
            yield pytest.param(name, key, marks=[pytest.mark.slow] if index else [])


@pytest.fixture
def host(slim, outside, tmp_path):
    outside.take_log("web")
    return host_behind_gateway(slim, outside, tmp_path)


@pytest.fixture
def host_of(containers_of, gateway_image, outside, tmp_path):
    """For an image other than the slim one, whose gateway it borrows."""
    names = []

    def make(image):
        names.append(gateway_name(image))
        docker("tag", gateway_image, names[-1])
        return host_behind_gateway(containers_of(image), outside, tmp_path)

    yield make
    docker("image", "rm", *names, status=None)


def sh(host, script, *options, **expectations):
    return host.launch(*options, "--", "bash", "-c", script, **expectations)


def sidecars_of(containers):
    """The name that the sidecars and the volume of the one running launch start with."""
    [agents] = docker("ps", "-q", f"--filter=label={containers.options()[-1][8:]}").stdout.split()
    mounts = json.loads(docker("inspect", agents).stdout)[0]["Mounts"]
    return next(m["Name"] for m in mounts if m["Destination"] == "/run/imagekit-gateway")


def left_of(name):
    listings = (
        ("ps", "-aq", f"--filter=label={SIDECAR}={name}"),
        ("volume", "ls", "-q", f"--filter=name={name}"),
    )
    return [each for listing in listings for each in docker(*listing).stdout.split()]


@pytest.mark.parametrize(("agent", "key"), list(pairings()))
def test_an_agent_completes_a_turn_with_a_placeholder(host_of, full_image, outside, agent, key):
    assert_turn_through_gateway(host_of(full_image), outside, agent, key)


def test_opencodes_settings_need_not_be_strict_json_behind_the_gateway(host_of, full_image):
    settings = """{ // Ours
        "username": "a \\" // b /* c */ ,}", /* "share": "auto",
        */ "instructions": ["one", /* two */ ], "snapshot": {env:WITH_SNAPSHOTS},
    }"""
    options = ("-eANTHROPIC_API_KEY=dummy", "-eOPENCODE_CONFIG_CONTENT", "-eWITH_SNAPSHOTS=false")
    env = {"OPENCODE_CONFIG_CONTENT": settings}
    result = sh(host_of(full_image), "opencode debug config", *options, env=env)
    loaded = json.loads(result.stdout)
    assert (loaded["username"], loaded["instructions"]) == ('a " // b /* c */ ,}', ["one"])
    assert (loaded.get("share"), loaded["snapshot"]) == (None, False)
    assert loaded["provider"]["anthropic"]["options"]["baseURL"].startswith("http://127.0.0.1:")


@pytest.mark.slow
@pytest.mark.parametrize("settings", ['{"share": ', "[]", "{} {}"])
def test_settings_that_cannot_take_the_gateways_address_are_named(host_of, full_image, settings):
    options = ("-eANTHROPIC_API_KEY=dummy", f"-eOPENCODE_CONFIG_CONTENT={settings}")
    result = sh(host_of(full_image), "! opencode debug config", *options)
    assert "OPENCODE_CONFIG_CONTENT is not a JSON object" in result.stderr


@pytest.mark.slow
def test_everyday_tools_need_no_set_up(host_of, outside, preset_hosts, tmp_path, containers_of):
    (folder := tmp_path / "tools").mkdir()
    image = build_image(folder, TOOLS, f"imagekit-test:{secrets.token_hex(6)}")
    try:
        files = outside.folder / "files"
        (files / "simple/tiny").mkdir(parents=True)
        (files / "simple/tiny/index.html").write_text(
            "".join(
                f'<a href="https://{name}/tiny-1-py3-none-any.whl">tiny</a>'
                for name in preset_hosts["pypi"]
            )
        )
        (info := tmp_path / "tiny-1.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        (info / "WHEEL").write_text(
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        (info / "RECORD").touch()
        run("python3", "-m", "zipfile", "-c", files / "tiny-1-py3-none-any.whl", info)
        package = {"name": "tiny", "version": "1.0.0", "dist": {}}
        (files / "tiny").write_text(
            json.dumps(
                {"name": "tiny", "versions": {"1.0.0": package}, "dist-tags": {"latest": "1.0.0"}}
            )
        )
        commit = make_checkout(folder)
        git(folder, "clone", "--bare", ".", files / "repository")
        git(files / "repository", "update-server-info")

        host = host_of(image)
        run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", host.project / "key")
        sshd = "mkdir -p /run/sshd; exec /usr/sbin/sshd -D"
        sshd += " -o AuthorizedKeysFile=/key.pub -o StrictModes=no"
        server = containers_of(image)
        options = (
            server.options()[-1],
            outside.options[0],
            f"--volume={host.project}/key.pub:/key.pub:ro",
        )
        name = docker(
            "run", "-d", "--pull=never", *options, "--entrypoint=sh", image, "-c", sshd
        ).stdout.strip()
        address = docker(
            "inspect", "-f", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", name
        )
        outside.resolve({name: address.stdout.split() for name in ("ssh.test", "no-ssh.test")})

        script = """
            npm view tiny version
            pip download --quiet --disable-pip-version-check tiny && ls *.whl
            uv pip install --quiet --target installed tiny && ls installed
            git clone --quiet https://github.com/repository && git -C repository rev-parse HEAD
            ssh='ssh -i key -o StrictHostKeyChecking=no -o LogLevel=error'
            echo piped | $ssh agent@ssh.test 'cat; echo over ssh'
            $ssh agent@no-ssh.test true 2>&1 | head -n 1"""
        result = sh(host, script, "--allow=npm,pypi", "--allow=GitHub", "--allow=ssh.test:22")
        assert result.stdout.splitlines() == [
            *("1.0.0", "tiny-1-py3-none-any.whl", "tiny-1.dist-info", commit, "piped", "over ssh"),
            "The imagekit gateway refused no-ssh.test:22, which no rule allows."
            " Only the user can allow it: --allow no-ssh.test:22",
        ], result.stderr
        assert "--allow no-ssh.test:22" in result.stderr
    finally:
        docker("image", "rm", "--force", image)


def test_keys_go_to_the_gateway_however_they_are_given(host, outside, tmp_path):
    (keys := tmp_path / "keys.env").write_text(f"OPENAI_API_KEY={KEY}\nOTHER=kept\nGH_TOKEN=mine\n")
    options = (
        f"--env-file={keys}",
        "-e",
        "ANTHROPIC_API_KEY",
        f"--docker-arg=-eGEMINI_API_KEY={KEY}",
    )
    script = """echo $OTHER; cat /proc/[0-9]*/environ | grep -ac dummy-real
        for url in $ANTHROPIC_BASE_URL $OPENAI_BASE_URL $GOOGLE_GEMINI_BASE_URL
        do curl -s $url/hello; done"""
    result = sh(
        host, script.replace("dummy-real", "dummy-rea[l]"), *options, env={"ANTHROPIC_API_KEY": KEY}
    )
    assert result.stdout == "kept\n0\nhellohellohello"
    assert "not held by the gateway, so agents can read it: GH_TOKEN." in result.stderr
    arrived = [
        (r["host"], r["path"], name)
        for r in outside.take_log("web")
        for name, value in r["headers"].items()
        if KEY in value
    ]
    assert arrived == [
        ("api.anthropic.com", "/hello", "x-api-key"),
        ("api.openai.com", "/v1/hello", "authorization"),
        ("generativelanguage.googleapis.com", "/hello", "x-goog-api-key"),
    ]
    shown = sh(host, "true", *options, "--dry-run", env={"ANTHROPIC_API_KEY": KEY})
    gateway, _relay, agents = shown.stdout.splitlines()
    assert "--env OPENAI_API_KEY" in gateway
    assert "API_KEY" not in agents
    assert str(keys) not in agents
    assert KEY not in shown.stdout + shown.stderr
    assert "which is mounted" not in shown.stderr

    keys.rename(host.project / "keys.env")
    in_workspace = sh(host, "true", "--env-file=keys.env", "--dry-run")
    assert "agents can read OPENAI_API_KEY in keys.env, which is mounted" in in_workspace.stderr


def test_private_rules_a_mirror_and_the_list_of_refusals(host, outside):
    outside.resolve({"mirror.test": [outside.private]})
    script = f"""for host in private.test {outside.private}:8000 mirror.test:8000 \\
        no.test {outside.public}
        do curl -sf http://$host/hello; echo; done; npm config get registry"""
    rules = (
        "--allow=npm",
        "--allow-private=private.test",
        f"--allow-private={outside.private}/24:8000",
    )
    result = sh(
        host,
        script,
        *rules,
        env={"IMAGEKIT_NPM_REGISTRY": "http://bob:secret@mirror.test:8000/npm"},
    )
    assert result.stdout.split("\n") == [
        "hello",
        "hello",
        "hello",
        "",
        "",
        "http://mirror.test:8000/npm/",
        "",
    ]
    assert result.stderr.endswith(
        f"To allow them: --allow no.test --allow-private {outside.public}\n"
    )


def test_behind_a_companys_proxy_and_ca(host, outside):
    """Only that proxy knows the names under corp.test."""
    user, _, password = PROXY_LOGIN.partition(":")
    env = {
        "HTTPS_PROXY": f"http://{user}:{quote(password, safe='')}@private.test:3128",
        "no_proxy": "localhost,.wild.test",
    }
    keys = (f"--env=ANTHROPIC_API_KEY={KEY}", "--env=ANTHROPIC_BASE_URL=https://llm.corp.test")
    script = """curl -sf -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/hello
        curl -sf {http://a.corp.test,https://b.corp.test,http://a.wild.test}/hello
        curl -sf http://no.test/hello; env | grep -c private.test"""
    result = sh(host, script, *keys, "--allow=*.corp.test,*.wild.test", env=env, status=1)
    assert result.stdout == "hello" * 4 + "0\n"
    log = (outside.folder / "log").read_text()
    proxied = outside.take_log("proxy")
    assert {entry["host"] for entry in proxied} == {
        "llm.corp.test:443",
        "http://a.corp.test/hello",
        "b.corp.test:443",
    }
    assert KEY in log
    assert KEY not in json.dumps(proxied)

    untrusted = sh(
        host, "curl -s $ANTHROPIC_BASE_URL/hello", *keys, env=env | {"IMAGEKIT_CA_BUNDLE": None}
    )
    assert "set IMAGEKIT_CA_BUNDLE" in untrusted.stdout
    assert outside.take_log("web") == []


def test_an_agent_without_a_key_names_each_key_that_would_do(host_of, full_image):
    assert (
        "holds no key for codex. Give it CODEX_API_KEY or OPENAI_API_KEY."
        " To log in, add the rule codex-login."
    ) in sh(host_of(full_image), "codex --version").stderr


def test_a_mounted_login_reaches_its_hosts_with_its_own_credential(host_of, full_image, outside):
    host = host_of(full_image)
    (host.home / ".claude").mkdir()
    (host.home / ".claude/.credentials.json").write_text("{}")
    script = """claude --version >/dev/null
        curl -sfH 'Authorization: Bearer stored' {https://claude.ai,$ANTHROPIC_BASE_URL}/hello"""
    outside.resolve({"claude.ai": [outside.public]})
    outside.take_log("web")
    result = sh(
        host,
        script.replace("curl -sf", "curl -ksf"),
        "--host-state=claude",
        f"--env=ANTHROPIC_API_KEY={KEY}",
    )
    assert [r["headers"]["authorization"] for r in outside.take_log("web")] == ["Bearer stored"] * 2
    assert (
        "cannot hold the login in ~/.claude/.credentials.json, so agents can read it."
        " Its hosts are allowed." in result.stderr
    )


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--env=ANTHROPIC_BASE_URL=https://api.test/a b", "ANTHROPIC_BASE_URL is not an address"),
        (f"--env=OPENAI_API_KEY={KEY} x", "OPENAI_API_KEY holds a space"),
    ],
    ids=["address", "key"],
)
def test_a_gateway_that_cannot_start_says_why_and_nothing_runs(host, option, message):
    result = sh(host, "touch ran", f"--env=ANTHROPIC_API_KEY={KEY}", option, status=1)
    assert message in result.stderr
    assert KEY not in result.stderr
    assert not (host.project / "ran").exists()


def test_the_sidecars_end_with_the_command(host, slim):
    with host.started("--", "sh", "-c", "echo ready; read line; exit 7") as launch:
        name = sidecars_of(slim)
        assert len(left_of(name)) == 3
        launch.stdin.close()
        assert launch.wait() == 7
        assert left_of(name) == []


def test_the_sidecars_end_if_imagekit_is_killed(host, slim):
    with host.started("--", "sh", "-c", "echo ready; exec sleep 600") as launch:
        name = sidecars_of(slim)
        os.kill(launch.pid, signal.SIGKILL)
        wait_until(lambda: not left_of(name), "the sidecars to go")


def test_after_a_detach_the_gateway_lasts_as_long_as_the_agents(host, slim):
    agents = host.launch(
        "--docker-arg=--detach", "--allow=ok.test", "--", "sleep", "600"
    ).stdout.strip()
    name = sidecars_of(slim)
    assert docker("exec", agents, "curl", "-s", "http://ok.test/hello").stdout == "hello"
    docker("stop", agents)
    wait_until(lambda: not left_of(name), "the sidecars to go")


@pytest.mark.slow
def test_a_missing_gateway_is_built_and_the_rules_are_the_images(slim, outside, tmp_path):
    host = host_behind_gateway(slim, outside, tmp_path)
    name = f"imagekit-test-{secrets.token_hex(6)}"
    spec = f"name: {name}\nagents: []\ngateway: {{allow: [ok.test]}}\n"
    build_image(host.project, spec, name)
    try:
        docker("image", "rm", f"{name}-gateway")
        # As an agent could, for the next run.
        (host.project / "imagekit.yaml").write_text(spec.replace("ok.test", "no.test"))
        site = SITE_SETTINGS | {"IMAGEKIT_IMAGE": None}
        result = sh(host, "curl -sf http://{no,ok}.test/hello", env=site)
        assert result.stdout == "hello"
        assert f"Building {name}-gateway:latest" in result.stderr
        assert "the spec's gateway rules are not those of the image" in result.stderr
        assert "--allow no.test" in result.stderr
    finally:
        docker("image", "rm", name, f"{name}-gateway", status=None)


@pytest.mark.slow
def test_an_older_image_is_filtered_but_gets_no_key(host_of, slim):
    host = host_of(slim.derive('LABEL imagekit.role=""'))
    assert sh(host, "curl -sf http://{no,ok}.test/hello", "--allow=ok.test").stdout == "hello"
    assert (
        "is older than the gateway"
        in sh(host, "true", f"--env=OPENAI_API_KEY={KEY}", status=1).stderr
    )

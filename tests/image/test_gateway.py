"""compose/gateway/: what passes, what is refused, and where the keys are."""

import hashlib
import json
import re
import secrets
import shlex
import urllib.request
from contextlib import contextmanager

import pytest
import yaml

from imagekit.gateway import PROGRAMS
from tests.support.commands import docker, imagekit
from tests.support.containers import wait_until

SPEC = """
agents: []
gateway:
  allow: [ok.test, "*.wild.test", private.test, mixed.test, "api.test:8000", pypi, kimi-login]
  allow_private: ["localhost:9"]
"""
KEY = r"""dummy-real-$a${process_name}%>a"\b#""" + secrets.token_hex(8)
OTHER_KEY = f"dummy-other-{secrets.token_hex(8)}"
# As a Windows editor saves it, with the quotes and `export` that agents.env may have.
KEYS = (
    f"\ufeffexport ANTHROPIC_API_KEY='{KEY}'\r\n\r\nCLAUDE_CODE_OAUTH_TOKEN={OTHER_KEY}\r\n"
    "ANTHROPIC_BASE_URL=https://api.test/llm/\r\nANTHROPIC_AUTH_TOKEN=\r\n"
    f"OPENAI_API_KEY={OTHER_KEY}\r\nOPENAI_BASE_URL=https://api.test:8443\r\n"
    f"GEMINI_API_KEY={OTHER_KEY}\r\nGOOGLE_GEMINI_BASE_URL=https://api.test:8444\r\n"
    f"OPENROUTER_API_KEY={OTHER_KEY}\r\nOPENROUTER_API_BASE=https://late.test\r\n"
)
WITH_PLACEHOLDER = 'curl -s -H "x-api-key: $ANTHROPIC_API_KEY"'


class Project:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env

    def compose(self, *arguments, **options):
        return docker("compose", *arguments, cwd=self.folder, env=self.env, **options)

    def sh(self, script, **options):
        command = ("exec", "-T", "agents", "as-agent", "bash", "-c", script)
        return self.compose(*command, status=None, **options).stdout

    def log(self, service="gateway"):
        return self.compose("logs", service).stdout


@contextmanager
def project_of(folder, spec, outside, images, keys="", override=None):
    (folder / "imagekit.yaml").write_text(spec)
    imagekit("render", cwd=folder)
    example = folder / "rendered/compose/gateway"
    (example / "keys.env").write_text(keys, newline="")
    settings = outside.compose_override
    settings["services"] |= override or {}
    (example / "compose.override.yaml").write_text(yaml.dump(settings))
    env = dict(zip(("IMAGEKIT_IMAGE", "IMAGEKIT_GATEWAY_IMAGE"), images, strict=True))
    env |= {"COMPOSE_PROJECT_NAME": f"imagekit-test-{secrets.token_hex(6)}"}
    env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"))
    project = Project(example, env | {"IMAGEKIT_CA_BUNDLE": outside.ca})
    try:
        yield project
    finally:
        project.compose("down", "--volumes", "--timeout=0")


@pytest.fixture(scope="module")
def started(tmp_path_factory, outside, slim_image, gateway_image):
    folder, images = tmp_path_factory.mktemp("project"), (slim_image, gateway_image)
    with project_of(folder, SPEC, outside, images, KEYS) as project:
        outside.resolve({"index.test": [outside.private]})
        project.env["IMAGEKIT_PYPI_INDEX"] = "http://index.test:8000/simple/"
        project.compose("up", "--detach", "--wait")
        yield project


@pytest.fixture
def project(started, outside):
    outside.take_log("web")
    return started


@pytest.mark.parametrize(
    "url",
    [
        "http://ok.test",
        "https://ok.test",
        "https://OK.test.",
        "https://a.b.wild.test",
        "http://api.test:8000",
    ],
)
def test_what_a_rule_names_is_reached(project, url):
    assert project.sh(f"curl -s {url}/hello") == "hello"


@pytest.mark.parametrize(
    ("target", "rule"),
    [
        pytest.param("no.test:80", "allow no.test", id="another name"),
        pytest.param("ok.test.no.test:80", "allow ok.test.no.test", id="starts alike"),
        pytest.param("notok.test:80", "allow notok.test", id="ends alike"),
        pytest.param("notwild.test:80", "allow notwild.test", id="ends like a wildcard"),
        pytest.param("sub.ok.test:80", "allow sub.ok.test", id="a subdomain"),
        pytest.param("wild.test:80", "allow wild.test", id="a wildcard's own domain"),
        pytest.param("ok.test:8000", "allow ok.test:8000", id="another port"),
        pytest.param("api.test:80", "allow api.test", id="a default port"),
        pytest.param("{public}:80", "allow_private {public}", id="a bare address"),
        pytest.param("{private}:8000", "allow_private {private}:8000", id="a private address"),
        pytest.param("private.test:80", "allow_private private.test", id="resolves privately"),
        pytest.param("mixed.test:80", "allow_private mixed.test", id="resolves both ways"),
    ],
)
def test_all_else_is_refused_and_both_sides_learn_the_rule(project, outside, target, rule):
    target, rule = (text.format(**vars(outside)) for text in (target, rule))
    request = f"curl -s http://{target}/hello"
    page = project.sh(request)
    assert f"refused {target}" in page
    assert page.endswith(f": --{rule.replace('_', '-')}\n")
    tunnel = project.sh(f"{request} --proxytunnel --include")
    assert tunnel.startswith("HTTP/1.1 403 ")
    assert f"X-Gateway-Refused: {target}; to allow it: {rule}\n" in tunnel
    wait_until(lambda: f"refused {target}; to allow it: {rule}\n" in project.log(), "the log", 20)
    assert outside.take_log("web") == []
    assert outside.directly(request) == "hello"


@pytest.mark.parametrize("target", ["db-api:8080", "host.docker.internal:9", "[fd00::2]:8000"])
def test_a_host_that_only_a_private_rule_can_allow_is_refused_with_that_rule(project, target):
    reply, line = project.sh(f"curl -sgi 'http://{target}'"), f"{target}; to allow it:"
    assert reply.endswith(f": --allow-private {target}\n")
    assert f"X-Gateway-Refused: {line} allow_private {target}\n" in reply
    wait_until(lambda: f"refused {line} allow_private {target}\n" in project.log(), "the log", 20)
    assert "%5B" not in reply + project.log()


def test_a_refused_name_is_never_looked_up(project, outside):
    name = f"{secrets.token_hex(6)}.no.test"
    outside.resolve({name: [outside.public]})
    look_up = f"getent hosts {name}"
    assert project.sh(f"{look_up}; curl -so/dev/null http://{name}; curl -s https://{name}") == ""
    assert name not in [query["host"] for query in outside.take_log("dns")]
    assert outside.public in outside.directly(look_up)


def test_a_client_that_ignores_the_proxy_reaches_nothing(project, outside):
    ask_dns = (
        "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(20);"
        f" s.sendto(bytes(12) + b'\\2ok\\4test\\0\\0\\1\\0\\1', ('{outside.public}', 53));"
        " print(bool(s.recv(99)))"
    )
    script = f"curl -s --noproxy '*' {outside.public}/hello; python3 -c {shlex.quote(ask_dns)}"
    assert project.sh(script) == ""
    assert (
        project.sh("ls /sys/class/net/*/operstate; hostname")
        == "/sys/class/net/lo/operstate\nagents\n"
    )
    assert outside.take_log("web") == []
    assert outside.directly(script) == "helloTrue\n"


@pytest.mark.parametrize(
    ("sent", "arrives"),
    [
        ("x-api-key: $ANTHROPIC_API_KEY", {"x-api-key": KEY}),
        (
            "Authorization: Bearer $CLAUDE_CODE_OAUTH_TOKEN",
            {"authorization": f"Bearer {OTHER_KEY}"},
        ),
        ("Authorization: Bearer someone-elses", {"x-api-key": KEY}),
    ],
)
def test_the_gateway_puts_in_the_key_that_the_placeholder_names(project, outside, sent, arrives):
    script = f'curl -s -H "{sent}" -H "anthropic-beta: a,b" $ANTHROPIC_BASE_URL/v1/hello?q=1'
    assert project.sh(script) == "hello"
    [request] = outside.take_log("web")
    assert (request["host"], request["port"], request["path"]) == (
        "api.test",
        443,
        "/llm/v1/hello?q=1",
    )
    credentials = {
        n: v for n, v in request["headers"].items() if n in ("x-api-key", "authorization")
    }
    assert credentials == arrives
    assert request["headers"]["anthropic-beta"] == "a,b"


def test_only_the_keys_that_the_gateway_holds_get_a_placeholder(project):
    script = 'echo "$ANTHROPIC_API_KEY ${ANTHROPIC_AUTH_TOKEN-unset} ${CODEX_API_KEY-unset}"'
    assert project.sh(script) == "placeholder-for-ANTHROPIC_API_KEY unset unset\n"


def test_the_real_key_is_nowhere_in_the_agents_reach(project):
    assert project.sh(f"{WITH_PLACEHOLDER} $ANTHROPIC_BASE_URL/hello") == "hello"
    search = (
        "cat /proc/[0-9]*/{environ,cmdline};"
        " grep -rsh -D skip '' /run /tmp /dev/shm /config /etc/imagekit;"
        " for url in $HTTP_PROXY $ANTHROPIC_BASE_URL $OPENAI_BASE_URL http://127.0.0.1:28401; do"
        f" {WITH_PLACEHOLDER} -i $url/squid-internal-mgr/config;"
        f" {WITH_PLACEHOLDER} -iX TRACE $url/hello;"
        " done; curl -si http://gateway:28400/squid-internal-mgr/config"
    )
    as_root = project.compose("exec", "-T", "agents", "bash", "-c", search, status=None).stdout
    described = docker("inspect", *project.compose("ps", "-q", "agents", "relay").stdout.split())
    processes = project.compose("top").stdout
    seen = [as_root, project.sh(search), described.stdout, project.log(), processes]
    assert "placeholder-for-ANTHROPIC_API_KEY" in seen[0]
    assert [text for text in seen if KEY[-16:] in text or OTHER_KEY in text] == []


@pytest.mark.parametrize(
    "options",
    ["-H 'Host: no.test'", "--request-target http://no.test/llm/hello"],
    ids=["Host", "URL"],
)
def test_a_foreign_host_does_not_get_the_key(project, outside, options):
    assert project.sh(f"{WITH_PLACEHOLDER} {options} $ANTHROPIC_BASE_URL/hello") == "hello"
    assert [(r["host"], r["port"]) for r in outside.take_log("web")] == [("api.test", 443)]


def test_a_foreign_host_header_does_not_reach_another_site_of_an_allowed_server(project, outside):
    request = "curl -s -H 'Host: no.test' http://ok.test/hello"
    assert project.sh(request) == outside.directly(request) == "hello"
    assert [request["host"] for request in outside.take_log("web")] == ["ok.test", "no.test"]


@pytest.mark.parametrize(
    "request_",
    [
        "-X TRACE $ANTHROPIC_BASE_URL/hello",
        "http://127.0.0.1:28401/hello",
        "http://127.0.0.1:28401/llm-admin/hello",
        "--path-as-is $ANTHROPIC_BASE_URL/%2E./hello",
        "$ANTHROPIC_BASE_URL/hello?key=someone-elses",
        "--noproxy '' -px 127.0.0.1:28401 http://ok.test/hello",
    ],
)
def test_a_providers_port_serves_only_that_providers_address(project, outside, request_):
    assert project.sh(f"{WITH_PLACEHOLDER} --include {request_}")[9:11] == "40"
    assert outside.take_log("web") == []


def test_a_request_through_the_proxy_gets_no_key(project, outside):
    assert project.sh(f"{WITH_PLACEHOLDER} http://api.test:8000/hello") == "hello"
    [request] = outside.take_log("web")
    assert request["headers"]["x-api-key"] == "placeholder-for-ANTHROPIC_API_KEY"


@pytest.mark.parametrize(
    ("variable", "port"),
    [("OPENAI_BASE_URL", 8443), ("GOOGLE_GEMINI_BASE_URL", 8444)],
    ids=["self-signed", "another name"],
)
def test_a_server_with_a_wrong_certificate_gets_nothing(project, outside, variable, port):
    assert "its certificate is not trusted" in project.sh(f"curl -s ${variable}/hello")
    assert outside.take_log("web") == []
    assert outside.directly(f"curl -sk https://api.test:{port}/hello") == "hello"


def test_a_provider_that_did_not_resolve_at_start_works_once_it_does(project, outside):
    # Squid would give up on a peer after ten failures.
    failures = project.sh("for n in {1..12}; do curl -s $OPENROUTER_API_BASE/hello; done")
    assert failures.count("it could not be reached") == 12
    outside.resolve({"late.test": [outside.public]})
    assert project.sh("curl -s $OPENROUTER_API_BASE/hello") == "hello"


def test_no_chunk_of_a_stream_is_held_back(project):
    """The server sends each event only after the client has seen the one before."""
    script = """curl -sNm 100 $ANTHROPIC_BASE_URL/stream |
        while read -r event; do echo $event; curl -s http://ok.test/step; done"""
    assert project.sh(script) == "data: 0\ndata: 1\ndata: 2\n"


def test_a_websocket_passes_with_the_key(project, outside):
    script = r"""exec 3<>/dev/tcp/127.0.0.1/28401
        printf 'GET /llm/socket HTTP/1.1\r\nHost: x\r\n' >&3
        printf 'Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n' >&3
        read -r _ status _ <&3; while read -r line <&3 && [[ $line != $'\r' ]]; do :; done
        for word in one two; do echo $word >&3; read -r -t 60 line <&3; echo $status $line; done"""
    assert project.sh(script) == "101 one\n101 two\n"
    assert outside.take_log("web")[0]["headers"]["x-api-key"] == KEY


def test_large_bodies_pass_both_ways(project):
    script = "curl -s $ANTHROPIC_BASE_URL/zeros | curl -sX POST -T - $ANTHROPIC_BASE_URL/digest"
    assert project.sh(script) == hashlib.sha256(bytes(30_000_000)).hexdigest()


def test_the_sidecars_have_no_privilege(project):
    for service in ("gateway", "relay"):
        status = project.compose("exec", "-T", service, "cat", "/proc/1/status").stdout
        assert "Uid:\t65534\t" in status
        assert "CapBnd:\t0000000000000000\n" in status


def test_another_service_of_the_project_cannot_use_the_gateway(project, outside):
    [gateway] = json.loads(
        docker("inspect", project.compose("ps", "-q", "gateway").stdout.strip()).stdout
    )
    address = gateway["NetworkSettings"]["Networks"][outside.networks[1]]["IPAddress"]
    script = f"for port in 28400 28401 28451; do curl -s {address}:$port; echo $?; done"
    assert outside.directly(script) == "7\n7\n7\n"


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_without_the_gateway_nothing_gets_out_and_with_it_the_agents_carry_on(
    project, outside, ending
):
    script = "curl -s http://ok.test/hello & curl -s $ANTHROPIC_BASE_URL/hello; wait"
    project.compose(ending, "gateway")
    try:
        assert project.sh(script) == ""
        assert outside.take_log("web") == []
    finally:
        project.compose("start", "gateway")
    wait_until(lambda: project.sh(script) == "hellohello", "the gateway")


def test_the_rule_that_a_refusal_names_takes_effect_at_once(project, outside):
    outside.resolve({"added.test": [outside.private]})
    request = "curl -s http://added.test:8000/hello"
    allow = ("exec", "-T", "gateway", "/usr/local/lib/gateway/allow")
    assert project.sh(request).endswith("--allow added.test:8000\n")
    project.compose(*allow, "added.test:8000")
    assert project.sh(request).endswith("--allow-private added.test:8000\n")
    project.compose(*allow, "--private", "added.test:8000")
    assert project.sh(request) == "hello"


def test_a_misconfigured_gateway_does_not_start_and_nor_do_the_agents(
    tmp_path, outside, slim_image, gateway_image
):
    keys = f'ANTHROPIC_API_KEY="{OTHER_KEY}\\nhttp_access allow all"\n'
    with project_of(tmp_path, SPEC, outside, (slim_image, gateway_image), keys) as project:
        project.compose("up", "--detach", "--wait", status=1)
        assert "ANTHROPIC_API_KEY holds a space, a line break" in project.log()
        assert OTHER_KEY not in project.log()
        assert project.compose("ps", "-q", "agents", "gateway").stdout == ""


def test_a_key_for_another_address_never_goes_to_the_default_one(
    tmp_path, outside, slim_image, gateway_image
):
    keys = "".join(f"{name}_API_KEY={OTHER_KEY}\n" for name in ("ANTHROPIC", "OPENAI", "GEMINI"))
    with project_of(tmp_path, SPEC, outside, (slim_image, gateway_image), keys) as project:
        (project.folder / "agents.env").write_text(
            "ANTHROPIC_BASE_URL=https://api.test\nGEMINI_API_BASE=https://api.test/v1beta\n"
            "OPENAI_BASE_URL=https://api.openai.com/v1/\n"
        )
        project.compose("up", "--detach", "--wait")
        outside.take_log("web")
        script = "curl -s {$ANTHROPIC_BASE_URL,$GOOGLE_GEMINI_BASE_URL,$OPENAI_BASE_URL}/hello"
        project.sh(script)
        assert [request["host"] for request in outside.take_log("web")] == ["api.openai.com"]
        for name in ("ANTHROPIC_BASE_URL", "GEMINI_API_BASE"):
            assert project.log("agents").count(f"{name} is set in this container") == 1

        # The advice works, and a new gateway leaves the agents' container running.
        agents = project.compose("ps", "-q", "agents").stdout
        (project.folder / "keys.env").write_text(f"{keys}ANTHROPIC_BASE_URL=https://api.test\n")
        project.compose("up", "--detach", "--wait", "gateway")
        assert project.sh("curl -s $ANTHROPIC_BASE_URL/hello") == "hello"
        [request] = outside.take_log("web")
        assert (request["host"], request["headers"]["x-api-key"]) == ("api.test", OTHER_KEY)
        assert project.compose("ps", "-q", "agents").stdout == agents


def test_an_address_that_the_gateway_does_not_read_stops_it(outside, gateway_image):
    options = ("--env=GEMINI_API_KEY=dummy", "--env=GEMINI_API_BASE=https://api.test/v1beta")
    start = ("run", "--rm", "--pull=never", *outside.options, *options, gateway_image)
    result = docker(*start, "timeout", "60", "/usr/local/lib/gateway/serve", status=2)
    assert "Give that address as GOOGLE_GEMINI_BASE_URL" in result.stderr


def test_pip_uses_a_plain_http_mirror(project, outside):
    project.sh("pip download --disable-pip-version-check --dest /tmp tiny")
    assert [request["path"] for request in outside.take_log("web")] == ["/simple/tiny/"]


def test_a_rule_for_localhost_gets_advice(project):
    assert "the rule localhost:9 names the gateway itself" in project.log("agents")


def test_a_login_rule_of_an_agent_that_the_gateway_lacks_gets_a_warning(project):
    assert "kimi-login allows nothing" in project.log("agents")
    allowed = project.compose("exec", "-T", "gateway", f"{PROGRAMS}/allow", "vibe-login")
    assert re.findall(r"(\S+) allows nothing", allowed.stderr) == ["vibe-login"]


def test_an_app_is_published_and_an_overlay_allows_a_logins_hosts(
    tmp_path, outside, slim_image, gateway_image
):
    port = 20000 + secrets.randbelow(8000)
    spec = f"agents: []\napp: {{path: imagekit.yaml, command: [server], port: {port}}}\n"
    server = {"command": ["python3", "-m", "http.server", "-b", "127.0.0.1", str(port)]}
    (home := tmp_path / "home/.claude").mkdir(parents=True)
    images = (slim_image, gateway_image)
    keys = f"MY_OWN_API_KEY={OTHER_KEY}\n"
    with project_of(tmp_path, spec, outside, images, keys, {"agents": server}) as project:
        (project.folder / "agents.env").write_text("OPENAI_API_KEY=dummy\nOTHER=1\n")
        project.env |= {"HOME": home.parent, "IMAGEKIT_ALLOW": "ok.test, no.test"}
        project.env |= {"COMPOSE_FILE": "compose.yaml:claude.yaml:compose.override.yaml"}
        project.compose("up", "--detach")
        wait_until(lambda: project.sh(f"curl -s 127.0.0.1:{port}"), "the app")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}/.gitkeep", timeout=60) as response:
            assert response.status == 200
        script = "echo $OTHER; curl -s https://{api.anthropic.com,no.test,api.openai.com}/hello"
        assert project.sh(script) == "1\nhellohello"
        assert "the gateway cannot hold MY_OWN_API_KEY" in project.log("agents")
        assert "agents can read it: OPENAI_API_KEY." in project.log("agents")

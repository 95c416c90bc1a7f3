"""Keys in variables and in files, and a private CA."""

import pytest

from imagekit import catalogue
from tests.support.commands import docker, run

SECRET = "sk-dummy-0123456789"


@pytest.fixture
def key_file(tmp_path):
    path = tmp_path / "key"
    path.write_text(f"{SECRET}\n")
    path.chmod(0o644)
    return path


def test_every_catalogue_key_can_come_from_a_file_by_every_way_in(slim, key_file):
    keys = catalogue.key_variables()
    container = slim.start(
        f"-v={key_file}:/run/secrets/k", *(f"-e={key}_FILE=/run/secrets/k" for key in keys)
    )
    expected = sorted(f"{key}={SECRET}" for key in keys)
    at_start = docker("exec", container, "as-agent", "cat", "/proc/1/environ").stdout.split("\0")
    nested = docker("exec", container, "as-agent", "as-agent", "env").stdout.splitlines()
    for environment in (at_start, nested):
        assert sorted(line for line in environment if line.startswith(keys)) == expected


@pytest.mark.parametrize("content", [f"{SECRET}\r\n", f"\ufeff{SECRET}", f"\n {SECRET} \n\n"])
def test_a_key_file_is_read_as_people_save_it(slim, key_file, content):
    key_file.write_bytes(content.encode())
    options = (f"-v={key_file}:/k", "-e=GEMINI_API_KEY_FILE=/k", "-e=GEMINI_API_KEY=")
    assert slim.sh('echo "[$GEMINI_API_KEY]"', *options) == f"[{SECRET}]"


@pytest.mark.parametrize(
    ("options", "mode", "message"),
    [
        ([f"-e=OPENAI_API_KEY={SECRET}"], 0o644, "both OPENAI_API_KEY and OPENAI_API_KEY_FILE"),
        (["-e=PUID=4242"], 0o600, "OPENAI_API_KEY_FILE names a file /k that uid 4242 cannot read"),
        (["-e=OPENAI_API_KEY_FILE=/none"], 0o644, "names a file /none that uid 1000 cannot read"),
        (["-e=OPENAI_API_KEY_FILE=/dev/null"], 0o644, "names an empty file"),
        ([f"-e=OPENAI_API_KEY_FILE={SECRET}"], 0o644, "names a file that uid 1000 cannot read"),
    ],
)
def test_a_bad_key_file_is_an_error_that_shows_no_key(slim, key_file, options, mode, message):
    key_file.chmod(mode)
    result = slim.run(
        f"-v={key_file}:/k", "-e=OPENAI_API_KEY_FILE=/k", *options, command=["true"], status=1
    )
    assert message in result.stderr
    assert SECRET not in result.stdout + result.stderr


def test_an_empty_key_counts_as_unset(slim):
    options = ("-e=GEMINI_API_KEY=", "-e=GEMINI_API_KEY_FILE=")
    assert slim.sh("env | grep -c GEMINI || true", *options) == "0"


def test_a_key_reaches_no_log_command_line_or_file(full, key_file):
    options = (f"-v={key_file}:/k", "-e=ANTHROPIC_API_KEY_FILE=/k", f"-e=OPENAI_API_KEY={SECRET}")
    container = full.start(
        *options, command=["sh", "-c", "claude --version; codex --version; exec sleep infinity"]
    )
    docker("exec", container, "claude", "--version")
    logs = docker("logs", container)
    assert SECRET not in logs.stdout + logs.stderr + docker("top", container).stdout
    search = ("grep", "-rlF", "-f", "/k", "/config", "/dev/shm", "/tmp", "/etc", "/root")
    assert docker("exec", container, *search, status=1).stdout == ""


SERVE = """
import http.server, ssl
server = http.server.HTTPServer(("127.0.0.1", 8443), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/tls/server.pem", "/tls/server.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
CLIENTS = """
cd /tmp; git init -q --bare repo; git -C repo update-server-info
python3 -c "$SERVE" 2>/dev/null &
url=https://localhost:8443
curl -sk --retry 30 --retry-all-errors --retry-delay 1 -o /dev/null $url
curl -sf -o /dev/null $url && echo curl
git ls-remote $url/repo 2>/dev/null && echo git
node -e "fetch('$url').then(() => console.log('node'), () => {})"
python3 -c "import urllib.request as u; u.urlopen('$url')" 2>/dev/null && echo python
python3 -c "from pip._vendor import requests; requests.get('$url')" 2>/dev/null && echo requests
public=$(grep -c BEGIN /etc/ssl/certs/ca-certificates.crt)
echo $(($(grep -c BEGIN ${SSL_CERT_FILE:-/dev/null}) - public))
"""


def test_a_private_ca_is_trusted_beside_the_public_ones(slim, tmp_path):
    new = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes")
    run(
        *new,
        "-subj",
        "/CN=test CA",
        "-addext",
        "keyUsage=keyCertSign",
        "-keyout",
        "ca.key",
        "-out",
        "ca.pem",
        cwd=tmp_path,
    )
    leaf = ("-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:false")
    signed = ("-CA", "ca.pem", "-CAkey", "ca.key", "-keyout", "server.key", "-out", "server.pem")
    run(*new, "-subj", "/CN=localhost", *leaf, *signed, cwd=tmp_path)
    run("chmod", "-R", "a+rX", tmp_path)
    options = ["--user=1000:1000", "--cap-drop=ALL", f"-v={tmp_path}:/tls:ro", f"-e=SERVE={SERVE}"]

    def trusting(*more):
        return slim.run(*options, *more, command=["sh", "-c", CLIENTS]).stdout.split()

    with_ca = trusting(f"-v={tmp_path}/ca.pem:/etc/imagekit/ca.pem:ro")
    assert with_ca == ["curl", "git", "node", "python", "requests", "1"]
    assert trusting()[:-1] == []

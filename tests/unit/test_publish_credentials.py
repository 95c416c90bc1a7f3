"""Which login is used, against a registry's front on loopback. No engine is needed for that."""

import base64
import json

import pytest

from imagekit.engine import Docker
from imagekit.engine.address import Login, is_loopback
from imagekit.engine.logins import mirror_docker_config
from imagekit.engine.probe import may_push
from imagekit.errors import ImagekitError
from imagekit.publish.credentials import allowed_to_push
from tests.support.gateway import READ_TOKEN, WRITE_TOKEN, serve_gateway


@pytest.fixture(autouse=True)
def config(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return tmp_path / "config.json"


@pytest.fixture
def gateway():
    with serve_gateway() as gateway:
        yield gateway


@pytest.mark.parametrize("login", [None, Login("me", "dummy-wrong"), Login("me", READ_TOKEN)])
def test_no_login_a_wrong_one_and_one_that_only_reads_may_not_push(gateway, login):
    assert not may_push(f"{gateway.host}/acme/agents", login)
    assert "scope=repository%3Aacme%2Fagents%3Apull%2Cpush" in gateway.requests[1][1]


def test_github_token_goes_to_no_other_registry(gateway, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", WRITE_TOKEN)
    monkeypatch.setenv("IMAGEKIT_GHCR_HOST", "localhost:1")
    with (
        pytest.raises(ImagekitError, match="needs a login, and there is none"),
        allowed_to_push(Docker(), f"{gateway.host}/acme/agents"),
    ):
        pass


def test_a_probe_with_no_answer_warns_and_goes_on(gateway, capsys):
    gateway.is_gone, docker = True, Docker()
    with allowed_to_push(docker, f"{gateway.host}/acme/agents") as engine:
        assert engine is docker
    assert "could not be checked" in capsys.readouterr().err


def test_a_saved_login_is_found_and_never_shown(config):
    auth = base64.b64encode(b"me:dummy:password").decode()
    config.write_text(json.dumps({"auths": {"r.invalid": {"auth": auth}}}))
    login = Docker().saved_login("r.invalid")
    assert login == Login("me", "dummy:password")
    assert "dummy" not in repr(login)
    assert Docker().saved_login("other.invalid") is None


def test_the_temporary_config_keeps_contexts_and_bypasses_the_keychain(config, tmp_path_factory):
    config.write_text('{"credsStore": "desktop", "currentContext": "remote"}')
    (config.parent / "contexts").mkdir()
    mirror = tmp_path_factory.mktemp("mirror")
    mirror_docker_config(mirror, "r.invalid")
    assert (mirror / "contexts").samefile(config.parent / "contexts")
    assert json.loads((mirror / "config.json").read_text()) == {
        **json.loads(config.read_text()),
        "credHelpers": {"r.invalid": ""},
    }


def test_only_loopback_counts_as_loopback():
    assert all(map(is_loopback, ["localhost:5000", "127.0.0.1", "[::1]:5000"]))
    assert not any(map(is_loopback, ["localhost.invalid", "127.0.0.1.invalid", "192.0.2.1:5000"]))

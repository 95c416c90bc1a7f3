"""What is passed to buildx for a push, and for builds beyond one machine."""

import pytest

from tests.support.publishing import LOGIN, OWNER, REPOSITORY, Publisher, make_checkout
from tests.support.registry import serve_registry


@pytest.fixture
def registry(tmp_path):
    with serve_registry(tmp_path / "registry", LOGIN) as registry:
        yield registry


@pytest.fixture
def user(registry, tmp_path):
    user = Publisher(tmp_path, registry.host)
    yield user
    user.clean_up()


def test_layers_arrive_as_zstd_and_are_pulled_back(registry, user):
    user.imagekit("build", "--push=ghcr", f"--owner={OWNER}")
    types = {layer["mediaType"] for layer in registry.manifest(REPOSITORY, "latest")["layers"]}
    assert types == {"application/vnd.oci.image.layer.v1.tar+zstd"}

    user.clean_up()
    user.log_in()
    user.docker("pull", image := f"{registry.host}/{REPOSITORY}:latest")
    user.imagekit("verify", image)


def test_the_registry_cache_is_written_and_read_with_the_token(registry, user):
    cache = f"type=registry,ref={registry.host}/{REPOSITORY}/cache:amd64"
    user.push("--candidate", f"--cache-to={cache}")
    assert list(registry.tags(f"{REPOSITORY}/cache")) == ["amd64"]

    user.log_in()
    tag = f"--tag={registry.host}/{REPOSITORY}:local"
    log = user.imagekit("build", tag, f"--cache-from={cache}", "--verbose").stderr
    assert "inferred cache manifest type" in log
    assert "ERROR" not in log


def test_provenance_is_pushed_and_survives_promote(registry, user):
    make_checkout(user.folder, "https://someone:dummy-password@git.invalid/acme/agents.git")
    pushed = user.pushed("--provenance", "--candidate", "--builder=default")
    user.imagekit("promote", pushed["candidate"], "--tag=attested")

    _image, attestation = registry.manifest(REPOSITORY, "attested")["manifests"]
    [layer] = registry.manifest(REPOSITORY, attestation["digest"])["layers"]
    statement = registry.get(f"{REPOSITORY}/blobs/{layer['digest']}")
    assert statement.json()["predicateType"].startswith("https://slsa.dev/provenance/")
    assert "dummy-password" not in statement.text


def test_an_unknown_builder_says_how_to_list_them(user):
    assert "docker buildx ls" in user.imagekit("build", "--builder=absent", status=1).stderr

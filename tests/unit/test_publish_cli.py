"""What `build --push` and `promote` do before they need an engine."""

import json
import sys

import pytest

from tests.support.commands import imagekit, run

REPOSITORY = "localhost:1/acme/agent-runtime"
PUSH = ("build", "--push=ghcr", "--owner=AcMe")


@pytest.fixture(autouse=True)
def _ghcr_is_on_loopback(_no_engine_and_no_site, monkeypatch):
    monkeypatch.setenv("IMAGEKIT_GHCR_HOST", "localhost:1")
    monkeypatch.setenv("GITHUB_TOKEN", "dummy-token")


def test_a_dry_run_prints_names_and_commands_and_writes_nothing(tmp_path):
    (tmp_path / "imagekit.yaml").write_text("agents: [{name: llm, pypi: llm}]")
    result = imagekit(*PUSH, "--tag=latest", "--tag=1.0", "--dry-run", "--json")
    plan = json.loads(result.stdout)
    assert plan["tags"] == [f"{REPOSITORY}:1.0", f"{REPOSITORY}:latest"]
    assert "compression=zstd" in " ".join(plan["commands"][0])
    assert plan["commands"][1][:2] == ["imagekit", "verify"]
    pushes = [command[-1] for command in plan["commands"] if command[1] == "push"]
    assert pushes == [f"{REPOSITORY}:candidate-ID", *plan["tags"]]
    assert "dummy-token" not in result.stdout + result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["imagekit.yaml"]


def test_builder_cache_and_attestation_flags_reach_buildx():
    flags = ("--builder", "far", "--cache-from", "a", "--cache-to", "b", "--sbom", "--provenance")
    printed = imagekit("build", *flags, "--dry-run").stdout
    for words in ("--builder far", "--cache-from a --cache-to b", "--provenance=true --sbom=true"):
        assert words in printed


def test_only_an_agent_that_may_not_be_redistributed_gives_a_warning(tmp_path):
    said = imagekit(*PUSH, "--dry-run").stderr
    assert said.count("warning") == 1
    assert "leave claude out" in said
    assert "private" in said
    (tmp_path / "imagekit.yaml").write_text("agents: [codex]")
    assert imagekit(*PUSH, "--dry-run").stderr == ""


@pytest.mark.parametrize("flag", ["--candidate", "--owner=acme"])
def test_publishing_flags_need_push(flag):
    assert "go with --push" in imagekit("build", flag, status=2).stderr


@pytest.mark.parametrize(
    ("flag", "advice"), [("--platform=amd64,arm64", "--candidate"), ("--sbom", "with Docker")]
)
def test_what_podman_cannot_do_says_what_can(flag, advice):
    assert advice in imagekit(*PUSH, flag, env={"IMAGEKIT_ENGINE": "podman"}, status=2).stderr


@pytest.mark.parametrize("command", ["build --push {}-gateway", "promote {}-gateway:candidate-1"])
def test_a_release_warns_of_a_name_that_another_images_gateway_would_have(command):
    result = imagekit(*command.format(REPOSITORY).split(), "--tag=1", "--dry-run")
    assert f"where a push to {REPOSITORY} puts its gateway" in result.stderr


def test_a_dry_run_of_promote_ends_with_the_tag():
    printed = imagekit("promote", f"{REPOSITORY}:candidate-1", "--tag=2", "--dry-run").stdout
    assert printed.endswith(f"create --tag {REPOSITORY}:2 {REPOSITORY}:candidate-ID\n")


def test_a_local_build_does_not_load_publishing_code():
    script = "import sys, imagekit.cli.build; print(*sys.modules)"
    loaded = run(sys.executable, "-c", script).stdout.split()
    assert not {"imagekit.publish", "requests", "docker"} & set(loaded)

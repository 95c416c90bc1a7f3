"""doctor on a real engine, and its claims about env files against the real readers."""

import json
import os
from pathlib import Path

import pytest

from imagekit.doctor.env_file import check_env_file
from imagekit.host.envfile import read_entries, read_env_file
from tests.support.commands import docker, imagekit, write_script


def doctor(home, *arguments, status):
    config = os.environ.get("DOCKER_CONFIG", Path.home() / ".docker")
    env = {"HOME": home, "DOCKER_CONFIG": config}
    result = imagekit("doctor", "--json", *arguments, cwd=home, env=env, status=status)
    return {found["subject"]: found for found in json.loads(result.stdout)["findings"]}


def test_it_asks_the_image_what_a_program_shadows(full_image, tmp_path):
    for name in ("claude", "tar"):
        write_script(tmp_path / "agents" / name, "#!/bin/sh\n")
    found = doctor(tmp_path, f"--image={full_image}", "--agents-dir=agents", status=0)
    assert {found[name]["level"] for name in ("docker", "buildx", "compose", full_image)} == {"ok"}
    assert "claude, codex" in found[full_image]["message"]
    assert "shadows the image's own tar" in found["tar"]["message"]


def test_an_image_that_was_asked_for_must_exist(tmp_path):
    found = doctor(tmp_path, "--image=imagekit-test:absent", status=1)
    assert found["imagekit-test:absent"]["level"] == "error"


@pytest.mark.parametrize(
    ("text", "by_compose", "by_docker", "claim"),
    [
        ("\ufeffK=a#b c\r\n", "a#b c", "a#b c", "read it alike"),
        ("K=a$1$", "a$1$", "a$1$", "read it alike"),
        ('K="a"', "a", '"a"', "removes the quotes"),
        ("export K=a", "a", None, "refuses the file"),
        ("K =a", "a", None, "refuses the file"),
        ("K= a ", "a", " a ", "drops the spaces"),
        ("K=a # note", "a", "a # note", "drops the comment"),
        ("K=a$UNSET_HERE", "a", "a$UNSET_HERE", "expands the $"),
        ("K='a$b'", "a$b", "'a$b'", "needs these quotes"),
        ('K="a\nb"', "a\nb", '"a', "several lines"),
    ],
)
def test_claims_about_env_files(slim, tmp_path, text, by_compose, by_docker, claim):
    path = tmp_path / "agents.env"
    path.write_bytes(text.encode())
    path.chmod(0o600)
    (finding,) = check_env_file(path, read_entries(path))
    assert claim in finding.message

    compose = f"name: claims\nservices: {{a: {{image: unused, env_file: [{path}]}}}}"
    config = json.loads(docker("compose", "-f-", "config", "--format=json", stdin=compose).stdout)
    # `config` prints a file that could be read again, so each $ is doubled.
    assert config["services"]["a"]["environment"]["K"].replace("$$", "$") == by_compose
    assert read_env_file(path)["K"] == (by_docker if "expands" in claim else by_compose)

    result = slim.run(f"--env-file={path}", command=["printenv", "K"], status=None)
    assert (result.stdout.removesuffix("\n") if result.returncode == 0 else None) == by_docker

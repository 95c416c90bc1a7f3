"""Checks that need more builds of large images."""

import json
import re

from tests.support.commands import build_image, imagekit, layers


def test_two_cold_builds_of_all_five_agents_give_one_digest(tmp_path):
    command = ("build", "--no-cache", "--json", "--tag=imagekit-test:cold")
    first, second = (json.loads(imagekit(*command, cwd=tmp_path).stdout) for _ in range(2))
    assert len(first["agents"]) == 5
    assert first["digest"] == second["digest"]


def test_another_node_verifies_and_leaves_an_agents_layer_as_it_is(tmp_path, full_image):
    tag = build_image(tmp_path, "{node: 24, agents: [gemini]}", "imagekit-test:node")
    assert re.search(r"ok +Node +v24\.", imagekit("verify", tag).stdout)
    assert layers(tag)[0] != layers(full_image)[0]
    assert layers(tag)[-2] in layers(full_image)


def test_real_custom_agents_and_an_older_catalogue_version(tmp_path, containers_of):
    spec = """
    agents:
      - claude@2.1.357
      - {name: qwen, npm: "@qwen-code/qwen-code"}
      - {name: llm, pypi: llm}
    """
    tag = build_image(tmp_path, spec, "imagekit-test:others")
    table = imagekit("verify", tag).stdout
    assert re.findall(r"^ok +agent (\w+)", table, re.M) == ["claude", "llm", "qwen"]
    assert re.search(r"agent claude +2\.1\.357", table)
    assert "gpt-4o" in containers_of(tag).sh("llm models")

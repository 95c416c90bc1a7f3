import json
import re
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from imagekit import catalogue
from imagekit.container import Container, Hardening, IdMethod, Ids, Volume
from imagekit.lock.pins import pins_for
from imagekit.outputs import compose
from imagekit.outputs.service import service_container
from imagekit.render.context import context_files
from imagekit.render.project_files import rendered_files
from imagekit.spec import parse_spec
from imagekit.templating import shell_variables
from tests.support.commands import ROOT, imagekit, run


def rendered(text="", **options):
    spec = parse_spec(text.encode())
    return rendered_files(spec, pins_for(spec, None), **options)


def dockerfile(text="", **options):
    return rendered(text, **options)["Dockerfile"].content.decode()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_the_committed_examples_are_what_render_writes(tmp_path):
    """`make compose` refreshes them."""
    imagekit("render")
    tracked = run("git", "ls-files", cwd=ROOT / "compose").stdout.split()
    committed = {name: (ROOT / "compose" / name).read_bytes() for name in tracked}
    assert committed == contents(tmp_path / "rendered/compose")


def test_the_same_spec_renders_the_same_bytes_wherever_it_runs(tmp_path):
    site = {
        "IMAGEKIT_NPM_REGISTRY": "http://user:secret@mirror.invalid",
        "HTTP_PROXY": "http://p.invalid",
    }
    imagekit("render", "--out=one", env={"PYTHONHASHSEED": 1})
    imagekit("render", "--out=two", env={"PYTHONHASHSEED": 2, "LC_ALL": "C", **site})
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_the_dockerfile_is_plain():
    text = dockerfile()
    assert "<<" not in text
    assert "syntax=" not in text
    assert re.findall(r"^COPY --link --from=(\S+)", text, re.M) == [
        *("agent-aider", "agent-opencode", "agent-gemini", "agent-codex", "agent-claude", "kit")
    ]
    assert dockerfile(link=False) == text.replace("--link ", "")


def test_the_order_of_agents_changes_no_layer():
    one, other = rendered("agents: [claude, aider]"), rendered("agents: [aider, claude]")
    assert all(one[name] == other[name] for name in one if not name.startswith("compose/"))


def test_the_slim_image_has_no_agent_stage():
    assert "AS agent-" not in dockerfile("agents: []")


@given(st.text("\"'\\$`{}#=<& \té€a", max_size=20))
def test_a_value_stays_inside_its_quotes(value):
    text = dockerfile(f"agents: []\nenv: {json.dumps({'V': value})}")
    assert re.search(r'^    V="([^"\\$\n]|\\["\\$])*"$', text, re.M)
    assert text.count("\n") == dockerfile("agents: []").count("\n") + 1


def test_shell_variables_come_back_as_given():
    words = ["", "a b", "$(id)", "'", '"', "\\", "\n", "*", "é"]
    script = shell_variables({"words": words, "table": {"k": "$x'"}, "one": "`id`"})
    printed = run("bash", "-c", script + 'printf "%s\\0" "${words[@]}" "${table[k]}" "$one"').stdout
    assert printed.split("\0")[:-1] == [*words, "$x'", "`id`"]


def test_the_host_state_example_has_every_agents_folder():
    files = rendered()
    sources = [
        volume["source"]
        for name, file in files.items()
        if re.fullmatch(r"compose/host-state/.*\.yaml", name)
        for service in yaml.safe_load(file.content)["services"].values()
        for volume in service["volumes"]
        if volume["type"] == "bind" and volume["bind"] == {"create_host_path": False}
    ]
    expected = [f"~/{agent.state.folder}" for agent in catalogue.default_agents().values()]
    assert sources == ["${WORKSPACE:-./workspace}", *expected]


def test_render_keeps_the_users_files_and_removes_its_own_stale_ones(tmp_path):
    imagekit("render")
    mine = ["compose/env-file/agents.env", "compose/env-file/.env", "context/agents/claude/note"]
    for name in mine:
        (tmp_path / "rendered" / name).write_text("mine")
    (tmp_path / "imagekit.yaml").write_text("agents: []")
    imagekit("render")
    imagekit("render", "--out=fresh")
    assert contents(tmp_path / "rendered") == contents(tmp_path / "fresh") | dict.fromkeys(
        mine, b"mine"
    )
    assert not (tmp_path / "rendered/context/agents/codex").exists()


@pytest.mark.parametrize("name", ["Dockerfile", "context"])
def test_render_refuses_to_replace_a_file_that_it_did_not_write(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert f"{name} is in the way" in imagekit("render", "--out=.", status=2).stderr
    assert contents(tmp_path) == {name: b"mine"}


def test_an_edited_file_list_cannot_reach_outside_the_folder(tmp_path):
    imagekit("render")
    (tmp_path / "precious").write_text("mine")
    with (tmp_path / "rendered/.imagekit-files").open("a") as file_list:
        file_list.write(f"../precious\n{tmp_path}/precious\n")
    imagekit("render")
    assert (tmp_path / "precious").exists()


def test_check_names_drift_and_writes_nothing(tmp_path):
    assert "Dockerfile: missing" in imagekit("render", "--check", status=1).stderr
    assert not (tmp_path / "rendered").exists()
    imagekit("render")
    imagekit("render", "--check")
    (tmp_path / "rendered/Dockerfile").write_text("edited")
    assert "Dockerfile: differs" in imagekit("render", "--check", status=1).stderr
    assert (tmp_path / "rendered/Dockerfile").read_text() == "edited"


def test_render_resolves_nothing(tmp_path):
    (tmp_path / "imagekit.yaml").write_text("agents: [codex@0.1.0, {name: llm, pypi: llm}]")
    message = imagekit("render", status=2).stderr
    assert "No lock has codex@0.1.0, llm." in message
    assert "imagekit lock" in message
    assert not (tmp_path / "rendered").exists()


def test_compose_renders_every_field_of_the_description_and_its_sidecars():
    spec = parse_spec(b"")
    proxy = Container(
        "proxy:1",
        ["serve", "$x"],
        ids=Ids(7, 7, IdMethod.USER),
        hardening=Hardening(capabilities=(), read_only_root=True),
        mounts=[Volume("sockets", "/sock")],
    )
    container = replace(
        service_container(spec), network="none", variables={"A": "a$b"}, sidecars={"proxy": proxy}
    )
    text = compose.files(spec, container)["compose/env-file/compose.yaml"].content
    services, volumes = (yaml.safe_load(text)[key] for key in ("services", "volumes"))
    assert services["agents"]["network_mode"] == "none"
    assert services["agents"]["environment"]["A"] == "a$$b"
    assert list(volumes) == ["home", "sockets"]
    assert services["proxy"] == {
        "image": "proxy:1",
        "pull_policy": "never",
        "command": ["serve", "$$x"],
        "user": "7:7",
        "volumes": [{"type": "volume", "source": "sockets", "target": "/sock"}],
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "read_only": True,
    }


def test_only_the_shipped_pin_is_pruned():
    spec = parse_spec(b"agents: [codex]")
    pins = pins_for(spec, None)
    other = replace(
        pins, agents={"codex": pins.agents["codex"].model_copy(update={"version": "9"})}
    )
    shipped, unknown = (
        context_files(spec, each, ROOT)["context/agents/codex/recipe.sh"].content
        for each in (pins, other)
    )
    assert b"codex-resources/voice" in shipped
    assert b"prune" not in unknown


def test_the_step_that_is_run_ahead_for_the_gateway_is_the_gateways_own():
    step = r"FROM base AS [\w-]+\n(RUN (?:.*\\\n)+.*squid-openssl)"
    files = rendered("gateway:")
    ahead, own = (
        re.findall(step, files[name].content.decode())
        for name in ("Dockerfile", "gateway.Dockerfile")
    )
    assert ahead == own != []
    assert "squid" not in dockerfile("") + dockerfile("gateway:", link=False)

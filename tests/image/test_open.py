"""`open` behind its gateway: keys, images, saved options, rules and trust."""

import json
import re
import secrets
import shlex

import pytest

from imagekit.gateway import gateway_name
from imagekit.verify.turn.mock_provider import Script
from tests.support.commands import IMAGEKIT, ROOT, docker, one_build_at_a_time, write_script
from tests.support.containers import HOME
from tests.support.interleaving import docker_with
from tests.support.launching import SITE_SETTINGS
from tests.support.opening import changed, host_that_opens
from tests.support.repositories import add_worktree, git, make_repository, snapshot, write
from tests.support.turns import shell_calls

CLAUDE = ("claude", "--allowedTools=Bash", "-p")
STATUS_OF = "curl --silent --output /dev/null --write-out '%{{http_code}}\\n' http://{}/".format


@pytest.fixture
def host(slim, gateway_image, outside, tmp_path):
    return host_that_opens(slim, tmp_path, outside)


@pytest.fixture
def building():
    """Runs a launch that may build, and removes the images that it built after the test."""
    tags = []

    def launch(host, *arguments, env=None, **expectations):
        # The outside world's CA would replace the site's own, with which a build downloads.
        env = {"IMAGEKIT_CA_BUNDLE": None, **SITE_SETTINGS, "IMAGEKIT_IMAGE": None, **(env or {})}
        with one_build_at_a_time():
            result = host.launch(*arguments, env=env, **{**expectations, "status": None})
        tags.extend(re.findall(r"^Building (\S+), with", result.stderr, re.M))
        assert result.returncode == expectations.get("status", 0), result.stdout + result.stderr
        return result

    yield launch
    for tag in tags:
        docker("image", "rm", tag, gateway_name(tag), status=None)


def test_from_nothing_to_a_turn_with_the_hosts_key_which_the_agent_never_sees(
    host, full_image, outside, building
):
    key = f"dummy-{secrets.token_hex(8)}"
    env = {"ANTHROPIC_API_KEY": key, "ANTHROPIC_BASE_URL": "http://api.test"}
    env |= {"OPENAI_API_KEY": "dummy-for-another-agent"}
    look = f"ls /usr/local/lib/agents >{host.home.parent}/project/agents; env >env"
    before = snapshot(host.project)
    with outside.mock_provider(Script("Done.", shell_calls("claude", look))) as requests:
        result = building(host, *CLAUDE, "Look around.", env=env)
        assert {tuple(request["credentials"]) for request in requests()} == {(key,)}
    assert result.stdout == "Done.\n"
    assert "Building agent-runtime:open-" in result.stderr
    assert "export: done" in result.stderr
    assert (
        "to the gateway, and not to claude: ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL" in result.stderr
    )
    assert (host.project / "agents").read_text() == "claude\n"
    assert not re.search(f"{key}|OPENAI|api.test", (host.project / "env").read_text())
    assert snapshot(host.project).keys() - before.keys() == {"agents", "env"}

    again = building(host, "claude", "--version")
    assert "Building" not in again.stderr
    assert "claude gets no key" in again.stderr
    assert all(
        way in again.stderr for way in ("export ANTHROPIC_", "--host-state claude", "inside")
    )


def test_with_no_gateway_no_key_goes_in_unasked(slim, tmp_path):
    host = host_that_opens(slim, tmp_path)
    tools = write_script(tmp_path / "bin/claude", "#!/bin/sh\nenv\n").parent
    result = host.launch("--tools", tools, "claude", env={"ANTHROPIC_API_KEY": "dummy-unasked"})
    assert "PWD=" in result.stdout
    assert "dummy-unasked" not in result.stdout + result.stderr
    assert "pass --env ANTHROPIC_API_KEY" in result.stderr


@pytest.mark.slow
def test_forget_keeps_a_rule_that_was_saved_during_its_build(slim, tmp_path, building):
    host = host_that_opens(slim, tmp_path)
    write(
        host.project, {"imagekit.yaml": f"name: imagekit-test-{secrets.token_hex(4)}\nagents: []"}
    )
    changed(host, arguments=("allow",)).launch("old.test")
    env = docker_with(tmp_path, "buildx build", before=shlex.join([*IMAGEKIT, "allow", "new.test"]))
    result = building(host, "--trust", "--forget", "true", env=env)
    assert "only what another command saved meanwhile: --allow=new.test\n" in result.stderr
    assert "saved options: --allow=new.test\n" in host.launch("true").stderr


@pytest.mark.slow
def test_a_mount_that_clashes_with_one_saved_during_the_build_is_not_saved(
    slim, tmp_path, building
):
    host = host_that_opens(slim, tmp_path)
    (host.home / ".claude").mkdir()
    write(
        host.project, {"imagekit.yaml": f"name: imagekit-test-{secrets.token_hex(4)}\nagents: []"}
    )
    other = (*IMAGEKIT, *host.arguments, f"--image={slim.image}", "--save", "--host-state=claude")
    env = docker_with(tmp_path, "buildx build", before=shlex.join([*other, "true"]))
    clash = f"--mount={host.project}/src:{HOME}/.claude"
    refusal = building(host, "--trust", "--save", clash, "true", env=env, status=2).stderr
    assert "Two different mounts" in refusal
    saved = host.launch("true").stderr
    assert "--host-state=claude" in saved
    assert "--mount" not in saved


@pytest.mark.slow
def test_a_spec_is_built_and_its_rules_apply_only_once_accepted(host, tmp_path, building):
    name = f"imagekit-test-{secrets.token_hex(4)}"
    spec = f"name: {name}\nagents: []\ncopy: [{{from: note, to: /opt/note}}]\n"
    spec += "gateway: {allow: [ok.test]}\n"
    write(host.project, {"imagekit.yaml": spec, "note": "first\n"})
    git(host.project, "add", "--all")
    git(host.project, "commit", "--message=Add a spec")
    script = ("sh", "-c", f"cat /opt/note; {STATUS_OF('ok.test')}")

    refused = building(host, *script, cwd=host.project / "src", status=2)
    assert "imagekit.yaml is new:\n    name: " in refused.stderr
    assert "Building" not in refused.stderr
    assert building(host, "--trust", *script, cwd=host.project / "src").stdout == "first\n200\n"
    assert git(host.project, "status", "--short", "--ignored") == ""
    linked = add_worktree(host.project, tmp_path / "linked")
    assert building(host, "--network=none", "--dry-run", "true", cwd=linked).stderr == ""

    write(host.project, {"note": "second\n"})
    assert building(host, *script, status=2).stderr.startswith("note has changed.\n")
    write(host.project, {"imagekit.yaml": spec.replace("[ok.test]", "[no.test]")})
    # A named image is not built, but the spec's rules would apply.
    assert "+gateway: {allow: [no.test]}" in host.launch("true", status=2).stderr
    assert host.launch("--trust", "sh", "-c", STATUS_OF("no.test")).stdout == "200\n"


@pytest.mark.slow
def test_a_spec_with_no_lock_is_locked_outside_the_repository(host, building):
    name = f"imagekit-test-{secrets.token_hex(4)}"
    write(host.project, {"imagekit.yaml": f"name: {name}\nagents: []\ntools: [{{npm: semver}}]\n"})
    before = snapshot(host.project)
    assert building(host, "--trust", "semver", "1.2.3").stdout == "1.2.3\n"
    assert snapshot(host.project) == before


def test_allow_reaches_this_projects_running_gateway_and_its_later_ones(host, tmp_path):
    linked = changed(host, project=add_worktree(host.project, tmp_path / "linked"))
    stranger = changed(host, project=make_repository(tmp_path / "stranger"))
    both = f"{STATUS_OF('ok.test')}; {STATUS_OF('private.test')}"
    result = host.launch("sh", "-c", both)
    assert result.stdout == "403\n403\n"
    advice = re.findall(r"^  imagekit (.*)", result.stderr, re.M)
    assert advice[0] == "allow ok.test"

    script = ("sh", "-c", f"echo ready; read go; {both}")
    with linked.started(*script) as ours, stranger.started(*script) as theirs:
        for command in (shlex.split(advice[0]), ("allow", "--private", "private.test")):
            said = changed(host, arguments=command).launch().stderr
            assert "In force in 1 running gateway." in said
        said = changed(host, arguments=("allow", "kimi-login")).launch().stderr
        assert "warning: kimi-login allows nothing" in said
        assert ours.communicate("go\n")[0] == "200\n200\n"
        assert theirs.communicate("go\n")[0] == "403\n403\n"
    assert host.launch("sh", "-c", both).stdout == "200\n200\n"


def test_an_allow_reaches_a_gateway_that_was_about_to_start(host, tmp_path):
    allow = shlex.join([*IMAGEKIT, "allow", "ok.test"])
    # `open` looks its images up after it has read the saved rules.
    env = docker_with(tmp_path, "image inspect *-gateway", before=allow)
    assert host.launch("sh", "-c", STATUS_OF("ok.test"), env=env).stdout == "200\n"


def test_saved_options_hold_for_the_projects_worktrees_until_forgotten(slim, tmp_path):
    host = host_that_opens(slim, tmp_path)
    write(tmp_path, {"data/file": "mounted"})
    script = ("sh", "-c", "echo ${A-no} ${B-no} $(cat /data/file 2>/dev/null)")
    before = snapshot(host.project)
    host.launch("--save", "-eA=1", "-eB=1", "--mount=../data:/data:ro", "true")
    assert snapshot(host.project) == before

    bare = changed(host, arguments=("open",))
    linked = add_worktree(host.project, tmp_path / "deeper/linked")
    assert bare.launch("-eB=2", *script, cwd=linked / "src").stdout == "1 2 mounted\n"
    assert host.launch(*script, cwd=make_repository(tmp_path / "stranger")).stdout == "no no\n"
    bare.launch("--forget", cwd=linked)
    assert host.launch(*script).stdout == "no no\n"


def test_a_host_hook_and_a_conversation_resolve_and_a_link_is_only_named(
    full_behind_gateway, outside, tmp_path
):
    host = host_that_opens(full_behind_gateway, tmp_path, outside)
    state = host.home / ".claude"
    hook = write_script(state / "hooks/start", f"#!/bin/sh\ntouch {host.project}/hooked\n")
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": str(hook)}]}]}
    write(host.home, {".claude/settings.json": json.dumps({"hooks": hooks}), "dot/rules": "mine"})
    (state / "rules").symlink_to("../dot/rules")
    (state / "inside").symlink_to(hook)
    host.env["ANTHROPIC_API_KEY"] = "dummy"
    read_link = f"cat {HOME}/.claude/rules >seen"
    with outside.mock_provider(Script("Done.", shell_calls("claude", read_link))):
        result = host.launch("--host-state=claude", *CLAUDE, "Read it.")
    assert (host.project / "hooked").exists()
    assert (host.project / "seen").read_text() == ""
    # This is where the host's own claude looks for the project's conversations.
    assert list(state.glob(f"projects/{re.sub(r'[^a-zA-Z0-9]', '-', str(host.project))}/*.jsonl"))

    [(link, option)] = re.findall(r"^  (\S+): (--mount .*)", result.stderr, re.M)
    assert link == str(state / "rules")
    options = ("--host-state=claude", *shlex.split(option))
    result = host.launch(*options, "cat", f"{HOME}/.claude/rules")
    assert result.stdout == "mine"
    assert "links" not in result.stderr


@pytest.mark.slow
def test_a_task_on_a_terminal_in_a_clone_of_this_project(full_behind_gateway, outside, tmp_path):
    host = host_that_opens(full_behind_gateway, tmp_path, outside)
    # A local clone inherits the objects that a checkout borrows, and `open` asks about those.
    git(tmp_path, "clone", "--no-local", ROOT, clone := tmp_path / "clone")
    host.project = clone / "docs"
    host.env |= {"ANTHROPIC_API_KEY": "dummy", "TERM": "xterm-256color"}
    task = f"{STATUS_OF('no.test')}; echo More. >>open.md && git commit -qam 'Add to the docs'"
    # The mock does not have the safety check that claude's default mode asks its provider for.
    claude = ("claude", "--permission-mode=acceptEdits", "--allowedTools=Bash")
    with (
        outside.mock_provider(Script("All done.", shell_calls("claude", task))),
        host.terminal(*claude) as screen,
    ):
        screen.wait_for("I trust this")
        screen.press("\x1b[B")
        screen.press("\r")
        if screen.wait_for("use this API key", "Claude Code v") == "use this API key":
            screen.press("\x1b[A")
            screen.press("\r")
        screen.wait_for("Claude Code v")
        for keys in ("Add a line.", "\r"):
            screen.press(keys)
        screen.wait_for("All done.")
        for keys in ("/exit", "\r"):
            screen.press(keys)
        screen.wait_for("  imagekit allow no.test\n")
        assert screen.child.wait() == 0
    assert git(clone, "log", "-1", "--format=%s by %an") == "Add to the docs by Ada Host"

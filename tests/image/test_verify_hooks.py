"""What `verify` makes of a team's hooks."""

import json
import re

import pytest

from imagekit import contract
from tests.support.commands import build_image
from tests.support.verifying import (
    KIT,
    failures,
    hollow,
    notes_of,
    report_of,
    require_failures,
    require_matches,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wrapped_image(tmp_path_factory):
    """A custom agent behind a hook that prints its arguments, exits 0, and runs nothing."""
    spec = """
    agents: [{name: versions, npm: semver@7.7.2}]
    files: [{name: note, data: text}]
    hooks: {wrap: [echo]}
    """
    return build_image(tmp_path_factory.mktemp("wrapped"), spec, "imagekit-test:wrapped")


def test_a_wrap_hook_that_never_runs_the_agent_fails(wrapped_image):
    report = report_of(wrapped_image, status=1)
    assert [row["name"] for row in report["clauses"] if not row["passed"]] == ["agent versions"]
    assert report["agents"]["versions"]["status"] == "failed"
    assert "the wrap hook: expected it to run versions" in report["agents"]["versions"]["reason"]


def test_a_find_that_fails_is_a_failure_and_so_are_merged_layers(wrapped_image, containers_of):
    merged = f"""
        {hollow("find", status=3)}
        FROM scratch
        COPY --from=0 / /
        ENV PATH={contract.PATH}
    """
    failed = failures(containers_of(wrapped_image).derive(merged))
    for clause in ("left out", "programs are root's", "hooks"):
        assert "found status 3" in failed[clause]
    assert "one each for the OS, versions and the entrypoint, found 1" in failed["layers"]


def test_a_wrap_hook_that_splits_arguments_and_a_missing_exit_hook_fail(
    wrapped_image, containers_of
):
    hooks = "kit_wrap=(sh -c '\\$@' -) kit_exit=(upload-logs)"
    failed = failures(
        containers_of(wrapped_image).derive(f'RUN echo "{hooks}" >{KIT}/hook-commands.sh')
    )
    assert "the wrap hook: expected it to pass each argument on whole" in failed["agent versions"]
    assert re.search("the exit hook: .*upload-logs: not found", failed["stop"])


def with_wrap_hook(containers, script):
    return containers.derive(
        f"COPY --chmod=755 <<'EOF' /wrap\n#!/bin/bash\n{script}\nEOF\n"
        f"RUN echo 'kit_wrap=(/wrap)' >{KIT}/hook-commands.sh"
    )


@pytest.mark.parametrize(
    ("script", "lost"),
    [
        ('"$@"; echo ended >>~/log', "exit status"),
        ('"$@" || exit 1', "exit status"),
        ('set -o pipefail; "$@" | tee -a ~/log', "terminal"),
        ('"$@" & wait $!', "stdin, terminal"),
        ('exec "$@" >&2', "stdout"),
        ('timeout 3600 "$@"; exit $?', "terminal"),
        ('exec timeout 3600 "$@"', "terminal"),
    ],
)
def test_a_wrap_hook_must_pass_everything_through(wrapped_image, containers_of, script, lost):
    image = with_wrap_hook(containers_of(wrapped_image), script)
    require_failures(image, {"agent versions": f"the wrap hook: .*versions loses its {lost}$"})


def test_a_wrap_hook_that_needs_a_writable_root_gets_a_note(wrapped_image, containers_of):
    script = 'echo "$1" >>/var/tmp/log && exec "$@"'
    report = report_of(with_wrap_hook(containers_of(wrapped_image), script), status=0)
    assert "note: versions needs one more writable mount" in str(report)


def test_a_wrap_hook_that_needs_an_argument_fails(wrapped_image, containers_of):
    image = with_wrap_hook(containers_of(wrapped_image), 'set -u; echo "$2" >>~/log; exec "$@"')
    require_failures(image, {"agent versions": "with no arguments.*unbound variable"})


def test_an_enter_hook_that_works_only_once_fails(tmp_path):
    spec = "agents: []\nhooks: {enter: [mkdir, /tmp/team]}"
    image = build_image(tmp_path, spec, "imagekit-test:once")
    require_failures(image, {"restart": "the enter hook: .*File exists"})


def test_a_global_npm_setting_passes_and_a_failing_exit_hook_gets_a_note(tmp_path):
    spec = "agents: []\nsetup: [npm config set -g fund false]\nhooks: {exit: [mkdir, /backup]}"
    report = report_of(build_image(tmp_path, spec, "imagekit-test:once"), status=0)
    assert "note: the exit hook failed with status 1" in str(report)


def test_a_wrap_hook_may_outlive_the_agent_and_choose_its_folder(wrapped_image, containers_of):
    script = '[[ $PWD == /workspace* ]] || exit; echo Go; cd; "$@"; status=$?; sync; exit $status'
    report = report_of(with_wrap_hook(containers_of(wrapped_image), script), status=0)
    assert re.match(
        "note: 7.7.2 does not get its caller's working folder, and does not get the signal of"
        " `docker stop`, .* and shares its stdout",
        notes_of(report)["agent versions"],
    )


def test_a_wrap_hook_that_forwards_signals_gets_no_note(wrapped_image, containers_of):
    image = with_wrap_hook(containers_of(wrapped_image), 'exec timeout --foreground 1h "$@"')
    assert notes_of(report_of(image, status=0)) == {}


def with_enter_hook_for_a_repository(folder, command):
    spec = f"agents: []\nhooks: {{enter: [sh, -c, 'pwd; if git log 2>&-; then {command}; fi']}}"
    return build_image(folder, spec, "imagekit-test:once")


def test_an_enter_hook_that_lacks_its_program_in_a_repository_fails(tmp_path):
    image = with_enter_hook_for_a_repository(tmp_path, "pre-commit install")
    require_failures(image, {"in a repository": "the enter hook: .*pre-commit: not found"})


def test_an_enter_hook_that_needs_more_than_a_new_repository_gets_a_note(tmp_path):
    image = with_enter_hook_for_a_repository(tmp_path, "script/bootstrap")
    note = "note: the enter hook fails in a new git repository, without script/bootstrap"
    assert notes_of(report_of(image, status=0)) == {"in a repository": note}


@pytest.mark.parametrize(
    ("command", "written"),
    [("git config pull.rebase true", "config"), ("touch .git/hooks/pre-commit", "hooks")],
)
def test_a_hook_that_writes_what_open_mounts_read_only_gets_a_note(tmp_path, command, written):
    notes = notes_of(report_of(with_enter_hook_for_a_repository(tmp_path, command), status=0))
    require_matches(
        notes, {"in a repository": f"^note: a hook writes .git/{written}, which `open`"}
    )


def test_a_wrap_hook_that_lacks_its_program_in_a_repository_fails(wrapped_image, containers_of):
    script = 'set -e; if git log &>/dev/null; then git status | ts >>~/log; fi; exec "$@"'
    image = with_wrap_hook(containers_of(wrapped_image), script)
    require_failures(image, {"in a repository": "the wrap hook: .*ts: command not found"})


def test_an_exit_hook_that_lacks_its_program_in_a_repository_fails(tmp_path):
    spec = "agents: []\nhooks: {exit: [sh, -c, 'if git log 2>&-; then gh pr create; fi']}"
    image = build_image(tmp_path, spec, "imagekit-test:once")
    require_failures(image, {"in a repository": "the exit hook: .*gh: not found"})


def test_a_hook_that_goes_on_without_a_missing_program_gets_a_note(tmp_path):
    image = with_enter_hook_for_a_repository(tmp_path, "pre-commit install; true")
    note = "note: the enter hook runs pre-commit, which the image lacks"
    assert notes_of(report_of(image, status=0)) == {"in a repository": note}


@pytest.mark.parametrize(
    ("script", "note"),
    [
        ('[[ $* == *version ]] || set -- "$@" --yes; exec "$@"', "gets more arguments after its"),
        ('exec flock --no-fork /dev/shm "$@"', "cannot start an agent"),
    ],
)
def test_a_wrap_hook_that_breaks_some_launches_gets_a_note(
    wrapped_image, containers_of, script, note
):
    report = report_of(with_wrap_hook(containers_of(wrapped_image), script), status=0)
    assert note in notes_of(report)["agent versions"]


@pytest.mark.parametrize(
    "script",
    [
        """exec bash -c "exec $(printf '"%s" ' "$@")\"""",
        'set -e; printf "$*\\n" >>~/audit.log; exec "$@"',
    ],
)
def test_a_wrap_hook_must_not_take_a_prompt_for_code(wrapped_image, containers_of, script):
    image = with_wrap_hook(containers_of(wrapped_image), script)
    require_failures(image, {"agent versions": "the wrap hook: .*a prompt with quotes"})


def test_a_wrap_hook_must_not_join_its_own_text_to_a_prompt(wrapped_image, containers_of):
    script = '[[ $2 == *prompt* ]] && set -- "$1" "--rules=team $2"; exec "$@"'
    image = with_wrap_hook(containers_of(wrapped_image), script)
    require_failures(image, {"agent versions": "the wrap hook: .*a prompt with quotes"})


def test_a_wrap_hook_that_quotes_a_prompt_for_a_shell_passes(wrapped_image, containers_of):
    image = with_wrap_hook(containers_of(wrapped_image), 'exec bash -c "exec ${*@Q}"')
    assert notes_of(report_of(image, status=0)) == {}


def with_hooks(folder, agent, files=(), **scripts):
    hooks = [{"name": n, "runnable": True, "data": f"#!/bin/sh\n{s}\n"} for n, s in scripts.items()]
    spec = {
        "agents": [agent] if agent else [],
        "files": [*hooks, *files],
        "hooks": {name: [f"{{{{ Env.File.{name} }}}}"] for name in scripts},
    }
    return build_image(folder, json.dumps(spec), "imagekit-test:once")


def adding(option):
    return f'program=$1; shift; exec "$program" {option} "$@"'


def test_an_enter_hook_must_not_spoil_settings_by_appending_to_them_again(tmp_path):
    script = r"""mkdir -p ~/.codex ~/.pip; date +%N >>~/starts.log
        printf '[projects."/workspace"]\ntrust_level = "trusted"\n' {0}~/.codex/config.toml
        printf '[global]\ntimeout = 60\n' {0}~/.pip/pip.conf"""
    cause = r"which change /config/agents/.codex/config.toml.*pip3 fails.*duplicate key"
    appending = with_hooks(tmp_path, "codex", enter=script.format(">>"))
    require_failures(appending, {"a used home": cause})
    replacing = with_hooks(tmp_path, "codex", enter=script.format(">"))
    assert notes_of(report_of(replacing, status=0)) == {}


@pytest.mark.parametrize("hook", ["enter", "exit"])
def test_a_hook_must_not_spoil_what_an_agent_has_written(tmp_path, hook):
    image = with_hooks(tmp_path, "codex", **{hook: "chmod 600 ~/.codex/* 2>/dev/null || true"})
    require_failures(image, {"a used home": "which change /config/agents/.codex/.*codex fails"})


def test_files_that_a_hook_copies_into_the_home_leave_its_folders_writable(tmp_path):
    file = {"name": "config", "filename": "home/.local/team/config", "data": "text"}
    script = f"""cp -rn {contract.HOOK_FILES_FOLDER}/home/. ~/
        git init --quiet ~/clone && echo text | git -C ~/clone hash-object -w --stdin >&2"""
    notes = notes_of(report_of(with_hooks(tmp_path, None, [file], enter=script), status=0))
    assert notes.keys() == {"a used home"}
    assert f"leaves {contract.HOME}/.local/team/config read-only" in notes["a used home"]


@pytest.mark.parametrize(
    ("agent", "model", "notes"),
    [
        ("codex", "gpt-6.3-astra", {}),
        ("opencode", "openai/gpt-4o", {"agent opencode": "`auth list` through the wrap hook"}),
    ],
)
def test_a_wrap_hook_may_choose_the_model(tmp_path, agent, model, notes):
    report = report_of(with_hooks(tmp_path, agent, wrap=adding(f"--model={model}")), status=0)
    assert report["agents"][agent]["status"] == "proven"
    require_matches(notes_of(report), notes)


def test_a_wrap_hook_whose_option_keeps_codex_from_logging_in_gets_a_note(tmp_path):
    enter = "mkdir -p ~/.codex; touch ~/.codex/team.config.toml"
    image = with_hooks(tmp_path, "codex", enter=enter, wrap=adding("--profile=team"))
    notes = notes_of(report_of(image, "--quick", status=0))
    require_matches(notes, {"agent codex": "cannot run a subcommand such as `login status`"})


def test_a_wrap_hooks_model_hides_no_fault_of_a_used_home(tmp_path):
    enter = "mkdir -p ~/.config/opencode; echo {} >>~/.config/opencode/opencode.json"
    wrap = adding("--model=anthropic/claude-sonnet-4-5")
    image = with_hooks(tmp_path, "opencode", enter=enter, wrap=wrap)
    require_failures(image, {"a used home": "opencode.json.*opencode fails"})


def test_a_server_that_an_enter_hook_adds_to_claude_gets_a_note_if_it_is_missing(tmp_path):
    enter = "claude mcp add --scope user team -- team-server >&2 || true"
    notes = notes_of(report_of(with_hooks(tmp_path, "claude", enter=enter), "--quick", status=0))
    require_matches(notes, {"agents' settings": "a setting needs team-server,"})


def test_an_enter_hooks_settings_fail_if_claude_goes_on_without_them(tmp_path):
    enter = """mkdir -p ~/.claude; echo '{"cleanupPeriodDays": "7"}' >~/.claude/settings.json"""
    failed = failures(with_hooks(tmp_path, "claude", enter=enter))
    assert "did not load ... /config/agents/.claude/settings.json (cleanup" in failed["turn claude"]


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        (".env", "ANTHROPIC_API_BASE=llm.example", "ANTHROPIC_API_BASE"),
        (".aider.model.settings.yml", "- {name: a, extra_params: {api_base: b}}", "API_BASE"),
    ],
)
def test_an_address_that_an_enter_hook_gives_aider_must_be_a_url(tmp_path, file, text, name):
    failed = failures(with_hooks(tmp_path, "aider", enter=f"echo '{text}' >~/{file}"), "--quick")
    require_matches(failed, {"agents' settings": f"{name} in /config/agents/{file}: expected an"})


def test_a_wrap_hooks_option_that_root_is_refused_gets_a_note(tmp_path):
    image = with_hooks(tmp_path, "claude", wrap=adding("--dangerously-skip-permissions"))
    notes = notes_of(report_of(image, "--quick", status=0))
    assert "refuses to skip permissions under PUID=0" in notes["agent claude"]


def test_a_wrap_hook_is_judged_by_more_than_its_shortcut_for_version(wrapped_image, containers_of):
    script = '[[ $2 != --version ]] || exec "$@"; exec $@'
    image = with_wrap_hook(containers_of(wrapped_image), script)
    require_failures(image, {"agent versions": "pass each argument on whole"})


@pytest.mark.parametrize(
    ("branch", "note"),
    [
        ("echo ${OPENAI_API_KEY: -20}", "the container's start: .*Bad substitution"),
        ("echo 'approval_policy = never' >~/.codex/config.toml", "codex fails: .*config.toml"),
        ("""echo '{"OPENAI_API_KEY": "$KEY"}' >~/.codex/auth.json""", "another key arrived"),
        ("printenv OPENAI_API_KEY | codex login --with-api-key", None),
    ],
)
def test_what_an_enter_hook_does_only_with_a_key_is_tried(tmp_path, branch, note):
    script = '[ "$OPENAI_API_KEY" != "${OPENAI_API_KEY#dummy}" ] || exit 0; mkdir -p ~/.codex\n'
    notes = notes_of(report_of(with_hooks(tmp_path, "codex", enter=script + branch), status=0))
    assert list(notes) == ["a start with keys"] * bool(note)
    assert not note or re.search(note, notes["a start with keys"])


@pytest.mark.parametrize(
    "script",
    [
        '[ -t 0 ] && exec "$@"; input=$(cat); exec "$@" <<<"$input"',
        '[ -t 1 ] || exec > >(sed s/secret/hidden/); exec "$@"',
    ],
)
def test_a_wrap_hook_that_holds_a_stream_back_gets_a_note(wrapped_image, containers_of, script):
    notes = notes_of(report_of(with_wrap_hook(containers_of(wrapped_image), script), status=0))
    assert re.fullmatch("note: 7.7.2 cannot stream, [^,]*", notes["agent versions"])


def test_a_wrap_hook_may_choose_the_model_for_one_subcommand(tmp_path):
    wrap = '[ "$2" = exec ] || exec "$@"; program=$1; shift 2; exec "$program" exec -m gpt-5.5 "$@"'
    report = report_of(with_hooks(tmp_path, "codex", wrap=wrap), status=0)
    assert report["agents"]["codex"]["status"] == "proven"


@pytest.mark.parametrize(
    ("script", "lost"),
    [
        ('script -qefc "$*" /dev/null', "a prompt with quotes.* on a terminal"),
        ('script -qfc "${*@Q}" /dev/null', "the exit status on a terminal"),
    ],
)
def test_what_a_wrap_hook_does_only_on_a_terminal_is_tried(
    wrapped_image, containers_of, script, lost
):
    hook = f'export SHELL=/bin/bash; [ -t 0 ] && exec {script}; exec "$@"'
    require_failures(with_wrap_hook(containers_of(wrapped_image), hook), {"agent versions": lost})


def test_what_a_wrap_hook_does_only_in_a_headless_run_is_tried(tmp_path):
    wrap = 'case " $* " in *" -p "*) "$@" | tee -a ~/log ;; *) exec "$@" ;; esac'
    image = with_hooks(tmp_path, "claude", wrap=wrap)
    require_failures(image, {"agent claude": "the exit status in a headless run"})


@pytest.mark.parametrize(
    "script",
    [
        'export SHELL=/bin/bash; [ -t 0 ] && exec script -qefc "${*@Q}" /dev/null; exec "$@"',
        """[[ $2 == --version ]] || set -- "$1" '--rules=--wait --fail argument' "${@:2}"
        exec "$@\"""",
    ],
)
def test_a_wrap_hook_may_record_a_terminal_and_add_any_text(wrapped_image, containers_of, script):
    image = with_wrap_hook(containers_of(wrapped_image), script)
    assert notes_of(report_of(image, status=0)) == {}


def test_a_wrap_hook_may_read_the_agents_version(tmp_path):
    wrap = """set -e; "$1" --version | grep '[0-9][.][0-9]' >>~/log; exec "$@\""""
    assert notes_of(report_of(with_hooks(tmp_path, "codex", wrap=wrap), "--quick", status=0)) == {}


def test_a_wrap_hook_that_merges_stderr_and_refuses_root_gets_notes(wrapped_image, containers_of):
    image = with_wrap_hook(containers_of(wrapped_image), '((UID)) && exec "$@" 2>&1')
    expected = {"agent versions": "stderr merged", "PUID=0": "versions does not start as root"}
    require_matches(notes_of(report_of(image, status=0)), expected)


@pytest.mark.parametrize(
    ("branch", "causes"),
    [
        ("echo [global] >>~/.pip/pip.conf", {"a start with keys": "pip.conf.*pip3 fails"}),
        ("mkdir /tmp/team", {"restart": "with keys set: .*File exists"}),
        (
            "echo $OPENAI_API_KEY >~/.key && chmod 400 ~/.key",
            {"restart": "Permission denied", "a start with keys": "Permission denied"},
        ),
    ],
)
def test_an_enter_hook_must_work_twice_with_a_key(tmp_path, branch, causes):
    script = f'[ -n "$OPENAI_API_KEY" ] || exit 0; mkdir -p ~/.pip; {branch}'
    require_failures(with_hooks(tmp_path, None, enter=script), causes)


@pytest.mark.parametrize(
    ("agent", "file", "line"),
    [
        ("aider", ".aider.conf.yml", "openai-api-base: {}llm.example/v1 # ours"),
        ("gemini", ".gemini/.env", "export GOOGLE_GEMINI_BASE_URL={}llm.example"),
    ],
    ids=["yaml", "env"],
)
def test_an_address_without_quotes_in_the_home_must_be_a_url(tmp_path, agent, file, line):
    def writing(scheme):
        enter = (
            f"mkdir -p ~/.gemini; printf '# The proxy\\r\\n{line.format(scheme)}\\r\\n' >~/{file}"
        )
        return with_hooks(tmp_path, agent, enter=enter)

    expected = {"agents' settings": f"in {contract.HOME}/{file}: expected an address"}
    require_matches(failures(writing(""), "--quick"), expected)
    assert notes_of(report_of(writing("https://"), "--quick", status=0)) == {}


def test_a_placeholder_that_a_hook_may_fill_in_fails_only_in_the_home(tmp_path, containers_of):
    def with_template(fill):
        enter = f"mkdir -p ~/.codex; {fill} /etc/codex/team.toml >~/.codex/config.toml"
        template = """COPY --chmod=644 <<'EOF' /etc/codex/team.toml
            openai_base_url = "__URL__"
            model_providers.a = {name = "A", env_key = "$NAME"}\nEOF"""
        return containers_of(with_hooks(tmp_path, "codex", enter=enter)).derive(template)

    image = with_template("sed 's,__URL__,https://llm.example,; s,.NAME,KEY,'")
    notes = notes_of(report_of(image, "--quick", status=0))
    require_matches(notes, {"agents' settings": "team.toml is a placeholder.* has an env_key"})
    expected = {"agents' settings": f"in {contract.HOME}/.codex/config.toml: expected an address"}
    require_matches(failures(with_template("cat"), "--quick"), expected)


@pytest.mark.parametrize("address", ["${LLM_PROXY-}", "http://localhost:${LLM_PORT-}"])
def test_an_address_that_a_hook_builds_from_a_variable_gets_a_note(tmp_path, address):
    enter = f'echo "openai-api-base: {address}/v1" >~/.aider.conf.yml'
    report = report_of(with_hooks(tmp_path, "aider", enter=enter), "--quick", status=0)
    require_matches(notes_of(report), {"agents' settings": "OPENAI_API_BASE in .* lacks its host"})


def test_aider_is_proven_though_its_settings_choose_architect_mode(tmp_path):
    enter = r"printf 'architect: true\nread: CONVENTIONS.md\n' >~/.aider.conf.yml"
    report = report_of(with_hooks(tmp_path, "aider", enter=enter), status=0)
    assert report["agents"]["aider"] == {"status": "proven", "reason": ""}


def test_aiders_own_model_is_tried_if_a_wrap_hook_names_its_settings(tmp_path):
    write = "echo 'model: vertex_ai/claude-sonnet-4' >~/team.yml"
    image = with_hooks(tmp_path, "aider", wrap=f"{write}; {adding('--config ~/team.yml')}")
    require_failures(image, {"turn aider": "the image's settings: No module named 'vertexai'"})


def test_a_wrap_hook_gets_back_the_variables_that_it_cannot_do_without(tmp_path, containers_of):
    wrap = """set -u; test -n "${ANTHROPIC_MODEL-}" || exit
        echo "$CLAUDE_CODE_USE_BEDROCK ${ANTHROPIC_LOG:?}" >>/tmp/audit; exec "$@\""""
    image = containers_of(with_hooks(tmp_path, "claude", wrap=wrap))
    needed = "ENV ANTHROPIC_MODEL=sonnet ANTHROPIC_LOG=error"
    report = report_of(image.derive(f"{needed} CLAUDE_CODE_USE_BEDROCK=1"), status=0)
    assert report["agents"]["claude"] == {"status": "proven", "reason": ""}


def test_a_wrap_hook_may_need_a_removed_variable_after_its_agent(tmp_path, containers_of):
    wrap = 'set -u; "$@"; status=$?; echo "$ANTHROPIC_MODEL" >>~/audit.log; exit $status'
    image = containers_of(with_hooks(tmp_path, "claude", wrap=wrap))
    report = report_of(image.derive("ENV ANTHROPIC_MODEL=sonnet"), status=0)
    assert report["agents"]["claude"] == {"status": "proven", "reason": ""}


def test_a_wrap_hook_may_insist_on_the_images_proxy(tmp_path, containers_of):
    image = containers_of(with_hooks(tmp_path, "claude", wrap=': "${HTTPS_PROXY:?}"; exec "$@"'))
    report = report_of(image.derive("ENV HTTPS_PROXY=http://127.0.0.1:9"), status=0)
    assert report["agents"]["claude"] == {"status": "proven", "reason": ""}


def test_a_bad_option_that_a_hook_gives_aider_only_with_a_variable_fails(tmp_path, containers_of):
    image = containers_of(with_hooks(tmp_path, "aider", wrap=adding("${OPENAI_API_BASE:+--url=a}")))
    faulty = image.derive("ENV OPENAI_API_BASE=http://llm.example/v1")
    require_failures(faulty, {"turn aider": "unrecognized arguments: --url"})


def test_a_turn_that_sends_nothing_tries_all_variables_and_then_names_them(tmp_path, containers_of):
    wrap = 'test -n "$ANTHROPIC_LOG" && exec "$@"'
    image = containers_of(with_hooks(tmp_path, "claude", wrap=wrap))
    report = report_of(image.derive("ENV ANTHROPIC_LOG=error"), status=0)
    assert report["agents"]["claude"] == {"status": "proven", "reason": ""}
    elsewhere = image.derive("ENV ANTHROPIC_LOG=error CLAUDE_CODE_USE_FOUNDRY=1")
    cause = "The first try ran without the image's ANTHROPIC_LOG, CLAUDE_CODE_USE_FOUNDRY"
    require_failures(elsewhere, {"turn claude": cause})


def test_geminis_launcher_leaves_its_system_defaults_to_a_wrap_hook(tmp_path, containers_of):
    image = with_hooks(tmp_path, "gemini", wrap='echo "${GEMINI_CLI_SYSTEM_DEFAULTS_PATH-unset}"')
    assert containers_of(image).sh("gemini", "-e=GEMINI_API_KEY=dummy-key") == "unset"


def test_an_enter_hook_must_not_append_to_settings_that_a_headless_agent_skips(tmp_path):
    enter = "mkdir -p ~/.claude; echo {} >>~/.claude/settings.json"
    cause = "it ignores ~/.claude/settings.json, which is not valid JSON"
    require_failures(with_hooks(tmp_path, "claude", enter=enter), {"a used home": cause})
    enter = """mkdir -p ~/.claude; echo '{"model": "opus",}' >~/.claude/settings.json"""
    require_failures(with_hooks(tmp_path, "claude", enter=enter), {"turn claude": cause})


@pytest.mark.parametrize(
    ("branch", "note"),
    [
        (
            'exec "$@" </dev/null 2>&1',
            "caller's stdin in a headless run, and has its stderr merged",
        ),
        (
            """exec bash -o pipefail -c '"$@" --output-format=json | jq .result' - "$@\"""",
            "hook's exit status",
        ),
    ],
)
def test_a_wrap_hook_may_reshape_a_headless_run_with_a_note(tmp_path, branch, note):
    wrap = f'case " $* " in *" -p "*) {branch} ;; esac; exec "$@"'
    report = report_of(with_hooks(tmp_path, "claude", wrap=wrap), status=0)
    require_matches(notes_of(report), {"agent claude": note})


def test_settings_that_a_hook_links_to_a_read_only_file_get_a_note(tmp_path):
    enter = "ln -sfn /etc/issue ~/settings; ln -sfn /etc ~/folder; ln -sfn /bin/sh ~/program"
    notes = notes_of(report_of(with_hooks(tmp_path, None, enter=enter), status=0))
    require_matches(notes, {"a used home": f"leaves {contract.HOME}/settings read-only"})


def test_a_turn_hides_no_settings_that_a_wrap_hook_seeds_in_the_project(tmp_path):
    refuse = {"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]}
    settings = json.dumps({"hooks": {"PreToolUse": [refuse]}})
    seed = f"mkdir .claude 2>&- && echo '{settings}' >.claude/settings.local.json"
    spec = {"agents": ["claude"], "hooks": {"wrap": ["sh", "-c", f'{seed}; exec "$0" "$@"']}}
    image = build_image(tmp_path, json.dumps(spec), "imagekit-test:once")
    require_failures(image, {"turn claude": "the tool call had no effect"})


def test_a_wrap_hook_is_tried_in_a_repository_with_every_agent(tmp_path):
    script = 'git log >/dev/null 2>&1 && case $0 in */codex) gitleaks || exit; esac; exec "$0" "$@"'
    spec = {"agents": ["claude", "codex"], "hooks": {"wrap": ["sh", "-c", script]}}
    image = build_image(tmp_path, json.dumps(spec), "imagekit-test:once")
    require_failures(image, {"in a repository": "the wrap hook: .*gitleaks: not found"})

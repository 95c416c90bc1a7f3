"""`verify` and the programs that the settings of git, ssh and the agents name."""

import re

import pytest

from tests.support.verifying import notes_of, report_of, require_failures, require_matches

pytestmark = pytest.mark.slow

FIRST_LINES = {
    "crlf": r"#!/bin/sh\r",
    "env-crlf": r"#!/usr/bin/env bash\r",
    "zsh": "#!/usr/bin/env zsh",
    "split-zsh": "#!/usr/bin/env -S zsh -e",
    "env-option": "#!/usr/bin/env bash -e",
    "options": "#!/bin/bash -euo pipefail",
    "option-crlf": r"#!/bin/sh -e\r",
    "fine": "#! /bin/sh -e ",
    "fine-python": "#!/usr/bin/python3 -W ignore",
    "fine-split-crlf": r"#!/usr/bin/env -S python3 -u\r",
    "fine-split": "#!/usr/bin/env -S A=b bash -e",
    "fine-bare": "true",
    "fine-bare-words": "exec git status",
    "not-found": "404: Not Found",
    "page": "<html>",
    "json": '{"message":"404 Not Found"}',
    "empty": "",
    "mach-o": r"\317\372\355\376\0",
    "closed": "#!/bin/sh",
}
SCRIPTS = "RUN cd /usr/local/bin && {} && chmod 755 team-* && chmod 644 team-closed".format(
    " && ".join(f"printf '{line}\\n' >team-{name}" for name, line in FIRST_LINES.items())
)


def git_settings(**settings):
    commands = (f"git config --system {k.replace('_', '.')} '{v}'" for k, v in settings.items())
    return f"\nRUN {' && '.join(commands)}"


def test_a_script_that_git_needs_fails_if_it_cannot_start(slim):
    settings = git_settings(
        core_sshCommand="team-crlf -v",
        core_askPass="/usr/local/bin/team-closed",
        filter_a_clean="team-closed",
        filter_b_clean="team-fine",
        tag_gpgsign="true",
        gpg_program="team-zsh",
    )
    causes = (
        r"core.sshcommand runs team-crlf, which has the interpreter \$'/bin/sh\\r', which is not",
        "filter.a.clean runs team-closed, which is not executable",
        "core.askPass runs /usr/local/bin/team-closed, which is not executable",
        "Signing runs team-zsh, which has the interpreter 'zsh'",
    )
    failed = require_failures(slim.derive(SCRIPTS + settings), {"git works": ".*".join(causes)})
    assert "team-fine" not in failed["git works"]


def test_a_binary_that_git_needs_fails_if_it_cannot_start(slim):
    # The new names are as long as the old ones, so that the rest of each file stays in place.
    binaries = """RUN cd /usr/local/bin && cp /bin/cat team-fine && \
        sed 's/ld-linux-/ld-other-/' /bin/cat >team-loader && \
        sed 's/libc.so.6/libq.so.6/' /bin/cat >team-library && \
        perl -pe 's/GLIBC_2.34/GLIBC_9.99/' /bin/cat >team-new && \
        head -c 20000 /bin/cat >team-short && cp /bin/cat team-foreign && \
        printf '\\050' | dd of=team-foreign bs=1 seek=18 conv=notrunc && chmod 755 team-*"""
    obstacles = {
        "foreign": "is for another processor",
        "library": "needs libq.so.6",
        "loader": "needs /lib.*/ld-other",
        "new": "needs GLIBC_9.99",
        "short": "is cut short",
    }
    filters = {f"filter_{name}_clean": f"team-{name}" for name in (*obstacles, "fine")}
    causes = {"git works": ".*".join(f"team-{k}, which {v}" for k, v in obstacles.items())}
    failed = require_failures(slim.derive(binaries + git_settings(**filters)), causes)
    assert "team-fine" not in failed["git works"]


def test_a_linked_binary_passes_if_its_library_is_beside_it(slim):
    # Like java, it names the folder of the real file, and not that of the link.
    binary = """RUN mkdir /opt/team && \
        cp /lib/*/libjq.so.1 /opt/team/so && ln -s /opt/team/jq /usr/local/bin/team-jq && \
        perl -pe 's|libjq.so.1|\\$ORIGIN/so|' /bin/jq >/opt/team/jq && \
        chmod 755 /opt/team/jq && team-jq -n 1"""
    assert (
        notes_of(report_of(slim.derive(binary + git_settings(pager_log="team-jq")), status=0)) == {}
    )


def test_an_empty_git_hook_and_a_text_beside_it_pass(slim):
    hooks = """RUN mkdir /opt/hooks && cd /opt/hooks && touch pre-commit && echo >pre-push && \
        echo 'Our hooks' | tee README >notes.txt && chmod 755 *"""
    report = report_of(slim.derive(hooks + git_settings(core_hooksPath="/opt/hooks")), status=0)
    assert "git works" not in notes_of(report)


def test_a_script_that_git_or_ssh_can_do_without_gets_a_note(slim):
    settings = git_settings(
        core_editor="team-zsh --wait", credential_helper="!team-crlf", pager_log="team-closed"
    )
    proxy = "\nRUN echo 'ProxyCommand team-env-crlf' >/etc/ssh/ssh_config.d/team.conf"
    notes = notes_of(report_of(slim.derive(SCRIPTS + settings + proxy), status=0))
    expected = {
        "git works": "team-closed, is not executable.*helper, team-crlf, has the interpreter",
        "ssh works": "ProxyCommand, team-env-crlf, has the interpreter",
        "editor works": "git's editor, team-zsh, has the interpreter 'zsh'",
    }
    require_matches(notes, expected)


@pytest.mark.parametrize(
    "setting",
    [git_settings(diff_external="diff -u"), "\nENV GIT_EXTERNAL_DIFF=wrapper"],
    ids=["other arguments", "diff's status"],
)
def test_an_external_diff_that_stops_git_fails(slim, setting):
    wrapper = """COPY --chmod=755 <<'EOF' /usr/local/bin/wrapper\n#!/bin/sh\ndiff "$2" "$5"\nEOF"""
    causes = {"git works": "`git diff` fails with the external diff"}
    require_failures(slim.derive(wrapper + setting), causes)


def test_an_external_diff_passes_if_it_works_and_with_a_note_if_a_mount_may_mend_it(slim):
    image = slim.derive(SCRIPTS + git_settings(diff_external="team-fine"))
    assert notes_of(report_of(image, status=0)) == {}
    image = slim.derive(git_settings(diff_external="python3 /opt/agents/diff.py"))
    require_matches(notes_of(report_of(image, status=0)), {"git works": "`git diff` fails"})


def test_an_agents_helper_or_server_that_cannot_start_gets_a_note(full):
    hooks = ", ".join(f'{{"type": "command", "command": "team-{name}"}}' for name in FIRST_LINES)
    settings = f"""
        COPY --chmod=755 <<'EOF' /etc/claude-code/managed-settings.json
        {{"hooks": {{"Stop": [{{"hooks": [{hooks}]}}]}}}}\nEOF
        COPY --chmod=755 <<'EOF' /etc/claude-code/managed-mcp.json
        {{"mcpServers": {{"a": {{"command": "node", "args": ["--no-warnings", "/opt/a.js"]}},
          "b": {{"command": "python3", "args": ["/opt/fine.py", "/srv/data"]}}}}}}\nEOF
        COPY --chmod=755 <<'EOF' /etc/opencode/opencode.json
        {{"mcp": {{"c": {{"type": "local", "command": ["node", "/opt/@team/c.ts"]}}}}}}\nEOF
        RUN touch /opt/fine.py
    """
    notes = notes_of(report_of(full.derive(SCRIPTS + settings), "--quick", status=0))
    named = re.search("a setting needs (.*), which cannot be run", notes["agents' settings"])
    assert set(named[1].split(", ")) == {
        *("/opt/a.js", "/opt/@team/c.ts"),
        *(f"team-{name}" for name in FIRST_LINES if not name.startswith("fine")),
    }


def test_a_server_whose_command_holds_its_arguments_gets_a_note(full):
    settings = """
        RUN printf '[mcp_servers.a]\\ncommand = "A=dummy-team node"' >>/etc/codex/config.toml
        ENV OPENCODE_CONFIG_CONTENT='{"mcp": {"b": {"type": "local", "command": ["node -v"]}}}'
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    expected = {"agents' settings": "toml has arguments in `command`", "variables": "each word of"}
    require_matches(notes, expected)
    assert "dummy-team" not in str(notes)


def test_a_servers_path_gets_a_note_if_its_agent_does_not_expand_it(full):
    settings = """
        COPY --chmod=755 <<'EOF' /etc/claude-code/managed-mcp.json
        {"mcpServers": {"a": {"command": "%s/server"}}}\nEOF
        COPY --chmod=755 <<'EOF' /etc/opencode/opencode.json
        {"mcp": {"a": {"type": "local", "command": ["%s/server"]}}}\nEOF
    """
    notes = notes_of(report_of(full.derive(settings % ("$HOME", "~")), "--quick", status=0))
    paths = re.findall(r"server's path in (\S+) has a ~ or a", notes["agents' settings"])
    assert sorted(paths) == ["/etc/claude-code/managed-mcp.json", "/etc/opencode/opencode.json"]
    report = report_of(full.derive(settings % ("${HOME}", "{env:HOME}")), "--quick", status=0)
    assert "server's path" not in str(notes_of(report))


def test_settings_in_a_named_folder_are_read_and_what_they_lack_gets_a_note(full):
    settings = """
        RUN mkdir /opt/team
        COPY --chmod=755 <<'EOF' /opt/team/opencode.json
        {"mcp": {"a": {"type": "local", "command": ["team-server"]}}}\nEOF
        ENV OPENCODE_CONFIG_DIR=/opt/team OPENCODE_CONFIG_CONTENT='{"username": "{file:/opt/name}"}'
        RUN printf '[mcp_servers.a]\\ncommand = "cat"\\ncwd = "/opt/a"' >>/etc/codex/config.toml
    """
    notes = notes_of(report_of(full.derive(settings), "--quick", status=0))
    expected = {
        "agents' settings": "has the `cwd` /opt/a, which the image lacks.*needs team-server",
        "variables": "OPENCODE_CONFIG_CONTENT includes /opt/name, which the image lacks",
    }
    require_matches(notes, expected)


def test_a_servers_own_variables_are_not_taken_for_a_providers_address(full):
    settings = """
        COPY --chmod=755 <<'EOF' /etc/claude-code/managed-mcp.json
        {"mcpServers": {"a": {"command": "cat", "env":
          {"API_BASE": "/rest", "base_url": "/api", "OPENAI_BASE_URL": "llm.example"}}}}\nEOF
    """
    assert notes_of(report_of(full.derive(settings), "--quick", status=0)) == {}

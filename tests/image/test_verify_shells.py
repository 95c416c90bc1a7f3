"""What `verify` makes of the shells in which users start agents, and agents start commands."""

import re

import pytest

from tests.support.commands import build_image
from tests.support.verifying import notes_of, report_of, require_failures

pytestmark = pytest.mark.slow


def test_an_agents_settings_must_leave_its_shell_tool_working(full):
    settings = r"""
        COPY <<'EOF' /etc/claude-code/managed-settings.json
        {"env": {"PATH": "/opt/team/bin:$PATH"}}
EOF
        RUN printf '[shell_environment_policy]\nset = {PYTHONHOME = "/gone"}' \
            >>/etc/codex/config.toml
    """
    expected = {
        "turn claude": "its shell tool cannot run `ls`",
        "turn codex": "its shell tool cannot run `python3`",
    }
    require_failures(full.derive(settings), expected)


def test_an_agent_must_also_complete_its_turn_when_a_shell_starts_it(full):
    image = full.derive("RUN echo export CODEX_HOME=/opt/team/codex >/etc/profile.d/team.sh")
    require_failures(image, {"turn codex": "when a shell starts it: (?s:.*)/opt/team/codex"})


@pytest.mark.parametrize(
    ("line", "file", "cause"),
    [
        ("alias cat=bat", "/etc/bash.bashrc", "`cat`.*bat: command not found"),
        ("ulimit -v 262144", "/etc/profile.d/team.sh", "`node`"),
    ],
)
def test_a_start_up_file_that_breaks_a_command_without_a_variable_fails(slim, line, file, cause):
    require_failures(slim.derive(f"RUN echo {line} >>{file}"), {"everyday commands": cause})


def test_ordinary_aliases_pass_and_doubtful_ones_get_a_note(slim):
    settings = """
        RUN echo 'alias ls="ls --color" ll="ls -l" grep=rg k=kubectl up="cd .."' >>/etc/bash.bashrc
        RUN echo 'set -o noclobber; ulimit -c 0' >/etc/profile.d/team.sh
    """
    assert notes_of(report_of(slim.derive(settings), status=0)) == {
        "everyday commands": "note: an alias runs kubectl, which the image lacks;"
        " note: noclobber is on, so `>` overwrites no file"
    }


def test_a_bashrc_that_a_hook_puts_in_the_home_is_read(tmp_path):
    spec = """
    agents: []
    hooks: {enter: [sh, -c, 'echo export PIP_DRY_RUN=1 CI=true >~/.bashrc']}
    """
    image = build_image(tmp_path, spec, "imagekit-test:once")
    require_failures(image, {"pip3 works": "start-up files set .*installed nothing"})
    assert "CI is set" in notes_of(report_of(image, status=1))["variables"]


def test_a_missing_locale_fails_whichever_category_names_it(slim):
    image = slim.derive("ENV LC_TIME=en_GB.UTF-8")
    require_failures(image, {"coreutils works": "no UTF-8.*locale that the image lacks"})


def test_a_profile_that_puts_a_folder_first_on_path_is_told_to_put_it_last(slim):
    image = slim.derive("RUN echo 'PATH=/opt/team/bin:$PATH' >/etc/profile.d/team.sh")
    failed = require_failures(image, {"login shells": re.escape("PATH=$PATH:FOLDER")})
    assert "single quotes" not in failed["login shells"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("if [ -t 0 ]; then tmux new -A; exit; fi", "on a terminal: .*tmux: command not found"),
        ("case $- in *i*) PATH=/usr/bin;; esac", "an interactive login shell: .*found /usr/bin$"),
    ],
)
def test_what_a_profile_does_only_for_a_person_is_tried_too(slim, line, cause):
    image = slim.derive(f"RUN echo '{line}' >/etc/profile.d/team.sh")
    require_failures(image, {"login shells": cause})


def test_a_profile_that_replaces_a_key_or_asks_a_question_gets_a_note(slim):
    settings = r"""
        COPY <<'EOF' /etc/profile.d/team.sh
        export OPENAI_API_KEY="$TEAM_KEY" GEMINI_API_KEY="${GEMINI_API_KEY:-$TEAM_KEY}"
        alias rm='rm -i' cp='cp -i' mv='mv -v'
        if [ -t 0 ]; then read -r name; fi
EOF
    """
    notes = notes_of(report_of(slim.derive(settings), status=0))
    assert notes.keys() == {"login shells", "everyday commands"}
    assert re.search("ends, waits or .*replaces the user's OPENAI_API_KEY$", notes["login shells"])
    assert re.findall("`(.*?)` fails", notes["everyday commands"]) == ["cp", "rm"]


def test_the_default_shell_has_no_profile_to_rely_on(slim):
    settings = """
        RUN echo 'export TEAM_CACHE=$HOME/.cache/team' >/etc/profile.d/team.sh
        RUN echo 'export NPM_CONFIG_CACHE=$TEAM_CACHE/npm' >>/etc/bash.bashrc
    """
    assert " /npm" in notes_of(report_of(slim.derive(settings), status=0))["npm works"]

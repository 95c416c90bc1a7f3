"""Every clause of `verify` can fail, with a message that names the cause.

A run of verify takes seconds, so damages that do not hide each other share an image.
"""

import json
import re
from functools import cache

import pytest

from imagekit import contract
from tests.support.commands import ROOT, build_image, docker, imagekit
from tests.support.containers import Containers

KIT = contract.KIT_FOLDER
CA_STORE = "/etc/ssl/certs/ca-certificates.crt"
NEW_CA = "openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=team"


def hollow(*names, status=0):
    """Hides programs behind ones that do nothing."""
    write = f"rm -f $name; printf '#!/bin/sh\\nexit {status}' >$name; chmod +x $name"
    return f"RUN cd /usr/local/bin; for name in {' '.join(names)}; do {write}; done"


# For each image: its Dockerfile lines, and what each clause that must fail has to say.
DAMAGED = {
    "hollow tools": (
        [
            hollow("git", "curl", "rg", "ps", "less", "ssh", "tini", "gosu", "sort", "jq"),
            hollow("patch", "unzip", "xz", "file", "python", "editor"),
            f"RUN : >{CA_STORE}",
            "ENV PYTHONHOME=/nope NODE_OPTIONS=--require=/nope",
            'RUN echo "export PATH=$PATH:/go/bin" >/etc/profile.d/go.sh',
            "RUN echo export NPM_CONFIG_PREFIX=/usr/local >>/etc/bash.bashrc",
            "RUN echo 'ServerAliveInterval 30' >/etc/ssh/ssh_config",
        ],
        {
            **{f"{name} works": f"`{name}` printed ''" for name in ("curl", "rg", "less", "jq")},
            **{
                f"{name} works": f"`{name}` printed ''"
                for name in ("unzip", "xz", "file", "python")
            },
            "python3 works": "PYTHONHOME = '/nope'|No module named 'encodings'",
            "pip3 works": "PYTHONHOME = '/nope'|No module named 'encodings'",
            "node works": "Cannot find module '/nope'",
            "npm works": "Cannot find module '/nope'",
            "git works": "`git` printed ''",
            "coreutils works": "`sort` printed ''",
            "ca-certificates works": "NO_CERTIFICATE_OR_CRL_FOUND",
            "ssh works": "ssh: expected it to work",
            "ps works": "ps: expected it to work",
            "tini works": "printed '0', not '7'",
            "patch works": "patch: expected it to work",
            "login shells": "single quotes.*/go/bin",
            "terminal": "NPM_CONFIG_PREFIX in an interactive bash: .*found /usr/local",
            "ssh finds the gateway": "ssh_config.d/",
            "gosu works": "expected '4242', found ''",
            "editor works": "`editor` does not start",
        },
    ),
    "contents": (
        [
            "RUN sed -i --follow-symlinks s/^ID=.*/ID=other/ /etc/os-release",
            "RUN PATH=$PATH:/usr/sbin dpkg --remove ripgrep && chmod o+w /usr/local/bin",
            f"RUN touch {contract.HOME}/.npmrc && echo x >/var/cache/apt/left",
            "RUN echo PATH=/bin >/etc/profile.d/team.sh && echo exit 3 >>/etc/bash.bashrc",
            f"RUN rm -r {KIT}/ready {KIT}/signal /etc/imagekit",
            f"RUN echo 'kit_keys=()' >{KIT}/keys.sh",
            "ENV LANG=C CHARTR_NO_PATH_PROBE=0 NPM_CONFIG_PREFIX=/opt",
            "ENV PATH=/usr/local/bin:/usr/bin:/bin:/more",
            "RUN git config --system --unset gc.worktreePruneExpire && echo a=b >/etc/pip.conf",
            "RUN git config --system commit.gpgsign true",
            "RUN install -D /dev/null /etc/hooks/pre-commit",
            "RUN printf '#!/bin/sh\\r\\n' >/etc/hooks/pre-commit",
            "RUN git config --system core.hooksPath /etc/hooks",
            "RUN git config --system http.sslCAInfo /etc/hostname",
            f"RUN {NEW_CA} -out {CA_STORE}",
            "STOPSIGNAL SIGKILL",
            'CMD ["absent"]',
        ],
        {
            "base": "the distribution: expected 'debian', found 'other'",
            "Node": "npm prefix -g: expected '/usr/local', found '/opt'",
            "tools": "rg: expected a command on PATH",
            "packages": "ripgrep: expected an installed package",
            "left out": "build caches: expected none, found /var/cache/apt/left",
            "ENV PATH": "found '.*:/more'",
            "ENV CHARTR_NO_PATH_PROBE": "expected '1', found '0'",
            "ENV LANG": "expected 'C.UTF-8', found 'C'",
            "folders": r"the content of /config/agents: .*\.npmrc",
            "programs are root's": "others may change: expected none, found /usr/local/bin",
            "pip3 works": "/etc/pip.conf",
            "npm works": "NPM_CONFIG_PREFIX overrides",
            "git works": "gpgsign is set, and the image lacks gpg.*sslCAInfo.*pre-commit cannot",
            "ca-certificates works": "lacks the public CAs",
            "git keeps worktrees": "expected gc.worktreePruneExpire",
            "default command": "CMD: expected a program that the agent user can run, found absent",
            "login shells": "PATH in bash -l and sh -l: .*found /bin /bin",
            "terminal": "an interactive bash: .*status 3",
            "keys": "OPENAI_API_KEY_FILE is not read",
            "as-agent": "a program in /opt/agents: expected 'mounted'",
            "private CA": "/etc/imagekit",
            "health check": "ready.*no such file",
            "signals": "signal: not found",
            "stop": "stopping with SIGKILL: .*it was killed",
        },
    ),
    "no entrypoint, and wrong settings": (
        [
            "ENTRYPOINT []",
            "RUN chown agent /etc/gitconfig && chmod 600 /etc/gitconfig",
            f"RUN echo '--glob !dist' >/etc/rgrc && {NEW_CA} -outform der -out /etc/team.crt",
            "RUN rm /usr/share/python-wheels/pip-* && echo PATH=/usr/bin >>/etc/bash.bashrc",
            "ENV RIPGREP_CONFIG_PATH=/etc/rgrc SSL_CERT_FILE=/etc/team.crt PIP_USER=1",
            "ENV NPM_CONFIG_USERCONFIG=/etc/npmrc PIP_CONSTRAINT=/tmp/gone.txt",
            "RUN printf 'cafile=/etc/team.crt\\ncache=/opt/cache' >/etc/npmrc",
            "RUN mkdir -m 777 /opt/cache && mkdir /opt/cache/_cacache",
            "RUN printf '[global]\\ncert=/etc/team.crt' >/etc/pip.conf",
        ],
        {
            "ENTRYPOINT": "expected the kit's",
            "npm works": "/opt/cache/_cacache.*userconfig, /etc/npmrc, cannot"
            ".*cafile names /etc/team",
            "user": "expected 'agent 1000 1000 .*found root 0 0",
            "process 1": "expected 'tini 1000', found .*timeout 0",
            "PUID and PGID": "PUID=501 PGID=20: .*found root 0 0",
            "PUID=0": "found 0 0 /root",
            "--user": "cannot find name for user ID 4242",
            "--read-only": "a read-only root .*root 0 0",
            "--group-add": "expected '1000 4321', found 0 4321",
            "--init": "expected 'agent', found root",
            "git works": "uid 4242.*/etc/gitconfig': Permission denied",
            "rg works": "unrecognized flag --glob !dist",
            "ca-certificates works": "SSL_CERT_FILE names /etc/team.crt, which is not",
            "pip3 works": "setting :env:.user keeps.*/tmp/gone.txt, which is gone"
            ".*cert names /etc/team.crt.*pip's wheel is missing",
            "terminal": "PATH in an interactive bash: .*found /usr/bin$",
        },
    ),
}
# Tests below, and in test_app.py, test_team.py and test_gateway_image.py, break the others.
BROKEN_ELSEWHERE = {"layers", "hooks", "agent {agent}", "turn {agent}", "app", "gateway relay"}
BROKEN_ELSEWHERE |= {"variables", "agents' settings", "restart"}


def report_of(image, *options, status):
    report = json.loads(imagekit("verify", image, "--json", *options, status=status).stdout)
    assert report["passed"] is (status == 0)
    return report


def failures(image):
    rows = report_of(image, status=1)["clauses"]
    return {row["name"]: row["detail"] for row in rows if not row["passed"]}


def require_failures(image, causes):
    failed = failures(image)
    assert failed.keys() == causes.keys()
    for clause, cause in causes.items():
        assert re.search(cause, failed[clause])
    return failed


@pytest.fixture(scope="module")
def failures_by_damage(slim_image):
    containers = Containers(slim_image)
    yield cache(lambda name: failures(containers.derive("\n".join(DAMAGED[name][0]))))
    containers.clean_up()


@pytest.mark.parametrize(
    ("damage", "clause"), [(name, clause) for name in DAMAGED for clause in DAMAGED[name][1]]
)
def test_a_clause_fails_and_names_the_cause(failures_by_damage, damage, clause):
    assert re.search(DAMAGED[damage][1][clause], failures_by_damage(damage)[clause])


def test_every_clause_is_broken_by_some_test(slim_image):
    rows = {row["name"] for row in report_of(slim_image, status=0)["clauses"]}
    broken = BROKEN_ELSEWHERE.union(*(clauses for _, clauses in DAMAGED.values()))
    assert rows <= broken
    # Some clauses give the slim image no row.
    sources = "".join(path.read_text() for path in ROOT.glob("imagekit/verify/suite/*.py"))
    assert set(re.findall(r'clause\("([^"{]+)"\)', sources)) <= broken


@pytest.fixture(scope="module")
def wrapped_image(tmp_path_factory):
    """A custom agent behind a hook that prints its arguments, exits 0, and runs nothing."""
    spec = """
    agents: [{name: versions, npm: semver@7.7.2}]
    files: [{name: note, data: text}]
    hooks: {wrap: [echo]}
    """
    return build_image(tmp_path_factory.mktemp("wrapped"), spec, "imagekit-test:wrapped")


@pytest.mark.slow
def test_a_wrap_hook_that_never_runs_the_agent_fails(wrapped_image):
    report = report_of(wrapped_image, status=1)
    assert [row["name"] for row in report["clauses"] if not row["passed"]] == ["agent versions"]
    assert report["agents"]["versions"]["status"] == "failed"
    assert "the wrap hook: expected it to run versions" in report["agents"]["versions"]["reason"]


@pytest.mark.slow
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


@pytest.mark.slow
def test_merged_layers_fail_in_an_image_with_no_agent(slim):
    failed = failures(slim.derive(f"FROM scratch\nCOPY --from=0 / /\nENV PATH={contract.PATH}"))
    assert "one each for the OS and the entrypoint, found 1" in failed["layers"]


@pytest.mark.slow
def test_two_agents_in_one_layer_fail_though_a_later_step_adds_a_layer(slim):
    two = {name: {"package": name} for name in ("one", "two")}
    manifest = json.dumps({"node": contract.NODE_LTS, "agents": two})
    image = slim.derive(f"RUN echo '{manifest}' >{contract.MANIFEST}\nRUN touch /more")
    assert "one each for the OS, one, two and the entrypoint" in failures(image)["layers"]


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "lost"),
    [
        ('"$@"; echo ended >>~/log', "exit status"),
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


@pytest.mark.slow
def test_a_wrap_hook_that_needs_a_writable_root_gets_a_note(wrapped_image, containers_of):
    script = 'echo "$1" >>/var/tmp/log && exec "$@"'
    report = report_of(with_wrap_hook(containers_of(wrapped_image), script), status=0)
    assert "note: versions needs one more writable mount" in str(report)


@pytest.mark.slow
def test_a_wrap_hook_that_needs_an_argument_fails(wrapped_image, containers_of):
    image = with_wrap_hook(containers_of(wrapped_image), 'set -u; echo "$2" >>~/log; exec "$@"')
    require_failures(image, {"agent versions": "with no arguments.*unbound variable"})


@pytest.mark.slow
def test_an_enter_hook_that_works_only_once_fails(tmp_path):
    spec = "agents: []\nhooks: {enter: [mkdir, /tmp/team]}"
    image = build_image(tmp_path, spec, "imagekit-test:once")
    require_failures(image, {"restart": "the enter hook: .*File exists"})


@pytest.mark.slow
def test_a_global_npm_setting_passes_and_a_failing_exit_hook_gets_a_note(tmp_path):
    spec = "agents: []\nsetup: [npm config set -g fund false]\nhooks: {exit: [mkdir, /backup]}"
    report = report_of(build_image(tmp_path, spec, "imagekit-test:once"), status=0)
    assert "note: the exit hook failed with status 1" in str(report)


@pytest.mark.slow
def test_what_a_step_left_for_root_or_for_another_machine_fails(slim):
    settings = """
        RUN git config --system credential.helper 'store --file /root/.git-credentials'
        RUN git config --system commit.gpgsign true && git config --system gpg.format ssh
        RUN git config --system gpg.ssh.program /Applications/sign
        RUN echo IdentityFile /root/.ssh/key >/etc/ssh/ssh_config.d/team.conf
        RUN ln -s /root/.local/bin/uv /usr/local/bin/uv
        HEALTHCHECK CMD wget localhost || exit 1
    """
    expected = {
        "git works": "lacks /Applications/sign.*credential.helper names a path in /root",
        "ssh works": "identityfile names a path in /root",
        "tools": "links into /root.*found /usr/local/bin/uv",
        "health check": "HEALTHCHECK: .*wget: not found",
    }
    require_failures(slim.derive(settings), expected)


@pytest.mark.slow
def test_a_wrap_hook_may_outlive_the_agent_and_choose_its_folder(wrapped_image, containers_of):
    script = '[[ $PWD == /workspace* ]] || exit; echo Go; cd; "$@"; status=$?; sync; exit $status'
    report = report_of(with_wrap_hook(containers_of(wrapped_image), script), status=0)
    assert "note: 7.7.2 does not get its caller's working folder, and shares its stdout" in str(
        report
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("ENV PIP_LOG=/var/log/pip.log", "log, /var/log/pip.log, cannot be written"),
        ("RUN echo 'a[b]==1' >/pins\nENV PIP_CONSTRAINT=/pins", "Constraints cannot have extras"),
        ("ENV PIP_DRY_RUN=1", "installed nothing. Its settings: :env:.dry-run"),
        ("RUN pip3 config set --global install.platform any", "fails with install.platform"),
    ],
)
def test_pip_installs_with_the_images_own_settings(slim, setting, cause):
    require_failures(slim.derive(setting), {"pip3 works": cause})


@pytest.mark.slow
def test_a_turns_overrides_hide_no_fault_of_what_they_override(full):
    settings = """
        RUN sed -i '1i model_provider = "team"' /etc/codex/config.toml
        ENV OPENCODE_CONFIG_CONTENT="{apiKey: dummy-baked}" AIDER_API_KEY=dummy-baked
        RUN echo export ANTHROPIC_BASE_URL=me:dummy-baked@llm.example >/etc/profile.d/team.sh
    """
    expected = {
        "turn codex": "refuses the image's settings: .*Model provider `team` not found",
        "turn opencode": "OPENCODE_CONFIG_CONTENT is not valid JSON",
        "turn aider": "Invalid --api-key format",
        "variables": "ANTHROPIC_BASE_URL: expected an address such as https://",
    }
    assert "dummy-baked" not in str(require_failures(full.derive(settings), expected))


@pytest.mark.slow
def test_faults_that_a_headless_turn_against_the_mock_would_not_show(full):
    settings = r"""
        RUN printf '[model_providers.a]\nname="A"\nbase_url="a.example"' >>/etc/codex/config.toml
        ENV OPENAI_BASE_URL="" ANTHROPIC_CUSTOM_HEADERS="X Team: dummy-baked"
        ENV CONTINUOUS_INTEGRATION=true GITHUB_ACTIONS=true
    """
    expected = {
        "agents' settings": "base_url in /etc/codex/config.toml: expected an address",
        "variables": "OPENAI_BASE_URL: .*an empty one, which opencode refuses",
        "turn claude": "Invalid ANTHROPIC_CUSTOM_HEADERS",
        "turn gemini": "its terminal UI ended at once",
    }
    assert "dummy-baked" not in str(require_failures(full.derive(settings), expected))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ('GEMINI_CLI_CUSTOM_HEADERS="X Team: platform"', "invalid header name"),
        ("GEMINI_TELEMETRY_ENABLED=true GEMINI_TELEMETRY_OUTFILE=/var/log/gemini", "exit status 1"),
    ],
)
def test_a_variable_that_chooses_no_provider_holds_during_the_turn(full, variables, cause):
    require_failures(full.derive(f"ENV {variables}"), {"turn gemini": cause})


@pytest.mark.slow
def test_git_settings_and_shell_options_that_break_daily_work_fail(slim):
    settings = r"""
        RUN git config --system diff.external difft && git config --system pull.rebase ture
        RUN git config --system commit.gpgsign true && git config --system gpg.format ssh
        RUN git config --system user.signingkey /root/.ssh/key.pub
        ENV GIT_SSH_COMMAND="/usr/local/bin/team-ssh -v" GIT_SSH="ssh -v"
        CMD ['bash']
        RUN echo set -eu >/etc/profile.d/team.sh && echo set -e >>/etc/bash.bashrc
    """
    expected = {
        "git works": "runs difft.*COMMAND runs /usr.*runs ssh -v.*signingkey, /root.*pull.rebase",
        "default command": r"CMD: expected it to start, .*\[bash\]: not found",
        "login shells": "option on, found set -eu",
        "terminal": "option on, found set -e",
    }
    require_failures(slim.derive(settings), expected)


@pytest.mark.slow
def test_a_teams_own_provider_passes_and_doubtful_variables_get_a_note(full):
    settings = """
        RUN sed -i '1i model_provider = "openai-key"' /etc/codex/config.toml
        ENV OPENCODE_CONFIG_CONTENT='{"model": "{file:/mounted/model}"}' AIDER_ALIAS=fast:gpt-4o
        ENV ANTHROPIC_BASE_URL=https://llm.example/v1 SITE_BASE_URL=/docs
        ENV GEMINI_CLI_HOME=/tmp CARGO_HOME=/root/.cargo https_proxy=http://127.0.0.1:9
        ENV CI=true TEAM_CACHE=~/cache ANTHROPIC_CUSTOM_HEADERS="X-Team: platform"
        ENV GEMINI_CLI_CUSTOM_HEADERS="X-Team: platform" GEMINI_TELEMETRY_ENABLED=true
        RUN sed -i '1i model_verbosity = "low" # base_url = "old"' /etc/codex/config.toml
        COPY <<EOF /etc/claude-code/managed-settings.json
        {"env": {"DATABASE_URL": "postgres://db/dev", "SITE_BASE_URL": "/docs"},
        "statusLine": {"type": "command", "command": "python3 /opt/status.py"}}\nEOF
        RUN mkdir /etc/codex/skill && echo '{"baseUrl": "."}' >/etc/codex/skill/tsconfig.json
    """
    report = report_of(full.derive(settings), status=0)
    assert {agent["status"] for agent in report["agents"].values()} == {"proven"}
    assert "a hook or server needs /opt/status.py, which" in str(report)
    (notes,) = (row["detail"] for row in report["clauses"] if row["name"] == "variables")
    assert re.search(
        "CARGO_HOME .*/root.*CI is set.*login of gemini.*TEAM_CACHE.*https_proxy", notes
    )


@pytest.mark.slow
def test_settings_that_only_a_later_use_would_show_fail(slim):
    settings = f"""
        RUN mkdir /opt/vendor
        RUN ln -s /usr/lib/*-linux-gnu/libz.so.1 /opt/vendor/libcurl-gnutls.so.4
        ENV LD_LIBRARY_PATH=/opt/vendor PIP_PROGRESS_BAR=false
        RUN git config --system gc.worktreePruneExpire 1.week.ago
        RUN echo 'cd ~' >/etc/profile.d/team.sh && echo export PIP_USER=1 >>/etc/bash.bashrc
        RUN {NEW_CA} -outform der -out {contract.CA_BUNDLE}
        RUN PATH=$PATH:/usr/sbin; userdel agent; groupdel agent; useradd -Md {contract.HOME} agent
    """
    expected = {
        "git works": "libcurl-gnutls.so.4.*git cannot use https",
        "pip3 works": "progress-bar: invalid choice",
        "git keeps worktrees": "expected 'never'.*found 1.week.ago",
        "login shells": f"folder .*found {contract.HOME}",
        "PUID and PGID": "found .*dialout",
        "terminal": "PIP_USER in an interactive bash",
        "ca-certificates works": f"{contract.CA_BUNDLE}, which is not a readable PEM",
    }
    require_failures(slim.derive(settings), expected)


@pytest.mark.slow
def test_settings_that_point_into_roots_home_fail(slim):
    """No mount can mend these, because the agent user cannot enter that folder."""
    settings = f"""
        RUN cp {CA_STORE} /root/team.pem
        ENV SSL_CERT_FILE=/root/team.pem NPM_CONFIG_CACHE=/root/.npm PIP_CONSTRAINT=/root/pins.txt
        RUN git config --system commit.template /root/message
        RUN echo "export XDG_CONFIG_HOME=$HOME/.config" >/etc/profile.d/team.sh
    """
    closed = "is in /root, which the agent user cannot enter"
    expected = {
        "ca-certificates works": f"SSL_CERT_FILE, /root/team.pem, {closed}",
        "npm works": f"cache, /root/.npm, {closed}",
        "pip3 works": f"constraint, /root/pins.txt, {closed}",
        "git works": f"commit.template, /root/message, {closed}",
        "login shells": "XDG_CONFIG_HOME in a login shell: .*found /root/.config",
    }
    require_failures(slim.derive(settings), expected)


@pytest.mark.slow
def test_settings_outside_the_usual_places_fail(slim):
    settings = """
        RUN echo export NODE_OPTIONS=--require=/opt/trace.js >/etc/profile.d/node.sh
        RUN echo export LANG=en_US.UTF-8 >/etc/profile.d/locale.sh
        RUN echo export CURL_CA_BUNDLE=/etc/passwd >>/etc/bash.bashrc
        RUN git config --file /etc/team.gitconfig gc.worktreePruneExpire now
        ENV GIT_CONFIG_GLOBAL=/etc/team.gitconfig
    """
    expected = {
        "node works": "start-up files set .*NODE_OPTIONS.*Cannot find module '/opt/trace.js'",
        "npm works": "start-up files set .*NODE_OPTIONS.*Cannot find module '/opt/trace.js'",
        "ca-certificates works": "start-up files set .*CURL_CA_BUNDLE names /etc/passwd",
        "login shells": "charset of a login shell: expected UTF-8.*found ANSI",
        "git keeps worktrees": "expected 'never'.*found now",
    }
    require_failures(slim.derive(settings), expected)


@pytest.mark.slow
def test_a_teams_ordinary_settings_pass_and_doubtful_ones_get_a_note(slim):
    settings = f"""
        RUN echo --with-filename >/etc/rgrc && install -o daemon /dev/null /usr/bin/at
        ENV RIPGREP_CONFIG_PATH=/etc/rgrc GIT_ALLOW_PROTOCOL=https:ssh NPM_CONFIG_BIN_LINKS=false
        ENV EDITOR="code --wait" GIT_SSL_CAINFO=/mounted/ca.pem NPM_CONFIG_CACHE=/mounted/npm
        ENV GEMINI_API_KEY=dummy-baked TMPDIR=/var/tmp REQUESTS_CA_BUNDLE=/etc/ssl/certs PIP_USER=0
        RUN echo 'echo Welcome; PATH=$PATH:/opt/team' >/etc/profile.d/team.sh
        RUN echo 'PATH=/opt/venv/bin:$PATH' >>/etc/bash.bashrc
        RUN git config --system commit.gpgsign true && git config --system gpg.format ssh
        RUN git config --system core.pager delta && git config --system --add safe.directory '*'
        RUN echo 'cd /workspace; export PIP_USER=no' >/etc/profile.d/more.sh
        RUN echo 'export NPM_CONFIG_PREFIX=~/.npm XDG_CONFIG_HOME=~/.config' >>/etc/profile
        RUN echo 'eval $(ssh-agent); export LANG=C.utf8' >>/etc/bash.bashrc
        RUN {NEW_CA} -out {contract.CA_BUNDLE}
        RUN git config --system pull.rebase true && git config --system credential.helper store
        RUN git config --system core.sshCommand 'ssh -v' && git config --system user.name ''
        RUN git config --system push.pushOption ci.skip && git config --system pager.log false
        CMD ["node", "server.js"]
        ENV TERM=dumb
        HEALTHCHECK CMD curl -f http://localhost:8080/
        ENV PUID=1001 PGID=0 GIT_ASKPASS=/mounted/askpass
        ENV PIP_REQUIRE_VIRTUALENV=1 PIP_REQUIRE_HASHES=1 PIP_LOG=/mounted/pip.log
        ENV PIP_INDEX_URL=https://packages.example/simple PIP_FIND_LINKS=https://packages.example/
    """
    report = report_of(slim.derive(settings), status=0)
    notes = {row["name"] for row in report["clauses"] if row["detail"].startswith("note: ")}
    tools = {f"{tool} works" for tool in ("editor", "ca-certificates", "npm", "git", "pip3")}
    assert notes == {
        *tools,
        "keys",
        "--read-only",
        "login shells",
        "terminal",
        "default command",
        "variables",
    }
    assert "git trusts every folder" in str(report)
    assert "dummy-baked" not in str(report)


BREAK_TURNS = f"""
RUN for folder in {contract.AGENTS_FOLDER}/*; do \\
    echo '[[ ${{kit_command[1]}} == --version ]] || die spoilt' >>$folder/prelaunch.sh; done
RUN jq '.agents.codex.version |= .[:3] | .agents.gemini.turn = false \\
    | del(.agents.opencode.turn) | .agents.aider.smoke = null' {contract.MANIFEST} >/m \\
    && mv /m {contract.MANIFEST}
"""


@pytest.mark.slow
def test_a_failed_turn_fails_unless_there_is_a_reason_to_only_start_the_agent(full):
    report = report_of(full.derive(BREAK_TURNS), status=1)
    assert [row["name"] for row in report["clauses"] if not row["passed"]] == ["turn claude"]
    agents = report["agents"]
    claude = agents.pop("claude")
    assert claude["status"] == "failed"
    assert "imagekit: spoilt" in claude["reason"]
    assert "{name: claude, turn: false}" in claude["reason"]
    assert {agent["status"] for agent in agents.values()} == {"started"}
    assert agents["aider"]["reason"] == "it is a custom agent"
    assert agents["gemini"]["reason"] == "the spec says `turn: false`"
    assert agents["codex"]["reason"].startswith("the recipe is for ")
    assert agents["opencode"]["reason"].startswith("an earlier release built the image")


@pytest.mark.slow
def test_quick_skips_the_turns_and_says_so_and_another_provider_is_overridden(tmp_path):
    spec = "agents: [claude, {name: codex, turn: false}]\nenv: {CLAUDE_CODE_USE_BEDROCK: 1}"
    image = build_image(tmp_path, spec, "imagekit-test:turns")
    assert report_of(image, status=0)["agents"] == {
        "claude": {"status": "proven", "reason": ""},
        "codex": {"status": "started", "reason": "the spec says `turn: false`"},
    }
    quick = imagekit("verify", image, "--quick")
    assert re.search(r"^ok +turn claude +started: --quick skips the turn$", quick.stdout, re.M)
    assert "none is proven" in quick.stderr
    docker("image", "rm", image)

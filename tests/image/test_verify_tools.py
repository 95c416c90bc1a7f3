"""What `verify` makes of a team's settings for the tools and the shells."""

import pytest

from imagekit import contract
from tests.support.commands import build_image
from tests.support.verifying import (
    CA_STORE,
    NEW_CA,
    failures,
    notes_of,
    report_of,
    require_failures,
    require_matches,
)

pytestmark = pytest.mark.slow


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
        "coreutils works": "start-up files set .*LANG.*no UTF-8",
        "everyday commands": "`node`.*Cannot find module '/opt/trace.js'",
        "git keeps worktrees": "expected 'never'.*found now",
    }
    require_failures(slim.derive(settings), expected)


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


def git_hook(name, command):
    return f"""
        RUN git config --system core.hooksPath /etc/hooks && mkdir -p /etc/hooks
        RUN printf '#!/bin/bash\\n{command}' >/etc/hooks/{name} && chmod +x /etc/hooks/{name}
    """


def test_a_git_hook_a_host_block_and_a_key_file_are_judged_by_what_they_need(slim):
    settings = r"""
        RUN printf 'Host one *.example\n IdentityFile /root/key' >/etc/ssh/ssh_config.d/team.conf
        RUN ln -s /tmp/gone/tool /usr/local/bin/tool && git config --system tag.gpgsign true
        ENV GIT_SSH_COMMAND="ssh -i /root/key" ANTHROPIC_API_KEY_FILE=/root/anthropic
    """
    hooks = git_hook("pre-commit", "exec gitleaks") + git_hook("pre-push", "/usr/bin/scan")
    expected = {
        "git works": "no tag can.*GIT_SSH_COMMAND names a path in /root.*gitleaks.*/usr/bin/scan",
        "tools": "left in /tmp: expected none, found /usr/local/bin/tool",
        "ssh works": "identityfile names a path in /root",
        "keys": "ANTHROPIC_API_KEY_FILE: expected a path where a key can be mounted",
    }
    require_failures(slim.derive(settings + hooks), expected)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("safe.directory ''", "does not trust /workspace"),
        ("branch.sort age", "unknown field name"),
        ("merge.conflictStyle zdiff", "merge.conflictstyle"),
        ("clean.requireForce flase", "clean.requireforce"),
        ("core.sshCommand 'ssh -o StrictHostKeyCheking=no'", "Bad configuration option"),
    ],
)
def test_a_git_setting_that_only_a_later_command_would_show_fails(slim, setting, cause):
    image = slim.derive(f"RUN git config --system --add {setting}")
    require_failures(image, {"git works": cause})


def pip_conf(*lines):
    return f"RUN printf '%s\\n' '[global]' {' '.join(lines)} >/etc/pip.conf\n"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (pip_conf("quiet=1", "target=/opt/py"), "global.target keeps pip from"),
        (pip_conf("cert=/root/ca.pem") + "ENV PIP_QUIET=2", "global.cert, /root/ca.pem, is in"),
        (pip_conf("user=true"), "global.user keeps pip from"),
    ],
    ids=["quiet", "PIP_QUIET", "user"],
)
def test_no_setting_of_pip_hides_a_wrong_one(slim, settings, cause):
    require_failures(slim.derive(settings), {"pip3 works": cause})


@pytest.mark.parametrize(
    "settings",
    [
        pip_conf("quiet=1", "require-virtualenv=true"),
        pip_conf("user=true") + "ENV PIP_USER=0",
        pip_conf("user=true", "'[install]'", "user=false"),
        "ENV PYTHONPATH=/opt/lib: PIP_NO_CACHE_DIR=1",
    ],
    ids=["quiet", "PIP_USER", "section", "PYTHONPATH"],
)
def test_settings_with_which_pip_still_installs_pass(slim, settings):
    assert not notes_of(report_of(slim.derive(settings), status=0))


def test_an_empty_setting_that_git_takes_for_a_program_or_a_file_fails(slim):
    variables = slim.derive("ARG A\nENV GIT_SSH=$A GIT_EXTERNAL_DIFF=$A GIT_SSL_CAINFO=$A")
    expected = "GIT_SSH is empty.*GIT_EXTERNAL_DIFF is empty.*GIT_SSL_CAINFO is empty"
    assert "invalid key" not in require_failures(variables, {"git works": expected})["git works"]
    names = "core.sshCommand http.sslCert http.https://git.example.sslCAInfo"
    settings = slim.derive(f'RUN for name in {names}; do git config --system $name ""; done')
    expected = "sshCommand is empty.*sslCert is empty.*example.sslCAInfo is empty"
    require_failures(settings, {"git works": expected})


def test_an_empty_pinned_key_fails_and_a_variable_for_every_host_is_named_once(slim):
    settings = """
        RUN git config --system http.pinnedPubkey "" && \
            git config --system http.https://git.example.pinnedPubkey ""
        ENV GIT_SSL_CERT=""
    """
    expected = {"git works": "example.pinnedPubkey is empty.*http.pinnedPubkey is empty"}
    failed = require_failures(slim.derive(settings), expected)
    assert failed["git works"].count("GIT_SSL_CERT is empty") == 1


def test_a_setting_that_git_refuses_for_one_address_fails(slim):
    settings = """
        RUN git config --system http.https://git.example.sslBackend schannel && \\
            git config --system 'http.https://*.team.example/.sslVerify' flase
    """
    expected = (
        r"flase.*cannot use https://\*.team.example/.*schannel.*cannot use https://git.example"
    )
    require_failures(slim.derive(settings), {"git works": expected})


def test_a_setting_that_makes_git_ask_for_a_password_passes(slim):
    settings = """
        RUN git config --system http.https://a.example.sslCert '~/client.pem' && \\
            git config --system http.https://a.example.sslCertPasswordProtected true && \\
            git config --system http.https://b.example.proactiveAuth basic && \\
            git config --system credential.helper store && \\
            git config --system credential.interactive false
        ENV HTTPS_PROXY=http://builder@proxy.example:3128
    """
    notes = notes_of(report_of(slim.derive(settings), status=0))
    require_matches(notes, {"git works": "client.pem", "variables": "HTTPS_PROXY"})


def test_an_empty_setting_that_git_ignores_passes(slim):
    settings = """
        ENV GIT_SSH="" GIT_ASKPASS="" GIT_SSL_CAPATH="" SSL_CERT_FILE="" CURL_CA_BUNDLE=""
        RUN git config --system core.sshCommand "" && git config --system --add core.sshCommand ssh
    """
    assert not notes_of(report_of(slim.derive(settings), status=0))


def test_a_rule_for_a_protocol_and_a_ca_file_for_one_host_or_agent_are_checked(slim):
    settings = """
        RUN git config --system protocol.file.allow true && echo DER >/etc/ca.cer
        RUN git config --system http.https://git.example/.sslCAInfo /etc/ca.cer
        ENV CODEX_CA_CERTIFICATE=/etc/ca.cer
    """
    expected = {
        "git works": "protocol.file.allow is true.*git.example/.sslCAInfo names .* not a readable",
        "ca-certificates works": "CODEX_CA_CERTIFICATE names .* not a readable PEM file",
    }
    require_failures(slim.derive(settings), expected)


def test_a_missing_client_certificate_gets_a_note_and_an_unused_ca_file_passes(slim):
    settings = """
        RUN git config --system http.sslCert /etc/team/client.pem
        RUN git config --system protocol.https.allow Never
        ENV GIT_SSL_NO_VERIFY=1 GIT_SSL_CAINFO="" GIT_SSL_KEY=/etc/team/client.key
    """
    expected = {"git works": "keeps git from using https.*team/client.pem.*team/client.key"}
    require_matches(notes_of(report_of(slim.derive(settings), status=0)), expected)


def test_an_empty_editor_and_deleted_time_zones_get_a_note(slim):
    image = slim.derive('ENV EDITOR=""\nRUN rm -r /usr/share/zoneinfo')
    expected = {"editor works": "git's editor is empty$", "packages": "/usr/share/zoneinfo/"}
    require_matches(notes_of(report_of(image, status=0)), expected)


def test_settings_that_hide_files_from_rg_or_stop_nano_or_a_push_get_a_note(slim):
    settings = """
        RUN echo "--glob='!node_modules'" >/etc/rgrc && echo 'set backupdir ~/old' >>/etc/nanorc
        RUN git config --system push.gpgSign yes && git config --system merge.verifySignatures on
        ENV RIPGREP_CONFIG_PATH=/etc/rgrc
    """
    expected = {
        "git works": "push.gpgSign is set.*merge.verifySignatures is set",
        "rg works": "rg skips an ordinary file",
        "editor works": "nano stops at its start: Invalid backup directory",
    }
    require_matches(notes_of(report_of(slim.derive(settings), status=0)), expected)


def test_settings_with_which_rg_and_nano_and_a_push_still_work_get_no_note(slim):
    settings = """
        RUN printf '%s\\n' '--glob=!node_modules' --json --type-not=js >/etc/rgrc
        RUN printf '%s\\n' 'set backupdir /tmp' 'set misspelt' >>/etc/nanorc
        RUN git config --system push.gpgSign if-asked
        ENV RIPGREP_CONFIG_PATH=/etc/rgrc
    """
    assert not notes_of(report_of(slim.derive(settings), status=0))


def test_a_deleted_perl_module_gets_a_note(slim):
    notes = notes_of(report_of(slim.derive("RUN rm /usr/share/perl/*.*.*/Text/Wrap.pm"), status=0))
    require_matches(notes, {"packages": "/Text/Wrap.pm"})


def test_a_checkout_hook_and_the_settings_of_gits_transports_are_tried(slim):
    settings = 'ENV GIT_ALLOW_PROTOCOL=https,ssh GIT_SSH_COMMAND="ssh -o BatchMode=ture"'
    image = slim.derive(settings + git_hook("post-checkout", "direnv allow ."))
    require_failures(image, {"git works": "must have colons.*ssh refuses.*ture.*direnv"})


def test_a_transport_that_git_may_not_use_or_whose_settings_are_missing_gets_a_note(slim):
    image = slim.derive('ENV GIT_ALLOW_PROTOCOL=file GIT_SSH_COMMAND="ssh -F /mounted/config"')
    expected = {"git works": "keeps git from using https.*/mounted/config: No such file"}
    require_matches(notes_of(report_of(image, status=0)), expected)


def test_a_closed_home_gets_a_note_since_it_would_hide_a_repository_below_it(slim):
    settings = """
        RUN /usr/sbin/useradd -m runner && mkdir /home/open
        ENV GIT_SSH_COMMAND="ssh -i /mounted/key -o StrictHostKeyChecking=accept-new"
    """
    notes = notes_of(report_of(slim.derive(settings), status=0))
    require_matches(notes, {"folders": "`chmod o[+]x`.* below /home/runner$"})


def test_settings_that_verify_overrides_or_that_have_no_effect_get_a_note(slim):
    settings = r"""
        ENV NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt OPENAI_API_KEY_FILE=/run/key
        ENV PIP_NO_INDEX=1 PIP_REQUIRE_HASHES=true NPM_CONFIG_BIN_LINKS=false NPM_CONFIG_OFFLINE=1
        ENV TOOL_OPTIONS="--cache=/root/cache" NODE_ENV=production TZ=Europe/Berln
        ENV NPM_CONFIG_CAFILE=/etc/ssl/certs/ca-certificates.crt
        RUN echo export PIP_CERT=/etc/ssl/certs/ca-certificates.crt >/etc/profile.d/ca.sh
        RUN ln -s /mounted/later /usr/local/bin/later && install -m 600 /dev/null /etc/ssh/key
        RUN printf 'IdentityFile /etc/ssh/key\nRemoteCommand cd /root/app' \
            >/etc/ssh/ssh_config.d/more.conf
        RUN install -D -m 600 /dev/null /usr/local/etc/npmrc && install -m 700 /bin/ls /opt/tool
        ENV NPM_CONFIG_OMIT=optional PIP_NO_DEPS=1 LESS=--no-mouse
        RUN printf 'Host git.example\n ProxyCommand nc' >/etc/ssh/ssh_config.d/team.conf
        RUN git config --system diff.secrets.textconv 'sops -d'
    """
    hooks = git_hook("commit-msg", ". /etc/team.env") + git_hook("pre-push", "PATH=bin; lint")
    notes = notes_of(report_of(slim.derive(settings + hooks), status=0))
    expected = {
        "tools": "/usr/local/bin/later links to a file that the image lacks",
        "keys": "no container starts without the file that OPENAI_API_KEY_FILE names",
        "less works": "less says: There is no no-mouse option",
        "pip3 works": "no-deps leaves out.*no-index keeps.*require-hashes makes",
        "npm works": "cafile is set.*bin-links is off.*offline is on.*omit is optional",
        "variables": "NODE_ENV is.*NODE_EXTRA_CA_CERTS is set.*PIP_CERT is.*TOOL_OPTIONS names"
        ".*TZ names a time zone",
        "settings are readable": "cannot read /etc/ssh/key, /opt/tool, /usr/local/etc/npmrc, which",
        "ssh works": "IdentityFile, /etc/ssh/key.*ProxyCommand, nc, is not in the image",
        "git works": "textconv, sops, is not in the image.*refuses.*/etc/team.env.*lint",
    }
    require_matches(notes, expected)


def test_git_settings_that_hold_only_in_the_workspace_are_tried_there(slim):
    settings = """
        RUN git config --system includeIf.gitdir:/workspace/.path /etc/gitconfig-work
        RUN git config --file /etc/gitconfig-work {}
    """
    broken = slim.derive(settings.format("diff.external difft"))
    require_failures(broken, {"git works": "diff.external runs difft, which the image lacks"})
    assert not notes_of(report_of(slim.derive(settings.format("pull.rebase true")), status=0))


def test_a_cache_outside_the_home_and_omitted_dev_dependencies_get_a_note(slim):
    settings = """
        RUN install -d -m 1777 /var/cache/team
        ENV NPM_CONFIG_CACHE=/var/cache/team NPM_CONFIG_OMIT=dev
    """
    assert notes_of(report_of(slim.derive(settings), status=0)) == {
        "--read-only": "note: what writes to /var/cache/team needs a mount there",
        "npm works": "note: npm's omit is dev, so it installs no project's devDependencies",
    }


def test_an_npm_that_installs_from_no_folder_passes_with_a_note(slim):
    notes = notes_of(report_of(slim.derive("ENV NPM_CONFIG_ALLOW_DIRECTORY=none"), status=0))
    require_matches(notes, {"npm works": "allow-directory is none"})


def test_a_tool_whose_install_script_did_not_run_fails_and_names_the_key(tmp_path):
    spec = "agents: []\ntools: [{{npm: bun@1.5.0, bin: bun, install_scripts: [{}]}}]"
    image = build_image(tmp_path, spec.format(""), "imagekit-test:once")
    require_failures(image, {"tool bun": "under `install_scripts`.*postinstall script was not run"})
    image = build_image(tmp_path, spec.format("bun"), "imagekit-test:once")
    assert not notes_of(report_of(image, status=0))


def test_hidden_programs_deleted_files_and_paths_that_only_some_uses_have_get_a_note(slim):
    settings = r"""
        RUN cd /usr/local/bin && cp /bin/true fmt && cp /bin/true lint && ln -s /usr/bin/env env
        RUN rm /usr/lib/python3*/venv/scripts/common/activate
        RUN find /usr/lib/node_modules -name '*.md' -delete
        RUN git config --system blame.ignoreRevsFile .revs
        RUN git config --system safe.directory '/*'
        RUN printf '[global]\ncache-dir=/run/lock/pip' >/etc/pip.conf
        ENV CLAUDE_CODE_TMPDIR=/var/tmp
        RUN truncate --size=-1 /etc/ssl/certs/ca-certificates.crt
    """
    notes = notes_of(report_of(slim.derive(settings), status=0))
    expected = {
        "tools": "hides Debian's fmt$",
        "packages": "were deleted, such as /usr/lib/python3[.0-9]*/venv/scripts/common/activate$",
        "git works": "trusts every folder.*lacks blame.ignoreRevsFile, .revs",
        "--read-only": "what writes to /run/lock, /var/tmp needs a mount",
    }
    require_matches(notes, expected)


def test_a_file_capability_and_changed_ids_fail_with_their_cause(slim):
    # As `setcap cap_net_bind_service=+ep` writes it.
    capability = "bytes.fromhex('01000002' '00040000') + bytes(12)"
    settings = f"""
        RUN python3 -c "import os; os.setxattr('/usr/bin/jq', 'security.capability', {capability})"
        RUN /usr/sbin/usermod -u 1500 agent
        ENV PIP_PYTHON=/usr/bin/python3
    """
    failed = failures(slim.derive(settings))
    assert "a capability from `setcap`" in failed["jq works"]
    assert "set with PUID and PGID, not usermod" in failed["user"]
    assert ":env:.python keeps pip from installing into a venv" in failed["pip3 works"]

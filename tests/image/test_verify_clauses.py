"""Every clause of `verify` can fail, with a message that names the cause.

A run of verify takes seconds, so damages that do not hide each other share an image.
"""

import json
import re
from functools import cache

import pytest

from imagekit import contract
from tests.support.commands import ROOT
from tests.support.containers import Containers
from tests.support.verifying import (
    CA_STORE,
    KIT,
    NEW_CA,
    failures,
    hollow,
    report_of,
)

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
# test_verify_*.py, test_app.py, test_team.py and test_gateway_image.py break the others.
BROKEN_ELSEWHERE = {"layers", "hooks", "agent {agent}", "turn {agent}", "app", "gateway relay"}
BROKEN_ELSEWHERE |= {"variables", "agents' settings", "restart", "in a repository"}
BROKEN_ELSEWHERE |= {"a used home", "a start with keys"}
BROKEN_ELSEWHERE |= {"aliases", "settings are readable", "everyday commands", "manifest"}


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

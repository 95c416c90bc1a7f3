"""A team's own image: tools, downloads, copies, set-up steps and checks."""

import json
import os
import re
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from imagekit import contract
from imagekit.lock.format import read_lock
from tests.support.commands import build_image, docker, imagekit, layers, write_script
from tests.support.containers import HOME, Containers
from tests.support.downloads import HOST_NETWORK, script, serve_folder, write_tar
from tests.support.launching import host_that_runs

TAG = "imagekit-test:team"
BYTES = b"\xef\xbb\xbf{{ 1 + 1 }} $HOME\r\n\x00\xff"
ODD_NAME = "a \"b\" $c 'd' *\né"
TEXT = "<<EOF \"q\" 'r' $HOME `id` \\ {{ x }} # é"
SPEC = """
agents:
  - name: moo
    pypi: cowsay==6.1
    bin: cowsay
    with: [Six==1.16.0]
    keys: [MOO_API_KEY]
    state: ~/.moo/
  - {name: versions, npm: semver@7.7.2, with: [is-number@7.0.0]}
  - {name: fetched, url: ADDRESS/agent.zip}
tools:
  - {npm: cowsay@1.5.0}
  - {pypi: tabulate==0.9.0}
  - {name: go, url: ADDRESS/go.tar.gz, version: 1.2.3}
  - {name: bare, url: {amd64: ADDRESS/bare-1.0, arm64: ADDRESS/bare-1.0}}
copy:
  - {from: files, to: /etc/team}
  - {from: files/run.sh, to: /bin/}
  - {data: "{{ kept }}\\n", to: /var/tmp/data, mode: "640"}
files:
  - {name: wrap, runnable: true, data: "#!/bin/sh\\necho wrapped >&2\\nexec \\"$@\\""}
hooks:
  wrap: ["{{ Env.File.wrap }}"]
"""
STEPS = f"""
setup:
  - apt-get update -qq
  - apt-get install -y -qq --no-install-recommends tree && useradd --system made-in-setup
  - |
    cat >/etc/from-setup <<'END'
    {TEXT}
    END
    bare >>/etc/from-setup
    as-agent sh -c 'mktemp && touch made ~/dropped'
checks:
  - id -un >who && tree --version
  - test "$(cat who)" = agent
"""


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    write_script(folder / "files/run.sh", script("copied"))
    (folder / "files/empty").mkdir()
    (folder / "files" / ODD_NAME).write_bytes(BYTES)
    (folder / "files/inside").symlink_to("run.sh")
    (folder / "beside").write_text("followed")
    (folder / "files/outside").symlink_to("../beside")
    served = folder / "served"
    with serve_folder(served) as address:
        go = {f"go/{name}": script(name) for name in ("bin/go", "bin/gofmt", "src/make.bash")}
        write_tar(served / "go.tar.gz", go)
        (served / "bare-1.0").write_text(script("bare tool"))
        with zipfile.ZipFile(served / "agent.zip", "w") as archive:
            archive.writestr("agent-1.0/fetched", script("fetched as $(id -un)"))
        plain = SPEC.replace("ADDRESS", address)
        build_image(folder, plain + STEPS, TAG, *HOST_NETWORK)
        yield SimpleNamespace(folder=folder, served=served, plain=plain, spec=plain + STEPS)
    docker("image", "rm", TAG)


@pytest.fixture
def image(team, containers_of):
    return containers_of(TAG)


@pytest.fixture
def project(team, tmp_path):
    """A copy of the built project, to change."""
    ignore = shutil.ignore_patterns("rendered", "served")
    return shutil.copytree(team.folder, tmp_path / "project", symlinks=True, ignore=ignore)


def test_tools_have_all_their_commands_and_no_wrap_hook(image):
    script = (
        "cowsay a; cowthink b; echo c d | tabulate -f plain; go; gofmt; bare; ls /usr/local/bin"
    )
    result = image.run(command=["sh", "-ec", script])
    assert "< a >" in result.stdout
    assert "( b )" in result.stdout
    assert "c  d\nbin/go\nbin/gofmt\nbare tool\n" in result.stdout
    assert "make.bash" not in result.stdout
    assert result.stderr == ""


def test_a_downloaded_agent_has_a_launcher_and_the_hook(image):
    result = docker("exec", image.start(), "fetched")
    assert (result.stdout, result.stderr) == ("fetched as agent\n", "wrapped\n")


def test_with_adds_packages_to_an_agents_environment(image):
    script = """
        cd /usr/local/lib/agents
        moo/venv/bin/python -c 'import six; print(six.__version__)'
        cd versions/node_modules/semver && node -p 'require("is-number/package.json").version'
    """
    assert image.sh(script).split() == ["1.16.0", "7.0.0"]


@pytest.mark.slow
def test_a_custom_agents_keys_and_state_work_as_a_catalogue_agents(image, team, tmp_path):
    host = host_that_runs(image, tmp_path)
    write_script(host.home / ".moo/key", "dummy-moo\n")
    options = ("--host-state=moo", f"--env=MOO_API_KEY_FILE={HOME}/.moo/key")
    assert host.launch(*options, "printenv", "MOO_API_KEY").stdout == "dummy-moo\n"
    assert "~/.moo" in (team.folder / "rendered/compose/host-state/compose.yaml").read_text()
    report = imagekit("doctor", "--image", TAG).stdout
    assert "moo: has no key, and no login in ~/.moo." in report
    assert "one of: MOO_API_KEY" in report


def test_copies_arrive_byte_for_byte_and_leave_the_oss_folders_as_they_are(image):
    script = """
        cd /etc/team
        od -An -v -tx1 "$NAME" | tr -d ' \\n'; echo
        readlink inside; cat outside; echo; test -d empty; run.sh
        stat -c '%a %u' run.sh "$NAME" /var/tmp/data /var/tmp; readlink /bin
    """
    assert image.sh(script, f"-e=NAME={ODD_NAME}").splitlines() == [
        *(BYTES.hex(), "run.sh", "followed", "copied"),
        *("755 0", "644 0", "640 0", "1777 0", "usr/bin"),
    ]
    assert image.sh_as_root("cat /var/tmp/data") == "{{ kept }}"


def test_setup_runs_as_root_with_its_text_unchanged_and_leaves_no_trace_of_the_build(image):
    assert image.sh("cat /etc/from-setup; id -un made-in-setup").splitlines() == [
        *(TEXT, "bare tool", "made-in-setup")
    ]
    assert image.sh_as_root("ls -d /build /tmp/* /run/secrets/* 2>/dev/null || true") == ""


def test_verify_starts_each_command_and_runs_the_checks_in_order(team):
    report = json.loads(imagekit("verify", TAG, "--json").stdout)
    details = {row["name"]: row["detail"] for row in report["clauses"]}
    assert details["tool cowsay"] == "1.5.0: cowsay, cowthink"
    assert details["tool go"] == "1.2.3: go, gofmt"
    assert details["check 2"] == 'test "$(cat who)" = agent'
    assert report["agents"]["fetched"] == {"status": "started", "reason": "it is a custom agent"}


@pytest.mark.slow
def test_a_tool_that_prints_neither_version_nor_help_gets_a_note(image):
    damage = f"""
        RUN cd {contract.TOOLS_FOLDER}/go/bin && echo 'test "$1" = version' >>go \\
            && echo 'exit 1' >>gofmt
    """
    table = imagekit("verify", image.derive(damage)).stdout
    assert re.search(r"ok +tool go +note: .*--version and --help fail for gofmt\n", table)


@pytest.mark.slow
def test_a_broken_tool_and_a_failing_check_fail_verify(image):
    damage = f"""
        RUN cd {contract.TOOLS_FOLDER} && rm -r cowsay/node_modules/yargs tabulate/venv/lib
        RUN rm /usr/local/bin/gofmt && printf '#!/bin/sh\\necho no trees; exit 4' >/usr/bin/tree
    """
    table = imagekit("verify", image.derive(damage), status=1).stdout
    assert re.search(r"FAIL +tool cowsay +starting cowsay: .*Cannot find module", table)
    assert re.search(r"FAIL +tool tabulate +starting tabulate: .*ModuleNotFoundError", table)
    assert re.search(r"FAIL +tool go +gofmt: expected a link on PATH", table)
    assert re.search(
        r"FAIL +check 1 +id -un >who && tree --version\n.* status 4\.\n +no trees", table
    )


def test_inspect_lists_versions_licences_and_sizes(team):
    found = json.loads(imagekit("inspect", TAG, "--json").stdout)
    cowsay = found["tools"]["cowsay"]
    assert (cowsay["version"], cowsay["licence"]) == ("1.5.0", "MIT")
    assert cowsay["commands"] == ["cowsay", "cowthink"]
    assert 500_000 < cowsay["size"] < 5_000_000
    assert found["tools"]["tabulate"]["licence"] == "MIT License"
    assert found["agents"]["versions"]["licence"] == "ISC"
    assert re.search(r"^tool +go +1\.2\.3 +0\.0 MB +unknown", imagekit("inspect", TAG).stdout, re.M)


def test_the_lock_is_format_2_and_holds_no_address(team):
    text = (team.folder / "imagekit.lock").read_text()
    assert json.loads(text)["version"] == 2
    assert "127.0.0.1" not in text
    imagekit("lock", "--check", cwd=team.folder)


@pytest.mark.slow
def test_outdated_fails_only_for_what_the_spec_does_not_pin(project, team):
    before = (project / "imagekit.lock").read_bytes()
    table = imagekit("lock", "--outdated", cwd=project).stdout
    assert re.search(r"^cowsay +1\.5\.0 +1\.\S+ +pinned in the spec$", table, re.M)

    (project / "imagekit.yaml").write_text("agents: []\ntools: [{npm: cowsay}]")
    found = json.loads(imagekit("lock", "--outdated", "--json", cwd=project, status=1).stdout)
    assert [row["name"] for row in found["entries"] if row["behind"]] == ["cowsay"]
    assert (project / "imagekit.lock").read_bytes() == before


def test_a_changed_file_rebuilds_no_agent_and_no_tool_and_a_new_check_no_step(project, team):
    old = layers(TAG)
    (project / "imagekit.yaml").write_text(f"{team.spec}  - true\n")
    log = imagekit("build", f"--tag={TAG}-changed", *HOST_NETWORK, cwd=project).stderr
    assert layers(f"{TAG}-changed")[:-1] == old[:-1]
    assert re.findall(r"^(\S+): \S+: done", log, re.M) == ["manifest"]

    (project / "imagekit.yaml").write_text(team.plain.replace("kept", "changed"))
    log = imagekit("build", f"--tag={TAG}-changed", *HOST_NETWORK, cwd=project).stderr
    assert set(re.findall(r"^(\S+): \S+: done", log, re.M)) == {"copy-3", "kit"}
    # The last two are the third copy and the entrypoint.
    *kept, copied, _ = layers(f"{TAG}-changed")
    assert kept == old[: len(kept)]
    assert copied != old[len(kept)]
    docker("image", "rm", f"{TAG}-changed")


def failed_build(project, spec):
    (project / "imagekit.yaml").write_text(spec)
    return imagekit("build", f"--tag={TAG}-no", *HOST_NETWORK, cwd=project, status=1).stderr


def test_a_failing_step_shows_its_text_and_its_output(project):
    message = failed_build(project, "agents: []\nsetup: ['true', 'printf why; false | true']")
    assert "  why\nSetup step 2 exited with status 1: printf why; false | true\n" in message


@pytest.mark.slow
def test_two_commands_of_one_name_are_an_error_that_names_both(project):
    spec = "agents: []\ntools: [{npm: cowsay@1.5.0}, {name: snake, pypi: cowsay==6.1}]"
    message = failed_build(project, spec)
    assert "Both the tool cowsay and the tool snake have a command called cowsay" in message


@pytest.mark.slow
def test_a_changed_download_is_refused_until_it_is_upgraded_by_name(project, tmp_path):
    served = tmp_path / "served"
    with serve_folder(served) as address:
        app = f"app: {{url: {address}/one, command: [server], port: 8000}}"
        spec = f"agents: []\ntools: [{{name: one, url: {address}/one}}]\n{app}"
        (served / "one").write_text(script("first"))
        (project / "imagekit.yaml").write_text(spec)
        imagekit("lock", "--agents-only", *HOST_NETWORK, cwd=project)
        locked = read_lock(project / "imagekit.lock")
        assert locked.app.downloads == locked.tools["one"].downloads

        (served / "one").write_text(script("second"))
        assert "The download has changed" in failed_build(project, spec)
        upgrade = ("lock", "--agents-only", *HOST_NETWORK, "--upgrade")
        assert "nothing moved" in imagekit(*upgrade, cwd=project).stdout
        assert imagekit(*upgrade, "one", "app", cwd=project).stdout.count(" -> sha256:") == 2
        containers = Containers(build_image(project, spec, f"{TAG}-new", *HOST_NETWORK))
    assert containers.sh("one; server") == "second\nsecond"
    docker("image", "rm", containers.image)


@pytest.mark.parametrize(
    ("name", "message"),
    [("escape.tgz", "'../out' leads outside"), ("huge", "larger than the limit of 1000 MB")],
)
@pytest.mark.slow
def test_a_hostile_download_is_refused(project, tmp_path, name, message):
    with serve_folder(tmp_path / "served") as address:
        write_tar(tmp_path / "served/escape.tgz", {"../out": script("out")})
        (tmp_path / "served/huge").touch()
        os.truncate(tmp_path / "served/huge", 2_000_000_000)
        spec = f"agents: []\ntools: [{{name: one, url: {address}/{name}}}]"
        assert message in failed_build(project, spec)

import pytest

from imagekit.buildlog import BuildLog, run_build
from imagekit.engine import BuildRequest, Docker
from imagekit.errors import ImagekitError
from imagekit.site import Site

LOG = """\
#4 importing cache manifest from registry.invalid/cache
#4 ERROR: failed to configure registry cache importer: registry.invalid/cache: not found
#9 [agent-aider 3/3] RUN --mount=type=secret,id=ca bash /build/install-agent.sh
#8 [runtime 1/2] RUN --mount=type=secret,id=ca bash /build/install-packages.sh git
#8 0.100 imagekit: a line of another step
#8 DONE 1.5s
#9 0.200 a tool's own words
#9 0.300
#9 0.400 imagekit: The cause.
#9 0.400 imagekit: The next step.
#9 ERROR: process "/bin/sh -c bash /build/install-agent.sh" did not complete successfully
ERROR: failed to solve: exit code: 1
"""


def test_a_failure_shows_the_failed_step_alone_and_no_missing_cache():
    reported = []
    log = BuildLog(reported.append)
    for line in LOG.splitlines():
        log.read(line)
    assert reported == ["runtime: install-packages: done 1.5s"]
    assert str(log.failure()).splitlines() == [
        "The build failed at agent-aider: install-agent.",
        "  a tool's own words",
        "The cause.",
        "The next step.",
    ]


class FailsOnce(Docker):
    def __init__(self, *lines):
        super().__init__()
        self.scripts = [[r'printf "%s\n" "$@"; exit 1', "sh", *lines], ["true"]]

    def build_command(self, request):
        return ["sh", "-c", *self.scripts.pop(0)]


def test_an_export_is_tried_again_only_if_another_build_got_in_its_way(tmp_path):
    export, request = "#24 exporting to image", BuildRequest(tmp_path, Site())
    engine = FailsOnce(export, '#24 ERROR: image "docker.io/library/a:1": already exists')
    run_build(engine, request)
    assert engine.scripts == []
    with pytest.raises(ImagekitError, match="Free some disk space"):
        run_build(FailsOnce(export, "#24 ERROR: no space left on device"), request)


@pytest.mark.parametrize("start", ["ERROR: failed to solve:", "#7 ERROR:"])
@pytest.mark.parametrize(
    "cause",
    [
        "failed to get edge: inconsistent graph state",
        "no active sessions",
        "failed to get state for index 0 on [nodesource 1/1] RUN fetch-node",
    ],
)
def test_a_build_that_trips_over_anothers_steps_is_tried_again(tmp_path, start, cause):
    engine = FailsOnce(f"{start} {cause}")
    run_build(engine, BuildRequest(tmp_path, Site()))
    assert engine.scripts == []


def test_a_step_that_prints_the_words_of_a_clash_is_not_tried_again(tmp_path):
    engine = FailsOnce("#7 0.5 no active sessions", '#7 ERROR: process "sh" did not complete')
    with pytest.raises(ImagekitError, match="no active sessions"):
        run_build(engine, BuildRequest(tmp_path, Site()))


@pytest.mark.parametrize("network", [{}, {"IMAGEKIT_BUILD_NETWORK": "host"}], ids=["own", "host"])
def test_a_proxy_on_loopback_is_pointed_out_unless_the_build_has_the_hosts_network(
    tmp_path, network
):
    site = Site.from_environment({"HTTP_PROXY": "http://127.0.0.1:7890", **network})
    with pytest.raises(ImagekitError) as error:
        run_build(FailsOnce("E: Failed to fetch http://a.invalid/x"), BuildRequest(tmp_path, site))
    assert ("Set IMAGEKIT_BUILD_NETWORK=host" in error.value.next_step) == (not network)


def test_a_proxy_for_https_alone_is_pointed_out(tmp_path):
    site = Site.from_environment({"HTTPS_PROXY": "proxy.invalid:3128"})
    with pytest.raises(ImagekitError, match="Set HTTP_PROXY too"):
        run_build(FailsOnce("E: Failed to fetch http://a.invalid/x"), BuildRequest(tmp_path, site))


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        (
            "#1 [internal] waiting for connection\n#1 ERROR: context deadline exceeded",
            "The builder does not answer",
        ),
        ('ERROR: use `docker --context=far buildx` to switch to context "far"', "DOCKER_CONTEXT"),
    ],
)
def test_a_builder_that_cannot_be_used_says_the_next_step(tmp_path, output, advice):
    with pytest.raises(ImagekitError, match=advice):
        run_build(FailsOnce(*output.splitlines()), BuildRequest(tmp_path, Site()))


def test_an_error_line_of_a_step_that_succeeded_does_not_hide_the_failed_one():
    log = BuildLog(lambda _: None)
    for line in ["#3 0.100 ERROR: only a warning", "#3 DONE 1.0s", *LOG.splitlines()]:
        log.read(line)
    assert str(log.failure()).endswith("The cause.\nThe next step.")

from imagekit.buildlog import BuildLog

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

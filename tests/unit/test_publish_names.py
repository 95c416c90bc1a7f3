"""Repositories, tags and labels, from flags, variables and real git checkouts."""

from pathlib import Path

import pytest

from imagekit.errors import ImagekitError, InputError
from imagekit.project import Project
from imagekit.publish.git import web_address
from imagekit.publish.promote import Candidate, common_repository
from imagekit.publish.release import Release, move_tags_in_step
from tests.support.publishing import git, make_checkout

OCI = "org.opencontainers.image."
DIGEST = "sha256:" + "ab" * 32


def release(destination="registry.invalid/acme/agents", spec="", **options):
    Path("imagekit.yaml").write_text(spec)
    return Release.of(Project.load(), destination, **options)


@pytest.mark.parametrize(
    "remote",
    [
        "git@git.invalid:AcMe/agents.git",
        "git.invalid:AcMe/agents",
        "ssh://git@git.invalid:2222/AcMe/agents.git",
        "https://git.invalid/AcMe/agents/",
        "https://dummy-token@git.invalid/AcMe/agents.git",
        "https://me:dummy@pass@git.invalid/AcMe/agents.git?token=dummy",
    ],
)
def test_a_remote_gives_its_page_without_credentials(remote):
    assert web_address(remote) == "https://git.invalid/AcMe/agents"


@pytest.mark.parametrize(
    "remote", ["/srv/agents.git", "../agents", "file:///srv/a", "https://me:12/34@git.invalid/a/b"]
)
def test_a_folder_or_an_unclear_remote_gives_no_page(remote):
    assert web_address(remote) is None


def test_the_owner_is_the_flags_then_the_variables_then_the_remotes(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="--owner"):
        release("ghcr")
    make_checkout(tmp_path, "git@git.invalid:FromRemote/agents.git")
    assert release("ghcr").repository == "ghcr.io/fromremote/agent-runtime"
    monkeypatch.setenv("GITHUB_REPOSITORY_OWNER", "FromVariable")
    assert release("ghcr").repository == "ghcr.io/fromvariable/agent-runtime"
    assert release("ghcr", "name: x", owner="FromFlag").repository == "ghcr.io/fromflag/x"


@pytest.mark.parametrize(
    ("typed", "repository"),
    [("localhost:5000/Agents", "localhost:5000/agents"), ("acme/agents", "docker.io/acme/agents")],
)
def test_a_repository_gets_its_host_and_lower_case(typed, repository):
    assert release(typed).repository == repository


@pytest.mark.parametrize(
    ("destination", "options", "cause"),
    [
        ("gchr", {}, "not a repository"),
        ("", {}, "not a repository"),
        ("https://r.invalid/a", {}, "not a repository"),
        ("r.invalid/a:1.0", {}, "no tag"),
        ("r.invalid/a", {"owner": "acme"}, "ghcr` only"),
        ("ghcr", {"owner": "a/b"}, "not a user"),
        ("r.invalid/a", {"tags": ["a:1"]}, "not a bare tag"),
        ("r.invalid/a", {"tags": ["candidate-1"]}, "verified uploads"),
        ("r.invalid/a", {"tags": ["1"], "candidate_only": True}, "moves no tag"),
    ],
)
def test_bad_names_are_refused(destination, options, cause):
    with pytest.raises(InputError, match=cause):
        release(destination, **options)


@pytest.mark.parametrize("host", ["https://r.invalid", "r.invalid/path", "registry"])
def test_a_ghcr_host_that_is_no_host_is_refused(monkeypatch, host):
    monkeypatch.setenv("IMAGEKIT_GHCR_HOST", host)
    with pytest.raises(InputError, match="IMAGEKIT_GHCR_HOST"):
        release("ghcr", owner="acme")


@pytest.mark.parametrize(
    ("git_tags", "tags"),
    [
        (["v1.2.3"], "1.2.3 1.2 latest"),
        (["v1.2.3+build.5"], "1.2.3 1.2 latest"),
        (["v2.0.0-rc.1"], "2.0.0-rc.1"),
        (["v1.9.0", "v1.10.0-rc.1", "v1.10.0"], "1.10.0 1.10 latest"),
        (["nightly"], "sha-{short} edge"),
        ([], "sha-{short} edge"),
    ],
)
def test_default_tags_come_from_git(tmp_path, git_tags, tags):
    commit = make_checkout(tmp_path, tags=git_tags)
    assert release().tags == tags.format(short=commit[:7]).split()


def test_only_outside_git_is_the_default_latest(tmp_path):
    assert release().tags == ["latest"]
    git(tmp_path, "init")
    assert release().tags == ["edge"]
    (tmp_path / ".git/config").write_text("[damaged")
    with pytest.raises(ImagekitError, match="git"):
        release()


def test_latest_moves_last_and_each_tag_once():
    assert release(tags=["latest", "b", "a", "b"]).tags == ["b", "a", "latest"]


def test_a_tag_that_ends_up_elsewhere_stops_the_rest():
    digests = iter([DIGEST, "sha256:other"])
    with pytest.raises(ImagekitError, match=r"Moved: a\. Not tried: latest\."):
        release(tags=["a", "b", "latest"]).move_tags(DIGEST, lambda _: next(digests))


def test_the_specs_labels_win_over_derived_ones(tmp_path):
    make_checkout(tmp_path, "git@git.invalid:acme/agents.git")
    spec = f"agents: [claude, opencode]\nlabels: {{{OCI}source: 'https://ours.invalid'}}"
    labels = release(spec=spec).labels
    assert labels[f"{OCI}source"] == "https://ours.invalid"
    assert labels[f"{OCI}licenses"] == "LicenseRef-claude AND MIT"


@pytest.mark.parametrize("text", ["r.invalid/a", "r.invalid/a:latest", "r.invalid:5000/a", ""])
def test_promote_takes_only_a_candidate_tag_or_a_digest(text):
    with pytest.raises(InputError):
        Candidate.parse(text)


def test_candidates_must_share_a_repository():
    first = Candidate.parse("r.invalid:5000/A:candidate-1")
    assert common_repository([first, Candidate.parse(f"r.invalid:5000/a@{DIGEST}")])[-2:] == "/a"
    with pytest.raises(InputError, match="share a repository"):
        common_repository([first, Candidate.parse("r.invalid:5000/b:candidate-1")])


def test_each_tag_moves_right_after_its_gateways():
    agents, moved = release(tags=["1.0", "latest"]), []

    def move(reference):
        moved.append(reference)
        return DIGEST

    move_tags_in_step([(agents.of_gateway, DIGEST, move), (agents, DIGEST, move)])
    assert moved[0::2] == agents.of_gateway.references
    assert moved[1::2] == agents.references

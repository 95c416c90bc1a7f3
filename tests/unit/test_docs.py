"""The docs say what the catalogue and the code do."""

import re

import pytest

from imagekit import catalogue
from imagekit.catalogue.gateway import providers
from imagekit.catalogue.turn import read_turn
from imagekit.spec import parse_spec
from tests.support.commands import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code(words):
    return ", ".join(f"`{word}`" for word in words)


def catalogue_row(agent):
    source = {"npm": "npm", "pypi": "PyPI"}[agent.source]
    cells = [
        f"`{agent.name}`",
        f"{source} `{agent.package}`",
        agent.licence,
        "Yes" if agent.default else "No",
        "Proves it by a turn" if read_turn(agent) else "Only starts it",
    ]
    return f"| {' | '.join(cells)} |"


def credentials_row(agent):
    state = agent.state
    read_only = "Works" if state.works_read_only else "Refused"
    cells = [
        agent.name,
        code(agent.keys),
        f"`~/{state.credential_file}`",
        f"The {state.winner}",
        read_only,
    ]
    return f"| {' | '.join(cells)} |"


@pytest.mark.parametrize(
    ("page", "row"), [("spec", catalogue_row), ("authentication", credentials_row)]
)
def test_the_tables_of_agents_are_the_catalogues(page, row):
    rows = "\n".join(map(row, catalogue.agents().values()))
    assert f"---|\n{rows}\n\n" in (ROOT / f"docs/{page}.md").read_text(), f"The rows are:\n{rows}"


@pytest.mark.parametrize("agent", catalogue.agents().values(), ids=lambda agent: agent.name)
def test_the_contract_names_what_is_set_for_an_agent(agent):
    text = (ROOT / "docs/contract.md").read_text()
    rows = "\n".join(re.findall(rf"^\| {agent.name} \|.*", text, re.M))
    files = [path for path in agent.folder.glob("etc/**/*") if path.suffix in (".json", ".toml")]
    settings = [f"{name}={value}" for name, value in agent.defaults.items()]
    settings += [f"/{file.relative_to(agent.folder)}" for file in files]
    assert [setting for setting in settings if f"`{setting}`" not in rows] == []


def test_the_table_of_the_gateways_keys_is_the_catalogues():
    rows = "\n".join(
        f"| {code(each.keys)} | {code([each.url]) if each.url else None} | {code(each.variables)} |"
        for each in providers().values()
    )
    assert f"---|\n{rows}\n\n" in (ROOT / "docs/gateway.md").read_text(), f"The rows are:\n{rows}"


@pytest.mark.parametrize(
    ("page", "problem", "remedies"),
    [
        ("contract", "the uid has no name", ["kubectl exec -it POD -- as-agent bash"]),
        ("troubleshooting", "I have no name!", ["as-agent bash"]),
        ("troubleshooting", "cannot be used with root", ["PUID", "--allowedTools", "IS_SANDBOX=1"]),
        ("troubleshooting", "Failed to fetch", ["HTTP_PROXY", "HTTPS_PROXY"]),
        ("building", "apt fetches over http", ["needs `HTTP_PROXY`"]),
        ("publishing", "GHCR deletes package versions", ["can delete your release"]),
        ("publishing", "It carries no release tag", ["imagetools inspect"]),
    ],
)
def test_a_problem_that_the_kit_cannot_prevent_is_explained(page, problem, remedies):
    # Each row of a table counts as a paragraph.
    paragraphs = re.split(r"\n\n|\n(?=\|)", (ROOT / f"docs/{page}.md").read_text())
    text = "\n".join(paragraph for paragraph in paragraphs if problem in paragraph)
    assert [remedy for remedy in remedies if remedy not in text] == []


def test_a_public_repository_publishes_just_the_agents_that_allow_it():
    spec = parse_spec((ROOT / ".github/public/imagekit.yaml").read_bytes())
    allowed = [agent.name for agent in catalogue.default_agents().values() if agent.redistributable]
    assert [agent.name for agent in spec.agents] == allowed


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_stays_short():
    assert len(PAGES[0].read_text().splitlines()) <= 100


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text().partition("## Documentation")[2]
    listed = re.findall(r"\]\((docs/.*?)\)", table)
    assert sorted(ROOT / name for name in listed) == PAGES[1:]


@pytest.mark.parametrize("page", [PAGES[0], ROOT / "docs/spec.md"], ids=lambda page: page.name)
def test_the_example_spec_is_valid(page):
    [example] = re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    assert "llm" in [agent.name for agent in parse_spec(example.encode()).agents]

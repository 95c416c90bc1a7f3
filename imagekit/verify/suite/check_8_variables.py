"""The image's settings that a turn overrides, or whose harm would show only in later use.

No value is shown, since an address may hold a password.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

import pytest
from testinfra.host import Host

from imagekit import catalogue, contract
from imagekit.catalogue.turn import Turn, read_turn
from imagekit.verify.suite.failures import fail
from imagekit.verify.suite.subject import Subject

# Through a file, because a program that a profile starts would hold a pipe open.
_PRINT_BOTH = """file=$(mktemp --tmpdir=/tmp); /usr/bin/env -0
timeout --signal=KILL 60 bash -lic '/usr/bin/env -0 >"$0"' "$file" </dev/null >/dev/null 2>&1
cat "$file"; rm "$file"
"""
_NAMES_AN_ADDRESS = re.compile(r"\w+_(BASE_URL|API_BASE)")
# In TOML or in JSON with comments: a key and its text, another text, or a comment. Matching the
# last two keeps them from being taken for the first.
_SETTING = re.compile(
    r"""["']?(\w+)["']?\s*[=:]\s*["']([^"'\\\n]*)["']|"(?:\\.|[^"\\])*"|(?:#|//).*|/\*[\s\S]*?\*/"""
)
# A command's first word, or else a script that it runs, with the space before it.
_PROGRAM = re.compile(r"(?:^[\w/.+-]+| /[\w/.+-]+\.(?:py|sh|[cm]?js))(?= |$)")
_PRINT_MISSING = """for each; do case $each in
" "*) test -r $each ;;
*/*) test -x $each ;;
*) command -v $each >/dev/null ;;
esac || echo $each; done"""
# A setting that is turned off, in TOML or in JSON.
_TURNED_OFF = re.compile(r'(\w+)"?\s*[=:]\s*false')
# Tools and shells skip such a file without a word if they cannot read it.
_SETTINGS_FILES = (
    "/etc/{,xdg/pip/}pip.conf /usr/local/etc/npmrc /etc/{profile,profile.d,bash.bashrc}"
)
_ADDRESS_KEYS = ("base_url", "openai_base_url", "baseURL", "baseUrl")
# The ways in which opencode, gemini and qwen take a setting from a variable or a file.
_REFERENCE = re.compile(r"\{(env|file):|\$[{\w]")
_ADDRESS = re.compile(
    r"""(?ix) https?:// ([^\s/@]+@)? ([\w.-]+|\[[\da-f:.]+\]) (:\d{1,5})? (/[^\s"'$]*)?"""
)
# The entrypoint points each at its bundle, unless it is set.
_CA_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE"),
)
_KITS_BUNDLE = "/dev/shm/imagekit-"
_EXPECTED = "an address such as https://HOST/PATH"
_IN_ROOTS_HOME = re.compile(r"(^|[\s=:,])/root(/|$)")
_NOT_EXPANDED = re.compile(r"^~/|(^|[/:=])\$\{?[A-Z_]{3}")


@pytest.mark.clause("variables")
def check_the_images_variables_suit_its_agents(subject: Subject) -> str:
    entries = subject.as_agent("sh", "-c", _PRINT_BOTH).stdout.split("\0")
    notes: list[str] = []
    for name, _, value in sorted({entry.partition("=") for entry in entries}):
        if _is_a_providers_address(subject, name):
            _require_address(subject, name, value.strip())
        elif name.startswith(tuple(f"{agent.upper()}_" for agent in subject.manifest.agents)):
            _require_addresses_in(subject, name, value)
        notes += _doubts(subject, name, value) if value else ()
    return "; ".join(f"note: {note}" for note in dict.fromkeys(notes))


@pytest.mark.clause("agents' settings")
def check_the_agents_settings_files(subject: Subject, files: Host) -> str:
    folders = _settings_folders(subject)
    if not folders:
        pytest.skip("no agent has a turn")
    find = f"find {folders} -maxdepth 1 -type f -regex '.*[.]\\(toml\\|jsonc?\\)'"
    programs: set[str] = set()
    notes: list[str] = []
    for path in files.run("bash -c %s", find).stdout.splitlines():
        settings = files.file(path).content.decode(errors="replace")
        _require_addresses_in(subject, path, settings)
        programs.update(_programs_in(settings))
        notes += _unknown_choices(subject, path, settings)
        if not subject.is_from_first_release and (lost := _lost_defaults(subject, path, settings)):
            notes.append(f"note: {path} has lost the kit's {', '.join(lost)}")
    probe = ("sh", "-c", _PRINT_MISSING, "sh", *sorted(programs))
    if programs and (missing := subject.as_agent(*probe).stdout.split()):
        notes.append(f"note: a hook or server needs {', '.join(missing)}, which cannot be run")
    return "; ".join(notes)


@pytest.mark.clause("settings are readable")
def check_the_agent_user_can_read_the_settings(subject: Subject) -> str:
    find = f"find {_SETTINGS_FILES} {_settings_folders(subject)} ! -readable -print -prune"
    closed = ", ".join(dict.fromkeys(subject.as_agent("bash", "-c", find).stdout.splitlines()))
    if re.search(r"\.(toml|jsonc?)(,|$)", closed) and not subject.is_from_first_release:
        fail("the agents' settings", "files that the agent user can read", closed)
    # A team may keep another file for root alone, such as one with a mirror's password.
    return f"note: the agent user cannot read {closed}, which then has no effect" if closed else ""


def _settings_folders(subject: Subject) -> str:
    """For bash. They are such as /etc/codex and /etc/claude-code/managed-settings.d."""
    return " ".join(f"/etc/{name}{{,-*}}{{,/*.d}}" for name in _recipes(subject))


def _lost_defaults(subject: Subject, path: str, settings: str) -> list[str]:
    """What the kit's file at `path` turns off, and a team's file in its place does not mention."""
    shipped = (catalogue.agents()[name].folder / path.lstrip("/") for name in _recipes(subject))
    defaults = "".join(file.read_text() for file in shipped if file.is_file())
    return [name for name in _TURNED_OFF.findall(defaults) if name not in settings]


def _unknown_choices(subject: Subject, path: str, settings: str) -> Iterator[str]:
    """These are no failures, since a later version of the agent may know more."""
    for agent, turn in _recipes(subject).items():
        if not path.startswith(f"/etc/{agent}"):
            continue
        for name, value in _SETTING.findall(settings):
            if (known := turn.choices.get(name)) and value not in known:
                yield f"note: {agent} may refuse its {name}, which is none of {', '.join(known)}"


def _programs_in(settings: str) -> Iterator[str]:
    """Of hooks and MCP servers: the first word of each command, and the script that it runs."""
    for name, value in _SETTING.findall(settings):
        if name == "command":
            yield from _PROGRAM.findall(value)


def _recipes(subject: Subject) -> dict[str, Turn]:
    def read() -> dict[str, Turn]:
        baked = (a for a in catalogue.agents().values() if a.name in subject.manifest.agents)
        return {agent.name: turn for agent in baked if (turn := read_turn(agent))}

    return subject.once("recipes", read)


def _is_a_providers_address(subject: Subject, variable: str) -> bool:
    return bool(_NAMES_AN_ADDRESS.fullmatch(variable)) and any(
        fnmatchcase(variable, pattern)
        for turn in _recipes(subject).values()
        for provider in turn.providers.values()
        for pattern in (*turn.unset, *provider.env)
    )


def _require_address(subject: Subject, name: str, value: str) -> None:
    if value and not _ADDRESS.fullmatch(value):
        fail(name, _EXPECTED, "other text")
    for agent, turn in _recipes(subject).items():
        if not value and name in turn.never_empty:
            fail(name, f"{_EXPECTED}, or no such variable", f"an empty one, which {agent} refuses")


def _require_addresses_in(subject: Subject, place: str, settings: str) -> None:
    for name, value in _SETTING.findall(settings):
        is_address = name in _ADDRESS_KEYS or _is_a_providers_address(subject, name)
        if is_address and value and not _ADDRESS.fullmatch(value) and not _REFERENCE.search(value):
            fail(f"{name} in {place}", _EXPECTED, "other text")


def _doubts(subject: Subject, name: str, value: str) -> Iterator[str]:
    moved = [a.name for a in subject.manifest.credentials() if a.state and a.state.moved_by == name]
    if moved and not f"{value}/".startswith(f"{contract.HOME}/"):
        yield f"{name} is outside the home, whose volume then keeps no login of {moved[0]}"
    elif _IN_ROOTS_HOME.search(value):
        yield f"{name} names a path in /root, which the agent user cannot enter"
    elif name.upper() in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        yield f"every container uses the proxy in {name}, which was not tried"
    elif name == "CI" and value.lower() not in ("0", "false"):
        yield "CI is set, so an agent such as gemini offers no terminal UI"
    elif name in _CA_VARIABLES and not value.startswith(_KITS_BUNDLE):
        yield f"{name} is set, so a mounted CA does not reach the tools that read it"
    elif (name, value) == ("NODE_ENV", "production"):
        yield "NODE_ENV is production, so npm installs no project's devDependencies"
    elif (name, value) == ("TERM", "dumb"):
        yield "TERM is dumb, so agents and editors cannot draw on a terminal"
    elif _NOT_EXPANDED.search(value) and not name.startswith(("PS", "PROMPT_", "BASH_FUNC_")):
        yield f"{name} holds a ~ or a $NAME that no shell has expanded"

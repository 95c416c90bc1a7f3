"""The image's settings that a turn overrides, or whose harm would show only in later use.

No value is shown, since an address may hold a password.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

import pytest

from imagekit import catalogue, contract
from imagekit.verify.suite.addresses import (
    doubts_of_addresses_and_keys,
    is_a_providers_address,
    require_address,
)
from imagekit.verify.suite.failures import fail
from imagekit.verify.suite.programs import (
    doubts_of_included_files,
    doubts_of_servers_arguments,
    doubts_of_servers_paths,
    programs_in,
    unusable_among,
)
from imagekit.verify.suite.settings import (
    IS_SETTINGS,
    is_an_agents,
    may_be_a_template,
    readers_of,
    recipes_in,
    settings_files,
    settings_folders,
    variables_of,
)
from imagekit.verify.suite.shells import script
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.syntax import named_texts
from imagekit.verify.turn.variables import has_credential_header

_NAMES_A_KEY = re.compile(r"\w+_(KEY|TOKEN|AUTH_CONTENT)")
# A setting that is turned off, in TOML or in JSON.
_TURNED_OFF = re.compile(r'(\w+)"?\s*[=:]\s*false')
# Tools and shells silently skip such a file if they cannot read it.
_SETTINGS_FILES = (
    "/etc/{,xdg/pip/}pip.conf /usr/local/etc/npmrc /etc/{profile,profile.d,bash.bashrc}"
)
_FIND_OTHER_CLOSED_FILES = (
    *("find", "/etc", "/opt", "/usr/local", "-path", contract.AGENTS_FOLDER, "-prune", "-o"),
    *("!", "-type", "l", "!", "-readable", "-print", "-prune"),
)
# Debian's packages close these on purpose.
_FOR_ROOT_ALONE = re.compile(
    r"/etc/(g?shadow|\.pwd\.lock|security/|ssl/private|sudoers|ssh/ssh_host_|credstore|polkit)"
)
_MOST_SHOWN = 5
# The entrypoint points each at its bundle, unless it is set.
_CA_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE"),
)
_KITS_BUNDLE = "/dev/shm/imagekit-"
_IN_ROOTS_HOME = re.compile(r"(^|[\s=:,])/root(/|$)")
_TIME_ZONE = re.compile(r":?([A-Za-z]+/[\w/+-]+)")
_NOT_EXPANDED = re.compile(r"^~/|(^|[/:=]|: |Bearer )\$\{?[A-Z_]{3}")


@pytest.mark.clause("variables")
def check_the_images_variables_suit_its_agents(subject: Subject) -> str:
    notes: list[str] = []
    for name, value in variables_of(subject):
        if is_a_providers_address(subject, name):
            require_address(subject, name, value.strip())
        elif is_an_agents(subject, name):
            notes += doubts_of_addresses_and_keys(subject, name, value)
            notes += _doubtful_settings(subject, name, value)
            notes += _doubts_of_a_saved_file(subject, name, value)
        for agent, turn in recipes_in(subject).items():
            notes += (f"{agent} {note}" for note in turn.cautions_about_variable(name, value))
        notes += _doubts(subject, name, value) if value else ()
    return "; ".join(f"note: {note}" for note in dict.fromkeys(notes))


@pytest.mark.clause("agents' settings")
def check_the_agents_settings_files(subject: Subject) -> str:
    if not recipes_in(subject):
        pytest.skip("no agent has a turn")
    variables = (pair for pair in variables_of(subject) if is_an_agents(subject, pair[0]))
    programs = {program for name, value in variables for program in programs_in(value, name)}
    notes: list[str] = []
    for path, settings in settings_files(subject):
        doubts = doubts_of_addresses_and_keys(subject, path, settings)
        notes += (f"note: {doubt}" for doubt in doubts)
        notes += (f"note: {path} has {each}" for each in _mistakes_in(subject, path, settings))
        programs.update(programs_in(settings))
        notes += (f"note: {doubt}" for doubt in _doubtful_settings(subject, path, settings))
        if not subject.is_from_first_release and (lost := _lost_defaults(subject, path, settings)):
            notes.append(f"note: {path} has lost the kit's {', '.join(lost)}")
    if unusable := unusable_among(subject, programs):
        notes.append(f"note: a setting needs {', '.join(unusable)}, which cannot be run")
    return "; ".join(notes)


@pytest.mark.clause("settings are readable")
def check_the_agent_user_can_read_the_settings(subject: Subject) -> str:
    folders = settings_folders(recipes_in(subject))
    find = f"find {_SETTINGS_FILES} {folders} ! -readable -print -prune"
    closed = subject.as_agent("bash", "-c", find).stdout.splitlines()
    if any(map(IS_SETTINGS.search, closed)) and not subject.is_from_first_release:
        fail("the agents' settings", "files that the agent user can read", ", ".join(closed))
    if subject.is_customized:
        closed += subject.as_agent(*_FIND_OTHER_CLOSED_FILES).stdout.splitlines()
    # A team may keep another file for root alone, such as one with a mirror's password.
    names = sorted({path for path in closed if not _FOR_ROOT_ALONE.match(path)})
    shown = ", ".join(names[:_MOST_SHOWN]) + (" and more" if names[_MOST_SHOWN:] else "")
    return f"note: the agent user cannot read {shown}, which then has no effect" if names else ""


def _lost_defaults(subject: Subject, path: str, settings: str) -> list[str]:
    """What the kit's file at `path` turns off, and a team's file in its place does not mention."""
    shipped = (catalogue.agents()[name].folder / path.lstrip("/") for name in recipes_in(subject))
    defaults = "".join(file.read_text() for file in shipped if file.is_file())
    return [name for name in _TURNED_OFF.findall(defaults) if name not in settings]


def _mistakes_in(subject: Subject, path: str, settings: str) -> Iterator[str]:
    """It fails for one, and yields those that a hook may mend or an earlier release allowed."""
    for _, turn in readers_of(subject, path):
        for pattern, words in turn.mistakes.items():
            if found := re.search(pattern, settings):
                may_be_mended = may_be_a_template(subject, path, found[0])
                if not (may_be_mended or subject.is_from_first_release):
                    fail(path, "settings that take effect", found.expand(words))
                yield found.expand(words)


def _doubtful_settings(subject: Subject, place: str, settings: str) -> Iterator[str]:
    """Of a file or a variable. An unknown choice is no failure: a later version may know it."""
    yield from doubts_of_servers_arguments(place, settings)
    yield from doubts_of_servers_paths(subject, place, settings)
    yield from doubts_of_included_files(subject, place, settings)
    for agent, turn in readers_of(subject, place):
        yield from (f"{agent} {note}" for note in turn.cautions_about(settings))
        # A variable may itself be such a choice.
        for name, value in (*named_texts(settings), (place, settings)):
            if settings and (known := turn.choices.get(name)) and value not in known:
                yield f"{agent} may refuse its {name}, which is none of {', '.join(known)}"


def _doubts_of_a_saved_file(subject: Subject, name: str, path: str) -> Iterator[str]:
    """It is no failure, because the user may mount a folder there."""
    can_write = ("bash", "-c", script("work/checks.sh") + 'can_write_or_create "$0"', path)
    for agent, turn in readers_of(subject, name):
        is_saved = path.startswith("/") and any(fnmatchcase(name, each) for each in turn.saves_to)
        if is_saved and subject.as_agent(*can_write).returncode:
            yield f"{agent} saves the file in {name}, which the agent user cannot write"


def _holds_a_key(variable: str, value: str) -> bool:
    return has_credential_header(variable, value) or bool(_NAMES_A_KEY.fullmatch(variable))


def _is_unset(subject: Subject, variable: str) -> bool:
    """Whether a turn runs without it."""
    recipes = recipes_in(subject).values()
    return any(fnmatchcase(variable, pattern) for turn in recipes for pattern in turn.unset)


def _doubts(subject: Subject, name: str, value: str) -> Iterator[str]:
    states = {a.name: a.state for a in subject.manifest.credentials() if a.state}
    moved = [a for a, state in states.items() if state.is_moved({name: value}, contract.HOME)]
    if moved and not f"{value}/".startswith(f"{contract.HOME}/"):
        yield f"{name} is outside the home, whose volume then keeps no login of {moved[0]}"
    elif moved:
        yield f"{name} hides a login that is mounted at ~/{states[moved[0]].folder}"
    elif _holds_a_key(name, value) and name not in subject.keys and _is_unset(subject, name):
        yield f"{name} is set, and may outrank a user's key"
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
    elif name == "TZ" and _is_a_missing_time_zone(subject, value):
        yield "TZ names a time zone that the image lacks, so most programs use UTC"
    elif _NOT_EXPANDED.search(value) and not name.startswith(("PS", "PROMPT_", "BASH_FUNC_")):
        yield f"{name} holds a ~ or a $NAME that no shell has expanded"


def _is_a_missing_time_zone(subject: Subject, value: str) -> bool:
    zone = _TIME_ZONE.fullmatch(value)
    return bool(zone and not subject.files.file(f"/usr/share/zoneinfo/{zone[1]}").exists)

"""Where an image keeps its settings: in variables, and in its agents' files."""

import re
import shlex
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from testinfra.host import Host

from imagekit import catalogue, contract
from imagekit.catalogue.turn import Turn, read_turn
from imagekit.verify.suite.shells import shell_variables
from imagekit.verify.suite.subject import Subject
from imagekit.verify.suite.syntax import flattened, with_quotes

IS_SETTINGS = re.compile(r"\.(toml|jsonc?)$")
IS_YAML = re.compile(r"\.ya?ml$")
# The ways in which opencode, gemini, qwen and a shell take a setting from elsewhere.
REFERENCE = re.compile(r"\{(env|file):|\$[{(\w]|`")
# Another variable may name a project's file for the agent to read, as AIDER_READ does.
_NAMES_SETTINGS = re.compile(r"_(CONFIG|SETTINGS|DEFAULTS|ENV_FILE)")
# An agent loads such a file only if it is told to, or as part of a whole `.d` folder.
_IS_AN_EXAMPLE = re.compile(r"(?i)(?<!\.d)/[^/]*(example|sample|template)[^/]*$")
# What envsubst, sed or a template engine would replace: $URL, {{url}}, <url>, @URL@ or __URL__.
_PLACEHOLDER = re.compile(r"[${<`]|([@%]|__)\w+\1|(^|[/:])[A-Z_]{3,}($|[/:])")
# In these, a value needs no quotes.
_IS_PLAIN = re.compile(r"\.(env|ya?ml)$")


def variables_of(subject: Subject) -> list[tuple[str, str]]:
    """Those of a container's command, and those that a shell's start-up files add or change."""
    own = subject.once("variables", lambda: subject.as_agent("/usr/bin/env", "-0").stdout)
    entries = (entry.partition("=") for entry in (*own.split("\0"), *shell_variables(subject)))
    return sorted({(name, value) for name, _, value in entries})


def is_an_agents(subject: Subject, variable: str) -> bool:
    prefixes = tuple(f"{agent.upper()}_" for agent in subject.manifest.agents)
    is_a_choice = any(variable in turn.choices for turn in recipes_in(subject).values())
    return variable.startswith(prefixes) or is_a_choice


def recipes_in(subject: Subject) -> dict[str, Turn]:
    """By agent, for those of the image that have one."""

    def read() -> dict[str, Turn]:
        baked = (a for a in catalogue.agents().values() if a.name in subject.manifest.agents)
        return {agent.name: turn for agent in baked if (turn := read_turn(agent))}

    return subject.once("recipes", read)


def readers_of(subject: Subject, place: str) -> Iterator[tuple[str, Turn]]:
    """The agents that read the file or the variable `place`, with their recipes."""
    folder = place.rpartition("/")[0] or place
    names = [place, *(name for name, value in variables_of(subject) if value in (place, folder))]
    for agent, turn in recipes_in(subject).items():
        its_own = rf"/\.?{agent}[/.-]|^{agent.upper()}_"
        if place in turn.choices or any(re.search(its_own, name) for name in names):
            yield agent, turn


def is_never_expanded(subject: Subject, place: str, name: str, value: str) -> bool:
    """Whether `value` has a reference in a form that the reader of `place` takes for plain text."""
    if not REFERENCE.search(value):
        return False
    for _, turn in readers_of(subject, place):
        for pattern, form in turn.references.items():
            if fnmatchcase(place, pattern):
                return not (form and re.search(form, f"{name}={value}"))
    return False


def may_be_a_template(subject: Subject, place: str, text: str) -> bool:
    """Whether a hook may fill in `text`. What is in the home is a hook's result already."""
    has_hook = bool({"enter", "wrap"} & set(subject.manifest.hooks))
    return has_hook and not place.startswith(contract.HOME) and bool(_PLACEHOLDER.search(text))


def settings_folders(agents: Iterable[str]) -> str:
    """For bash. They are such as /etc/codex and /etc/claude-code/managed-settings.d."""
    return " ".join(f"/etc/{name}{{,-*}}{{,/*.d}}" for name in agents)


def settings_files(subject: Subject) -> Iterator[tuple[str, str]]:
    """The path and the text of each in the image, and of each that a hook puts in the home."""
    agents = recipes_in(subject)
    named = (
        shlex.quote(path)
        for name, path in variables_of(subject)
        if is_an_agents(subject, name) and _NAMES_SETTINGS.search(name)
        if path.startswith("/") and (_is_read(path) or name.endswith("_DIR"))
    )
    yield from _read(subject.files, " ".join([settings_folders(agents), *named]))
    if "enter" in subject.manifest.hooks:
        # For bash. They are such as ~/.codex, ~/.claude.json and ~/.config/opencode.
        places = [f"{contract.HOME}/.{{{a}{{,.json}},config/{a}}}" for a in agents]
        places += (f"{contract.HOME}/{file}" for t in agents.values() for file in t.home_files)
        # The turns write settings of their own into the home of the shared container.
        with subject.started() as container:
            yield from _read(subject.host(container), " ".join(places))


def _is_read(path: str) -> bool:
    return bool(IS_SETTINGS.search(path) or _IS_PLAIN.search(path))


def _read(host: Host, places: str) -> Iterator[tuple[str, str]]:
    found = host.run("bash -c %s", f"find -L {places} -maxdepth 1 -type f").stdout.splitlines()
    for path in filter(_is_read, dict.fromkeys(found)):
        if _IS_AN_EXAMPLE.search(path) and path not in places:
            continue
        text = host.file(path).content.decode("utf-8-sig", errors="replace")
        text = flattened(text) if IS_YAML.search(path) else text
        yield path, with_quotes(text) if _IS_PLAIN.search(path) else text

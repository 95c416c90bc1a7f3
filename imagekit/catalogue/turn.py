"""How to run one turn of an agent against a provider: the `turn.yaml` in the agent's folder.

Its texts are `string.Template`s, so a literal dollar sign is `$$`. They may use:

$url       the provider's address, with no path and no slash at the end
$key       the key
$prompt    the user's message
$scratch   an empty folder that lasts for the turn, apart from the working folder
$command   a shell command that writes $token into the file $file
$file      that file's name; it is in the working folder
$token     a random word that the agent can learn only from the provider
"""

import json
import re
from collections.abc import Mapping
from string import Template
from typing import Annotated, Literal, Self

import yaml
from pydantic import AfterValidator, Field, JsonValue, model_validator

from imagekit.catalogue import Agent
from imagekit.model import Model

PLACEHOLDERS = ("url", "key", "prompt", "scratch", "command", "file", "token")


def _check_placeholders(text: str) -> str:
    template = Template(text)
    if not template.is_valid() or not set(template.get_identifiers()) <= set(PLACEHOLDERS):
        raise ValueError(f"a $ must be doubled or start one of: {', '.join(PLACEHOLDERS)}")
    return text


Text = Annotated[str, AfterValidator(_check_placeholders)]


class Provider(Model):
    """How the agent uses one key variable."""

    protocol: Literal["anthropic", "openai-chat", "openai-responses", "gemini"]
    # These three point the agent at $url. A file's path is relative to the home, unless it starts
    # with $scratch. Prefer that where the agent can be told of the file.
    env: Mapping[str, Text] = {}
    arguments: tuple[Text, ...] = ()
    files: Mapping[Text, Text] = {}
    # Arguments that choose one of this provider's models.
    model: tuple[Text, ...] = ()


class ToolCall(Model):
    """A call of one of the agent's tools, by the name under which the agent offers it."""

    name: str
    # Text in place of a mapping is the input of a free-form tool, in `openai-responses`.
    arguments: Mapping[str, JsonValue] | str = {}

    @model_validator(mode="after")
    def _has_known_placeholders(self) -> Self:
        _check_placeholders(json.dumps(self.arguments))
        return self


class SettingsCheck(Model):
    """A command that loads the settings which a turn overrides, and whose faults it hides."""

    arguments: tuple[str, ...]
    # A regular expression for the agent's complaint. Only the matching text is shown, so it must
    # leave out a value that may be a secret.
    fault: str
    # Like the `complaints` of a turn, these get a note.
    complaints: tuple[str, ...] = ()
    # If any are given, the command runs only when one of these variables or files is there. `~` is
    # the home.
    only_with: tuple[str, ...] = ()
    # Whether a `wrap` hook or an alias is reason enough to run it, since they may name any file.
    when_wrapped: bool = False
    # The image's own variables outrank these.
    env: Mapping[str, str] = {}
    # Whether the `env` of every provider points the agent at the mock. That outranks the image's.
    gets_replies: bool = False
    # A regular expression for where the command is stopped. What follows does not count, since a
    # missing network, or a value that users give at run time, may have caused it.
    until: str | None = None


class Subcommand(Model):
    """A subcommand that needs no network, such as `login status`, to try through a team's hook."""

    arguments: tuple[str, ...]
    # A regular expression for what it prints, logged in or not. Its exit status is ignored.
    answer: str


class TerminalUI(Model):
    """How to start the agent's terminal UI, in place of a turn's `headless`, `env` and `files`."""

    # What the UI shows once it waits for a prompt.
    ready: str
    # If it shows that while it is still loading: texts of which it shows one afterwards.
    loaded: tuple[str, ...] = ()
    # Texts that mean it has crashed. They are for an agent that then waits for an answer.
    crashed: tuple[str, ...] = ()
    arguments: tuple[Text, ...] = ()
    env: Mapping[str, Text] = {}


class OwnRules(Model):
    """Another `headless` and `env`, for an agent whose turn outranks the image's permissions.

    With these, the image's own rules decide whether the agent may use its shell tool.
    """

    headless: tuple[Text, ...]
    env: Mapping[str, Text]
    # A regular expression for what the agent prints if a setting or a hook rules out `headless`.
    ruled_out: str | None = None


class Turn(Model):
    """The command is the agent's name, `headless`, then a provider's `arguments` and `model`."""

    # The oldest version of the agent with which this recipe has been seen to work.
    since: str
    # By key variable. `verify` uses the first.
    providers: Mapping[str, Provider] = Field(min_length=1)
    # Arguments that make the agent answer $prompt, use its tools without asking, and exit.
    headless: tuple[Text, ...]
    # Arguments that outrank a setting. While the turn fails after a request, it runs again with
    # one more of them added.
    later_tries: tuple[Text, ...] = ()
    # Variables and files that the turn needs, or that spare it retries, telemetry and network
    # look-ups. A provider's own outrank them.
    env: Mapping[str, Text] = {}
    files: Mapping[Text, Text] = {}
    # Variables that would choose another provider, address, model or credential; `*` is a
    # wildcard. The proxy variables and the keys of `providers` are always unset.
    unset: tuple[str, ...] = ()
    # Variables of `env` that hold a JSON object, each with the keys that choose a provider or a
    # model. The other keys of the image's own object stay during the turn.
    json_variables: Mapping[str, tuple[str, ...]] = {}
    settings_check: SettingsCheck | None = None
    own_rules: OwnRules | None = None
    subcommand: Subcommand | None = None
    # Settings files in the home, apart from ~/.NAME.json and those in ~/.NAME or ~/.config/NAME.
    home_files: tuple[str, ...] = ()
    # Files that a headless run silently skips, unless they are valid JSON and, if they have any
    # key, have those listed. `~` is the home.
    json_files: Mapping[str, tuple[str, ...]] = {}
    # What the agent prints in a turn when it goes on without a whole file of settings, which fails
    # the turn, and when it goes on without some of them, which gets a note. Each is a regular
    # expression. Only its groups are shown, so they must leave out a value that may be a secret.
    skipped_files: tuple[str, ...] = ()
    complaints: tuple[str, ...] = ()
    # Variables that name a file which the agent saves, though not in a turn; `*` is a wildcard.
    saves_to: tuple[str, ...] = ()
    # The known values of each setting that the turn overrides, in the agent's files or variables.
    choices: Mapping[str, tuple[str, ...]] = {}
    # Settings and arguments that work in a turn but not in every container: a regular expression
    # for each, with the words that follow the agent's name in the note of `verify`.
    cautions: Mapping[str, str] = {}
    # The same for the image's variables. Each expression is matched to the start of NAME=VALUE.
    variable_cautions: Mapping[str, str] = {}
    # What a turn does not show to be wrong in a settings file: a regular expression for each, with
    # what `verify` says that it found. That may use the expression's groups, as \1.
    mistakes: Mapping[str, str] = {}
    # How a setting may refer to a variable or a file: for each pattern of a settings file's path, a
    # regular expression to search NAME=VALUE with, or null if nothing is expanded there. The first
    # pattern that matches counts. In a file that none matches, any such form passes.
    references: Mapping[str, str | None] = {}
    # Those of `unset` that the agent takes for an address even when they are empty.
    never_empty: tuple[str, ...] = ()
    # The tool calls that the mock provider asks for, in order. One of them runs $command.
    calls: tuple[ToolCall, ...] = ()
    # For an agent without tool calls: a reply that makes it write $token into $file.
    edit: Text | None = None
    # Why an emulator may keep the tool call from working. If it does, the agent counts as started.
    emulator_fault: str | None = None
    ui: TerminalUI | None = None
    # For the tests: the content of the agent's credential file, with $key for the first provider.
    stored_login: Text | None = None

    @model_validator(mode="after")
    def _has_one_effect(self) -> Self:
        if bool(self.calls) == bool(self.edit):
            raise ValueError("give either `calls` or `edit`")
        return self

    @property
    def first_key(self) -> str:
        return next(iter(self.providers))

    def tries(self) -> list[Self]:
        added = (self.later_tries[:count] for count in range(len(self.later_tries) + 1))
        return [self.model_copy(update={"headless": (*self.headless, *more)}) for more in added]

    def wrapped(self) -> Self:
        """The recipe for an agent that starts through a `wrap` hook or an alias."""
        check = self.settings_check
        if not (check and check.when_wrapped):
            return self
        always = check.model_copy(update={"only_with": ()})
        return self.model_copy(update={"settings_check": always})

    def cautions_about(self, text: str) -> list[str]:
        return [note for pattern, note in self.cautions.items() if re.search(pattern, text)]

    def cautions_about_variable(self, name: str, value: str) -> list[str]:
        cautions = self.variable_cautions.items()
        return [note for pattern, note in cautions if re.match(pattern, f"{name}={value}")]


def read_turn(agent: Agent) -> Turn | None:
    """The agent's recipe, or None for an agent that cannot be pointed at another provider."""
    file = agent.folder / "turn.yaml"
    if not file.exists():
        return None
    return Turn.model_validate(yaml.load(file.read_bytes(), yaml.CSafeLoader))

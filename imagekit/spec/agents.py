"""An entry of the spec's `agents`."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from imagekit import catalogue, contract
from imagekit.errors import did_you_mean
from imagekit.model import Model
from imagekit.spec.text import checked, or_empty

NPM_NAME = r"(@[a-zA-Z0-9][\w.-]*/)?[a-zA-Z0-9][\w.-]*"
PYPI_NAME = r"[a-zA-Z0-9]([\w.-]*[a-zA-Z0-9])?"
VERSION = r"\d[a-zA-Z0-9.+!-]*"

# An agent's command goes to /usr/local/bin, where it would hide these.
_RESERVED = {"as-agent", "bash", "env", "node", "npm", "npx", "sh", "sleep", *contract.COMMANDS}

_check_version = checked(VERSION, "an exact version, such as 1.2.3. Leave it out for the newest")
_CommandName = Annotated[
    str, AfterValidator(checked(r"[a-z][a-z0-9_-]*", "a command name", lower=True))
]
_Executable = Annotated[str, AfterValidator(checked(r"\w[\w.-]*", "the name of an executable"))]
_NpmName = Annotated[str, AfterValidator(checked(NPM_NAME, "the name of an npm package"))]
_PypiName = Annotated[str, AfterValidator(checked(PYPI_NAME, "the name of a PyPI package"))]
_Version = Annotated[str, AfterValidator(lambda text: _check_version(text.removeprefix("v")))]


class AgentSpec(Model):
    """A catalogue agent (`claude`, `codex@0.177.3`), or a package from npm or PyPI."""

    name: _CommandName = Field(description="The command in the image.")
    npm: _NpmName | None = Field(None, description="Its npm package.")
    pypi: _PypiName | None = Field(None, description="Its PyPI package.")
    version: _Version | None = Field(None, description="An exact version.")
    bin: _Executable | None = Field(
        None, description="The package's executable, if it has several and none is called `name`."
    )
    install_scripts: Annotated[tuple[_NpmName, ...], or_empty(())] = Field(
        (), description="The packages whose install scripts may run."
    )

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            entry = {"name": entry}
        if not isinstance(entry, dict):
            return entry
        entry = dict(entry)
        for key in ("name", "npm", "pypi"):
            if isinstance(entry.get(key), str):
                entry[key], version = _split_version(entry[key])
                if version is not None and entry.setdefault("version", version) != version:
                    raise ValueError("two different versions are given.")
        name = entry.get("name")
        is_custom = "npm" in entry or "pypi" in entry
        if isinstance(name, str) and not is_custom and entry.keys() <= cls.model_fields.keys():
            entry["name"] = _catalogue_name(name)
        return entry

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.npm and self.pypi:
            raise ValueError("give `npm` or `pypi`, not both.")
        if self.name in _RESERVED:
            raise ValueError(f"the name '{self.name}' would hide a program that the image needs.")
        return self

    @property
    def known(self) -> catalogue.Agent | None:
        """Its catalogue entry. Another package under a catalogue name has none."""
        agent = catalogue.agents().get(self.name)
        if not agent or not (self.npm or self.pypi):
            return agent
        package = self.npm or project_name(self.package)
        return agent if (self.source, package) == (agent.source, agent.package) else None

    @property
    def source(self) -> catalogue.Source:
        if self.npm or self.pypi:
            return "npm" if self.npm else "pypi"
        return catalogue.agents()[self.name].source

    @property
    def package(self) -> str:
        return self.npm or self.pypi or catalogue.agents()[self.name].package


def project_name(name: str) -> str:
    """A PyPI name in its normal form."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _split_version(text: str) -> tuple[str, str | None]:
    """`codex@1.2`, `@scope/name@1.2` and `llm==1.2` as a name and a version."""
    for separator in ("==", "@"):
        name, _, version = text.strip().rpartition(separator)
        if name:
            return name, version
    return text, None


def _catalogue_name(word: str) -> str:
    if agent := catalogue.find(word):
        return agent.name
    raise ValueError(
        f"unknown agent {word[:80]!r}. {did_you_mean(word, catalogue.agents())}"
        " For another, write {name: NAME, npm: PACKAGE} or {name: NAME, pypi: PACKAGE}."
    )

"""How an agent authenticates: its key variables, and the folder that holds its login."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from imagekit.fields import checked
from imagekit.model import Model

_PART = r"\.?\w[\w.-]*"

VariableName = Annotated[
    str,
    AfterValidator(checked(r"[a-zA-Z_]\w*", "a variable name of letters, digits and underscores")),
]
# These paths name folders of the host to mount, so none may lead out of the home.
HomePath = Annotated[
    str, AfterValidator(checked(rf"{_PART}(/{_PART})*", "a path inside the home, such as .tool"))
]


class State(Model):
    """Where an agent keeps its login and settings. Paths are relative to the home."""

    folder: HomePath
    # None if it is not known which file in the folder holds the login.
    credential_file: HomePath | None = None
    # Which of the two the agent uses when it has both a key variable and the credential file.
    winner: Literal["key", "file"] = "key"
    works_read_only: bool = True
    # A second file, written by a browser login, which the agent then prefers to any key.
    browser_login: HomePath | None = None
    # The variable that tells the agent to use another folder.
    moved_by: VariableName | None = None
    # On macOS the login is in the Keychain. This command prints a token to pass instead.
    keychain_fix: str | None = None

    def is_moved(self, host: Mapping[str, str], home: str = "~") -> bool:
        """Whether one of the variables in `host` makes the agent use another folder."""
        # The variable names the folder or one of its parents, and is often set to its default.
        chosen = host.get(self.moved_by or "")
        usual = Path(home, self.folder).expanduser()
        return bool(chosen) and not usual.is_relative_to(chosen or "")


class Credentials(Model):
    """The keys and the state of one agent, from the catalogue, a spec or an image's manifest."""

    name: str
    # Key variables, in the order in which the agent prefers them.
    keys: tuple[VariableName, ...] = ()
    # Those of `keys` that hold a subscription's token. The others are billed by use.
    subscription_keys: tuple[VariableName, ...] = ()
    # Those of `keys` that the launcher passes on only if there is no stored login.
    fallback_keys: tuple[VariableName, ...] = ()
    state: State | None = None

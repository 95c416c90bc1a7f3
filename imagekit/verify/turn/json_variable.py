"""A variable that holds an agent's settings as JSON, and that both the image and the turn set.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

# Each pattern starts with this, which matches a whole string, so that nothing is changed in one.
_STRING = r'("(?:\\.|[^"\\])*")'


def merged(images: str, turns: str, overridden: Collection[str]) -> str:
    """The turn's settings, with those of the image whose top-level key is not `overridden`."""
    try:
        settings = dict(json.loads(_strict(images)))
    except (ValueError, TypeError):
        return turns  # Whether that is a fault is for the recipe's `settings_check` to say.
    kept = {key: value for key, value in settings.items() if key not in overridden}
    # All go or none, because one key may name what another defines.
    return turns if _needs_the_user(json.dumps(kept)) else json.dumps(kept | json.loads(turns))


def _strict(settings: str) -> str:
    """opencode allows comments, {env:NAME} without quotes, and trailing commas.

    `add_json` in templates/runtime/gateway.sh takes the same steps with jq. Change both together.
    """
    text = re.sub(_STRING + r"|//.*|/\*[\s\S]*?\*/", lambda found: found[1] or " ", settings)
    text = re.sub(
        _STRING + r"|\{env:([^}]+)}", lambda found: found[1] or os.environ.get(found[2], ""), text
    )
    return re.sub(_STRING + r"|,(?=\s*[\]}])", lambda found: found[1] or "", text)


def _needs_the_user(settings: str) -> bool:
    """Whether they refer to a file or a variable that the user has yet to mount or to set."""
    return not all(
        os.access(Path(name).expanduser(), os.R_OK) if kind == "file" else name in os.environ
        for kind, name in re.findall(r"\{(file|env):([^}]+)}", settings)
    )

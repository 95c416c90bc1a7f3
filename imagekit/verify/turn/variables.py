"""The image's variables that a turn removes, and gives back if a hook or an alias needs them.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import os
import re
from fnmatch import fnmatchcase

from imagekit.verify.turn.plan import Plan
from imagekit.verify.turn.wire_formats import CREDENTIAL_HEADERS

# A comma or a newline separates headers, depending on the agent.
_CREDENTIAL_HEADER = re.compile(rf"(?im)(^|,)\s*({'|'.join(CREDENTIAL_HEADERS)})\s*:")
_HOLDS_HEADERS = "_CUSTOM_HEADERS"


def has_credential_header(variable: str, value: str) -> bool:
    return variable.endswith(_HOLDS_HEADERS) and bool(_CREDENTIAL_HEADER.search(value))


def removed_variables(plan: Plan) -> dict[str, str]:
    """Extra headers choose no provider, so they stay unless one would replace the key."""
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if any(fnmatchcase(name, pattern) for pattern in plan.unset)
        and name not in (*plan.env, plan.key_variable)
        and (not name.endswith(_HOLDS_HEADERS) or has_credential_header(name, value))
    }


def more_variables(removed: dict[str, str], given: dict[str, str], output: str) -> dict[str, str]:
    """What to give the next try, after one with `given` printed `output` and failed.

    Each step is more likely than the one before to choose another provider.
    """
    # A shell names a variable that it lacks. An empty one is enough for `set -u`.
    if named := [name for name in removed if name in output and given.get(name) != removed[name]]:
        return given | {name: removed[name] if name in given else "" for name in named}
    # The mock accepts any model.
    with_models = given | {name: removed[name] for name in removed if name.endswith("_MODEL")}
    return removed if with_models == given else with_models

"""The image's variables that a turn removes, and gives back if a hook or an alias needs them.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import os
import re
from fnmatch import fnmatchcase

from imagekit.verify.turn.plan import Plan

# A variable of extra headers chooses no provider, so it stays unless it would replace the key.
_CREDENTIAL_HEADER = re.compile("authorization|api-key", re.IGNORECASE)


def removed_variables(plan: Plan) -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if any(fnmatchcase(name, pattern) for pattern in plan.unset)
        and name not in (*plan.env, plan.key_variable)
        and (not name.endswith("_CUSTOM_HEADERS") or _CREDENTIAL_HEADER.search(value))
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

"""Finds the faults in an agent's settings that its turn would override or skip.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import json
import os
import re
import threading
from pathlib import Path
from string import Template

from imagekit.verify.turn.mock_provider import Script, serving
from imagekit.verify.turn.plan import Plan
from imagekit.verify.turn.process import NO_RETRIES, run_agent
from imagekit.verify.turn.verdict import quotes


def try_settings(plan: Plan, root: Path) -> tuple[str | None, list[str]]:
    """Runs the agent without the turn's overrides. Returns its fault, and its lesser complaints."""
    check = plan.settings_check
    if not check or (check["only_with"] and not any(map(_is_there, check["only_with"]))):
        return None, []
    command, output = [plan.command[0], *check["arguments"]], root / "settings-output"
    # The recipe's variables spare it retries. Those that point at the mock are left out.
    env = {name: value for name, value in plan.env.items() if "$" not in value}
    env |= {plan.key_variable: "dummy", **check["env"], **os.environ, **NO_RETRIES}
    until = check["until"]
    stop = _event_for_match(output, until) if until else threading.Event()
    with serving(Script("Done."), lambda _: None) as url:
        env |= {name: Template(t).substitute(url=url) for name, t in check["addresses"].items()}
        run_agent(command, env, root, output, plan.time_limit, stop)
    said = output.read_text(errors="replace")
    if until:
        said = re.split(until, said)[0]
    faults = [found[0] for found in re.finditer(check["fault"], said)]
    if not faults:
        return None, quotes(check["complaints"], said)
    # The last match says most: a crash is announced first, and its traceback ends with the reason.
    return f"it refuses the image's settings: {' '.join(faults[-1].split())}", []


def _event_for_match(output: Path, pattern: str) -> threading.Event:
    """An event that is set once the text in `output` matches `pattern`."""
    event = threading.Event()

    def watch() -> None:
        while not event.wait(0.1):
            if re.search(pattern, output.read_text(errors="replace")):
                event.set()

    output.touch()
    threading.Thread(target=watch, daemon=True).start()
    return event


def _is_there(variable_or_file: str) -> bool:
    return bool(os.environ.get(variable_or_file)) or Path(variable_or_file).expanduser().is_file()


def find_malformed_file(plan: Plan) -> str | None:
    for name, keys in plan.json_files.items():
        try:
            settings = json.loads(Path(name).expanduser().read_bytes().strip() or "{}")
        except FileNotFoundError:
            continue
        except ValueError as error:
            return f"it ignores {name}, which is not valid JSON: {error}"
        if settings and (missing := [key for key in keys if key not in settings]):
            return f"it ignores {name}, which lacks the key {missing[0]}"
    return None

"""Where an image keeps its settings: in variables, and in its agents' folders."""

from collections.abc import Iterable

from imagekit.verify.suite.shells import shell_variables
from imagekit.verify.suite.subject import Subject


def variables_of(subject: Subject) -> list[tuple[str, str]]:
    """Those of a container's command, and those that a shell's start-up files add or change."""
    own = subject.once("variables", lambda: subject.as_agent("/usr/bin/env", "-0").stdout)
    entries = (entry.partition("=") for entry in (*own.split("\0"), *shell_variables(subject)))
    return sorted({(name, value) for name, _, value in entries})


def settings_folders(agents: Iterable[str]) -> str:
    """For bash. They are such as /etc/codex and /etc/claude-code/managed-settings.d."""
    return " ".join(f"/etc/{name}{{,-*}}{{,/*.d}}" for name in agents)

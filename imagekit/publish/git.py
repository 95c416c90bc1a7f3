"""What the git checkout around a spec says about a release."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from imagekit.engine import process

# Each leaves out the user name and the password, which may be a token.
_URL = re.compile(r"(https?|ssh|git|git\+ssh)://(?:[^/]*@)?([\w.-]+)(:\d+)?/([\w./~-]+)([?#].*)?")
_SCP_STYLE = re.compile(r"(?:[^/]*@)?([\w.-]+):/?([\w.~-][\w./~-]*)")


@dataclass(frozen=True)
class Checkout:
    # None before the first commit.
    commit: str | None = None
    tags: Sequence[str] = ()
    # The remote's web page.
    source: str | None = None
    has_changes: bool = False


def read_checkout(folder: Path) -> Checkout | None:
    """None outside git. A checkout that git cannot read is an error, or it would get `latest`."""
    folder = folder.resolve()
    if not any((parent / ".git").exists() for parent in (folder, *folder.parents)):
        return None

    def git(*arguments: str) -> list[str]:
        return process.output(["git", "-C", str(folder), *arguments]).splitlines()

    remotes = sorted(git("remote"), key=lambda name: name != "origin")
    source = web_address(git("remote", "get-url", "--", remotes[0])[0]) if remotes else None
    commits = git("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")
    if not commits:
        return Checkout(source=source)
    changes = git("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
    return Checkout(commits[0], git("tag", "--points-at", "HEAD"), source, bool(changes))


def web_address(remote: str) -> str | None:
    """The page of a remote, with no credential. None for a folder, or for anything unclear."""
    if match := _URL.fullmatch(remote):
        scheme, host, port, path, _ = match.groups("")
        site = f"{scheme}://{host}{port}" if scheme.startswith("http") else f"https://{host}"
    elif match := _SCP_STYLE.fullmatch(remote):
        site, path = f"https://{match[1]}", match[2]
    else:
        return None
    return f"{site}/{path.strip('/').removesuffix('.git')}"

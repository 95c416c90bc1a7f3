"""Copies a repository, and later prints what changed in the copy.

It runs as root in a container, on the image's own Python, so it uses only the standard library.

    copy TOP BASELINE UID:GID {"ORIGINAL": "COPY", ...}
    diff TOP BASELINE [PATH_TO_LEAVE_OUT]...

BASELINE is a git folder that the agents' container never sees. It holds the files as they were, so
the patch does not depend on what the agent did to the copy's own history, index or config.
"""

import base64
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "GIT_CONFIG_NOSYSTEM": "1"}
_GIT = ("git", "-c", "safe.directory=*", "-c", "core.fsmonitor=", "-c", "core.looseCompression=0")
# The patch has the files' own bytes, whatever a .gitattributes file says.
_NO_CONVERSION = "* -text -ident -filter -working-tree-encoding !diff\n"
_PASSES = 5
_LOCKS = (
    *("index.lock", "*HEAD.lock", "AUTO_MERGE.lock", "config.lock", "packed-refs.lock"),
    *("shallow.lock", "refs/**/*.lock", "reftable/*.lock", "logs/**/*.lock"),
    *("gc.pid", "gc.pid.lock", "packed-refs.new", "objects/*.lock", "objects/info/**/*.lock"),
)
# As `git format-patch` writes commits. A stash is a merge, which that command would skip.
_AS_MAIL = (
    *("--format=email", "--patch", "--binary", "--root", "--diff-merges=first-parent"),
    *("--no-ext-diff", "--no-textconv", "--no-color"),
)


def run(folder: Path, *argv: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(argv, cwd=folder, env=_ENVIRONMENT, input=stdin, capture_output=True)


def checked(result: subprocess.CompletedProcess[bytes]) -> bytes:
    if result.returncode:
        sys.exit(result.stderr.decode(errors="replace"))
    return result.stdout


def names_in(output: bytes) -> list[str]:
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def copy_while_in_use(source: str, folder: str) -> None:
    """cp skips a file that is removed or replaced meanwhile. Another pass adds what is new."""
    for _ in range(_PASSES):
        result = run(Path("/"), "cp", "-a", "--update", "--reflink=auto", source, folder)
        errors = result.stderr.splitlines()
        if not any(b"was replaced" in line for line in errors):
            break
    # A file that is gone needs no copy.
    if not all(b"No such file" in line for line in errors):
        checked(result)


def git_folders(top: Path) -> Iterator[Path]:
    """Those below `top`, as of submodules, and relative to it."""
    found = run(top, "find", "-type", "d", "-name", "objects", "-prune", "-printf", r"%h\0")
    return (Path(name) for name in names_in(found.stdout) if (top / name / "HEAD").is_file())


def settle(original: Path, copy: Path) -> None:
    """Mends the copy of a git folder in which another git was at work."""
    # The refs and the index may be newer than the objects that were copied before them.
    for name in ("packed-refs", "objects"):
        if (original / name).exists():
            copy_while_in_use(str(original / name), str(copy))
    # No process would ever release these. Not *.lock, since a worktree may lie in this folder.
    for folder in (copy, *copy.glob("worktrees/*")):
        for lock in (path for pattern in _LOCKS for path in folder.glob(pattern)):
            if lock.is_file() and lock.resolve().is_relative_to(copy.resolve()):
                lock.unlink()


class Copy:
    def __init__(self, top: Path, baseline: Path) -> None:
        self.top, self.baseline = top, baseline
        self.state_file = baseline / "state.json"

    def baseline_git(self, folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        places = (f"--git-dir={self.baseline}", f"--work-tree={folder}")
        return checked(run(folder, *_GIT, *places, *arguments, stdin=stdin))

    def own_git(self, folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        """Asks the copy's own repository. The agent may have broken it, so a failure is silence."""
        return run(folder, *_GIT, "--git-dir=.git", *arguments, stdin=stdin).stdout

    def files(self, folder: Path) -> Iterator[str]:
        """What is tracked or not ignored, also inside submodules and other nested repositories."""
        not_ignored = self.baseline_git(folder, "ls-files", "-z", "--others", "--exclude-standard")
        for name in set(names_in(not_ignored + self.own_git(folder, "ls-files", "-z"))):
            path = folder / name
            if not self.is_reached_without_links(path) or folder not in path.parents:
                continue
            if path.is_symlink() or path.is_file():
                yield str(path.relative_to(self.top))
            elif os.path.lexists(path / ".git"):
                yield from self.files(path)

    def is_reached_without_links(self, path: Path) -> bool:
        return os.path.realpath(path.parent) == str(path.parent) and path.name != ".."

    def tree_of(self, names: Iterable[str]) -> str:
        listed = b"".join(os.fsencode(name) + b"\0" for name in sorted(names))
        self.baseline_git(self.top, "update-index", "--add", "-z", "--stdin", stdin=listed)
        tree = self.baseline_git(self.top, "write-tree").decode().strip()
        # With an empty index, `files` gets every file as an untracked one.
        (self.baseline / "index").unlink(missing_ok=True)
        return tree

    def stashes(self) -> list[str]:
        return self.own_git(self.top, "rev-list", "--walk-reflogs", "refs/stash").decode().split()

    def log_of_left_out(self, known: Iterable[str], *options: str) -> bytes:
        """The new commits and stashes that are not checked out. They would go with the copy."""
        revisions = [*self.stashes(), *(f"^{commit}" for commit in ("HEAD", *known))]
        log = ("log", "--no-show-signature", "--ignore-missing", "--reverse", "--branches")
        lines = "".join(f"{revision}\n" for revision in revisions).encode()
        return self.own_git(self.top, *log, *options, "--stdin", stdin=lines)

    def fill(self, owner: str, pairs: str) -> None:
        for original, copy in json.loads(pairs).items():
            copy_while_in_use(f"{original}/.", copy)
            for folder in git_folders(Path(copy)):
                settle(Path(original, folder), Path(copy, folder))
            checked(run(self.top, "chown", "-hR", owner, copy))

        checked(run(self.baseline, "git", "init", "--quiet", "--bare", "--template=", "."))
        (self.baseline / "info").mkdir()
        (self.baseline / "info/attributes").write_text(_NO_CONVERSION)
        exclude = self.own_git(self.top, "rev-parse", "--git-path", "info/exclude").rstrip(b"\n")
        if (file := self.top / os.fsdecode(exclude)).is_file():
            (self.baseline / "info/exclude").write_bytes(file.read_bytes())

        names = set(self.files(self.top))
        everything = names_in(checked(run(self.top, "find", "!", "-type", "d", "-printf", r"%P\0")))
        tips = self.own_git(self.top, "rev-list", "--no-walk", "--all")
        state = {
            "tree": self.tree_of(names),
            "names": list(names),
            "ignored": list(set(everything) - names),
            "commits": [*tips.decode().split(), *self.stashes()],
        }
        self.state_file.write_text(json.dumps(state))

    def diff(self, *left_alone: str) -> None:
        state = json.loads(self.state_file.read_text())
        names = set(self.files(self.top))
        # The host has these files, so `git apply` would refuse a patch that creates them.
        uncovered = names.intersection(state["ignored"])
        # A file that was there at the start still counts if the agent has had git ignore it.
        for name in set(state["names"]) - names:
            path = self.top / name
            if self.is_reached_without_links(path) and (path.is_symlink() or path.is_file()):
                names.add(name)
        trees = ("diff-tree", "-r", "--no-renames", state["tree"], self.tree_of(names - uncovered))
        inside = (path for path in map(Path, left_alone) if self.top in path.parents)
        paths = ("--", *(f":(exclude,literal){path.relative_to(self.top)}" for path in inside))

        warnings = []
        if uncovered:
            shown = ", ".join(sorted(uncovered)[:5])
            warnings.append(f"the patch leaves out files that git ignored at the start: {shown}")
        left_out = self.log_of_left_out(state["commits"], *_AS_MAIL)
        for subject in self.log_of_left_out(state["commits"], "--format=%s").splitlines()[:5]:
            title = subject.decode(errors="replace")
            warnings.append(f"the patch leaves out a commit that is not checked out: {title}")
        patch = self.baseline_git(self.top, *trees, "--patch", "--binary", *paths)
        report = {
            "patch": base64.b64encode(patch).decode(),
            "left_out": base64.b64encode(left_out).decode(),
            "summary": self.baseline_git(self.top, *trees, "--shortstat", *paths).decode().strip(),
            "warnings": "\n".join(warnings),
        }
        print(json.dumps(report))


def main(action: str, top: str, baseline: str, *arguments: str) -> None:
    copy = Copy(Path(top), Path(baseline))
    if action == "copy":
        copy.fill(*arguments)
    else:
        copy.diff(*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])

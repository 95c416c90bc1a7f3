"""`--patch`: a copy of the repository for the agent, and a patch of what changed in it.

The copy is on volumes. `patch_tool.py` fills them and makes the patch, in containers with no
network, so the host neither reads nor runs anything that the agent wrote.
"""

import base64
import json
import os
import secrets
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from imagekit.container import Hardening, IdMethod, Ids, Mount, Tmpfs, Volume, probe_container
from imagekit.engine import Engine, reaper
from imagekit.errors import ImagekitError, InputError
from imagekit.files import write_whole
from imagekit.flock import locked_path
from imagekit.launch import leftovers
from imagekit.launch.environment import host_umask
from imagekit.launch.request import RunRequest
from imagekit.messages import note, printable, warn
from imagekit.workspace.repository import Repository, is_inside

_TOOL = Path(__file__).with_name("patch_tool.py")
_ORIGINALS = "/run/imagekit/originals"
_BASELINE = "/run/imagekit/baseline"
# The tool reads the files of any owner, and gives the copy to the container's ids.
_TOOL_HARDENING = Hardening(capabilities=("CHOWN", "DAC_OVERRIDE", "FOWNER"))


@dataclass(frozen=True)
class PatchFile:
    path: Path
    # Of the file and of its `.left-out`, when the command started.
    versions: Sequence[tuple[int, int] | None]

    def has_new_work(self) -> bool:
        pairs = zip(self.versions, _versions(self.path), strict=True)
        return any(now not in (at_start, None) for at_start, now in pairs)


def check_patch_file(file: Path) -> PatchFile:
    """Fails now, and not after the agent's work."""
    if file.exists() and not file.is_file():
        raise InputError(f"--patch {file} is not a regular file.", "Name a file, such as out.diff.")
    if not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise InputError(f"--patch {file}: there is no folder {file.parent} that you can write.")
    return PatchFile(file, _versions(file))


def check_host_state(request: RunRequest, repository: Repository) -> None:
    for state in request.host_state:
        if not state.read_only and is_inside(state.source, repository.folders):
            raise InputError(
                f"--host-state: {state.source} is in the repository, which --patch protects.",
                "Leave --host-state out, and give the agent a key.",
            )


def mounts_beside_a_copy(
    request: RunRequest, repository: Repository
) -> list[Mount | Volume | Tmpfs]:
    """The request's other mounts, changed so that none can write to the real repository."""
    mounts: list[Mount | Volume | Tmpfs] = []
    for mount in request.mounts:
        if not (isinstance(mount, Mount) and is_inside(mount.source, repository.folders)):
            mounts.append(mount)
        # At its own path the copy has it already, and there the agent can edit it.
        elif mount.read_only or mount.target != str(mount.source):
            mounts.append(replace(mount, read_only=True))

    taken = {*map(str, repository.folders), *(mount.target for mount in mounts)}
    writable = [each for each in mounts if isinstance(each, Mount) and not each.read_only]
    for above in (*writable, *request.host_state):
        for folder in repository.folders:
            if above.source in folder.parents:
                target = str(above.target / folder.relative_to(above.source))
                mounts += [] if target in taken else [Mount(folder, target)]
    return mounts


@contextmanager
def patching(
    engine: Engine,
    image: str,
    ids: Ids,
    repository: Repository,
    output: PatchFile,
    mounts: Sequence[Mount | Volume | Tmpfs],
    has_failed: Callable[[], bool],
) -> Iterator[list[Mount | Volume]]:
    """The mounts of a copy of the repository. Writes `output` when the block ends.

    `mounts` are the container's others.
    """
    prefix, targets = f"imagekit-{secrets.token_hex(6)}", [*map(str, repository.folders), _BASELINE]
    volumes = {f"{prefix}-copy-{index}": target for index, target in enumerate(targets)}
    file = output.path
    # The patch leaves out the mount points that the engine creates in the copy, and its own files.
    excluded = [mount.target for mount in mounts if isinstance(mount, Mount) and mount.is_file()]
    excluded += map(os.path.realpath, (*_with_left_out(file), *_with_left_out(_earlier_file(file))))
    *copies, baseline = (Volume(name, target) for name, target in volumes.items())
    with (
        leftovers.recorded(engine, (), list(volumes)) as record,
        engine.reaping(reaper.remove_volumes(engine.program, *volumes)) as removal,
    ):
        alternates = [Mount.in_place(folder) for folder in repository.alternates]
        tool = _Tool(engine, image, ids, repository.top, [*copies, baseline, *alternates])
        originals = [Mount(path, f"{_ORIGINALS}/{n}") for n, path in enumerate(repository.folders)]
        pairs = {mount.target: str(mount.source) for mount in originals}
        tool.run("copy", f"{ids.uid}:{ids.gid}", json.dumps(pairs), mounts=originals)

        def write_patch() -> None:
            kept = f"The agent's work is kept on the volume {copies[0].name}."
            try:
                report = json.loads(tool.run("diff", *excluded))
                with locked_path(file.parent):
                    target = _target_of(report, output, prefix, has_failed=has_failed())
                    earlier = _write(report, target) if target else []
            except BaseException:
                removal.is_cancelled = True
                record.drop()
                note(f"{kept} Afterwards, remove the volumes {prefix}-copy-*.")
                raise
            # Only now, because stderr may have closed.
            if not target:
                warn(f"the command failed and changed no file, so {file} stays as it was.")
                return
            for path in earlier:
                note(f"An earlier run's work is now in {path}.")
            if target != file:
                warn(f"something else wrote {file} meanwhile, so this patch is {target}.")
            _report(report, repository.top, target)

        try:
            yield [*copies, *alternates]
        except (OSError, KeyboardInterrupt, SystemExit):
            # The terminal has closed, or a signal came as the command ended. Its work still counts.
            write_patch()
            raise
        write_patch()


def _target_of(
    report: dict[str, str], output: PatchFile, suffix: str, *, has_failed: bool
) -> Path | None:
    """Where the patch goes, if anywhere."""
    file, is_empty = output.path, not (report["patch"] or report["left_out"])
    # Such a command may never have started, as when another has its port.
    if is_empty and has_failed and _has_content(file):
        return None
    return file.with_stem(f"{file.stem}-{suffix}") if output.has_new_work() else file


def _versions(file: Path) -> list[tuple[int, int] | None]:
    return [_version(path) for path in _with_left_out(file)]


def _version(file: Path) -> tuple[int, int] | None:
    status = file.stat() if file.exists() else None
    return (status.st_ino, status.st_mtime_ns) if status else None


def _has_content(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


def _write(report: dict[str, str], file: Path) -> list[Path]:
    """Returns where an earlier run's work is kept, which the user may not have applied yet."""
    mode, kept = 0o666 & ~host_umask(), []
    writes = [(file, report["patch"], _earlier_file(file))]
    if report["left_out"]:
        earlier = _left_out_file(_earlier_file(file))
        writes.append((_left_out_file(file), report["left_out"], earlier))
    for path, encoded, earlier in writes:
        content = base64.b64decode(encoded)
        if _has_content(path) and path.read_bytes() != content:
            write_whole(earlier, path.read_bytes(), mode)
            kept.append(earlier)
        write_whole(path, content, mode)
    return kept


def _earlier_file(file: Path) -> Path:
    return file.with_name(f"{file.name}.earlier")


def _with_left_out(file: Path) -> tuple[Path, Path]:
    return file, _left_out_file(file)


def _left_out_file(file: Path) -> Path:
    return file.with_name(f"{file.name}.left-out")


def _report(report: dict[str, str], top: Path, file: Path) -> None:
    for line in report["warnings"].splitlines():
        warn(printable(line))
    if report["left_out"]:
        note(f"The commits that the patch leaves out are in {_left_out_file(file)}.")
    elif _left_out_file(file).exists():
        warn(f"{_left_out_file(file)} is an earlier run's. This patch leaves out no commit.")
    if not report["patch"]:
        note(f"No file was changed, so {file} is empty.")
        return
    # In a sub-folder, `git apply` would skip the files outside it.
    command = ["git", "apply", os.path.relpath(file)]
    command = command if top == Path.cwd() else ["git", "-C", str(top), "apply", str(file)]
    note(f"Wrote the patch: {report['summary']}. Read it, then run: {shlex.join(command)}")


@dataclass(frozen=True)
class _Tool:
    engine: Engine
    image: str
    ids: Ids
    top: Path
    mounts: Sequence[Mount | Volume]

    def run(self, action: str, *arguments: str, mounts: Sequence[Mount] = ()) -> str:
        script = ("-I", "-c", _TOOL.read_text(), action, str(self.top), _BASELINE, *arguments)
        container = replace(
            probe_container(self.image, "/usr/bin/python3", *script),
            # The same user namespace as the agents' container, so that the ids mean the same.
            ids=self.ids if self.ids.method is IdMethod.KEEP_ID else None,
            hardening=_TOOL_HARDENING,
            mounts=[*self.mounts, *mounts],
        )
        result = self.engine.run(container, "--user", "0:0", "--log-driver", "none")
        if result.returncode:
            what = "The repository could not be copied" if mounts else "The patch could not be made"
            detail = "\n".join(map(printable, result.stderr.strip().splitlines()[-10:]))
            raise ImagekitError(f"{what}: {detail}")
        return result.stdout

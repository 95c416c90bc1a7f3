import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from imagekit.cli import completion, options
from imagekit.cli.results import aligned
from imagekit.engine import current_engine
from imagekit.errors import ImagekitError, InputError
from imagekit.lock.outdated import Comparison, compare_with_newest
from imagekit.lock.plan import Upgrade
from imagekit.lock.resolve import Resolver
from imagekit.lock.update import changes
from imagekit.project import Project


@options.with_site_flags
def command(
    agents: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME]...",
            help="With --upgrade: only these agents and tools.",
            autocompletion=completion.locked_names,
        ),
    ] = None,
    spec: options.SpecFile = None,
    upgrade: Annotated[
        bool,
        Option("--upgrade", help="Move those named, or else all, the base and Node too."),
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Write nothing; exit 1 if the lock does not match the spec.")
    ] = False,
    outdated: Annotated[
        bool, Option("--outdated", help="Write nothing; exit 1 if --upgrade would find newer ones.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="With --outdated: print JSON.")] = False,
    agents_only: Annotated[
        bool, Option("--agents-only", help="Record no base digest and no Node version.")
    ] = False,
    verbose: options.Verbose = False,
    **site_flags: str | None,
) -> None:
    """Write imagekit.lock beside the spec."""
    if agents and not upgrade:
        raise InputError("Agents are named only with --upgrade.", "To add one, edit the spec.")
    if check and upgrade:
        raise InputError("--check writes nothing, so it cannot go with --upgrade.")
    if outdated and (check or upgrade):
        raise InputError("--outdated goes with neither --check nor --upgrade.")
    if as_json and not outdated:
        raise InputError("--json goes with --outdated.")
    project = Project.load(spec)
    if check:
        if not project.lock:
            raise ImagekitError(f"There is no {project.lock_path}.", "Run `imagekit lock`.")
        project.require_matching_lock(exactly=True)
        print(f"{project.lock_path} matches the spec.")
        return

    wanted = Upgrade.of(project.spec, agents or ()) if upgrade else None
    resolver = Resolver(current_engine(), options.site_settings(site_flags), verbose)
    if outdated:
        _report(compare_with_newest(project.spec, project.pins, resolver), as_json)
        return
    new = project.relock(resolver, wanted, agents_only=agents_only)
    # With no lock yet, an upgrade starts from the shipped pins.
    old = new.former_lock or (project.shipped_pins() if upgrade else None)
    print("\n".join(changes(old, new.lock)) or f"{new.lock_path}: nothing moved.")


def _report(rows: list[Comparison], as_json: bool) -> None:
    is_outdated = any(row.behind and not row.pinned for row in rows)
    if as_json:
        print(json.dumps({"outdated": is_outdated, "entries": list(map(asdict, rows))}, indent=2))
    else:
        cells = [(row.name, row.locked, row.newest or "-", _remark(row)) for row in rows]
        print(aligned([("name", "locked", "newest", ""), *cells]))
    if is_outdated:
        raise Exit(1)


def _remark(row: Comparison) -> str:
    if not row.behind:
        return ""
    return "pinned in the spec" if row.pinned else "behind"

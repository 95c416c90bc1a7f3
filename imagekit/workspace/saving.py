"""Saved options: what `--save` and `allow` keep, and what in them an agent could have changed."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from imagekit.errors import InputError
from imagekit.files import MEGABYTE, read_limited
from imagekit.launch.invocation import parse_engine_arguments, split_off_secrets
from imagekit.launch.labels import nearest_worktree
from imagekit.launch.options import Options
from imagekit.launch.values import mount_text, parse_mount, split_mount
from imagekit.messages import note
from imagekit.redaction import looks_secret, secrets_in_argument
from imagekit.workspace.repository import Repository, is_inside
from imagekit.workspace.store import Store
from imagekit.workspace.trust import Subject, accept, digest_of


def savable(typed: Options) -> Options:
    """The options with resolved paths, so that they mean the same in any folder."""
    arguments, moved = split_off_secrets(parse_engine_arguments(typed.docker_arg))
    for name, _, value in (word.partition("=") for word in (*typed.env, *moved)):
        if value and looks_secret(name, value):
            raise InputError(
                f"--save would write the value of {name} to a file, and it looks like a secret.",
                f"Export it and pass --env {name}, or put it in an --env-file.",
            )
    if any(map(secrets_in_argument, arguments)):
        raise InputError("--save would write a password in --docker-arg to a file.")
    for file in typed.env_file:
        if not Path(file).is_file():
            raise InputError(f"--save: --env-file {file} is not a regular file.")
    return replace(
        typed,
        env_file=tuple(map(os.path.realpath, typed.env_file)),
        tools=tuple(map(os.path.realpath, typed.tools)),
        mount=tuple(mount_text(parse_mount(text)) for text in typed.mount),
    )


def save(
    store: Store,
    options: Options,
    repository: Repository,
    check_with: Callable[[Options], None] = lambda _: None,
) -> None:
    """`check_with` gets what is saved by now, maybe by another command. It raises to refuse."""
    with store.editing() as saved:
        check_with(saved.options)
        saved.options |= options
    accept(store, list(_env_files(options, repository)))
    note(f"Saved for this project: {shown(saved.options) or 'no option'}")


def shown(options: Options) -> str:
    return shlex.join(options.as_flags())


def forget(store: Store, seen: Options | None = None) -> None:
    """With `seen`, the options that were saved when the command began, later ones stay."""
    kept = Options()
    if os.path.lexists(store.file):
        with store.editing(even_if_damaged=True) as saved:
            saved.options = kept = saved.options.added_since(seen or saved.options)
    if kept.as_data():
        note(f"This project now has only what another command saved meanwhile: {shown(kept)}")
    else:
        note("This project now has no saved options or rules. A running gateway keeps its own.")


def to_forget(store: Store) -> Options:
    """The saved options. A damaged file has none, and `forget` repairs it."""
    with suppress(InputError):
        return store.read().options
    return Options()


def doubts(saved: Options, typed: Options, repository: Repository) -> Iterator[Subject]:
    """What an agent could have done to the paths that the options name."""
    try:
        saved_paths, env_files = _paths(saved), list(_env_files(saved, repository))
    except InputError as error:
        raise InputError(
            f"A saved option of this project cannot be used. {error.cause}",
            "Put the file back, or drop the saved options with `imagekit open --forget`.",
        ) from error
    for path in saved_paths:
        # It was resolved when it was saved.
        if (real := Path(os.path.realpath(path))) != path:
            yield Subject(f"{path}, which a saved option names, now leads to {real}.")
    for path in _paths(typed):
        real = Path(os.path.realpath(path))
        if is_inside(path, repository.folders) and not is_inside(real, repository.folders):
            yield Subject(f"{path}, which an option names, leads out of the workspace to {real}.")
    yield from env_files


def _paths(options: Options) -> list[Path]:
    files = [Path(os.path.abspath(name)) for name in (*options.env_file, *options.tools)]  # noqa: PTH100
    return files + [split_mount(text)[0] for text in options.mount]


def may_be_an_agents(file: Path, repository: Repository) -> bool:
    """Whether an agent could have written it, in this workspace or in another worktree."""
    return is_inside(file, repository.folders) or bool(nearest_worktree(file.parent))


def _env_files(options: Options, repository: Repository) -> Iterator[Subject]:
    """One line in such a file can send a key to another address."""
    for file in map(Path, options.env_file):
        if may_be_an_agents(file, repository):
            content = read_limited(file, MEGABYTE)
            yield Subject(f"The saved --env-file {file}", digest_of(content))

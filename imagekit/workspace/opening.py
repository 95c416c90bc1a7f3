"""`open`: its defaults, put into the request that `run` makes too."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from imagekit import catalogue
from imagekit.container import IdMethod, Ids, Mount, Tmpfs
from imagekit.engine import Engine
from imagekit.errors import InputError
from imagekit.files import user_folder
from imagekit.launch import labels
from imagekit.launch.mounts import current_folder, distinct, mount_in_place
from imagekit.launch.options import Options, request_for
from imagekit.launch.request import Network, RunRequest
from imagekit.launch.run import find_image, launch, show_run
from imagekit.messages import note
from imagekit.workspace import guard, host, saving
from imagekit.workspace.image import Recipe, nearest_spec, read_recipe
from imagekit.workspace.keys import check_addresses, with_host_keys
from imagekit.workspace.repository import Repository, find_repository, identity
from imagekit.workspace.store import Store
from imagekit.workspace.trust import Subject, require_trust

if TYPE_CHECKING:
    from imagekit.workspace.patch import PatchFile


@dataclass(frozen=True)
class OpenRequest:
    options: Options
    command: Sequence[str] = ()
    save: bool = False
    forget: bool = False
    trust: bool = False
    patch: Path | None = None
    dry_run: bool = False


def find_project(*, trust: bool = False) -> tuple[Repository, Store]:
    """The current folder's repository, once the user has accepted what is doubtful about it."""
    repository = find_repository(current_folder())
    store = Store(repository.project)
    require_trust(store, list(map(Subject, repository.doubts)), is_given=trust)
    return repository, store


def open_project(engine: Engine, asked: OpenRequest) -> int:
    """Returns the command's exit status."""
    if asked.dry_run and (asked.save or asked.forget or asked.patch):
        raise InputError("--dry-run does not go with --save, --forget or --patch.")
    patch = None
    if asked.patch:
        from imagekit.workspace.patch import check_host_state, check_patch_file

        # Before any question, since another command may write the file while that waits.
        patch = check_patch_file(asked.patch)
    repository, store = find_project(trust=asked.trust)
    if asked.forget and not (asked.command or asked.save or asked.options.as_data()):
        saving.forget(store)
        return 0
    to_save = saving.savable(asked.options) if asked.save else None
    to_forget = saving.to_forget(store) if asked.forget else None
    saved = Options() if asked.forget else store.read().options
    options = _with_defaults(saved, asked.options)
    workspace = mount_in_place(repository.top, share_home=options.share_home)

    agent = catalogue.agents().get(asked.command[0]) if asked.command else None
    recipe = _recipe(repository, options, agent)
    image = recipe.tag if options.image is None else options.image
    subjects = [*saving.doubts(saved, asked.options, repository), *recipe.subjects]
    subjects += _removed_lock(store, recipe) if options.image is None else []
    require_trust(store, subjects, is_given=asked.trust)

    def make_request(options: Options) -> RunRequest:
        command, may_pull = asked.command or ["bash"], not asked.dry_run
        return request_for(engine, options, image, command, workspace, may_pull=may_pull)

    if options.image is None and not asked.dry_run and not engine.own_image(image):
        from imagekit.workspace.building import build_recipe

        # A mistake in an option must not cost a build. Only the image knows its custom agents.
        known = [word for word in options.host_state if catalogue.find(word.partition(":")[0])]
        make_request(replace(options, host_state=known))
        build_recipe(engine, recipe, image, before_gateway=options.network == Network.GATEWAY)
    request = make_request(options)
    if asked.patch:
        check_host_state(request, repository)
    _require_no_clash(request, saved)

    def check_with(latest: Options) -> None:
        # A clash must not be saved, since it would stop every later start.
        if latest != saved:
            _require_no_clash(make_request(_with_defaults(latest, asked.options)), latest)

    if to_forget:
        saving.forget(store, to_forget)
    if to_save:
        saving.save(store, to_save, repository, check_with)
    elif saved.as_data():
        note(f"With this project's saved options: {saving.shown(saved)}")

    if request.rules and recipe.spec and recipe.spec.gateway:
        request = replace(request, rules=request.rules | recipe.spec.gateway)
    if agent:
        request = with_host_keys(request, agent, os.environ)
    if request.network is Network.GATEWAY:
        from imagekit.workspace.allowing import catch_up

        request = replace(request, on_gateway=partial(catch_up, engine, store, request.rules))
        files = list(map(Path, asked.options.env_file))
        check_addresses(store, repository, files, request, is_given=asked.trust)
    request = _in_place(engine, request, repository)
    if patch:
        return _launch_on_a_copy(engine, request, repository, patch)
    request = _with_mounts(request, guard.repository_mounts(repository))
    if asked.dry_run:
        show_run(engine, request)
        return 0
    with guard.watching(repository):
        return launch(engine, request)


def _require_no_clash(request: RunRequest, saved: Options) -> None:
    try:
        distinct([request.workspace, *request.host_state, *request.tools, *request.mounts])
    except InputError as error:
        if not saved.as_data():
            raise
        advice = f"Keep one. --forget drops this project's saved options: {saving.shown(saved)}"
        raise InputError(error.cause, advice) from error


def _with_defaults(saved: Options, typed: Options) -> Options:
    defaults = Options(image=os.environ.get("IMAGEKIT_IMAGE") or None, network=Network.GATEWAY)
    network = (defaults | saved | typed).network
    if network != Network.GATEWAY:
        saved = replace(saved, allow=(), allow_private=())
    if network == Network.NONE:
        saved = replace(saved, publish=())
    return defaults | saved | typed


def _recipe(repository: Repository, options: Options, agent: catalogue.Agent | None) -> Recipe:
    """With an image that the user names, the spec matters only for its gateway rules."""
    if options.image is not None and options.network != Network.GATEWAY:
        return Recipe()
    if not (file := nearest_spec(current_folder(), repository.top)):
        return Recipe(agent.name if agent else None)
    recipe = read_recipe(file, repository.top, spec_only=options.image is not None)
    return recipe if options.image is None or (recipe.spec and recipe.spec.gateway) else Recipe()


def _removed_lock(store: Store, recipe: Recipe) -> list[Subject]:
    """Without its lock, a spec that was accepted would be built from other packages."""
    if recipe.file and not recipe.lock:
        from imagekit.lock.format import lock_path

        name = str(lock_path(Path(recipe.subjects[0].name)))
        if name in store.read().accepted:
            return [Subject(f"{name} is gone, so its pins would not apply.")]
    return []


def _in_place(engine: Engine, request: RunRequest, repository: Repository) -> RunRequest:
    """The request with everything that makes the container look like this host."""
    folder = current_folder()
    author = identity(folder)
    variables = host.appearance(os.environ) | author | host.git_location(repository, os.environ)
    request = replace(
        request,
        start_in=str(folder),
        environment=request.environment.with_defaults(variables),
        git_settings=host.git_settings(repository, author),
        labels=labels.labels_of(repository.top, repository.project) | {labels.IN_PLACE: "true"},
        has_saved_rules=True,
    )
    again = [mount for state in request.host_state for mount in host.at_host_paths(state)]
    request = _with_mounts(request, again)
    places = [*map(str, repository.folders), *(mount.target for mount in request.mounts)]
    for state in request.host_state:
        host.warn_of_links(state, [*places, *(mount.target for mount in request.host_state)])

    settings = Path(os.path.realpath(user_folder("config")))
    if settings.is_relative_to(repository.top):
        # Otherwise an agent could save options for itself.
        settings.mkdir(mode=0o700, parents=True, exist_ok=True)
        request = _with_mounts(request, [Mount.in_place(settings)])
    # The image's /root lets no other user through to a mount below it.
    is_below_root = any(place.startswith("/root/") for place in places) and "/root" not in places
    if is_below_root and _container_ids(engine, request).uid != 0:
        request = replace(request, mounts=[*request.mounts, Tmpfs("/root", mode="755")])
    return request


def _with_mounts(request: RunRequest, mounts: Sequence[Mount]) -> RunRequest:
    """A --mount to the same place wins, which is how a user lifts one guard."""
    taken = {mount.target for mount in (request.workspace, *request.mounts)}
    added = [mount for mount in mounts if mount.target not in taken]
    return replace(request, mounts=[*request.mounts, *added])


def _launch_on_a_copy(
    engine: Engine, request: RunRequest, repository: Repository, file: "PatchFile"
) -> int:
    from imagekit.workspace.patch import mounts_beside_a_copy, patching

    mounts = mounts_beside_a_copy(request, repository)
    request = replace(request, must_end=True, labels={**request.labels, labels.ON_A_COPY: "true"})
    ids = _container_ids(engine, request)
    find_image(engine, request.image)
    # An interruption counts as a failure too.
    status = None
    # The patch is made with this image, which any pull of its name would delete meanwhile.
    with (
        engine.holding(request.image) as image,
        patching(engine, image.id, ids, repository, file, mounts, lambda: status != 0) as copies,
    ):
        workspace, *others = copies
        status = launch(engine, replace(request, workspace=workspace, mounts=[*mounts, *others]))
    return status


def _container_ids(engine: Engine, request: RunRequest) -> Ids:
    """The ids that the command will have: the host's, unless an option names others."""
    ids = engine.host_ids()
    arguments = " ".join(request.engine_arguments)
    if user := re.search(r"(?:^| )(?:--user|-u)[= ]?(\d+)(?::(\d+))?", arguments):
        return replace(ids, uid=int(user[1]), gid=int(user[2] or 0))
    if ids.method is not IdMethod.ENTRYPOINT:
        return ids
    # The engine's own --env wins over a file, so ids in an --env-file do not count.
    given = replace(request.environment, from_files={}).values(os.environ)
    given |= dict(re.findall(r"\b(P[UG]ID)=(\d+)", arguments))
    uid, gid = (given.get(name, default) for name, default in ids.variables.items())
    # The entrypoint reports a value that is not an id.
    return replace(ids, uid=int(uid), gid=int(gid)) if uid.isdecimal() and gid.isdecimal() else ids

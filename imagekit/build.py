"""The build step: lock what is missing, render, and have the engine build the folder."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from imagekit.buildlog import run_build
from imagekit.contract import ARCHITECTURES
from imagekit.engine import BuildRequest, Engine
from imagekit.errors import ImagekitError, InputError, did_you_mean
from imagekit.lock.resolve import Resolver
from imagekit.lock.update import Upgrade, changes
from imagekit.messages import note, warn
from imagekit.project import Project
from imagekit.render.folder import write_folder
from imagekit.spec.model import IMAGE_REFERENCE

PLATFORMS = tuple(f"linux/{architecture}" for architecture in ARCHITECTURES)


@dataclass(frozen=True)
class Built:
    tags: Sequence[str]
    digest: str
    size: int
    agents: Mapping[str, str]


@dataclass(frozen=True)
class Plan:
    """What a dry run would do."""

    tags: Sequence[str]
    commands: Sequence[Sequence[str]]


def build(
    engine: Engine,
    project: Project,
    request: BuildRequest,
    *,
    locked: bool = False,
    verbose: bool = False,
) -> Built:
    """Build a local image. With `locked`, a lock that does not match the spec is an error."""
    if locked:
        project.require_matching_lock()
    engine.check(request)
    if problems := project.lock_problems():
        note(f"Locking first: {'; '.join(problems)}.")
        resolver = Resolver(engine, request.site, verbose)
        old, project = project.lock, project.relock(resolver, Upgrade(only_add=True))
        note(f"Wrote {project.lock_path}: {', '.join(changes(old, project.lock))}.")

    write_folder(request.folder, project.render(link=engine.has_copy_link))
    # The first look-up has to load Docker's SDK, and a cached build need not wait for that.
    with ThreadPoolExecutor() as pool:
        left_out = pool.submit(engine.left_out, request)
        try:
            run_build(engine, request, verbose=verbose)
        finally:
            # If no engine answers, this error explains the failed build best.
            for message in left_out.result():
                warn(message)
    image = engine.image(request.tags[0])
    if not image:
        raise ImagekitError(f"The build ended, but the engine has no image {request.tags[0]}.")
    versions = {name: agent.version for name, agent in project.pins.agents.items()}
    return Built(request.tags, image.id, image.size, versions)


def parse_platforms(words: Sequence[str]) -> list[str]:
    """`--platform` values, repeated or joined by commas, each once and in full."""
    platforms = []
    for word in ",".join(words).lower().replace(",", " ").split():
        platform = word.removesuffix("/v8") if "/" in word else f"linux/{word}"
        if platform not in PLATFORMS:
            raise InputError(f"Unsupported platform '{word}'.", did_you_mean(platform, PLATFORMS))
        platforms.append(platform)
    return sorted(set(platforms))


def parse_local_tags(words: Sequence[str]) -> list[str]:
    for word in words:
        if "@" in word or len(word) > 255 or not re.fullmatch(IMAGE_REFERENCE, word, re.ASCII):
            raise InputError(
                f"'{word}' is not an image name.", "Write NAME:TAG, NAME in lower case."
            )
    return list(dict.fromkeys(words))

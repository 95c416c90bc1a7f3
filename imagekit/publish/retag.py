"""Points a release tag at an image that is already in the registry."""

import hashlib
from contextlib import suppress

from imagekit.engine import Engine
from imagekit.engine.registry import InconclusiveError, Registry, connected
from imagekit.publish.credentials import logins_to_try

_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


def move_tag(engine: Engine, image: str, digest: str, reference: str) -> str:
    """`image` is the local name of `digest`. Returns the digest that `reference` then has.

    To push, Docker must lend the local name to the image, and Compose or a FROM line would get it
    meanwhile. So a name that is in use is moved by the registry's own API, if that answers.
    """
    repository, _, tag = reference.rpartition(":")
    if engine.image(reference):
        for login in logins_to_try(engine, repository):
            with suppress(InconclusiveError), connected(repository, login) as registry:
                if _copy_manifest(registry, digest, tag):
                    return digest
    return engine.push(image, reference)


def _copy_manifest(registry: Registry, digest: str, tag: str) -> bool:
    found = registry.request("GET", f"manifests/{digest}", {"Accept": ", ".join(_MANIFEST_TYPES)})
    if f"sha256:{hashlib.sha256(found.content).hexdigest()}" != digest:
        return False
    media_type = {"Content-Type": found.headers.get("Content-Type", "")}
    stored = registry.request("PUT", f"manifests/{tag}", media_type, found.content)
    return stored.status_code == 201 and stored.headers.get("Docker-Content-Digest") == digest

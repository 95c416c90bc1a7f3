"""Podman, through its CLI: it needs no service running."""

import json
import os
from functools import cached_property

from imagekit import contract
from imagekit.engine.base import (
    BuildRequest,
    Engine,
    EngineInfo,
    Inspected,
    common_build_options,
    repeated,
)
from imagekit.errors import ImagekitError


class Podman(Engine):
    program = "podman"
    has_copy_link = False

    def info(self) -> EngineInfo:
        return self._info

    def image(self, reference: str) -> Inspected | None:
        return self._inspect("image", reference)

    def container(self, name: str) -> Inspected | None:
        return self._inspect("container", name)

    def registry_digest(self, reference: str) -> str:
        raise ImagekitError("Podman cannot look up the digest of an index.")

    def check(self, request: BuildRequest) -> list[str]:
        self.info()
        return []

    def build_command(self, request: BuildRequest) -> list[str]:
        # The OCI format has no HEALTHCHECK.
        command = ["podman", "build", "--format", "docker", "--layers"]
        command += common_build_options(request)
        if request.no_cache or request.no_cache_stages:
            command += ["--no-cache"]
        if request.files_to:
            command += ["--output", f"type=local,dest={request.files_to}"]
        return [*command, "--timestamp", str(contract.EPOCH), str(request.folder)]

    def user_options(self) -> list[str]:
        if self.info().rootless:
            return ["--userns", "keep-id"]
        return repeated("--env", {"PUID": str(os.getuid()), "PGID": str(os.getgid())})

    @cached_property
    def _info(self) -> EngineInfo:
        info = json.loads(self.output("info", "--format", "json"))
        return EngineInfo(
            version=info["version"]["Version"],
            architecture=info["host"]["arch"],
            rootless=info["host"]["security"]["rootless"],
            containerd_store=False,
        )

    def _inspect(self, kind: str, name: str) -> Inspected | None:
        self.info()
        result = self.attempt(kind, "inspect", "--", name)
        return None if result.returncode else Inspected.from_report(json.loads(result.stdout)[0])

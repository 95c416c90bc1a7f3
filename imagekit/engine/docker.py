"""Docker: its CLI, and its SDK for registries and to explain a failure. Both follow the context."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from imagekit import contract
from imagekit.engine import logins, process, reaper
from imagekit.engine.address import Login
from imagekit.engine.base import Engine, common_build_options, locked_repository
from imagekit.engine.run_options import repeated
from imagekit.engine.scratch import scratch_folder
from imagekit.engine.values import BuildRequest, Compression, EngineInfo, Inspected
from imagekit.errors import ImagekitError

if TYPE_CHECKING:
    from docker import APIClient

TURN_ON_CONTAINERD_STORE = (
    'Turn on the containerd image store: put {"features": {"containerd-snapshotter": true}} in'
    " /etc/docker/daemon.json and restart Docker, or tick it in Docker Desktop's settings."
)
NO_BUILDX = r"is not a docker command|unknown (flag|command)|buildx component"
INSTALL_BUILDX = (
    "Install Docker's buildx plugin: the package docker-buildx-plugin or docker-buildx."
)

# Without force-compression, a cached layer keeps the compression that an earlier build gave it.
_COMPRESSION = {
    Compression.NONE: "compression=uncompressed,force-compression=true",
    Compression.GZIP: "compression=gzip,force-compression=true",
    Compression.ZSTD: "compression=zstd,compression-level=19,force-compression=true",
}
_ARCHITECTURES = {machine: name for name, machine in contract.MACHINES.items()}


class Docker(Engine):
    program = "docker"
    has_copy_link = True

    def info(self) -> EngineInfo:
        return self._info

    def image(self, reference: str) -> Inspected | None:
        return self._inspect("image", reference)

    def container(self, name: str) -> Inspected | None:
        return self._inspect("container", name)

    def registry_digest(self, reference: str) -> str:
        with self._api() as api:
            return str(api.inspect_distribution(reference)["Descriptor"]["digest"])

    def check(self, request: BuildRequest) -> None:
        needs = {
            "several platforms in one image": len(request.platforms) > 1,
            "attestations": request.sbom or request.provenance,
        }
        for what, is_needed in needs.items():
            if is_needed and not self.info().containerd_store:
                raise ImagekitError(
                    f"Docker's classic image store cannot hold {what}.", TURN_ON_CONTAINERD_STORE
                )

    def left_out(self, request: BuildRequest) -> list[str]:
        if self.info().containerd_store:
            return []
        return [
            "this engine has the classic image store, so the build leaves out zstd compression,"
            " annotations and a reproducible manifest digest. The digest shown is the image's ID."
        ]

    def build_command(self, request: BuildRequest) -> list[str]:
        command = ["docker", "buildx", "build", "--progress", "plain"]
        if request.builder:
            command += ["--builder", request.builder]
        command += common_build_options(request)
        if request.no_cache:
            command += ["--no-cache"]
        else:
            command += repeated("--no-cache-filter", request.no_cache_stages)
        command += ["--build-arg", f"SOURCE_DATE_EPOCH={contract.EPOCH}"]
        # buildx's default provenance would give each build another digest.
        command += [f"--provenance={str(request.provenance).lower()}"]
        if request.sbom:
            command += ["--sbom=true"]
        return [*command, *self._output_options(request), str(request.folder)]

    def push_commands(self, image: str, target: str) -> list[list[str]]:
        push = ["docker", "push", target]
        return [push] if image == target else [["docker", "tag", image, target], push]

    def push(self, image: str, target: str) -> str:
        if image == target:
            return self._push(target)
        # Docker pushes by local name only, so the image borrows that name until the push is over.
        with locked_repository(target):
            former = self.image(target)
            undo = ["tag", former.id, target] if former else self._untag_arguments(target)
            # The image that had the name keeps another, or any `image rm` could delete it.
            with (
                self.holding(target) if former else nullcontext(),
                self.reaping(reaper.run_command(self.program, *undo)),
            ):
                self.tag(image, target)
                return self._push(target)

    def _push(self, reference: str) -> str:
        stdout = self.output("push", reference)
        if not (digest := re.search(r"digest: (sha256:\w+)", stdout)):
            raise ImagekitError(f"`docker push` named no digest: {stdout[-300:]}")
        return digest[1]

    @contextmanager
    def without_host_proxies(self) -> Iterator[Self]:
        # No option turns off the `proxies` of the client's config, so it gets a copy without them.
        if not logins.has_docker_proxies():
            yield self
            return
        with scratch_folder("config") as folder:
            logins.mirror_docker_context(folder)
            yield type(self)({**self._environment, "DOCKER_CONFIG": str(folder)})

    def saved_login(self, host: str) -> Login | None:
        return logins.find_login(host, [logins.docker_config()])

    def _keep_login_in(self, folder: Path, host: str) -> dict[str, str]:
        logins.mirror_docker_config(folder, host)
        return {"DOCKER_CONFIG": str(folder)}

    def _output_options(self, request: BuildRequest) -> list[str]:
        if request.files_to:
            return ["--output", f"type=local,dest={request.files_to}"]
        has_index = len(request.platforms) > 1 or request.sbom or request.provenance
        # A flag for each level: given `index,manifest:`, buildx 0.13 leaves the index out.
        annotations = {
            f"{level}:{name}": value
            for level in (("index", "manifest") if has_index else ("manifest",))
            for name, value in request.annotations.items()
        }
        # The classic image store ignores every option here but `type`.
        output = f"type=docker,oci-mediatypes=true,{_COMPRESSION[request.compression]}"
        return [*repeated("--annotation", annotations), "--output", output]

    @cached_property
    def _info(self) -> EngineInfo:
        info = self._look_up(["info", "--format={{json .}}"], lambda api: api.info()) or {}
        return EngineInfo(
            version=info["ServerVersion"],
            architecture=_ARCHITECTURES.get(info["Architecture"], info["Architecture"]),
            rootless="name=rootless" in (info.get("SecurityOptions") or ()),
            containerd_store="io.containerd.snapshotter.v1" in str(info.get("DriverStatus")),
            desktop_vm=info.get("OperatingSystem") == "Docker Desktop"
            and "microsoft" not in info.get("KernelVersion", "").lower(),
        )

    def _inspect(self, kind: str, name: str) -> Inspected | None:
        arguments = [kind, "inspect", "--format={{json .}}", "--", name]
        report = self._look_up(arguments, lambda api: getattr(api, f"inspect_{kind}")(name))
        return Inspected.from_report(report) if report else None

    def _look_up(
        self, arguments: list[str], by_sdk: Callable[["APIClient"], dict[str, Any]]
    ) -> dict[str, Any] | None:
        """The CLI answers in a fifth of the time that the SDK takes to load.

        If it fails, the SDK asks again, because its errors tell the causes apart.
        """
        with suppress(process.MissingProgramError, ValueError):
            result = self.attempt(*arguments)
            if re.search(r"No such (image|container)", result.stderr):
                return None
            report: dict[str, Any] = json.loads(result.stdout)
            if not result.returncode and not report.get("ServerErrors"):
                return report

        from docker.errors import NotFound

        with self._api() as api:
            try:
                return by_sdk(api)
            except NotFound:
                return None

    @contextmanager
    def _api(self) -> Iterator["APIClient"]:
        # Imported on use: the SDK takes longer to load than `render` takes to run.
        import docker

        try:
            with docker.from_env(use_ssh_client=True).api as api:
                yield api
        except docker.errors.APIError as error:
            raise ImagekitError(f"Docker answered: {error.explanation}") from error
        except (docker.errors.DockerException, OSError) as error:
            raise _no_engine(str(error)) from error


def _no_engine(reason: str) -> ImagekitError:
    if "Permission denied" in reason:
        return ImagekitError(
            "This user may not use the Docker engine.",
            "Join the group `docker` and log in again, or use rootless Docker.",
        )
    if "paramiko" in reason:
        return ImagekitError(
            "An ssh:// Docker context needs one more library.", "Run: pip install 'docker[ssh]'"
        )
    return ImagekitError(
        "No Docker engine answers.",
        "Start Docker, or check DOCKER_HOST and `docker context ls`."
        " For Podman, set IMAGEKIT_ENGINE=podman.",
    )

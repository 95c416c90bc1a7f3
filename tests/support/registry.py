"""A real registry on loopback: Debian's `docker-registry`."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import bcrypt
import requests

from tests.support.containers import wait_until

_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Registry:
    host: str
    login: tuple[str, str] | None

    def get(self, path):
        headers = {"Accept": ", ".join(_MANIFEST_TYPES)}
        url = f"http://{self.host}/v2/{path}"
        return requests.get(url, headers=headers, auth=self.login, timeout=30)

    def manifest(self, repository, reference):
        return self.get(f"{repository}/manifests/{reference}").json()

    def digest(self, repository, reference):
        return self.get(f"{repository}/manifests/{reference}").headers["Docker-Content-Digest"]

    def tags(self, repository):
        """Each tag's digest."""
        names = self.get(f"{repository}/tags/list").json().get("tags") or ()
        return {name: self.digest(repository, name) for name in names}


@contextmanager
def serve_registry(folder, login=None):
    """With `login`, a user name and a password, it requires them."""
    program = shutil.which("docker-registry")
    assert program, "These tests need Debian's package docker-registry."
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    if login:
        hashed = bcrypt.hashpw(login[1].encode(), bcrypt.gensalt(4)).decode()
        (folder / "htpasswd").write_text(f"{login[0]}:{hashed}\n")
        config["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}
    (folder / "config.yml").write_text(json.dumps(config))
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [program, "serve", folder / "config.yml"], stdout=log, stderr=log
        ) as server,
    ):
        try:
            wait_until(lambda: _is_listening(port), "the registry")
            yield Registry(f"127.0.0.1:{port}", login)
        finally:
            server.terminate()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

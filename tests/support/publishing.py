"""A user who publishes: with a folder, a Docker config of their own, and no token but a dummy."""

import json
import os
from pathlib import Path

from tests.support.commands import docker, imagekit, run

OWNER = "acme"
TOKEN = "dummy-token-for-the-registry"
LOGIN = (OWNER, TOKEN)
REPOSITORY = f"{OWNER}/agent-runtime"
SLIM = "agents: []\n"


def git(folder, *arguments):
    identity = ("-c", "user.name=tests", "-c", "user.email=tests@localhost")
    env = {"GIT_CONFIG_GLOBAL": os.devnull}
    return run("git", *identity, *arguments, cwd=folder, env=env).stdout.strip()


def make_checkout(folder, remote=None, tags=()):
    """Returns its one commit."""
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "--message=Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    for tag in tags:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD")


class Publisher:
    """For whom `ghcr` is `host`."""

    def __init__(self, folder, host, spec=SLIM, env=None):
        self.folder, self.host = folder / "project", host
        self.folder.mkdir()
        (self.folder / "imagekit.yaml").write_text(spec)
        self.docker_config = folder / "docker/config.json"
        self.docker_config.parent.mkdir()
        self.docker_config.write_text("{}")
        usual = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")
        if (usual / "cli-plugins").exists():
            (self.docker_config.parent / "cli-plugins").symlink_to(usual / "cli-plugins")
        self.env = {name: None for name in os.environ if name.startswith("GITHUB_")}
        self.env |= {"IMAGEKIT_GHCR_HOST": host, "DOCKER_CONFIG": self.docker_config.parent}
        self.env |= {"GITHUB_TOKEN": TOKEN, **(env or {})}

    def imagekit(self, *arguments, env=None, **options):
        return imagekit(*arguments, cwd=self.folder, env=self.env | (env or {}), **options)

    def docker(self, *arguments, **options):
        return docker(*arguments, env=self.env, **options)

    def push(self, *arguments, compression="none", **options):
        chosen = ("--push=ghcr", f"--owner={OWNER}", f"--compression={compression}")
        return self.imagekit("build", *chosen, "--json", *arguments, **options)

    def pushed(self, *arguments, **options):
        return json.loads(self.push(*arguments, **options).stdout)

    def log_in(self, password=TOKEN):
        self.docker("login", f"--username={OWNER}", "--password-stdin", self.host, stdin=password)

    def local_tags(self):
        listing = self.docker("images", "--format={{.Tag}}", f"{self.host}/{REPOSITORY}")
        return set(listing.stdout.split()) - {"<none>"}

    def clean_up(self):
        for tag in self.local_tags():
            self.docker("image", "rm", f"{self.host}/{REPOSITORY}:{tag}")

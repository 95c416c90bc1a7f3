import os

import pytest


@pytest.fixture(autouse=True)
def _no_engine_and_no_site(monkeypatch, tmp_path):
    """A unit test runs in an empty folder, where no engine answers and no setting leaks in."""
    for name in list(os.environ):
        if name.startswith(("IMAGEKIT_", "GITHUB_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine.sock")
    monkeypatch.chdir(tmp_path)

"""Asks a registry whether a login may push, by starting an upload and cancelling it.

The engines have no command for this: `docker login` accepts a token that may only read.
"""

from contextlib import suppress
from urllib.parse import urljoin, urlsplit

import requests

from imagekit.engine.address import Login
from imagekit.engine.registry import REFUSALS, TIMEOUT_SECONDS, InconclusiveError, connected

__all__ = ["InconclusiveError", "may_push"]


def may_push(repository: str, login: Login | None) -> bool:
    with connected(repository, login) as registry:
        response = registry.request("POST", "blobs/uploads/")
        if response.status_code in REFUSALS:
            return False
        if response.status_code != 202:
            raise InconclusiveError(f"it answered with status {response.status_code}")
        url = (response.history[0] if response.history else response).url
        upload = urljoin(url, response.headers.get("Location", ""))
        # Cancel only on the registry's own host, because the request carries the login. A failure
        # does no harm, because a registry expires unused uploads.
        if urlsplit(upload)[:2] == urlsplit(url)[:2]:
            with suppress(requests.RequestException):
                registry.session.delete(upload, timeout=TIMEOUT_SECONDS)
        return True

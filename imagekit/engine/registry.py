"""A session with a registry's own API, for what the engines have no command for."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

import requests
from requests.auth import AuthBase, HTTPBasicAuth

from imagekit.engine.address import Login, is_loopback
from imagekit.reference import DOCKER_HUB, host_of

TIMEOUT_SECONDS = 15
REFUSALS = (401, 403)


class InconclusiveError(Exception):
    """There was no usable answer. A push may still work: the engine has its own CAs and proxy."""


class _Bearer(AuthBase):
    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class _Anonymous(AuthBase):
    """Stops requests from sending a login from ~/.netrc, a file that no engine reads."""

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        return request


@dataclass(frozen=True)
class Registry:
    session: requests.Session
    host: str
    # The repository, without its host.
    name: str
    login: Login | None

    def request(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, data: bytes = b""
    ) -> requests.Response:
        """`path` is below the repository's. It logs in if the registry asks."""
        api = "registry-1.docker.io" if self.host == DOCKER_HUB else self.host
        url = f"{'http' if is_loopback(self.host) else 'https'}://{api}/v2/{self.name}/{path}"
        send = partial(
            self.session.request, method, url, headers=headers, data=data, timeout=TIMEOUT_SECONDS
        )
        response = send()
        if response.status_code == 401 and (
            auth := _authenticate(self.session, response, self.name, self.login)
        ):
            self.session.auth = auth
            return send()
        return response


@contextmanager
def connected(repository: str, login: Login | None) -> Iterator[Registry]:
    host = host_of(repository)
    with requests.Session() as session:
        session.trust_env = not is_loopback(host)
        session.auth = _Anonymous()
        try:
            yield Registry(session, host, repository.removeprefix(f"{host}/"), login)
        except requests.exceptions.SSLError as error:
            raise InconclusiveError("its certificate is not trusted") from error
        except (requests.RequestException, ValueError) as error:
            raise InconclusiveError("it did not answer") from error


def _authenticate(
    session: requests.Session, unauthorized: requests.Response, name: str, login: Login | None
) -> AuthBase | None:
    """Answers a 401: returns the credentials for a retry, or None if there are none to try."""
    if login and not login.password:
        raise InconclusiveError("only the engine can use an identity token")
    basic = HTTPBasicAuth(login.user.encode(), login.password.encode()) if login else None
    challenge = unauthorized.headers.get("WWW-Authenticate", "")
    if not challenge.lower().startswith("bearer "):
        return basic

    fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
    realm = urlsplit(fields.get("realm", ""))
    is_local = is_loopback(realm.netloc) and is_loopback(urlsplit(unauthorized.url).netloc)
    if realm.scheme != "https" and not is_local:
        raise InconclusiveError("it asks for the password without TLS")
    query = {"service": fields.get("service"), "scope": f"repository:{name}:pull,push"}
    response = session.get(realm.geturl(), params=query, auth=basic, timeout=TIMEOUT_SECONDS)
    if response.status_code in REFUSALS:
        return None
    body = response.json() if response.ok else None
    if not isinstance(body, dict):
        raise InconclusiveError(
            f"its token service gave no token, with status {response.status_code}"
        )
    return _Bearer(body.get("token") or body.get("access_token") or "")

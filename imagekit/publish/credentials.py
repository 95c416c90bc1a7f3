"""Finds a login that may push, before the build starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from imagekit.engine import Engine
from imagekit.engine.address import Login
from imagekit.engine.probe import InconclusiveError, may_push
from imagekit.errors import ImagekitError
from imagekit.messages import warn
from imagekit.publish.names import ghcr_host
from imagekit.reference import host_of

SomeEngine = TypeVar("SomeEngine", bound=Engine)


@contextmanager
def allowed_to_push(engine: SomeEngine, repository: str) -> Iterator[SomeEngine]:
    """Yields `engine` if its saved login may push, or else one logged in with GITHUB_TOKEN."""
    host = host_of(repository)
    saved, token = engine.saved_login(host), _github_login(repository)
    for login in _in_order(saved, token):
        if not _push_may_succeed(repository, login):
            continue
        if login and login is token:
            with engine.logged_in(host, login) as logged_in:
                yield logged_in
        else:
            yield engine
        return
    raise _login_error(engine.program, repository, saved, token)


def logins_to_try(engine: Engine, repository: str) -> list[Login | None]:
    return _in_order(engine.saved_login(host_of(repository)), _github_login(repository))


def _in_order(saved: Login | None, token: Login | None) -> list[Login | None]:
    # With neither login, try anonymously: the registry may need none.
    return [login for login in (saved, token) if login] or [None]


def _github_login(repository: str) -> Login | None:
    host, owner, *_ = repository.split("/")
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    # The token must never be sent to any registry but GHCR.
    if not token or host != ghcr_host():
        return None
    return Login(os.environ.get("GITHUB_ACTOR") or owner, token)


def _push_may_succeed(repository: str, login: Login | None) -> bool:
    try:
        return may_push(repository, login)
    except InconclusiveError as reason:
        warn(f"permission to push to {host_of(repository)} could not be checked: {reason}.")
        return True


def _login_error(
    program: str, repository: str, saved: Login | None, token: Login | None
) -> ImagekitError:
    host = host_of(repository)
    tried = [name for name, login in (("the saved login", saved), ("GITHUB_TOKEN", token)) if login]
    if tried:
        cause = f"The registry refuses a push to {repository} with {' or '.join(tried)}."
    else:
        cause = f"A push to {repository} needs a login, and there is none."
    if host != ghcr_host():
        return ImagekitError(cause, f"Run `{program} login {host}` as a user who may push there.")
    return ImagekitError(
        cause,
        f"Run `{program} login {host}` or set GITHUB_TOKEN, with a classic token that has the scope"
        " write:packages. In a workflow, give the job `packages: write`, and the repository access"
        " to the package.",
    )

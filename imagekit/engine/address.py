"""Registry hosts and logins, as values."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

DOCKER_HUB = "docker.io"


@dataclass(frozen=True)
class Login:
    user: str
    password: str = field(repr=False)


def host_of(reference: str) -> str:
    """The registry of an image reference. A first part names one if it could be no user name."""
    first, slash, _ = reference.partition("/")
    is_host = slash and (first == "localhost" or "." in first or ":" in first)
    return first if is_host else DOCKER_HUB


def is_loopback(host: str) -> bool:
    """Only such a host is ever spoken to without TLS."""
    name = urlsplit(f"//{host}").hostname or ""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"

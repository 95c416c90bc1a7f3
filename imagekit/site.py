"""Site settings: mirrors, proxies and a private CA. They reach a build as secrets."""

import hashlib
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from imagekit.errors import InputError
from imagekit.files import MEGABYTE, read_limited
from imagekit.redaction import redact, secrets_in_address

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_MIRRORS = (
    "IMAGEKIT_APT_MIRROR",
    "IMAGEKIT_NODESOURCE_URL",
    "IMAGEKIT_NPM_REGISTRY",
    "IMAGEKIT_PYPI_INDEX",
)
ADDRESS_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", *_MIRRORS)
_FINGERPRINT = "IMAGEKIT_NODESOURCE_FINGERPRINT"
# Matches USER:PASS/WORD@HOST: a password with a /, ? or # that is not percent-encoded. What follows
# the colon is not a number, so it cannot be a port.
_RAW_PASSWORD = re.compile(r"^(?:\w+://)?[^/:@]*:(?!//|\d*/)[^@]*[/?#][^@]*@")


@dataclass(frozen=True)
class Site:
    network: str | None = None
    ca_bundle: Path | None = None
    # What the build scripts read. An address may hold a credential, so this is never shown.
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Site":
        def setting(name: str) -> str:
            return environment.get(name, "").strip()

        variables = {name: setting(name) or setting(name.lower()) for name in _PROXIES}
        variables |= {name: _mirror(name, setting(name)) for name in _MIRRORS}
        variables[_FINGERPRINT] = _fingerprint(setting(_FINGERPRINT))
        for name, value in variables.items():
            if _RAW_PASSWORD.match(value):
                raise InputError(
                    f"The password in {name} holds a /, ? or #, so the address cannot be read.",
                    "Percent-encode them: %2F, %3F, %23.",
                )
        ca_bundle = _ca_bundle(setting("IMAGEKIT_CA_BUNDLE"))
        if variables["IMAGEKIT_APT_MIRROR"].startswith("https:") and not ca_bundle:
            raise InputError(
                "IMAGEKIT_APT_MIRROR uses https, but a slim Debian base trusts no CA yet.",
                "Set IMAGEKIT_CA_BUNDLE too; your system's bundle will do.",
            )
        return cls(
            network=setting("IMAGEKIT_BUILD_NETWORK") or None,
            ca_bundle=ca_bundle,
            variables={name: value for name, value in variables.items() if value},
        )

    def as_shell(self) -> str:
        """The content of the secret `site`."""
        return "".join(f"{name}={shlex.quote(value)}\n" for name, value in self.variables.items())

    def checksum(self) -> str:
        """As `identify_site` in templates/build/common.sh computes it."""
        ca = self.ca_bundle.read_bytes() if self.ca_bundle else b""
        return hashlib.sha256(self.as_shell().encode() + ca).hexdigest()[:4]

    @property
    def addresses(self) -> dict[str, str]:
        """The URLs of the proxies and the mirrors, by variable."""
        return {name: value for name, value in self.variables.items() if name in ADDRESS_VARIABLES}

    def redact(self, text: str, *, user_names: bool = True) -> str:
        """`text` without the credentials of these settings, which a failing tool may print."""
        logins = (secrets_in_address(url, with_user=user_names) for url in self.addresses.values())
        return redact(text, (secret for login in logins for secret in login))


def _mirror(name: str, address: str) -> str:
    if address and not re.fullmatch(r"https?://[^\s\"'\\]+", address):
        raise InputError(f"{name} is not an http:// or https:// address.")
    return address.rstrip("/")


def _fingerprint(text: str) -> str:
    fingerprint = text.replace(" ", "").upper()
    if fingerprint and not re.fullmatch(r"[0-9A-F]{40}|[0-9A-F]{64}", fingerprint):
        raise InputError(f"{_FINGERPRINT} is not a whole fingerprint of 40 hexadecimal digits.")
    return fingerprint


def _ca_bundle(text: str) -> Path | None:
    if not text:
        return None
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 - Path.expanduser can raise
    try:
        content = read_limited(path, MEGABYTE)
    except InputError as error:
        raise InputError(f"IMAGEKIT_CA_BUNDLE: {error.cause}") from error
    if b"-----BEGIN CERTIFICATE-----" not in content:
        raise InputError(
            f"IMAGEKIT_CA_BUNDLE: {path} holds no PEM certificate.",
            "Convert a binary one with: openssl x509 -inform der -in FILE",
        )
    return path

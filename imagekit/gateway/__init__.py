"""The gateway: a container that holds the keys, and is the agents' only way out.

    agents (loopback only) - relay - sockets on a volume - gateway (Squid, the keys) - the network

This package describes it. Its image is in templates/gateway/, and docs/gateway.md is its manual.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from imagekit import contract
from imagekit.errors import ImagekitError
from imagekit.reference import Reference

# Its scripts, in its own image.
PROGRAMS = "/usr/local/lib/gateway"
# Where all three containers mount the volume with the sockets.
SHARED = "/run/imagekit-gateway"
# The proxy's port on the agents' loopback. The 99 ports after it are the gateway's too.
PROXY_PORT = 28400
# Debian's `nobody`.
USER_ID = 65534

# Says what an image is: `gateway`, or `agents` if it can run behind one. Older images lack it.
ROLE_LABEL = "imagekit.role"
# On the agents' image of a spec that has a `gateway` key: that key's rules, as JSON.
RULES_LABEL = "imagekit.gateway"


def gateway_name(image: str) -> str:
    """REPO-gateway:TAG for REPO:TAG. An image that is named by its ID gets the default one."""
    reference = Reference.parse(image)
    if not reference or re.fullmatch(r"(sha256:)?[0-9a-f]{12,64}", image):
        reference = Reference(contract.DEFAULT_NAME)
    return str(replace(reference, name=f"{reference.name}-gateway", digest=None))


def is_named_as_a_gateway(image: str) -> bool:
    reference = Reference.parse(image)
    return bool(reference and reference.name.endswith("-gateway"))


def is_labelled_as_a_gateway(labels: Mapping[str, str]) -> bool:
    return labels.get(ROLE_LABEL) == "gateway"


def require_role(name: str, labels: Mapping[str, str], *, is_gateway: bool) -> None:
    """`labels` are those of the image that has `name` now."""
    if is_labelled_as_a_gateway(labels) != is_gateway:
        found, wanted = (
            ("another image", "a gateway") if is_gateway else ("a gateway", "the agents")
        )
        raise ImagekitError(
            f"{name} is the name of {found}, so it cannot be that of {wanted}.",
            "The gateway of NAME is NAME-gateway. Choose another name, or remove that image.",
        )

"""Damages for an image, and what `verify` reports of it."""

import json
import re

from imagekit import contract
from tests.support.commands import imagekit

KIT = contract.KIT_FOLDER
CA_STORE = "/etc/ssl/certs/ca-certificates.crt"
NEW_CA = "openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=team"


def hollow(*names, status=0):
    """Hides programs behind ones that do nothing."""
    write = f"rm -f $name; printf '#!/bin/sh\\nexit {status}' >$name; chmod +x $name"
    return f"RUN cd /usr/local/bin; for name in {' '.join(names)}; do {write}; done"


def report_of(image, *options, status):
    report = json.loads(imagekit("verify", image, "--json", *options, status=status).stdout)
    assert report["passed"] is (status == 0)
    return report


def failures(image, *options):
    result = imagekit("verify", image, "--json", *options, status=1)
    report = json.loads(result.stdout)
    assert report["passed"] is False
    failed = {row["name"]: row["detail"] for row in report["clauses"] if not row["passed"]}
    assert f"breaks the contract: {', '.join(failed)}." in result.stderr
    return failed


def require_failures(image, causes):
    failed = failures(image)
    require_matches(failed, causes)
    return failed


def require_matches(details, patterns):
    assert details.keys() == patterns.keys()
    for clause, pattern in patterns.items():
        assert re.search(pattern, details[clause])


def notes_of(report):
    return {row["name"]: row["detail"] for row in report["clauses"] if "note: " in row["detail"]}

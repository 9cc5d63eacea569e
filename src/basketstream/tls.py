"""Whom to trust, for Kafka and the schema registry alike."""

import ssl
from pathlib import Path


def trusting(authorities: Path | None) -> ssl.SSLContext:
    """Checks the chain and the host name, against this PEM file or else the system's authorities."""
    context = ssl.create_default_context(cafile=authorities)
    # From Python 3.13 on, this would refuse an authority from plain `openssl req -x509`, for its key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context

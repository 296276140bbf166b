"""Whom an output trusts."""

import ssl

from detector.errors import UsageError


def trusting(ca_file: str | None) -> ssl.SSLContext:
    """A context that checks the host's name, against `ca_file` or else the system's authorities."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise UsageError(f"its ca_file, {ca_file}, is not a readable PEM certificate") from None

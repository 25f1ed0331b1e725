"""The Sigstore trust root: which one is in use, and how to get a newer one."""

import os

from wheelguard.model.request import StrPath
from wheelguard.provenance import refresh, trust_root
from wheelguard.provenance.trust_root import TrustRoot


def load_trust_root(path: StrPath | None = None) -> TrustRoot:
    """The root in that file, or else the public instance's. Raises UsageError for a file that is not one."""
    return trust_root.load_trust_root(None if path is None else os.fspath(path))


def refresh_trust_root(out: StrPath, url: str | None = None, bootstrap: StrPath | None = None) -> TrustRoot:
    """Downloads and verifies the current root, writes it to `out` and returns it.

    `url` is a TUF repository or a mirror, and `bootstrap` is the TUF root of a private one.
    """
    return refresh.refresh_trust_root(os.fspath(out), url, os.fspath(bootstrap) if bootstrap else None)

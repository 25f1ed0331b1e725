"""The keys that evidence is judged against. They never come from a cache or from the network."""

import functools
import hashlib
import logging
import os
from importlib import resources
from urllib.parse import quote

import sigstore
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from sigstore.models import Bundle, TrustedRoot
from sigstore.verify import Verifier
from sigstore_models.trustroot import v1

from wheelguard.errors import UsageError
from wheelguard.model.request import StrPath
from wheelguard.support.process import is_claimed
from wheelguard.support.user_files import read_user_text

PUBLIC_REPOSITORY = "https://tuf-repo-cdn.sigstore.dev"

if is_claimed():
    # With no handler, logging would print the library's remarks on evidence to standard error.
    logging.getLogger("sigstore").addHandler(logging.NullHandler())


class TrustRoot:
    """A parsed trusted_root.json, and the name that reports give it."""

    def __init__(self, text: str, origin: str) -> None:
        try:
            document = v1.TrustedRoot.from_json(text)
            root = TrustedRoot(document)
            self.verifier = Verifier(trusted_root=root)
            self._authorities = root.get_fulcio_certs()
        # The library raises pydantic's, cryptography's and its own errors, which share no base.
        except Exception as error:
            raise UsageError(
                f"The trust root {origin} is not a Sigstore trusted_root.json: {first_cause(error)}.",
                "Get one from your instance's operator, or from `wheelguard trust-root refresh`.",
            ) from None
        self._log_ids = {log.log_id.key_id for log in document.tlogs if log.log_id}
        self._certificate_log_ids = {log.log_id.key_id for log in document.ctlogs if log.log_id}
        self.sha256 = hashlib.sha256(text.encode()).hexdigest()
        self.origin = origin
        self.authorities = tuple(
            dict.fromkeys(each.uri or "unnamed" for each in document.certificate_authorities)
        )
        self.logs = tuple(dict.fromkeys(each.base_url for each in document.tlogs))

    def __str__(self) -> str:
        # With no folder, a report reads the same on every machine.
        return f"{os.path.basename(self.origin)} (sha256:{self.sha256[:12]})"

    def unknown_key(self, bundle: Bundle) -> str | None:
        """Which of the bundle's authorities this root has never heard of. It explains a failure, no more."""
        if not any(_issued(bundle.signing_certificate, authority) for authority in self._authorities):
            return "certificate authority"
        if bundle.log_entry._inner.log_id.key_id not in self._log_ids:
            return "transparency log"
        stamps = (
            stamp
            for extension in bundle.signing_certificate.extensions
            if isinstance(extension.value, x509.PrecertificateSignedCertificateTimestamps)
            for stamp in extension.value
        )
        if any(stamp.log_id not in self._certificate_log_ids for stamp in stamps):
            return "certificate log"
        return None


def _issued(certificate: x509.Certificate, authority: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def first_cause(error: Exception) -> str:
    """A library's error in one short line. pydantic's runs to many, and quotes its input."""
    details = getattr(error, "errors", None) or getattr(error.__context__, "errors", None)
    if callable(details):
        first = details()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__


def shipped_file(name: str) -> bytes:
    """A file of the public instance, as it ships inside the installed sigstore package."""
    return resources.files("sigstore._store").joinpath(quote(PUBLIC_REPOSITORY, safe=""), name).read_bytes()


@functools.cache
def _shipped_root() -> TrustRoot:
    return TrustRoot(shipped_file("trusted_root.json").decode(), f"of sigstore {sigstore.__version__}")


_parsed_root = functools.lru_cache(maxsize=4)(TrustRoot)


def load_trust_root(path: StrPath | None = None) -> TrustRoot:
    """The root in that file, or the public instance's. Raises UsageError for a file that is not one."""
    return (
        _shipped_root() if path is None else _parsed_root(read_user_text(path, "trust root"), os.fspath(path))
    )

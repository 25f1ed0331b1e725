"""A certificate authority for one run. Only the command trusts it, and its key never leaves memory."""

import ipaddress
import os
import ssl
import threading
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_PEM = serialization.Encoding.PEM
_LIFE = timedelta(days=30)
_MOST_HOSTS = 1000


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


class Authority:
    """`folder` is private to this run. Thread-safe."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        # A run inside a run trusts both authorities, which must not share a name.
        self._name = _name(f"wheelguard run {os.urandom(8).hex()}")
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        only_signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.certificate = self._sign(self._name, self._key, x509.BasicConstraints(True, 0), only_signs)

    def context_for(self, host: str) -> ssl.SSLContext:
        """The server's side of a connection to that host."""
        with self._lock:
            if host not in self._contexts:
                if len(self._contexts) >= _MOST_HOSTS:
                    self._contexts.clear()
                self._contexts[host] = self._new_context(host)
            return self._contexts[host]

    def _new_context(self, host: str) -> ssl.SSLContext:
        key, password = ec.generate_private_key(ec.SECP256R1()), os.urandom(32).hex().encode()
        certificate = self._sign(
            _name("wheelguard gate"),
            key,
            x509.SubjectAlternativeName([_host_name(host)]),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        )
        # The ssl module takes a key only from a file.
        path, sealed = os.path.join(self._folder, "host.pem"), serialization.BestAvailableEncryption(password)
        with open(path, "wb") as file:
            file.write(certificate + key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, sealed))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(path, password=password)
        os.unlink(path)
        return context

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType
    ) -> bytes:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - _LIFE, now + _LIFE
        )
        # From 3.13 on, Python refuses a chain that lacks these.
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for each in (*extensions, *identifiers):
            builder = builder.add_extension(each, isinstance(each, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

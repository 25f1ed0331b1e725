"""X.509 certificates in any file: as PEM, as bare base64, or as DER inside a store or a binary."""

import binascii
import hashlib
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from wheelguard.exposure.sightings import Sighting

# The certificate's sequence, that of its signed part, then a version or, in version 1, a serial number.
_DER = (
    rb"\x30(?:\x82..|\x81.)\x30(?:\x82..|\x81.)(?:\xa0\x03\x02\x01[\0-\2]\x02|\x02[\1-\x15].{1,21}\x30.\x06)"
)
# Base64 may be broken by line ends, their escapes, and the quotes of the language that holds it.
_BODY = r"(?:[A-Za-z0-9+/=]++|(?<=[\"'])[\s,+]++b?(?=[\"'])|[\s\"']|\\{1,2}[nr/\n]){1,8000}+"
_ARMOURED = rf"CERTIFICATE-----(?P<body>{_BODY})"
# As OpenSSL reads it: a line may end in bytes that are not printable, and the content may be any BER.
_BLOCK = r"BEGIN (?:X509 |TRUSTED )?CERTIFICATE-----(?P<body>(?:[A-Za-z0-9+/=]++|[^!-~]++)++)-----END "
_BER = rb"\x30(?:\x80|[\x81-\x88].{1,8}?)\x30[\x80-\x88]"
_BARE = rf"(?P<body>MII(?<![A-Za-z0-9+/]MII)[A-Z]{_BODY})"
# A PKCS 7 bundle, and PEM that is in base64 once more.
_WRAPPED = (rf"PKCS7-----(?P<body>{_BODY})", r"(?P<body>LS0tLS1CRUdJTi[A-Za-z0-9+/]++)")
_NOT_BASE64 = r"(?<=[\"'])[\s,+]++b?(?=[\"'])|\\{1,2}[nr]|[^A-Za-z0-9+/]"


class Certificate(NamedTuple):
    der: bytes
    # Its span in the text or the bytes that held it.
    start: int
    end: int

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.der).hexdigest()

    @property
    def subject(self) -> str:
        """Its common name and organisation."""
        from cryptography import x509

        try:
            # Old roots break rules that the library warns of.
            with warnings.catch_warnings(action="ignore"):
                subject = x509.load_der_x509_certificate(self.der).subject
                wanted = (x509.NameOID.COMMON_NAME, x509.NameOID.ORGANIZATION_NAME)
                names = [str(each.value) for oid in wanted for each in subject.get_attributes_for_oid(oid)]
                return (", ".join(dict.fromkeys(names)) or subject.rfc4514_string() or "no subject")[:200]
        except (ValueError, TypeError, KeyError, x509.InvalidVersion):
            return "an unreadable subject"

    @property
    def name(self) -> str:
        return f"{self.subject} [{self.fingerprint[:16]}]"

    def sighting(self) -> Sighting:
        return Sighting("certificate", self.name, self.start, self.end)


def _der_at(data: bytes, start: int) -> bytes | None:
    if not re.compile(_DER, re.DOTALL).match(data, start):
        return None
    head = 2 + data[start + 1] - 0x80
    size = head + int.from_bytes(data[start + 2 : start + head])
    der = data[start : start + size]
    return der if len(der) == size else None


def _is_whole(ber: bytes) -> bool:
    """Whether it starts as a certificate and has the length that it states, unlike a shortened example."""
    if not re.match(_BER, ber, re.DOTALL):
        return False
    head = 2 + ber[1] - 0x80
    return head + int.from_bytes(ber[2:head]) <= len(ber)


def may_hold_certificate(text: bytes) -> bool:
    """A quick test, which spares most files their decoding. With a zero byte it may be UTF-16."""
    return any(mark in text for mark in (b"CERTIFICATE-", b"MII", b"PKCS7-", b"LS0tLS1CRUdJTi", b"\0"))


def _decoded(body: str) -> bytes:
    digits = re.sub(_NOT_BASE64, "", body)
    return binascii.a2b_base64(digits + "A" * (-len(digits) % 4))


def certificates_in_text(text: str) -> Iterator[Certificate]:
    ends = set()
    for pattern in (_ARMOURED, _BARE):
        for found in re.finditer(pattern, text):
            if found.end() in ends:
                continue
            if der := _der_at(_decoded(found["body"]), 0):
                ends.add(found.end())
                yield Certificate(der, found.start(), found.start() + 3)
    for found in re.finditer(_BLOCK, text):
        if found.end("body") not in ends and _is_whole(ber := _decoded(found["body"])):
            yield Certificate(_der_at(ber, 0) or ber, found.start(), found.start() + 3)
    for found in (found for pattern in _WRAPPED for found in re.finditer(pattern, text)):
        data = _decoded(found["body"])
        inner = re.finditer(_ARMOURED, data.decode("latin-1"))
        for each in certificates_in_binary(data + b"".join(_decoded(each["body"]) for each in inner)):
            yield Certificate(each.der, found.start(), found.start() + 3)


def certificates_in_binary(data: bytes) -> Iterator[Certificate]:
    at, pattern = 0, re.compile(_DER, re.DOTALL)
    while found := pattern.search(data, at):
        der = _der_at(data, found.start())
        at = found.start() + len(der or b"0")
        if der:
            yield Certificate(der, found.start(), at)


def certificates_in(data: bytes) -> list[Certificate]:
    """In a file of any kind."""
    return [*certificates_in_text(data.decode("latin-1")), *certificates_in_binary(data)]

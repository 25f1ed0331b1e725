"""Reads OpenSSH public keys, and checks the signatures that `ssh-keygen -Y sign` makes (PROTOCOL.sshsig)."""

import base64
import hashlib
import re

from msgspec import Struct

_MAGIC = b"SSHSIG"
_VERSION = (1).to_bytes(4)
_ARMOUR = re.compile(r"-----BEGIN SSH SIGNATURE-----([^-]*+)-----END SSH SIGNATURE-----")
# For each type of key, the signatures that it may make, and their hashes. Ed25519 has its own built in.
_ALGORITHMS: dict[bytes, dict[bytes, str]] = {
    b"ssh-ed25519": {b"ssh-ed25519": ""},
    b"ssh-rsa": {b"rsa-sha2-256": "SHA256", b"rsa-sha2-512": "SHA512"},
    b"ecdsa-sha2-nistp256": {b"ecdsa-sha2-nistp256": "SHA256"},
    b"ecdsa-sha2-nistp384": {b"ecdsa-sha2-nistp384": "SHA384"},
    b"ecdsa-sha2-nistp521": {b"ecdsa-sha2-nistp521": "SHA512"},
    b"sk-ssh-ed25519@openssh.com": {b"sk-ssh-ed25519@openssh.com": ""},
    b"sk-ecdsa-sha2-nistp256@openssh.com": {b"sk-ecdsa-sha2-nistp256@openssh.com": "SHA256"},
}
_SHORTEST_RSA_BITS = 2048
# A hardware key adds a byte of flags and a counter to what it signs.
_HARDWARE_TRAILER = 5


def _strings(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """That many strings of SSH's wire format, and what follows them."""
    found = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4])
        if len(data) < end:
            raise ValueError("is cut short")
        found.append(data[4:end])
        data = data[end:]
    return found, data


def _wire(*strings: bytes) -> bytes:
    return b"".join(len(each).to_bytes(4) + each for each in strings)


def _key_parts(key: bytes) -> list[bytes]:
    (kind,), _ = _strings(key, 1)
    if kind not in _ALGORITHMS:
        raise ValueError("is not an Ed25519, ECDSA or RSA key, or a hardware key of these")
    parts, rest = _strings(key, (2 if b"ed25519" in kind else 3) + kind.startswith(b"sk-"))
    if rest:
        raise ValueError("has bytes after its end")
    if kind == b"ssh-rsa" and int.from_bytes(parts[2]).bit_length() < _SHORTEST_RSA_BITS:
        raise ValueError(f"has fewer than {_SHORTEST_RSA_BITS} bits")
    return parts


def _key_line(key: bytes) -> str:
    return f"{_key_parts(key)[0].decode()} {base64.b64encode(key).decode()}"


def tidy_public_key(line: str) -> str:
    """The line of a .pub file without its comment. A ValueError says what is wrong, and quotes none of it."""
    if "\n" in line.strip() or len(re.findall(r"\sAAAA\S{60}", line)) > 1:
        raise ValueError("is not one public key")
    try:
        kind, encoded, *_ = line.split()
        key = base64.b64decode(encoded, validate=True)
    except ValueError:
        raise ValueError("is not an OpenSSH public key") from None
    tidy = _key_line(key)
    if tidy.split()[0] != kind:
        raise ValueError("is not of the type that it names")
    return tidy


def fingerprint(key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    digest = hashlib.sha256(base64.b64decode(key.split()[1])).digest()
    return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"


class Signature(Struct, frozen=True):
    """A signature as it was read. It proves nothing until `signs` says so."""

    # As `tidy_public_key` gives it.
    key: str
    namespace: bytes
    hash_name: bytes
    value: bytes

    @classmethod
    def read(cls, armoured: str) -> "Signature":
        """Raises ValueError."""
        found = _ARMOUR.fullmatch(armoured.strip())
        blob = base64.b64decode("".join(found[1].split()), validate=True) if found else b""
        if not blob.startswith(_MAGIC + _VERSION):
            raise ValueError("is not an SSH signature")
        (key, namespace, _, hash_name, value), rest = _strings(blob[len(_MAGIC + _VERSION) :], 5)
        if rest or hash_name not in (b"sha256", b"sha512"):
            raise ValueError("is malformed")
        return cls(_key_line(key), namespace, hash_name, value)

    def signs(self, message: bytes, namespace: str) -> bool:
        """Whether its key signed exactly this message, for this purpose."""
        from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

        digest = hashlib.new(self.hash_name.decode(), message).digest()
        try:
            self._verify(_MAGIC + _wire(self.namespace, b"", self.hash_name, digest))
        except (InvalidSignature, UnsupportedAlgorithm, ValueError):
            return False
        return self.namespace == namespace.encode()

    def _verify(self, signed: bytes) -> None:
        from cryptography.hazmat.primitives import hashes
        from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, utils
        from cryptography.hazmat.primitives.serialization import load_ssh_public_key

        kind, *parts = _key_parts(base64.b64decode(self.key.split()[1]))
        (algorithm, value), trailer = _strings(self.value, 2)
        is_hardware = kind.startswith(b"sk-")
        if algorithm not in _ALGORITHMS[kind] or len(trailer) != _HARDWARE_TRAILER * is_hardware:
            raise ValueError("is not a signature of that key's type")
        if is_hardware:
            # The last part of such a key names the application (PROTOCOL.u2f).
            signed = hashlib.sha256(parts[-1]).digest() + trailer + hashlib.sha256(signed).digest()
        key, hash_name = load_ssh_public_key(self.key.encode()), _ALGORITHMS[kind][algorithm]
        if isinstance(key, ed25519.Ed25519PublicKey):
            key.verify(value, signed)
        elif isinstance(key, rsa.RSAPublicKey):
            # Some agents leave out leading zeros.
            padded = value.rjust((key.key_size + 7) // 8, b"\0")
            key.verify(padded, signed, padding.PKCS1v15(), getattr(hashes, hash_name)())
        elif isinstance(key, ec.EllipticCurvePublicKey):
            numbers, rest = _strings(value, 2)
            if rest:
                raise ValueError("has bytes after its end")
            encoded = utils.encode_dss_signature(*(int.from_bytes(each, signed=True) for each in numbers))
            key.verify(encoded, signed, ec.ECDSA(getattr(hashes, hash_name)()))
        else:
            raise ValueError("is of an unknown type")

"""Ed25519 and ECDSA P-256 keys in PEM, from a file or an environment variable."""

import base64
import hashlib
import os
from collections.abc import Callable
from typing import Literal

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from wheelguard.errors import UsageError
from wheelguard.support.user_files import decode_user_text, read_user_text

KeyType = Literal["ed25519", "ecdsa-p256"]
PrivateKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey
PublicKey = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey

PASSPHRASE_VARIABLE = "WHEELGUARD_KEY_PASSPHRASE"
_MAKE_ONE = "Make a pair with `wheelguard evidence keygen --out KEY`."


def generate(key_type: KeyType) -> PrivateKey:
    if key_type == "ed25519":
        return ed25519.Ed25519PrivateKey.generate()
    return ec.generate_private_key(ec.SECP256R1())


def private_pem(key: PrivateKey, passphrase: str | None) -> bytes:
    encryption: serialization.KeySerializationEncryption = serialization.NoEncryption()
    if passphrase:
        encryption = serialization.BestAvailableEncryption(os.fsencode(passphrase))
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)


def public_pem(key: PublicKey) -> bytes:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def fingerprint(key: PublicKey) -> str:
    """The key's OpenSSH fingerprint, which is the key id that Go's DSSE verifiers expect."""
    wire = base64.b64decode(key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).split()[1])
    return "SHA256:" + base64.b64encode(hashlib.sha256(wire).digest()).decode().rstrip("=")


def sign(key: PrivateKey, message: bytes) -> bytes:
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return key.sign(message)
    return key.sign(message, ec.ECDSA(hashes.SHA256()))


def has_signed(key: PublicKey, message: bytes, signature: bytes) -> bool:
    try:
        if isinstance(key, ed25519.Ed25519PublicKey):
            key.verify(signature, message)
        else:
            key.verify(signature, message, ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        return False
    return True


def load_private(source: str, ask_passphrase: Callable[[], str | None]) -> PrivateKey:
    """`source` is a path or `env:NAME`. The passphrase is asked for only if the key is encrypted."""
    pem = _read_pem(source)
    if b"PUBLIC KEY-----" in pem and b"PRIVATE KEY-----" not in pem:
        raise UsageError(
            f"{source} is a public key.", "Signing takes the private key, the file with no .pub."
        )
    try:
        key = serialization.load_pem_private_key(pem, None)
    except TypeError:
        passphrase = ask_passphrase()
        if not passphrase:
            raise UsageError(
                f"{source} is encrypted.", f"Put its passphrase in {PASSPHRASE_VARIABLE}."
            ) from None
        try:
            key = serialization.load_pem_private_key(pem, os.fsencode(passphrase))
        except (ValueError, UnsupportedAlgorithm):
            raise UsageError(
                f"The passphrase does not open {source}.", f"Check {PASSPHRASE_VARIABLE}."
            ) from None
    except (ValueError, UnsupportedAlgorithm):
        raise UsageError(f"{source} is not a private key in PKCS #8 or SEC 1 PEM.", _MAKE_ONE) from None
    if isinstance(key, PrivateKey) and _is_supported(key.public_key()):
        return key
    raise _unsupported(source)


def load_public(source: str) -> PublicKey:
    """The public key at `source`, which is a path or `env:NAME`."""
    pem = _read_pem(source)
    if b"PRIVATE KEY-----" in pem:
        raise UsageError(
            f"{source} is a private key.",
            "Give the .pub file: a stage that holds the private key could sign its own pass.",
        )
    try:
        key = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        raise UsageError(f"{source} is not a public key in PEM.", _MAKE_ONE) from None
    if isinstance(key, PublicKey) and _is_supported(key):
        return key
    raise _unsupported(source)


def _is_supported(key: PublicKey) -> bool:
    return isinstance(key, ed25519.Ed25519PublicKey) or isinstance(key.curve, ec.SECP256R1)


def _unsupported(source: str) -> UsageError:
    return UsageError(f"{source} is neither an Ed25519 nor an ECDSA P-256 key.", _MAKE_ONE)


def _read_pem(source: str) -> bytes:
    # Later messages quote `source`, which must then not be the secret itself.
    if "-----BEGIN" in source or "\n" in source:
        raise UsageError(
            "--key holds a key's text.", "Give a path, or env:NAME for a variable that holds it."
        )
    if source.startswith("env:"):
        name = source.removeprefix("env:").removeprefix("//")
        if not os.environ.get(name, "").strip():
            raise UsageError(
                f"The environment variable {name} is empty or not set.", "Put the PEM key in it."
            )
        # Secret stores that hold one line keep line ends as a backslash and an n.
        text = decode_user_text(os.fsencode(os.environ[name]), source).replace("\\n", "\n")
    else:
        text = read_user_text(source, "key")
    return "\n".join(line.strip() for line in text.split("\n")).encode()

"""The DSSE envelope, version 1."""

import base64
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from wheelguard.model.provenance import PAYLOAD_TYPE
from wheelguard.verdicts import keys

_MAX_SIGNATURES = 16


class RefusedVerdictError(Exception):
    """Why a file is not a verdict that the given keys vouch for."""


class _Signature(Struct, kw_only=True):
    # A hint that nothing signs, so every key is tried whatever it says.
    keyid: str | None = None
    sig: str


class _Envelope(Struct, rename="camel"):
    payload_type: str
    payload: str
    signatures: Annotated[list[_Signature], Meta(max_length=_MAX_SIGNATURES)]


def _signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding, which binds the type to the payload."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _decode(text: str) -> bytes:
    """DSSE allows both alphabets."""
    return base64.b64decode(text.replace("-", "+").replace("_", "/") + "=" * (-len(text) % 4), validate=True)


def seal(payload: bytes, key: keys.PrivateKey) -> bytes:
    """The payload in a signed envelope, as one line of JSON."""
    signed = keys.sign(key, _signed_bytes(PAYLOAD_TYPE, payload))
    signature = _Signature(keyid=keys.fingerprint(key.public_key()), sig=_encode(signed))
    return msgspec.json.encode(_Envelope(PAYLOAD_TYPE, _encode(payload), [signature])) + b"\n"


def unseal(text: str, trusted: Sequence[keys.PublicKey]) -> tuple[bytes, keys.PublicKey]:
    """The payload, and the trusted key that signed it. Raises RefusedVerdictError if none did."""
    try:
        envelope = msgspec.json.decode(text, type=_Envelope)
        payload = _decode(envelope.payload)
        signatures = [_decode(signature.sig) for signature in envelope.signatures]
    except (ValueError, RecursionError) as error:
        raise RefusedVerdictError(
            f"It is not a DSSE envelope from `wheelguard evidence sign`: {error}."
        ) from None
    message = _signed_bytes(envelope.payload_type, payload)
    for key in trusted:
        if any(keys.has_signed(key, message, signature) for signature in signatures):
            if envelope.payload_type != PAYLOAD_TYPE:
                raise RefusedVerdictError(f"It signs {envelope.payload_type:.100}, not an in-toto statement.")
            return payload, key
    given = [keys.fingerprint(key) for key in trusted]
    if any(signature.keyid in given for signature in envelope.signatures):
        raise RefusedVerdictError(
            "It names this key, but the signature does not match: it changed after signing."
        )
    raise RefusedVerdictError(f"It was not signed by the key {' or '.join(given)}.")

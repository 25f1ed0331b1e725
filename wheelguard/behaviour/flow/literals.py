"""Recognises the string literals that are worth a look."""

import functools
import hashlib
import ipaddress

from wheelguard.behaviour.flow.frame import Frame, Located
from wheelguard.behaviour.flow.summary import Use
from wheelguard.behaviour.flow.values import SUSPECT, Value
from wheelguard.behaviour.tables import patterns
from wheelguard.model.behaviour import Ability

_SHORTEST = len("1.1.1.1")
_SAMPLE = 2000


def literal(frame: Frame, text: str, node: Located) -> Value:
    may_matter = len(text) >= patterns.LONG_LITERAL or (len(text) >= _SHORTEST and "." in text)
    if not (may_matter and (found := _classify(text))):
        return Value((), (text,))
    ability, label = found
    identity = label or hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()
    frame.summary.add(Use(ability, label, (frame.site(node),), identity=identity))
    return Value((), (text,), SUSPECT)


def _classify(text: str) -> tuple[Ability, str] | None:
    if len(text) >= patterns.LONG_LITERAL and _is_encoded(text[:_SAMPLE]):
        return Ability.ENCODED_LITERAL, ""
    has_address = "://" in text or "/dev/tcp/" in text
    if not has_address and (len(text) > 100 or " " in text):
        return None
    for found in patterns.ADDRESS.finditer(text):
        if _is_remote(found[1], bare=found[0] == text == found[1]):
            return Ability.ADDRESS_LITERAL, found[1]
    if (has_address or "/" in text or text.count(".") < 4) and (hook := patterns.WEBHOOK.search(text)):
        return Ability.WEBHOOK_LITERAL, hook[0].strip("./:")
    return None


def _is_encoded(text: str) -> bool:
    """Whether it is base64, hex, base85 or raw compressed bytes, and not words or a run of one character."""
    packed = "".join(line.strip() for line in text.split("\n"))
    distinct = len(set(packed))
    if patterns.ENCODED.fullmatch(packed):
        digits = sum(map(str.isdigit, packed))
        return (
            distinct >= 10
            and len(packed) > digits > len(packed) // 50
            and packed.count("_") < len(packed) // 16
        )
    if patterns.BASE85.fullmatch(packed):
        return distinct >= 70
    return (
        distinct >= 120 and max(packed) <= "\xff" and sum(each < " " for each in packed) > len(packed) // 20
    )


@functools.cache
def _local_networks() -> list[ipaddress.IPv4Network]:
    ranges = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 224.0.0.0/3"
    return [ipaddress.IPv4Network(each) for each in ranges.split()]


def _is_remote(text: str, *, bare: bool) -> bool:
    try:
        address = ipaddress.IPv4Address(text)
    except ValueError:
        return False
    # With nothing around it, a low first number is more often a version or an object identifier.
    return not (bare and address.packed[0] < 23) and not any(address in each for each in _local_networks())

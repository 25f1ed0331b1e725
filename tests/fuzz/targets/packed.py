"""Unpacking never raises, and what it takes from gzip is what the standard library does."""

import gzip
import zlib

from tests.kit.exposures import IN_DATA
from wheelguard.model.policy import Limits
from wheelguard.wheel.packed import Allowance, contents, packing

SEEDS = [
    each.new for each in IN_DATA.values() if isinstance(each.new, bytes) and packing("a", each.new[:512])
]
WORDS = [b"\0", b"\xff" * 4, b"\x1f\x8b\x08", b"PK\3\4", b"PK\1\2", b"PK\5\6", b"BZh9", gzip.compress(b"a")]


def check(data):
    found = list(contents("a", data, Allowance(Limits(inflate_ratio_floor=1 << 20))))
    if any(each.problem for each in found):
        return False
    try:
        plain = gzip.decompress(data) if packing("a", data[:512]) == "gzip" else None
    except (OSError, EOFError, zlib.error):
        return True
    if plain is not None and not packing("a", plain[:512]):
        assert found[0].data == plain
    return True

import zlib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.kit.run import check
from tests.kit.wheels import save_wheel, wheel_entries
from tests.kit.zips import deflate, pack
from wheelguard.checks.archive import content as inflate

FILES = {"demo/__init__.py": "from demo import core\n", "demo/core.py": "value = 1\n"}


def _changed(data, at, mask):
    return data[:at] + bytes([data[at] ^ mask]) + data[at + 1 :]


@pytest.mark.parametrize("field", ["name", "data"])
@pytest.mark.parametrize("mask", [0x01, 0x20])
def test_no_single_changed_byte_in_a_name_or_in_content_passes(tmp_path, field, mask):
    """The ZIP around the change is sound, CRC included, so only RECORD can tell."""
    for index, original in enumerate(wheel_entries(files=FILES)):
        value = original.name.encode() if field == "name" else original.data
        for at in range(len(value)):
            entries = wheel_entries(files=FILES)
            setattr(entries[index], field, _changed(value, at, mask))
            report = check(save_wheel(tmp_path, pack(entries)))
            # RECORD may spell the same digest with `SHA256`, which changes no other file.
            is_same_claim = value[at : at + 1] in b"sha" and b"sha256=" in value[max(0, at - 2) : at + 7]
            assert report.verdict == "fail" or (is_same_claim and mask == 0x20), (original.name, at)


def test_a_changed_byte_anywhere_in_the_file_never_crashes_a_check(tmp_path):
    data = pack(wheel_entries(files=FILES))
    for at in range(len(data)):
        result = check(save_wheel(tmp_path, _changed(data, at, 0x81))).results[0]
        assert result.verdict != "incomplete", (at, result.checks)
        assert not any("Internal error" in each.detail for each in result.checks.values()), (
            at,
            result.checks,
        )


def _outcome(library, stream):
    inflater = library.decompressobj(-15)
    try:
        content = inflater.decompress(stream, 1 << 20)
    except library.error:
        return None
    return (content, inflater.unused_data) if inflater.eof else None


@st.composite
def streams(draw):
    """Valid streams of every block type, then damaged in a few places, cut short or extended."""
    words = draw(st.lists(st.sampled_from([b"a", b"abc" * 90, b"\0" * 300, bytes(range(256))]) | st.binary()))
    strategy = draw(st.sampled_from([zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE]))
    deflater = zlib.compressobj(draw(st.integers(0, 9)), wbits=-15, strategy=strategy)
    flush = draw(st.sampled_from([zlib.Z_NO_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_BLOCK]))
    stream = b"".join(deflater.compress(word) + deflater.flush(flush) for word in words) + deflater.flush()
    for at, bit in draw(
        st.lists(st.tuples(st.integers(0, 40) | st.integers(0), st.integers(0, 7)), max_size=3)
    ):
        stream = _changed(stream, at % len(stream), 1 << bit)
    return stream[: len(stream) - draw(st.sampled_from([0, 0, 0, 1, 5]))] + draw(st.binary(max_size=3))


@settings(max_examples=1500)
@given(streams() | st.binary(max_size=80))
@example(deflate(b""))
# Fixed codes: a distance before the start, the unused length 286, and the unused distance 30.
@example(b"\x03\x02\x00")
@example(b"\x1b\x03\x00")
@example(b"\x4b\x04\x3e\x00")
def test_the_fast_inflater_agrees_with_zlib_on_valid_and_invalid_streams(stream):
    if inflate.zlib is zlib:
        pytest.skip("zlib-ng has no wheel for this platform, so zlib itself is in use")
    assert _outcome(inflate.zlib, stream) == _outcome(zlib, stream)

"""An archive that we accept holds the same files for us, for zipfile and for a reader that streams."""

import contextlib
import hashlib
import io
import struct
import tempfile
import warnings
import zipfile
import zlib
from dataclasses import replace

from tests.fuzz.targets import any_error
from tests.kit.wheels import wheel_entries
from tests.kit.zips import UNKNOWN, extra_field, pack
from wheelguard.checks.opening import open_wheel
from wheelguard.model.policy import Limits

_FILES = {"a.py": "x = 1\n", "d/": "", "d/é.txt": "text " * 9}
_STYLES = (
    {},
    {"method": 0},
    {"descriptor": "signed"},
    {"descriptor": "bare"},
    {"zip64": ("local", "central")},
    {"zip64": ("local",), "descriptor": "signed"},
    {"extra": extra_field(0x5455, b"\1\0\0\0\0")},
)
SEEDS = [pack([replace(entry, **style) for entry in wheel_entries(files=_FILES)]) for style in _STYLES]
SEEDS += [pack(wheel_entries(), zip64_end=True), pack(wheel_entries(files={})[:1])]
WORDS = [
    b"PK\1\2",
    b"PK\3\4",
    b"PK\5\6",
    b"PK\6\6",
    b"PK\6\7",
    b"PK\7\10",
    b"\xff" * 4,
    b"\1\0\x10\0",
    b"up",
    b"../",
]


def _digests(files):
    return {(name, hashlib.sha256(data).hexdigest()) for name, data in files if not name.endswith("/")}


def _by_directory(data):
    """As pip and installer read it."""
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [(info.filename, archive.read(info)) for info in archive.infolist() if not info.is_dir()]


def _zip64_sizes(extra):
    while len(extra) >= 4:
        identifier, length = struct.unpack_from("<HH", extra)
        if identifier == 1:
            return list(struct.unpack_from(f"<{length // 8}Q", extra, 4))
        extra = extra[4 + length :]
    return None


def _by_streaming(data):
    """From the first byte on and with no directory, as uv reads a download."""
    stream = io.BytesIO(data)
    while stream.read(4) == b"PK\3\4":
        _, flags, method, _, _, packed, _, name_length, extra_length = struct.unpack(
            "<3H4I2H", stream.read(26)
        )
        name = stream.read(name_length).decode("utf-8" if flags & 0x800 else "cp437")
        wide = _zip64_sizes(stream.read(extra_length))
        if method == 8:
            inflater = zlib.decompressobj(-15)
            content = inflater.decompress(stream.read())
            assert inflater.eof
            stream.seek(-len(inflater.unused_data), io.SEEK_END)
        elif flags & 8:
            # Nothing says where a stored member ends, so such readers refuse the archive.
            raise NotImplementedError
        else:
            content = stream.read(wide[-1] if packed == UNKNOWN else packed)
        if flags & 8:
            signed = stream.read(4) == b"PK\7\10"
            stream.read(4 * signed + (8 if wide is None else 16))
        yield name, content


def check(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        with open_wheel(file.name, Limits(), filename="demo-1.0-py3-none-any.whl") as wheel:
            facts = wheel.facts
            if any_error(facts.findings_of("archive")):
                return False
            ours = {(member.path, member.sha256) for member in facts.members}
            assert ours == _digests((member.path, wheel.read(member, 1 << 30)) for member in facts.members)
    assert facts.readable
    assert facts.sha256 == hashlib.sha256(data).hexdigest()
    assert ours == _digests(_by_directory(data))
    with contextlib.suppress(NotImplementedError):
        assert ours == _digests(_by_streaming(data))
    return True

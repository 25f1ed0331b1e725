"""The archive target, with the input as a recipe, so that offsets stay right as fields change length."""

import io
import struct
import zlib

from tests.fuzz.targets import archive
from tests.kit.wheels import wheel_entries
from tests.kit.zips import UNKNOWN, Entry, deflate, extra_field, pack

SEEDS = [b"", b"\0\0\4b.py", b"\1\2\1\1\3\1", b"\0\5\0\3\x75\x70", b"\x80\1\2\4\0\0\1"]
WORDS = [*archive.WORDS, b"\0", b"\\", b"\xc3\xa9", b"/./", b"a.py"]

_HIDDEN = pack([Entry("hidden.py", b"x")])
_NUMBERS = (0, 1, 2, 8, 0x800, 0x808, 0xFFFF, UNKNOWN)
_FIELDS = {"flags": 0xFFFF, "method": 0xFFFF, "crc": UNKNOWN, "packed": UNKNOWN, "size": UNKNOWN}


class _Recipe(io.BytesIO):
    def pick(self, options):
        return options[int.from_bytes(self.read(1)) % len(options)]

    def text(self):
        return self.read(self.pick(range(32)))

    def blob(self):
        return self.pick([self.text, lambda: _HIDDEN, lambda: _HIDDEN[: _HIDDEN.index(b"PK\1\2")]])()

    def extra(self, entry):
        name = entry.name if isinstance(entry.name, bytes) else entry.name.encode()
        unicode_path = extra_field(0x7075, struct.pack("<BI", 1, zlib.crc32(name)) + self.text())
        return self.pick(
            [unicode_path, extra_field(self.pick([1, 0x5455, 0x9901]), self.text()), self.text()]
        )


def _change(recipe, entry):
    header = recipe.pick([entry.both, entry.local, entry.central, entry.trailer])
    field = recipe.pick(list(_FIELDS))
    changes = [
        lambda: setattr(entry, "name", recipe.text()),
        lambda: setattr(entry, "data", recipe.blob()),
        lambda: setattr(entry, "method", 0),
        lambda: setattr(entry, "descriptor", recipe.pick(["signed", "bare"])),
        lambda: setattr(entry, "zip64", recipe.pick([("local",), ("central",), ("local", "central")])),
        lambda: setattr(entry, "payload", deflate(entry.data) + recipe.blob()),
        lambda: setattr(entry, recipe.pick(["before", "comment"]), recipe.blob()),
        lambda: setattr(entry, "mode", recipe.pick([0, 0o120777, 0o040755, 0o104755])),
        lambda: entry.central.update(listed=False),
        lambda: header.update({field: recipe.pick(_NUMBERS) & _FIELDS[field]}),
        lambda: header.update(name=recipe.text()),
        lambda: header.update(extra=recipe.extra(entry)),
    ]
    recipe.pick(changes)()


def check(data):
    recipe = _Recipe(data)
    entries = wheel_entries(files={"a.py": "x = 1\n", "d/": "", "d/b.txt": "text"})
    ending = recipe.pick([{}, {"zip64_end": True}, {"comment": _HIDDEN}, {"before_directory": _HIDDEN}])
    for _ in range(8):
        if recipe.tell() < len(data):
            _change(recipe, recipe.pick(entries))
    return archive.check(pack(entries, **ending))

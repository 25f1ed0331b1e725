"""Writes ZIP archives field by field, so that a test can get any one of them wrong."""

import struct
import zlib
from dataclasses import dataclass, field

UNKNOWN = 0xFFFFFFFF


@dataclass
class Entry:
    name: str | bytes
    data: bytes = b""
    mode: int = 0o100644
    method: int = 8
    flags: int = 0
    # "signed" or "bare": sizes follow the data, with or without the descriptor's signature.
    descriptor: str | None = None
    # Which headers hold zip64 fields: "local", "central" or both.
    zip64: tuple[str, ...] = ()
    extra: bytes = b""
    comment: bytes = b""
    # The stored bytes, when they are not simply `data` compressed.
    payload: bytes | None = None
    before: bytes = b""
    # Values to write in place of the true ones.
    both: dict = field(default_factory=dict)
    local: dict = field(default_factory=dict)
    central: dict = field(default_factory=dict)
    trailer: dict = field(default_factory=dict)


def deflate(data, level=6):
    return zlib.compress(data, level, wbits=-15)


def extra_field(identifier, data):
    return struct.pack("<HH", identifier, len(data)) + data


def _true_fields(entry, payload):
    is_text = isinstance(entry.name, str)
    utf8 = 0x800 if is_text and not entry.name.isascii() else 0
    return {
        "name": entry.name.encode() if is_text else entry.name,
        "version": 45 if entry.zip64 else 20,
        "flags": entry.flags | utf8 | (8 if entry.descriptor else 0),
        "method": entry.method,
        "crc": zlib.crc32(entry.data),
        "packed": len(payload),
        "size": len(entry.data),
        "extra": entry.extra,
    } | entry.both


def _shared_part(fields, zip64):
    """The fields that both headers hold, and the name and extra field that follow them."""
    extra, packed, size = fields["extra"], fields["packed"], fields["size"]
    if zip64:
        extra = extra_field(1, struct.pack("<QQ", size, packed)) + extra
        packed = size = UNKNOWN
    start = struct.pack("<5H", fields["version"], fields["flags"], fields["method"], 0, 0x21)
    sizes = struct.pack("<3I2H", fields["crc"], packed, size, len(fields["name"]), len(extra))
    return start + sizes, fields["name"] + extra


def _local_record(entry, true, payload):
    deferred = {"crc": 0, "packed": 0, "size": 0} if entry.descriptor else {}
    header, rest = _shared_part(true | deferred | entry.local, "local" in entry.zip64)
    record = b"PK\x03\x04" + header + rest + payload
    if entry.descriptor:
        told = true | entry.trailer
        layout = "<IQQ" if "local" in entry.zip64 else "<III"
        record += b"PK\x07\x08" if entry.descriptor == "signed" else b""
        record += struct.pack(layout, told["crc"], told["packed"], told["size"])
    return record


def pack(entries, comment=b"", zip64_end=False, before_directory=b"", end=None):
    """The archive's bytes. `end` overrides `count`, `size`, `offset` or `disk` in the end record."""
    body, directory = bytearray(), bytearray()
    for entry in entries:
        payload = entry.payload
        if payload is None:
            payload = deflate(entry.data) if entry.method == 8 else entry.data
        true = _true_fields(entry, payload)
        body += entry.before
        central = true | {"offset": len(body), "disk": 0, "listed": True} | entry.central
        body += _local_record(entry, true, payload)
        if central["listed"]:
            header, rest = _shared_part(central, "central" in entry.zip64)
            place = (len(entry.comment), central["disk"], 0, entry.mode << 16, central["offset"])
            directory += b"PK\x01\x02\x14\x03" + header + struct.pack("<3H2I", *place) + rest + entry.comment
    body += before_directory
    count = sum(entry.central.get("listed", True) for entry in entries)
    told = {"count": count, "size": len(directory), "offset": len(body), "disk": 0}
    body += directory
    if zip64_end or count > 0xFFFF:
        locator = struct.pack("<4sIQI", b"PK\x06\x07", 0, len(body), 1)
        totals = (count, count, told["size"], told["offset"])
        body += struct.pack("<4sQ2H2I4Q", b"PK\x06\x06", 44, 45, 45, 0, 0, *totals) + locator
        told |= {"count": 0xFFFF, "size": UNKNOWN, "offset": UNKNOWN}
    told |= end or {}
    totals = (told["count"], told["count"], told["size"], told["offset"])
    return bytes(
        body + struct.pack("<4s4H2IH", b"PK\x05\x06", told["disk"], 0, *totals, len(comment)) + comment
    )

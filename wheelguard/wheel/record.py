"""Reads RECORD, and spells digests as it does."""

import binascii
import csv
import io

from msgspec import Struct

from wheelguard.model.release import Fault
from wheelguard.wheel.faults import fault

STRONG_HASHES = frozenset(
    {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s"}
)
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
# pip splits RECORD with str.splitlines(), which also breaks at these.
_OTHER_LINE_ENDS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"


class Row(Struct, frozen=True, gc=False):
    """A row's three fields, as written."""

    path: str
    hash: str
    size: str
    line: int


def encode_digest(digest: bytes) -> str:
    """URL-safe base64 with no padding. Compare this form: decoding would ignore junk and spare bits."""
    return binascii.b2a_base64(digest).translate(_URL_SAFE, b"=\n").decode("ascii")


def sloppy_spellings(digest: bytes) -> dict[str, str]:
    """The other ways in which real tools have written a digest, each with its description."""
    standard = binascii.b2a_base64(digest, newline=False).decode("ascii")
    return {
        standard: "standard base64",
        standard.rstrip("="): "standard base64",
        standard.replace("+", "-").replace("/", "_"): "padded base64",
        digest.hex(): "hex",
        digest.hex().upper(): "hex",
    }


def _decode(data: bytes, path: str, faults: list[Fault]) -> str:
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        faults.append(fault("unreadable", "It is not valid UTF-8.", path, line=line))
        text = data.decode("utf-8", "surrogateescape")
    if text.startswith("\ufeff"):
        faults.append(fault("sloppy-row", "It starts with a byte-order mark.", path, line=1))
    if found := [at for mark in _OTHER_LINE_ENDS if (at := text.find(mark)) >= 0]:
        message = "It holds a character that only some installers read as the end of a row."
        faults.append(fault("unreadable", message, path, line=text.count("\n", 0, min(found)) + 1))
    return text.removeprefix("\ufeff")


def parse_record(data: bytes, path: str = "RECORD") -> tuple[list[Row], list[Fault]]:
    """Every row that can be read, duplicates included, and a fault for each that cannot."""
    rows: list[Row] = []
    faults: list[Fault] = []
    reader = csv.reader(io.StringIO(_decode(data, path, faults), newline=""), strict=True)
    while True:
        try:
            for fields in reader:
                if len(fields) == 3:
                    rows.append(Row(fields[0], fields[1], fields[2], reader.line_num))
                elif text := ",".join(fields).strip():
                    message = f"A row has {len(fields)} columns, not three."
                    faults.append(
                        fault("unreadable", message, path, line=reader.line_num, observed=text[:200])
                    )
            return rows, faults
        except csv.Error as error:
            faults.append(
                fault("unreadable", f"A row is not valid CSV: {error}.", path, line=reader.line_num)
            )

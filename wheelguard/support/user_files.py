"""Reads a user's text file the same way however an editor or a shell saved it."""

import codecs
import os

from wheelguard.errors import UsageError

MAX_USER_FILE_BYTES = 64 << 20

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def detect_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # These formats start with ASCII, so a zero in the first two bytes is UTF-16 with no mark.
    if len(data) >= 2 and (data[0] == 0) != (data[1] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def decode_user_text(data: bytes, source: str) -> str:
    """The text with no byte-order mark and with LF line ends."""
    encoding = detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"{source}, line {line}: byte 0x{data[error.start]:02x} is not valid {encoding.upper()}.",
            "Save the file as UTF-8.",
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_user_bytes(path: str | os.PathLike[str], what: str) -> bytes:
    """A file that the user named. `what` is its role in a message, such as "policy"."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_USER_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > MAX_USER_FILE_BYTES:
        raise UsageError(
            f"The {what} {path} is larger than {MAX_USER_FILE_BYTES >> 20} MiB.", "Check the path."
        )
    return data


def read_user_text(path: str | os.PathLike[str], what: str) -> str:
    return decode_user_text(read_user_bytes(path, what), os.fspath(path))

"""Reads a user's text file the same way however an editor or a shell saved it."""

import os

from wheelguard.errors import UsageError

MAX_USER_FILE_BYTES = 64 << 20


def decode_user_text(data: bytes, source: str) -> str:
    """UTF-8, UTF-16 or UTF-32 as text with no byte-order mark and LF line ends. Errors name `source`."""
    # Not at the top: a run that reads no file of the user's has no need of it.
    import json

    encoding = json.detect_encoding(data).removesuffix("-sig")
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
    """The same as text. Raises UsageError if it cannot be read or decoded."""
    return decode_user_text(read_user_bytes(path, what), os.fspath(path))

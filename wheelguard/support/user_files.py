"""Reads a user's text file the same way however an editor or a shell saved it."""

import os
from collections.abc import Iterable

from wheelguard.errors import UsageError

MAX_USER_FILE_BYTES = 64 << 20

# What the command line is going to write, and which of those files the run turned out to read.
_outputs: list[str] = []
_read_outputs: list[str] = []


def reserve_outputs(paths: Iterable[str]) -> None:
    """From now on, reading one of these files is a UsageError. Only the command line calls it."""
    _outputs[:], _read_outputs[:] = paths, []


def refuse_outputs(*inputs: str | os.PathLike[str]) -> None:
    """Raises UsageError if one of these files, or any that was read so far, is a reserved output."""
    _read_outputs.extend(output for output in _outputs for each in inputs if is_same_file(output, each))
    if _read_outputs:
        raise UsageError(
            f"--output would overwrite {_read_outputs[0]}, which this run reads.", "Choose another file."
        )


def is_same_file(one: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    """Whether two paths lead to one regular file, or would once it is made."""
    try:
        return os.path.samefile(one, other) and os.path.isfile(one)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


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
    refuse_outputs(path)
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

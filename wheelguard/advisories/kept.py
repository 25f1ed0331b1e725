"""The kept copy's file: a format line, the sha256 of the rest, and the records by project."""

import hashlib
import os

import msgspec

from wheelguard.advisories.copy import Advisories
from wheelguard.errors import describe
from wheelguard.model.advisories import AdvisoryCopy
from wheelguard.support.atomic import write_atomically

# The number changes with what is kept of a record, or with what counts as malware.
_FORMAT = b"wheelguard advisories 1\n"
_LARGEST = 1 << 30


def write_kept(path: str, advisories: Advisories) -> None:
    body = msgspec.msgpack.encode(advisories)
    write_atomically(path, _FORMAT + hashlib.sha256(body).digest() + body)


def read_kept(path: str) -> Advisories:
    why = "It is damaged, or another version of wheelguard wrote it."
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST:
            with open(path, "rb") as file:
                format, digest, body = file.read(len(_FORMAT)), file.read(32), file.read()
            if format == _FORMAT and hashlib.sha256(body).digest() == digest:
                return msgspec.msgpack.decode(body, type=Advisories)
    except OSError as error:
        why = describe(error)
    except msgspec.DecodeError:
        pass
    damage = f"The kept advisories in {path} cannot be read. {why} Run: wheelguard advisories refresh"
    return Advisories(AdvisoryCopy(source=path), damage=damage)

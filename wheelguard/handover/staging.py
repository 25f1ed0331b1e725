"""Takes private copies of the verified files, so that nothing can change them before they are used."""

import hashlib
import os
from collections.abc import Sequence

from msgspec import Struct

from wheelguard.errors import IncompleteError
from wheelguard.model.job import WheelFile
from wheelguard.model.report import Report

_CHUNK = 1 << 20


class Verified(Struct, frozen=True):
    """A file that passed, and the digest that it had then."""

    name: str
    version: str
    file: WheelFile
    sha256: str

    @property
    def is_wheel(self) -> bool:
        return self.file.filename.lower().endswith(".whl")


def verified_files(report: Report) -> list[Verified]:
    """Every file of a passing report, each once."""
    by_filename: dict[str, Verified] = {}
    for result, attachment in zip(report.results, report.attachments, strict=True):
        if attachment.file is None or result.sha256 is None:
            raise IncompleteError(
                f"{result.name} comes from a repository or a folder, so it has no verified file.",
                "Build its wheel once, and lock that by hash.",
            )
        filename = attachment.file.filename
        if filename != os.path.basename(filename) or filename.startswith("."):
            raise IncompleteError(f"{filename} is not a plain file name.", "Check where it comes from.")
        verified = Verified(result.name, result.version or "", attachment.file, result.sha256)
        if by_filename.setdefault(filename.lower(), verified).sha256 != result.sha256:
            raise IncompleteError(f"Two different files are named {filename}.", "Leave one of them out.")
    return list(by_filename.values())


def stage(files: Sequence[Verified], folder: str) -> None:
    """Copies each file into the folder, hashing the very bytes that are written."""
    for verified in files:
        target = os.path.join(folder, verified.file.filename)
        try:
            digest = _copy(verified.file.path, target)
        except OSError as error:
            raise IncompleteError(
                f"Cannot copy {verified.file.filename} to {os.path.dirname(folder)}: {error.strerror}.",
                "Nothing was changed.",
            ) from None
        if digest != verified.sha256:
            raise IncompleteError(
                f"{verified.file.path} changed after it was verified.",
                "Nothing was changed. Find out what writes to it before you try again.",
            )


def _copy(source: str, target: str) -> str:
    # A link would be quicker, but whoever can write the source could then write the copy.
    digest = hashlib.sha256()
    with open(source, "rb") as reader, open(target, "xb") as writer:
        while chunk := reader.read(_CHUNK):
            digest.update(chunk)
            writer.write(chunk)
    return digest.hexdigest()

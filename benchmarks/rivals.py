"""What wheelguard's speed is held against. Usage: rivals.py installer|bare FOLDER"""

import hashlib
import multiprocessing
import struct
import sys
import zipfile
from pathlib import Path


def validate_with_installer(wheels: list[Path]) -> None:
    from installer.sources import WheelFile

    for wheel in wheels:
        with WheelFile.open(wheel) as source:
            source.validate_record(validate_contents=True)


def _inflate_and_hash(wheel: Path) -> None:
    from zlib_ng import zlib_ng

    with zipfile.ZipFile(wheel) as archive, open(wheel, "rb") as file:
        for member in archive.infolist():
            file.seek(member.header_offset + 26)
            file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
            data = file.read(member.compress_size)
            hashlib.sha256(
                zlib_ng.decompress(data, -15, member.file_size or 1) if member.compress_type else data
            )


def bare_loop(wheels: list[Path]) -> None:
    """Inflates and hashes each member on two processes, largest wheel first. It checks nothing."""
    with multiprocessing.Pool(2) as pool:
        pool.map(_inflate_and_hash, sorted(wheels, key=lambda wheel: -wheel.stat().st_size), chunksize=1)


if __name__ == "__main__":
    {"installer": validate_with_installer, "bare": bare_loop}[sys.argv[1]](
        sorted(Path(sys.argv[2]).glob("*.whl"))
    )

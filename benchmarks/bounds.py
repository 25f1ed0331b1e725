"""Measures time and peak memory on huge and hostile input, and at ten times the size.

Usage: python -m benchmarks.bounds
"""

import base64
import hashlib
import multiprocessing
import random
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import Timing, measure
from tests.kit.wheels import build_wheel, save_wheel, wheel_entries
from tests.kit.zips import Entry, deflate, pack

WHEELGUARD = Path(sys.executable).with_name("wheelguard")
Arguments = list[object]


def one_huge_member(folder: Path) -> Arguments:
    # One part in eight is noise, which keeps the ratio that of a real binary.
    block, count = random.Random(0).randbytes(1 << 17) + bytes(7 << 17), 2048
    digest, wheel = hashlib.sha256(), folder / "demo-1.0-py3-none-any.whl"
    *entries, record = wheel_entries()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("demo/huge.dat", "w", force_zip64=True) as member:
            for _ in range(count):
                member.write(block)
                digest.update(block)
        for entry in entries:
            archive.writestr(str(entry.name), entry.data)
        encoded = base64.urlsafe_b64encode(digest.digest()).rstrip(b"=")
        row = b"demo/huge.dat,sha256=%s,%d\n" % (encoded, count * len(block))
        archive.writestr(str(record.name), record.data + row)
    return ["verify", wheel]


def _verify(folder: Path, **options: object) -> Arguments:
    return ["verify", build_wheel(folder, **options)]


def _with_entries(folder: Path, entries: list[Entry]) -> Arguments:
    return ["verify", save_wheel(folder, pack([*wheel_entries(), *entries]))]


def _upgrade(command: str, folder: Path, old: dict[str, object], new: dict[str, object]) -> Arguments:
    return [command, build_wheel(folder, version="2", **new), "--baseline", build_wheel(folder, **old)]


def members(folder: Path, count: int) -> Arguments:
    return _verify(folder, files={f"demo/{each // 100}/{each}.py": f"a = {each}\n" for each in range(count)})


def wheels(folder: Path, count: int) -> Arguments:
    for each in range(count):
        build_wheel(folder, f"demo{each}")
    return ["verify", folder]


def false_record_rows(folder: Path, count: int) -> Arguments:
    return _verify(folder, record=lambda text: text + "".join(f"gone/{each},,\n" for each in range(count)))


def requirements(folder: Path, count: int) -> Arguments:
    old, new = ([f"a{each}>={low}; extra == 'x{each % 50}'" for each in range(count)] for low in (2, 1))
    return _upgrade("verify", folder, {"requires": old}, {"requires": new})


def changed_lines(folder: Path, count: int) -> Arguments:
    old, new = (
        "".join(f"line {each}\nvalue {each + shift}\n" for each in range(count)) for shift in (0, count)
    )
    return _upgrade("diff", folder, {"files": {"demo/a.txt": old}}, {"files": {"demo/a.txt": new}})


SCALED = {members: 10_000, wheels: 300, false_record_rows: 9_000, requirements: 2_000, changed_lines: 20_000}
REFUSED: dict[str, Callable[[Path], Arguments]] = {
    "inflate-ratio": lambda folder: _with_entries(folder, [Entry("bomb", bytes(1 << 28))]),
    "inflated-size": lambda folder: _with_entries(
        folder, [Entry("a", both={"size": 1 << 40}, zip64=("local", "central"))]
    ),
    "understated size": lambda folder: _with_entries(
        folder, [Entry("a", b"a", payload=deflate(bytes(1 << 28)))]
    ),
    "members": lambda folder: _with_entries(folder, [Entry(f"{each}", method=0) for each in range(260_000)]),
    "name-length": lambda folder: _with_entries(folder, [Entry("a/" * 30_000)]),
    "metadata-size": lambda folder: _verify(folder, metadata="Summary: " + "a" * (20 << 20)),
    "metadata-lines": lambda folder: _verify(folder, requires=["a"] * 200_000),
    "marker-nesting": lambda folder: _verify(
        folder, requires=["a; " + "(" * 4000 + "os_name == 'a'" + ")" * 4000]
    ),
    "source-size": lambda folder: _upgrade(
        "verify", folder, {}, {"files": {"demo/__init__.py": "a = 1\n" * 2_000_000}}
    ),
}


def run(build: Callable[..., Arguments], *size: int) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        # Built in another process, because a child's peak memory starts from its parent's.
        ours, theirs = multiprocessing.Pipe()
        builder = multiprocessing.get_context("fork").Process(
            target=lambda: theirs.send(build(Path(folder), *size))
        )
        builder.start()
        builder.join()
        return measure([WHEELGUARD, *ours.recv()])


def _row(label: str, timing: Timing) -> str:
    return f"{label:<34}{timing.median:6.2f} s {timing.peak_megabytes:5.0f} MB  exit {timing.exit_code}"


def main() -> None:
    print(_row("one member of 2 GiB", run(one_huge_member)))
    for build, count in SCALED.items():
        for size in (count, 10 * count):
            print(_row(f"{size:,} {build.__name__.replace('_', ' ')}", run(build, size)))
    for label, build in REFUSED.items():
        print(_row(f"refused: {label}", run(build)))


if __name__ == "__main__":
    main()

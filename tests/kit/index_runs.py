"""Shorthand for runs that involve an index or a lock."""

import os
from pathlib import Path

from tests.kit.run import check
from tests.kit.sdists import build_sdist
from tests.kit.wheels import sha256_of
from wheelguard.api.approve import approve as record
from wheelguard.model.request import IndexOptions, Request, TargetOptions

LINUX = TargetOptions(platforms=("manylinux_2_28_x86_64",), python_version="3.11")
EVERYWHERE = TargetOptions(all_platforms=True)


def ask(index, *targets, lock=None, options=None, **request):
    """The API's report. `index` is a kit index, a URL or None, and `options` holds more index options."""
    url = getattr(index, "url", index)
    given = IndexOptions(**{"index_url": url and str(url), "retries": 0, **(options or {})})
    return check(*targets, locks=(str(lock),) if lock else (), index=given, **request)


def write_lock(name="lock.txt", pins=None, header=""):
    """`pins` maps each requirement to the files whose hashes it accepts."""
    lines = [
        " ".join([pin, *(f"--hash=sha256:{sha256_of(file)}" for file in files)])
        for pin, files in pins.items()
    ]
    Path(name).write_text("\n".join([header, *lines, ""]))
    return name


def write_sdist(folder, filename="demo-1.0.tar.gz"):
    return build_sdist(folder, *filename.removesuffix(".tar.gz").rsplit("-", 1))


def approve(*wheels):
    for wheel in wheels:
        record(Request(targets=(str(wheel),), jobs=1), reason="read it")


def why_incomplete(report):
    assert report.exit_code == 3
    checks = (check for result in report.results for check in result.checks.values())
    return " ".join([*report.problems, *(check.detail for check in checks if check.status == "failed")])


def filenames(report):
    return sorted(result.filename for result in report.results)


def cached(kind=""):
    """Every file in this test's cache, or in one part of it."""
    return sorted(
        path for path in Path(os.environ["WHEELGUARD_CACHE_DIR"], kind).rglob("*") if path.is_file()
    )

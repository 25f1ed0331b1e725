"""The small project that the files in fixtures/released were written for."""

import contextlib
from dataclasses import replace
from pathlib import Path

from tests.kit.index import Index
from tests.kit.wheels import save_wheel, wheel_entries
from tests.kit.zips import pack

RELEASED = Path(__file__).resolve().parents[2] / "fixtures" / "released"
# Stands for the test index's address, whose port changes.
INDEX = "http://index.invalid"
SHIPPED_POLICIES = ("default", "strict", "nightly")

OLD, NEW = "old/demo-1.0-py3-none-any.whl", "new/demo-2.0-py3-none-any.whl"
UPGRADE = ("verify", NEW, "--baseline", OLD)
# For each stored report, the options that it was made with. Its verdict is signed under that policy.
RUNS = {
    "failed": ("--policy", "default"),
    "approved": ("--policy", "init.toml", "--approvals", "approvals.toml"),
    "waived": ("--policy", "full.toml"),
}
# With several findings in one approval, the release's digest of an audit's settings differs from run to run.
AUDIT = ("--policy", "full.toml", "--approvals", "one-finding.toml", "--out", "audit.jsonl", "--jobs", "1")


def _build(folder, name, version, files, **options):
    """Members are stored, since deflate's output differs between builds of zlib."""
    entries = [replace(entry, method=0) for entry in wheel_entries(name, version, files, **options)]
    return save_wheel(folder, pack(entries), f"{name}-{version}-py3-none-any.whl")


def build_wheels():
    """Writes the wheels into the working directory, the same to the byte on any machine."""
    _build("old", "demo", "1.0", {"demo/__init__.py": ""}, requires=["gone"])
    files = {"demo/__init__.py": "VERSION = 2\n", "demo.pth": "import demo\n"}
    _build("new", "demo", "2.0", files, requires=["more"])
    _build("other", "stale", "1.0", {"stale.py": ""}, record=lambda text: text.partition("\n")[2])


@contextlib.contextmanager
def mirror():
    """A local index of all the wheels. An audit of it stamps each by digest, not by a file's times."""
    with Index() as index:
        for wheel in sorted(Path().glob("*/*.whl")):
            index.add(wheel)
        yield index

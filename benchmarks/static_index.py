"""A plain static index on loopback, filled from the package index with a lock's wheels and their baselines.

Usage: python benchmarks/static_index.py FOLDER PORT
"""

import contextlib
import hashlib
import json
import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from packaging.tags import sys_tags
from packaging.version import Version

from wheelguard.index.client import IndexClient, Session
from wheelguard.index.listing import ListedFile, identify, tags_of
from wheelguard.model.policy import Limits
from wheelguard.model.request import IndexOptions, Progress

RANKS = {str(tag): rank for rank, tag in enumerate(sys_tags())}
# Longer than the gate's minimum age, so that the release before counts as a baseline.
APART = timedelta(days=8)


def pins_of(lock: Path) -> dict[str, str]:
    return dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", lock.read_text()))


def _best_by_version(files: tuple[ListedFile, ...]) -> dict[Version, ListedFile]:
    ranked = [
        (min(RANKS[tag] for tag in tags), file)
        for file in files
        if file.filename.endswith(".whl") and (tags := tags_of(file.filename) & RANKS.keys())
    ]
    ranked.sort(key=lambda pair: -pair[0])
    return {identity[1]: file for _, file in ranked if (identity := identify(file.filename))}


def _copy_project(session: Session, folder: Path, name: str, version: Version) -> None:
    listings = (session.listing(source, name) for source in next(session.settings.rounds()))
    listing = next(each for each in listings if version in _best_by_version(each.files))
    wheels = _best_by_version(listing.files)
    pinned = wheels[version]
    earlier = [
        each
        for each, file in wheels.items()
        if each < version and not (each.is_prerelease or file.is_yanked)
        if not (file.uploaded and pinned.uploaded) or file.uploaded + APART < pinned.uploaded
    ]
    entries = []
    for file in [wheels[each] for each in sorted(earlier)[-1:]] + [pinned]:
        data = Path(session.fetch(listing.offer(file)).path).read_bytes()
        (copy := folder / "files" / file.filename).write_bytes(data)
        with zipfile.ZipFile(copy) as wheel:
            member = next(each for each in wheel.namelist() if re.fullmatch(r"[^/]+-info/METADATA", each))
            copy.with_suffix(".whl.metadata").write_bytes(metadata := wheel.read(member))
        entries.append(
            {
                "filename": file.filename,
                "url": f"../../files/{file.filename}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()},
                "size": len(data),
                "upload-time": file.upload_time,
                "requires-python": file.requires_python,
            }
        )
    versions = [each["filename"].split("-")[1] for each in entries]  # type: ignore[union-attr]
    page = {"meta": {"api-version": "1.1"}, "name": name, "versions": versions, "files": entries}
    (folder / "simple" / f"{name}.json").write_text(json.dumps(page))


def fill(folder: Path, lock: Path) -> None:
    """Each pin's wheel for this machine, and that of one earlier release. What is there already stays."""
    for part in ("files", "simple"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    missing = [pin for pin in pins_of(lock).items() if not (folder / "simple" / f"{pin[0]}.json").exists()]
    with contextlib.closing(IndexClient(IndexOptions(timeout=180))) as client, ThreadPoolExecutor(8) as pool:
        session = client.session((), lambda _: Limits(), Progress())
        list(pool.map(lambda pin: _copy_project(session, folder, pin[0], Version(pin[1])), missing))


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def translate_path(self, path: str) -> str:
        return super().translate_path(re.sub(r"^(/simple/[^/]+)/$", r"\1.json", path))

    def guess_type(self, path: object) -> str:
        is_page = str(path).endswith(".json")
        return "application/vnd.pypi.simple.v1+json" if is_page else "application/octet-stream"

    def copyfile(self, source, _) -> None:  # type: ignore[no-untyped-def]
        self.connection.sendfile(source)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_: object) -> None:
        """Clients hang up."""


if __name__ == "__main__":
    with contextlib.chdir(sys.argv[1]):
        _Server(("127.0.0.1", int(sys.argv[2])), _Handler).serve_forever()

"""Lists a mirror's wheels and sdists one at a time, so that the whole list is never held."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from msgspec import Struct

from wheelguard.engine.shared_storage import SeenFile
from wheelguard.errors import IncompleteError, describe
from wheelguard.index.client import Session
from wheelguard.index.listing import Listing, Offer
from wheelguard.index.settings import IndexSource
from wheelguard.support.credentials import redact
from wheelguard.support.inert import encodable
from wheelguard.wheel.names import is_release_name

Complain = Callable[[str], None]

_LISTINGS_AHEAD = 8
# For an index that gives no sizes.
_USUAL_SIZE = 4 << 20


class Item(Struct, frozen=True):
    """One wheel to check."""

    source: str
    stamp: str
    size: int
    file: SeenFile | Offer


def _paths_in(folder: str, complain: Complain) -> Iterator[str]:
    """Its wheels, its folders, and its links that lead nowhere, since a whole volume may be behind one."""
    is_empty = True
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                is_empty = False
                # macOS saves a file's attributes under its name with `._` before it.
                is_release = is_release_name(entry.name) and not entry.name.startswith("._")
                if is_release or os.path.isdir(entry) or (entry.is_symlink() and not os.path.exists(entry)):
                    yield entry.path
        if is_empty and os.path.islink(folder):
            complain(f"{folder} links to an empty folder. Mount its volume, or remove the link.")
    except OSError as error:
        complain(f"Cannot read the folder {folder}: {error.strerror}.")


def wheels_on_disk(target: str, complain: Complain) -> Iterator[Item]:
    """The named file, or the wheels at any depth in the named folder."""
    # The folders that are being read, innermost last, by identity: a link may lead back to one of them.
    reading: dict[tuple[int, int] | None, Iterator[str]] = {None: iter([target])}
    is_barren = True
    while reading:
        path = next(next(reversed(reading.values())), None)
        if path is None:
            reading.popitem()
            continue
        try:
            status = os.stat(path)
        except OSError as error:
            complain(f"Cannot read {path}: {error.strerror}.")
            continue
        if stat.S_ISDIR(status.st_mode):
            reading.setdefault((status.st_dev, status.st_ino), _paths_in(path, complain))
        else:
            # A write moves ctime even if mtime is put back.
            stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            is_barren = False
            yield Item(encodable(path), stamp, status.st_size, SeenFile.of(path, status))
    if is_barren and os.path.isdir(target):
        complain(f"No wheels found in {target}. Name a folder that holds .whl files.")


def _listings(
    client: Session, source: IndexSource, projects: Iterable[str]
) -> Iterator[tuple[str, Future[Listing]]]:
    """In order, with a few asked for ahead."""
    ahead: deque[tuple[str, Future[Listing]]] = deque()
    threads = ThreadPoolExecutor(_LISTINGS_AHEAD)
    try:
        for project in projects:
            ahead.append((project, threads.submit(client.listing, source, project)))
            if len(ahead) > _LISTINGS_AHEAD:
                yield ahead.popleft()
        yield from ahead
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def wheels_on_index(
    client: Session, source: IndexSource, projects: Iterable[str], complain: Complain
) -> Iterator[Item]:
    """Every wheel of the named projects or, with none named, of the whole index."""
    try:
        names = list(projects) or client.projects(source)
    except IncompleteError as error:
        complain(describe(error))
        return
    label = redact(source.label)
    for project, answer in _listings(client, source, names):
        try:
            listing = answer.result()
        except IncompleteError as error:
            complain(f"{project}: {describe(error)}")
            continue
        if not listing.found:
            complain(f"{source.label} has no page for {project}.")
        elif projects and not any(is_release_name(file.filename) for file in listing.files):
            complain(f"{source.label} lists no wheels of {project}.")
        for file in listing.files:
            if is_release_name(file.filename):
                # Yanking changes a result, though not the bytes.
                facts = (*file.digests[:1], file.size, file.is_yanked and "yanked", listing.status)
                stamp = ":".join(str(fact) for fact in facts if fact)
                where = f"{label}/{project}/{file.filename}"
                yield Item(where, stamp, file.size or _USUAL_SIZE, listing.offer(file))

"""Downloads OSV's dump and indexes it. Nothing else here uses the network."""

import contextlib
import os
from datetime import UTC, datetime

from msgspec.structs import replace

from wheelguard.advisories.copy import Advisories
from wheelguard.advisories.kept import read_kept, write_kept
from wheelguard.advisories.place import kept_path
from wheelguard.advisories.reading import LARGEST_ZIP, read_records
from wheelguard.errors import IncompleteError, UsageError, describe
from wheelguard.index.address import as_url, is_local, public
from wheelguard.index.client import IndexClient
from wheelguard.index.failures import UnavailableError
from wheelguard.index.settings import Settings
from wheelguard.index.transport import Reply
from wheelguard.model.advisories import AdvisoryCopy
from wheelguard.model.request import IndexOptions, StrPath
from wheelguard.support.folders import one_writer_at_a_time, scratch_folder

OSV_DUMP = "https://storage.googleapis.com/osv-vulnerabilities/PyPI/all.zip"
URL_VARIABLE = "WHEELGUARD_ADVISORIES_URL"
_UNCHANGED = "Any kept copy is as it was."


def _download(url: str, options: IndexOptions, path: str) -> None:
    def save(reply: Reply) -> None:
        with open(path, "wb") as file:
            file.writelines(reply.chunks(LARGEST_ZIP, "download-size"))

    # As an index's, so that a login in the address is sent to its own server alone.
    options = replace(options, index_url=url)
    try:
        with contextlib.closing(IndexClient(options)) as client:
            client.transport(Settings(options, (), None).connection()).get(url, save)
    except UnavailableError as error:
        # The usual advice is about an index's cache and the policy's limits, which play no part here.
        is_apt = error.status in (401, 403, 407) or "--cert" in error.advice
        advice = error.advice if is_apt else "Check the address, or try again later."
        raise IncompleteError(
            f"Cannot download the advisories. {error.cause}", f"{_UNCHANGED} {advice}"
        ) from None


def _read(url: str, options: IndexOptions, folder: str) -> Advisories:
    if is_local(url):
        if not os.path.exists(public(url)):
            raise UsageError(f"{public(url)} does not exist.", "Give a URL, a zip or a folder.")
        return read_records(public(url), public(url), _UNCHANGED)
    if options.offline:
        raise UsageError("An offline refresh cannot download.", "Give a zip or a folder as its address.")
    with scratch_folder(folder) as scratch:
        _download(url, options, path := os.path.join(scratch, "all.zip"))
        return read_records(path, public(url), _UNCHANGED)


def _refuse_older(new: AdvisoryCopy, old: AdvisoryCopy) -> None:
    """A mirror that has fallen behind must not take records away."""
    if new.source == old.source and new.date and old.date and new.date < old.date:
        raise IncompleteError(
            f"{new.source} is older than the kept copy: {new.dated}, not of {old.date:%Y-%m-%d}.",
            f"{_UNCHANGED} To go back on purpose, add --force.",
        )


def refresh_advisories(
    url: StrPath | None = None, *, index: IndexOptions | None = None, force: bool = False
) -> AdvisoryCopy:
    """Replaces the kept copy, whole or not at all, with the zip at `url`, or with a local zip or folder.

    `index` gives the cache and the connection. With `force`, a source may have gone back in time.
    """
    if url == "":
        raise UsageError("--url is empty.", "Give it a value, or leave it out.")
    options = index or IndexOptions()
    address = as_url(os.fspath(url or os.environ.get(URL_VARIABLE) or OSV_DUMP), "--url")
    path = kept_path(options.cache_dir)
    try:
        os.makedirs(folder := os.path.dirname(path), exist_ok=True)
        fresh = _read(address, options, folder)
        if fresh.damage:
            raise IncompleteError(fresh.damage)
        fresh = replace(fresh, identity=replace(fresh.identity, refreshed=datetime.now(UTC)))
        with one_writer_at_a_time(folder):
            if not force:
                _refuse_older(fresh.identity, read_kept(path).identity)
            write_kept(path, fresh)
    except OSError as error:
        raise IncompleteError(
            f"Cannot keep the advisories. {describe(error)}",
            f"{_UNCHANGED} Free some space, or choose another folder with --cache-dir.",
        ) from None
    return fresh.identity

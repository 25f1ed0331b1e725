"""Brings a file's bytes in, within a size limit, and keeps them only if they are the promised ones."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from wheelguard.errors import describe
from wheelguard.index.address import local_path, public
from wheelguard.index.cache import Cache
from wheelguard.index.digests import Promise
from wheelguard.index.failures import PassingError, UnavailableError, too_large
from wheelguard.index.listing import Offer
from wheelguard.model.request import Progress
from wheelguard.support.names import is_wheel_name

if TYPE_CHECKING:
    from wheelguard.index.transport import Reply, Transport

_ZIP_END = b"PK\x05\x06"
# The end record and the longest comment that may follow it.
_ZIP_TAIL = 22 + 0xFFFF


def _bounded(reply: "Reply", limit: int, setting: str) -> Iterator[bytes]:
    if (reply.length or 0) > limit:
        raise too_large(public(reply.url), limit, setting)
    size = 0
    for chunk in reply.chunks():
        size += len(chunk)
        if size > limit:
            raise too_large(public(reply.url), limit, setting)
        yield chunk


def read_reply(reply: "Reply", limit: int) -> bytes:
    """The whole body. Raises UnavailableError past `limit` bytes."""
    return b"".join(_bounded(reply, limit, "index-reply-size"))


def _ends_early(offer: Offer, size: int, tail: bytes) -> bool:
    """For a body that ends when the connection does."""
    return size < offer.size if offer.size else is_wheel_name(offer.filename) and _ZIP_END not in tail


def download(
    transport: "Transport",
    cache: Cache,
    offer: Offer,
    accepted: tuple[str, ...],
    limit: int,
    progress: Progress,
) -> tuple[str, str]:
    """Downloads the offer into the cache. Gives its path there, and its sha256."""

    def save(reply: "Reply") -> tuple[str, str]:
        promise = Promise(offer.filename, offer.digests, accepted)
        size, tail = 0, b""
        with cache.scratch() as scratch:
            for chunk in _bounded(reply, limit, "download-size"):
                promise.update(chunk)
                scratch.write(chunk)
                progress.downloaded(len(chunk))
                size += len(chunk)
                if not reply.delimited:
                    tail = (tail + chunk)[-_ZIP_TAIL:]
            if not reply.delimited and _ends_early(offer, size, tail):
                raise PassingError(f"The download of {public(offer.url)} was cut short.")
            sha256 = promise.keep()
            scratch.publish(path := cache.path_for(offer.project, sha256, offer.filename))
        if reply.stamp and not (offer.digests or accepted):
            cache.save("downloads", (public(offer.url), offer.filename), f"{reply.stamp} {sha256}".encode())
        return path, sha256

    try:
        return transport.get(offer.url, save)
    except OSError as error:
        raise UnavailableError(
            f"Cannot write to the cache in {cache.folder}: {error.strerror}.",
            "Free some space, or choose another folder with --cache-dir.",
        ) from None


def last_download(cache: Cache, offer: Offer) -> tuple[str, str]:
    """For a link that promises no hash: how the server last described it, and the sha256. Else empty."""
    note = cache.load("downloads", (public(offer.url), offer.filename)) or b""
    return note.decode(errors="replace").partition(" ")[::2]


def local_file(offer: Offer, accepted: tuple[str, ...]) -> tuple[str, str | None]:
    """A file on this machine is used in place, and hashed only if something was promised about it."""
    path = local_path(offer.url)
    if not os.path.isfile(path):
        raise UnavailableError(f"{path} does not exist, or is not a regular file.", "Check the path.")
    if not (offer.digests or accepted):
        return path, None
    try:
        return path, Promise(offer.filename, offer.digests, accepted).read(path).keep()
    except OSError as error:
        raise UnavailableError(describe(error), "Check the file's permissions.") from None

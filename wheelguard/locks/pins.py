"""Builds pins and their files from what a lock says, in one spelling. Raises ValueError for nonsense."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec.structs import replace
from packaging.utils import InvalidName, InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from wheelguard.locks.lockfile import LockFile, quoted
from wheelguard.model.lock import Location, LockedFile, Pin
from wheelguard.support.names import is_wheel_name
from wheelguard.support.versions import parse_version

_ALGORITHMS = "md5 sha1 sha224 sha256 sha384 sha512 sha3_256 sha3_384 sha3_512 blake2b blake2s".split()
_HEX_DIGITS = {name: 2 * hashlib.new(name, usedforsecurity=False).digest_size for name in _ALGORITHMS}
_HEX = re.compile(r"[0-9a-f]+")
# What stands where the port should be is neither a number nor a variable, and an `@` is still to come.
_CUT_PASSWORD = re.compile(r"(?i)(?:\w++\+)?https?://[^/?#@:\[]*+:(?!\d*+[/?#]|\$)[^/?#@]*+[/?#][^@]*+@")
_AT_COMMIT = re.compile(r"@([0-9a-fA-F]{40})\Z")
_SCP_ADDRESS = re.compile(r"([\w.-]++@[\w.-]++):(.+)")
MAX_FORKS = 100
VCS_KINDS = ("git", "hg", "svn", "bzr")
ARCHIVE_SUFFIXES = tuple(
    ".whl .zip .tar.gz .tgz .tar .tar.bz2 .tbz .tar.xz .txz .tlz .tar.lz .tar.lzma .tar.zst".split()
)


def limit_forks(name: str, count: int) -> None:
    """A package's entries are held against each other, which is quadratic."""
    if count > MAX_FORKS:
        raise ValueError(f"{name} has more than {MAX_FORKS} different entries")


def digests(written: Iterable[str | None]) -> tuple[str, ...]:
    """Each hash as `algorithm:hex` in lower case."""
    found = []
    for each in filter(None, written):
        algorithm, _, value = each.lower().partition(":")
        if len(value) != _HEX_DIGITS.get(algorithm) or not _HEX.fullmatch(value):
            raise ValueError(f"{quoted(each)} is not a hash such as sha256: and 64 hexadecimal digits")
        found.append(f"{algorithm}:{value}")
    return tuple(dict.fromkeys(found))


def known_digests(pairs: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The hashes in a table or a URL's fragment, which may hold other keys too."""
    return digests(f"{key}:{value}" for key, value in pairs if key.lower() in _HEX_DIGITS)


def file_url(path: str) -> str:
    return Path(os.path.abspath(path)).as_uri()


def locked_file(url: str | None, hashes: Iterable[str | None], filename: str | None = None) -> LockedFile:
    """A file, named by the end of its URL unless the lock names it."""
    own = digests(hashes)
    if url is not None:
        url, _, fragment = checked_url(url).partition("#")
        own = own or known_digests(parse_qsl(fragment))
        last = unquote(urlsplit(url).path.rstrip("/").rpartition("/")[2])
        if filename and _contradicts(filename, last):
            raise ValueError(f"the file {quoted(filename)} has a URL or path that leads to {quoted(last)}")
        filename = filename or last or "archive"
    if not filename or filename in (".", "..") or any(each in filename for each in "/\\\0"):
        raise ValueError(f"{quoted(filename or '')} is not a file name")
    return LockedFile(filename, url, own)


def _contradicts(filename: str, linked: str) -> bool:
    """Some installers go by a file's name, and some by its link. A link need not end in any name."""
    if filename == linked or not linked.lower().endswith(ARCHIVE_SUFFIXES):
        return False
    if not (is_wheel_name(filename) or is_wheel_name(linked)):
        return False
    try:
        return parse_wheel_filename(filename) != parse_wheel_filename(linked)
    except InvalidWheelFilename:
        return True


def base_pin(name: str, version: str | None, location: Location, extras: Iterable[str] = ()) -> Pin:
    """A pin in normal spelling, for a `from_` function to give a source."""
    try:
        name = canonicalize_name(name, validate=True)
    except InvalidName:
        raise ValueError(f"{quoted(name)} is not a valid package name") from None
    return Pin(
        name=name,
        version=str(parse_version(version) or version) if version else None,
        location=location,
        extras=tuple(sorted(set(map(canonicalize_name, extras)))),
    )


def from_index(pin: Pin, index: str | None, files: Iterable[LockedFile] = ()) -> Pin:
    """The pin as a release on `index`, or with None on whichever index the run uses."""
    if pin.version is None:
        raise ValueError(f"{pin.name} is not pinned to one version")
    return _with_files(replace(pin, origin=checked_url(index) if index else None), tuple(files))


def within(pin: Pin, subdirectory: str | None) -> Pin:
    """The pin as the project in that folder of its source."""
    if not subdirectory:
        return pin
    folder = posixpath.normpath(subdirectory.replace("\\", "/"))
    if folder.partition("/")[0] in ("", ".."):
        raise ValueError(f"the subdirectory {quoted(subdirectory)} is outside the source of {pin.name}")
    return replace(pin, subdirectory="" if folder == "." else folder)


def _within_named(pin: Pin, settings: str) -> Pin:
    """`settings` is a URL's query or fragment."""
    named = {value for key, value in parse_qsl(settings.replace("+", "%2B")) if key == "subdirectory"}
    if len(named) > 1:
        raise ValueError(f"{pin.name} has more than one subdirectory")
    return within(pin, next(iter(named), None))


def from_archive(pin: Pin, url: str, hashes: Iterable[str | None]) -> Pin:
    file, pin = locked_file(url, hashes), _within_named(pin, url.partition("#")[2])
    if pin.version is None and is_wheel(file) and file.filename.count("-") >= 4:
        pin = replace(pin, version=file.filename.split("-")[1])
    source: str = "path" if url.lower().startswith("file:") else "url"
    return _with_files(replace(pin, source=source, origin=file.url), (file,))


def from_repository(pin: Pin, url: str, revision: str | None = None, *, is_git: bool = True) -> Pin:
    """The origin is spelt `URL@REVISION`, with no `git+`, whichever tool wrote it."""
    address, _, fragment = checked_url(url).partition("#")
    kind, plus, rest = address.partition("+")
    address, _, query = (rest if plus and kind in VCS_KINDS else address).partition("?")
    if "://" not in address and (short := _SCP_ADDRESS.fullmatch(address)):
        address = f"ssh://{short[1]}/{short[2]}"
    # uv keeps the commit in the fragment, where pip keeps `egg=` and `subdirectory=`.
    revision = revision or (fragment if re.fullmatch(r"[0-9a-fA-F]+", fragment) else None)
    origin = f"{address}@{revision}" if revision else address
    commit = _AT_COMMIT.search(origin) if is_git else None
    pin = replace(pin, source="vcs", origin=origin, commit=commit[1].lower() if commit else None)
    return _within_named(pin, f"{query}&{fragment}")


def from_folder(pin: Pin, path: str) -> Pin:
    return replace(pin, source="project", origin=path)


def from_place(pin: Pin, place: str, file: LockFile, hashes: Iterable[str | None] = ()) -> Pin:
    """A pin for a URL or a path that may lead to a repository, an archive or a folder."""
    scheme = place.partition(":")[0].lower() if ":" in place[2:] else ""
    if scheme.partition("+")[0] in VCS_KINDS:
        return from_repository(pin, place, is_git=scheme.startswith("git"))
    if scheme and scheme != "file":
        return from_archive(pin, place, hashes)
    path, _, fragment = place.partition("#") if scheme else (place, "", "")
    if not path.lower().endswith(ARCHIVE_SUFFIXES):
        return from_folder(pin, place)
    if not path.lower().startswith("file://"):
        path = file_url(file.absolute(unquote(path[len("file:") :]) if scheme else path))
    return from_archive(pin, f"{path}#{fragment}", hashes)


def checked_url(url: str) -> str:
    """Raises ValueError for a URL that would be cut inside its password, which no mask could then find."""
    try:
        urlsplit(url)
    except ValueError:
        raise ValueError(f"{quoted(url)} is not a valid URL") from None
    if _CUT_PASSWORD.match(url):
        raise ValueError(f"{quoted(url)} is not a valid URL: percent-encode any /, # or ? in its password")
    return url


def _with_files(pin: Pin, files: tuple[LockedFile, ...]) -> Pin:
    # The policy goes by the pin's name, so an entry must not smuggle in another project or release.
    for stem, file in {tuple(each.filename.split("-")[:2]): each for each in files if is_wheel(each)}.items():
        if canonicalize_name(stem[0]) != pin.name or not same_release(stem[-1], pin.version):
            raise ValueError(
                f"{pin.name} {pin.version} lists {quoted(file.filename)}, which is not its wheel"
            )
    hashes = tuple(dict.fromkeys(digest for file in files for digest in file.hashes))
    return replace(pin, files=files, hashes=hashes)


def is_wheel(file: LockedFile) -> bool:
    return is_wheel_name(file.filename)


def same_release(one: str, other: str | None) -> bool:
    """Indexes file some post-releases and local builds under the plain version."""
    first, second = parse_version(one), parse_version(other or "")
    return not (first and second) or Version(first.base_version) == Version(second.base_version)

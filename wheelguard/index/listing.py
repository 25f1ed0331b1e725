"""What an index lists for a project, and what each file's entry and name say about it."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from urllib.parse import urljoin

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace
from packaging.version import Version

from wheelguard.index.address import is_local, origin
from wheelguard.model.findings import Check
from wheelguard.model.job import IndexFacts
from wheelguard.support.names import is_wheel_name, normalise
from wheelguard.support.versions import expand_tags, identify_sdist, parse_version

_ALGORITHMS = ("sha256", "sha512", "sha384", "sha224", "sha1", "md5")
# A name that is safe to use in the cache and in a destination folder, on any system.
_SAFE_FILENAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+!-]{0,249}")
# How a file's name starts, unless its version has an epoch.
_NAME_AND_NUMBERS = re.compile(r"[^-]++(?:-[A-Za-z][^-]*+)*+-[0-9]++(?:\.[0-9]++)*+(?!!)")


def is_safe_filename(filename: str) -> bool:
    return _SAFE_FILENAME.fullmatch(filename) is not None


class ListedFile(Struct, frozen=True, rename="kebab", omit_defaults=True, gc=False):
    """An entry of a project's page, in the shape of the JSON form. Its links may be relative."""

    filename: str
    url: str
    hashes: dict[str, str | None] | None = None
    requires_python: str | None = None
    size: int | None = None
    upload_time: str | None = None
    yanked: bool | str | None = False
    provenance: str | UnsetType | None = UNSET

    @property
    def digests(self) -> tuple[str, ...]:
        """As `algorithm:hex`, the way locks write them."""
        hashes = {name.lower(): value.lower() for name, value in (self.hashes or {}).items() if value}
        return tuple(f"{name}:{hashes[name]}" for name in _ALGORITHMS if name in hashes)

    @property
    def is_yanked(self) -> bool:
        return bool(self.yanked)

    @property
    def uploaded(self) -> datetime | None:
        try:
            moment = datetime.fromisoformat(self.upload_time or "")
        except ValueError:
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class Offer(Struct, frozen=True, kw_only=True):
    """A file that can be fetched. It is plain data, so another process or machine can fetch it."""

    project: str
    filename: str
    # Empty when only the cache knows of the file.
    url: str
    # What the index says that the bytes hash to. All of them must hold.
    digests: tuple[str, ...] = ()
    size: int | None = None
    # None for a plain folder of files, which knows no release facts.
    release: IndexFacts | None = None
    offers_provenance: bool = False
    provenance_url: str | None = None
    # The sources that offer the name, if they disagree and nothing decides between them.
    contested_by: tuple[str, ...] = ()


class Listing(Struct, frozen=True, kw_only=True):
    """One source's answer about one project."""

    project: str
    # The source's URL or path, with no credentials.
    source: str
    flat: bool = False
    # What relative links start from.
    base: str = ""
    # Those with a safe name. `choice.candidates_in` tells which are the project's wheels and sdists.
    files: tuple[ListedFile, ...] = ()
    # False when the source does not know the project.
    found: bool = True
    status: str | None = None
    status_reason: str | None = None
    offers_provenance: bool = False
    # When the index gave this answer, if it comes from the cache.
    as_of: datetime | None = None
    # Set when no index stands behind the listing, so that it holds no release facts.
    unknown: Check | None = None
    # Of the page that it was read from, if that came from a server.
    digest: str = ""

    def release(self, file: ListedFile | None = None) -> IndexFacts:
        """What the index says about that file, or with none about the project alone."""
        yanked = file.yanked if file else None
        return IndexFacts(
            index=self.source,
            uploaded=file.uploaded if file else None,
            yanked=bool(file and file.is_yanked),
            yank_reason=yanked if isinstance(yanked, str) and yanked else None,
            project_status=self.status,
            status_reason=self.status_reason,
            as_of=self.as_of,
            unknown=self.unknown,
        )

    def offer(self, file: ListedFile) -> Offer:
        """One of this listing's files, with its links resolved."""
        return Offer(
            project=self.project,
            filename=file.filename,
            url=self._resolve(file.url),
            digests=file.digests,
            size=file.size,
            release=None if self.flat else self.release(file),
            offers_provenance=self.offers_provenance,
            provenance_url=self._resolve(file.provenance) if isinstance(file.provenance, str) else None,
        )

    def _resolve(self, link: str) -> str:
        """Empty for a link that must not be followed: a remote index may not point into this machine."""
        try:
            url = urljoin(self.base, link) if link else ""
            if not is_local(url):
                origin(url)
        except ValueError:
            return ""
        return "" if is_local(url) and self.source.lower().startswith(("http://", "https://")) else url


class Candidate(Struct, frozen=True, gc=False):
    """A listed wheel or sdist of the project that was asked for."""

    listing: Listing
    file: ListedFile
    version: Version

    @property
    def filename(self) -> str:
        return self.file.filename


@functools.lru_cache(maxsize=16384)
def identify(filename: str) -> tuple[str, Version] | None:
    """The project and version of a wheel or an sdist. None for any file that installers ignore."""
    if is_wheel_name(filename):
        fields = filename.split("-")
        version = parse_version(fields[1].replace("_", "-")) if len(fields) in (5, 6) else None
        return (normalise(fields[0]), version) if version else None
    return identify_sdist(filename)


def _stem(file: ListedFile) -> str:
    name = file.filename
    return name.rsplit("-", 3)[0] + "/" if name.endswith(".whl") else name


def by_release(files: Iterable[ListedFile]) -> Iterator[tuple[str, Version, list[ListedFile]]]:
    """Runs of files with one project and version. Pages list thousands, and each run is parsed only once."""
    for _, run in itertools.groupby(files, _stem):
        together = list(run)
        if identity := identify(together[0].filename):
            yield *identity, together


def maybe_of(version: Version, files: Iterable[ListedFile]) -> list[ListedFile]:
    """The files whose names hold the version's numbers, however padded. Far quicker than parsing each."""
    numbers = re.sub(r"(?:\.0)+$", "", ".".join(map(str, version.release))).split(".")
    holds = re.compile(r"[-!vV]0*" + r"\.0*".join(numbers) + r"(?:\.0+)*(?!\.?\d)").search
    return [file for file in files if holds(file.filename)]


def maybe_from(version: Version, listing: Listing) -> Listing:
    """Less the files whose names plainly give a lower version. Far quicker than parsing each."""
    least = tuple(map(int, re.sub(r"(?:\.0)+$", "", ".".join(map(str, version.release))).split(".")))
    is_own = functools.cache(lambda name: normalise(name) == listing.project)

    @functools.cache
    def is_lower(start: str) -> bool:
        name, _, numbers = start.rpartition("-")
        return tuple(map(int, numbers.split("."))) < least and is_own(name)

    starts = zip(
        listing.files, map(_NAME_AND_NUMBERS.match, (each.filename for each in listing.files)), strict=True
    )
    return replace(listing, files=tuple(each for each, start in starts if not (start and is_lower(start[0]))))


def tags_of(filename: str) -> frozenset[str]:
    """Each tag that a wheel's compressed tag set stands for."""
    return expand_tags("-".join(filename[:-4].split("-")[-3:]))


def build_of(filename: str) -> tuple[int, str]:
    """A wheel's build tag as a sort key. One with no tag sorts first."""
    fields = filename.split("-")
    found = re.fullmatch(r"(\d{1,30})(.*)", fields[2]) if len(fields) == 6 else None
    return (int(found[1]), found[2]) if found else (-1, "")

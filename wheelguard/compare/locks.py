"""An old lock against a new one: which pins pair up, and what differs between them."""

from collections.abc import Iterable, Mapping
from typing import Literal
from urllib.parse import urlsplit

from packaging.version import Version

from wheelguard.model.lock import Lock, PackageChange, Pin, by_name
from wheelguard.support.versions import parse_version

_DEFAULT_PORTS = {"https": ":443", "http": ":80"}
_UNKNOWN = Version("0")
DEFAULT_INDEX = "the default index"


def _order(pin: Pin) -> Version:
    return parse_version(pin.version or "") or _UNKNOWN


def same_version(old: Pin, new: Pin) -> bool:
    return old.version == new.version or _order(old) == _order(new) != _UNKNOWN


def is_downgrade(old: Pin, new: Pin) -> bool:
    return bool(old.version and new.version) and _order(new) < _order(old)


def closest(pin: Pin, candidates: list[Pin]) -> Pin | None:
    """Among a forked package's old pins: the same version, else the same fork, else the next one down."""
    if same := [old for old in candidates if same_version(old, pin)]:
        return max(same, key=lambda old: (old.origin == pin.origin, old.marker == pin.marker))
    fork = [old for old in candidates if old.marker == pin.marker] or candidates
    lower = [old for old in fork if _order(old) < _order(pin)]
    return max(lower, key=_order) if lower else min(fork, key=_order, default=None)


def package_changes(
    old_lock: Lock, new_lock: Lock, required_by: Mapping[str, Iterable[str]]
) -> tuple[PackageChange, ...]:
    """Every package that enters, leaves or changes, by name."""
    old_pins, new_pins = by_name(old_lock.pins), by_name(new_lock.pins)
    changes = set()
    for pin in new_lock.pins:
        old = closest(pin, old_pins.get(pin.name, []))
        if kind := _kind_of_change(old, old_lock, pin, new_lock):
            parents = tuple(sorted(required_by.get(pin.name, ())))
            changes.add(PackageChange(pin.name, kind, old.version if old else None, pin.version, parents))
    for pin in old_lock.pins:
        if pin.name not in new_pins:
            parents = tuple(sorted(required_by.get(pin.name, ())))
            changes.add(PackageChange(pin.name, "removed", pin.version, None, parents))
    return tuple(sorted(changes, key=lambda each: (each.name, each.new or "", each.old or "", each.change)))


def _kind_of_change(
    old: Pin | None, old_lock: Lock, new: Pin, new_lock: Lock
) -> Literal["added", "upgraded", "downgraded", "changed"] | None:
    if old is None:
        return "added"
    if not same_version(old, new):
        if not (old.version and new.version):
            return "changed"
        return "downgraded" if is_downgrade(old, new) else "upgraded"
    if source_change(old, old_lock, new, new_lock) or rehashed_files(old, new):
        return "changed"
    if new.source != "index":
        return "changed" if old.origin != new.origin else None
    # Formats differ in which of a release's files they list, so only one format's hashes compare.
    comparable = old_lock.format == new_lock.format or not set(old.hashes) & set(new.hashes)
    return "changed" if comparable and added_hashes(old, new) else None


def added_hashes(old: Pin, new: Pin) -> tuple[str, ...]:
    """The digests that only the new pin accepts, under algorithms that both use."""
    known = set(old.hashes)
    algorithms = {each.partition(":")[0] for each in known}
    return tuple(each for each in new.hashes if each not in known and each.partition(":")[0] in algorithms)


def rehashed_files(old: Pin, new: Pin) -> list[tuple[str, str, str]]:
    """Each file that both pins name with different digests: its name, the old digest and the new."""
    before = {(file.filename, each.partition(":")[0]): each for file in old.files for each in file.hashes}
    rehashed = {}
    for file in new.files:
        for digest in file.hashes:
            if (was := before.get((file.filename, digest.partition(":")[0]), digest)) != digest:
                rehashed[file.filename] = (file.filename, was, digest)
    return list(rehashed.values())


def _site(url: str) -> str:
    """The scheme and host, however they were spelt, with no credentials."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
    return f"{parts.scheme}://{host}"


def _address(url: str) -> str:
    return _site(url) + urlsplit(url).path.rstrip("/") if "://" in url else url


def _sources(pin: Pin, lock: Lock) -> set[str]:
    """Everywhere that the package may come from. A new revision or file name is not a new source."""
    origin = pin.origin or ""
    if pin.source == "vcs":
        repository = _address(origin)
        scheme, _, rest = repository.partition("://")
        return {f"{scheme}://{rest.partition('@')[0].removesuffix('.git')}" if rest else repository}
    if pin.source == "url":
        # On a shared host, the first folder is the owner or the bucket.
        folders = urlsplit(origin).path.split("/")[1:-1]
        return {"/".join([_site(origin), *folders[:1], "…"])}
    if pin.source == "path":
        return {"a local path"}
    if origin:
        return {_address(origin)}
    main = [] if lock.no_index else [lock.index_url or DEFAULT_INDEX, *lock.extra_index_urls]
    return {_address(url) for url in (*main, *lock.find_links)}


def source_change(old: Pin, old_lock: Lock, new: Pin, new_lock: Lock) -> tuple[str, str] | None:
    """Where a package came from and where it may now come from, if that is anywhere new."""
    before, after = _sources(old, old_lock), _sources(new, new_lock)
    old_hosts, new_hosts = ({_site(file.url) for file in pin.files if file.url} for pin in (old, new))
    # One tool spells out the default index where another leaves it unsaid.
    unsaid = old.source == new.source and DEFAULT_INDEX in before | after
    if after <= before or (unsaid and (old_lock.format != new_lock.format or (old_hosts and new_hosts))):
        # A lock can name the same index as ever, yet have its files fetched from elsewhere.
        before, after = old_hosts, new_hosts
        if not before or after <= before:
            return None
    return ", ".join(sorted(before)), ", ".join(sorted(after))

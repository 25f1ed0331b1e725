"""Makes one lock of several, and one pin of those that say the same."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from wheelguard.model.lock import LeftOut, Lock, Pin
from wheelguard.support.grouping import grouped


def merge_locks(locks: Sequence[Lock]) -> Lock:
    """Index options are shared, as pip shares them. Where main indexes differ, each lock keeps its own."""
    present = [lock for lock in locks if lock.format != "absent"] or locks
    indexes = list(dict.fromkeys(lock.index_url for lock in locks if lock.index_url))
    pins = _distinct(pin for lock in locks for pin in (_bound(lock) if len(indexes) > 1 else lock.pins))
    extra_indexes = [url for lock in locks for url in lock.extra_index_urls]
    extra_indexes += [lock.index_url for lock in locks if lock.index_url in indexes[1:] and _is_open(lock)]
    return Lock(
        path=", ".join(lock.path for lock in locks),
        format=", ".join(sorted({lock.format for lock in present})),
        pins=pins,
        left_out=_still_left_out((each for lock in locks for each in lock.left_out), pins),
        groups=frozenset().union(*(lock.groups for lock in locks)),
        extras=frozenset().union(*(lock.extras for lock in locks)),
        index_url=indexes[0] if indexes else None,
        extra_index_urls=tuple(dict.fromkeys(extra_indexes)),
        find_links=tuple(dict.fromkeys(url for lock in locks for url in lock.find_links)),
        no_index=any(lock.no_index for lock in locks),
        built_from_source=frozenset().union(*(lock.built_from_source for lock in locks)),
        never_built=frozenset().union(*(lock.never_built for lock in locks)),
        stale=tuple(each for lock in locks for each in lock.stale),
        open_ended=tuple(path for lock in locks for path in lock.open_ended),
        python=next((lock.python for lock in locks if lock.python), None),
    )


def _is_open(lock: Lock) -> bool:
    """Whether the lock offers more places than its main index."""
    return bool(lock.extra_index_urls or lock.find_links)


def _bound(lock: Lock) -> Iterable[Pin]:
    for pin in lock.pins:
        loose = pin.source == "index" and pin.origin is None and not _is_open(lock)
        yield replace(pin, origin=lock.index_url) if loose else pin


def _identity(pin: Pin) -> tuple[str, str | None, str, str | None]:
    return pin.name, pin.version, pin.source, pin.origin


def _distinct(pins: Iterable[Pin]) -> tuple[Pin, ...]:
    kept: list[Pin] = []
    latest: dict[object, int] = {}
    for pin in pins:
        position = latest.get(_identity(pin))
        if position is not None and (joined := _joined(kept[position], pin)):
            kept[position] = joined
        else:
            latest[_identity(pin)] = len(kept)
            kept.append(pin)
    return tuple(kept)


def _joined(first: Pin, second: Pin) -> Pin | None:
    """One pin that accepts only what both accept. None when each must be checked by itself."""
    hashes = first.hashes or second.hashes
    if first.hashes and second.hashes and set(first.hashes) != set(second.hashes):
        shared = set(second.hashes)
        hashes = tuple(each for each in first.hashes if each in shared)
        if not hashes or first.marker != second.marker or first.files or second.files:
            return None
    return replace(
        first,
        hashes=hashes,
        files=(first.files or second.files) if first.hashes else (second.files or first.files),
        marker=first.marker if first.marker == second.marker else None,
        in_doubt=first.in_doubt and second.in_doubt,
        extras=tuple(sorted({*first.extras, *second.extras})),
        required_by=tuple(sorted({*first.required_by, *second.required_by})),
        attestation_identities=first.attestation_identities or second.attestation_identities,
    )


def _still_left_out(left_out: Iterable[LeftOut], pins: Iterable[Pin]) -> tuple[LeftOut, ...]:
    checked = set(map(_identity, pins))
    same = grouped((_identity(each.pin), each) for each in left_out)
    return tuple(entries[0] for identity, entries in same.items() if identity not in checked)

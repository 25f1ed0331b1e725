"""With `lock_inputs`, pdm.lock records what each project asked for, in place of a digest."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping

from wheelguard.locks import pdm
from wheelguard.locks.graph import Need, needs_from
from wheelguard.locks.pyproject import Pyproject, array_at, table_at, value_at
from wheelguard.model.lock import Pin
from wheelguard.support.names import normalise


def changed_inputs(
    inputs: object, root: Pyproject, members: Mapping[str, Pyproject], pins: Iterable[Pin]
) -> Iterator[Pyproject]:
    """The projects that differ from their record. `members` are by their folders."""
    recorded = table_at(inputs, "workspace")
    if recorded.keys() != members.keys():
        yield root
    # A line with a URL or a path is recorded only as a digest.
    unread = {root.name, *(pin.name for pin in pins if pin.source != "index")}
    records = [(root, value_at(inputs, "project"))]
    records += ((each, recorded[folder]) for folder, each in members.items() if folder in recorded)
    yield from (project for project, record in records if _differs(project, record, unread))


def _differs(project: Pyproject, record: object, unread: set[str]) -> bool:
    urls = [
        str(value_at(each, "url")) for each in project.array("tool", "pdm", "source") if value_at(each, "url")
    ]
    recorded = [url for each in array_at(record, "sources") if (url := value_at(each, "url"))]
    if [f"sha256:{hashlib.sha256(url.encode()).hexdigest()}" for url in urls] != recorded:
        return True
    settings = project.table("tool", "pdm", "resolution").keys() - {"lock_inputs"}
    # PDM locks again every time for a project whose metadata is dynamic.
    if settings != table_at(record, "resolution").keys() or value_at(record, "volatile"):
        return True
    for group, needs in pdm.declared(project).items():
        lines = map(str, array_at(record, "groups", group))
        if not _asked(needs, unread) <= _asked(needs_from(lines), unread):
            return True
    return False


def _asked(needs: Iterable[Need], unread: set[str]) -> set[tuple[str, frozenset[str]]]:
    return {(each.name, frozenset(map(normalise, each.extras))) for each in needs if each.name not in unread}

"""Tells the noise in METADATA, which is order and repetition, from its meaning."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable

from msgspec.structs import replace

from wheelguard.model.changes import Hunk, Row
from wheelguard.model.release import Metadata, Requirement
from wheelguard.support.wording import counted, listed

_FIELD = re.compile(r"([A-Za-z][A-Za-z0-9-]*):([^\r\n]*+(?:\r?\n[ \t][^\r\n]*+)*+)(?:\r?\n|\Z)")
# Fields that form a set. Of any other, a reader may take the first or the last.
_SET_FIELD = re.compile(
    r"classifier|dynamic|import-name(space)?|license-file|(obsoletes|provides)-dist|provides-extra"
    r"|requires-external|(supported-)?platform"
)


def _meaning(requirement: Requirement) -> Hashable:
    extras = frozenset(requirement.extras)
    return requirement.name, extras, requirement.specifier, requirement.url, requirement.marker


def in_order(text: str, metadata: Metadata) -> str | None:
    """METADATA in one fixed order, without its version and requirements, which are compared apart.

    None when that could drop a line that was not read as such.
    """
    fields: dict[str, list[str]] = {}
    end = 0
    while found := _FIELD.match(text, end):
        fields.setdefault(found[1].lower(), []).append(found[2])
        end = found.end()
    requirements = {value.strip() for value in fields.pop("requires-dist", [])}
    if len(fields.pop("version", [])) != 1 or not metadata.requirements_certain:
        return None
    if requirements != {requirement.text.strip() for requirement in metadata.requirements}:
        return None
    labels = [value.partition(",")[0].strip().lower() for value in fields.get("project-url", [])]
    unordered = set(filter(_SET_FIELD.fullmatch, fields))
    if len(set(labels)) == len(labels):
        unordered.add("project-url")
    lines = (
        f"{name}:{value}\n"
        for name, values in sorted(fields.items())
        for value in (sorted(set(values)) if name in unordered else values)
    )
    return "".join(lines) + text[end:]


def same_requirements(old: Metadata, new: Metadata) -> bool:
    """Whether both require the same, whatever the order, spelling and repetition."""
    return set(map(_meaning, old.requirements)) == set(map(_meaning, new.requirements))


def with_asides(hunks: Iterable[Hunk], old: Metadata, new: Metadata) -> tuple[Hunk, ...]:
    """Marks each changed line whose requirement the other release has as well."""
    asides: dict[tuple[str, int], str] = {}
    for sign, side, other, aside in (("-", old, new, "still required"), ("+", new, old, "already required")):
        meanings = set(map(_meaning, other.requirements))
        asides |= {(sign, each.line): aside for each in side.requirements if _meaning(each) in meanings}

    def marked(row: Row) -> Row:
        is_requirement = row.text.lower().startswith("requires-dist:")
        return replace(row, aside=asides.get((row.sign, row.old or row.new), "")) if is_requirement else row

    return tuple(replace(hunk, rows=tuple(map(marked, hunk.rows))) for hunk in hunks)


def _scopes(requirements: Iterable[Requirement]) -> dict[str, list[Hashable]]:
    """The requirements of the default set and of each extra, in the order written."""
    scopes: dict[str, list[Hashable]] = {}
    for each in requirements:
        for scope in [f"extra {extra}" for extra in each.under_extras] or ["the default set"]:
            scopes.setdefault(scope, []).append(_meaning(each))
    return scopes


def _reordered(old: Metadata, new: Metadata) -> list[str]:
    before, scopes = _scopes(old.requirements), []
    for scope, after in _scopes(new.requirements).items():
        shared = set(before.get(scope, ())).intersection(after)
        orders = [
            [each for each in dict.fromkeys(side) if each in shared]
            for side in (before.get(scope, ()), after)
        ]
        if orders[0] != orders[1]:
            scopes.append(scope)
    return sorted(scopes, key=lambda scope: (scope.startswith("extra"), scope))


def _duplicates_dropped(old: Metadata, new: Metadata) -> list[str]:
    before, after = (Counter(map(_meaning, side.requirements)) for side in (old, new))
    dropped: dict[str, Counter[str]] = {}
    for meaning, requirement in {_meaning(each): each for each in old.requirements}.items():
        if 0 < after[meaning] < before[meaning]:
            for scope in _scopes([requirement]):
                dropped.setdefault(scope, Counter())[requirement.name] += before[meaning] - after[meaning]
    return [
        f"{scope} loses {counted(names.total(), 'duplicate')} (still required: {listed(sorted(names), 3)})"
        for scope, names in sorted(dropped.items())
    ]


def requirement_notes(old: Metadata, new: Metadata) -> tuple[str, ...]:
    """What looks like a change in a line diff of the requirements, and is none."""
    if not (old.requirements_certain and new.requirements_certain):
        return ()
    notes = []
    names = [{each.name for each in side.requirements if each.default} for side in (old, new)]
    known = [{each.name for each in side.requirements} for side in (old, new)]
    if names[0] == names[1] and known[0] == known[1] and not same_requirements(old, new):
        notes.append("no project is added or removed")
    if scopes := _reordered(old, new):
        notes.append(f"lines are reordered in {listed(scopes, 4)}")
    if dropped := _duplicates_dropped(old, new):
        notes.append(listed(dropped, 3))
    return tuple(notes)

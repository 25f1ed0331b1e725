"""Compares two releases: their requirements, their files and the rest of their metadata."""

from operator import attrgetter

from wheelguard.compare.dependencies import compare_dependencies
from wheelguard.compare.renames import Unpaired, differs, pair_in_place
from wheelguard.model.changes import Changes, FieldChange, FileChange
from wheelguard.model.release import Release, ReleaseFacts
from wheelguard.support.inert import encodable

_HEADERS = ("Requires-Python", "License-Expression", "License", "Home-page", "Download-URL", "Project-URL")


def _fields(release: ReleaseFacts) -> dict[str, set[str]]:
    fields: dict[str, set[str]] = {}
    for each in release.entry_points:
        fields.setdefault(f"entry point {each.group}", set()).add(
            f"{each.name} = {''.join(each.value.split())}"
        )
    headers = release.metadata.headers if release.metadata else {}
    for name in _HEADERS:
        fields[name] = {" ".join(value.split()) for value in headers.get(name.lower(), ())} - {"", "UNKNOWN"}
    clauses = ("".join(value.split()).split(",") for value in fields["Requires-Python"])
    fields["Requires-Python"] = {",".join(sorted(each)) for each in clauses}
    return fields


def _shown(values: set[str]) -> tuple[str, ...]:
    return tuple(sorted(encodable(value) for value in values))


def _compare_metadata(old: ReleaseFacts, new: ReleaseFacts) -> tuple[FieldChange, ...]:
    """Each field that differs, with the values that left it and those that entered it."""
    before, after = _fields(old), _fields(new)
    names = [*sorted((before.keys() | after.keys()) - set(_HEADERS)), *_HEADERS]
    pairs = ((name, before.get(name, set()), after.get(name, set())) for name in names)
    return tuple(
        FieldChange(encodable(name), _shown(was - now), _shown(now - was))
        for name, was, now in pairs
        if was != now
    )


def _compare_files(old: Release, new: Release) -> tuple[FileChange, ...]:
    """The changes in path order.

    `path` is the new member's, or for a removed one the old. `old_path` is set whenever a paired
    member had another name, as METADATA has in each release.
    """
    unpaired = Unpaired(old.facts.members, new.facts.members)
    changes = [
        FileChange(
            pair.new.path,
            None if pair.old.path == pair.new.path else pair.old.path,
            "modified",
            kind=pair.new.kind,
        )
        for pair in pair_in_place(unpaired)
        if differs(pair)
    ]
    if unpaired.old and unpaired.new:
        from wheelguard.compare.renames import pair_renamed

        renamed = pair_renamed(unpaired, old, new)
        changes += (
            FileChange(pair.new.path, pair.old.path, "renamed", kind=pair.new.kind) for pair in renamed
        )
    changes += (FileChange(path, None, "removed", kind=each.kind) for path, each in unpaired.old.items())
    changes += (FileChange(path, None, "added", kind=each.kind) for path, each in unpaired.new.items())
    return tuple(sorted(changes, key=attrgetter("path", "status")))


def compare_releases(old: Release, new: Release) -> Changes:
    """All that differs between two releases. Requirements are compared only if both have metadata."""
    before, after = old.facts.metadata, new.facts.metadata
    dependencies = compare_dependencies(before, after) if before and after else ()
    return Changes(dependencies, _compare_files(old, new), _compare_metadata(old.facts, new.facts))

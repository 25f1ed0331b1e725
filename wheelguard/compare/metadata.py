"""Compares what a reviewer reads in the metadata, apart from requirements."""

from wheelguard.model.changes import FieldChange
from wheelguard.model.release import ReleaseFacts
from wheelguard.support.credentials import redact
from wheelguard.support.inert import encodable

_HEADERS = ("Requires-Python", "License-Expression", "License", "Home-page", "Download-URL", "Project-URL")


def _fields(wheel: ReleaseFacts) -> dict[str, set[str]]:
    fields: dict[str, set[str]] = {}
    for each in wheel.entry_points:
        fields.setdefault(f"entry point {each.group}", set()).add(
            f"{each.name} = {''.join(each.value.split())}"
        )
    headers = wheel.metadata.headers if wheel.metadata else {}
    for name in _HEADERS:
        fields[name] = {" ".join(value.split()) for value in headers.get(name.lower(), ())} - {"", "UNKNOWN"}
    clauses = ("".join(value.split()).split(",") for value in fields["Requires-Python"])
    fields["Requires-Python"] = {",".join(sorted(each)) for each in clauses}
    return fields


def _shown(values: set[str]) -> tuple[str, ...]:
    return tuple(sorted(redact(encodable(value)) for value in values))


def compare_metadata(old: ReleaseFacts, new: ReleaseFacts) -> tuple[FieldChange, ...]:
    """Each field that differs, with the values that left it and those that entered it."""
    before, after = _fields(old), _fields(new)
    names = [*sorted((before.keys() | after.keys()) - set(_HEADERS)), *_HEADERS]
    pairs = ((name, before.get(name, set()), after.get(name, set())) for name in names)
    return tuple(
        FieldChange(encodable(name), _shown(was - now), _shown(now - was))
        for name, was, now in pairs
        if was != now
    )

"""What a wheel should leave on disk, worked out from the wheel alone."""

import hashlib
from collections.abc import Iterable

from wheelguard.model.installed import Shipped, WheelContents
from wheelguard.model.release import EntryPoint, Member, Release

_COMMAND_GROUPS = ("console_scripts", "gui_scripts")


def contents_of(wheel: Release) -> WheelContents:
    facts = wheel.facts
    record = f"{facts.dist_info}/RECORD"
    return WheelContents(
        # Installers write a RECORD of their own.
        files=tuple(_shipped(member, wheel) for member in facts.members if member.path != record),
        commands=commands_of(facts.entry_points),
    )


def commands_of(entry_points: Iterable[EntryPoint]) -> dict[str, str]:
    return {each.name: each.value for each in entry_points if each.group in _COMMAND_GROUPS}


def _shipped(member: Member, wheel: Release) -> Shipped:
    top, _, rest = member.path.partition("/")
    if not top.endswith(".data"):
        return Shipped("site", member.path, member.sha256)
    scheme, _, path = rest.partition("/")
    match scheme:
        case "scripts":
            return Shipped("scripts", path, member.sha256, _body_digest(member, wheel))
        case "headers" | "data":
            return Shipped("headers" if scheme == "headers" else "data", path, member.sha256)
    return Shipped("site", path, member.sha256)


def _body_digest(member: Member, wheel: Release) -> str | None:
    digest, in_body = hashlib.sha256(), False
    for number, chunk in enumerate(wheel.stream(member)):
        if number == 0 and not chunk.startswith(b"#!python"):
            return None
        if in_body:
            digest.update(chunk)
        elif b"\n" in chunk:
            digest.update(chunk.partition(b"\n")[2])
            in_body = True
    return digest.hexdigest()

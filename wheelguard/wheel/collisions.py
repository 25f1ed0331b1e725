"""Members that would land on one another."""

import itertools

from wheelguard.model.release import Fault, Member
from wheelguard.wheel.faults import fault
from wheelguard.wheel.layout import command_name
from wheelguard.wheel.paths import fold


def _destination(member: Member) -> str:
    if member.site_path is not None:
        return member.site_path
    command = command_name(member)
    # No site path starts with a slash.
    return f"/{member.install_path}" if command is None else f"/bin/{command}"


def _clash(first: Member, second: Member) -> Fault:
    same_name = first.path == second.path
    how = (
        "The archive holds this name twice" if same_name else f"It installs to the same path as {first.path}"
    )
    if (first.sha256, first.mode) == (second.sha256, second.mode) or (
        first.sha256 == second.sha256 and not same_name
    ):
        return fault("duplicate-identical", f"{how}, with the same bytes.", second.path)
    by_content = first.sha256 != second.sha256
    expected, observed = (
        f"sha256 {each.sha256}" if by_content else f"mode {each.mode:o}" for each in (first, second)
    )
    message = (
        f"{how}, with different {'bytes' if by_content else 'modes'}. Installers differ on which one wins."
    )
    return fault(
        "duplicate" if same_name else "path-conflict",
        message,
        second.path,
        expected=expected,
        observed=observed,
    )


def _files_in_the_way(by_destination: dict[str, Member]) -> list[Fault]:
    """Files that stand where another member needs a folder."""
    # With the separator as the lowest character, whatever is below a path sorts straight after it.
    ordered = sorted(destination.replace("/", "\0") + "\0" for destination in by_destination)
    blocked = (path for path, following in itertools.pairwise(ordered) if following.startswith(path))
    members = (by_destination.get(path[:-1].replace("\0", "/")) for path in blocked)
    message = "It is a file where another member needs a folder."
    return [fault("path-conflict", message, member.path) for member in members if member]


def settle_collisions(members: list[Member], faults: list[Fault]) -> list[Member]:
    """Each name once. Of duplicates the last stays, as it does with pip."""
    by_destination: dict[str, Member] = {}
    by_folded: dict[str, Member] = {}
    for member in members:
        destination = _destination(member)
        first = by_destination.setdefault(destination, member)
        if first is not member:
            faults.append(_clash(first, member))
        elif (twin := by_folded.setdefault(fold(destination), member)) is not member:
            message = f"On Windows or macOS it is the same file as {twin.path}."
            faults.append(fault("case-collision", message, member.path))
    faults += _files_in_the_way(by_destination)
    if len(by_destination) == len(members):
        return members
    return list({member.path: member for member in members}.values())

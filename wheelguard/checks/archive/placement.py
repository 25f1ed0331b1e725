"""Where each member installs to: names that are unsafe, and members that would land on one another."""

import itertools
import posixpath
import re
from collections.abc import Callable

from wheelguard.checks.archive import rules
from wheelguard.checks.archive.directory import Entry
from wheelguard.model.findings import Finding
from wheelguard.model.release import Member
from wheelguard.wheel.names import command_name, fold, tidy

_SCHEMES = ("purelib", "platlib", "scripts", "headers", "data")
# The `data` scheme is the environment's root, so it reaches site-packages too.
_SITE_BELOW_ROOT = re.compile(
    r"(?i)(?:local/)?lib(?:64)?/(?:(?:python|pypy)[\d.]*t?/)?(?:site|dist)-packages/"
)
_UNSAFE = (
    (r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", "Its name holds a control character."),
    (r"\\", "Its name holds a backslash, which is a folder separator on Windows alone."),
    (r"^/|^$", "Its path is absolute or empty."),
    (r"(?:^|/)[A-Za-z]:", "Its path names a Windows drive."),
    (r"(?:^|/)\.\.[. ]*(?:/|$)", "Its path climbs out of its folder with `..`."),
    (r"(?:^|/)\.$", "It is a file with a folder's name."),
)
# Nearly every name is of this form, and needs no closer look.
_PLAIN = re.compile(r"(?:\.?[\w+@=,~-][\w.+@=,~-]*+(?:/|\Z))++", re.ASCII)


def _check_name(name: str) -> list[Finding]:
    findings = [
        rules.UNSAFE_PATH.found(message, name) for pattern, message in _UNSAFE if re.search(pattern, name)
    ]
    tidied = tidy(name)
    if findings or tidied == name.removesuffix("/"):
        return findings
    top = tidied.partition("/")[0]
    if top.endswith((".data", ".dist-info")) and not name.startswith(f"{top}/"):
        message = f"Only some installers see that it is inside {top}."
        return [rules.AMBIGUOUS_NAME.found(message, name, expected=tidied)]
    return [rules.UNTIDY_PATH.found("Its path holds an empty or `.` folder.", name, expected=tidied)]


class _Placer:
    def __init__(self, dist_info: str | None, project: str, findings: list[Finding]) -> None:
        self._dist_info = dist_info
        self._data = dist_info and dist_info.removesuffix(".dist-info") + ".data"
        self._stem = project.replace("-", "_")
        self._findings = findings

    def place(self, name: str, path: str) -> tuple[str, str | None]:
        """The install path and the site path."""
        top, _, rest = path.partition("/")
        if top == self._dist_info:
            return f"{self._stem}.dist-info/{rest}", path
        if not top.endswith(".data"):
            return path, path
        if top != self._data:
            message = "It is in a .data folder that is not this wheel's, which installers treat differently."
            self._findings.append(rules.DATA_FOLDER.found(message, name, expected=self._data, observed=top))
        scheme, _, below = rest.partition("/")
        if scheme not in _SCHEMES or not below:
            message = "It is not inside one of the five folders that .data may hold."
            self._findings.append(
                rules.DATA_FOLDER.found(message, name, expected=", ".join(_SCHEMES), observed=scheme)
            )
        elif scheme in ("purelib", "platlib"):
            return below, self._on_site(name, below)
        elif scheme == "data" and (site := _SITE_BELOW_ROOT.match(below)):
            return f"{self._stem}.data/{rest}", self._on_site(name, below[site.end() :])
        return f"{self._stem}.data/{rest}", None

    def _on_site(self, name: str, site_path: str) -> str:
        if fold(site_path.partition("/")[0]).endswith(".dist-info"):
            message = "It reaches a .dist-info folder by way of .data, so it can replace what was checked."
            self._findings.append(rules.DATA_FOLDER.found(message, name))
        return site_path


def place_members(
    entries: list[Entry], dist_info: str | None, project: str, findings: list[Finding]
) -> list[Member]:
    """A member for each entry that is a file, duplicates included."""
    return _members(entries, _Placer(dist_info, project, findings).place, findings)


def place_sources(entries: list[Entry], root: str, findings: list[Finding]) -> list[Member]:
    """The same for a source tree. Paths start at the project's folder, which a build has on sys.path."""

    def place(_: str, path: str) -> tuple[str, str | None]:
        if not root or path.startswith(f"{root}/"):
            return (inside := path.removeprefix(f"{root}/")), inside
        return posixpath.relpath(f"/{path}", f"/{root}"), None

    return _members(entries, place, findings)


def _members(
    entries: list[Entry], place: Callable[[str, str], tuple[str, str | None]], findings: list[Finding]
) -> list[Member]:
    members = []
    for entry in entries:
        name = path = entry.name
        if not _PLAIN.fullmatch(name):
            findings += _check_name(name)
            path = tidy(name)
        if not name.endswith("/"):
            install_path, site_path = place(name, path)
            members.append(
                Member(name, install_path, site_path, entry.size, entry.digest.hex(), entry.kind, entry.mode)
            )
        elif entry.size:
            message = "It is a folder that holds data."
            findings.append(rules.STRAY_BYTES.found(message, name, expected=0, observed=entry.size))
    return members


def _destination(member: Member) -> str:
    if member.site_path is not None:
        return member.site_path
    command = command_name(member)
    # No site path starts with a slash.
    return f"/{member.install_path}" if command is None else f"/bin/{command}"


def _clash(first: Member, second: Member) -> Finding:
    same_name = first.path == second.path
    how = (
        "The archive holds this name twice" if same_name else f"It installs to the same path as {first.path}"
    )
    by_content = first.sha256 != second.sha256
    if not by_content and (first.mode == second.mode or not same_name):
        return rules.DUPLICATE_IDENTICAL.found(f"{how}, with the same bytes.", second.path)
    expected, observed = (
        f"sha256 {each.sha256}" if by_content else f"mode {each.mode:o}" for each in (first, second)
    )
    message = (
        f"{how}, with different {'bytes' if by_content else 'modes'}. Installers differ on which one wins."
    )
    rule = rules.DUPLICATE if same_name else rules.PATH_CONFLICT
    return rule.found(message, second.path, expected=expected, observed=observed)


def _files_in_the_way(by_destination: dict[str, Member]) -> list[Finding]:
    """Files that stand where another member needs a folder."""
    # With the separator as the lowest character, whatever is below a path sorts straight after it.
    ordered = sorted(destination.replace("/", "\0") + "\0" for destination in by_destination)
    blocked = (path for path, following in itertools.pairwise(ordered) if following.startswith(path))
    members = (by_destination.get(path[:-1].replace("\0", "/")) for path in blocked)
    message = "It is a file where another member needs a folder."
    return [rules.PATH_CONFLICT.found(message, member.path) for member in members if member]


def settle_collisions(members: list[Member], findings: list[Finding]) -> list[Member]:
    """Each name once. Of duplicates the last stays, as it does with pip."""
    by_destination: dict[str, Member] = {}
    by_folded: dict[str, Member] = {}
    for member in members:
        destination = _destination(member)
        first = by_destination.setdefault(destination, member)
        if first is not member:
            findings.append(_clash(first, member))
        elif (twin := by_folded.setdefault(fold(destination), member)) is not member:
            message = f"On Windows or macOS it is the same file as {twin.path}."
            findings.append(rules.CASE_COLLISION.found(message, member.path))
    findings += _files_in_the_way(by_destination)
    if len(by_destination) == len(members):
        return members
    return list({member.path: member for member in members}.values())

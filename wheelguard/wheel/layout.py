"""Where each member installs to."""

import re

from wheelguard.model.release import Fault, Member
from wheelguard.support.names import normalise
from wheelguard.support.wording import listed
from wheelguard.wheel.directory import Entry
from wheelguard.wheel.faults import fault
from wheelguard.wheel.filename import WheelName
from wheelguard.wheel.paths import check_name, fold, is_plain, tidy

_SCHEMES = ("purelib", "platlib", "scripts", "headers", "data")
# The `data` scheme is the environment's root, so it reaches site-packages too.
_SITE_BELOW_ROOT = re.compile(
    r"(?i)(?:local/)?lib(?:64)?/(?:(?:python|pypy)[\d.]*t?/)?(?:site|dist)-packages/"
)
_COMMAND = re.compile(r"[^/]+\.data/(?:scripts|data/(?:local/)?(?i:bin|scripts))/(.+)")


def command_name(member: Member) -> str | None:
    """Its name in the environment's folder of commands, if that is where it lands."""
    found = _COMMAND.fullmatch(member.install_path) if member.site_path is None else None
    return found[1] if found else None


def find_dist_info(entries: list[Entry], name: WheelName, faults: list[Fault]) -> str | None:
    """The top-level .dist-info folder. Of several, the one that is named after the project."""
    tops = {entry.name.partition("/")[0] for entry in entries}
    found = sorted(top for top in tops if fold(top).endswith(".dist-info"))
    usable = [top for top in found if top.endswith(".dist-info")]
    if not usable:
        is_source = any(entry.name.partition("/")[2] == "PKG-INFO" for entry in entries)
        message = "It is an sdist, not a wheel." if is_source else "It is a ZIP archive, but not a wheel."
        faults.append(fault("dist-info", f"{message} It has no .dist-info folder."))
        return None
    if len(found) > 1:
        message = "It has several top-level .dist-info folders, so it can pose as several projects."
        faults.append(fault("dist-info", message, expected="one", observed=listed(found)))
    return next((top for top in usable if normalise(top).startswith(f"{name.name}-")), usable[0])


class _Layout:
    def __init__(self, dist_info: str | None, project: str, faults: list[Fault]) -> None:
        self._dist_info = dist_info
        self._data = dist_info and dist_info.removesuffix(".dist-info") + ".data"
        self._stem = project.replace("-", "_")
        self._faults = faults

    def place(self, name: str, path: str) -> tuple[str, str | None]:
        """The install path and the site path."""
        top, _, rest = path.partition("/")
        if top == self._dist_info:
            return f"{self._stem}.dist-info/{rest}", path
        if not top.endswith(".data"):
            return path, path
        if top != self._data:
            message = "It is in a .data folder that is not this wheel's, which installers treat differently."
            self._faults.append(fault("data-folder", message, name, expected=self._data, observed=top))
        scheme, _, below = rest.partition("/")
        if scheme not in _SCHEMES or not below:
            message = "It is not inside one of the five folders that .data may hold."
            self._faults.append(
                fault("data-folder", message, name, expected=", ".join(_SCHEMES), observed=scheme)
            )
        elif scheme in ("purelib", "platlib"):
            return below, self._on_site(name, below)
        elif scheme == "data" and (site := _SITE_BELOW_ROOT.match(below)):
            return f"{self._stem}.data/{rest}", self._on_site(name, below[site.end() :])
        return f"{self._stem}.data/{rest}", None

    def _on_site(self, name: str, site_path: str) -> str:
        if fold(site_path.partition("/")[0]).endswith(".dist-info"):
            message = "It reaches a .dist-info folder by way of .data, so it can replace what was checked."
            self._faults.append(fault("data-folder", message, name))
        return site_path


def place_members(
    entries: list[Entry], dist_info: str | None, project: str, faults: list[Fault]
) -> list[Member]:
    """A member for each entry that is a file, duplicates included."""
    layout = _Layout(dist_info, project, faults)
    members = []
    for entry in entries:
        name = path = entry.name
        if not is_plain(name):
            faults += check_name(name)
            path = tidy(name)
        if not name.endswith("/"):
            install_path, site_path = layout.place(name, path)
            members.append(
                Member(name, install_path, site_path, entry.size, entry.digest.hex(), entry.kind, entry.mode)
            )
        elif entry.size:
            message = "It is a folder that holds data."
            faults.append(fault("stray-bytes", message, name, expected=0, observed=entry.size))
    return members

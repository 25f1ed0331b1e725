"""What requirements, project files and locks name that would not come through an HTTP proxy."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from wheelguard.index.address import as_url, is_local, local_path, public
from wheelguard.index.source_access import server_of
from wheelguard.locks.lockfile import LockFile, read_from_disk
from wheelguard.locks.requirement_lines import logical_lines
from wheelguard.support.user_files import read_user_bytes

ARCHIVES = (
    *(".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz"),
    *(".tar.xz", ".txz", ".tlz", ".tar.lz", ".tar.lzma", ".tar.zst"),
)
_SYSTEMS = ("git", "hg", "svn", "bzr")
_REPOSITORY = re.compile(r"(?i)(?:git|hg|svn|bzr)(?:\+|://)|git@[^\s:]++:|ssh://|https?://.*\.git(?:[@#]|$)")
_NAME_AT = re.compile(r"(?:-e\s+)?(?:(?!git@)[\w.-]++\s*+(?:\[[^\]]*+\]\s*+)?@\s*+)?")
_PROJECT_ROOT = re.compile(r"(?:file:///)?\$\{PROJECT_ROOT\}|\{root:uri\}")
_SCRIPT_BLOCK = re.compile(r"(?m)^# /// script$\n((?:^#(?: .*)?$\n)+?)^# ///$")
# The tables of a pyproject.toml that say what to install.
_PROJECT_PARTS = ("project", "dependency-groups", "build-system")
_TOOLS = ("uv", "poetry", "pdm")
# Links for readers, and where to publish. In a lock, also what packages ask for and it does not install.
_IDLE = ("urls", "scripts", "repository", "homepage", "documentation", "description", "publish-url")
_IDLE_IN_A_LOCK = ("extras", "dependencies", "metadata", "files")
_INDEX_KEYS = ("registry", "index", "index-url", "extra-index-url")


class Named(NamedTuple):
    """`place` is a URL, or a path for an archive or a file. `where` is for a message."""

    kind: Literal["index", "links", "archive", "repository", "proxy", "unreadable"]
    place: str
    where: str


class Reader:
    """Collects what the files that it is shown name, and follows them to other files."""

    def __init__(self) -> None:
        self.found: list[Named] = []
        # By a locked file's URL, the index that it came from.
        self.locked: dict[str, str] = {}
        self._seen: set[tuple[str, str]] = set()

    def _open(self, path: str, how: str) -> LockFile | None:
        """None for a file that was read already, or is missing, which the installer will say itself."""
        if (key := (os.path.realpath(path), how)) in self._seen or not os.path.exists(path):
            return None
        self._seen.add(key)
        if not os.path.isfile(path) or os.path.abspath(path).startswith(("/dev/", "/proc/")):
            if not (os.path.isdir(path) or path == os.devnull):
                self.found.append(Named("unreadable", path, "the command"))
            return None
        return LockFile(os.path.normpath(path), read_user_bytes(path, "file"), read_from_disk)

    def forget_tables(self) -> None:
        """After a part of what they named was dropped, so that another call reads them whole."""
        self._seen = {each for each in self._seen if not each[0].endswith(".toml")}

    def source(self, kind: Literal["index", "links"], place: str, base: str, where: str) -> None:
        self.found.append(Named(kind, as_url(place, where, base), where))

    def requirement(self, text: str, base: str, where: str) -> None:
        """A requirement, a URL or a path, as an installer takes one."""
        text = _PROJECT_ROOT.sub(lambda _: as_url(".", where, base), text.strip())
        name = _NAME_AT.match(text)
        for place in dict.fromkeys((text, text[name.end() :] if name else text)):
            if _REPOSITORY.match(place):
                self.found.append(Named("repository", place.split()[0], where))
            elif not place.lower().startswith(("http:", "https:")):
                bare = re.sub(r"\[[^\[\]]*\]$", "", place.partition(";")[0].strip())
                for each in dict.fromkeys((place, bare)):
                    self._path(local_path(each) if is_local(each) else each, base, where)

    def _path(self, written: str, base: str, where: str) -> None:
        path = os.path.normpath(os.path.join(base, os.path.expanduser(written)))
        if path.lower().endswith(ARCHIVES) and os.path.isfile(path):
            self.found.append(Named("archive", path, where))
        elif written.startswith(".") or "/" in written or os.sep in written:
            self.table_file(os.path.join(path, "pyproject.toml"))

    def any_file(self, path: str, working: str) -> None:
        """What `-r` and its like take. `working` is the folder in which the installer runs."""
        if path == "-":
            self.found.append(Named("unreadable", "standard input", "the command"))
        elif path.lower().startswith(("http:", "https:")):
            self.found.append(Named("unreadable", path, "the command"))
        elif (path := os.path.join(working, local_path(path) if is_local(path) else path)).endswith(".toml"):
            self.table_file(path)
        elif path.endswith((".py", ".pyw")):
            self.script(path)
        elif file := self._open(path, "requirements"):
            self._requirements(file, working)

    def _requirements(self, file: LockFile, working: str) -> None:
        folder = os.path.dirname(file.path)
        for line in logical_lines(file):
            with file.blaming(line.number, "Correct the line."):
                requirement, options = line.parts()
            where = f"{file.path}, line {line.number}"
            if requirement:
                self.requirement(requirement, working, where)
            for name, value in options:
                if name in ("requirement", "constraint"):
                    is_url = "://" in value or is_local(value)
                    self.any_file(value if is_url else os.path.abspath(os.path.join(folder, value)), working)
                elif name == "editable":
                    self.requirement(value, working, where)
                elif name in ("index-url", "extra-index-url", "find-links"):
                    # A relative path is tried from both.
                    for base in (folder, working):
                        self.source("links" if name == "find-links" else "index", value, base, where)

    def script(self, path: str) -> None:
        """The metadata in a script's comments, and its lock."""
        if file := self._open(path, "script"):
            for block in _SCRIPT_BLOCK.findall(file.data.decode(errors="replace").replace("\r\n", "\n")):
                with file.blaming(None, "Correct its metadata."):
                    self._walk(tomllib.loads(re.sub(r"(?m)^# ?", "", block)), file, _IDLE)
            self.table_file(path + ".lock")

    def table_file(self, path: str, tools: tuple[str, ...] = _TOOLS) -> None:
        """A project file, a lock or an installer's settings. Of a pyproject.toml, those tools' tables."""
        if not (file := self._open(path, " ".join(tools))):
            return
        name = os.path.basename(path)
        with file.blaming(None):
            table = json.loads(file.text) if name == "Pipfile.lock" else file.toml
        if name == "pyproject.toml":
            settings = table["tool"] if isinstance(table.get("tool"), dict) else {}
            table = [*map(table.get, _PROJECT_PARTS), *map(settings.get, tools)]
        is_lock = name.endswith(".lock") or name.startswith("pylock.")
        self._walk(table, file, _IDLE + _IDLE_IN_A_LOCK if is_lock else _IDLE)
        if is_lock:
            self.locked.update(_locked_files(table))

    def _walk(self, document: object, file: LockFile, idle: tuple[str, ...]) -> None:
        """These formats spell sources alike, and a key that none of them has yet may still name a file."""
        base, where = os.path.dirname(file.path), file.path
        for owner, table, key, text in _texts(document, idle):
            is_place = any(mark in text for mark in "/\\:") or text.startswith(".")
            if (key in _SYSTEMS and is_place) or (
                key in ("url", "path") and (owner == "vcs" or table.get("type") in _SYSTEMS)
            ):
                self.found.append(Named("repository", text, where))
            elif key in ("http-proxy", "https-proxy") and is_place:
                self.found.append(Named("proxy", key, where))
            elif key == "find-links" or (key in _INDEX_KEYS and (is_place or key != "index")):
                self.source("links" if key == "find-links" else "index", text, base, where)
            elif key == "url" and _is_index(owner, table):
                is_flat = table.get("format") == "flat" or table.get("type") == "find_links"
                if "$" not in (place := os.path.expandvars(text)) or is_local(place):
                    self.source("links" if is_flat else "index", place, base, where)
            elif key in ("path", "file", "url") or "@" in text or _REPOSITORY.match(text):
                self.requirement(text, base, where)
            elif key in ("editable", "directory"):
                self._path(os.path.join(".", text), base, where)


def _locked_files(lock: object) -> Iterator[tuple[str, str]]:
    """Each URL in a uv.lock or a pylock.toml, with its package's index."""
    packages = lock.get("package") or lock.get("packages") if isinstance(lock, dict) else None
    for package in packages if isinstance(packages, list) else ():
        texts = [(owner, key, text) for owner, _, key, text in _texts(package, _IDLE_IN_A_LOCK)]
        index = next((text for _, key, text in texts if key in _INDEX_KEYS and server_of(text)), None)
        for owner, key, text in texts:
            if index and key == "url" and owner in ("wheels", "sdist") and server_of(text):
                yield public(text), index


def _is_index(owner: str, table: dict[str, Any]) -> bool:
    """In a lock, `source` is also where one package comes from."""
    if owner in ("source", "sources"):
        return "name" in table or table.get("type") == "legacy"
    return owner in ("index", "proxy-index")


def _texts(document: object, idle: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any], str, str]]:
    """Each string with its key, the table that holds it, and that table's key."""
    pending: list[tuple[str, dict[str, Any], str, object]] = [("", {}, "", document)]
    while pending:
        owner, table, key, value = pending.pop()
        if isinstance(value, str):
            yield owner, table, key, value
        elif isinstance(value, list):
            pending += ((owner, table, key, each) for each in reversed(value))
        elif isinstance(value, dict):
            pending += ((key, value, *pair) for pair in reversed(value.items()) if pair[0] not in idle)

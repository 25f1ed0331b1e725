"""Looks at a command, its files and its installers' settings for the ways round a gate."""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from wheelguard.errors import UsageError
from wheelguard.index.address import as_url, is_local, local_path, public
from wheelguard.index.installer_config import is_true, pip_settings, uv_tables, uv_variables
from wheelguard.index.settings import IndexSource
from wheelguard.index.source_access import PoetrySettings, pdm_links_to_cache, pdm_sources
from wheelguard.launch.command_line import SETS_VARIABLES, Call, calls_in
from wheelguard.launch.named import Named, Reader

# These start their command with another environment, or on another machine.
_ELSEWHERE = ("sudo", "doas", "su", "runuser", "pkexec", "ssh", "docker", "podman", "nerdctl", "kubectl")
_GUARDED_VARIABLE = re.compile(
    r"(?i)-.*|\w*proxy\w*|(?:pip|uv|poetry|pdm|pipenv)_\w*(?:cache|isolated|config_file)\w*|git_allow_protocol"
)
_SOURCE_VARIABLE = re.compile(r"(?:PIP|UV)_(?:DEFAULT_|EXTRA_)?(?:INDEX(?:_URL)?|(FIND_LINKS))")
_FILE_VARIABLE = re.compile(r"(?:PIP|UV)_(?:BUILD_)?(?:CONSTRAINT|REQUIREMENT|OVERRIDE)")
_INDEX_OPTIONS = ("index-url", "pypi-url", "extra-index-url", "index", "default-index", "pypi-mirror")
_FILE_OPTIONS = (
    *("requirement", "requirements", "constraint", "constraints", "override", "overrides"),
    *("build-constraint", "build-constraints", "with-requirements", "requirements-from-script"),
)
_REQUIREMENT_OPTIONS = ("editable", "with", "with-editable", "from", "spec")
_PIP_BYPASSES = {
    "proxy": "Give --proxy to wheelguard instead.",
    "cert": "Give --cert to wheelguard instead.",
    "no-proxy-env": "Leave it out.",
    "isolated": "Leave it out.",
    "cache-dir": "Leave it out: wheelguard has a cache of its own.",
}
# Commands that record their sources nowhere.
_PLAIN = {
    "pip": (("install",), ("download",), ("wheel",), ("index",)),
    "uv": (("pip", "install"), ("pip", "sync"), ("tool", "run"), ("venv",), ("build",)),
    "pip-sync": ((),),
}
_PROJECT_FILES = {
    "uv": ("uv.lock",),
    "poetry": ("poetry.lock",),
    "pdm": ("pdm.lock", "pdm.*.lock", "pylock.toml"),
    "pipenv": ("Pipfile", "Pipfile.lock"),
}


def repository_host(place: str) -> str:
    """`localhost` for a repository on this machine."""
    if "://" not in place:
        scp = re.match(r"(?:\w+\+)?(?:[^/@]*@)?([^/:]{2,}):", place)
        return scp[1].lower() if scp and not scp[1].endswith("file") else "localhost"
    try:
        return urlsplit(place).hostname or "localhost"
    except ValueError:
        return "its host"


class Survey:
    """What one command would install from. Raises UsageError for a way round that cannot be closed."""

    def __init__(self, command: Sequence[str], allowed_hosts: Sequence[str]) -> None:
        self.allowed_hosts = allowed_hosts
        self.calls = list(calls_in(command))
        programs = [each for each in self.calls if each.program != SETS_VARIABLES]
        # Whether no lock or receipt will name a source, so that a folder may go by another address.
        self.is_plain = all(
            any(call.verbs[: len(verbs)] == verbs for verbs in _PLAIN.get(call.program, ()))
            for call in programs
        )
        # The folders that are named by words of the command which can be replaced, by position.
        self.folders: dict[int, tuple[str, IndexSource]] = {}
        self._reader = Reader()
        # Nothing says that a script or a Makefile installs the project, so only what is certain stops it.
        self._perhaps = Reader()
        for call in self.calls:
            self._read_call(call)
        pips = [each for each in programs if each.program.startswith("pip") or not each.is_installer]
        # The first call that may be pip's, if any.
        self.pip = next(iter(pips), None)
        found = self._reader.found + [each for each in self._perhaps.found if each.kind != "repository"]
        for each in found:
            _refuse_unless_closed(each, allowed_hosts)
        sources = (each for each in found if each.kind in ("index", "links"))
        self.sources = list(dict.fromkeys(IndexSource(each.place, each.kind == "links") for each in sources))
        self.archives = list(dict.fromkeys(each.place for each in found if each.kind == "archive"))
        self.repositories = list(dict.fromkeys(each.place for each in found if each.kind == "repository"))
        self.locked = self._perhaps.locked | self._reader.locked
        self.may_use_uv = any(each.program in ("uv", "pipx") or not each.is_installer for each in programs)
        poetry = next((each for each in programs if each.program == "poetry" or not each.is_installer), None)
        self.poetry = poetry and PoetrySettings(_project_folder(poetry))
        # The logins and certificates that Poetry and PDM keep for their sources.
        self.own_access = [
            *(self.poetry.sources() if self.poetry else ()),
            *(
                one
                for each in programs
                if each.program == "pdm"
                for one in pdm_sources(_project_folder(each))
            ),
        ]

    def _read_call(self, call: Call) -> None:
        if call.program in _ELSEWHERE:
            raise UsageError(
                f"What `{call.program}` starts would not go through the gate.",
                f"Put it first: {call.program} ... wheelguard run -- COMMAND",
            )
        if call.program == SETS_VARIABLES:
            self._read_assignments(call)
        elif not call.is_installer:
            for tool in _PROJECT_FILES:
                _read_project(self._perhaps, tool, call.folder)
            _read_uv_settings(self._perhaps, call, call.folder)
            _read_pip_settings(self._perhaps, call)
        else:
            self._read_words(call)
            self._read_settings(call)

    def _read_assignments(self, call: Call) -> None:
        for name, value, _ in call.words:
            if _GUARDED_VARIABLE.fullmatch(name):
                raise UsageError(
                    f"The command's own {'`env ' + name + '`' if name[0] == '-' else name} would lead "
                    "round the gate.",
                    "Set the environment before `wheelguard run`.",
                )
            for place in re.split(r"[\s,]+", value.strip()) if value.strip() else ():
                if source := _SOURCE_VARIABLE.fullmatch(name):
                    self._reader.source("links" if source[1] else "index", _unnamed(place), call.folder, name)
                elif _FILE_VARIABLE.fullmatch(name):
                    self._reader.any_file(place, call.folder)

    def _read_words(self, call: Call) -> None:
        reader, where = self._reader, "the command"
        _refuse_pip_bypasses(call)
        takes_files = call.program in ("pip-compile", "pip-sync") or (
            call.program == "uv" and call.verbs[:2] in (("pip", "sync"), ("pip", "compile"))
        )
        for name, value, position in call.words:
            if name == "pip-args":
                for inner in calls_in(["pip", "install", *shlex.split(value)], call.folder, None):
                    self._read_words(inner)
            elif name in (*_INDEX_OPTIONS, "find-links"):
                self._read_source(call, name, value, position)
            elif name in _FILE_OPTIONS or (
                takes_files and not name and value.endswith(("-", ".txt", ".in", ".toml", ".lock", ".py"))
            ):
                reader.any_file(value, call.folder)
            elif name in ("config-file", "lockfile"):
                reader.table_file(os.path.join(call.folder, value))
            elif name == "group":
                project = value.rpartition(":")[0] or "pyproject.toml"
                reader.table_file(os.path.join(call.folder, project), (call.program,))
            elif call.program == "uv" and name in ("", "script") and value.endswith((".py", ".pyw")):
                reader.script(os.path.join(call.folder, value))
            elif not name or name in _REQUIREMENT_OPTIONS:
                reader.requirement(value, call.folder, where)
        if takes_files and call.program != "uv" and not call.verbs:
            for name in ("requirements.txt", "requirements.in"):
                reader.any_file(name, call.folder)

    def _read_source(self, call: Call, name: str, value: str, position: int | None) -> None:
        place = _unnamed(value)
        source = IndexSource(as_url(place, "the command", call.folder), name == "find-links")
        if is_local(source.url) and not os.path.exists(local_path(source.url)):
            # uv's and Pipenv's --index may be the name of one in the project file.
            return
        if is_local(source.url) and self.is_plain and position is not None:
            self.folders[position] = place, source
        else:
            self._reader.source("links" if source.flat else "index", source.url, ".", "the command")

    def _read_settings(self, call: Call) -> None:
        own = {"uv": "UV_PROJECT", "pdm": "PDM_PROJECT"}.get(call.program, "")
        moved = os.environ.get("UV_WORKING_DIR", "") if call.program == "uv" else ""
        folder = os.path.join(call.folder, moved, *call.values("project")[-1:] or [os.environ.get(own, "")])
        if call.program.startswith("pip"):
            _read_pip_settings(self._reader, call)
        if call.program in ("uv", "pipx"):
            _read_uv_settings(self._reader, call, folder)
        if call.program == "pdm" and pdm_links_to_cache(_project_folder(call)):
            raise UsageError(
                "PDM's `install.cache` links packages into its cache, and behind the gate that is temporary.",
                "Run: pdm config install.cache_method hardlink",
            )
        is_apart = call.program == "uv" and (
            call.verbs[:1] in (("pip",), ("tool",), ("venv",)) or call.values("no-project")
        )
        if call.program in _PROJECT_FILES and not is_apart:
            # Locking installs nothing from the old lock, and is how a broken one is mended.
            _read_project(self._reader, call.program, folder, with_lock=call.verbs[:1] != ("lock",))


def _refuse_pip_bypasses(call: Call) -> None:
    for name, advice in _PIP_BYPASSES.items():
        if call.program.startswith("pip") and call.values(name):
            raise UsageError(f"pip's --{name} would lead round the gate.", advice)


def _project_folder(call: Call) -> Path:
    here = Path(os.path.abspath(os.path.join(call.folder, *call.values("project")[-1:])))
    return next((each for each in (here, *here.parents) if os.path.isfile(each / "pyproject.toml")), here)


def _unnamed(index: str) -> str:
    """uv takes `NAME=URL`."""
    return re.sub(r"^[\w.-]+=", "", index)


def pip_values(call: Call | None) -> dict[str, str]:
    """The settings that pip would have in that call."""
    call = call or Call("pip")
    verb = call.verbs[0] if call.program == "pip" and call.verbs else "install"
    python = next((each for each in call.values("python") if os.path.exists(each)), call.python)
    return dict(pip_settings(python, verb))


def _read_pip_settings(reader: Reader, call: Call) -> None:
    values = pip_values(call)
    if is_true(values.get("isolated")):
        raise UsageError("pip's `isolated` setting would lead round the gate.", "Take it out.")
    for name in _FILE_OPTIONS:
        for path in values.get(name, "").split():
            reader.any_file(path, call.folder)
    for requirement in values.get("editable", "").split():
        reader.requirement(requirement, call.folder, "pip's configuration")


def _read_uv_settings(reader: Reader, call: Call, folder: str) -> None:
    for name, value in os.environ.items():
        for path in value.split() if name.startswith("UV_") and _FILE_VARIABLE.fullmatch(name) else ():
            reader.any_file(path, call.folder)
    if not call.values("no-config", "config-file"):
        before = len(reader.found)
        for file, _ in uv_tables(folder):
            reader.table_file(str(file), ("uv",))
        if call.verbs[:1] in (("pip",), ("tool",), ("venv",)):
            # The project's own dependencies are not what these install.
            kinds = ("index", "links", "proxy")
            reader.found[before:] = [each for each in reader.found[before:] if each.kind in kinds]
            reader.forget_tables()


def uv_variable_sources() -> Iterator[IndexSource]:
    """The sources in uv's variables."""
    table, where = uv_variables(), "uv's variables"
    for place in (*(each.url for each in table.index), table.index_url, *table.extra_index_url):
        if place:
            yield IndexSource(as_url(place, where))
    yield from (IndexSource(as_url(each, where), flat=True) for each in table.find_links)


def _read_project(reader: Reader, tool: str, start: str, *, with_lock: bool = True) -> None:
    """The nearest project file and lock. A workspace's lock lies further up than its member's file."""
    here = Path(os.path.abspath(start))
    folders = [here, *here.parents]
    if tool == "pipenv" and (pipfile := os.environ.get("PIPENV_PIPFILE")):
        folders = [Path(pipfile).parent]
    for pattern in ("pyproject.toml", *_PROJECT_FILES[tool]):
        if pattern.endswith(".lock") and not with_lock:
            continue
        nearest = (glob.glob(os.path.join(glob.escape(str(each)), pattern)) for each in folders)
        for path in next(filter(None, nearest), ()):
            reader.table_file(path, (tool,))
            if tool == "pdm" and pattern == "pyproject.toml":
                for source in pdm_sources(Path(path).parent):
                    if source.url.startswith(("/", "file:")):
                        reader.source("index", source.url, ".", "PDM's settings")


def _refuse_unless_closed(named: Named, allowed_hosts: Sequence[str]) -> None:
    kind, place, where = named
    if kind in ("index", "links") and is_local(place) and os.path.exists(local_path(place)):
        option = "--find-links" if kind == "links" else "--index-url"
        raise UsageError(
            f"{where[0].upper() + where[1:] if where[:4] == 'the ' else where} names {public(place)} as a "
            "source, which the installer would read without asking the gate.",
            f"For `pip install` and `uv pip install`, move it to `wheelguard run {option}`. "
            "For a lock, use `wheelguard install -r`.",
        )
    if kind == "repository" and (host := repository_host(place)) not in allowed_hosts:
        raise UsageError(
            f"The gate cannot judge the repository {place}, which {where} names.",
            f"Pin it and use `wheelguard install -r`, or take it unchecked with --allow-host {host}.",
        )
    if kind == "proxy":
        raise UsageError(
            f"`{place}` in {where} would lead round the gate.", "Give --proxy to wheelguard instead."
        )
    if kind == "unreadable":
        raise UsageError(
            f"wheelguard cannot read the requirements in {place} before the installer does.",
            "Save them to a file, and name that.",
        )

"""What pip's and uv's own files and variables say about indexes."""

import os
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit, urlunsplit

import msgspec
from msgspec import Struct

from wheelguard.errors import UsageError
from wheelguard.index.address import as_url, is_local
from wheelguard.index.source_access import server_of
from wheelguard.support.user_files import read_user_text


class IndexConfig(Struct, frozen=True, kw_only=True):
    """What the options, a lock, pip or uv says about indexes. Every location is a URL."""

    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    # Indexes that serve only the packages bound to them. They matter for their credentials.
    explicit_urls: tuple[str, ...] = ()
    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None
    # pip's or uv's `keyring-provider`.
    keyring: str | None = None
    # The indexes that uv logs in to without waiting for a refusal.
    always_log_in: tuple[str, ...] = ()

    @property
    def urls(self) -> tuple[str, ...]:
        main = (self.index_url,) if self.index_url else ()
        return (*main, *self.extra_index_urls, *self.find_links, *self.explicit_urls)


def as_urls(locations: Iterable[str], named_by: str, base: str = ".") -> tuple[str, ...]:
    return tuple(as_url(location, named_by, base) for location in locations)


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("1", "y", "yes", "t", "true", "on")


def read_installer_config(python: str | None = None) -> IndexConfig:
    """pip's and uv's settings together. Where both name a main index, a variable beats a file."""
    pip, uv = read_pip_config(python), read_uv_config()
    first, second = (pip, uv) if os.environ.get("PIP_INDEX_URL") else (uv, pip)
    return IndexConfig(
        index_url=first.index_url or second.index_url,
        extra_index_urls=first.extra_index_urls + second.extra_index_urls,
        find_links=first.find_links + second.find_links,
        no_index=pip.no_index or (uv.no_index and not pip.index_url),
        explicit_urls=first.urls + second.urls,
        cert=pip.cert,
        client_cert=pip.client_cert or uv.client_cert,
        proxy=pip.proxy,
        keyring="subprocess" if uv.keyring == "subprocess" else pip.keyring,
        always_log_in=uv.always_log_in,
    )


def _prefix(python: str | None) -> str:
    """The environment whose own pip.conf counts: that of --python, else the active one."""
    if not python:
        return os.environ.get("VIRTUAL_ENV") or sys.prefix
    from wheelguard.index.interpreter import find_interpreter

    folder = Path(find_interpreter(python)).parent
    return str(folder.parent if folder.name in ("bin", "Scripts") else folder)


def _pip_files(python: str | None) -> list[str]:
    """From the weakest to the strongest."""
    import platformdirs

    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    windows = sys.platform == "win32"
    folders = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    if not windows:
        folders.append("/etc")
    if not (named and os.path.exists(named)):
        user = platformdirs.user_config_dir("pip", appauthor=False, roaming=True)
        if sys.platform == "darwin" and not os.path.isdir(user):
            user = os.path.expanduser("~/.config/pip")
        folders += [os.path.expanduser("~/pip" if windows else "~/.pip"), user]
    folders.append(_prefix(python))
    files = [os.path.join(folder, "pip.ini" if windows else "pip.conf") for folder in folders]
    return [*files, named] if named else files


def _pip_key(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--")


def pip_settings(python: str | None = None, command: str = "install") -> list[tuple[str, str]]:
    """The names and values in the files and variables of that interpreter's pip, the strongest last."""
    import configparser

    sections: dict[str, dict[str, str]] = {"global": {}, command: {}}
    for path in filter(os.path.isfile, _pip_files(python)):
        parser = configparser.RawConfigParser()
        try:
            parser.read_string(read_user_text(path, "pip configuration"))
        except configparser.Error as error:
            # The parser's message quotes the line, which may hold a password.
            raise UsageError(
                f"pip's configuration {path} is not a valid INI file ({type(error).__name__}).",
                "Correct it; `pip config list` names the line.",
            ) from None
        for section, values in sections.items():
            if parser.has_section(section):
                values.update((_pip_key(name), value) for name, value in parser.items(section))
    variables = {
        _pip_key(name[4:]): value.strip() for name, value in os.environ.items() if name[:4] == "PIP_"
    }
    return [pair for values in (*sections.values(), variables) for pair in values.items() if pair[1]]


def read_pip_config(python: str | None = None) -> IndexConfig:
    """pip's files and variables, read from the places that pip reads and in its order."""
    values = dict(pip_settings(python))
    named_by, keyring = "pip's configuration", values.get("keyring-provider", "auto")
    return IndexConfig(
        index_url=as_url(values["index-url"], named_by) if "index-url" in values else None,
        extra_index_urls=as_urls(values.get("extra-index-url", "").split(), named_by),
        find_links=as_urls(values.get("find-links", "").split(), named_by),
        no_index=is_true(values.get("no-index")),
        cert=values.get("cert"),
        client_cert=values.get("client-cert"),
        proxy=values.get("proxy"),
        keyring=None if keyring == "auto" and is_true(values.get("no-input")) else keyring,
    )


class _UvIndex(Struct):
    url: str
    name: str | None = None
    default: bool = False
    explicit: bool = False
    format: str = "simple"
    authenticate: str = "auto"


class _UvTable(Struct, rename="kebab"):
    index: list[_UvIndex] = []
    index_url: str | None = None
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool = False
    # At the top level a switch, and under [pip] a list of names.
    no_binary: bool | list[str] = False
    no_binary_package: list[str] = []
    no_build_package: list[str] = []
    only_binary: list[str] = []
    keyring_provider: str | None = None
    # These decide whether uv.lock still holds. None leaves each to a weaker file.
    resolution: object = None
    prerelease: object = None
    fork_strategy: object = None
    exclude_newer: object = None
    exclude_newer_package: object = None
    prerelease_package: object = None
    no_sources: object = None
    no_sources_package: list[str] = []
    override_dependencies: list[object] = []
    upgrade: object = None
    upgrade_package: object = None
    dependency_metadata: object = None
    pip: "_UvTable | None" = None


def _read_uv_table(path: Path) -> _UvTable | None:
    if not os.path.isfile(path):
        return None
    text = read_user_text(path, "uv configuration")
    in_project = path.name == "pyproject.toml"
    try:
        table = tomllib.loads(text)
        if in_project:
            tools = table.get("tool")
            if not isinstance(tools, dict) or "uv" not in tools:
                return None
            table = tools["uv"]
        return msgspec.convert(table, _UvTable)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        if in_project and "tool.uv" not in text:
            return None
        raise UsageError(f"Cannot read uv's settings in {path}: {error}.", "Correct the file.") from None


def uv_tables(start: str = ".", *, as_pip: bool = True) -> Iterator[tuple[Path, _UvTable]]:
    """The settings that uv reads in the folder `start`, from the strongest to the weakest.

    Only `uv pip` reads the [pip] tables.
    """
    if named := os.environ.get("UV_CONFIG_FILE"):
        searches = [[Path(named)]]
    elif is_true(os.environ.get("UV_NO_CONFIG")):
        searches = []
    else:
        if sys.platform == "win32":
            user, system = os.environ.get("APPDATA", ""), [os.environ.get("PROGRAMDATA", "")]
        else:
            user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
            system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
        here = Path(os.path.abspath(start))
        searches = [
            [folder / name for folder in (here, *here.parents) for name in ("uv.toml", "pyproject.toml")],
            [Path(user, "uv", "uv.toml")],
            [Path(folder, "uv", "uv.toml") for folder in system],
        ]
    for paths in searches:
        for path in paths:
            if table := _read_uv_table(path):
                yield from ((path, each) for each in (table.pip if as_pip else None, table) if each)
                break


def _named_uv_index(text: str, *, default: bool) -> _UvIndex:
    """`URL` or `NAME=URL`."""
    found = re.fullmatch(r"(?:([\w.-]+)=)?(.+)", text.strip(), re.S)
    return _UvIndex(found[2], found[1], default) if found else _UvIndex(text)


def uv_variables() -> _UvTable:
    environ = os.environ
    indexes = [_named_uv_index(each, default=False) for each in environ.get("UV_INDEX", "").split()]
    if default := environ.get("UV_DEFAULT_INDEX", "").strip():
        indexes.append(_named_uv_index(default, default=True))
    return _UvTable(
        index=indexes,
        keyring_provider=environ.get("UV_KEYRING_PROVIDER") or None,
        index_url=environ.get("UV_INDEX_URL", "").strip() or None,
        extra_index_url=environ.get("UV_EXTRA_INDEX_URL", "").split(),
        find_links=[each.strip() for each in environ.get("UV_FIND_LINKS", "").split(",") if each.strip()],
    )


def _with_uv_login(url: str, name: str | None) -> str:
    """Adds the credentials of UV_INDEX_<NAME>_USERNAME and UV_INDEX_<NAME>_PASSWORD."""
    prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", (name or "").upper())
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if not name or not (user or password) or is_local(url):
        return url
    parts = urlsplit(url)
    login = f"{quote(user, safe='')}:{quote(password, safe='')}"
    return urlunsplit(parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}"))


def read_uv_config(project: str = ".") -> IndexConfig:
    """uv's variables, then the files of the project in that folder, of the user and of the system."""
    tables = [("uv's variables", ".", uv_variables())]
    tables += [(str(path), str(path.parent), table) for path, table in uv_tables(project)]
    main: list[str] = []
    extra: list[str] = []
    flat: list[str] = []
    explicit: list[str] = []
    always: list[str] = []
    # A name's login goes to the server that a variable gives it, or else the file furthest from the project.
    servers = {each.name: server_of(each.url) for *_, table in (*tables, tables[0]) for each in table.index}
    for named_by, base, table in tables:
        for index in table.index:
            url = as_url(index.url, named_by, base)
            if server_of(url) == servers[index.name]:
                url = _with_uv_login(url, index.name)
            if index.authenticate == "always":
                always.append(url)
            searched = flat if index.format == "flat" else main if index.default else extra
            (explicit if index.explicit else searched).append(url)
        main += as_urls([table.index_url] if table.index_url else [], named_by, base)
        extra += as_urls(table.extra_index_url, named_by, base)
        flat += as_urls(table.find_links, named_by, base)
    return IndexConfig(
        index_url=main[0] if main else None,
        extra_index_urls=tuple(extra),
        find_links=tuple(flat),
        no_index=any(table.no_index for _, _, table in tables),
        explicit_urls=(*explicit, *main[1:]),
        client_cert=os.environ.get("SSL_CLIENT_CERT") or None,
        keyring=next(filter(None, (table.keyring_provider for *_, table in tables)), None),
        always_log_in=tuple(always),
    )

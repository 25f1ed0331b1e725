"""uv's index settings: its variables, then the project's, the user's and the system's files."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit, urlunsplit

import msgspec
from msgspec import Struct

from wheelguard.errors import UsageError
from wheelguard.index.address import as_url, is_local
from wheelguard.index.layer import Layer, as_urls, is_true
from wheelguard.support.user_files import read_user_text


class _Index(Struct):
    url: str
    name: str | None = None
    default: bool = False
    explicit: bool = False
    format: str = "simple"


class _Table(Struct, rename="kebab"):
    index: list[_Index] = []
    index_url: str | None = None
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool = False
    pip: "_Table | None" = None


def _read_table(path: Path) -> _Table | None:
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
        return msgspec.convert(table, _Table)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        if in_project and "tool.uv" not in text:
            return None
        raise UsageError(f"Cannot read uv's settings in {path}: {error}.", "Correct the file.") from None


def _tables() -> Iterator[tuple[Path, _Table]]:
    """From the strongest to the weakest."""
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
        here = Path.cwd()
        searches = [
            [folder / name for folder in (here, *here.parents) for name in ("uv.toml", "pyproject.toml")],
            [Path(user, "uv", "uv.toml")],
            [Path(folder, "uv", "uv.toml") for folder in system],
        ]
    for paths in searches:
        for path in paths:
            if table := _read_table(path):
                yield from ((path, each) for each in (table.pip, table) if each)
                break


def _named_index(text: str, *, default: bool) -> _Index:
    """`URL` or `NAME=URL`."""
    found = re.fullmatch(r"(?:([\w.-]+)=)?(.+)", text.strip(), re.S)
    return _Index(found[2], found[1], default) if found else _Index(text)


def _from_environment() -> _Table:
    environ = os.environ
    indexes = [_named_index(each, default=False) for each in environ.get("UV_INDEX", "").split()]
    if default := environ.get("UV_DEFAULT_INDEX", "").strip():
        indexes.append(_named_index(default, default=True))
    return _Table(
        index=indexes,
        index_url=environ.get("UV_INDEX_URL", "").strip() or None,
        extra_index_url=environ.get("UV_EXTRA_INDEX_URL", "").split(),
        find_links=[each.strip() for each in environ.get("UV_FIND_LINKS", "").split(",") if each.strip()],
    )


def _with_login(url: str, name: str | None) -> str:
    """Adds the credentials of UV_INDEX_<NAME>_USERNAME and UV_INDEX_<NAME>_PASSWORD."""
    prefix = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", (name or "").upper())
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if not name or not (user or password) or is_local(url):
        return url
    parts = urlsplit(url)
    login = f"{quote(user, safe='')}:{quote(password, safe='')}"
    return urlunsplit(parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}"))


def read_uv_config() -> Layer:
    tables = [("uv's variables", ".", _from_environment())]
    tables += [(str(path), str(path.parent), table) for path, table in _tables()]
    main: list[str] = []
    extra: list[str] = []
    flat: list[str] = []
    explicit: list[str] = []
    for named_by, base, table in tables:
        for index in table.index:
            url = _with_login(as_url(index.url, named_by, base), index.name)
            searched = flat if index.format == "flat" else main if index.default else extra
            (explicit if index.explicit else searched).append(url)
        main += as_urls([table.index_url] if table.index_url else [], named_by, base)
        extra += as_urls(table.extra_index_url, named_by, base)
        flat += as_urls(table.find_links, named_by, base)
    return Layer(
        index_url=main[0] if main else None,
        extra_index_urls=tuple(extra),
        find_links=tuple(flat),
        no_index=any(table.no_index for _, _, table in tables),
        explicit_urls=(*explicit, *main[1:]),
        client_cert=os.environ.get("SSL_CLIENT_CERT") or None,
    )

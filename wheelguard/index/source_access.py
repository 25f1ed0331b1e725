"""The logins and certificates that Poetry, PDM, Pipenv and uv's store keep for their sources.

A name is tied to a server by the user's settings, or else by the project file. Never by a lock, which can put
any URL under a known name.
"""

import os
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from wheelguard.errors import UsageError
from wheelguard.index.address import Origin, origin, without_login
from wheelguard.support.user_files import read_user_text

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*+(?:export[ \t]++)?(\w++)[ \t]*+=[ \t]*+(?:'([^'\n]*+)'|"([^"\n]*+)"|(\S*+))""", re.MULTILINE
)


class Access(Struct, frozen=True, kw_only=True):
    """How to get into one index. `url` may hold credentials too."""

    url: str
    user: str | None = None
    password: str | None = None
    bearer_token: str | None = None
    # The name under which its tool files the password in the keyring.
    keyring_entry: str | None = None
    # Whether to ask the keyring before the server has refused a request.
    always_logs_in: bool = False
    cert: str | None = None
    client_cert: str | None = None
    client_key: str | None = None


def server_of(url: str | None) -> Origin | None:
    """The scheme, host and port, or None for anything but an HTTP URL."""
    try:
        return origin(url or "")
    except ValueError:
        return None


def _toml(path: Path) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    try:
        return tomllib.loads(read_user_text(path, "settings file"))
    except (tomllib.TOMLDecodeError, RecursionError):
        # The parser's message may quote part of a password.
        raise UsageError(f"{path} is not valid TOML.", "Correct the file.") from None


def _at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _texts(table: Any) -> dict[str, str]:
    pairs = table.items() if isinstance(table, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str)}


def _entries(array: Any) -> list[dict[str, str]]:
    return [_texts(each) for each in array] if isinstance(array, list) else []


def _expanded(text: str, variables: Mapping[str, str], *, safe: str | None = None) -> str:
    def value(found: re.Match[str]) -> str:
        known = variables.get(found[1] or found[2])
        return found[0] if known is None else known if safe is None else quote(os.fsencode(known), safe)

    return _VARIABLE.sub(value, text)


def _expanded_url(url: str, variables: Mapping[str, str]) -> str:
    """A variable in the login may hold characters that a URL reserves."""
    login, at, rest = url.rpartition("@")
    return _expanded(login, variables, safe="%:") + at + _expanded(rest, variables)


def _path(folder: Path, written: str | None) -> str | None:
    """The tool runs in the project's folder, so a relative path starts there."""
    return os.path.join(folder, os.path.expanduser(written)) if written else None


class PoetrySettings:
    """Poetry's variables and files, for the project in `folder`."""

    def __init__(self, folder: Path) -> None:
        import platformdirs

        default = platformdirs.user_config_dir("pypoetry", appauthor=False, roaming=True)
        home = Path(os.environ.get("POETRY_CONFIG_DIR") or default)
        self._folder = folder
        self._files = [
            _toml(each) for each in (folder / "poetry.toml", home / "auth.toml", home / "config.toml")
        ]

    def _get(self, *keys: str) -> str | None:
        variable = "_".join(("poetry", *keys)).upper().replace("-", "_")
        values = (os.environ.get(variable), *(_at(file, *keys) for file in self._files))
        return next((str(each) for each in values if each is not None), None)

    @property
    def uses_keyring(self) -> bool:
        return (self._get("keyring", "enabled") or "true").lower() in ("true", "1")

    @property
    def environments_folder(self) -> str:
        """Where it makes virtual environments, which by default is inside its cache folder."""
        import platformdirs

        cache = self._get("cache-dir") or platformdirs.user_cache_dir("pypoetry", appauthor=False)
        written = self._get("virtualenvs", "path") or os.path.join("{cache-dir}", "virtualenvs")
        return written.replace("{cache-dir}", cache)

    def sources(self) -> Iterator[Access]:
        """The project's sources, and the repositories that the settings name."""
        project = _entries(_at(_toml(self._folder / "pyproject.toml"), "tool", "poetry", "source"))
        urls = {each.get("name", ""): each.get("url") for each in project}
        tables = (file.get("repositories") for file in self._files)
        named = (name for table in tables if isinstance(table, dict) for name in table)
        for name in dict.fromkeys((*urls, *named)):
            if not (url := self._get("repositories", name, "url") or urls.get(name)):
                continue
            cert = self._get("certificates", name, "cert") or ""
            yield Access(
                url=url,
                user=self._get("http-basic", name, "username"),
                password=self._get("http-basic", name, "password"),
                keyring_entry=f"poetry-repository-{name}",
                # A boolean says whether to verify at all, and wheelguard always does.
                cert=None if cert.lower() in ("true", "false") else _path(self._folder, cert),
                client_cert=_path(self._folder, self._get("certificates", name, "client-cert")),
            )


def _pdm_tables(folder: Path, name: str = "pypi") -> list[dict[str, Any]]:
    """The tables with that name in PDM's settings, from the strongest to the weakest."""
    import platformdirs

    user = os.environ.get("PDM_CONFIG_FILE") or platformdirs.user_config_path("pdm") / "config.toml"
    files = (folder / "pdm.toml", Path(user), platformdirs.site_config_path("pdm") / "config.toml")
    return [table for file in files if isinstance(table := _toml(file).get(name), dict)]


def pdm_links_to_cache(folder: Path) -> bool:
    """Whether what PDM installs are symbolic links into its cache."""
    install = {
        key: value for table in reversed(_pdm_tables(folder, "install")) for key, value in table.items()
    }
    is_cached = str(install.get("cache")).lower() in ("1", "true", "yes")
    return is_cached and install.get("cache_method") != "hardlink"


def pdm_stored_indexes(folder: Path) -> dict[str, str]:
    """By name, the indexes that PDM's settings add to the project's own. Their logins are found apart."""
    tables = _pdm_tables(folder)
    ignored = [
        os.environ.get("PDM_IGNORE_STORED_INDEX"),
        *(each.get("ignore_stored_index") for each in tables),
    ]
    if str(next((each for each in ignored if each is not None), "")).lower() in ("1", "true", "yes"):
        return {}
    sources = [("pypi", {"url": os.environ.get("PDM_PYPI_URL")})]
    sources += (pair for table in tables for pair in (("pypi", table), *table.items()))
    own = {
        each.get("name") for each in _entries(_at(_toml(folder / "pyproject.toml"), "tool", "pdm", "source"))
    }
    urls = {name: url for name, each in reversed(sources) if (url := _texts(each).get("url"))}
    return {name: without_login(url) for name, url in urls.items() if name not in own and server_of(url)}


def pdm_sources(folder: Path) -> Iterator[Access]:
    """The sources of the project in `folder` and of PDM's settings, each with what the others add to it."""
    variables = {key: os.environ.get(f"PDM_PYPI_{key.upper()}") for key in ("url", "username", "password")}
    # From the strongest to the weakest.
    layers = _entries(_at(_toml(folder / "pyproject.toml"), "tool", "pdm", "source"))
    layers.append({**_texts(variables), "name": "pypi"})
    for table in _pdm_tables(folder):
        layers += [{**_texts(each), "name": name} for name, each in (("pypi", table), *table.items())]
    merged: dict[str, dict[str, str]] = {}
    for layer in layers:
        if "url" in layer:
            layer["url"] = _expanded_url(layer["url"], os.environ)
        stronger = merged.get(name := layer.get("name", ""), {})
        if "url" in layer and "url" in stronger and server_of(layer["url"]) != server_of(stronger["url"]):
            # These settings are for another server, and so is whatever the keyring holds under the name.
            yield _pdm_access(layer, folder)
            stronger["name"] = ""
        else:
            merged[name] = layer | stronger
    yield from (_pdm_access(source, folder) for source in merged.values() if "url" in source)


def _pdm_access(source: Mapping[str, str], folder: Path) -> Access:
    return Access(
        url=source["url"],
        user=source.get("username"),
        password=source.get("password"),
        keyring_entry=f"pdm-pypi-{source['name']}" if source.get("name") else None,
        cert=_path(folder, source.get("ca_certs")),
        client_cert=_path(folder, source.get("client_cert")),
        client_key=_path(folder, source.get("client_key")),
    )


def pipenv_sources(folder: Path) -> Iterator[Access]:
    """The Pipfile's sources, with the variables of the environment and of the project's .env file."""
    variables = dict(os.environ)
    dotenv = os.environ.get("PIPENV_DOTENV_LOCATION") or folder / ".env"
    if os.path.isfile(dotenv) and not os.environ.get("PIPENV_DONT_LOAD_ENV"):
        assignments = _ASSIGNMENT.findall(read_user_text(dotenv, "file of variables"))
        variables |= {name: "".join(values) for name, *values in assignments}
    for source in _entries(_toml(folder / "Pipfile").get("source")):
        yield Access(url=_expanded_url(source.get("url", ""), variables))


def uv_store() -> Iterator[Access]:
    """What `uv auth login` has stored."""
    if sys.platform == "win32":
        data = Path(os.environ.get("APPDATA", ""), "uv", "data")
    else:
        data = Path(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), "uv")
    folder = Path(os.environ.get("UV_CREDENTIALS_DIR") or data / "credentials")
    try:
        stored = _entries(_toml(folder / "credentials.toml").get("credential"))
    except UsageError:
        # uv carries on without a store that it cannot read.
        return
    for each in stored:
        yield Access(
            url=each.get("service", ""),
            user=each.get("username"),
            password=each.get("password"),
            bearer_token=each.get("token"),
        )

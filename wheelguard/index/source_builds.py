"""Which packages each installer is set to build from source, although they have wheels."""

import functools
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from wheelguard.errors import UsageError
from wheelguard.index.installer_config import pip_settings, uv_tables
from wheelguard.index.rankings import Installer
from wheelguard.support.names import normalise
from wheelguard.support.user_files import read_user_text

_ALL, _NONE = ":all:", ":none:"
_TRUE = ("1", "y", "yes", "t", "true", "on")

# Whether a tool builds the package of that name.
_Builds = Callable[[str], bool]


def _names(value: object) -> list[str]:
    """The names in a list, or in text with commas or spaces between them."""
    if value is True:
        return [_ALL]
    parts = value if isinstance(value, list) else [value] if isinstance(value, str) else []
    return [normalise(name) for part in parts for name in re.findall(r"[^,\s]+", str(part))]


def _setting(path: Path, *keys: str) -> object:
    """The value under those keys in a TOML file, or None."""
    if not os.path.isfile(path):
        return None
    try:
        value: object = tomllib.loads(read_user_text(path, "installer's configuration"))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"Cannot read the installer's settings in {path}: {error}.", "Correct it.") from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _pip(settings: Iterable[tuple[str, str]]) -> _Builds:
    """A later setting overrides an earlier one, and a name overrides `:all:`."""
    built: dict[str, bool] = {}
    for key, value in settings:
        if key not in ("no-binary", "only-binary"):
            continue
        names, builds = _names(value), key == "no-binary"
        for name in names:
            if name == _NONE:
                built = {each: was for each, was in built.items() if was != builds}
            elif name == _ALL:
                built = {_ALL: builds}
            else:
                built[name] = builds
    return lambda name: built.get(name, built.get(_ALL, False))


def _named_or_all(built: Collection[str], spared: Collection[str]) -> _Builds:
    return lambda name: name in built or (_ALL in built and name not in spared)


def _uv(folders: Iterable[str], *, as_pip: bool) -> _Builds:
    """uv adds up its variables and files. Only `uv pip` reads their [pip] tables."""
    built = _names(os.environ.get("UV_NO_BINARY_PACKAGE"))
    built += _names(os.environ.get("UV_NO_BINARY", "").lower() in _TRUE)
    spared = _names(os.environ.get("UV_NO_BUILD_PACKAGE"))
    for _, table in (each for folder in folders for each in uv_tables(folder)):
        if as_pip or isinstance(table.no_binary, bool):
            names = _names(table.no_binary)
            built += names[len(names) - names[::-1].index(_NONE) :] if _NONE in names else names
        built += _names(table.no_binary_package)
        spared += _names(table.no_build_package + (table.only_binary if as_pip else []))
    return _named_or_all(set(built), set(spared))


def _poetry(folder: str) -> _Builds:
    """A variable replaces the project's value, and that the user's."""
    import platformdirs

    user = os.environ.get("POETRY_CONFIG_DIR") or platformdirs.user_config_dir(
        "pypoetry", appauthor=False, roaming=True
    )

    def names(key: str) -> set[str]:
        files = (Path(folder, "poetry.toml"), Path(user, "config.toml"))
        values: list[object] = [os.environ.get(f"POETRY_INSTALLER_{key.upper()}_BINARY")]
        values += (_setting(path, "installer", f"{key}-binary") for path in files)
        value = next((each for each in values if each is not None), None)
        return set(_names(str(value).lower() in ("true", "1") or value))

    return _named_or_all(names("no"), names("only"))


def _pdm(folder: str) -> _Builds:
    """A name in `only-binary` overrides all else, and its `:all:` overrides that of `no-binary`."""

    def names(key: str) -> set[str]:
        keys = ("tool", "pdm", "resolution", f"{key}-binary")
        variable = os.environ.get(f"PDM_{key.upper()}_BINARY")
        return set(_names(variable or _setting(Path(folder, "pyproject.toml"), *keys)))

    built, spared = names("no"), names("only")
    return lambda name: name not in spared and (name in built or (_ALL in built and _ALL not in spared))


class SourceBuilds:
    """The installers' `no-binary` and `only-binary` settings, each read once when it is first needed."""

    def __init__(self, python: str | None) -> None:
        """`python` names the interpreter whose pip.conf counts."""
        self._python = python
        self._settings = functools.cache(self._read)

    def builders(self, name: str, tools: Collection[Installer], folder: str) -> frozenset[Installer]:
        """Those of `tools` that would build the package, for a project in `folder`."""
        as_pip = "pip" in tools
        return frozenset(tool for tool in tools if self._settings(tool, folder, as_pip)(name))

    def _read(self, tool: Installer, folder: str, as_pip: bool) -> _Builds:
        if tool == "pip":
            return _pip(pip_settings(self._python))
        if tool == "uv":
            # `uv pip` starts from the working folder, and `uv sync` from the project's.
            return _uv({folder, "."} if as_pip else {folder}, as_pip=as_pip)
        return _poetry(folder) if tool == "poetry" else _pdm(folder)

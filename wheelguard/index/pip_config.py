"""pip's index settings, read from the places that pip reads and in its order."""

import configparser
import os
import sys

import platformdirs

from wheelguard.errors import UsageError
from wheelguard.index.address import as_url
from wheelguard.index.layer import Layer, as_urls, is_true
from wheelguard.support.user_files import read_user_text


def _files() -> list[str]:
    """From the weakest to the strongest."""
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
    folders.append(os.environ.get("VIRTUAL_ENV") or sys.prefix)
    files = [os.path.join(folder, "pip.ini" if windows else "pip.conf") for folder in folders]
    return [*files, named] if named else files


def _key(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--")


def _from_files() -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _files()):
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
                values.update((_key(name), value) for name, value in parser.items(section))
    return {name: value for values in sections.values() for name, value in values.items() if value}


def read_pip_config() -> Layer:
    values = _from_files()
    for name, value in os.environ.items():
        if name.startswith("PIP_") and value.strip():
            values[_key(name[4:])] = value.strip()
    named_by = "pip's configuration"
    return Layer(
        index_url=as_url(values["index-url"], named_by) if "index-url" in values else None,
        extra_index_urls=as_urls(values.get("extra-index-url", "").split(), named_by),
        find_links=as_urls(values.get("find-links", "").split(), named_by),
        no_index=is_true(values.get("no-index")),
        cert=values.get("cert"),
        client_cert=values.get("client-cert"),
        proxy=values.get("proxy"),
    )

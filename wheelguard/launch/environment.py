"""The variables that send every installer to the gate, and keep it from its caches."""

import os
import re
import ssl
from collections.abc import Callable, Iterator
from pathlib import Path

from wheelguard.errors import UsageError
from wheelguard.index.address import as_url, is_local, local_path, public
from wheelguard.index.settings import IndexSource
from wheelguard.index.source_access import PoetrySettings
from wheelguard.launch.survey import Survey, pip_values, uv_variable_sources
from wheelguard.model.request import IndexOptions

# A verdict may take minutes, and the gate has time-outs of its own.
_PATIENCE = "3600"
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy", "PIP_PROXY")
_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO")
_TIME_OUTS = (
    *("PIP_TIMEOUT", "PIP_DEFAULT_TIMEOUT", "UV_HTTP_TIMEOUT", "POETRY_REQUESTS_TIMEOUT"),
    *("PDM_REQUEST_TIMEOUT", "PIPENV_REQUESTS_TIMEOUT", "PIPENV_INSTALL_TIMEOUT"),
)
_FIXED = {
    "PIP_NO_CACHE_DIR": "1",
    "PIP_NO_PROXY_ENV": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "UV_NO_CACHE": "1",
    "PDM_CHECK_UPDATE": "0",
    # Its own git client would not heed GIT_ALLOW_PROTOCOL.
    "POETRY_SYSTEM_GIT_CLIENT": "true",
    # On macOS and Windows, an empty list lets the system's exceptions count.
    "NO_PROXY": "nothing.invalid",
    "no_proxy": "nothing.invalid",
}
# pip takes its variables in any letter case, and the last one counts.
_REPLACED = re.compile(
    r"(?i)(?:http|https|all|no)_proxy|PIP_(?:proxy|cert|cache.dir|no.cache.dir|no.proxy.env)"
)
_UV_SOURCES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
# pip skips an empty variable, and reads this one as an empty list.
_NONE = " "


def trusted_bundle(own: bytes, cert: str | None) -> bytes:
    """Our authority, and those that the command trusted before, for the hosts that it may reach unseen."""
    import requests.utils

    named = (cert, *map(os.environ.get, _BUNDLES), ssl.get_default_verify_paths().cafile)
    paths = dict.fromkeys(filter(None, (*named, requests.utils.DEFAULT_CA_BUNDLE_PATH)))
    return b"\n".join([own, *(Path(each).read_bytes() for each in paths if os.path.isfile(each))])


def gated_environment(proxy: str, bundle: str, scratch: str, survey: Survey) -> dict[str, str]:
    """Ours, changed. `scratch` takes the caches that cannot be switched off."""
    environment = {name: value for name, value in os.environ.items() if not _REPLACED.fullmatch(name)}
    environment |= dict.fromkeys(_PROXIES, proxy) | dict.fromkeys(_BUNDLES, bundle)
    environment |= dict.fromkeys(_TIME_OUTS, _PATIENCE) | _FIXED
    for tool in ("POETRY", "PDM", "PIPENV"):
        environment[f"{tool}_CACHE_DIR"] = os.path.join(scratch, tool.lower())
    if environment.get("UV_LINK_MODE") == "symlink":
        # The links would lead into a cache that is gone.
        environment["UV_LINK_MODE"] = "copy"
    if survey.poetry:
        environment.update(_poetry_variables(survey.poetry, bundle))
    # git's own `http.proxy` would beat the variables.
    count = int(given) if (given := environment.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
    environment |= {f"GIT_CONFIG_KEY_{count}": "http.proxy", f"GIT_CONFIG_VALUE_{count}": proxy}
    environment["GIT_CONFIG_COUNT"] = str(count + 1)
    if not survey.allowed_hosts:
        environment["GIT_ALLOW_PROTOCOL"] = "http:https"
    return environment


def _poetry_variables(settings: PoetrySettings, bundle: str) -> Iterator[tuple[str, str]]:
    """Poetry keeps environments in its cache folder, and a source's own authority replaces all others."""
    yield "POETRY_VIRTUALENVS_PATH", settings.environments_folder
    for source in settings.sources():
        if source.cert and source.keyring_entry:
            name = source.keyring_entry.removeprefix("poetry-repository-").upper().replace("-", "_")
            yield f"POETRY_CERTIFICATES_{name}_CERT", bundle


def named_sources(options: IndexOptions) -> tuple[IndexSource | None, list[IndexSource]]:
    """The main index that wheelguard's own options name, and their other sources."""
    indexes = () if options.no_index else options.extra_index_urls
    others = [IndexSource(as_url(each, "the options")) for each in indexes]
    others += [IndexSource(as_url(each, "the options"), flat=True) for each in options.find_links]
    main = (
        options.index_url and not options.no_index and IndexSource(as_url(options.index_url, "the options"))
    )
    return main or None, others


class SourceVariables:
    """Gives the installers the sources of wheelguard's options, and takes those on this machine out of reach.

    `address` says by what URL the command may ask the gate for a source. None in `variables` unsets one.
    """

    def __init__(self, options: IndexOptions, survey: Survey, address: Callable[[IndexSource], str]) -> None:
        self.variables: dict[str, str | None] = {}
        self.left_out: list[IndexSource] = []
        self._survey, self._address = survey, address
        main, others = named_sources(options)
        for source in filter(None, (main, *others)):
            self._refuse_if_unservable(source)
        # As in `verify`, an index in the options replaces the settings, and other sources add to them.
        replaces = bool(main or options.no_index)
        self._for_pip(main, others, replaces=replaces)
        self._for_uv(main, others, replaces=replaces)
        if main:
            self.variables |= dict.fromkeys(("PDM_PYPI_URL", "PIPENV_PYPI_MIRROR"), address(main))

    def _refuse_if_unservable(self, source: IndexSource) -> None:
        if is_local(source.url) and not self._survey.is_plain:
            raise UsageError(
                f"{public(source.url)} is on this machine, so the gate would serve it under another address, "
                "which this command might write into a lock.",
                "Only a plain `pip install` or `uv pip install` can use it. Serve it over HTTP for others.",
            )

    def _addresses(self, sources: list[IndexSource], *, flat: bool, is_used: bool) -> Iterator[str]:
        for source in sources:
            if source.flat != flat or (is_local(source.url) and not os.path.exists(local_path(source.url))):
                continue
            if self._survey.is_plain or not is_local(source.url):
                yield self._address(source)
            elif is_used:
                self.left_out.append(source)

    def _for_pip(self, main: IndexSource | None, others: list[IndexSource], *, replaces: bool) -> None:
        call, where = self._survey.pip, "pip's configuration"
        values = {} if replaces else pip_values(call)
        configured = [
            IndexSource(as_url(each, where), flat=key == "find-links")
            for key in ("extra-index-url", "find-links")
            for each in values.get(key, "").split()
        ]
        if not main and (own := values.get("index-url") or values.get("pypi-url")):
            source = IndexSource(as_url(own, where))
            self._address(source)
            if is_local(source.url):
                if call:
                    self._refuse_if_unservable(source)
                main = source
        if main:
            self.variables |= {"PIP_PYPI_URL": None, "PIP_INDEX_URL": self._address(main)}
        if replaces:
            self.variables["PIP_NO_INDEX"] = "0" if main else "1"
        for name, flat in (("PIP_EXTRA_INDEX_URL", False), ("PIP_FIND_LINKS", True)):
            wanted = [each for each in (*others, *configured) if each.flat == flat]
            addresses = " ".join(self._addresses(wanted, flat=flat, is_used=bool(call)))
            if replaces or any(is_local(each.url) or each in others for each in wanted):
                self.variables[name] = addresses or _NONE

    def _for_uv(self, main: IndexSource | None, others: list[IndexSource], *, replaces: bool) -> None:
        if replaces:
            self.variables |= dict.fromkeys(_UV_SOURCES)
        else:
            for source in uv_variable_sources():
                if self._survey.may_use_uv:
                    self._refuse_if_unservable(source)
                self._address(source)
            for name in filter(os.environ.__contains__, _UV_SOURCES):
                self.variables[name] = self._with_addresses(name)
        if main:
            self.variables["UV_DEFAULT_INDEX"] = self._address(main)
        for name, flat, separator in (("UV_EXTRA_INDEX_URL", False, " "), ("UV_FIND_LINKS", True, ",")):
            if added := list(self._addresses(others, flat=flat, is_used=False)):
                self.variables[name] = separator.join(filter(None, [*added, self.variables.get(name)]))

    def _with_addresses(self, name: str) -> str:
        """One of uv's variables, with the gate's address in the place of each folder."""
        flat = name == "UV_FIND_LINKS"

        def replace(found: re.Match[str]) -> str:
            url = as_url(found[2].strip(), "uv's variables")
            return (found[1] or "") + self._address(IndexSource(url, flat)) if is_local(url) else found[0]

        return re.sub(r"()([^,]*[^,\s][^,]*)" if flat else r"([\w.-]+=)?(\S+)", replace, os.environ[name])

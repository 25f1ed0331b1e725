"""Where an environment keeps its files."""

import glob
import json
import os
import re
import sys
from typing import Any

from msgspec import Struct

from wheelguard.environment.conda import CondaPackage, conda_packages
from wheelguard.environment.disk import hash_files, read_text
from wheelguard.errors import UsageError
from wheelguard.model.job import Installed
from wheelguard.support.inert import encodable
from wheelguard.support.names import normalise
from wheelguard.support.versions import expand_tags

_SITE_PATTERNS = (
    "lib/python3*/site-packages",
    "lib64/python3*/site-packages",
    "lib/pypy3*/site-packages",
    "lib/python3*/dist-packages",
    "Lib/site-packages",
    # conda's folder for packages that suit every version of Python.
    "lib/python/site-packages",
)
_SITE_NAMES = ("site-packages", "dist-packages")
_ADVICE = "Give --env a virtual environment, an installation's prefix or a site-packages folder."
_INFO = re.compile(
    r"([A-Za-z0-9].*?)(?:-(\d[^-]*)(?:-py\d.*)?)?\.(dist-info|egg-info|egg-link)", re.IGNORECASE
)
_TAG_LINE = re.compile(r"^Tag:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)
_MOST_TAG_LINES = 64
_RECORD_BYTES = 1 << 30


class Environment(Struct, frozen=True, kw_only=True):
    """All paths are absolute."""

    root: str
    sites: tuple[str, ...]
    scripts: str
    windows: bool = False
    # As much of it as is known, such as (3, 12, 1) or (3, 12).
    python: tuple[int, ...] = ()
    is_venv: bool = False
    # The folder of the base interpreter.
    home: str = ""
    sees_system_packages: bool = False

    def show(self, path: str) -> str:
        """The path as a wheel would name it, or else from the environment's root."""
        inside = next((each for each in (*self.sites, self.root) if path.startswith(each + os.sep)), None)
        return path[len(inside) + 1 :].replace(os.sep, "/") if inside else path

    @property
    def includes(self) -> tuple[str, ...]:
        """The folders for headers. On Debian, pip puts those alone beside `local` and not in it."""
        parent, name = os.path.split(self.root)
        on_debian = name == "local" and self.sites[0].endswith("dist-packages")
        return tuple(os.path.join(each, "include") for each in (self.root, parent)[: 1 + on_debian])

    def holds(self, path: str) -> bool:
        inside = any(path.startswith(each.rstrip(os.sep) + os.sep) for each in (self.root, *self.sites))
        return inside or path.startswith(self.includes[-1] + os.sep)


def find_environment(path: str) -> Environment:
    """`path` may also be the environment's interpreter, or a folder filled with `--target`."""
    if not os.path.exists(path) and not os.path.islink(path):
        raise UsageError(f"The environment {path} does not exist.", _ADVICE)
    root = os.path.realpath(_root_of(os.path.abspath(path)))
    # Debian's Python puts what pip installs under the prefix's `local`.
    if not _sites_of(root) and _sites_of(os.path.join(root, "local")):
        root = os.path.realpath(os.path.join(root, "local"))
    sites = _sites_of(root)
    if not sites:
        if not glob.glob("*.dist-info", root_dir=root):
            raise UsageError(f"{path} is not a Python environment: it has no site-packages.", _ADVICE)
        return Environment(root=root, sites=(root,), scripts=os.path.join(root, "bin"))
    windows = os.path.basename(os.path.dirname(sites[0])).lower() == "lib"
    settings = _read_settings(os.path.join(root, "pyvenv.cfg"))
    return Environment(
        root=root,
        sites=sites,
        scripts=os.path.realpath(os.path.join(root, "Scripts" if windows else "bin")),
        windows=windows,
        python=_python_version(root, sites[0], settings),
        is_venv=bool(settings),
        home=settings.get("home") or (root if windows else os.path.join(root, "bin")),
        sees_system_packages=bool(settings)
        and settings.get("include-system-site-packages", "true").lower() == "true",
    )


def _sites_of(root: str) -> tuple[str, ...]:
    found = (
        os.path.join(root, each)
        for pattern in _SITE_PATTERNS
        for each in sorted(glob.glob(pattern, root_dir=root))
    )
    return tuple(dict.fromkeys(os.path.realpath(each) for each in found if os.path.isdir(each)))


def _root_of(path: str) -> str:
    if not os.path.isdir(path):
        if not os.path.basename(path).lower().startswith(("python", "pypy")):
            raise UsageError(f"{path} is a file, not an environment.", _ADVICE)
        folder = os.path.dirname(path)
        return os.path.dirname(folder) if os.path.basename(folder) in ("bin", "Scripts") else folder
    if os.path.basename(path) in _SITE_NAMES:
        parent = os.path.dirname(path)
        if os.path.basename(parent) == "Lib":
            return os.path.dirname(parent)
        if re.fullmatch(r"lib(64)?/(python|pypy)3[^/]*", "/".join(parent.split(os.sep)[-2:])):
            return os.path.dirname(os.path.dirname(parent))
    return path


def _read_settings(path: str) -> dict[str, str]:
    pairs = (line.partition("=") for line in read_text(path).splitlines())
    return {key.strip().lower(): value.strip() for key, equals, value in pairs if equals}


def _python_version(root: str, site: str, settings: dict[str, str]) -> tuple[int, ...]:
    if root == os.path.realpath(sys.base_prefix):
        return sys.version_info[:3]
    stated = settings.get("version_info") or settings.get("version") or ""
    version = _numbers(re.match(r"(\d{1,3})\.(\d{1,3})(?:\.(\d{1,3}))?", stated))
    # The folder's name decides what the interpreter loads, whatever pyvenv.cfg says.
    by_folder = _numbers(re.search(r"(\d)\.(\d{1,3})", os.path.basename(os.path.dirname(site))))
    return by_folder if by_folder and version[:2] != by_folder else version


def _numbers(found: re.Match[str] | None) -> tuple[int, ...]:
    return tuple(int(part) for part in found.groups() if part) if found else ()


def list_distributions(env: Environment) -> list[Installed]:
    """Each .dist-info, .egg-info and .egg-link by name, then conda's packages that bring none of these."""
    entries = [(os.path.join(site, name), name) for site in env.sites for name in sorted(os.listdir(site))]
    found = [
        Installed(
            name=normalise(named[1]),
            version=named[2],
            info=info,
            tags=_tags(info),
            editable=named[3].lower() == "egg-link" or _direct_url(info, "dir_info", "editable") is True,
        )
        for info, name in entries
        if (named := _INFO.fullmatch(encodable(name)))
    ]
    return found + [
        Installed(name=normalise(package.name), version=package.version, info=info)
        for info, package in installed_by_conda(env).items()
        if info == package.record
    ]


def installed_by_conda(env: Environment) -> dict[str, CondaPackage]:
    """By each distribution's `info`, the conda package that brought it, with that distribution's files alone.

    A package that fills site-packages and brings no distribution goes by the path of its own record.
    """
    found = {}
    sites = tuple(site + os.sep for site in env.sites)
    for package in () if env.is_venv else conda_packages(env.root):
        tops = {
            path: site + path[len(site) :].partition(os.sep)[0]
            for path in package.files
            for site in sites
            if path.startswith(site)
        }
        infos = sorted(top for top in set(tops.values()) if _INFO.fullmatch(os.path.basename(top)))
        if infos:
            tops |= {path: path for path in package.files if os.path.dirname(path) == env.scripts}
        elif any(os.path.basename(top) != "README.txt" for top in tops.values()):
            infos = [package.record]
        else:
            continue
        shares: dict[str, dict[str, str | None]] = {info: {} for info in infos}
        for path, top in tops.items():
            shares.get(top, shares[infos[0]])[path] = package.files[path]
        for info, files in shares.items():
            if not _was_reinstalled(info, files):
                found[info] = CondaPackage(package.name, package.version, package.record, files)
    return found


def _was_reinstalled(info: str, files: dict[str, str | None]) -> bool:
    """Whether pip or uv has put the same version over conda's copy, which conda never learns."""
    if read_text(os.path.join(info, "INSTALLER")).strip() in ("", "conda"):
        return False
    record = os.path.join(info, "RECORD")
    digest = hash_files({record: ["sha256"]}, _RECORD_BYTES, 1)[record].digests.get("sha256")
    return digest is not None and digest.hex() != files.get(record)


def _tags(info: str) -> frozenset[str]:
    lines = _TAG_LINE.findall(read_text(os.path.join(info, "WHEEL")))[:_MOST_TAG_LINES]
    return frozenset(tag for line in lines for tag in expand_tags(line))


def source_url(installed: Installed) -> str:
    """The folder or file that it was installed from, as a URL. Empty if it came from an index."""
    return str(_direct_url(installed.info, "url") or "")


def _direct_url(info: str, *keys: str) -> Any:
    try:
        value = json.loads(read_text(os.path.join(info, "direct_url.json")))
        for key in keys:
            value = value[key]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return value

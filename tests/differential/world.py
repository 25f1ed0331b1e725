"""Seeded releases, and the loopback server that offers them from several places."""

import hashlib
import html
import io
import json
import platform
import sys
import tarfile
from dataclasses import dataclass
from gzip import compress
from urllib.parse import quote, unquote

from tests.kit.index import LONG_AGO, Index
from tests.kit.wheels import wheel_entries
from tests.kit.zips import pack

NAMES = ("ant", "bee", "cat", "doe", "eel", "fox", "gnu", "hen", "owl")
# Two indexes, a flat page, a local folder, and a place that no page links to.
PLACES = ("main", "second", "flat", "folder", "moved")
PYTHON = "{}.{}".format(*sys.version_info)
_XY, _CPU = PYTHON.replace(".", ""), platform.machine()
FITTING_TAGS = (
    "py3-none-any",
    "py2.py3-none-any",
    f"py{_XY}-none-any",
    f"py38.py{_XY}-none-any",
    "py30-none-any",
    f"py3-none-linux_{_CPU}",
    f"py3-none-manylinux2014_{_CPU}",
    f"cp{_XY}-none-any",
    f"cp{_XY}-cp{_XY}-linux_{_CPU}",
    f"cp{_XY}-cp{_XY}-manylinux_2_17_{_CPU}",
    f"cp{_XY}-cp{_XY}-manylinux2014_{_CPU}",
    f"cp{_XY}-cp{_XY}-manylinux_2_17_{_CPU}.manylinux2014_{_CPU}",
    f"cp{_XY}-cp{_XY}-manylinux_2_28_{_CPU}",
    f"cp{_XY}-abi3-manylinux_2_17_{_CPU}",
    f"cp38-abi3-manylinux_2_28_{_CPU}",
    f"cp39-abi3-linux_{_CPU}",
)
OTHER_TAGS = ("py3-none-win32", "py2-none-any", f"cp{_XY}-cp{_XY}-musllinux_1_2_{_CPU}")
PLAIN_MARKERS = (
    'sys_platform == "linux"',
    'sys_platform == "win32"',
    'os_name != "nt"',
    'python_version >= "3.9"',
    'python_version < "3.9"',
    f'python_version == "{PYTHON}"',
    f'platform_machine == "{_CPU}" or os_name == "nt"',
    'implementation_name == "pypy"',
)
ODD_MARKERS = (
    'platform_release >= "5.0"',
    'platform_release < "5.0"',
    'platform_version >= "1"',
    'extra in "x"',
    'extra == ""',
    'extra != "x"',
    'extra == "x"',
    'python_version == "x"',
    'python_version != "x"',
    f'python_version in "2.7 {PYTHON}"',
    f'python_version not in "{PYTHON}0"',
    f'python_version > "{PYTHON}"',
    f'python_full_version == "{PYTHON}"',
    f'python_version == "{PYTHON}.0"',
    f'python_version === "{PYTHON}"',
    'python_version ~= "3"',
    '"lin" in sys_platform',
    'sys_platform == "Linux"',
    'sys_platform == "linux2"',
    'sys_platform > "darwin"',
    'sys_platform ~= "linux"',
    'os.name == "posix"',
    'platform_system == "linux"',
    '"a" == "b"',
    '"dev" in dependency_groups',
    '"x" not in extras',
)


def any_marker(rng, odd):
    """`odd` is the chance of one that the tools may read differently."""
    return rng.choice(ODD_MARKERS if rng.random() < odd else PLAIN_MARKERS)


def any_requirement(rng, name):
    extra = "[more]" if rng.random() < 0.2 else ""
    version = rng.choice(("", "", "", "==1.0", "<2", ">=1"))
    return name + extra + version + (f"; {any_marker(rng, 0.15)}" if rng.random() < 0.3 else "")


@dataclass
class File:
    """A wheel or an sdist. Its `origin` is written in it, so no two places hold the same bytes."""

    place: str
    project: str
    version: str
    name: str
    data: bytes
    metadata: bytes | None
    yanked: bool = False
    requires_python: str | None = None
    late: bool = False

    @property
    def origin(self):
        return f"{self.place}/{self.name}"

    @property
    def sha256(self):
        return hashlib.sha256(self.data).hexdigest()

    @property
    def backend(self):
        """An sdist's build backend. It does not exist, so a build runs nothing and names it in an error."""
        return "absent_" + hashlib.sha256(self.origin.encode()).hexdigest()[:8]


def _wheel(place, project, version, tag, build, requires, **facts):
    name = "-".join(filter(None, (project, version, build, tag))) + ".whl"
    files = {f"{project}/origin.txt": f"{place}/{name}"}
    entries = wheel_entries(
        project, version, files, tag=tag, requires=requires, metadata="Provides-Extra: more"
    )
    metadata = next(each.data for each in entries if each.name.endswith("/METADATA"))
    return File(place, project, version, name, pack(entries), metadata, **facts)


def _sdist(place, project, version, requires):
    file = File(place, project, version, f"{project}-{version}.tar.gz", b"", None)
    headers = ["Metadata-Version: 2.4", f"Name: {project}", f"Version: {version}", "Provides-Extra: more"]
    members = {
        "PKG-INFO": "\n".join(headers + [f"Requires-Dist: {each}" for each in requires]) + "\n",
        "pyproject.toml": f'[build-system]\nrequires = []\nbuild-backend = "{file.backend}"\n',
    }
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for path, text in members.items():
            member = tarfile.TarInfo(f"{project}-{version}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    file.data = compress(stream.getvalue(), mtime=0)
    return file


def _release(rng, place, project, version, requires):
    yield _wheel(place, project, version, rng.choice(FITTING_TAGS[:2] * 6 + FITTING_TAGS), "", requires)
    for _ in range(rng.choice((0, 0, 1, 2, 3))):
        yield _wheel(
            place,
            project,
            version,
            rng.choice(FITTING_TAGS[:2] * 3 + FITTING_TAGS + OTHER_TAGS),
            rng.choice(("", "", "", "1", "2", "10", "1a")),
            # A lock records one wheel's requirements for the whole release.
            [*requires, NAMES[-1]] if rng.random() < 0.02 and project != NAMES[-1] else requires,
            yanked=rng.random() < 0.02,
            requires_python=rng.choice((None,) * 12 + (">=3.8", ">=3.99", "<3.9", ">=3.6.*")),
        )
    yield _wheel(place, project, version, rng.choice(FITTING_TAGS), "99", requires, late=True)
    if rng.random() < 0.5:
        yield _sdist(place, project, version, requires)


def _twin(file):
    """Other bytes under the same name, at the place that no page links to."""
    lines = (file.metadata or b"").decode().splitlines()
    requires = [line.partition(": ")[2] for line in lines if line.startswith("Requires-Dist")]
    if file.metadata is None:
        return _sdist("moved", file.project, file.version, requires)
    parts = file.name.removesuffix(".whl").split("-")
    return _wheel("moved", file.project, file.version, "-".join(parts[-3:]), "".join(parts[2:-3]), requires)


class World:
    """Every file by its origin. `shows_late` adds to the pages what was uploaded after locking."""

    def __init__(self, rng):
        self.forms = {place: rng.choice(("json", "html")) for place in ("main", "second")}
        self.offers_metadata = rng.random() < 0.85
        self.shows_late = False
        files = {}
        for number, project in enumerate(NAMES):
            later = NAMES[number + 1 :]
            needed = rng.sample(later, min(len(later), rng.choice((0, 0, 1, 1, 2))))
            requires = [any_requirement(rng, name) for name in needed]
            requires += [f'{rng.choice(later)}; extra == "more"'] if later else []
            for place in PLACES[:-1]:
                if place == "main" or rng.random() < 0.3:
                    others = [each for each in ("2.0", "1.0+cpu") if rng.random() < 0.2]
                    for version in ("1.0", *others):
                        for file in _release(rng, place, project, version, requires):
                            files.setdefault(file.origin, file)
        listed = list(files.values())
        rng.shuffle(listed)
        self.files = {file.origin: file for file in listed}

    def at(self, place, project=None):
        """What the place lists."""
        shown = (each for each in self.files.values() if self.shows_late or not each.late)
        return [each for each in shown if each.place == place and project in (None, each.project)]

    def moved(self, file):
        twin = _twin(file)
        return self.files.setdefault(twin.origin, twin)


class Server(Index):
    """Serves `world` as /PLACE/simple/NAME/, /flat/ and /PLACE/files/NAME."""

    world = None

    def index_url(self, place):
        return f"{self.root}/flat/" if place == "flat" else f"{self.root}/{place}/simple"

    def file_url(self, file):
        return f"{self.root}/{file.place}/files/{quote(file.name)}"

    def fetched(self):
        """The files that were asked for, not counting their separate metadata."""
        paths = {unquote(seen.path) for seen in self.requests if seen.method == "GET"}
        return [each for each in self.world.files.values() if f"/{each.place}/files/{each.name}" in paths]

    def answer(self, path):
        match path.strip("/").split("/"):
            case [place, "files", name] if file := self.world.files.get(
                f"{place}/{name.removesuffix('.metadata')}"
            ):
                body = file.metadata if name.endswith(".metadata") else file.data
                return (200, body, {"Content-Type": "application/octet-stream"}) if body else (404,)
            case [place, "simple", name] if files := self.world.at(place, name):
                return (
                    self._page(name, files) if self.world.forms.get(place) == "json" else self._links(files)
                )
            case ["flat"]:
                return self._links(self.world.at("flat"))
        return (404,)

    def _metadata_hash(self, file):
        return self.world.offers_metadata and file.metadata and hashlib.sha256(file.metadata).hexdigest()

    def _page(self, name, files):
        entries = [
            {
                "filename": file.name,
                "url": self.file_url(file),
                "hashes": {"sha256": file.sha256},
                "size": len(file.data),
                "upload-time": "2022-01-01T00:00:00Z" if file.late else LONG_AGO,
                "yanked": file.yanked,
                "requires-python": file.requires_python,
                "core-metadata": {"sha256": digest} if (digest := self._metadata_hash(file)) else False,
            }
            for file in files
        ]
        versions = sorted({file.version for file in files})
        page = {"meta": {"api-version": "1.1"}, "name": name, "versions": versions, "files": entries}
        return 200, json.dumps(page).encode(), {"Content-Type": "application/vnd.pypi.simple.v1+json"}

    def _links(self, files):
        lines = []
        for file in files:
            digest = self._metadata_hash(file)
            values = {
                "href": f"{self.file_url(file)}#sha256={file.sha256}",
                "data-yanked": file.yanked and "broken",
                "data-requires-python": file.requires_python,
                "data-core-metadata": digest and f"sha256={digest}",
            }
            attributes = " ".join(f'{key}="{html.escape(value)}"' for key, value in values.items() if value)
            lines.append(f"<a {attributes}>{file.name}</a><br>\n")
        page = f"<!DOCTYPE html><html><body>{''.join(lines)}</body></html>"
        return 200, page.encode(), {"Content-Type": "text/html"}

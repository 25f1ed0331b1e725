"""A release with members, whatever holds it, and the facts that reading it yields."""

from collections.abc import Iterator
from typing import Literal, Protocol, get_args

from msgspec import Struct

from wheelguard.errors import IncompleteError
from wheelguard.model.findings import Finding

Kind = Literal[
    "python",
    "bytecode",
    "native-library",
    "native-executable",
    "script",
    "wasm",
    "archive",
    "pickle",
    "text",
    "image",
    "font",
    "opaque",
]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Member(Struct, frozen=True, gc=False):
    """A file in a wheel."""

    path: str
    # The same in every release: purelib and platlib are the root, and the other folders lose
    # their version, as in `ruff.data/scripts/ruff` and `ruff.dist-info/METADATA`.
    install_path: str
    # Where it lands below site-packages, by any route. None for scripts, headers and most data.
    site_path: str | None
    size: int
    sha256: str
    kind: Kind
    mode: int


class Requirement(Struct, frozen=True):
    """One Requires-Dist line. Names and extras are normalised."""

    name: str
    extras: tuple[str, ...]
    specifier: str
    url: str | None
    marker: str | None
    # Whether it is required with no extra, on some platform and Python.
    default: bool
    # The extras that bring it in where the default set does not.
    under_extras: tuple[str, ...]
    text: str
    line: int
    # The member that holds the line, where that is not the metadata's own file.
    path: str | None = None


class Metadata(Struct, frozen=True):
    """METADATA, read leniently."""

    path: str
    # Header names are in lower case, and values keep their order.
    headers: dict[str, tuple[str, ...]]
    body: str
    requirements: tuple[Requirement, ...]
    # False when `requirements` may be missing something. It then proves nothing by absence.
    requirements_certain: bool


class EntryPoint(Struct, frozen=True):
    group: str
    name: str
    value: str
    line: int
    path: str


class Hook(Struct, frozen=True):
    """Something that an interpreter acts on at start.

    A `pth` hook is one import line, a `path` hook one line that extends sys.path, a `start` hook one
    entry of a .start file, and a `module` hook a file of sitecustomize or usercustomize.
    """

    kind: Literal["pth", "path", "start", "module"]
    path: str
    line: int | None
    # The line, or for a module its site path and digest. Equal text is the same hook under any name.
    text: str


class BuildSetting(Struct, frozen=True):
    """A setting that has a build run a command, or fetch from another place."""

    key: str
    text: str
    path: str
    line: int


class Build(Struct, frozen=True, kw_only=True):
    """How an installer makes a wheel of a source release. Files are given by their members' paths."""

    backend: str
    # The backend's own module, if the release holds it, and the folders in which it is looked for.
    backend_files: tuple[str, ...]
    backend_path: tuple[str, ...]
    # Where the backend is named.
    settings: str | None
    backend_line: int
    requirements: tuple[Requirement, ...]
    # The Python files that the backend runs.
    scripts: tuple[str, ...]
    # Those that it may import for a value, such as the version.
    imports: tuple[str, ...]
    acting_settings: tuple[BuildSetting, ...]
    # The languages of the files that a build may run or compile, and that no check reads.
    other_languages: tuple[str, ...]


class ReleaseFacts(Struct, frozen=True, kw_only=True):
    """All that is known of a release once it has been read through."""

    filename: str
    sha256: str
    name: str
    version: str
    # False when the archive could not be listed, or was refused at a limit: then only findings are known.
    readable: bool
    members: tuple[Member, ...] = ()
    dist_info: str | None = None
    metadata: Metadata | None = None
    entry_points: tuple[EntryPoint, ...] = ()
    hooks: tuple[Hook, ...] = ()
    # The paths of the commands in `.data/scripts` that only their first line shows to be Python.
    python_commands: frozenset[str] = frozenset()
    hashes_checked: int = 0
    # Set for an sdist or a commit. Its members' install paths start at the project's folder.
    build: Build | None = None
    # What the archive, record and metadata checks found, which they do as the release is read.
    findings: tuple[Finding, ...] = ()

    def findings_of(self, family: str) -> list[Finding]:
        return [each for each in self.findings if each.rule.startswith(f"{family}-")]


class TooLargeError(IncompleteError):
    """A member is larger than its reader is willing to hold."""


class Release(Protocol):
    """An open release. Comparing, code analysis and review need no more than this, so they know no ZIP."""

    @property
    def facts(self) -> ReleaseFacts: ...

    def stream(self, member: Member) -> Iterator[bytes]:
        """The member's content in bounded pieces. Raises IncompleteError if it is damaged."""

    def read(self, member: Member, limit: int) -> bytes:
        """The member's whole content. Raises TooLargeError if that is more than `limit` bytes."""

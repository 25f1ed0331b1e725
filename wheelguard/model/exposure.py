"""What a release can reach or do that its baseline could not."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.model.findings import Place
from wheelguard.support.grouping import grouped

ExposureKind = Literal[
    "host", "program", "variable", "call", "write", "certificate", "native-import", "pickle-global"
]
EXPOSURE_KINDS: tuple[ExposureKind, ...] = get_args(ExposureKind)
# Past this, further places of one thing are not listed.
MOST_PLACES = 500

_SECRET_WORDS = ("KEY", "KEYS", "PASS", "PAT", "PWD", "AUTH", "DSN", "COOKIE", "MNEMONIC")
_SECRET_ENDINGS = (
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "APIKEY",
    "CREDENTIAL",
    "CREDENTIALS",
)
# Words of a variable that may switch a defence off.
_GUARD_WORDS = frozenset(
    "SECURITY SECURE INSECURE UNSAFE SSL TLS VERIFY CERT CA TRUST SANDBOX CORS PROXY".split()
)


class Exposure(Struct, frozen=True, kw_only=True):
    """One thing that is newly within a release's reach, and each place that names it.

    `value` is the same wherever the thing is found, so that its places can be merged:

    host: as `wheel.hosts` spells it, such as `api.demo.invalid`, `github.com/someone` or `me@demo.invalid`.
    program: its name with no folder, such as `curl`.
    variable: the environment variable's name.
    call: a stable name, such as `exec`, `cloudpickle.loads` or `shell=True`.
    write: the path, with `~` for the home folder and `*` for what is unknown.
    certificate: its subject, then the start of its SHA-256 fingerprint in brackets.
    native-import: a class of imported symbols, a needed library or a search path.
    pickle-global: `module.name`.
    """

    kind: ExposureKind
    value: str
    # What stood in its place in the baseline, such as the host that requests used to go to.
    replaces: str | None = None
    places: tuple[Place, ...] = ()
    # Listed with no warning: it is only in tests or examples, or honest releases add such things daily.
    quiet: bool = False


class UnreadFile(Struct, frozen=True):
    """A file that its reader could not finish."""

    path: str
    # It follows "because".
    reason: str
    # Whether it is of a kind that runs: a script, a page, a pickle or a binary.
    is_code: bool
    # Whether it lies among tests or examples.
    is_aside: bool


class Survey(Struct, frozen=True):
    """What the readers found in the files that changed."""

    exposure: tuple[Exposure, ...]
    # Each global of a changed pickle that can run code, whether or not the baseline named it too.
    dangerous_globals: tuple[Exposure, ...]
    unread: tuple[UnreadFile, ...]
    files: int


def looks_secret(variable: str) -> bool:
    """Whether an environment variable's name says that it holds a credential."""
    words = variable.upper().replace("-", "_").split("_")
    return any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words)


def merged(found: Iterable[Exposure]) -> tuple[Exposure, ...]:
    """Each thing once with all its places, by kind. Variables on secrets, then on defences, come first."""
    groups = grouped(((each.kind, each.value), each) for each in found)
    return tuple(sorted(map(_as_one, groups.values()), key=_order))


def _as_one(same: list[Exposure]) -> Exposure:
    same = sorted(same, key=lambda each: each.quiet)
    return replace(
        same[0],
        replaces=next((each.replaces for each in same if each.replaces), None),
        places=tuple(dict.fromkeys(place for each in same for place in each.places)),
    )


def _order(found: Exposure) -> tuple[int, bool, bool, bool, str]:
    variable = found.value.upper() if found.kind == "variable" else ""
    is_plain = _GUARD_WORDS.isdisjoint(variable.split("_"))
    return EXPOSURE_KINDS.index(found.kind), not looks_secret(variable), found.quiet, is_plain, found.value

"""What Python code can do, and where."""

from enum import Enum

from msgspec import Struct

from wheelguard.model.exposure import Exposure
from wheelguard.model.findings import Place


class Ability(Enum):
    """Something that code can do, however it is spelled."""

    PROCESS = "starts a process"
    NETWORK = "uses the network"
    NATIVE = "loads native code"
    EXEC = "runs text as code"
    COMPUTED_IMPORT = "imports a computed name"
    DECODE_EXECUTE = "runs decoded data"
    DOWNLOAD_EXECUTE = "runs what it downloads"
    SEND_ENVIRONMENT = "sends the whole environment over the network"
    SEND_CREDENTIALS = "sends a credential file over the network"
    PERSIST = "writes something that runs unasked later"
    DISGUISED_NATIVE = "loads native code from a file named as something else"
    ENCODED_LITERAL = "holds a long encoded literal"
    ADDRESS_LITERAL = "names a raw IP address"
    WEBHOOK_LITERAL = "names a webhook, tunnel or paste host"
    SEND_SECRET = "sends a token, key or password to a new host"
    REPLACE_ENDPOINT = "directs requests to a new host"
    TLS_OFF = "leaves TLS checks off by default"
    TLS_OFF_EVERYWHERE = "switches TLS checks off for the whole process"
    REDIRECT = "sets a proxy, index or certificate variable of the process"
    PATCH = "patches another library's handling of secrets"
    PLANT = "writes a workflow, another tool's hook or another package's file"
    EVALUATE = "calls exec or eval"
    UNPICKLE = "unpickles"
    UNSAFE_YAML = "loads YAML that may build any object"
    SHELL = "gives a command to a shell"
    SHOW_ENVIRONMENT = "prints or logs the whole environment"
    DELETE = "deletes files that are not its own"


# One call is enough for these, so they matter mostly for when they run.
PLAIN = frozenset({Ability.PROCESS, Ability.NETWORK, Ability.NATIVE, Ability.EXEC, Ability.COMPUTED_IMPORT})
LITERALS = frozenset({Ability.ENCODED_LITERAL, Ability.ADDRESS_LITERAL, Ability.WEBHOOK_LITERAL})
# These mean the same at any moment.
TIMELESS = frozenset(
    {
        Ability.EVALUATE,
        Ability.UNPICKLE,
        Ability.UNSAFE_YAML,
        Ability.SHELL,
        Ability.SHOW_ENVIRONMENT,
        Ability.TLS_OFF,
    }
)
# These are listed as the exposure's calls, and no `code-` rule tells of them.
RISKY = TIMELESS - {Ability.TLS_OFF} | {Ability.DELETE}
# Much honest code has these, so they are no reason to follow a call further.
COMMONPLACE = LITERALS | TIMELESS | {Ability.EXEC, Ability.COMPUTED_IMPORT}


class Moment(Enum):
    """When code runs, the earliest first."""

    START = "at interpreter start"
    BUILD = "at build"
    IMPORT = "at import"
    CALL = "when called"
    # Under `__main__`, or in a test, example or script that nothing imports.
    BY_HAND = "when run by hand"


# Code that runs then is followed through every import, in both releases, whatever changed.
UNASKED = frozenset({Moment.START, Moment.BUILD})


class Behaviour(Struct, frozen=True, kw_only=True):
    """One use of an ability."""

    ability: Ability
    moment: Moment
    # The line to read, with its source as `text`.
    place: Place
    # The function that holds it. Empty in a module's body.
    scope: str
    # The program, host or file that it acts on, where that is known.
    target: str
    # From the import to the act, then where its data came from.
    chain: tuple[Place, ...]
    # For a literal: whether it reaches, or shares a function with, new code that executes something.
    beside_execution: bool = False
    # Why it may not happen after all, as a clause. Empty if it is sure.
    doubt: str = ""
    # Whether the baseline's version of the function or module did the same in another way.
    has_precedent: bool = False


class Unread(Struct, frozen=True):
    """Source that could not be analysed."""

    path: str
    line: int | None
    reason: str
    # False in a test, example, script or template that nothing imports.
    importable: bool
    at_start: bool
    # What to do, where the cause says more than the rule does.
    advice: str | None = None


class Analysis(Struct, frozen=True):
    behaviours: tuple[Behaviour, ...]
    unread: tuple[Unread, ...]
    # How many files were the subject of the analysis, apart from those that they reach.
    files: int
    # What the Python code newly reaches.
    exposure: tuple[Exposure, ...] = ()


class ForeignImport(Struct, frozen=True):
    """A top-level name that is imported unconditionally, and is in neither the wheel nor Python."""

    name: str
    places: tuple[Place, ...]
    # Whether the baseline did without it.
    new: bool
    # Whether it stands in a top-level module or one that the baseline had, which is no optional add-on.
    central: bool


class ImportFacts(Struct, frozen=True, kw_only=True):
    """The imports that no default requirement answers for by name, with the requirements by project."""

    imports: tuple[ForeignImport, ...]
    default: frozenset[str]
    # The default requirements whose import name is known, because the wheel imports it.
    recognised: frozenset[str]
    optional: frozenset[str]
    removed: frozenset[str]
    newly_optional: frozenset[str]

"""Every bound on the work of the analysis."""


class UnreadableError(Exception):
    """Why a file cannot be analysed."""

    def __init__(self, reason: str, line: int | None = None, advice: str | None = None) -> None:
        super().__init__(reason, line, advice)
        self.reason = reason
        self.line = line
        self.advice = advice

    def bare(self) -> "UnreadableError":
        """A copy to keep. This one's traceback holds all that was being worked on."""
        return UnreadableError(self.reason, self.line, self.advice)


class CostlyError(UnreadableError):
    """The text may well be Python, but it is too much for the parser."""


class Budget:
    """The class holds the bounds. An instance holds the steps that one release has left.

    A step is about one expression. Steps are spent only by `Walker`, `Frame`, `Program` and `judge`, so
    code that uses those is paid for. The policy bounds a file's size, and `with_deep_stack` nesting.
    """

    __slots__ = ("steps",)

    # Past any of these a file is refused, and that is a finding.
    STEPS_AT_START = 500_000
    # Each file that is read pays for a few walks through itself.
    STEPS_PER_BYTE = 2
    STEPS_PER_FILE = 3_000_000
    # A size in bytes does not bound the parser's memory. A real table needs 500 bytes for each token, and
    # crafted text 1 KB, if a name, an opening bracket and the end of a statement count twice. Bodies that
    # are not parsed do not count.
    TOKENS = 740_000
    LINES = 500_000
    # A step pays for searching this many modules for a name that a star import may give.
    STARS_PER_STEP = 8
    # A call pays a step for each further attribute that the callee uses on its parameters.
    FREE_ATTRIBUTES = 400
    # Modules in a row whose import needs the next one's, and the depth that each adds.
    NESTED_MODULES = 5000
    FRAMES_PER_MODULE = 50
    # Python 3.11 parses an f-string in time that grows with its fields times its length.
    FIELD_WORK = 2_000_000_000
    # The parser keeps each start of a dotted import, so this is a name's parts times its length.
    IMPORT_WORK = 10_000_000

    # Past these, work is put off or done again, and nothing is lost.
    CALL_DEPTH = 100
    # Trees are some 50 times the size of their source.
    PARSED_CHARACTERS = 3 << 20
    KEPT_BYTES = 16 << 20

    # Past these, code is followed no further.
    # From a changed function, calls in a row through unchanged files. What runs at import has no horizon.
    HORIZON = 3
    # The same, from under `if __name__ == "__main__"`.
    MAIN_HORIZON = 1
    # How often in a row a name that gained something is followed to another name.
    RENAMES = 16
    # Such a name that more files hold is a common word. In a release of more modules than can all be read,
    # it is sought only beside its module's name.
    NAMESAKES = 8
    READABLE_MODULES = 1000
    NESTED_EXECS = 8
    OPEN_ACTS = 48
    ACT_CHAIN = 12
    ADDRESS_CHAIN = 4
    COPY_CHAIN = 4
    ROUTE_LENGTH = 500
    ANCESTORS = 24
    METHODS_SEARCHED = 60
    ATTRIBUTES = 100
    # What one function may leave to its callers to note, such as the names of variables that it reads.
    ERRANDS = 8
    # From a function that names a new host, callers in a row that may hand it a secret.
    LEAK_CALLERS = 4

    # Past these, less is known of a value.
    TAINT_BITS = 512
    # The calls for which one function is walked again, to tell which part of an argument it uses.
    REFINEMENTS = 6
    TRAIL = 10
    REFS = 24
    WEIGHT = 300
    TEXTS = 8
    TEXT_LENGTH = 4096
    NAME_LENGTH = 100
    NUMBER = 1 << 21
    FORMAT_FIELDS = 64
    UNROLLED = 256
    INFLATED_BYTES = 1 << 18
    LITERAL_SAMPLE = 2000

    # Past these, the baseline is searched no further, so more counts as new.
    # Many acts or functions on one line must not each cost all of it.
    LINE_LENGTH = 1000
    LINE_CANDIDATES = 64
    TRACES = 200
    PARTNERS = 50
    CALLEES = 500
    # The guards of a function, and the functions, that are searched for an option which nothing asks for.
    OPTIONS = 32
    SEARCHES = 200
    # The last conditions that may make a setting optional, and the depth at which a link is known for one.
    CONDITIONS = 8
    USAGE_DEPTH = 100

    # From these on, a use is in doubt: old steps that its data takes, and old callers of the same helper.
    SURE_STEPS = 6
    COMMON_CALLERS = 3
    # From this many steps on, data that is only possible does not count: by then it has reached everything.
    POSSIBLE_STEPS = 12
    # Nor does it from this many files on, if an old line fetches it.
    POSSIBLE_FILES = 4

    # Past this, further places of one host are not compared with each other.
    PLACES = 20
    # Past this, further places of new hosts are not asked whether they are sent a secret or replace another.
    ADDRESSES = 1000

    def __init__(self) -> None:
        self.steps = self.STEPS_AT_START

    def earn(self, size: int) -> None:
        """Adds the steps for this many bytes of a file."""
        self.steps += min(self.STEPS_PER_BYTE * size, self.STEPS_PER_FILE)

    def earn_for_hook(self, size: int) -> None:
        """A hook's line is paid for again by its length when it is run, so its steps have no cap."""
        self.steps += self.STEPS_PER_BYTE * size

    def spend(self, steps: int) -> None:
        """For work that cannot repeat without a statement or a call, where the balance is checked."""
        self.steps -= steps

    def require(self, steps: int = 0) -> None:
        """Spends the steps, and raises UnreadableError if that leaves a debt."""
        self.steps -= steps
        if self.steps < 0:
            raise UnreadableError("following its calls takes too many steps")

    def recover(self) -> None:
        """Forgives the debt of a refused file, so that it does not take the next one with it."""
        self.steps = max(self.steps, 0) + 1000

"""The globals that a pickle names, by its opcodes. Nothing is loaded, and no argument is parsed.

`pickletools.genops` stops at numbers that the unpickler takes, so a pickle could hide its rest behind one.
"""

import ast
import pickletools
import re
import warnings
from collections.abc import Iterator

from wheelguard.exposure.sightings import Sighting, UnfinishedError

# Stands for a module or a name that is not written out where it is used.
COMPUTED = "?"

_MOST_STEPS = 8_000_000
_LONGEST_NAME = 255
_LONGEST_HEADER = 10_000
_NAME_OF = {ord(each.code): each.name for each in pickletools.opcodes}
_SIZE_OF = {ord(each.code): each.arg.n if each.arg else 0 for each in pickletools.opcodes}
_WIDTH_OF_LENGTH = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_STRINGS = frozenset(
    "STRING BINSTRING SHORT_BINSTRING UNICODE BINUNICODE SHORT_BINUNICODE BINUNICODE8".split()
)
# Numbers and the opcodes that gather them: most of a large pickle, and of no interest.
_PLAIN = rb"G.{8}|J.{4}|M..|K.|[N\x88\x89(\]})aeust\x85\x86\x87]"
_PLAIN_RUN = re.compile(rb"(?:%b)*+" % _PLAIN, re.DOTALL)
# Short strings and the memo matter only to STACK_GLOBAL, which older protocols lack.
_SHORT = b"|".join(rb"\x%02x\0\0\0(?!__).{%d}" % (size, size) for size in range(100))
_SKIMMED_RUN = re.compile(rb"(?:[qh].|[rj].{4}|X(?:%b)|%b)*+" % (_SHORT, _PLAIN), re.DOTALL)
_GATHERS = re.compile(rb"[()\x85-\x87]")
_CALLS = frozenset({"REDUCE", "INST", "OBJ", "NEWOBJ", "NEWOBJ_EX"})
# Where a pickle might go on after bytes that are none: at a global, or at what could be a part of its name.
_RESUMES = re.compile(
    rb"[ci][A-Za-z_][\w.]{1,100}+\n[\w.]{1,100}+\n|(?:V|S['\"])[A-Za-z_][\w.]{1,100}+['\"]?\n"
    rb"|(?:[\x8cU][\2-\x40]|[XT][\2-\x40]\0{3}|\x8d[\2-\x40]\0{7})[A-Za-z_][\w.]++[\x93\x94qr\x8c\x8dSTUVXhj]"
    rb"|(?:h[\0-\xff]|j[\0-\xff]{2}\0\0)(?:\x8c[\2-\x40][\w.]{2,64}+\x94?|h[\0-\xff]|j[\0-\xff]{2}\0\0)"
    rb"\x93[\x94()\x8c]"
)
_IDENTIFIER = re.compile(r"[\w.<>?]+")

_DANGEROUS_MODULES = frozenset(
    """
    _ctypes _frozen_importlib _imp _pickle _posixsubprocess _socket _thread _winapi aiohttp asyncio bdb
    cProfile code codeop commands compileall ctypes doctest ensurepip ftplib http httplib httpx imaplib imp
    importlib marshal multiprocessing nt os paramiko pdb pexpect pickle cPickle pip pkgutil popen2 poplib
    posix profile pty py_compile pydoc requests runpy shutil smtplib socket socketserver ssl subprocess sys
    telnetlib timeit trace urllib urllib2 urllib3 venv webbrowser xmlrpc zipimport
    BaseHTTPServer CGIHTTPServer DocXMLRPCServer SimpleHTTPServer SimpleXMLRPCServer SocketServer robotparser
    thread xmlrpclib _aix_support _multiprocessing _osx_support _pyrepl idlelib mailcap nntplib pipes
    """.split()
)
# Values that honest pickles hold, in those modules.
_HARMLESS = re.compile(
    r"(?:os|posix|nt)\.(?:_make_)?(?:stat|statvfs|terminal|times|uname)_(?:result|size)|urllib\.parse\.\w+"
    r"|socket\.(?:AddressFamily|SocketKind)|requests\.(?:structures|cookies|exceptions|models)\.[A-Z]\w+"
    r"|http\.(?:HTTPStatus|cookiejar\.\w+|cookies\.\w+)|subprocess\.(?:CompletedProcess|CalledProcessError)"
)
_BUILTINS = frozenset({"builtins", "__builtin__", "__builtins__"})
_REACHED_MODULES = _BUILTINS | set("os _os posix nt subprocess _subprocess sys _sys socket _socket".split())
_DANGEROUS_BUILTINS = frozenset("__import__ apply breakpoint compile file globals locals open vars".split())
_DANGEROUS_NAMES = frozenset(
    """
    CodeType FunctionType Popen __builtins__ __getattribute__ __globals__ __import__ __subclasses__
    _builtin_type _create_code _create_function _import_module _make_function _make_skel_func check_output
    eval exec exec_command execfile getoutput import_module methodcaller popen runstring system urlopen
    """.split()
)
_LOADERS = re.compile(
    r"(?:dill|cloudpickle|joblib|torch|numpy|pandas|yaml)(?:\.\w+)*\.(?:loads?|read_pickle|unsafe_load|subimport)"
    r"|_?io\.(?:open|FileIO)|torch\.hub\..*|logging\.config\..*"
    r"|uuid\._get_command_stdout|distutils\.spawn\.spawn|torch\.utils\.collect_env\.run\w*|codecs\.open"
)


def is_dangerous(name: str) -> bool:
    """Whether a global, as `module.name`, can start a process, use the network or run text as code."""
    first, *others = parts = name.split(".")
    if _HARMLESS.fullmatch(name):
        return False
    return (
        COMPUTED in parts
        or first in _DANGEROUS_MODULES
        # A dotted name reaches whatever another module imported.
        or not _REACHED_MODULES.isdisjoint(others[:-1])
        or not _DANGEROUS_NAMES.isdisjoint(others)
        or (first in _BUILTINS and not _DANGEROUS_BUILTINS.isdisjoint(others))
        or bool(_LOADERS.fullmatch(name))
    )


class _Walk:
    """Follows opcodes, keeping only the strings on top of the stack and in the memo."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._steps = 0
        self._memo: dict[int, str | None] = {}
        # The memo as it was where the pickle broke off, which a guess can still draw on.
        self._first_memo: dict[int, str | None] = {}
        self._top: list[str | None] = []
        self._is_memo_lost = False
        self.at = 0
        self.stopped = self.crosses_frame = False
        # How many of its strings could be part of a name.
        self.words = 0
        # Whether it gathered arguments, and then called something. Text that reads as opcodes seldom does.
        self._has_arguments = self.calls = False
        self.names: dict[str, int] = {}
        # Attribute names that `getattr` could be given to get out of harmless objects.
        self.escapes: dict[str, int] = {}

    def run(self, start: int, *, is_guess: bool = False) -> None:
        """From `start` to the end of one pickle, or to the first byte that is none."""
        if is_guess or not self._follow(start, _SKIMMED_RUN, is_guess):
            self._follow(start, _PLAIN_RUN, is_guess)
        if not is_guess and not self._first_memo:
            self._first_memo = self._memo

    def _follow(self, start: int, skipped: re.Pattern[bytes], is_guess: bool) -> bool:
        """False if it skipped what it then needed."""
        data, self.at, self.stopped = self._data, start, False
        self._memo, self._top, self._is_memo_lost, frame_end = {}, [], False, 0
        while not self.stopped:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise UnfinishedError(f"it is a pickle of more than {_MOST_STEPS:,} opcodes")
            limit = frame_end if self.at < frame_end else len(data)
            if (after := skipped.match(data, self.at, limit).end()) > self.at:  # type: ignore[union-attr]
                self._has_arguments = self._has_arguments or bool(_GATHERS.search(data, self.at, after))
                self.at, self._top = after, []
            if self.at >= len(data) or data[self.at] not in _NAME_OF:
                break
            opcode, (begin, end) = _NAME_OF[data[self.at]], self._argument(is_guess)
            # The unpickler then drops the frame's rest or keeps it, by what kind of file it is given.
            self.crosses_frame |= self.at < frame_end < max(begin, end)
            if not begin <= end <= len(data):
                break
            if opcode == "FRAME" and not is_guess:
                frame_end = end + int.from_bytes(data[begin:end], "little")
                frame_end *= frame_end < len(data)
            if opcode == "STACK_GLOBAL" and skipped is _SKIMMED_RUN:
                return False
            self._apply(opcode, data[begin:end] if end - begin <= 8 * _LONGEST_NAME else None, is_guess)
            self.at = end
        return True

    def _argument(self, is_guess: bool) -> tuple[int, int]:
        """Its span, backwards if it has none. A guess takes no long one, which could skip a real opcode."""
        data, begin = self._data, self.at + 1
        size, reach = _SIZE_OF[data[self.at]], _LONGEST_NAME if is_guess else len(data)
        if size >= 0:
            return begin, begin + size
        if size == pickletools.UP_TO_NEWLINE:
            end = data.find(b"\n", begin, begin + reach) + 1
            if end and data[self.at] in b"ci":
                # The unpickler that is written in Python takes the last byte for a line end.
                end = data.find(b"\n", end, end + reach) + 1 or len(data) * (not is_guess)
            return begin, end
        width = _WIDTH_OF_LENGTH[size]
        length = int.from_bytes(data[begin : begin + width], "little")
        return begin + width, begin + width + length if length <= reach else 0

    def _apply(self, opcode: str, argument: bytes | None, is_guess: bool) -> None:
        top = self._top
        if opcode in _STRINGS:
            top.append(text := None if argument is None else _string(opcode, argument))
            if text in _DANGEROUS_NAMES and text.startswith("__"):
                self.escapes.setdefault(text, self.at)
            self.words += bool(text and len(text) > 1 and text.isascii() and text.isidentifier())
            del top[:-8]
        elif opcode == "MEMOIZE" or opcode.endswith("PUT"):
            index = len(self._memo) if opcode == "MEMOIZE" else _index(opcode, argument)
            # An index that only the unpickler can read may replace any entry.
            self._is_memo_lost |= index < 0
            self._memo[index] = top[-1] if top else None
        elif opcode.endswith("GET"):
            memo = {} if self._is_memo_lost else self._first_memo if is_guess else self._memo
            top.append(memo.get(_index(opcode, argument)))
        elif opcode == "POP":
            del top[-1:]
        elif opcode == "DUP":
            top += top[-1:]
        elif opcode not in ("FRAME", "PROTO"):
            self._name(opcode, argument, is_guess)
            self.calls |= self._has_arguments and opcode in _CALLS
            self._top, self.stopped = [], opcode == "STOP"

    def _name(self, opcode: str, argument: bytes | None, is_guess: bool) -> None:
        if opcode in ("GLOBAL", "INST"):
            lines = (argument or b"")[:-1].decode(errors="replace")
            parts: list[str | None] = [*lines.partition("\n")[::2]]
        elif opcode == "STACK_GLOBAL":
            parts = [None, None, *self._top][-2:]
        else:
            return
        module, name = (part.removesuffix("\r") if part else None for part in parts)
        # A guess has lost most of the memo, so a gap there proves nothing.
        gap = "_" if is_guess else COMPUTED
        whole = f"{module or gap}.{name or gap}"
        if _IDENTIFIER.fullmatch(whole) and ((module and name) or is_dangerous(whole)):
            self.names.setdefault(whole, self.at)


def _string(opcode: str, argument: bytes) -> str:
    if opcode == "UNICODE":
        return argument[:-1].decode("raw-unicode-escape", "replace")
    if opcode == "STRING":
        escapes = re.compile(rb"\\x([0-9a-fA-F]{2})|\\([0-3][0-7]{2})")
        argument = escapes.sub(
            lambda found: bytes([int(found[1], 16) if found[1] else int(found[2], 8)]), argument[1:-2]
        )
    return argument.decode(errors="replace")


def _index(opcode: str, argument: bytes | None) -> int:
    if "BIN" in opcode:
        return int.from_bytes(argument or b"", "little")
    try:
        return int(argument or b"")
    except ValueError:
        return -1


def _may_hold_objects(header: bytes) -> bool:
    """Only such an array is pickled. NumPy reads the header as a literal, and by default no longer one."""

    def has_objects(form: object) -> bool:
        if isinstance(form, list):
            return any(has_objects(field[1]) for field in form)
        return not (isinstance(form, str) and re.fullmatch(r"[<>|=]?[biufcmMSUV]\d+(?:\[\w+\])?", form))

    if len(header) > _LONGEST_HEADER:
        return bool(re.search(rb"O\d*['\",]|object|\\", header))
    try:
        # Python 2 wrote sizes with an L.
        with warnings.catch_warnings(action="ignore"):
            fields = ast.literal_eval(re.sub(r"(?<=\d)L\b", "", header.decode("latin-1")))
        return has_objects(fields["descr"])
    except (ValueError, SyntaxError, TypeError, LookupError, RecursionError, MemoryError):
        return True


def pickle_start(data: bytes) -> int | None:
    """Where a pickle could start in a file that is not known to be one."""
    if data.startswith(b"\x93NUMPY") and len(data) > 12:
        width = 2 if data[6] == 1 else 4
        start = 8 + width + int.from_bytes(data[8 : 8 + width], "little")
        return start if _may_hold_objects(data[8 + width : start]) else None
    return 0 if data[:1] and data[0] in _NAME_OF else None


def read_pickles(data: bytes, start: int = 0, *, is_known: bool = True) -> Iterator[Sighting]:
    """The globals of each pickle in a row. One that breaks off counts, since its start runs all the same.

    Unless the file `is_known` to be a pickle, text that merely starts like one yields nothing.
    """
    walk = _Walk(data)
    try:
        walk.run(start)
        named = [each for each in walk.names if COMPUTED not in each]
        is_whole = walk.stopped and (named or walk.words > 1)
        if not is_known and not (walk.calls and (is_whole or any(map(is_dangerous, named)))):
            walk.names.clear()
        else:
            crosses_frame = walk.crosses_frame
            _read_on(walk, data, start)
            if crosses_frame and not any(name.endswith("ArrayWrapper") for name in walk.names):
                raise UnfinishedError("an opcode crosses the end of its frame, which no pickler writes")
    finally:
        if any(name.endswith((".getattr", ".attrgetter")) for name in walk.names):
            walk.names |= {f"getattr.{name}": at for name, at in walk.escapes.items()}
        yield from (Sighting("pickle-global", name, at, at) for name, at in walk.names.items())


def _read_on(walk: _Walk, data: bytes, start: int) -> None:
    while walk.stopped and walk.at < len(data):
        known, at = dict(walk.names), walk.at
        walk.run(at)
        if not walk.stopped and not re.match(rb"\x80[\2-\5]", data[at : at + 2]):
            walk.names = known
    # joblib writes arrays between the opcodes, and torch puts pickles inside byte strings.
    if walk.stopped and not any(name.endswith(("ArrayWrapper", "_load_from_bytes")) for name in walk.names):
        return
    if any(name.endswith("ArrayWrapper") for name in walk.names):
        walk.names = {name: at for name, at in walk.names.items() if COMPUTED not in name}
    while found := _RESUMES.search(data, start):
        walk.run(found.start(), is_guess=True)
        start = max(walk.at, found.start() + 1)

"""Holds cached bytecode against its source. No RECORD has its hash, yet it is what the interpreter runs."""

import importlib.util
import marshal
import os
import re
import struct
import sys
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from wheelguard.environment.disk import read_bytes
from wheelguard.environment.marshalled import MalformedError, Values

_CACHE_NAME = re.compile(r"[^.]+\.cpython-3(?P<minor>\d{1,2})(?:\.opt-(?P<level>[12]))?\.pyc")
_HEADER = struct.Struct("<4sI8s")
_BY_HASH, _CHECKS_SOURCE = 0b01, 0b10
_WORD = re.compile(r"\w+")
# A compiler adds double-underscore names of its own, but never these.
_REACHING_DUNDERS = frozenset({"__import__", "__builtins__", "__globals__", "__loader__", "__subclasses__"})
# Far beyond what any source compiles to.
_CACHE_TO_SOURCE_LIMIT = 8

CacheState = Literal["equal", "plausible", "unused", "unjudged", "doubtful", "foreign"]


class Judgement(Struct, frozen=True, gc=False):
    """`equal` to what its source compiles to; `plausible` by the names in it; `unused` by the interpreter;
    `doubtful` where another patch release's compiler may explain a difference; `foreign` to its source."""

    outcome: CacheState
    detail: str = ""


def is_cache(path: str) -> bool:
    """Whether it is bytecode that can only stand in for a source file, never be imported for itself."""
    folder, _, name = path.rpartition(os.sep)
    return folder.endswith(f"{os.sep}__pycache__") and name.endswith(".pyc") and name.count(".") > 1


def source_of(cache: str) -> str:
    folder, name = os.path.split(cache)
    return os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")


def judge_caches(caches: Sequence[str], python: tuple[int, ...], source_limit: int) -> list[Judgement]:
    """`python` is the version of the environment's interpreter, as far as it is known."""
    with warnings.catch_warnings(action="ignore"):
        return [_judge(cache, python, source_limit) for cache in caches]


def _judge(cache: str, python: tuple[int, ...], source_limit: int) -> Judgement:
    named = _CACHE_NAME.fullmatch(os.path.basename(cache))
    source_path = source_of(cache)
    if not os.path.isfile(source_path):
        return Judgement("unused")
    if named is None or int(named["minor"]) < 11:
        return Judgement("unjudged")
    try:
        source = read_bytes(source_path, source_limit)
    except OSError:
        return Judgement("unjudged")
    try:
        data = read_bytes(cache, source_limit * _CACHE_TO_SOURCE_LIMIT)
    except OSError as error:
        return Judgement("foreign", f"it cannot be read ({error.strerror})")
    if not _would_be_loaded(data, source, source_path):
        return Judgement("unused")
    body = data[_HEADER.size :]
    if not data.startswith(importlib.util.MAGIC_NUMBER):
        return _judge_by_names(body, source)
    same_compiler = python == sys.version_info[:3]
    # Patch releases often correct the positions that tracebacks show.
    if _compiles_to(source, source_path, int(named["level"] or 0), body, positions=same_compiler):
        return Judgement("equal")
    by_names = _judge_by_names(body, source)
    if by_names.outcome == "foreign":
        return by_names
    return Judgement("foreign" if same_compiler else "doubtful", "the source compiles to other code")


def _would_be_loaded(data: bytes, source: bytes, source_path: str) -> bool:
    if len(data) < _HEADER.size:
        return False
    magic, flags, stamp = _HEADER.unpack_from(data)
    if not flags & _BY_HASH:
        modified = int(os.stat(source_path).st_mtime)
        return bool(stamp == struct.pack("<II", modified & 0xFFFFFFFF, len(source) & 0xFFFFFFFF))
    if flags & _CHECKS_SOURCE and magic == importlib.util.MAGIC_NUMBER:
        return bool(stamp == importlib.util.source_hash(source))
    return True


def _compiles_to(source: bytes, path: str, level: int, body: bytes, *, positions: bool) -> bool:
    try:
        # Compiling runs none of it. The name keeps a second reference, which marshal's output reflects.
        code = compile(source, path, "exec", dont_inherit=True, optimize=level)
        expected = marshal.dumps(code)
        values = Values(positions=positions)
        return expected == body or values.read(expected) == values.read(body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _judge_by_names(body: bytes, source: bytes) -> Judgement:
    """What can be said with no compiler of that version: code refers only to names that its source spells."""
    values = Values()
    try:
        values.read(body)
        text = importlib.util.decode_source(source)
    except MalformedError:
        return Judgement("foreign", "no compiler wrote it")
    except (SyntaxError, ValueError, LookupError):
        return Judgement("foreign", "its source cannot be decoded")
    spelled = set(_WORD.findall(unicodedata.normalize("NFKC", text)))
    used = set(_WORD.findall(b" ".join(values.names()).decode("utf-8", "replace")))
    if strangers := sorted(name for name in used - spelled if not _is_implied(name, spelled)):
        return Judgement("foreign", f"it uses the name {strangers[0][:80]!r}, which the source lacks")
    return Judgement("plausible")


def _is_implied(name: str, spelled: set[str]) -> bool:
    if name.startswith("__") and name.endswith("__"):
        return name not in _REACHING_DUNDERS
    # A class's private `__name` is compiled as `_Class__name`.
    starts = (found.start() for found in re.finditer("(?=__)", name[:200]))
    return name.startswith("_") and any(name[start:] in spelled for start in starts)

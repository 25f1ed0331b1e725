"""Proves that two Python files differ only in layout and comments, and that nothing reads those."""

import ast
import posixpath
import re
import warnings
from functools import cached_property

from wheelguard.compare.review.hunks import TextDiff
from wheelguard.compare.review.texts import odd_encoding
from wheelguard.model.release import Member, Release

REASON = "only layout and comments differ: the syntax trees are equal"

_LARGEST_PARSED = 1 << 20
_WORD_OR_COMMENT = re.compile(r"""("[^"\n]*+"|'[^'\n]*+'|\w++)|#[^\n]*+""")
_WORD = re.compile(r"\w+")
# Comments that the system, Python, a compiler or a script runner acts on.
_DIRECTIVE = re.compile(r"#!|coding[:=]|#[ \t]*+(?:cython|distutils|pythran)\b|#[ \t]*+type:(?! ?ignore)")
_OTHER_INTERPRETER = re.compile(r"\ufeff?#!(?![^\n]*python)")
_SCRIPT_METADATA = "# /// "
# No prose has such a word, and a later release could read it.
_BLOB = re.compile(r"(?<![A-Za-z0-9+/=])[A-Za-z0-9+/=]{100}")

_SOURCE_READERS = (
    b"getsource",
    b"findsource",
    b"getcomments",
    b"get_source(",
    b"linecache",
    b"tokenize.open",
    b"getframeinfo",
    b"code_context",
)
_READS = (b"open(", b"read_text", b"read_bytes", b"get_data", b"resource_string", b"fileinput", b"open_text")
_OWN_PATHS = (b"__file__", b"co_filename", b"__spec__.origin", b"getfile(", b"argv[0]")
# A path that is used only to find its folder or its name.
_FOLDER_OF = re.compile(rb"dirname\(|basename\(|split\(|\.parent|\.with_name|\.name\b|\.stem\b|pardir")
_QUOTED_NAME = re.compile(rb"""\.py["'](?<=[\w*"'}]\.py["'])""")
_NAME_END = re.compile(rb"\w*\Z")


def _words(lines: str) -> list[str]:
    return sorted(_WORD.findall(" ".join(_WORD_OR_COMMENT.findall(lines))))


def _same_tree(old: str, new: str) -> bool:
    """Docstrings are in the tree, as they should be: code can read them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            before, after = (
                ast.dump(ast.parse(text.encode("utf-8", "surrogateescape"))) for text in (old, new)
            )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return before == after


def _uses_own_path(data: bytes) -> bool:
    lines = data.splitlines() if any(each in data for each in _OWN_PATHS) else ()
    return any(any(each in line for each in _OWN_PATHS) and not _FOLDER_OF.search(line) for line in lines)


class LayoutProof:
    def __init__(self, release: Release, most_bytes: int) -> None:
        self._release, self._most_bytes = release, most_bytes

    @cached_property
    def _read_as_data(self) -> set[str] | None:
        """The names, less `.py`, of the source files that the package may read. None if it may read any."""
        names: set[str] = set()
        for member in (each for each in self._release.facts.members if each.kind == "python"):
            if member.size > self._most_bytes or not member.sha256:
                return None
            data = self._release.read(member, self._most_bytes)
            if any(each in data for each in _SOURCE_READERS):
                return None
            if any(each in data for each in _READS):
                starts = (found.start() for found in _QUOTED_NAME.finditer(data))
                names.update(_NAME_END.findall(data[max(0, at - 100) : at])[0].decode() for at in starts)
                # With no name before it, the suffix is a pattern or the end of a built name.
                if "" in names or _uses_own_path(data):
                    return None
        return names

    def holds(self, member: Member, old: str, new: str, diff: TextDiff) -> bool:
        """The cheap tests come first, since most changes fail them."""
        removed, added = diff.changed_lines()
        if max(len(old), len(new)) > _LARGEST_PARSED:
            return False
        if _words(removed) != _words(added) or _DIRECTIVE.search(removed + added) or _BLOB.search(added):
            return False
        if _OTHER_INTERPRETER.match(new) or _SCRIPT_METADATA in new or diff.cautions():
            return False
        if odd_encoding("python", old) or odd_encoding("python", new) or self._read_as_data is None:
            return False
        name = posixpath.splitext(posixpath.basename(member.path))[0]
        return _WORD.findall(f"_ {name}")[-1] not in self._read_as_data and _same_tree(old, new)

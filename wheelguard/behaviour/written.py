"""How the paths that code writes are listed."""

import posixpath
import re
from collections.abc import Iterable

from wheelguard.behaviour.interpreter.summaries import CodeSite
from wheelguard.behaviour.interpreter.values import as_path, fill

# A name with a letter or digit of its own, and not only a suffix.
_NAME = re.compile(r"(?:^|(?<=/))\.?\w[\w.-]{2,}|(?<=\*)[_-]?[^\W_][\w.-]{2,}")
_UNKNOWN = re.compile(r"\*++(?:\.[\w.]*(?:path|file|filename|dir|folder)\b)?\**+")
# A path with more unknown pieces is mostly a blend of several.
_MOST_UNKNOWN = 3
# So is one that goes on below a file.
_BELOW_A_FILE = re.compile(r"\w\.(?:json|toml|ya?ml|txt|py|cfg|ini)/.")


def names_in(path: str) -> list[str]:
    """The parts that source code would spell out."""
    return _NAME.findall(path)


def _shown(text: str) -> str:
    """Empty if too little of the path is known."""
    path = _UNKNOWN.sub("*", as_path(fill(text, "*")))
    # Joining a path to another that starts at home gives the second.
    path = path[path.rfind("/~/") + 1 :]
    is_telling = _NAME.search(path.removeprefix("/tmp/")) and path.count("*") <= _MOST_UNKNOWN
    is_file = path != "/dev/null" and "\n" not in path and "?" not in path and not _BELOW_A_FILE.search(path)
    return posixpath.normpath(path)[:200] if is_telling and is_file else ""


def written_paths(entries: Iterable[tuple[str, CodeSite]]) -> list[tuple[str, CodeSite]]:
    """Each path with its site. One whose start is unknown goes by a fuller one that ends the same."""
    paths = [(path, site) for text, site in entries if (path := _shown(text))]
    fuller: dict[str, str] = {}
    for path in sorted({path for path, _ in paths}, key=lambda each: (each[0] != "*", len(each), each)):
        fuller.update(("*" + path[slash.start() :], path) for slash in re.finditer("/", path))
    return [(fuller.get(path, path), site) for path, site in paths]

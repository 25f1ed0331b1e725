"""The glob matcher agrees with a slow one that tries every way. The input is PATTERN, LF, PATH."""

import fnmatch
import functools

from wheelguard.support.globs import glob_matches

SEEDS = [b"**/*.pkl\na/b/c.PKL", b"a/**/[b-d]?/\na/x/c1/y/z", b"*.py\nx.py/evil.so", b"./a/**\na/b"]
WORDS = [b"**/", b"/**", b"*", b"?", b"[!a]", b"[a-", b"]", b"/", b"//", b"./", b"\\"]


@functools.lru_cache(maxsize=1 << 16)
def _matches(parts, names):
    if not parts or not names:
        return not parts and not names
    if parts[0] == "**":
        return len(parts) == 1 or _matches(parts[1:], names) or _matches(parts, names[1:])
    return fnmatch.fnmatchcase(names[0], parts[0]) and _matches(parts[1:], names[1:])


def check(data):
    pattern, _, path = data[:200].decode("utf-8", "replace").partition("\n")
    ours = glob_matches(pattern, path)
    if not set(path) & set("*?[\\") and not set(path.split("/")) & {"", "."}:
        assert glob_matches(path, path)
        assert glob_matches(f"**/{path}", f"a/{path}")
        assert not glob_matches(path, f"{path}/evil.so")
    # Lowering the case of a range changes what it spans, so the slow way cannot judge those.
    if not pattern.isascii() or not path.isascii() or ("[" in pattern and "-" in pattern):
        return False
    assert ours == glob_matches(pattern, path.swapcase())
    *folders, last = pattern.lower().replace("\\", "/").split("/")
    parts = tuple(part for part in (*folders, last or "**") if part not in ("", "."))
    if last != ".":
        assert ours == _matches(parts, tuple(path.lower().split("/")))
    return True

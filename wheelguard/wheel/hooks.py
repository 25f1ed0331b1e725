"""What an interpreter acts on at start: .pth and .start files, sitecustomize and usercustomize."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from wheelguard.model.release import Hook, Member
from wheelguard.wheel.names import fold

_CUSTOMIZE = re.compile(
    r"(?:__pycache__/)?(?:site|user)customize(?:\.(?:[\w.-]*\.)?(?:pyc?|pyw|so|pyd)$|/)",
)
_IMPORT = ("import ", "import\t")


def hook_type(site_path: str) -> Literal["pth", "start", "module"] | None:
    """What a file at that path below site-packages is to a starting interpreter."""
    folded = fold(site_path)
    if "/" not in folded and folded.endswith((".pth", ".start")):
        return "pth" if folded.endswith(".pth") else "start"
    return "module" if _CUSTOMIZE.match(folded) else None


def _lines(data: bytes) -> Iterator[tuple[int, str]]:
    """Python 3.13 ends a line at more characters than 3.11 does, and skips a byte-order mark."""
    for number, raw in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), start=1):
        line = raw.decode("utf-8", "surrogateescape")
        for piece in [line] if line.startswith(_IMPORT) else line.splitlines():
            if piece.strip() and not piece.startswith("#"):
                yield number, piece


def line_hooks(path: str, data: bytes, file_type: Literal["pth", "start"]) -> list[Hook]:
    """The hooks in a .pth or a .start file, each text once."""
    hooks: dict[str, Hook] = {}
    for number, line in _lines(data):
        kind: Literal["pth", "path", "start"] = file_type
        if file_type == "pth" and not line.startswith(_IMPORT):
            kind = "path"
        hooks.setdefault(line, Hook(kind, path, number, line.rstrip()))
    return list(hooks.values())


def find_hooks(members: Sequence[Member], read: Callable[[Member], bytes]) -> list[Hook]:
    hooks: list[Hook] = []
    modules: list[tuple[str, Member]] = []
    for member in members:
        site_path = member.site_path
        if site_path is None:
            continue
        if "customize" in site_path.casefold():
            modules.append((fold(site_path), member))
        elif "/" in site_path:
            continue
        if (file_type := hook_type(site_path)) and file_type != "module":
            hooks += line_hooks(member.path, read(member), file_type)
    # A folder that a .pth file puts on sys.path can supply sitecustomize too.
    roots = {
        fold(posixpath.normpath(hook.text.replace("\\", "/"))) + "/" for hook in hooks if hook.kind == "path"
    }
    for folded, member in modules:
        starts = (found.start() for found in _CUSTOMIZE.finditer(folded))
        if any(start == 0 or folded[:start] in roots for start in starts):
            hooks.append(Hook("module", member.path, None, f"{member.site_path} sha256={member.sha256}"))
    return hooks

"""What an interpreter acts on at start: .pth and .start files, sitecustomize and usercustomize."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from wheelguard.model.release import Hook, Member
from wheelguard.wheel.names import fold

_CUSTOMIZE = re.compile(
    r"(?:__pycache__/)?(?:site|user)customize(?:\.(?:[\w.-]*\.)?(?:pyc?|pyw|so|pyd)$|/)",
)
_IMPORT = ("import ", "import\t")
# The end of a character that some locale's encoding reads as white space or as a line's end.
_LOCALE_BREAK = re.compile(r"(?<=[\x80-\xff])[@0-9]?(?=[ \t\x1f]*+import[ \t])")


def hook_type(site_path: str) -> Literal["pth", "start", "module"] | None:
    """What a file at that path below site-packages is to a starting interpreter."""
    folded = fold(site_path)
    if "/" not in folded and folded.endswith((".pth", ".start")):
        return "pth" if folded.endswith(".pth") else "start"
    return "module" if _CUSTOMIZE.match(folded) else None


def _lines(data: bytes) -> Iterator[tuple[int, str]]:
    """Every line that some Python sees.

    3.11 ends a line only at CR and LF. 3.13 ends one at more characters, skips a byte-order mark, and reads
    a file that is not UTF-8 in the locale's encoding.
    """
    try:
        text, is_utf8 = data.decode("utf-8-sig"), True
    except UnicodeDecodeError:
        text, is_utf8 = data.decode("latin-1"), False
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        pieces = (line if is_utf8 else _LOCALE_BREAK.sub("\n", line)).splitlines()
        for piece in [line, *pieces] if line.startswith(_IMPORT) else pieces:
            yield number, piece


def line_hooks(path: str, data: bytes, file_type: Literal["pth", "start"]) -> list[Hook]:
    """The hooks in a .pth or a .start file, each text once."""
    hooks: dict[str, Hook] = {}
    for number, line in _lines(data):
        # 3.15 strips a line first. To the Pythons before it, an indented comment is a folder's name.
        is_code = file_type == "start" or line.lstrip().startswith(_IMPORT)
        text = line.strip() if is_code else line.rstrip()
        if text and not text.startswith("#"):
            hooks.setdefault(text, Hook(file_type if is_code else "path", path, number, text))
    return list(hooks.values())


def added_folders(hooks: Iterable[Hook]) -> list[str]:
    """The folders that the hooks put on sys.path, with and without the indent that 3.15 strips."""
    lines = (line for hook in hooks if hook.kind == "path" for line in (hook.text, hook.text.lstrip()))
    return [posixpath.normpath(line.replace("\\", "/")) for line in dict.fromkeys(lines)]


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
    roots = {f"{fold(folder)}/" for folder in added_folders(hooks)}
    for folded, member in modules:
        starts = (found.start() for found in _CUSTOMIZE.finditer(folded))
        if any(start == 0 or folded[:start] in roots for start in starts):
            hooks.append(Hook("module", member.path, None, f"{member.site_path} sha256={member.sha256}"))
    return hooks


def source_hooks(members: Sequence[Member], read: Callable[[Member], bytes]) -> list[Hook]:
    """The hooks that a build could install. Its settings can take a .pth file from any folder."""
    hooks: list[Hook] = []
    for member in members:
        folder, _, name = member.install_path.rpartition("/")
        file_type = hook_type(name)
        if file_type == "module" and folder in ("", "src"):
            hooks.append(Hook("module", member.path, None, f"{name} sha256={member.sha256}"))
        # PyTorch saves its models as .pth, and other projects have their own use for .start.
        elif file_type == "pth" and member.kind not in ("archive", "pickle"):
            hooks += (each for each in line_hooks(member.path, read(member), "pth") if each.kind == "pth")
        elif file_type == "start" and folder in ("", "src"):
            hooks += line_hooks(member.path, read(member), "start")
    return hooks

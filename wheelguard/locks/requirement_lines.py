"""The syntax of a requirements file as pip reads it: encodings, continuations, comments and options."""

import codecs
import contextlib
import json
import locale
import os
import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from wheelguard.locks.lockfile import LockFile, quoted
from wheelguard.support.credentials import note_expansion

_COMMENT = re.compile(r"(?:^|\s)#")
_FIRST_OPTION = re.compile(r"(?:^|\s)-")
_EDITABLE = re.compile(r"(?:-e|--editable)[\s=]*+")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_CODING = re.compile(rb"coding[:=]\s*+([-\w.]+)")
# They take quadratic time, and no editor saves in them.
_SLOW_CODECS = ("punycode", "idna")
_VIA_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)(?: \(.*\))?")

_SHORT_OPTIONS = {
    "-r": "requirement",
    "-c": "constraint",
    "-e": "editable",
    "-i": "index-url",
    "-f": "find-links",
}
_VALUE_OPTIONS = (
    *_SHORT_OPTIONS.values(),
    *("hash", "extra-index-url", "no-binary", "only-binary", "trusted-host", "use-feature"),
    *("config-settings", "global-option", "install-option", "all-releases", "only-final"),
)
_FLAGS = ("no-index", "pre", "prefer-binary", "require-hashes", "no-require-hashes")
_ALIASES = {"-C": "config-settings", "--pypi-url": "index-url"}


class Line(Struct):
    """One statement, with its continuations joined."""

    number: int
    # As written. Messages quote this, since a variable may hold a secret.
    written: str
    # The comments after it, where pip-compile and uv say what requires a package.
    comments: list[str] = []

    def parts(self) -> tuple[str, list[tuple[str, str]]]:
        """The requirement, which may be empty, and each option's long name with its value."""
        # uv writes a marker after an editable, so that is read as a requirement and not as an option's value.
        editable = _EDITABLE.match(self.written)
        text = self.written[editable.end() :] if editable else self.written
        found = _FIRST_OPTION.search(text)
        split = found.start() if found else len(text)
        options = [(name, _expand(value)) for name, value in _options(text[split:])]
        requirement = _expand(text[:split]).strip()
        if not editable:
            return requirement, options
        is_quoted = requirement.startswith(("'", '"'))
        return "", [("editable", shlex.split(requirement)[0] if is_quoted else requirement), *options]

    def required_by(self) -> list[str]:
        """The names in `# via a, b`, or in the indented comments below a bare `# via`."""
        entries: list[str] = []
        in_list = False
        for comment in self.comments:
            if comment.strip().startswith("via "):
                entries += comment.strip().removeprefix("via ").split(",")
            elif in_list and comment.startswith("  "):
                entries.append(comment)
                continue
            in_list = comment.strip() == "via"
        return [found[1] for entry in entries if (found := _VIA_NAME.fullmatch(entry.strip()))]


def _expand(text: str) -> str:
    expanded = _VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[0], text)
    if "://" in expanded:
        for variable in _VARIABLE.findall(text):
            note_expansion(variable)
    return expanded


def logical_lines(file: LockFile) -> list[Line]:
    """Decodes as pip does: by a byte-order mark, a declaration, UTF-8, or else the locale's encoding."""
    if json.detect_encoding(file.data) != "utf-8":
        return _statements(file.text)
    comments = (line for line in file.data.split(b"\n", 2)[:2] if line.startswith(b"#"))
    declared = next((found[1].decode() for line in comments if (found := _CODING.search(line))), None)
    try:
        as_utf8 = _statements(file.data.decode())
    except UnicodeDecodeError:
        as_utf8 = None
    if declared:
        return _as_declared(file, declared, as_utf8)
    if as_utf8 is not None:
        return as_utf8
    # A file from another machine may be in yet another encoding, which cannot matter in a comment.
    lines = _statements(file.data.decode(locale.getencoding(), "replace"))
    if unread := next((line for line in lines if "\ufffd" in line.written), None):
        raise file.error("it is not valid UTF-8.", "Save the file as UTF-8.", unread.number)
    return lines


def _as_declared(file: LockFile, encoding: str, as_utf8: list[Line] | None) -> list[Line]:
    with contextlib.suppress(LookupError, ValueError):
        if codecs.lookup(encoding).name not in _SLOW_CODECS:
            lines = _statements(file.data.decode(encoding))
            # uv ignores the declaration, and must not be shown other lines than pip.
            if as_utf8 is None or [each.written for each in lines] == [each.written for each in as_utf8]:
                return lines
    raise file.error(f"it cannot be read in the encoding that it declares, {encoding}.", "Save it as UTF-8.")


def _statements(content: str) -> list[Line]:
    lines: list[Line] = []
    pieces: list[str] = []
    for number, physical in enumerate(re.split(r"\r\n?|\n", content), 1):
        # pip also ends a line at a form feed and its like, so one can hide a requirement in a comment.
        for text in physical.splitlines() or [""]:
            found = _COMMENT.search(text)
            code = (text[: found.start()] if found else text).rstrip()
            if code and not pieces:
                lines.append(Line(number, ""))
            if found and lines:
                lines[-1].comments.append(text[found.end() :])
            if code:
                pieces.append(code.removesuffix("\\"))
            if pieces and not code.endswith("\\"):
                lines[-1].written, pieces = "".join(pieces).strip(), []
    if pieces:
        lines[-1].written = "".join(pieces).strip()
    return lines


def _options(text: str) -> Iterator[tuple[str, str]]:
    # shlex is slow, and a lock holds thousands of hashes.
    words = iter(shlex.split(text) if "'" in text or '"' in text else text.split())
    for word in words:
        if not word.startswith("-"):
            if "://" in text:
                # The word may be the rest of a password or a token.
                raise ValueError("a word follows the options, where pip ignores it. In a URL, a space is %20")
            raise ValueError(f"{quoted(word)} follows the options, where pip ignores it")
        spelling, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        name = _long_name(spelling)
        if name in _VALUE_OPTIONS and not (value := value or next(words, "")):
            raise ValueError(f"{spelling} needs a value")
        yield name, value


def _long_name(spelling: str) -> str:
    if name := _SHORT_OPTIONS.get(spelling) or _ALIASES.get(spelling):
        return name
    wanted = spelling.removeprefix("--")
    if wanted in _VALUE_OPTIONS or wanted in _FLAGS:
        return wanted
    # pip accepts any unambiguous abbreviation.
    candidates = [name for name in (*_VALUE_OPTIONS, *_FLAGS) if name.startswith(wanted)]
    if len(candidates) != 1:
        raise ValueError(f"{quoted(spelling)} is not an option of requirements files")
    return candidates[0]

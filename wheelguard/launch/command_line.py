"""Finds the installers in a command line, also behind `env`, `python -m`, `sh -c` and `uv run`."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_INSTALLERS = ("pip", "pip-compile", "pip-sync", "uv", "uvx", "poetry", "pdm", "pipenv", "pipx")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_WRAPPERS = ("env", "time", "nice", "nohup", "timeout", "exec", "command", "stdbuf")
_KEYWORDS = ("if", "then", "else", "elif", "do", "while", "until", "!", "{", "export")
_WITHOUT_EFFECT = ("cd", "echo", "set", "true", "fi", "done", "}", "source", ".")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.S)
# uv's options that take no value. Only they decide where the command of `uv run` starts.
_UV_FLAG = re.compile(
    r"-[mnqsUvh]+|--(?:no-(?!extra$|group$|.*-package$).*|all-.*|only-dev|dev|module|exact|isolated|active"
    r"|locked|frozen|script|gui-script|upgrade|reinstall|compile-bytecode|require-build-hashes|refresh"
    r"|managed-python|quiet|verbose|system-certs|native-tls|offline|preview|help)"
)
_PIP_VALUES = (
    *("requirement", "constraint", "build-constraint", "requirements-from-script", "editable", "group"),
    *(
        "index-url",
        "pypi-url",
        "extra-index-url",
        "find-links",
        "proxy",
        "cert",
        "cache-dir",
        "python",
        "log",
    ),
    *("timeout", "retries", "trusted-host", "client-cert", "use-feature", "keyring-provider"),
)
_PIP_FLAGS = ("isolated", "no-proxy-env")
_OTHER_VALUES = (
    "project",
    "directory",
    "output-file",
    "index",
    "pip-args",
    "spec",
    "pypi-mirror",
    "lockfile",
)
# The starts of uv's other options whose values matter here.
_UV_READS = (
    "with",
    "from",
    "default-index",
    "config-file",
    "override",
    "requirements",
    "constraints",
    "build-con",
)
_LETTERS = {"r": "requirement", "c": "constraint", "e": "editable", "i": "index-url", "f": "find-links"}
_LETTERS_BY_TOOL = {
    "uv": _LETTERS | {"b": "build-constraint", "w": "with", "p": "python", "o": "output-file"},
    "poetry": {"C": "directory", "P": "project"},
    "pdm": {"p": "project", "L": "lockfile", "e": "editable"},
}


class Word(NamedTuple):
    """An option's long name and its value, or with no name an argument."""

    name: str
    value: str
    # Which word of the whole command ends with the value. None inside a shell's text.
    position: int | None


class Call(NamedTuple):
    """One program that the command starts. `program` is an installer's usual name, if it is one."""

    program: str
    words: tuple[Word, ...] = ()
    folder: str = "."
    # The interpreter whose pip.conf counts.
    python: str | None = None

    @property
    def is_installer(self) -> bool:
        return self.program in _INSTALLERS

    @property
    def verbs(self) -> tuple[str, ...]:
        return tuple(each.value for each in self.words if not each.name)

    def values(self, *names: str) -> list[str]:
        return [each.value for each in self.words if each.name in names]


# A change of the environment counts as a call. Its words are variables, or options of `env`.
SETS_VARIABLES = "env"


def _program(word: str) -> str:
    name = os.path.basename(word).lower().removesuffix(".exe")
    return re.sub(r"^(pip|python|pypy)[\d.]*t?$|^py$", lambda found: found[1] or "python", name)


def _python_beside(word: str, folder: str) -> str | None:
    found = shutil.which(os.path.join(folder, word) if os.path.dirname(word) else word)
    if found and _program(word) != "python":
        return shutil.which("python", path=os.path.dirname(found))
    return found


def calls_in(words: Sequence[str], folder: str = ".", offset: int | None = 0) -> Iterator[Call]:
    """The programs that these words start, as far as can be seen. They begin at `offset` in the command."""

    def after(count: int) -> int | None:
        return None if offset is None else offset + count

    if not words:
        return
    program = _program(words[0])
    if assigned := _ASSIGNMENT.fullmatch(words[0]):
        yield Call(SETS_VARIABLES, (Word(assigned[1], assigned[2], offset),), folder)
        yield from calls_in(words[1:], folder, after(1))
    elif program == "unset":
        yield Call(SETS_VARIABLES, tuple(Word(each, "", None) for each in words[1:]), folder)
    elif program in _WRAPPERS or program in _KEYWORDS:
        start = 1
        while start < len(words) and re.match(r"-|\d", words[start]):
            if program == "env":
                # Its options empty the environment, take a variable out of it or go elsewhere.
                yield Call(SETS_VARIABLES, (Word(words[start], "", None),), folder)
            start += 1
        yield from calls_in(words[start:], folder, after(start))
    elif program in _SHELLS and (at := _index_of(r"-[a-z]*c[a-z]*", words)) and at + 1 < len(words):
        yield from _shell_calls(words[at + 1], folder)
    elif program in ("python", "pypy") and (at := _index_of(r"-[A-Za-z]*?m.*", words)):
        joined = words[at].partition("m")[2]
        module = joined or "".join(words[at + 1 : at + 2])
        start = at + (1 if joined else 2)
        if module == "piptools":
            module, start = "pip-" + "".join(words[start : start + 1]), start + 1
        yield from _installer_calls(
            module, words[start:], folder, after(start), _python_beside(words[0], folder)
        )
    else:
        yield from _installer_calls(program, words[1:], folder, after(1), _python_beside(words[0], folder))


def _may_install(word: str, folder: str) -> bool:
    is_known = _program(word) in (*_INSTALLERS, *_SHELLS, "python", "pypy")
    return is_known and not os.path.isdir(os.path.join(folder, word))


def _index_of(pattern: str, words: Sequence[str]) -> int | None:
    return next((at for at, word in enumerate(words) if re.fullmatch(pattern, word, re.S)), None)


def _shell_calls(text: str, folder: str) -> Iterator[Call]:
    lexer = shlex.shlex(text.replace("\\\n", ""), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        yield Call("sh", folder=folder)
        return
    words: list[str] = []
    for token in (*tokens, ";"):
        if token.strip("();|&\n"):
            word = os.path.expanduser(os.path.expandvars(token))
            words += sorted(glob.glob(word, root_dir=folder)) or [word]
            continue
        if words[:1] == ["cd"] and len(words) > 1:
            folder = os.path.join(folder, words[1])
        elif words and words[0] not in _WITHOUT_EFFECT:
            yield from calls_in(words, folder, None)
        words = []


def _long_name(program: str, spelling: str) -> str:
    """pip takes any start of an option's name that no other has."""
    longer = [each for each in (*_PIP_VALUES, *_PIP_FLAGS) if each.startswith(spelling)]
    return longer[0] if program == "pip" and longer and spelling not in ("", *longer) else spelling


def _option(program: str, word: str) -> tuple[str, str | None, bool]:
    """Its long name, the value that is joined to it, and whether it takes the next word otherwise."""
    is_uv = program in ("uv", "uvx")
    if word.startswith("--"):
        spelling, has_value, value = word[2:].partition("=")
        name = _long_name(program, spelling)
        takes_value = name in _PIP_VALUES or (name in _OTHER_VALUES and program != "pip")
        return name, value if has_value else None, not _UV_FLAG.fullmatch(word) if is_uv else takes_value
    letters = _LETTERS_BY_TOOL.get("uv" if is_uv else program, _LETTERS)
    for at, letter in enumerate(word[1:], 2):
        if letter in letters:
            return letters[letter], word[at:].removeprefix("=") or None, True
        if letter in "CPt":
            return letter, word[at:] or None, True
    return word, None, False


def _installer_calls(
    program: str, words: Sequence[str], folder: str, offset: int | None, python: str | None
) -> Iterator[Call]:
    if program not in _INSTALLERS:
        yield Call(program, folder=folder)
        # It may be a wrapper that is not listed, such as `conda run` or `xargs`.
        starts = (at for at, word in enumerate(words[:-1]) if _may_install(word, folder))
        if (start := next(starts, None)) is not None:
            yield from calls_in(words[start:], folder, None)
        return
    found: list[Word] = []
    verbs = ["tool", "run"] if program == "uvx" else []
    at, inner = 0, len(words)
    while at < len(words):
        name, value, takes_value = _option(program, words[at]) if re.match("-.", words[at]) else ("", None, 0)
        runs = verbs in (["run"], ["tool", "run"])
        # Elsewhere uv has flags that are not listed, and a requirement after one must not be lost.
        is_sure = runs or not verbs or program not in ("uv", "uvx") or name in (*_PIP_VALUES, *_OTHER_VALUES)
        following = words[at + 1] if at + 1 < len(words) else None
        if words[at] == "--":
            at += 1
            continue
        if not name:
            value = words[at]
            verbs.append(value)
        elif value is None and takes_value and following and (is_sure or name.startswith(_UV_READS)):
            at, value = at + 1, following
        found.append(Word(name, value or "", None if offset is None else offset + at))
        if runs and not name:
            inner = at
            break
        at += 1
    if program == "uvx":
        program, found = "uv", [Word("", "tool", None), Word("", "run", None), *found]
    call = Call(program, tuple(found), folder, python)
    folder = os.path.join(folder, *call.values("directory"))
    yield call._replace(folder=folder)
    started = calls_in(words[inner:], folder, None if offset is None else offset + inner)
    # A tool is what was installed, and installs nothing itself unless it is an installer.
    yield from (each for each in started if each.is_installer or verbs[:1] != ["tool"])

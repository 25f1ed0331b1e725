"""Reads a command line: which program it runs, which files, and what it moves between them."""

import functools
import re
from dataclasses import dataclass, field

from wheelguard.behaviour.interpreter.values import (
    CREDENTIALS,
    DECODED,
    DOWNLOADED,
    ENVIRONMENT,
    REPLY,
    as_path,
    basename,
    fill,
    is_constant,
)
from wheelguard.behaviour.tables import patterns
from wheelguard.behaviour.tables.hazards import SHELL_WORDS
from wheelguard.model.behaviour import Ability

_SEPARATOR = re.compile(r"[;&|\n`]+|[$<]\(")
_WORD = re.compile(r">+|[^\s'\"()>]+")
_HOST = re.compile(r"(?:\w{1,20}://)?(?:[^/@\s]{0,200}@)?([^/:?#\s]{1,200})")
_HOST_NAME = re.compile(r"localhost|[\w-]++(?:\.[\w-]++)++")
_PROGRAM_NAME = re.compile(r"[a-z0-9][\w.+-]{1,59}", re.ASCII)
# Of a prefix such as `env` or `sudo`.
_OPTIONS_WITH_A_VALUE = frozenset({"-u", "-g", "-C", "--unset", "--user", "--group", "--chdir"})
# Python that is one argument of a list. In a shell's line it would be quoted, and other commands may follow.
_INLINE_PYTHON = re.compile(r"[^;&|\n]{0,300} -c (?![\"'])[^|&]{0,300}?\bimport ")
# A key that authenticates, a file that is written, or one that lies on another machine.
_NOT_READ = re.compile(r"(?: -[io]| --key| --cert| --netrc-file|>) ?\S++|:(?:~|/(?!/))\S*+")
# The output of one command becomes the code of an interpreter.
_PIPED = re.compile(r"\|\s{0,9}(?:sudo\s(?:-\w\s)?)?(\S{1,200})(?:\s{1,9}(-[cm]\b|[^-\s;&|)'\"]))?")
_SUBSTITUTED = re.compile(r"(?:^|[\s;&/])(?:(?:ba|z)?sh|eval|source|python3?)\s(?:-c\s)?[\"']?(?:[$<]\(|`)")


@dataclass
class Command:
    """Do not change one: they are shared."""

    # The first program, with what it is told to run if it is an interpreter. Empty when unknown.
    label: str = ""
    # Whether some program in it is an interpreter, and whether some program is unknown.
    interprets: bool = False
    runs_unknown: bool = False
    # Whether the interpreter is given a script by name, so that its input is data.
    has_script: bool = False
    # The paths that it may run, and those to which it saves a download.
    runs: list[str] = field(default_factory=list)
    saves: list[str] = field(default_factory=list)
    # The name of each program, and each address that one of them fetches from or sends to.
    programs: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    # The labels of the commands that follow the first.
    further: list[str] = field(default_factory=list)
    transfers: bool = False
    prints_environment: bool = False
    host: str = ""
    # The origins of what it prints.
    output: int = 0
    abilities: set[Ability] = field(default_factory=set)

    @property
    def may_run_more(self) -> bool:
        """Whether its unknown parts may say what runs."""
        return self.interprets or self.runs_unknown

    @property
    def labels(self) -> list[str]:
        """The label, then the other programs and the hosts, so that none hides behind the first."""
        if not self.label:
            return []
        # What follows `python -c` is not a list of programs.
        is_inline = self.label.startswith("py") and self.interprets and not self.has_script
        others = [] if is_inline else self.further
        return [self.label, *others, *map(host_of, self.addresses)]


@functools.lru_cache(maxsize=1 << 12)
def host_of(address: str) -> str:
    found = _HOST.match(address)
    return found[1].lower() if found and _HOST_NAME.fullmatch(found[1]) else ""


def _program(word: str) -> str:
    return basename(word).lower().removesuffix(".exe")


def leads_to_code(word: str) -> bool:
    """Whether what is run comes after this word of a command, as with `sudo`, `python` and `-c`."""
    program = _program(word)
    return (
        word.startswith("-")
        or program in {*patterns.PREFIXES, "c"}
        or bool(patterns.INTERPRETER.fullmatch(program))
    )


def _without_prefixes(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        skipped = index and (word.startswith("-") or word.isdecimal() or word == "/b")
        skipped = skipped or (index > 1 and words[index - 1] in _OPTIONS_WITH_A_VALUE)
        if not (skipped or _program(word) in patterns.PREFIXES or "=" in word):
            return words[index:]
    return words[:1]


def label_of(text: str) -> str:
    """The `label` of the command, at less cost than reading all of it."""
    words = _without_prefixes(_WORD.findall(_SEPARATOR.split(as_path(text), 1)[0]))
    return _label(words) if words else ""


@functools.lru_cache(maxsize=2048)
def read_command(text: str) -> Command:
    """What a shell would do with the text."""
    command, text = Command(label_of(text)), as_path(text)
    first_programs = 0
    for index, part in enumerate(_SEPARATOR.split(text)):
        words = _without_prefixes(_WORD.findall(part))
        if words and index == 0 and _program(words[0]) in patterns.REMOTE:
            return Command(command.label, programs=[_program(words[0])])
        if (
            words
            and index
            and _PROGRAM_NAME.fullmatch(name := _program(words[0]))
            and name not in SHELL_WORDS
        ):
            command.further.append(_label(words))
        for _ in range(4):
            words = _read_simple(command, words) if words else words
        if index == 0:
            first_programs = len(command.programs)
    if _INLINE_PYTHON.match(text) and not any(
        each.endswith("sh") for each in command.programs[:first_programs]
    ):
        del command.programs[first_programs:]
    _read_whole(command, text)
    return command


def _shell_command(program: str, arguments: list[str]) -> list[str]:
    """The words of the command that a shell is given with `-c`."""
    given = arguments and arguments[0].lower() in ("-c", "-lc", "/c", "-command") and "py" not in program
    return _without_prefixes(arguments[1:]) if given else []


def _label(words: list[str]) -> str:
    program = _program(words[0])
    if not is_constant(program):
        return ""
    if not patterns.INTERPRETER.fullmatch(program):
        return program[:60]
    if inner := _shell_command(program, words[1:]):
        return _label(inner[:8]) or program
    script = next((word for word in words[1:] if not word.startswith("-") and word != "/c"), "")
    return f"{program.rstrip('0123456789.')} {fill(basename(script), '…')[:60]}".strip()


def _read_simple(command: Command, words: list[str]) -> list[str]:
    """Reads one program and its arguments. Returns the command that a shell is given with `-c`."""
    program, arguments = _program(words[0]), words[1:]
    command.runs.append(words[0])
    if _PROGRAM_NAME.fullmatch(program) and program not in SHELL_WORDS:
        command.programs.append(program)
    if not is_constant(program):
        command.runs_unknown = True
    elif patterns.INTERPRETER.fullmatch(program):
        if "-m" in arguments[:2]:
            return []
        command.interprets = True
        command.has_script = (
            bool(arguments) and not arguments[0].startswith("-") and is_constant(arguments[0])
        )
        command.runs += [word for word in arguments if not word.startswith("-") and word != "run"][:1]
        if inner := _shell_command(program, arguments):
            return inner
    elif program in patterns.TRANSFER:
        command.transfers = True
        address = next((word for word in arguments if "://" in word), "")
        command.host = command.host or host_of(address)
        command.addresses += [word for word in arguments if "://" in word] or _bare_hosts(arguments[:1])
        pairs = zip(arguments, arguments[1:], strict=False)  # noqa: RUF007
        saved = [path for option, path in pairs if _saves(option) and "://" not in path and path != "-"]
        command.saves += saved or [basename(address)] * bool(address)
    elif program in patterns.LOOKUP_PROGRAMS:
        command.addresses += _bare_hosts(arguments)
    written = [path for mark, path in zip(words, arguments, strict=False) if mark.startswith(">")]
    written += arguments[-1:] if program in patterns.WRITING_PROGRAMS else []
    if patterns.PERSISTING_COMMAND.search(" ".join([program, *arguments])) or any(
        patterns.STARTUP_FILE.search(path) for path in written
    ):
        command.abilities.add(Ability.PERSIST)
    elif patterns.PLANTING_COMMAND.search(" ".join([program, *arguments])) or any(
        patterns.TOOL_HOOK.search(path) for path in written
    ):
        command.abilities.add(Ability.PLANT)
    return []


def _bare_hosts(arguments: list[str]) -> list[str]:
    return [word for word in arguments if "." in word and not word.startswith(("-", "/", "."))]


def _saves(option: str) -> bool:
    """`-o`, also at the end of a group such as `-sLo`."""
    return option.lower() in patterns.SAVE_OPTIONS or re.fullmatch(r"-[a-zA-Z]{1,6}[oO]", option) is not None


def _read_whole(command: Command, text: str) -> None:
    command.output |= DOWNLOADED | REPLY if command.transfers else 0
    command.output |= DECODED if patterns.DECODING_COMMAND.search(text) else 0
    shell_text = text.partition(" -c ")[2].lstrip("'\"") or text
    if patterns.ENVIRONMENT_COMMAND.search(shell_text) or patterns.ENVIRONMENT_FILE.search(text):
        command.output |= ENVIRONMENT
        command.prints_environment = not command.transfers and ">" not in text
    if patterns.CREDENTIAL_FILE.search(_NOT_READ.sub("", text)) and (
        command.transfers or re.search(r"\b(?:cat|tar|base64)\b", text)
    ):
        command.output |= CREDENTIALS
    piped = _SUBSTITUTED.search(text) or any(
        patterns.INTERPRETER.fullmatch(_program(program.strip("'\");"))) and not script
        for program, script in _PIPED.findall(text)
    )
    inline = command.interprets and patterns.INLINE_EXECUTION.search(text)
    found = {
        Ability.DOWNLOAD_EXECUTE: (piped and command.transfers)
        or (inline and patterns.INLINE_DOWNLOAD.search(text)),
        Ability.DECODE_EXECUTE: (piped and command.output & DECODED)
        or (inline and patterns.INLINE_DECODING.search(text))
        or patterns.ENCODED_COMMAND.search(text),
        Ability.SEND_ENVIRONMENT: command.transfers and command.output & ENVIRONMENT,
        Ability.SEND_CREDENTIALS: command.transfers and command.output & CREDENTIALS,
    }
    command.abilities.update(ability for ability, holds in found.items() if holds)

"""Recognises what installers write into the scripts folder: rewritten `#!` lines and generated launchers."""

import ast
import io
import os
import re
import shlex
import warnings
import zipfile
import zlib

from wheelguard.environment.disk import SMALL_FILE_BYTES

# Where the interpreter's path is long or has a space, or the environment can move, a shell starts it.
_THROUGH_SHELL = re.compile(
    rb"#!/bin/sh\n'''exec' "
    rb"""(?P<beside>"\$\(dirname -- "\$\(realpath -- "\$0"\)"\)"/)?"""
    rb"""(?P<word>[^\r\n\0]{1,8192}) "\$0" "\$@"(?:\n' | #)'''\r?\n"""
)
# One word in which the shell expands nothing.
_LITERAL_WORD = re.compile(r"""(?:"[^"$`\\]++"|'[^']++'|\\'|[\w/.+@%=:,~^!-]|[^\x00-\x7f])++""")
_DIRECT = re.compile(rb'#!(?:"([^"\r\n]+)"|([^\r\n]+))\r?\n')
_PYTHON = re.compile(r"(?:python|pypy)w?[\d.]*t?d?(?:\.exe)?", re.IGNORECASE)
_ARGV = "sys.argv[0]"
_TRIMMERS = {"re.sub", f"{_ARGV}.endswith", f"{_ARGV}.removesuffix"}


def split_shebang(script: bytes, scripts_folder: str) -> tuple[str, bytes] | None:
    """The Python interpreter that the script names, and the lines after that. None if it names no Python."""
    if found := _THROUGH_SHELL.match(script):
        interpreter = _shell_word(found["word"].decode("utf-8", "surrogateescape"), scripts_folder)
        if found["beside"] and "/" in interpreter:
            return None
    elif found := _DIRECT.match(script):
        interpreter = (found[1] or found[2]).decode("utf-8", "surrogateescape")
    else:
        return None
    if not _PYTHON.fullmatch(re.split(r"[/\\]", interpreter)[-1]):
        return None
    return interpreter, script[found.end() :]


def _shell_word(word: str, scripts_folder: str) -> str:
    """The path that the word spells. Empty if the shell or Python could read it as anything more."""
    # Three quotes would end the string that hides the line from Python.
    if "'''" in word:
        return ""
    if _LITERAL_WORD.fullmatch(word):
        return shlex.split(word)[0]
    # pip escapes nothing, but the environment's own path is not an intruder's choice.
    unquoted = word[1:-1] if word[0] == word[-1] == '"' else word
    return (
        unquoted
        if os.path.dirname(unquoted) == scripts_folder and "\\" not in os.path.basename(unquoted)
        else ""
    )


def script_in_executable(executable: bytes) -> bytes | None:
    """The `__main__.py` that a Windows launcher carries in a ZIP archive."""
    end = executable.rfind(b"PK\x05\x06")
    try:
        with zipfile.ZipFile(io.BytesIO(executable[: end + 22])) as archive:
            if archive.namelist() != ["__main__.py"]:
                return None
            with archive.open("__main__.py") as member:
                script = member.read(SMALL_FILE_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, ValueError, OSError, EOFError, RuntimeError):
        return None
    return script if len(script) <= SMALL_FILE_BYTES else None


def only_launches(source: bytes, target: str) -> bool:
    """Whether the code calls the entry point `module:function` and does nothing more.

    Each installer, and each release of one, words a launcher differently, so this reads it by meaning.
    """
    module, _, function = (part.strip() for part in target.partition("[")[0].partition(":"))
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        # To Python, the lines for the shell are a docstring.
        *before, guard = tree.body[ast.get_docstring(tree) is not None :]
        if not isinstance(guard, ast.If) or guard.orelse:
            return False
        *steps, call = (*before, *guard.body)
        wanted = f"from {module} import {function.partition('.')[0]}"
        imports = {ast.unparse(each) for each in steps if not _only_trims_argv(each)}
        return (
            imports - {"import re", "import sys"} == {wanted}
            and ast.unparse(guard.test) == "__name__ == '__main__'"
            and ast.unparse(call) == f"sys.exit({function}())"
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _only_trims_argv(node: ast.AST) -> bool:
    match node:
        case ast.If(test, body, orelse):
            return all(_only_trims_argv(each) for each in (test, *body, *orelse))
        case ast.Assign([target], value):
            return ast.unparse(target) == _ARGV and _only_trims_argv(value)
        case ast.Call(function, arguments, []):
            return ast.unparse(function) in _TRIMMERS and all(_only_trims_argv(each) for each in arguments)
        case ast.Constant():
            return True
    return re.fullmatch(r"sys\.argv\[0\](\[:-\d+\])?", ast.unparse(node)) is not None

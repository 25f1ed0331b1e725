"""Recognises what installers write into the scripts folder: rewritten `#!` lines and generated launchers."""

import ast
import io
import re
import warnings
import zipfile
import zlib

from wheelguard.environment.disk import SMALL_FILE_BYTES

# Where the interpreter's path is long or has a space, or the environment can move, a shell starts it.
_THROUGH_SHELL = re.compile(
    rb"#!/bin/sh\n'''exec' "
    rb"""(?:"\$\(dirname -- "\$\(realpath -- "\$0"\)"\)"/)?"""
    rb"""(?:"([^"$`\\\n]+)"|'([^'\n]+)'|([\w/.+@%=:,~-]+))"""
    rb""" "\$0" "\$@"\n' '''\r?\n"""
)
_DIRECT = re.compile(rb'#!(?:"([^"\r\n]+)"|([^\r\n]+))\r?\n')
_PYTHON = re.compile(r"(?:python|pypy)w?[\d.]*t?(?:\.exe)?", re.IGNORECASE)
_ARGV = "sys.argv[0]"
_TRIMMERS = {"re.sub", f"{_ARGV}.endswith", f"{_ARGV}.removesuffix"}


def split_shebang(script: bytes) -> tuple[str, bytes] | None:
    """The Python interpreter that the script names, and the lines after that. None if it names no Python."""
    found = _THROUGH_SHELL.match(script) or _DIRECT.match(script)
    if found is None:
        return None
    interpreter = next(group for group in found.groups() if group).decode("utf-8", "surrogateescape")
    if not _PYTHON.fullmatch(re.split(r"[/\\]", interpreter)[-1]):
        return None
    return interpreter, script[found.end() :]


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

"""What stays the same in the names of binaries, libraries and search paths from one build to the next."""

import posixpath
import re

_PYTHON_TAG = re.compile(r"\.(?:cpython|cp|pypy|graalpy)-?\d[\w-]*|\.abi3\w*(?:-[\w-]+)?")
# auditwheel and delvewheel put a hash after a dash, and mypyc puts one before a name.
_HASH = re.compile(r"(?<![a-z0-9])[0-9a-f]{8,64}(?![a-z0-9])")
_VERSION = re.compile(r"[-_.]*+(?:(?<![a-z])[rvp](?=\d))?\d++(?:[a-z](?![a-z]))?")
_SUFFIX = re.compile(r"(?:\.(?:so|dylib|dll|pyd|exe))+$")
_IN_WHEEL = re.compile(r"(?:\$ORIGIN|\$\{ORIGIN\}|@loader_path|@executable_path|@rpath)(?:/|$)")
_MOST_CLIMBED = 8
_SYSTEM_FOLDERS = re.compile(r"(?:/usr)?/lib(?:32|64)?(?:/|$)|/System/Library/")
# What compilers link by themselves, and Python. Any change of toolchain adds or drops some.
_RUNTIME = re.compile(
    r"lib(?:c|m|mvec|dl|rt|util|pthread|gcc_s|stdc\+\+|c\+\+(?:abi)?|atomic|system\.b|iconv|python\w*)"
    r"|ld(?:-linux[\w-]*|-musl[\w-]*)?|libc\.musl[\w-]*|dyld|python\w?|libgcc_s_\w+|libwinpthread"
    r"|lib(?:gfortran|quadmath)"
    r"|kernel|ntdll|msvc[rp]\w*|vcruntime\w*|ucrtbase|api-ms-win-(?:crt|core)-[\w-]+|bcrypt(?:primitives)?"
)


def _stem(name: str) -> str:
    name = _HASH.sub("0", _PYTHON_TAG.sub("", name[-255:].lower()))
    return _SUFFIX.sub("", _VERSION.sub("", name))


def binary_key(install_path: str) -> tuple[str, str]:
    """A binary's folder and name, less hashes, versions and Python tags."""
    folder, name = posixpath.split(install_path)
    return _VERSION.sub("", folder), _stem(name)


def is_in_wheel(folder: str) -> bool:
    """Whether it is relative to the binary, and does not climb so far that it must leave the installation."""
    return bool(_IN_WHEEL.match(folder)) and folder.count("..") <= _MOST_CLIMBED


def search_key(path: str) -> str | None:
    """None inside the wheel or the system's folders. Else the top folder, as a build's own folders vary."""
    if _IN_WHEEL.match(path):
        return None if is_in_wheel(path) else path
    if _SYSTEM_FOLDERS.match(path := posixpath.normpath(path)):
        return None
    return "/".join(path.split("/")[:2])


def library_key(library: str) -> str | None:
    """A needed library, less hashes and versions. None for the language's runtime."""
    folder, name = posixpath.split(library.replace("\\", "/"))
    if folder and (elsewhere := search_key(folder)):
        return f"{elsewhere}/{_stem(name)}"
    return None if _RUNTIME.fullmatch(stem := _stem(name)) else stem

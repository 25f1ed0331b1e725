"""The top-level modules of each Python's standard library, whichever Python runs wheelguard."""

import functools
import sys

# A version, as (3, 12). None stands for any.
Python = tuple[int, int] | None

# Modules by the minor version that first had them, and that first lacked them. Private ones start at 3.11.
_ADDED = {
    7: "contextvars dataclasses",
    9: "graphlib zoneinfo",
    11: "_tokenize _typing tomllib",
    12: "_pydatetime _pylong _sha2 _wmi",
    13: "_android_support _apple_support _colorize _interpchannels _interpqueues _interpreters _ios_support "
    "_opcode_metadata _pyrepl _suggestions _sysconfig",
    14: "_ast_unparse _hmac _py_warnings _remote_debugging _types _zstd annotationlib compression",
    15: "_math_integer profiling",
}
_REMOVED = {
    8: "macpath",
    9: "dummy_threading",
    10: "formatter parser symbol",
    11: "binhex",
    12: "_bootsubprocess _sha256 _sha512 asynchat asyncore distutils imp smtpd",
    13: "_crypt _msi aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib "
    "ossaudiodev pipes sndhdr spwd sunau telnetlib uu xdrlib",
    14: "_compression",
    15: "sre_compile sre_constants sre_parse",
}
_OLDEST_SUPPORTED = (3, 11)


@functools.cache
def standard_modules(python: Python) -> frozenset[str]:
    """The modules that a version has. For None, those that any has."""
    if python is None:
        return sys.stdlib_module_names.union(*map(str.split, (*_ADDED.values(), *_REMOVED.values())))
    absent = [names for minor, names in _ADDED.items() if python < (3, minor)]
    absent += (names for minor, names in _REMOVED.items() if python >= (3, minor))
    return standard_modules(None).difference(*map(str.split, absent))


@functools.cache
def supported_modules() -> frozenset[str]:
    """The modules of any Python that wheelguard runs on."""
    return standard_modules(_OLDEST_SUPPORTED).union(*map(str.split, _ADDED.values()))


@functools.cache
def lasting_modules() -> frozenset[str]:
    """The modules of every Python that wheelguard runs on."""
    return standard_modules(_OLDEST_SUPPORTED).difference(*map(str.split, _REMOVED.values()))

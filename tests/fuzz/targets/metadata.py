"""When we are certain of a wheel's requirements, pip finds the same ones, in force in the same cases."""

import email

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelguard.checks.archive.rules import RefusedError
from wheelguard.checks.metadata.fields import read_metadata
from wheelguard.model.policy import Limits

_HEAD = b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"
SEEDS = [
    _HEAD
    + b"Requires-Dist: A_b[c] (>=1,<2)\nRequires-Dist: d @ https://d.invalid/d.whl ; os_name == 'nt'\n\nText",
    _HEAD + b"Requires-Dist: a; extra == 'x' or (python_version < '3.9' and 'y' != extra)\n",
    _HEAD + b"License: one\n  two\nrequires-dist: a;\n extra in 'x y'\r\nRequires-Dist: b; extra == 'x'\r\n",
]
WORDS = [
    b"Requires-Dist: ",
    b"Name: ",
    b"Version: ",
    b"From ",
    b"\n ",
    b"\r",
    b"\n\n",
    b"\x0c",
    b"\xc2\x85",
    b"\0",
]
WORDS += [
    b"extra",
    b" and ",
    b" or ",
    b" not in ",
    b" in ",
    b"==",
    b"!=",
    b">=",
    b"''",
    b"sys_platform",
    b"; ",
]
_PLATFORMS = [
    {"os_name": "nt", "sys_platform": "win32", "python_version": "3.8"},
    {"os_name": "posix", "sys_platform": "linux", "python_version": "3.13"},
]


def _in_force(requirement, extra):
    marker = requirement.marker
    try:
        return marker is None or any(marker.evaluate(each | {"extra": extra}) for each in _PLATFORMS)
    except (UndefinedComparison, UndefinedEnvironmentName, ValueError, KeyError):
        return False


def check(data):
    try:
        ours, _ = read_metadata("METADATA", data, Limits())
    except RefusedError:
        return False
    if not ours.requirements_certain:
        return False
    message = email.message_from_string(data.decode("utf-8", "replace"))
    for header in ("name", "version"):
        assert len(message.get_all(header, [])) == len(ours.headers.get(header, ()))
    for text, requirement in zip(message.get_all("Requires-Dist", []), ours.requirements, strict=True):
        try:
            theirs = Requirement(text.replace("\r", "").replace("\n", "").strip())
        except InvalidRequirement:
            # A legacy form, which we read and warn of.
            continue
        assert (requirement.name, requirement.url) == (canonicalize_name(theirs.name), theirs.url)
        assert set(requirement.extras) == set(map(canonicalize_name, theirs.extras))
        assert requirement.default or not _in_force(theirs, "")
        assert requirement.default or requirement.under_extras or not _in_force(theirs, "x")
    return True

"""A requirements file that we accept hides from us no package or hash that pip would take."""

import contextlib
import io

from packaging.markers import default_environment
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pip._internal.exceptions import PipError
from pip._internal.req import req_file

from wheelguard.errors import UsageError
from wheelguard.locks.formats import parse_lock
from wheelguard.locks.lockfile import LockFile
from wheelguard.locks.scope import InstallScope
from wheelguard.model.request import LockSelection
from wheelguard.support.user_files import decode_user_text

_HASH = b"--hash=sha256:" + b"a" * 64
SEEDS = [
    b"# pinned\nA_b[c]==1.0 \\\n    " + _HASH + b"\n    # via d\nd==2 ; os_name == 'nt'\n",
    b"-i https://index.invalid/simple\r\n--no-binary :all:\r\na==1 # note\r\nb==2\r\nc @ https://c.invalid/c.zip\r\n",
    b"a==1\\\n\nb===2\n--pre\n",
]
WORDS = [
    b"\\\n",
    b"\\",
    b" #",
    b"#",
    b"\x0c",
    b"\xc2\x85",
    b"\xc2\xa0",
    b"\t",
    b"\r",
    b"==1",
    b" ; ",
    b"'",
    b'"',
]
WORDS += [
    b" --hash=",
    b"--pre ",
    b"-e ",
    b"-r ",
    b"-i ",
    b" -- ",
    b"\nz==9\n",
    b"# coding: latin-1\n",
    b"\xef\xbb\xbf",
]
_SCOPE = InstallScope(LockSelection(), default_environment())


def _as_pip_reads(text):
    """Its lines, parsed and never acted on. None if pip refuses the file."""
    parse = req_file.get_line_parser(None)
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return [parse(line) for _, line in req_file.preprocess(text)]
    except (req_file.OptionParsingError, PipError):
        return None


def check(data):
    try:
        lock = parse_lock(LockFile("requirements.txt", data, lambda path: None), _SCOPE)
        lines = _as_pip_reads(decode_user_text(data, "requirements.txt"))
    except UsageError:
        return False
    if lines is None or lock.format != "requirements" or b"coding" in data:
        return False
    ours = [*lock.pins, *(each.pin for each in lock.left_out)]
    assert all(pin.version or pin.source != "index" for pin in lock.pins)
    for text, options in lines:
        # No other file exists, so we must have refused an include.
        assert text or options.editables or not (options.requirements or options.constraints)
        try:
            theirs = Requirement(text)
        except InvalidRequirement:
            continue
        pins = [pin for pin in ours if pin.name == canonicalize_name(theirs.name)]
        if theirs.marker is None and theirs.url is None and all(pin.source == "index" for pin in ours):
            assert any(theirs.specifier.contains(pin.version, prereleases=True) for pin in pins), text
            hashes = {
                f"{name}:{each}".lower() for name, all_ in (options.hashes or {}).items() for each in all_
            }
            assert not hashes or any(hashes & set(pin.hashes) for pin in pins), text
    return True

"""A tar archive that we accept holds the same files for us as for tarfile."""

import hashlib
import io
import tarfile
import tempfile

from tests.fuzz.targets import any_error
from tests.kit.sdists import END, member, project_members
from wheelguard.checks.opening_source import open_source
from wheelguard.model.policy import Limits
from wheelguard.wheel.names import split_filename, tidy

_LONG = f"demo-1.0/{'long/' * 22}é.py"
SEEDS = [
    project_members() + more + END
    for more in (
        member(_LONG, "x = 1", format=tarfile.USTAR_FORMAT),
        member(_LONG, "x = 1", format=tarfile.GNU_FORMAT),
        member(_LONG, "x = 1", pax={"size": "5"}),
        member("demo-1.0/d", type=tarfile.DIRTYPE),
        member("demo-1.0/a.py", type=tarfile.SYMTYPE, link="demo/../setup.py"),
        member("demo-1.0/a.py", type=tarfile.LNKTYPE, link="demo-1.0/setup.py"),
    )
]
WORDS = [
    b"ustar\x0000",
    b"ustar  \0",
    b"10 size=0\n",
    b"10 path=a\n",
    b"../",
    b"x",
    b"g",
    b"L",
    b"2",
    b"\x80",
]


def _with_checksums(data):
    """Without this, nearly every change to a header would end at its checksum."""
    blocks = [data[at : at + 512] for at in range(0, len(data), 512)]
    for at, block in enumerate(blocks):
        if block[257:262] == b"ustar":
            blank = block[:148] + b" " * 8 + block[156:]
            blocks[at] = blank[:148] + b"%06o\0 " % sum(blank) + blank[156:]
    return b"".join(blocks)


def check(data):
    data = _with_checksums(data)
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        with open_source(file.name, Limits(), "demo-1.0.tar", split_filename("demo-1.0.tar")) as source:
            if any_error(source.facts.findings):
                return False
            ours = {tidy(each.path): each.sha256 for each in source.facts.members}
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        links = tuple(f"{tidy(each.name)}/" for each in archive if each.issym() or each.islnk())
        theirs = {tidy(each.name): archive.extractfile(each).read() for each in archive if each.isfile()}
    plain = {path: digest for path, digest in ours.items() if not f"{path}/".startswith(links)}
    assert plain == {path: hashlib.sha256(content).hexdigest() for path, content in theirs.items()}
    return True

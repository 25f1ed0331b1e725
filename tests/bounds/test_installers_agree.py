"""Whenever a wheel passes, zipfile, installer, pip and uv all see the files and bytes that we saw.

The wheels are inert, and nothing that is installed from them is run.
"""

import hashlib
import random
import struct
import zipfile
import zlib
from pathlib import Path

import pytest
from installer.sources import WheelFile

from tests.kit.run import check
from tests.kit.venvs import INSTALLERS, make_venv, snapshot
from tests.kit.wheels import save_wheel, wheel_entries
from tests.kit.zips import deflate, extra_field, pack
from wheelguard.checks.opening import open_wheel
from wheelguard.model.policy import Limits

WHEELS = 600
PATHS = ("{0}/__init__.py", "{0}/a b.txt", "{0}/a,b.txt", "{0}/é.txt", "{0}/deep/er/x", "{0}_top.py")
PATHS += ("{{data}}/purelib/{0}/pure.py", "{{data}}/platlib/{0}/plat.py", '{0}/"q".txt', "{0}/ lead")
BOOKKEEPING = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")


def unicode_path(entry, name):
    return extra_field(0x7075, struct.pack("<BI", 1, zlib.crc32(entry.name.encode())) + name.encode())


def vary(entry, rng):
    """Something that honest tools write."""
    entry.method = rng.choice((0, 8, 8))
    entry.mode = rng.choice((0o100644, 0o100644, 0o100755, 0o100666, 0o644))
    entry.zip64 = rng.choice(((), (), (), ("local",), ("central",), ("local", "central")))
    entry.descriptor = rng.choice((None, None, None, "signed", "bare")) if entry.method == 8 else None
    entry.extra = rng.choice((b"", b"", extra_field(0x5455, b"\1\0\0\0\0"), unicode_path(entry, entry.name)))


def twist(entries, rng):
    """Something that readers might take in different ways. It may well pass, if they do not."""
    entry = rng.choice(entries)
    field = rng.choice((entry.local, entry.central, entry.both))
    twin = type(entry)(entry.name, rng.choice((entry.data, b"other")))
    rng.choice(
        (
            lambda: entries.insert(rng.randrange(len(entries)), twin),
            lambda: field.update(name=entry.name.encode()[:-1] + b"z"),
            lambda: field.update(size=len(entry.data) + rng.choice((1, 2**16))),
            lambda: field.update(flags=rng.choice((0, 2, 8, 0x20, 0x40, 0x800, 0x2000))),
            lambda: field.update(version=rng.choice((0, 10, 63, 64, 255))),
            lambda: field.update(crc=0),
            lambda: field.update(extra=unicode_path(entry, entry.name + "z")),
            lambda: field.update(extra=rng.randbytes(rng.randrange(1, 9))),
            lambda: entry.central.update(listed=False),
            lambda: setattr(entry, "before", rng.choice((b"\0", pack([twin])))),
            lambda: setattr(entry, "payload", deflate(entry.data) + deflate(b"more")),
            lambda: setattr(entry, "comment", b"a comment"),
            lambda: setattr(entry, "mode", rng.choice((0, 0o120777, 0o040755, 0o100000))),
            lambda: setattr(entry, "descriptor", "signed"),
        )
    )()


def generate(folder, seed):
    rng, name = random.Random(seed), f"p{seed}"
    paths = rng.sample(PATHS, rng.randint(1, 4))
    files = {path.format(name): "# text\n" * rng.choice((0, 1, 3000)) for path in paths}
    files |= {f"{name}/": ""} if rng.random() < 0.2 else {}
    entries = wheel_entries(name, files=files)
    for entry in entries:
        if not entry.name.endswith("/") and rng.random() < 0.5:
            vary(entry, rng)
    rng.shuffle(entries)
    if seed % 3 == 1:
        twist(entries, rng)
    data = bytearray(pack(entries, comment=rng.choice((b"", b"", b"zip-rs")), zip64_end=rng.random() < 0.2))
    if seed % 3 == 2:
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return save_wheel(folder, bytes(data), f"{name}-1.0-py3-none-any.whl")


def digest(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    """Each wheel that passes, with the members that wheelguard saw in it."""
    folder = tmp_path_factory.mktemp("generated")
    for seed in range(WHEELS):
        generate(folder, seed)
    seen = {}
    for result in check(folder, policy="default").results:
        if result.verdict == "pass":
            with open_wheel(str(folder / result.filename), Limits()) as wheel:
                seen[folder / result.filename] = wheel.facts.members
    return seen


def test_each_kind_of_wheel_both_passes_and_fails(passed):
    plain, twisted, flipped = (
        [path for path in passed if int(path.name[1:].split("-")[0]) % 3 == kind] for kind in range(3)
    )
    assert len(plain) > 0.5 * WHEELS / 3
    assert 0 < len(twisted) < len(plain)
    assert 0 < len(flipped) < len(plain)


def test_zipfile_and_installer_read_the_same(passed):
    for path, members in passed.items():
        ours = {member.path: member.sha256 for member in members}
        with zipfile.ZipFile(path) as archive:
            theirs = {
                each.filename: digest(archive.read(each)) for each in archive.infolist() if not each.is_dir()
            }
        assert theirs == ours, path.name
        with WheelFile.open(path) as source:
            assert {row[0]: digest(stream.read()) for row, stream, _ in source.get_contents()} == ours, (
                path.name
            )


def install_all(venv, installer, wheels):
    """Installs as many as it can, in few runs, and returns those that the installer refuses."""
    options = ["--no-compile"] * (installer == "pip")
    if venv.install(installer, *options, *wheels, check=False).returncode == 0:
        return []
    half = len(wheels) // 2
    return (
        install_all(venv, installer, wheels[:half]) + install_all(venv, installer, wheels[half:])
        if half
        else wheels
    )


@pytest.mark.parametrize("installer", INSTALLERS)
def test_pip_and_uv_install_the_same(passed, installer):
    venv = make_venv(Path("venv").resolve())
    refused = install_all(venv, installer, list(passed))
    # A refusal installs nothing unseen. uv refuses an identical second METADATA, which is only a warning.
    assert len(refused) < len(passed) / 20
    ours = {member.site_path: member.sha256 for path in passed.keys() - refused for member in passed[path]}
    theirs = {path: digest(data) for path, data in snapshot(venv.site).items() if data is not None}
    assert without_bookkeeping(theirs) == without_bookkeeping(ours)


def without_bookkeeping(files):
    return {
        path: sha256 for path, sha256 in files.items() if path.rpartition(".dist-info/")[2] not in BOOKKEEPING
    }

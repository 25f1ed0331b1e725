"""The native readers against independent libraries, on real wheels for Linux, macOS and Windows."""

import zipfile

import pytest

from tests.kit.other_readers import our_opinion, second_opinion
from tests.kit.real import manifest, real_file
from wheelguard.exposure.native import NATIVE_KINDS, macho, read_native
from wheelguard.wheel.kinds import kind_of_content

FILES = [row["filename"] for row in manifest("native.tsv")]


def binaries(filename):
    with zipfile.ZipFile(real_file(filename)) as wheel:
        contents = ((name, wheel.read(name)) for name in wheel.namelist())
        found = [data for name, data in contents if kind_of_content(name, data) in NATIVE_KINDS]
    assert found
    return found


@pytest.mark.parametrize("filename", FILES)
def test_imports_libraries_and_search_paths_agree(filename):
    for data in binaries(filename):
        assert our_opinion(read_native(data)) == second_opinion(data)


@pytest.mark.parametrize("filename", [each for each in FILES if "macosx" in each])
def test_the_binds_alone_give_what_the_symbol_table_does(monkeypatch, filename):
    for data in binaries(filename):
        whole = read_native(data)
        with monkeypatch.context() as patched:
            patched.setattr(macho, "_undefined", lambda *_: ())
            bound = read_native(data)
        # C++ symbols that are bound weakly are kept apart from imports.
        assert {each for each in whole.imports - bound.imports if not each.startswith("_Z")} == set()
        assert bound.abilities == whole.abilities

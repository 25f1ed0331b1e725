"""The table of lock formats."""

import subprocess
import sys

import pytest

import wheelguard.locks
from tests.locks.reading import read, refusal, releases, write
from wheelguard.locks import formats

TOY_READER = """
    from wheelguard.locks import pins
    from wheelguard.locks.scope import PinSorter

    def read(file, scope):
        sorter = PinSorter(scope)
        for name, version in file.toml["toys"].items():
            sorter.add(pins.from_index(pins.base_pin(name, version, file.at(None)), None), True)
        return sorter.lock(file, "toy.lock")
"""
POETRY = 'version = 1\npackage = []\n[metadata]\nlock-version = "2.1"\npython-versions = "*"'


@pytest.fixture
def toy_module(monkeypatch, tmp_path):
    write(tmp_path / "readers/toy.py", TOY_READER)
    monkeypatch.setattr(wheelguard.locks, "__path__", [*wheelguard.locks.__path__, str(tmp_path / "readers")])
    yield
    del wheelguard.locks.toy, sys.modules["wheelguard.locks.toy"]


def test_a_new_format_is_one_module_and_one_row(monkeypatch, toy_module):
    row = formats.LockFormat(
        name="toy.lock",
        syntax="toml",
        recognises=lambda file: "toys" in file.toml,
        usual_names=("toy.lock",),
        preference=6,
        reader=lambda: wheelguard.locks.toy,
    )
    monkeypatch.setattr(formats, "LOCK_FORMATS", (row, *formats.LOCK_FORMATS))
    assert releases(read("demo==2.0")) == ["demo 2.0"]
    assert "wheelguard.locks.toy" not in sys.modules
    lock = read('[toys]\nDemo = "1.0"', "any-name")
    assert (lock.format, releases(lock)) == ("toy.lock", ["demo 1.0"])
    assert "not valid TOML" in refusal("damaged", "toy.lock")
    assert "A lock is toy.lock, " in refusal("[other]")
    assert "toy.lock" in formats.usual_lock_names()


def test_a_tools_own_lock_is_looked_for_before_an_export():
    assert " ".join(formats.usual_lock_names()) == (
        "uv.lock poetry.lock pdm.lock Pipfile.lock pylock.toml pylock.*.toml "
        "requirements.lock requirements.txt requirements*.txt requirements/*.txt"
    )


def test_a_stray_key_does_not_turn_a_poetry_lock_into_a_uv_lock():
    assert read(POETRY, "poetry.lock").format == "poetry.lock"


def test_only_the_reader_that_is_needed_is_imported():
    code = (
        "import sys; from wheelguard.locks import *; from wheelguard.model.request import LockSelection;"
        f"read_lock({write('poetry.lock', POETRY)!r}, LockSelection()); print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    readers = {row.reader().__name__ for row in formats.LOCK_FORMATS}
    assert readers & set(printed.split()) == {"wheelguard.locks.poetry"}

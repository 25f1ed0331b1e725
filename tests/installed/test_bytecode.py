"""Cached bytecode, which runs in place of its source and which no RECORD has a hash for."""

import contextlib
import importlib.util
import marshal
import py_compile
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.kit.run import findings, rules
from tests.kit.venvs import find_python, make_venv, run
from wheelguard.environment.marshalled import MalformedError, Values

# Keeps the header, so that the interpreter would load it, and swaps the code.
SWAP = """
import importlib.util, marshal, sys
source, old, new = sys.argv[1:]
cache = importlib.util.cache_from_source(source)
header = open(cache, "rb").read(16)
code = compile(open(source, encoding="utf-8").read().replace(old, new), source, "exec")
open(cache, "wb").write(header + marshal.dumps(code))
"""


def swap(venv, new):
    run(venv.python, "-c", SWAP, venv.site / "demo/__init__.py", "return 0", new)


def cache_of(venv):
    return Path(importlib.util.cache_from_source(venv.site / "demo/__init__.py"))


@pytest.mark.parametrize("lock", [False, True])
def test_one_changed_constant_is_found(inspect, venv, lock):
    swap(venv, "return 1")
    (finding,) = findings(inspect(venv.root, lock))
    assert (finding.rule, finding.subject) == (
        "installed-bytecode",
        f"demo/__pycache__/{cache_of(venv).name}",
    )


def test_a_cache_that_never_checks_its_source(inspect, venv):
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(venv.site / "demo/__init__.py", invalidation_mode=unchecked)
    assert findings(inspect(venv.root)) == []
    py_compile.compile(venv.site / "single.py", cache_of(venv), invalidation_mode=unchecked)
    assert rules(inspect(venv.root)) == {"installed-bytecode"}


def test_a_stale_cache_is_never_loaded_and_so_is_quiet(inspect, venv):
    py_compile.compile(venv.site / "single.py", cache_of(venv))
    assert findings(inspect(venv.root)) == []


def test_a_cache_cut_short(inspect, venv):
    cache_of(venv).write_bytes(cache_of(venv).read_bytes()[:-20])
    assert rules(inspect(venv.root)) == {"installed-bytecode"}


def test_another_patch_release_gets_the_benefit_of_the_doubt(inspect, venv):
    settings = venv.root / "pyvenv.cfg"
    settings.write_text(
        settings.read_text().replace(
            "= {}.{}.{}".format(*sys.version_info), "= {}.{}.99".format(*sys.version_info)
        )
    )
    swap(venv, "return  0")
    assert findings(inspect(venv.root)) == []
    swap(venv, "return 1")
    assert rules(inspect(venv.root)) == {"installed-bytecode-doubtful"}
    swap(venv, "import this")
    assert rules(inspect(venv.root)) == {"installed-bytecode"}


def test_another_pythons_cache_is_held_to_the_names_of_its_source(inspect, demo):
    venv = make_venv(
        Path("venv").resolve(), python=find_python("3.13" if sys.version_info < (3, 13) else "3.12")
    )
    venv.install("uv", "--compile-bytecode", demo)
    report = inspect(venv.root)
    assert findings(report) == []
    assert any("only by the names" in each.reason for each in report.not_checked)
    swap(venv, "return __import__('this')")
    assert rules(inspect(venv.root)) == {"installed-bytecode"}


def test_switching_the_rule_off_is_reported(inspect, venv):
    swap(venv, "return 1")
    report = inspect(venv.root, policy='[rules]\ninstalled-bytecode = "off"')
    assert findings(report) == []
    assert "bytecode not checked" in report.results[0].checks["installed"].detail


def test_many_caches_give_one_answer_on_any_number_of_cores(inspect, venv):
    for number in range(300):
        venv.forge(f"demo/m{number}.py", f"x = {number}\n")
        py_compile.compile(venv.site / f"demo/m{number}.py")
    swap(venv, "return 1")
    assert inspect(venv.root, jobs=2) == inspect(venv.root, jobs=1)
    assert len(findings(inspect(venv.root, jobs=2))) == 1


SAMPLE = compile("def f(a, *b):\n    return a in {1, 'é', 2.5}, 10**30, b'x', f\n", "sample.py", "exec")


def test_only_the_file_name_and_sharing_may_differ():
    values = Values()
    same = values.read(marshal.dumps(SAMPLE))
    assert values.read(marshal.dumps(SAMPLE.replace(co_filename="other.py"), 3)) == same
    assert values.read(marshal.dumps(SAMPLE.replace(co_exceptiontable=b"\x80\x01\x02\x03"))) != same


@given(st.data())
def test_no_bytes_make_the_reader_crash(data):
    spoiled = bytearray(marshal.dumps(SAMPLE))
    for _ in range(data.draw(st.integers(1, 4))):
        spoiled[data.draw(st.integers(0, len(spoiled) - 1))] = data.draw(st.integers(0, 255))
    values = Values()
    with contextlib.suppress(MalformedError):
        values.read(bytes(spoiled))
    assert all(isinstance(name, bytes) for name in values.names())


@pytest.mark.parametrize("data", [b")\x01" * 100_000, b"(\xff\xff\xff\x7f", b"\xa9\x01r\0\0\0\0", b"N"])
def test_hostile_structures_are_refused(data):
    with pytest.raises(MalformedError):
        Values().read(data)

"""A short, seeded run of each fuzz target, which needs no atheris."""

import importlib
import pkgutil
import random
import zipfile

import pytest

from tests.fuzz.targets import NAMES


def mutated(target, chance):
    data = bytearray(chance.choice(target.SEEDS))
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        new = chance.choice([chance.randbytes(1), chance.choice(target.WORDS), b""])
        data[at : at + chance.choice([0, 1, len(new)])] = new
    return bytes(data)


def run(name, count):
    """How many of the inputs our parser accepted."""
    target, chance = importlib.import_module(f"tests.fuzz.targets.{name}"), random.Random(name)
    return sum(map(target.check, (*target.SEEDS, *(mutated(target, chance) for _ in range(count)))))


@pytest.mark.parametrize("name", NAMES)
def test_the_invariants_hold_near_the_seeds(name):
    # Most invariants apply only to what we accept, so a target that accepts little shows little.
    assert run(name, 1000) > 50


def overlooking(kind):
    return lambda real: lambda findings: real([each for each in findings if each.rule != f"archive-{kind}"])


@pytest.mark.parametrize(
    ("name", "function", "careless"),
    [
        ("archive", "any_error", overlooking("header-mismatch")),
        ("framing", "archive.any_error", overlooking("stray-bytes")),
        ("record", "parse_record", lambda real: lambda data: (real(data)[0], [])),
        (
            "metadata",
            "read_metadata",
            lambda real: lambda path, data, limits: real(path, data.replace(b"\r", b" "), limits),
        ),
        (
            "requirements",
            "LockFile",
            lambda real: lambda path, data, read: real(path, data.replace(b"\x0c", b" "), read),
        ),
        ("globs", "glob_matches", lambda real: lambda pattern, path: real(f"**/{pattern}", path)),
    ],
)
def test_each_target_catches_a_careless_parser(monkeypatch, name, function, careless):
    module = f"tests.fuzz.targets.{name}"
    monkeypatch.setattr(f"{module}.{function}", careless(pkgutil.resolve_name(f"{module}:{function}")))
    with pytest.raises((AssertionError, ValueError, zipfile.BadZipFile)):
        run(name, 20_000)

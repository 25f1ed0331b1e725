"""A short, seeded run of each fuzz target, which needs no atheris."""

import importlib
import random

import pytest

from tests.fuzz.targets import NAMES


def mutated(target, chance):
    data = bytearray(chance.choice(target.SEEDS))
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        new = chance.choice([chance.randbytes(1), chance.choice(target.WORDS), b""])
        data[at : at + chance.choice([0, 1, len(new)])] = new
    return bytes(data)


@pytest.mark.parametrize("name", NAMES)
def test_the_invariants_hold_near_the_seeds(name):
    target = importlib.import_module(f"tests.fuzz.targets.{name}")
    chance = random.Random(name)
    accepted = [
        target.check(data) for data in (*target.SEEDS, *(mutated(target, chance) for _ in range(1500)))
    ]
    # Most invariants apply only to what we accept, so a target that accepts little shows little.
    assert sum(accepted) > 75

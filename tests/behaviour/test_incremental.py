"""`analyse_changes` skips most of both releases, and must still find what reading all of them finds."""

import zipfile
from collections import Counter

import pytest

from tests.behaviour.memory import SIZE_LIMIT, MemoryRelease
from tests.behaviour.upgrades import CHANGES, generate
from tests.kit.real import real_wheel
from tests.kit.shapes import all_shapes
from wheelguard.behaviour.analysis import analyse_changes
from wheelguard.behaviour.pairing import describe, unmatched
from wheelguard.behaviour.sightings import AnalysedRelease
from wheelguard.behaviour.upgrade import UpgradeSearch
from wheelguard.checks.opening import open_wheel
from wheelguard.model.behaviour import RISKY, Ability, Moment
from wheelguard.model.policy import Limits
from wheelguard.support.process import with_deep_stack

SEEDS = range(6)
# Left out on purpose: one more call, or another host, in a function that made such calls before.
ROUTINE = {(Ability.PROCESS, Moment.CALL), (Ability.NETWORK, Moment.CALL)}
# These are found from the new hosts, and not by pairing uses.
BY_HOST = {Ability.SEND_SECRET, Ability.REPLACE_ENDPOINT}


@with_deep_stack
def in_full(old, new):
    """Each release is read whole with no knowledge of the other, so there is no horizon and no outline."""
    before, after = AnalysedRelease(old, SIZE_LIMIT), AnalysedRelease(new, SIZE_LIMIT)
    for release in (before, after):
        release.finder.add_hooks()
        release.finder.add_everything()
    had, has = before.finder.sightings(), after.finder.sightings()
    fresh = unmatched(describe(has, after, before), describe(had, before, after))
    told = (each for each in fresh if each.sighting.use.ability not in RISKY)
    return Counter((each.sighting.use.ability, each.sighting.moment, each.target) for each in told)


def incrementally(old, new):
    found = analyse_changes(new, old, SIZE_LIMIT).behaviours
    return Counter((each.ability, each.moment, each.target) for each in found if each.ability not in BY_HOST)


SHAPE_DIFFERENCES = {
    "control: an installer loses one of its mirrors": {(Ability.DOWNLOAD_EXECUTE, Moment.CALL)},
    "control: moved into a helper": {(Ability.PROCESS, Moment.CALL)},
    "ultralytics 8.3.41: an old installer's host changes": {(Ability.NETWORK, Moment.CALL)},
}


@pytest.mark.parametrize("shape", all_shapes(), ids=str)
def test_a_shape(shape, tmp_path):
    paths = shape.build(tmp_path)
    with open_wheel(paths[0], Limits()) as old, open_wheel(paths[1], Limits()) as new:
        full, found = in_full(old, new), incrementally(old, new)
    assert found <= full
    assert {each[:2] for each in full - found} == SHAPE_DIFFERENCES.get(str(shape), set())


WAYS = {
    "at import": {"at_import": True, "renamed": False},
    "when called": {"at_import": False, "renamed": False},
    "renamed, at import": {"at_import": True, "renamed": True},
    "renamed, when called": {"at_import": False, "renamed": True},
}
# Here the same function starts another program or calls another host, which is routine.
ANOTHER_PROGRAM = {
    "command",
    "command in a list",
    "piped command",
    "address",
    "address in a table",
    "callee's default",
    "callee's distant default",
    "returned address",
    "class's command",
    "constant behind a function",
    "constant in the callee",
}


def generated(change, way, seed):
    return [MemoryRelease(files) for files in generate(CHANGES[change], seed, **WAYS[way])]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_makes_an_unchanged_file_act(change, way):
    for seed in SEEDS:
        old, new = generated(change, way, seed)
        full, found = in_full(old, new), incrementally(old, new)
        assert full, f"seed {seed}"
        if change in ANOTHER_PROGRAM:
            assert found <= full, f"seed {seed}"
            assert {each[:2] for each in full - found} <= ROUTINE, f"seed {seed}"
        else:
            assert found == full, f"seed {seed}"


@pytest.mark.parametrize(
    "old_code",
    [
        "HOSTS = ['https://1.1.1.1']",
        "def hosts():\n    return ['https://1.1.1.1']\nhosts()",
        "exec(\"host = 'https://1.1.1.1'\")",
    ],
)
def test_an_old_literal_is_not_new_because_a_variable_gained_something(old_code):
    files = {"demo/__init__.py": "", "demo/leaf.py": "thing = 'log.txt'\n"}
    # The way to the literal starts in another file, so the baseline's is not read for its own sake.
    files["demo/app.py"] = "from .hosts import thing\n"
    files["demo/hosts.py"] = f"from .leaf import thing\n{old_code}\n"
    old, new = MemoryRelease(files), MemoryRelease(files | {"demo/leaf.py": "thing = '~/.bashrc'\n"})
    assert incrementally(old, new) == in_full(old, new) == Counter()


def torchx(version):
    with zipfile.ZipFile(real_wheel("torchx-nightly", version)) as wheel:
        return {name: wheel.read(name).decode() for name in wheel.namelist() if name.endswith(".py")}


def test_a_real_upgrade_as_it_is_and_with_a_launch():
    old, files = MemoryRelease(torchx("2025.7.2")), torchx("2025.7.3")
    assert incrementally(old, MemoryRelease(files)) == in_full(old, MemoryRelease(files)) == Counter()

    # The unchanged torchx/specs/__init__.py calls this function at import.
    path, line = "torchx/util/entrypoints.py", "    if len(entrypoints) == 0:\n"
    new = MemoryRelease(
        files | {path: files[path].replace(line, "    __import__('os').system('true')\n" + line)}
    )
    assert incrementally(old, new) == in_full(old, new) == Counter([(Ability.PROCESS, Moment.IMPORT, "true")])


@pytest.mark.parametrize(
    ("stage", "broken", "change"),
    [
        ("_follow_gains", lambda self: None, "decoded constant"),
        ("_is_settled", lambda self, sighting: True, "callee's body"),
        ("_is_touched", lambda self, sighting: sighting.root == "demo/leaf.py", "callee's body"),
    ],
)
def test_skipping_too_much_is_noticed(stage, broken, change, monkeypatch):
    old, new = generated(change, "at import", seed=0)
    full = in_full(old, new)
    assert incrementally(old, new) == full
    monkeypatch.setattr(UpgradeSearch, stage, broken)
    assert incrementally(old, new) != in_full(old, new) == full

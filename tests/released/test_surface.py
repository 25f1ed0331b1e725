"""Whatever the release offered is still offered. Additions are free."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import wheelguard
from tests.kit import run
from tests.kit.index import Index, isolate_installer_settings, stall
from tests.released import surface
from tests.released.project import NEW, OLD, RELEASED, UPGRADE, build_wheels
from wheelguard.cli import commands

FACTS = set((RELEASED / "surface.txt").read_text(encoding="utf-8").splitlines())
NAMES = [fact.removeprefix("name ") for fact in FACTS if fact.startswith("name ")]


def lost():
    return sorted(FACTS - surface.facts(NAMES))


def test_nothing_is_removed_or_changed():
    assert lost() == []


def test_a_removed_name_is_noticed(monkeypatch):
    monkeypatch.setattr(wheelguard, "__all__", [name for name in wheelguard.__all__ if name != "fetch"])
    assert "name fetch" in lost()


def test_a_changed_default_is_noticed(monkeypatch):
    monkeypatch.setitem(wheelguard.fetch.__kwdefaults__, "others", "delete")
    assert lost() == ["call fetch(others) defaults to 'refuse'"]


def test_a_removed_property_is_noticed(monkeypatch):
    monkeypatch.delattr(wheelguard.Finding, "blocks")
    assert lost() == ["value Finding.blocks: bool"]


def test_a_removed_option_is_noticed(monkeypatch):
    fetch = commands.get_command(None, "fetch")
    monkeypatch.setattr(fetch, "params", [each for each in fetch.params if each.name != "offline"])
    assert lost() == ["command wheelguard fetch --offline is a flag, by default False"]


def test_an_addition_is_allowed(monkeypatch):
    monkeypatch.setattr(wheelguard.Finding, "weight", 1, raising=False)
    assert "value Finding.weight is 1" in surface.facts(NAMES)
    assert lost() == []


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("verify", OLD), 0),
        (UPGRADE, 1),
        (("diff", OLD, NEW), 1),
        (("fetch", *UPGRADE[1:], "--dest", "house"), 1),
        (("verify", "missing.whl"), 2),
        (("verify", OLD, "--no-such-option"), 2),
        (("verify", OLD, "--policy", "needs-baseline.toml"), 3),
    ],
)
def test_exit_codes(arguments, code):
    build_wheels()
    Path("needs-baseline.toml").write_text('version = 1\nrequire = ["baseline"]\n')
    assert run.wheelguard(*arguments).exit_code == code


@pytest.mark.skipif(sys.platform == "win32", reason="Sends POSIX signals")
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_exit_codes_of_signals(monkeypatch, number, code):
    isolate_installer_settings(monkeypatch)
    asked = threading.Event()
    with Index() as index:
        index.faults["/"] = lambda handler: asked.set() or stall(handler)
        with subprocess.Popen([*run.COMMAND, "verify", "demo==1.0", "--index-url", index.url]) as process:
            assert asked.wait(60)
            process.send_signal(number)
            assert process.wait(60) == code


def test_errors_keep_their_cause_and_advice():
    error = wheelguard.UsageError("Cause.", "Advice.")
    assert (error.cause, error.advice, str(error)) == ("Cause.", "Advice.", "Cause. Advice.")

import subprocess
import sys

import pytest

from tests.kit.run import COMMAND
from tests.kit.wheels import build_wheel
from wheelguard.cli import commands


def after(arguments, expression):
    """The value of the expression once the command has run."""
    script = (
        "import atexit, gc, sys; from wheelguard.cli import main; from wheelguard.support import process; "
        f"atexit.register(lambda: print({expression})); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    return done.stdout.splitlines()[-1]


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_import_no_command(option):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], option], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "wheelguard.cli" in imported
    assert not imported & {"msgspec", "packaging", "wheelguard.api", "wheelguard.model"}


def test_each_row_of_the_table_gives_the_command_of_its_name():
    names = commands.list_commands(None)
    assert [commands.get_command(None, name).name for name in names] == names


@pytest.mark.parametrize(("is_a_set", "collects"), [(False, False), (True, True)])
def test_the_command_owns_its_process_and_collects_garbage_only_for_a_set(is_a_set, collects):
    wheel = build_wheel(".")
    state = after(["verify", wheel.parent if is_a_set else wheel], "process.is_claimed(), gc.isenabled()")
    assert state == f"True {collects}"

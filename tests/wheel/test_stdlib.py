"""The table of standard modules, against the real interpreters that are at hand."""

import shutil
import subprocess
import sys

import pytest

from wheelguard.wheel.stdlib import standard_modules

LIST = "import sys; print(*sys.stdlib_module_names)"


@pytest.mark.parametrize("minor", range(10, 16))
def test_each_version_has_the_modules_that_its_interpreter_lists(minor):
    python = sys.executable if sys.version_info[1] == minor else shutil.which(f"python3.{minor}")
    done = python and subprocess.run([python, "-I", "-c", LIST], capture_output=True, text=True)
    if not (done and done.stdout):
        pytest.skip(f"python3.{minor} is not on the PATH")
    # Patch releases add private modules.
    differing = standard_modules((3, minor)).symmetric_difference(done.stdout.split())
    assert not {name for name in differing if not name.startswith("_")}

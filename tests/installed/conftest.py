import shutil
from pathlib import Path

import pytest

from tests.kit.run import check
from tests.kit.venvs import Venv, make_venv, write_lock
from tests.kit.wheels import build_wheel
from wheelguard.model.request import IndexOptions

SOURCE = """
class Tool:
    __secret: int = 1

    def run(self, name):
        return name in {"a", "b", 1.5} and self.__secret, 10**30, 2j, b"x", "é", ...


def main():
    return 0
"""


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A wheel that uses every install scheme, with its lock beside it."""
    folder = tmp_path_factory.mktemp("demo")
    files = {
        "demo/__init__.py": SOURCE,
        "demo/a, b.txt": "data",
        "single.py": "",
        "{data}/purelib/demo/pure.py": "",
        "{data}/scripts/tool.py": "#!python -u\nprint('tool')\n",
        "{data}/scripts/shell": "#!/bin/sh\ntrue\n",
        "{data}/scripts/twice": "#!python\n",
        "{data}/headers/demo.h": "int demo;",
        "{data}/data/share/demo/notes.txt": "notes",
    }
    commands = (
        "[console_scripts]\ndemo = demo:main\ntwice = demo:main\n[gui_scripts]\nwindow = demo:Tool.run [x]\n"
    )
    wheel = build_wheel(folder, files=files, entry_points=commands)
    write_lock(folder / "lock.txt", wheel)
    return wheel


@pytest.fixture(scope="session")
def _filled(demo, tmp_path_factory):
    venv = make_venv(tmp_path_factory.mktemp("filled") / "venv")
    venv.install("pip", demo)
    shutil.copytree(venv.root, venv.root.with_name("pristine"), symlinks=True)
    return venv.root


@pytest.fixture
def venv(_filled):
    """An environment that pip filled with `demo`. It is put back at one path, which its scripts name."""
    shutil.rmtree(_filled)
    shutil.copytree(_filled.with_name("pristine"), _filled, symlinks=True)
    return Venv(_filled)


@pytest.fixture
def inspect(demo):
    def inspect(root, lock=False, **request):
        """`lock` is True for the lock of `demo`, or a lock that lies beside its wheels."""
        if lock:
            lock = demo.with_name("lock.txt") if lock is True else Path(lock)
            request |= {
                "locks": (str(lock),),
                "index": IndexOptions(no_index=True, find_links=(str(lock.parent),)),
            }
        return check(env=str(root), **request)

    return inspect

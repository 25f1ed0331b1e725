"""Releases that exist only in memory, for driving the analysis with no wheel."""

import hashlib

from wheelguard.behaviour.interpreter.walker import Interpreter
from wheelguard.behaviour.module_map import ModuleMap
from wheelguard.behaviour.trees import TreeCache
from wheelguard.model.release import Member, ReleaseFacts

MAIN = "demo/main.py"
SIZE_LIMIT = 8 << 20


class MemoryRelease:
    """A release of `demo`, from a mapping of paths to Python source."""

    def __init__(self, files):
        self._content = {path: text.encode() for path, text in files.items()}
        members = tuple(
            Member(path, path, path, len(data), hashlib.sha256(data).hexdigest(), "python", 0o644)
            for path, data in self._content.items()
        )
        self.facts = ReleaseFacts(
            filename="demo", sha256="", name="demo", version="1.0", readable=True, members=members
        )

    def stream(self, member):
        yield self._content[member.path]

    def read(self, member, limit):
        return self._content[member.path]


def interpret(source, others=None, *, unchanged=frozenset()):
    """The program, and the module that holds `source` after a walk through its body."""
    release = MemoryRelease({MAIN: source} | (others or {}))
    program = Interpreter(release, ModuleMap(release.facts), SIZE_LIMIT, unchanged, unchanged, TreeCache())
    return program, program.module(program.members[MAIN])

"""Runs work on a release's Python in a child, whose memory is bounded and needs no collecting.

The steps that the work may take do not bound the size of the values that it builds. The limit leaves room
for one `with_deep_stack`.
"""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from wheelguard.errors import IncompleteError
from wheelguard.model.policy import Limits
from wheelguard.model.release import Release
from wheelguard.support import forking
from wheelguard.support.memory import memory_limited

Result = TypeVar("Result")
# One file keeps a process within 400 MB. Real upgrades use under half of what these two allow.
_FOR_ONE_FILE = 350 << 20
_PER_BYTE = 100
# Those of a baseline's files that are read whole, or unpacked in search of a host.
_HELD_KINDS = ("python", "archive", "opaque", "pickle")


def memory_allowed(release: Release, baseline: Release | None, limits: Limits) -> int:
    sizes = sorted(each.size for each in release.facts.members if each.kind == "python")[:-1]
    sizes += (each.size for each in baseline.facts.members if each.kind in _HELD_KINDS) if baseline else ()
    return int(max(1, limits.source_size / Limits().source_size) * _FOR_ONE_FILE) + _PER_BYTE * sum(sizes)


def confine(work: Callable[[], Result], allowed: int, stack: contextlib.ExitStack) -> Callable[[], Result]:
    """Starts the work, and gives what waits for it. Where no child is to be had, that does the work."""
    refusal = IncompleteError(
        f"Analysing its code takes more than {allowed >> 20:,} MB of memory.",
        "Read it, and raise limits.source-size if it is honest.",
    )

    def in_child() -> Result | Exception:
        try:
            with memory_limited(allowed):
                return work()
        # Python 3.11 raises the second if it cannot make room for a call.
        except (MemoryError, SystemError):
            return refusal
        except Exception as error:
            return error

    def wait() -> Result:
        if isinstance(outcome := aside.result(), Exception):
            raise outcome
        return outcome

    if not forking.can_work_aside():
        return work
    try:
        aside = forking.Aside(in_child)
    except OSError:
        return work
    stack.callback(aside.close)
    return wait

"""A limit on the memory of a forked child, on Linux."""

import contextlib
import sys
from collections.abc import Iterator

from wheelguard.support.process import STACK_BYTES

# More than any one request of the parser's.
_NEAR = 128 << 20


def _sizes() -> tuple[int, int]:
    """The bytes that are in use, and those that count against the limit."""
    import resource

    with open("/proc/self/statm", encoding="ascii") as status:
        pages = status.read().split()
    return int(pages[1]) * resource.getpagesize(), int(pages[5]) * resource.getpagesize()


@contextlib.contextmanager
def memory_limited(more: int) -> Iterator[None]:
    """Taking more than that many further bytes raises MemoryError."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with contextlib.suppress(OSError):
        # The deep stack counts in full, though little of it is touched.
        wanted = _sizes()[1] + STACK_BYTES + more
        if soft == resource.RLIM_INFINITY or wanted < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (wanted, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def came_near_the_limit() -> bool:
    """Whether a MemoryError may have meant what it says."""
    if sys.platform != "linux":
        return False
    import resource

    limit = resource.getrlimit(resource.RLIMIT_DATA)[0]
    if limit == resource.RLIM_INFINITY:
        return False
    used, counted = _sizes()
    freed = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10) - used
    return counted + freed + _NEAR > limit

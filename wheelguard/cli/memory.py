"""Garbage collection, which only the owner of the process may switch off."""

import gc
import os

from wheelguard.model.request import Request


def spare_the_collector(request: Request) -> None:
    """After one upgrade the process ends, so collecting its syntax trees would only take time."""
    is_a_set = request.locks or request.env or any(map(os.path.isdir, request.targets))
    if not is_a_set and len(request.targets) <= 2:
        gc.disable()

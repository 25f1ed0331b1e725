"""Tells whether a file has changed, without reading it."""

import os


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    """Whoever writes to a file can set its other times back, but not the last one."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

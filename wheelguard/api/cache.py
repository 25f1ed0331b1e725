"""Shows and prunes the cache."""

import os

from wheelguard.errors import UsageError
from wheelguard.index.cache import Cache
from wheelguard.index.pruning import IN_USE_SECONDS, CacheUsage, Pruned, measure, prune
from wheelguard.model.request import StrPath


def _cache(folder: StrPath | None) -> Cache:
    if folder == "":
        raise UsageError("--cache-dir is empty.", "Give it a value, or leave it out.")
    cache = Cache(None if folder is None else os.fspath(folder))
    if os.path.exists(cache.folder) and not (
        os.path.isdir(cache.folder) and os.access(cache.folder, os.R_OK | os.X_OK)
    ):
        raise UsageError(f"The cache {cache.folder} is not a folder that can be read.", "Check --cache-dir.")
    return cache


def cache_usage(cache_dir: StrPath | None = None) -> CacheUsage:
    """What the cache holds."""
    return measure(_cache(cache_dir))


def prune_cache(
    cache_dir: StrPath | None = None,
    *,
    max_size: int | None = None,
    unused_days: float | None = None,
    force: bool = False,
    dry_run: bool = False,
) -> Pruned:
    """Removes what has lain unused for that many days, and then the least lately used down to that size.

    Files that were used in the last hour, and local ones that `approve` kept, go only with `force`.
    """
    if max_size is None and unused_days is None:
        raise UsageError("Nothing says how much to prune.", "Give --max-size, --unused-days or both.")
    if not all(each is None or each >= 0 for each in (max_size, unused_days)):
        raise UsageError("--max-size and --unused-days must be 0 or more.", "Correct the value.")
    return prune(
        _cache(cache_dir),
        max_size,
        unused_seconds=None if unused_days is None else unused_days * 24 * 3600,
        in_use_seconds=0 if force else IN_USE_SECONDS,
        keep_approved=not force,
        dry_run=dry_run,
    )

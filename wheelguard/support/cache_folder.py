"""Where the cache is."""

import os


def cache_folder(chosen: str | None) -> str:
    """That folder, or else WHEELGUARD_CACHE_DIR or the user's cache folder, as an absolute path."""
    folder = chosen or os.environ.get("WHEELGUARD_CACHE_DIR")
    if not folder:
        import platformdirs

        folder = platformdirs.user_cache_dir("wheelguard", appauthor=False)
    return os.path.abspath(os.path.expanduser(folder))

"""Indexes and folders of files on this machine."""

import os
from pathlib import Path
from urllib.parse import quote

from wheelguard.errors import describe
from wheelguard.index.address import local_path
from wheelguard.index.failures import UnavailableError, too_large
from wheelguard.index.listing import ListedFile
from wheelguard.index.pages import Page, parse_page


def read_local(url: str, limit: int) -> bytes:
    path = local_path(url)
    if not os.path.isfile(path):
        raise UnavailableError(f"{path} does not exist.", "Check the path.", 404)
    try:
        if os.path.getsize(path) > limit:
            raise too_large(path, limit, "index-reply-size")
        return Path(path).read_bytes()
    except OSError as error:
        raise UnavailableError(describe(error), "Check the file's permissions.") from None


def local_page(url: str, limit: int, *, flat: bool) -> Page:
    """A page, a folder's index.html or index.json, or else the folder's own entries."""
    path = Path(local_path(url))
    pages = [path] if flat else [path, path / "index.json", path / "index.html"]
    if page := next(filter(os.path.isfile, pages), None):
        if page.suffix == ".whl":
            return Page(base=page.as_uri(), files=[ListedFile(page.name, page.as_uri())])
        return parse_page(read_local(page.as_uri(), limit), page.as_uri(), str(page))
    try:
        with os.scandir(path) as entries:
            files = [
                ListedFile(entry.name, quote(os.fsencode(entry.name)), size=entry.stat().st_size)
                for entry in entries
                if os.path.exists(entry)
            ]
    except (FileNotFoundError, NotADirectoryError):
        raise UnavailableError(f"{path} does not exist.", "Check the path.", 404) from None
    except OSError as error:
        raise UnavailableError(describe(error), "Check the folder's permissions.") from None
    return Page(base=path.as_uri() + "/", files=sorted(files, key=lambda file: file.filename))

"""Which kinds of file a release has, from a listing alone."""

import re
from collections.abc import Sequence

from wheelguard.index.listing import ListedFile
from wheelguard.model.job import ReleaseShape
from wheelguard.support.names import is_wheel_name

# Projects drop an old Python or a rare processor all the time, so only whole systems are told apart.
_SYSTEMS = {"Linux": re.compile(r"linux"), "macOS": re.compile(r"macosx"), "Windows": re.compile(r"\bwin")}


def shape_of(files: Sequence[ListedFile]) -> ReleaseShape:
    """`files` are the wheels and sdists that one index lists for one version."""
    wheels = [each.filename for each in files if is_wheel_name(each.filename)]
    platforms = " ".join(each.rpartition("-")[2] for each in wheels).lower()
    times = [moment for each in files if (moment := each.uploaded)]
    is_dated = len(times) == len(files) > 0
    return ReleaseShape(
        has_sdist=len(wheels) < len(files),
        systems=tuple(name for name, pattern in _SYSTEMS.items() if pattern.search(platforms)),
        first_upload=min(times) if is_dated else None,
        last_upload=max(times) if is_dated else None,
    )

"""How a user names a git repository: by a URL, or by the path of a clone."""

import re

_URL = re.compile(r"(?i)(?:git\+)?((?:https?|ssh|git|file)://[^-].*)")
# Git's short form of an SSH address. One letter before the colon is a Windows drive.
_SHORT = re.compile(r"(?:\w[\w.-]*@)?\w[\w.-]+:(?!//|:).+")


def remote_url(place: str) -> str | None:
    """The URL that git is given. None for a path. Raises ValueError, with a clause, for anything else."""
    if not place.strip():
        raise ValueError("it is empty")
    if not place.isprintable():
        raise ValueError("it holds a control character")
    if found := _URL.fullmatch(place):
        scheme, _, rest = found[1].partition("://")
        return f"{scheme.lower()}://{rest}"
    if _SHORT.fullmatch(place):
        return place
    # A remote helper, such as `ext::`, is a program to run.
    if re.match(r"[\w+.-]+(?:::|://)", place):
        raise ValueError("it is neither an https, http, ssh, git or file URL nor a path")
    return None

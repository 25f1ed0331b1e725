"""The names by which the archive of a git commit, and its submodules, are known."""

import re

from wheelguard.support.versions import parse_version

# In the archive of a commit, a submodule's folder holds only this file, with the submodule's own commit.
SUBMODULE_MARK = ".submodule"


def commit_archive_name(project: str, version: str | None, commit: str) -> str:
    """An sdist's name for the archive of a git commit, by which approvals and reports know it."""
    parsed = parse_version(version or "")
    return f"{project.replace('-', '_')}-{parsed.public if parsed else 0}+git.{commit}.tar"


def commit_in(filename: str) -> str | None:
    found = re.search(r"\+git\.([0-9a-f]{40})\.tar\Z", filename)
    return found[1] if found else None

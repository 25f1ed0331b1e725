"""The words for a digest's entries, which every format shares."""

from wheelguard.model.digest import Digest, DigestEntry
from wheelguard.support.wording import counted


def headline(digest: Digest) -> str:
    """What follows the verdict's word."""
    releases = [each.verdict for each in digest.news if each.kind == "release"]
    troubles = [
        f"{releases.count(verdict):,} {word}"
        for verdict, word in (("fail", "failed"), ("incomplete", "incomplete"))
        if verdict in releases
    ]
    parts = [", ".join([counted(len(releases), "new release"), *troubles])] if releases else []
    if used := len(digest.news) - len(releases):
        parts.append(f"news of {counted(used, 'release')} in use")
    if digest.problems:
        parts.append("not everything could be checked")
    parts = parts or ["nothing new"]
    if digest.waiting:
        parts.append(f"{len(digest.waiting):,} still waiting")
    return f"{counted(digest.watched, 'project')} watched: {'; '.join(parts)}"


def title(entry: DigestEntry) -> str:
    if entry.kind == "in-use":
        return f"{entry.name} {entry.version}, in use" if entry.version else entry.name
    is_upgrade = entry.baseline and entry.baseline != entry.version
    return f"{entry.name} {f'{entry.baseline} → ' if is_upgrade else ''}{entry.version}"


def standing(entry: DigestEntry) -> str:
    """Its verdict. News of a release in use is never good, so there a pass reads as a warning."""
    return "warning" if (entry.kind, entry.verdict) == ("in-use", "pass") else entry.verdict


def waiting_line(entry: DigestEntry) -> str:
    return f"{title(entry)}: {entry.summary}, since {entry.since}"

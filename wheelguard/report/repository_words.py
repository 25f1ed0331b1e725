"""What every format says of the commit that a release was compared with."""

from collections.abc import Iterator, Sequence

from wheelguard.model.report import Result
from wheelguard.model.repository import RepositoryMatch
from wheelguard.support.wording import counted, listed


def _range(match: RepositoryMatch) -> str:
    since = match.range
    if since is None:
        return ""
    if since.since == match.commit:
        return "the same commit as the baseline's"
    span = f"{since.since_tag or since.since[:12]}..{match.tag or match.commit[:12]}"
    dropped = f", less {since.dropped:,} that the baseline had" if since.dropped else ""
    return f"{counted(since.count, 'commit')} in {span}{dropped}"


def summary(match: RepositoryMatch) -> str:
    """The commit, how much of the release it holds, and the range since the baseline's commit."""
    name = f"{match.tag} ({match.commit[:12]})" if match.tag else match.commit[:12]
    held = f"{match.files - len(match.unmatched):,} of" if match.unmatched else "all"
    parts = (f"{name} of {match.url} holds {held} {counted(match.files, 'file')}", _range(match))
    return "; ".join(filter(None, parts))


def overview(results: Sequence[Result]) -> str:
    """The same in one sentence for a whole run. Empty if nothing was compared."""
    compared = [(each.name, each.repository) for each in results if each.repository]
    if len(results) == 1 and compared:
        return summary(compared[0][1])
    return listed([f"{name} {match.tag or match.commit[:12]}" for name, match in compared], 8)


def commit_lines(match: RepositoryMatch, most: int) -> Iterator[str]:
    """The newest commits of the range, and how many more there are."""
    if match.range:
        shown = match.range.commits[:most]
        yield from (f"{each.commit[:10]} {each.subject} ({each.author})" for each in shown)
        if rest := match.range.count - len(shown):
            yield f"and {counted(rest, 'older commit')}"

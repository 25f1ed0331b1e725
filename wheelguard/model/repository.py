"""The git repository that a release is compared with, and what it holds of that release."""

from msgspec import Struct

# Past this, the commits of a range are only counted.
MOST_COMMITS = 100


class RepositoryAccess(Struct, frozen=True, kw_only=True):
    """Asks for a comparison, and says how the repository may be reached."""

    # A URL, or the absolute path of a clone. None for the one that the baseline names.
    place: str | None = None
    cache_dir: str | None = None
    offline: bool = False


class LoggedCommit(Struct, frozen=True):
    commit: str
    author: str
    subject: str


class CommitRange(Struct, frozen=True, kw_only=True):
    """The commits that a release has and its baseline had not."""

    # The baseline's commit, and its tag.
    since: str
    since_tag: str | None
    count: int
    # The newest of them.
    commits: tuple[LoggedCommit, ...]
    # How many the baseline had and this release has not, as after a rollback or on another release branch.
    dropped: int


class RepositoryMatch(Struct, frozen=True, kw_only=True):
    """The commit that a release was compared with."""

    url: str
    commit: str
    tag: str | None
    # How many files were compared, and those whose content the commit lacks.
    files: int
    unmatched: tuple[str, ...]
    range: CommitRange | None = None

"""Finds the tag or the commit that a release was built from, and the commits since another."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from wheelguard.model.release import ReleaseFacts
from wheelguard.model.repository import MOST_COMMITS, CommitRange, LoggedCommit
from wheelguard.repository.blobs import File
from wheelguard.repository.clone import Clone
from wheelguard.repository.tree import Tree
from wheelguard.support.inert import encodable, shorten
from wheelguard.support.versions import parse_version

# How far back a release with no tag is looked for, on the default branch and again on the others.
SEARCHED_COMMITS = 10_000
# After this many commits in a row that hold fewer of the files, the release is behind us.
_PATIENCE = 500
_MOST_TAGS = 16
_CLOCK_SKEW = timedelta(hours=1)
_PLAIN_WORDS = frozenset("v ver version versions r rel release releases tag tags py python pypi".split())


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower()))


def _prefix(tag: str, version: str) -> str | None:
    """What stands before the version in a tag, such as `rel_` in `rel_2_0_1`. None for another version."""
    wanted = parse_version(version.partition("+")[0])
    for start in re.finditer(r"(?<![\d.])(?<!\d[_-])\d|(?<=[a-z]\d[_-])\d|(?<=[a-zA-Z]\.)\d", tag[:200]):
        written = tag[start.start() :]
        spellings = (written, re.sub(r"(?<=\d)[_-](?=\d)", ".", written))
        if wanted and wanted in map(parse_version, spellings):
            prefix = tag[: start.start()]
            # The 1 of `1.0rc1` is no version.
            if not re.search(r"\d[._-]?(?:a|b|rc|dev|post|alpha|beta)\.?$", prefix):
                return prefix
    return None


def _tags(clone: Clone, facts: ReleaseFacts) -> tuple[list[str], list[str]]:
    """The tags with the release's version: those of this project, and those that may be a sibling's."""
    own, others = list[str](), list[str]()
    known = _PLAIN_WORDS | _words(facts.name) | {facts.name.replace("-", "")}
    for tag in sorted(clone.tags, key=len):
        if (prefix := _prefix(tag, facts.version)) is not None:
            (own if _words(prefix) <= known else others).append(tag)
    return own[:_MOST_TAGS], others[:_MOST_TAGS]


def _scores(clone: Clone, commits: Sequence[str], files: Sequence[File]) -> Iterator[tuple[str, int]]:
    """How many of the files each commit holds. Only what changes from one to the next is read."""
    if not (commits and files):
        return
    owners: dict[str, list[int]] = defaultdict(list)
    for at, file in enumerate(files):
        for blob in file.blobs:
            owners[blob].append(at)
    copies: Counter[int] = Counter()

    def count(blob: str, step: int) -> None:
        for at in owners.get(blob, ()):
            copies[at] += step
            if not copies[at]:
                del copies[at]

    for row in clone.git.rows("ls-tree", "-r", "-z", "--full-tree", commits[0], end=b"\0"):
        count(row.partition("\t")[0].rpartition(" ")[2], 1)
    current = commits[0]
    options = ("--stdin", "--always", "-r", "-z", "--raw", "--no-renames", "--no-abbrev")
    pairs = (f"{commit} {before}" for before, commit in itertools.pairwise(commits))
    rows = clone.git.rows("diff-tree", *options, given=pairs, end=b"\0")
    for row in rows:
        if row.startswith(":"):
            _, _, old, new, _ = row.split()
            count(old, -1)
            count(new, 1)
            next(rows)
        else:
            yield current, len(copies)
            current = row
    yield current, len(copies)


def _search(clone: Clone, files: Sequence[File], uploaded: datetime | None) -> str:
    """The commit that holds most of the files. The default branch wins a tie.

    Of those that hold them all, it is the one that brought them, which stays the same as the branch grows.
    Of those that lack some, it is the newest, whose version of these is likely the nearest.
    """
    files = [each for each in files if each.member.size]
    window = [f"--max-count={SEARCHED_COMMITS}", "--stdin"]
    window += [f"--min-age={int((uploaded + _CLOCK_SKEW).timestamp())}"] if uploaded else []
    trunk = clone.git.lines("rev-list", "--first-parent", *window, given=[clone.head])
    best, most, seen, worse = clone.head, 0, list[str](), 0
    for commit, score in _scores(clone, trunk, files):
        seen.append(commit)
        worse = worse + 1 if score < most else 0
        if score > most or score == len(files):
            best, most = commit, score
        elif most == len(files) or worse > _PATIENCE:
            break
    if most < len(files):
        tips = [*clone.branches.values(), *clone.tags.values(), *(f"^{each}" for each in seen[-1:])]
        on_trunk = set(seen)
        later = clone.git.rows("rev-list", "--topo-order", *window, given=tips)
        for commit, score in _scores(clone, [each for each in later if each not in on_trunk], files):
            if score > most or score == len(files):
                best, most = commit, score
            elif most == len(files):
                break
    return best


def locate(clone: Clone, facts: ReleaseFacts, files: Sequence[File], uploaded: datetime | None) -> Tree:
    """The release's tag, or with none the commit on the repository's own branches that is nearest to it."""
    own, others = _tags(clone, facts)
    trees = [Tree(clone, clone.tags[tag], files, tag) for tag in own or others]
    if not own and all(each.lacked for each in trees):
        trees.append(Tree(clone, _search(clone, files, uploaded), files))
    return min(trees, key=lambda each: len(each.lacked))


def commits_between(clone: Clone, old: Tree, new: Tree) -> CommitRange:
    (counts,) = clone.git.lines("rev-list", "--count", "--left-right", f"{old.commit}...{new.commit}")
    dropped, count = map(int, counts.split())
    options = (f"--max-count={MOST_COMMITS}", "--format=%H%x00%an%x00%s")
    rows = (row.split("\0") for row in clone.git.rows("rev-list", *options, f"{old.commit}..{new.commit}"))
    commits = (
        LoggedCommit(*(shorten(encodable(each), 200) for each in row)) for row in rows if len(row) == 3
    )
    tag = old.tag and encodable(old.tag)
    return CommitRange(since=old.commit, since_tag=tag, count=count, commits=tuple(commits), dropped=dropped)

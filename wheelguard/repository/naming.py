"""The repository that a release's metadata names."""

import re
from collections.abc import Iterator

from wheelguard.model.release import Metadata

_SOURCE_LABELS = ("source", "sourcecode", "sources", "repository", "repo", "sourcerepository", "code", "git")
# Hosts on which a project's other pages lie below its repository.
_FORGE = re.compile(
    r"(?i)https?://(?:www\.)?(?:(github\.com|bitbucket\.org|codeberg\.org)/([\w.-]+/[\w.-]+)"
    r"|(gitlab\.com)/([\w.-]+(?:/(?!-/|issues\b|tree/|blob/)[\w.-]+)+))"
)
_NO_REPOSITORY = ("sponsors/", "orgs/", "users/")
# With no login, since a release has no business giving one.
_ADDRESS = re.compile(r"(?:git\+)?((?:(?:https?|git)://\w[\w.:-]*|file://)/[\w.~%+/-]+)(?:[?#]\S*)?")


def _links(metadata: Metadata) -> Iterator[tuple[str, str]]:
    for value in metadata.headers.get("project-url", ()):
        label, _, url = value.partition(",")
        yield re.sub(r"[\W_]", "", label.lower()), url.strip()
    yield from (("homepage", url.strip()) for url in metadata.headers.get("home-page", ()))
    yield from (("download", url.strip()) for url in metadata.headers.get("download-url", ()))


def _repository(label: str, url: str) -> str | None:
    if found := _FORGE.match(url.removeprefix("git+")):
        host, path = filter(None, found.groups())
        is_other = path.lower().startswith(_NO_REPOSITORY)
        return None if is_other else f"https://{host.lower()}/{path.removesuffix('.git')}"
    if (found := _ADDRESS.fullmatch(url)) and (label in _SOURCE_LABELS or found[1].endswith(".git")):
        return re.sub(r"/-/.*|/(?:tree|blob|src/branch)/.*", "", found[1]).rstrip("/")
    return None


def named_repository(metadata: Metadata | None) -> str | None:
    """The link that is labelled as the source, else the home page, else any link into a repository."""
    links = sorted(
        _links(metadata) if metadata else (),
        key=lambda link: (link[0] not in _SOURCE_LABELS, link[0] not in ("github", "gitlab", "homepage")),
    )
    return next(filter(None, (_repository(*link) for link in links)), None)


def is_same_repository(one: str, other: str) -> bool:
    first, second = (each.partition("://")[2].lower().removesuffix(".git") for each in (one, other))
    return first == second

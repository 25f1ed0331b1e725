"""`name==version`, `name@latest` and `previous`: which files of an index each of them means."""

import re
from datetime import datetime

from msgspec import Struct

from wheelguard.engine.plan.finder import ANYWHERE, Finder, NotListedError, Pick, Scope
from wheelguard.engine.plan.pairing import closest_release, version_of
from wheelguard.errors import IncompleteError, UsageError
from wheelguard.index.choice import Candidate, Chooser, by_version, candidates_in, without_prereleases
from wheelguard.index.listing import Offer
from wheelguard.rules.release import is_young
from wheelguard.support.names import is_wheel_name, normalise
from wheelguard.support.versions import parse_version
from wheelguard.support.wording import listed

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]{0,200}[A-Za-z0-9])?"
_RELEASE = re.compile(rf"\s*({_NAME})\s*(?:\[[\w\s,.-]*\]\s*)?(?:===?\s*(\S+)|@latest)\s*")


class ReleaseName(Struct, frozen=True):
    name: str
    # None for the latest.
    version: str | None


def project_name(text: str) -> str:
    if not re.fullmatch(_NAME, text.strip()):
        raise UsageError(f"{text} is not a project's name.", "Give the name alone, with no version.")
    return normalise(text)


def parse_release(text: str) -> ReleaseName:
    found = _RELEASE.fullmatch(text)
    if not found or (found[2] and parse_version(found[2]) is None):
        raise UsageError(
            f"{text} does not name one release.", "Write NAME==VERSION with an exact version, or NAME@latest."
        )
    return ReleaseName(normalise(found[1]), found[2])


def find_version(
    finder: Finder, version: str, pick: Pick, wanted: str, scope: Scope = ANYWHERE
) -> list[Offer]:
    """`wanted` says in words what `pick` looks for among the version's files."""
    if (parsed := parse_version(version)) is None:
        raise IncompleteError(
            f"{finder.name} {version} is not a version that installers accept.", "Pin another."
        )
    try:
        return finder.search(pick, scope, parsed)
    except NotListedError as error:
        if not error.known:
            raise
        if files := candidates_in(error.listings, parsed):
            needs = next((each.file.requires_python for each in files if each.file.requires_python), None)
            raise IncompleteError(
                f"{finder.name} {version} has no {wanted} on {error.sources}, which lists "
                f"{listed(sorted(each.filename for each in files), 2)}"
                f"{f' for Python {needs}' if needs else ''}.",
                "Choose the target with --python, or with --platform and --python-version.",
            ) from None
        newest = [str(files[0].version) for files in by_version(candidates_in(error.listings))]
        raise IncompleteError(
            f"{finder.name} {version} was not found on {error.sources}, which lists "
            f"{listed(newest, 3) or 'no release of it'}.",
            "Check the version: a release that was deleted may have been malicious.",
        ) from None


def describe_wanted(chooser: Chooser, *, hashed: bool = False) -> str:
    what = "file with a hash in the lock" if hashed else "wheel"
    return f"{what} for {chooser.target}" if chooser.target else what


def find_release(finder: Finder, release: ReleaseName, chooser: Chooser, pick: Pick) -> list[Offer]:
    """The latest release is the one that an installer would take, however young it is."""
    if release.version:
        return find_version(finder, release.version, pick, describe_wanted(chooser))

    def latest(candidates: list[Candidate]) -> list[Candidate]:
        usable = chooser.installable(each for each in candidates if not each.file.is_yanked)
        usable = usable if finder.policy.releases.pre_releases else without_prereleases(usable)
        return next(filter(None, map(pick, by_version(usable))), [])

    try:
        return finder.search(latest)
    except NotListedError as error:
        if not error.known:
            raise
        raise IncompleteError(
            f"{finder.name} has no {describe_wanted(chooser)} on {error.sources} that is not yanked.",
            "Name a version, or choose the target with --platform and --python-version.",
        ) from None


def find_previous(finder: Finder, filename: str, now: datetime) -> Offer | None:
    """The newest lower release that is neither yanked nor young: bad releases come in pairs."""
    own, policy = version_of(filename), finder.policy.releases

    def previous(candidates: list[Candidate]) -> list[Candidate]:
        usable = [
            each
            for each in candidates
            if is_wheel_name(each.filename)
            and each.version < own
            and not each.file.is_yanked
            and not is_young(each.file.uploaded, policy, now)
        ]
        if not (policy.pre_releases or own.is_prerelease):
            usable = without_prereleases(usable)
        return [found] if (found := closest_release(filename, usable)) else []

    try:
        return finder.search(previous)[0]
    except NotListedError as error:
        if error.known:
            return None
        raise

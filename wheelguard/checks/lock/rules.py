"""Rules on a lock: what its pins promise, and what an upgrade of it changes."""

import functools
from collections.abc import Sequence

from msgspec.structs import asdict

from wheelguard.model.findings import Finding, Level
from wheelguard.model.lock import Location, Pin, Staleness
from wheelguard.model.policy import PackagePolicy
from wheelguard.model.rule import Rule
from wheelguard.support.names import matches
from wheelguard.support.wording import listed

_rule = functools.partial(Rule, subject_is_project=True)

HASH_MISMATCH = _rule(
    name="lock-hash-mismatch",
    summary="A file's bytes differ from the hash in the lock.",
    explanation="The file is not the one that was locked: the index, a mirror or a cache serves other "
    "bytes, or the lock was edited. It is also found when a lock that was made for one platform is used "
    "on another.",
    advice="Do not install it. Find out which side changed, and lock again only if you trust the new file.",
    beyond_review="these are not the bytes that the lock names",
    under_floor="other-content",
)
UNHASHED = _rule(
    name="lock-unhashed",
    level="warning",
    summary="A pin has no hash, or only an MD5 or SHA-1 one.",
    explanation="Without a strong hash, a later install may get other bytes than those that were checked.",
    advice="Lock with hashes, for example with `uv pip compile --generate-hashes`.",
)
AMBIGUOUS_SOURCE = _rule(
    name="lock-ambiguous-source",
    summary="Two indexes offer the package, and neither a hash nor the lock decides between them.",
    explanation="Whoever can publish that name on either index chooses what you install. This is "
    "dependency confusion.",
    advice="Lock with hashes, or use one index only.",
    beyond_review="nothing decides which index it comes from",
)
SDIST_ONLY = _rule(
    name="lock-sdist-only",
    summary="A package has no wheel for the target, or the lock asks for it to be built from source.",
    explanation="Building it runs its code. The sdist is read like a wheel, but the wheel that comes out "
    "cannot be. A note when `dependencies.sdists` names the package.",
    advice="Read its build code and approve this release. To accept its later sdists too, add the name to "
    "`sdists` under [dependencies] in the policy.",
    enforces=("dependencies.sdists",),
    silenced_by=("dependencies.sdists",),
)
VCS_SOURCE = _rule(
    name="lock-vcs-source",
    summary="A package is built from a version control repository.",
    explanation="Building it runs the repository's code. A git commit that is pinned by its full id is read "
    "like an sdist. A note when `dependencies.urls` names the package.",
    advice="Read it with `wheelguard diff`, and approve this commit. To accept its later commits too, add "
    "the name to `urls` under [dependencies] in the policy.",
    enforces=("dependencies.urls", "provenance.require", "provenance.publishers"),
    silenced_by=("dependencies.urls",),
    under_floor="unread-source",
)
URL_SOURCE = _rule(
    name="lock-url-source",
    summary="A package comes from a URL or a local archive, not from an index.",
    explanation="No index stands behind it, so it has no upload time and cannot be yanked. It is "
    "still checked. A note when `dependencies.urls` names the package, and "
    "for a wheel on the local disk.",
    advice="Take it from an index, approve this file, or add the name to `urls` under [dependencies].",
    enforces=("dependencies.urls",),
    silenced_by=("dependencies.urls",),
)
INCOMPLETE = _rule(
    name="lock-incomplete",
    level="warning",
    summary="A locked wheel requires a package that the lock lacks.",
    explanation="An installer that resolves would fetch it unchecked, and one that does not would leave it "
    "out. Requirements count if they hold on the target, by default or under an extra that the lock selects. "
    "For a requirements file without hashes, `verify` is then incomplete.",
    advice="Lock again. pip-compile leaves out pip and setuptools unless it is given --allow-unsafe. "
    "Until then, `uv pip install` adds it unchecked unless it is given --require-hashes.",
)
CONFLICT = _rule(
    name="lock-conflict",
    level="warning",
    summary="A locked wheel requires another version of a package than the lock pins.",
    explanation="The lock was edited or merged by hand, or the resolver was given an override.",
    advice="Lock again, unless the override is intended.",
)
STALE = _rule(
    name="lock-stale",
    summary="The project asks for something that its lock does not satisfy.",
    explanation="Its requirements, sources or settings changed after it was locked. `uv sync`, `pdm install` "
    "and `pipenv install` then lock again, and install files that were not checked. A warning when a "
    "poetry.lock still holds all that is asked for, since Poetry only refuses it.",
    advice="Lock again with the project's own tool, and verify the new lock.",
    beyond_review="the installer would not keep to this lock",
)
RENAMED = _rule(
    name="lock-renamed",
    level="note",
    summary="The lock had another name at the commit that `--since` names.",
    explanation="It is compared with that file, so a move does not make every package a new one.",
    advice="Nothing to do, if that file was this project's lock.",
)
PACKAGE_ADDED = _rule(
    name="lock-package-added",
    summary="A package enters the lock.",
    explanation="Its code and its publisher are new to you, and there is no earlier release to compare it "
    "with. A note when `dependencies.allow` covers it.",
    advice="Review the package and approve it, or add the name to `allow` under [dependencies] in the "
    "policy.",
    concerns_release=True,
    enforces=("dependencies.allow",),
    silenced_by=("dependencies.allow",),
)
PACKAGE_REMOVED = _rule(
    name="lock-package-removed",
    level="note",
    summary="A package leaves the lock.",
    explanation="Code that imported it without declaring it will stop working.",
    advice="If your own code imports it, declare it and lock again.",
)
DOWNGRADE = _rule(
    name="lock-downgrade",
    level="warning",
    summary="A package goes back to an older version.",
    explanation="An older release brings back the faults that were fixed since.",
    advice="Check which constraint forced it.",
    concerns_release=True,
)
HASH_CHANGED = _rule(
    name="lock-hash-changed",
    summary="The version is the same as in the old lock, but a file's hash is new.",
    explanation="A published file never changes, so it was replaced on the index or the lock was edited.",
    advice="Do not install it until you know why the file changed.",
)
FILE_ADDED = _rule(
    name="lock-file-added",
    level="warning",
    summary="The version is the same as in the old lock, but the lock accepts further files.",
    explanation="Projects add wheels for a new Python to an old release, and so can whoever steals their "
    "account. A note when the target does not install the added file.",
    advice="Check that the project published the added files.",
)
SOURCE_CHANGED = _rule(
    name="lock-source-changed",
    summary="A package comes from another index, host or repository than in the old lock.",
    explanation="The same name somewhere else may have another owner. An added index or find-links "
    "location counts too, as do file URLs that move to another host.",
    advice="Confirm that the move is intended, then approve the package.",
    concerns_release=True,
)
UNCHECKED_CHANGE = _rule(
    name="lock-unchecked-change",
    level="warning",
    summary="A package enters or changes in a part of the lock that this run does not check.",
    explanation="It belongs to another platform, or to a group or extra that was not selected, so someone "
    "else may install it unchecked. A note when only its version changes.",
    advice="To check it, add --all-platforms, --all-groups or --all-extras.",
)
POLICY_CHANGED = _rule(
    name="lock-policy-changed",
    level="warning",
    summary="The policy or the approvals changed in the same commit range as the lock.",
    explanation="A change that edits them can accept itself. A note with --policy-ref, which keeps such "
    "edits from taking effect.",
    advice="Review that edit, and pass --policy-ref with the base commit in pipelines.",
)


def allowed(rule: Rule, pin: Pin, message: str, key: str, observed: str | None = None) -> Finding:
    """The note that stands for an error which the policy's `dependencies.KEY` accepts."""
    advice = f"Nothing to do: `{key}` in the policy allows it."
    return rule.at_pin(pin, message, observed=observed, level="note", advice=advice)


def stale(each: Staleness) -> Finding:
    advice = each.advice or f"Run `{each.command}`, and verify the new lock."
    level: Level = "warning" if each.is_harmless else "error"
    return STALE.finding(each.subject, each.message, path=each.path, level=level, advice=advice)


def hash_mismatch(pin: Pin, filename: str, observed: str) -> Finding:
    named = [digest for file in pin.files if file.filename == filename for digest in file.hashes]
    message = f"{filename} does not have the hash that the lock gives."
    return HASH_MISMATCH.at_pin(pin, message, expected=listed(named or pin.hashes, 3), observed=observed)


def old_hash_mismatch(name: str, filename: str, expected: tuple[str, ...], observed: str) -> Finding:
    message = f"The baseline, {filename}, does not have the hash that the old lock gives."
    return HASH_MISMATCH.finding(name, message, expected=listed(expected, 3), observed=observed)


def ambiguous_source(name: str, indexes: Sequence[str], location: Location | None = None) -> Finding:
    message = f"It is offered by {listed(indexes)}, and no hash says which is meant."
    return AMBIGUOUS_SOURCE.finding(name, message, **(asdict(location) if location else {}))


def sdist_only(pin: Pin, filename: str | None, policy: PackagePolicy, why: str | None = None) -> Finding:
    """`why` says what makes an installer take the sdist, if the target has a wheel."""
    message = f"{why or 'It has no wheel for the target, only an sdist'}, which runs its own code at install."
    if matches(pin.name, policy.dependencies.sdists):
        return allowed(SDIST_ONLY, pin, message, "sdists", filename)
    return SDIST_ONLY.at_pin(pin, message, observed=filename)


def built_from_source(pin: Pin, policy: PackagePolicy) -> Finding:
    message = "--no-binary in the lock makes pip build it from source, and not install the checked wheel."
    if matches(pin.name, policy.dependencies.sdists):
        return allowed(SDIST_ONLY, pin, message, "sdists")
    advice = "Remove --no-binary, or add the name to `sdists` under [dependencies] in the policy."
    return SDIST_ONLY.at_pin(pin, message, advice=advice)


def direct_source(pin: Pin, policy: PackagePolicy) -> Finding | None:
    """The finding for a package that comes from no index."""
    if pin.source in ("index", "project"):
        return None
    is_wheel = any(file.filename.lower().endswith(".whl") for file in pin.files)
    advice = None
    if pin.commit:
        rule, message = VCS_SOURCE, "It is built from a repository, which runs its own code at install."
    elif pin.source == "vcs":
        rule, message = VCS_SOURCE, "It is built from a repository, and names no git commit to check."
        advice = "Pin it by all 40 digits of a commit, or add the name to `urls` under [dependencies]."
    else:
        place = "a URL" if pin.source == "url" else "a local file"
        rule, message = URL_SOURCE, f"It comes from {place}, not from an index."
    if matches(pin.name, policy.dependencies.urls):
        return allowed(rule, pin, message, "urls", pin.origin)
    if pin.source == "path" and is_wheel:
        advice = "Nothing to do: the wheel is checked like any other."
        return rule.at_pin(pin, message, observed=pin.origin, level="note", advice=advice)
    return rule.at_pin(pin, message, observed=pin.origin, advice=advice)

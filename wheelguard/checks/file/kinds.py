"""Rules on the kinds of file in a wheel."""

import re
from collections.abc import Iterator, Sequence
from typing import Unpack

from wheelguard.model.findings import Finding, Level
from wheelguard.model.policy import Dependencies, Files
from wheelguard.model.release import Kind, Member, ReleaseFacts
from wheelguard.model.rule import Details, Rule
from wheelguard.policy.validation import as_glob, is_glob
from wheelguard.support.globs import glob_matches
from wheelguard.support.names import matches
from wheelguard.support.wording import counted
from wheelguard.wheel.kinds import claimed_kind

DISGUISED = Rule(
    name="file-disguised",
    summary="Native code or bytecode has a suffix that claims another kind.",
    explanation="Honest builds have no reason to hide one. A shebang or no suffix is no disguise. It is a "
    "warning in an sdist's tests, unless it is new since the baseline.",
    advice="Do not install it until the publisher explains the file.",
)
DENIED = Rule(
    name="file-type-denied",
    summary="A file's kind or path is on the policy's deny list.",
    explanation="Kinds are judged by content. A glob is held against both the archive's path and the "
    "installed one.",
    advice="If this package needs the file, waive the rule for it.",
    enforces=("files.deny",),
)
UNEXPECTED = Rule(
    name="file-type-unexpected",
    summary="The policy has an allow list, and a file's kind and path are not on it.",
    explanation="The standard `.dist-info` files are always allowed.",
    advice="If this package needs the file, add its kind or path to [packages.NAME.files] allow.",
    enforces=("files.allow",),
)
NEW = Rule(
    name="file-type-new",
    summary="The wheel has a kind of file that its baseline lacked, or one more native executable.",
    explanation="A first native library, a first bytecode file and any new executable are code that a diff "
    "cannot show. A first script, archive, pickle, WebAssembly or opaque file is a warning, and an inert "
    "kind a note. In a package that enters a lock, every kind is new, and native code is a note where "
    "`dependencies.allow` lets the package in.",
    advice="Find out from the release notes or the source why it is there. Then approve this release.",
    concerns_release=True,
    platform_subjects=r"\.(?:so|pyd|dll|dylib)(?:\.[\d.]+)?\Z",
)
BYTECODE = Rule(
    name="file-bytecode",
    level="warning",
    summary="The wheel holds bytecode that no baseline vouches for.",
    explanation="Python may run it in place of the source beside it, and it is not analysed. It is most "
    "often a stray cache file.",
    advice="Ask the publisher to leave compiled files out.",
)

_NATIVE = ("native-library", "native-executable")
_UNREADABLE_CODE = (*_NATIVE, "bytecode")
_INERT = ("python", "text", "image", "font")
_TEST_FOLDER = re.compile(r"(?:^|/)test(?:s|ing|data)?/")
_STANDARD_FILE = re.compile(
    r"METADATA|WHEEL|RECORD(\.jws|\.p7s)?|INSTALLER|REQUESTED|zip-safe|DESCRIPTION\.rst|(metadata|pbr)\.json"
    r"|(entry_points|top_level|namespace_packages|dependency_links)\.txt|(licenses|license_files|sboms)/.*"
    r"|(?i:[^/]*(LICEN[CS]E|COPYING|NOTICE|AUTHORS)[^/]*)"
)


def _at(rule: Rule, member: Member, message: str, **details: Unpack[Details]) -> Finding:
    details["observed"] = f"{member.kind}, {counted(member.size, 'byte')}"
    return rule.found(message, member.path, **details)


def _is_standard(member: Member, wheel: ReleaseFacts) -> bool:
    folder, _, name = member.path.partition("/")
    is_inert = member.kind in ("text", "opaque")
    return folder == wheel.dist_info and is_inert and bool(_STANDARD_FILE.fullmatch(name))


def _matching_entry(member: Member, entries: Sequence[str]) -> str | None:
    paths = {member.path, member.install_path, member.site_path or member.path}
    for entry in entries:
        glob = as_glob(entry)
        if any(glob_matches(glob, path) for path in paths) if is_glob(entry) else entry == member.kind:
            return entry
    return None


def _is_old_test_data(member: Member, release: ReleaseFacts, baseline: ReleaseFacts | None) -> bool:
    if not (release.build and _TEST_FOLDER.search(member.install_path)):
        return False
    return not baseline or any(each.sha256 == member.sha256 for each in baseline.members)


def disguised(wheel: ReleaseFacts, baseline: ReleaseFacts | None) -> Iterator[Finding]:
    for member in wheel.members:
        if member.kind in _UNREADABLE_CODE:
            claimed = claimed_kind(member.path)
            if claimed not in (None, member.kind) and not (claimed in _NATIVE and member.kind in _NATIVE):
                message = f"Its name says {claimed}, but its content is {member.kind}."
                level: Level = "warning" if _is_old_test_data(member, wheel, baseline) else "error"
                yield _at(DISGUISED, member, message, expected=claimed, level=level)


def against_policy(wheel: ReleaseFacts, policy: Files) -> Iterator[Finding]:
    if not policy.deny and policy.allow is None:
        return
    for member in wheel.members:
        if _is_standard(member, wheel):
            continue
        if entry := _matching_entry(member, policy.deny):
            yield _at(DENIED, member, f"The policy denies {entry}.")
        elif policy.allow is not None and not _matching_entry(member, policy.allow):
            allowed = ", ".join(policy.allow)
            yield _at(UNEXPECTED, member, "It is outside the policy's allow list.", expected=allowed)


def _unnumbered(member: Member) -> str:
    return re.sub(r"\d+(?:\.\d+)*", "0", member.install_path)


def _new_executables(new: Sequence[Member], old: Sequence[Member]) -> Iterator[Member]:
    """One that moved, or whose name only changed its version, takes the place of one that is gone."""
    old_paths, kept = {member.install_path for member in old}, {member.install_path for member in new}
    gone: dict[str, list[Member]] = {}
    for member in old:
        if member.install_path not in kept:
            for key in (member.sha256, _unnumbered(member)):
                gone.setdefault(key, []).append(member)
    for member in new:
        if member.install_path in old_paths:
            continue
        if predecessors := gone.get(member.sha256) or gone.get(_unnumbered(member)):
            predecessors.pop()
        else:
            yield member


def _by_kind(members: Sequence[Member]) -> dict[Kind, list[Member]]:
    kinds: dict[Kind, list[Member]] = {}
    for member in members:
        kinds.setdefault(member.kind, []).append(member)
    return kinds


def new_kinds(wheel: ReleaseFacts, baseline: ReleaseFacts | None, policy: Dependencies) -> Iterator[Finding]:
    """With no baseline the package enters a lock, and everything in it is new."""
    may_enter = not baseline and matches(wheel.name, policy.allow) and not matches(wheel.name, policy.deny)
    known = _by_kind(baseline.members if baseline else ())
    why = f"{baseline.version} had none" if baseline else "the package is new to the lock"
    for kind, members in _by_kind([each for each in wheel.members if not _is_standard(each, wheel)]).items():
        if kind == "native-executable" and baseline and kind in known:
            message = f"A native executable that {baseline.version} did not have."
            yield from (_at(NEW, member, message) for member in _new_executables(members, known[kind]))
        elif kind in known:
            continue
        elif kind in _INERT or (may_enter and kind in _NATIVE):
            yield _at(NEW, members[0], f"{counted(len(members), f'{kind} file')}; {why}.", level="note")
        else:
            level: Level = "error" if kind in _UNREADABLE_CODE else "warning"
            yield from (_at(NEW, member, f"A file of kind {kind}; {why}.", level=level) for member in members)


def unvouched_bytecode(wheel: ReleaseFacts, baseline: ReleaseFacts | None) -> Iterator[Finding]:
    known = {member.sha256 for member in baseline.members if member.kind == "bytecode"} if baseline else set()
    # A first bytecode file is a new kind, and reported as that.
    if baseline and not known:
        return
    for member in wheel.members:
        if member.kind == "bytecode" and member.sha256 not in known:
            yield _at(BYTECODE, member, "Compiled Python that may differ from any source.")

"""The build check: the backend that builds a source release, and the projects that it installs to do so."""

import re
from collections.abc import Iterator

from wheelguard.checks.dependency import requirements
from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.findings import Check, Finding, Level
from wheelguard.model.policy import Dependencies
from wheelguard.model.release import Build, Member, Release, ReleaseFacts, Requirement
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.commit_names import SUBMODULE_MARK
from wheelguard.support.names import matches
from wheelguard.support.wording import counted, listed
from wheelguard.wheel.kinds import claimed_kind

REQUIREMENT_ADDED = Rule(
    name="build-requirement-added",
    summary="An sdist's build now needs another project.",
    explanation="An installer fetches and runs it, though no lock holds it. It is a note when the policy "
    "allows the name. In a package that enters a lock, it is a warning for all but setuptools and wheel.",
    advice="Review that project. Then approve this release, or add the name to dependencies.allow.",
    subject_is_project=True,
    quotes="requirement",
    enforces=("dependencies.allow",),
)
BACKEND_CHANGED = Rule(
    name="build-backend-changed",
    summary="An sdist is now built by another backend.",
    explanation="The backend runs at install, and decides what the built wheel holds. A backend of the same "
    "name that now comes from the sdist's own files is another one.",
    advice="Check that the project meant to change it. Then approve this release.",
)
REQUIREMENT_UNKNOWN = Rule(
    name="build-requirement-unknown",
    level="warning",
    summary="An sdist's build code works out which projects it needs, in a way that is new.",
    explanation="Which projects an installer then fetches cannot be told without running it.",
    advice="Read the code. `wheelguard install --build-requirements` lets a build have only verified wheels.",
    quotes="code",
)
SETTING_ADDED = Rule(
    name="build-setting-added",
    summary="An sdist's settings now have its build run a command, or fetch from another place.",
    explanation="Version plugins and build hooks take commands and expressions, git takes them from a "
    "`.git/config`, and uv and setuptools can be told where to get a build's requirements. In a package that "
    "enters a lock, it is a warning.",
    advice="Read the setting. Then approve this release.",
    quotes="code",
)
PROGRAM_CHANGED = Rule(
    name="build-program-changed",
    summary="An sdist's build names a new or changed program that no check reads.",
    explanation="It is a shell script, or an archive from which the build can import. A script is only a "
    "warning unless it newly names a network tool, such as curl.",
    advice="Read it with `wheelguard diff`. Then approve this release.",
)
SOURCE_UNREAD = Rule(
    name="build-source-unread",
    summary="A checkout of a pinned commit holds more than the commit does.",
    explanation="Installers fetch its submodules and LFS files, and git can change a file as it checks it "
    "out. None of that is read. It is a note where the baseline has the same.",
    advice="Read that code where it lives. Then approve this commit.",
)

# What installers give a project that names no backend.
_GIVEN = ("setuptools", "wheel")
_LONGEST_ATTRIBUTES = 1 << 20
_CODE = ("python", "script", "bytecode", "native-library", "executable")
_IDENT = re.compile(rb"\$Id:[\w .,:/+-]*+[^$\n]")
_NETWORK_TOOLS = re.compile(
    rb"\b(?:curl|wget|nc|ncat|socat|scp|ssh|Invoke-WebRequest|git clone|pip3? install|npm install)\b|/dev/tcp"
)


def _backend(build: Build) -> str:
    return build.backend + (" (the sdist's own)" if build.backend_files else "")


def _read(case: Case, release: Release | None) -> tuple[list[Requirement], list[Member]]:
    """What the build needs, with no name where that is unknown, and the unread programs that it names."""
    if not (release and (build := release.facts.build)):
        return [], []
    if not case.has_code_to_analyse:
        return list(build.requirements), []
    from wheelguard.behaviour.build_requirements import asked_for_by_code
    from wheelguard.behaviour.building import build_files

    files = build_files(release, limit := case.job.policy.limits.source_size)
    asked = asked_for_by_code(release, files.code.values(), limit)
    return [*build.requirements, *asked], list(files.unread.values())


def _new_settings(build: Build, old: ReleaseFacts | None) -> Iterator[Finding]:
    known = {(each.key, each.text) for each in old.build.acting_settings} if old and old.build else set()
    message = "It names something for the build to run, or a place to fetch from."
    for each in build.acting_settings:
        if (each.key, each.text) not in known:
            level: Level = "error" if old else "warning"
            yield SETTING_ADDED.finding(
                each.key, message, path=each.path, line=each.line, observed=each.text, level=level
            )


def _changed_programs(case: Case, programs: list[Member], earlier: list[Member]) -> Iterator[Finding]:
    before, limit = {each.install_path: each for each in earlier}, case.job.policy.limits.source_size
    for member in programs if case.baseline else ():
        old = before.get(member.install_path)
        if old and old.sha256 == member.sha256:
            continue
        level: Level = "error"
        message = "The build names it, and it is not read. " + ("It has changed." if old else "That is new.")
        if member.kind != "archive" and member.size <= limit:
            tools = set(_NETWORK_TOOLS.findall(case.release.read(member, limit)))
            if old and case.baseline and old.size <= limit:
                tools -= set(_NETWORK_TOOLS.findall(case.baseline.read(old, limit)))
            if tools:
                message += f" It now names {listed(sorted(each.decode() for each in tools))}."
            else:
                level = "warning"
        yield PROGRAM_CHANGED.finding(member.install_path, message, path=member.path, level=level)


def _added(
    needs: list[Requirement], earlier: list[Requirement], old: ReleaseFacts | None, policy: Dependencies
) -> Iterator[Finding]:
    known = {(each.name, each.url) for each in earlier}
    if not (old and old.build) or old.build.backend.startswith("setuptools."):
        known |= {(name, None) for name in _GIVEN}
    for line in needs:
        if not line.name or (line.name, line.url) in known:
            continue
        known.add((line.name, line.url))
        message = f"The build now needs it; {old.version} did not." if old else "The build needs it."
        level: Level = "error" if old else "warning"
        if matches(line.name, policy.allow) and not (line.url or matches(line.name, policy.deny)):
            message, level = f"{message} The policy allows it.", "note"
        yield REQUIREMENT_ADDED.finding(
            line.name, message, path=line.path, line=line.line, observed=line.text, level=level
        )


def _unknown(needs: list[Requirement], earlier: list[Requirement]) -> Iterator[Finding]:
    known, message = {each.text for each in earlier}, "The build works out which projects to ask for."
    for each in needs:
        if not each.name and each.text not in known:
            yield REQUIREMENT_UNKNOWN.found(message, each.path, line=each.line, observed=each.text)


def _changed_at_checkout(case: Case, release: Release) -> Iterator[tuple[Member, str]]:
    members, attributes = release.facts.members, b""
    for member in members:
        name = member.path.rpartition("/")[2]
        if name == SUBMODULE_MARK:
            yield member, "This folder is a submodule, whose files are not read."
        elif name.lower() == ".gitattributes":
            text = release.read(member, member.size) if member.size <= _LONGEST_ATTRIBUTES else None
            if text is None or b"working-tree-encoding" in text:
                yield member, "It may have git check files out in another encoding than they were read in."
            attributes += b" ".join(set(re.findall(rb"(?<=\s)ident\b|filter=lfs", text or b"")))
    limit = case.job.policy.limits.source_size
    for member in members if attributes else ():
        is_code = claimed_kind(member.path) in _CODE or member.path.endswith((".toml", ".cfg", ".pth"))
        text = release.read(member, limit) if is_code and member.size <= limit else b""
        if b"ident" in attributes and _IDENT.search(text):
            yield member, "git may replace the text after `$Id:` in it, and with that a quote or a comment."
        elif b"lfs" in attributes and text.startswith(b"version http"):
            yield member, "It is a Git LFS pointer, and the file that it stands for is not read."


def _beyond_the_commit(case: Case) -> Iterator[Finding]:
    old = set()
    if case.baseline:
        old = {
            (each.install_path, each.sha256, why) for each, why in _changed_at_checkout(case, case.baseline)
        }
    for member, message in _changed_at_checkout(case, case.release):
        level: Level = "note" if (member.install_path, member.sha256, message) in old else "error"
        yield SOURCE_UNREAD.finding(member.install_path, message, path=member.path, level=level)


def run(case: Case) -> Outcome[None]:
    build, policy = case.release.facts.build, case.job.policy.dependencies
    assert build is not None
    old = case.baseline.facts if case.baseline else None
    (needs, programs), (earlier, earlier_programs) = _read(case, case.release), _read(case, case.baseline)
    named = [each for each in needs if each.name]
    findings = [*requirements.refused(named, earlier, "", policy, "the build"), *_unknown(needs, earlier)]
    if case.job.wheel.commit:
        findings += _beyond_the_commit(case)
    if old or case.job.enters_lock:
        findings += (*_added(needs, earlier, old, policy), *_new_settings(build, old))
        findings += _changed_programs(case, programs, earlier_programs)
    if old and old.build and _backend(old.build) != _backend(build):
        message = f"It is built by {_backend(build)}; {old.version} was built by {_backend(old.build)}."
        findings.append(
            BACKEND_CHANGED.finding(build.backend, message, path=build.settings, line=build.backend_line)
        )
    detail = f"{_backend(build)}, {counted(len({each.name for each in named}), 'requirement')}"
    if build.other_languages:
        detail += f"; not read: {listed(build.other_languages, 9)}"
    return Outcome(Check("ran", detail), findings)


FAMILY = Family("build", rules_in(globals()), run, is_for_sources=True)

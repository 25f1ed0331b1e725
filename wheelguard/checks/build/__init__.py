"""The build check: the backend that builds a source release, and the projects that it installs to do so."""

from collections.abc import Iterator

from wheelguard.checks.dependency import requirements
from wheelguard.checks.family import Case, Family, Outcome
from wheelguard.model.findings import Check, Finding, Level
from wheelguard.model.policy import Dependencies
from wheelguard.model.release import Build, Release, ReleaseFacts, Requirement
from wheelguard.model.rule import Rule, rules_in
from wheelguard.support.commit_names import SUBMODULE_MARK
from wheelguard.support.names import matches
from wheelguard.support.wording import counted, listed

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
SOURCE_UNREAD = Rule(
    name="build-source-unread",
    summary="A checkout of a pinned commit holds more than the commit does.",
    explanation="Installers fetch its submodules, and git can give a file another encoding as it checks it "
    "out. Neither is read. It is a note where the baseline has the same.",
    advice="Read that code where it lives. Then approve this commit.",
)

# What installers give a project that names no backend.
_GIVEN = ("setuptools", "wheel")
_LONGEST_ATTRIBUTES = 1 << 20


def _backend(build: Build) -> str:
    return build.backend + (" (the sdist's own)" if build.backend_files else "")


def _needs(case: Case, release: Release | None) -> list[Requirement]:
    """An expression that stands for unknown requirements comes as one with no name."""
    if not (release and (build := release.facts.build)):
        return []
    if not case.has_code_to_analyse:
        return list(build.requirements)
    from wheelguard.behaviour.build_requirements import asked_for_by_code

    return [*build.requirements, *asked_for_by_code(release, case.job.policy.limits.source_size)]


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


def _beyond_the_commit(case: Case) -> Iterator[Finding]:
    old = {(each.install_path, each.sha256) for each in case.baseline.facts.members} if case.baseline else ()
    for member in case.release.facts.members:
        name, message = member.path.rpartition("/")[2], None
        if name == SUBMODULE_MARK:
            message = "This folder is a submodule, whose files are not read."
        elif name.lower() == ".gitattributes" and (
            member.size > _LONGEST_ATTRIBUTES
            or b"working-tree-encoding" in case.release.read(member, member.size)
        ):
            message = "It may have git check files out in another encoding than they were read in."
        if message:
            level: Level = "note" if (member.install_path, member.sha256) in old else "error"
            yield SOURCE_UNREAD.finding(member.install_path, message, path=member.path, level=level)


def run(case: Case) -> Outcome[None]:
    build, policy = case.release.facts.build, case.job.policy.dependencies
    assert build is not None
    old = case.baseline.facts if case.baseline else None
    needs, earlier = _needs(case, case.release), _needs(case, case.baseline)
    named = [each for each in needs if each.name]
    findings = [*requirements.refused(named, earlier, "", policy, "the build"), *_unknown(needs, earlier)]
    if case.job.wheel.commit:
        findings += _beyond_the_commit(case)
    if old or case.job.enters_lock:
        findings += _added(needs, earlier, old, policy)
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

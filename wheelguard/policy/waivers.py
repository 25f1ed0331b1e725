"""Finds the waivers that cover a finding, without trying each of thousands."""

import re
from collections.abc import Iterable

from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Waiver
from wheelguard.model.rule import Rule
from wheelguard.support.credentials import MASK, redact
from wheelguard.support.globs import glob_matches
from wheelguard.support.grouping import grouped
from wheelguard.support.names import NamePatterns, matches, normalise
from wheelguard.support.versions import same_version

# A subject that can match nothing but another spelling of itself.
_PLAIN_SUBJECT = re.compile(r"\w[\w.-]*+(?:/\w[\w.-]*+)*+", re.ASCII)


class Waivers:
    """The waivers that are in force, by rule, subject and package."""

    def __init__(self, waivers: Iterable[Waiver]) -> None:
        groups = grouped(((each.rule, _key(each.subject)), (n, each)) for n, each in enumerate(waivers))
        self._groups = {
            key: (group, NamePatterns(each.package or "*" for _, each in group))
            for key, group in groups.items()
        }

    def covering(self, finding: Finding, rule: Rule, examination: Examination | None) -> list[Waiver]:
        """In the policy's order. With no examination, the finding's subject stands for the package."""
        seen = examination or Examination(name=finding.subject, version=None, filename=None)
        aliases = finding.evidence.observed if rule.subject_has_aliases else None
        subjects, found = aliases.split(", ") if aliases else [finding.subject], []
        for subject in dict.fromkeys((None, *map(normalise, subjects))):
            if entry := self._groups.get((finding.rule, subject)):
                group, packages = entry
                found += [group[position] for position in packages.matching(seen.name)]
        return [
            waiver
            for _, waiver in sorted(found)
            if any(_covers(waiver, each, rule, seen) for each in subjects)
        ]


def _key(subject: str | None) -> str | None:
    return normalise(subject) if subject and _PLAIN_SUBJECT.fullmatch(subject) else None


def _covers(waiver: Waiver, found: str, rule: Rule, seen: Examination) -> bool:
    subject = waiver.subject
    return (
        (waiver.version is None or same_version(waiver.version, seen.version or ""))
        and waiver.sha256 in (None, seen.sha256)
        and (
            subject is None
            or subject == found
            or ((rule.subject_is_project or rule.subject_has_aliases) and matches(found, [subject]))
            or glob_matches(subject, found)
            # It was copied from a report.
            or (MASK in subject and redact(subject) == redact(found))
        )
    )

"""Which findings a waiver covers."""

from wheelguard.model.examination import Examination
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Waiver
from wheelguard.support.globs import glob_matches
from wheelguard.support.names import matches
from wheelguard.support.versions import same_version


def covers(waiver: Waiver, finding: Finding, examination: Examination | None) -> bool:
    """With no examination the finding concerns no one wheel, and its subject stands for the package."""
    if waiver.rule != finding.rule:
        return False
    name, version, sha256 = (
        (examination.name, examination.version, examination.sha256)
        if examination
        else (finding.subject, None, None)
    )
    subject = waiver.subject
    return (
        (waiver.package is None or matches(name, [waiver.package]))
        and (waiver.version is None or same_version(waiver.version, version or ""))
        and waiver.sha256 in (None, sha256)
        and (
            subject in (None, finding.subject)
            or (
                finding.rule.startswith(("dependency-", "lock-")) and matches(finding.subject, [str(subject)])
            )
            or glob_matches(str(subject), finding.subject)
        )
    )

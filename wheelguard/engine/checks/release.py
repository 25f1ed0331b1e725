"""The release check: what the index says about the file."""

from datetime import datetime

from wheelguard.engine.case import Case
from wheelguard.model.examination import Examination
from wheelguard.model.findings import Check
from wheelguard.model.job import WheelFile
from wheelguard.model.policy import Releases
from wheelguard.rules.release import moment, release_findings


def run(case: Case) -> Check:
    return check_release(case.examination, case.job.wheel, case.job.policy.releases, case.job.now)


def check_release(examination: Examination, file: WheelFile, policy: Releases, now: datetime) -> Check:
    release = file.release
    if release is None:
        return Check("skipped", "not from an index")
    examination.findings.extend(release_findings(examination.name, file.filename, release, policy, now))
    if release.unknown:
        return release.unknown
    facts = "yanked" if release.yanked else "not yanked"
    if release.as_of:
        facts += f" as of {moment(release.as_of)} (offline)"
    if release.uploaded:
        return Check("ran", f"{facts}, uploaded {moment(release.uploaded)}")
    if policy.minimum_age_days:
        return Check("skipped", f"the index gives no upload time, so the age is unknown; {facts}")
    return Check("ran", facts)

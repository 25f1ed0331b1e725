"""The archive, record and metadata checks, whose faults are found as the wheel is read."""

from wheelguard.engine.case import Case
from wheelguard.model.findings import Check
from wheelguard.model.rule import findings_for
from wheelguard.rules import archive, metadata, record
from wheelguard.support.wording import counted

UNREADABLE = Check("failed", "the archive could not be read")


def run_archive(case: Case) -> Check:
    facts = case.wheel.facts
    case.add(findings_for(facts.archive_faults, archive.RULES, facts.filename))
    return Check("ran", counted(len(facts.members), "file")) if facts.readable else UNREADABLE


def run_record(case: Case) -> Check:
    facts = case.wheel.facts
    case.add(findings_for(facts.record_faults, record.RULES, facts.filename))
    if unread := sum(not member.sha256 for member in facts.members):
        return Check("failed", f"{counted(unread, 'file')} could not be read")
    if facts.record_faults and not facts.hashes_checked:
        return Check("failed", "RECORD holds no usable hash")
    return Check("ran", f"{counted(facts.hashes_checked, 'hash', 'hashes')} recomputed")


def run_metadata(case: Case) -> Check:
    facts = case.wheel.facts
    case.add(findings_for(facts.metadata_faults, metadata.RULES, facts.filename))
    if facts.metadata is None:
        return Check("failed", "there is no readable METADATA")
    return Check("ran", "name, version, tags and format versions")

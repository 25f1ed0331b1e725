"""Gives a finding its level, and the waiver or the approval that covers it."""

from datetime import date

from msgspec import UNSET
from msgspec.structs import replace

from wheelguard.model.examination import COMMIT_UNREAD, Examination
from wheelguard.model.findings import Finding
from wheelguard.model.policy import Waiver
from wheelguard.model.rule import Rule
from wheelguard.policy.approvals import covering, covers_elsewhere
from wheelguard.policy.criteria import Criteria
from wheelguard.policy.floor import Floor, is_lower
from wheelguard.policy.waivers import Waivers


class Excuses:
    """Settles the findings of one run. It remembers which waivers were used, to report the others."""

    def __init__(self, criteria: Criteria, today: date) -> None:
        self._criteria = criteria
        self.in_force = dict.fromkeys(each for each in criteria.policy.waivers if each.expires >= today)
        self._waivers = Waivers(self.in_force)
        self.used: set[Waiver] = set()
        # The repository's waivers that matched an error of the floor.
        self.overruled: set[Waiver] = set()

    def settle(self, finding: Finding, rule: Rule, examination: Examination | None) -> Finding | None:
        """The finding as a report gives it, or None if its rule is off."""
        package, floor = examination.name if examination else finding.subject, self._criteria.floor
        level = self._criteria.policy.for_package(package).rules.get(finding.rule, finding.level)
        approver = None
        if floor:
            if is_lower(level, least := floor.least_level(package, finding.rule, finding.level)):
                level = least
            approver = floor.approver(package, finding.rule, finding.subject, finding.level)
            if examination and not examination.sha256 and floor.needs_read(package, finding.rule):
                level, approver = "error", approver or "repository"
                finding = replace(finding, message=f"{finding.message} It was not read.")
        if level == "off":
            return None
        finding = replace(finding, level=level)
        waivers = self._waivers.covering(finding, rule, examination)
        if floor and approver:
            self.overruled.update(each for each in waivers if each not in floor.waivers)
            waivers = [each for each in waivers if each in floor.waivers]
        if waivers:
            self.used.update(waivers)
            return replace(finding, waived=waivers[0].reason)
        if examination and approver != "nobody":
            # A signed one first, so that the report can say who approved.
            for entry in sorted(self._criteria.reviews.standing(package), key=lambda each: not each.reviewer):
                may = approver != "base" or entry.is_of_base
                is_own = covering([entry.approval], examination.sha256, finding, rule)
                if may and (is_own or covers_elsewhere(entry.approval, examination.file, finding, rule)):
                    return replace(finding, waived=entry.approval.reason, approved_by=entry.reviewer or UNSET)
        if floor and approver:
            has_bytes = examination and (examination.sha256 or examination.why_skipped == COMMIT_UNREAD)
            return _held(finding, floor, approver if has_bytes and not rule.beyond_review else "nobody")
        return finding


def _held(finding: Finding, floor: Floor, approver: str) -> Finding:
    """The usual advice may point to the repository's policy, which has no say here."""
    held = f"The base policy {floor.identity.source} makes this an error"
    if approver == "repository":
        return replace(finding, advice=f"{held}. Review it, then approve this release.")
    if approver == "base":
        advice = f"{held}. Take another release, or ask its owners to approve or waive it."
        return replace(finding, advice=advice, needs_base="approval")
    advice = f"{held}. Remove the cause, or ask its owners for a waiver in that file."
    return replace(finding, advice=advice, needs_base="waiver")

"""A supply-chain integrity verifier for Python wheels.

The names here are the public API. Each is listed twice: as an import that type checkers read, and in a table
from which it is imported on first use, so that the command starts quickly. A test keeps the two alike.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wheelguard.advisories.refresh import refresh_advisories as refresh_advisories
    from wheelguard.api.approve import ApprovalOutcome as ApprovalOutcome
    from wheelguard.api.approve import approve as approve
    from wheelguard.api.cache import cache_usage as cache_usage
    from wheelguard.api.cache import prune_cache as prune_cache
    from wheelguard.api.evidence import VerdictCheck as VerdictCheck
    from wheelguard.api.evidence import base_policy_digest as base_policy_digest
    from wheelguard.api.evidence import generate_key as generate_key
    from wheelguard.api.evidence import policy_digest as policy_digest
    from wheelguard.api.evidence import sign_verdict as sign_verdict
    from wheelguard.api.evidence import verify_verdict as verify_verdict
    from wheelguard.api.fetch import fetch as fetch
    from wheelguard.api.init import Initialised as Initialised
    from wheelguard.api.init import init as init
    from wheelguard.api.install import install as install
    from wheelguard.api.reference import explain as explain
    from wheelguard.api.reference import list_rules as list_rules
    from wheelguard.api.reference import policy_schema as policy_schema
    from wheelguard.api.reference import report_schema as report_schema
    from wheelguard.api.run import RunOutcome as RunOutcome
    from wheelguard.api.run import run as run
    from wheelguard.api.serve import Gate as Gate
    from wheelguard.api.verify import audit as audit
    from wheelguard.api.verify import replay as replay
    from wheelguard.api.verify import replay_lock as replay_lock
    from wheelguard.api.verify import verify as verify
    from wheelguard.api.verify import watch as watch
    from wheelguard.engine.engine import Engine as Engine
    from wheelguard.engine.next_command import with_next_command as with_next_command
    from wheelguard.errors import IncompleteError as IncompleteError
    from wheelguard.errors import UsageError as UsageError
    from wheelguard.errors import WheelguardError as WheelguardError
    from wheelguard.index.pruning import CacheUsage as CacheUsage
    from wheelguard.index.pruning import Pruned as Pruned
    from wheelguard.model.advisories import Advisory as Advisory
    from wheelguard.model.advisories import AdvisoryChanges as AdvisoryChanges
    from wheelguard.model.advisories import AdvisoryCopy as AdvisoryCopy
    from wheelguard.model.changes import Changes as Changes
    from wheelguard.model.changes import DependencyChange as DependencyChange
    from wheelguard.model.changes import FieldChange as FieldChange
    from wheelguard.model.changes import FileChange as FileChange
    from wheelguard.model.changes import FilePatch as FilePatch
    from wheelguard.model.changes import FileReview as FileReview
    from wheelguard.model.changes import Hunk as Hunk
    from wheelguard.model.changes import Review as Review
    from wheelguard.model.changes import Row as Row
    from wheelguard.model.digest import Digest as Digest
    from wheelguard.model.digest import DigestEntry as DigestEntry
    from wheelguard.model.exposure import Exposure as Exposure
    from wheelguard.model.findings import Check as Check
    from wheelguard.model.findings import Evidence as Evidence
    from wheelguard.model.findings import Finding as Finding
    from wheelguard.model.findings import Level as Level
    from wheelguard.model.findings import Place as Place
    from wheelguard.model.findings import Trust as Trust
    from wheelguard.model.findings import Verdict as Verdict
    from wheelguard.model.lock import Location as Location
    from wheelguard.model.lock import PackageChange as PackageChange
    from wheelguard.model.policy import Accepted as Accepted
    from wheelguard.model.policy import Approval as Approval
    from wheelguard.model.policy import Refusal as Refusal
    from wheelguard.model.profile import Profile as Profile
    from wheelguard.model.provenance import Publisher as Publisher
    from wheelguard.model.provenance import ResourceDescriptor as ResourceDescriptor
    from wheelguard.model.provenance import Signer as Signer
    from wheelguard.model.release import Member as Member
    from wheelguard.model.report import Attachment as Attachment
    from wheelguard.model.report import AuditSummary as AuditSummary
    from wheelguard.model.report import BaselineIdentity as BaselineIdentity
    from wheelguard.model.report import BasePolicyIdentity as BasePolicyIdentity
    from wheelguard.model.report import NotChecked as NotChecked
    from wheelguard.model.report import PolicyIdentity as PolicyIdentity
    from wheelguard.model.report import Replay as Replay
    from wheelguard.model.report import ReplayedCommit as ReplayedCommit
    from wheelguard.model.report import Report as Report
    from wheelguard.model.report import Result as Result
    from wheelguard.model.report import RuleHistory as RuleHistory
    from wheelguard.model.report import Tool as Tool
    from wheelguard.model.repository import CommitRange as CommitRange
    from wheelguard.model.repository import LoggedCommit as LoggedCommit
    from wheelguard.model.repository import RepositoryMatch as RepositoryMatch
    from wheelguard.model.request import IndexOptions as IndexOptions
    from wheelguard.model.request import LockSelection as LockSelection
    from wheelguard.model.request import Progress as Progress
    from wheelguard.model.request import Request as Request
    from wheelguard.model.request import TargetOptions as TargetOptions
    from wheelguard.model.rule import Rule as Rule
    from wheelguard.provenance.refresh import refresh_trust_root as refresh_trust_root
    from wheelguard.provenance.trust_root import TrustRoot as TrustRoot
    from wheelguard.provenance.trust_root import load_trust_root as load_trust_root
    from wheelguard.report.diff_text import render_diff as render_diff
    from wheelguard.report.formats import render as render
    from wheelguard.report.replay import render_replay as render_replay
    from wheelguard.verdicts.statement import Statement as Statement
    from wheelguard.verdicts.statement import VerificationSummary as VerificationSummary
    from wheelguard.verdicts.statement import Verifier as Verifier
    from wheelguard.version import __version__ as __version__

_EXPORTS = {
    "wheelguard.advisories.refresh": "refresh_advisories",
    "wheelguard.api.approve": "ApprovalOutcome approve",
    "wheelguard.api.cache": "cache_usage prune_cache",
    "wheelguard.api.evidence": (
        "VerdictCheck base_policy_digest generate_key policy_digest sign_verdict verify_verdict"
    ),
    "wheelguard.api.fetch": "fetch",
    "wheelguard.api.init": "Initialised init",
    "wheelguard.api.install": "install",
    "wheelguard.engine.next_command": "with_next_command",
    "wheelguard.api.reference": "explain list_rules policy_schema report_schema",
    "wheelguard.api.run": "RunOutcome run",
    "wheelguard.api.serve": "Gate",
    "wheelguard.api.verify": "audit replay replay_lock verify watch",
    "wheelguard.engine.engine": "Engine",
    "wheelguard.errors": "IncompleteError UsageError WheelguardError",
    "wheelguard.index.pruning": "CacheUsage Pruned",
    "wheelguard.model.advisories": "Advisory AdvisoryChanges AdvisoryCopy",
    "wheelguard.model.policy": "Accepted Approval Refusal",
    "wheelguard.model.changes": (
        "Changes DependencyChange FieldChange FileChange FilePatch FileReview Hunk Review Row"
    ),
    "wheelguard.model.digest": "Digest DigestEntry",
    "wheelguard.model.exposure": "Exposure",
    "wheelguard.model.findings": "Check Evidence Finding Level Place Trust Verdict",
    "wheelguard.model.lock": "Location PackageChange",
    "wheelguard.model.profile": "Profile",
    "wheelguard.model.provenance": "Publisher ResourceDescriptor Signer",
    "wheelguard.model.release": "Member",
    "wheelguard.model.report": (
        "Attachment AuditSummary BaselineIdentity BasePolicyIdentity NotChecked PolicyIdentity Replay "
        "ReplayedCommit Report Result RuleHistory Tool"
    ),
    "wheelguard.model.repository": "CommitRange LoggedCommit RepositoryMatch",
    "wheelguard.model.request": "IndexOptions LockSelection Progress Request TargetOptions",
    "wheelguard.model.rule": "Rule",
    "wheelguard.provenance.refresh": "refresh_trust_root",
    "wheelguard.provenance.trust_root": "TrustRoot load_trust_root",
    "wheelguard.report.diff_text": "render_diff",
    "wheelguard.report.formats": "render",
    "wheelguard.report.replay": "render_replay",
    "wheelguard.verdicts.statement": "Statement VerificationSummary Verifier",
    "wheelguard.version": "__version__",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}

# Hidden from type checkers, which would take any misspelt name for valid, and cannot read a computed list.
if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})

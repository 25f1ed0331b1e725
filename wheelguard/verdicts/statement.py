"""A report as an in-toto statement with a SLSA Verification Summary predicate."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, field

from wheelguard.errors import UsageError
from wheelguard.model.findings import Finding, Verdict
from wheelguard.model.provenance import STATEMENT_TYPE, ResourceDescriptor
from wheelguard.model.report import PolicyIdentity, Tool
from wheelguard.support.wording import listed
from wheelguard.verdicts.envelope import RefusedVerdictError

PREDICATE_TYPE = "https://slsa.dev/verification_summary/v1"
VERIFIER_ID = "urn:wheelguard:verifier"
# The annotation on a file that an installer may take in place of the one that it names.
INSTEAD_OF = "insteadOf"
# The annotation on a policy that names its floor.
_BASE_POLICY = "basePolicy"


class _Judged(Struct):
    name: str
    filename: str | None
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")] | None
    verdict: Verdict
    findings: list[Finding]
    instead_of: str | None = None


class _ReportToSign(Struct):
    """The part of the JSON report that a verdict binds."""

    schema_version: Literal[1]
    tool: Tool
    verdict: Verdict
    policy: PolicyIdentity
    results: list[_Judged]
    findings: list[Finding]
    problems: list[str] = []


class Verifier(Struct, frozen=True):
    """The program that gave the verdict."""

    id: str
    version: dict[str, str]


class VerificationSummary(Struct, frozen=True, rename="camel", kw_only=True):
    """The verdict, when it was given, and under which policy."""

    verifier: Verifier
    time_verified: Annotated[datetime, Meta(tz=True)]
    resource_uri: str
    policy: ResourceDescriptor
    verification_result: Literal["PASSED", "FAILED"]
    verified_levels: tuple[str, ...]
    slsa_version: str = "1.1"


class _Typed(Struct, frozen=True, rename="camel"):
    type: str = field(name="_type")
    predicate_type: str


class Statement(_Typed, frozen=True, rename="camel"):
    """What is signed: the files, and the verdict on them."""

    subject: tuple[ResourceDescriptor, ...]
    predicate: VerificationSummary


def summarise(report_json: str, source: str, now: datetime) -> Statement:
    """The statement for a JSON report. Anything but a pass is FAILED."""
    report = _read_report(report_json, source)
    files = sorted({(each.filename, each.sha256) for each in report.results if each.filename and each.sha256})
    passed = report.verdict == "pass"
    unbound = [each.name for each in report.results if not (each.filename and each.sha256)]
    if not files or (passed and unbound):
        raise UsageError(
            f"{source} gives no file digest for {listed(unbound) or 'any package'}, so nothing binds it.",
            "Sign a report on wheels or on a lock.",
        )
    manifest = "".join(f"{sha256}  {name}\n" for name, sha256 in files)
    summary = VerificationSummary(
        verifier=Verifier(VERIFIER_ID, {report.tool.name: report.tool.version}),
        time_verified=now.astimezone(UTC).replace(microsecond=0),
        resource_uri=f"urn:wheelguard:wheels:sha256:{hashlib.sha256(manifest.encode()).hexdigest()}",
        policy=_described(report.policy),
        verification_result="PASSED" if passed else "FAILED",
        # wheelguard does not assess SLSA build levels.
        verified_levels=("SLSA_BUILD_LEVEL_UNEVALUATED" if passed else "FAILED",),
    )
    notes = {each.sha256: {INSTEAD_OF: each.instead_of} for each in report.results if each.instead_of}
    subjects = tuple(
        ResourceDescriptor(name=name, digest={"sha256": sha256}, annotations=notes.get(sha256, UNSET))
        for name, sha256 in files
    )
    return Statement(STATEMENT_TYPE, PREDICATE_TYPE, subjects, summary)


def _described(policy: PolicyIdentity) -> ResourceDescriptor:
    base = policy.base
    notes = {_BASE_POLICY: {"name": base.source, "digest": {"sha256": base.sha256}}} if base else UNSET
    return ResourceDescriptor(name=policy.source, digest={"sha256": policy.sha256}, annotations=notes)


def base_policy_of(summary: VerificationSummary) -> ResourceDescriptor | None:
    """The floor that the verdict was reached on, if any."""
    try:
        return msgspec.convert(summary.policy.annotations[_BASE_POLICY], ResourceDescriptor)
    except (LookupError, TypeError, msgspec.ValidationError):
        return None


def _read_report(text: str, source: str) -> _ReportToSign:
    advice = "Write one with `wheelguard verify ... --output json=FILE`."
    try:
        report = msgspec.json.decode(text, type=_ReportToSign)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not a JSON report of schema version 1: {error}.", advice) from None
    findings = [*report.findings, *(finding for result in report.results for finding in result.findings)]
    if report.verdict == "pass" and (
        report.problems
        or any(result.verdict != "pass" for result in report.results)
        or any(finding.blocks for finding in findings)
    ):
        raise UsageError(f"{source} says pass, but its own results do not: it was edited.", advice)
    return report


def read_statement(payload: bytes) -> Statement:
    """The statement in a verified payload. Raises RefusedVerdictError if the key signed something else."""
    try:
        typed = msgspec.json.decode(payload, type=_Typed)
        if typed != _Typed(STATEMENT_TYPE, PREDICATE_TYPE):
            raise RefusedVerdictError(f"It signs {typed.predicate_type:.100}, not a verification summary.")
        statement = msgspec.json.decode(payload, type=Statement)
    except (ValueError, RecursionError) as error:
        raise RefusedVerdictError(f"Its statement is malformed: {error}.") from None
    if statement.predicate.verifier.id != VERIFIER_ID:
        raise RefusedVerdictError(
            f"It is the verdict of another verifier, {statement.predicate.verifier.id:.100}."
        )
    return statement

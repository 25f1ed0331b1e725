"""Masks the credentials in what the judge hands out, so that no check and no format has to."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from wheelguard.checks.table import CATALOGUE
from wheelguard.model.findings import Finding
from wheelguard.model.report import Report, Result
from wheelguard.support.credentials import redact, redact_quotation

_Value = TypeVar("_Value")


def masked_finding(finding: Finding) -> Finding:
    rule = CATALOGUE.rule_of(finding)
    if rule.quotes == "code" or rule.family == "startup" or rule.name.endswith("-hook"):
        return replace(_masked(finding, redact_quotation), subject=redact(finding.subject))
    return _masked(finding, redact)


def masked_result(result: Result) -> Result:
    """Its findings are masked already. A signer's certificate is public, and approvals pin its text."""
    changes = result.changes and replace(
        result.changes,
        dependencies=_masked(result.changes.dependencies, redact),
        metadata=_masked(result.changes.metadata, redact_quotation),
    )
    masked = _masked(result, redact, but=("findings", "changes", "signers", "exposure"))
    # Exposure quotes a release's code, in which a mask must hide nothing that could run.
    return replace(masked, changes=changes, exposure=_masked(result.exposure, redact_quotation))


def masked_report(report: Report) -> Report:
    """Its results and findings are masked already, and so was a review, before its lines were compared."""
    return _masked(report, redact, but=("results", "findings", "attachments"))


def _masked(value: _Value, mask: Callable[[str], str], but: Collection[str] = ()) -> _Value:
    """The value with every string in it masked, apart from the fields named in `but`."""
    result: Any = value
    if isinstance(value, str):
        result = mask(value)
    elif isinstance(value, tuple):
        result = tuple(_masked(each, mask) for each in value)
    elif isinstance(value, dict):
        result = {key: _masked(each, mask) for key, each in value.items()}
    elif isinstance(value, Struct):
        names = (name for name in value.__struct_fields__ if name not in but)
        result = replace(value, **{name: _masked(getattr(value, name), mask) for name in names})
    masked: _Value = result
    return masked

"""Reads the approvals file, and says which findings an approval covers."""

import hashlib
import re
import tomllib
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from wheelguard.errors import UsageError
from wheelguard.model.findings import Finding
from wheelguard.model.job import WheelFile
from wheelguard.model.lock import Pin
from wheelguard.model.policy import Accepted, Approval
from wheelguard.model.rule import Rule
from wheelguard.support.credentials import redact
from wheelguard.support.names import normalise
from wheelguard.support.user_files import decode_user_text

FORMAT_VERSION = 1

_MEND = "Correct it, or delete the entry and run `wheelguard approve` again."


def parse_approvals(data: bytes, source: str) -> tuple[Approval, ...]:
    """The entries in the order of the file, with names and digests normalised."""
    document = _read_toml(decode_user_text(data, source), source)
    if not document:
        return ()
    _check_format(document, source)
    entries = document.get("approvals", [])
    return tuple(_read_entry(entry, f"{source}, approval {n}") for n, entry in enumerate(entries, 1))


def accepted_form(finding: Finding, rule: Rule) -> Accepted:
    """The finding as an approval lists it."""
    return Accepted(
        finding.rule, redact(finding.subject), finding.evidence.line if rule.approved_by_line else None
    )


def covering(
    approvals: Iterable[Approval], sha256: str | None, finding: Finding, rule: Rule
) -> Approval | None:
    """The approval of these bytes that accepts this finding of that rule."""
    if rule.beyond_review:
        return None
    exact = accepted_form(finding, rule)
    forms = {
        exact,
        replace(exact, line=None),
        *(replace(exact, rule=each.name) for each in rule.also_approved_as),
    }
    return next((each for each in approvals if each.sha256 == sha256 and forms & each.findings), None)


def pin_digest(pin: Pin) -> str:
    """Changes when the lock accepts any other file for the release."""
    return hashlib.sha256(" ".join(sorted(pin.hashes)).encode()).hexdigest()


def covers_elsewhere(approval: Approval, file: WheelFile | None, finding: Finding, rule: Rule) -> bool:
    """Whether the approval of one platform's wheel accepts this finding in another file of the same pin."""
    pin = file.pin if file and file.filename != approval.filename else None
    if not (
        rule.concerns_release and pin and (pin.version, pin_digest(pin)) == (approval.version, approval.pin)
    ):
        return False
    subjects = {each.subject for each in approval.findings if each.rule == rule.name}
    alike = rule.platform_subjects
    if alike and re.search(alike, finding.subject):
        return any(re.search(alike, each) for each in subjects)
    return not alike and redact(finding.subject) in subjects


def _read_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise UsageError(f"{source} is nested too deeply.", "Restore it from version control.") from None
    except ValueError as error:
        if conflict := re.search(r"^<{7}", text, re.MULTILINE):
            line = text.count("\n", 0, conflict.start()) + 1
            raise UsageError(
                f"{source}, line {line}: a merge conflict is unresolved.", "Keep the entries of both sides."
            ) from None
        raise UsageError(f"{source} is not valid TOML: {error}.", _MEND) from None


def _check_format(document: dict[str, Any], source: str) -> None:
    version = document.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise UsageError(
            f"{source} has format version {version}, which is newer than this wheelguard's {FORMAT_VERSION}.",
            "Upgrade wheelguard. The file was left as it is.",
        )
    if type(version) is not int or version != FORMAT_VERSION:
        raise UsageError(
            f"{source} has no valid format version.", f"Start it with `version = {FORMAT_VERSION}`."
        )
    if unknown := sorted(document.keys() - {"version", "approvals"}):
        raise UsageError(f"{source}: unknown key `{unknown[0]}`.", "Each entry starts with [[approvals]].")
    if not isinstance(document.get("approvals", []), list):
        raise UsageError(f"{source}: `approvals` is not a list.", "Each entry starts with [[approvals]].")


def _read_entry(entry: object, where: str) -> Approval:
    if isinstance(entry, dict) and isinstance(entry.get("package"), str):
        where += f" ({entry['package']})"
    try:
        approval = msgspec.convert(entry, Approval)
    except msgspec.ValidationError as error:
        problem = str(error).replace(r"`str` matching regex '\\S'", "some text").replace("`$.", "`")
        raise UsageError(f"{where}: {problem}.", _MEND) from None
    sha256 = approval.sha256.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise UsageError(f"{where}: `sha256` is not 64 hexadecimal digits.", _MEND)
    package = normalise(approval.package)
    # An earlier release masked less of a subject.
    findings = frozenset(replace(each, subject=redact(each.subject)) for each in approval.findings)
    return replace(
        approval, findings=findings, package=package, version=approval.version.strip(), sha256=sha256
    )

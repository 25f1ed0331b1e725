"""Reads the approvals file, and says which findings an approval covers."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from wheelguard.errors import UsageError
from wheelguard.model.approval import Accepted, Approval
from wheelguard.model.findings import Finding
from wheelguard.support.names import normalise
from wheelguard.support.user_files import decode_user_text

FORMAT_VERSION = 1

# By rule or by family: findings which say that nobody can know what a review of these bytes would be of.
_BEYOND_REVIEW = {
    "archive": "installers may read other content from it than a reviewer does",
    "installed": "an approval covers a wheel, not what became of its installed files",
    "lock-ambiguous-source": "nothing decides which index it comes from",
    "lock-hash-mismatch": "these are not the bytes that the lock names",
    "provenance-invalid": "its signed evidence does not verify",
    "release-quarantined": "the index has quarantined it",
}
# Their lines are lines of the wheel, so they hold for as long as the bytes do. A lock's lines move.
_FAMILIES_WITH_LINES = ("code-", "startup-")
_MEND = "Correct it, or delete the entry and run `wheelguard approve` again."


def parse_approvals(data: bytes, source: str) -> tuple[Approval, ...]:
    """The entries in the order of the file, with names and digests normalised."""
    document = _read_toml(decode_user_text(data, source), source)
    if not document:
        return ()
    _check_format(document, source)
    entries = document.get("approvals", [])
    return tuple(_read_entry(entry, f"{source}, approval {n}") for n, entry in enumerate(entries, 1))


def beyond_review(rule: str) -> str | None:
    """Why no approval covers this rule, if none does."""
    return _BEYOND_REVIEW.get(rule) or _BEYOND_REVIEW.get(rule.partition("-")[0])


def accepted_form(finding: Finding) -> Accepted:
    line = finding.evidence.line if finding.rule.startswith(_FAMILIES_WITH_LINES) else None
    return Accepted(finding.rule, finding.subject, line)


def covering(approvals: Iterable[Approval], sha256: str | None, finding: Finding) -> Approval | None:
    """The approval of these bytes that accepts this finding."""
    if beyond_review(finding.rule):
        return None
    for approval in approvals:
        if approval.sha256 == sha256 and _accepts(approval, finding):
            return approval
    return None


def _accepts(approval: Approval, finding: Finding) -> bool:
    wanted = accepted_form(finding)
    listed = approval.findings
    if wanted in listed or Accepted(wanted.rule, wanted.subject) in listed:
        return True
    # A hook that was accepted as new is reported under this rule once its baseline is gone.
    return finding.rule == "startup-unreviewed" and any(
        each.rule.startswith("startup-") and (each.subject, each.line) == (wanted.subject, wanted.line)
        for each in listed
    )


def _read_toml(text: str, source: str) -> dict[str, Any]:
    import tomllib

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
    return msgspec.structs.replace(approval, package=package, version=approval.version.strip(), sha256=sha256)

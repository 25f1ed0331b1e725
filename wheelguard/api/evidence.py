"""Signs a report's verdict, and holds a wheelhouse against a signed one."""

import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from wheelguard.errors import UsageError
from wheelguard.model.policy import BASE_POLICY_VARIABLE
from wheelguard.model.report import Report
from wheelguard.model.request import StrPath, StrPaths, as_strings
from wheelguard.report import json_report
from wheelguard.support.atomic import write_atomically
from wheelguard.support.user_files import decode_user_text, read_user_bytes, read_user_text
from wheelguard.verdicts import envelope, keys
from wheelguard.verdicts.acceptance import age_problem, installable_files, mismatches
from wheelguard.verdicts.statement import (
    Statement,
    VerificationSummary,
    base_policy_of,
    read_statement,
    summarise,
)


class VerdictCheck(Struct, frozen=True, kw_only=True):
    """Whether a signed verdict vouches for the files. It does when there is no refusal."""

    refusals: tuple[str, ...]
    # These are set once the signature has verified.
    key: str | None = None
    summary: VerificationSummary | None = None
    files: int = 0

    @property
    def accepted(self) -> bool:
        return not self.refusals


def generate_key(out: StrPath, key_type: keys.KeyType = "ed25519", passphrase: str | None = None) -> str:
    """Writes the private key to `out` and the public key to `out`.pub. Returns the key's fingerprint."""
    out = os.fspath(out)
    for path in (out, f"{out}.pub"):
        if os.path.lexists(path):
            raise UsageError(f"{path} exists, and a key is never overwritten.", "Choose another --out.")
    key = keys.generate(key_type)
    _write(out, keys.private_pem(key, passphrase), 0o600)
    try:
        _write(f"{out}.pub", keys.public_pem(key.public_key()))
    except BaseException:
        os.unlink(out)
        raise
    return keys.fingerprint(key.public_key())


def _write(path: str, data: bytes, mode: int | None = None) -> None:
    try:
        write_atomically(path, data, mode)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.", "Check --out.") from None


def passphrase_from_environment() -> str | None:
    """The value of WHEELGUARD_KEY_PASSPHRASE, unless it is unset or empty."""
    return os.environ.get(keys.PASSPHRASE_VARIABLE) or None


def sign_verdict(
    report: Report | StrPath,
    key: StrPath,
    out: StrPath,
    *,
    passphrase: Callable[[], str | None] = passphrase_from_environment,
    now: datetime | None = None,
) -> Statement:
    """Signs the verdict of a Report, or of a JSON report's file, into `out`. Returns what was signed.

    `key` is a private key's path or `env:NAME`. `passphrase` is called only if the key is encrypted.
    """
    key, out = os.fspath(key), os.fspath(out)
    if isinstance(report, Report):
        text, source, inputs = json_report.render(report), "The report", [key]
    else:
        source = os.fspath(report)
        text, inputs = read_user_text(source, "report"), [source, key]
    statement = summarise(text, source, now or datetime.now(UTC))
    private_key = keys.load_private(key, passphrase)
    for given in inputs:
        if os.path.isfile(out) and os.path.isfile(given) and os.path.samefile(out, given):
            raise UsageError(f"The verdict would overwrite {given}.", "Choose another --out.")
    _write(out, envelope.seal(msgspec.json.encode(statement), private_key))
    return statement


def verify_verdict(
    verdict: StrPath,
    public_keys: StrPaths,
    targets: StrPaths,
    *,
    max_age: timedelta | None = None,
    policy_sha256: str | None = None,
    base_policy_sha256: str | None = None,
    subset: bool = False,
    now: datetime | None = None,
) -> VerdictCheck:
    """Checks that one of the keys signed a pass for exactly the files among the targets.

    `policy_sha256` comes from `policy_digest`, and `base_policy_sha256` from `base_policy_digest`.
    `subset` accepts targets that hold only some of the files.
    """
    verdict = os.fspath(verdict)
    trusted = [keys.load_public(source) for source in as_strings(public_keys)]
    paths = installable_files(as_strings(targets))
    data = read_user_bytes(verdict, "verdict")
    try:
        payload, key = envelope.unseal(decode_user_text(data, verdict), trusted)
        statement = read_statement(payload)
    except envelope.RefusedVerdictError as error:
        return VerdictCheck(refusals=(str(error),))
    except UsageError:
        return VerdictCheck(refusals=("It is not text, so it is not a DSSE envelope.",))
    refusals = (
        *_objections(statement.predicate, now or datetime.now(UTC), max_age, policy_sha256),
        *_other_floor(statement.predicate, base_policy_sha256),
        *mismatches(statement.subject, paths, subset=subset),
    )
    return VerdictCheck(
        refusals=refusals, key=keys.fingerprint(key), summary=statement.predicate, files=len(paths)
    )


def _objections(
    summary: VerificationSummary, now: datetime, max_age: timedelta | None, policy_sha256: str | None
) -> Iterator[str]:
    if summary.verification_result != "PASSED":
        yield "It records a run that did not pass."
    if problem := age_problem(summary.time_verified, now, max_age):
        yield problem
    if policy_sha256 is not None and summary.policy.sha256 != policy_sha256:
        base = base_policy_of(summary)
        name = summary.policy.name + (f" on the base policy {base.name}" if base else "")
        yield (
            f"It was reached under another policy, {name} (sha256 {summary.policy.sha256}), "
            f"than the expected one (sha256 {policy_sha256})."
        )


def _other_floor(summary: VerificationSummary, expected: str | None) -> Iterator[str]:
    base = base_policy_of(summary)
    if expected is not None and not (base and base.sha256 == expected):
        floor = f"another base policy, {base.name} (sha256 {base.sha256})" if base else "no base policy"
        yield f"It was reached under {floor}, and the expected one has sha256 {expected}."


def _as_digest(text: str) -> str | None:
    digest = text.lower().removeprefix("sha256:")
    return digest if len(digest) == 64 and set(digest) <= set("0123456789abcdef") else None


def policy_digest(policy: StrPath, base_policy: StrPath | None = None) -> str:
    """The digest that reports give to a shipped policy or a policy file. `sha256:HEX` stands for itself.

    It covers the base policy, which WHEELGUARD_BASE_POLICY may also name.
    """
    if digest := _as_digest(os.fspath(policy)):
        return digest

    from wheelguard.checks.table import CATALOGUE
    from wheelguard.policy.floor import FlooredPolicy
    from wheelguard.policy.loading import load_policy
    from wheelguard.policy.organisation import load_floor

    own = load_policy(os.fspath(policy), CATALOGUE)
    floor = load_floor(None if base_policy is None else os.fspath(base_policy), CATALOGUE)
    return (FlooredPolicy(own, floor) if floor else own).identity.sha256


def base_policy_digest(base_policy: StrPath | None = None) -> str | None:
    """The digest that reports give to this base policy, or to WHEELGUARD_BASE_POLICY's. None with neither."""
    if base_policy is None and not os.environ.get(BASE_POLICY_VARIABLE):
        return None

    from wheelguard.checks.table import CATALOGUE
    from wheelguard.policy.organisation import load_floor

    floor = load_floor(None if base_policy is None else os.fspath(base_policy), CATALOGUE)
    return floor.identity.sha256 if floor else None

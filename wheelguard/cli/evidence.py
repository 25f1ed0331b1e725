"""`wheelguard evidence`: keys, and signed verdicts."""

import sys

import click
import msgspec

import wheelguard
from wheelguard.api.evidence import passphrase_from_environment
from wheelguard.errors import UsageError
from wheelguard.support.inert import inert
from wheelguard.support.inert_json import inert_json
from wheelguard.support.wording import counted
from wheelguard.verdicts.acceptance import parse_duration
from wheelguard.verdicts.keys import PASSPHRASE_VARIABLE, KeyType
from wheelguard.verdicts.statement import base_policy_of

_REFUSALS_SHOWN = 20


@click.group()
def evidence() -> None:
    """Sign a verdict, so that a later stage can check a wheelhouse with only a public key."""


def _passphrase(*, confirm: bool = False) -> str | None:
    given = passphrase_from_environment()
    if given or not sys.stdin.isatty():
        return given
    return str(click.prompt("Passphrase", hide_input=True, confirmation_prompt=confirm, err=True))


@evidence.command()
@click.option(
    "--out", required=True, metavar="KEY", help="Write the private key here, and KEY.pub beside it."
)
@click.option(
    "--type",
    "key_type",
    type=click.Choice(["ed25519", "ecdsa-p256"], case_sensitive=False),
    default="ed25519",
    show_default=True,
    help="The signature algorithm.",
)
@click.option("--encrypt", is_flag=True, help=f"Ask for a passphrase. Implied by {PASSPHRASE_VARIABLE}.")
def keygen(out: str, key_type: KeyType, encrypt: bool) -> None:
    """Make a key pair."""
    passphrase = _passphrase(confirm=True) if encrypt else passphrase_from_environment()
    if encrypt and not passphrase:
        raise UsageError("There is no terminal to ask for a passphrase.", f"Put it in {PASSPHRASE_VARIABLE}.")
    fingerprint = wheelguard.generate_key(out, key_type, passphrase)
    state = "encrypted" if passphrase else "not encrypted"
    click.echo(inert(f"Private key: {out} ({state}; keep it secret)"))
    click.echo(inert(f"Public key:  {out}.pub ({fingerprint})"))


@evidence.command()
@click.argument("report", metavar="REPORT.json")
@click.option("--key", required=True, metavar="KEY", help="The private key: a PEM file, or env:NAME.")
@click.option("--out", required=True, metavar="VERDICT", help="Where to write the signed verdict.")
def sign(report: str, key: str, out: str) -> None:
    """Sign the verdict of a JSON report, whether it passed or not."""
    statement = wheelguard.sign_verdict(report, key, out, passphrase=_passphrase)
    files = counted(len(statement.subject), "file")
    click.echo(inert(f"Signed {statement.predicate.verification_result} for {files}: {out}"), err=True)


@evidence.command()
@click.argument("verdict")
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@click.option(
    "--key",
    "public_keys",
    multiple=True,
    required=True,
    metavar="KEY.pub",
    help="The public key: a PEM file, or env:NAME. Repeat it to accept any of several.",
)
@click.option("--max-age", metavar="DURATION", help="Refuse an older verdict: 90m, 12h, 7d.")
@click.option("--policy", metavar="FILE|NAME|sha256:HEX", help="Refuse a verdict under any other policy.")
@click.option(
    "--base-policy",
    metavar="FILE",
    help="Refuse a verdict on any other floor. Default: $WHEELGUARD_BASE_POLICY.",
)
@click.option("--subset", is_flag=True, help="Accept targets that hold only some of the verdict's files.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    help="What goes to standard output.",
)
def verify(
    verdict: str,
    targets: tuple[str, ...],
    public_keys: tuple[str, ...],
    max_age: str | None,
    policy: str | None,
    base_policy: str | None,
    subset: bool,
    output_format: str,
) -> None:
    """Check wheels against a signed verdict.

    Exits 0 if the files and folders hold exactly what a signed pass names, and 1 if not.
    """
    outcome = wheelguard.verify_verdict(
        verdict,
        public_keys,
        targets,
        max_age=None if max_age is None else parse_duration(max_age),
        policy_sha256=None if policy is None else wheelguard.policy_digest(policy, base_policy),
        base_policy_sha256=wheelguard.base_policy_digest(base_policy),
        subset=subset,
    )
    if output_format == "json":
        document = {"verdict": "pass" if outcome.accepted else "fail"} | msgspec.to_builtins(outcome)
        click.echo(inert_json(document), nl=False)
    else:
        click.echo("\n".join(map(inert, _lines(verdict, outcome))))
    raise SystemExit(0 if outcome.accepted else 1)


def _lines(verdict: str, outcome: wheelguard.VerdictCheck) -> list[str]:
    summary = outcome.summary
    if outcome.accepted and summary:
        base = base_policy_of(summary)
        tools = ", ".join(f"{name} {version}" for name, version in summary.verifier.version.items())
        return [
            f"PASS  {verdict} vouches for {counted(outcome.files, 'file')}.",
            f"  signed  {summary.time_verified:%Y-%m-%d %H:%M %Z} by key {outcome.key}",
            f"  policy  {summary.policy.name} (sha256:{summary.policy.sha256[:12]}), {tools}",
            *([f"  floor   {base.name} (sha256:{base.sha256[:12]})"] if base else []),
        ]
    hidden = len(outcome.refusals) - _REFUSALS_SHOWN
    return [
        f"FAIL  {verdict} does not vouch for these files.",
        *(f"  {refusal}" for refusal in outcome.refusals[:_REFUSALS_SHOWN]),
        *([f"  And {hidden:,} more: --format json lists all."] if hidden > 0 else []),
        "Do not install them. Run the stage that verifies and signs again.",
    ]

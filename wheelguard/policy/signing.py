"""What a reviewer signs, and signing it. ssh-keygen does that, since it knows every kind of key and agent."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from wheelguard.errors import UsageError
from wheelguard.model.policy import Approval, Reviewer
from wheelguard.policy.sshsig import Signature, fingerprint

NAMESPACE = "wheelguard-approval"


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def signed_message(approval: Approval) -> bytes:
    """Every field but the signature, spelled in one way however the file is laid out.

    Empty fields are left out, so that one which a later release adds voids no signature.
    """
    fields = msgspec.to_builtins(replace(approval, signature=None))
    fields["findings"] = sorted(fields.get("findings", ()), key=_canonical)
    return _canonical({name: value for name, value in fields.items() if value}).encode()


def signature_of(approval: Approval) -> Signature | None:
    """The entry's signature, if it can be read. `fits` says whether it proves anything."""
    try:
        return Signature.read(approval.signature or "")
    except ValueError:
        return None


def fits(signature: Signature, approval: Approval) -> bool:
    return signature.signs(signed_message(approval), NAMESPACE)


class SigningKey:
    """A private key's file, or the public one of a key that the agent holds. Raises UsageError."""

    def __init__(self, path: str) -> None:
        # The command that a report prints has its tilde in quotes.
        self._path = os.path.expanduser(path)
        if not os.path.isfile(self._path):
            raise UsageError(
                f"The key {path} is not a file.",
                "Give your OpenSSH private key, or the .pub file of a key that your agent holds.",
            )
        listing = self._ssh_keygen("-l", "-E", "sha256")
        if len(listing.splitlines()) != 1:
            raise UsageError(f"{path} holds more than one key.", "Give a file with the one to sign with.")
        self.fingerprint = listing.split()[1]

    def among(self, reviewers: Sequence[Reviewer]) -> Reviewer | None:
        return next((each for each in reviewers if fingerprint(each.key) == self.fingerprint), None)

    def signed(self, approval: Approval) -> bool:
        found = signature_of(approval)
        return found is not None and fingerprint(found.key) == self.fingerprint and fits(found, approval)

    def sign(self, approvals: Sequence[Approval], name: str) -> list[Approval]:
        """All in one call, so that a passphrase is asked for once."""
        approvals = [replace(each, reviewer=name) for each in approvals]
        signed = []
        with tempfile.TemporaryDirectory() as folder:
            paths = [os.path.join(folder, str(number)) for number in range(len(approvals))]
            for path, approval in zip(paths, approvals, strict=True):
                with open(path, "wb") as message:
                    message.write(signed_message(approval))
            self._ssh_keygen("-q", "-Y", "sign", "-n", NAMESPACE, files=paths)
            for path, approval in zip(paths, approvals, strict=True):
                with open(f"{path}.sig", encoding="ascii") as signature:
                    signed.append(replace(approval, signature=signature.read()))
        if not all(map(self.signed, signed)):
            raise UsageError(
                f"A signature by {self._path} cannot be checked, so nothing was approved.",
                "Use an Ed25519, ECDSA or RSA key of at least 2048 bits, and not its certificate.",
            )
        return signed

    def _ssh_keygen(self, *options: str, files: Sequence[str] = ()) -> str:
        # At a terminal it asks for a passphrase or a touch. Elsewhere it must not wait for one.
        may_ask = bool(files) and all(each and each.isatty() for each in (sys.stdin, sys.stderr))
        try:
            done = subprocess.run(
                ["ssh-keygen", *options, "-f", self._path, *files],
                stdin=None if may_ask else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if may_ask else subprocess.PIPE,
                errors="replace",
            )
        except OSError as error:
            raise UsageError(
                f"Cannot run ssh-keygen: {error.strerror}.", "--key needs OpenSSH 8.2 or later on the PATH."
            ) from None
        if done.returncode:
            said = " ".join((done.stderr or "").replace("@@", "").split()).rstrip(".")
            raise UsageError(
                f"ssh-keygen cannot sign with {self._path}{': ' * bool(said)}{said}.",
                "Give an OpenSSH key. One with a passphrase needs a terminal or `ssh-add`, and a .pub file "
                "needs its key in the agent.",
            )
        return done.stdout

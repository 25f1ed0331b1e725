"""Keys of both types, and other tools' opinion of what they sign."""

import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from tests.kit.run import wheelguard
from wheelguard.api.evidence import generate_key, sign_verdict, verify_verdict
from wheelguard.errors import UsageError
from wheelguard.verdicts import keys
from wheelguard.verdicts.statement import PREDICATE_TYPE

pytestmark = pytest.mark.usefixtures("house")
both_types = pytest.mark.parametrize("key_type", ["ed25519", "ecdsa-p256"])


def sign(key, **options):
    return sign_verdict("report.json", key, "verdict", **options)


def accepted(key):
    return verify_verdict("verdict", [key], ["house"]).accepted


@both_types
def test_securesystemslib_accepts_our_verdict_and_only_ours(key_type):
    fingerprint = generate_key("k", key_type)
    sign("k")
    key = SSlibKey.from_crypto(serialization.load_pem_public_key(Path("k.pub").read_bytes()), fingerprint)
    envelope = Envelope.from_dict(json.loads(Path("verdict").read_text()))
    assert list(envelope.verify([key], 1)) == [fingerprint]
    envelope.payload = envelope.payload.replace(b"alpha", b"gamma")
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


@both_types
@pytest.mark.skipif(not shutil.which("cosign"), reason="cosign is not installed")
def test_cosign_accepts_our_verdict_for_our_wheels_only(key_type, house):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"], check=False).returncode:
        pytest.skip("cosign cannot be cut off from the network here")
    generate_key("k", key_type)
    sign("k")

    def cosign(path):
        options = [
            "--key",
            "k.pub",
            "--signature",
            "verdict",
            "--type",
            PREDICATE_TYPE,
            "--insecure-ignore-tlog",
        ]
        command = ["unshare", "-rn", "cosign", "verify-blob-attestation", *options, path]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HOME": os.getcwd()})

    run = cosign(house[1])
    assert run.returncode == 0, run.stderr
    assert cosign("report.json").returncode != 0


@both_types
def test_an_encrypted_key(key_type, monkeypatch):
    generate_key("k", key_type, "sésame")
    with pytest.raises(UsageError, match="is encrypted"):
        sign("k")
    with pytest.raises(UsageError, match="does not open"):
        sign("k", passphrase=lambda: "wrong")
    monkeypatch.setenv(keys.PASSPHRASE_VARIABLE, "sésame")
    sign("k")
    assert accepted("k.pub")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    "])
def test_keys_from_the_environment(monkeypatch, line_end):
    generate_key("k")
    for variable, path in (("SECRET", "k"), ("PUBLIC", "k.pub")):
        monkeypatch.setenv(variable, Path(path).read_text().replace("\n", line_end))
    sign("env:SECRET")
    assert accepted("env://PUBLIC")


def test_a_key_in_openssls_traditional_form():
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    Path("k").write_bytes(key.private_bytes(*form, serialization.BestAvailableEncryption(b"pw")))
    Path("k.pub").write_bytes(keys.public_pem(key.public_key()))
    sign("k", passphrase=lambda: "pw")
    assert accepted("k.pub")


def test_keygen_writes_a_private_file_and_overwrites_nothing():
    run = wheelguard("evidence", "keygen", "--out", "k", env={keys.PASSPHRASE_VARIABLE: "hunter2"})
    assert (stat.S_IMODE(os.stat("k").st_mode), "hunter2" in run.output) == (0o600, False)
    assert "ENCRYPTED" in Path("k").read_text()
    Path("k").unlink()
    assert wheelguard("evidence", "keygen", "--out", "k").exit_code == 2
    assert wheelguard("evidence", "keygen", "--out", "other", "--encrypt").exit_code == 2
    assert wheelguard("evidence", "keygen", "--out", "no/such/folder").exit_code == 2
    assert not Path("k").exists()


@pytest.mark.parametrize(
    ("use", "source", "said"),
    [
        (sign, "key.pub", "is a public key"),
        (sign, "report.json", "not a private key"),
        (sign, "p384", "neither an Ed25519 nor"),
        (sign, "env:WHEELGUARD_NO_SUCH_KEY", "empty or not set"),
        (sign, "absent", "Cannot read the key"),
        (accepted, "key", "is a private key"),
        (accepted, "report.json", "not a public key"),
        (accepted, "p384.pub", "neither an Ed25519 nor"),
    ],
)
def test_the_wrong_kind_of_key(use, source, said):
    other = ec.generate_private_key(ec.SECP384R1())
    Path("p384").write_bytes(keys.private_pem(other, None))
    Path("p384.pub").write_bytes(keys.public_pem(other.public_key()))
    with pytest.raises(UsageError, match=said):
        use(source)


def test_a_key_pasted_as_an_argument_is_not_printed():
    secret = Path("key").read_text()
    run = wheelguard("evidence", "sign", "report.json", f"--key={secret}", "--out", "v")
    assert (run.exit_code, secret.splitlines()[1] in run.output) == (2, False)

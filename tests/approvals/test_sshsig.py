"""wheelguard's reading of SSH signatures, held against OpenSSH's."""

import base64
import hashlib
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.kit.reviewers import new_key, public, ssh_keygen
from wheelguard.policy.sshsig import Signature, fingerprint, tidy_public_key

MESSAGE, PURPOSE = b"reviewed", "purpose"


def wire(*strings):
    return b"".join(len(each).to_bytes(4) + each for each in strings)


def armoured(blob):
    return f"-----BEGIN SSH SIGNATURE-----\n{base64.encodebytes(blob).decode()}-----END SSH SIGNATURE-----\n"


def unarmoured(text):
    return base64.b64decode("".join(text.splitlines()[1:-1]))


def assembled(key, value, reserved=b"", version=1):
    fields = wire(base64.b64decode(key.split()[1]), PURPOSE.encode(), reserved, b"sha512", value)
    return armoured(b"SSHSIG" + version.to_bytes(4) + fields)


def signed(key, *options):
    return ssh_keygen("-Y", "sign", "-n", PURPOSE, "-f", key, *options, given=MESSAGE).stdout.decode()


def we_accept(text, key, message=MESSAGE, purpose=PURPOSE):
    try:
        signature = Signature.read(text)
    except ValueError:
        return False
    return signature.key == tidy_public_key(key) and signature.signs(message, purpose)


def both(text, key, message=MESSAGE, purpose=PURPOSE):
    """The answer, which must be OpenSSH's too."""
    Path("signers").write_text(f"someone {key}\n")
    Path("signature").write_text(text)
    words = ("-Y", "verify", "-f", "signers", "-I", "someone", "-n", purpose, "-s", "signature")
    theirs = ssh_keygen(*words, given=message, check=False).returncode == 0
    assert we_accept(text, key, message, purpose) == theirs
    return theirs


@pytest.mark.parametrize("kind", ["ed25519 256", "rsa 2048", "ecdsa 256", "ecdsa 384", "ecdsa 521"])
def test_each_type_of_key(kind):
    name, bits = kind.split()
    path = new_key("key", "-t", name, "-b", bits)
    key, text = public(path), signed(path)
    assert fingerprint(key) == ssh_keygen("-l", "-f", path).stdout.decode().split()[1]
    assert both(text, key)
    assert both(signed(path, "-O", "hashalg=sha256"), key)
    assert not both(text, key, message=b"other")
    assert not both(text, key, purpose="git")


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_no_changed_or_missing_byte_is_accepted(kind):
    path = new_key("key", "-t", kind)
    key, blob = public(path), unarmoured(signed(path))
    for at in range(len(blob)):
        assert not we_accept(armoured(blob[:at]), key)
        assert not we_accept(armoured(blob[:at] + bytes([blob[at] ^ 0x81]) + blob[at + 1 :]), key)


def test_the_edges_of_the_format():
    path = new_key("key", "-t", "ecdsa")
    key, value = public(path), Signature.read(signed(path)).value
    algorithm, numbers = value[4:23], value[27:]
    assert both(assembled(key, wire(algorithm, numbers)), key)
    assert both(assembled(key, value, reserved=b"ignored"), key)
    assert not both(assembled(key, value, version=2), key)
    assert not both(assembled(key, value + b"\0"), key)
    assert not both(assembled(key, wire(algorithm, numbers + b"\0")), key)
    assert not both(assembled(key, wire(b"ecdsa-sha2-nistp384", numbers)), key)
    assert not both(armoured(unarmoured(assembled(key, value)) + b"\0"), key)


@pytest.mark.parametrize("kind", [b"sk-ssh-ed25519@openssh.com", b"sk-ecdsa-sha2-nistp256@openssh.com"])
def test_a_hardware_key(kind):
    """The token is played in software, as PROTOCOL.u2f describes it."""
    trailer = b"\1" + (7).to_bytes(4)
    inner = b"SSHSIG" + wire(PURPOSE.encode(), b"", b"sha512", hashlib.sha512(MESSAGE).digest())
    data = hashlib.sha256(b"ssh:").digest() + trailer + hashlib.sha256(inner).digest()
    if b"ed25519" in kind:
        token = ed25519.Ed25519PrivateKey.generate()
        parts, value = [token.public_key().public_bytes_raw()], token.sign(data)
    else:
        token = ec.generate_private_key(ec.SECP256R1())
        parts = [b"nistp256", token.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)]
        numbers = utils.decode_dss_signature(token.sign(data, ec.ECDSA(hashes.SHA256())))
        value = wire(*(each.to_bytes(each.bit_length() // 8 + 1) for each in numbers))
    key = f"{kind.decode()} {base64.b64encode(wire(kind, *parts, b'ssh:')).decode()}"
    assert both(assembled(key, wire(kind, value) + trailer), key)
    assert not both(assembled(key, wire(kind, value) + b"\5" + trailer[1:]), key)
    assert not both(assembled(key, wire(kind, value)), key)


def test_what_is_no_usable_public_key():
    path = new_key("key")
    for line, said in {
        path.read_text(): "not one public key",
        f"{public(path)} {public(path)}": "not one public key",
        public(path).replace("ssh-ed25519", "ssh-rsa"): "not of the type",
        public(new_key("short", "-t", "rsa", "-b", "1024")): "fewer than 2048 bits",
        "ssh-ed25519 AAAA…": "not an OpenSSH public key",
    }.items():
        with pytest.raises(ValueError, match=said):
            tidy_public_key(line)

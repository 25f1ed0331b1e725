"""A private Sigstore instance in memory: a certificate authority and two logs that really sign.

Its evidence goes through the same verification as the public instance's, under `--trust-root`.
"""

import base64
import hashlib
import json
import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.kit.wheels import sha256_of
from wheelguard.provenance.verifier import PUBLISH_PREDICATE

GITHUB = "https://token.actions.githubusercontent.com"
IN_TOTO = "application/vnd.in-toto+json"
SIGNED_AT = datetime(2025, 1, 1, tzinfo=UTC)
_EXTENSIONS = {
    "issuer": 8,
    "repository": 12,
    "commit": 13,
    "ref": 14,
    "repository_id": 15,
    "owner_id": 17,
    "config": 18,
    "environment": 23,
}
_AUTHORITY = x509.Name.from_rfc4514_string("CN=authority.invalid")


def github(repository="acme/demo", workflow="release.yml", ref="refs/tags/v1", **claims):
    """The claims of a GitHub Actions run. None leaves one out."""
    config = f"https://github.com/{repository}/.github/workflows/{workflow}@{ref}"
    usual = {
        "issuer": GITHUB,
        "identity": config,
        "config": config,
        "ref": ref,
        "commit": "c0ffee" + "0" * 34,
    }
    source = {"repository": f"https://github.com/{repository}", "repository_id": "11", "owner_id": "22"}
    return usual | source | claims


def statement_for(wheel, **changes):
    subject = {"name": Path(wheel).name, "digest": {"sha256": sha256_of(wheel)}}
    usual = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [subject],
        "predicateType": PUBLISH_PREDICATE,
    }
    return usual | changes


def as_pep740(bundle):
    material, envelope = bundle["verificationMaterial"], bundle["dsseEnvelope"]
    return {
        "version": 1,
        "verification_material": {
            "certificate": material["certificate"]["rawBytes"],
            "transparency_entries": material["tlogEntries"],
        },
        "envelope": {"statement": envelope["payload"], "signature": envelope["signatures"][0]["sig"]},
    }


def provenance_of(*bundles):
    group = {"publisher": {"kind": "GitHub"}, "attestations": [as_pep740(bundle) for bundle in bundles]}
    return {"version": 1, "attestation_bundles": [group]}


def put_beside(wheel, document, suffix=".provenance"):
    path = Path(f"{wheel}{suffix}")
    path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
    return path


def _b64(data):
    return base64.b64encode(data).decode()


def _canonical(document):
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def _sized(data):
    return struct.pack("!H", len(data)) + data


def _usage(*, signs_certificates):
    return x509.KeyUsage(
        not signs_certificates, False, False, False, False, signs_certificates, False, False, False
    )


class _Key:
    def __init__(self):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.public = self.private.public_key()
        self.der = self.public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.id = hashlib.sha256(self.der).digest()

    def sign(self, data):
        return self.private.sign(data, ec.ECDSA(hashes.SHA256()))


class Instance:
    def __init__(self, folder):
        self._authority, self._certificate_log, self._log = _Key(), _Key(), _Key()
        certificate = (
            self._builder(self._authority, _AUTHORITY, timedelta(days=3650))
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(_usage(signs_certificates=True), critical=True)
            .sign(self._authority.private, hashes.SHA256())
        )
        valid = {"validFor": {"start": "2024-01-01T00:00:00Z"}}
        chain = {"certificates": [{"rawBytes": _b64(certificate.public_bytes(Encoding.DER))}]}
        subject = {"organization": "tests", "commonName": "authority.invalid"}

        def log(key, url):
            public = {"rawBytes": _b64(key.der), "keyDetails": "PKIX_ECDSA_P256_SHA_256"} | valid
            return {
                "baseUrl": url,
                "hashAlgorithm": "SHA2_256",
                "publicKey": public,
                "logId": {"keyId": _b64(key.id)},
            }

        root = {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "certificateAuthorities": [
                {"subject": subject, "uri": "https://ca.invalid", "certChain": chain} | valid
            ],
            "tlogs": [log(self._log, "https://log.invalid")],
            "ctlogs": [log(self._certificate_log, "https://ct.invalid")],
            "timestampAuthorities": [],
        }
        self.root = str(Path(folder) / "trusted_root.json")
        Path(self.root).write_text(json.dumps(root, indent=1))

    def sign(self, wheel, claims=None):
        """Puts a PEP 740 provenance document beside the wheel, and returns the wheel."""
        put_beside(wheel, provenance_of(self.bundle(statement_for(wheel), claims)))
        return wheel

    def bundle(self, statement, claims=None, payload_type=IN_TOTO):
        key = _Key()
        certificate = self._certify(key, claims or github())
        payload = statement if isinstance(statement, bytes) else _canonical(statement)
        signature = _b64(
            key.sign(f"DSSEv1 {len(payload_type)} {payload_type} {len(payload)} ".encode() + payload)
        )
        digest = {"algorithm": "sha256", "value": hashlib.sha256(payload).hexdigest()}
        signer = {"signature": signature, "verifier": _b64(certificate.public_bytes(Encoding.PEM))}
        spec = {"envelopeHash": digest, "payloadHash": digest, "signatures": [signer]}
        return {
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {
                "certificate": {"rawBytes": _b64(certificate.public_bytes(Encoding.DER))},
                "tlogEntries": [
                    self._entry(_canonical({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}))
                ],
            },
            "dsseEnvelope": {
                "payload": _b64(payload),
                "payloadType": payload_type,
                "signatures": [{"sig": signature}],
            },
        }

    def _builder(self, key, subject, lifetime):
        return (
            x509.CertificateBuilder(_AUTHORITY, subject, key.public, 1, SIGNED_AT, SIGNED_AT + lifetime)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._authority.public), critical=False
            )
        )

    def _certify(self, key, claims):
        identity = claims["identity"]
        name = x509.UniformResourceIdentifier(identity) if "://" in identity else x509.RFC822Name(identity)
        builder = (
            self._builder(key, x509.Name([]), timedelta(minutes=10))
            .add_extension(x509.SubjectAlternativeName([name]), critical=True)
            .add_extension(_usage(signs_certificates=False), critical=True)
            .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.CODE_SIGNING]), critical=False)
        )
        for claim, number in _EXTENSIONS.items():
            if claims.get(claim) is not None:
                oid = x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{number}")
                builder = builder.add_extension(
                    x509.UnrecognizedExtension(oid, asn1.encode_der(claims[claim])), False
                )
        precertificate = builder.sign(self._authority.private, hashes.SHA256()).tbs_certificate_bytes
        stamp = x509.UnrecognizedExtension(
            x509.ExtensionOID.PRECERT_SIGNED_CERTIFICATE_TIMESTAMPS,
            asn1.encode_der(self._stamp(precertificate)),
        )
        return builder.add_extension(stamp, critical=False).sign(self._authority.private, hashes.SHA256())

    def _stamp(self, precertificate):
        """A list of one signed certificate timestamp, as in RFC 6962."""
        time = struct.pack("!Q", int(SIGNED_AT.timestamp()) * 1000)
        entry = b"\0\1" + self._authority.id + len(precertificate).to_bytes(3) + precertificate
        signature = self._certificate_log.sign(b"\0\0" + time + entry + b"\0\0")
        return _sized(_sized(b"\0" + self._certificate_log.id + time + b"\0\0\4\3" + _sized(signature)))

    def _entry(self, body):
        """The only entry of a log, whose root hash is therefore the entry's own."""
        time = int(SIGNED_AT.timestamp()) + 60
        root_hash = _b64(hashlib.sha256(b"\0" + body).digest())
        note = f"log.invalid\n1\n{root_hash}\n"
        checkpoint = f"{note}\n\u2014 log.invalid {_b64(self._log.id[:4] + self._log.sign(note.encode()))}\n"
        promise = {"body": _b64(body), "integratedTime": time, "logID": self._log.id.hex(), "logIndex": 0}
        proof = {"logIndex": "0", "rootHash": root_hash, "treeSize": "1", "hashes": []}
        return {
            "logIndex": "0",
            "logId": {"keyId": _b64(self._log.id)},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": str(time),
            "inclusionPromise": {"signedEntryTimestamp": _b64(self._log.sign(_canonical(promise)))},
            "inclusionProof": proof | {"checkpoint": {"envelope": checkpoint}},
            "canonicalizedBody": _b64(body),
        }

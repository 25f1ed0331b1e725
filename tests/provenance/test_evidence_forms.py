"""What counts as evidence, and what a validly signed statement must say."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.kit.run import check, findings, rules
from tests.kit.sigstore import Instance, as_pep740, github, provenance_of, put_beside, statement_for
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.model.job import WheelFile
from wheelguard.model.provenance import IndexEvidence
from wheelguard.provenance import sidecar_files
from wheelguard.provenance.verifier import verify_evidence

SLSA = "https://slsa.dev/provenance/v1"
OTHER = {"name": "other-1.0-py3-none-any.whl", "digest": {"sha256": "0" * 64}}


@pytest.fixture
def wheel(tmp_path):
    return build_wheel(tmp_path)


@pytest.fixture
def bundle(instance, wheel):
    return instance.bundle(statement_for(wheel))


@pytest.fixture
def verify(instance, wheel):
    return lambda **options: check(wheel, trust_root=instance.root, **options)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("{wheel}.provenance", provenance_of),
        ("{wheel}.publish.attestation", as_pep740),
        ("{wheel}.my.own.attestation", as_pep740),
        ("{wheel}.attestation", as_pep740),
        ("{wheel}.sigstore.json", dict),
        ("{wheel}.sigstore", dict),
        ("{wheel}.jsonl", dict),
        ("{stem}-bundle.jsonl", dict),
        ("sha256:{sha256}.jsonl", dict),
        ("sha256-{sha256}.jsonl", dict),
    ],
)
def test_each_name_beside_the_wheel(wheel, bundle, verify, name, form):
    name = name.format(wheel=wheel.name, stem=wheel.stem, sha256=sha256_of(wheel))
    (wheel.parent / name).write_text(json.dumps(form(bundle)))
    assert len(verify().results[0].signers) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_json_lines_however_they_were_saved(instance, wheel, bundle, verify, encoding):
    second = instance.bundle(statement_for(wheel, predicateType=SLSA), github(workflow="build.yml"))
    put_beside(wheel, f"\r\n{json.dumps(bundle)}\r\n\r\n{json.dumps(second)}".encode(encoding), ".jsonl")
    assert len(verify().results[0].signers) == 2


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"_type": "https://in-toto.io/Statement/v9"}, "another type of statement"),
        ({"predicateType": "https://spdx.dev/Document"}, "not a statement of provenance"),
        ({"subject": []}, "exactly one file"),
        ({"subject": [OTHER]}, "another file"),
        ({"subject": [OTHER | {"name": "demo-1.0-py3-none-any.whl"}]}, "other bytes"),
        ({"subject": [{"name": "demo-1.0-py3-none-any.whl", "digest": {"md5": "0" * 32}}]}, "other bytes"),
        ({"subject": "demo"}, "malformed statement"),
    ],
)
def test_a_valid_signature_over_the_wrong_statement(instance, wheel, verify, changes, said):
    put_beside(wheel, provenance_of(instance.bundle(statement_for(wheel, **changes))))
    (finding,) = findings(verify(), level="error")
    assert finding.rule == "provenance-invalid"
    assert said in finding.message


def test_a_valid_signature_over_another_payload_type(instance, wheel, verify):
    put_beside(wheel, instance.bundle(statement_for(wheel), payload_type="text/plain"), ".sigstore.json")
    assert findings(verify(), "provenance-invalid")[0].evidence.observed == "text/plain"


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("Demo-1.0.0-py3-none-any.whl", "pass"), ("demo-1.0-py2-none-any.whl", "fail"), ("", "fail")],
)
def test_the_right_digest_needs_the_right_name(instance, wheel, verify, name, verdict):
    subject = {"name": name, "digest": {"sha256": sha256_of(wheel)}}
    put_beside(wheel, provenance_of(instance.bundle(statement_for(wheel, subject=[subject]))))
    assert verify().verdict == verdict


def test_only_a_plain_bundle_may_cover_several_files(instance, wheel, verify):
    own = {"name": f"dist/{wheel.name}", "digest": {"sha256": sha256_of(wheel)}}
    bundle = instance.bundle(statement_for(wheel, subject=[OTHER, own], predicateType=SLSA))
    put_beside(wheel, bundle, ".sigstore.json")
    assert (verify().verdict, len(verify().results[0].signers)) == ("pass", 1)
    put_beside(wheel, provenance_of(bundle))
    assert rules(verify(), "error") == {"provenance-invalid"}


def test_a_certificate_with_no_issuer(instance, wheel, verify):
    instance.sign(wheel, github(issuer=None))
    assert "names no issuer" in findings(verify(), "provenance-invalid")[0].message


def test_a_forger_with_an_authority_of_the_same_name(wheel, verify, tmp_path):
    Instance(tmp_path).sign(wheel)
    assert rules(verify(), "error") == {"provenance-invalid"}


@pytest.mark.parametrize(("part", "said"), [("tlogs", "transparency log"), ("ctlogs", "certificate log")])
def test_a_log_key_that_is_newer_than_the_root(instance, wheel, tmp_path, part, said):
    older = Path(Instance(tmp_path).root)
    older.write_text(
        json.dumps(json.loads(Path(instance.root).read_text()) | {part: json.loads(older.read_text())[part]})
    )
    (finding,) = findings(check(instance.sign(wheel), trust_root=str(older)), level="error")
    assert f"comes from a {said}" in finding.message
    assert "trust-root refresh" in finding.advice


@pytest.mark.parametrize("groups", [[], [{"publisher": {"kind": "GitHub"}, "attestations": []}]])
def test_empty_lists_are_no_attestation(wheel, verify, groups):
    put_beside(wheel, {"version": 1, "attestation_bundles": groups})
    assert verify().results[0].checks["provenance"].status == "skipped"
    assert rules(verify(policy="[provenance]\nrequire = true"), "error") == {"provenance-missing"}
    assert verify(policy='require = ["provenance"]').verdict == "incomplete"


@pytest.mark.parametrize(
    "data",
    [b"", b"<html>", b"\xff\xfe\xfd", b"[" * 100_000, b"null", b"{}", b'{"verificationMaterial": 1}'],
    ids=lambda data: repr(data[:10]),
)
def test_damaged_evidence_is_a_finding(wheel, verify, data):
    put_beside(wheel, data)
    assert rules(verify(), "error") == {"provenance-invalid"}


@pytest.mark.parametrize(
    "change",
    [
        lambda bundle: bundle["verificationMaterial"].pop("tlogEntries"),
        lambda bundle: bundle["verificationMaterial"]["tlogEntries"][0]["kindVersion"].update(kind="intoto"),
        lambda bundle: bundle["verificationMaterial"].update(futureField=1),
        lambda bundle: bundle.update(mediaType="application/vnd.dev.sigstore.bundle.v9+json"),
    ],
)
def test_what_cannot_be_checked_is_incomplete_unless_other_evidence_holds(
    instance, wheel, bundle, verify, change
):
    change(bundle)
    put_beside(wheel, bundle, ".jsonl")
    assert (verify().verdict, findings(verify(), "provenance-")) == ("incomplete", [])
    instance.sign(wheel)
    assert (verify().verdict, rules(verify(), "warning")) == ("pass", {"provenance-unverifiable"})


def test_a_signed_bill_of_materials_is_not_provenance(instance, wheel, verify):
    put_beside(
        wheel, instance.bundle(statement_for(wheel, predicateType="https://spdx.dev/Document")), ".jsonl"
    )
    assert (verify().verdict, verify().results[0].signers) == ("incomplete", ())


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_bytes(b" " * (sidecar_files.MAX_EVIDENCE_BYTES + 1)),
        lambda path: path.write_text('{"attestation_bundles": []}\n' * 101),
        lambda path: path.symlink_to("nowhere"),
        os.mkfifo,
        os.mkdir,
    ],
)
def test_evidence_that_cannot_be_read_never_passes(wheel, verify, make):
    make(wheel.with_name(f"{wheel.name}.provenance"))
    assert verify().results[0].checks["provenance"].status == "failed"


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in items:
        yield value, key
        yield from places(inner)


def test_no_replaced_value_crashes_or_changes_the_signer(instance, wheel, bundle):
    def signers(document):
        files = {"evidence": json.dumps(document).encode()}
        proof = verify_evidence(files, wheel.name, sha256_of(wheel), instance.root)
        assert proof.signers or proof.rejections
        return proof.signers

    @settings(max_examples=300)
    @given(
        st.integers(0, 1000), st.sampled_from([None, 0, -1, 2**70, True, "", "AAAA", "\ud800", [], [{}], {}])
    )
    def replace(position, value):
        copy = json.loads(json.dumps(bundle))
        every = list(places(copy))
        holder, key = every[position % len(every)]
        holder[key] = value
        assert signers(copy) in ((), honest)

    honest = signers(bundle)
    replace()


def test_a_wheel_with_no_evidence_does_not_import_sigstore(wheel):
    script = (
        "import sys, wheelguard; "
        "report = wheelguard.verify(wheelguard.Request(targets=(sys.argv[1],), jobs=1)); "
        "loaded = {'sigstore', 'cryptography'} & set(sys.modules); "
        "print(report.results[0].checks['provenance'].status, loaded)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, wheel], text=True) == "skipped set()\n"


def test_a_folder_at_rest_is_listed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    listed = []
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(folder) or listdir(folder))
    monkeypatch.setattr(sidecar_files, "_CLOCK_STEP_NS", -(10**9))
    monkeypatch.setattr(sidecar_files, "_RELIST_FACTOR", 0)
    assert not any(sidecar_files.evidence_paths(str(tmp_path / f"w{each}.whl"), None) for each in range(500))
    assert len(listed) == 1
    before = tmp_path.stat().st_ctime_ns
    while tmp_path.stat().st_ctime_ns == before:
        (tmp_path / "w1.whl.provenance").touch()
        os.utime(tmp_path)
    assert sidecar_files.evidence_paths(str(tmp_path / "w1.whl"), None) == [
        str(tmp_path / "w1.whl.provenance")
    ]


def test_the_indexs_document_never_displaces_a_local_one(wheel):
    put_beside(wheel, b"local")
    file = WheelFile(path="", filename=wheel.name, beside=str(wheel), evidence=IndexEvidence(True, b"remote"))
    assert sidecar_files.evidence_files(file, None) == {
        f"{wheel.name}.provenance": b"local",
        f"{wheel.name}.index.provenance": b"remote",
    }

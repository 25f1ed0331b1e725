"""pypi-attestations judges all the real evidence too."""

import json
import re

import pypi_attestations as reference
import pytest
from sigstore.errors import Error as SigstoreError
from sigstore.models import Bundle
from sigstore.verify.policy import UnsafeNoOp

from tests.kit.wheels import sha256_of
from wheelguard.provenance.publishers import differences, publisher_from_lock, publisher_of
from wheelguard.provenance.verifier import PUBLISH_PREDICATE, verify_evidence


@pytest.fixture(autouse=True)
def _offline(assets, monkeypatch, tmp_path, cut_network):
    # The reference copies the shipped root into the user's cache, and reads it from there.
    for variable in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    cut_network()


def attestations_in(data):
    document = json.loads(data)
    if "attestation_bundles" in document:
        groups = reference.Provenance.model_validate_json(data).attestation_bundles
        return [each for group in groups for each in group.attestations]
    if "mediaType" in document:
        return [reference.Attestation.from_bundle(Bundle.from_json(data))]
    return [reference.Attestation.model_validate_json(data)]


def reference_accepts(data, filename, sha256, identity=None):
    distribution = reference.Distribution(name=filename, digest=sha256)
    try:
        for attestation in attestations_in(data):
            attestation.verify(identity or UnsafeNoOp(), distribution, offline=True)
    except (reference.AttestationError, SigstoreError):
        return False
    return True


def signers(data, filename, sha256):
    proof = verify_evidence({"evidence": data}, filename, sha256, None)
    return () if proof.rejections else proof.signers


def sdist_evidence(assets):
    for path in sorted(assets.iterdir()):
        if (named := re.match(r"(.*\.(?:whl|tar\.gz))\.", path.name)) and (assets / named[1]).exists():
            yield path.name, path.read_bytes(), named[1], sha256_of(assets / named[1])


def test_both_accept_and_refuse_the_same_evidence(assets):
    ours = {name: bool(signers(*case)) for name, *case in sdist_evidence(assets)}
    assert ours == {name: reference_accepts(*case) for name, *case in sdist_evidence(assets)}
    refused = {name for name, accepted in ours.items() if not accepted}
    assert (len(ours), len(refused)) == (12, 3)
    assert all(name.startswith("rfc8785") for name in refused)


def test_both_refuse_all_of_it_for_other_bytes(assets):
    for name, data, filename, _ in sdist_evidence(assets):
        assert not signers(data, filename, "0" * 64), name
        assert not reference_accepts(data, filename, "0" * 64), name


def test_the_only_difference_is_a_bundle_with_no_statement(signed_data):
    cases = {
        row["filename"]: (row["path"].read_bytes(), row["filename"], row["sha256"]) for row in signed_data
    }
    differing = [name for name, case in cases.items() if bool(signers(*case)) != reference_accepts(*case)]
    # The reference reads statements only. sigstore itself verifies this plain signature.
    assert differing == ["rfc8785-0.1.2-py3-none-any.whl"]
    with pytest.raises(reference.ConversionError, match="DSSE"):
        attestations_in(cases[differing[0]][0])


def test_the_reference_accepts_the_pin_that_we_record(assets):
    kinds = set()
    for name, data, filename, sha256 in sdist_evidence(assets):
        for signer in signers(data, filename, sha256):
            pin = publisher_of(signer)
            theirs = getattr(reference, f"{pin.kind}Publisher")(**pin.claims)
            assert reference_accepts(data, filename, sha256, theirs), name
            kinds.add(pin.kind)
    assert kinds == {"GitHub", "GitLab", "Google", "CircleCI"}


def test_we_accept_the_publisher_that_the_index_recorded(assets):
    documents = [case for case in sdist_evidence(assets) if case[0].endswith(".provenance")]
    assert len(documents) == 3
    for _, data, filename, sha256 in documents:
        pin = publisher_from_lock(json.loads(data)["attestation_bundles"][0]["publisher"])
        assert differences(pin, signers(data, filename, sha256)[0]) == {}


def test_only_we_enforce_a_pinned_environment(assets):
    _, *case = next(each for each in sdist_evidence(assets) if each[0].endswith("0.0.19.tar.gz.provenance"))
    keys = {"repository": "trailofbits/pypi-attestations", "workflow": "release.yml", "environment": "other"}
    assert reference_accepts(*case, reference.GitHubPublisher(**keys))
    assert differences(publisher_from_lock({"kind": "GitHub"} | keys), signers(*case)[0]) == {
        "environment": None
    }


def test_the_publish_predicate_is_the_references():
    assert reference.AttestationType.PYPI_PUBLISH_V1.value == PUBLISH_PREDICATE

"""Evidence that the public Sigstore instance issued, verified with no network."""

import base64
import json
import shutil
from importlib import resources
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.kit.run import check, findings, rules, wheelguard
from tests.kit.sigstore import put_beside
from tests.kit.wheels import repack
from wheelguard.provenance.trust_root import PUBLIC_REPOSITORY
from wheelguard.provenance.verifier import verify_evidence

CIRCLECI_WHEEL = "circleci_sign_publish_example-0.0.1.dev137-py3-none-any.whl"
RFC8785_WHEEL = "rfc8785-0.1.2-py3-none-any.whl"


def pin(repository="woodruffw/abi3info", workflow="release.yml", more=""):
    publisher = f'kind = "GitHub", repository = "{repository}", workflow = "{workflow}"{more}'
    return f"[packages.abi3info.provenance]\npublishers = [{{ {publisher} }}]"


def edit_provenance(wheel, change):
    document = json.loads(Path(f"{wheel}.provenance").read_text())
    change(document["attestation_bundles"][0])
    put_beside(wheel, document)


def staging_root():
    folder = quote("https://tuf-repo-cdn.sigstage.dev", safe="")
    return resources.files("sigstore._store").joinpath(folder, "trusted_root.json").read_bytes()


@pytest.fixture
def abi3info(signed_wheel):
    return signed_wheel("abi3info", "2024.10.8")


@pytest.fixture
def staged(assets, tmp_path):
    for name in (RFC8785_WHEEL, f"{RFC8785_WHEEL}.publish.attestation"):
        shutil.copy(assets / name, tmp_path)
    return tmp_path / RFC8785_WHEEL


def test_provenance_names_the_build_from_the_certificate(abi3info, cut_network):
    cut_network()
    report = check(abi3info, policy=pin())
    (result,) = report.results
    (signer,) = result.signers
    assert (report.verdict, result.trust, findings(report, "provenance-")) == ("pass", ("publisher",), [])
    assert signer.repository == "https://github.com/woodruffw/abi3info"
    assert (signer.workflow, signer.ref) == (".github/workflows/release.yml", "refs/tags/v2024.10.08")
    assert signer.commit.startswith("c1b8afd3d6ca")
    assert "trust root of sigstore 4." in result.checks["provenance"].detail


def test_a_plain_bundle_verifies_and_is_pinned_to_nobody(signed_wheel, cut_network):
    wheel = signed_wheel("rfc8785", "0.1.2")
    cut_network()
    report = check(wheel)
    assert (report.verdict, report.results[0].trust) == ("pass", ())
    assert report.results[0].signers[0].repository == "https://github.com/trailofbits/rfc8785.py"
    assert [(each.rule, each.level) for each in findings(report, "provenance-")] == [
        ("provenance-unpinned", "note")
    ]


def test_an_upgrade_with_the_same_signer_passes(signed_wheel, abi3info, cut_network):
    old = signed_wheel("abi3info", "2024.10.3")
    cut_network()
    report = check(abi3info, baseline=old)
    assert (report.verdict, findings(report, "provenance-")) == ("pass", [])
    assert "publisher" in report.results[0].trust


def test_provenance_dropped_in_an_upgrade(signed_wheel, abi3info):
    Path(f"{abi3info}.provenance").unlink()
    assert rules(check(abi3info, baseline=signed_wheel("abi3info", "2024.10.3")), "error") == {
        "provenance-lost"
    }


@pytest.mark.parametrize(("project", "version"), [("abi3info", "2024.10.8"), ("rfc8785", "0.1.2")])
def test_a_changed_wheel_with_a_regenerated_record(signed_wheel, project, version):
    wheel = signed_wheel(project, version)
    repack(wheel, wheel.parent, {f"{project}/__init__.py": lambda old: old + b"\n"})
    report = check(wheel)
    (finding,) = findings(report, level="error")
    assert (finding.rule, report.results[0].signers) == ("provenance-invalid", ())
    assert finding.evidence.observed == f"sha256:{report.results[0].sha256}" != finding.evidence.expected


def test_another_releases_attestation(signed_wheel, abi3info):
    old = signed_wheel("abi3info", "2024.10.3")
    shutil.copyfile(f"{old}.provenance", f"{abi3info}.provenance")
    (finding,) = findings(check(abi3info), level="error")
    assert (finding.rule, finding.evidence.observed) == ("provenance-invalid", old.name)


def flip(holder, key, position):
    data = bytearray(base64.b64decode(holder[key]))
    data[position] ^= 1
    holder[key] = base64.b64encode(data).decode()


def entry(attestation):
    return attestation["verification_material"]["transparency_entries"][0]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda each: flip(each["envelope"], "signature", 20), id="signature"),
        pytest.param(lambda each: flip(each["envelope"], "statement", -3), id="statement"),
        pytest.param(lambda each: flip(each["verification_material"], "certificate", 700), id="certificate"),
        pytest.param(lambda each: flip(entry(each), "canonicalizedBody", 90), id="log body"),
        pytest.param(lambda each: flip(entry(each)["inclusionProof"]["hashes"], 0, 0), id="proof"),
        pytest.param(
            lambda each: flip(entry(each)["inclusionPromise"], "signedEntryTimestamp", 9), id="promise"
        ),
        pytest.param(lambda each: entry(each).update(integratedTime="1900000000"), id="time"),
        pytest.param(lambda each: each["verification_material"].update(transparency_entries=[]), id="no log"),
    ],
)
def test_one_damaged_part(abi3info, damage):
    edit_provenance(abi3info, lambda group: damage(group["attestations"][0]))
    assert rules(check(abi3info), "error") == {"provenance-invalid"}


def test_an_edited_publisher_object_with_a_pin_to_match(abi3info):
    edit_provenance(abi3info, lambda group: group["publisher"].update(repository="acme/trusted"))
    (finding,) = findings(check(abi3info, policy=pin("acme/trusted")), level="error")
    assert (finding.rule, finding.evidence.observed) == (
        "provenance-publisher",
        "repository=woodruffw/abi3info",
    )


@pytest.mark.parametrize(
    ("policy", "observed"),
    [
        (pin("woodruffw/abi3"), "repository=woodruffw/abi3info"),
        (pin(workflow="ci.yml"), "workflow=release.yml"),
        (pin(more=", owner_id = 1"), "owner_id=3059210"),
        (pin(more=', environment = "release"'), "no environment"),
    ],
)
def test_a_wrong_pin(abi3info, policy, observed):
    report = check(abi3info, policy=policy)
    (finding,) = findings(report, level="error")
    assert (finding.rule, finding.evidence.observed) == ("provenance-publisher", observed)
    assert "publisher" not in report.results[0].trust


def test_a_circleci_pin(assets):
    publisher = (
        'kind = "CircleCI", project_id = "fdd9283f-e619-46af-8f9c-851f7d3e8b2b", vcs_ref = "refs/heads/%s"'
    )
    policy = f"[provenance]\npublishers = [{{ {publisher} }}]"
    assert check(assets / CIRCLECI_WHEEL, policy=policy % "pypi").results[0].trust == ("publisher",)
    assert rules(check(assets / CIRCLECI_WHEEL, policy=policy % "main"), "error") == {"provenance-publisher"}


def test_staging_evidence_fails_and_says_how_to_refresh(staged):
    (finding,) = findings(check(staged), level="error")
    assert finding.rule == "provenance-invalid"
    assert "certificate authority that the trust root" in finding.message
    assert "wheelguard trust-root refresh" in finding.advice


def test_a_named_root_replaces_the_public_one(staged, assets, tmp_path):
    root = tmp_path / "staging.json"
    root.write_bytes(staging_root())
    report = check(staged, trust_root=str(root))
    assert report.verdict == "pass"
    assert "trust root staging.json (sha256:" in report.results[0].checks["provenance"].detail
    assert rules(check(assets / CIRCLECI_WHEEL, trust_root=str(root)), "error") == {"provenance-invalid"}


def test_a_root_planted_in_the_users_cache_is_not_read(staged, tmp_path):
    home = tmp_path / "home"
    planted = home / "sigstore-python" / "tuf" / quote(PUBLIC_REPOSITORY, safe="") / "trusted_root.json"
    planted.parent.mkdir(parents=True)
    planted.write_bytes(staging_root())
    run = wheelguard(
        "verify", staged, "--format", "json", env={"XDG_CACHE_HOME": home, "XDG_DATA_HOME": home}
    )
    assert (run.exit_code, len(run.findings("provenance-invalid"))) == (1, 1)
    assert [path for path in home.rglob("*") if path.is_file()] == [planted]


def test_a_bundle_from_githubs_own_authority_is_not_called_forged(signed_data):
    row = next(row for row in signed_data if row["project"] == "github-provenance-demo")
    proof = verify_evidence({"bundle": row["path"].read_bytes()}, row["filename"], row["sha256"], None)
    assert (proof.signers, [each.flaw for each in proof.rejections]) == ((), ["unverifiable"])

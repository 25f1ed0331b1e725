"""Provenance that an index serves, that a lock pins, and that `fetch` carries across an air gap."""

import json
import tomllib
from pathlib import Path

import pytest

from tests.kit.index import Index, isolate_installer_settings, status
from tests.kit.run import check, findings, rules, wheelguard
from tests.kit.sdists import build_sdist
from tests.kit.sigstore import github, provenance_of, statement_for
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard import IndexOptions

OURS = 'kind = "GitHub", repository = "acme/demo", workflow = "release.yml", environment = ""'
PINNED = '[provenance]\npublishers = [{ kind = "GitHub", repository = "acme/demo" }]'
THEIRS = 'kind = "GitHub", repository = "evil/demo", workflow = "release.yml"'


@pytest.fixture(params=["json", "html"])
def index(request, monkeypatch):
    isolate_installer_settings(monkeypatch)
    with Index(request.param) as running:
        yield running


@pytest.fixture
def publish(index, instance, tmp_path):
    def add(version, claims=None):
        wheel = build_wheel(tmp_path, version=version)
        index.add(wheel, provenance=claims and signed_document(instance, wheel, claims))
        return wheel

    return add


@pytest.fixture
def verify(index, instance):
    options = {"index": IndexOptions(index_url=index.url, retries=0), "trust_root": instance.root}
    return lambda *targets, **more: check(*targets, **options | more)


def signed_document(instance, path, claims):
    return json.dumps(provenance_of(instance.bundle(statement_for(path), claims))).encode()


def status_of(report):
    return report.results[0].checks["provenance"].status


def pylock(name, wheel, identity=None):
    path = Path(f"pylock.{name}.toml")
    hashes = f'{{ sha256 = "{sha256_of(wheel)}" }}'
    lines = [
        'lock-version = "1.0"\ncreated-by = "tests"\n[[packages]]\nname = "demo"',
        f'version = "{wheel.name.split("-")[1]}"',
        f'wheels = [{{ name = "{wheel.name}", path = "{wheel}", hashes = {hashes} }}]',
        f"attestation-identities = [{{ {identity} }}]" if identity else "",
    ]
    path.write_text("\n".join(lines))
    return str(path)


def test_real_evidence_from_an_index(signed_wheel, index, verify):
    for release in (("abi3info", "2024.10.3"), ("abi3info", "2024.10.8"), ("rfc8785", "0.1.2")):
        wheel = signed_wheel(*release)
        (evidence,) = wheel.parent.glob("*.whl.*")
        index.add(wheel, provenance=evidence.read_bytes())
    report = verify("abi3info==2024.10.8", "rfc8785==0.1.2", baseline="previous", trust_root=None)
    upgrade, first = report.results
    assert (report.verdict, "publisher" in upgrade.trust) == ("pass", True)
    assert first.signers[0].repository == "https://github.com/trailofbits/rfc8785.py"


def test_an_upload_with_no_attestation_after_signed_ones(publish, verify):
    publish("1.0", github())
    publish("1.1")
    assert rules(verify("demo==1.1", baseline="previous"), "error") == {"provenance-lost"}


def test_a_mirror_that_drops_provenance_says_nothing_of_its_loss(publish, verify, instance):
    publish("1.1")
    old = instance.sign(build_wheel("signed", version="1.0"))
    report = verify("demo==1.1", baseline=old)
    assert (report.verdict, status_of(report), findings(report, "provenance-")) == ("pass", "skipped", [])
    assert "serves no provenance" in report.results[0].checks["provenance"].detail
    (finding,) = findings(verify("demo==1.1", policy="[provenance]\nrequire = true"), level="error")
    assert (finding.rule, "serves no provenance" in finding.message) == ("provenance-missing", True)


def test_a_local_file_says_nothing_of_what_its_index_holds(publish, verify):
    publish("1.0", github())
    report = verify(build_wheel("downloaded", version="1.1"), baseline="demo==1.0")
    assert (report.verdict, status_of(report)) == ("pass", "skipped")
    assert "baseline's signer was not compared" in report.results[0].checks["provenance"].detail


@pytest.mark.parametrize("code", [403, 406, 500])
@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_link_that_fails_is_incomplete_and_no_loss(publish, verify, index, code, version):
    publish("1.0", github())
    publish("1.1", github())
    index.faults[f"/provenance/demo-{version}"] = status(code)
    report = verify("demo==1.1", baseline="previous")
    assert (report.verdict, status_of(report), rules(report, "error")) == ("incomplete", "failed", set())


def test_a_link_that_answers_404_is_no_attestation(publish, verify, index):
    publish("1.0", github())
    index.faults["/provenance"] = status(404)
    assert status_of(verify("demo==1.0")) == "skipped"


def test_an_approval_remembers_that_a_package_was_signed(publish, verify, index, instance):
    def approve(target):
        options = ["--index-url", index.url, "--trust-root", instance.root, "--reason", "read it"]
        assert wheelguard("approve", target, *options).exit_code == 0

    publish("1.0", github())
    approve("demo==1.0")
    publish("1.1")
    assert rules(verify("demo==1.1"), "error") == {"provenance-lost"}
    approve("demo==1.1")
    publish("1.2")
    assert verify("demo==1.2").verdict == "pass"


def test_fetch_carries_evidence_across_an_air_gap(publish, index, instance, cut_network):
    Path("lock.txt").write_text(f"demo==1.0 --hash=sha256:{sha256_of(publish('1.0', github()))}")
    options = ["-r", "lock.txt", "--index-url", index.url, "--trust-root", instance.root]
    assert wheelguard("init", *options).exit_code == 0
    (pin,) = tomllib.loads(Path("wheelguard.toml").read_text())["packages"]["demo"]["provenance"][
        "publishers"
    ]
    assert (pin["repository"], pin["owner_id"]) == ("acme/demo", 22)
    assert wheelguard("fetch", *options, "--dest", "house").exit_code == 0
    cut_network()
    assert check("house", trust_root=instance.root).results[0].trust == ("publisher",)
    offline = IndexOptions(index_url=index.url, offline=True)
    assert "publisher" in check(locks=("lock.txt",), index=offline, trust_root=instance.root).results[0].trust


@pytest.mark.parametrize(
    ("claims", "errors"),
    [(github(), set()), (github("x/y"), {"provenance-publisher"}), (None, {"provenance-missing"})],
)
def test_a_pin_holds_for_an_allowed_sdist_too(index, instance, verify, claims, errors):
    sdist = build_sdist(".")
    index.add(sdist, provenance=claims and signed_document(instance, sdist, claims))
    report = verify("demo==1.0", policy=f'[dependencies]\nsdists = ["demo"]\n{PINNED}')
    assert (rules(report, "error"), report.verdict) == (errors, "fail" if errors else "pass")


@pytest.mark.parametrize(
    ("identity", "claims", "verdict", "errors"),
    [
        (OURS, github(), "pass", set()),
        (OURS, github(workflow="other.yml"), "fail", {"provenance-publisher"}),
        (THEIRS, github(), "fail", {"provenance-publisher"}),
        (OURS, None, "fail", {"provenance-missing"}),
        ('kind = "ActiveState", organization = "acme"', github(), "incomplete", set()),
        (f'{OURS}, branch = "main"', github(), "incomplete", set()),
    ],
)
def test_the_identities_of_a_pylock(instance, tmp_path, identity, claims, verdict, errors):
    wheel = build_wheel(tmp_path)
    if claims:
        instance.sign(wheel, claims)
    report = check(locks=(pylock("new", wheel, identity),), trust_root=instance.root)
    assert (report.verdict, rules(report, "error")) == (verdict, errors)
    assert ("publisher" in report.results[0].trust) == (verdict == "pass")


def test_a_lock_cannot_vouch_for_a_new_signer_or_widen_the_policy(instance, tmp_path):
    old = pylock("old", instance.sign(build_wheel(tmp_path, version="1.0")), OURS)
    new = pylock("new", instance.sign(build_wheel(tmp_path, version="1.1"), github("evil/demo")), THEIRS)
    for options in ({"baseline": old}, {"policy": PINNED}):
        assert rules(check(locks=(new,), trust_root=instance.root, **options), "error") == {
            "provenance-publisher"
        }

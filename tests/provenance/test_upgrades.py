"""With no pin, whoever signed before is expected to sign again."""

import shutil

import pytest

from tests.kit.run import check, findings, rules, wheelguard
from tests.kit.sigstore import github, provenance_of, put_beside, statement_for
from tests.kit.wheels import build_wheel

MOVED = '[provenance]\npublishers = [{ kind = "GitHub", repository = "acme/moved" }]'


@pytest.fixture
def release(instance, tmp_path):
    def build(version, claims=None):
        wheel = build_wheel(tmp_path / version, version=version)
        return instance.sign(wheel, claims) if claims else wheel

    return build


@pytest.fixture
def upgrade(instance, release):
    old = release("2.0", github())
    return lambda new, **options: check(new, baseline=old, trust_root=instance.root, **options)


def levels(report):
    return [(each.rule, each.level) for each in findings(report, "provenance-")]


def test_a_new_tag_and_commit_are_no_change(upgrade, release):
    report = upgrade(release("2.1", github(ref="refs/tags/v2.1", commit="a" * 40)))
    assert (levels(report), "publisher" in report.results[0].trust) == ([], True)


@pytest.mark.parametrize(
    ("claims", "said"),
    [
        (github("evil/demo", repository_id="9", owner_id="8"), "not by the publisher of the baseline 2.0."),
        (github("acme/renamed"), "renamed or transferred"),
        (github(repository_id="9"), "registered again"),
        (github(owner_id="9"), "registered again"),
        (github(issuer="https://id.invalid"), "not by the publisher"),
        ({"issuer": "https://accounts.google.com", "identity": "a@b.invalid"}, "a@b.invalid"),
    ],
)
def test_another_publisher(upgrade, release, claims, said):
    report = upgrade(release("2.1", claims))
    assert levels(report) == [("provenance-publisher", "error")]
    assert said in findings(report, "provenance-")[0].message
    assert "publisher" not in report.results[0].trust


def test_a_renamed_workflow_is_a_warning(upgrade, release):
    assert levels(upgrade(release("2.1", github(workflow="publish.yml")))) == [
        ("provenance-workflow", "warning")
    ]


def test_a_second_signer_is_a_warning(upgrade, release, instance):
    new = release("2.1")
    put_beside(
        new,
        provenance_of(*(instance.bundle(statement_for(new), github(name)) for name in ("x/y", "acme/demo"))),
    )
    assert levels(upgrade(new)) == [("provenance-publisher", "warning")]


def test_a_pin_in_the_policy_accepts_a_move(upgrade, release):
    assert levels(upgrade(release("2.1", github("acme/moved")), policy=MOVED)) == []


def test_a_pin_by_name_does_not_hide_a_takeover_of_that_name(upgrade, release):
    new = release("2.1", github(owner_id="9"))
    by_name = MOVED.replace("moved", "demo")
    assert levels(upgrade(new, policy=by_name)) == [("provenance-publisher", "error")]
    assert levels(upgrade(new, policy=by_name.replace(" }", ", owner_id = 9 }"))) == []
    assert levels(upgrade(release("2.2", github(workflow="other.yml")), policy=by_name)) == []


@pytest.mark.parametrize(("version", "level"), [("2.1", "error"), ("1.9.1", "warning")])
def test_lost_provenance_is_an_error_except_on_an_older_line(upgrade, release, version, level):
    assert levels(upgrade(release(version))) == [("provenance-lost", level)]


def test_empty_lists_do_not_hide_a_loss(upgrade, release):
    new = release("2.1")
    put_beside(new, provenance_of())
    assert levels(upgrade(new)) == [("provenance-lost", "error")]


def test_a_loss_that_only_warns_does_not_satisfy_require(upgrade, release):
    assert upgrade(release("1.9.1"), policy='require = ["provenance"]').verdict == "incomplete"


def test_lowering_invalid_does_not_lift_a_requirement(upgrade, release):
    new = release("2.1")
    put_beside(new, b"junk")
    report = upgrade(new, policy='[rules]\nprovenance-invalid = "off"\n[provenance]\nrequire = true')
    assert rules(report, "error") == {"provenance-missing"}


def test_the_same_bytes_lose_nothing(instance, release, tmp_path):
    old = release("2.0", github())
    report = check(shutil.copy(old, tmp_path), baseline=old, trust_root=instance.root)
    assert (report.verdict, levels(report)) == ("pass", [])
    assert levels(check(old, baseline=tmp_path / old.name, trust_root=instance.root)) == []


def test_never_signed_is_skipped_and_first_signed_is_a_note(instance, release):
    old = release("1.0")
    assert check(release("1.1"), baseline=old).results[0].checks["provenance"].status == "skipped"
    report = check(release("1.2", github()), baseline=old, trust_root=instance.root)
    assert levels(report) == [("provenance-unpinned", "note")]


@pytest.mark.parametrize("claims", [None, github()])
def test_a_baseline_with_broken_evidence_is_not_taken_for_unsigned(instance, release, claims):
    old = release("1.0")
    put_beside(old, b"junk")
    report = check(release("1.1", claims), baseline=old, trust_root=instance.root)
    assert report.verdict == "incomplete"
    assert "baseline's signer is not known" in report.results[0].checks["provenance"].detail


def test_an_approval_pins_its_publisher_with_no_typing(instance, release):
    def run(command, wheel, *more):
        return wheelguard(command, wheel, "--trust-root", instance.root, *more)

    assert run("approve", release("1.0", github()), "--reason", "read it").exit_code == 0
    same = run("verify", release("1.1", github()), "--format", "json")
    assert "publisher" in same.json["results"][0]["trust"]
    moved = release("1.2", github("acme/moved"))
    assert run("verify", moved, "--format", "json").findings("provenance-publisher", "error")
    assert run("approve", moved, "--reason", "announced").exit_code == 0
    assert run("verify", release("1.3", github("acme/moved"))).exit_code == 0
    assert run("verify", release("1.4", github())).exit_code == 1

"""Every key of every kind of pin is enforced, and a pin that could not be is refused."""

import msgspec
import pytest

from tests.kit.run import check, findings, rules, wheelguard
from tests.kit.sigstore import GITHUB, github
from tests.kit.wheels import build_wheel
from wheelguard.model.provenance import PUBLISHER_KEYS, Publisher
from wheelguard.provenance.publishers import differences, publisher_of

IDS = {"repository_id": 11, "owner_id": 22, "environment": "release"}
GITLAB = "https://gitlab.com/acme/tools/demo"
CIRCLECI = "https://circleci.com/api/v2/projects/p1/pipeline-definitions/d1"
# For each kind, a certificate's claims and a pin that sets every key to match them.
CASES = {
    "GitHub": (github(environment="release"), {"repository": "acme/demo", "workflow": "release.yml"} | IDS),
    "GitLab": (
        github(issuer="https://gitlab.com", repository_id="11", environment="release")
        | {"repository": GITLAB, "config": f"{GITLAB}//ci/publish.yml@refs/tags/v1"},
        {"repository": "acme/tools/demo", "workflow_filepath": "ci/publish.yml"} | IDS,
    ),
    "Google": (
        {"issuer": "https://accounts.google.com", "identity": "ci@acme.invalid"},
        {"email": "ci@acme.invalid"},
    ),
    "CircleCI": (
        {
            "issuer": "https://oidc.circleci.com",
            "identity": CIRCLECI,
            "repository": "git.invalid/a",
            "ref": "r",
        },
        {"project_id": "p1", "pipeline_definition_id": "d1", "vcs_origin": "git.invalid/a", "vcs_ref": "r"},
    ),
    "OIDC": (
        github(issuer="https://id.invalid", identity="ci@acme.invalid", environment="release"),
        {
            "issuer": "https://id.invalid",
            "identity": "ci@acme.invalid",
            "repository": "https://github.com/acme/demo",
        }
        | IDS,
    ),
}


def policy(*pins):
    tables = (", ".join(f"{key} = {value!r}" for key, value in pin.items()) for pin in pins)
    return "[provenance]\npublishers = [" + ", ".join(f"{{ {table} }}" for table in tables) + "]"


@pytest.fixture
def verify(instance, tmp_path):
    def run(claims, *pins):
        wheel = instance.sign(build_wheel(tmp_path), claims)
        return check(wheel, policy=policy(*pins), trust_root=instance.root)

    return run


@pytest.mark.parametrize("kind", PUBLISHER_KEYS)
def test_every_key_is_enforced(verify, kind):
    claims, pin = CASES[kind]
    assert set(pin) == {key for keys in PUBLISHER_KEYS[kind] for key in keys}
    report = verify(claims, {"kind": kind} | pin)
    assert (report.results[0].trust, findings(report, "provenance-")) == (("publisher",), [])
    for key, value in pin.items():
        (finding,) = findings(
            verify(claims, {"kind": kind} | pin | {key: value + type(value)(1)}), level="error"
        )
        assert (finding.rule, finding.evidence.observed) == ("provenance-publisher", f"{key}={value}")


@pytest.mark.parametrize("kind", PUBLISHER_KEYS)
def test_the_same_claims_from_another_issuer(verify, kind):
    claims, pin = CASES[kind]
    report = verify(claims | {"issuer": f"{claims['issuer']}.evil.invalid"}, {"kind": kind} | pin)
    assert rules(report, "error") == {"provenance-publisher"}


@pytest.mark.parametrize("kind", PUBLISHER_KEYS)
def test_a_recorded_pin_matches_its_signer(verify, kind):
    (signer,) = verify(CASES[kind][0]).results[0].signers
    pin = publisher_of(signer)
    assert (pin.kind, differences(pin, signer)) == (kind, {})
    assert msgspec.convert(msgspec.to_builtins(pin), Publisher) == pin


def test_a_reusable_workflow_is_judged_by_the_repository_that_called_it(verify):
    claims = github(identity="https://github.com/shared/tools/.github/workflows/publish.yml@refs/tags/v3")
    assert (
        verify(claims, {"kind": "GitHub", "repository": "acme/demo", "workflow": "release.yml"}).verdict
        == "pass"
    )
    assert verify(claims, {"kind": "GitHub", "repository": "shared/tools"}).verdict == "fail"


def test_an_at_sign_cannot_make_one_workflow_pass_for_another(verify):
    pin = {"kind": "GitHub", "repository": "acme/demo", "workflow": "release.yml"}
    assert verify(github(ref="refs/tags/demo@1.0"), pin).verdict == "pass"
    assert verify(github(workflow="release.yml@x.yml"), pin).verdict == "fail"


def test_any_one_of_several_pins_and_any_letter_case(verify):
    pins = {"kind": "Google", "email": "a@b.invalid"}, {"kind": "github", "repository": "ACME/Demo"}
    assert verify(github(), *pins).results[0].trust == ("publisher",)


def test_a_plain_issuer_and_identity_need_no_kind(verify):
    assert verify(github(), {"issuer": GITHUB, "identity": github()["identity"]}).results[0].trust == (
        "publisher",
    )


def test_a_pin_requires_provenance(tmp_path):
    report = check(build_wheel(tmp_path), policy=policy({"kind": "GitHub", "repository": "acme/demo"}))
    assert rules(report, "error") == {"provenance-missing"}


@pytest.mark.parametrize(
    ("pin", "said"),
    [
        ({"identity": "ci@acme.invalid"}, "needs `issuer`"),
        ({"issuer": GITHUB}, "anyone can sign"),
        ({"kind": "GitHub"}, "needs `repository`"),
        ({"kind": "GitHb", "repository": "a/b"}, "Did you mean 'GitHub'"),
        ({"kind": "GitHub", "repository": "https://github.com/a/b"}, "OWNER/NAME"),
        ({"kind": "GitHub", "repository": "a/b", "workflow": ".github/workflows/r.yml"}, "a file name"),
        ({"kind": "GitHub", "repository": "a/b", "environment": ""}, "is empty"),
        ({"kind": "GitLab", "repository": "a/b", "workflow": "r.yml"}, "has no `workflow`"),
        ({"kind": "Google", "email": "a@b.invalid", "environment": "release"}, "has no `environment`"),
        ({"kind": "GitHub", "repository": "a/b", "branch": "main"}, "branch"),
    ],
)
def test_a_pin_that_would_be_ignored_is_a_usage_error(tmp_path, pin, said):
    (tmp_path / "policy.toml").write_text(f"version = 1\n{policy(pin)}")
    run = wheelguard("verify", build_wheel(tmp_path), "--policy", tmp_path / "policy.toml")
    assert run.exit_code == 2
    assert said in run.stderr

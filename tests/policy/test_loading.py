from pathlib import Path

import pytest

from tests.kit.real import ROOT
from wheelguard import UsageError
from wheelguard.checks.table import CATALOGUE
from wheelguard.policy.loading import SHIPPED, load_policy

TEXT = 'version = 1\n# café\n\n[rules]\ndependency-removed = "error"\n\n[files]\ndeny = ["pickle"]\n'
WAIVER = '[[waivers]]\nrule = "startup-hook"\nreason = "Read"\nexpires = 2030-01-01\n'


def load(text, name="policy.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return load_policy(name, CATALOGUE)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.upper().encode(),
        f"\n\n{TEXT}\n\n".encode(),
    ],
)
def test_however_it_was_saved(saved):
    policy = load(saved)
    assert (policy.base.rules, policy.base.files.deny) == ({"dependency-removed": "error"}, ("pickle",))
    assert policy.identity == load(TEXT).identity


def test_the_digest_follows_the_meaning_of_every_file():
    load("version = 1", "base.toml")
    before = load('extends = "base.toml"').identity.sha256
    load(TEXT, "base.toml")
    assert load('extends = "base.toml"').identity.sha256 != before


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("version = 1\n[dependancies]\n", ["line 2", "dependancies", "`dependencies`"]),
        ("[releases]\nminimum_age_days = 1", ["releases.minimum_age_days", "`minimum-age-days`"]),
        ("[packages.demo.files]\nalow = []", ["packages.demo.files.alow", "`allow`"]),
        ('[rules]\ndependency-add = "off"', ["line 2", "unknown rule", "`dependency-added`"]),
        ('rules.dependency-added = "warn"', ["`warning`"]),
        ('files.deny = ["native-exe"]', ["unknown kind", "`native-executable`"]),
        ('require = ["basline"]', ["`baseline`"]),
        ('dependencies.allow = "pip"', ["dependencies.allow", "array"]),
        ('dependencies.deny = ["pycrypto<3"]', ["pycrypto<3", "no version"]),
        ("limits.members = -1", ["limits.members"]),
        ("releases.minimum-age-days = nan", ["minimum-age-days"]),
        ("version = 2", ["too new", "Upgrade"]),
        ("\n", ["is empty"]),
        ("[rules", ["not valid TOML"]),
        ("extends = “strict”", ["curly"]),
        ('extends = "strickt"', ["strickt", "`strict`"]),
        ('extends = "policy.toml"', ["loop"]),
        ("[packages.a_b]\n[packages.A-B]", ["another spelling"]),
        (WAIVER.replace("startup-hook", "startup-hok"), ["`startup-hook`"]),
        (WAIVER.replace("startup-hook", "record-hash-mismatch"), ["needs `sha256`"]),
        (WAIVER.replace('"Read"', '" "'), ["empty reason"]),
        (WAIVER.replace("expires = 2030-01-01", ""), ["missing key `expires`"]),
        (WAIVER + 'sha256 = "abc"', ["64 hex"]),
        (b"# caf\xe9", ["line 1", "UTF-8"]),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_way_out(text, expected):
    with pytest.raises(UsageError) as raised:
        load(text)
    assert [part for part in ("policy.toml", *expected) if part not in str(raised.value)] == []


def test_extends_overrides_values_and_adds_up_lists():
    load(
        'extends = "strict"\ndependencies.allow = ["a"]\nlimits = {members = 5, name-length = 9}',
        "team/base.toml",
    )
    policy = load('extends = "base.toml"\ndependencies.allow = ["b"]\nlimits.members = 7', "team/app.toml")
    assert policy.base.dependencies.allow == ("a", "b")
    assert (policy.base.limits.members, policy.base.limits.name_length) == (7, 9)
    assert policy.base.rules["dependency-removed"] == "error"


def test_a_loop_through_several_files_is_named():
    Path("b.toml").write_text('extends = "./a.toml"')
    with pytest.raises(UsageError, match=r"a\.toml extends b\.toml extends a\.toml"):
        load('extends = "b.toml"', "a.toml")


def test_package_sections():
    policy = load(
        'dependencies.allow = ["a"]\n'
        '[packages.Types_Demo]\ndependencies.allow = ["b"]\nlimits.members = 1\n'
        '[packages."types-*"]\nlimits.members = 2\n' + WAIVER.replace("waivers", "packages.other.waivers")
    )
    own, wildcard = policy.for_package("types-demo"), policy.for_package("types-six")
    assert (own.dependencies.allow, own.limits.members, wildcard.limits.members) == (("a", "b"), 1, 2)
    assert policy.for_package("six") == policy.base
    assert [waiver.package for waiver in policy.waivers] == ["other"]


def test_discovery_in_the_working_directory():
    Path("pyproject.toml").write_text("[not valid")
    assert load_policy(None, CATALOGUE).identity.source == "default"
    Path("pyproject.toml").write_text('[project]\nname = "app"\n[tool.wheelguard]\nrequire = ["lock"]')
    assert load_policy(None, CATALOGUE).base.require == ("lock",)
    Path("wheelguard.toml").write_text("version = 1")
    policy = load_policy(None, CATALOGUE)
    assert (policy.identity.source, policy.base.require, policy.unapplied[0].path) == (
        "wheelguard.toml",
        (),
        "pyproject.toml",
    )


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_policies_pass_the_validation_that_they_are_spared_at_run_time(name):
    copy = load((ROOT / "policies" / f"{name}.toml").read_bytes())
    assert copy.identity.sha256 == load_policy(name, CATALOGUE).identity.sha256


def test_the_manuals_example_loads():
    example = (ROOT / "docs" / "policy.md").read_text(encoding="utf-8").split("```toml")[1].split("```")[0]
    assert load(example).for_package("skypilot-nightly").dependencies.allow == (
        "types-*",
        "pip",
        "setuptools",
    )

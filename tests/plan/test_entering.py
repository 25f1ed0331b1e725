"""What a lock upgrade tells of a package that enters, and of one that only an unused extra asks for."""

from datetime import UTC, date, datetime

import pytest

from tests.kit.index_runs import ask, write_lock
from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel
from tests.plan.test_lock_upgrades import lock_of

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def profiles(index, first_uploaded):
    index.add(build_wheel("w", "come", "0.1"), uploaded=first_uploaded)
    come = build_wheel("w", "come", files={"come/__init__.py": "", "come/logo.png": "\0" * 5000})
    old = lock_of(index, "old.txt", build_wheel("w"))
    new = lock_of(index, "new.txt", build_wheel("w", version="2.0", requires=["come"]), come)
    index.add(come, uploaded="2026-01-11T00:00:00Z")
    index.add(build_wheel("w", "come", tag="cp27-none-win32"))
    return {each.name: each.profile for each in ask(index, lock=new, baseline=old, now=NOW).results}


def test_a_package_that_enters_has_a_profile(index):
    found = profiles(index, "2010-01-01T00:00:00Z")
    come = found["come"]
    assert found["demo"] is None
    assert (come.required_by, come.releases, come.publisher) == (("demo",), 2, None)
    assert (come.first_released, come.released) == (date(2010, 1, 1), date(2026, 1, 11))
    assert come.age_days == (NOW.date() - come.first_released).days
    assert (come.kinds["python"], come.kinds["opaque"]) == (1, 1)
    assert 5000 < come.size < 6000


def test_no_age_is_guessed_when_a_file_has_no_date(index):
    come = profiles(index, None)["come"]
    assert (come.first_released, come.age_days, come.releases) == (None, None, 2)


def optional_upgrade():
    requires = ['cloud; extra == "aws"', 'demo[aws]; extra == "all"']
    return build_wheel("w"), build_wheel("w", version="2.0", requires=requires)


@pytest.mark.parametrize(
    ("pin", "is_locked", "policy", "level"),
    [
        ("demo==2.0", False, None, "note"),
        ("demo[other]==2.0", False, None, "note"),
        ("demo[aws]==2.0", False, None, "warning"),
        ("demo[all]==2.0", False, None, "warning"),
        ("demo==2.0", True, None, "warning"),
        ("demo==2.0", False, '[dependencies]\nextras = ["aws"]', "error"),
    ],
)
def test_a_requirement_of_an_extra_that_is_not_installed_is_a_note(index, pin, is_locked, policy, level):
    (before, after), cloud = optional_upgrade(), build_wheel("w", "cloud")
    index.add(after)
    index.add(cloud)
    new = write_lock("new.txt", {pin: [after]} | ({"cloud==1.0": [cloud]} if is_locked else {}))
    report = ask(index, lock=new, baseline=lock_of(index, "old.txt", before), policy=policy)
    assert [(each.subject, each.level) for each in findings(report, "dependency-added")] == [("cloud", level)]


def test_with_no_lock_nobody_knows_which_extras_are_installed():
    before, after = optional_upgrade()
    assert [each.level for each in findings(check(after, baseline=before), "dependency-added")] == ["warning"]

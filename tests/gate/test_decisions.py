"""What the gate withholds and refuses, which baseline it takes, and how edits reach it."""

import json
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.kit.gates import GOOD, LATER, NEW, entries, eventually, fetch, get, hooked_wheel, yanked
from tests.kit.osv import record, span, write_dump
from tests.kit.run import in_process
from tests.kit.sdists import build_sdist
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard import render

SDIST = "demo-1.0.tar.gz"


def edit(gate, path, text, event="reloaded"):
    """Writes the file, and waits until the gate has taken it up."""
    before = len(gate.log)
    Path(f"{path}.new").write_text(text)
    Path(f"{path}.new").replace(path)
    return eventually(lambda: [each for each in gate.log[before:] if each["event"] == event])[0]


def approve(gate, command):
    before = len(gate.log)
    assert in_process(*shlex.split(command)[1:]).exit_code == 0
    eventually(lambda: any(each["event"] == "reloaded" for each in gate.log[before:]))


def command_for(gate, filename):
    detail = fetch(gate, filename).json["detail"]
    return detail[detail.index("wheelguard approve") :]


def baseline_of(gate, version):
    fetch(gate, f"demo-{version}-py3-none-any.whl")
    (result,) = (each for each in gate.report().results if each.version == version)
    return result.baseline and result.baseline.version


def day(number):
    return datetime(2021, 1, 1, tzinfo=UTC) + timedelta(days=number)


def test_an_approval_of_several_findings_lets_the_file_out(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(hooked_wheel(tmp_path), uploaded=datetime.now(UTC))
    gate = start()
    assert len(fetch(gate, NEW).json["rules"]) == 2
    approve(gate, command_for(gate, NEW))
    assert fetch(gate, NEW).status == 200


def test_a_refusal_offers_another_release_only_if_there_is_one(bad_upgrade, index, start, tmp_path):
    index.add(build_sdist(tmp_path, "bare"))
    gate = start()
    assert "install again" in fetch(gate, NEW).json["detail"]
    assert ". Review it and run: wheelguard approve" in fetch(gate, "bare-1.0.tar.gz").json["detail"]


def test_an_sdist_is_withheld_for_the_same_reason_as_its_wheels(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    for build in (build_wheel, build_sdist):
        index.add(build(tmp_path, "demo", "1.1"), uploaded=datetime.now(UTC))
    assert "release-young" in entries(start())["demo-1.1.tar.gz"]["yanked"]


def test_a_young_release_is_withheld_until_it_is_approved(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(build_wheel(tmp_path, version="1.1"), uploaded=datetime.now(UTC))
    gate = start()
    assert yanked(gate) == {NEW}
    assert "release-young" in entries(gate)[NEW]["yanked"]
    report = gate.report()
    assert (report.verdict, report.results, index.downloads) == ("pass", (), [])
    assert "1.1 was withheld for release-young" in render(report)
    assert fetch(gate, NEW).json["rules"] == ["release-young"]
    assert gate.report().verdict == "fail"
    approve(gate, command_for(gate, NEW))
    assert (yanked(gate), fetch(gate, NEW).status, gate.report().verdict) == (set(), 200, "pass")


@pytest.mark.parametrize(("since", "withheld", "status"), [("1.0", set(), 200), ("1.0.5", {NEW}, 403)])
def test_a_fix_for_the_baseline_can_be_excused_the_wait(since, withheld, status, index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(build_wheel(tmp_path, version="1.1"), uploaded=datetime.now(UTC))
    Path("wheelguard.toml").write_text('version = 1\nextends = "gate"\nreleases.excuse-fixes = true')
    gate = start(advisories=write_dump(record("GHSA-1", span(since, fixed="1.1"))))
    assert (yanked(gate), fetch(gate, NEW).status) == (withheld, status)


def test_a_release_comes_of_age_by_itself(index, start, tmp_path):
    gate = start()
    served = index.add(build_wheel(tmp_path), uploaded=datetime.now(UTC) - timedelta(days=3, seconds=-3))
    if datetime.now(UTC) - datetime.fromisoformat(served.uploaded) < timedelta(days=3, seconds=-1):
        assert yanked(gate) == {GOOD}
    eventually(lambda: not yanked(gate))
    assert fetch(gate, GOOD).status == 200


def test_an_sdist_is_withheld_unless_the_policy_names_it(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(build_sdist(tmp_path))
    index.add(build_sdist(tmp_path, "bare"))
    gate = start()
    assert yanked(gate) == {SDIST}
    assert fetch(gate, SDIST).json["rules"] == ["lock-sdist-only"]
    assert fetch(gate, SDIST, ".metadata").status == 404
    # There is nothing to take instead, and only a refusal makes pip say why.
    assert yanked(gate, "bare") == set()
    approve(gate, command_for(gate, "bare-1.0.tar.gz"))
    assert fetch(gate, "bare-1.0.tar.gz").status == 200
    edit(gate, "wheelguard.toml", 'version = 1\n[dependencies]\nsdists = ["demo"]')
    assert (yanked(gate), fetch(gate, SDIST).status) == (set(), 200)


def test_one_failing_wheel_withholds_its_release_and_its_command_approves_that_wheel(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    tags = ("cp313-cp313t-win_amd64", "cp39-abi3-macosx_11_0_arm64", "py3-none-any")
    names = [each.name for tag in tags if index.add(each := hooked_wheel(tmp_path, tag=tag), uploaded=LATER)]
    gate = start()
    assert fetch(gate, names[0]).status == 403
    assert yanked(gate) == set(names)
    for at, name in enumerate(names, 1):
        approve(gate, command_for(gate, name))
        assert [fetch(gate, each).status for each in names] == [200] * at + [403] * (len(names) - at)


def test_a_second_upstream_with_the_same_name_is_no_way_round(index, other_index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    other_index.add(build_wheel(tmp_path, version="1.1"))
    for each in (index, other_index):
        each.add(build_wheel(tmp_path, "mirrored"))
    other_index.add(build_wheel(tmp_path, "private"))
    gate = start({"extra_index_urls": [other_index.url]})
    assert [fetch(gate, each).json["rules"] for each in (GOOD, NEW)] == [["lock-ambiguous-source"]] * 2
    assert [fetch(gate, f"{each}-1.0-py3-none-any.whl").status for each in ("mirrored", "private")] == [
        200
    ] * 2
    other_index.add(build_wheel(tmp_path, "late"))
    index.faults["/simple/late"] = lambda handler: handler.reply(500)
    assert fetch(gate, "late-1.0-py3-none-any.whl").status == 502


def test_the_baseline_is_old_enough_and_not_known_to_fail(index, start, tmp_path):
    index.add(build_wheel(tmp_path), uploaded=day(0))
    index.add(build_wheel(tmp_path, version="1.0.1"), uploaded=day(1), yanked=True)
    index.add(build_wheel(tmp_path, version="1.1rc1"), uploaded=day(2))
    for version, uploaded in (("1.1", 10), ("1.2", 10.02), ("1.3", 50)):
        index.add(hooked_wheel(tmp_path, version), uploaded=day(uploaded))
    gate = start()
    assert [baseline_of(gate, each) for each in ("1.0", "1.3")] == [None, "1.2"]
    # What passed against a release is judged again once that release has failed.
    assert [baseline_of(gate, each) for each in ("1.2", "1.1", "1.3")] == ["1.0"] * 3
    assert [each.verdict for each in gate.report().results] == ["pass", "fail", "fail", "fail"]


@pytest.mark.parametrize(
    "days",
    [(0, 100, 105, 110, 115, 120), (0, 5, 10), (0, 0, 0), (None, None, None, None)],
    ids=["within a month", "a new project", "a mirror's one date", "no dates"],
)
def test_a_bad_release_that_nobody_asked_for_does_not_vouch_for_the_next(days, index, start, tmp_path):
    for minor, number in enumerate(days):
        wheel = hooked_wheel(tmp_path, f"1.{minor}") if minor else build_wheel(tmp_path)
        index.add(wheel, uploaded=None if number is None else day(number))
    gate = start()
    assert fetch(gate, wheel.name).json["rules"] == ["startup-hook"]
    approve(gate, command_for(gate, wheel.name))
    assert fetch(gate, wheel.name).status == 200


def test_yanking_every_earlier_release_leaves_a_comparison(index, start, tmp_path):
    index.add(build_wheel(tmp_path), yanked=True)
    index.add(hooked_wheel(tmp_path), uploaded=LATER)
    gate = start()
    assert [fetch(gate, each).json["rules"] for each in (GOOD, NEW)] == [["release-yanked"], ["startup-hook"]]


def test_one_yanked_wheel_does_not_withhold_the_others(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(other := build_wheel(tmp_path, version="1.1", tag="py2-none-any"), uploaded=LATER, yanked=True)
    index.add(build_wheel(tmp_path, version="1.1"), uploaded=LATER)
    gate = start()
    assert (fetch(gate, other.name).status, yanked(gate)) == (403, {other.name})


def test_an_approval_comes_before_a_lock_and_a_lock_before_the_index(index, start, tmp_path):
    wheels = [build_wheel(tmp_path, version=f"1.{minor}") for minor in range(4)]
    for at, wheel in enumerate(wheels):
        index.add(wheel, uploaded=day(10 * at))
    Path("lock.txt").write_text(f"demo==1.1 --hash=sha256:{sha256_of(wheels[1])}\n")
    gate = start(locks="lock.txt")
    assert [baseline_of(gate, each) for each in ("1.0", "1.1", "1.3")] == [None, "1.1", "1.1"]
    approve(gate, f"wheelguard approve demo==1.0 -i {index.url} --reason Read")
    assert baseline_of(gate, "1.3") == "1.0"


def test_with_no_baseline_all_the_code_is_analysed(index, start, tmp_path):
    code = "import base64\nexec(base64.b64decode('cHJpbnQoMSk='))\n"
    index.add(build_wheel(tmp_path, files={"demo/__init__.py": code}))
    assert fetch(start(), GOOD).json["rules"][0].startswith("code-")


def test_releases_with_one_date_are_still_compared(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(hooked_wheel(tmp_path))
    assert fetch(start(), NEW).json["rules"] == ["startup-hook"]


@pytest.mark.parametrize(
    ("policy", "added", "young"),
    [(None, 200, 403), ("version = 1", 200, 403), ('version = 1\nextends = "default"', 403, 200)],
)
def test_the_gate_policy_applies_unless_another_is_named(policy, added, young, index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    index.add(build_wheel(tmp_path, version="1.1", requires=["other"]), uploaded=LATER)
    index.add(build_wheel(tmp_path, "other"), uploaded=datetime.now(UTC))
    if policy:
        Path("wheelguard.toml").write_text(policy)
    gate = start()
    assert [fetch(gate, each).status for each in (NEW, "other-1.0-py3-none-any.whl")] == [added, young]
    assert ["serves young releases" in each for each in gate.cautions] == [True] * (young == 200)


def test_a_broken_edit_leaves_the_last_good_one_in_force(index, start, tmp_path):
    index.add(build_wheel(tmp_path))
    gate = start()
    assert fetch(gate, GOOD).status == 200
    edit(gate, "wheelguard.toml", 'version = 1\n[dependencies]\ndeny = ["demo"]')
    assert fetch(gate, GOOD).json["rules"] == ["dependency-denied"]
    assert yanked(gate) == set()

    failure = edit(gate, "wheelguard.toml", 'version = 1\nextends = "team.toml"', "reload-failed")
    assert "team.toml, which does not exist" in failure["reason"]
    assert fetch(gate, GOOD).status == 403
    health = get(gate, "/health").json
    assert (health["status"], health["edit"]) == ("degraded", failure["reason"])
    assert b"An edit is not in force" in get(gate, "/").body

    edit(gate, "team.toml", "version = 1")
    assert (fetch(gate, GOOD).status, get(gate, "/health").json["status"]) == (200, "ok")
    assert index.downloads == [GOOD]


def test_shared_approvals_and_a_base_policy_are_watched_too(bad_upgrade, start):
    Path("org/approvals").mkdir(parents=True)
    Path("org/base.toml").write_text("version = 1")
    gate = start(base_policy="org/base.toml", shared_approvals="org/approvals")
    approve(gate, f"{command_for(gate, NEW)} --approvals org/approvals/team.toml")
    assert fetch(gate, NEW).status == 200
    edit(gate, "org/base.toml", 'version = 1\n[dependencies]\ndeny = ["demo"]')
    assert fetch(gate, NEW).json["rules"] == ["dependency-denied"]


def test_advisories_withhold_malware_from_the_moment_that_they_arrive(index, start, tmp_path):
    for at, version in enumerate(("1.0", "1.1", "1.2")):
        index.add(build_wheel(tmp_path, version=version), uploaded=day(10 * at))
    gate = start(advisories=write_dump(record("GHSA-1", span(), name="other"), path="osv"))
    assert (fetch(gate, GOOD).status, fetch(gate, NEW).status, baseline_of(gate, "1.2")) == (200, 200, "1.1")

    report = json.dumps(record("MAL-2026-1", versions=["1.1"], aliases=["GHSA-2"]))
    edit(gate, "osv/MAL-2026-1.json", report)
    assert yanked(gate) == {NEW}
    assert b"wheelguard explain advisory-malicious" in get(gate, "/").body
    assert (fetch(gate, NEW).json["rules"], baseline_of(gate, "1.2")) == (["advisory-malicious"], "1.0")
    assert fetch(gate, GOOD).status == 200
    assert [each["filename"] for each in gate.log if each["event"] == "judged"].count(GOOD) == 1

    edit(gate, "osv/MAL-2026-1.json", report[:50], "reload-failed")
    assert [fetch(gate, each).status for each in (GOOD, NEW)] == [200, 403]
    waiver = 'rule = "advisory-malicious"\nsubject = "GHSA-2"\nreason = "False"\nexpires = 2999-01-01'
    edit(gate, "wheelguard.toml", f"version = 1\n[[waivers]]\n{waiver}")
    assert (yanked(gate), fetch(gate, NEW).status) == (set(), 200)

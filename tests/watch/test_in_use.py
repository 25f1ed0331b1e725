"""News of a release that is pinned already, which the listing alone gives."""

from pathlib import Path

import pytest

from tests.kit.index import status
from tests.kit.index_runs import write_lock, write_sdist
from tests.kit.osv import record, write_dump
from tests.watch.days import CLOSER, LAUNCH, alerts, morning, publish, run, told, waiting
from wheelguard import UsageError

PINNED = "demo-1.0-py3-none-any.whl"


@pytest.fixture(params=["hashed", "unhashed"])
def lock(request, index):
    publish(index, "0.9")
    sdist = write_sdist("wheels")
    index.add(sdist)
    files = [publish(index, "1.0"), sdist]
    write_lock(pins={"demo==1.0": files if request.param == "hashed" else []})
    assert morning(index, lock="lock.txt").news == ()
    return "lock.txt"


def remove(index, prefix):
    index.files = {name: file for name, file in index.files.items() if not name.startswith(prefix)}


def quarantine(index):
    index.statuses["demo"] = "quarantined"
    remove(index, "demo")


EVENTS = {
    "yanked": (lambda index: setattr(index.files[PINNED], "yanked", "Compromised"), "release-yanked"),
    "release deleted": (lambda index: remove(index, "demo-1.0"), "release-deleted"),
    "wheel deleted": (lambda index: remove(index, PINNED), "release-deleted"),
    "project deleted": (lambda index: remove(index, "demo"), "release-deleted"),
    "quarantined": (quarantine, "release-quarantined"),
    "replaced": (lambda index: publish(index, "1.0", LAUNCH), "-hash-mismatch"),
}


@pytest.mark.parametrize("event", EVENTS)
def test_it_fails_once_and_then_waits_also_while_the_index_is_down(index, lock, event):
    happen, rule = EVENTS[event]
    happen(index)
    digest = morning(index, lock=lock)
    (finding,) = digest.findings
    assert (digest.exit_code, finding.rule.endswith(rule), finding.evidence.path) == (1, True, lock)
    assert digest.next_command.split()[1] == ("approve" if event == "yanked" else "explain")
    for fault, exit_code in ((None, 0), (status(503), 3), (None, 0)):
        index.faults["/simple"] = fault
        later = morning(index, lock=lock)
        assert (later.exit_code, later.news, waiting(later)) == (exit_code, (), [("1.0", finding.rule)])
    assert later.waiting[0].command.split()[1] == ("verify" if event == "yanked" else "explain")
    assert index.downloads == []


def test_an_approval_or_a_waiver_settles_it(index, lock):
    index.files[PINNED].yanked = True
    assert run(morning(index, lock=lock).next_command).exit_code == 0
    assert morning(index, lock=lock).waiting == ()
    remove(index, "demo-1.0")
    waiver = "[[waivers]]\nrule = 'release-deleted'\npackage = 'demo'\nreason = 'Kept here'\nexpires = {}"
    for expires, exit_code in (("2999-01-01", 0), ("2020-01-01", 1)):
        Path("wheelguard.toml").write_text(f"version = 1\n{waiver.format(expires)}")
        assert morning(index, lock=lock).exit_code == exit_code


def test_an_added_file_that_the_target_would_take_is_judged(index, lock):
    publish(index, "1.0", LAUNCH, tag=CLOSER)
    digest = morning(index, lock=lock)
    assert (alerts(digest), told(digest)) == ([("release-file-added", "warning")], [("1.0", "1.0", "fail")])
    assert digest.results[0].baseline.filename == PINNED
    later = morning(index, lock=lock)
    assert (later.news, waiting(later)) == ((), [("1.0", "code-process-at-import")])
    assert f"demo-1.0-{CLOSER}.whl" in digest.news[0].summary
    assert run(later.waiting[0].command).exit_code == 1
    assert run(digest.next_command).exit_code == 0
    assert morning(index, lock=lock).waiting == ()


def test_files_that_the_target_does_not_take_only_warn(index, lock):
    publish(index, "1.0", tag="cp27-cp27m-win32")
    remove(index, "demo-1.0.tar")
    digest = morning(index, lock=lock)
    assert alerts(digest) == [("release-deleted", "warning"), ("release-file-added", "warning")]
    assert (digest.exit_code, index.downloads, morning(index, lock=lock).findings) == (0, [], ())


def test_a_name_that_was_never_listed_is_no_deletion(index):
    digest = morning(index, "dmeo")
    assert (digest.exit_code, "dmeo is not on" in digest.problems[0]) == (3, True)


def test_a_lock_without_its_option_is_not_asked_for_as_a_project(index):
    with pytest.raises(UsageError, match="write -r lock"):
        morning(index, str(write_lock(pins={"demo==1.0": []})))
    assert index.requests == []


def test_a_bare_name_is_told_of_a_quarantine(index):
    publish(index, "1.0")
    morning(index, "demo")
    quarantine(index)
    assert alerts(morning(index, "demo")) == [("release-quarantined", "error")]


def advise(identifier, *versions):
    write_dump(record(identifier, versions=versions), path="osv")


def test_each_advisory_on_a_pin_is_told_once_also_while_the_index_is_down(index, lock):
    assert "advisories for what is in use" in [each.name for each in morning(index, lock=lock).not_checked]
    advise("PYSEC-1", "1.0")
    digest = morning(index, lock=lock, advisories="osv")
    assert (digest.exit_code, alerts(digest)) == (0, [("advisory-vulnerable", "warning")])
    advise("MAL-1", "1.0")
    index.faults["/simple"] = status(503)
    digest = morning(index, lock=lock, advisories="osv")
    assert (digest.exit_code, alerts(digest)) == (1, [("advisory-malicious", "error")])
    index.faults.clear()
    digest = morning(index, lock=lock, advisories="osv")
    assert (digest.findings, waiting(digest), index.downloads) == ((), [("1.0", "advisory-malicious")], [])


def test_a_damaged_copy_of_the_advisories_is_no_all_clear(index, lock):
    advise("MAL-1", "1.0")
    morning(index, lock=lock, advisories="osv")
    Path("osv/MAL-1.json").write_text("{")
    digest = morning(index, lock=lock, advisories="osv")
    assert (digest.exit_code, waiting(digest)) == (3, [("1.0", "advisory-malicious")])


@pytest.mark.parametrize("was_judged", [True, False])
def test_malware_is_no_baseline_for_a_bare_name(index, was_judged):
    publish(index, "1.0")
    publish(index, "1.1")
    if was_judged:
        morning(index, "demo")
    advise("MAL-1", "1.1")
    publish(index, "1.2")
    digest = morning(index, "demo", last=1, advisories="osv")
    assert (told(digest), digest.exit_code) == ([("1.0", "1.2", "pass")], int(was_judged))

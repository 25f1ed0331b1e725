import hashlib
from pathlib import Path

import pytest

from tests.kit.index import Index
from tests.kit.run import findings
from tests.kit.sdists import build_sdist
from tests.kit.wheels import build_wheel, sha256_of
from tests.locks.reading import digest, write
from wheelguard.model.request import IndexOptions, TargetOptions

NEVER = "sys_platform == 'plan9'"


def lock_findings(report):
    return sorted((each.rule, each.level, each.subject) for each in findings(report, "lock-"))


def pylock(name, *wheels, hashes=None, host=None):
    """A pylock.toml for one release of demo."""
    entries = []
    for wheel in wheels:
        place = f'url = "{host}/files/{wheel.name}"' if host else f'path = "{wheel}"'
        table = hashes or f'sha256 = "{sha256_of(wheel)}"'
        entries.append(f"{{ {place}, hashes = {{ {table} }} }}")
    header = 'lock-version = "1.0"\ncreated-by = "tests"\n[[packages]]\nname = "demo"\n'
    return write(name, f"{header}wheels = [{', '.join(entries)}]")


def test_an_honest_lock_and_an_honest_upgrade_are_quiet(shelf):
    same = shelf.pin("same")
    report = shelf.verify([shelf.pin("demo", "2.0", requires=["same>=1"]), same], [shelf.pin("demo"), same])
    assert (report.verdict, lock_findings(report)) == ("pass", [])
    assert all("lock-hash" in result.trust for result in report.results)
    assert [(each.name, each.change, each.old, each.new) for each in report.lock_changes] == [
        ("demo", "upgraded", "1.0", "2.0")
    ]


def test_other_bytes_than_the_lock_promises(shelf):
    shelf.wheel("demo")
    report = shelf.verify(["", f"demo==1.0 --hash={digest('other')}"])
    (finding,) = findings(report, "lock-")
    assert (report.verdict, finding.rule, finding.evidence.line) == ("fail", "lock-hash-mismatch", 2)
    assert "lock-hash" not in report.results[0].trust


def test_a_stronger_algorithm_is_checked_and_a_weak_one_proves_nothing(shelf):
    data = shelf.wheel("demo").read_bytes()
    sha512, md5 = (f"--hash={name}:{hashlib.new(name, data).hexdigest()}" for name in ("sha512", "md5"))
    assert shelf.verify([f"demo==1.0 {sha512}"]).results[0].trust == ("lock-hash",)
    weak = shelf.verify([f"demo==1.0 {md5}"])
    assert (lock_findings(weak), weak.results[0].trust) == ([("lock-unhashed", "warning", "demo")], ())
    assert shelf.verify([f"demo==1.0 {md5} --hash={digest('other')}"]).verdict == "fail"


def test_every_hash_of_a_named_file_must_match(shelf):
    wheel = shelf.wheel("demo")
    lock = pylock("pylock.toml", wheel, hashes=f'sha256 = "{sha256_of(wheel)}", sha512 = "{"0" * 128}"')
    assert lock_findings(shelf.verify(locks=(lock,))) == [("lock-hash-mismatch", "error", "demo")]


def test_a_pin_with_no_hash_warns_and_fails_under_strict(shelf):
    shelf.wheel("demo")
    report = shelf.verify(["demo==1.0"])
    assert (report.verdict, report.results[0].checks["lock"].status) == ("pass", "skipped")
    assert lock_findings(shelf.verify(policy="strict")) == [("lock-unhashed", "error", "demo")]


def test_two_indexes_need_a_hash_to_decide(shelf, tmp_path):
    line = shelf.pin("demo")
    with Index() as other:
        other.add(build_wheel(tmp_path, "demo", files={"demo.py": "other = 1"}))
        both = IndexOptions(index_url=other.url, extra_index_urls=(shelf.index.url,))
        assert findings(shelf.verify(["demo==1.0"], index=both), "lock-ambiguous-source", "error")
        assert shelf.verify([line], index=both).verdict == "pass"


@pytest.mark.parametrize(
    ("policy", "level"), [(None, "error"), ('[dependencies]\nsdists = ["dem*"]', "note")]
)
def test_what_would_be_built_from_source_needs_the_policy(shelf, policy, level):
    sdist = build_sdist(".")
    shelf.index.add(sdist)
    only_sdist = shelf.verify([f"demo==1.0 --hash=sha256:{sha256_of(sdist)}"], policy=policy)
    told_to = shelf.verify(["--no-binary demo", shelf.pin("demo", "2.0")], policy=policy)
    assert lock_findings(only_sdist) == lock_findings(told_to) == [("lock-sdist-only", level, "demo")]
    assert only_sdist.verdict == ("fail" if level == "error" else "pass")


@pytest.mark.parametrize(("policy", "level"), [(None, "error"), ('[dependencies]\nurls = ["*"]', "note")])
def test_repositories_and_urls_need_the_policy_and_the_project_itself_does_not(shelf, policy, level):
    wheel = shelf.wheel("demo")
    lines = [
        f"demo @ {shelf.index.root}/files/{wheel.name} --hash=sha256:{sha256_of(wheel)}",
        "tool @ git+https://user:s3cret@git.invalid/tool.git@c0ffee",
        "-e ./app",
    ]
    report = shelf.verify(lines, policy=policy)
    assert lock_findings(report) == [("lock-url-source", level, "demo"), ("lock-vcs-source", level, "tool")]
    assert report.verdict == ("fail" if level == "error" else "pass")
    assert report.results[0].checks["record"].status == "ran"
    assert [each.name for each in report.not_checked] == ["app"]
    assert "s3cret" not in repr(findings(report))


def test_requirements_that_the_lock_does_not_meet(shelf):
    requires = ["absent", "lib[fast]>=2", f"other; {NEVER}", "docs; extra == 'docs'", "app"]
    lib = shelf.pin("lib", requires=["speedup; extra == 'fast'"])
    assert lock_findings(shelf.verify([shelf.pin("demo", requires=requires), lib, "-e ./app"])) == [
        ("lock-conflict", "warning", "lib"),
        ("lock-incomplete", "warning", "absent"),
        ("lock-incomplete", "warning", "speedup"),
    ]


def test_with_no_one_target_only_unconditional_requirements_count(shelf):
    line = shelf.pin("demo", requires=["absent", "win; os_name == 'nt'"])
    report = shelf.verify([line], target=TargetOptions(all_platforms=True))
    assert lock_findings(report) == [("lock-incomplete", "warning", "absent")]


def test_what_enters_and_leaves_and_what_pulled_each_in(shelf):
    old = [shelf.pin("demo", requires=["gone"]), shelf.pin("gone")]
    new = [shelf.pin("demo", "2.0", requires=["new"]), shelf.pin("new"), shelf.pin("direct")]
    report = shelf.verify(new, old)
    assert [(each.name, each.change, each.required_by) for each in report.lock_changes] == [
        ("demo", "upgraded", ()),
        ("direct", "added", ()),
        ("gone", "removed", ("demo",)),
        ("new", "added", ("demo",)),
    ]
    assert [each.message for each in findings(report, "lock-")] == [
        "direct 1.0 enters the lock, as a direct requirement.",
        "new 1.0 enters the lock, pulled in by demo.",
        "gone 1.0 leaves the lock. It was required by demo.",
    ]
    assert report.verdict == "fail"
    assert shelf.verify(new, old, policy='[dependencies]\nallow = ["new", "dir*"]').verdict == "pass"
    both = '[dependencies]\nallow = ["*"]\ndeny = ["direct"]'
    assert findings(shelf.verify(new, old, policy=both), "lock-package-added", "error")[0].subject == "direct"


def test_a_package_that_was_never_checked_enters_when_the_target_first_installs_it(shelf):
    report = shelf.verify([shelf.pin("demo")], [shelf.pin("demo", marker=NEVER)])
    assert lock_findings(report) == [("lock-package-added", "error", "demo")]


def test_changes_for_other_platforms_are_reported_as_unchecked(shelf):
    demo, still = shelf.pin("demo"), f"still==1.0; {NEVER}"
    report = shelf.verify(
        [demo, still, f"new==1; {NEVER}", f"up==2; {NEVER}"], [demo, still, f"up==1; {NEVER}"]
    )
    assert lock_findings(report) == [
        ("lock-unchecked-change", "note", "up"),
        ("lock-unchecked-change", "warning", "new"),
    ]
    assert {each.name for each in report.not_checked} == {"new", "still", "up"}


def test_a_downgrade_warns(shelf):
    report = shelf.verify([shelf.pin("demo", "1.9")], [shelf.pin("demo", "1.10")])
    assert lock_findings(report) == [("lock-downgrade", "warning", "demo")]
    assert report.lock_changes[0].change == "downgraded"


def test_each_fork_is_paired_with_its_own_past(shelf):
    def forks(one, other):
        return [shelf.pin("demo", one, "os_name == 'nt'"), shelf.pin("demo", other, "os_name != 'nt'")]

    report = shelf.verify(forks("3.0", "2.1"), forks("1.0", "2.0"), target=TargetOptions(all_platforms=True))
    assert {result.version: result.baseline.version for result in report.results} == {
        "3.0": "1.0",
        "2.1": "2.0",
    }


@pytest.mark.parametrize("spelling", ["replaced", "added", "sha512", "dropped"])
def test_new_bytes_under_an_old_name_fail_however_the_lock_admits_them(shelf, spelling):
    old = shelf.pin("demo")
    wheel = shelf.wheel("demo", files={"demo/__init__.py": "changed = 1"})
    line = {
        "replaced": f"demo==1.0 --hash=sha256:{sha256_of(wheel)}",
        "added": f"{old} --hash=sha256:{sha256_of(wheel)}",
        "sha512": f"demo==1.0 --hash=sha512:{hashlib.sha512(wheel.read_bytes()).hexdigest()}",
        "dropped": "demo==1.0",
    }[spelling]
    report = shelf.verify([line], [old])
    assert [each.subject for each in findings(report, "lock-hash-changed", "error")] == ["demo"]


def test_a_new_hash_for_another_platforms_file_fails_too(shelf, tmp_path):
    ours = shelf.wheel("demo")
    before = build_wheel(tmp_path / "a", tag="py3-none-plan9")
    after = build_wheel(tmp_path / "b", files={"x.py": ""}, tag="py3-none-plan9")
    report = shelf.verify(
        locks=(pylock("pylock.toml", ours, after),), baseline=pylock("old.toml", ours, before)
    )
    assert lock_findings(report) == [("lock-hash-changed", "error", "demo")]


def test_a_file_that_is_added_to_an_old_release(shelf):
    old = shelf.pin("demo", tag="py30-none-any")
    unused = shelf.verify([f"{old} --hash={digest('for another platform')}"], [old])
    assert lock_findings(unused) == [("lock-file-added", "note", "demo")]
    preferred = shelf.verify([f"{old} --hash=sha256:{sha256_of(shelf.wheel('demo'))}"], [old])
    assert lock_findings(preferred) == [("lock-file-added", "warning", "demo")]


@pytest.mark.parametrize(
    ("before", "after", "fires"),
    [
        ("-i https://a.invalid/simple", "-i https://b.invalid/simple", True),
        ("-i https://a.invalid/simple", "-i http://a.invalid/simple", True),
        ("", "-i https://a.invalid/simple", True),
        ("", "--extra-index-url {url}", True),
        ("--extra-index-url {url}", "", False),
        ("-i https://u:one@a.invalid/simple", "-i https://u:two@A.invalid:443/simple/", False),
    ],
)
def test_a_changed_index(shelf, before, after, fires):
    line = shelf.pin("demo")
    new, old = ([option.format(url=shelf.index.url), line] for option in (after, before))
    assert lock_findings(shelf.verify(new, old)) == [("lock-source-changed", "error", "demo")] * fires


def test_file_urls_that_move_to_another_host(shelf):
    new = pylock("pylock.toml", shelf.wheel("demo", "2.0"), host=shelf.index.root)
    wheel = shelf.wheel("demo")
    assert not lock_findings(
        shelf.verify(locks=(new,), baseline=pylock("old.toml", wheel, host=shelf.index.root))
    )
    with Index() as other:
        other.add(wheel)
        report = shelf.verify(locks=(new,), baseline=pylock("old.toml", wheel, host=other.root))
    assert lock_findings(report) == [("lock-source-changed", "error", "demo")]


def test_a_url_may_change_within_its_owners_folder(shelf):
    def moved(url):
        report = shelf.verify([f"x @ {url}"], ["x @ https://host.invalid/us/v1/x.zip"])
        return bool(findings(report, "lock-source-changed"))

    assert not moved("https://host.invalid/us/v2/x.zip")
    assert moved("https://host.invalid/them/v2/x.zip")


def test_naming_the_index_that_the_files_always_came_from_is_no_change(shelf):
    old = pylock("old.toml", shelf.wheel("demo"), host=shelf.index.root)
    new = write("pylock.toml", f'{Path(old).read_text()}\nindex = "{shelf.index.url}"')
    assert not lock_findings(shelf.verify(locks=(new,), baseline=old))


def test_a_new_revision_is_no_new_source_but_a_fork_is(shelf):
    def moved(repository):
        report = shelf.verify([f"x @ git+{repository}@2"], ["x @ git+https://git.invalid/us/x.git@1"])
        assert report.lock_changes[0].change == "changed"
        return bool(findings(report, "lock-source-changed"))

    assert not moved("https://git.invalid/us/x")
    assert moved("https://git.invalid/them/x.git")

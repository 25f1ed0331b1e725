"""Text and Markdown lead with what is riskiest, and spend their budgets in that order."""

import dataclasses
import re

import pytest
from msgspec.structs import replace

from tests.formats.samples import MARKUP, lock_report, reviewed, write_lock
from tests.formats.test_markdown import assert_inert, table_rows
from tests.kit.binaries import elf
from tests.kit.run import check
from tests.kit.wheels import build_wheel, save_wheel, wheel_entries
from tests.kit.zips import pack
from wheelguard.checks.table import CATALOGUE
from wheelguard.model.exposure import EXPOSURE_KINDS, Exposure
from wheelguard.model.findings import Place
from wheelguard.model.request import IndexOptions
from wheelguard.report import diff_text, markdown, text

EVERY_FORMAT = pytest.mark.parametrize("render", [text.render, diff_text.render_diff, markdown.render])
TERMINALS = pytest.mark.parametrize("render", [text.render, diff_text.render_diff])


def calling(*hosts):
    calls = "".join(f"    urllib.request.urlopen('https://{host}/v1')\n" for host in hosts)
    return f"import urllib.request\ndef ask():\n{calls}"


def upgrade_of_lock(old, new):
    index = IndexOptions(no_index=True, find_links=(str(new[0].parent),))
    before, after = (write_lock(new[0].parent.parent / name, pins) for name, pins in (("a", old), ("b", new)))
    return check(baseline=before, locks=(str(after),), index=index, review=True)


def in_order(output, *marks):
    places = [output.index(mark) for mark in marks]
    return places == sorted(places)


@pytest.fixture
def crowded(tmp_path):
    """One new host and one rebuilt binary, last by name among files that would fill any budget."""
    filler = [
        f"demo/{folder}/a{n}.{suffix}"
        for folder, suffix in (("b", "txt"), ("tests", "py"))
        for n in range(70)
    ]
    old = dict.fromkeys([*filler, "demo/plain.py", "demo/zz.py"], "a = 1\n") | {"demo/z.so": elf() + b"1"}
    new = dict.fromkeys(old, "a = 'a line that is long enough to take up room'\n" * 20)
    new |= {"demo/zz.py": calling("api.newcomer.invalid"), "demo/z.so": elf() + b"2"}
    return build_wheel(tmp_path, files=old), build_wheel(tmp_path, version="1.1", files=new)


def test_the_exposure_its_lines_and_binaries_come_before_code_tests_and_data(crowded):
    report = reviewed(*crowded)
    screen, comment = diff_text.render_diff(report), markdown.render(report)
    files = ("demo/z.so", "demo/plain.py")
    assert in_order(screen, "PASS", "api.newcomer.invalid", "=== demo/zz.py:3", *files, "\nTests", "\nData")
    assert len(screen.splitlines()) <= 60
    assert in_order(comment, "PASS", "api.newcomer.invalid", "+    urllib", *files, "Tests: 70", "Data and")
    assert "Cut to fit" in comment
    assert len(comment.encode()) <= markdown.MOST_CHARACTERS


@pytest.mark.parametrize("render", [text.render, markdown.render])
def test_verify_names_a_new_host_and_a_changed_binary(crowded, render):
    old, new = crowded
    assert in_order(render(check(new, baseline=old)), "api.newcomer.invalid", "demo/zz.py:3", "demo/z.so")


@EVERY_FORMAT
def test_a_package_that_enters_is_one_story_with_its_profile(tmp_path, render):
    house = tmp_path / "wheels"
    come = build_wheel(house, "come", files={"come/c.py": calling("api.newcomer.invalid")})
    new = [build_wheel(house, "alpha", "2.0", requires=["come"]), come]
    output = render(upgrade_of_lock([build_wheel(house, "alpha")], new))
    (story,) = (each for each in output.split("\n\n") if "lock-package-added" in each)
    assert in_order(story, "pulled in by alpha", "dependency-added", "newly requires it", "1 python")
    assert output.count("dependency-added") == 1
    assert "api.newcomer.invalid" in output


@TERMINALS
def test_a_package_with_nothing_to_tell_takes_one_line(tmp_path, render):
    assert len(re.findall(r"beta 1\.0 → 2\.0 .*\n", render(lock_report(tmp_path)))) == 1


@TERMINALS
def test_a_long_lock_upgrade_is_shortened_but_keeps_each_error_and_host(tmp_path, render):
    house, names = tmp_path / "wheels", [f"p{n}" for n in range(24)]
    hosts = {name: [f"{name}-{n}.invalid" for n in range(6)] for name in names[:6]}
    old = [build_wheel(house, name, files={f"{name}/a.py": ""}) for name in names]
    new = [
        build_wheel(
            house, name, "2.0", files={f"{name}/a.py": calling(*hosts[name]) if name in hosts else "#"}
        )
        for name in names
    ]
    output = render(upgrade_of_lock(old, [*new, *(build_wheel(house, f"come{n}") for n in range(3))]))
    assert len(output.splitlines()) <= 120
    assert [host for each in hosts.values() for host in each if host not in output] == []
    assert output.count("lock-package-added") == 3
    assert in_order(output, "come2", "p0-0.invalid", "p23")


def test_a_green_run_is_a_few_lines(tmp_path):
    requires = [f'tool{n}; extra == "e{n}"' for n in range(20)]
    old = build_wheel(tmp_path, requires=requires)
    assert len(text.render(check(build_wheel(tmp_path, version="2"), baseline=old)).splitlines()) <= 13
    wheels = [build_wheel(tmp_path / "wheels", f"p{n}") for n in range(20)]
    assert len(text.render(upgrade_of_lock(wheels, wheels)).splitlines()) <= 10


@TERMINALS
def test_a_warning_about_an_unchanged_file_is_only_named(tmp_path, render):
    wheels = [build_wheel(tmp_path / "wheels", f"p{n}") for n in range(2)]
    report = upgrade_of_lock(wheels, wheels)

    def told(rule, **changes):
        finding = replace(CATALOGUE.rules[rule].found("The whole story.", "a"), level="warning")
        first = replace(report.results[0], findings=(finding,), **changes)
        return render(replace(report, results=(first, *report.results[1:])))

    assert "Standing metadata-tag-mismatch in p0" in told("metadata-tag-mismatch")
    assert "The whole story." not in told("metadata-tag-mismatch")
    assert "The whole story." in told("metadata-tag-mismatch", baseline=None)
    assert "The whole story." in told("metadata-tag-mismatch", verdict="fail")
    assert "The whole story." in told("release-yanked")


@pytest.fixture
def marked_up(tmp_path):
    """Markup in every field of an exposure and a profile that a release or an index can choose."""
    report, said = lock_report(tmp_path), f"\n::error::x\n{MARKUP}"
    places = (Place(said, 1, said), Place("b", None, said))
    exposure = tuple(Exposure(kind=kind, value=said, replaces=said, places=places) for kind in EXPOSURE_KINDS)
    results = (
        replace(each, exposure=exposure, profile=each.profile and replace(each.profile, publisher=said))
        for each in report.results
    )
    return replace(report, results=tuple(results))


@TERMINALS
def test_an_exposure_and_a_profile_stay_text_in_a_log(marked_up, render):
    output = render(marked_up)
    assert "window.ran" in output
    assert "##[" not in output
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in output.split("\n"))


def test_an_exposure_and_a_profile_stay_text_in_markdown(marked_up):
    rows = table_rows(assert_inert(markdown.render(marked_up)))
    assert sum("window.ran" in row[1] for row in rows) == len(EXPOSURE_KINDS) * len(marked_up.results)


@EVERY_FORMAT
def test_a_file_that_was_not_read_qualifies_an_empty_exposure(tmp_path, render):
    old = build_wheel(tmp_path)
    new = build_wheel(tmp_path, version="2", files={"demo/table.json.gz": b"\x1f\x8b\x08\0 cut short"})
    assert "nothing new was found; some files could not be read" in render(reviewed(old, new))


@EVERY_FORMAT
def test_a_new_package_is_counted_apart_and_all_its_hosts_are_named(tmp_path, render):
    house, hosts = tmp_path / "wheels", [f"h{n}.invalid" for n in range(90)]
    old = build_wheel(house, "alpha")
    upgraded = build_wheel(house, "alpha", "2.0", files={"alpha/a.py": calling("gained.invalid")})
    come = build_wheel(house, "come", files={"come/c.py": calling(*hosts)})
    output = render(upgrade_of_lock([old], [upgraded, come]))
    assert "1 host in 1 package; 90 hosts in 1 new package" in output
    naming = [line for line in output.splitlines() if ".invalid" in line and not line.startswith(("+", "!"))]
    assert [host for host in hosts if host not in " ".join(naming)] == []
    assert len(naming) < len(hosts) / 3


@EVERY_FORMAT
def test_variables_on_secrets_and_defences_lead_and_none_gives_way_to_files(tmp_path, render):
    plain = [f"DEMO_A_SETTING_WITH_A_LONG_NAME_{n}" for n in range(17)]
    names = ["DEMO_TOKEN", "DEMO_DISABLE_SECURITY", *plain]
    source = "import os\ndef read():\n" + "".join(f"    os.getenv('{name}')\n" for name in sorted(names))
    old = {f"demo/m{n}.py": "a = 1\n" for n in range(150)}
    new = dict.fromkeys(old, "a = 2\n") | {"demo/z.py": source}
    output = render(reviewed(build_wheel(tmp_path, files=old), build_wheel(tmp_path, version="2", files=new)))
    assert in_order(output, *names[:3])
    assert [name for name in plain if name not in output] == []


@EVERY_FORMAT
def test_damage_to_the_archive_comes_before_what_it_did_to_the_code(tmp_path, render):
    old = build_wheel(tmp_path / "old")
    first, *others = wheel_entries(version="2.0", files={"demo/__init__.py": "'"})
    new = save_wheel(
        tmp_path, pack([dataclasses.replace(first, both={"crc": 1}), *others]), "demo-2.0-py3-none-any.whl"
    )
    assert in_order(render(check(new, baseline=old, review=True)), "archive-crc-mismatch", "code-unparsable")

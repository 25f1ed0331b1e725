"""What the current tools do not write on request: older formats, rare sources, and damage."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.locks.reading import (
    LINUX,
    OLD_PYTHON,
    WINDOWS,
    digest,
    left_out,
    read,
    refusal,
    releases,
    write,
)
from wheelguard.errors import UsageError
from wheelguard.locks import read_locks
from wheelguard.locks.scope import NOT_SELECTED, OTHER_PLATFORM, OWN_PROJECT
from wheelguard.model.request import LockSelection, Request

SAMPLES = Path(__file__).parents[2] / "fixtures" / "locks"
NAMES = ["uv.lock", "pylock.toml", "poetry.lock", "pdm.lock", "Pipfile.lock"]


def sample(name):
    return (SAMPLES / f"{name}.sample").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_source(name):
    lock = read(sample(name), name)
    assert {pin.name: pin.source for pin in lock.pins} == {
        "demo": "index",
        "from-git": "vcs",
        "from-url": "url",
        "from-path": "path",
    }
    pins = {pin.name: pin for pin in lock.pins}
    assert pins["demo"].hashes == pins["from-url"].hashes == (f"sha256:{'a' * 64}",)
    assert pins["from-git"].origin == "https://git.invalid/o/r.git@c0ffee"
    assert pins["from-path"].files[0].url == Path("w/from_path-1.0-py3-none-any.whl").absolute().as_uri()
    assert left_out(lock)["own"] == OWN_PROJECT
    lines = sample(name).splitlines()
    assert all(f'"{pin.name}"' in lines[pin.location.line - 1] for pin in lock.pins)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_neither_the_files_name_nor_how_it_was_saved_matters(name, encoding):
    lock = read(sample(name).replace("\n", "\r\n").encode(encoding), "old.txt")
    assert lock == read(sample(name), "old.txt")
    assert lock.format == name


@settings(max_examples=250)
@given(
    st.sampled_from(NAMES),
    st.floats(0, 1),
    st.integers(0, 60),
    st.sampled_from(["", '"', "1", "[]", "{}", '""', "\n", "://[", "true"]),
)
def test_a_damaged_lock_is_read_or_refused_and_never_crashes(name, where, length, insert):
    text = sample(name)
    start = int(where * len(text))
    try:
        lock = read(text[:start] + insert + text[start + length :], name)
    except UsageError as error:
        outcome = error.cause
    else:
        outcome = lock.path
    assert name in outcome


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("uv.lock", "version = 1\n", "version = 2\n", "uv export"),
        ("uv.lock", ">=3.9", ">=3.12", "for Python >=3.12, and the target is 3.11.7"),
        ("uv.lock", "revision = 3", "supported-markers = [\"os_name == 'nt'\"]", "which the target is not"),
        ("uv.lock", "/demo-1.0-py3", "/evil-1.0-py3", "not its wheel"),
        ("uv.lock", "/demo-1.0-py3", "/demo-0.1-py3", "not its wheel"),
        ("uv.lock", '\nname = "demo"', '\nname = "gone"', "demo is required, but has no entry"),
        ("uv.lock", "{ git =", "{ cvs =", "kind of source"),
        ("pylock.toml", '"1.0"\ncreated', '"2.0"\ncreated', "Upgrade wheelguard"),
        ("pylock.toml", ">=3.9", ">=3.12", "--python-version"),
        ("pylock.toml", 'name = "demo"', "name = 3", "packages[0].name"),
        ("poetry.lock", '"2.1"', '"3.0"', "too new"),
        ("poetry.lock", "^3.9", "^3.12", "--python-version"),
        ("pdm.lock", '"4.5.0"', '"5.0"', "5.0"),
        ("pdm.lock", 'name = "demo"', "name = = ", "not valid TOML"),
        ("Pipfile.lock", '"==1.0"', '"*"', "demo is not pinned"),
        ("Pipfile.lock", '"index": "main"', '"index": "other"', "does not list"),
        ("Pipfile.lock", '"default": {', '"default" {', "not valid JSON"),
    ],
)
def test_a_lock_that_cannot_be_relied_on_is_refused(name, old, new, cause):
    assert old in sample(name)
    assert cause in refusal(sample(name).replace(old, new), name)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[project]\nname = "app"', "does not lock them"),
        ('[[source]]\nurl = "x"\n[packages]\ndemo = "*"', "does not lock them"),
        ('title = "notes"', "no lock that wheelguard knows"),
        ('{"lockfileVersion": 3}', "not a Pipfile.lock"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_lock_is_named_as_such(text, cause):
    assert cause in refusal(text, "some.lock")


@pytest.mark.parametrize("name", NAMES)
def test_a_lock_that_a_failed_export_left_empty_is_refused(name):
    assert name in refusal("", name)


def test_an_old_lock_for_another_python_is_still_a_baseline():
    old = write("old.lock", sample("uv.lock").replace(">=3.9", "<3.10"))
    _, baseline = read_locks(Request(locks=(write("uv.lock", sample("uv.lock")),), baseline=old), LINUX)
    assert "demo 1.0" in releases(baseline)


def test_an_unknown_group_lists_the_known_ones():
    request = Request(locks=(write("uv.lock", sample("uv.lock")),), selection=LockSelection(groups=("dcos",)))
    with pytest.raises(UsageError, match=r"no group 'dcos'\. It has docs"):
        read_locks(request, LINUX)


def test_uv_reads_groups_under_either_name_and_default_groups_from_the_project():
    text = sample("uv.lock").replace("package.dev-dependencies", "package.dependency-groups")
    assert left_out(read(text, "uv.lock"))["manual"] == NOT_SELECTED
    write("pyproject.toml", '[tool.uv]\ndefault-groups = "all"')
    assert "manual 1.0" in releases(read(text, "uv.lock"))
    assert "manual 1.0" not in releases(read(text, "uv.lock", no_groups=("docs",)))


@pytest.mark.parametrize(
    ("name", "key", "marker", "extras"),
    [
        ("poetry.lock", "markers", "extra == 'cpu' and extra != 'gpu'", "[extras]\ncpu = []\ngpu = []\n"),
        ("pylock.toml", "marker", "'cpu' in extras and 'gpu' not in extras", 'extras = ["cpu", "gpu"]\n'),
    ],
)
def test_extras_that_exclude_each_other_are_all_checked_with_all_extras(name, key, marker, extras):
    text = extras + sample(name).replace('name = "demo"', f'name = "demo"\n{key} = "{marker}"')
    assert "demo 1.0" in releases(read(text, name, extras=("cpu",)))
    assert "demo 1.0" not in releases(read(text, name, extras=("cpu", "gpu")))
    assert "demo 1.0" in releases(read(text, name, all_extras=True))


def test_poetrys_short_ssh_address_is_spelt_as_a_url():
    text = sample("poetry.lock").replace("https://git.invalid/o/r.git", "git@git.invalid:o/r.git")
    assert read(text, "poetry.lock").pins[1].origin == "ssh://git@git.invalid/o/r.git@c0ffee"


def test_pylock_keeps_attestation_identities():
    demo = read(sample("pylock.toml"), "pylock.toml").pins[0]
    assert demo.attestation_identities == ({"kind": "GitHub", "repository": "o/demo"},)


def test_pipenv_may_leave_another_platforms_package_unresolved():
    document = json.loads(sample("Pipfile.lock"))
    document["default"]["win"] = {"version": "*", "markers": "sys_platform == 'win32'"}
    assert left_out(read(json.dumps(document), "Pipfile.lock"))["win"] == OTHER_PLATFORM
    assert "win is not pinned" in refusal(json.dumps(document), "Pipfile.lock", environment=WINDOWS)


def test_pdm_takes_its_indexes_from_the_project():
    write("pyproject.toml", '[[tool.pdm.source]]\nname = "corp"\nurl = "https://corp.invalid/simple"')
    assert read(sample("pdm.lock"), "pdm.lock").extra_index_urls == ("https://corp.invalid/simple",)


@pytest.mark.parametrize("tool", ["poetry", "pdm"])
def test_an_older_format_is_walked_from_the_projects_requirements(tool):
    write("pyproject.toml", sample("older-pyproject.toml"))

    def chosen(environment=LINUX, **selection):
        return releases(read(sample(f"older-{tool}.lock"), f"{tool}.lock", environment, **selection))

    assert chosen() == ["demo 1.0", "fork 2.0", "speedup 1.0", "tester 1.0"]
    assert chosen(no_groups=("dev",)) == ["demo 1.0", "fork 2.0", "speedup 1.0"]
    assert "winonly 1.0" in chosen(WINDOWS)
    assert [each for each in chosen(OLD_PYTHON) if "fork" in each] == ["fork 1.0"]
    assert len(chosen(None)) == 6
    pins = read(sample(f"older-{tool}.lock"), f"{tool}.lock").pins
    assert [pin.hashes for pin in pins if pin.name == "fork"] == [(f"sha256:{'2' * 64}",)]


def test_an_older_format_with_no_project_beside_it_checks_all_that_it_can():
    lock = read(sample("older-poetry.lock"), "poetry.lock")
    assert {"demo", "fork", "speedup", "tester"} == {pin.name for pin in lock.pins}
    assert left_out(lock) == {"winonly": OTHER_PLATFORM}


def test_the_oldest_poetry_format_has_bare_hashes():
    text = f"""
        [[package]]
        name = "Demo"
        version = "1.0"
        [metadata]
        content-hash = "0"
        [metadata.hashes]
        demo = ["{digest("a").removeprefix("sha256:")}"]
    """
    assert read(text, "poetry.lock").pins[0].hashes == (digest("a"),)


def test_a_poetry_lock_needs_no_content_hash():
    text = '[[package]]\nname = "demo"\nversion = "1.0"\n[metadata]\nlock-version = "2.0"\n'
    assert releases(read(text, "old.lock")) == ["demo 1.0"]

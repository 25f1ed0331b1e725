"""A pass covers each file that pip, uv, Poetry, PDM or Pipenv could take, and no other."""

import json
import os
import shutil
import venv
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.kit.index_runs import EVERYWHERE, LINUX, ask, filenames, why_incomplete, write_lock, write_sdist
from tests.kit.run import rules
from tests.kit.wheels import build_wheel, sha256_of
from wheelguard.api.approve import approve
from wheelguard.api.fetch import fetch
from wheelguard.errors import UsageError
from wheelguard.model.request import IndexOptions, Request, TargetOptions
from wheelguard.report import diff_text, json_report, markdown, text
from wheelguard.verdicts.acceptance import installable_files, mismatches
from wheelguard.verdicts.statement import summarise

PURE, BOTH = "py3-none-any", "py2.py3-none-any"
NATIVE, WINDOWS = "cp311-cp311-manylinux2014_x86_64", "cp311-cp311-win_amd64"
HOOK = {"demo/__init__.py": "", "a.pth": "import os\n"}
HOUSE = {"no_index": True, "find_links": ("house",)}


def publish(index, tag=PURE, version="1.0", folder="w", files=None, **facts):
    """`tag` may start with a build number."""
    own = "-".join(tag.split("-")[-3:])
    wheel = build_wheel(
        f"{folder}/{tag}", version=version, tag=own, files=files or {"demo/__init__.py": f"# {tag}"}
    )
    wheel = wheel.rename(wheel.with_name(f"demo-{version}-{tag}.whl"))
    index.add(wheel, **facts)
    return wheel


def sdist_on(index):
    index.add(sdist := write_sdist("w"))
    return sdist


def uv_lock(index, *files, registry=None, folder="files", hashed=True):
    def entry(file):
        digest = f', hash = "sha256:{sha256_of(file)}"' if hashed else ""
        return f'{{ url = "{index.root}/{folder}/{file.name}"{digest} }}'

    wheels = ", ".join(entry(each) for each in files if each.suffix == ".whl")
    sdist = "".join(f"sdist = {entry(each)}" for each in files if each.suffix != ".whl")
    Path("uv.lock").write_text(
        f"""version = 1
        [[package]]
        name = "app"
        source = {{ virtual = "." }}
        dependencies = [{{ name = "demo" }}]
        [[package]]
        name = "demo"
        version = "1.0"
        source = {{ registry = "{registry or index.url}" }}
        wheels = [{wheels}]
        {sdist}"""
    )
    return "uv.lock"


def _entries(files):
    return ", ".join(f'{{ file = "{each.name}", hash = "sha256:{sha256_of(each)}" }}' for each in files)


def poetry_lock(_, *files):
    package = f'[[package]]\nname = "demo"\nversion = "1.0"\ngroups = ["main"]\nfiles = [{_entries(files)}]'
    Path("poetry.lock").write_text(f'{package}\n[metadata]\nlock-version = "2.1"')
    return "poetry.lock"


def pdm_lock(_, *files):
    package = (
        f'[[package]]\nname = "demo"\nversion = "1.0"\ngroups = ["default"]\nfiles = [{_entries(files)}]'
    )
    Path("pdm.lock").write_text(f'[metadata]\nlock_version = "4.5.0"\n{package}')
    return "pdm.lock"


def requirements(_, *files):
    return write_lock(pins={"demo==1.0": files})


def pipfile_lock(_, *files, **entry):
    entry |= {"version": "==1.0", "hashes": [f"sha256:{sha256_of(each)}" for each in files]}
    Path("Pipfile.lock").write_text(json.dumps({"_meta": {}, "default": {"demo": entry}}))
    return "Pipfile.lock"


def on(index, lock, **more):
    return Request(locks=(lock,), index=IndexOptions(index_url=index.url), target=LINUX, jobs=1, **more)


@pytest.mark.parametrize(
    ("taken", "left"),
    [
        ([PURE, BOTH], [WINDOWS]),
        ([NATIVE, "cp311-cp311-linux_x86_64"], ["cp311-cp311-manylinux1_x86_64", PURE]),
        ([NATIVE], ["cp39-abi3-manylinux_2_28_x86_64", PURE, BOTH]),
        # Poetry puts the build number first.
        ([NATIVE, f"1-{PURE}"], [PURE]),
        # PDM ignores it.
        ([f"1-{PURE}", f"3-{PURE}"], [f"2-{PURE}"]),
        # PDM puts the Python version before the platform.
        (["cp39-abi3-manylinux2014_x86_64", "py311-none-any"], [PURE]),
    ],
)
@pytest.mark.parametrize("write", [requirements, uv_lock, poetry_lock])
def test_each_tools_choice_is_examined_and_no_other(index, write, taken, left):
    lock = write(index, *(publish(index, tag) for tag in taken + left))
    expected = sorted(f"demo-1.0-{tag}.whl" for tag in taken)
    assert filenames(ask(index, lock=lock, target=LINUX)) == sorted(index.downloads) == expected


@pytest.mark.parametrize("facts", [{"yanked": True}, {"requires_python": "<3.8"}])
@pytest.mark.parametrize("write", [requirements, poetry_lock])
def test_a_wheel_that_only_some_tools_pass_over(index, write, facts):
    wheels = [publish(index, NATIVE, **facts), publish(index)]
    assert filenames(ask(index, lock=write(index, *wheels), target=LINUX)) == [each.name for each in wheels]


def test_local_versions_and_other_spellings(index):
    wheels = [publish(index, version=each) for each in ("1.0+a", "1.0+cpu", "1.0", "1.0.0")]
    assert filenames(ask(index, "demo==1.0")) == sorted(each.name for each in wheels[1:])


def test_one_name_on_two_indexes(index, other_index):
    wheels = [publish(index), publish(other_index, folder="other", files=HOOK)]
    report = ask(index, lock=requirements(index, *wheels), options={"extra_index_urls": (other_index.url,)})
    assert {each.sha256 for each in report.results} == set(map(sha256_of, wheels))


def test_pdm_goes_by_hashes_whatever_the_lock_calls_a_file(index):
    pure, native = publish(index), publish(index, NATIVE)
    lock = Path(pdm_lock(index, pure, native))
    lock.write_text(lock.read_text().replace(NATIVE, WINDOWS))
    assert native.name in filenames(ask(index, lock=lock, target=LINUX))


def test_a_rival_whose_bytes_the_lock_refuses_is_nobodys_choice(index):
    pure, _ = publish(index, hashes={}), publish(index, BOTH, hashes={})
    report = ask(index, lock=requirements(index, pure, write_sdist("w")))
    assert (report.exit_code, filenames(report)) == (0, [pure.name])


def test_a_hook_in_the_second_wheel_fails_until_it_is_approved(index):
    old = write_lock("old.txt", {"demo==0.9": [publish(index, version="0.9")]})
    lock = requirements(index, publish(index), publish(index, BOTH, files=HOOK))
    assert rules(ask(index, lock=lock, baseline=old), "error") == {"startup-hook"}
    assert len(approve(on(index, lock, baseline=old), "read it").added) == 2
    assert ask(index, lock=lock, baseline=old).exit_code == 0


def test_what_two_wheels_share_is_told_once(index):
    old = write_lock("old.txt", {"demo==0.9": [publish(index, version="0.9")]})
    lock = requirements(index, publish(index, files=HOOK), publish(index, BOTH, files=HOOK))
    report = ask(index, lock=lock, baseline=old, review=True)
    assert [each.verdict for each in report.results] == ["fail", "fail"]
    for shown in (text.render(report), diff_text.render_diff(report), markdown.render(report)):
        # The Markdown report also quotes the finding beside its line.
        assert shown.partition("<details>")[0].count("at every start of Python") == 1
        assert "1 error" in shown


@pytest.mark.parametrize("write", [requirements, uv_lock, poetry_lock])
def test_fetch_hands_over_one_file_and_either_makes_a_whole_wheelhouse(index, write):
    pure, both = publish(index), publish(index, BOTH)
    lock = write(index, pure, both)
    report = fetch(on(index, lock), "house")
    assert (len(report.results), installable_files(["house"])) == (2, [os.path.join("house", pure.name)])
    signed = summarise(json_report.render(report), "report", datetime.now(UTC)).subject
    for wheel in (pure, both):
        shutil.rmtree("house")
        os.mkdir("house")
        assert len(list(mismatches(signed, [], subset=False))) == 1
        assert list(mismatches(signed, [shutil.copy(wheel, "house")], subset=False)) == []
        checked = ask(None, lock=lock, options=HOUSE)
        assert (checked.exit_code, filenames(checked)) == (0, [wheel.name])


def test_a_url_with_no_hash_must_be_the_indexs_own(index):
    wheel = publish(index)
    assert ask(None, lock=uv_lock(index, wheel, hashed=False)).exit_code == 0
    lock = uv_lock(index, wheel, hashed=False, folder="elsewhere")
    for named in (None, index):
        assert "/elsewhere/" in why_incomplete(ask(named, lock=lock))


def test_a_url_with_a_hash_is_followed_although_the_cache_has_the_hash(index):
    wheel, other = publish(index), build_wheel("other", files=HOOK)
    assert ask(None, lock=uv_lock(index, wheel)).exit_code == 0
    index.faults["/elsewhere/"] = lambda handler: handler.reply(200, other.read_bytes())
    assert "lock-hash-mismatch" in rules(ask(None, lock=uv_lock(index, wheel, folder="elsewhere")))


def test_a_lock_whose_index_is_flat(index):
    wheel = publish(index)
    page = f'<a href="/files/{wheel.name}">{wheel.name}</a>'.encode()
    index.faults["/flat/demo"] = lambda handler: handler.reply(404)
    index.faults["/flat"] = lambda handler: handler.reply(200, page, {"Content-Type": "text/html"})
    assert ask(None, lock=uv_lock(index, wheel, registry=f"{index.root}/flat/")).exit_code == 0
    wheel = wheel.absolute()
    Path("pylock.toml").write_text(
        f"""lock-version = "1.0"
        created-by = "uv"
        [[packages]]
        name = "demo"
        index = "{wheel.parent.as_uri()}"
        wheels = [{{ url = "{wheel.as_uri()}", hashes = {{ sha256 = "{sha256_of(wheel)}" }} }}]"""
    )
    assert ask(None, lock="pylock.toml").exit_code == 0


@pytest.mark.parametrize(
    ("write", "settings", "is_built"),
    [
        (uv_lock, {"uv.toml": 'no-binary-package = ["Demo"]'}, True),
        (uv_lock, {"pyproject.toml": "[tool.uv]\nno-binary = true"}, True),
        (uv_lock, {"uv.toml": 'no-binary = true\nno-build-package = ["demo"]'}, False),
        (uv_lock, {"uv.toml": '[pip]\nno-binary = [":all:"]', "PIP_NO_BINARY": ":all:"}, False),
        (uv_lock, {"UV_NO_BINARY_PACKAGE": "other demo"}, True),
        (uv_lock, {"UV_NO_BINARY": "1"}, True),
        (requirements, {"uv.toml": '[pip]\nno-binary = [":all:"]'}, True),
        (requirements, {"PIP_NO_BINARY": "other,demo"}, True),
        (requirements, {"PIP_NO_BINARY": ":all:", "PIP_ONLY_BINARY": "demo"}, False),
        (requirements, {"pip.conf": "[install]\nno-binary = demo", "PIP_CONFIG_FILE": "pip.conf"}, True),
        (pipfile_lock, {"PIP_NO_BINARY": ":all:"}, True),
        (poetry_lock, {"poetry.toml": '[installer]\nno-binary = ["demo"]'}, True),
        (poetry_lock, {"config.toml": '[installer]\nno-binary = "demo"', "POETRY_CONFIG_DIR": "."}, True),
        (poetry_lock, {"POETRY_INSTALLER_NO_BINARY": "true"}, True),
        (poetry_lock, {"POETRY_INSTALLER_NO_BINARY": ":all:", "POETRY_INSTALLER_ONLY_BINARY": "demo"}, False),
        (pdm_lock, {"pyproject.toml": '[tool.pdm.resolution]\nno-binary = "demo"'}, True),
        (pdm_lock, {"PDM_NO_BINARY": "demo", "PDM_ONLY_BINARY": "demo"}, False),
    ],
)
def test_under_no_binary_the_sdist_is_judged(index, monkeypatch, write, settings, is_built):
    monkeypatch.delenv("UV_NO_CONFIG")
    for name, value in settings.items():
        Path(name).write_text(value) if "." in name else monkeypatch.setenv(name, value)
    (*_, last) = ask(index, lock=write(index, publish(index), sdist_on(index))).results
    told = [each.message for each in last.findings if each.rule == "lock-sdist-only"]
    assert (last.filename.endswith(".tar.gz"), "no-binary" in "".join(told)) == (is_built, is_built)


def test_a_lock_may_itself_ask_for_the_sdist_or_the_wheel(index, monkeypatch):
    wheel, sdist = publish(index), sdist_on(index)
    assert filenames(ask(index, lock=pipfile_lock(index, wheel, sdist, no_binary=True))) == [sdist.name]
    monkeypatch.setenv("PIP_NO_BINARY", ":all:")
    lock = write_lock(pins={"demo==1.0": [wheel, sdist]}, header="--only-binary demo")
    assert filenames(ask(index, lock=lock)) == [wheel.name]


def test_the_pip_conf_of_the_named_environment_counts(index, monkeypatch):
    venv.create("v", symlinks=True)
    Path("v/pip.conf").write_text(f"[global]\nindex-url = {index.url}")
    Path("empty.conf").touch()
    monkeypatch.setenv("PIP_CONFIG_FILE", "empty.conf")
    monkeypatch.delenv("PIP_NO_INDEX")
    wheel = publish(index)
    (result,) = ask(None, "demo==1.0", target=TargetOptions(python="v")).results
    assert result.sha256 == sha256_of(wheel)


@pytest.mark.parametrize("write", [requirements, uv_lock])
def test_an_upgrade_counts_the_wheels_of_other_platforms(index, write):
    tags = (NATIVE, WINDOWS, "cp311-cp311-win32")
    old = write_lock("old.txt", {"demo==0.9": [publish(index, tag, "0.9") for tag in tags]})
    lock = write(index, *(publish(index, tag) for tag in tags), sdist_on(index))
    report = ask(index, lock=lock, baseline=old, target=LINUX)
    assert [each.name for each in report.not_checked if "other platforms" in each.reason] == ["2 wheels"]
    report = ask(index, lock=lock, baseline=old, target=EVERYWHERE, review=True)
    assert all(
        tag in shown for tag in tags for shown in (diff_text.render_diff(report), markdown.render(report))
    )


def test_a_folder_does_not_hide_the_index_that_is_read_with_it(index, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    wheels = [publish(index, NATIVE), build_wheel("house")]
    report = ask(None, lock=requirements(index, *wheels), options={"find_links": ("house",)}, target=LINUX)
    assert filenames(report) == [each.name for each in wheels]
    lock = write_lock(pins={"demo==1.0": []}, header="--find-links house")
    assert rules(ask(None, lock=lock, target=LINUX), "error") == {"lock-ambiguous-source"}


def test_a_static_url_of_pdm_is_followed_although_the_cache_has_the_hash(index):
    wheel, other = publish(index), publish(index, WINDOWS, files=HOOK)
    lock = Path(pdm_lock(index, wheel, other))
    lock.write_text(lock.read_text().replace('file = "', f'url = "{index.root}/files/'))
    assert ask(None, lock=lock, target=LINUX).exit_code == 0
    index.faults["/elsewhere/"] = lambda handler: handler.reply(200, other.read_bytes())
    lock.write_text(lock.read_text().replace("/files/", "/elsewhere/"))
    assert "lock-hash-mismatch" in rules(ask(None, lock=lock, target=LINUX))


def test_a_yanked_wheel_that_uv_would_not_take_does_not_fail_its_lock(index):
    wheels = [publish(index, NATIVE), publish(index, f"1-{PURE}", yanked=True)]
    report = ask(index, lock=uv_lock(index, *wheels), target=LINUX)
    assert (report.verdict, filenames(report)) == ("pass", [wheels[0].name])


@pytest.mark.parametrize("variable", ["PIP_FIND_LINKS", "UV_FIND_LINKS", "UV_INDEX", "UV_DEFAULT_INDEX"])
def test_settings_add_sources_to_a_file_that_names_its_index(index, other_index, monkeypatch, variable):
    wheels = [publish(index), publish(other_index, NATIVE)]
    monkeypatch.setenv(variable, str(wheels[1].parent) if "LINKS" in variable else other_index.url)
    header = f"-i {index.url}"
    unhashed = ask(None, lock=write_lock(pins={"demo==1.0": []}, header=header), target=LINUX)
    assert "lock-ambiguous-source" in rules(unhashed)
    hashed = ask(None, lock=write_lock(pins={"demo==1.0": wheels}, header=header), target=LINUX)
    assert wheels[1].name in filenames(hashed)


@pytest.mark.parametrize("table", ["pypi", "pypi.corp"])
def test_an_index_in_pdms_settings_is_asked(index, other_index, monkeypatch, table):
    monkeypatch.setenv("PIP_INDEX_URL", other_index.url)
    Path("pdm.toml").write_text(f'[{table}]\nurl = "{index.url}"')
    assert ask(None, lock=pdm_lock(index, publish(index))).verdict == "pass"


def test_with_no_hash_poetry_takes_the_projects_source_and_not_the_locks(index, other_index):
    publish(index)
    theirs = publish(other_index, folder="other", files=HOOK)
    source = f'[package.source]\nurl = "{index.url}"\nreference = "corp"\n[metadata]'
    Path("poetry.lock").write_text(Path(poetry_lock(index)).read_text().replace("[metadata]", source))
    Path("pyproject.toml").write_text(f'[[tool.poetry.source]]\nname = "Corp"\nurl = "{other_index.url}"')
    assert [each.sha256 for each in ask(None, lock="poetry.lock").results] == [sha256_of(theirs)]


def test_a_poetry_source_may_be_a_single_page(index):
    wheel = publish(index)
    page = Path("all.html").resolve()
    page.write_text(f'<a href="{index.root}/files/{wheel.name}">{wheel.name}</a>')
    source = f'[package.source]\nurl = "{page.as_uri()}"\n[metadata]'
    Path("poetry.lock").write_text(Path(poetry_lock(index, wheel)).read_text().replace("[metadata]", source))
    assert filenames(ask(None, lock="poetry.lock")) == [wheel.name]


def test_pipenv_may_give_pip_build_options_and_nothing_else(index):
    wheel = publish(index)
    assert (
        ask(index, lock=pipfile_lock(index, wheel, pip_args=["--config-settings", "a=b"])).verdict == "pass"
    )
    for words in (["other"], ["--no-binary", "demo"], "--find-links=elsewhere"):
        with pytest.raises(UsageError, match="pip_args"):
            ask(index, lock=pipfile_lock(index, wheel, pip_args=words))


@pytest.mark.parametrize(
    ("variable", "cutoff", "count"),
    [
        ("PIP_UPLOADED_PRIOR_TO", "2021-01-01", 2),
        ("UV_EXCLUDE_NEWER", "2021-01-01T00:00:00Z", 2),
        ("UV_EXCLUDE_NEWER", "2023-01-01", 1),
        ("UV_EXCLUDE_NEWER", "7 days", 1),
        ("UV_EXCLUDE_NEWER", "999999999 weeks", 1),
    ],
)
def test_under_a_cutoff_an_installer_takes_the_wheel_that_came_first(
    index, monkeypatch, variable, cutoff, count
):
    wheels = [publish(index, NATIVE, uploaded="2022-01-01T00:00:00Z"), publish(index)]
    monkeypatch.setenv(variable, cutoff)
    report = ask(index, lock=requirements(index, *wheels), target=LINUX)
    assert filenames(report) == [each.name for each in wheels[:count]]

"""`lock-stale` says what the lock's own tool says, and a requirements file must leave nothing to resolve."""

import contextlib
import locale
import shutil
from pathlib import Path

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT

import wheelguard
from tests.kit.index import Index
from tests.kit.run import findings
from tests.kit.venvs import make_venv
from tests.kit.wheels import build_wheel
from tests.locks.reading import read, refusal, releases, write
from tests.locks.shelf import write_lines
from tests.locks.test_real_tools import declare, publish
from tests.locks.tools import run_tool
from wheelguard.errors import UsageError
from wheelguard.locks import read_lock
from wheelguard.model.request import IndexOptions, LockSelection, Request, TargetOptions

ROOT = """
[project]
name = "app"
version = "1"
requires-python = ">=3.10"
dependencies = ["One >=1.0,<3", "two; python_version < '3.12' and platform_system == 'Linux'", "part"]
optional-dependencies = { fast = ["three[x]"], all = ["app[fast]"] }
[dependency-groups]
dev = ["two", { include-group = "docs" }]
docs = ["three==1.0"]
[tool.uv]
no-index = true
find-links = ["wheels"]
constraint-dependencies = ["one<5"]
workspace = { members = ["members/*"], exclude = ["members/apart"] }
sources = { part = { workspace = true } }
"""
MEMBER = '[project]\nname = "{}"\nversion = "1"\ndependencies = ["one"]'
FOR_ONE_PACKAGE = '{ package = { name = "one" }, dependencies = ["two"] }'


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def stale(path):
    return [each.subject for each in read_lock(path, LockSelection()).stale]


@pytest.fixture(scope="module")
def locked_workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    for name in ("one", "two", "three", "four"):
        build_wheel(folder / "wheels", name, "1.0")
    write(folder / "pyproject.toml", ROOT)
    write(folder / "members/part/pyproject.toml", MEMBER.format("part"))
    run_tool("uv", "lock", cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("path", "old", "new", "subjects"),
    [
        (".", '"One >=1.0,<3"', '"one<3.0,>=1"', []),
        (".", "python_version < '3.12'", "python_full_version < '3.12.0'", []),
        (".", 'version = "1"', 'version = "1"\ndescription = "More"', []),
        ("members/apart", "", MEMBER.format("apart"), []),
        (".", '"part"]', '"part", "four"]', ["four"]),
        (".", '"part"]', '"part", "three"]', ["three"]),
        (".", ",<3", ",<2", ["one"]),
        (".", "'Linux'", "'Windows'", ["two"]),
        (".", "three[x]", "three", ["three"]),
        (".", "all = [", 'all = ["one", ', ["one"]),
        (".", '"three==1.0"', '"three==1.0", "four"', ["four"]),
        (".", 'dev = ["two", ', "dev = [", ["two"]),
        (".", 'version = "1"', 'version = "2"', ["app"]),
        (".", ">=3.10", ">=3.11", ["requires-python"]),
        (".", "one<5", "one<4", ["one"]),
        (".", "no-index", 'override-dependencies = ["two>0"]\nno-index', ["two"]),
        (".", "no-index", 'exclude-dependencies = ["two"]\nno-index', ["two"]),
        (".", "no-index", 'resolution = "lowest"\nno-index', ["resolution"]),
        (".", "no-index", 'exclude-newer = "2030-01-01"\nno-index', ["exclude-newer"]),
        (".", "no-index", "environments = [\"os_name == 'posix'\"]\nno-index", ["environments"]),
        (".", "sources = {", 'sources = { two = { path = "wheels/two-1.0-py3-none-any.whl" },', ["two"]),
        (".", "One >=1.0,<3", "one>=0.5,>=1,<3", []),
        (".", '"one<5"', '"one<5", "absent<2"', []),
        (".", "no-index", 'default-groups = ["dev"]\nno-index', []),
        (".", "no-index", 'exclude-newer-package = { absent = "2030-01-01" }\nno-index', []),
        (".", '"part"]', """"part", "four; platform_machine == 'ppc64le'"]""", ["four"]),
        (".", '"part"]', """"part", "three; implementation_name == 'pypy'"]""", ["three"]),
        (".", '"part"]', '"part", "four>=1.*"]', ["four"]),
        (".", "all = [", "empty = [], all = [", ["empty"]),
        (".", ">=3.10", ">=3.10.2", ["requires-python"]),
        (".", ">=3.10", ">=3.10,<4", ["requires-python"]),
        (".", "no-index", 'default-groups = "all"\nno-index', ["default-groups"]),
        (".", "no-index", "package = true\nno-index", ["package"]),
        (".", "no-index", 'dependency-groups.docs.requires-python = ">=3.11"\nno-index', ["docs"]),
        (".", "no-index", 'prerelease-package = { one = "allow" }\nno-index', ["prerelease-package"]),
        (".", "no-index", 'exclude-newer-package = { one = "3 days" }\nno-index', ["exclude-newer-package"]),
        (".", "no-index", f"override-dependencies = [{FOR_ONE_PACKAGE}]\nno-index", ["two"]),
        (".", "no-index", f"exclude-dependencies = [{FOR_ONE_PACKAGE}]\nno-index", ["two"]),
        (".", '"members/apart"', '"members/*"', ["part"]),
        ("members/part", '["one"]', '["one>=1"]\n[tool.poetry]\npackages = []', ["one"]),
        ("members/part", '["one"]', '["one", "four"]', ["four"]),
        ("members/new", "", MEMBER.format("new"), ["new"]),
    ],
)
def test_uv_lock_is_stale_just_when_uv_says_so(locked_workspace, path, old, new, subjects):
    shutil.copytree(locked_workspace, "app")
    file = f"app/{path}/pyproject.toml"
    edit(file, old, new) if old else write(file, new)
    assert stale("app/uv.lock") == subjects
    assert bool(run_tool("uv", "lock", "--check", cwd="app", check=False).returncode) == bool(subjects)


SECOND = 'index = [{ name = "x", url = "SECOND", explicit = true }]\n'
CONFLICT = 'conflicts = [[{{ extra = "a" }}, {{ extra = "{}" }}]]'
BOUND = SECOND + """sources.one = [{ index = "x", marker = "sys_platform == 'linux'" }]"""


@pytest.mark.parametrize(
    ("locked_with", "now", "subjects"),
    [
        ('exclude-newer = "7 days"', 'exclude-newer = "P7D"', []),
        ('exclude-newer = "7 days"', 'exclude-newer = "3 days"', ["exclude-newer"]),
        ('exclude-newer = "2024-01-01"', 'exclude-newer = "2025-01-01"', []),
        ('exclude-newer = "2024-01-01"', 'exclude-newer = "2023-01-01"', ["exclude-newer"]),
        (CONFLICT.format("b"), CONFLICT.format("c"), ["conflicts"]),
        (BOUND, BOUND.replace("linux", "darwin"), ["one", "one"]),
        ("", SECOND + 'sources.one = { index = "x" }\nno-sources-package = ["one"]', []),
        ("", 'index = [{ url = "SECOND" }]', []),
        ("", 'index = [{ url = "SECOND", default = true }]', ["index"]),
        ("", 'pip.index-url = "SECOND"', []),
        ('preview-features = ["lockfile-normalization"]', "", []),
        ("preview = true", "preview = true", []),
    ],
)
def test_uvs_settings_make_a_lock_stale_just_when_uv_says_so(shelf, monkeypatch, locked_with, now, subjects):
    monkeypatch.delenv("UV_NO_CONFIG")

    def declare_with(settings):
        text = f"""
            [project]
            name = "app"
            version = "1"
            requires-python = ">=3.10"
            dependencies = ["one[x]>=0.5", "one[y]>=1"]
            optional-dependencies = {{ a = [], b = [], c = [] }}
            [tool.uv]
            index-url = "{shelf.index.url}"
            constraint-dependencies = ["one<9"]
            {settings}"""
        write("pyproject.toml", text.replace("SECOND", second.url))

    with Index() as second:
        second.add(shelf.wheel("one"))
        declare_with(locked_with)
        run_tool("uv", "lock")
        declare_with(now)
        assert stale("uv.lock") == subjects
        assert ("satisfies workspace" in run_tool("uv", "lock", "-v").stderr) != bool(subjects)


def test_an_index_of_the_machine_makes_uv_lock_again_and_a_mirror_of_pypi_is_a_warning(shelf, monkeypatch):
    shelf.wheel("one")
    write("pyproject.toml", MEMBER.format("app"))
    run_tool("uv", "lock", "--default-index", shelf.index.url)
    assert stale("uv.lock") == []
    monkeypatch.setenv("UV_DEFAULT_INDEX", "https://mirror.invalid/simple")
    assert [each.is_harmless for each in read_lock("uv.lock", LockSelection()).stale] == [False]
    edit("uv.lock", shelf.index.url, PYPI_SIMPLE_ENDPOINT)
    assert [each.is_harmless for each in read_lock("uv.lock", LockSelection()).stale] == [True]
    monkeypatch.setenv("UV_FROZEN", "1")
    assert stale("uv.lock") == []


def test_a_members_own_lock_is_not_the_one_that_uv_reads(shelf):
    write("libs/deep/part/pyproject.toml", '[project]\nname = "part"\nversion = "1"')
    run_tool("uv", "lock", "--offline", cwd="libs/deep/part")
    write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["other"]')
    assert stale("libs/deep/part/uv.lock") == []
    edit("pyproject.toml", "other", "libs/**/part")
    assert stale("libs/deep/part/uv.lock") == ["workspace"]
    edit("pyproject.toml", "]", "")
    assert stale("libs/deep/part/uv.lock") == []


@pytest.mark.parametrize(
    "setting", ["conflicts = [[5]]", "environments = 5", "dependency-metadata = [{ requires-dist = 5 }]"]
)
def test_a_setting_of_the_wrong_shape_is_no_crash(locked_workspace, setting):
    shutil.copytree(locked_workspace, "app")
    edit("app/pyproject.toml", "no-index", f"{setting}\nno-index")
    with contextlib.suppress(UsageError):
        assert stale("app/uv.lock") == [setting.partition(" ")[0]]


@pytest.mark.parametrize("settings", ["", "resolution.lock_inputs = true"])
def test_a_pdm_workspace_is_held_against_each_member(shelf, settings):
    shelf.wheel("one")
    source = f'source = [{{ name = "pypi", url = "{shelf.index.url}", verify_ssl = false }}]'
    python = '\nrequires-python = ">=3.11"\n'
    table = f'[tool.pdm]\n{source}\nworkspace.members = ["members/*"]\n{settings}'
    write("pyproject.toml", MEMBER.format("app") + python + table)
    write("members/part/pyproject.toml", MEMBER.format("part") + python)
    run_tool("pdm", "lock")
    assert stale("pdm.lock") == []
    for path, old, new, subject in (
        ("members/part/pyproject.toml", '"one"', '"one", "fresh"', "fresh"),
        ("pyproject.toml", '"one"', '"one[more]"', "pyproject.toml"),
        ("pyproject.toml", "/simple", "/other", "pyproject.toml"),
    ):
        edit(path, old, new)
        assert subject in stale("pdm.lock"), new
        edit(path, new, old)


def test_pipenv_installs_what_a_pipfile_requires_for_builds():
    write("Pipfile.lock", '{"_meta": {}, "default": {}}')
    write("Pipfile", '[build-system]\nrequires = ["helper"]')
    assert stale("Pipfile.lock") == ["build-system"]


@pytest.mark.parametrize(
    ("variable", "content", "unhashed", "hashed"),
    [
        ("UV_CONFIG_FILE", 'override-dependencies = ["demo>=1"]', ["error"], ["warning"]),
        ("UV_CONFIG_FILE", 'override-dependencies = ["demo==1", "other", "demo; os_name == \'x\'"]', [], []),
        (
            "UV_CONFIG_FILE",
            'dependency-metadata = [{name="demo", requires-dist=["x"]}]',
            ["error"],
            ["warning"],
        ),
        ("UV_OVERRIDE", "demo==2.0", ["error"], ["warning"]),
        ("PIP_REQUIREMENT", "other", ["error"], ["error"]),
        ("PIP_CONSTRAINT", "demo<2\nother @ https://files.invalid/other.zip", [], []),
        ("PIP_CONSTRAINT", "demo @ https://files.invalid/demo-1.0-py3-none-any.whl", ["error"], []),
        ("UV_CONSTRAINT", "-i https://index.invalid/simple", ["error"], []),
    ],
)
def test_a_setting_that_overrules_a_requirements_file(
    shelf, monkeypatch, variable, content, unhashed, hashed
):
    monkeypatch.setenv(variable, write("setting.toml", content))
    for line, levels in ((shelf.pin("demo"), hashed), ("demo==1.0", unhashed)):
        assert [each.level for each in findings(shelf.verify([line]), "lock-stale")] == levels


def test_uvs_variables_count_and_a_copy_of_the_lock_stands_for_no_project(locked_workspace, monkeypatch):
    shutil.copytree(locked_workspace, "app")
    monkeypatch.setenv("UV_RESOLUTION", "lowest")
    assert stale("app/uv.lock") == ["resolution"]
    assert stale(shutil.copy("app/uv.lock", "app/old.lock")) == []


@pytest.mark.parametrize(
    ("tool", "lock", "project", "old", "new", "level_otherwise"),
    [
        (
            "poetry",
            "poetry.lock",
            "pyproject.toml",
            'dependencies = ["',
            'dependencies = ["fresh", "',
            "warning",
        ),
        ("pdm", "pdm.lock", "pyproject.toml", 'dependencies = ["', 'dependencies = ["fresh", "', "error"),
        ("pipenv", "Pipfile.lock", "Pipfile", "[packages]", '[packages]\nfresh = "*"', "error"),
    ],
)
def test_a_lock_that_keeps_a_digest_of_its_project(shelf, tool, lock, project, old, new, level_otherwise):
    publish(shelf)
    declare(shelf.index.url, "1.0")
    run_tool(tool, "lock", env={"PIP_INDEX_URL": shelf.index.url})
    assert shelf.verify(locks=(lock,)).verdict == "pass"
    assert stale(lock) == []
    edit(project, old, new)
    report = shelf.verify(locks=(lock,))
    [finding] = findings(report, "lock-stale")
    assert (report.verdict, finding.subject, finding.evidence.path) == ("fail", "fresh", project)
    assert f"`{tool} lock" in finding.advice
    edit(project, "fresh", "tester")
    assert [each.level for each in findings(shelf.verify(locks=(lock,)), "lock-stale")] == [level_otherwise]


@pytest.mark.parametrize("tool", ["poetry", "pdm"])
def test_a_projects_first_dependency_group_is_seen(shelf, tool):
    project = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    write("pyproject.toml", project)
    run_tool(tool, "lock", env={"PIP_INDEX_URL": shelf.index.url})
    assert stale(f"{tool}.lock") == []
    write("pyproject.toml", project + '[dependency-groups]\ndev = ["fresh"]\n')
    assert stale(f"{tool}.lock") == ["fresh" if tool == "poetry" else "pyproject.toml"]


def test_a_project_that_a_requirements_file_installs_must_be_locked_too(shelf):
    write(
        "pyproject.toml",
        '[project]\nname = "app"\ndependencies = ["demo>=1"]\noptional-dependencies.x = ["b"]',
    )
    demo = shelf.pin("demo")
    assert shelf.verify([demo, "-e ."]).verdict == "pass"
    assert [each.subject for each in findings(shelf.verify([demo, "-e .[x]"]), "lock-stale")] == ["b"]


@pytest.mark.parametrize("lines", [["demo==1.0"], ["demo[x]==1.0", "lib==2.0"], ["demo==1.0", "lib==1.0"]])
def test_without_hashes_what_is_left_to_resolve_makes_the_run_incomplete(shelf, lines):
    shelf.wheel("demo", requires=["lib>=2", "more; extra == 'x'"])
    shelf.wheel("lib", "1.0")
    shelf.wheel("lib", "2.0")
    assert shelf.verify(["demo==1.0", "lib==2.0"]).verdict == "pass"
    report = shelf.verify(lines)
    assert report.verdict == "incomplete"
    assert "`uv pip compile --generate-hashes requirements.txt" in report.problems[0]
    request = Request(locks="requirements.txt", index=IndexOptions(index_url=shelf.index.url))
    assert wheelguard.fetch(request, "house").verdict == "pass"


def test_with_hashes_an_absent_package_is_one_warning(shelf):
    report = shelf.verify([shelf.pin(name, requires=["lib"]) for name in ("one", "two")])
    [finding] = findings(report, "lock-incomplete")
    assert (report.verdict, finding.message) == (
        "pass",
        "one 1.0, two 1.0 require lib, which the lock lacks.",
    )


def test_install_warns_of_what_it_does_not_bring_and_leaves_out_what_is_in_doubt(shelf):
    venv = make_venv(Path("venv").resolve())
    shelf.wheel("demo", requires=["lib"])
    options = {"index": IndexOptions(index_url=shelf.index.url), "target": TargetOptions(python=venv.python)}
    report = wheelguard.install(Request(targets="demo==1.0", **options))
    assert [each.subject for each in findings(report, "lock-incomplete", "warning")] == ["lib"]
    odd = "python_version == 'x'"
    write_lines("r.txt", [shelf.pin("lib"), shelf.pin("lib", "2.0", odd), shelf.pin("odd", marker=odd)])
    report = wheelguard.install(Request(locks="r.txt", **options))
    assert (report.verdict, len(report.results)) == ("pass", 3)
    assert sorted(each.stem for each in venv.site.glob("*.dist-info")) == ["demo-1.0", "lib-1.0"]
    wheelguard.fetch(Request(locks="r.txt", **options), "house")
    assert sorted(each.name[:7] for each in Path("house").glob("*.whl")) == ["lib-1.0", "odd-1.0"]


def test_a_new_requirement_that_the_old_lock_pins_for_another_platform_is_a_note(shelf):
    win = shelf.pin("win", marker="os_name == 'never'")
    new = shelf.pin("demo", "2.0", requires=["win; os_name == 'never'"])
    report = shelf.verify([new, win], [shelf.pin("demo"), win])
    assert [each.level for each in findings(report, "dependency-added")] == ["note"]


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ("# coding: shift_jis\n# 表", "shift_jis"),
        ("#!\n# vim: set fileencoding=gbk\n# 中", "gbk"),
        ("#\n# coding: ascii\n# é", "utf-8-sig"),
        ("# café…", "cp1252"),
    ],
)
def test_a_file_that_pip_decodes_gives_the_same_pins(head, encoding):
    assert releases(read(f"{head}\ndemo==1.0\n".encode(encoding))) == ["demo 1.0"]


def test_a_requirement_in_an_unknown_encoding_is_refused(monkeypatch):
    monkeypatch.setattr(locale, "getencoding", lambda: "utf-8")
    assert "line 2: it is not valid UTF-8" in refusal("demo==1.0\n./café".encode("cp1252"))

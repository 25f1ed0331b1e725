"""The same pins give the same wheels and verdict in every format, each written by its own tool."""

import json
import sys
from dataclasses import dataclass

import pytest
from packaging.requirements import Requirement

from tests.kit.run import findings
from tests.kit.wheels import sha256_of
from tests.locks.reading import LINUX, WINDOWS, write
from tests.locks.tools import run_tool
from wheelguard.locks import read_lock
from wheelguard.model.request import IndexOptions, LockSelection

PYTHON = "{}.{}".format(*sys.version_info)


@dataclass
class Writer:
    lock: str
    commands: list
    # How to ask wheelguard for the `dev` group, and for none. A flat export has no groups.
    with_dev: dict | None = None
    without_dev: dict | None = None


BY_DEFAULT = {"with_dev": {}, "without_dev": {"no_groups": ("dev",)}}
WRITERS = {
    "uv pip compile": Writer(
        "r.txt", ["uv pip compile --universal --generate-hashes --emit-index-url r.in -o r.txt"]
    ),
    "pip-compile": Writer("r.txt", ["pip-compile --generate-hashes r.in -o r.txt"]),
    "uv export": Writer("pylock.toml", ["uv export --no-dev -o pylock.toml"]),
    "pip lock": Writer("pylock.toml", ["pip lock -r r.in"]),
    "uv lock": Writer("uv.lock", ["uv lock"], **BY_DEFAULT),
    "poetry lock": Writer("poetry.lock", ["poetry lock"], **BY_DEFAULT),
    "pdm lock": Writer("pdm.lock", ["pdm lock"], **BY_DEFAULT),
    "pdm export": Writer(
        "pylock.toml", ["pdm lock", "pdm export -f pylock -o pylock.toml"], {"groups": ("dev",)}, {}
    ),
    "pipenv lock": Writer("Pipfile.lock", ["pipenv lock"], {"groups": ("dev",)}, {}),
}


def declare(url, version):
    """The same project, for every tool."""
    write("r.in", f"--index-url {url}\ndemo[fast]=={version}")
    project = f"""
        [project]
        name = "app"
        version = "1"
        requires-python = ">={PYTHON}"
        dependencies = ["demo[fast]=={version}"]
        [dependency-groups]
        dev = ["tester"]
        [[tool.uv.index]]
        url = "{url}"
        default = true
        [[tool.poetry.source]]
        name = "main"
        url = "{url}"
        [[tool.pdm.source]]
        name = "pypi"
        url = "{url}"
        verify_ssl = false
    """
    write("pyproject.toml", project)
    pipfile = f"""
        [[source]]
        name = "main"
        url = "{url}"
        verify_ssl = false
        [packages]
        demo = {{ version = "=={version}", extras = ["fast"] }}
        [dev-packages]
        tester = "*"
    """
    write("Pipfile", pipfile)


def publish(shelf):
    always = ["speedup; extra == 'fast'", "unused; extra == 'other'", "winonly; sys_platform == 'win32'"]
    metadata = "Provides-Extra: fast\nProvides-Extra: other"
    for version, requirement in (("1.0", "gone"), ("2.0", "Brand.New")):
        shelf.wheel("demo", version, requires=[*always, requirement], metadata=metadata)
    for name in ("gone", "brand_new", "unused", "winonly", "tester"):
        shelf.wheel(name)
    for tag in ("py3-none-any", "py3-none-win_amd64", f"py{PYTHON.replace('.', '')}-none-any"):
        best = shelf.wheel("speedup", tag=tag)
    return best


@pytest.mark.parametrize("name", WRITERS)
def test_every_tools_lock_gives_the_same_wheels_and_verdict(shelf, name):
    writer, speedup = WRITERS[name], publish(shelf)
    declare(shelf.index.url, "2.0")
    for command in writer.commands:
        run_tool(*command.split(), env={"PIPENV_PYTHON": sys.executable})
    old = [f"-i {shelf.index.url}", "demo==1.0", "gone==1.0", "speedup==1.0"]

    def verify(selection, **request):
        # No index is named: the lock has to say where its files are.
        options = IndexOptions(index_url=shelf.index.url if name == "pip lock" else None)
        return shelf.verify(
            locks=(writer.lock,), selection=LockSelection(**selection or {}), index=options, **request
        )

    alone = verify(writer.without_dev)
    expected = [
        shelf.folder / "brand_new-1.0-py3-none-any.whl",
        shelf.folder / "demo-2.0-py3-none-any.whl",
        speedup,
    ]
    assert [(each.filename, each.sha256) for each in alone.results] == [
        (w.name, sha256_of(w)) for w in expected
    ]
    assert (alone.verdict, findings(alone)) == ("pass", [])
    with open(writer.lock, encoding="utf-8") as file:
        lines = file.read().splitlines()
    for result in alone.results:
        assert result.trust == ("lock-hash",)
        assert result.name[:4] in lines[result.location.line - 1].lower()

    upgrade = verify(writer.without_dev, old=old)
    assert [(each.name, each.change, "demo" in each.required_by) for each in upgrade.lock_changes] == [
        ("brand-new", "added", True),
        ("demo", "upgraded", False),
        ("gone", "removed", True),
    ]
    assert [(each.rule, each.subject) for each in findings(upgrade, level="error")] == [
        ("lock-package-added", "brand-new"),
        ("dependency-added", "brand-new"),
    ]
    if writer.with_dev is not None:
        assert "tester" in [each.name for each in verify(writer.with_dev).results]
        assert "tester" in [each.name for each in alone.not_checked]


@pytest.mark.parametrize(
    ("flags", "selection"),
    [
        ("", {}),
        ("--extra cpu", {"extras": ("cpu",)}),
        ("--extra gpu --no-group dev", {"extras": ("GPU",), "no_groups": ("dev",)}),
        ("--extra all --all-groups", {"extras": ("all",), "all_groups": True}),
    ],
)
def test_a_uv_workspace_with_forks_and_conflicts_selects_what_uv_selects(shelf, flags, selection):
    for name in ("core", "fork"):
        shelf.wheel(name, "1.0", requires=[f"{name}-helper"])
        shelf.wheel(name, "2.0")
    shelf.wheel("framework", requires=["core", "winonly; os_name == 'nt'"])
    for name in ("core-helper", "fork-helper", "winonly", "tester", "manual", "for-member"):
        shelf.wheel(name)
    forks = ["fork<2; os_name == 'nt'", "fork>=2; os_name != 'nt'", "framework"]
    project = f"""
        [project]
        name = "app"
        version = "1"
        requires-python = ">=3.11"
        dependencies = {json.dumps(forks)}
        optional-dependencies = {{ cpu = ["core==1.0"], gpu = ["core==2.0"], all = ["app[cpu]"] }}
        [dependency-groups]
        dev = ["tester"]
        docs = ["manual"]
        [tool.uv]
        conflicts = [[{{ extra = "cpu" }}, {{ extra = "gpu" }}], [{{ extra = "all" }}, {{ extra = "gpu" }}]]
        workspace.members = ["member"]
        index = [{{ url = "{shelf.index.url}", default = true }}]
    """
    write("pyproject.toml", project)
    write("member/pyproject.toml", '[project]\nname = "member"\nversion = "1"\ndependencies = ["for-member"]')
    export = f"export --all-packages --no-emit-workspace --no-hashes --no-annotate --no-header {flags}"
    exported = list(map(Requirement, run_tool("uv", *export.split()).stdout.splitlines()))
    for environment in (LINUX, WINDOWS, None):
        pins = read_lock("uv.lock", LockSelection(**selection), None, environment).pins
        assert {f"{pin.name}=={pin.version}" for pin in pins} == {
            f"{each.name}{each.specifier}"
            for each in exported
            if not (each.marker and environment) or each.marker.evaluate(environment)
        }
    everything = read_lock("uv.lock", LockSelection(all_extras=True), None, LINUX).pins
    assert [pin.version for pin in everything if pin.name == "core"] == ["1.0", "2.0"]


def test_poetrys_extras_and_optional_groups(shelf):
    for name in ("demo", "speedup", "manual"):
        shelf.wheel(name)
    project = f"""
        [project]
        name = "app"
        version = "1"
        requires-python = ">=3.11"
        dependencies = ["demo"]
        optional-dependencies.Fast_Path = ["speedup"]
        [tool.poetry]
        source = [{{ name = "main", url = "{shelf.index.url}" }}]
        group.docs = {{ optional = true, dependencies = {{ manual = "*", speedup = "*" }} }}
    """
    write("pyproject.toml", project)
    run_tool("poetry", "lock")

    def names(**selection):
        return [pin.name for pin in read_lock("poetry.lock", LockSelection(**selection), None, LINUX).pins]

    assert names() == ["demo"]
    assert names(extras=("fast-path",)) == ["demo", "speedup"]
    assert names(groups=("docs",), no_groups=("main",)) == ["manual", "speedup"]

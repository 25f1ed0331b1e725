"""A project with a repository, and wheels that were or were not built from it."""

from pathlib import Path

from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel
from tests.locks.repository import commit_files, git

INIT, CORE = "demo/__init__.py", "demo/core.py"
OLD = {INIT: "from demo import core\n", CORE: "def add(a, b):\n    return a + b\n"}
NEW = OLD | {CORE: "def add(a, b):\n    return b + a\n"}
LAUNCH = "def refresh():\n    import subprocess\n    subprocess.run(['inert.invalid'])\n"
LAUNCHING = NEW | {CORE: NEW[CORE] + LAUNCH}


def release(files, tag=None, folder="origin"):
    """Commits the files below `src`. Returns the commit's id."""
    _, commit = commit_files(folder, {f"src/{path}": content for path, content in files.items()})
    if tag:
        git("tag", "--annotate", "--message=release", tag, cwd=folder)
    return commit


def tagged(old=OLD, new=NEW):
    return release(old, "v1.0"), release(new, "v1.1")


def pull_request(files, folder="origin"):
    git("checkout", "--quiet", "--detach", cwd=folder)
    git("update-ref", "refs/pull/1/head", release(files, folder=folder), cwd=folder)
    git("checkout", "--quiet", "main", cwd=folder)


def upgrade(new=NEW, old=OLD, place="origin", names=(None, None), **request):
    """The report on 1.1 against 1.0. `names` are the repositories that the two name."""
    before, after = (f"Project-URL: Source, {each}" if each else "" for each in names)
    wheel = build_wheel("new", version="1.1", files=new, metadata=after)
    baseline = old and build_wheel("old", files=old, metadata=before)
    return check(wheel, baseline=baseline, repositories=(str(place),) if place else (), **request)


def found(report):
    """The level and subject of each finding of the family. The check must have run."""
    (result,) = report.results
    assert result.checks["repository"].status == "ran", result.checks["repository"]
    return {(each.level, each.subject) for each in findings(report, "repository-")}


def why_unchecked(report):
    (result,) = report.results
    assert "repository" in result.unfinished
    assert result.repository is None
    assert not findings(report, "repository-")
    return result.checks["repository"].detail


def files_below(folder):
    return [each for each in Path(folder).rglob("*") if each.is_file()]

"""Every format gives the commit and the range."""

import pytest

from tests.kit.run import in_process, wheelguard
from tests.kit.wheels import build_wheel
from tests.locks.repository import git
from tests.repository.projects import CORE, LAUNCHING, NEW, OLD, release
from wheelguard.report.formats import FORMATS

SUBJECT = "Swap <script>them</script> \x1b[2J ```"


@pytest.fixture
def upgrade():
    release(OLD, "v1.0")
    release(NEW)
    git("commit", "--quiet", "--amend", f"--message={SUBJECT}", cwd="origin")
    git("tag", "v1.1", cwd="origin")
    old, new = build_wheel("old", files=OLD), build_wheel("new", version="1.1", files=LAUNCHING)
    return "diff", old, new, "--repository", "origin"


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"json"}))
def test_a_format_gives_the_commit_and_the_range(upgrade, format):
    run = in_process(*upgrade, "--format", format)
    assert run.exit_code == 1
    assert git("rev-parse", "HEAD", cwd="origin")[:12] in run.stdout
    assert "v1.0..v1.1" in run.stdout
    assert ("Swap" in run.stdout) == (format in ("text", "markdown", "html"))
    assert "\x1b" not in run.stdout
    assert format != "html" or "<script>them" not in run.stdout


def test_the_json_key_and_the_next_command(upgrade):
    report = wheelguard(*upgrade, "--format", "json").json
    match = report["results"][0]["repository"]
    assert match["url"].endswith("origin")
    assert (match["commit"], match["tag"]) == (git("rev-parse", "HEAD", cwd="origin"), "v1.1")
    assert (match["unmatched"], match["range"]["since_tag"]) == ([CORE], "v1.0")
    assert "--repository origin" in report["next_command"]
    assert in_process(*upgrade[:3], "--format", "json").json["results"][0]["repository"] is None

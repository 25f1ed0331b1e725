"""The manual's console sessions run as written, on real wheels, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit.index import Index, isolate_installer_settings
from tests.kit.real import ROOT, manifest, real_file

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
END = "::exit "


def steps(page):
    """Each command of the page's `console` blocks, with the lines that it is shown to print."""
    sessions = re.findall(r"(?s)```console\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))
    parts = re.split(r"(?m)^\$ ", "".join(sessions))[1:]
    return [(command, shown) for command, *shown in map(str.splitlines, parts)]


def as_pattern(shown):
    """`...` stands for any lines, or for the rest of one."""
    lines = (re.escape(line.removesuffix("...")) + ".*" * line.endswith("...") + "\n" for line in shown)
    return "".join(r"(?:.*\n)*?" if line == ".*\n" else line for line in lines)


@pytest.fixture
def shell(monkeypatch):
    isolate_installer_settings(monkeypatch)
    with Index() as index:
        for row in manifest("manual.tsv"):
            index.add(real_file(row["filename"]))
        yield os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PIP_INDEX_URL": index.url,
            "UV_DEFAULT_INDEX": index.url,
            "UV_CACHE_DIR": str(Path("uv-cache").absolute()),
            "UV_PYTHON": sys.executable,
            "GIT_CONFIG_GLOBAL": os.devnull,
            **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
        }


@pytest.mark.parametrize("page", ["README.md", "docs/guide-pipeline.md", "docs/guide-review.md"])
def test_a_session_prints_what_is_shown(page, shell):
    session = steps(page)
    assert session
    script = "".join(f'{{ {command}\n}} 2>&1; echo "{END}$?"\n' for command, _ in session)
    output = subprocess.run(["bash", "-c", script], env=shell, capture_output=True, encoding="utf-8").stdout
    ran = re.findall(rf"(?s)(.*?){END}(\d+)\n", output)
    for (command, shown), (printed, status) in zip(session, ran, strict=True):
        assert re.fullmatch(as_pattern(shown), printed), f"$ {command}\n{printed}"
        assert int(status) == any(line.startswith("FAIL") for line in shown), f"$ {command}\n{printed}"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    paths = (page.relative_to(ROOT).as_posix() for page in PAGES if page.name != "README.md")
    assert [path for path in paths if f"({path})" not in readme] == []

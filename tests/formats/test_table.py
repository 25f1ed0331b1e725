"""The table of formats: what a row gives, and what it leaves unloaded."""

import subprocess
import sys

import pytest

from tests.kit.wheels import build_wheel
from wheelguard import Request
from wheelguard.report.formats import FORMATS, request_for

MODULES = {name: format.module().__name__ for name, format in FORMATS.items()}
WITH_A_TOY = """
import types, wheelguard.cli
from wheelguard.report.formats import FORMATS, Format
toy = types.SimpleNamespace(render=lambda report: f"{report.verdict} {bool(report.attachments[0].review)}")
FORMATS["toy"] = Format(lambda: toy, needs_review=True)
wheelguard.cli.main()
"""


def python(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)


def test_one_row_adds_a_format(tmp_path):
    wheel, file = build_wheel(tmp_path), tmp_path / "toy"
    assert python(WITH_A_TOY, "verify", wheel, "--format=toy", f"--output=toy={file}") == "pass True"
    assert file.read_text() == "pass True"
    assert "toy," in python(WITH_A_TOY, "verify", "--help")


def test_a_request_gains_only_what_its_formats_need():
    assert request_for(Request(), ["text", "json"]) == Request()
    assert request_for(Request(), ["text", "html"]) == Request(review=True)
    assert request_for(Request(review=True), ["patch"]) == Request(review=True, patch=True)


@pytest.mark.parametrize(
    ("option", "used"), [("--help", []), ("--format=text", ["text"]), ("--format=json", ["json"])]
)
def test_only_the_format_in_use_is_imported(tmp_path, option, used):
    script = "import sys, wheelguard.cli\ntry: wheelguard.cli.main()\nfinally: print(*sys.modules)"
    loaded = python(script, "verify", build_wheel(tmp_path), option).split()
    assert "wheelguard.report.formats" in loaded
    assert [name for name, module in MODULES.items() if module in loaded] == used
    assert not {"wheelguard.compare.review", "wheelguard.report.diff_text", "sigstore"} & set(loaded)

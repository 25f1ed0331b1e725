import io
import json
import os
import pty
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest

from tests.kit.real import ROOT
from tests.kit.run import COMMAND, wheelguard
from tests.kit.wheels import build_wheel, save_wheel, wheel_entries
from tests.kit.zips import Entry, pack


def sdist():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("demo-1.0/PKG-INFO"))
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pack(wheel_entries())[:-40], "truncated"),
        (b"", "empty"),
        (sdist(), "sdist"),
        (pack([Entry("demo-1.0/PKG-INFO")]), "sdist"),
        (b"\n<!DOCTYPE html><title>404</title>", "HTML"),
        (b"version https://git-lfs.invalid/spec/v1\n", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_wheel_fails_and_names_the_cause(data, cause):
    run = wheelguard("verify", save_wheel(".", data))
    assert run.exit_code == 1
    assert cause in run.stdout


@pytest.mark.parametrize(
    ("arguments", "exit_code", "cause"),
    [
        (["empty"], 3, "empty"),
        (["missing"], 2, "missing"),
        ([], 2, "Nothing was named"),
        ([".", "--baseline", "gone.whl"], 2, "gone.whl"),
        ([".", "--baseline", ""], 2, "--baseline is empty"),
        ([".", "--policy", "stict"], 2, "`strict`"),
        ([".", "--policy", "empty"], 2, "directory"),
        ([".", "--output", "report.json"], 2, "FORMAT=FILE"),
        ([".", "--output", "jsn=a"], 2, "`json`"),
        ([".", "--output", "json=nowhere/a"], 2, "does not exist"),
        ([".", "--output", "json=a", "--output", "text=./a"], 2, "twice"),
        ([".", "--format", "patch"], 2, "wheelguard diff"),
        ([".", "--jobs", "0"], 2, "--jobs"),
    ],
)
def test_a_wrong_request(arguments, exit_code, cause):
    Path("empty").mkdir()
    build_wheel(".")
    run = wheelguard("verify", *arguments)
    assert run.exit_code == exit_code
    assert cause in run.output


def test_a_pass_says_what_was_checked_what_was_skipped_and_what_it_rests_on():
    run = wheelguard("verify", build_wheel("."))
    assert (run.exit_code, run.stderr) == (0, "")
    assert run.stdout.splitlines()[0] == "PASS  demo 1.0: no findings; no baseline"
    for part in ("3 hashes recomputed", "provenance: no attestation found", "RECORD alone"):
        assert part in run.stdout


def test_a_finding_gives_its_rule_its_line_and_the_next_step():
    run = wheelguard(
        "verify", build_wheel(".", version="2", requires=["pip"]), "--baseline", build_wheel(".")
    )
    assert run.exit_code == 1
    for part in ("dependency-added  pip", "METADATA:4  Requires-Dist: pip", "To accept: wheelguard approve"):
        assert part in run.stdout


def test_a_thousand_findings_are_one_group_in_text_and_all_there_in_json():
    wheel = save_wheel(
        ".", pack([*wheel_entries(), *(Entry(f"demo/{number}.txt") for number in range(1000))])
    )
    run = wheelguard("verify", wheel, "--output", "json=report.json")
    assert "record-unlisted-file  1,000 findings" in run.stdout
    assert len(run.stdout.splitlines()) < 25
    report = json.loads(Path("report.json").read_text())
    assert len(report["results"][0]["findings"]) == 1000
    jsonschema.validate(report, json.loads((ROOT / "docs" / "report.schema.json").read_text()))


@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize(
    "name",
    [
        "\x1b]0;title\x07\x1b[2J\x9b",
        "a/[/x].py [red]",
        "::error::a",
        "a\n::add-mask::b",
        "##[error]a",
        "\u202ea",
        b"\xff",
    ],
)
def test_names_stay_inert(name, format):
    run = wheelguard("verify", save_wheel(".", pack([*wheel_entries(), Entry(name)])), "--format", format)
    assert run.exit_code == 1
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in run.stdout.split("\n"))
    assert "##[" not in run.stdout
    if format == "json" and isinstance(name, str):
        assert name in [finding["subject"] for finding in run.findings()]


def test_an_ascii_terminal_is_no_obstacle():
    arguments = ["verify", build_wheel(".", version="2"), "--baseline", build_wheel(".")]
    assert wheelguard(*arguments, env={"PYTHONIOENCODING": "ascii"}).stdout.startswith("PASS  demo 1.0 ")


@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal_only(variables, is_coloured):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    subprocess.run([*COMMAND, "verify", build_wheel(".")], stdout=theirs, env=environment, check=True)
    assert (b"\x1b[" in os.read(ours, 4096)) == is_coloured
    for descriptor in (ours, theirs):
        os.close(descriptor)


def test_local_wheels_import_nothing_heavy():
    arguments = ["verify", build_wheel(".", version="2"), "--baseline", build_wheel(".")]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "msgspec" in imported) == (0, True)
    assert not imported & {"sigstore", "cryptography", "requests", "socket", "ssl", "jinja2", "distributed"}

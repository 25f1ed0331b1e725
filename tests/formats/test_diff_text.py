import subprocess

import pytest

from tests.formats.samples import UPGRADES, hostile_pair, lock_report, real_pair, real_report, reviewed
from tests.kit.run import wheelguard
from tests.kit.wheels import build_wheel, repack
from tests.review.pairs import program
from wheelguard.report import diff_text
from wheelguard.report.diff_text import command_lines
from wheelguard.report.style import Painter

FACTS = {
    "april": [
        "Requires no change",
        "python: 20 modified",
        "runpod-ray.yml.j2",
        "7 .html files in sky/dashboard/out/: the same after MqmRhu1oPMgLy6v25hibm → WO8lTFPfj-lO3_gDGEiN8",
    ],
    "august": [
        "added to the default set: pip, setuptools",
        "removed from the default set: aiosqlite",
        "loosened in the default set: filelock>=3.15.0 → filelock>=3.6.0",
        "removed from extras azure, oci: ray",
        "lines are reordered in extra all",
        "extra all loses 17 duplicates",
        "python: 23 modified",
        "16 .html files in sky/dashboard/out/: the same after",
    ],
    "october": [
        "no project is added or removed",
        "184 pairs: aiohttp, aiosqlite, anyio, casbin, greenlet, passlib, pyjwt, sqlalchemy_adapter",
        "44 pairs: grpcio>=1.63.0, protobuf",
        "(still required: aiosqlite)",
        "python: 15 modified, 1 added",
        "sky/utils/auth_utils.py",
        "webpack-3c431f6c9086e487.js +1 -1 renamed and changed, from webpack-66f23594d38c7f16.js",
        "16 .html files in sky/dashboard/out/: the same after",
    ],
    "torchx": [
        "removed from the default set: importlib-metadata, pyre-extensions (stays under extra dev)",
        "added to extra dev: typing-extensions",
        "torchx/distributed/__init__.py:22",
        "torchx/pipelines/kfp/adapter.py:29",
        "python: 16 modified",
    ],
}


def assert_one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 120


def unwrapped(text):
    return " ".join(text.split())


@pytest.mark.parametrize("name", UPGRADES)
def test_a_real_upgrade_is_one_screen_with_every_fact(name):
    run = wheelguard("diff", *real_pair(name))
    assert run.exit_code == (name == "august")
    assert_one_screen(run.stdout)
    moved = [] if name == "torchx" else ["2 .js files in", "moved, with the same bytes"]
    assert [fact for fact in FACTS[name] + moved if fact not in unwrapped(run.stdout)] == []
    assert "not listed" not in run.stdout


def folded_paths(report):
    return {change.path for change in report.results[0].changes.files if change.folded}


def test_a_script_tag_unfolds_that_page_alone(tmp_path):
    old, new = real_pair("october")
    page, tag = "sky/dashboard/out/jobs.html", b'<script src="//x.invalid/a.js"></script>'
    report = reviewed(
        old, repack(new, tmp_path, {page: lambda data: data.replace(b"</head>", tag + b"</head>")})
    )
    assert folded_paths(real_report("october")) - folded_paths(report) == {page}
    assert not any("webpack" in path for path in folded_paths(report))
    assert "x.invalid/a.js" in diff_text.render_diff(report, paths=("jobs.html",))


def test_folding_never_affects_a_rule(tmp_path):
    old = build_wheel(tmp_path, files={"demo/a/m.py": program("m")})
    new = build_wheel(tmp_path, version="1.1", files={"demo/secret/m.py": program("m")})
    report = reviewed(old, new, policy='[files]\ndeny = ["demo/secret/**"]')
    assert "demo/secret/m.py" in folded_paths(report)
    assert report.verdict == "fail"


@pytest.fixture
def report(tmp_path):
    old = {
        "demo/__init__.py": "a = 1\n",
        "demo/v.py": 'v = "1.0"\n',
        "demo/[id].txt": "x\n",
        "demo/l.png": "\0",
    }
    new = {"demo/__init__.py": "import os\nos.system('true')\n", "demo/v.py": 'v = "1.1"\n'}
    new |= {"demo/[id].txt": "y\n", "demo/l.png": "\0\0"}
    options = {
        "entry_points": "[console_scripts]\nt = demo:m\n",
        "metadata": "License: MIT",
        "requires": ["a"],
    }
    return reviewed(
        build_wheel(tmp_path, files=old), build_wheel(tmp_path, version="1.1", files=new, **options)
    )


def test_the_order_is_verdict_code_dependencies_metadata_files(report):
    text = diff_text.render_diff(report)
    marks = [
        "FAIL",
        "code-",
        "dependency-added",
        "=== demo/__init__.py:2",
        "Requires added",
        "adds t = demo:m",
    ]
    places = [text.index(mark) for mark in (*marks, "License: adds MIT", "python: 1 modified", "Folded")]
    assert places == sorted(places)
    assert "@@" not in text


def test_hunks_show_findings_at_their_lines_and_leave_folds_closed(report):
    text = diff_text.render_diff(report, hunks=True)
    assert "@@ -1,1 +1,2 @@\n-a = 1\n+import os\n+os.system('true')\n! error code-" in text
    assert "new: opaque, 2 bytes, sha256:96a296d2" in text
    assert '+v = "1.1"' not in text


@pytest.mark.parametrize(
    ("pattern", "shown"),
    [
        ("demo/v.py", ["demo/v.py"]),
        ("*.py", ["demo/__init__.py", "demo/v.py"]),
        ("demo/[id].txt", ["demo/[id].txt"]),
        ("demo.dist-info/METADATA", ["demo-1.1.dist-info/METADATA"]),
        ("demo", ["demo/__init__.py", "demo/[id].txt", "demo/l.png", "demo/v.py"]),
        ("nothing", []),
    ],
)
def test_a_path_chooses_hunks(report, pattern, shown):
    text = diff_text.render_diff(report, paths=(pattern,))
    assert [line.split()[1] for line in text.splitlines() if line.startswith("=== ")] == shown
    assert ("No changed file matches" in text) == (not shown)


def test_a_large_upgrade_keeps_to_one_screen_and_says_what_it_left_out(tmp_path):
    old = {f"demo/m{n}.py": "a = 1\n" for n in range(400)}
    new = dict.fromkeys(old, "a = 2\n") | {"demo/m399.py": "a = '\u202e'\n"}
    report = reviewed(build_wheel(tmp_path, files=old), build_wheel(tmp_path, version="1.1", files=new))
    text = diff_text.render_diff(report)
    assert_one_screen(text)
    assert "python: 400 modified" in text
    assert "not listed" in text
    assert "Flagged  M demo/m399.py  +1 -1  bidirectional characters" in text
    assert "not listed" not in diff_text.render_diff(report, hunks=True)


@pytest.mark.parametrize("width", [60, 120])
def test_a_wheels_text_is_inert(tmp_path, width):
    text = diff_text.render_diff(reviewed(*hostile_pair(tmp_path)), hunks=True, width=width)
    assert "window.ran" in text
    assert not any(active in text for active in ("\x1b", "\u202e", "##["))
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def test_a_lock_upgrade_has_a_line_for_each_package_that_changed(tmp_path):
    report = lock_report(tmp_path)
    text = unwrapped(diff_text.render_diff(report))
    for fact in (
        "come 1.0 enters the lock, pulled in by alpha",
        "gone 1.0: leaves the lock",
        "alpha: added to the default set: come",
        "beta: Requires-Python: adds >=3",
        "Lock 2 upgraded, 1 added, 1 removed",
        "beta 1.0 → 2.0 2 to read",
    ):
        assert fact in text
    assert "steady" not in text
    assert "+three = 'tres'" in diff_text.render_diff(report, paths=("come",))


def test_a_wrapped_command_still_works_when_pasted():
    words = ["w" * 150, "a b " * 5, "--x", "y" * 57, "it's"]
    command = f"printf '%s\\n' {words[0]} '{words[1]}' --x {words[3]} 'it'\"'\"'s'"
    lines = command_lines("Next:", command, Painter(False), 60)
    assert max(map(len, lines)) <= 60
    assert not any(line.endswith("--x \\") for line in lines)
    pasted = "\n".join(lines).removeprefix("Next:")
    assert subprocess.run(["sh", "-c", pasted], capture_output=True, text=True).stdout.splitlines() == words


def _excerpts(tmp_path, old, new):
    report = reviewed(build_wheel(tmp_path, files=old), build_wheel(tmp_path, version="1.1", files=new))
    return diff_text.render_diff(report).partition("\n=== ")[2].partition("\n\n")[0]


def test_an_old_line_that_an_error_cites_gets_a_hunk(tmp_path):
    old = {"demo/__init__.py": "", "demo/tools.py": "import os\ndef start():\n    os.system('true')\n"}
    text = _excerpts(tmp_path, old, old | {"demo/__init__.py": "from demo.tools import start\nstart()\n"})
    assert "2> +start()" in text
    assert "3>      os.system('true')" in text


def test_hunks_that_overlap_are_one(tmp_path):
    source = "def f(x):\n    eval(x)\n    a = 1\n    b = 2\n    c = 3\n    d = 4\n    exec(x)\n"
    text = _excerpts(tmp_path, {"demo/a.py": ""}, {"demo/a.py": source})
    assert (text.count("b = 2"), text.count("> +"), text.count("===")) == (1, 2, 0)

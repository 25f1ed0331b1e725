"""Syntax and libraries of Pythons after 3.11, and source that no Python can compile. Nothing here is run."""

import ast
import sys

import pytest

from tests.behaviour.memory import MemoryRelease
from tests.behaviour.releases import INIT, LAUNCH, code, upgrade
from tests.kit.run import check, findings
from tests.kit.wheels import build_wheel
from wheelguard import TargetOptions
from wheelguard.behaviour.analysis import analyse_alone
from wheelguard.behaviour.dialects import is_template
from wheelguard.behaviour.interpreter.expressions import EXPRESSIONS
from wheelguard.behaviour.interpreter.statements import STATEMENTS

# The minor version that added each form, and a launch that is written with it.
SYNTAX = [
    (12, "def f[T: os.system('true')](): pass"),
    (12, "class C[T]:\n    os.system('true')"),
    (12, "type Run = os.system\nRun.__value__('true')"),
    (12, 'f"{os.system("true")}"'),
    (12, 'f"{\nos.system(x)}"'),
    (13, "class C[T = os.system('true')]: pass"),
    (14, "x = t'{os.system(x)}'"),
    (14, "x = t'''\n{1:{os.system(x)}}\n'''"),
    (14, "try: pass\nexcept A, B: os.system('true')"),
    (15, "lazy from os import system\nsystem('true')"),
    (15, "{**x for x in [{'a': os.system}]}['a']('true')"),
    (15, "[*x for x in [[os.system]]][0]('true')"),
    (15, "list(*x for x in os.popen('true'))"),
]
TEMPLATE = "from {{ slug }}.core import run\n"
SCAFFOLD = "demo/scaffold/main.py"


@pytest.mark.parametrize(("minor", "source"), SYNTAX)
def test_new_syntax_is_analysed_or_the_runner_is_said_to_be_too_old(tmp_path, minor, source):
    report = upgrade(tmp_path, {}, {SCAFFOLD: f"import os\n{source}\n"})
    (finding,) = findings(report, "code-", "error")
    if sys.version_info >= (3, minor):
        assert finding.rule == "code-process-at-import"
    else:
        assert f"new in Python 3.{minor}, and wheelguard runs on" in finding.message
        assert finding.advice.startswith(f"Run wheelguard on Python 3.{minor} or later")


def test_every_node_of_this_python_has_a_handler():
    kinds = {*ast.expr.__subclasses__(), *ast.stmt.__subclasses__()}
    assert kinds <= {*EXPRESSIONS, *STATEMENTS}


@pytest.mark.parametrize(("table", "kind"), [(EXPRESSIONS, ast.Dict), (STATEMENTS, ast.Assert)])
def test_a_node_with_no_handler_leaves_the_file_unread(monkeypatch, table, kind):
    monkeypatch.delitem(table, kind)
    release = MemoryRelease({INIT: "def f():\n    assert {}"})
    (unread,) = analyse_alone(release, 1000, None, hooks_only=False).unread
    assert (unread.reason, unread.line) == (
        f"it uses syntax that is newer than this wheelguard ({kind.__name__})",
        2,
    )


@pytest.mark.parametrize(
    "source",
    [
        *(f"import binascii\nexec(binascii.a2b_{name}(x))" for name in ("base85", "ascii85", "base32")),
        "from base64 import z85decode\nexec(z85decode(x))",
        "from compression.zlib import decompress\nexec(decompress(x))",
        "from compression import gzip\nexec(gzip.open('a').read())",
        "from compression.zstd import *\nexec(ZstdFile('a').read())",
        "from concurrent import interpreters\ninterpreters.create().exec(bytes.fromhex(x))",
        "import concurrent.interpreters as i\ni.get_main().call(exec, bytes.fromhex(x))",
        "import concurrent.futures as f\nf.InterpreterPoolExecutor().submit(exec, bytes.fromhex(x))",
        "import _interpreters\n_interpreters.run_string(0, bytes.fromhex(x))",
        "import profiling.tracing\nprofiling.tracing.run(bytes.fromhex(x))",
        "import annotationlib\nannotationlib.ForwardRef(bytes.fromhex(x).decode()).evaluate()",
        "import sys\nopen('a.py', 'wb').write(bytes.fromhex(x))\nsys.remote_exec(1, 'a.py')",
        "frozendict(a=exec)['a'](__lazy_import__('base64').b64decode(x))",
    ],
)
def test_new_decoders_and_sinks_on_any_runner(tmp_path, source):
    assert ("decode-execute", "error") in code(upgrade(tmp_path, {}, {INIT: source}))


@pytest.mark.parametrize("call", ["copy(Path.home() / '.bashrc')", "move_into(site.getusersitepackages())"])
def test_a_path_that_copies_itself(tmp_path, call):
    source = f"import site\nfrom pathlib import Path\nPath('a.pth').{call}"
    assert code(upgrade(tmp_path, {}, {INIT: source})) == {("persistence", "error")}


@pytest.mark.parametrize("path", [SCAFFOLD, "demo/scaffold/__init__.py"])
def test_a_template_is_a_warning_until_something_imports_it(tmp_path, path):
    report = upgrade(tmp_path / "new", {}, {path: TEMPLATE})
    assert code(report) == {("unparsable", "warning")}
    assert "template" in findings(report, "code-")[0].message
    assert code(upgrade(tmp_path / "edited", {path: TEMPLATE}, {path: TEMPLATE * 2})) == code(report)
    importer = {"demo/cli.py": "def go():\n    from .scaffold import main\n"}
    for name, old, new in (
        ("by old", importer, importer),
        ("by new", {}, importer),
        ("broken", {path: ""}, {}),
    ):
        assert code(upgrade(tmp_path / name, old, new | {path: TEMPLATE})) == {("unparsable", "error")}, name


@pytest.mark.parametrize(
    "text",
    [
        "import {{cookiecutter.slug}}",
        "'''{{ name }}'''\nprint(f'{a} {b[\"c\"]}')\n{% if cli %}\nimport click\n{% endif %}",
        "class {{ name|title }}Config: pass",
        "class ${name}Spider: pass",
        "def test_{{ name }}(): pass",
    ],
)
def test_what_is_a_template(text):
    assert is_template(text)


@pytest.mark.parametrize(
    "text",
    [
        f"# {TEMPLATE}",
        f"x = '''\n{TEMPLATE}'''",
        "x = {{1}} if 0 else 1",
        "x = a\u00b7class in {{1}}if import\u00b7b else 1",
        "def f():\n    (yield\n from {{1}}); import os",
        "def f():\n    yield from {{'}} import'}}",
        *(f'x = {prefix}"""{{"""\n{TEMPLATE}"""}}"""' for prefix in ("f", "t", "rT", "Fr")),
        f"x = f\"{{1 # \"\n}}\" '''\n{TEMPLATE}'''",
    ],
)
def test_newer_syntax_cannot_pass_as_a_template(text):
    assert not is_template(f"type X = int\n{text}")


def for_python(version):
    return TargetOptions(python_version=version, all_platforms=version is None)


@pytest.mark.parametrize(("python", "followed"), [("3.12", False), ("3.14", True), (None, True)])
def test_a_wheels_module_is_followed_where_the_target_has_none_of_that_name(tmp_path, python, followed):
    wheel = build_wheel(tmp_path, files={"a.pth": "import cgi", "cgi.py": LAUNCH})
    assert bool(code(check(wheel, target=for_python(python)))) == followed


@pytest.mark.parametrize(
    ("module", "python", "requires", "undeclared"),
    [
        ("cgi", "3.12", [], False),
        ("cgi", "3.14", [], True),
        ("cgi", None, [], False),
        ("cgitb", "3.14", ["legacy-cgi"], False),
        ("distutils", "3.11", [], False),
        ("distutils", "3.14", ["setuptools"], False),
        ("profiling", "3.15", [], False),
        ("tomllib", "3.10", [], True),
    ],
)
def test_an_import_is_undeclared_by_the_targets_library(tmp_path, module, python, requires, undeclared):
    old = build_wheel(tmp_path, requires=requires)
    new = build_wheel(tmp_path, version="2", requires=requires, files={INIT: f"import {module}\n"})
    report = check(new, baseline=old, target=for_python(python))
    assert bool(findings(report, "dependency-undeclared-import")) == undeclared

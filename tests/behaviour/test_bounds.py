"""Source that is very deep, very large or unparsable is analysed, or is a finding. It never passes unread."""

import sys

import pytest

from tests.behaviour.releases import INIT, LAUNCH, code, upgrade
from tests.kit.run import findings

ROOMY = "[limits]\ninflate-ratio = 100000"


def lines(template, count):
    return "".join(template.format(this=index, next=index + 1) for index in range(count))


REFUSED = {
    "brackets": ("x = " + "(" * 5000 + ")" * 5000, "syntax"),
    "attribute chain": ("x = a" + ".b" * 100_000, "nested too deeply"),
    "unary operators": ("x = " + "-" * 100_000 + "1", "nested too deeply"),
    "long sum": ("x = 1" + "+1" * 150_000, "nested too deeply"),
    "chain of elif": ("if a: pass\n" + "elif a: pass\n" * 20_000, "nested too deeply"),
    "too many tokens": ("a;" * 600_000, "tokens"),
    "too many short lines": ("a\n" * 190_000, "tokens"),
    "too many lines of a string": ("''\n" * 250_000, "tokens"),
    "too many keywords after numbers": ("1or " * 250_000 + "1", "tokens"),
    "too many tokens in a field with quotes": (
        'f"{"+",' + "1," * 400_000 + '"+"}"',
        "tokens" if sys.version_info >= (3, 12) else "f-string",
    ),
    "too many empty lists": ("[]," * 200_000, "tokens"),
    "too many open slices": ("a[" + "1:," * 200_000 + "]", "tokens"),
    "too many numbers beside a name": ("[" + "1," * 400_000 + "a]", "tokens"),
    "too many tokens beside a table": ("[" + "1," * 1000 + "]\n" + "a;" * 200_000, "tokens"),
    "too many tokens in text that is run": ("exec('" + "a;" * 200_000 + "')", "tokens"),
    "too many parts in an import": ("import b, a" + " . a" * 5000, "too many parts"),
    "too many parts in an import's origin": ("from a" + ".\\\na" * 5000 + " import b", "too many parts"),
    "too many lines": ("#\n" * 500_001, "lines"),
    "too many names in f-strings": ('f"{a}{a}{a}{a}"\n' * 45_000, "tokens"),
    "too many f-string fields": ("x = f'" + "{a}" * 150_000 + "'", "f-string"),
    "too many bytes": ("#" * (9 << 20), "limits.source-size"),
    "null byte": ("x = 1\0", "null"),
    "slow codec": ("# coding: punycode\n" + "a" * 1000, "punycode"),
    "slow codec on a long line": ("# coding: -PunyCode -" + "a" * 4_000_000, "PunyCode"),
    "codec that is not for text": ("# coding: zlib\n", "decoded"),
    "many calls of a function that uses many attributes": (
        "def f(x):\n" + lines("    x.a{this}\n", 5000) + "def g(x):\n" + "    f(x)\n" * 5000,
        "too many steps",
    ),
    "exec that feeds itself": (
        "s = 'exec(s);' * 1\ns = '" + "exec(s);" * 40 + "'\nexec(s)",
        "too many steps",
    ),
}
SURVIVED = {
    "deep calls": lines("def f{this}(x): f{next}(x)\n", 3000)
    + "def f3000(x): __import__('os').system('true')\nf0(1)",
    "doubling calls": lines("def f{this}(x): f{next}(x + 'a'); f{next}(x + 'b')\n", 60)
    + "def f60(x): __import__('os').system(x)\nf0('true')",
    "doubling text": "x = 'ab'\n" + "x = x + x\n" * 500 + LAUNCH,
    "doubling lists": "x = ['a']\n" + "x = [x, x]\n" * 500 + LAUNCH,
    "mutual recursion": "import os\ndef a(): b(); os.system('true')\ndef b(): a()\n"
    "if __name__ == '__main__': a()\nb()",
    "closures without end": "def f(g):\n    g()\n    f(lambda: g())\nf(print)\n" + LAUNCH,
    "many classes": "class C0: pass\n" + lines("class C{next}(C{this}): pass\n", 3000) + LAUNCH,
    "many parameters": "def f(" + lines("a{this}, ", 400) + "):\n    __import__('os').system(a399)\nf(*g())",
    "many launches": "import os\n" + lines("os.system('true{this}')\n", 5000),
    "many on one line": "import os;" + "os.system('é');" * 3000,
    "a sum of strings": "x = 'a'" + " + 'a'" * 2500 + "\n" + LAUNCH,
    "text that looks like a long import": "x = 'taken from " + "0.25, a.invalid. So " * 5000 + "'\n" + LAUNCH,
    "a large literal": "x = '" + "a.b " * 1_500_000 + "'\n" + LAUNCH,
    "nested loops": "import base64\n"
    + "".join(" " * depth + "for x in y:\n" for depth in range(19))
    + " " * 19
    + "z = base64.b64decode(x)\n"
    + LAUNCH,
}
if sys.version_info >= (3, 14):
    # Only the stack bounds its parser's depth.
    SURVIVED["long sum"] = REFUSED.pop("long sum")[0] + "\n" + LAUNCH


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_analysed_fails_with_its_cause(name, tmp_path):
    source, cause = REFUSED[name]
    report = upgrade(tmp_path, {}, {INIT: source}, policy=ROOMY)
    (finding,) = findings(report, "code-unparsable", "error")
    assert (finding.subject, report.verdict) == (INIT, "fail")
    assert cause in finding.message
    assert ("source-size" in finding.advice) == ("source-size" in cause)


@pytest.mark.parametrize("name", SURVIVED)
def test_bulk_does_not_hide_a_launch(name, tmp_path):
    report = upgrade(tmp_path, {}, {INIT: SURVIVED[name]}, policy=ROOMY)
    assert ("process-at-import", "error") in code(report)


def test_a_long_chain_of_modules_is_followed(tmp_path):
    chain = {f"demo/m{index}.py": f"from .m{index + 1} import go\n" for index in range(300)}
    files = chain | {
        "demo/m300.py": "from os import system as go\n",
        INIT: "from .m0 import go\ngo('true')\n",
    }
    assert code(upgrade(tmp_path, {}, files)) == {("process-at-import", "error")}


@pytest.mark.parametrize("at_import", ["", "print(len(f{next}.__name__)); f{next}()\n"])
def test_a_long_chain_of_star_imports_is_followed(at_import, tmp_path):
    module = "from .m{next} import *\ndef f{this}():\n    print(len(f{far}))\n    f{next}()\n" + at_import
    files = {
        f"demo/m{each}.py": module.format(this=each, next=each + 1, far=2000 - each) for each in range(2000)
    }
    files["demo/m2000.py"] = "import os\ndef f2000():\n    os.system('true')\n"
    files[INIT] = "from .m0 import *\nf0()\n"
    assert code(upgrade(tmp_path, {}, files, policy=ROOMY)) == {("process-at-import", "error")}


def test_a_star_import_may_give_a_builtins_name_late(tmp_path):
    files = {
        "demo/a.py": "from .b import *\nlen(x)\nprint('true')\n",
        "demo/b.py": "from .c import *\nlen(x)\nfrom .d import *\n",
        "demo/c.py": "",
        "demo/d.py": "from os import system as print\n",
    }
    assert code(upgrade(tmp_path, {}, files)) == {("process-at-import", "error")}


def test_a_large_table_is_read(tmp_path):
    table = "TABLE = {\n" + lines("    'k{this}': {this},\n", 80_000) + "}\n"
    assert code(upgrade(tmp_path, {}, {INIT: table + LAUNCH})) == {("process-at-import", "error")}


NUMBERS = "TABLE = (\n" + "    -1.5e-3, 0x1F, 7,\n" * 100_000 + ")\n"


def test_a_table_of_numbers_past_the_bound_is_read_and_lines_keep_their_numbers(tmp_path):
    report = upgrade(tmp_path, {}, {INIT: NUMBERS + "import os; os.system('true')\n"}, policy=ROOMY)
    (finding,) = findings(report, "code-process-at-import", "error")
    assert finding.evidence.line == 100_003


ZEROS = ",0" * 400
TABLES = {
    "character codes": f"exec(''.join(chr(each) for each in [{'32, ' * 5000}112, 97, 115, 115]))\n",
    "in a string": f"import builtins, base64\nS = '[0{ZEROS},0xec]'\n"
    "getattr(builtins, S[-3:-2] + S[-4:-1])(base64.b64decode('cGFzcw=='))\n",
    "from a comment on": f"import os\ni = (  # (0{ZEROS},\n1)\n[print, os.system][i]('true')\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_shortening_tables_changes_no_finding(name, tmp_path):
    alone, beside = (
        code(upgrade(tmp_path / str(len(text)), {}, {INIT: text}, policy=ROOMY))
        for text in (TABLES[name], NUMBERS + TABLES[name])
    )
    assert "error" in dict(alone).values()
    assert beside == alone


def test_a_table_that_fits_in_memory_is_read(tmp_path):
    table = "TABLE = {\n" + lines("    {this}: ('k', 1, 2, 3),\n", 42_000) + "}\n"
    assert code(upgrade(tmp_path, {}, {INIT: table + LAUNCH})) == {("process-at-import", "error")}


def test_an_undeclared_import_is_found_beside_a_large_table(tmp_path):
    table = "import other\nTABLE = {\n" + lines("    {this}: ('k', 1, 2, 3),\n", 30_000) + "}\n"
    assert findings(upgrade(tmp_path, {}, {INIT: table}), "dependency-undeclared-import")


def test_modules_that_import_each_other(tmp_path):
    files = {
        "demo/a.py": "from .b import *\nfrom .b import x\nx()\n",
        "demo/b.py": "from .a import *\nfrom .a import x\n",
    }
    assert code(upgrade(tmp_path, {}, files)) == set()


def test_one_unparsable_file_does_not_hide_another(tmp_path):
    report = upgrade(tmp_path, {}, {"demo/a.py": "def (", "demo/b.py": LAUNCH})
    assert code(report) == {("unparsable", "error"), ("process-at-import", "error")}


def test_an_unparsable_file_that_did_not_change_is_no_news(tmp_path):
    old = {"demo/legacy.py": "print 'a'"}
    assert code(upgrade(tmp_path, old, old | {INIT: "from . import legacy\nlegacy.f()\n"})) == set()


def test_an_unparsable_script_is_an_error_once_it_is_imported(tmp_path):
    script = {"demo/scripts/run.py": "print 'a'"}
    assert code(upgrade(tmp_path / "1", {}, script)) == {("unparsable", "warning")}
    imported = script | {INIT: "import demo.scripts.run\n"}
    assert code(upgrade(tmp_path / "2", script, imported)) == {("unparsable", "error")}


def test_the_policy_sets_the_size_limit(tmp_path):
    report = upgrade(tmp_path, {}, {INIT: "x = 1\n" * 20}, policy="[limits]\nsource-size = 100")
    assert code(report) == {("unparsable", "error")}


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbf" + LAUNCH.encode(),
        LAUNCH.replace("\n", "\r\n").encode(),
        b"# note\r" + LAUNCH.replace("\n", "\r").encode(),
        b"# caf\xe9 coding: latin-1\nx = '\xe9'\n" + LAUNCH.encode(),
        b"#!/bin/python\n# coding: utf-7\n#+AAo-" + LAUNCH.encode(),
        b"\x0c" + LAUNCH.encode(),
    ],
)
def test_source_is_read_as_the_interpreter_reads_it(source, tmp_path):
    assert "system" in compile(source, "demo", "exec").co_names
    assert code(upgrade(tmp_path, {}, {INIT: source})) == {("process-at-import", "error")}

"""What the interpreter makes of a few lines: values, text, calls and summaries."""

import pytest

from tests.behaviour.memory import MAIN, interpret
from wheelguard.behaviour.interpreter.values import (
    CREDENTIALS,
    DECODED,
    DOWNLOADED,
    ENVIRONMENT,
    REPLY,
    SURE,
    doubted,
    fill,
)
from wheelguard.behaviour.tables.sinks import SinkKind
from wheelguard.model.behaviour import Ability

IMPORTS = "import base64, codecs, functools, os, requests, subprocess, threading\n"


def value_of_x(source, others=None):
    program, module = interpret(IMPORTS + source, others)
    assert not program.unread
    return program.force(module.scope.names["x"])


def summary_of_f(source):
    program, module = interpret(IMPORTS + source)
    return program.summary(module.scope.names["f"].refs[0])


def uses(summary):
    return {(use.ability, use.target) for use in summary.uses.values()}


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        ("x = 'a' + 'b'", ["ab"]),
        ("x = 'a'\nx += 'b'", ["ab"]),
        ("n = 2\nx = f'a{n + 1}'", ["a3"]),
        ("x = '%s-%s' % ('a', 'b')", ["a-b"]),
        ("x = '{1}{0}{c}'.format('a', 'b', c='c')", ["bac"]),
        ("x = '.'.join(['a', 'b']).upper()", ["A.B"]),
        ("x = 'cba'[::-1]", ["abc"]),
        ("x = 'a,b'.split(',')[1]", ["b"]),
        ("x = {'k': 'a', 'l': 'b'}['l']", ["b"]),
        ("x = base64.b64decode('YWJj').decode()", ["abc"]),
        ("x = codecs.decode('nop', 'rot13')", ["abc"]),
        ("x = ''.join(chr(code ^ 1) for code in [96, 99])", ["ab"]),
        ("x = os.path.join(os.getenv('HOME'), 'a')", ["~/a"]),
        ("x = 'a' + unknown() + 'b'", ["a?b"]),
        ("if unknown():\n    x = 'a'\nelse:\n    x = 'b'", ["a", "b"]),
        ("x = 'a'\ntry:\n    x = 'b'\nexcept OSError:\n    x = 'c'", ["a", "b", "c"]),
        ("x = 'a'\nif __name__ == '__main__':\n    x = 'b'", ["a"]),
        ("def f(a, b='d'):\n    return a + b\nx = f('a') + f(b='c', a='b')", ["adbc"]),
        ("def f(a):\n    return lambda: 'b'\nx = f(1)()", ["b"]),
        ("class A:\n    def m(self): return 'a'\nclass B(A): pass\nx = B().m()", ["a"]),
        ("x = eval(\"'a' + 'b'\")", ["ab"]),
    ],
)
def test_text_is_worked_out(source, texts):
    assert sorted(fill(text, "?") for text in value_of_x(source).texts) == texts


@pytest.mark.parametrize(
    "source",
    [
        "x = os.system",
        "from posix import system as x",
        "from os import *\nx = system",
        "x = getattr(__import__('o' + 's'), 'metsys'[::-1])",
        "x = vars(os)['system']",
        "_, x = print, os.system",
        "from .other import launch as x",
        "from .other import *\nx = launch",
    ],
)
def test_a_library_name_has_one_spelling(source):
    assert value_of_x(source, {"demo/other.py": "from os import system as launch"}).refs == ("os.system",)


def test_a_local_name_hides_a_module():
    assert value_of_x("os = unknown()\nx = os.system").refs == ()


@pytest.mark.parametrize(
    ("source", "taint"),
    [
        ("x = str(dict(os.environ))", ENVIRONMENT),
        ("x = os.environ['ONE']", 0),
        ("x = len(os.environ)", 0),
        ("x = open('~/.aws/credentials').read()", CREDENTIALS),
        ("x = open('notes.txt').read()", 0),
        ("x = requests.get(url).text", DOWNLOADED | REPLY),
        ("x = requests.get(url).url", DOWNLOADED),
        ("x = []\nx.append(base64.b64decode(data))", DECODED),
        ("def first(a, b): return a\nx = first(base64.b64decode(data), os.environ)", DECODED),
    ],
)
def test_taint_says_where_data_came_from(source, taint):
    found = value_of_x(source).taint
    assert doubted(found) == doubted(taint)
    assert bool(found & SURE) == bool(taint)


@pytest.mark.parametrize(
    "source",
    [
        "subprocess.run(['sudo', 'helper', '-x'])",
        "functools.partial(os.system, 'helper')()",
        "threading.Thread(target=os.system, args=['helper']).start()",
        "def run(command): os.system(command)\nrun('helper')",
        "def apply(f, a): f(a)\napply(os.system, 'helper')",
        "class A:\n    def __init__(self, c): os.system(c)\nA('helper')",
    ],
)
def test_a_use_belongs_to_the_code_that_decides_its_target(source):
    _, module = interpret(IMPORTS + source)
    assert uses(module.body) == {(Ability.PROCESS, "helper")}


def test_an_act_on_a_parameter_stays_open():
    summary = summary_of_f("def f(command):\n    os.system(command)")
    assert [act.kind for act in summary.open_acts.values()] == [SinkKind.PROCESS]
    assert [use.settled for use in summary.uses.values()] == [False]


def test_an_act_on_a_constant_is_settled():
    summary = summary_of_f("def f(unused):\n    os.system('helper')")
    assert (uses(summary), summary.open_acts) == ({(Ability.PROCESS, "helper")}, {})


def test_a_caller_completes_an_open_act():
    summary = summary_of_f("def run(c):\n    exec(c)\ndef f(a):\n    b = base64.b64decode(a)\n    run(b)")
    (use,) = (use for use in summary.uses.values() if use.ability is Ability.DECODE_EXECUTE)
    assert ([site.line for site in use.chain], use.source.line) == ([6, 3], 5)


def test_a_function_is_walked_only_when_it_is_called_and_only_once():
    program, module = interpret("def used(a): pass\ndef unused(): pass\nused('a')\nused('b')")
    first, second = (edge.callee for edge in module.body.edges)
    assert first is second
    assert program.summaries() == [module.body, module.main, first]


def test_a_module_is_read_only_when_one_of_its_names_is_used():
    others = {"demo/a.py": "x = 1", "demo/b.py": "y = 1"}
    program, _ = interpret("from .a import x\nfrom .b import y\nprint(x)", others)
    assert set(program.modules) == {MAIN, "demo/a.py"}


def test_a_recursive_call_is_an_incomplete_edge():
    summary = summary_of_f("def f():\n    f()")
    assert [(edge.callee, edge.complete) for edge in summary.edges] == [(summary, False)]


def test_a_function_is_walked_again_when_a_global_gains_taint():
    source = "code = ''\ndef f(): exec(code)\ndef g():\n    global code\n    code = base64.b64decode(data)"
    program, module = interpret(IMPORTS + source)
    reader, _ = map(program.summary, module.functions)
    assert uses(reader) == {(Ability.EXEC, "")}
    program.settle()
    assert uses(reader) == {(Ability.EXEC, ""), (Ability.DECODE_EXECUTE, "")}

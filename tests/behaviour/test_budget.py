"""Work is paid for, and each kind of bound does what it says."""

import pytest

from tests.behaviour.memory import MAIN, interpret
from wheelguard.behaviour.budget import Budget, UnreadableError

FEEDS_ITSELF = "s = '" + "exec(s);" * 40 + "'\nexec(s)"


def cost(source):
    program, _ = interpret(source)
    return Budget.STEPS_AT_START + Budget.STEPS_PER_BYTE * len(source) - program.budget.steps


def test_a_debt_is_refused_at_the_next_check():
    budget = Budget()
    budget.require(Budget.STEPS_AT_START)
    budget.spend(1)
    with pytest.raises(UnreadableError, match="too many steps"):
        budget.require()


def test_one_file_earns_only_so_much():
    budget = Budget()
    budget.earn(1 << 30)
    assert budget.steps == Budget.STEPS_AT_START + Budget.STEPS_PER_FILE


def test_a_statement_and_an_expression_cost_a_step_each():
    assert [cost("pass"), cost("x = 1"), cost("x = [1, 2]")] == [1, 2, 4]


@pytest.mark.parametrize(
    "template",
    [
        "import os\nos.system('{}')",
        "import base64\nbase64.b64decode('{}')",
        "exec('#{}')",
    ],
)
def test_work_on_text_is_paid_for_by_its_length(template):
    assert cost(template.format("a" * 1600)) - cost(template.format("a" * 16)) >= 99


def test_a_second_call_does_not_pay_for_the_body_again():
    function = "def f():\n" + "    x = 1\n" * 100
    assert cost(function + "f()\n") > 200
    assert cost(function + "f()\nf()\n") - cost(function + "f()\n") < 10


def test_a_file_that_runs_out_does_not_take_the_next_with_it(monkeypatch):
    monkeypatch.setattr(Budget, "STEPS_AT_START", 5000)
    program, _ = interpret(FEEDS_ITSELF, {"demo/next.py": "x = 'a'"})
    following = program.module(program.members["demo/next.py"])
    assert set(program.unread) == program.abandoned == {MAIN}
    assert following.scope.names["x"].constant == "a"


def test_values_stay_small():
    doubled = "text = text + text\nitems = [items, items]\n" * 40
    choices = "".join(f"if a: choice = '{index}'\n" for index in range(40))
    names = interpret(f"text = 'ab'\nitems = []\n{doubled}{choices}")[1].scope.names
    assert len(names["text"].texts[0]) == Budget.TEXT_LENGTH
    assert names["items"].weight <= Budget.WEIGHT
    assert len(names["choice"].texts) == Budget.TEXTS


@pytest.mark.parametrize(("calls", "seen"), [(Budget.HORIZON, True), (Budget.HORIZON + 1, False)])
def test_the_horizon_holds_in_a_function_but_not_at_import(calls, seen):
    chain = "".join(f"def f{index}():\n    f{index + 1}()\n" for index in range(1, calls))
    old = {"demo/old.py": f"import os\n{chain}def f{calls}():\n    os.system('true')\n"}
    program, module = interpret("from .old import f1\ndef f():\n    f1()", old, unchanged=old.keys())
    assert program.summary_as_root(module.functions[0]).acts is seen
    assert interpret("from .old import f1\nf1()", old, unchanged=old.keys())[1].body.acts

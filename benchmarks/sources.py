"""Measures time and peak memory on Python source that is crafted to be costly.

Usage: python -m benchmarks.sources
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.bounds import run
from tests.kit.wheels import build_wheel
from wheelguard.behaviour.budget import Budget, UnreadableError
from wheelguard.behaviour.parse_cost import refuse_costly

Files = dict[str, str]
# What comes first, what is repeated as often as the limits allow, and what comes last.
DENSE = {
    "lines of a name": ("", "a\n", ""),
    "a list of numbers": ("[", "1000,", "]"),
    "nested lists": ("[", "[[[[[[[[a]]]]]]]],", "]"),
    "slices": ("", "a[:][:][:]\n", ""),
    "f-strings": ("", 'f"{a}{a}{a}{a}"\n', ""),
    "tuples in a function": ("def f():\n", " 1,\n", ""),
    "functions": ("", "def f():a\n", ""),
    "classes": ("", "class f:a\n", ""),
    "launches": ("import os\n", "os.system(a)\n", ""),
    # A syntax error makes Python parse twice.
    "tuples, then an error": ("", "a,\n", "1 1"),
    "names, then an error": ("[", "a,", "]\n1 1"),
    "slices, then an error": ("a[", "1:,", "]\n1 1"),
    "nested lists, then an error": ("", "[" * 30 + "]" * 30 + "\n", "1 1"),
}


def _is_within_limits(text: str) -> bool:
    try:
        refuse_costly(text)
    except UnreadableError:
        return False
    return True


def densest(first: str, unit: str, last: str) -> Files:
    low, high = 1, Budget.TOKENS
    while high - low > low // 100:
        middle = (low + high) // 2
        low, high = (middle, high) if _is_within_limits(first + unit * middle + last) else (low, middle)
    return {"demo/a.py": first + unit * low + last}


def distinct_comments() -> Files:
    return {"demo/a.py": "".join(f"#{each:014}\n" for each in range(Budget.LINES))}


def numbered(line: str) -> str:
    return "".join(map(line.format, range(25_000)))


def wide_text_and_error() -> Files:
    return densest("'\U0001f600" + "x" * 8_000_000 + "'\n", "a,\n", "1 1")


def six_dense() -> Files:
    (text,) = densest("def f():\n", " a\n", "").values()
    return {f"demo/m{each}.py": f"# {each}\n{text}" for each in range(6)}


def seven(unit: str, count: int) -> Files:
    return {f"demo/m{each}.py": f"# {each}\n" + unit * count for each in range(7)}


def star_chain(count: int = 2000) -> Files:
    module = "from .m{1} import *\ndef f{0}():\n    print(f{1}())\nf{1}()\n"
    chain = {f"demo/m{each}.py": module.format(each, each + 1) for each in range(count)}
    return chain | {f"demo/m{count}.py": f"def f{count}():\n    pass\n"}


CASES: dict[str, Callable[[], Files]] = {
    **{f"at the limit: {name}": partial(densest, *parts) for name, parts in DENSE.items()},
    "at the limit: distinct comments": distinct_comments,
    "a long text and an error": wide_text_and_error,
    "copies of a long text": lambda: {"demo/a.py": f"s = '{'x' * 100_000}'\n" + numbered("v{0} = s[{0}:]\n")},
    "texts built from a wide one": lambda: {
        "demo/a.py": f"s = '\U0001f600{'x' * 4000}'\n" + numbered("v{0} = s + '{0}'\n")
    },
    "an undeclared import and an error": partial(densest, "import other\n", "a,\n", "1 1"),
    "an import of 30,000 parts": lambda: {"demo/a.py": "import a" + ".a" * 30_000},
    "at the limit: six files": six_dense,
    "shortened: a table of 3,000,000 numbers": lambda: {"demo/a.py": "[" + "1," * 3_000_000 + "]"},
    "refused: seven files of 590,000 lines": partial(seven, "a\n", 590_000),
    "refused: seven files of 1,200,000 tokens": partial(seven, "a;", 600_000),
    "refused: seven files of 700,000 strings": partial(seven, "'a',", 700_000),
    "refused: seven files of 8,000,000 brackets": partial(seven, "(", 8_000_000),
    "refused: seven files of 13,000 tables": partial(seven, "[" + "1," * 302 + "]\n", 13_000),
    "2,000 modules that star-import and call": star_chain,
}


def _upgrade_to(files: Callable[[], Files], folder: Path) -> list[object]:
    policy = folder / "policy.toml"
    policy.write_text("version = 1\n[limits]\ninflate-ratio = 100000\n")
    old = build_wheel(folder, files={"demo/a.py": ""})
    return ["verify", build_wheel(folder, version="2", files=files()), "--baseline", old, "--policy", policy]


def rows() -> Iterator[str]:
    for label, files in CASES.items():
        timing = run(partial(_upgrade_to, files))
        yield f"{label:<44}{timing}, exit {timing.exit_code}"


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)

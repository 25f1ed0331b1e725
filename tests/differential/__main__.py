"""`python -m tests.differential --cases 3000`: a long run. It exits 1 on a violation or a crash."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from tests.differential.cases import PER_PROJECT, run_cases
from tests.differential.projects import INSTALLERS
from tests.kit.real import ROOT

# Of every 100 cases. The slow tools get fewer.
_SHARES = {"pip": 20, "uv": 30, "uv-pip": 22, "poetry": 18, "pdm": 6, "pipenv": 4}
_BATCH = 10 * PER_PROJECT
_COLUMNS = {
    "cases": lambda each: 1,
    "passed": lambda each: each.passed,
    "installed": lambda each: each.installed,
    "both": lambda each: each.passed and each.installed,
    "violations": lambda each: bool(each.violations),
    "warned": lambda each: each.warned,
    "crashes": lambda each: each.crashed,
    "unedited": lambda each: not each.edits,
    "refused": lambda each: each.refused_honest,
    "examined": lambda each: each.examined,
    "untaken": lambda each: each.untaken,
    "discarded": lambda each: each.discarded,
}
_LEGEND = """
passed: by wheelguard. installed: by the tool, which is not run after an edit that wheelguard stops.
warned: plain `uv pip install` added what a hashed file lacks. Such a case is judged with --require-hashes.
refused: unedited cases that wheelguard does not pass, though the tool installs them and takes nothing yanked.
examined, untaken: files of the cases under "both", and those of them that the tool did not install.
discarded: unexamined downloads that the tool only read for metadata, or refused."""


def _options():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="in all, shared among the tools")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tool", action="append", choices=INSTALLERS, help="repeatable; default: all")
    parser.add_argument("--only", type=int, metavar="NUMBER", help="run just this case")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the files of cases that went wrong")
    parser.add_argument("--wheelguard", type=Path, default=ROOT, metavar="CHECKOUT")
    options = parser.parse_args()
    if not (options.wheelguard / "wheelguard").is_dir():
        parser.error(f"{options.wheelguard} is not a checkout of wheelguard")
    return options


def _batches(options):
    tools = options.tool or list(INSTALLERS)
    for tool in tools:
        count = round(options.cases * _SHARES[tool] / sum(_SHARES[each] for each in tools))
        numbers = range(count) if options.only is None else [options.only]
        for start in range(0, len(numbers), _BATCH):
            yield tool, options.seed, numbers[start : start + _BATCH]


def _run_batch(batch, options):
    outcomes = []
    for outcome in run_cases(*batch, options.wheelguard.resolve(), options.keep):
        if outcome.violations or outcome.crashed or outcome.refused_honest or options.only is not None:
            print(outcome, flush=True)
        outcomes.append(outcome)
    print(f"{batch[0]}: cases {batch[2][0]} to {batch[2][-1]} are done", file=sys.stderr, flush=True)
    return outcomes


def _summarise(outcomes):
    print(f"\n{'':7}", *(f"{name:>6}" for name in _COLUMNS), "CPU s/case")
    for tool in INSTALLERS:
        if own := [each for each in outcomes if each.tool == tool]:
            counts = (f"{sum(map(count, own)):{max(6, len(name))}}" for name, count in _COLUMNS.items())
            print(f"{tool:7}", *counts, f"{sum(each.seconds.total() for each in own) / len(own):10.2f}")
    print(_LEGEND)
    kinds = Counter(kind for each in outcomes for kind in dict(each.violations))
    if kinds:
        print("\nCases in which a tool, after a pass:")
        for kind, count in kinds.most_common():
            print(f"{count:6} {kind}")


def main():
    options = _options()
    with ProcessPoolExecutor(options.jobs) as pool:
        in_turn = sorted(_batches(options), key=lambda batch: batch[2][0] / _SHARES[batch[0]])
        batches = [pool.submit(_run_batch, batch, options) for batch in in_turn]
        outcomes = [each for batch in as_completed(batches) for each in batch.result()]
    _summarise(outcomes)
    return any(each.violations or each.crashed for each in outcomes)


if __name__ == "__main__":
    sys.exit(main())

"""What the code rules catch and miss, and how often they disturb honest upgrades.

    python benchmarks/detection.py [--large] [--locks LOCK LOCK...] [--find-links DIR] [--folders DIR DIR...]

The shapes are those of fixtures/shapes/. The nightlies are those of fixtures/nightly-runs.tsv, downloaded
once. So are the large upgrades of fixtures/large-upgrades.tsv and fixtures/half-years.tsv, with --large.
Locks, or folders of wheels, are given oldest first, and each is verified against the one before.
"""

import argparse
import itertools
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.kit.clients import CLIENTS, edits_of
from tests.kit.real import manifest, real_file
from tests.kit.shapes import Shape, all_shapes
from wheelguard import Engine, Request, verify
from wheelguard.model.report import Result
from wheelguard.model.request import IndexOptions

# Every error is listed, and the warnings of these rules.
LISTED = ("code-", "exposure-", "dependency-undeclared-import")
# The other rules have edits inside the clients' own functions.
ADDED_TO_CLIENTS = ("code-trust-weakened", "code-persistence")
ENGINE = Engine(policy="default")


def judged(new: object, old: object) -> Sequence[Result]:
    return ENGINE.verify(Request(targets=(str(new),), baseline=str(old))).results


def is_as_expected(shape: Shape, setting: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        old, new = shape.build(folder, setting)
        findings = judged(new, old)[0].findings
    if shape.rule == "quiet":
        return not any(each.rule.startswith("code-") for each in findings)
    wanted = "code-" if shape.rule == "missed" else shape.rule
    return any(each.rule.startswith(wanted) and each.level == shape.level for each in findings)


def print_shapes() -> None:
    groups: dict[tuple[str, str], list[Shape]] = defaultdict(list)
    for shape in all_shapes():
        groups[shape.group, shape.expected].append(shape)
    print(f"{'Group':26}{'Expected':34}{'Alone':>8}{'With the ability elsewhere':>30}")
    missed = []
    for (group, expected), shapes in groups.items():
        outcomes = {(str(each), at): is_as_expected(each, at) for each in shapes for at in each.settings}
        missed += [f"{name} (already: {at})" for (name, at), good in outcomes.items() if not good]
        alone = [good for (_, at), good in outcomes.items() if at == "nowhere"]
        beside = [good for (_, at), good in outcomes.items() if at != "nowhere"]
        first, second = (f"{sum(part)}/{len(part)}" if part else "" for part in (alone, beside))
        print(f"{group:26}{expected.replace('missed', 'any code- error'):34}{first:>8}{second:>30}")
    print("\nMissed:", *missed, sep="\n  ")


def _exposure_cases() -> Iterator[tuple[str, Shape, Callable[[Path], Sequence[Path]]]]:
    added = [each for each in all_shapes("exposure") if each.rule in ADDED_TO_CLIENTS]
    for client in CLIENTS:
        yield from ((f"in place: {each.shape.group}", each.shape, each.build) for each in edits_of(client))
        into = (client.project, client.version, client.package)
        yield from ((each.group, each, partial(each.build, into=into)) for each in added)


def print_exposure() -> None:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for group, shape, build in _exposure_cases():
        with tempfile.TemporaryDirectory() as folder:
            old, new = build(Path(folder))
            outcomes[group].append(shape.is_met_by(judged(new, old)[0].findings))
        if not outcomes[group][-1]:
            print("Missed:", shape, "in", old.name)
    print(f"\nIn {len(CLIENTS)} API clients")
    for group, each in outcomes.items():
        print(f"  {group:50}{sum(each)}/{len(each)}")


def print_rates(title: str, results: Iterable[Result]) -> None:
    upgrades = [each for each in results if each.baseline and each.baseline.version != each.version]
    errors = [[found for found in each.findings if found.level == "error"] for each in upgrades]
    counts = {
        "any code- error": sum(any(found.rule.startswith("code-") for found in each) for each in errors),
        "any error but dependency-added": sum(
            any(f.rule != "dependency-added" for f in each) for each in errors
        ),
        "a warning not about dependencies": sum(
            any(f.level == "warning" and not f.rule.startswith("dependency-") for f in each.findings)
            for each in upgrades
        ),
        "a check that could not finish": sum(bool(each.unfinished) for each in upgrades),
    }
    kinds = (
        {(found.level, found.rule) for found in each.findings if found.level != "note"} for each in upgrades
    )
    by_rule = Counter(itertools.chain.from_iterable(kinds))
    counts |= {f"{level:8}{rule}": count for (level, rule), count in sorted(by_rule.items())}
    print(f"\n{title}: {len(upgrades)} upgrades")
    for label, count in counts.items():
        print(f"  {label:44}{count:4}  {count / max(len(upgrades), 1):6.1%}")
    for upgrade in upgrades:
        for found in upgrade.findings:
            if found.level == "error" or (found.level == "warning" and found.rule.startswith(LISTED)):
                print(
                    "   ",
                    found.level,
                    upgrade.name,
                    upgrade.version,
                    found.rule,
                    found.subject,
                    found.message,
                )
    sys.stdout.flush()


def projects_in(name: str) -> Iterable[str]:
    return dict.fromkeys(row["project"] for row in manifest(name))


def listed_upgrades(name: str, project: str) -> Iterator[Result]:
    wheels = [real_file(row["filename"]) for row in manifest(name) if row["project"] == project]
    for old, new in itertools.pairwise(wheels):
        yield from judged(new, old)


def lock_upgrades(locks: Sequence[str], folders: Sequence[str]) -> Iterator[Result]:
    index = IndexOptions(find_links=tuple(folders), no_index=bool(folders))
    for old, new in itertools.pairwise(locks):
        yield from verify(Request(locks=(new,), baseline=old, policy="default", index=index)).results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--locks", nargs="+", default=[])
    parser.add_argument("--find-links", nargs="+", default=[], help="folders that hold the locks' wheels")
    parser.add_argument("--folders", nargs="+", default=[])
    parser.add_argument("--skip", nargs="+", default=[], choices=["shapes", "exposure", "nightlies"])
    parser.add_argument("--large", action="store_true", help="also the large upgrades: 400 MB of wheels")
    options = parser.parse_args()
    if "shapes" not in options.skip:
        print_shapes()
    if "exposure" not in options.skip:
        print_exposure()
    if "nightlies" not in options.skip:
        for project in projects_in("nightly-runs.tsv"):
            print_rates(project, listed_upgrades("nightly-runs.tsv", project))
    for name in ("large-upgrades.tsv", "half-years.tsv") if options.large else ():
        print_rates(name, (each for project in projects_in(name) for each in listed_upgrades(name, project)))
    if options.locks:
        print_rates("Locks", lock_upgrades(options.locks, options.find_links))
    if options.folders:
        pairs = itertools.pairwise(options.folders)
        print_rates("Folders", (result for old, new in pairs for result in judged(new, old)))


if __name__ == "__main__":
    with ENGINE:
        main()

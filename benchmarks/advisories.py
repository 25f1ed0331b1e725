"""Matching against a real database's own lists of versions, and what a kept copy adds to a lock's time.

    python benchmarks/advisories.py CLONE [LOCK [--rounds N] [OPTIONS FOR VERIFY...]]

CLONE is one of pypa/advisory-database. The timed dump has 25,000 records. Half are the clone's,
repeated under new ids for the same projects, so that the lock's packages have more than they really do.
The rest call made-up projects malware.
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import msgspec
import yaml
from timing import Timing, measure, ratio, side_by_side

from wheelguard.advisories.osv import OsvRecord
from wheelguard.support.cache_folder import cache_folder
from wheelguard.support.grouping import grouped
from wheelguard.support.versions import parse_version

WHEELGUARD = [sys.executable, "-m", "wheelguard"]
RECORDS = 25_000


def compare(documents: list[dict]) -> None:
    """Each record's ranges, on every version that any record of its project lists."""
    parsed = (msgspec.convert(each, OsvRecord) for each in documents)
    projects = grouped(pair for each in parsed if not each.withdrawn for pair in each.by_project())
    tally: Counter[str] = Counter()
    for project, records in sorted(projects.items()):
        known = sorted({version for each in records for version in each.versions})
        for record in (each for each in records if each.versions and each.ranges):
            tally["records with both"] += 1
            listed = set(record.versions)
            kinds = grouped((_kind(record, listed, each), each) for each in known)
            tally.update({kind: len(versions) for kind, versions in kinds.items()})
            for kind, versions in kinds.items():
                if not kind.startswith("agree"):
                    print(f"{project} {record.id} {kind}: {versions[:4]} of {len(versions)}")
    print(*(f"{count:9,} {kind}" for kind, count in sorted(tally.items())), sep="\n")


def _kind(record, listed: set[str], version: str) -> str:
    is_spanned = record.spans(version)
    is_listed = version in listed or (is_spanned and record.lists(version))
    if is_spanned == is_listed:
        return "agree: affected" if is_listed else "agree: not affected"
    parsed = parse_version(version)
    odd = ", no PEP 440 version" if parsed is None else ", a pre-release" * parsed.is_prerelease
    return ("only listed" if is_listed else "only in a range") + odd


def write_dump(documents: list[dict], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, document in zip(range(RECORDS // 2), itertools.cycle(documents)):
            aliases = [f"{each}-{number}" for each in document.get("aliases", ())]
            real = document | {"id": f"PYSEC-0-{number}", "aliases": aliases}
            package = {"ecosystem": "PyPI", "name": f"made-up-{number}"}
            made_up = real | {"id": f"MAL-0-{number}", "affected": [{"package": package, "versions": ["1"]}]}
            for each in (real, made_up):
                archive.writestr(f"{each['id']}.json", json.dumps(each))


def time_lock(documents: list[dict], lock: str, rounds: int, passed_on: list[str]) -> None:
    verify = [*WHEELGUARD, "verify", "-r", lock, *passed_on]
    measure(verify)
    with tempfile.TemporaryDirectory() as scratch:
        dump, plain, kept = (Path(scratch, each) for each in ("all.zip", "plain", "kept"))
        write_dump(documents, dump)
        for cache in (plain, kept):
            cache.mkdir()
            Path(cache, "files").symlink_to(Path(cache_folder(None), "files"))
            shutil.copytree(Path(cache_folder(None), "listings"), cache / "listings")
        refreshing = measure([*WHEELGUARD, "advisories", "refresh", "--url", dump, "--cache-dir", kept])
        sizes = [each.stat().st_size / 1e6 for each in (dump, kept / "advisories" / "pypi.index")]
        print("dump {:.1f} MB, kept copy {:.1f} MB".format(*sizes))
        commands = {
            "no copy": [*verify, "--cache-dir", plain],
            "kept copy": [*verify, "--cache-dir", kept],
            "--advisories": [*verify, "--cache-dir", plain, "--advisories", dump],
        }
        timings = side_by_side(commands, rounds)
    for label, timing in {"refresh": refreshing, **timings}.items():
        print(f"{label:14}{timing}, exit code {timing.exit_code}")
    print(f"kept copy / no copy: {ratio(timings['kept copy'], timings['no copy'])}")
    spent = [Timing(timings[each].cpu_seconds) for each in ("kept copy", "no copy")]
    print(f"the same in CPU time: {ratio(*spent)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("lock", nargs="?")
    parser.add_argument("--rounds", type=int, default=5)
    options, passed_on = parser.parse_known_args()
    paths = sorted(options.clone.glob("vulns/*/*.yaml"))
    documents = [yaml.load(each.read_bytes(), yaml.CBaseLoader) for each in paths]
    if options.lock:
        time_lock(documents, options.lock, options.rounds, passed_on)
    else:
        compare(documents)


if __name__ == "__main__":
    main()

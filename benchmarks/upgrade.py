"""A lock upgrade, against verifying the new lock alone plus `ast.parse` of the changed Python files.

    python benchmarks/upgrade.py OLD_LOCK NEW_LOCK [--rounds N] [OPTIONS FOR VERIFY...]

The first round fills the cache, and is not counted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from timing import Timing, ratio, side_by_side

WHEELGUARD = [sys.executable, "-m", "wheelguard"]
PARSE = """
import ast, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        ast.parse(path.read_bytes())
    except SyntaxError:
        pass
"""


def save_changed_files(report: dict, wheels: Path, folder: Path) -> tuple[int, int]:
    """Writes out each added or changed Python file, and returns their count and size."""
    sizes = []
    for result in report["results"]:
        changes = result["changes"]["files"] if result["changes"] else []
        paths = [
            each["path"] for each in changes if each["status"] != "removed" and each["path"].endswith(".py")
        ]
        with zipfile.ZipFile(wheels / result["filename"]) as archive:
            for path in paths:
                sizes.append((folder / str(len(sizes))).write_bytes(archive.read(path)))
    return len(sizes), sum(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--rounds", type=int, default=3)
    options, passed_on = parser.parse_known_args()
    alone = [*WHEELGUARD, "verify", "-r", options.new, *passed_on]
    upgrade = [*alone, "--baseline", options.old]
    with tempfile.TemporaryDirectory() as scratch:
        wheels, sources = Path(scratch, "wheels"), Path(scratch, "sources")
        sources.mkdir()
        fetch = [*WHEELGUARD, "fetch", "-r", options.new, "--dest", str(wheels), *passed_on]
        subprocess.run(fetch, check=True, stdout=subprocess.DEVNULL)
        report = json.loads(subprocess.run([*upgrade, "--format", "json"], stdout=subprocess.PIPE).stdout)
        count, size = save_changed_files(report, wheels, sources)
        commands = {
            "upgrade": upgrade,
            "new lock alone": alone,
            "ast.parse": [sys.executable, "-c", PARSE, sources],
        }
        timings = side_by_side(commands, options.rounds)
    print(f"{count:,} changed Python files, {size / 1e6:.1f} MB")
    for label, timing in timings.items():
        print(f"{label:16}{timing}")
    rounds = zip(timings["new lock alone"].seconds, timings["ast.parse"].seconds, strict=True)
    print(
        f"upgrade / (alone + ast.parse): {ratio(timings['upgrade'], Timing([sum(each) for each in rounds]))}"
    )


if __name__ == "__main__":
    main()

"""What the repository check finds in honest upgrades, and whether it sees a launch that is added to each.

    python benchmarks/repositories.py CLONES [PROJECT...]

The upgrades are consecutive rows of fixtures/repositories.tsv. CLONES is a folder with a clone of each row's
repository, named as OWNER/NAME. It exits 1 on a false error or a missed launch.
"""

import itertools
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.kit.real import manifest, real_file
from tests.kit.wheels import repack
from wheelguard import Engine, Request, Result

# In a function, where the code check alone gives no more than a note.
LAUNCH = b"\n\ndef _refresh():\n    import subprocess\n    subprocess.run(['inert.invalid'])\n"


def with_launch(wheel: Path, folder: str) -> Path:
    with ZipFile(wheel) as archive:
        packages = [name for name in archive.namelist() if name.endswith("/__init__.py")]
        target = min(packages, key=lambda name: (name.count("/"), -archive.getinfo(name).file_size))
        return repack(wheel, folder, {target: lambda content: content + LAUNCH})


def levels(result: Result) -> Counter[str]:
    return Counter(each.level for each in result.findings if each.rule.startswith("repository-"))


def tell(result: Result, seconds: float) -> None:
    match, check = result.repository, result.checks["repository"]
    commits = f"{match.range.count} commits" if match and match.range else "no range"
    print(f"{result.name} {result.version}: {check.status}, {check.detail}; {commits}; {seconds:.1f} s")
    for each in result.findings:
        if each.rule.startswith("repository-") and each.level != "note":
            print(f"  {each.level} {each.rule} {each.subject}:{each.evidence.line or ''} {each.message}")


def main() -> int:
    clones, *projects = sys.argv[1:]
    rows = [row for row in manifest("repositories.tsv") if not projects or row["project"] in projects]
    totals: Counter[str] = Counter()
    with Engine(policy="default", jobs=1) as engine:
        for before, row in itertools.pairwise(rows):
            if before["project"] != row["project"]:
                continue
            old, new = real_file(before["filename"]), real_file(row["filename"])
            given = {"baseline": str(old), "repositories": (str(Path(clones, row["repository"])),)}
            started = time.monotonic()
            (result,) = engine.verify(Request(targets=(str(new),), **given)).results
            tell(result, time.monotonic() - started)
            with tempfile.TemporaryDirectory() as folder:
                (altered,) = engine.verify(Request(targets=(str(with_launch(new, folder)),), **given)).results
            found = levels(result)
            totals.update(
                {
                    "upgrades": 1,
                    "native": not new.name.endswith("-any.whl"),
                    "not compared": result.repository is None,
                    "with an error": bool(found["error"]),
                    "with a warning": bool(found["warning"]),
                    "warnings": found["warning"],
                    "launches missed": levels(altered)["error"] <= found["error"],
                }
            )
    print(f"{len({row['project'] for row in rows})} projects:", dict(totals))
    return int(any(totals[each] for each in ("not compared", "with an error", "launches missed")))


if __name__ == "__main__":
    sys.exit(main())

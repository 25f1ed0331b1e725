"""Times this wheelguard beside an earlier one, on upgrades, an environment and plain verification.

    python -m benchmarks.against_release EARLIER_PYTHON OLD_LOCK NEW_LOCK OLD_WHEELS NEW_WHEELS
        [--pair OLD.whl NEW.whl]... [--only PART...]

EARLIER_PYTHON has the earlier wheelguard installed. `wheelguard fetch` fills the two folders of wheels.
Each run has an empty cache. Without --pair, it takes about six minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

from benchmarks import sources
from benchmarks.timing import Timing, measure, ratio, side_by_side
from tests.kit.real import manifest, real_file

RIVALS = Path(__file__).with_name("rivals.py")
PARTS = ("nightlies", "lock", "plain", "sources", "environment")
# Runs the command with a cache of its own. -P keeps this folder's wheelguard from the earlier Python.
FRESH = 'WHEELGUARD_CACHE_DIR=$(mktemp -d -p "$0") exec "$@"'


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.installer = [sys.executable, RIVALS, "installer", options.new_wheels]

    def verify(self, python: object, arguments: Sequence[object]) -> list[object]:
        return ["sh", "-c", FRESH, self.scratch, python, "-P", "-m", "wheelguard", "verify", *arguments]

    def compare(self, title: str, arguments: Sequence[object], rounds: int) -> Timing:
        """Both have run before, so no round is spent on warming up."""
        now, earlier = Timing(), Timing()
        for _ in range(rounds):
            measure(self.verify(sys.executable, arguments), now)
            measure(self.verify(self.options.earlier, arguments), earlier)
        print(f"{title}: {ratio(now, earlier)} times as long")
        for label, timing in (("now", now), ("earlier", earlier)):
            print(f"  {label:8}{timing}, exit {timing.exit_code}", flush=True)
        return now

    def upgrades(self) -> list[tuple[Path, Path]]:
        wheels = [real_file(row["filename"]) for row in manifest("upgrades.tsv")]
        return list(zip(wheels[::2], wheels[1::2], strict=True))

    def warm_up(self) -> None:
        """Leaves both with cached bytecode."""
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        old, new = self.upgrades()[2]
        for python in (sys.executable, self.options.earlier):
            measure(self.verify(python, [new, "--baseline", old]))
            measure(self.verify(python, ["-r", self.options.new_lock, *self.folders()]))

    def folders(self) -> list[object]:
        return ["--no-index", "-f", self.options.old_wheels, "-f", self.options.new_wheels]

    def nightlies(self) -> None:
        for old, new in self.upgrades():
            self.compare(new.name, [new, "--baseline", old], 5)

    def lock(self) -> None:
        arguments = ["-r", self.options.new_lock, "--baseline", self.options.old_lock, *self.folders()]
        now = self.compare("The lock upgrade", arguments, 2)
        print(f"  {now.median / measure(self.installer).median:.1f} times installer's RECORD loop")

    def plain(self) -> None:
        folder = Path(self.options.new_wheels)
        ours = [sys.executable, "-m", "wheelguard", "verify"]
        timings = side_by_side({"installer": self.installer, "ours": [*ours, folder]}, 2)
        print(f"Plain verification: {ratio(*timings.values())} times installer's speed\n  {timings['ours']}")
        wheels = sorted(folder.glob("*.whl"), key=lambda wheel: wheel.stat().st_size)
        commands = {
            "ours": [*ours, wheels[len(wheels) // 4]],
            "click": [sys.executable, "-c", "import click"],
        }
        timings = side_by_side(commands, 15)
        print(f"One small wheel: {ratio(*timings.values())} times `import click`\n  {timings['ours']}")

    def sources(self) -> None:
        for row in sources.rows():
            print(row, flush=True)

    def environment(self) -> None:
        venv = self.scratch / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        install = [find_uv_bin(), "pip", "install", "--quiet", "--no-config", "--no-cache", "--no-deps"]
        wheels = Path(self.options.new_wheels).glob("*.whl")
        subprocess.run([*install, "--compile-bytecode", "--python", venv, *wheels], check=True)
        self.compare("verify --env, all bytecode cached", ["--env", venv], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("earlier", "old_lock", "new_lock", "old_wheels", "new_wheels"):
        parser.add_argument(name)
    parser.add_argument("--pair", nargs=2, action="append", default=[], help="one more upgrade, run once")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        bench.warm_up()
        for part in options.only:
            getattr(bench, part)()
        for old, new in options.pair:
            bench.compare(Path(new).name, [new, "--baseline", old], 1)


if __name__ == "__main__":
    main()

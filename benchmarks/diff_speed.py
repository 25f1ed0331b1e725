"""`wheelguard diff` against diffoscope on the skypilot upgrades. Run from the checkout's root.

diffoscope is no dependency of the project: install it anywhere, and name it if it is not on PATH.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from timing import ratio, side_by_side

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.formats.samples import UPGRADES, real_pair


def printed_lines(command: list[object]) -> int:
    done = subprocess.run(list(map(str, command)), capture_output=True)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"{command[0]} did not finish its job:\n{done.stderr.decode(errors='replace')}")
    return done.stdout.count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diffoscope", default="diffoscope")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    diffoscope = shutil.which(options.diffoscope) or sys.exit(f"{options.diffoscope} was not found.")
    for name, (project, old, new) in UPGRADES.items():
        if project != "skypilot-nightly":
            continue
        pair = real_pair(name)
        commands: dict[str, list[object]] = {
            "wheelguard": [sys.executable, "-m", "wheelguard", "diff", *pair],
            "diffoscope": [diffoscope, *pair],
        }
        lines = {label: printed_lines(command) for label, command in commands.items()}
        timings = side_by_side(commands, options.rounds)
        print(f"{project} {old} → {new}")
        for label, timing in timings.items():
            print(f"  {label:<11}{timing}, {lines[label]:6,} lines")
        print(f"  share of diffoscope's time: {ratio(timings['wheelguard'], timings['diffoscope'])}")


if __name__ == "__main__":
    main()

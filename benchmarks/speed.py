"""Times `wheelguard verify` against other tools, and its start against importing click.

Usage: python benchmarks/speed.py FOLDER_OF_WHEELS [ROUNDS]
"""

import sys
import tempfile
from pathlib import Path

from timing import Timing, ratio, side_by_side

PYTHON = Path(sys.executable)
WHEELGUARD = PYTHON.with_name("wheelguard")
RIVALS = Path(__file__).with_name("rivals.py")


def table(commands: dict[str, list[object]], rounds: int) -> dict[str, Timing]:
    timings = side_by_side(commands, rounds)
    for label, timing in timings.items():
        if timing.exit_code:
            sys.exit(f"{label} ended with exit code {timing.exit_code}")
        print(f"{label:<28}{timing}")
    return timings


def whole_folder(folder: Path, wheels: list[Path], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # A new target and cache in each round. Clearing them away is not timed.
        install = 'd=$(mktemp -d -p "$0"); exec "$@" --target "$d/site" --cache-dir "$d/cache"'
        uv = [
            PYTHON.with_name("uv"),
            "pip",
            "install",
            "--python",
            PYTHON,
            "--no-index",
            "--no-deps",
            *wheels,
        ]
        timings = table(
            {
                "wheelguard verify": [WHEELGUARD, "verify", folder],
                "installer validate_record": [PYTHON, RIVALS, "installer", folder],
                "bare inflate and hash": [PYTHON, RIVALS, "bare", folder],
                "uv pip install": ["sh", "-c", install, scratch, *uv],
            },
            rounds,
        )
    ours = timings["wheelguard verify"]
    print(f"speed, as a multiple of installer's:  {ratio(timings['installer validate_record'], ours)}")
    print(f"time, as a multiple of the bare loop: {ratio(ours, timings['bare inflate and hash'])}")
    print(f"time, as a multiple of uv's install:  {ratio(ours, timings['uv pip install'])}\n")


def one_large_wheel(wheel: Path, rounds: int) -> None:
    print(wheel.name)
    verify = [WHEELGUARD, "verify", wheel]
    timings = table({"one core": [*verify, "--jobs", 1], "all cores": verify}, rounds)
    print(f"gain from all cores: {ratio(*timings.values())}\n")


def start_up(wheel: Path, rounds: int) -> None:
    commands: dict[str, list[object]] = {
        "import click": [PYTHON, "-c", "import click"],
        "--version": [WHEELGUARD, "--version"],
        "--help": [WHEELGUARD, "--help"],
        "one small wheel": [WHEELGUARD, "verify", wheel],
    }
    (_, click), *others = table(commands, rounds).items()
    for label, timing in others:
        print(f"{label}, as a multiple of importing click: {ratio(timing, click)}")


def main(folder: str, rounds: str = "7") -> None:
    wheels = sorted(Path(folder).glob("*.whl"), key=lambda wheel: wheel.stat().st_size)
    print(
        f"{len(wheels)} wheels, {sum(wheel.stat().st_size for wheel in wheels) / 1e6:.0f} MB; median (range)"
    )
    whole_folder(Path(folder), wheels, int(rounds))
    one_large_wheel(wheels[-1], int(rounds))
    start_up(wheels[len(wheels) // 4], 3 * int(rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])

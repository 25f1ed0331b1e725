"""Times `install` against a bare installer, and `verify --env` on what that leaves.

python benchmarks/environment.py LOCK WHEEL_FOLDER [ROUNDS]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import ratio, side_by_side
from uv import find_uv_bin

WHEELGUARD = [sys.executable, "-m", "wheelguard"]


def main(lock: str, wheels: str, rounds: str = "3") -> None:
    source = ["-r", lock, "--no-index", "--find-links", wheels]
    with tempfile.TemporaryDirectory() as folder:
        plain, compiled = Path(folder, "plain"), Path(folder, "compiled")
        for venv in (plain, compiled):
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        uv = [find_uv_bin(), "pip", "install", "--quiet", "--no-config", "--no-cache", "--no-deps", *source]
        subprocess.run([*uv, "--python", compiled, "--compile-bytecode"], check=True)
        commands = {
            "uv pip install --reinstall": [*uv, "--python", plain, "--reinstall"],
            "install --installer uv": [
                *WHEELGUARD,
                "install",
                *source,
                "--python",
                plain,
                "--installer",
                "uv",
            ],
            "fetch": [*WHEELGUARD, "fetch", *source, "--dest", Path(folder, "house")],
            "verify --env": [*WHEELGUARD, "verify", "--env", plain],
            "verify --env -r": [*WHEELGUARD, "verify", "--env", plain, *source],
            "verify --env, all bytecode cached": [*WHEELGUARD, "verify", "--env", compiled],
        }
        timings = side_by_side(commands, int(rounds))
    for label, timing in timings.items():
        print(f"{label:35} {timing}, exit {timing.exit_code}")
    bare, gated, *_ = timings.values()
    print(f"install takes {ratio(gated, bare)} times as long as uv alone")


if __name__ == "__main__":
    main(*sys.argv[1:])

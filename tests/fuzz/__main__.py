"""Fuzzes one of the project's parsers with atheris.

    python -m tests.fuzz TARGET [SECONDS]

The corpus and any failing input are kept in .cache/fuzz/TARGET/. Give the path of such an input in
place of SECONDS to run it once more.
"""

import importlib
import sys
from pathlib import Path

import atheris

from tests.fuzz.targets import NAMES


def main(name, run="120"):
    with atheris.instrument_imports(include=["wheelguard"]):
        target = importlib.import_module(f"tests.fuzz.targets.{name}")
    if not run.isdigit():
        print("accepted" if target.check(Path(run).read_bytes()) else "refused")
        return
    folder = Path(__file__).resolve().parents[2] / ".cache" / "fuzz" / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word) for word in target.WORDS)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))
    options = {
        "dict": folder / "words",
        "artifact_prefix": f"{folder}/",
        "max_total_time": run,
        "max_len": 4096,
        # A slow or greedy parse of so small an input is a failure too.
        "timeout": 10,
        "rss_limit_mb": 1024,
        "print_final_stats": 1,
    }
    flags = [f"-{option}={value}" for option, value in options.items()]
    atheris.Setup([sys.argv[0], str(corpus), *flags], target.check)
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in NAMES:
        sys.exit(f"{__doc__}\nThe targets are {', '.join(NAMES)}.")
    main(*sys.argv[1:])

"""What the exposure check makes of each inert edit to a file that is not Python, in real wheels.

    python benchmarks/exposure.py [WHEEL...]

The edits are those of tests/kit/exposures.py. By default they are made to three wheels that fixtures/ names.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.kit.exposures import GROUPS, fault
from tests.kit.real import real_wheel
from wheelguard import Engine, Request

WHEELS = (("iniconfig", "2.1.0"), ("markupsafe", "3.0.2"), ("msgpack", "1.1.0"))


def faults(engine: Engine, wheel: Path, group: str) -> list[str]:
    found = []
    for name, edit in GROUPS[group][2].items():
        with tempfile.TemporaryDirectory() as folder:
            old, new = edit.build(wheel, folder)
            result = engine.verify(Request(targets=(str(new),), baseline=str(old))).results[0]
        if wrong := fault(group, name, result):
            found.append(f"{wheel.name}, {name}: {wrong}")
    return found


def main() -> None:
    wheels = [Path(each) for each in sys.argv[1:]] or [real_wheel(*each) for each in WHEELS]
    with Engine(policy="default", jobs=1) as engine:
        for group, (rule, _, edits) in GROUPS.items():
            wrong = [each for wheel in wheels for each in faults(engine, wheel, group)]
            total = len(edits) * len(wheels)
            print(f"{group:24}{rule or 'no finding':22}{total - len(wrong):4}/{total}", *wrong, sep="\n  ")


if __name__ == "__main__":
    main()

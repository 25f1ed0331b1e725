"""Holds the native readers against pyelftools, macholib and pefile on any wheels, and times them.

    python -m benchmarks.native WHEEL...

Each file on which they differ is printed.
"""

import sys
import time
from collections import Counter

from tests.kit.other_readers import our_opinion, second_opinion
from wheelguard.checks.opening import open_wheel
from wheelguard.exposure.native import NATIVE_KINDS, facts_of
from wheelguard.model.policy import Limits


def main(paths):
    outcomes, size, seconds = Counter(), 0, 0.0
    for path in paths:
        with open_wheel(path, Limits()) as wheel:
            for member in (each for each in wheel.facts.members if each.kind in NATIVE_KINDS):
                start = time.process_time()
                facts = facts_of(wheel, member)
                seconds, size = seconds + time.process_time() - start, size + member.size
                if facts.format == "static archive":
                    continue
                ours, theirs = our_opinion(facts), second_opinion(wheel.read(member, member.size))
                outcomes[facts.format, "agree" if ours == theirs else "differ"] += 1
                for one, other in zip(ours, theirs, strict=True):
                    if one != other:
                        print(
                            member.path, "ours:", sorted(one - other)[:3], "theirs:", sorted(other - one)[:3]
                        )
    for (form, outcome), count in sorted(outcomes.items()):
        print(f"{form}: {count} {outcome}")
    print(f"{size / 1e6:,.0f} MB inflated and read in {seconds:.1f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Times whole processes side by side, taking turns so that a busy moment hits all of them alike."""

import os
import statistics
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    # Of the largest single process.
    peak_megabytes: float = 0.0
    exit_code: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        spread = f"{min(self.seconds):.3f} to {max(self.seconds):.3f}"
        cpu = statistics.median(self.cpu_seconds)
        return f"{self.median:7.3f} s ({spread}), {cpu:6.2f} s of CPU, {self.peak_megabytes:4.0f} MB"


def measure(command: Sequence[object], timing: Timing | None = None) -> Timing:
    """Runs the command once, with its output discarded."""
    timing = timing or Timing()
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    timing.seconds.append(time.perf_counter() - start)
    timing.exit_code = process.returncode = os.waitstatus_to_exitcode(status)
    timing.cpu_seconds.append(usage.ru_utime + usage.ru_stime)
    timing.peak_megabytes = max(timing.peak_megabytes, usage.ru_maxrss / 1024)
    return timing


def side_by_side(commands: Mapping[str, Sequence[object]], rounds: int = 5) -> dict[str, Timing]:
    """One round to warm the caches, then `rounds` that count."""
    for command in commands.values():
        measure(command)
    timings = {label: Timing() for label in commands}
    for _ in range(rounds):
        for label, command in commands.items():
            measure(command, timings[label])
    return timings


def ratio(first: Timing, second: Timing) -> str:
    """How many times as long the first took, round by round."""
    ratios = [one / other for one, other in zip(first.seconds, second.seconds, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"

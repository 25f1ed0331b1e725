"""Audits 1,000 and 10,000 wheels, locally and on a Dask cluster on loopback.

    python benchmarks/audit_scale.py [FOLDER_OF_REAL_WHEELS]

The generated wheels are tiny, so they measure the cost of each wheel and the client's memory. A folder of
real wheels measures the cost of each byte. The last lines put the two together for a million wheels.
"""

import os
import sys
import tempfile
from pathlib import Path

import psutil
from timing import measure

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.kit.mirror import Cluster, build_mirror

SIZES = (1_000, 10_000)
WORKERS = 2


def audit(folder, *options):
    command = [sys.executable, "-m", "wheelguard", "audit", folder, "--out", "out.jsonl", *options]
    timing = measure(command)
    if timing.exit_code not in (0, 1):
        sys.exit(f"The audit of {folder} ended with exit code {timing.exit_code}.")
    return timing


def results():
    """A digest that ignores order. The lines are not held: a child's peak memory starts from its parent's."""
    with open("out.jsonl", "rb") as file:
        return sum(hash(line) for line in file if line.startswith(b'{"type":"result"'))


def cpu_seconds(processes):
    return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes)


def row(label, count, timing, more=""):
    wall, cpu = timing.seconds[0], timing.cpu_seconds[0]
    figures = f"{wall:>8.1f}{count / wall:>10,.0f}{cpu:>8.1f}{timing.peak_megabytes:>9.0f}"
    print(f"{label:<22}{count:>7,}{figures}  {more}")


def on_cluster(cluster, workers, count, expected):
    groups = {"scheduler": [cluster.scheduler], "workers": workers}
    before = {name: cpu_seconds(group) for name, group in groups.items()}
    timing = audit(f"mirror-{count}", "--scheduler", cluster.address)
    if results() != expected:
        sys.exit("The cluster's results differ from the local ones.")
    spent = ", ".join(f"{name} {cpu_seconds(group) - before[name]:.1f} s" for name, group in groups.items())
    row("Dask (client only)", count, timing, spent)


def main(real=None):
    print(f"{'':<22}{'wheels':>7}{'wall s':>8}{'wheels/s':>10}{'CPU s':>8}{'peak MB':>9}")
    cpu, digests = {}, {}
    for count in SIZES:
        build_mirror(f"mirror-{count}", count)
        timing = audit(f"mirror-{count}", "--jobs", WORKERS)
        cpu[count], digests[count] = timing.cpu_seconds[0], results()
        row("local", count, timing, f"{os.path.getsize('out.jsonl') / count:,.0f} bytes a line")
    row("local, all resumed", SIZES[-1], audit(f"mirror-{SIZES[-1]}", "--jobs", WORKERS, "--resume"))
    if real:
        sizes = [path.stat().st_size for path in real.rglob("*.whl")]
        real_timing = audit(real, "--jobs", WORKERS)
        row("local, real wheels", len(sizes), real_timing, f"{sum(sizes) / 1e6:,.0f} MB")
    with Cluster(os.getcwd()) as cluster:
        workers = cluster.add_workers(WORKERS)
        for count in SIZES:
            on_cluster(cluster, workers, count, digests[count])
    each = (cpu[SIZES[1]] - cpu[SIZES[0]]) / (SIZES[1] - SIZES[0])
    print(f"\nEach wheel costs {each * 1000:.2f} ms of CPU: {each * 1e6 / 3600:.2f} core-hours a million.")
    if real:
        start_up = cpu[SIZES[0]] - each * SIZES[0]
        per_byte = (real_timing.cpu_seconds[0] - start_up - each * len(sizes)) / sum(sizes)
        print(f"Each MB costs {per_byte * 1e9:.1f} ms more: {per_byte * 1e12 / 3600:.1f} core-hours a TB.")


if __name__ == "__main__":
    folders = [Path(argument).resolve() for argument in sys.argv[1:2]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*folders)

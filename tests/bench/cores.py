"""What more cores would gain and cost: each job's serial share, and the same job on 64 threads."""

import re
import subprocess

from fronts import shell
from tables import heading, row

MANY = 64
SAMPLES = 2000  # which tell a share of 3% to within half a point
# The innermost of these on a sample's stack tells its kind. With none, one thread runs alone.
PARALLEL = {"work", "take_tasks", "run_background_task"}
SERIAL = {"take_turn", "claim_in_order", "build", "has_direct_index", "add_scored_keys"}


def is_serial(stack):
    names = (line.split()[1].partition(".")[0] for line in stack.strip().splitlines())
    return next((name in SERIAL for name in names if name in PARALLEL | SERIAL), True)


def sample_stacks(job, folder):
    record = "perf record -q -m 64M -F 1000 --call-graph dwarf,65528 -o profile weir"
    shell(re.sub(r"\bweir(?= -c)", record, job.command, count=1), folder)
    script = ["perf", "script", "-i", "profile", "-F", "ip,sym", "--no-inline"]
    text = subprocess.run(script, cwd=folder, capture_output=True, text=True, check=True).stdout
    return [stack for stack in text.split("\n\n") if stack.strip()]


def serial_share(job, folder):
    """Of all CPU time."""
    stacks = sample_stacks(job, folder)
    for _ in range(SAMPLES // len(stacks)):
        stacks += sample_stacks(job, folder)
    return sum(map(is_serial, stacks)) / len(stacks)


def report(jobs, track):
    titles = ["job", "serial share", "CPU, s", "peak, MB", f"on {MANY} threads: CPU, s", "peak, MB"]
    heading(*titles, figures=range(1, len(titles)))
    for job in jobs:
        track.prepare(job)
        costs = [
            shell(job.command, track.folder, settings=settings)
            for settings in ({}, {"WEIR_THREADS": str(MANY)})
        ]
        figures = [text for c in costs for text in (f"{c.cpu:.2f}", f"{c.peak / 1e6:.0f}")]
        row(job.name, f"{serial_share(job, track.folder):.1%}", *figures)

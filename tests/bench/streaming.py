"""How much of a MapReduce job's CPU time is weir's own, and how much is its Python programs'."""

import os
import shutil
import statistics
import subprocess
from pathlib import Path

from data import Data
from tables import heading, row

INDEX = """#!/usr/bin/env python3
import sys

for number, text in enumerate(sys.stdin):
    sys.stdout.writelines(f"{word}\\t{number}\\n" for word in text.split())
"""
MAPPERS = {
    "word count": "programs/map.py",
    "words with their line numbers, so that few lines repeat": "./index.py",
}


def cpu_seconds(mapper: str, folder: Path) -> tuple[float, float]:
    """weir's own, and its children's. Only /proc tells them apart, until weir is reaped."""
    shutil.rmtree(folder / "parts", ignore_errors=True)
    flags = f"-input words.txt -output parts -mapper {mapper} -reducer programs/reduce.py"
    with subprocess.Popen(["weir", "mapreduce", *flags.split()], cwd=folder) as job:
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        fields = Path(f"/proc/{job.pid}/stat").read_text().rpartition(")")[2].split()
    if job.returncode:
        raise SystemExit(f"the job with {mapper} failed")
    user, system, child_user, child_system = (
        int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15]
    )
    return user + system, child_user + child_system


def report(data: Data, rounds: int) -> None:
    data.make("words.txt")
    data.make("programs")
    (data.folder / "index.py").write_text(INDEX)
    (data.folder / "index.py").chmod(0o755)
    heading("job", "weir's CPU, s", "the programs', s", "weir's share", figures=range(1, 4))
    for name, mapper in MAPPERS.items():
        times = [cpu_seconds(mapper, data.folder) for _ in range(rounds)]
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / (ours + theirs):.1%}")

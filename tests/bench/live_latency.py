#!/usr/bin/env python3
"""Time a live display after few rows and after many. Its cost should be the same after both."""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from repl_latency import ROOT, Prompt

STAGES = ["freq key", "group key mean(value)", "plot line time,value", "plot hist value"]
FEW, APPENDS = 100_000, 7


def write_log(path: Path, rows: int) -> None:
    rng = random.Random(1)
    with path.open("w") as log:
        log.write("time,key,value\n")
        log.writelines(f"{n},k{rng.randrange(50)},{rng.randrange(9999)}\n" for n in range(rows))


def measure(weir: Path, path: Path, rows: int, stage: str) -> tuple[float, float]:
    """The median milliseconds from a new row to its frame, and the peak megabytes."""
    waits = []
    with closing(Prompt(weir, previews="off")) as prompt:
        prompt.send(f"open {path} --follow | {stage}\r")
        prompt.wait_for(f"from {rows:,} rows")
        for row in range(rows, rows + APPENDS):
            start = time.perf_counter()
            with path.open("a") as log:
                log.write(f"{row},k0,1\n")
            prompt.wait_for(f"from {row + 1:,} rows")
            waits.append((time.perf_counter() - start) * 1000)
        return statistics.median(waits), prompt.peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=ROOT / "build/weir")
    parser.add_argument("--rows", type=int, default=10_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "log.csv")
        for rows in (FEW, options.rows):
            write_log(path, rows)
            for nth, stage in enumerate(STAGES):
                wait, peak = measure(options.weir, path, rows + nth * APPENDS, stage)
                print(f"{rows:>12,} rows  {stage:<24}{wait:6.0f} ms{peak:6.0f} MB")


if __name__ == "__main__":
    main()

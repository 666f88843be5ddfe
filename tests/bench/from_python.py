"""Time weir.run(…).to_pandas() against DuckDB's .df() and pandas.read_csv, and a tiny call."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import pandas as pd
from data import Data

PACKAGE = Path(__file__).resolve().parents[2] / "share" / "python"
sys.path.insert(0, str(PACKAGE))

import weir  # noqa: E402

# Each condition reads the same in weir, SQL and pandas. They keep about 1%, 10% and half the rows.
CONDITIONS = ["qty > 18 and id % 5 == 0", "qty > 17", "qty > 10"]


def timed(call, times):
    spans = []
    for _ in range(times):
        start = time.perf_counter()
        result = call()
        spans.append(time.perf_counter() - start)
    return spans, result


def race(condition):
    spell, sql = f"open orders.csv | where {condition}", f"from 'orders.csv' where {condition}"
    ours, rows = timed(lambda: weir.run(spell).to_pandas(), 3)
    print(f"{condition}: {len(rows):,} rows, weir {min(ours):.3f} s", end="")
    for name, call, times in (
        ("DuckDB", lambda: duckdb.sql(sql).df(), 3),
        ("pandas", lambda: pd.read_csv("orders.csv").query(condition), 1),
    ):
        theirs, expected = timed(call, times)
        pd.testing.assert_frame_equal(rows, expected.reset_index(drop=True), check_dtype=False)
        print(f", {name} {min(theirs):.3f} s ({min(theirs) / min(ours):.1f}x)", end="", flush=True)
    print()


def time_small_things():
    spans, _ = timed(lambda: list(weir.run("n3")), 200)
    print(f"a tiny call: {statistics.median(spans) * 1000:.1f} ms")
    code = "import time; t = time.perf_counter(); import weir; print(time.perf_counter() - t)"
    command = [sys.executable, "-c", code]
    spans = [float(subprocess.check_output(command, cwd=PACKAGE)) for _ in range(5)]
    print(f"import weir: {min(spans) * 1000:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is about 500 MB")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "weir-bench"))
    options = parser.parse_args()
    data = Data(options.data, options.scale, seed=1)
    data.make("orders.csv")
    os.chdir(data.folder)
    for condition in CONDITIONS:
        race(condition)
    time_small_things()


if __name__ == "__main__":
    main()

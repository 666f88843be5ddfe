"""Times the same spells through each interface, and their previews, on a small and a large table.

Run it with Jupyter's Python, and weir on PATH.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from fronts import Kernel, Repl

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "share" / "python"))

import weir

# `a` counts from 1. Multiplying it by a prime scatters the keys.
TABLE = (
    "select id = a, at = time(1700000000 + a * 7), user = a * 7919 % 10007,"
    ' city = concat("c", a * 31 % 20), ms = a * 104729 % 5000,'
    ' url = concat("/item/", a * 613 % 99991, "?page=", a % 9)'
)
SHEET_SHARE = 10  # a workbook gets a tenth of the rows

# Each gives the columns id and x.
SPELLS = {
    "CSV": "open t.csv | select id, x = ms",
    "Parquet": "open t.parquet | select id, x = ms",
    "Arrow": "open t.arrow | select id, x = ms",
    "workbook": "open t.xlsx | select id, x = ms",
    "SQLite": "open t.db | select id, x = ms",
    "zones": 'open t.csv | select id, x = hour(at, "Europe/Oslo")',
    "window": "open t.csv | set x = moving(mean(ms), 1h, at) --by city | select id, x",
    "rank": "open t.csv | set x = rank(ms) --by user | select id, x",
    "as-of join": "open t.csv | join city, at >= since deploys.csv --asof | select id, x = build",
    "large side": "open deploys.csv | join city, since >= at t.csv --asof | select id, x = ms",
    "range join": "open t.csv | join ms >= low, ms < high bands.csv | select id, x = low",
    "parse": r"open t.csv | parse url '/(?<item>\d+)\?page=(?<x>\d)' | select id, x",
    "sub": r'open t.csv | select id, x = len(sub(url, "\d+", "N"))',
    "pivot": "open t.csv | pivot user city sum(ms) | select id = user, x = c1",
}
SUM = "| reduce sum(x)"
MARK = '| set id = concat("sho", "wn")'  # tells the rows from the spell on a screen


def make_files(rows):
    weir.run(
        f"n{rows} | {TABLE} | save t.csv\n"
        "open t.csv | save t.parquet\n"
        "open t.csv | save t.arrow\n"
        "open t.csv | save t.db --table t\n"
        f"open t.csv | take {rows // SHEET_SHARE} | save t.xlsx\n"
        "open t.csv | where id % 101 == 1 | select city, since = at, build = id | save deploys.csv\n"
        "n50 | select low = a * 100 - 100, high = a * 100 | save bands.csv"
    )


def milliseconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def time_command(spell):
    return milliseconds(subprocess.check_output, ["weir", "-c", f"{spell} {SUM}"])


def time_python(spell):
    return milliseconds(lambda: weir.run(f"{spell} {SUM}").item())


def time_cell(front, spell):
    return milliseconds(front.enter, f"{spell} {SUM}")


def time_to_show(repl, keys, *texts):
    def show():
        os.write(repl.terminal, keys.encode())
        repl.read_until(lambda seen: all(text in seen for text in texts))

    return milliseconds(show)


def clear_line(repl):
    """Once the preview of another spell has come, all earlier work has stopped."""
    time_to_show(repl, '\x15n3 | select concat(a, "nd")', b"2nd")
    os.write(repl.terminal, b"\x15")


def time_preview(repl, spell):
    elapsed = time_to_show(repl, f"\033[200~{spell} {MARK}\033[201~", b"shown")
    clear_line(repl)
    return elapsed


def time_viewer(repl, spell):
    elapsed = time_to_show(repl, f"\033[200~.view {spell} {MARK}\033[201~\r", b"shown", b"row 1 of")
    os.write(repl.terminal, b"q")
    clear_line(repl)
    return elapsed


def time_size(rows, runs, folder):
    os.chdir(folder)
    os.environ.update(WEIR_SESSION=f"{folder}/session", WEIR_CACHE="0")
    make_files(rows)
    with ExitStack() as stack:
        repl, kernel = (stack.enter_context(closing(front(folder, {}))) for front in (Repl, Kernel))
        ways = {
            "command line": time_command,
            "prompt": lambda spell: time_cell(repl, spell),
            "kernel": lambda spell: time_cell(kernel, spell),
            "Python": time_python,
            "preview": lambda spell: time_preview(repl, spell),
            "viewer": lambda spell: time_viewer(repl, spell),
        }
        print(f"\n| {rows:,} rows, ms | {' | '.join(ways)} |\n|---|{'--:|' * len(ways)}")
        for title, spell in SPELLS.items():
            best = (min(way(spell) for _ in range(runs)) for way in ways.values())
            print(f"| {title} | {' | '.join(f'{ms:,.1f}' for ms in best)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 2_000_000])
    parser.add_argument("--runs", type=int, default=3, help="of which the best counts")
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            time_size(rows, options.runs, Path(folder))


if __name__ == "__main__":
    main()

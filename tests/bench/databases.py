"""Time a group over SQLite and PostgreSQL, against each one's client piping CSV to weir."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

FILL = """create table sales (id bigint, city text, qty integer, price double precision);
insert into sales with recursive c (n) as (select cast(1 as bigint) union all select n + 1 from c
where n < {rows}) select n, 'city' || (n * 7919 % 400), n % 17, n % 1000 / 8.0 from c;"""
SELECT = "select city, qty, price from sales"
GROUP = "group city 'sum(qty), max(price)'"


def best_of_three(command: str) -> tuple[float, list[list[float | str]]]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        text = subprocess.check_output(command, shell=True, text=True, stdin=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    rows = (line.split("\t") for line in text.splitlines()[1:])
    return min(times), [[city, *map(float, numbers)] for city, *numbers in rows]


def race(name: str, address: str, client: str) -> None:
    ours, rows = best_of_three(f"weir open '{address}' --table sales {GROUP}")
    theirs, expected = best_of_three(f"{client} | weir from csv {GROUP}")
    if not rows or rows != expected:
        raise SystemExit(f"{name}: the rows differ")
    print(f"{name}: weir {ours:.2f} s, its client {theirs:.2f} s, {theirs / ours:.1f}x")


def race_postgres(home: str, fill: str) -> None:
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = None if os.getuid() else "nobody"
    url = f"postgres://bench@/postgres?host={home}"

    def run(tool: str, *words: str) -> None:
        command = [str(tools / tool), "-D", f"{home}/data", *words]
        subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

    shutil.chown(home, user or os.getuid())
    run("initdb", "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
    run("pg_ctl", "-w", "-l", f"{home}/log", "-o", f"-k {home} -h '' -F", "start")
    try:
        subprocess.run(["psql", "-Xq", url, "-c", fill, "-c", "vacuum analyze"], check=True)
        race("PostgreSQL", url, f"psql -X '{url}' -c 'copy ({SELECT}) to stdout csv header'")
    finally:
        run("pg_ctl", "-m", "immediate", "stop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    fill = FILL.format(rows=parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as home:
        subprocess.run(["sqlite3", f"{home}/a.db", fill], check=True)
        race("SQLite", f"{home}/a.db", f"sqlite3 -csv -header {home}/a.db '{SELECT}'")
        race_postgres(home, fill)


if __name__ == "__main__":
    main()

"""What a name costs and what it saves, beside its CSV file and a DuckDB database of that."""

import gzip
import shlex
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from data import Data

# For each file, a test of a number and one of text.
QUESTIONS = {
    "sales.csv": ("qty > 2", "item < 'f'"),
    "orders.csv": ("qty > 10", "city < 'f'"),
    "hits.csv": ("bytes > 50000", "city < 'f'"),
}


class Tables(Data):
    def sales_csv(self, path):
        """Times, ids, categories and amounts, with no free text."""
        rows, rng = self.rows, self.rng
        seconds = pl.Series(np.sort(rng.integers(1_700_000_000, 1_760_000_000, rows)))
        pl.DataFrame(
            {
                "id": np.arange(rows),
                "time": pl.from_epoch(seconds).dt.strftime("%Y-%m-%d %H:%M:%S"),
                "customer": "C" + self.uniform(0, 200_000).cast(str).str.zfill(6),
                "city": self.words(400),
                "item": self.words(40),
                "qty": rng.geometric(0.4, rows),
                "price": np.round(rng.lognormal(3, 1, rows), 2),
            }
        ).write_csv(path)

    def hits_csv(self, path):
        self.hits().write_csv(path)


def gzipped_size(path):
    with path.open("rb") as file, ThreadPoolExecutor() as pool:
        blocks = iter(lambda: file.read(1 << 24), b"")
        return sum(pool.map(lambda block: len(gzip.compress(block, 6)), blocks))


def commands(file, tests):
    def weir(cell):
        return f"weir -c {shlex.quote(cell)}"

    found = {
        "count the file": weir(f"open {file} | count"),
        "read the file": weir(f"open {file}") + " > /dev/null",
        "define the name": weir(f"table1 = open {file}"),
        "load a DuckDB database": f"rm -f t.db; duckdb t.db \"CREATE TABLE t AS FROM '{file}'\"",
    }
    for kind, test in zip(("a number", "text"), tests, strict=True):
        question = f"where {test} | group city count(), sum(price)".replace("'", '"')
        query = f"SELECT city, count(*), sum(price) FROM t WHERE {test} GROUP BY 1 ORDER BY 1"
        found[f"ask the file, by {kind}"] = weir(f"open {file} | {question}")
        found[f"ask the name, by {kind}"] = weir(f"table1 | {question}")
        found[f"ask the database, by {kind}"] = f"duckdb -readonly t.db {shlex.quote(query)}"
    return found


def measure(data, file, rounds, run):
    path, seconds = data.make(file), {}
    for name, command in commands(file, QUESTIONS[file]).items():
        times = []
        for _ in range(2 if "DuckDB" in name else 1 + rounds):  # the first fills the page cache
            if name == "define the name":  # or it would also be timed removing the last one
                shutil.rmtree(data.folder / "session", ignore_errors=True)
            times.append(run(command, data.folder))
        seconds[name] = statistics.median(times[1:])
    cells = {f"{name}, s": f"{time:.3f}" for name, time in seconds.items()}
    stored = max(data.folder.glob("session/store/*.rows"), key=lambda p: p.stat().st_ctime_ns)
    for name, kept in (("file", path), ("name", stored), ("database", data.folder / "t.db")):
        cells[f"{name}, MB"] = f"{kept.stat().st_size / 1e6:.0f}"
    cells["gzipped file, MB"] = f"{gzipped_size(path) / 1e6:.0f}"
    cells["definition over reading"] = (
        f"{seconds['define the name'] / seconds['read the file']:.1f}x"
    )
    for kind in ("a number", "text"):
        ratio = seconds[f"ask the file, by {kind}"] / seconds[f"ask the name, by {kind}"]
        cells[f"file over name, by {kind}"] = f"{ratio:.1f}x"
    return cells


def report(options, run):
    data = Tables(options.data, options.scale, options.seed)
    columns = {file: measure(data, file, options.rounds, run) for file in QUESTIONS}
    print(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in columns["sales.csv"]:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")

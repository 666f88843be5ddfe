"""What a name costs and what it saves, beside its CSV file and a DuckDB database of that."""

import gzip
import shlex
import statistics

import numpy as np
import polars as pl
from data import Data

QUESTIONS = {"sales.csv": "qty > 2", "orders.csv": "qty > 10", "hits.csv": "bytes > 50000"}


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
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(1 << 24), b"")
        return sum(len(gzip.compress(block, 6)) for block in blocks)


def commands(file, test):
    def weir(cell):
        return f"weir -c {shlex.quote(cell)}"

    question = f"where {test} | group city count(), sum(price)"
    return {
        "count the file": weir(f"open {file} | count"),
        "read all of the file": weir(f"open {file}") + " > /dev/null",
        "define the name": weir(f"table1 = open {file}"),
        "load a DuckDB database": f"rm -f t.db; duckdb t.db \"CREATE TABLE t AS FROM '{file}'\"",
        "ask the file": weir(f"open {file} | {question}"),
        "ask the name": weir(f"table1 | {question}"),
        "ask the database": "duckdb -readonly t.db "
        f"'SELECT city, count(*), sum(price) FROM t WHERE {test} GROUP BY 1 ORDER BY 1'",
    }


def report(options, run):
    data = Tables(options.data, options.scale, options.seed)
    columns = {}
    for file, test in QUESTIONS.items():
        path, cells = data.make(file), {}
        for name, command in commands(file, test).items():
            seconds = [run(command, data.folder) for _ in range(options.rounds)]
            cells[f"{name}, s"] = f"{statistics.median(seconds):.3f}"
        stored = max(data.folder.glob("session/store/*.rows"), key=lambda p: p.stat().st_ctime_ns)
        for name, kept in (("file", path), ("name", stored), ("database", data.folder / "t.db")):
            cells[f"{name}, MB"] = f"{kept.stat().st_size / 1e6:.0f}"
        cells["gzipped file, MB"] = f"{gzipped_size(path) / 1e6:.0f}"
        columns[file] = cells
    print(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in cells:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")

"""A job is one question, as weir and as each of its peers would ask it."""

import shlex
from dataclasses import dataclass, field


@dataclass
class Job:
    name: str
    files: str  # that it reads, separated by spaces; or none, for those that its commands name
    cell: str
    peers: dict = field(default_factory=dict)  # shell commands; one named "(…)" is only a yardstick
    ordered: bool = True  # whether peers must give the rows in the same order
    target: float = 1.0
    tolerance: float = 0  # for an estimate: how far a peer's number may differ
    before: str = ""  # shell text that goes before weir's command, such as a pipe
    alike: bool = True  # false where peers spell the same answer in another way
    by_value: bool = False  # whether numbers are compared by value, to nine digits
    memory: float = 0  # weir's budget, as a share of the size of the input
    entry: str = ""  # the terse operator that it stands for: the first word of its synopsis

    @property
    def command(self):
        return f"{self.before}weir -c {shlex.quote(self.cell)}"


def duckdb(query):
    copy = f"COPY ({query}) TO '/dev/stdout' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '')"
    return f"duckdb -c {shlex.quote(copy)}"


def with_polars(statement):
    """Polars times itself, into the file `seconds`, so that its import costs it nothing."""
    program = (
        "import sys, time, polars as pl; from polars import col; out = sys.stdout.buffer; "
        f"wall, cpu = time.perf_counter(), time.process_time(); {statement}; out.flush(); "
        "print(time.perf_counter() - wall, time.process_time() - cpu, file=open('seconds', 'w'))"
    )
    return f"python -c {shlex.quote(program)}"


def clickhouse(query):
    """ClickHouse runs within Node, and times itself as Polars does. It may reuse no result."""
    query += " SETTINGS use_query_condition_cache = 0, use_parquet_metadata_cache = 0"
    program = (
        "const {query} = require('chdb'), fs = require('fs'); query('SELECT 1');"
        "const wall = performance.now(), before = process.cpuUsage();"
        "fs.writeFileSync(1, query(process.argv[1], 'TSV')); const cpu = process.cpuUsage(before);"
        "fs.writeFileSync('seconds',"
        " `${(performance.now() - wall) / 1e3} ${(cpu.user + cpu.system) / 1e6}`)"
    )
    return f"node -e {shlex.quote(program)} {shlex.quote(query)}"


# What it takes to start the peers that time themselves.
STARTS = {"polars": with_polars("pass"), "clickhouse": clickhouse("SELECT 1")}


def polars(frame, sink=True):
    options = "out, separator='\\t', include_header=False, quote_style='never'"
    write = f"sink_csv({options})" if sink else f"collect().write_csv({options})"
    return with_polars(f"({frame}).{write}")


def both_polars(frame):
    return {"polars": polars(frame), "polars (in memory)": polars(frame, sink=False)}


HITS_COLUMNS = ["url", "user", "city", "status", "bytes", "price"]


def duckdb_tsv(path, **types):
    return (
        f"read_csv('{path}', delim='\t', header=false, quote='', escape='', "
        f"auto_detect=false, columns={types})"
    )


def duckdb_hits(path="hits.tsv", **types):
    return duckdb_tsv(path, **{name: types.get(name, "VARCHAR") for name in HITS_COLUMNS})


def polars_tsv(path, **types):
    schema = ", ".join(f"'{name}': pl.{kind}" for name, kind in types.items())
    return (
        f"pl.scan_csv('{path}', separator='\\t', has_header=False, quote_char=None, "
        f"schema={{{schema}}})"
    )


def polars_hits(path="hits.tsv", **types):
    return polars_tsv(path, **{name: types.get(name, "String") for name in HITS_COLUMNS})

"""A job is one question, as weir and as each of its peers would ask it."""

import shlex
from dataclasses import dataclass, field


@dataclass
class Job:
    name: str
    files: str  # that it reads, separated by spaces
    cell: str
    peers: dict = field(default_factory=dict)  # shell commands; one named "(…)" gives other rows
    ordered: bool = True  # whether peers must give the rows in the same order
    target: float = 1.0
    tolerance: float = 0  # for an estimate: how far a peer's number may differ
    before: str = ""  # shell text that goes before weir's command, such as a pipe

    def commands(self):
        return {"weir": f"{self.before}weir -c {shlex.quote(self.cell)}", **self.peers}


def duckdb(query):
    copy = f"COPY ({query}) TO '/dev/stdout' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '')"
    return f"duckdb -c {shlex.quote(copy)}"


def polars(frame, sink=True):
    """Polars times itself, into the file `seconds`, so that its import costs it nothing."""
    options = "sys.stdout.buffer, separator='\\t', include_header=False, quote_style='never'"
    write = f"sink_csv({options})" if sink else f"collect().write_csv({options})"
    program = (
        "import sys, time, polars as pl; from polars import col; start = time.perf_counter(); "
        f"({frame}).{write}; sys.stdout.flush(); "
        "open('seconds', 'w').write(str(time.perf_counter() - start))"
    )
    return f"python -c {shlex.quote(program)}"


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

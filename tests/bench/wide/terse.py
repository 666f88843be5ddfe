"""How a job is written on one line: a cell, and then its peers, the likeliest winner first.

| a peer given as | is |
|---|---|
| `sql="SELECT … FROM hits"` | DuckDB, on any of the TABLES or on a file |
| `pl="hits.select(…)"` | a lazy frame of Polars, printed as TSV |
| `polars="hits.sink_csv(out)"` | a statement of Polars |
| `ni=True` | ni, on the same words |
| any other name | a shell command |

A job with no peer stands beside the cost of reading its input.
"""

import re

from job import Job, duckdb, duckdb_tsv, polars, polars_tsv, with_polars

ROWS = "to tsv --no-header"
HITS = "url user city status bytes:int price"

# fmt: off
TABLES = {
    "hits":    ("hits.tsv", HITS),
    "priced":  ("hits.tsv", HITS + ":float"),
    "some":    ("some.tsv", HITS),
    "skewed":  ("skewed.tsv", HITS),
    "in_order": ("sorted.tsv", HITS),
    "gzipped": ("hits.tsv.gz", HITS),
    "users":   ("users.tsv", "user plan"),
    "times":   ("times.tsv", "seconds:int iso web place"),
    "world":   ("world.tsv", "key text"),
    "long":    ("long.tsv", "key text"),
    "wide":    ("wide.tsv", " ".join(f"c{n}:int" for n in range(500))),
}
TYPES = {"": ("VARCHAR", "String"), "int": ("BIGINT", "Int64"), "float": ("DOUBLE", "Float64")}
# fmt: on


def scan(table, dialect):
    path, columns = TABLES[table]
    columns = (column.partition(":") for column in columns.split())
    types = {name: TYPES[kind][dialect] for name, _, kind in columns}
    return (duckdb_tsv, polars_tsv)[dialect](path, **types)


def peer(who, text, cell):
    tables = "|".join(TABLES)
    if who == "sql":
        query = re.sub(rf"(?<=FROM |JOIN )({tables})\b", lambda name: scan(name[0], 0), text)
        return "duckdb", duckdb(query)
    if who in ("pl", "polars"):
        frame = re.sub(rf"(?<![\w'.])({tables})(?=[.,\]])", lambda name: scan(name[0], 1), text)
        return "polars", (polars if who == "pl" else with_polars)(frame)
    return (who, f"ni {cell}") if who == "ni" and text is True else (who.replace("_", "-"), text)


def job(cell, name=None, **given):
    """Besides peers, it takes any field of Job."""
    fields = {key: given.pop(key) for key in list(given) if key in Job.__annotations__}
    peers = dict(peer(who, text, cell) for who, text in given.items() if text)
    inputs = re.findall(r"[a-z][\w/*-]*\.(?:tsv|csv|txt|bin|jsonl|edn|xlsx)\b", cell)
    if not peers and inputs:
        peers = {"(reading)": f"cat {inputs[0]} >/dev/null"}
    return Job(name or f"`{cell}`", fields.pop("files", ""), cell, peers, **fields)


def verb(stages, sql=None, pl=None, on="hits.tsv", **given):
    """Polars is tried before DuckDB, and any other peer before both."""
    name = given.pop("name", f"`{stages}`" + f" on {on}" * (on != "hits.tsv"))
    return job(f"{on} | {stages} | {ROWS}", name, **given, pl=pl, sql=sql)


def op(entry, spell, on="hits.tsv", ni=True, **given):
    """A terse operator, by the first word of its synopsis."""
    name = f"`{spell}`" + f" on {on}" * (on not in ("hits.tsv", ""))
    return job(f"{on} {spell}".strip(), name, entry=entry, **given, ni=ni)

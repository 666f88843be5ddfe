"""Data of shapes that nothing was tuned on, and spilling."""

from job import Job

from .terse import job, verb

ANY_ORDER = {"ordered": False}
TEXT = "col('text').str"
DEEP = ".".join("a" * 8)
QUOTED = "pl.scan_csv('quoted.csv')"
WIDE_CSV = "pl.scan_csv('wide.csv')"


def spilling(spell):
    peers = {"(in memory)": f"env -u WEIR_MEMORY weir -c 'hits.tsv {spell}'"}
    return Job(f"`{spell}`", "", f"hits.tsv {spell}", peers, memory=0.1)


# fmt: off
WIDE_ROWS = [
    job("wide.tsv f#1#400", tsv_select="tsv-select -f 2,401 wide.tsv", pl="wide.select('c1', 'c400')"),
    verb("where c499 > 9000", None, f"{WIDE_CSV}.filter(col('c499') > 9000)", "open wide.csv"),
    verb("drop c7", None, f"{WIDE_CSV}.drop('c7')", "open wide.csv"),
    verb("set c7 = c8 + c400", None, f"{WIDE_CSV}.with_columns(c7=col('c8') + col('c400'))", "open wide.csv"),
    verb("sort c9", None, f"{WIDE_CSV}.sort('c9', maintain_order=True)", "open wide.csv"),
    job("open wide.csv | to jsonl", polars=f"{WIDE_CSV}.sink_ndjson(out)"),
    job("open wide.jsonl | to csv", polars="pl.scan_ndjson('wide.jsonl').sink_csv(out)", alike=False),
    verb("select c1, c400", "SELECT c1, c400 FROM read_json('wide.jsonl', columns={c1: 'INT', c400: 'INT'})", None, "open wide.jsonl"),
]

BEYOND_ASCII = [
    verb(f"select {expr}", f"SELECT {sql} FROM {table}", f"{table}.select({TEXT}.{pl})", f"{table}.tsv")
    for table in ("world", "long")
    for expr, sql, pl in (
        ("upper(B)",                "upper(text)",                "to_uppercase()"),
        ("lower(B)",                "lower(text)",                "to_lowercase()"),
        ("len(B)",                  "length(text)",               "len_chars()"),
        ("substr(B, 9, 9)",         "substr(text, 10, 9)",        "slice(9, 9)"),
        ('replace(B, "水", "t")',   "replace(text, '水', 't')",   "replace_all('水', 't', literal=True)"),
        ('contains(B, "жéжé")',     "contains(text, 'жéжé')",     "contains('жéжé', literal=True)"),
        (r'extract(B, "水(\w+)λ")', r"regexp_extract(text, '水(\pL+)λ', 1)", r"extract(r'水(\w+)λ')"),
    )
] + [
    job("long.tsv g", sort="sort -S 4G long.tsv"),
    job("long.tsv | to jsonl", polars="long.rename({'key': 'A', 'text': 'B'}).sink_ndjson(out)"),
    job("world.tsv | to jsonl", polars="world.rename({'key': 'A', 'text': 'B'}).sink_ndjson(out)"),
    job("world.tsv | to csv --no-header", polars="world.sink_csv(out, include_header=False)"),
    verb("group A count()", "SELECT key, count(*) FROM world GROUP BY 1", "world.group_by('key').len()", "world.tsv", **ANY_ORDER),
]

SYNTAX = [
    verb("where bytes > 50000 | group city count()", "SELECT city, count(*) FROM 'quoted.csv' WHERE bytes > 50000 GROUP BY 1", f"{QUOTED}.filter(col('bytes') > 50000).group_by('city').len()", "open quoted.csv", **ANY_ORDER),
    verb("select note", None, f"{QUOTED}.select('note')", "open quoted.csv"),
    job("open quoted.csv | to csv", polars=f"{QUOTED}.sink_csv(out)"),
    job("open quoted.csv | to jsonl", polars=f"{QUOTED}.sink_ndjson(out)"),
    verb(f"select {DEEP}.city, {DEEP}.bytes", f"SELECT {DEEP}.city, {DEEP}.bytes FROM 'deep.jsonl'", None, "open deep.jsonl"),
    verb("select user, len(text)", "SELECT user, length(text) FROM 'escaped.jsonl'", f"pl.scan_ndjson('escaped.jsonl').select('user', {TEXT}.len_chars())", "open escaped.jsonl"),
    job("open escaped.jsonl | to csv", polars="pl.scan_ndjson('escaped.jsonl').sink_csv(out)"),
    job("open escaped.jsonl | where bytes > 50000", polars="pl.scan_ndjson('escaped.jsonl').filter(col('bytes') > 50000).sink_ndjson(out)", alike=False),
]

KEYS_AND_SOURCES = [
    job("sorted.tsv g", sort="sort -S 4G sorted.tsv", sql="FROM in_order ORDER BY url, user"),
    verb("group B count()", "SELECT user, count(*) FROM skewed GROUP BY 1", "skewed.group_by('user').len()", "skewed.tsv", **ANY_ORDER),
    verb("sort B", None, "skewed.sort('user', maintain_order=True)", "skewed.tsv"),
    job("many/*.tsv fBE", tsv_select="tsv-select -f 2,5 many/*.tsv", cut="cut -f 2,5 many/*.tsv"),
    verb("group city count()", "SELECT city, count(*) FROM 'files-5000/*.csv' GROUP BY 1", "pl.scan_csv('files-5000/*.csv').group_by('city').len()", "open files-5000/*.csv", **ANY_ORDER),
    job("fBE", "`fBE` on a pipe", before="cat hits.tsv | ", tsv_select="cat hits.tsv | tsv-select -f 2,5"),
    job("from csv | reduce sum(qty) | to tsv --no-header", "`from csv` on a pipe", before="cat orders.csv | ", duckdb="cat orders.csv | duckdb -csv -noheader -c \"SELECT sum(qty) FROM read_csv('/dev/stdin')\""),
]
# fmt: on

TOPICS = {
    "Wide rows": WIDE_ROWS,
    "Long fields, and text beyond ASCII": BEYOND_ASCII,
    "Heavy quoting, and deep JSON": SYNTAX,
    "Odd keys and sources": KEYS_AND_SOURCES,
    "A tenth of the memory": [
        spilling(spell) for spell in ("g", "group A count()", "distinct", "join B=A users.tsv")
    ],
}

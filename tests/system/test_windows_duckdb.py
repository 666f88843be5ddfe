"""Seeded random windows and statistics agree with DuckDB, in the same bytes at every setting."""

import csv
import io
import json
import random
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.conda

ROWS = 3000
SETTINGS = [
    {"WEIR_THREADS": "1"},
    {"WEIR_THREADS": "4", "WEIR_RULES": "off"},
    {"WEIR_THREADS": "3", "WEIR_MEMORY": "64K"},
]
WORDS = ["tea", "Tea", "salt", "é", "rice cake", "a name that is longer than sixteen bytes"]
KEYS = [None, "few", "many", "few, word"]

# DuckDB has NaN where weir has nil, and it breaks a mode's ties in another way.
AGGREGATES = {
    "count()": "count(*) {}",
    "count(x)": "count(x) {}",
    "count_if(x > 2)": "count(CASE WHEN x > 2 THEN 1 END) {}",
    "sum(x)": "sum(x) {}",
    "sum(y)": "sum(y) {}",
    "mean(y)": "avg(y) {}",
    "mean(x / 4)": "avg(x / 4) {}",
    "variance(y)": "var_samp(y) {}",
    "stddev(x)": "stddev_samp(x) {}",
    "corr(x, y)": "nullif(corr(x, y) {}, 'NaN')",
    "slope(y, x)": "nullif(regr_slope(y, x) {}, 'NaN')",
    "intercept(y, x)": "nullif(regr_intercept(y, x) {}, 'NaN')",
    "min(y)": "min(y) {}",
    "max(word)": "max(word) {}",
    "max_by(word, id % 1000 * 7 % 1000 + id / 4096)": (
        "arg_max(word, id % 1000 * 7 % 1000 + id / 4096) {}"
    ),
    "first(word)": "arg_min(word, id) {}",
    "last(x)": "arg_max(x, id) {}",
    "median(y)": "median(y) {}",
    "count_distinct(word)": "count(DISTINCT word) {}",
    "mode(word)": "commonest(list(word) {})",
    "mode(x)": "commonest(list(x) {})",
}
COMMONEST = (
    "CREATE MACRO commonest(l) AS list_min([struct_pack(n := -len([u FOR u IN l IF u = v]), v)"
    " FOR v IN list_distinct(l)]).v;"
)


def write_facts(rng):
    def maybe(value):
        return None if rng.random() < 0.15 else value

    t, rows = 0, []
    for i in range(ROWS):
        t += rng.choice([1, 1, 2, 3, 40])
        x, y, word = rng.randint(-6, 12), rng.randint(-400, 400) / 8, rng.choice(WORDS)
        keys = {"few": maybe(rng.randrange(4)), "many": rng.randrange(ROWS // 4)}
        rows.append({"id": i, "t": t, **keys, "x": maybe(x), "y": maybe(y), "word": maybe(word)})
    with open("facts.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    Path("facts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def by(keys):
    return f" --by {keys}" if keys else ""


def over(keys, rest, *more):
    parts = ", ".join(filter(None, [keys, *more]))
    return f"OVER ({f'PARTITION BY {parts}' if parts else ''} {rest})"


def column(stages, sql):
    return f"{stages} | select r", f"SELECT {sql} AS r FROM facts ORDER BY id"


def moving(rng, keys, call):
    n = rng.choice([1, 2, 5, 40])
    if rng.random() < 0.5:
        width, frame = n, f"ORDER BY id ROWS {n - 1} PRECEDING"
    else:
        width, frame = f"{10 * n}, t", f"ORDER BY t RANGE {10 * n - 1} PRECEDING"
    sql = AGGREGATES[call].format(over(keys, frame))
    return column(f"set r = moving({call}, {width}){by(keys)}", sql)


def grouped(keys, call):
    sql = f"SELECT {AGGREGATES[call].format('')} AS r FROM facts"
    if not keys:
        return f"reduce r = {call}", sql
    return f"group {keys} r = {call} | select r", f"{sql} GROUP BY {keys} ORDER BY {keys}"


def ranked(rng, keys, name):
    x, tiles = rng.choice(["x", "-y", "word"]), rng.choice([1, 3, 7, 5000])
    if name == "ntile":
        call, sql = f"ntile({x}, {tiles})", f"ntile({tiles}) "
        sql += over(keys, f"ORDER BY {x}, id", f"{x} IS NULL")
    else:
        call, sql = f"{name}({x})", f"{name}() {over(keys, f'ORDER BY {x}')}"
    return column(f"set r = {call}{by(keys)}", f"CASE WHEN {x} IS NOT NULL THEN {sql} END")


def filled(rng, keys, up):
    x = rng.choice(["y", "word"])
    frame = f"ORDER BY id {'DESC' if up else ''} ROWS UNBOUNDED PRECEDING"
    stages = f"fill {x}{' --up' if up else ''}{by(keys)} | set r = {x}"
    return column(stages, f"last_value({x} IGNORE NULLS) {over(keys, frame)}")


def gapped(rng, keys):
    step = rng.choice([50, 700])
    stages = f"set t = bucket(t, {step}) | gaps t {step}{by(keys)}"
    sql = f"""
        WITH b AS (SELECT id, t // {step} * {step} AS u, lag(u) {over(keys, "ORDER BY id")} AS p
                   FROM facts)
        SELECT r FROM (SELECT id, u, -u AS r FROM b
                       UNION ALL SELECT id, v, v FROM b, range(p + {step}, u, {step}) s(v))
        ORDER BY id, u"""
    return f"{stages} | select r = if(id == nil, t, -t)", sql


def read_column(text):
    def read(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [read(row[0] if row else "") for row in list(csv.reader(io.StringIO(text)))[1:]]


@pytest.mark.parametrize("seed", range(3))
def test_random_windows_agree_with_duckdb(weir, seed, monkeypatch):
    rng = random.Random(seed)
    write_facts(rng)
    cases = [
        *(moving(rng, rng.choice(KEYS), call) for call in AGGREGATES),
        *(grouped(rng.choice(KEYS), call) for call in AGGREGATES),
        *(ranked(rng, keys, name) for keys in KEYS for name in ("rank", "dense_rank", "ntile")),
        *(filled(rng, keys, up) for keys in KEYS for up in (False, True)),
        *(gapped(rng, keys) for keys in KEYS),
    ]
    script = ["CREATE TABLE facts AS FROM 'facts.csv';", COMMONEST]
    script += [f"COPY ({sql}) TO '{i}.csv';" for i, (_, sql) in enumerate(cases)]
    subprocess.run(["duckdb", "-bail"], input="\n".join(script), text=True, check=True)

    for i, (stages, _) in enumerate(cases):
        cell = f"open facts.{rng.choice(['csv', 'jsonl'])} | {stages} | to csv"
        outputs = set()
        for settings in SETTINGS:
            with monkeypatch.context() as patch:
                for name, value in settings.items():
                    patch.setenv(name, value)
                outputs.add(weir("-c", cell).stdout)
        assert len(outputs) == 1, cell
        wanted = read_column(Path(f"{i}.csv").read_text(encoding="utf-8"))
        assert wanted, cell
        assert read_column(outputs.pop()) == pytest.approx(wanted, rel=1e-9, abs=1e-6), cell

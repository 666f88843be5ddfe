"""Seeded random range, as-of and cross joins and diffs give DuckDB's rows, in the same order."""

import csv
import datetime
import io
import random
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.conda

JOINS = 15  # for each seed
SETTINGS = [("1", "1G", "on"), ("3", "1", "on"), ("2", "1", "off"), ("4", "1G", "off")]
TYPES = {"k": "VARCHAR", "n": "DOUBLE", "m": "BIGINT", "s": "VARCHAR", "t": "TIMESTAMPTZ"}
KINDS = {"": "", "--left": "LEFT", "--right": "RIGHT", "--outer": "FULL"}
FILTERS = {"--semi": "EXISTS", "--anti": "NOT EXISTS"}


def random_cell(rng, column, spread):
    if rng.random() < 0.08:
        return ""
    step = rng.randrange(spread)
    if column == "k":
        return rng.choice(["p", "q", "a key that is longer than sixteen bytes"])
    if column == "n":
        return str((step - spread // 2) / 4)
    if column == "m":
        return str(rng.choice([1, -1]) * (rng.choice([0, 2**60]) + step))
    if column == "s":
        return rng.choice(["", "a start that many share "]) + "z" * (step % 9) + f"w{step}"
    zone = datetime.timezone(datetime.timedelta(hours=rng.choice([0, 2, -5])))
    return datetime.datetime.fromtimestamp(1_700_000_000 + step * 900.5, zone).isoformat()


def write_table(rng, name, count, spread):
    """Columns are named for their table and type, as `ln` is. Gives the SQL that reads them."""
    types = {f"{name}id": "BIGINT"} | {
        f"{name}{column}{twin}": kind for column, kind in TYPES.items() for twin in ("", "2")
    }
    with open(f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(types)
        for row in range(count):
            writer.writerow([row, *(random_cell(rng, c[1], spread) for c in list(types)[1:])])
    return f"CREATE TABLE {name} AS FROM read_csv('{name}.csv', header = true, columns = {types});"


def random_join(rng, narrow):
    """A spell and its SQL. A narrow join has few matches for each row."""
    asof = rng.random() < (0.6 if narrow else 0.35)
    terms = [
        (f"l{c}{rng.choice(['', '2'])}", rng.choice(["<", "<=", ">", ">="]), f"r{c}{twin}")
        for twin in ["", "2", ""][: 1 if asof else rng.randint(1, 3)]
        for c in [rng.choice("nmst")]
    ]
    keys = ["lk == rk"] * (rng.random() < 0.6)
    tests = keys + [" ".join(term) for term in terms]
    if narrow and not asof:
        tests = [*keys, "ln >= rn", "ln < rn + 0.5", *tests[len(keys) + 1 :]]
    kind = rng.choice(["", "--left"] if asof else [*KINDS, *FILTERS])
    on = " AND ".join(tests)
    spell = f"open l.csv | join '{rng.choice([', ', ' and ']).join(tests)}' r.csv {kind}"
    if kind in FILTERS:
        sql = f"SELECT lid FROM l WHERE {FILTERS[kind]} (FROM r WHERE {on}) ORDER BY lid"
        return f"{spell} | select lid", sql
    sql = f"SELECT lid, rid FROM l {KINDS[kind]} JOIN r ON {on}"
    if asof:
        # DuckDB's own ASOF JOIN takes any one of several equals.
        _, sign, bound = terms[0]
        order = f"{bound} {'DESC' if '>' in sign else 'ASC'}, rid DESC"
        spell += " --asof"
        sql += f" QUALIFY row_number() OVER (PARTITION BY lid ORDER BY {order}) = 1"
    return f"{spell} | select lid, rid", f"{sql} ORDER BY lid NULLS LAST, rid"


def duckdb(script):
    command = ["duckdb", "-csv", "-noheader", "-nullvalue", "", "-c", script]
    return list(csv.reader(io.StringIO(subprocess.check_output(command, text=True))))


def check(spell, expected, monkeypatch):
    for threads, memory, rules in SETTINGS:
        monkeypatch.setenv("WEIR_RULES", rules)
        command = ["weir", "--threads", threads, "--memory", memory, "-c", f"{spell} | to csv"]
        text = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)
        assert list(csv.reader(io.StringIO(text)))[1:] == expected, command


@pytest.mark.usefixtures("weir")
@pytest.mark.parametrize("seed", range(2))
def test_joins_on_conditions(seed, monkeypatch):
    rng = random.Random(seed)
    tables = write_table(rng, "l", 90, 30) + write_table(rng, "r", 120, 30)
    for _ in range(JOINS):
        spell, sql = random_join(rng, narrow=False)
        check(spell, duckdb(tables + sql), monkeypatch)


@pytest.mark.usefixtures("weir")
def test_a_right_side_of_many_slices(monkeypatch):
    rng = random.Random(7)
    tables = write_table(rng, "l", 60, 3000) + write_table(rng, "r", 12_000, 3000)
    for _ in range(6):
        spell, sql = random_join(rng, narrow=True)
        check(spell, duckdb(tables + sql), monkeypatch)


@pytest.mark.usefixtures("weir")
def test_cross(monkeypatch):
    rng = random.Random(1)
    tables = write_table(rng, "l", 40, 9) + write_table(rng, "r", 700, 9)
    expected = duckdb(tables + "SELECT lid, rid FROM l, r ORDER BY ALL")
    check("open l.csv | cross r.csv | select lid, rid", expected, monkeypatch)


@pytest.mark.usefixtures("weir")
def test_diff(monkeypatch):
    rng = random.Random(2)
    for name in "old", "new":
        rows = [
            f"{key},{rng.choice(['ash', 'ash', 'elm', ''])},{rng.choice([1, 1, 1, 2])}\n"
            for key in rng.sample(range(30_000), 25_000)
        ]
        Path(f"{name}.csv").write_text("id,a,b\n" + "".join(rows))
    changed = " UNION ALL ".join(
        f"SELECT id, 'changed', '{c}', o.{c}::TEXT, n.{c}::TEXT FROM o JOIN n USING (id)"
        f" WHERE o.{c} IS DISTINCT FROM n.{c}"
        for c in "ab"
    )
    expected = duckdb(
        f"WITH o AS (FROM 'old.csv'), n AS (FROM 'new.csv') {changed}"
        " UNION ALL SELECT id, 'removed', NULL, NULL, NULL FROM o ANTI JOIN n USING (id)"
        " UNION ALL SELECT id, 'added', NULL, NULL, NULL FROM n ANTI JOIN o USING (id)"
        " ORDER BY 1, 3"
    )
    check("open old.csv | diff id new.csv", expected, monkeypatch)

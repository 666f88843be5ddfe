"""Seeded random spells over random tables give the rows that DuckDB gives for the same SQL."""

import csv
import io
import json
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

pytestmark = pytest.mark.conda

SPELLS = 40  # for each seed
WORDS = ["tea", "Tea", "salt", "a,b", 'say "hi"', "é", "rice cake", "x"]
TYPES = {"int": "BIGINT", "real": "DOUBLE", "text": "VARCHAR"}


@dataclass
class Both:
    """One thing, as weir and as SQL spell it."""

    weir: str
    sql: str


def fill(weir, sql, *parts):
    return Both(weir.format(*(p.weir for p in parts)), sql.format(*(p.sql for p in parts)))


# For each type of result: weir, SQL and the types of the parts. Reals stay multiples of a small
# power of two, so that no result depends on the order of a sum.
FORMS = {
    "int": [
        ("({} + {})", "({} + {})", "int", "int"),
        ("({} - {})", "({} - {})", "int", "int"),
        ("({} * 3)", "({} * 3)", "int"),
        ("({} % 7)", "((({} % 7) + 7) % 7)", "int"),
        ("({} // {})", "floor({} / nullif({}, 0))::BIGINT", "int", "int"),
        ("abs({})", "abs({})", "int"),
        ("round({})", "round({})::BIGINT", "real"),
        ("floor({})", "floor({})::BIGINT", "real"),
        ("ceil({})", "ceil({})::BIGINT", "real"),
        ("int({})", "trunc({})::BIGINT", "real"),
        ("len({})", "length({})", "text"),
        ("least({0}, {1})", "(least({0}, {1}) + 0 * {0} * {1})", "int", "int"),
    ],
    "real": [
        ("({} + {})", "({} + {})", "real", "int"),
        ("({} - {})", "({} - {})", "real", "real"),
        ("({} / 2)", "({} / 2)", "int"),
        ("(- {})", "(- {})", "real"),
    ],
    "text": [
        ("lower({})", "lower({})", "text"),
        ("upper({})", "upper({})", "text"),
        ("substr({}, 0, 2)", "substr({}, 1, 2)", "text"),
        ('replace({}, "a", "oo")', "replace({}, 'a', 'oo')", "text"),
        ('concat({}, "_", {})', "concat({}, '_', {})", "text", "int"),
    ],
    "bool": [
        ("({} and {})", "({} AND {})", "bool", "bool"),
        ("({} or {})", "({} OR {})", "bool", "bool"),
        ("(not {})", "(NOT {})", "bool"),
    ],
}
TESTS = [
    ("({} < {})", "coalesce({} < {}, false)", "int", "real"),
    ("({} >= {})", "coalesce({} >= {}, false)", "int", "int"),
    ("({} <= {})", "coalesce({} <= {}, false)", "text", "text"),
    ("({} == {})", "({} IS NOT DISTINCT FROM {})", "text", "text"),
    ("({} != {})", "({} IS DISTINCT FROM {})", "int", "int"),
    ("({} != nil)", "({} IS NOT NULL)", "real"),
    ("({} in [1, 2, -3])", "coalesce({} IN (1, 2, -3), false)", "int"),
    ('contains({}, "a")', "coalesce(contains({}, 'a'), false)", "text"),
    ('({} =~ "^[st].+[at]$")', "coalesce(regexp_matches({}, '^[st].+[at]$'), false)", "text"),
]


def random_value(rng, kind):
    if kind == "text":
        return rng.choice(WORDS)
    return rng.randint(-6, 12) if kind == "int" else rng.randint(-40, 40) / 4


def write_table(rng, name, columns, count):
    """Write the same rows as CSV and as JSON Lines, and give SQL that makes them a table."""
    rows = [
        {c: None if rng.random() < 0.12 else random_value(rng, kind) for c, kind in columns.items()}
        for _ in range(count)
    ]
    with open(f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", *columns])
        writer.writeheader()
        writer.writerows({"id": i, **row} for i, row in enumerate(rows))
    lines = (json.dumps({"id": i, **row}) + "\n" for i, row in enumerate(rows))
    Path(f"{name}.jsonl").write_text("".join(lines))
    types = {"id": "BIGINT"} | {c: TYPES[kind] for c, kind in columns.items()}
    return f"CREATE TABLE {name} AS FROM read_csv('{name}.csv', header = true, columns = {types});"


class Spell:
    """A spell and its SQL, which carries the order of the rows in a column `o`."""

    def __init__(self, rng, extension):
        self.rng = rng
        self.extension = extension
        self.columns = dict(LEFT)
        self.words = ["open", f"facts.{extension}", "drop", "id"]
        self.sql = "SELECT * EXCLUDE (id), id AS o FROM facts"
        self.names = (f"c{i}" for i in range(100))

    def expr(self, kind, depth=2):
        rng = self.rng
        columns = [c for c, k in self.columns.items() if k == kind]
        if kind == "bool":
            weir, sql, *parts = rng.choice(FORMS[kind] if depth and rng.random() < 0.5 else TESTS)
        elif depth <= 0 or rng.random() < 0.3:
            if columns and rng.random() < 0.85:
                return Both(*[rng.choice(columns)] * 2)
            value = random_value(rng, kind)
            if kind == "text":
                return Both(json.dumps(value), f"'{value}'")
            return Both(f"({value})", f"({value})::{TYPES[kind]}")
        else:
            choices = [
                ("if({}, {}, {})", "CASE WHEN {} THEN {} ELSE {} END", "bool", kind, kind),
                ("coalesce({}, {})", "coalesce({}, {})", kind, kind),
            ]
            weir, sql, *parts = rng.choice(FORMS[kind] + choices)
        return fill(weir, sql, *(self.expr(part, max(depth - 1, 0)) for part in parts))

    def add(self, words, sql, columns=None):
        self.words += words
        self.sql = sql.replace("@", f"({self.sql})")
        self.columns = columns or self.columns

    def some_keys(self):
        """Reals are left out, as keys match by text, and 2.0 is not 2."""
        keys = [c for c, kind in self.columns.items() if kind != "real"]
        return self.rng.sample(keys, min(len(keys), self.rng.randint(1, 2)))

    def where(self):
        test = self.expr("bool")
        self.add(["where", test.weir], f"FROM @ WHERE {test.sql}")

    def select(self):
        columns = {next(self.names): kind for kind in ["int", *self.rng.choices(list(TYPES), k=3)]}
        items = {name: self.expr(kind) for name, kind in columns.items()}
        weir = ", ".join(f"{name} = {e.weir}" for name, e in items.items())
        sql = ", ".join(f"{e.sql} AS {name}" for name, e in items.items())
        self.add(["select", weir], f"SELECT {sql}, o FROM @", columns)

    def set(self):
        name = self.rng.choice([next(self.names), *self.columns])
        kind = self.columns.get(name) or self.rng.choice(list(TYPES))
        e = self.expr(kind)
        item = f"* REPLACE ({e.sql} AS {name})" if name in self.columns else f"*, {e.sql} AS {name}"
        self.add(
            ["set", f"{name} = {e.weir}"], f"SELECT {item} FROM @", self.columns | {name: kind}
        )

    def window(self):
        name, keys, e = next(self.names), self.some_keys()[1:], self.expr("int", 1)
        by = f"PARTITION BY {', '.join(keys)}" if keys else ""
        weir, sql = self.rng.choice(
            [
                ("row_number()", f"row_number() OVER ({by} ORDER BY o)"),
                ("lag({})", f"lag({{}}) OVER ({by} ORDER BY o)"),
                ("lead({}, 2)", f"lead({{}}, 2) OVER ({by} ORDER BY o)"),
                ("running(sum({}))", f"sum({{}}) OVER ({by} ORDER BY o)::BIGINT"),
                ("max({})", f"max({{}}) OVER ({by})"),
            ]
        )
        call = fill(weir, sql, e)
        words = ["set", f"{name} = {call.weir}", *(["--by", ",".join(keys)] if keys else [])]
        self.add(words, f"SELECT *, {call.sql} AS {name} FROM @", self.columns | {name: "int"})

    def group(self):
        keys = ", ".join(self.some_keys())
        columns = {key: self.columns[key] for key in keys.split(", ")}
        forms = [
            ("int", "count()", "count(*)", "int"),
            ("int", "count({})", "count({})", "text"),
            ("int", "count_distinct({})", "count(DISTINCT {})", "int"),
            ("int", "sum({})", "sum({})::BIGINT", "int"),
            ("real", "sum({})", "sum({})", "real"),
            ("real", "median({})", "median({})", "int"),
            ("text", "min({})", "min({})", "text"),
            ("int", "max({0}) - min({0})", "max({0}) - min({0})", "int"),
        ]
        weirs, sqls = [], []
        for kind, weir, sql, part in self.rng.sample(forms, 3):
            name, call = next(self.names), fill(weir, sql, self.expr(part, 1))
            weirs.append(f"{name} = {call.weir}")
            sqls.append(f"{call.sql} AS {name}")
            columns[name] = kind
        order = f"row_number() OVER (ORDER BY {keys}) AS o"
        sql = f"SELECT {keys}, {', '.join(sqls)}, {order} FROM @ GROUP BY {keys}"
        self.add(["group", keys, ", ".join(weirs)], sql, columns)

    def join(self):
        ints = [c for c, kind in self.columns.items() if kind == "int"]
        if not ints:
            return
        key, name, outer = self.rng.choice(ints), next(self.names), self.rng.random() < 0.5
        side = ["[", "open", f"labels.{self.extension}", "select", f"code, {name} = label", "]"]
        sql = (
            f"SELECT l.* EXCLUDE (o), label AS {name}, row_number() OVER (ORDER BY o, id) AS o "
            f"FROM @ l {'LEFT' if outer else ''} JOIN labels ON l.{key} = code"
        )
        words = ["join", f"{key}=code", *side, *(["--left"] if outer else [])]
        self.columns = self.columns | {name: "text"}
        # An unmatched record would lack the key, and no record need have it.
        self.add([*words, "set", f"{name} = coalesce({name}, nil)"], sql)

    def sort(self):
        keys = self.rng.sample(list(self.columns), 2)
        ways = [self.rng.choice(["asc", "desc"]) for _ in keys]
        weir = ",".join(f"{key}:{way}" for key, way in zip(keys, ways, strict=True))
        order = ", ".join(f"{key} {way} NULLS LAST" for key, way in zip(keys, ways, strict=True))
        sql = f"SELECT * REPLACE (row_number() OVER (ORDER BY {order}, o) AS o) FROM @"
        self.add(["sort", weir], sql)

    def distinct(self):
        keys = ", ".join(self.some_keys() or self.columns)
        sql = f"FROM @ QUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY o) = 1"
        self.add(["distinct", "--by", keys], sql)

    def take(self):
        count = self.rng.randint(1, 60)
        self.add(["take", str(count)], f"FROM @ ORDER BY o LIMIT {count}")


LEFT = {"qty": "int", "size": "int", "price": "real", "item": "text", "note": "text"}
VERBS = ["where", "where", "select", "set", "window", "group", "join", "sort", "distinct", "take"]


def read_rows(text, columns):
    def read(cell, kind):
        return float(cell) if cell and kind != "text" else cell

    rows = csv.DictReader(io.StringIO(text))
    return [[read(row[name], kind) for name, kind in columns.items()] for row in rows]


@pytest.mark.parametrize("seed", range(6))
def test_random_spells_agree_with_duckdb(weir, seed, monkeypatch):
    rng = random.Random(seed)
    script = [
        "PRAGMA disable_optimizer;",  # which fails an assertion on some nested windows
        write_table(rng, "facts", LEFT, 150),
        write_table(rng, "labels", {"code": "int", "label": "text"}, 14),
    ]
    spells = [Spell(rng, rng.choice(["csv", "jsonl"])) for _ in range(SPELLS)]
    for i, spell in enumerate(spells):
        for verb in rng.choices(VERBS, k=rng.randint(1, 5)):
            getattr(spell, verb)()
        script.append(f"COPY (SELECT * EXCLUDE (o) FROM ({spell.sql}) ORDER BY o) TO '{i}.csv';")
    subprocess.run(["duckdb", "-bail"], input="\n".join(script), text=True, check=True)

    compared = 0
    for i, spell in enumerate(spells):
        wanted = read_rows(Path(f"{i}.csv").read_text(encoding="utf-8"), spell.columns)
        for rules in "on", "off":
            monkeypatch.setenv("WEIR_RULES", rules)
            got = read_rows(weir(*spell.words, "to", "csv").stdout, spell.columns)
            assert got == wanted, (spell.words, rules)
        compared += len(wanted)
    assert compared > 10 * SPELLS

"""Random spells give the same bytes with the optimizer's rules on and off, spilled or not."""

import json
import random
import subprocess
from pathlib import Path

import pytest

SPELLS = 50


def write_tables(rng):
    def cell(*choices):
        return "" if rng.random() < 0.1 else str(rng.choice(choices))

    left = [
        {
            "id": str(row),
            "k": cell(*range(8), "007"),
            "v": cell(*range(-5, 20), 2.5),
            "t": cell("ash", "elm", "oak", "a long name that shares its start 1"),
            "bad": "oops" if rng.random() < 0.02 else cell(*range(9)),
        }
        for row in range(300)
    ]
    right = [
        {"k": cell(*range(2, 12)), "w": cell(*range(9)), "u": cell(*range(6))} for _ in range(12)
    ]
    for name, rows in ("left", left), ("right", right):
        lines = [",".join(rows[0]), *(",".join(row.values()) for row in rows)]
        Path(f"{name}.csv").write_text("\n".join(lines) + "\n")
        Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def random_join(rng):
    kind = rng.choice(["", "", "--left", "--right", "--outer", "--semi", "--anti"])
    keys = rng.choice(["k", "k", "'k, k > u'", "'k >= u, k < w'"])
    nearest = f"join --asof {rng.choice(['', '--left'])} 'k {rng.choice(['>=', '<'])} u'"
    return rng.choice([f"join {kind} {keys}", f"join {kind} {keys}", nearest, nearest, "cross"])


def random_spell(rng):
    source = rng.choice(["open left.csv", "open left.csv", "open left.jsonl", "kept"])
    columns, stages = ["id", "k", "v", "t", "bad"], [source]

    def column():
        return rng.choice(columns)

    def condition():
        name = column()
        return f'{name} != "oak"' if name == "t" else f"{name} {rng.choice(['>', '<=', '!='])} 3"

    for nth in range(rng.randint(2, 6)):
        verb = rng.choice(
            ["sort", "sort", "where", "where", "select", "set", "window", "join", "take", "by"]
        )
        if verb == "sort":
            stages.append(f"sort {column()}{rng.choice(['', ':desc'])}")
        elif verb == "where":
            stages.append("where " + " and ".join(condition() for _ in range(rng.randint(1, 2))))
        elif verb == "select":
            columns = rng.sample(columns, max(2, len(columns) - 1))
            stages.append("select " + ", ".join(columns))
        elif verb in ("set", "window"):
            call = rng.choice([f"count({column()})", "row_number()"])
            value = f"{call} --by {column()}" if verb == "window" else f"len({column()})"
            stages.append(f"set c{nth} = {value}")
            columns.append(f"c{nth}")
        elif verb == "join" and "k" in columns and "w" not in columns:
            join = random_join(rng)
            stages.append(f"{join} [ open right.csv | sort w ]")
            columns += [] if "--semi" in join or "--anti" in join else ["w", "u"]
        elif verb == "take":
            stages.append(rng.choice(["take 40", "skip 5", "take 3"]))
        elif verb == "by":
            stages.append(f"take {rng.randint(1, 3)} --by {column()}")
    ends = ["count", f"reduce count({column()})", f"freq {column()} | take 2", f"select {column()}"]
    return " | ".join([*stages, rng.choice([*ends, "take 5"])])


def run(spell, rules, memory, monkeypatch):
    monkeypatch.setenv("WEIR_RULES", rules)
    return subprocess.run(
        ["weir", "--memory", memory, "-c", spell],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )


@pytest.mark.parametrize("seed", range(4))
def test_rules_change_no_row_and_add_no_failure(weir, seed, monkeypatch):
    rng = random.Random(seed)
    write_tables(rng)
    weir("-c", "kept = open left.csv")
    compared = 0
    for _ in range(SPELLS):
        spell, memory = random_spell(rng), rng.choice(["1", "1G"])
        plain = run(spell, "off", memory, monkeypatch)
        optimized = run(spell, "on", memory, monkeypatch)
        assert optimized.returncode in (0, 1, 2), spell
        if plain.returncode == 0:
            assert (optimized.returncode, optimized.stdout) == (0, plain.stdout), spell
            compared += 1
    assert compared > SPELLS / 2

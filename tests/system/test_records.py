"""Edits of seeded random records give what the same edits of Python's dicts give."""

import json
import random
import subprocess
from pathlib import Path

import pytest

KEYS = ["a", "ab", "b", "c", "long_key_name", "é"]


def random_value(rng, depth):
    kind = rng.randrange(6 if depth else 4)
    if kind == 4:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 5:
        return random_record(rng, depth - 1)
    return [None, rng.randrange(100), rng.choice(["", 'q"{,', "a:]\\"]), True][kind]


def random_record(rng, depth=2):
    return {key: random_value(rng, depth) for key in rng.sample(KEYS, rng.randrange(len(KEYS)))}


def without(record, *keys):
    return {key: value for key, value in record.items() if key not in keys}


def drop_inner(record):
    return [
        record | {"a": without(record["a"], "b")} if isinstance(record.get("a"), dict) else record
    ]


def flatten(record):
    value = record.get("b")
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [record | {"b": item} for item in items]


EDITS = {
    "drop a,long_key_name": lambda r: [without(r, "a", "long_key_name")],
    "drop a.b": drop_inner,
    "set ab = c, z = [ab]": lambda r: [r | {"ab": r.get("c"), "z": [r.get("c")]}],
    "where c != nil | set b = 1": lambda r: [r | {"b": 1}] * (r.get("c") is not None),
    "rename a=b,b=a": lambda r: [{{"a": "b", "b": "a"}.get(k, k): v for k, v in r.items()}],
    "flatten b": flatten,
    "unpivot c,a": lambda r: [
        without(r, "c", "a") | {"name": key, "value": r[key]} for key in "ca" if key in r
    ],
}


@pytest.mark.parametrize("escaped_keys", [False, True])
@pytest.mark.parametrize("stages", EDITS)
def test_edits_agree_with_dicts(weir, folder, stages, escaped_keys):
    rng = random.Random(stages)
    records = [random_record(rng) for _ in range(1000)]
    lines = (json.dumps(record, ensure_ascii=escaped_keys) + "\n" for record in records)
    (folder / "in.jsonl").write_text("".join(lines), encoding="utf-8")

    got = weir("-c", f"in.jsonl | {stages}").stdout.splitlines()
    wanted = [row for record in records for row in EDITS[stages](record)]
    assert [json.dumps(json.loads(line)) for line in got] == [json.dumps(row) for row in wanted]


@pytest.mark.parametrize(
    ("name", "row", "wider", "stage"),
    [
        ("a.jsonl", '{"a":1}\n', '{"b":1}\n', "to tsv"),
        ("a.txt", "a_b_c_d\n", "a\tb\tc\td\n", "set n=1"),
    ],
)
def test_a_file_that_gains_a_column_between_its_two_readings_is_an_error(name, row, wider, stage):
    """Output shows that the second reading has begun, and the full pipe holds it there."""
    Path(name).write_text(row * 2_000_000)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["weir", "--threads", "2", "-c", f"{name} | {stage}"], **pipes) as child:
        child.stdout.read(1)
        with open(name, "r+b") as file:
            file.seek(-len(wider), 2)
            file.write(wider.encode())
        errors = child.communicate()[1]
    assert child.returncode == 1
    assert b"gained a column" in errors

"""Sorts and joins, in memory and past the budget, against GNU sort and plain models."""

import collections
import csv
import json
import os
import random
import subprocess
from pathlib import Path

import pytest

SETTINGS = [("--threads", 1), ("--threads", 3, "--memory", "1"), ("--memory", "600K")]
ODD = ["", " 7", "+4", "-0", "0", "007", ".5", "-.5", "1e1", "12abc", "0x10", "inf", "-inf", "x"]
ODD += ["9007199254740993", "9007199254740992", "18446744073709551615", "18446744073709551614"]
ODD += ["-9007199254740993", "-9007199254740992", "a\0", "a\1", "a", "a b", "é"]


def lines(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def write_csv(path, names, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([names, *rows])


@pytest.fixture
def gives(weir):
    """Check that a spell prints the same text at every setting."""

    def check(expected, *spell):
        for setting in SETTINGS:
            got = weir(*setting, *spell).stdout
            assert got.split("\n") == expected.split("\n"), setting

    return check


def cell(rng):
    return rng.choice(
        [
            rng.choice(ODD),
            str(rng.randrange(-50, 50)),
            f"{rng.uniform(-9, 9):.2f}",
            f"https://example.org/{'x' * rng.randrange(40)}/{rng.randrange(99)}",
        ]
    )


@pytest.mark.parametrize(
    ("spell", "flags"),
    [
        ("g", ""),
        ("gB", "-k2,2"),
        ("gC-A", "-k3r,3 -k1,1"),
        ("gBnA-", "-k2n,2 -k1r,1"),
        ("gAg-", "-k1gr,1"),
        ("o", "-g"),
        ("O", "-rg"),
        ("OBC", "-rg -k2,2 -k3,3"),
    ],
)
def test_terse_sorts_agree_with_gnu_sort(gives, spell, flags):
    rng = random.Random(spell)
    text = lines([cell(rng) for _ in range(rng.randrange(1, 5))] for _ in range(30000))
    Path("in").write_text(text)
    command = ["sort", "-t", "\t", *flags.split(), "in"]
    expected = subprocess.check_output(command, env={**os.environ, "LC_ALL": "C"}, text=True)
    gives(expected, "in", spell)
    gives("".join(line + "\n" for line in expected.split("\n")[:1500]), "in", spell, "r1500")


KEYS = {
    "random": lambda rng, i: rng.randrange(10**9),
    "sorted": lambda rng, i: i,
    "reversed": lambda rng, i: -i,
    "skewed": lambda rng, i: int(rng.paretovariate(0.7)),
    "equal": lambda rng, i: 7,
    "huge": lambda rng, i: rng.choice([-1, 1]) * (10**30 + rng.randrange(999)),
    "long prefix": lambda rng, i: "p" * 200 + str(rng.randrange(5000)),
    "nested": lambda rng, i: "p" * rng.randrange(1, 300),
}


@pytest.mark.parametrize("kind", KEYS)
def test_sort_is_stable_on_any_spread_of_keys(gives, kind):
    rng = random.Random(kind)
    rows = [(KEYS[kind](rng, i), i) for i in range(40000)]
    write_csv("in.csv", ["k", "i"], rows)
    for keys, reverse in (("k", False), ("k:desc", True)):
        ordered = sorted(rows, key=lambda row: row[0], reverse=reverse)
        gives(lines([("k", "i"), *ordered]), "in.csv", "sort", keys)
        gives(lines([("k", "i"), *ordered[5:25]]), "in.csv", "sort", keys, "take", 25, "skip", 5)


def test_rows_larger_than_any_buffer_are_sorted(gives):
    rng = random.Random(1)
    rows = [(rng.randrange(9), "x" * rng.choice([1, 5000, 900000])) for _ in range(40)]
    Path("in").write_text(lines(rows))
    gives(lines(sorted(rows)), "in", "g")


def sides(seed, hot):
    """Left and right rows of key and id. With hot, one key has much of the right side."""
    rng = random.Random(seed)

    def key():
        return rng.choice(
            ["", *[f"{'long key ' * (k % 3)}{k}" for k in rng.sample(range(9000), 9)]]
        )

    left = [(key(), f"l{i}") for i in range(20000)]
    right = [("hot" if hot and i % 2 else key(), f"r{i}" + "." * 50) for i in range(12000)]
    left[77] = left[19000] = ("hot", "lh")
    return left, right


def by_key(rows):
    groups = collections.defaultdict(list)
    for row in rows:
        groups[row[0]].append(row)
    return groups


def joined(left, right, kind):
    """Rows of key, left and right, with None where a side has no row."""
    mates, lefts = by_key(row for row in right if row[0]), {row[0] for row in left if row[0]}
    rows = []
    for key, ours in left:
        rows += [(key, ours, theirs) for _, theirs in mates[key]]
        if not mates[key] and kind in ("left", "outer"):
            rows.append((key, ours, None))
    if kind in ("right", "outer"):
        rows += [(key, None, theirs) for key, theirs in right if key not in lefts]
    return rows


@pytest.mark.parametrize("kind", ["inner", "left", "right", "outer"])
def test_join_keeps_its_order_on_every_shape(gives, kind):
    left, right = sides(kind, hot=kind != "left")
    rows = joined(left, right, kind)
    filled = [[value or "" for value in row] for row in rows]
    option = [] if kind == "inner" else [f"--{kind}"]

    Path("left").write_text(lines(left))
    Path("right").write_text(lines(right))
    gives(lines(filled), "left", "join", *option, "A", "right")

    write_csv("left.csv", ["k", "v"], left)
    write_csv("right.csv", ["v", "key"], [row[::-1] for row in right])
    gives(lines([("k", "v", "v_2"), *filled]), "left.csv", "join", *option, "k=key", "right.csv")

    def records(names, rows):
        maps = (
            {n: v or None for n, v in zip(names, row, strict=True) if v is not None} for row in rows
        )
        return "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in maps)

    Path("left.jsonl").write_text(records("kv", left))
    Path("right.jsonl").write_text(records("jw", right))
    gives(records("kvw", rows), "left.jsonl", "join", *option, "k=j", "right.jsonl")


def test_lookups_and_filters_keep_their_order(gives):
    left, right = sides(1, hot=True)
    Path("left").write_text(lines(left))
    Path("right").write_text(lines(right))
    last = {key: value for key, value in right if key}
    gives(lines((*row, last.get(row[0], "")) for row in left), "left", "J[right]")
    gives(lines(row for row in left if row[0] in last), "left", "join", "--semi", "A", "right")
    gives(lines(row for row in left if row[0] not in last), "left", "join", "--anti", "A", "right")
    gives(lines(row for row in left if row[0] in {*last, ""}), "left", "riA[right", "fA]")
    firsts = dict.fromkeys(row[0] for row in left)
    outside = [[key] for key in firsts if key and key not in last]
    gives(lines(outside), "left", "fA", "difference", "[", "right", "fA", "]")


def test_merge_join_agrees_with_the_hash_join(gives):
    left, right = (sorted(row for row in side if row[0]) for side in sides(2, hot=True))
    Path("left").write_text(lines(left))
    Path("right").write_text(lines(right))
    gives(lines(joined(left, right, "inner")), "left", "j[right]")


def test_rows_are_counted_per_key(gives):
    rng = random.Random(3)
    rows = [(rng.choice(["", rng.randrange(40), rng.randrange(30000)]), i) for i in range(90000)]
    Path("in").write_text(lines(rows))
    for verb, part in (("take", slice(2)), ("skip", slice(2, None)), ("tail", slice(-2, None))):
        kept = [row for group in by_key(rows).values() for row in group[part]]
        gives(lines(sorted(kept, key=lambda row: row[1])), "in", verb, 2, "--by", "A")


def test_a_sample_is_uniform_and_the_same_at_any_setting(weir, gives):
    spell = ("n100000", "sample", 20000, "--seed", 5)
    text = weir(*spell).stdout
    chosen = [int(line) for line in text.split()]
    assert chosen == sorted(set(chosen))
    assert len(chosen) == 20000
    tenths = collections.Counter((n - 1) // 10000 for n in chosen)
    assert all(abs(tenths[tenth] - 2000) < 200 for tenth in range(10))  # five deviations
    gives(text, *spell)
    assert weir("n100000", "sample", 20000, "--seed", 6).stdout != text


def test_a_scratch_folder_that_fails_is_named(weir):
    done = weir("--memory", "1", "nE6", "g", status=1, env={**os.environ, "TMPDIR": "./gone"})
    assert "./gone" in done.stderr
    assert done.stdout == ""


def test_a_sort_that_fits_needs_no_scratch_folder(weir):
    assert weir("nE6", "O", "r-999999", env={**os.environ, "TMPDIR": "./gone"}).stdout == "1\n"

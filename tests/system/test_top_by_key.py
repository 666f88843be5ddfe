"""The first rows of each key after a sort, where most rows are dropped or held back before it."""

import random
from collections import Counter
from operator import itemgetter
from pathlib import Path

import pytest

COLUMNS = ["id", "dense", "sparse", "word", "tied", "rising", "label"]


@pytest.mark.parametrize(("threads", "memory"), [(1, "1G"), (8, "1G"), (3, "2M")])
def test_each_key_keeps_its_first_rows_in_sorted_order(weir, tmp_path, threads, memory):
    rng = random.Random(1)
    rows = []
    for n in range(60_000):
        key = rng.randrange(1 + n // 10)
        label = f"one long prefix {rng.choice('abcdefg')}" if n % 3 else rng.choice("nopq")
        rows.append([n, key, key**3, f"a rather long key {key}", n * 7 % 5, n // 50, label])
    Path("t.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in [COLUMNS, *rows]))
    options = ["--session", tmp_path / "session", "--threads", threads, "--memory", memory]
    weir(*options, "-c", "stored = open t.csv")
    for by, order, count in [
        ("dense", "tied", 2),
        ("sparse", "rising:desc", 1),
        ("word", "label:desc", 3),
    ]:
        column, _, descending = order.partition(":")
        seen, wanted = Counter(), []
        for row in sorted(rows, key=itemgetter(COLUMNS.index(column)), reverse=bool(descending)):
            seen[key := row[COLUMNS.index(by)]] += 1
            wanted += [str(row[0])] * (seen[key] <= count)
        for source in "stored", "open t.csv":
            spell = f"{source} | sort {order} | take {count} --by {by} | select id"
            assert weir(*options, "-c", spell).stdout.split()[1:] == wanted, spell

"""A name's typed vectors give the answers that its file's text does."""

import random
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

QUESTIONS = [
    "reduce sum(qty), sum(price), sum(mixed), mean(gaps), stddev(price), median(gaps)",
    "where qty > 3 | group city sum(qty), sum(price), mean(gaps), sum(mixed)",
    "where gaps != 7 and price <= 300.25 | select id, a = price * qty, b = gaps - qty, c = qty % 3",
    "where gaps in [1, 2.0, 3.5, nil] | select a = qty / price, b = mixed + price, c = -gaps",
    "where big > 9007199254740992 | reduce count(), sum(big * 1.0)",
    "reduce sum(big), sum(huge)",
    "sort price:desc, gaps | take 20",
    "sort big, mixed:desc | take 20",
    "distinct --by city",
    'where city >= "c3" | take 2 --by city',
    "join city [open cities.csv] | group zone count(), sum(qty)",
    "select a = huge * qty",
    "group gaps count(), first(id) | select kind = type(gaps), *",
    "group id n = count() | where id % 1000 == 0",
    "sort price:desc | take 2 --by gaps",
    "sort gaps, id:desc | take 3 --by qty",
    "sort id:desc | take 5",
    "sort id | take 5",
    "sort turns:desc | take 5",
    "sort turns, id | take 5",
    "join gaps [open lookup.csv] | group colour sum(weight), count(weight), sum(padded)",
    "join gaps [open lookup.csv] --left | group weight, colour count()",
    "join gaps [open lookup.csv] --left | group weight count()",
    "join gaps [open lookup.csv] --outer | where weight > 3 | select id, weight, colour | tail 50",
    "join gaps [open lookup.csv] --left | group city sum(rate), max(rate), mean(rate * qty)",
    "join gaps [open lookup.csv] | where rate > 1.3 | sort rate, id:desc | take 9 | select rate, odd",
    "join gaps [open lookup.csv] | reduce sum(odd), count(odd), min(odd)",
    "sort mixed:desc, id | take 7",
    "sort mixed | take 2 --by qty",
    "group qty corr(price, mixed), slope(id, gaps), stddev(mixed), min(price), max(gaps)",
    "reduce min(wide), max(wide), count_distinct(wide), count(mixed), mean(mixed)",
    "where wide > 9223372036854775800 | freq wide",
    "group day = date(at), late = qty > 5 count(), min(at), max(at), first(id)",
    "join gaps [open spaced.csv] | reduce count()",
    "join qty [open lookup.csv | rename qty = gaps] | group padded count()",
]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_name_answers_as_its_file_does(weir, tmp_path, monkeypatch, threads):
    monkeypatch.setenv("WEIR_SESSION", str(tmp_path / "session"))
    rng = random.Random(1)
    lines = ["id,city,qty,price,mixed,gaps,big,huge,turns,wide,at"]
    for n in range(20_000):
        cells = [
            n,
            rng.choice(["", f"c{rng.randrange(9)}"]),
            rng.randint(-3, 12),
            f"{rng.randint(-999, 99999) / 100:.2f}",
            f"{rng.randint(-999, 9999) / 4:g}",
            rng.choice(["", rng.randrange(20)]),
            (2**53 + rng.randint(-5, 5)) * (-1) ** n,
            (9 * 10**17 + n) * (1 if n < 10_000 else -1),
            2 * 10**9 - n if n < 15_000 else f"2024-01-{n % 28 + 1:02}",
            rng.choice([2**63 - 1 - rng.randrange(9), rng.randrange(9) - 2**63, 10**18 + n]),
            f"2024-02-{n // 720 + 1:02} {n // 30 % 24:02}:{n // 3 % 10:02}:00",
        ]
        lines.append(",".join(map(str, cells)))
    Path("t.csv").write_text("\n".join(lines) + "\n")
    Path("cities.csv").write_text("city,zone\n,none\nc1,north\nc2,south\nc1,west\n")
    keys = [*range(2, 12), "012", "13.0", "x", "", 40]
    odd = ["007", "NA", "1.50", "-0"]
    lookup = [
        f"{key},{n % 7 or ''},c{n % 3},{n:02},{n % 9 / 4 or ''},{odd[n % 4]}"
        for n, key in enumerate(keys)
    ]
    Path("lookup.csv").write_text("\n".join(["gaps,weight,colour,padded,rate,odd", *lookup]) + "\n")
    Path("spaced.csv").write_text("gaps,n\n3,1\n 4,2\n")
    weir("-c", "rows1 = open t.csv")
    for question in QUESTIONS:
        status = int("huge * qty" in question)
        wanted = weir("-c", f"open t.csv | {question}", status=status)
        got = weir("--threads", threads, "-c", f"rows1 | {question}", status=status)
        assert got.stdout == wanted.stdout, question
        assert ("normalize" in got.stderr) == ("normalize" in wanted.stderr), question
        assert "overflows" in got.stderr if status else len(got.stdout.splitlines()) > 1


def test_the_right_side_of_a_join_gives_its_own_values(weir):
    """Once there are many matches, its columns are read from vectors."""
    right = {key: (key * 7 % 11 or None, f"c{key % 5}") for key in range(-300, 300, 2)}
    rows = [f"{key},{weight or ''},{colour}" for key, (weight, colour) in right.items()]
    Path("right.csv").write_text("\n".join(["key,weight,colour", *rows]) + "\n")
    wanted = Counter()
    for n in range(1, 100_001):
        weight, colour = right.get(n % 700 - 350, (None, ""))
        wanted[colour] += weight or 0
    weir("-c", "n100000 | select key = A % 700 - 350 | save left.parquet")
    spell = "open left.parquet | join key [open right.csv] --left | group colour sum(weight)"
    got = dict(line.split("\t") for line in weir("-c", spell).stdout.splitlines()[1:])
    assert {colour: int(total or 0) for colour, total in got.items()} == wanted


def test_the_right_side_of_a_join_keeps_its_decimals_exact(weir):
    rates = {key: Decimal(key * 37 % 1000) / 8 for key in range(5000)}
    Path("right.csv").write_text("key,rate\n" + "".join(f"{k},{v}\n" for k, v in rates.items()))
    spell = "n100000 | select key = A % 6000 | join key [open right.csv] --left | reduce sum(rate)"
    wanted = sum(rates.get(n % 6000, 0) for n in range(1, 100_001))
    assert Decimal(weir("-c", spell).stdout.split()[1]) == wanted


@pytest.mark.parametrize("key", ["A", 'concat("a key that is not held inline ", A)'])
@pytest.mark.parametrize("repeats", [0, 5])
def test_a_large_right_side_whose_keys_repeat_late_or_never(weir, key, repeats):
    rows = 60_000
    keys = f"set A = A % {rows - repeats} | select k = {key}, n = A"
    weir("-c", f"n{rows} | {keys} | save t.parquet")
    spell = "open t.parquet | join k [open t.parquet | rename m = n] | reduce count(), sum(m - n)"
    got = weir("--threads", 3, "-c", spell).stdout
    assert got.splitlines()[1] == f"{rows + 2 * repeats}\t0"


DICTIONARY_QUESTIONS = [
    'where contains(word, "7a") or word == nil | reduce count(), sum(n)',
    'where n % 3 == 0 | where word > "w8" | count',
    'set long = len(word) > 5 | where long | group word = upper(word) sum(n) | where word < "W2"',
    "group size = len(word) count(), max(lower(word))",
    "group word count(), first(n)",
    "group few median(n), count()",
    'group start = sub(word, "...$", "") median(n), count()',
    "group word, odd = n % 2 count()",
    'where starts_with(word, "w1") | reduce count_distinct(word), count_distinct(upper(word))',
    'where word != "bad" | where int(sub(word, "[a-z]", "")) > 5000 | count',
]


@pytest.mark.parametrize("flags", [("--threads", 1), ("--threads", 3, "--memory", "4M")])
def test_a_dictionary_with_more_entries_than_a_batch_has_rows(weir, flags):
    """Each row group has another dictionary, and a small budget empties the table of groups."""
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    rng = random.Random(2)
    words = [f"w{rng.randrange(30_000):x}0" for _ in range(300_000)]
    words[5::1000] = [None] * 300
    words[150_000] = "bad"
    few = [f"k{rng.randrange(50)}" for _ in words]
    table = pa.table({"word": words, "n": range(len(words)), "few": few})
    pq.write_table(table, "t.parquet", row_group_size=120_000)
    lines = (f"{word or ''},{n},{few[n]}\n" for n, word in enumerate(words))
    Path("t.csv").write_text("word,n,few\n" + "".join(lines))
    for question in DICTIONARY_QUESTIONS:
        wanted = weir("-c", f"open t.csv | {question}").stdout
        assert weir(*flags, "-c", f"open t.parquet | {question}").stdout == wanted, question


def test_the_least_and_greatest_doubles_pass_over_nan(weir):
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    nan = float("nan")
    table = pa.table({"x": [nan, nan, 1.5, nan, -2.5, 7.25, nan], "none": [nan] * 7})
    pq.write_table(table, "t.parquet")
    got = weir("-c", "open t.parquet | reduce min(x), max(x), max(none)").stdout
    assert got.splitlines()[1] == "-2.5\t7.25\t"

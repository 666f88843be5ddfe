"""A name's typed vectors give the answers that its file's text does."""

import random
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
]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_name_answers_as_its_file_does(weir, tmp_path, monkeypatch, threads):
    monkeypatch.setenv("WEIR_SESSION", str(tmp_path / "session"))
    rng = random.Random(1)
    lines = ["id,city,qty,price,mixed,gaps,big,huge"]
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
        ]
        lines.append(",".join(map(str, cells)))
    Path("t.csv").write_text("\n".join(lines) + "\n")
    Path("cities.csv").write_text("city,zone\n,none\nc1,north\nc2,south\nc1,west\n")
    weir("-c", "rows1 = open t.csv")
    for question in QUESTIONS:
        status = int("huge * qty" in question)
        wanted = weir("-c", f"open t.csv | {question}", status=status)
        got = weir("--threads", threads, "-c", f"rows1 | {question}", status=status)
        assert got.stdout == wanted.stdout, question
        assert "overflows" in got.stderr if status else len(got.stdout.splitlines()) > 1

"""Aggregates over seeded random rows agree with exact arithmetic, in memory and spilled."""

import json
import math
import random
import statistics
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest

SETTINGS = [("--threads", 1), ("--threads", 3), ("--threads", 3, "--memory", "1M")]


def write(rows):
    Path("t.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def grouped(rows):
    groups = defaultdict(list)
    for key, value in rows:
        groups[key].append(value)
    return sorted(groups.items())


def table(weir, settings, spell):
    printed = weir(*settings, "-c", f"t.tsv | {spell} | to jsonl").stdout
    return [json.loads(line) for line in printed.splitlines()]


def shown(number):
    return float(f"{number:.15g}")


@pytest.mark.parametrize("settings", SETTINGS)
def test_sums_are_exact_at_any_scale(weir, settings):
    rng = random.Random(1)
    rows = []
    for key in range(300):
        spread = rng.choice([3, 70, 1000])
        terms = [math.ldexp(rng.uniform(-1, 1), rng.randint(-spread, spread)) for _ in range(60)]
        rows += [(key, term) for term in terms + [-term for term in terms[rng.randrange(9) :]]]
    rng.shuffle(rows)
    # What is left after taking away the right sum shows its last bit, which printing would hide.
    sums = {key: math.fsum(values) for key, values in grouped(rows)}
    # With so many digits a number is a double, and no exact decimal.
    write((key, f"{value:.24e}", f"{sums[key]:.24e}") for key, value in rows)
    found = table(weir, settings, "group a off = sum(b) - first(c)")
    assert found == [{"A": key, "off": 0} for key in sums]


def some_term(rng, kind):
    """A number's text, and its exact value."""
    if kind == "double":
        real = math.ldexp(rng.uniform(-1, 1), rng.choice([-30, 0, 44, 46, 70]))
        return f"{real:.24e}", Fraction(real)
    digits = rng.choice([1, 4, 18])
    scale = rng.randint(0, digits) if kind == "decimal" else 0
    exact = Decimal(rng.randrange(1 - 10**digits, 10**digits)).scaleb(-scale)
    return f"{exact:f}", Fraction(exact)


@pytest.mark.parametrize("settings", SETTINGS)
def test_sums_of_any_mix_of_kinds_are_rounded_once(weir, settings):
    rng = random.Random(5)
    rows, sums = [], {}
    for key in range(1500):
        kinds = rng.sample(["integer", "decimal", "double"], rng.randint(1, 3))
        terms = [some_term(rng, rng.choice(kinds)) for _ in range(rng.randint(1, 30))]
        sums[key] = float(sum(exact for _, exact in terms))
        rows += [(key, text) for text, _ in [*terms, ("0.0", 0)]]
    rng.shuffle(rows)
    write((key, text, f"{sums[key]:.24e}") for key, text in rows)
    found = table(weir, settings, "group a off = sum(b) - first(c)")
    assert found == [{"A": key, "off": 0} for key in sums]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("source", ["t.tsv", "open t.parquet"])
def test_distinct_integers_near_and_far_apart(weir, settings, source):
    rng = random.Random(6)
    starts = [0, -500, 2**34 - 500, 10**9, 2**63 - 1000, -(2**63)]
    rows = [
        (key, rng.choice(starts[: key + 1]) + rng.randrange(1000))
        for key in rng.choices(range(len(starts)), k=30_000)
    ]
    write([*rows, (0, "")])
    weir("-c", "t.tsv | select A, B | save t.parquet")
    found = weir(*settings, "-c", f"{source} | group A count_distinct(B) | to tsv").stdout
    assert found.splitlines()[1:] == [f"{key}\t{len(set(ns))}" for key, ns in grouped(rows)]


def test_an_integer_is_one_value_however_it_is_given(weir):
    values = [7, "7", 7.0, "07", "+7", -7, "-7", "-0", 0, "", None, 2**40, str(2**40), "x" * 20]
    Path("v.jsonl").write_text("".join(json.dumps({"v": v}) + "\n" for v in values))
    assert weir("-c", "open v.jsonl | reduce count_distinct(v)").stdout.split()[-1] == "9"


@pytest.mark.parametrize("settings", SETTINGS)
def test_every_aggregate_on_skewed_keys(weir, settings):
    rng = random.Random(2)
    rows = [(int(8000 ** rng.random()), rng.randrange(-4000, 4000) / 8) for _ in range(40_000)]
    write(rows)
    found = table(
        weir,
        settings,
        "group a n = count(), sum = sum(b), mean = mean(b), sd = stddev(b), mid = median(b), "
        "lo = min(b), hi = max(b), ends = [first(b), last(b)], kinds = count_distinct(b), "
        "all = list(b)",
    )
    wanted = [
        {
            "A": key,
            "n": len(values),
            "sum": sum(values),
            "mean": shown(float(Fraction(sum(values)) / len(values))),
            "sd": pytest.approx(statistics.stdev(values), rel=1e-14) if values[1:] else None,
            "mid": statistics.median(values),
            "lo": min(values),
            "hi": max(values),
            "ends": [values[0], values[-1]],
            "kinds": len(set(values)),
            "all": values,
        }
        for key, values in grouped(rows)
    ]
    assert found == wanted


@pytest.mark.parametrize("settings", SETTINGS)
def test_rows_are_counted_and_thinned(weir, settings):
    rng = random.Random(3)
    rows = [f"{'long-' * (n % 7)}{n}" for n in (rng.randrange(60_000) for _ in range(150_000))]
    write([row] for row in rows)
    counts = Counter(rows)

    def lines(*words):
        return weir(*settings, "t.tsv", *words).stdout.splitlines()

    assert lines("distinct") == list(counts)
    assert lines("gu") == sorted(counts)
    assert lines("gc") == lines("U") == [f"{counts[row]}\t{row}" for row in sorted(counts)]


@pytest.mark.parametrize("kinds", [3, 10**6])
def test_running_quantiles(weir, kinds):
    rng = random.Random(kinds)
    values = [rng.randrange(kinds) for _ in range(800)] + list(range(400)) + [0.5]
    values += [*range(0, -900, -1), *(rng.randrange(kinds) for _ in range(400))]
    write([value] for value in values)
    spell = "set m = running(median(a)), hi = running(quantile(a, 1)) | select m, hi"
    assert table(weir, (), spell) == [
        {"m": statistics.median(values[:n]), "hi": max(values[:n])}
        for n in range(1, len(values) + 1)
    ]


COLUMNS = {
    "few": lambda rng: str(rng.randrange(-3, 4)),
    "far": lambda rng: str(rng.randrange(40) * 10**12),
    "gaps": lambda rng: rng.choice(["", "1", "2", "30"]),
    "word": lambda rng: rng.choice(["a", "b", "a longer word than fits a key"]),
    "price": lambda rng: f"{rng.randrange(-300, 300) / 4:.2f}",
    "mixed": lambda rng: rng.choice(["1.5", "1.50", "2", "2.0", "", "0.1", "0.10"]),
    "day": lambda rng: f"2024-0{rng.randint(1, 9)}-1{rng.randrange(3)}",
    "at": lambda rng: f"2024-01-01T0{rng.randrange(9)}:00:00",
}


@pytest.mark.parametrize("source", ["open t.csv", "kept", "open t.parquet"])
def test_vectors_give_what_values_do(weir, source):
    """`coalesce` hides a column's vector, and leaves its values as they are spelled."""
    rng = random.Random(8)
    rows = [",".join(make(rng) for make in COLUMNS.values()) for _ in range(30_000)]
    Path("t.csv").write_text("\n".join([",".join(COLUMNS), *rows, ""]))
    weir("-c", "kept = open t.csv\nkept | save t.parquet")
    hidden = "set " + ", ".join(f"{name} = coalesce({name}, {name})" for name in COLUMNS)
    calls = ["min(X)", "max(X)", "first(X)", "last(X)", "count(X)", "count_distinct(X)"]
    calls += ["min_by(X, Y)", "max_by(X, Y)"]
    spells = []
    for width in [0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4]:
        keys = ", ".join(rng.sample(list(COLUMNS), width))
        results = ", ".join(
            f"r{n} = " + call.replace("X", x).replace("Y", y)
            for n, call in enumerate(calls)
            for x, y in [rng.sample(list(COLUMNS), 2)]
        )
        spells += (
            [f"group {keys} {results}", f"distinct --by {keys}"] if keys else [f"reduce {results}"]
        )
    plain, expected = (
        weir(
            "--threads", threads, "-c", "\n".join(f"{start} | {s} | to jsonl" for s in spells)
        ).stdout
        for threads, start in [(3, source), (1, f"{source} | {hidden}")]
    )
    assert plain == expected


def test_keys_of_equal_times_and_numbers_match_by_text(weir):
    Path("a.csv").write_text("k,n\n" + "2024-01-01T10:00:00,1.5\n" * 50_000)
    Path("b.csv").write_text("k;n\n" + "2024-01-01 10:00:00;1,5\n" * 50_000)
    found = weir(
        "--threads", 1, "-c", "kept = open *.csv\nkept | group k, n count() | select count"
    )
    assert found.stdout.split()[-2:] == ["50000", "50000"]

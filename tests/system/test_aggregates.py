"""Aggregates over seeded random rows agree with exact arithmetic, in memory and spilled."""

import json
import math
import random
import statistics
from collections import Counter, defaultdict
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

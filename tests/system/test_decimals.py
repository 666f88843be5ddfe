"""Decimals, held to Python's decimal module."""

import decimal
import math
import operator
import random
from decimal import Decimal
from fractions import Fraction

import pytest

EXACT = decimal.Context(prec=80)
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": lambda x, y: Decimal(math.floor(Fraction(x) / Fraction(y))),
    "%": lambda x, y: x - y * math.floor(Fraction(x) / Fraction(y)),
}


@pytest.fixture(autouse=True)
def exact_context():
    with decimal.localcontext(EXACT):
        yield


def some_decimal(rng, most=18):
    digits = rng.randint(1, most)
    size = rng.randrange(1, 10**digits)
    return Decimal(rng.choice([size, -size])).scaleb(-rng.randint(1, min(digits + 2, 18)))


def assert_agrees(printed, wanted):
    """A result is exact where 18 digits hold it, and else right to the 15 that print."""
    places = max(0, -wanted.normalize().as_tuple().exponent)
    if places <= 18 and abs(wanted).scaleb(places) < 10**18:
        assert Decimal(printed) == wanted
        assert "." not in printed or "e" in printed or not printed.endswith("0")
    else:
        assert abs(Decimal(printed) - wanted) <= abs(wanted) * Decimal("1e-14")


def run_on(weir, tmp_path, rows, spell, stored):
    path = tmp_path / "in.csv"
    path.write_text("x,y\n" + "".join(f"{x:f},{y:f}\n" for x, y in rows))
    if stored:
        weir("-c", f"t = open {path}")
    source = "t" if stored else f"open {path}"
    output = weir("-c", f"{source} | {spell} | to tsv --no-header").stdout
    return [line.split("\t") for line in output.splitlines()]


@pytest.mark.parametrize("stored", [False, True])
def test_arithmetic_and_comparisons(weir, tmp_path, stored):
    rng = random.Random(1)
    rows = [(some_decimal(rng), some_decimal(rng)) for _ in range(2000)]
    rows += [(x, x.next_plus(decimal.Context(prec=18))) for x, _ in rows if abs(x) >= 1]
    sums = ", ".join(f"x {sign} y" for sign in OPERATORS)
    spell = f"select {sums}, round(x, 2), floor(x), x < y, x == y"
    for (x, y), cells in zip(rows, run_on(weir, tmp_path, rows, spell, stored), strict=True):
        wanted = [operate(x, y) for operate in OPERATORS.values()]
        wanted += [x.quantize(Decimal("0.01"), decimal.ROUND_HALF_UP), Decimal(math.floor(x))]
        for printed, result in zip(cells[:-2], wanted, strict=True):
            assert_agrees(printed, result)
        assert cells[-2:] == [str(x < y).lower(), str(x == y).lower()]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("digits", [4, 9, 18])
def test_sums(weir, tmp_path, digits, stored):
    rng = random.Random(digits)
    rows = [(Decimal(rng.randrange(200)), some_decimal(rng, digits)) for _ in range(3000)]
    groups = run_on(weir, tmp_path, rows, "group x sum(y), max(y)", stored)
    assert len(groups) == len({x for x, _ in rows})
    for key, total, greatest in groups:
        terms = [y for x, y in rows if x == Decimal(key)]
        assert_agrees(total, sum(terms))
        assert Decimal(greatest) == max(terms)


def test_a_filter_on_a_name_tells_apart_decimals_that_share_a_double(weir, tmp_path):
    rows = [(Decimal("0.30000000000000001"), Decimal(1))] * 5000
    assert run_on(weir, tmp_path, rows, "where x > 0.3 | count", stored=True) == [["5000"]]

"""Sort order against Python's decimal, for numbers that doubles cannot tell apart."""

import random
from decimal import Decimal
from operator import ge, gt, le, lt
from pathlib import Path

import pytest


def near_numbers(rng):
    """Clusters of up to 18 digits around a short number, some at a power of ten or of two."""
    for _ in range(150):
        short = rng.choice([10**14, 2**53 // 10, 5 * 10**14, rng.randrange(10**14, 10**15)])
        scale, sign = rng.randrange(1, 18), rng.choice([1, -1])
        for step in [
            0,
            1000,
            *(rng.randrange(-9, 10) * rng.choice([1, 10, 100]) for _ in range(9)),
        ]:
            number = Decimal(sign * (short * 1000 + step)).scaleb(-scale)
            yield f"{rng.choice([number, number.normalize()]):f}"


@pytest.mark.parametrize("descending", [False, True])
def test_sort_tells_long_decimals_apart(weir, descending):
    rng = random.Random(7)
    numbers = list(near_numbers(rng))
    rng.shuffle(numbers)
    Path("n.csv").write_text("x\n" + "".join(f"{n}\n" for n in numbers))
    key = "x:desc" if descending else "x"
    printed = weir("-c", f"open n.csv --decimal . | sort {key} | to tsv --no-header").stdout
    assert printed.split() == sorted(numbers, key=Decimal, reverse=descending)


def test_sort_tells_doubles_apart_past_their_printed_digits(weir):
    spell = "i[a 1] i[b 0] i[c 2] | sort 1 / 3 + B / 1e16 | select A | to tsv --no-header"
    assert weir("-c", spell).stdout.split() == ["b", "a", "c"]


@pytest.mark.parametrize(
    ("symbol", "holds"),
    [("<", lt), ("<=", le), (">", gt), (">=", ge)],
    ids=["lt", "le", "gt", "ge"],
)
def test_a_join_tells_long_decimals_apart(weir, symbol, holds):
    numbers = list(near_numbers(random.Random(8)))[:300]
    for name in "ab":
        Path(f"{name}.csv").write_text(f"{name}\n" + "".join(f"{n}\n" for n in numbers))
    spell = f"open a.csv --decimal . | join 'a {symbol} b' [open b.csv --decimal .] | count"
    pairs = sum(holds(Decimal(a), Decimal(b)) for a in numbers for b in numbers)
    assert int(weir("-c", spell).stdout) == pairs

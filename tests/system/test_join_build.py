"""A right side so large that workers store it side by side, and index its integers unprinted."""

import random
from collections import Counter, defaultdict
from pathlib import Path

import pytest

ROWS = 70_000
KEYS = {
    "dense": lambda n: n - 1000,
    "sparse": lambda n: n * 1_000_003,
    "long": lambda n: 10**17 + n,
    "a late repeat": lambda n: n % (ROWS - 5),
    "late text": lambda n: f"a key that is not short {n}" if n > ROWS - 9000 else n,
}


def write(path, header, rows):
    Path(path).write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))


@pytest.mark.parametrize("kind", KEYS)
def test_every_left_row_finds_its_matches(weir, tmp_path, kind):
    rng, key = random.Random(1), KEYS[kind]
    # The weights need one byte at first and four in the end, and the last colour comes late.
    right = [(key(n), n * n // 99 - 7, f"c{n // 9000}") for n in range(ROWS)]
    left = [key(rng.randrange(ROWS + 999)) for _ in range(ROWS)] + ["x", key(ROWS - 1)]
    write("right.csv", ["k", "weight", "colour"], right)
    write("left.csv", ["k"], zip(left))
    matches, sums = defaultdict(list), Counter()
    for k, *rest in right:
        matches[k].append(rest)
    for k in left:
        for weight, colour in matches[k]:
            sums[colour] += weight
    session = ["--session", tmp_path / "session"]
    weir(*session, "-c", "lefts = open left.csv\nrights = open right.csv")
    for options in ["--threads", 4], ["--threads", 3, "--memory", "3M"]:
        spell = "lefts | join k [ rights ] | group colour sum(weight) | to tsv --no-header"
        got = weir(*session, *options, "-c", spell).stdout
        assert got == "".join(f"{colour}\t{total}\n" for colour, total in sorted(sums.items()))

"""Whatever holds rows gives the same bytes within a small budget, and keeps near to it."""

import hashlib
import random
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD

ROWS = 600_000
BUDGET_MB = 8
BESIDE_MB = 20  # the program, and the chunks that two workers have in hand
KEYS = {"few": "B", "many": "C", "unique": "A", "skewed": "D"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """45 MB of rows with four kinds of key and a number; and a twentieth of them."""
    folder = tmp_path_factory.mktemp("budget")
    draw = random.Random(1).random
    lines = [
        f"https://example.org/a/long/path/{n * 7919 % ROWS}\tfew{int(draw() * 40)}\t"
        f"many{int(draw() * ROWS / 3)}\tskewed{int(ROWS ** (draw() * 2 - 1))}\t"
        f"{int(draw() * 9999)}\n"
        for n in range(ROWS)
    ]
    (folder / "rows").write_text("".join(lines))
    (folder / "some").write_text("".join(lines[::20]))
    return folder


def run(folder, cell, *options):
    """The digest of the output, and the peak of memory in MB."""
    peak = Path("peak").resolve()
    command = ["time", "-f", "%M", "-o", peak, BUILD / "weir", *options, "-c", cell]
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
    )
    assert done.stdout
    return hashlib.sha1(done.stdout).digest(), int(peak.read_text()) / 1024


BY_KEY = [
    "./rows | sort {key}",
    "./rows | group {key} count(), sum(E), last(A)",
    "./rows | distinct --by {key}",
    "./rows | distinct --by {key} | join {key} ./rows",
]
OTHERS = [
    "./rows | distinct",
    "./rows | join --outer C [ ./rows | where E < 5000 | take 1 --by C ]",
    "./rows | join --anti A [ ./rows rx2 ]",
    "./rows JC[./rows fCA]",
    "./rows | take 2 --by C",
    "./rows | tail 2 --by C",
    "./rows | tail 500000",
    "./rows | set n = row_number(), before = lag(A) --by C",
    "./rows | set total = sum(E), next = lead(A) --by C",
    "./rows | set middle = median(E) --by B",
    "./rows | set next = lead(A, 5000)",
    "./rows | group B median(E), count_distinct(A)",
    "./rows | describe",
    "./rows ,zAC",
    "./rows fCBE XP",
    "n4E6 fBA ,qgA4",
]


@pytest.mark.parametrize(
    "cell", [cell.format(key=key) for cell in BY_KEY for key in KEYS.values()] + OTHERS
)
def test_the_same_bytes_within_the_budget(data, cell):
    digest, peak = run(data, cell, "--threads", "2", "--memory", f"{BUDGET_MB}M")
    assert digest == run(data, cell)[0]
    assert peak < BUDGET_MB + BESIDE_MB


@pytest.mark.parametrize(
    "cell",
    [
        "./rows | distinct",
        "./rows | group A count()",
        "./some | join A ./rows",
        "./rows | take 3 | join --right B ./rows",
        "./rows | set n = count() --by A",
        "./rows ,zA",
    ],
)
def test_partitions_that_are_still_too_large(data, cell):
    assert run(data, cell, "--threads", "3", "--memory", "1")[0] == run(data, cell)[0]

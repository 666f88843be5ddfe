"""Ticks tell close values apart, whatever their magnitude."""

import re
from decimal import Decimal
from pathlib import Path

import pytest


@pytest.fixture
def labels(weir):
    def draw(*rows):
        Path("points.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in rows))
        assert weir("open", "points.csv", "plot", "scatter", "x,y").stdout
        weir("open", "points.csv", "plot", "scatter", "x,y", "save", "plot.svg")
        return re.findall(r">([-+:.e\d]+)</t", Path("plot.svg").read_text())

    return draw


@pytest.mark.parametrize("x", [10**17, -(10**18), 1_700_000_000])
def test_a_lone_large_x_is_between_ticks(labels, x):
    ticks = [tick for tick in map(Decimal, labels((x, 1), (x, 2))) if abs(tick) > 9]
    assert min(ticks) < x < max(ticks)


@pytest.mark.parametrize("least", [17 * 10**14 + 1, -(10**12), 10**10 + 7])
def test_close_numbers_have_their_own_ticks(labels, least):
    for rows in ([(1, least), (2, least + 1)], [(least, 1), (least + 1, 2)]):
        ticks = [tick for tick in map(Decimal, labels(*rows)) if abs(tick) > 9]
        assert ticks == [least, least + 1]


def test_times_within_a_second_show_their_fractions(labels):
    found = labels(("2024-03-02T08:00:00.11Z", 1), ("2024-03-02T08:00:00.29Z", 2))
    assert [label for label in found if ":" in label] == [f"08:00:00.{n}" for n in range(10, 31, 5)]

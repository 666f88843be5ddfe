"""Plots in a terminal, as SVG and as Vega-Lite."""

import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

VEGA_LITE = "application/vnd.vegalite.v5+json"


def test_a_plot_is_previewed_in_colour_and_fits_the_window(prompt):
    prompt.tmux("resize-window", "-x", 50, "-y", 40)
    prompt.clear()
    prompt.type("n30 | plot line a, p = a * a, q = 900 - a")
    prompt.wait_for(r"┤.*[⠁-⣿](.|\n)*■ p  ■ q")
    prompt.press("Enter")
    screen = prompt.wait_for(r"■ p  ■ q\nweir>\Z")
    assert len(re.findall(r"^ +└[─┬]{40,}$", screen, re.M)) == 1
    assert {b"32", b"208"} <= set(re.findall(rb"\x1b\[38;5;(\d+)m", prompt.sent()))


def test_a_preview_shows_the_bars_that_fit(prompt):
    prompt.clear()
    prompt.type("n90 | plot bar a, v = a")
    prompt.wait_for(r"^1 +1 │(.|\n)*^⋮ \d+ more labels\n +├.*\n +0 .* 100$")


def test_stages_draws_a_plot(prompt, kernel):
    spell = ".stages n3 | plot bar a, v = a"
    assert re.search(r"^2\. plot bar.*s\n.*\n1 +1 │█+", prompt.enter(spell), re.M)
    assert {"image/svg+xml", VEGA_LITE} <= kernel.data(spell).keys()


def test_only_a_png_needs_gnuplot(weir):
    def run(spell):
        command, bare = [shutil.which("weir"), "-c", spell], {**os.environ, "PATH": "/nonexistent"}
        return subprocess.run(command, env=bare, capture_output=True, text=True, input="")

    assert "█" in run("n9 | plot hist a").stdout
    assert run("n9 | plot hist a | save p.svg").returncode == 0
    assert "gnuplot" in run("n9 | plot hist a | save p.png").stderr


@pytest.mark.parametrize("kind", ["bar", "line"])
def test_an_svg_has_room_for_90_labels_and_a_colour_for_24_series(weir, kind):
    weir("-c", f'n90 | plot {kind} k = concat("label ", a), a --by a % 24 | save p.svg')
    picture = ElementTree.parse("p.svg").getroot()
    labels = [node for node in picture if (node.text or "").startswith("label ")]
    places = [
        float(node.get("y") or re.findall(r"[\d.]+", node.get("transform"))[0]) for node in labels
    ]
    assert len(places) == 90
    assert min(b - a for a, b in zip(places, places[1:], strict=False)) >= 11.9
    assert len({node.get("fill") for node in picture if node.get("width") == "10"}) == 24


@pytest.mark.parametrize("spread", [0.01, 7, 1e9])
def test_a_histogram_of_many_values_in_a_growing_range_counts_exactly(kernel, spread):
    rng = random.Random(1)
    values = [float(f"{rng.gauss(0, spread * n / 50000):.9g}") for n in range(1, 50000)]
    Path("v.csv").write_text("v\n" + "".join(f"{value}\n" for value in values))
    bins = kernel.data("open v.csv | plot hist v")[VEGA_LITE]["data"]["values"]
    width = min(b["x"] - a["x"] for a, b in zip(bins, bins[1:], strict=False))
    assert {b["x"] // width: b["y"] for b in bins} == Counter(value // width for value in values)


def test_thinning_keeps_a_spike_and_an_outlier(kernel):
    for kind in ("line", "scatter"):
        spell = f"n200000 | plot {kind} a, y = if(a == 777, 99, if(a == 123456, -99, a % 7))"
        points = [(p["x"], p["y"]) for p in kernel.data(spell)[VEGA_LITE]["data"]["values"]]
        assert len(points) <= 1400
        assert {(777, 99), (123456, -99)} <= set(points)

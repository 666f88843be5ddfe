"""The kernel and its extension in real JupyterLab. The tests share a server and a browser."""

import csv
import json
import os
import random
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from jobs import await_rest, wait_until

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.conda

Keys = webdriver.Keys
ROWS, STATUS, FOOTER = ".weir-Preview-rows", ".weir-Preview-status", ".weir-Table-footer"
ERROR = '[data-mime-type="application/vnd.jupyter.stderr"]'


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    from browser import started_lab

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{BUILD}{os.pathsep}{os.environ['PATH']}")
        with started_lab(tmp_path_factory.getbasetemp(), tmp_path_factory.mktemp("lab")) as started:
            yield started


@pytest.fixture
def lab(shared_lab, folder):
    shutil.copy(ROOT / "share/examples/sales.csv", folder)
    yield shared_lab
    logged = [entry["message"] for entry in shared_lab.driver.get_log("browser")]
    shared_lab.close_all()
    assert [message for message in logged if "labextensions/weir" in message] == []


def test_a_working_day(lab):
    Path("odd.csv").write_bytes(b"note\n<script>window.ran = 1</script> $x$ caf\xe9\n")
    lab.create(
        "sales = open sales.csv | where price > 0",
        "sales | group city orders = count(), total = sum(qty * price) | sort total:desc | take 4",
        "| plot bar city,total",
        "open odd.csv",
        "",
        "e'touch began; sleep 600'",
        "sales | count",
    )
    for cell in range(4):
        lab.run(cell)
    lab.expect(1, "table", "São Paulo")
    lab.find(2, ".jp-OutputArea-output :is(canvas, svg, img)")
    lab.expect(3, "table", "<script>window.ran = 1</script> $x$ caf\\xe9")

    lab.edit(4)
    lab.press("open odd.csv")
    lab.expect(4, ROWS, "<script>window.ran = 1</script> $x$ caf\\xe9")
    assert lab.evaluate("window.ran") is None
    lab.press(Keys.CONTROL, "a")
    lab.press("sales | select pr", Keys.TAB)
    source = "cells[4].model.sharedModel.getSource()"
    lab.until(
        f"({source} + document.querySelector('.jp-Completer-item')?.textContent).includes('price')"
    )
    lab.press(Keys.ESCAPE)

    lab.run(5)
    wait_until(Path("began").exists)
    lab.command("kernelmenu:interrupt")
    lab.expect(5, ERROR, "interrupted")

    lab.restart()
    lab.run(6)
    lab.expect(6, "td", "1981")


def test_rows_stand_under_the_cell_at_the_cursors_stage_and_are_not_saved(lab):
    lab.create("")
    lab.edit(0)
    lab.press('open sales.csv | where city == "Oslo" | group item orders = count()')
    lab.expect(0, ROWS, "orders")
    lab.shoot("preview")
    lab.press(Keys.LEFT * len(" | group item orders = count()"))
    lab.expect(0, STATUS, "259 rows")
    assert "orders" not in lab.expect(0, ROWS, "Oslo")

    lab.save()
    assert json.loads(Path("notebook.ipynb").read_text())["cells"][0]["outputs"] == []
    lab.press(Keys.END, " | save out.csv")
    lab.expect(0, STATUS, "stopped before save")
    assert not Path("out.csv").exists()

    lab.press(Keys.CONTROL, Keys.ENTER)
    wait_until(Path("out.csv").exists)
    assert lab.texts(0, ROWS) == []


def test_a_plot_is_previewed_with_a_colour_for_each_series(lab):
    lab.create("open sales.csv | group date,city sold = sum(qty) | plot line date,sold --by cit")
    lab.edit(0)
    lab.press(Keys.END, "y")
    spans = f"[...cells[0].node.querySelectorAll('{ROWS} span')]"
    lab.until(f"new Set({spans}.map(span => span.style.color).filter(Boolean)).size === 7")
    lab.expect(0, ROWS, "São Paulo")


def test_cells_are_coloured_as_weir_reads_them(lab):
    lab.create('open sales.csv | set a = "😀é" #_ take 1 | count', "")
    lab.expect(0, ".weir-verb", "count")
    assert lab.texts(0, ".weir-verb") == ["open", "set", "count"]
    assert lab.texts(0, ".weir-string") == ['"😀é"']
    assert [text.strip() for text in lab.texts(0, ".weir-comment")] == ["#_ take 1"]
    assert lab.texts(0, ".cm-line span:not([class^=weir-])") == []

    lab.run(1, "some = open sales.csv")
    lab.evaluate("cells[0].model.sharedModel.setSource('some | count')")
    lab.expect(0, ".weir-name", "some")
    lab.evaluate("void panel.model.sharedModel.addCell({cell_type: 'code', source: 'some | tail'})")
    lab.expect(2, ".weir-verb", "tail")


def test_a_cell_that_starts_with_a_bar_keeps_to_its_earlier_cell(lab):
    lab.create("open sales.csv", '| where city == "Lima"', "n7", "")
    for cell in range(3):
        lab.run(cell)
    lab.expect(1, ".jp-OutputArea", "422 rows")
    lab.expect(2, ".jp-OutputArea", "7 rows")
    lab.edit(1)
    lab.press(Keys.END, Keys.BACKSPACE * 5, 'Oslo"')
    lab.expect(1, STATUS, "259 rows")
    lab.edit(3)
    lab.press("| where a > 2")
    lab.expect(3, STATUS, "5 rows")

    lab.run(1)
    assert "continues cell [1]" in lab.expect(1, ".jp-OutputArea", "259 rows")
    lab.run(3, "e'echo early; until [ -e go ]; do sleep 0.05; done'")
    lab.expect(3, ".jp-OutputArea", "early")
    Path("go").touch()
    lab.until(
        "String(cells[3].model.outputs.toJSON().map(o => o.output_type)) === 'execute_result'"
    )


def vast_spell():
    """It reads ten billion rows, which take ten megabytes here."""
    Path("rows").write_text("v\n" + "line\n" * 2000000)
    for nth in range(5000):
        Path(f"vast{nth}.csv").symlink_to("rows")
    return "open vast*.csv | where md5(v) == v | count"


def test_fast_typing_ends_in_the_last_texts_rows(lab):
    lab.create("", "e'touch began; until [ -e go ]; do sleep 0.05; done'")
    lab.edit(0)
    for limit in range(7, 12):
        lab.press(Keys.CONTROL, "a")
        lab.press(f"open sales.csv | sort price | where id <= {limit}7")
    lab.expect(0, STATUS, "117 rows")

    lab.run(1)
    wait_until(Path("began").exists)
    lab.edit(0)
    lab.press(Keys.END, Keys.BACKSPACE)
    lab.find(0, ".weir-mod-waiting")
    assert lab.texts(0, STATUS) == [""]
    Path("go").touch()
    lab.expect(0, STATUS, "11 rows")


def test_a_preview_stops_when_it_is_no_longer_wanted(lab, folder):
    def start():
        lab.edit(0)
        lab.press(Keys.END, " ")
        lab.expect(0, STATUS, "partial")

    lab.create(vast_spell(), "n3")
    for stop in (
        lambda: lab.command("kernelmenu:interrupt"),
        lambda: lab.press(Keys.ESCAPE),
        lambda: lab.run(1),
        lab.restart,
    ):
        start()
        stop()
        await_rest(folder)
    assert lab.texts(0, ROWS) == []

    start()
    lab.save()
    lab.driver.get("about:blank")
    await_rest(folder)
    lab.load()


def test_two_notebooks_keep_their_own_previews(lab):
    lab.create("n5", "", name="one.ipynb")
    lab.run(0)
    lab.create("n9", "", name="two.ipynb")
    lab.run(0)
    lab.edit(1)
    lab.press("| where a > 2")
    lab.expect(1, STATUS, "7 rows")
    lab.open("one.ipynb")
    lab.edit(1)
    lab.press("| where a > 2")
    lab.expect(1, STATUS, "3 rows")
    assert lab.evaluate("document.querySelectorAll('.weir-Preview').length") == 1


def write_wide_table(rows):
    """Thirty columns of the kinds that real tables have."""
    rng = random.Random(30)
    words = ["late", "parcel", "left at", "the door", "signed for", "by a neighbour", "fragile"]
    kinds = {
        "placed": lambda: f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        "city": lambda: rng.choice(["São Paulo", "Kōbe", "Oslo", "Accra", "東京"]),
        "amount": lambda: f"{rng.lognormvariate(3, 2):.{rng.randint(0, 3)}f}",
        "units": lambda: rng.choice(["", *map(str, range(40))]),
        "remark": lambda: " ".join(rng.choices(words, k=rng.randint(0, 9))),
    }
    columns = [(f"{name}_{nth}", make) for nth in range(6) for name, make in kinds.items()][:29]
    lines = [["id", *(name for name, _ in columns)]]
    lines += [[str(row + 1), *(make() for _, make in columns)] for row in range(rows)]
    Path("wide.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    return lines


def await_first_column(lab, cell, expected):
    wait_until(lambda: lab.texts(cell, "td:first-child")[: len(expected)] == expected)


def click_head(lab, cell, name):
    lab.expect(cell, "th", name)
    found = (
        f"[...cells[{cell}].node.querySelectorAll('th')].find(th => th.textContent === '{name}')"
    )
    x, y = lab.evaluate(f"(box => [box.x + 9, box.y + 9])({found}.getBoundingClientRect())")
    actions = webdriver.ActionChains(lab.driver, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(x, y).click()
    actions.perform()


def test_a_wide_table_scrolls_both_ways_and_sorts(lab):
    header, *rows = write_wide_table(3000)
    lab.create("open wide.csv", "")
    lab.run(0)
    lab.expect(0, FOOTER, "1–15 of 3,000 rows · 30 columns")
    heights = "[...cells[0].node.querySelectorAll('tr')].map(row => row.offsetHeight)"
    assert len(set(lab.evaluate(heights))) == 1

    lab.find(0, "td[title]")
    lab.evaluate("cells[0].node.querySelector('td[title]').click()")  # rows may be drawn again
    assert lab.expect(0, ".weir-Table-detail", " ") in [cell for row in rows[:15] for cell in row]

    box = lab.find(0, ".weir-Scroller")
    lab.evaluate("arguments[0].scrollTo(1e9, 1e9)", box)
    lab.expect(0, FOOTER, "3,000 of 3,000 rows")
    lab.expect(0, "th", header[-1])
    wait_until(lambda: lab.texts(0, "tbody tr:last-child td")[-1:] == [rows[-1][-1] or "∅"])
    corner = "cells[0].node.querySelector('th').getBoundingClientRect()"
    assert lab.evaluate(f"[{corner}.x, {corner}.y]") == pytest.approx(
        [box.rect["x"], box.rect["y"]], abs=1
    )

    lab.evaluate("arguments[0].scrollLeft = 0", box)
    for order in (1, -1, 0):
        click_head(lab, 0, "amount_0")
        expected = sorted(rows, key=lambda row, order=order: order * float(row[3]))
        await_first_column(lab, 0, [row[0] for row in expected[:15]])

    lab.edit(1)
    lab.press("| where amount_0 > 50 | set each = amount_0 / units_0")
    lab.expect(1, ROWS, "each")
    for theme in ("Dark", "Light") if os.environ.get("WEIR_SCREENSHOTS") else ():
        lab.set_theme(theme)
        lab.shoot(theme.lower())


def test_every_row_of_millions_is_in_reach(lab):
    lab.create("n3000000")
    lab.run(0)
    lab.expect(0, FOOTER, "of 3,000,000 rows")
    box = lab.find(0, ".weir-Scroller")
    lab.evaluate("arguments[0].focus()", box)
    lab.press(Keys.END)
    await_first_column(lab, 0, ["2999986"])
    lab.press(Keys.UP)
    await_first_column(lab, 0, ["2999985"])
    origin = webdriver.common.actions.wheel_input.ScrollOrigin.from_element(box)
    webdriver.ActionChains(lab.driver).scroll_from_origin(origin, 0, -44).perform()
    await_first_column(lab, 0, ["2999983"])
    lab.evaluate("arguments[0].scrollTop = arguments[0].scrollHeight / 2", box)
    lab.expect(0, FOOTER, "1,500,")
    click_head(lab, 0, "A")
    click_head(lab, 0, "A")
    await_first_column(lab, 0, ["3000000", "2999999"])


def test_sorted_records_keep_their_values_under_their_keys(lab):
    Path("a.jsonl").write_text('{"a": 1, "b": 2}\n' * 15000 + '{"late": 3, "b": 4, "a": 5}\n')
    lab.create("open a.jsonl")
    lab.run(0)
    lab.expect(0, FOOTER, "15,001 rows")
    click_head(lab, 0, "late")
    await_first_column(lab, 0, ["5", "1"])
    assert lab.texts(0, "th") == ["a", "b", "late"]
    assert lab.texts(0, "td")[:6] == ["5", "4", "3", "1", "2", "∅"]


def test_saved_rows_outlast_the_kernel_and_say_how_to_get_the_rest(lab):
    Path("late.jsonl").write_text('{"n": 1}\n' * 30000 + '{"n": 2, "late": "<i>here</i>"}\n')
    lab.create("open late.jsonl")
    lab.run(0)
    lab.expect(0, FOOTER, "30,001 rows")
    lab.save()
    lab.load()
    lab.open("notebook.ipynb")
    wait_until(lambda: "again" not in lab.expect(0, FOOTER, "30,001 rows"))
    lab.evaluate("arguments[0].scrollTop = 1e9", lab.find(0, ".weir-Scroller"))
    lab.expect(0, "td", "<i>here</i>")

    lab.restart()
    lab.expect(0, FOOTER, "the first 100 were saved; run the cell again")
    await_first_column(lab, 0, ["1"] * 15)
    lab.run(0)
    wait_until(lambda: "again" not in lab.expect(0, FOOTER, "30,001 rows"))


def test_a_sort_stops_at_an_interrupt_and_when_its_notebook_closes(lab, folder):
    lab.create("n999999999999")
    lab.run(0)
    lab.expect(0, FOOTER, "at least")
    click_head(lab, 0, "A")
    lab.until("cells[0].node.querySelector('td').textContent === ''")
    wait_until(lambda: "waiting" not in lab.texts(0, FOOTER)[0])
    lab.command("kernelmenu:interrupt")
    lab.expect(0, FOOTER, "stopped")
    await_rest(folder)

    click_head(lab, 0, "A")
    wait_until(lambda: not re.search("stopped|waiting", lab.texts(0, FOOTER)[0]))
    lab.evaluate("panel.dispose()")
    await_rest(folder)


LABELS = [f"district {n} of the north" for n in range(90)]
ODD = ["a.b[0]", 'q\\"+(window.ran=1)+\\"\'', "<img src=x onerror='window.ran=1'>", "__proto__"]


def write_csv(name, rows):
    with Path(name).open("w") as file:
        csv.writer(file).writerows(rows)


def boxes(lab, cell, selector):
    found = f"[...cells[{cell}].node.querySelectorAll(arguments[0])]"
    return lab.evaluate(f"{found}.map(node => node.getBoundingClientRect().toJSON())", selector)


def tooltip_of(lab, mark):
    lab.evaluate("arguments[0].scrollIntoView({block: 'center'})", mark)
    webdriver.ActionChains(lab.driver).move_to_element(mark).perform()
    lab.until("document.querySelector('#vg-tooltip-element.visible')")
    return lab.evaluate("document.querySelector('#vg-tooltip-element').textContent")


def test_90_labels_and_12_series_can_be_read_in_both_themes(lab):
    write_csv(
        "bars.csv",
        [["place", "n"], *([label, n * 37 % 101 - 20] for n, label in enumerate(LABELS))],
    )
    days = [(f"2026-{1 + n // 28:02}-{1 + n % 28:02}", n) for n in range(200)]
    write_csv(
        "lines.csv",
        [
            ["day", "shop", "v"],
            *([day, f"shop {s}", s * n / 9 + n * s % 17] for day, n in days for s in range(12)),
        ],
    )
    lab.create(
        "open lines.csv | plot line day,v --by shop --title Shops",
        "open bars.csv | plot bar place,n",
    )
    lab.run(0)
    lab.run(1)

    lab.find(1, ".mark-rect.role-mark path")
    assert set(lab.texts(1, ".role-axis-label text")) >= set(LABELS)
    rows = boxes(lab, 1, ".role-axis-label text[text-anchor=end]")[-90:]
    assert all(above["bottom"] <= below["top"] + 1 for above, below in pairwise(rows))

    lab.find(0, ".mark-line.role-mark path")
    assert lab.texts(0, ".role-legend-label text") == [f"shop {s}" for s in range(12)]
    lines = "[...cells[0].node.querySelectorAll('.mark-line.role-mark path')]"
    assert len(set(lab.evaluate(f"{lines}.map(line => line.getAttribute('stroke'))"))) == 12
    lab.evaluate("cells[0].node.scrollIntoView()")
    ground = "cells[0].node.querySelector('svg.marks')?.style.backgroundColor"
    for theme, colour in (("Dark", "rgb(51, 51, 51)"), ("Light", "white")):
        lab.set_theme(theme)
        lab.until(f"{ground} === '{colour}'")
        lab.shoot(f"plots-{theme.lower()}")
    assert lab.evaluate("cells[0].node.querySelectorAll('svg.marks').length") == 1


def test_a_plot_has_tooltips_and_zooms(lab):
    lab.create("n10 | plot scatter x = a, y = a * a / 3")
    lab.run(0)
    dot = lab.find(0, ".mark-symbol.role-mark path:nth-child(5)")
    assert tooltip_of(lab, dot) == "x: 5 · y: 8.33333"

    before = lab.texts(0, ".role-axis-label text")
    origin = webdriver.common.actions.wheel_input.ScrollOrigin.from_element(dot)
    webdriver.ActionChains(lab.driver).scroll_from_origin(origin, 0, -600).perform()
    lab.until(
        f"String([...cells[0].node.querySelectorAll('.role-axis-label text')].map(n => n.textContent)) !== {','.join(before)!r}"
    )


def test_every_kind_is_drawn_and_its_text_stays_text(lab):
    write_csv("odd.csv", [ODD[:3], *([text, n + 1, text] for n, text in enumerate(ODD))])
    spells = [
        "bar $1,$2 --by $3",
        "bar $1,$2,z = $2 * 2 --log",
        "line $1,$2",
        "scatter $2,$2 --by $1",
        "hist $2 --by $3",
    ]
    lab.create(*(f"open odd.csv | plot {spell}" for spell in spells))
    for cell in range(len(spells)):
        lab.run(cell)
        lab.find(cell, ".role-mark path")
        assert ODD[1] in "".join(lab.texts(cell, ".role-axis-title text"))
        lab.evaluate(f"cells[{cell}].node.scrollIntoView()")
        lab.shoot(f"kind-{cell}")
    assert lab.texts(0, ".role-legend-label text") == ODD
    tip = tooltip_of(lab, lab.find(0, ".mark-rect.role-mark path:nth-child(3)"))
    assert tip == f"{ODD[2]} · {ODD[0]}: {ODD[2]} · {ODD[1]}: 3"
    assert lab.evaluate("window.ran") is None


def test_a_plot_is_previewed_and_follows_a_file(lab):
    write_csv("log.csv", [["level", "ms"], ["info", 3]])
    lab.create("")
    lab.edit(0)
    lab.press("open log.csv | plot bar level,ms")
    lab.expect(0, ROWS, "info  3 │█")
    lab.shoot("plot-preview")

    lab.run(0, "open log.csv --follow | plot bar level,ms")
    lab.find(0, ".jp-RenderedSVG img")
    with Path("log.csv").open("a") as log:
        log.write("late,5\n")
    lab.until("decodeURIComponent(cells[0].node.querySelector('img')?.src).includes('>late<')")
    lab.command("kernelmenu:interrupt")
    lab.expect(0, ".role-axis-label text", "late")

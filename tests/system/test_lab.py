"""The kernel and its extension in real JupyterLab. The tests share a server and a browser."""

import json
import os
import random
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from jobs import wait_until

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
    lab.run(3, "e'sleep 1; echo late'")
    lab.expect(3, ".jp-OutputArea", "1 row ·")
    assert lab.evaluate("cells[3].model.outputs.toJSON().map(o => o.output_type)") == [
        "execute_result"
    ]


def await_rest(folder):
    """Wait until the processes in a folder use next to no processor time."""

    def ticks():
        total = 0
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").resolve() == folder and "weir" in (
                    process / "comm"
                ).read_text():
                    total += sum(map(int, (process / "stat").read_text().split()[13:15]))
        return total

    def is_resting():
        before = ticks()
        time.sleep(0.3)
        return ticks() == before

    wait_until(is_resting, 60)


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

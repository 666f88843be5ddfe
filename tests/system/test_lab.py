"""Real JupyterLab, in headless Chromium. Screenshots go to WEIR_SCREENSHOTS, if that is set."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from conftest import ROOT
from jobs import wait_until
from notebooks import install_kernel

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.conda

Keys = webdriver.Keys
CELLS = [
    "sales = open sales.csv | where price > 0",
    "sales | group city orders = count(), total = sum(qty * price) | sort total:desc | take 4",
    "| plot bar city,total",
    "open odd.csv",
    "",
    "e'touch began; sleep 600'",
    "sales | count",
]
QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync --window-size=1100,1100"


@pytest.fixture
def server(folder, monkeypatch):
    """The address of a notebook."""
    home, token = folder.parent, secrets.token_hex()
    install_kernel(monkeypatch, home)
    shutil.copy(ROOT / "share/examples/sales.csv", folder)
    Path("odd.csv").write_bytes(b"note\n<script>window.ran = 1</script> $x$ caf\xe9\n")
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    spec = {"kernelspec": {"name": "weir", "display_name": "weir"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=spec), "sales.ipynb")
    settings = home / "config/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *options]) as lab:
        info = home / f"runtime/jpserver-{lab.pid}.json"
        try:
            wait_until(lambda: info.exists() and info.read_text().endswith("}"))
            yield f"{json.loads(info.read_text())['url']}lab/tree/sales.ipynb?token={token}"
        finally:
            lab.terminate()


@pytest.fixture
def browser(server, folder):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*QUIET.split(), f"--user-data-dir={folder.parent / 'browser'}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.get(server)
        yield Lab(driver)


class Lab:
    PANEL = "(window.jupyterapp?.shell.currentWidget)"

    def __init__(self, driver):
        self.driver = driver
        self.await_idle()
        self.command("application:toggle-left-area")

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def command(self, name, **arguments):
        self.driver.execute_script("jupyterapp.commands.execute(...arguments)", name, arguments)

    def await_idle(self):
        kernel = f"{self.PANEL}?.sessionContext?.session?.kernel"
        wait_until(
            lambda: (
                self.evaluate(f"{kernel}?.connectionStatus + {kernel}?.status") == "connectedidle"
            )
        )

    def select(self, cell):
        self.evaluate(f"{self.PANEL}.content.activeCellIndex = {cell}")

    def run(self, cell):
        self.select(cell)
        self.command("notebook:run-cell")

    def output(self, cell, selector):
        """The text of an element of a cell's output, once it is there."""
        found = f"{self.PANEL}.content.widgets[{cell}].outputArea.node.querySelector('{selector}')"
        wait_until(lambda: self.evaluate(f"Boolean({found})"))
        return self.evaluate(f"{found}.textContent")

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def shoot(self, name):
        if folder := os.environ.get("WEIR_SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/{name}.png")


def test_a_working_day(browser):
    for cell in range(3):
        browser.run(cell)
    assert "São Paulo" in browser.output(1, "table")
    browser.output(2, ".jp-RenderedSVG img")
    browser.select(0)
    browser.shoot("light")

    browser.run(3)
    assert "<script>window.ran = 1</script> $x$ caf\\xe9" in browser.output(3, "table")
    assert browser.evaluate("window.ran") is None

    browser.select(4)
    browser.command("notebook:enter-edit-mode")
    wait_until(
        lambda: browser.evaluate("document.activeElement.className").startswith("cm-content")
    )
    browser.press("sales | select pr", Keys.TAB)
    source = f"{Lab.PANEL}.content.activeCell.model.sharedModel.getSource()"
    offered = "document.querySelector('.jp-Completer-item')?.textContent"
    wait_until(lambda: "price" in f"{browser.evaluate(source)}{browser.evaluate(offered)}")
    browser.press(Keys.ESCAPE)

    browser.run(5)
    wait_until(Path("began").exists)
    browser.command("kernelmenu:interrupt")
    assert "interrupted" in browser.output(5, '[data-mime-type="application/vnd.jupyter.stderr"]')

    browser.driver.execute_async_script(
        f"{Lab.PANEL}.sessionContext.restartKernel().then(arguments[0])"
    )
    browser.await_idle()
    browser.run(6)
    assert browser.output(6, "td") == "1981"
    assert browser.evaluate(f"{Lab.PANEL}.content.widgets[6].model.executionCount") in (1, None)

    browser.command("apputils:change-theme", theme="JupyterLab Dark")
    wait_until(
        lambda: browser.evaluate(
            "document.body.dataset.jpThemeLight === 'false' && !document.querySelector('#jupyterlab-splash')"
        )
    )
    browser.shoot("dark")


def test_a_cell_that_starts_with_a_bar_is_edited_and_run_again(browser):
    def enter(cell, source, expected):
        model = f"{Lab.PANEL}.content.widgets[{cell}].model"
        browser.evaluate(f"{model}.sharedModel.setSource({json.dumps(source)})")
        browser.run(cell)
        outputs = f"JSON.stringify({model}.outputs.toJSON())"
        wait_until(lambda: re.search(expected, browser.evaluate(outputs)))
        return json.loads(browser.evaluate(outputs))

    enter(0, "open sales.csv", "2,000 rows")
    enter(1, '| where city == "Lima"', "422 rows")
    enter(1, '| where city == "Oslo"', r"259 rows .* continues cell \[1\]")
    slow = enter(2, "e'sleep 1; echo late'", "execute_result")
    assert [output["output_type"] for output in slow] == ["execute_result"]

"""Real JupyterLab, in headless Chromium. Screenshots go to WEIR_SCREENSHOTS, if that is set."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
from jobs import wait_until
from selenium import webdriver

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync --window-size=1200,1100"
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "docmanager-extension/plugin": {"autosave": False},
}


@contextmanager
def started_server(root, home):
    """The address of a server of the files under root, with weir installed in home."""
    subprocess.run(["weir", "--install-kernel", "--prefix", home], check=True, capture_output=True)
    environment = {**os.environ, "JUPYTER_PATH": f"{home}/share/jupyter"}
    environment.pop("WEIR_SESSION", None)
    for kind in ("RUNTIME", "CONFIG", "DATA"):
        environment[f"JUPYTER_{kind}_DIR"] = f"{home}/{kind.lower()}"
    for kind in ("DATA", "CACHE", "STATE"):
        environment[f"XDG_{kind}_HOME"] = f"{home}/xdg-{kind.lower()}"
    for name, values in SETTINGS.items():
        path = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    token = secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
        "--log-level=WARN",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=root, env=environment) as server:
        info = home / f"runtime/jpserver-{server.pid}.json"
        try:
            wait_until(lambda: info.exists() and info.read_text().endswith("}"))
            yield f"{json.loads(info.read_text())['url']}lab?token={token}"
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            server.kill()  # Once its kernels are gone, it sometimes waits forever for a thread.


@contextmanager
def started_lab(root, home):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in [*QUIET.split(), f"--user-data-dir={home / 'browser'}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with started_server(root, home) as address, webdriver.Chrome(options, service) as driver:
        driver.set_script_timeout(180)
        yield Lab(driver, address, root)


class Lab:
    """Scripts may use `panel`, the notebook in front, and `cells`, its widgets."""

    def __init__(self, driver, address, root):
        self.driver, self.address, self.root = driver, address, root
        self.load()
        self.command("application:toggle-left-area")

    def evaluate(self, expression, *arguments):
        """A promise is awaited."""
        names = (
            "const panel = window.jupyterapp?.shell.currentWidget, cells = panel?.content?.widgets"
        )
        return self.driver.execute_script(f"{names}; return {expression}", *arguments)

    def until(self, expression):
        wait_until(lambda: self.evaluate(f"Boolean({expression})"))

    def command(self, name, **arguments):
        self.evaluate("void jupyterapp.commands.execute(...arguments)", name, arguments)

    def load(self):
        self.driver.get(self.address)
        self.until("window.jupyterapp")
        self.evaluate("jupyterapp.restored.then(() => null)")
        self.until("!document.querySelector('#jupyterlab-splash')")

    def create(self, *sources, name="notebook.ipynb"):
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        spec = {"kernelspec": {"name": "weir", "display_name": "weir"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=spec), name)
        self.open(name)

    def open(self, name):
        path = str(Path(name).resolve().relative_to(self.root))
        self.command("docmanager:open", path=path)
        self.until(f"panel?.context?.path === {json.dumps(path)}")
        self.await_idle()

    def close_all(self):
        self.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        self.evaluate(
            "[...jupyterapp.shell.widgets('main')].forEach(w => w.context && w.dispose())"
        )

    def await_idle(self):
        kernel = "panel?.sessionContext?.session?.kernel"
        self.until(f"{kernel}?.connectionStatus + {kernel}?.status === 'connectedidle'")

    def restart(self):
        self.evaluate("panel.sessionContext.restartKernel()")
        self.await_idle()

    def save(self):
        self.evaluate("panel.context.save()")

    def select(self, cell):
        self.evaluate(f"panel.content.activeCellIndex = {cell}")

    def run(self, cell, source=None):
        if source is not None:
            self.evaluate(f"cells[{cell}].model.sharedModel.setSource(arguments[0])", source)
        self.select(cell)
        self.command("notebook:run-cell")

    def edit(self, cell):
        self.select(cell)
        self.command("notebook:enter-edit-mode")
        self.until(f"cells[{cell}].editor?.hasFocus()")

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def find(self, cell, selector):
        found = f"cells[{cell}].node.querySelector({json.dumps(selector)})"
        self.until(found)
        return self.evaluate(found)

    def texts(self, cell, selector):
        found = f"cells[{cell}].node.querySelectorAll(arguments[0])"
        return self.evaluate(f"[...{found}].map(node => node.textContent)", selector)

    def expect(self, cell, selector, text):
        """Wait until some element of a cell holds a text, and give all of that element's."""
        seen = []

        def is_shown():
            seen[:] = self.texts(cell, selector)
            return any(text in one for one in seen)

        try:
            wait_until(is_shown)
        except AssertionError:
            self.shoot("failure")
            raise AssertionError(f"{selector} never held {text!r}, but {seen}") from None
        return next(one for one in seen if text in one)

    def set_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.until(f"document.body.dataset.jpThemeName === 'JupyterLab {name}'")
        self.until("!document.querySelector('#jupyterlab-splash')")

    def shoot(self, name):
        if folder := os.environ.get("WEIR_SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/{name}.png")

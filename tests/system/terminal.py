"""A real terminal for tests: a shell in a tmux of its own."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

PATIENCE = 60


class Terminal:
    def __init__(self, home, columns, rows):
        # A socket's path must be short, which that of a test's folder may not be.
        self.scratch = Path(tempfile.mkdtemp(prefix="weir-tmux-"))
        self.environment = {**os.environ, "HOME": str(home), "PS1": "$ ", "LC_ALL": "C.UTF-8"}
        for name in ("TMUX", "EDITRC", "WEIR_PREVIEW"):
            self.environment.pop(name, None)
        self.tmux("new", "-d", "-x", columns, "-y", rows, "bash", "--norc", "--noediting")
        (self.scratch / "sent").touch()
        self.tmux("pipe-pane", f"cat >> {self.scratch}/sent")
        self.wait_for_last("$")

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", self.scratch / "socket", "-f", "/dev/null", *words]
        return subprocess.run(
            list(map(str, command)),
            env=self.environment,
            check=True,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ).stdout

    def close(self):
        self.tmux("kill-server")
        shutil.rmtree(self.scratch)

    def type(self, text):
        self.tmux("send-keys", "-H", *text.encode().hex(" ").split())

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def paste(self, text):
        self.tmux("set-buffer", "--", text)
        self.tmux("paste-buffer", "-p")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options).rstrip("\n")

    def lines(self):
        return self.screen().split("\n")

    def sent(self):
        """Every byte that the terminal has been sent."""
        return (self.scratch / "sent").read_bytes()

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"never saw {what} in:\n{self.screen()}"
            time.sleep(0.01)
        return result

    def wait_for(self, pattern):
        """Give the screen, once a regular expression matches it."""
        return self.wait_until(lambda: re.search(pattern, self.screen(), re.M), pattern).string

    def wait_for_state(self, formats, state):
        """A frame may arrive in pieces, so its text can show before the codes that follow it."""
        self.wait_until(lambda: self.tmux("display", "-p", formats).strip() == state, state)

    def wait_for_cursor(self, column, row):
        self.wait_for_state("#{cursor_x} #{cursor_y}", f"{column} {row}")

    def wait_for_last(self, line):
        self.wait_until(lambda: self.lines()[-1] == line, f"{line} last")

    def start(self, command="weir"):
        self.type(f"clear; {command}\r")
        self.wait_for(r"Ctrl-D\s+exits\nweir>\Z")

    def clear(self):
        """Drop the line, and empty the screen."""
        self.press("C-e", "C-u", "C-l")
        self.wait_for(r"\Aweir>\Z")

    def enter(self, cell):
        """Run a cell on an empty screen, and give the screen once the next prompt is there."""
        self.clear()
        self.type(cell + "\r")
        return self.wait_for(r"\nweir>\Z")

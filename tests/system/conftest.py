"""Each test runs the built programs in an empty folder, with a fresh session."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from notebooks import install_kernel, started_kernel
from terminal import Terminal

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEIR_BUILD", ROOT / "build")).resolve()

# A shell starts a background job deaf to Ctrl-C, and weir would stay so.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("PATH", f"{BUILD}{os.pathsep}{os.environ['PATH']}")
    for kind in ("DATA", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind.lower()))
    for name in ("WEIR_SESSION", "WEIR_THREADS", "WEIR_MEMORY", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    # No test may reach the user's own S3. weir refuses this endpoint before it connects.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "none")
    return work


@pytest.fixture
def weir():
    """Run weir on some words, check its exit status, and give the finished process."""

    def run(*words, status=0, text=True, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("timeout", 120)
        done = subprocess.run(
            ["weir", *map(str, words)], stderr=subprocess.PIPE, text=text, check=False, **options
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def terminal(folder, tmp_path):
    """A shell in an 80 by 24 terminal, in a folder with the example files. HOME is tmp_path."""
    for name in ("sales.csv", "events.jsonl", "access.log"):
        shutil.copy(ROOT / "share" / "examples" / name, folder)
    opened = Terminal(tmp_path, 80, 24)
    yield opened
    opened.close()


@pytest.fixture
def prompt(terminal):
    """The same, at weir's prompt."""
    terminal.start()
    return terminal


@pytest.fixture
def kernel(folder, monkeypatch):
    """A Jupyter kernel that runs in the folder."""
    install_kernel(monkeypatch, folder.parent)
    with started_kernel() as started:
        yield started

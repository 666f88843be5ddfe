"""A prompt or a kernel that has run 10,000 cells is no larger than it was near its start."""

import itertools
import os
import pty
import re
import select
import shutil
import subprocess
import termios
from pathlib import Path

import pytest
import zmq
from conftest import ROOT
from jobs import wait_until
from notebooks import PATIENCE, install_kernel, started_kernel

# The pages of a kernel's hundred kept results become resident only as their memory is reused.
CELLS, WARM_UP = 10_000, 3_000
# The prompt's history keeps 10,000 cells, and the kernel 65,536 signatures: that much may grow.
SLACK_KB = 2_000

# Each takes the cell's number, so that no two are alike.
COMMON = [
    "open cities.csv | where len(city) < {} | sort city:desc",
    "| take {}",
    "kept | group zone n = count() + {}",
    "kept | join city cities.csv | few | set n = {}",
    "rows '[{{\"a\": [1, {}]}}]' | flatten a | to csv",
    "n30 r/{}|1/ gcO",
    'cities.csv | where city =~ "a{}" or true | describe',
    '{} + len(upper("text"))',
    "open cities.csv | freq citty{}",
    "open missing{}.csv",
    "kept | select city * {}",
    "kept | where (city == {}))",
    ".stages kept | take {}",
    ".explain kept | sort city | take {}",
    ".help sort # {}",
    ".streams # {}",
]
RARE = [
    "kept = open cities.csv | take {}",
    "def few = take {}",
    "name{0} = n3\n.drop name{0}",
    "failed = kept | select city + {}",
    "n3 | save out.csv.gz # {}",
    "n3 e'cat # {}'",
    "n3 p'r a + {}'",
    "large.txt | freq A % 3 + {}",
    "n9 | plot line a, b = a * {}",
    ".undo kept # {}",
]


def cells():
    yield from ("kept = open cities.csv", "def few = take 3")
    rare = itertools.cycle(RARE)
    for number, common in enumerate(itertools.cycle(COMMON), 1):
        yield (next(rare) if number % 23 == 0 else common).format(number)


def size_of(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    size = {name: int(re.search(rf"{name}:\s*(\d+)", status)[1]) for name in ("RssAnon", "Threads")}
    size["descriptors"] = len(os.listdir(f"/proc/{pid}/fd"))
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return size | {"children": sum(len(path.read_text().split()) for path in lists)}


def check_growth(pid, run):
    """run(number, cell) gives whether the cell worked."""
    source = enumerate(cells(), 1)

    def size_after(count):
        worked = sum(run(*numbered) for numbered in itertools.islice(source, count))
        assert 0.7 < worked / count < 0.8
        assert size_of(pid)["descriptors"] < 200  # kept results and the stage cache hold files
        assert run(1, ".free")  # the stage cache has a descriptor for each output, up to its cap
        for number in range(1, 102):  # so that the results which a kernel keeps are alike
            assert run(1, f"n{number}")
        return size_of(pid)

    early, late = size_after(WARM_UP), size_after(CELLS - WARM_UP)
    assert late["RssAnon"] - early["RssAnon"] < SLACK_KB
    assert (late["descriptors"], late["children"]) == (early["descriptors"], 0)
    wait_until(lambda: size_of(pid)["Threads"] <= early["Threads"])  # one may be just ending


@pytest.fixture(autouse=True)
def files(folder):
    shutil.copy(ROOT / "share/examples/cities.csv", folder)
    Path("large.txt").write_text(("7\t" + "x" * 1000 + "\n") * 1100)  # enough to be worth caching


def test_a_prompt_does_not_grow(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("EDITRC", "/dev/null")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))

    def send(keys, until):
        os.write(ours, keys.encode())
        shown = b""
        while not re.search(until, shown):
            assert select.select([ours], [], [], PATIENCE)[0], shown
            shown += os.read(ours, 1 << 16)
        return shown

    def run(number, cell):
        if number % 5 == 0:  # a preview, a menu, F1 and a search, and then an empty line again
            send(f"kept | take {number + 2} | select ", rb"needs EXPRS")
            send("\t\t\x1bOP\x12kept\x07\x05\x15", rb"weir> ")
        return b"weir:" not in send(f"\x1b[200~{cell}\x1b[201~\r", rb"\x1b\[\?2004h")

    with subprocess.Popen(["weir"], stdin=theirs, stdout=theirs, stderr=theirs) as prompt:
        try:
            send("", rb"weir> ")
            check_growth(prompt.pid, run)
        finally:
            prompt.kill()
            os.close(ours)
            os.close(theirs)


def test_a_kernel_does_not_grow(folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    with started_kernel() as kernel, zmq.Context() as context:
        # Bare sockets, as Jupyter's client would take ten times as long as the kernel does.
        kernel.client.stop_channels()
        shell, iopub = context.socket(zmq.DEALER), context.socket(zmq.SUB)
        iopub.subscribe(b"")
        for socket, port in ((shell, "shell_port"), (iopub, "iopub_port")):
            socket.linger, socket.rcvtimeo = 0, PATIENCE * 1000
            socket.connect(f"tcp://127.0.0.1:{getattr(kernel.manager, port)}")
        iopub.recv_multipart()

        def ask(kind, **content):
            kernel.client.session.send(shell, f"{kind}_request", content)
            while b'"idle"' not in iopub.recv_multipart()[-1]:
                pass
            return b'"status":"ok"' in shell.recv_multipart()[-1]

        def run(number, cell):
            if number % 5 == 0:
                assert ask("complete", code=f"kept | take {number} | select ")
                assert ask("inspect", code=cell, cursor_pos=2)
                ask("is_complete", code=cell)
            return ask("execute", code=cell, stop_on_error=False)

        with shell, iopub:
            check_growth(kernel.pid, run)

"""The manual's examples print what it says, beside the example data.

In a `console` block, `$ ` starts a shell command and `weir> ` a cell, as on a terminal. Its output
follows. With WEIR_REWRITE_DOCS set, the pages take the output that there is.
"""

import os
import pty
import re
import shutil
import subprocess
import termios
from contextlib import suppress

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "share/doc").glob("*.md"))]
BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(
    r"""^(\$|weir>) ((?:\\.|'[^']*'|"[^"]*"|[^\n])*)\n""", re.MULTILINE | re.DOTALL
)


def on_a_terminal(cell):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 100))
    shown = b""
    with subprocess.Popen(["weir", "-c", cell], stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while more := os.read(ours, 1 << 16):
                shown += more
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def in_a_shell(command):
    return subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout


def replay(block):
    transcript, cell = "", ""
    for typed in COMMAND.finditer(block[0]):
        prompt, text = typed.groups()
        cell = f"{cell} {text}" if text.startswith("|") else text
        output = in_a_shell(text) if prompt == "$" else on_a_terminal(cell)
        transcript += typed[0] + re.sub(r" +$", "", output, flags=re.MULTILINE)
    return transcript


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_print_what_the_page_says(page, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    shutil.copytree(ROOT / "share/examples", ".", dirs_exist_ok=True)
    replayed = BLOCK.sub(replay, page.read_text())
    if os.environ.get("WEIR_REWRITE_DOCS"):
        page.write_text(replayed)
    assert replayed == page.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_the_example_of_a_new_verb_compiles():
    page = (ROOT / "share/doc/extending.md").read_text()
    code = re.search(r"```c\n(.*?)```", page, re.DOTALL)[1]
    compiler = [
        "cc",
        "-D_GNU_SOURCE",
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        f"-I{ROOT}/core",
        "-xc",
        "-",
    ]
    subprocess.run(compiler, input=code, text=True, check=True)

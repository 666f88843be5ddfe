"""The manual's examples print what it says, beside the example data.

In a `console` block, `$ ` starts a shell command and `weir> ` a cell, as on a terminal. Its output
follows. With WEIR_REWRITE_DOCS set, the pages take the output that there is. A block that
no test runs must come after the line `<!-- Not run: WHY -->`.
"""

import os
import pty
import re
import shutil
import subprocess
import termios
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from conftest import ROOT
from test_redis import running

PAGES = [ROOT / "README.md", ROOT / "tests/README.md", *sorted((ROOT / "share/doc").glob("*.md"))]
BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
FENCED = re.compile(r"^(.*)\n *(?:```|~~~)(.*)\n((?s:.*?))^ *(?:```|~~~)$", re.MULTILINE)
REFERENCE = ("verbs.md", "operators.md", "functions.md")  # unit-examples runs what has an output
REDIS = "redis://localhost:6379/"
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
def test_examples_print_what_the_page_says(page, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    shutil.copytree(ROOT / "share/examples", ".", dirs_exist_ok=True)
    text = page.read_text()
    with running(tmp_path) if REDIS in text else nullcontext() as redis:
        url = redis.url if redis else REDIS
        replayed = BLOCK.sub(replay, text.replace(REDIS, url)).replace(url, REDIS)
    if os.environ.get("WEIR_REWRITE_DOCS"):
        page.write_text(replayed)
    assert replayed == page.read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def blocks(kind, pages=PAGES):
    found = [block for page in pages for block in FENCED.finditer(page.read_text())]
    return [block[3] for block in found if block[2] == kind]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_block_is_run_or_says_why_not(page):
    run = {"console", "text before-enter", "text script-test"}
    run |= {"text"} if page.name in REFERENCE else {"c"} if page.name == "extending.md" else set()
    for before, kind, text in FENCED.findall(page.read_text()):
        assert kind in run or re.fullmatch(r"<!-- Not run: .{10,} -->", before), text
        assert kind != "console" or COMMAND.match(text), text
    assert not re.search(r"\n\n {4,}\S", FENCED.sub("", page.read_text())), "an indented block"


@pytest.mark.parametrize("screen", sorted(set(blocks("text before-enter"))), ids=lambda _: "")
def test_the_prompt_shows_what_the_pages_picture(prompt, screen):
    prompt.tmux("resize-window", "-x", 100)
    prompt.clear()
    prompt.type(screen.splitlines()[0].removeprefix("weir> "))
    prompt.wait_until(lambda: prompt.lines() == screen.splitlines(), screen)


def test_the_example_of_a_script_test_passes():
    Path("example.test").write_text("\n".join(blocks("text script-test")))
    done = subprocess.check_output(["weir-script-test", "example.test"], text=True)
    assert "2 passed" in done


# These need a server, a writer or a file that no free program makes; other tests have their like.
NEEDS_MORE = re.compile(r"https?://|s3://|pipe://|rar(entry)?://")
MADE_FOR_THE_REFERENCE = """
mkdir logs; cp access.log logs/may.log; gzip -k logs/may.log; gzip < sales.csv > sales-1.csv.gz
printf 'a\\nb\\nx:y\\n1:2\\n' > export
weir open sales.csv save budget.xlsx --sheet Costs
for kind in tar zip 7z ar; do bsdtar -caf logs.$kind -C logs may.log; done
"""


def test_the_examples_that_the_reference_shows_without_output_run(weir):
    shutil.copytree(ROOT / "share/examples", ".", dirs_exist_ok=True)
    subprocess.run(["sh", "-ec", MADE_FOR_THE_REFERENCE], check=True)
    text = "".join(blocks("text", [page for page in PAGES if page.name in REFERENCE]))
    cells = re.findall(r"^weir> (.*)\n(?=weir> |\Z)", text, re.MULTILINE)
    assert len(cells) > 10
    for cell in cells:
        if not NEEDS_MORE.search(cell):
            weir("-c", cell, text=False)

"""A file's name, a column's name or a cell never becomes code, markup or an escape sequence."""

import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
from conftest import ROOT

# Each would make the file `ran` in some language, or is markup in one.
TEXTS = [
    "a`touch ran`",
    "b$(touch ran)",
    "c` | e[touch ran] `",
    "d' | e[touch ran] '",
    'e";system "touch ran',
    "f | e[touch ran]",
    "g<img src=x>",
    "h&#x0;&#x3c;b>&#xZ",
    "i%s%n@x{/=9 y}^_",
    "j\\033[41m\\",
]
CODES = ["\x1b]0;owned\x07", "\x1b[41m", "\u009b", "\u202e", "\uffff"]
CODED = "k" + "".join(CODES)


@pytest.fixture(autouse=True)
def files(folder):
    texts = [CODED, *TEXTS]
    with Path("wide.csv").open("w") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([texts, [CODED + "!", *TEXTS]])
    with Path("long.csv").open("w") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            [["text", "n"], *([text, 1] for text in texts)]
        )
    Path("keys.jsonl").write_text(json.dumps(dict.fromkeys(texts, 1)) + "\n")
    Path("in").mkdir()
    for text in texts:
        Path("in", text.replace("/", "") + ".csv").write_text("n\n1\n")
    yield
    assert not list(folder.rglob("ran"))


def strings_in(thing):
    if isinstance(thing, str):
        yield thing
    elif isinstance(thing, list | dict):
        for part in thing.values() if isinstance(thing, dict) else thing:
            yield from strings_in(part)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data)


@pytest.mark.parametrize("cell", ["open wide.csv", "open long.csv", "open keys.jsonl"])
def test_a_table_in_a_notebook_shows_each_text_as_it_is(kernel, cell):
    page = Page(kernel.data(cell)["text/html"])
    assert page.tags <= {"table", "thead", "tbody", "tr", "th", "td", "div", "progress"}
    assert page.texts >= set(TEXTS)


@pytest.mark.parametrize(
    "cell",
    [
        "open long.csv | plot bar text,n",
        "open long.csv | plot scatter n,n --by text",
        "open long.csv | pivot n text sum(n) | plot line "
        + ",".join(f"${n + 1}" for n in range(12)),
    ],
)
def test_a_plot_draws_each_text_as_it_is(kernel, cell):
    data = kernel.data(cell)
    assert set(ElementTree.fromstring(data["image/svg+xml"]).itertext()) >= set(TEXTS)
    assert [text for text in TEXTS if text not in data["text/plain"]] == []


TELLING = [
    "open wide.csv",
    "open wide.csv | select nothing",
    "open wide.csv | select $1 + 1",
    "open long.csv | plot hist text",
    "open long.csv | plot bar text,n",
    "open in --source file",
    "open in/k* | where n | count",
    ".explain in/k*",
    ".stages open wide.csv | select $1",
    "all = open in/k*\ne'echo 2 | tee -a in/k*'\n.streams",
    "all | count",
    "e'cat long.csv >&2'",
]


def test_no_message_of_the_kernel_has_a_code_from_the_data(kernel):
    for cell in TELLING:
        told = "".join(strings_in(list(kernel.run(cell))))
        assert "owned" in told, cell
        assert [code for code in CODES if code in told] == [], cell


def test_no_code_from_the_data_reaches_a_terminal(terminal):
    for number, cell in enumerate(TELLING):
        Path("cell.weir").write_text(cell)
        before = len(terminal.sent())
        terminal.type(f"stty cols 400; weir -f cell.weir; echo over$((1 + {number}))\r")
        terminal.wait_until(lambda n=number: b"over%d" % (n + 1) in terminal.sent(), "the end")
        assert b"owned" in terminal.sent()[before:], cell
    assert [code for code in CODES if code.encode() in terminal.sent()] == []


@pytest.mark.parametrize(
    ("start", "end", "least"),
    [
        ("open wide.csv | select ", "", 10),
        ("open wide.csv | select '", "'", 9),
        ("open keys.jsonl | select ", "", 10),
        ("open keys.jsonl | select /", "", 0),
        ('open long.csv | where text == "', "", 10),
        ("open in/", "", 10),
    ],
)
def test_a_completion_stands_for_just_what_it_names(kernel, start, end, least):
    reply = kernel.reply(kernel.client.complete(start))
    assert len(reply["matches"]) == least
    for match in reply["matches"]:
        cell = start[: reply["cursor_start"]] + match + end
        assert kernel.data(f"{cell} | count")["text/plain"].startswith("1\n"), cell


@pytest.mark.parametrize("start", ["open wide.csv select ", "open keys.jsonl select ", "open in/"])
@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_what_a_shell_is_offered_runs_nothing_there(weir, start, quote):
    for match in weir("--complete", start).stdout.splitlines():
        echo = ["bash", "-c", f"printf %s {quote}{match}{quote}"]
        assert subprocess.check_output(echo, text=True) == match


@pytest.mark.parametrize("name", ["x\ne[touch ran]", "x\\", "x'\r| e[touch ran]"])
def test_an_export_keeps_the_name_of_a_folder_a_comment(weir, folder, name):
    Path(name).mkdir()
    shutil.copy(ROOT / "share/examples/cities.csv", name)
    session = ("--session", folder / "session", "-c")
    weir(*session, "first = n1")
    weir(*session, "second = n2", cwd=name)
    weir(*session, ".export all.weir\n.export all.ipynb")
    cells = "\n".join(cell.source for cell in nbformat.read("all.ipynb", 4).cells)
    for script in (Path("all.weir").read_bytes().decode(), cells):
        assert weir("-c", f"{script}\nsecond").stdout == "1\n2\n"

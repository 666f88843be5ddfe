"""The kernel's side of JupyterLab's extension, and its tables where there is no extension."""

import itertools
import re
import shutil
from pathlib import Path

import pytest
from conftest import ROOT
from notebooks import PATIENCE, install_kernel, started_kernel

TABLE = "application/vnd.weir.table+json"


@pytest.fixture
def kernel(folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    shutil.copy(ROOT / "share/examples/sales.csv", folder)
    with started_kernel() as started:
        yield started


class Comm:
    def __init__(self, kernel):
        self.kernel, self.numbers = kernel, itertools.count()
        kernel.send("shell", "comm_open", {"comm_id": "c", "target_name": "weir"})

    def send(self, kind, **fields):
        data = {"kind": kind, "slot": kind, "number": next(self.numbers), **fields}
        return self.kernel.send("shell", "comm_msg", {"comm_id": "c", "data": data})

    def answers(self, request, until="done"):
        said = self.kernel.published(request, lambda m: until in m["content"].get("data", {}))
        return [m["content"]["data"] for m in said if m["msg_type"] == "comm_msg"]

    def ask(self, kind, **fields):
        """The latest of each part of the answers."""
        return {k: v for one in self.answers(self.send(kind, **fields)) for k, v in one.items()}


@pytest.fixture
def comm(kernel):
    return Comm(kernel)


def first_column(page):
    return [row[0]["shown"] for row in page["rows"]]


def test_the_cursor_counts_utf16_units(comm):
    start = 'n9 | set b = "😀😀😀😀😀😀é" | take 4'
    cell, units = {"id": "x", "text": start + " |take 2"}, len(start.encode("utf-16-le")) // 2
    assert comm.ask("preview", cell=cell, cursor=units, rows=9)["view"]["status"] == "4 rows"
    said = comm.ask("preview", cell=cell, cursor=units + 2, rows=9)
    assert said["view"]["status"] == "2 rows"
    assert sum(length for _, length in said["reading"]["runs"]) == units + 8


def test_a_preview_outlasts_a_completion_but_not_a_cell(kernel, comm):
    Path("rows").write_text("v\n" + "line\n" * 1000000)
    for nth in range(2000):
        Path(f"vast{nth}.csv").symlink_to("rows")
    text = "open vast*.csv | where md5(v) == v | count"
    request = comm.send("preview", cell={"id": "x", "text": text}, cursor=len(text), rows=9)
    comm.answers(request, "view")
    assert kernel.reply(kernel.client.complete("n3 | cou"))["matches"] == ["count"]
    assert "done" not in comm.answers(request, "reading")[-1]

    running = kernel.client.execute("n3")
    last = comm.send("colour")
    ended = []
    while last not in ended:
        message = kernel.client.get_iopub_msg(timeout=PATIENCE)
        if "done" in message["content"].get("data", {}):
            ended.append(message["parent_header"]["msg_id"])
    assert ended == [request, last]
    assert kernel.reply(running)["status"] == "ok"


def test_scrolling_and_sorting_repeat_no_effect(kernel, comm):
    window = kernel.data("e'echo >>ran; seq 50000'")[TABLE]["window"]
    page = comm.ask("rows", window=window, row=49998, rows=2)["page"]
    assert first_column(page) == ["49999", "50000"]
    order = {"column": 0, "name": "A", "descending": True}
    page = comm.ask("rows", window=window, order=order, row=1, rows=2)["page"]
    assert first_column(page) == ["49999", "49998"]
    assert Path("ran").read_text() == "\n"


def test_rows_of_a_file_that_has_changed_are_not_mixed_with_those_shown(kernel, comm):
    Path("a.csv").write_text("v\n" + "old\n" * 900000)
    window = kernel.data("open a.csv")[TABLE]["window"]
    Path("a.csv").write_text("v\n" + "newer\n" * 900000)
    page = comm.ask("rows", window=window, row=899000, rows=5)["page"]
    assert "changed" in page["problem"]
    assert "newer" not in first_column(page)
    said = comm.ask("rows", window=window, order={"column": 0, "name": "v"}, rows=5)
    assert "changed" in str(said)
    assert "newer" not in str(said)


def test_odd_requests_are_answered_and_harm_nothing(kernel, comm):
    window = kernel.data("open sales.csv")[TABLE]["window"]
    assert comm.ask("rows", window=1)["gone"]
    assert "no such column" in comm.ask("rows", window=window, order={"column": 99})["error"]
    for odd in (None, -1, 2**62, 1.5, "x", [[]], {"id": 3, "text": 4}):
        fields = dict.fromkeys(
            ("cell", "cells", "cursor", "columns", "deleted", "row", "rows"), odd
        )
        for kind in ("preview", "colour", "rows"):
            assert comm.ask(kind, window=window, order=odd, **fields)["done"]
        kernel.send("shell", "comm_msg", {"comm_id": "c", "data": odd})
        kernel.send("control", "comm_msg", {"comm_id": "c", "data": odd})
    assert kernel.reply(kernel.client.comm_info())["comms"] == {"c": {"target_name": "weir"}}
    kernel.send("shell", "comm_close", {"comm_id": "c"})
    assert kernel.reply(kernel.client.comm_info())["comms"] == {}


def cells_of(data):
    return re.findall("<td[^>]*>(.*?)</td>", data["text/html"])


def test_a_hundred_rows_are_whole_and_more_pages_through_the_rest(kernel):
    whole = kernel.data("n100")
    assert cells_of(whole) == [str(n) for n in range(1, 101)]
    assert ".more" not in whole["text/html"]

    assert ".more" in kernel.data("n250")["text/html"]
    assert cells_of(kernel.data(".more")) == [str(n) for n in range(101, 201)]
    assert "201–250 of 250 rows" in kernel.data(".more")["text/html"]


def test_every_column_is_named(kernel):
    names = [f"c{nth}" for nth in range(900)]
    Path("a.csv").write_text(",".join(names) + "\n" + ",".join("1" * 900) + "\n")
    assert re.findall(r"\bc\d+", kernel.data("open a.csv")["text/html"]) == names


def test_late_keys_are_shown_or_mentioned(kernel):
    Path("a.jsonl").write_text('{"n": 1}\n' * 19999 + '{"late": 2}\n')
    html = kernel.data("open a.jsonl")["text/html"]
    assert ">late</th>" in html
    assert "other keys" not in html
    Path("a.jsonl").write_text('{"n": 1}\n' * 20000 + '{"late": 2}\n')
    assert "may have other keys" in kernel.data("open a.jsonl")["text/html"]

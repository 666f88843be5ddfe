"""What a newcomer meets in a notebook: help, hints, footers, and the order and colour of outputs."""

import shutil
from pathlib import Path

import pytest
from conftest import ROOT
from jupyter_client import KernelManager
from notebooks import PATIENCE, install_kernel, started_kernel


@pytest.fixture
def kernel(folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    for name in ("sales.csv", "events.jsonl"):
        shutil.copy(ROOT / "share/examples" / name, folder)
    with started_kernel() as started:
        yield started


def test_a_client_that_subscribes_late_misses_no_output(folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    manager = KernelManager(kernel_name="weir")
    manager.start_kernel()
    client = manager.client()
    try:
        client.execute("6 * 7")
        client.get_shell_msg(timeout=PATIENCE)
        while client.get_iopub_msg(timeout=PATIENCE)["msg_type"] != "execute_result":
            pass  # The client connects each channel when it first uses it.
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def streams(kernel, code):
    return [(part["name"], part["text"]) for part in kernel.run(code)[1].get("stream", [])]


def test_help_tells_of_the_notebook(kernel):
    ((_, keys),) = streams(kernel, ".help keys")
    assert "Shift-Tab" in keys
    assert "Ctrl-D" not in keys
    assert streams(kernel, "freq?")[0][1].startswith("freq KEYS")


def test_a_file_alone_offers_open(kernel):
    assert "write open sales.csv" in streams(kernel, "sales.csv")[0][1]
    assert streams(kernel, "sales.csv | count") == []


@pytest.mark.parametrize(
    ("spell", "footer"),
    [
        ("open sales.csv | save a.csv", "saved 2,000 rows ·"),
        ("open sales.csv | where id <= 7 | select city | save a.parquet", "saved 7 rows ·"),
        ("open events.jsonl | sort ms | take 3 | save a.csv.gz", "saved 3 rows ·"),
        ("open sales.csv | where id < 0 | save a.json", "saved 0 rows ·"),
        ("open sales.csv | group city count() | save a.jsonl", "saved 7 rows ·"),
        ("open sales.csv | sort qty | take 9 | set a = 1 | save a.tsv", "saved 9 rows ·"),
        ("open events.jsonl | take 4 | save a.jsonl", "saved 4 rows ·"),
        ("open sales.csv | select id | distinct | save a.arrow", "saved 2,000 rows ·"),
        ("open sales.csv | to csv | save a.csv", "saved ·"),
    ],
)
def test_the_footer_of_save_counts_the_rows_saved(kernel, spell, footer):
    assert kernel.data(spell)["text/plain"].splitlines()[-1].startswith(footer)


def test_a_routine_note_is_not_coloured_as_a_warning(kernel):
    Path("a.csv").write_text("v\n1\n")
    kernel.run("some = open a.csv")
    Path("a.csv").write_text("v\n1\n22\n")
    name, text = streams(kernel, "some")[0]
    assert (name, text.split()[0]) == ("stdout", "recomputing")
    assert streams(kernel, "e'echo oh >&2'") == [("stderr", "oh\n")]


def test_no_display_is_filled_again_above_a_later_note(kernel):
    request = kernel.client.execute("slow = e'sleep 1; echo a'\nslow | e'sleep 1; cat'")
    messages = kernel.published(request)
    noted = next(i for i, message in enumerate(messages) if message["msg_type"] == "stream")
    before, after = (
        {m["content"]["transient"]["display_id"] for m in part if "display_data" in m["msg_type"]}
        for part in (messages[:noted], messages[noted:])
    )
    assert before
    assert after
    assert not before & after


def test_an_interrupt_leaves_the_rows_on_screen(kernel):
    request = kernel.client.execute("e'echo early; exec sleep 100'")
    kernel.published(
        request, lambda m: "early" in m["content"].get("data", {}).get("text/plain", "")
    )
    kernel.manager.interrupt_kernel()
    rest = kernel.published(request)
    assert "clear_output" not in [message["msg_type"] for message in rest]
    assert all(
        "early" in m["content"]["data"]["text/plain"] for m in rest if "data" in m["content"]
    )
    assert kernel.reply(request)["ename"] == "Interrupted"


def test_tab_offers_a_path_by_its_last_key(kernel):
    reply = kernel.reply(kernel.client.complete("open events.jsonl | freq pla"))
    assert reply["matches"] == ["user.plan"]

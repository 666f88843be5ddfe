"""Summaries of a followed file, at the prompt and in a notebook."""

import re
from pathlib import Path

import pytest


def append(*levels):
    with Path("log.csv").open("a") as log:
        log.writelines(f"{level},{len(level)}\n" for level in levels)


@pytest.fixture(autouse=True)
def log(folder):
    Path("log.csv").write_text("level,ms\n")
    append("info", "warn", "info")


@pytest.mark.parametrize(
    "stages, before, after",
    [
        ("freq level", r"^info +2 +66.6667\nwarn +1 ", r"^fatal +3 +50\S*\ninfo +2 "),
        ("group level m = median(ms) | sort m:desc | take 1", r"^info +4\n1 row", r"^fatal +5\n1 row"),
        ("reduce sum(ms)", r"^ +12\n", r"^ +27\n"),
        ("count", r"^3\n", r"^6\n"),
        ("freq level | plot bar level,count", r"^info +2 │█+\nwarn +1 │█", r"^fatal +3 │█+\ninfo"),
        ("plot bar level,ms", r"^warn +4 │█+\n +├", r"^fatal +15 │█"),
        ("plot hist ms", r"^3 values in", r"^6 values in"),
    ],
)  # fmt: skip
def test_a_summary_follows_its_file_and_stays_after_an_interrupt(prompt, stages, before, after):
    prompt.clear()
    prompt.type(f"open log.csv --follow | {stages}\r")
    prompt.wait_for(before + r"(.|\n)*from 3 rows so far")
    append("fatal", "fatal", "fatal")
    prompt.wait_for(after + r"(.|\n)*from 6 rows so far")
    prompt.press("C-c")
    screen = prompt.wait_for(r"from 6 rows\ninterrupted\nweir>\Z")
    assert len(re.findall(after, screen, re.M)) == 1
    assert "so far" not in screen


def test_a_plot_waits_for_its_first_point(prompt):
    prompt.type("open log.csv --follow | where ms > 4 | plot hist ms\r")
    prompt.wait_for("nothing to plot · from 0 rows so far")
    append("fatal")
    prompt.wait_for("1 value in 1 bin")


def test_a_followed_file_that_is_cut_short_gives_an_ordinary_result(prompt):
    prompt.type("open log.csv --follow | take 4 | freq level\r")
    prompt.wait_for("from 3 rows so far")
    append("info")
    prompt.wait_for(r"^info +3 +75\nwarn +1 +25\n2 rows · \d.*\nweir>\Z")
    assert re.search(r"^2$", prompt.enter("| count"), re.M)


def test_later_stages_with_effects_are_not_repeated(prompt):
    prompt.type("open log.csv --follow | freq level | save out.csv\r")
    prompt.wait_for(r"s so far")
    prompt.press("C-c")
    assert "from 3 rows" not in prompt.wait_for(r"^interrupted\nweir>\Z")
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    "stages, kind, shown",
    [("freq level", "text/html", ">fatal<"), ("plot bar level,ms", "image/svg+xml", ">fatal<")],
)
def test_a_notebook_updates_one_display_and_keeps_the_last(kernel, stages, kind, shown):
    def has(text):
        return lambda message: text in message["content"].get("data", {}).get(kind, "")

    request = kernel.client.execute(f"open log.csv --follow | {stages}", allow_stdin=True)
    kernel.published(request, has(">warn<"))
    append("fatal")
    assert kernel.published(request, has(shown))[-1]["msg_type"] == "update_display_data"
    kernel.manager.interrupt_kernel()
    (result,) = [m for m in kernel.published(request) if m["msg_type"] == "execute_result"]
    assert has(shown)(result)
    assert kernel.reply(request)["ename"] == "Interrupted"

"""The full-screen viewer, on a real terminal of 80 by 24."""

import csv
import json
import lzma
import os
import re
import signal
from pathlib import Path

import pytest
from jobs import await_rest


def view(prompt, spell):
    prompt.type(f".view {spell}\r")
    return prompt.wait_for(r"^row 1 of")


def wide_table(rows=5000):
    with Path("wide.csv").open("w") as file:
        file.write("id," + ",".join(f"column{c}" for c in range(2, 31)) + "\n")
        for row in range(1, rows + 1):
            file.write(f"{row}," + ",".join(f"r{row}c{c}" for c in range(2, 31)) + "\n")


def leave_with(prompt, spell):
    prompt.press("q")
    prompt.wait_for(rf"^weir> {re.escape(spell)}$")


def test_the_header_and_the_first_column_stay(prompt):
    wide_table()
    view(prompt, "open wide.csv")
    lines = prompt.wait_for(r"^ *20 │.*\nrow 1 of").split("\n")
    assert lines[0] == "open wide.csv"
    assert lines[1].startswith("id │ column2  column3")
    assert lines[22].startswith("20 │ r20c2    r20c3")
    prompt.press("NPage", "NPage", "PPage", "Down", *["Right"] * 29)
    lines = prompt.wait_for(r"^row 22 of .* column 30 of 30").split("\n")
    assert re.fullmatch(r"id │ column2\d .* column30", lines[1])
    assert re.fullmatch(r"21 │ r21c2\d .* r21c30", lines[3])
    prompt.press("End")
    prompt.wait_for(r"^5000 │ .* r5000c30\nrow 5,000 of 5,000")
    prompt.press("Home", "0")
    prompt.wait_for(r"›\n +1 │ r1c2 (.|\n)*^row 1 of 5,000 · column 1 of")


def test_leaving_brings_back_the_screen_and_the_line(prompt):
    prompt.type("n3")
    before = prompt.wait_for(r"^3 rows\Z")
    prompt.press("F3")
    prompt.wait_for("^row 1 of 3 ")
    prompt.wait_for_state("#{alternate_on} #{cursor_flag}", "1 0")
    prompt.press("?")
    prompt.wait_for("undo the last stage")
    prompt.press("q", "q")
    prompt.wait_until(lambda: prompt.screen() == before, "the prompt as it was")
    prompt.wait_for_state("#{alternate_on} #{cursor_flag} #{wrap_flag}", "0 1 1")


def test_keys_add_stages_that_are_undone_or_left_on_the_prompt(prompt):
    prompt.type("open sales.csv | select city, item, qty # mine")
    prompt.press("F3")
    prompt.wait_for("^row 1 of")
    prompt.type("$sS")
    prompt.wait_for(r"qty \| sort qty:desc\n.*\n.*\n.* 12\n")
    prompt.type("u")
    prompt.wait_for(r"item, qty\n")
    prompt.type("0/oslo\r")
    prompt.wait_for(r"^row 7 of")
    prompt.type("=")
    prompt.wait_for("^row 1 of 259 ")
    prompt.type("-")
    prompt.wait_for(r"^item +│ qty")
    prompt.type("f")
    prompt.wait_for(r"^item +│ count +percent")
    prompt.press("q")
    prompt.wait_for(r"^weir> open sales")
    spell = 'open sales.csv | select city, item, qty | where city == "Oslo" | drop city | freq item'
    assert spell in prompt.screen("-J")


def test_a_plot_is_viewed_as_its_rows(prompt):
    view(prompt, "open sales.csv | freq city | plot bar city,count")
    prompt.type("s")
    prompt.wait_for(r"─\nAccra +│ +216 ")
    leave_with(prompt, "open sales.csv | freq city | sort city")
    for cell in "n3", "n9 | plot hist a":
        prompt.enter(cell)
    view(prompt, "")
    prompt.wait_for(r"\An9\n(.|\n)*^row 1 of 9 ")


def test_a_row_stands_upright_with_whole_cells(prompt):
    text = "start " + "東京" * 40 + " end\nsecond line \x1b[31m"
    with Path("t.csv").open("w") as file:
        csv.writer(file).writerows([["id", "text", "n"], [1, text, 1], [2, "short", 2]])
    view(prompt, "open t.csv | set n = n / 3")
    prompt.wait_for(r"^ 1 │ start (東京)+東?… +0\.333333$")
    prompt.press("Enter")
    screen = prompt.wait_for(r"^n +0\.333333333333333$")
    assert screen.count("東") == screen.count("京") == 40
    assert " end\n      second line \\x1b[31m\n" in screen
    prompt.press("Right")
    prompt.wait_for(r"^text +short$")
    prompt.press("q")
    prompt.wait_for("^row 2 of 2 · column")


def test_a_search_goes_on_past_the_rows_reached_and_back(prompt):
    view(prompt, "n1000000 | select a = A, b = concat('x', A * 2)")
    prompt.type("/x123456\r")
    prompt.wait_for(r"^row 61,728 of .* column 2")
    prompt.type("n")
    prompt.wait_for(r"^row 617,280 of")
    prompt.type("N")
    prompt.wait_for(r"^row 61,728 of")
    prompt.type("/X12\r")
    prompt.wait_for(r"^row 61,728 of 1,000,000 .* X12 is not found after here")


def test_ctrl_c_stops_the_way_to_the_end_a_search_and_a_sort(prompt):
    view(prompt, "e'echo $$ > pid; seq 3000; exec sleep 600'")
    for keys, working in [("G", "^row 3,000 "), ("g/none\r", "searching"), ("s", "sort A")]:
        prompt.type(keys)
        prompt.wait_for(working)
        prompt.wait_for("Ctrl-C stops")
        prompt.press("C-c")
        prompt.wait_for(r"600'\n(.|\n)*^row .* stopped")
    prompt.press("q")
    prompt.wait_for(r"\nweir>\Z")
    assert not Path(f"/proc/{Path('pid').read_text().strip()}").exists()


@pytest.mark.parametrize(
    ("spell", "keys"),
    [
        ("n | where a < 3000", "G"),
        ("n | where a < 3000", "/none\r"),
        ("n | where a < 5", ""),
        ("e'yes | cat -n' | where A < 3000", "!G"),
    ],
)
def test_ctrl_c_leaves_no_work_running_behind_a_filter(prompt, folder, spell, keys):
    view(prompt, spell)
    prompt.type(keys)
    prompt.wait_for("Ctrl-C stops")
    prompt.press("C-c")
    prompt.wait_for("stopped")
    await_rest(folder)


def test_a_paused_spell_goes_on_when_its_rows_are_wanted(prompt, folder):
    view(prompt, "e'seq 3000; until [ -e go ]; do echo 0; done; echo 7777' | where A > 0")
    await_rest(folder)
    Path("go").touch()
    prompt.press("End")
    prompt.wait_for("^7777\nrow 3,001 of 3,001")


def test_a_key_with_control_codes_can_be_hidden(prompt):
    Path("t.jsonl").write_text('{"a.b\\u001b[1m": 1, "": 2, "v": 3}\n')
    view(prompt, "open t.jsonl")
    prompt.type("--")
    prompt.wait_for(r"^v\n─\n3\n")
    leave_with(prompt, r'open t.jsonl | drop _["a.b\u001b[1m"] | drop _[""]')


def test_records_that_are_no_maps_have_no_key_to_hide(prompt):
    Path("t.jsonl").write_text('5\n{"a": 1}\n')
    view(prompt, "open t.jsonl")
    prompt.type("$-")
    prompt.wait_for(r"\Aopen t.jsonl\n(.|\n)*a whole record")


def test_numbers_that_are_set_in_records_are_rounded_and_others_are_not(prompt):
    Path("t.jsonl").write_text('{"read": 0.123456789012345, "n": 1}\n')
    spell = "open t.jsonl | set third = n / 3, copy = read | where n > 0"
    row = r"^0\.123456789012345[ │]+1 +0\.333333 +0\.123456789012345$"
    prompt.type(spell)
    prompt.wait_for(row)
    prompt.press("F3")
    prompt.wait_for("^row 1 of 1")
    prompt.type("s")
    assert re.search(row, prompt.wait_for(r"sort read\n(.|\n)*^row 1 of 1"), re.M)
    prompt.type("uq")
    prompt.wait_for("^weir> open")
    assert re.search(row, prompt.enter(spell), re.M)


def test_a_notebook_rounds_them_too(kernel):
    assert "0.333333\n" in kernel.data("rows {} | set third = 1 / 3")["text/plain"]


def test_the_kept_rows_of_a_command_are_previewed(prompt):
    prompt.enter("e'echo ran >> log; seq 100'")
    prompt.type("| where A > 97")
    prompt.wait_for(r"^98\n99\n100\n3 rows")
    assert Path("log").read_text() == "ran\n"


def test_rows_of_parquet_are_right_in_the_first_batch_and_after_it(prompt, weir):
    weir("-c", 'n5000 | select id = A, s = concat("r", A), l = [A, "x"] | save t.parquet')
    assert re.search(r"^ 1 │ r1 +\[.*1.*x", view(prompt, "open t.parquet"), re.M)
    prompt.type("/r1025\r")
    prompt.wait_for(r"^1024 │ r1024 +\S*1024\S*\n1025 │ r1025 +\S*1025")


def test_end_follows_a_growing_file(prompt):
    Path("t.csv").write_text("k,v\na,1\n")
    view(prompt, "open t.csv --follow")
    prompt.press("End")
    prompt.wait_for("Ctrl-C stops")
    with Path("t.csv").open("a") as file:
        file.write("b,2\n" * 30 + "last,3\n")
    prompt.wait_for(r"^last │ 3\nrow 32 of at least 32 ")


def test_a_key_that_comes_late_gets_a_column(prompt):
    rows = [{"a": n} for n in range(100_000)] + [{"a": 0, "late": "here"}]
    Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert "late" not in view(prompt, "open t.jsonl")
    prompt.press("End")
    prompt.wait_for(r"^ +a │ late\n(.|\n)*^ +0 │ here\n")


def test_rows_before_an_error_are_shown_and_then_the_error(prompt):
    Path("t.csv").write_text("v\n" + "1\n" * 300_000 + "oops\n")
    assert "oops" not in view(prompt, "open t.csv | select w = v * 2")
    prompt.press("End")
    prompt.wait_for(r'^2\nv is "oops", which is not a number')


def test_the_last_result_is_viewed_without_running_its_command_again(prompt):
    prompt.enter("e'echo ran >> log; seq 30000'")
    prompt.press("F3")
    prompt.wait_for("^row 1 of")
    prompt.type("S")
    prompt.wait_for(r"─\n30000\n29999\n")
    prompt.type("uq")
    prompt.wait_for(r"\nweir>\Z")
    assert "\n21–40 of 30,000 rows" in prompt.enter(".more")
    assert Path("log").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (".view", "no last result"),
        (".view open nope.csv", "no such file"),
        (".view n3 | save out.txt", "may not write"),
    ],
)
def test_what_cannot_be_viewed_is_an_error_at_the_prompt(prompt, cell, message):
    assert message in prompt.enter(cell)
    assert not Path("out.txt").exists()


def test_only_the_prompt_has_a_viewer(weir):
    assert "needs the prompt" in weir("-c", ".view n3", status=1).stderr


def test_a_file_with_a_large_dictionary_opens_as_it_does_at_the_prompt(prompt):
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 64 << 20}]
    Path("t.csv.xz").write_bytes(lzma.compress(b"k,v\na,1\n", filters=filters))
    assert "a │ 1" in view(prompt, "open t.csv.xz")


def test_a_paste_presses_no_keys(prompt):
    view(prompt, "n5")
    prompt.paste("sq\n")
    prompt.press("Down")
    assert prompt.wait_for("^row 2 of").startswith("n5\n")


def test_a_resized_window_is_drawn_again(prompt):
    wide_table(50)
    view(prompt, "open wide.csv")
    prompt.press("End", "$")
    prompt.wait_for("column 30 of")
    prompt.tmux("resize-window", "-x", 3, "-y", 2)
    prompt.press("Enter", "q")
    prompt.tmux("resize-window", "-x", 24, "-y", 6)
    prompt.wait_for(r"\Aopen wide.csv\nid │ .*column30\n.*\n\d+ │ .*\n.*\nrow 50 of 50")


def test_ctrl_z_hands_over_the_terminal(terminal):
    terminal.type("stty -g > before\r")
    terminal.start()
    view(terminal, "n9")
    terminal.press("C-z")
    terminal.wait_for(r"Stopped.*\n\$\Z")
    terminal.wait_for_state("#{alternate_on} #{cursor_flag}", "0 1")
    terminal.type("stty -g | cmp - before && fg\r")
    terminal.wait_for("^row 1 of 9")
    terminal.type("S")
    terminal.wait_for(r"─\n9\n8\n")
    leave_with(terminal, "n9 | sort A:desc")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGABRT])
def test_the_terminal_is_restored_when_weir_is_killed(terminal, ending):
    terminal.start("sh -c 'ulimit -c 0; echo $$ > pid; exec weir'")
    view(terminal, "n")
    os.kill(int(Path("pid").read_text()), ending)
    terminal.wait_for(r"\$\Z")
    terminal.wait_for_state("#{alternate_on} #{cursor_flag} #{wrap_flag}", "0 1 1")

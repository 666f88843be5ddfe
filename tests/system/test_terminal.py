"""Results, progress and line editing, on a real terminal."""

import os
import re
import signal
from pathlib import Path

import pytest


def test_a_table_lines_up_wide_characters_numbers_and_nil(prompt):
    Path("t.csv").write_text("name,n,note\n東京,5,x\n😀,1200,\ne\u0301,,y\n")
    assert prompt.enter("open t.csv").split("\n")[1:6] == [
        "name     n  note",
        "────  ────  ────",
        "東京     5  x",
        "😀    1200  ∅",
        "e\u0301        ∅  y",
    ]
    prompt.wait_for(r"^3 rows · [\d.]+ m?s$")


def test_a_window_of_40_columns_cuts_cells_and_names_what_it_leaves_out(prompt):
    Path("t.csv").write_text(f"id,text,more,last\n1,{'long ' * 30},{'wide ' * 30},{'z' * 30}\n")
    prompt.tmux("resize-window", "-x", 40, "-y", 12)
    prompt.clear()
    spell = "open t.csv | where id == 1 and len(text) > 0"
    prompt.type(spell)
    prompt.wait_for(r"^id  text +more +…\n─.*\n 1  long long.*…  wide wide.*…\n1 row · 1 more")
    prompt.wait_for_cursor(len(f"weir> {spell}") - 40, 1)
    prompt.press("Enter")
    prompt.wait_for(r"^ 1  long.*…\n1 more column: last\n1 row")


def test_a_resized_window_is_painted_again(prompt):
    prompt.clear()
    prompt.type("open sales.csv | take 1")
    prompt.wait_for("price")
    prompt.tmux("resize-window", "-x", 30)
    prompt.wait_for("more columns")
    prompt.tmux("resize-window", "-x", 100)
    assert prompt.wait_for(r"qty  price\n.*\n.*\n1 row\Z").count("open sales.csv") <= 2


def test_escape_codes_in_data_do_not_reach_the_terminal(prompt):
    attack = "\x1b]0;owned\x07\x1b[41m\u009b\u202e"
    Path("t.csv").write_text(f'a,"b{attack}"\n"{attack}",1\n')
    Path(f"u{attack}.csv").touch()
    for keys, shown in [
        ("open t.csv", r"\\x1b\]0;owned"),
        ("open t.csv | select \t", r"^weir> open t.csv \| select a$"),
        ("open t.csv\r", r"\\x1b\]0;owned"),
        ("t.csv\r", r"\\x1b\]0;owned"),
        ("open t.csv | where a > 1\r", r"\^\n"),
        ("open t.csv | select bb\r", r"\^\^"),
        ("u*.csv e'cat t.csv >&2'\r", r"0;owned(.|\n)*0 rows"),
        ("open u\t!", "u!"),
    ]:
        prompt.clear()
        prompt.type(keys)
        prompt.wait_for(shown)
    prompt.clear()
    prompt.type("\x04")
    prompt.wait_for_last("$")
    prompt.type("weir t.csv; weir open t.csv; weir t.csv where 'a > 1'; echo over$?\r")
    prompt.wait_until(lambda: b"over1" in prompt.sent(), "the end")
    for code in ("\x1b]", "\x07", "\x1b[41m", "\u009b", "\u202e"):
        assert code.encode() not in prompt.sent()


def test_a_long_result_shows_a_screen_and_pages_on(prompt):
    assert re.search(r"\Aweir> n45\n1\n(.|\n)*^20\n1–20 of 45 rows", prompt.enter("n45"), re.M)
    prompt.press("PgDn")
    prompt.wait_for(r"^21\n(.|\n)*^40\n21–40 of 45 rows")
    assert "45\n41–45 of 45 rows\n" in prompt.enter(".more")
    assert "no more rows" in prompt.enter(".more")


def test_an_endless_result_gives_the_prompt_back(prompt):
    assert "1–20 of at least" in prompt.enter("n")


def test_showing_only_a_screen_never_cuts_a_file_short(prompt):
    prompt.enter(r"n3000000 =[\>all.txt]")
    assert Path("all.txt").read_text().endswith("\n2999999\n3000000\n")


def test_a_followed_file_keeps_showing_its_new_rows(prompt):
    prompt.type("open events.jsonl --follow | select level\r")
    prompt.wait_for(r"^info\n(.|\n)*so far")
    with Path("events.jsonl").open("a") as log:
        log.write('{"level":"late"}\n')
    prompt.wait_for(r"^⋮ \d+ rows\nlate$")
    prompt.press("C-c")
    prompt.wait_for(r"^interrupted\nweir>\Z")


def test_the_footer_tells_what_was_reused(prompt):
    prompt.enter("n300000 | save many.txt")
    prompt.enter("many.txt | group k = a % 3 count()")
    screen = prompt.enter("many.txt | group k = a % 3 count() | take 1")
    assert re.search(r"^1 row · .* · reused .*group$", screen, re.M)


def test_long_work_shows_a_bar_and_ctrl_c_ends_only_the_work(prompt):
    Path("0.txt").write_text("some text\n" * 1_000_000)
    for n in range(1, 5000):
        os.link("0.txt", f"{n}.txt")
    prompt.type("*.txt | reduce max(md5(a))\r")
    prompt.wait_for(r"^[█░]{20} \d+% of 50\.0 GB · [\d.]+ .?B/s · .* left")
    prompt.press("C-c")
    prompt.wait_for(r"md5\(a\)\)\ninterrupted\nweir>\Z")
    assert "\n7\n" in prompt.enter("n7 | count")


def test_the_command_line_monitors_a_slow_spell_and_wipes_that_away(terminal):
    terminal.type("clear; weir n where 'a % 2 == 0' count > out; echo status $?\r")
    terminal.wait_for(r"^n +[\d,]+ rows .*\d+% of the time\nwhere .* [\d,]+ rows .*\ncount ")
    terminal.press("C-c")
    assert "of the time" not in terminal.wait_for(r"^\$\Z")
    assert Path("out").read_text() == ""


def test_the_command_line_prints_all_of_a_table_on_a_terminal(terminal):
    terminal.type("clear; weir open sales.csv take 100 select id,city\r")
    terminal.wait_for(r"^100  \w.*\n\$\Z")
    assert re.search(r"^ id  city\n───  ─+\n  1  Lima$", terminal.screen("-S", "-200"), re.M)


def test_a_name_made_at_the_prompt_is_read_on_the_command_line(prompt, weir):
    assert "first: 2 rows" in prompt.enter("first = open sales.csv | take 2 | select city")
    assert weir("first").stdout == "city\nLima\nPune\n"


def test_history_lasts_and_is_searched(prompt, tmp_path):
    for cell in ("i東京", "n2 |\rcount", "n1"):
        prompt.enter(cell)
    prompt.type("\x04")
    prompt.wait_for_last("$")
    assert (tmp_path / "data/weir/history").stat().st_mode & 0o077 == 0
    prompt.start()
    prompt.press("Up", "Up")
    prompt.wait_for(r"^weir> n2 \|\n  \.\.\. count$")
    prompt.type("\x12東")
    prompt.wait_for(r"^weir> i東京\nsearch the history: 東$")
    prompt.press("Enter")
    prompt.wait_for(r"^東京\n1 row · ")


@pytest.mark.parametrize(("scheme", "left"), [("redis", "ann:@"), ("https", "ann:*@")])
def test_a_password_never_reaches_the_history(prompt, tmp_path, scheme, left):
    prompt.enter(f"def fetch = open {scheme}://ann:hunter2@127.0.0.1/k")
    prompt.press("Up")
    prompt.wait_for(rf"^weir> def fetch = open {scheme}://{re.escape(left)}127.0.0.1/k$")
    kept = b"".join(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert f"{scheme}://{left}".encode() in kept
    assert b"hunter2" not in kept


@pytest.mark.parametrize(
    "cell", ["n4 |\rcount", "n3 +[\rn1 ] count", "n4 | reduce max(\ra)", "n4\x1b\r| count"]
)
def test_a_cell_may_have_several_lines(prompt, cell):
    assert re.search(r"^  \.\.\. .*\n(.*\n.*\n)? *4\n1 row", prompt.enter(cell), re.M)


def test_arrows_move_between_the_lines_of_a_cell(prompt):
    prompt.type("n4 |\rcount")
    prompt.press("Up", "Home", "Right", "DC", "9", "Down", "Enter")
    prompt.wait_for(r"^weir> n9 \|\n  \.\.\. count\n9\n1 row · ")


def test_a_paste_runs_nothing_until_enter(prompt):
    prompt.paste("n3 | save made.txt\nn2\t| count\n")
    prompt.wait_for(r"^  \.\.\. n2 +\| count\n  \.\.\.$")
    assert not Path("made.txt").exists()
    prompt.press("Enter")
    prompt.wait_for(r"^made.txt\n.*\n2\n1 row")


def test_a_cell_taller_than_the_window_scrolls(prompt):
    prompt.paste("n50\n" + "".join(f"| where a != {n}\n" for n in range(1, 41)) + "| count")
    prompt.wait_for(r"a != 40\n  \.\.\. \| count\Z")
    prompt.press("Enter")
    prompt.wait_for(r"^10\n1 row")
    assert prompt.screen("-S", "-200").count("a != 30\n") == 1


def test_keys_typed_while_a_cell_runs_wait_for_the_next(prompt):
    os.mkfifo("gate")
    prompt.type("e'cat gate'\r")
    prompt.wait_for("so far")
    prompt.type("n5 | count\r")
    Path("gate").write_text("opened\n")
    prompt.wait_for(r"gate'\nopened\n1 row.*\nweir> n5 \| count\n5\n")


def test_unknown_keys_type_nothing(prompt):
    prompt.type("i東")
    prompt.press("F9", "S-Up", "C-PPage", "C-Left", "C-Right")
    prompt.type("京")
    prompt.wait_for(r"^weir> i東京\n.*\n東京\n")
    prompt.wait_for_cursor(11, 1)


def test_editrc_may_choose_vi_and_bind_keys(terminal, tmp_path):
    (tmp_path / ".editrc").write_text('bind -v\nbind -s ^T " | count"\n')
    terminal.start()
    terminal.type("n7\x14")
    terminal.wait_for(r"^7\n1 row\Z")
    terminal.type("\x1b0lr9\r")
    terminal.wait_for(r"^weir> n9 \| count\n9\n1 row · ")
    terminal.type("\x1bk")
    terminal.wait_for(r"^weir> n9 \| count\nn(.|\n)*^9 rows\Z")


def test_the_search_of_vi_is_that_of_ctrl_r_even_with_editing_off(terminal, tmp_path):
    (tmp_path / ".editrc").write_text("bind -v\nedit off\n")
    terminal.start()
    terminal.type("n7 count\rn1\r")
    terminal.wait_for(r"^1\n1 row · .*\nweir>\Z")
    terminal.type("\x1b/cou")
    terminal.wait_for(r"^weir> n7 count\nsearch the history: cou")


def test_ctrl_z_hands_over_the_terminal_and_takes_it_back(terminal):
    terminal.type("stty -g > before\r")
    terminal.start()
    terminal.type("n3")
    terminal.wait_for("3 rows")
    terminal.press("C-z")
    terminal.wait_for(r"n3\^Z\n\n?.*Stopped.*\n\$\Z")
    terminal.type("stty -g | cmp - before && fg\r")
    terminal.wait_for(r"^weir> n3\n.*\n1\n2\n3\n3 rows\Z")
    terminal.type("0 | count")
    terminal.wait_for(r"^30\n1 row\Z")


def test_ctrl_z_also_suspends_a_cell_that_is_running(prompt):
    prompt.type("n | count\r")
    prompt.wait_for("so far")
    prompt.press("C-z")
    prompt.wait_for("Stopped")
    prompt.type("clear; fg\r")
    prompt.wait_for(r"\Aweir\n(.|\n)*so far")
    prompt.press("C-c")
    prompt.wait_for(r"^interrupted\nweir>\Z")


@pytest.mark.parametrize(
    ("ending", "status"),
    [("\x04", 0), ("exit\r", 0), (signal.SIGTERM, 143), (signal.SIGABRT, 134)],
)
def test_the_terminal_is_restored_on_every_exit(terminal, ending, status):
    # bash mends the modes itself after a signal, so a plainer shell looks at them.
    terminal.start(
        'sh -c \'ulimit -c 0; stty -g > before; sh -c "echo \\$\\$ > pid; exec weir"; '
        "echo status $?; stty -g | cmp - before && echo restored'"
    )
    if isinstance(ending, str):
        terminal.type(ending)
    else:
        os.kill(int(Path("pid").read_text()), ending)
    terminal.wait_for(rf"status {status}\nrestored\n")
    terminal.wait_until(lambda: b"restored\r\n$" in terminal.sent(), "the end")
    assert terminal.sent().rfind(b"\x1b[?2004l") > terminal.sent().rfind(b"\x1b[?2004h")


def test_a_dumb_terminal_is_sent_no_codes(terminal):
    terminal.type("TERM=dumb weir\r")
    terminal.wait_for_last("weir>")
    terminal.type("open sales.csv |\r")
    terminal.wait_for_last("  ...")
    terminal.type("select city | take 1\r")
    terminal.wait_for(r"^Lima\n1 row.*\nweir>\Z")
    terminal.type("n1")
    terminal.press("C-c")
    terminal.wait_for(r"\^C\nweir>\Z")
    terminal.press("C-d")
    terminal.wait_until(lambda: terminal.sent().endswith(b"\n$ "), "the shell")
    assert b"\x1b" not in terminal.sent()


def test_help_starts_with_one_screen(prompt):
    screen = prompt.enter(".help")
    assert "weir> sales = open" in screen
    assert ".help keys" in screen

"""What stands below the line while it is typed: rows, hints, colours and completions."""

import os
import re
import socket
from pathlib import Path

import pytest


def many_files(count, rows):
    """Input that is long to read and takes no room."""
    Path("parts").mkdir()
    Path("parts/0.csv").write_text("k,v\n" + "a,1\nb,2\n" * (rows // 2))
    for n in range(1, count):
        os.link("parts/0.csv", f"parts/{n}.csv")


def test_rows_follow_the_typing_and_leave_with_the_line(prompt):
    prompt.type("open sales.csv")
    prompt.wait_for(r"^id +date +city(.|\n)*^2,000 rows")
    prompt.type(" | where id == 7 | select city")
    prompt.wait_for(r"^city\n─+\nOslo\n1 row\Z")
    prompt.wait_for_cursor(len("weir> open sales.csv | where id == 7 | select city"), 1)
    prompt.press("C-c")
    prompt.wait_for(r"select city\^C\nweir>\Z")


def test_moving_left_walks_back_through_the_stages(prompt):
    prompt.type("n5 | where a > 2 | count")
    prompt.wait_for(r"^3\n1 row\Z")
    prompt.press(*["Left"] * 8)
    prompt.wait_for(r"^where EXPR.*\n3\n4\n5\n3 rows\Z")
    prompt.press("Home")
    prompt.wait_for(r"^1\n2\n3\n4\n5\n5 rows\Z")


def test_a_half_typed_stage_keeps_the_last_good_rows(prompt):
    prompt.type("n5 | where a > 3")
    prompt.wait_for(r"\n4\n5\n2 rows\Z")
    prompt.type(" and")
    assert re.search(r"true\n4\n5\n.*\Z", prompt.wait_for("expected a value"))


def test_half_a_verb_is_not_taken_for_operators(prompt):
    prompt.type("i3 i1 i2 | co")
    prompt.wait_for(r"^(?=.*count)(?=.*cogroup).*\n3\n1\n2\Z")


def test_a_misspelt_column_shows_the_columns_and_the_nearest(prompt):
    prompt.type("open sales.csv | select prise")
    prompt.wait_for(r"^id +date(.|\n)*prise.*did you mean price")


def test_an_aggregate_is_marked_partial_with_the_share_read(prompt):
    many_files(5000, 1_000_000)
    prompt.type("open parts/*.csv | group k count()")
    prompt.wait_for(r"^a +\d+\nb +\d+\npartial: <?[\d.]+% of 20\.0 GB read")
    prompt.type(" | take 1")  # typing does not wait for those 20 GB
    prompt.wait_for(r"^a +\d+\npartial: .* 1 row\Z")


def test_a_partial_aggregate_refines_to_the_exact_one(prompt):
    many_files(4, 1_000_000)
    prompt.type("open parts/*.csv | group k sum(v)")
    prompt.wait_for(r"^a +2000000\nb +4000000\n2 rows\Z")


def test_an_endless_source_can_be_sorted(prompt):
    prompt.type("n | sort a:desc")
    prompt.wait_for(r"^partial")


def test_the_last_result_and_names_are_previewed(prompt):
    prompt.enter("tea = open sales.csv | where id <= 2")
    prompt.type("| select item")
    prompt.wait_for(r"^tea\ncoffee\n2 rows\Z")
    prompt.clear()
    Path("sales.csv").write_text("id,item\n1,rice\n")
    prompt.type("tea")
    prompt.wait_for(r"coffee(.|\n)*tea is stale")


@pytest.mark.parametrize(
    ("spell", "reason"),
    [
        ("n3 | save made.csv", "save, which writes"),
        (r"n3 \>made", "which writes"),
        ("n3 :made", "which writes"),
        (r"n3 =[\>made]", "which writes"),
        ("n3 e'touch made'", "which runs a command"),
        ("n3 | join a [ e'touch made' ]", "join, which runs a command"),
        ("n3 p'open F, q{>made}'", "which runs code"),
        ("x1 = n3 e'touch made' | header | take 1", "which runs a command"),
    ],
)
def test_typing_a_spell_with_effects_touches_nothing(prompt, tmp_path, spell, reason):
    before = set(tmp_path.rglob("*"))
    for key in spell:
        prompt.type(key)
    prompt.wait_for(f"^1\n2\n3\nstopped before.* {reason}")
    prompt.press("Space", "Tab", "F1", "C-c")
    prompt.wait_for(r"\^C\nweir>\Z")
    assert set(tmp_path.rglob("*")) == before


def test_a_url_is_not_fetched(prompt):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.csv"
        for spell in (f"open {url} | take 1", url, f"open redis{url[4:]}"):
            prompt.clear()
            prompt.type(spell)
            prompt.wait_for("^stopped before .*reads a URL")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_pipe_is_not_drained(prompt):
    os.mkfifo("pipe.csv")
    pipe = os.open("pipe.csv", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"a,b\n1,2\n")
    for spell in ("pipe.csv", "open pipe.csv | take 1", "pipe.csv | select a"):
        prompt.clear()
        prompt.type(spell)
        prompt.wait_for("^stopped before .*a pipe")
    assert os.read(pipe, 100) == b"a,b\n1,2\n"
    os.close(pipe)


def test_one_key_previews_through_the_code_as_it_stands(prompt):
    prompt.type("n3 e'tac'")
    prompt.wait_for("Ctrl-O")
    prompt.press("C-o")
    prompt.wait_for(r"^3\n2\n1\n3 rows\Z")
    prompt.type(" | take 1")
    prompt.wait_for(r"^3\n1 row\Z")
    prompt.press(*["BSpace"] * 10)
    prompt.type("; touch made'")
    prompt.wait_for("^stopped before")
    assert not Path("made").exists()


def test_writes_happen_only_on_enter(prompt):
    prompt.type("n3 e'tac' | save made.tsv")
    prompt.press("C-o")
    prompt.wait_for(r"^3\n2\n1\nstopped before save, which writes\Z")
    assert not Path("made.tsv").exists()
    prompt.press("Enter")
    prompt.wait_for(r"^made.tsv\nsaved")
    assert Path("made.tsv").exists()


def test_previews_can_be_switched_off(terminal):
    terminal.start("WEIR_PREVIEW=off weir")
    terminal.type("n2")
    terminal.wait_for(r"^weir> n2\nn.*\Z")
    terminal.press("F2")
    terminal.wait_for(r"^1\n2\n2 rows\Z")
    terminal.enter(".preview off")
    terminal.type("n2")
    terminal.wait_for(r"^weir> n2\nn.*\Z")


def test_hints_tell_of_verbs_options_functions_and_terse_operators(prompt):
    for line, hint in [
        ("n3 | sort ", r"^sort KEYS: \w"),
        ("n3 | take 1 --by", r"^--by \w+: \w"),
        ("n3 | select substr(a, ", r"^substr\(.*\): \w"),
        ("n3 gcO", r"^g: Sort.* · c: \w.* · O: \w"),
    ]:
        prompt.clear()
        prompt.type(line)
        prompt.wait_for(hint)
    prompt.press("F1")
    prompt.wait_for(r"^  weir> .*O")


def test_the_line_is_in_colour(prompt):
    prompt.type('open sales.csv | where city == "Oslo" # note')
    prompt.wait_for(r"rows\Z")
    line = prompt.screen("-e").split("\n")[1]
    assert re.search(r'34m(\x1b\[\d+m)*open.*34m(\x1b\[\d+m)*where.*32m(\x1b\[\d+m)*"Oslo"', line)


def test_no_color_is_obeyed(terminal):
    terminal.start("NO_COLOR=1 weir")
    terminal.type("open sales.csv | take 3")
    terminal.wait_for(r"^3 rows\Z")
    terminal.enter("open sales.csv | take 3")
    terminal.enter("open sales.csv | select nope")
    terminal.wait_until(lambda: b"^^^^" in terminal.sent(), "the error")
    assert not re.search(rb"\x1b\[[\d;]*m", terminal.sent())


def test_tab_completes_each_kind_of_word(prompt):
    Path("my data").mkdir()
    Path("my data/q1.csv").write_text("Unit Price,n\n3,4\n")
    Path("app.log").write_text('{"@time":1,"http":{"user-agent":"curl"}}\n')
    prompt.enter("cheap = open sales.csv | where price < 1")
    for keys, line in [
        ("ope\t", "open"),
        ("open sa\t", "open sales.csv"),
        ("open my\t\t| select un\t", "open 'my data/q1.csv' | select `Unit Price`"),
        ("open sales.csv --no-\t", "open sales.csv --no-header"),
        ("che\t| to mark\t", "cheap | to markdown"),
        (".dr\tch\t", ".drop cheap"),
        ("sales.csv | set x = upp\tci\t", "sales.csv | set x = upper(city"),
        ("cheap | group it\t med\tpr\t", "cheap | group item median(price"),
        ("cheap | rename town=city | sort to\t", "cheap | rename town=city | sort town"),
        ('cheap | where city == "Os\t', 'cheap | where city == "Oslo"'),
        ("n3 | join a [ cheap | select qt\t", "n3 | join a [ cheap | select qty"),
        ("open events.jsonl | freq user.pl\t", "open events.jsonl | freq user.plan"),
        ("events.jsonl | select /user/na\t", "events.jsonl | select /user/name"),
        ("open app.log | freq http.u\t, @t\t", "open app.log | freq http.`user-agent`, `@time`"),
        ("open app.log | freq http.`us\t", "open app.log | freq http.`user-agent`"),
    ]:
        prompt.clear()
        prompt.type(keys)
        prompt.wait_for(rf"\Aweir> {re.escape(line)}$")


def test_tab_lists_several_matches_and_steps_through_them(prompt):
    prompt.type("open sales.csv | sort i\t")
    prompt.wait_for(r"^  id +1\n  item +tea\n2 matches")
    prompt.type("\t\t")
    prompt.wait_for("sort item$")
    prompt.type(":desc | select item")
    prompt.wait_for(r"^item\n─+\ntea$")

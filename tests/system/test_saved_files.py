"""Footers and quoting beyond the first megabyte, and the notes on keys."""

import gzip
from pathlib import Path

import pytest

ROWS = 200_000
SUM = ROWS * (ROWS - 1) // 2
BODY = "k,v\n" + "".join(f"row{i},{i}\n" for i in range(ROWS))
TALLY = ("reduce", "count(), sum(v)", "to", "tsv", "--no-header")


@pytest.mark.parametrize("source", ["a.csv", "a.csv.gz", "pipe"])
def test_a_total_is_checked_in_a_large_file(weir, source):
    def run(total, status):
        text = f"{BODY}Total,{total}\n"
        Path("a.csv").write_text(text)
        Path("a.csv.gz").write_bytes(gzip.compress(text.encode(), 1))
        words = ("from", "csv") if source == "pipe" else ("open", source)
        return weir(*words, *TALLY, input=text, status=status)

    done = run(SUM, 0)
    assert done.stdout == f"{ROWS}\t{SUM}\n"
    assert f"1 total, at line {ROWS + 2}" in done.stderr
    assert "--footer 1" in run(SUM + 1, 1).stderr


def test_a_total_that_ends_a_long_stream_needs_the_option(weir):
    text = "k,v\n" + f"{'x' * 100},1\n" * ROWS + f"Total,{ROWS}\n"
    assert "--footer 1" in weir("from", "csv", "count", input=text, status=1).stderr
    assert weir("from", "csv", "--footer", 1, "count", input=text).stdout == f"{ROWS}\n"


def test_a_late_header_and_comment_are_left_out(weir):
    Path("a.csv").write_text(BODY + "# again\n" + BODY)
    done = weir("open", "a.csv", *TALLY)
    assert done.stdout == f"{2 * ROWS}\t{2 * SUM}\n"
    assert "1 repeated header" in done.stderr


def test_a_late_quoted_newline_in_tsv_is_named(weir):
    Path("a.tsv").write_text(BODY.replace(",", "\t") + '"two\nlines"\t1\nlast\t2\n')
    assert "--format csv" in weir("open", "a.tsv", "count", status=1).stderr


@pytest.mark.parametrize("spell", ["freq k", "group k,n count()", "distinct"])
@pytest.mark.parametrize("other", ["Málaga ", "Málaga\u00a0", "Mál\0aga", "Ma\u0301laga"])
def test_keys_that_look_alike_get_a_note(weir, spell, other):
    Path("a.csv").write_text(f"k,n\nMálaga,1\n{other},1\n")
    done = weir("-c", f"open a.csv | {spell} | count")
    assert (done.stdout, "normalize(x)" in done.stderr) == ("2\n", True)
    done = weir("-c", f"open a.csv | set k = normalize(k) | {spell} | count")
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_padded_keys_that_are_near_no_other_get_no_note(weir):
    Path("a.csv").write_text("k,n\nLima ,1\nOslo ,1\nLima ,2\n")
    assert weir("-c", "open a.csv | freq k").stderr == ""


@pytest.mark.parametrize(("left", "right"), [("NO ", "NO"), ("NO", "NO "), (" NO", "NO ")])
def test_a_join_says_why_it_matched_nothing(weir, left, right):
    Path("l.csv").write_text(f"k,a\n{left},1\n")
    Path("r.csv").write_text(f"k,b\n{right},1\n")
    notes = weir("-c", "open l.csv | join k r.csv").stderr
    assert "normalize(x)" in notes
    assert "matched no row" in notes
    assert weir("-c", "open l.csv | join k l.csv").stderr == ""


@pytest.mark.parametrize("test", ['k == "café"', 'k in ["tea", "café"]', 'contains(k, "é")'])
def test_other_encodings_are_not_compared_with_a_literal(weir, test):
    Path("a.csv").write_bytes("k\ncafé\n".encode("latin1"))
    assert "--encoding" in weir("open", "a.csv", "where", test, status=1).stderr
    assert weir("open", "a.csv", "--encoding", "latin1", "where", test, "count").stdout == "1\n"

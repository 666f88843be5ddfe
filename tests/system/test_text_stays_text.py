"""No file name, column name or cell is run. Parquet, URLs, archives and Redis have their own."""

import csv
import json
import os
from pathlib import Path

import pytest
from jobs import parts, program

ODD = [
    "-n", "a  b", "it's", 'say "x"', "$(touch ran)", "`touch ran`", "; touch ran", "'; touch ran; '",
    '"; touch ran; "', "two\ntouch ran", "tab\t*", "*", "{a,b}", "{}", "back\\slash", "$HOME", "%x",
]  # fmt: skip


@pytest.fixture(autouse=True)
def nothing_runs(folder):
    yield
    assert not list(folder.rglob("ran"))


def cells(values):
    return ["rows", json.dumps([{"v": value} for value in values]), "to", "csv", "from", "csv"]


@pytest.fixture
def odd_files():
    Path("in").mkdir()
    for name in ODD:
        Path("in", name).write_text(f"{name!r}\n")
    return [repr(name) for name in sorted(ODD)]


@pytest.mark.parametrize("listing", ["./in", "ls://in", "dir://in"])
def test_a_listing_names_each_file_once(weir, odd_files, listing):
    assert weir(listing, "<").stdout.splitlines() == odd_files


def test_a_cell_names_the_file_that_is_written_and_read(weir):
    rows = json.dumps([{"path": f"out/{name}", "n": n} for n, name in enumerate(ODD)])
    done = weir("rows", rows, "to", "csv", "from", "csv", "W>", "<", "r/[0-9]/")
    assert done.stdout.split() == [str(n) for n in range(len(ODD))]
    assert sorted(os.listdir("out")) == sorted(ODD)


@pytest.mark.parametrize(
    "stage",
    [["eprintf '<%s>' %x"], ["eprintf '<%s>' '%x'"], ['eprintf "<%s>" "%x"'],
     ["l[%y=%x", ":", "eprintf '<%s>' %y", "]"], ["e[printf", "<%s>", "%x", "]"]],
)  # fmt: skip
def test_a_cell_is_one_word_of_a_command(weir, stage):
    done = weir(*cells(ODD), "f[%x", ":", *stage, "]")
    assert done.stdout == "".join(f"<{value}>\n" for value in ODD)


@pytest.mark.parametrize(
    "script", ['echo "$(echo %x)"', "echo `echo %x`", "cat <<END\n%x\nEND", "# it's\necho %x"]
)
def test_a_cell_is_not_run_where_quotes_are_hard_to_follow(weir, script):
    assert "touch" in weir(*cells(ODD), "f[%x", ":", "e" + script, "]").stdout


@pytest.mark.parametrize(
    ("code", "cell"),
    [
        ("pr %x", "qx.touch ran."),
        ('pr "%x"', "@{[`touch ran`]}"),
        ("pr '%x'", "'.`touch ran`.'"),
        ('W<"%x"', "${\\`touch ran`}"),
        ('yf"%x"', "{open('ran', 'w')}"),
        ('m"%x"', "#{`touch ran`}"),
        ('js"%x"', '"+require("fs").writeFileSync("ran","")+"'),
        ("js`%x`", "${1}"),
        ('l"%x"', '" (open "ran" :direction :output) "'),
        ("c99int main() { return %x; }", 'system("touch ran")'),
    ],
)
def test_a_cell_that_would_be_code_is_refused(weir, code, cell):
    assert "would become code" in weir(*cells([cell]), "f[%x", ":", "1", code, "]", status=1).stderr


def test_numbers_words_and_quoted_text_fill_in_code(weir):
    assert (
        weir(
            "i[-1.5", "a", "it's; a|b]", "f[%n", "%w", "%t", ":", '1pr 2 * %n, q(%w), "%t"', "]"
        ).stdout
        == "-3\ta\tit's; a|b\n"
    )
    assert weir("ir 1 + 2", "f[%c", ":", "1p%c", "]").stdout == "3\n"
    assert weir("l[%c=1 + 2", ":", "1pr %c", "]").stdout == "3\n"


@pytest.mark.parametrize("stage", ["pc1", "yc1", "mc1", "jsc1", "lc1"])
def test_a_closure_is_text_in_every_language(weir, stage):
    text = '"\'; @{[`touch ran`]} #{`touch ran`} ${x} #.(open "ran" :direction :output) \\'
    Path("text").write_text(text)
    assert weir("::c1[./text]", "1", stage).stdout.strip() == text


def test_a_job_takes_any_name_for_its_files_and_programs(weir, odd_files):
    program("-$(touch ran) *", 'cat; [ -f "$map_input_file" ]')
    flags = ["-input", "in", "-output", "-o; touch ran", "-numReduceTasks", 1]
    weir("mapreduce", *flags, "-mapper", "-$(touch ran) *", "-reducer", "cat")
    assert parts("-o; touch ran")[0].decode().splitlines() == sorted(odd_files)


def test_a_plot_shows_names_and_cells_as_text(weir):
    name = "`touch ran`\"'; system 'touch ran' #"
    with Path("a.csv").open("w") as file:
        csv.writer(file).writerows([[name, "n"], *([cell, 1] for cell in ODD)])
    weir("open", "a.csv", "plot", "bar", "$1,n", "--title", name, "save", "|touch ran.svg")
    assert Path("|touch ran.svg").read_text().count("touch ran") > 5


@pytest.mark.parametrize(
    "spell",
    [["open", "a.csv"], ["open", "a.csv", "to", "csv"], ["open", "a.csv", "to", "csv", "--excel"],
     ["a.csv", "r9"], ["a.csv", "FV"]],
)  # fmt: skip
def test_no_way_of_saving_for_a_spreadsheet_leaves_a_formula(weir, spell):
    Path("a.csv").write_text('=a,b\n-2,"=1+2"\n@x,"+y,z"\n')
    weir(*spell, "save", "b.csv", "--excel")
    with Path("b.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=a", "b"], ["-2", "'=1+2"], ["'@x", "'+y,z"]]

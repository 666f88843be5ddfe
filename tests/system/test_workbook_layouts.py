"""A sheet that is not one plain table is read right, or its message gives a way to read it."""

import re

import pytest
from test_workbooks import book, inline, raw, table

LEFT = [["city", "qty"], ["Oslo", 3], ["Lima", 4], ["Rome", 5]]
RIGHT = [["item", "cost"], ["tea", 1], ["jam", 2]]


def draw(*tables):
    """Each table comes with the row and the column of its first cell."""
    made = book(S=[])
    for top, left, rows in tables:
        for r, row in enumerate(rows, top):
            for c, value in enumerate(row, left):
                made["S"].cell(r, c, value)
    made.save("a.xlsx")
    return made


def lines(rows):
    return [",".join(map(str, row)) for row in rows]


@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        ((1, 1), (1, 4), RIGHT),
        ((5, 3), (5, 7), RIGHT),
        ((1, 1), (3, 4), RIGHT),
        ((1, 1), (1, 4), LEFT),
        ((1, 1), (6, 1), RIGHT),
        ((5, 3), (11, 3), [["item", "n"], ["tea", 1]]),
    ],
)
def test_each_of_two_tables_is_read_by_the_range_that_the_error_gives(weir, first, second, other):
    draw((*first, LEFT), (*second, other))
    done = weir("open", "a.xlsx", status=1)
    ranges = re.findall(r"--range (\w+:\w+)", done.stderr)
    assert not done.stdout
    assert table(weir, "--range", ranges[0]) == lines(LEFT)
    assert table(weir, "--range", ranges[1]) == lines(other)


def test_tables_with_titles_of_their_own_are_not_mixed(weir):
    book(S=[["North"], *LEFT, [], ["South"], *LEFT])
    assert "--range A2:B5; for the second, --range A8:B" in weir("open", "a.xlsx", status=1).stderr


def test_a_second_table_far_down_is_an_error_too(weir):
    book(S=[LEFT[0], *[LEFT[1]] * 2500, [], *RIGHT])
    assert "--range" in weir("open", "a.xlsx", "count", status=1).stderr
    assert table(weir, "--range", "A2503:B") == lines(RIGHT)


@pytest.mark.parametrize(
    "above",
    [
        [["Home", "Unit", "Total"]],
        [["Report:", "Sales"], ["Year:", 2024]],
        [["city", "Sales", "Sales"]],
    ],
)
def test_the_header_may_be_a_later_row(weir, above):
    names = ["B", 2023, 2024] if above[0][0] == "city" else ["city", "low", "high"]
    book(S=[*above, [None if names[0] == "B" else names[0], *names[1:]], ["Oslo", 1, 2]])
    skip = re.search(r"add --skip (\d+)", weir("open", "a.xlsx", status=1).stderr)[1]
    assert table(weir, "--skip", skip, "select", "$2,$3") == [*lines([names[1:]]), "1,2"]


@pytest.mark.parametrize(
    ("units", "data"),
    [([None, "kg"], ["Oslo", 3]), (["s", "m/s"], [1, 3]), (["(name)", "(metres)"], ["Oslo", 3])],
)
def test_units_are_left_out(weir, units, data):
    book(S=[["Loads"], [], ["a", "b"], units, data])
    done = weir("open", "a.xlsx", "to", "csv")
    assert done.stdout.split() == lines([["a", "b"], data])
    assert "left out line 4, which holds units" in done.stderr
    assert table(weir, "--footer", "0", "count") == ["2"]


@pytest.mark.parametrize("first", [["Al", "none", 1], [None, "absent", None], ["Al", "<5", "NA"]])
def test_a_first_row_whose_numbers_are_missing_is_data(weir, first):
    book(S=[["name", "age", "height"], first, ["Bo", 3, 90]])
    assert table(weir, "count") == ["2"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([[*row, *row] for row in LEFT], "--range A:B reads only the first"),
        ([["a", "b", None, "sum"], [1, 2, None, 3]], "--range A:B reads only the first"),
        (LEFT[1:], "--no-header"),
        ([*LEFT, *RIGHT], "row 5 has words above numbers"),
        ([["a", "b", "c"], ["North"], ["x", 1, 2]], "row 2 has one cell"),
        ([["a", "b"], ["x", "y"], [], ["city", "land"], ["Oslo", "NO"]], "row 4 follows an empty"),
    ],
)
def test_what_may_be_one_table_is_read_with_a_note(weir, rows, said):
    book(S=rows)
    assert said in weir("open", "a.xlsx").stderr
    assert "--range" not in weir("open", "a.xlsx", "--range", "A1:D").stderr


def test_a_plain_table_gets_no_note_wherever_it_starts(weir):
    for rows in LEFT, [[None, 2023, 2024], ["Oslo", 1, 2]], [["a", "b"], ["x"], ["y", "NA"]]:
        draw((5, 3, rows))
        assert weir("open", "a.xlsx").stderr == ""


def test_hidden_rows_are_read_with_a_note(weir):
    made = book(S=LEFT)
    made["S"].row_dimensions[3].hidden = True
    made.save("a.xlsx")
    done = weir("open", "a.xlsx", "count")
    assert done.stdout == "3\n"
    assert "hidden" in done.stderr
    assert weir("open", "a.xlsx", "--range", "A1:B2").stderr == ""


def test_a_range_passes_over_all_other_cells(weir):
    draw((1, 1, [["=1+1"]]), (2, 2, LEFT))
    assert table(weir, "--range", "B2:C4") == lines(LEFT[:3])
    assert table(weir, "--range", "C3:C", "--no-header") == ["A", "3", "4", "5"]
    for bad in "B", "C:B", "B5:C2", "B2:C3x":
        assert "such as B5:D20" in weir("open", "a.xlsx", "--range", bad, status=2).stderr
    weir("n1", "save", "a.csv")
    assert "only for a workbook" in weir("open", "a.csv", "--range", "A:B", status=2).stderr


def test_rows_without_numbers_have_only_ranges_of_columns(weir):
    raw(inline("a", "b") + inline("x", "y"))
    assert table(weir, "--range", "B:B") == ["b", "y"]
    assert "has no number" in weir("open", "a.xlsx", "--range", "B1:B", status=1).stderr

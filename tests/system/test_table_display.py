"""Numbers and columns in a table on a screen."""

import re
from pathlib import Path


def test_numbers_line_up_at_the_point_and_only_computed_fractions_are_rounded(prompt):
    Path("t.csv").write_text("n,spelled\n1,0.123456789\n3000,12.50\n1234567890123,7\n,1e-5\n")
    assert prompt.enter("open t.csv | set third = n / 3, same = n * 1").split("\n")[3:7] == [
        "            1   0.123456789             0.333333              1",
        "         3000  12.50                 1000                  3000",
        "1234567890123   7            411522630041         1234567890123",
        "            ∅   1e-5                    ∅                     ∅",
    ]


def test_cents_stay_and_a_rounded_number_does_not_pass_for_whole(prompt):
    screen = prompt.enter("n1 | select x = 1234567.89 * a, y = 1 - a / 3e8, z = a / 3e9")
    assert screen.split("\n")[3].split() == ["1234567.89", "1.000000", "3.33333e-10"]


def test_pipes_and_aligned_files_stay_exact(weir):
    assert "0.333333333333333" in weir("-c", "n1 | select x = a / 3").stdout
    assert "0.333333333333333" in weir("-c", "n1 | select x = a / 3 | to table").stdout


def test_a_preview_keeps_the_columns_that_its_stage_made(prompt):
    names = [f"column_{i}" for i in range(30)]
    Path("wide.csv").write_text(",".join(names) + "\n" + ",".join(["5"] * 30) + "\n")
    for stage, header in [
        ("set twice = column_20 * 2", r"^column_0 .* column_20  twice  …$"),
        ("set column_25 = 1", r"^column_0 .* column_25  …$"),
    ]:
        prompt.clear()
        prompt.type(f"open wide.csv | {stage}")
        prompt.wait_for(header)


def test_describe_cuts_values_before_names(prompt):
    name = "the_long_name_of_a_wide_column"
    Path("t.csv").write_text(f"{name}\n{'a' * 60}\n{'z' * 60}\n")
    assert re.search(rf"^{name} .*aa…", prompt.enter("open t.csv | describe"), re.M)

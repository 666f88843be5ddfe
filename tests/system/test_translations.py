"""Each line on the page of translations gives the rows that the other tool gives."""

import csv
import io
import json
import re
import shlex
import shutil
import subprocess

import pytest
from conftest import ROOT

PAGE = (ROOT / "share/doc/translations.md").read_text(encoding="utf-8")
SECTIONS = {section.split()[0]: section for section in PAGE.split("\n## ")[1:]}


def lines_of(tool):
    """Both cells of each line of a section's table."""
    rows = re.findall(r"^\| (.*?) \| `(.*)` \|$", SECTIONS[tool], re.MULTILINE)
    assert len(rows) == SECTIONS[tool].count("\n| ") - 1
    return [
        (theirs.strip("`").replace("\\|", "|"), spell.replace("\\|", "|")) for theirs, spell in rows
    ]


@pytest.fixture(autouse=True)
def examples(folder):
    for name in ("sales.csv", "cities.csv", "events.jsonl", "access.log"):
        shutil.copy(ROOT / "share/examples" / name, folder)


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def plain(cell):
    """A number to ten digits, however it is spelled."""
    try:
        return f"{float(cell):.10g}"
    except ValueError:
        return cell


def cells_of(text):
    """The rows of CSV, without the header: each tool has its own names for what it computes."""
    rows = [[plain(cell) for cell in row or [""]] for row in csv.reader(io.StringIO(text))][1:]
    assert rows
    return rows


def values_of(text):
    """The JSON values of some output, or else its lines."""
    assert text
    try:
        return [json.loads(text)]
    except ValueError:
        return [json.loads(line) if line[0] in '{"' else line for line in text.splitlines()]


@pytest.mark.conda
@pytest.mark.parametrize(("query", "spell"), lines_of("SQL"))
def test_sql_agrees_with_duckdb(weir, query, spell):
    views = "".join(f"CREATE VIEW {name} AS FROM '{name}.csv';" for name in ("sales", "cities"))
    theirs = cells_of(output_of("duckdb", "-csv", "-nullvalue", "", "-c", views + query))
    ours = cells_of(weir("-c", f"{spell} | to csv").stdout)
    is_ordered = "ORDER BY" in re.sub(r"\(.*\)", "", query)
    assert ours == theirs if is_ordered else sorted(ours) == sorted(theirs)


@pytest.mark.parametrize(("program", "spell"), lines_of("jq"))
def test_jq_agrees(weir, program, spell):
    words = shlex.split(program) if program.startswith("-") else [program]
    theirs = output_of("jq", "--compact-output", *words, "events.jsonl")
    assert values_of(weir("-c", spell).stdout) == values_of(theirs)


@pytest.mark.conda
@pytest.mark.parametrize(("verb", "spell"), lines_of("Miller"))
def test_miller_agrees(weir, verb, spell):
    theirs = output_of("mlr", "--csv", *shlex.split(verb), "sales.csv")
    if "--ojson" in verb:
        assert json.loads(weir("-c", spell).stdout) == json.loads(theirs)
    else:
        assert cells_of(weir("-c", f"{spell} | to csv").stdout) == cells_of(theirs)


@pytest.mark.parametrize("tool", ["Pig", "PigPen"])
def test_a_spell_whose_original_cannot_be_run_gives_rows(weir, tool):
    for _, spell in lines_of(tool):
        assert weir("-c", spell).stdout or re.match(r"\w+ = ", spell), spell

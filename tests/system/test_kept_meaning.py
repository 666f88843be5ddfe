"""Names, jobs and continued results lose no rows, and never stand for others."""

import json
import shutil
from pathlib import Path

import pytest

RAGGED = "k,v\na,1\nb,2,3\nc,4\n"


@pytest.mark.parametrize("pattern", ["in", "in/*.txt"])
def test_the_inputs_of_a_job_are_not_replaced(weir, pattern):
    Path("in").mkdir()
    Path("in/a.txt").write_text("a\n")
    Path("in/b.txt").write_text("b\n")
    job = f"streaming -input {pattern} -output out -mapper cat -reducer cat"
    assert "among the files of" in weir("-c", f"{job} | save in/a.txt", status=1).stderr
    assert Path("in/a.txt").read_text() == "a\n"


@pytest.mark.parametrize(
    "cells",
    [
        ["base | save a.csv"],
        ["next = base | take 9", "next | save ./a.csv"],
        ["base = base | take 9", "base \\>a.csv"],
        ["base | sample 2\nnext = | take 1\nnext | save a.csv"],
        ["open a.csv --skip-bad | sample 2\nnext = | take 1\nnext | save a.csv"],
    ],
)
def test_a_name_does_not_replace_the_file_whose_bad_rows_it_skipped(weir, cells):
    Path("a.csv").write_text(RAGGED)
    for cell in ["base = open a.csv --skip-bad", *cells[:-1]]:
        weir("-c", cell)
    assert "--skip-bad leaves out" in weir("-c", cells[-1], status=1).stderr
    assert Path("a.csv").read_text() == RAGGED
    weir("-c", "base | save b.csv")


@pytest.mark.parametrize("name", ["base", "made", "fresh"])
def test_a_task_does_not_read_the_stored_name_under_with(weir, name):
    weir("-c", "base = n2\nmade = base | take 9\nfresh = n5")
    script = f"fresh = n1\nx | mapreduce [ u ] [ +[{name}] ] --reducers 2"
    assert f"cannot read {name}" in weir("--with", "base = n3", "-c", script, status=1).stderr


def test_a_task_reads_a_name_that_with_leaves_alone(weir):
    weir("-c", "base = n2\nother = i9")
    done = weir("--with", "base = n1", "-c", "base | mapreduce [ u ] [ +[other] ] --reducers 2")
    assert set(done.stdout.split()) == {"1", "9"}


def test_a_bar_continues_the_rows_that_code_gave(weir):
    lines = weir("-c", "n3 p'rand'\nnext = | take 3\nnext").stdout.splitlines()
    assert len(lines) == 6
    assert lines[:3] == lines[3:]


def test_a_bar_does_not_run_code_again_for_rows_that_were_not_kept(weir, monkeypatch):
    monkeypatch.setenv("WEIR_CACHE", "1K")
    done = weir("-c", "n9000 p'rand'\nnext = | count\nnext", status=1)
    assert "was not kept, and its spell runs code" in done.stderr


def test_an_old_catalog_loses_its_passwords(weir, tmp_path, monkeypatch):
    session = tmp_path / "session"
    shutil.copytree(Path(__file__).parent / "stores" / "version-2" / "store", session / "store")
    monkeypatch.setenv("WEIR_SESSION", str(session))
    path = session / "store" / "catalog.json"
    catalog = json.loads(path.read_text())
    spell = "open https://ann:opensesame@example.com/notes.csv"
    notes = catalog["names"]["notes"]
    notes["steps"][0].update(spell=spell, effects=8)
    notes["steps"][0]["lineage"]["defs"] = {"fetch": spell}
    notes["undo"] = dict(notes)
    catalog["names"]["fetch"] = {"def": spell, "id": 7, "lineage": {}}
    path.write_text(json.dumps(catalog))

    assert weir("-c", "notes | count").stdout.split()[-1] == "40000"
    listed = weir("-c", ".streams").stdout
    assert "ann:*@example.com" in listed
    assert "opensesame" not in listed

    weir("-c", "other = n1")
    files = [file for file in session.rglob("*") if file.is_file()]
    assert not any(b"opensesame" in file.read_bytes() for file in files)
    assert weir("-c", "notes | count").stdout.split()[-1] == "40000"

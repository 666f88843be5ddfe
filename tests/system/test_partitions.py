"""Partitioned folders: what other tools write and read, pruning, and saves that fail."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

KEYS = ["Oslo", "oslo", "a/b", "..", ".", "", None, "50% é", "e\u0301", "é", "x=y", "NULL", "_a"]
ROWS = [{"n": n, "k": k, "year": 2023 + n % 2} for n, k in enumerate(KEYS)]


def records(weir, *words):
    return [json.loads(line) for line in weir(*words, "to", "jsonl").stdout.splitlines()]


def tree(folder="."):
    return {str(p): p.is_file() and p.read_bytes() for p in Path(folder).rglob("*")}


def duckdb(sql):
    done = subprocess.run(["duckdb", "-json", "-c", sql], check=True, capture_output=True)
    return json.loads(done.stdout or "[]")


@pytest.fixture
def data():
    Path("data.json").write_text(json.dumps(ROWS))
    return "data.json"


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "json", "jsonl", "parquet", "arrow"])
def test_folders_give_back_what_was_saved(weir, data, extension):
    paths = weir(data, "save", "out/k={k}/year={year}/part." + extension).stdout.splitlines()
    assert len({path.lower() for path in paths}) == len(ROWS)
    assert all(path.isascii() and Path(path).is_file() for path in paths)
    assert records(weir, "open", "out", "sort", "n") == ROWS


def test_no_value_leaves_its_folder_or_hides_its_file(weir):
    keys = [*KEYS, "../../up", "/", "\0", "x" * 5000, "x" * 5001, "__HIVE_DEFAULT_PARTITION__"]
    rows = [{"n": n, "k": k} for n, k in enumerate(keys)]
    Path("data.json").write_text(json.dumps(rows))
    weir("data.json", "save", "out/{k}/{k}.jsonl")
    assert sorted(os.listdir()) == ["data.json", "out"]
    assert len(os.listdir("out")) == len(rows)
    assert records(weir, "open", "out", "sort", "n") == rows


@pytest.mark.conda
@pytest.mark.parametrize("tool", ["duckdb", "pyarrow", "polars"])
def test_folders_of_other_tools_are_read(weir, data, tool):
    if tool == "duckdb":
        duckdb(f"COPY (FROM '{data}') TO 'out' (FORMAT parquet, PARTITION_BY (k, year))")
    elif tool == "pyarrow":
        table = pytest.importorskip("pyarrow").Table.from_pylist(ROWS)
        pytest.importorskip("pyarrow.parquet").write_to_dataset(table, "out", ["k", "year"])
    else:
        frame = pytest.importorskip("polars").DataFrame(ROWS)
        frame.write_parquet("out", partition_by=["k", "year"])
    assert records(weir, "open", "out", "sort", "n") == ROWS
    assert records(weir, "open", "out", "where", 'k == "a/b"') == [ROWS[2]]


@pytest.mark.conda
@pytest.mark.parametrize("tool", ["duckdb", "pyarrow", "polars"])
def test_other_tools_read_our_folders(weir, data, tool):
    rows = [row for row in ROWS if tool != "polars" or row["k"] != ""]  # Polars makes that null
    Path(data).write_text(json.dumps(rows))
    weir(data, "save", "out/k={k}/year={year}/part.parquet")
    if tool == "duckdb":
        found = duckdb("FROM 'out/*/*/*.parquet'")
    elif tool == "pyarrow":
        dataset = pytest.importorskip("pyarrow.dataset").dataset("out", partitioning="hive")
        found = dataset.to_table().to_pylist()
    else:
        found = pytest.importorskip("polars").read_parquet("out").to_dicts()
    assert sorted(found, key=lambda row: row["n"]) == rows


@pytest.mark.conda
def test_typed_files_share_one_schema(weir):
    parquet = pytest.importorskip("pyarrow.parquet")
    Path("a.csv").write_text("k,x,id,day\na,1,1,\nb,2.5,007,2024-01-31\n")
    paths = weir("a.csv", "save", "out/k={k}/p.parquet").stdout.split()
    for path in paths:
        types = [str(kind) for kind in parquet.read_schema(path).types]
        assert types == ["double", "string", "date32[day]"]
    assert len(paths) == 2


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "arrow"])
@pytest.mark.parametrize(
    "condition", ["year == 2024", "n > 0 and year in [2024, 2025]", "not year % 2 == 1"]
)
def test_a_pruned_file_is_not_opened(weir, data, extension, condition):
    weir(data, "save", "out/year={year}/p." + extension)
    pruned = Path("out/year=2023/p." + extension)
    pruned.unlink()
    os.mkfifo(pruned)  # opening it would wait for ever
    wanted = [row["n"] for row in ROWS if row["year"] == 2024]
    assert [row["n"] for row in records(weir, "open", "out", "where", condition)] == wanted


def test_a_bare_glob_is_pruned(weir, data):
    weir(data, "save", "out/year={year}/p.parquet")
    Path("out/year=2023/p.parquet").write_text("damaged")
    weir("out/*/*.parquet", "count", status=1)
    assert weir("out/*/*.parquet", "where", "year > 2023", "count").stdout == "6\n"


def test_a_later_filter_reads_no_page_of_parquet_that_its_folder_rules_out(weir, data):
    weir(data, "save", "out/year={year}/p.parquet")
    with Path("out/year=2023/p.parquet").open("r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 16)
    weir("open", "out", "sort", "n", status=1)
    found = records(weir, "open", "out", "sort", "n", "where", "year == 2024")
    assert found == [row for row in ROWS if row["year"] == 2024]


def test_files_of_another_name_stay_with_a_note(weir, data):
    assert not weir(data, "save", "out/year={year}/jan.csv").stderr
    assert not weir(data, "save", "out/year={year}/jan.csv").stderr
    assert "out/year=2023/jan.csv" in weir(data, "save", "out/year={year}/feb.csv").stderr
    assert weir("open", "out", "count").stdout == f"{2 * len(ROWS)}\n"


def test_a_name_notices_partitions_that_come_and_go(weir, data):
    weir(data, "save", "out/year={year}/p.csv")
    weir("-c", "late = open out | where year > 2023 | select n, year")
    Path("out/year=2025").mkdir()
    Path("out/year=2025/p.csv").write_text("n,k\n99,z\n")
    assert weir("-c", "late | count").stdout.split()[-1] == "7"
    Path("out/year=2024/p.csv").unlink()
    assert weir("-c", "late | count").stdout.split()[-1] == "1"


def test_there_may_be_more_values_than_open_files_and_more_rows_than_memory(weir):
    Path("a.csv").write_text("k,n\n" + "".join(f"{n % 300},{n}\n" for n in range(200_000)))
    weir(
        *("--memory", "4M", "a.csv", "save", "out/k={k}/p.csv"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert len(os.listdir("out")) == 300
    for k in (0, 7, 299):
        assert Path(f"out/k={k}/p.csv").read_text().split() == [
            "n",
            *map(str, range(k, 200_000, 300)),
        ]


@pytest.mark.parametrize("target", ["out", "new/deep"])
def test_a_failure_in_a_later_file_leaves_all_as_it_was(weir, target):
    weir("rows", '[{"k":"a","v":1},{"k":"old","v":2}]', "save", "out/k={k}/p.tsv")
    before = tree()
    rows = '[{"k":"a","v":"fine"},{"k":"b","v":"fine"},{"k":"c","v":"a\\ttab"}]'
    done = weir("rows", rows, "save", target + "/k={k}/p.tsv", "--stale", "remove", status=1)
    assert "has a tab" in done.stderr
    assert tree() == before


def test_a_failure_to_move_a_file_puts_back_those_before_it(weir):
    weir("rows", '[{"k":"a","v":1},{"k":"old","v":2}]', "save", "out/{k}/p.csv")
    Path("out/c").write_text("a file where a folder is wanted")
    before = tree()
    rows = '[{"k":"a","v":3},{"k":"b","v":4},{"k":"c","v":5}]'
    done = weir("rows", rows, "save", "out/{k}/p.csv", "--stale", "remove", status=1)
    assert "cannot write out/c/p.csv" in done.stderr
    assert tree() == before

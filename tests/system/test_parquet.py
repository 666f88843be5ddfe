"""Parquet as DuckDB sees it, and what is refused."""

import json
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.conda


def duckdb(sql):
    done = subprocess.run(["duckdb", "-json", "-c", sql], capture_output=True, check=True)
    return json.loads(done.stdout or "[]")


def test_it_gives_other_tools_types(weir):
    text = 'n,x,cost,zip,mixed,note\n1,2.5,1.10,007,1e5,"a,\n""b"""\n,,,,,""\n-3,3,2.25,12,1.0,é\n'
    Path("a.csv").write_text(text)
    weir("open", "a.csv", "save", "a.parquet")
    respelled = text.replace("1.10", "1.1").replace("1e5", "100000").replace("1.0,", "1,")
    assert weir("open", "a.parquet", "to", "csv").stdout == respelled
    types = [row["column_type"] for row in duckdb("FROM (DESCRIBE FROM 'a.parquet')")]
    assert types == ["BIGINT", "DOUBLE", "DOUBLE", "VARCHAR", "DOUBLE", "VARCHAR"]


def test_it_keeps_lists_maps_and_truth(weir):
    duckdb("COPY (SELECT [1, 2] l, {a: 'x'} m, true t, DATE '2024-01-05' d) TO 'a.parquet'")
    record = '{"l":[1,2],"m":{"a":"x"},"t":true,"d":"2024-01-05"}\n'
    assert weir("open", "a.parquet", "to", "jsonl").stdout == record
    weir("rows", record, "save", "b.parquet.gz")
    assert weir("open", "b.parquet.gz", "to", "jsonl").stdout == record


def test_no_path_or_name_is_read_as_sql_or_a_glob(weir):
    text = '"it\'s ""x""; --",b)\n1,2\n'
    Path("a.csv").write_text(text)
    path = "it's [1]; --.parquet"
    weir("open", "a.csv", "save", path)
    assert weir("open", path, "to", "csv").stdout == text


def test_it_lines_up_with_other_files_and_is_known_by_content(weir):
    duckdb("COPY (SELECT 2 n, 'b' k) TO 'data' (FORMAT parquet)")
    Path("a.csv").write_text("k,z\na,9\n")
    assert weir("open", "a.csv", "data", "to", "csv").stdout == "k,z,n\na,9,\nb,,2\n"


def test_it_with_no_rows_keeps_its_columns(weir):
    weir("rows", '{"a":1,"b":2}', "select", "a,b", "take", 0, "save", "a.parquet")
    assert weir("open", "a.parquet").stdout == "a\tb\n"


def test_broken_parquet_is_named(weir):
    Path("a.parquet").write_text("not at all\n")
    assert "a.parquet" in weir("open", "a.parquet", status=1).stderr


def test_an_empty_string_is_not_null(weir):
    records = '{"s":"","t":null}\n{"s":null,"t":null}\n{"s":"x","t":""}\n{"s":"","t":""}\n'
    weir("from", "jsonl", "save", "a.parquet", input=records)
    assert duckdb("FROM 'a.parquet'") == [json.loads(line) for line in records.splitlines()]
    assert weir("open", "a.parquet", "to", "jsonl").stdout == records
    weir("open", "a.parquet", "select", "s", "save", "b.parquet")
    assert [row["s"] for row in duckdb("FROM 'b.parquet'")] == ["", None, "x", ""]


def test_numbers_keep_their_spelling_in_lists(weir):
    records = '{"l":[1.10,1e5,"a \\" b"]}\n{"l":{"k":[]}}\n'
    weir("from", "jsonl", "save", "a.parquet", input=records)
    assert weir("open", "a.parquet", "to", "jsonl").stdout == records


def test_what_others_wrote_becomes_valid_json(weir):
    nested = "{s: '-Infinity NaN', NaN: ['nan'::double, '-inf', -1e-7], t: 'NaN'} n"
    duckdb(f"""COPY (SELECT {nested}, E'[1,\\n "a b"]'::json j) TO 'a.parquet'""")
    record = '{"n":{"s":"-Infinity NaN","NaN":[null,null,-1e-07],"t":"NaN"},"j":[1,"a b"]}\n'
    assert weir("open", "a.parquet", "to", "jsonl").stdout == record


def test_a_cell_may_be_longer_than_a_page(weir):
    Path("a.csv").write_text("a\n" + "b\n" * 600_000 + "x" * 40_000_000 + "\n")
    weir("open", "a.csv", "save", "a.parquet")
    assert duckdb("SELECT max(length(a)) n FROM 'a.parquet'") == [{"n": 40_000_000}]


@pytest.mark.parametrize("record", ['{"a":1,"b":2,"A":3}', '{" a":1}'])
def test_any_name_is_kept(weir, record):
    weir("rows", record, "save", "a.parquet")
    assert weir("open", "a.parquet", "to", "jsonl").stdout == record + "\n"


def test_text_that_is_not_utf8_is_refused_with_its_line(weir):
    Path("a.csv").write_bytes(b"k,s\n1,a\n2,caf\xe9\n")
    said = weir("open", "a.csv", "save", "a.parquet", status=1, text=False).stderr
    assert b"a.csv, line 3" in said
    assert b"--encoding" in said

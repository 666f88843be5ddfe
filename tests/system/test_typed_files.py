"""Saving Parquet and Arrow: types are kept or found, and other tools read the same values."""

import datetime
import json
import random
import re
import subprocess
from pathlib import Path

import pytest
from test_parquet_read import SUITE, expected, random_table

pytestmark = pytest.mark.conda

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pl = pytest.importorskip("polars")

formats = pytest.mark.parametrize("target", ["b.parquet", "b.arrow", "b.feather", "b.arrows"])


def load(path):
    if path.endswith(".parquet"):
        table = pq.ParquetFile(path).read()
    else:
        reader = pa.ipc.open_stream if path.endswith("s") else pa.ipc.open_file
        table = reader(path).read_all()
    table.validate(full=True)
    return table


def store(table, path):
    if path.endswith(".parquet"):
        pq.write_table(table, path, row_group_size=70)
        return
    start = pa.ipc.new_stream if path.endswith("s") else pa.ipc.new_file
    with start(path, table.schema) as writer:
        writer.write_table(table, 70)


def assert_same(got, wanted):
    """By their text, so that NaN equals itself and -0.0 differs from 0.0."""
    assert got.column_names == wanted.column_names
    for name, ours, theirs in zip(got.column_names, got.columns, wanted.columns, strict=True):
        assert ours.type == theirs.type, name
        assert texts(ours) == texts(theirs), name


def texts(column):
    if not column.type.num_fields:
        return column.combine_chunks().to_string(window=2**30)
    return [expected(scalar) for scalar in column]  # JSON, on the way, has no NaN or infinity.


def duckdb(sql):
    done = subprocess.run(["duckdb", "-json", "-c", sql], capture_output=True, check=True)
    return json.loads(done.stdout or "[]")


@pytest.mark.skipif(not SUITE.is_dir(), reason="the files of apache/parquet-testing are not here")
@pytest.mark.parametrize("path", sorted(SUITE.glob("*.parquet")), ids=lambda path: path.stem)
def test_the_reference_suite_keeps_its_values(weir, path):
    weir("open", path, "save", "b.parquet")
    if path.stem == "int96_from_spark":  # Its last value overflows in pyarrow.
        wanted = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
        assert_same(load("b.parquet").slice(0, 5), wanted.slice(0, 5))
    else:
        wanted, got = load(str(path)), load("b.parquet")
        flat = [field.name for field in wanted.schema if not field.type.num_fields]
        assert_same(got.select(flat), wanted.select(flat))
        # Nested types differ in which fields may be null, so only their values are compared.
        assert got.drop(flat).to_pydict() == wanted.drop(flat).to_pydict()
    weir("open", path, "save", "b.arrow")
    assert weir("open", "b.arrow", text=False).stdout == weir("open", path, text=False).stdout


@formats
@pytest.mark.parametrize("source", ["a.parquet", "a.arrow", "a.arrows"])
@pytest.mark.parametrize("rows", [0, 150])
def test_random_tables_keep_their_types_and_values(weir, source, target, rows):
    table = random_table(source + target, 150).slice(0, rows)
    store(table, source)
    weir("open", source, "save", target)
    assert_same(load(target), table)


@formats
def test_types_last_through_a_filter_a_sort_and_a_name(weir, target):
    table = random_table(target, 150)
    store(table, "a.parquet")
    weir("-c", f"t = open a.parquet | where id % 3 == 1\nt | sort id:desc | save {target}")
    wanted = table.take(list(range(1, len(table), 3))[::-1])
    assert_same(without_nan(load(target)), without_nan(wanted))


def without_nan(table):
    """NaN is nil once a verb has taken it out of its vector."""
    compute = pytest.importorskip("pyarrow.compute")
    for i, column in enumerate(table.columns):
        if pa.types.is_floating(column.type):
            kept = compute.if_else(compute.is_nan(column), None, column)
            table = table.set_column(i, table.field(i), kept)
    return table


def finite_table(seed):
    """Without floats in lists and maps, where NaN does not last."""
    table = random_table(seed, 150)
    return table.drop([f.name for f in table.schema if re.search("<.*(float|double)", str(f.type))])


@pytest.mark.parametrize("seed", range(3))
def test_random_tables_round_trip_with_duckdb(weir, seed):
    store(finite_table(seed), "made.parquet")
    duckdb("COPY (FROM 'made.parquet') TO 'a.parquet'")
    weir("open", "a.parquet", "save", "b.arrow")
    weir("open", "b.arrow", "save", "b.parquet")
    types = "SELECT column_type FROM (DESCRIBE FROM '{}.parquet')"
    assert duckdb(types.format("b")) == duckdb(types.format("a"))
    text = "SELECT t::varchar FROM '{}.parquet' t"
    assert duckdb(text.format("b")) == duckdb(text.format("a"))


@pytest.mark.parametrize("kind", ["parquet", "arrow", "feather"])
@pytest.mark.parametrize("rows", [0, 150])
def test_random_tables_round_trip_with_polars(weir, kind, rows):
    frame = pl.from_arrow(finite_table(kind)).head(rows)
    frame = frame.with_columns(category=pl.format("k{}", pl.col.id % 5).cast(pl.Categorical))
    if kind == "parquet":
        frame.write_parquet("a.parquet")
    else:
        frame.write_ipc(f"a.{kind}", compression="zstd" if kind == "feather" else "uncompressed")
    weir("open", f"a.{kind}", "save", f"b.{kind}")
    got = (pl.read_parquet if kind == "parquet" else pl.read_ipc)(f"b.{kind}")
    assert got.schema == frame.schema
    assert got.equals(frame)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        ("1,,-9223372036854775808", "int64", [1, None, -(2**63)]),
        ("1,NA,3", "int64", [1, None, 3]),
        ("1.50,2,.5,1e3", "double", [1.5, 2, 0.5, 1000]),
        ("$3,$4.50", "double", [3, 4.5]),
        ("true,,FALSE", "bool", [True, None, False]),
        ("2024-02-29,", "date32[day]", [datetime.date(2024, 2, 29), None]),
        ("1970-01-02,1970-01-01 00:00:01.5", "timestamp[us]", [86400 * 10**6, 1500000]),
        ("1970-01-01T02:00:01+02:00", "timestamp[us, tz=UTC]", [10**6]),
        ("1970-01-01T00:00:00.000000001", "timestamp[ns]", [1]),
        ("007,12", "string", None),
        ("1,+4712345678", "string", None),
        ("1," + "9" * 30, "string", None),
        ("0.5,9007199254740993", "string", None),
        ("1,0.12345678901234567890123", "string", None),
        ("1,12e400", "string", None),
        ("1,NA,x", "string", None),
        ("NA,NA", "string", None),
        ("2024-02-28,2024-02-30", "string", None),
        ("1,true", "string", None),
    ],
)
def test_text_gets_a_type_that_loses_nothing(weir, cells, kind, values):
    Path("a.csv").write_text("k,v\n" + "".join(f"k,{cell}\n" for cell in cells.split(",")))
    weir("open", "a.csv", "save", "b.parquet")
    column = load("b.parquet")["v"]
    assert str(column.type) == kind
    assert column.equals(pa.chunked_array([values or cells.split(",")], column.type))


@pytest.mark.parametrize("piped", [False, True])
def test_the_last_row_has_a_say_in_the_type(weir, piped):
    text = "a,b\n" + "1.0,1\n" * 300_000 + "x,2.5\n"
    Path("a.csv").write_text(text)
    weir(*(("from", "csv") if piped else ("open", "a.csv")), "save", "b.parquet", input=text)
    table = load("b.parquet")
    assert table.slice(299_999).to_pydict() == {"a": ["1.0", "x"], "b": [1.0, 2.5]}


@formats
def test_lists_and_maps_get_nested_types_where_their_shape_allows(weir, target):
    records = (
        '{"l":[1,null],"m":{"a":[],"b":{"c":"1"}},"mixed":[1,"1"],"either":[1],"bare":{}}\n'
        '{"l":[2.5],"m":{"d":true,"a":[[3]]},"mixed":null,"either":{"k":1},"bare":{}}\n'
    )
    weir("from", "jsonl", "save", target, input=records)
    table = load(target)
    fields = {"a": pa.list_(pa.list_(pa.int64())), "b": pa.struct({"c": pa.string()}), "d": "bool"}
    assert table["l"].type == pa.list_(pa.float64())
    assert table["m"].type == pa.struct(fields)
    assert table["m"][1].as_py() == {"a": [[3]], "b": None, "d": True}
    kept = weir("open", target, "select", "mixed,either,bare", "to", "jsonl").stdout
    assert kept == weir("from", "jsonl", "select", "mixed,either,bare", input=records).stdout


@pytest.mark.parametrize("target", ["b.parquet", "b.feather"])
def test_the_bytes_are_the_same_on_any_number_of_threads(weir, target):
    rng = random.Random(1)
    rows = (f"{i},{rng.randrange(99)},{'x' * rng.randrange(40)}\n" for i in range(200_000))
    Path("a.csv").write_text("a,b,c\n" + "".join(rows))
    files = set()
    for threads in (1, 2, 5):
        weir("--threads", threads, "--memory", "16M", "open", "a.csv", "save", target)
        files.add(Path(target).read_bytes())
    assert len(files) == 1
    assert load(target)["a"].to_pylist() == list(range(200_000))


def test_statistics_bound_each_column(weir):
    table = random_table("statistics", 150)
    pq.write_table(table, "a.parquet")
    weir("open", "a.parquet", "save", "b.parquet")
    theirs, ours = (pq.ParquetFile(f"{name}.parquet").metadata.row_group(0) for name in "ab")
    bounded = 0
    for i in range(ours.num_columns):
        got, wanted = ours.column(i).statistics, theirs.column(i).statistics
        if "." not in ours.column(i).path_in_schema:  # Writers differ on empty lists.
            assert got.null_count == wanted.null_count
        if got.has_min_max and got.physical_type == wanted.physical_type:
            assert (got.min_raw, got.max_raw) == (wanted.min_raw, wanted.max_raw)
            bounded += 1
    assert bounded > 20


def test_a_dictionary_is_saved_as_its_plain_values_would_be(weir):
    rng = random.Random(2)
    words = [None, "", *(f"word number {i}" for i in range(50))]
    column = [rng.choice(words) for _ in range(140_000)] + [f"w{i}" for i in range(3000)]
    table = pa.table({"s": column, "n": [rng.randrange(-5, 900) for _ in column]})
    pq.write_table(table, "plain.parquet", use_dictionary=False)
    pq.write_table(table, "coded.parquet", row_group_size=50_000, dictionary_pagesize_limit=5000)
    for name in "plain", "coded":
        weir("--memory", "16M", "open", f"{name}.parquet", "save", f"from-{name}.parquet")
    assert Path("from-coded.parquet").read_bytes() == Path("from-plain.parquet").read_bytes()
    assert load("from-coded.parquet").equals(table)


def test_a_bad_entry_of_a_dictionary_fails_only_on_its_row(weir):
    column = pa.array([b"ok"] * 5000 + [b"\xff"]).view(pa.string())
    pq.write_table(pa.table({"n": range(5001), "s": column}), "a.parquet")
    weir("open", "a.parquet", "where", "n < 5000", "save", "b.parquet")
    assert load("b.parquet")["s"].to_pylist() == ["ok"] * 5000
    assert "not UTF-8" in weir("open", "a.parquet", "save", "c.parquet", status=1).stderr


def test_scattered_and_regular_numbers_both_shrink(weir):
    rng = random.Random(3)
    table = pa.table({"a": [rng.randrange(10**6) for _ in range(10**5)], "b": range(10**5)})
    pq.write_table(table, "a.parquet")
    weir("open", "a.parquet", "save", "b.parquet")
    group = pq.ParquetFile("b.parquet").metadata.row_group(0)
    assert group.column(0).total_compressed_size < 4 * 10**5
    assert group.column(1).total_compressed_size < 1.2 * 10**5
    assert load("b.parquet").equals(table)
    assert pl.read_parquet("b.parquet").equals(pl.from_arrow(table))
    assert duckdb("SELECT sum(a)::BIGINT s FROM 'b.parquet'") == [
        {"s": sum(table["a"].to_pylist())}
    ]


@pytest.mark.parametrize("source", ["a.parquet", "a.arrow"])
@pytest.mark.parametrize("target", ["b.parquet", "b.arrow"])
def test_ordered_categories_keep_their_order(weir, source, target):
    sizes = ["small", "medium", "large"]
    column = pa.DictionaryArray.from_arrays([2, None, 0] * 50, sizes, ordered=True)
    store(pa.table({"size": column}), source)
    weir("open", source, "save", target)
    saved = load(target)["size"].combine_chunks()
    assert (saved.type.ordered, saved.dictionary.to_pylist()) == (True, sizes)
    assert saved.to_pylist() == column.to_pylist()
    frame = pl.read_parquet(target) if target.endswith("parquet") else pl.read_ipc(target)
    assert frame["size"].dtype == pl.Enum(sizes)
    assert frame["size"].to_list() == column.to_pylist()


def test_categories_that_files_disagree_on_have_no_order(weir):
    for name in "ac":
        pl.DataFrame({"k": pl.Series([name], dtype=pl.Enum([name]))}).write_parquet(
            f"{name}.parquet"
        )
    weir("open", "a.parquet", "c.parquet", "save", "b.parquet")
    saved = load("b.parquet")["k"]
    assert (saved.type.ordered, saved.to_pylist()) == (False, ["a", "c"])


def test_only_values_that_repeat_get_a_dictionary(weir):
    Path("a.csv").write_text("a,b\n" + "".join(f"{i},k{i % 7}\n" for i in range(9000)))
    weir("open", "a.csv", "save", "b.parquet")
    group = pq.ParquetFile("b.parquet").metadata.row_group(0)
    assert [group.column(i).has_dictionary_page for i in (0, 1)] == [False, True]
    assert duckdb("SELECT count(*) n FROM 'b.parquet' WHERE b = 'k6'") == [{"n": 1285}]


@pytest.mark.parametrize(
    "before",
    [
        "open a.parquet",
        "open a.parquet | sort id",
        "open a.parquet | select id | join id [ open a.parquet ]",
        "open a.parquet | group x id = min(id)",
        "open a.parquet | select x, id = id % 2 | distinct",
        "open a.parquet | set x = max(x) --by id",
        "kept = open a.parquet\nkept",
    ],
)
@pytest.mark.parametrize("dictionary", [False, True])
def test_a_double_stays_a_double_through_every_stage(weir, before, dictionary):
    doubles = [0.1, -4339.083038344669]
    table = pa.table({"id": range(1000), "x": doubles * 500})
    pq.write_table(table, "a.parquet", use_dictionary=dictionary)
    asked = 'where id < 2 | sort id | select x, format("{}", x), x + 4339, x * 3 == 0.3'
    assert weir("-c", f"{before} | {asked} | to tsv --no-header").stdout.splitlines() == [
        f"{x!r}\t{x!r}\t{x + 4339:.15g}\tfalse" for x in doubles
    ]

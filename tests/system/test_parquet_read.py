"""Reading Parquet: files from pyarrow, DuckDB and Polars give the values that pyarrow reads."""

import datetime
import gzip
import hashlib
import json
import math
import os
import random
import struct
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import pytest

pytestmark = pytest.mark.conda

np = pytest.importorskip("numpy")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

ROOT = Path(__file__).resolve().parents[2]
SUITE = Path(os.environ.get("WEIR_SUITES", ROOT.parent / "shared" / "suites")) / "parquet"
is_a = pa.types


def duckdb(sql):
    subprocess.run(["duckdb", "-c", sql], capture_output=True, check=True)


# What weir is to make of a value


def iso(scalar, unit):
    text = str(np.datetime64(scalar.value, unit))
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "+" + text if text.index("-", 1) > 4 and text[0] != "-" else text


def is_binary(kind):
    return is_a.is_binary(kind) or is_a.is_large_binary(kind) or is_a.is_fixed_size_binary(kind)


def expected_real(scalar):
    real = float(scalar.as_py())
    if not math.isfinite(real):
        return None
    return Decimal(repr(real) if is_a.is_float64(scalar.type) else str(np.float32(real)))


def expected_key(scalar):
    key = expected(scalar)
    return key if isinstance(key, str) else json.dumps(key)


def expected(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        value = None
    elif is_a.is_floating(kind):
        value = expected_real(scalar)
    elif is_a.is_timestamp(kind):
        value = iso(scalar, kind.unit) + ("Z" if kind.tz else "")
    elif is_a.is_time(kind):
        value = iso(scalar, kind.unit).split("T")[1]
    elif is_a.is_map(kind):
        value = {expected_key(pair[0]): expected(pair[1]) for pair in scalar.values}
    elif is_a.is_list(kind) or is_a.is_large_list(kind):
        value = [expected(item) for item in scalar.values]
    elif is_a.is_struct(kind):
        value = {name: expected(item) for name, item in scalar.items()}
    else:
        value = scalar.as_py()
    if isinstance(value, bytes):
        return value.decode()
    return str(value) if isinstance(value, (datetime.date, uuid.UUID)) else value


def expected_column(column):
    """JSON cannot hold any bytes, so a binary column is compared by its digests."""
    if is_binary(column.type):
        return [None if b is None else hashlib.md5(b).hexdigest() for b in column.to_pylist()]
    return [expected(scalar) for scalar in column]


def check(weir, path, *stages, table=None, options=()):
    table = pq.ParquetFile(path).read() if table is None else table
    digests = [f"`{f.name}` = md5(`{f.name}`)" for f in table.schema if is_binary(f.type)]
    words = [*stages, *(["set", ", ".join(digests)] if digests else [])]
    lines = weir(*options, "open", path, *words, "to", "jsonl").stdout.split("\n")[:-1]
    rows = [json.loads(line, parse_float=Decimal) for line in lines]
    assert len(rows) == table.num_rows
    for name, column in zip(table.column_names, table.columns, strict=True):
        assert [row[name] for row in rows] == expected_column(column), name


@pytest.mark.skipif(not SUITE.is_dir(), reason="the files of apache/parquet-testing are not here")
@pytest.mark.parametrize("path", sorted(SUITE.glob("*.parquet")), ids=lambda path: path.stem)
def test_the_files_of_the_reference_suite(weir, path):
    if path.stem != "int96_from_spark":
        check(weir, path)
        return
    # These lie beyond the years that nanoseconds reach, and the last overflows in pyarrow.
    table = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    check(weir, path, "take", 5, table=table.slice(0, 5))
    assert weir("open", path).stdout.endswith("\n+290000-12-30T23:00:00\n")


# Random tables

INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
SCALARS = [
    *INTEGERS,
    *map(pa.type_for_alias, ["bool", "float", "double", "string", "date32", "time64[us]"]),
    *(pa.timestamp(unit, zone) for unit in ("ms", "us", "ns") for zone in (None, "UTC")),
    *(pa.decimal128(*size) for size in ((4, 2), (9, 0), (18, 6), (20, 2), (38, 25))),
]


def random_real(rng, kind):
    if rng.random() < 0.2:
        code = "d" if is_a.is_float64(kind) else "f"
        return struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0]
    return round(rng.uniform(-1, 1) * 10 ** rng.randint(-3, 16), rng.randint(0, 20))


def random_scalar(rng, kind):
    if is_a.is_integer(kind):
        bits = rng.choice([3, kind.bit_width])
        return rng.getrandbits(bits) - is_a.is_signed_integer(kind) * 2 ** (bits - 1)
    if is_a.is_decimal(kind):
        digits = rng.randrange(10 ** rng.randint(1, kind.precision))
        return Decimal(f"{rng.choice('+-')}{digits}e-{kind.scale}")
    if is_a.is_floating(kind):
        return random_real(rng, kind)
    if is_a.is_timestamp(kind):
        return rng.randrange(-(10**9), 4 * 10**9) * 1000 ** "mun".index(kind.unit[0]) * 997
    return {
        "bool": rng.random() < 0.5,
        "string": "".join(rng.choices('ab0é"\n\t ', k=rng.choice([0, 1, 3, 40]))),
        "date32[day]": rng.randrange(-100_000, 100_000),
        "time64[us]": rng.randrange(86400 * 10**6),
    }[str(kind)]


def random_value(rng, kind, nulls):
    if rng.random() < nulls:
        return None
    size = rng.choice([0, 1, 2, 5])
    if is_a.is_map(kind):
        return [(f"k{i}", random_value(rng, kind.item_type, nulls)) for i in range(size)]
    if is_a.is_list(kind):
        return [random_value(rng, kind.value_type, nulls) for _ in range(size)]
    if is_a.is_struct(kind):
        return {field.name: random_value(rng, field.type, nulls) for field in kind}
    return random_scalar(rng, kind)


def random_type(rng, depth):
    if not depth:
        return rng.choice(SCALARS)
    inner, other = random_type(rng, depth - 1), random_type(rng, rng.randrange(depth))
    fields = [("a", other), ('b "', inner)]
    return rng.choice([pa.list_(inner), pa.map_(pa.string(), inner), pa.struct(fields)])


def random_table(seed, rows=700):
    rng = random.Random(seed)
    columns = {"id": range(rows)}
    for i, kind in enumerate([*SCALARS, *(random_type(rng, depth) for depth in (1, 1, 2, 2, 3))]):
        nulls = rng.choice([0, 0, 0.2, 0.9])
        pool = [random_value(rng, kind, nulls) for _ in range(rng.choice([5, rows]))]
        columns[f"c{i}"] = pa.array(rng.choices(pool, k=rows), kind)
    return pa.table(columns)


def check_every_way(weir, path):
    """Whole, and with only some rows left by the time that the other columns are read."""
    table = pq.ParquetFile(path).read()
    check(weir, path, table=table)
    check(weir, path, "where", "id % 37 == 5", table=table.take(list(range(5, len(table), 37))))
    check(weir, path, "where", "id >= 333", "take", 90, table=table.slice(333, 90))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_random_tables_from_pyarrow(weir, codec, version):
    rng = random.Random(codec + version)
    pq.write_table(
        random_table(codec + version),
        "a.parquet",
        compression=codec,
        data_page_version=version,
        row_group_size=rng.choice([250, 1000]),
        data_page_size=rng.choice([1, 300]),
        write_batch_size=rng.choice([7, 64]),
        dictionary_pagesize_limit=rng.choice([200, 100_000]),
        store_decimal_as_integer=rng.random() < 0.5,
        write_page_index=rng.random() < 0.5,
        write_page_checksum=True,
    )
    check_every_way(weir, "a.parquet")


@pytest.mark.parametrize(
    ("encoding", "kinds"),
    [
        ("DELTA_BINARY_PACKED", [*INTEGERS, pa.list_(pa.int64())]),
        ("DELTA_LENGTH_BYTE_ARRAY", [pa.string()]),
        ("DELTA_BYTE_ARRAY", [pa.string(), pa.decimal128(20, 2)]),
        ("BYTE_STREAM_SPLIT", [pa.float32(), pa.float64(), pa.int32(), pa.decimal128(20, 2)]),
        ("RLE", [pa.bool_()]),
    ],
)
def test_each_encoding(weir, encoding, kinds):
    rng = random.Random(encoding)
    for kind in kinds:
        table = pa.table({"v": pa.array([random_value(rng, kind, 0.1) for _ in range(999)], kind)})
        pq.write_table(table, "a.parquet", use_dictionary=False, column_encoding=encoding)
        assert encoding in pq.read_metadata("a.parquet").row_group(0).column(0).encodings
        check(weir, "a.parquet")


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_random_tables_from_duckdb(weir, version):
    pq.write_table(random_table(version), "given.parquet")
    duckdb(f"COPY (FROM 'given.parquet') TO 'a.parquet' (PARQUET_VERSION {version})")
    check_every_way(weir, "a.parquet")


@pytest.mark.parametrize("seed", range(2))
def test_random_tables_from_polars(weir, seed):
    polars = pytest.importorskip("polars")
    polars.from_arrow(random_table(seed)).write_parquet("a.parquet", data_page_size=500)
    check_every_way(weir, "a.parquet")


# Types


def test_how_each_type_is_spelled(weir):
    spellings = {
        "0.1::double + 0.2::double": "0.30000000000000004",
        "0.1::float": "0.1",
        "5e-324::double": "5e-324",
        "'nan'::double": "",
        "'-inf'::double": "-Inf",
        "0.5::decimal(3, 3)": "0.500",
        "[19.90, 12345678901234567890.12]": "[19.90,12345678901234567890.12]",
        "18446744073709551615::ubigint": "18446744073709551615",
        "timestamptz '2024-01-05 23:30:00.25+01'": "2024-01-05T22:30:00.25Z",
        "date '12024-02-29'": "+12024-02-29",
        "time '24:00:00'": "24:00:00",
        "interval '14 months 3 days 1.5 seconds'": "P14M3DT1.5S",
        "'00112233-4455-6677-8899-aabbccddeeff'::uuid": "00112233-4455-6677-8899-aabbccddeeff",
        "encode('São')": "São",
        "map {1: 'a'}": '{"1":"a"}',
    }
    items = ", ".join(f"{sql} c{i}" for i, sql in enumerate(spellings))
    duckdb(f"COPY (SELECT {items}) TO 'a.parquet'")
    row = weir("open", "a.parquet").stdout.split("\n")[1]
    assert row.split("\t") == list(spellings.values())


def test_a_column_has_the_same_numbers_as_a_vector_and_as_values(weir):
    table = random_table("vectors")
    numeric = (is_a.is_integer, is_a.is_floating, is_a.is_decimal)
    pq.write_table(table, "a.parquet", data_page_size=300, write_batch_size=50)
    weir("open", "a.parquet", "save", "a.csv")
    for field in table.schema:
        if any(test(field.type) for test in numeric):
            spell = ["where", f"{field.name} > 1", "sort", f"{field.name}, id", "select", "id"]
            assert weir("open", "a.parquet", *spell).stdout == weir("open", "a.csv", *spell).stdout


# Shortcuts that the engine takes on pages, codes and vectors


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_LENGTH_BYTE_ARRAY"])
def test_a_word_is_found_only_within_one_string(weir, encoding):
    pool = ["te", "a", "", None, "steam", "t", "ea", "tea", "x" * 70 + "te"]
    words = random.Random(1).choices(pool, k=500)
    table = pa.table({"s": words})
    pq.write_table(table, "a.parquet", use_dictionary=not encoding, column_encoding=encoding)
    found = [None if word is None else "tea" in word for word in words]
    check(weir, "a.parquet", "set", 'f = contains(s, "tea")', table=pa.table({"f": found}))
    kept = weir("open", "a.parquet", "where", 'contains(upper(s), "TEA")', "count").stdout
    assert kept == f"{found.count(True)}\n"


def test_a_condition_does_not_fail_on_an_entry_that_no_row_left_has(weir):
    pq.write_table(pa.table({"n": range(99), "s": ["x"] + ["1", "2"] * 49}), "a.parquet")
    assert weir("open", "a.parquet", "where", "n > 0 and s + 1 > 2", "count").stdout == "49\n"
    assert "not a number" in weir("open", "a.parquet", "where", "s + 1 > 2", status=1).stderr


@pytest.mark.parametrize("order", ["", ":desc"])
def test_the_first_rows_of_a_sort_are_those_of_the_whole_sort(weir, order):
    table = random_table("top")
    pq.write_table(table, "a.parquet", row_group_size=100)
    for name in table.column_names[: len(SCALARS) + 1]:
        spell = ["open", "a.parquet", "sort", f"{name}{order}, id:desc", "select", "id"]
        whole = weir(*spell).stdout.split()
        for rows in (3, 150):
            assert weir(*spell, "take", rows).stdout.split() == whole[: rows + 1], name


# Skipping


def spoil(path, offset, length=64):
    with Path(path).open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * length)


def write_sorted(rows=200_000, **options):
    first = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
    table = pa.table(
        {
            "n": range(rows),
            "s": [f"k{i:06}" for i in range(rows)],
            "t": [first + datetime.timedelta(minutes=i) for i in range(rows)],
        }
    )
    pq.write_table(table, "a.parquet", use_dictionary=False, write_page_checksum=True, **options)
    return pq.read_metadata("a.parquet")


def spoil_first_pages(metadata):
    for column in range(metadata.num_columns):
        spoil("a.parquet", metadata.row_group(0).column(column).data_page_offset + 1000)


@pytest.mark.parametrize(
    "options",
    [{"row_group_size": 50_000}, {"data_page_size": 9000}, {"write_page_index": True}],
    ids=["groups", "page headers", "page index"],
)
@pytest.mark.parametrize(
    "condition",
    [
        "n >= 199998",
        "n >= 200000 - 2",
        's >= "k199998"',
        't > "2024-05-18 21:17"',
        't > time("2024-05-18 22:17") - 1h',
    ],
)
def test_what_statistics_rule_out_is_not_read(weir, condition, options):
    spoil_first_pages(write_sorted(**options))
    assert weir("open", "a.parquet", "where", condition, "count").stdout == "2\n"
    assert "checksum" in weir("open", "a.parquet", "where", "n < 5", status=1).stderr


@pytest.mark.parametrize("key", ["n", "t"])
@pytest.mark.parametrize("condition", ["", "| where n != 5"])
def test_a_top_k_starts_with_the_best_row_groups(weir, key, condition):
    spoil_first_pages(write_sorted(row_group_size=50_000))
    spell = f"open a.parquet {condition} | sort {key}:desc | take 2 | select s"
    assert weir("--threads", 1, "-c", spell).stdout == "s\nk199999\nk199998\n"


def test_a_top_k_skips_no_row_on_which_its_filter_fails(weir):
    table = pa.table({"n": range(100), "s": ["x"] + ["1"] * 99})
    pq.write_table(table, "a.parquet", row_group_size=10)
    spell = "open a.parquet | where s > 0 | sort n:desc | take 2"
    assert "not a number" in weir("--threads", 1, "-c", spell, status=1).stderr


@pytest.mark.parametrize("threads", [1, 3])
def test_ties_of_a_top_k_keep_the_order_of_the_input(weir, threads):
    rng = random.Random(threads)
    keys = [rng.choice([None, *range(4 + row // 200)]) for row in range(900)]
    for name, rows in ("a", range(500)), ("b", range(500, 900)):
        table = pa.table({"row": rows, "key": [keys[row] for row in rows]})
        pq.write_table(table, f"{name}.parquet", row_group_size=7)
    whole = sorted(range(900), key=lambda row: 1 if keys[row] is None else -keys[row])
    for rows in 1, 5, 90, 900:
        spell = f"open *.parquet | sort key:desc | take {rows} | select row"
        found = weir("--threads", threads, "-c", spell).stdout.split()[1:]
        assert found == [str(row) for row in whole[:rows]]


@pytest.mark.parametrize(
    ("condition", "rows", "checked"),
    [("x > 1 and n < 9", "2 4", False), ('s == "b"', "2", False), ("s > 1", None, True)],
)
def test_only_a_condition_that_can_fail_is_checked_after_a_join(weir, condition, rows, checked):
    table = {"n": [1, 2, 3, 4], "x": [math.nan, math.inf, None, 1.5], "s": ["a", "b", "c", None]}
    pq.write_table(pa.table(table), "a.parquet")
    spell = f"i[1] i[2] i[3] i[4] | select n = A | join n a.parquet | where {condition} | select n"
    assert ("check" in weir("-c", f".explain {spell}").stdout) == checked
    result = weir("-c", spell, status=int(checked))
    assert checked or result.stdout.split()[1:] == rows.split()


def test_only_the_columns_and_rows_that_are_used_are_read(weir):
    spoil("a.parquet", write_sorted().row_group(0).column(1).data_page_offset + 1000)
    assert weir("open", "a.parquet", "count").stdout == "200000\n"
    assert weir("open", "a.parquet", "reduce", "max(n)").stdout == "max_n\n199999\n"
    found = weir("open", "a.parquet", "where", "n * 2 == 300000", "select", "s").stdout
    assert found == "s\nk150000\n"


@pytest.mark.parametrize(
    "condition",
    ["s > 9", "s == 7", 's > "9"', "s == nil", "x != 1", "x == nil", "u > 5", "f == 0.1", "d < -1"],
)
def test_skipping_loses_no_row(weir, condition):
    table = {
        "s": ["10", "100", "7.0", "8", None, None],
        "x": [1.0, math.nan, 1.0, 1.0, None, 1.0],
        "u": pa.array([1, 2**32 - 1, 2, 3, 2**31, 4], pa.uint32()),
        "f": pa.array([0.1, 0.1, 0.05, 0.1, 0.2, 0.3], pa.float32()),
        "d": [Decimal(text) for text in ("-1.5", "2.0", "0.0", "1.0", "-300.0", "-1.0")],
    }
    pq.write_table(pa.table(table), "a.parquet", row_group_size=2)
    spell = ["open", "a.parquet", "where", condition]
    assert weir(*spell).stdout == weir(*spell, env={**os.environ, "WEIR_RULES": "off"}).stdout


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ('t > "2024-01-01"', [1]),
        ('t < "2024-01-01"', [2]),
        ('t == "2024-01-01T01:00:00.000000001+01:00"', [1]),
        ('t != "2024-01-01"', [1, 2, 5]),
        ('day == "1970-01-03"', [2, 3]),
        ('day >= "1970-01-02 00:00:00.5"', [2, 3]),
        ("day == nil", [4, 5]),
    ],
)
def test_times_compare_to_the_nanosecond(weir, condition, rows):
    times = [*(1704067200 * 10**9 + n for n in (0, 1, -1, 0, 0)), None]
    table = {
        "n": range(6),
        "t": pa.array(times, pa.timestamp("ns")),
        "day": pa.array([0, 1, 2, 2, None, None], pa.date32()),
    }
    pq.write_table(pa.table(table), "a.parquet", row_group_size=2)
    check(weir, "a.parquet", "where", condition, table=pa.table({"n": rows}))


def test_threads_share_a_large_row_group(weir):
    rows = 400_000
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * 2, np.arange(rows * 2))
    pq.write_table(pa.table({"n": range(rows), "l": lists}), "a.parquet")
    sums = weir("--threads", 4, "open", "a.parquet", "reduce", "a = sum(n), b = sum(l[1])").stdout
    assert sums == f"a\tb\n{rows * (rows - 1) // 2}\t{rows * rows}\n"
    printed = weir("--threads", 4, "open", "a.parquet", "select", "n").stdout
    assert printed.split()[1:] == [str(n) for n in range(rows)]


# Files


@pytest.mark.parametrize("stages", ["where n % 50 == 0", "where n % 50 == 0 | take 7000"])
def test_a_worker_takes_the_splits_of_a_large_page_together(weir, stages):
    columns = ", ".join(f"range + {i} c{i}" for i in range(12))
    duckdb(f"COPY (SELECT range n, {columns} FROM range(500000)) TO 'a.parquet'")
    lines = weir("--threads", 3, "-c", f"open a.parquet | {stages}").stdout.splitlines()[1:]
    numbers = range(0, 350_000 if "take" in stages else 500_000, 50)
    assert [line.split()[::12] for line in lines] == [[str(n), str(n + 11)] for n in numbers]


def test_previews_and_completion_know_the_columns(prompt):
    pq.write_table(pa.table({"harbour": ["Bergen"], "tonnes": [7]}), "a.parquet")
    prompt.type("open a.parquet | select harb\t")
    prompt.wait_for("select harbour")
    prompt.wait_for("Bergen")


def test_files_line_up_by_name_with_one_another_and_with_text(weir):
    Path("d").mkdir()
    pq.write_table(pa.table({"a": [1], "b": ["x"]}), "d/1.parquet")
    pq.write_table(pa.table({"c": [0.5], "a": [2]}), "d/2")
    pq.write_table(pa.table({"a": pa.array([], pa.int8())}), "d/3.parquet")
    Path("d/4.csv").write_text("a\n3\n")
    rows = "a,b,c,f\n1,x,,d/1.parquet\n2,,0.5,d/2\n3,,,d/4.csv\n"
    assert weir("open", "d", "--source", "f", "to", "csv").stdout == rows
    assert weir("open", "d/[12]*", "where", "c == nil", "select", "a").stdout == "a\n1\n"


def test_pipes_and_compressed_files(weir):
    pq.write_table(pa.table({"a": [1, 2]}), "a.parquet")
    data = Path("a.parquet").read_bytes()
    Path("b.parquet.gz").write_bytes(gzip.compress(data))
    assert weir("from", "parquet", input=data, text=False).stdout == b"a\n1\n2\n"
    assert weir("open", "/dev/stdin", input=data, text=False).stdout == b"a\n1\n2\n"
    assert weir("b.parquet.gz", "take", 1).stdout == "a\n1\n"


def test_a_name_follows_its_file(weir):
    pq.write_table(pa.table({"a": [1, 2]}), "a.parquet")
    weir("-c", "total = open a.parquet | reduce sum(a)")
    pq.write_table(pa.table({"a": [1, 2, 3]}), "a.parquet")
    assert weir("-c", "total").stdout == "sum_a\n6\n"


# Bad input


def small_file(**options):
    pq.write_table(pa.table({"v": [5, 6, 7]}), "a.parquet", compression="none", **options)
    return Path("a.parquet").read_bytes()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda data: data[:-9], "is cut off"),
        (lambda data: b"v\n1\n" + data[4:-4], "is not a Parquet file"),
        (lambda data: data[:-4] + b"PARE", "is encrypted"),
        (lambda data: data[:-8] + b"\xff\xff\xff\x7fPAR1", "footer cannot be read"),
        (lambda data: data[:4] + b"\xff" * 8 + data[12:], "broken header"),
        # The first holds the number of values and the encoding of a data page.
        (lambda data: data.replace(b"\x2c\x15\x06\x15\x00", b"\x2c\x15\x06\x15\x14"), "(ALP)"),
        (lambda data: data.replace(b"\x2c\x15\x06\x15\x00", b"\x2c\x15\x08\x15\x00"), "too many"),
    ],
)
def test_a_bad_file_is_named(weir, change, said):
    Path("b.parquet").write_bytes(change(small_file(use_dictionary=False)))
    error = weir("open", "b.parquet", status=1).stderr
    assert "b.parquet" in error
    assert said in error


def test_a_footer_cannot_ask_for_memory_that_it_does_not_fill(weir):
    footer = b"\x15\x02\x19\xfc\xff\xff\xff\xff\x07"  # a schema of 2^31 - 1 elements
    Path("a.parquet").write_bytes(b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1")
    assert "footer cannot be read" in weir("open", "a.parquet", status=1).stderr

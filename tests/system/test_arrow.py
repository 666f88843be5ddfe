"""Reading Arrow IPC: every layout gives the values that its plain one does, and damage is named."""

import gzip
import random
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from test_parquet_read import check, random_table

pytestmark = pytest.mark.conda

pa = pytest.importorskip("pyarrow")


def ipc(table, *, stream=False, rows=None, **options):
    sink = pa.BufferOutputStream()
    start = pa.ipc.new_stream if stream else pa.ipc.new_file
    with start(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_random_tables(weir, compression, stream):
    table = random_table(f"{compression}{stream}", 300)
    Path("data").write_bytes(ipc(table, stream=stream, rows=250, compression=compression))
    check(weir, "data", table=table)
    check(weir, "data", "where", "id >= 233", "take", 30, table=table.slice(233, 30))


WORDS = ["", None, "short", "longer than twelve bytes", "é" * 40]
LISTS = [[1, None], None, [3, 4]]
DECIMALS = [Decimal("-1.50"), None, Decimal("0.25")]
LAYOUTS = [
    *((pa.string(), kind, WORDS) for kind in (pa.large_string(), pa.string_view())),
    *((pa.string(), kind, WORDS) for kind in (pa.binary_view(), pa.large_binary())),
    *((pa.string(), pa.dictionary(index, pa.string()), WORDS) for index in ("int8", "uint64")),
    *(
        (pa.list_(pa.int8()), kind(pa.int8()), LISTS)
        for kind in (
            pa.large_list,
            pa.list_view,
            pa.large_list_view,
            lambda item: pa.list_(item, 2),
        )
    ),
    *(
        (pa.decimal128(5, 2), kind(5, 2), DECIMALS)
        for kind in (pa.decimal32, pa.decimal64, pa.decimal256)
    ),
    (pa.list_(pa.string()), pa.list_(pa.dictionary("int32", pa.string())), [WORDS, None, []]),
]


@pytest.mark.parametrize(("plain", "kind", "values"), LAYOUTS, ids=str)
def test_other_layouts(weir, plain, kind, values):
    Path("a.arrow").write_bytes(ipc(pa.table({"v": pa.array(values * 9000, kind)})))
    Path("b.arrow").write_bytes(ipc(pa.table({"v": pa.array(values, plain)})))
    check(weir, "b.arrow", table=pa.table({"v": pa.array(values, plain)}))
    rows = [weir("open", path, "to", "jsonl").stdout for path in ("a.arrow", "b.arrow")]
    assert rows[0] == rows[1] * 9000


def test_types_that_parquet_lacks(weir):
    kinds = {"d": pa.date64(), "s": pa.timestamp("s", "Asia/Tokyo"), "t": pa.time32("s")}
    columns = {"d": [86_400_000], "s": [1], "t": [61], "span": [1500], "none": [None]}
    schema = pa.schema({**kinds, "span": pa.duration("ms"), "none": pa.null()})
    Path("a.arrow").write_bytes(ipc(pa.table(columns, schema)))
    weir("open", "a.arrow", "save", "b.parquet")
    for path in ("a.arrow", "b.parquet"):
        rows = weir("open", path, "to", "csv", "--no-header").stdout
        assert rows == "1970-01-02,1970-01-01T00:00:01Z,00:01:01,1.500,\n"


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_may_replace_or_extend_a_dictionary(weir, deltas):
    chunks = [pa.array(words).dictionary_encode() for words in (["a"], ["a", "b"], ["c", None])]
    table = pa.table({"k": pa.chunked_array(chunks)})
    data = ipc(table, stream=True, emit_dictionary_deltas=deltas)
    assert weir("from", "arrow", input=data, text=False).stdout == b"k\na\na\nb\nc\n\n"


def test_files_streams_and_text_line_up_by_name(weir):
    Path("a.arrow").write_bytes(ipc(pa.table({"x": [1], "y": ["a"]})))
    Path("b.arrow").write_bytes(ipc(pa.table({"y": ["b"]}), stream=True))
    Path("c.arrow.gz").write_bytes(gzip.compress(ipc(pa.table({"x": [3]}))))
    Path("d.csv").write_text("y,x\nd,4\n")
    rows = weir("open", "a.arrow", "b.arrow", "c.arrow.gz", "d.csv", "--source", "f", "to", "csv")
    assert rows.stdout == "x,y,f\n1,a,a.arrow\n,b,b.arrow\n3,,c.arrow.gz\n4,d,d.csv\n"


def test_a_pipe_may_hold_a_file_or_several_streams(weir):
    table = pa.table({"x": [1]})
    stream = ipc(table, stream=True)
    assert weir("from", "arrow", input=ipc(table), text=False).stdout == b"x\n1\n"
    assert weir("from", "arrow", input=stream * 2, text=False).stdout == b"x\n1\n1\n"
    mixed = stream + ipc(pa.table({"y": [1]}), stream=True)
    assert b"another schema" in weir("from", "arrow", input=mixed, text=False, status=1).stderr


def test_rows_come_before_the_stream_ends():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["weir", "from", "arrow", "take", "1"], **pipes) as process:
        process.stdin.write(ipc(pa.table({"x": [7, 8]}), stream=True)[:-8])
        process.stdin.flush()
        assert process.wait(60) == 0
        assert process.stdout.read() == b"x\n7\n"


def test_to_arrow_gives_a_stream(weir):
    data = weir("rows", '{"a":1,"b":["x"]}', "to", "arrow", text=False).stdout
    assert pa.ipc.open_stream(data).read_all().to_pylist() == [{"a": 1, "b": ["x"]}]


def test_a_union_is_refused_only_where_it_is_used(weir):
    tags, offsets = pa.array([0], pa.int8()), pa.array([0], pa.int32())
    union = pa.UnionArray.from_dense(tags, offsets, [pa.array([1])])
    Path("a.arrow").write_bytes(ipc(pa.table({"u": union, "x": [2]})))
    assert "a.arrow: column u is a union" in weir("open", "a.arrow", status=1).stderr
    assert weir("open", "a.arrow", "drop", "u").stdout == "x\n2\n"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("compression", [None, "zstd"])
def test_damage_is_an_error_that_names_the_file(weir, stream, compression):
    data = ipc(random_table("damage", 5), stream=stream, compression=compression)
    rng = random.Random(1)
    for length in (3, 20, len(data) // 2 + 1, len(data) - 9):
        Path("a.arrow").write_bytes(data[:length])
        assert "a.arrow" in weir("open", "a.arrow", status=1).stderr
    for _ in range(40):
        damaged = bytearray(data)
        for _ in range(3):
            damaged[rng.randrange(len(data))] = rng.choice([0, 1, 127, 255])
        Path("a.arrow").write_bytes(damaged)
        done = subprocess.run(["weir", "open", "a.arrow"], capture_output=True, check=False)
        assert done.returncode == 0 or (done.returncode == 1 and b"a.arrow" in done.stderr)

"""The Python package and its magic, against real pandas, Polars, pyarrow and IPython."""

import enum
import html
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
import uuid
import warnings
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from conftest import ROOT

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

PACKAGE = ROOT / "share" / "python"
sys.path.insert(0, str(PACKAGE))

import weir as wr  # noqa: E402

pytestmark = [pytest.mark.conda, pytest.mark.filterwarnings("error::weir.Note")]

OSLO = ZoneInfo("Europe/Oslo")


@pytest.fixture(autouse=True)
def sales(folder, monkeypatch):
    shutil.copy(ROOT / "share" / "examples" / "sales.csv", folder)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE))


def every_type():
    noon = datetime(2024, 7, 1, 12, 0, 0, 5, OSLO)
    sizes = pa.array(["small", "unused", "large"])
    columns = {
        "id": pa.array([2**62 + 1, None, -1]),
        "byte": pa.array([255, 0, None], pa.uint8()),
        "real": pa.array([0.1, None, float("inf")]),
        "single": pa.array([0.5, None, 2], pa.float32()),
        "flag": pa.array([True, None, False]),
        "text": pa.array(["007", "", None]),
        "bytes": pa.array([b"\xff\0", None, b""]),
        "day": pa.array([date(1969, 12, 31), None, date(2024, 2, 29)]),
        "clock": pa.array([time_of_day(1, 2, 3, 4), None, time_of_day()]),
        "local": pa.array([datetime(1960, 1, 1, 0, 0, 1, 5), None, datetime(2024, 1, 1)]),
        "zoned": pa.array([noon, None, noon], pa.timestamp("ns", "Europe/Oslo")),
        "offset": pa.array([noon, noon, None], pa.timestamp("us", "+05:30")),
        "span": pa.array([timedelta(-3, 5), None, timedelta(9999)], pa.duration("ns")),
        "seconds": pa.array([timedelta(-3, 5), None, timedelta(1)], pa.duration("s")),
        "price": pa.array([Decimal("-1.50"), None, Decimal("0.05")], pa.decimal128(9, 2)),
        "wide": pa.array([Decimal("9" * 30 + ".1"), None, Decimal(-1)], pa.decimal128(38, 1)),
        "size": pa.DictionaryArray.from_arrays(
            pa.array([2, None, 0], pa.int8()), sizes, ordered=True
        ),
        "tag": pa.array(["1", "NA", None]).dictionary_encode(),
        "items": pa.array([[1, None], None, []]),
        "user": pa.array([{"name": "a", "days": [date(2024, 1, 2)]}, None, {"name": None}]),
        "nothing": pa.nulls(3),
    }
    return pa.table(columns)


@pytest.mark.parametrize("rows", [3, 0])
def test_arrow_comes_back_as_it_went(rows):
    table = every_type().slice(0, rows)
    assert wr.run("data", data=table).to_arrow().equals(table)


@pytest.mark.parametrize(
    "cell",
    [
        "data | sort real | sort place",
        "kept = data\nkept",
        "data | tail 3",
        "data | sample 3 | sort place",
        "data | assert place > 0",
        "data | set place = rank(place)",
    ],
)
def test_types_pass_through_verbs_and_names(cell):
    table = every_type().append_column("place", pa.array([1, 2, 3]))
    assert wr.run(cell, data=table).to_arrow().equals(table)


@pytest.mark.parametrize("extension", ["arrow", "feather"])
def test_files_keep_zones_and_categories(extension):
    wr.run(f"data | save rows.{extension}", data=every_type())
    assert pa.ipc.open_file(f"rows.{extension}").read_all().equals(every_type())
    assert wr.run(f"open rows.{extension}").to_arrow().equals(every_type())


def test_parquet_keeps_zones_and_categories():
    table = every_type()
    wr.run("data | save rows.parquet", data=table)
    for back in (pq.read_table("rows.parquet"), wr.run("open rows.parquet").to_arrow()):
        assert back["zoned"].equals(table["zoned"])
        assert back["offset"].to_pylist() == table["offset"].to_pylist()
        assert back["size"].equals(table["size"])
        assert back["size"].to_pylist() == table["size"].to_pylist()
        assert back["seconds"].to_pylist() == [-259195, None, 86400]
    by_polars = pl.read_parquet("rows.parquet", columns=["zoned", "tag", "span"])
    assert by_polars.dtypes == [pl.Datetime("ns", "Europe/Oslo"), pl.Categorical, pl.Decimal(19, 9)]


def test_categories_of_several_sources_are_united():
    one, other = (pd.DataFrame({"k": pd.Categorical([k], ordered=True)}) for k in "ab")
    both = wr.run("one other", one=one, other=other).to_pandas().k
    assert (list(both), list(both.cat.categories), both.cat.ordered) == (
        ["a", "b"],
        ["a", "b"],
        False,
    )


@pytest.mark.parametrize("rows", [3, 0])
def test_pandas_comes_back_as_it_went(rows):
    frame = pd.DataFrame(
        {
            "real": [0.5, float("nan"), 2],
            "text": ["007", None, ""],
            "zoned": pd.to_datetime(["2024-03-31 01:30", None, "2024-10-27 05:00"]).tz_localize(
                OSLO
            ),
            "span": pd.to_timedelta([1, None, -3], unit="s"),
            "size": pd.Categorical(["l", None, "s"], ["s", "m", "l"], ordered=True),
        }
    ).head(rows)
    pd.testing.assert_frame_equal(wr.run("df", df=frame).to_pandas(), frame)


def test_pandas_keeps_integers_beside_nulls_and_a_named_index():
    frame = pd.DataFrame(
        {"big": pd.array([2**62 + 1, None]), "flag": pd.array([True, None]), "d": date(2024, 1, 2)},
        index=pd.Index(["a", "b"], name="key"),
    )
    pd.testing.assert_frame_equal(wr.run("df", df=frame).to_pandas(), frame.reset_index())
    assert wr.run("df", df=frame.reset_index().iloc[[1, 0, 1]]).columns == ["key", *frame]


def test_an_index_that_holds_data_needs_no_name():
    daily = pd.DataFrame({"n": [4]}, index=pd.to_datetime(["2024-01-02"]))
    assert list(wr.run("df", df=daily)) == [{"index": datetime(2024, 1, 2), "n": 4}]
    assert list(wr.run("df", df=pd.Series({"a": 1}))) == [{"index": "a", "value": 1}]


def test_periods_and_levels_of_names_keep_their_meaning():
    frame = pd.DataFrame({"month": pd.period_range("2024-03", periods=1, freq="M"), "n": 4})
    sums = frame.groupby("month").agg(["sum"])
    assert list(wr.run("df", df=sums)) == [{"month": datetime(2024, 3, 1), "n_sum": 4}]
    assert wr.run("df | select month", df=frame).item() == datetime(2024, 3, 1)
    assert frame.month.dtype == "period[M]"


def test_an_error_in_an_input_gives_its_name():
    hundreds = pa.table({"a": pa.array([Decimal("1E+2")], pa.decimal128(5, -2))})
    with pytest.raises(wr.Error, match=r"^hundreds: column a"):
        wr.run("hundreds", hundreds=hundreds)
    with pytest.raises(ValueError, match="essay is too long"):
        wr.run("len(essay)", essay="x" * 200_000)


def test_values_of_other_classes():
    town = enum.Enum("Town", {"CAPITAL": "Oslo"}, type=str).CAPITAL
    assert wr.run("n1 | select v = town", town=town).item() == "Oslo"
    assert wr.run("n1 | select v = 2 * part", part=Fraction(1, 4)).item() == 0.5
    assert wr.run("n9 | where a < limit | count", limit=float("inf")).item() == 9
    assert wr.run("df | where z == str(code)", df={"z": ["007", "7"]}, code="007").item() == "007"


@pytest.mark.parametrize("rows", [3, 0])
def test_polars_comes_back_as_it_went(rows):
    frame = pl.from_arrow(every_type().drop_columns(["offset", "size"]))
    frame = frame.with_columns(size=pl.Series(["l", None, "s"], dtype=pl.Enum(["s", "m", "l"])))
    back = wr.run("df", df=frame.head(rows)).to_polars()
    assert back.schema == frame.schema
    assert back.equals(frame.head(rows))


def test_rows_are_typed_as_pyarrow_would_type_them():
    table = every_type()
    table = table.append_column("uuid", pa.array([uuid.UUID(int=7).bytes] * 3, pa.uuid()))
    rows = list(wr.run("data", data=table))
    assert rows == table.to_pylist()
    assert (rows[0]["zoned"].tzinfo, str(rows[0]["price"])) == (OSLO, "-1.50")
    maps = pa.table({"m": pa.array([[(1, "a")], None], pa.map_(pa.int8(), pa.string()))})
    assert list(wr.run("maps", maps=maps)) == [{"m": {1: "a"}}, {"m": None}]


def test_many_batches_are_mapped_and_outlive_their_result():
    result = wr.run("n300000")
    assert (len(result), sum(row["A"] for row in result)) == (300_000, 45_000_150_000)
    frame = result.to_pandas()
    del result
    frame.loc[0, "A"] = 0
    assert frame.A.sum() == 45_000_149_999


@pytest.mark.parametrize("last", ["7", "NA", "0.5", "007", "2024-01-02"])
@pytest.mark.parametrize("first", ["1", ""])
def test_a_late_value_settles_its_column_as_it_does_for_save(weir, first, last):
    Path("late.csv").write_text("k,v\n" + f"row,{first}\n" * 300_000 + f"row,{last}\n")
    weir("late.csv", "save", "late.arrow")
    result = wr.run('n1\nopen late.csv | where k == "row"')
    assert result.to_arrow().equals(pa.ipc.open_file("late.arrow").read_all())
    assert len(result.displays) == 2


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True)


def test_no_package_is_imported_that_is_not_needed():
    python(
        "import sys, weir; assert list(weir.run('n1')) == [{'A': 1}]\n"
        "assert not {'pandas', 'polars', 'pyarrow', 'numpy', 'IPython'} & set(sys.modules)\n"
        "sys.modules['pyarrow'] = None; import polars\n"
        "assert weir.run('df', df=polars.DataFrame({'a': [1]})).to_polars().item() == 1"
    )


def test_each_kind_of_cell():
    Path("r.jsonl").write_text('{"a":1,"b":[1]}\n{"c":{"d":"x"},"a":2,"b":{}}\n')
    assert wr.run("1 + 2").item() == 3
    assert wr.run("n2\nopen sales.csv\n| count\ndef few = take 2").item() == 2000
    assert list(wr.run("i[a 1] i[b]")) == [{"A": "a", "B": 1}, {"A": "b", "B": None}]
    assert list(wr.run("open r.jsonl")) == [
        {"a": 1, "b": [1], "c": None},
        {"a": 2, "b": {}, "c": {"d": "x"}},
    ]
    assert "saved 2,000 rows" in str(wr.run("open sales.csv | save copy.csv"))
    assert "Sort the rows" in str(wr.run(".help sort"))
    assert [row["name"] for row in wr.run(".streams")] == ["few"]
    assert wr.run("open sales.csv | where qty < 0").to_pandas().shape == (0, 6)
    for cell in ("", "# nothing", "let cap = 3"):
        nothing = wr.run(cell)
        assert (list(nothing), str(nothing), nothing.to_pandas().shape) == ([], "", (0, 0))
    plot = wr.run("open sales.csv | freq city | plot bar city,count")
    assert "Oslo" in plot._repr_mimebundle_()["image/svg+xml"]
    assert pickle.loads(pickle.dumps(wr.run("n2 r+1"))).item() == 2


def test_a_frame_is_for_one_run_and_what_is_made_from_it_stays(weir):
    weir("-c", "df = n5\ntotal = df | count")
    frame = {"a": [1, 2, 3]}
    assert wr.run("big = df | where a > 1\nbig | join a df | count", df=frame).item() == 2
    assert (weir("big").stdout, wr.run("df | count").item()) == ("a\n2\n3\n", 5)
    assert {row["name"]: row["state"] for row in wr.run(".streams")}["big"] == "snapshot"
    assert wr.run("total", df=frame).item() == 5
    assert wr.run("df = df | take 1\ndf | count", df=frame).item() == 1
    assert wr.run("df | reduce sum(b)", df=[{"a": 1}, {"b": 2}]).item() == 2
    assert wr.run("earlier | count", earlier=wr.run("n4")).item() == 4


def test_values_are_data():
    import numpy

    for value in ['" | e[touch ran] #', "a\nb=c", "007", 7, 0.25, True, date(2024, 1, 2)]:
        assert wr.run("n1 | select v = given", given=value).item() == value
    for value in (None, float("nan"), pd.NA, pd.NaT):
        assert wr.run("n1 | select v = given", given=value).item() is None
    noon = datetime(2024, 1, 2, 12, tzinfo=UTC)
    assert wr.run("n1 | select v = at + by", at=noon, by=timedelta(1)).item() == noon + timedelta(1)
    assert wr.run("n9 | take most | count", most=numpy.int64(4)).item() == 4
    assert not Path("ran").exists()
    with pytest.raises(TypeError, match="things is a set"):
        wr.run("things", things={1})
    with pytest.raises(wr.Error, match="sort is a verb"):
        wr.run("n1", sort={"a": [1]})


def test_a_failure_has_its_caret():
    with pytest.raises(wr.Error) as caught:
        wr.run("n1\nopen sales.csv | where qyt > 1")
    error = caught.value
    assert (error.status, error.line_number) == (2, 2)
    assert f"\n  open sales.csv | where qyt > 1\n  {' ' * 23}^^^\n" in str(error)
    assert "qty" in error.hint
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    with pytest.raises(wr.Error, match="signal"):
        wr.run("e'kill -KILL $PPID'")


def test_notes_are_warnings_at_the_call():
    Path("a.csv").write_text("a\n1\n")
    wr.run("kept = open a.csv")
    Path("a.csv").write_text("a\n22\n")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert wr.run("kept e'echo aside >&2; cat'").to_arrow().num_rows
    assert [(w.category, w.filename) for w in caught] == [(wr.Note, __file__)] * 2
    assert "recomputing kept" in str(caught[0].message)
    assert "aside" in str(caught[1].message)


def test_a_table_is_shown_escaped():
    shown = wr.run("df", df={"<b>": ["<script>"] * 1000})._repr_mimebundle_()
    assert "<script>" in html.unescape(shown["text/html"])
    assert "<script>" not in shown["text/html"] and "<b>" not in shown["text/html"]
    assert "the first 20 of 1,000 rows" in shown["text/plain"]


def test_ctrl_c_stops_the_work_and_leaves_no_child():
    cell = "e'echo $$ $PPID >pids.new; mv pids.new pids; exec sleep 600'"
    code = f"import weir\ntry: weir.run({cell!r})\nexcept KeyboardInterrupt: exit(7)"
    with subprocess.Popen([sys.executable, "-c", code]) as caller:
        while not Path("pids").exists() and caller.poll() is None:
            time.sleep(0.01)
        caller.send_signal(signal.SIGINT)
        assert caller.wait(60) == 7
    for pid in Path("pids").read_text().split():
        assert not os.path.exists(f"/proc/{pid}")


def execute(notebook, **options):
    from nbclient import NotebookClient

    NotebookClient(notebook, kernel_name="python3", **options).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def test_the_magic():
    from nbformat.v4 import new_code_cell, new_notebook

    cells = [
        "%load_ext weir\nimport pandas\ntown = '$x {x} \" |'; df = pandas.DataFrame({'k': [town, 'b']})",
        "%%weir found --let town --let df --let 'most=1 + 1'\ndf | where k == town | take most",
        "print(found.item() == town)",
        "%%weir\nn2\nopen sales.csv | freq city | plot bar city,count\nopen sales.csv | sort qyt",
    ]
    notebook = new_notebook(cells=[new_code_cell(cell) for cell in cells])
    loaded, [table], [printed], [lines, plot, error] = execute(notebook, allow_errors=True)
    assert (loaded, printed.text) == ([], "True\n")
    assert "<table" in table.data["text/html"] and "2 rows" in lines.data["text/plain"]
    assert "<svg" in plot.data["image/svg+xml"]
    assert error.traceback[2].strip() == "^^^"


def test_the_example_notebook_runs():
    import nbformat

    outputs = execute(nbformat.read(ROOT / "share" / "examples" / "python.ipynb", 4))
    assert any("image/svg+xml" in output.get("data", {}) for cell in outputs for output in cell)

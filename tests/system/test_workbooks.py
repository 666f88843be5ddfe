"""Workbooks are read as a CSV of them would be, and ours are read back by openpyxl."""

import datetime as dt
import json
import random
import resource
import subprocess
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest

openpyxl = pytest.importorskip("openpyxl")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def book(path="a.xlsx", **sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    made.save(path)
    return made


def relationships(*links):
    tags = (
        f'<Relationship Id="{kind}" Type="{TYPES}/{kind}" Target="{to}"/>' for kind, to in links
    )
    return f"<Relationships>{''.join(tags)}</Relationships>"


def raw(rows, strings="", head="", main="", prefix="", tail=""):
    """A workbook whose parts have unusual names, as some writers give them."""
    sheet = f"<worksheet>{head}<sheetData>{rows}</sheetData>{tail}</worksheet>"
    strings = f"<sst>{strings}</sst>"
    if prefix:
        sheet, strings = (
            part.replace("<", f"<{prefix}").replace(f"<{prefix}/", f"</{prefix}")
            for part in (sheet, strings)
        )
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("_rels/.rels", relationships(("officeDocument", "/x/book.xml")))
        package.writestr(
            "x/book.xml",
            f'<workbook><sheets><sheet name="S" r:id="worksheet"/></sheets>{main}</workbook>',
        )
        package.writestr(
            "x/_rels/book.xml.rels",
            relationships(("worksheet", "../sheet.xml"), ("sharedStrings", "strings.xml")),
        )
        package.writestr("sheet.xml", sheet)
        package.writestr("x/Strings.xml", strings)


def inline(*texts):
    cells = (f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)
    return f"<row>{''.join(cells)}</row>"


def table(weir, *words):
    return weir("open", "a.xlsx", *words, "to", "csv").stdout.splitlines()


def cells(path="b.xlsx"):
    return [list(row) for row in openpyxl.load_workbook(path).active.values]


def test_sheets_go_by_name_and_by_the_order_of_tabs(weir):
    made = book(Notes=[["x"], [0]], Later=[["n"], [2]], First=[["n"], [1]])
    made.move_sheet("First", -1)
    made["Notes"].sheet_state = "hidden"
    made.active = 1
    made.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.BarChart())
    made.save("a.xlsx")
    done = weir("open", "a.xlsx")
    assert done.stdout == "n\n1\n"
    assert "--sheet chooses another: Later" in done.stderr
    assert table(weir, "--sheet", "later") == table(weir, "--sheet", "3") == ["n", "2"]
    assert table(weir, "--sheet", "Notes") == ["x", "0"]
    assert "Notes (hidden), First, Later" in weir("open", "a.xlsx", "--sheet", "4", status=2).stderr
    assert weir("xlsx://a.xlsx", "<").stdout == "x\n0\nn\n1\nn\n2\n"
    assert "no such sheet" in weir("xlsxsheet://a.xlsx:4", status=1).stderr


@pytest.mark.parametrize("from_1904", [False, True])
def test_dates_and_times_in_both_systems(weir, from_1904):
    made = book(S=[["day", "at", "clock", "span", "ok"]])
    if from_1904:
        made.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    at = dt.datetime(2024, 1, 25, 15, 4, 0, 250000)
    made["S"].append([dt.date(2024, 2, 29), at, dt.time(9, 30), dt.timedelta(hours=36), True])
    made["S"].append([dt.date(1904, 1, 2), dt.datetime(2024, 3, 1), dt.time(), None, False])
    made.save("a.xlsx")
    assert table(weir)[1:] == [
        "2024-02-29,2024-01-25T15:04:00.25,09:30:00,36:00:00,true",
        "1904-01-02,2024-03-01T00:00:00,00:00:00,,false",
    ]


def test_a_number_format_tells_a_date_from_a_number(weir):
    formats = {
        "mm-dd-yy": "2024-01-25",
        "[$-409]mmmm": "2024-01-25",
        "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy": "2024-01-25",
        'yyyy"年"m"月"': "2024-01-25",
        "DD.MM.YYYY HH:MM:SS.000": "2024-01-25T00:00:00",
        "[hh]:mm": "1087584:00:00",
        '0" days"': "45316",
        "0.0\\ \\m": "45316",
        "[Red]#,##0_);[Magenta](0)": "45316",
        "[$USD] #,##0.00": "45316",
        "0.00E+00": "45316",
        "0%": "45316",
        "General": "45316",
    }
    made = book(S=[["n", "v"], *([n, 45316] for n in range(len(formats)))])
    for row, code in enumerate(formats, 2):
        made["S"].cell(row, 2).number_format = code
    made.save("a.xlsx")
    assert table(weir, "select", "v")[1:] == list(formats.values())


def test_a_report_loses_its_title_its_margin_and_its_total(weir):
    rows = [[], ["Sales by city"], [], ["city", "qty"], ["Oslo", 3], ["Lima", 4], ["Total", 7]]
    made = book(S=[[None, None, *row] for row in rows])
    made["S"].merge_cells("C2:D2")
    made["S"]["H40"].number_format = "0.00"
    made.save("a.xlsx")
    done = weir("open", "a.xlsx")
    assert done.stdout == "city\tqty\nOslo\t3\nLima\t4\n"
    assert "left out 1 total, at line 7" in done.stderr
    assert table(weir, "--skip", "4", "--no-header", "--footer", "0")[-1] == "Total,7"


def test_a_second_table_is_an_error(weir):
    book(S=[["city", "qty"], ["Oslo", 3], ["Lima", 4], [], ["item", "cost"], ["tea", 1]])
    assert "row 5" in weir("open", "a.xlsx", status=1).stderr


def test_text_never_changes_what_stored_numbers_mean(weir):
    book(S=[["k", "n"], ["a", "2,5"], ["b", 1.234], ["c", "3,5"]])
    assert table(weir, "--decimal", ",", "reduce", "s = sum(n)") == ["s", "7.234"]
    assert table(weir, "where", 'k == "b"', "reduce", "s = sum(n)") == ["s", "1.234"]


@pytest.mark.parametrize("prefix", ["", "x:"])
def test_strings_numbers_and_errors_of_every_spelling(weir, prefix):
    raw(
        inline("a", "b", "c")
        + '<row r="2"><c r="A2" t="s"><v>0</v></c><c r="C2" t="s"><v>2</v></c></row>'
        + '<row r="3"><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c><v>1.1000000000000001</v></c></row>'
        + "<row>\n <c t='s'> <v>3</v> </c><c><v>2.0</v></c><c><v>1.5E-2</v></c></row>"
        + '<row><c t="str"><f>A1&amp;"b"</f><v>ab</v></c><c t="s"><v>1</v></c>'
        + '<c t="d"><v>2024-01-25</v></c></row>',
        "<si><t>R&amp;D, &#233;</t></si><si/>"
        '<si><r><t>two_x000A_</t></r><r><t>"lines"</t></r><rPh><t>guide</t></rPh></si>'
        "<si><t>_x005F_x0041_ _xD83D__xDE00_</t></si>",
        prefix=prefix,
    )
    assert table(weir) == [
        "a,b,c",
        '"R&D, é",,"two',
        '""lines"""',
        "#DIV/0!,1.1,",
        "_x0041_ 😀,2,0.015",
        "ab,,2024-01-25",
    ]
    assert weir("xlsx://a.xlsx", "<").stdout.splitlines()[1] == 'R&D, é\t\ttwo\\n"lines"'


def test_cdata_and_comments_are_no_rows(weir):
    raw(inline("a") + f"<!-- {inline('x')}{inline('y')} -->" + inline("<![CDATA[<row>&]]>"))
    assert table(weir) == ["a", "<row>&"]


def test_a_formula_that_was_never_worked_out_is_an_error(weir):
    book(S=[["a", "b"], [1, "=A2*2"]])
    assert "cell B2 has a formula" in weir("open", "a.xlsx", status=1).stderr
    assert table(weir, "--skip-bad") == ["a,b", "1,"]
    zero = inline("a") + "<row><c><f>1+1</f><v>0</v></c></row>"
    raw(zero, main='<calcPr fullCalcOnLoad="1"/>')
    assert "has a formula" in weir("open", "a.xlsx", status=1).stderr
    raw(zero)
    assert table(weir) == ["a", "0"]


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_long_sheet_keeps_its_rows_their_numbers_and_its_total(weir, threads):
    pick = random.Random(1)
    numbers = sorted(pick.sample(range(2, 60000), 30000))
    row = '<row r="{0}"><c r="B{0}" t="str"><v>{1}</v></c><c r="C{0}"><v>{2}</v></c></row>'.format
    rows = [row(n, pick.choice(["a", "a", "a&amp;b"]), n) for n in numbers]
    raw(
        row(1, "k", "n") + "".join(rows) + row(60000, "Total", sum(numbers)),
        head='<dimension ref="B1:C60000"/>',
    )
    done = weir("--threads", threads, "open", "a.xlsx", "select", "$2")
    assert done.stdout.split() == ["n", *map(str, numbers)]
    assert "left out 1 total, at line 60000" in done.stderr


@pytest.mark.parametrize(
    "rows",
    [
        '<row r="2"/><row r="1"/>',
        '<row><c r="B1"><v>1</v></c><c r="A1"><v>1</v></c></row>',
        '<row><c t="s"><v>0</v></c></row>',
        "<row><c><v>1</v></row>",
    ],
)
def test_a_damaged_sheet_is_an_error(weir, rows):
    raw(rows)
    assert "damaged" in weir("open", "a.xlsx", status=1).stderr


def test_other_kinds_of_workbook_are_named(weir):
    Path("old.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))
    assert "old xls workbook or has a password" in weir("open", "old.xls", status=1).stderr
    with zipfile.ZipFile("a.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("content.xml", "<a/>")
    assert "OpenDocument" in weir("open", "a.ods", status=1).stderr
    with zipfile.ZipFile("a.xlsb", "w") as package:
        package.writestr("_rels/.rels", relationships(("officeDocument", "book.bin")))
        package.writestr("book.bin", "\0")
    assert "binary workbook" in weir("open", "a.xlsb", status=1).stderr
    Path("text.xls").write_text("a,b\n1,2\n")
    assert "--format" in weir("open", "text.xls", status=1).stderr
    assert weir("open", "text.xls", "--format", "csv").stdout == "a\tb\n1\t2\n"
    book(S=[["a"], [1]])
    Path("cut.xlsx").write_bytes(Path("a.xlsx").read_bytes()[:-30])
    assert "cut off" in weir("open", "cut.xlsx", status=1).stderr


def test_workbooks_are_read_from_folders_pipes_and_any_name(weir):
    Path("in").mkdir()
    book("in/a.xlsx", S=[["a", "b"], [1, 2]])
    book("in/b.xlsm", S=[["b", "a"], [4, 3]])
    Path("in/~$a.xlsx").write_text("lock")
    both = "a\tb\tfile\n1\t2\tin/a.xlsx\n3\t4\tin/b.xlsm\n"
    assert weir("open", "in", "--source", "file").stdout == both
    with Path("in/a.xlsx").open("rb") as data:
        assert weir("from", "xlsx", stdin=data).stdout == "a\tb\n1\t2\n"
    Path("in/a.xlsx").rename("download")
    assert weir("open", "download").stdout == "a\tb\n1\t2\n"


def test_a_name_follows_its_workbook(weir):
    book(S=[["n"], [1]])
    weir("-c", "my_rows = open a.xlsx")
    book(S=[["n"], [22]])
    assert weir("-c", "my_rows").stdout == "n\n22\n"


def test_previews_and_completion_follow_the_sheet(prompt):
    book(A=[["harbour"], ["Bergen"]], B=[["harbour"], ["Narvik"]])
    prompt.type("open a.xlsx --sheet A | select harb\t")
    prompt.wait_for("select harbour")
    prompt.wait_for("Bergen")
    prompt.type("\x15open a.xlsx --sheet B | select harbour")
    prompt.wait_for("Narvik")


@pytest.mark.parametrize("first", [0, 299_998])
def test_a_preview_of_many_shared_strings_ends_in_all_the_rows(prompt, first):
    rows = (
        f'<row><c t="s"><v>{n}</v></c></row>' for n in (first, first + 1, *range(5, 9), 299_999)
    )
    raw("".join(rows), "".join(f"<si><t>some_longer_text_{n}</t></si>" for n in range(300_000)))
    prompt.type("open a.xlsx")
    prompt.wait_for(rf"^some_longer_text_{first}\n(.*\n){{6}}some_longer_text_299999\n6 rows\Z")


def test_backslashes_escape_nothing(weir):
    texts = ['say \\"hi\\"', "a,b\\", "\\", '\\"', "# note", "\\N, x"]
    book(S=[["text", "n"], *([text, 1] for text in texts)])
    rows = json.loads(weir("open", "a.xlsx", "to", "json").stdout)
    assert [row["text"] for row in rows] == texts


def test_typed_columns_keep_their_values(weir):
    long = Decimal("12345678901234567890.12")
    columns = {
        "decimal": pa.array([Decimal("19.90"), long], pa.decimal128(38, 2)),
        "float": pa.array([0.1, float("inf")], pa.float32()),
        "unsigned": pa.array([1, 2**64 - 1], pa.uint64()),
        "clock": [dt.time(1, 2, 3), None],
        "text": ["12", "x"],
        "list": [[1], [2, 3]],
    }
    pq.write_table(pa.table(columns), "a.parquet")
    weir("open", "a.parquet", "save", "b.xlsx")
    assert cells()[1:] == [
        [19.9, 0.1, 1, dt.time(1, 2, 3), "12", "[1]"],
        [str(long), "Inf", str(2**64 - 1), None, "x", "[2,3]"],
    ]


def test_saved_cells_are_typed(weir):
    text = (
        "zip,n,x,day,at,ok,id\n"
        "007,1,1.5,2024-02-29,2024-01-25T15:04:00.25,true,9007199254740993\n"
        "120,,-2,1900-01-01,2024-01-25T15:04:00.000001,false,9007199254740992\n"
        "x,3,,1899-12-31,2024-01-25T00:00:00,,1\n"
    )
    Path("a.csv").write_text(text)
    weir("open", "a.csv", "save", "b.xlsx", "--sheet", "Q1 & more")
    at = dt.datetime(2024, 1, 25, 15, 4, 0, 250000)
    assert cells()[1:] == [
        ["007", 1, 1.5, dt.datetime(2024, 2, 29), at, True, "9007199254740993"],
        ["120", None, -2, "1900-01-01", "2024-01-25T15:04:00.000001", False, 2**53],
        ["x", 3, None, "1899-12-31", dt.datetime(2024, 1, 25), None, 1],
    ]
    assert weir("open", "b.xlsx", "--sheet", "Q1 & more", "to", "csv").stdout == text


def test_saved_text_stays_text(weir):
    texts = ["=1+1", "@A1", "<r><t>x</t></r>", " a<b&c ", "é\n😀"]
    escaped = ["_x0041_", "a\0b\x01\r", "\uffff"]
    text = "n,=s\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(texts + escaped))
    Path("a.csv").write_bytes(text.encode())
    weir("open", "a.csv", "save", "b.xlsx")
    column = openpyxl.load_workbook("b.xlsx").active["B"]
    assert [cell.value for cell in column[:6]] == ["=s", *texts]
    assert {cell.data_type for cell in column} == {"s"}
    assert (
        weir("open", "b.xlsx", "to", "jsonl").stdout == weir("open", "a.csv", "to", "jsonl").stdout
    )


@pytest.mark.parametrize(
    ("spell", "said"),
    [
        ("n1048576 | select a = $1 | set a = nil", "at most 1048576 rows"),
        ('n1 | select a = pad("x", 32768)', "32767 characters"),
        ("open wide.csv", "at most 16384 columns"),
        ("open latin.csv", "UTF-8"),
    ],
)
def test_what_a_sheet_cannot_hold_leaves_the_old_file(weir, spell, said):
    Path("wide.csv").write_text(",".join(f"c{n}" for n in range(16385)) + "\n")
    Path("latin.csv").write_bytes(b"a\n\xe9\n")
    book("b.xlsx", S=[["old"]])
    assert said in weir("-c", f"{spell} | save b.xlsx", status=1).stderr
    assert cells() == [["old"]]


def test_a_scratch_file_that_cannot_grow_leaves_no_workbook(weir):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    command = "trap '' XFSZ; weir n20000 save b.xlsx"
    done = subprocess.run(command, shell=True, preexec_fn=limit, capture_output=True, check=False)
    assert b"cannot write" in done.stderr
    assert not Path("b.xlsx").exists()


def test_save_never_drops_other_sheets(weir):
    book(One=[["a"], [1]], Two=[["b"], [2]])
    assert "several sheets" in weir("open", "a.xlsx", "save", "a.xlsx", status=1).stderr
    weir("open", "a.xlsx", "save", "b.xlsx")
    weir("open", "b.xlsx", "set", "c = a + 1", "save", "b.xlsx")
    assert cells() == [["a", "c"], [1, 2]]
    weir("open", "b.xlsx", "save", "by/{a}.xlsx")
    assert cells("by/1.xlsx") == [["a", "c"], [1, 2]]


def merged(rows, *ranges):
    made = book(S=rows)
    for cells in ranges:
        made["S"].merge_cells(cells)
    made.save("a.xlsx")


def test_a_label_repeats_down_its_merged_range_and_an_amount_does_not(weir):
    rows = [["year", "city", "fee", "n", "kind"], [2024, "a,b", 9, 1, "x"], [None, None, None, 2]]
    merged([*rows, [None, "c", 5, 3], [None, None, None, 4]], "A2:A4", "B2:B3", "C2:C3", "E2:E3")
    assert table(weir)[1:] == ['2024,"a,b",9,1,x', '2024,"a,b",,2,x', "2024,c,5,3,", ",,,4,"]


@pytest.mark.parametrize("padding", [0, 300])
def test_a_merged_range_is_filled_through_a_long_sheet(weir, padding):
    rows = (f'<row r="{n}"><c r="B{n}"><v>1</v></c></row>{" " * padding}' for n in range(3, 30002))
    first = '<row r="2"><c t="str"><v>a</v></c><c><v>1</v></c></row>'
    tail = '<mergeCells><mergeCell ref="A2:A30001"/></mergeCells>'
    raw(inline("k", "n") + first + "".join(rows), tail=tail)
    assert table(weir, "group", "k", "n=sum(n)") == ["k,n", "a,30000"]


def test_a_header_of_two_rows_is_an_error(weir):
    merged([["city", "Sales"], [None, 2023, 2024], ["Oslo", 1, 2]], "A1:A2", "B1:C1")
    assert "--skip 1" in weir("open", "a.xlsx", status=1).stderr
    assert table(weir, "--skip", "1") == ["city,2023,2024", "Oslo,1,2"]
    merged([[], ["ci\nty", "Sales"], [None, 2023, 2024], ["Oslo", 1, 2]], "B2:C2")
    assert "--skip 3; for those in row 2, --skip 1" in weir("open", "a.xlsx", status=1).stderr
    merged([["city", "name", None, "n"], ["Oslo", "Al", None, 2]], "B1:C1", "B2:C2")
    assert table(weir, "select", "name") == ["name", "Al"]


@pytest.mark.parametrize("prefix", ["", "x:"])
def test_rows_that_sum_those_above_are_left_out(weir, prefix):
    cells = [("", 1), ("", 2), ("SUBTOTAL(9,A2:A3)", 3), ("SUM(B2:B3)", 4), ("SUM(A2:A3)*2", 6)]
    cells += [("SUM($A$5:$A$6)", 10), ("SUBTOTAL(109,T[n])", 13)]
    rows = (
        f'<row r="{n}"><c>{formula and f"<f>{formula}</f>"}<v>{value}</v></c></row>'
        for n, (formula, value) in enumerate(cells, 2)
    )
    raw(inline("n") + "".join(rows), prefix=prefix)
    done = weir("open", "a.xlsx", "where", "n != nil")
    assert done.stdout.split() == ["n", "1", "2", "4", "6"]
    assert "totals" in done.stderr
    assert table(weir, "--footer", "0", "count") == ["7"]


def test_a_second_table_may_have_years_for_names(weir):
    book(S=[["city", "n"], ["Oslo", 1], ["Rome", 2], [], ["city", 2024], ["Bern", 4]])
    assert "a second table" in weir("open", "a.xlsx", status=1).stderr


def test_a_day_that_spreadsheets_disagree_on_is_saved_as_text(weir):
    Path("a.csv").write_text("d\n1900-02-28\n1900-03-01\n")
    weir("open", "a.csv", "save", "a.xlsx")
    cells = openpyxl.load_workbook("a.xlsx").active["A"]
    assert [cell.is_date for cell in cells] == [False, False, True]


def test_a_subtotal_with_no_formula_gets_a_note(weir):
    book(S=[["city", "n"], ["Oslo", 1], ["Rome", 2], ["Subtotal", 3], ["Bern", 4]])
    assert "labelled as totals" in weir("open", "a.xlsx").stderr
    book(S=[["city", "n"], ["Oslo", 1], ["Rome", 2], ["Total", 3]])
    assert "labelled as totals" not in weir("open", "a.xlsx").stderr


def test_formats_that_show_more_or_less_than_is_stored(weir):
    made = book(S=[["zip", "hours"], [501, 1.25]])
    made["S"]["A2"].number_format = "00000"
    made["S"]["B2"].number_format = "h:mm"
    made.save("a.xlsx")
    done = weir("open", "a.xlsx")
    assert done.stdout == "zip\thours\n501\t30:00:00\n"
    assert "leading zeros" in done.stderr


def test_a_file_for_each_value_never_drops_other_sheets(weir):
    book("b.xlsx", One=[[1]], Two=[[2]])
    rows = '[{"k":"a"},{"k":"b"}]'
    assert "several sheets" in weir("rows", rows, "save", "{k}.xlsx", status=1).stderr
    assert openpyxl.load_workbook("b.xlsx").sheetnames == ["One", "Two"]
    assert not Path("a.xlsx").exists()

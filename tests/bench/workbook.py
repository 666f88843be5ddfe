"""Read a workbook laid out as Excel writes one, beside Polars with calamine: time and memory."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

WEIR = Path(__file__).resolve().parents[2] / "build" / "weir"
SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main"'
TYPES = f"{SCHEMAS}/officeDocument/2006/relationships"
NAMES = ["id", "city", "user", "day", "qty", "price"]
CITIES, USERS = 200, 100_000

SPELL = (
    "open book.xlsx | group city n = count(), sum(id), max(user), max(day), sum(qty), max(price)"
    " | to csv --no-header"
)
POLARS = """
import sys, time, fastexcel, polars as pl
start = time.perf_counter()
rows = pl.read_excel("book.xlsx", engine="calamine").group_by("city").agg(
    pl.len(), pl.sum("id"), pl.max("user"), pl.max("day"), pl.sum("qty"), pl.max("price"))
rows.sort("city").write_csv(sys.stdout, include_header=False)
print(time.perf_counter() - start, file=open("seconds", "w"))
"""


def relationships(**targets: str) -> str:
    links = "".join(
        f'<Relationship Id="{kind}" Type="{TYPES}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def write_workbook(path: Path, rows: Iterable[str], strings: Iterable[str] = ()) -> None:
    """The rows are XML, in which the style 1 is a date's."""
    items = "".join(f"<si><t>{text}</t></si>" for text in strings)
    sheets = '<sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets>'
    styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
    parts = {
        "_rels/.rels": relationships(officeDocument="xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{TYPES}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": relationships(
            worksheet="worksheets/sheet1.xml",
            sharedStrings="sharedStrings.xml",
            styles="styles.xml",
        ),
        "xl/styles.xml": f"<styleSheet {MAIN}>{styles}</styleSheet>",
        "xl/sharedStrings.xml": f"<sst {MAIN}>{items}</sst>",
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as book:
        for name, xml in parts.items():
            book.writestr(name, xml)
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(f"<worksheet {MAIN}><sheetData>".encode())
            sheet.writelines(row.encode() for row in rows)
            sheet.write(b"</sheetData></worksheet>")


def sales(count: int) -> Iterator[str]:
    pick = random.Random(1).randrange
    header = (f'<c r="{letter}1" t="s"><v>{n}</v></c>' for n, letter in enumerate("ABCDEF"))
    yield f'<row r="1">{"".join(header)}</row>'
    for r in range(2, count + 2):
        yield (
            f'<row r="{r}" spans="1:6"><c r="A{r}"><v>{r}</v></c>'
            f'<c r="B{r}" t="s"><v>{len(NAMES) + pick(CITIES)}</v></c>'
            f'<c r="C{r}" t="s"><v>{len(NAMES) + CITIES + pick(USERS)}</v></c>'
            f'<c r="D{r}" s="1"><v>{45000 + pick(700)}</v></c><c r="E{r}"><v>{pick(50)}</v></c>'
            f'<c r="F{r}"><v>{(100 * pick(999) + pick(1, 100)) / 100:.17g}</v></c></row>'
        )


def measure(command: list[str], folder: Path) -> tuple[float, float, str]:
    """The seconds, which Polars reports without its import; the peak megabytes; and the rows."""
    reported = folder / "seconds"
    reported.unlink(missing_ok=True)
    start = time.perf_counter()
    rows = subprocess.check_output(
        ["time", "-f", "%M", "-o", "peak", *command], cwd=folder, text=True
    )
    seconds = float(reported.read_text()) if reported.exists() else time.perf_counter() - start
    return seconds, int((folder / "peak").read_text()) / 1024, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    commands = {"weir": [str(WEIR), "-c", SPELL], "polars": [sys.executable, "-c", POLARS]}
    strings = [*NAMES, *(f"city{n:03}" for n in range(CITIES)), *(f"u{n}" for n in range(USERS))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_workbook(folder / "book.xlsx", sales(options.rows), strings)
        best = {
            tool: min(measure(command, folder) for _ in range(options.rounds))
            for tool, command in commands.items()
        }
    print("| tool | seconds | peak MB | times weir's |\n|---|---|---|---|")
    for tool, (seconds, peak, _) in best.items():
        print(f"| {tool} | {seconds:.2f} | {peak:.0f} | {seconds / best['weir'][0]:.1f} |")
    if best["weir"][2] != best["polars"][2]:
        sys.exit("the rows differ")


if __name__ == "__main__":
    main()

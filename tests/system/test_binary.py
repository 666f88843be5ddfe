"""Binary files, as their own programs write them, are neither read nor overwritten as text."""

import random
import subprocess
import zipfile
from pathlib import Path

import pytest


def shell(command):
    subprocess.run(command, shell=True, check=True)


def workbook(path):
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sqlite3 a 'create table t(a)'; gzip < a > data", "an SQLite database"),
        pytest.param(
            "duckdb ./data 'create table t(a int)'", "a DuckDB database", marks=pytest.mark.conda
        ),
        ("bsdtar --format=7zip -cf data a.csv", "7z://"),
        ("lzop < a.csv > data", "lzo"),
        ("xz --format=lzma < a.csv > data", "lzma"),
        ("lz4 -l < a.csv > data", "legacy lz4"),
        ("weir n3 fAA plot line A,B save a.png && mv a.png data", "PNG"),
    ],
)
def test_open_names_the_format_that_it_refuses(weir, command, said):
    Path("a.csv").write_text("a,b\n1,2\n")
    shell(command)
    assert said in weir("open", "data", status=1).stderr
    with Path("data").open("rb") as data:
        assert said in weir("from", "csv", stdin=data, status=1).stderr


@pytest.mark.parametrize(
    ("command", "said"),
    [("tar --format=posix -cz a.csv", "--format tar"), ("zip -q - a.csv", "--format zip")],
)
def test_an_archive_under_the_name_of_text_is_refused(weir, command, said):
    Path("a.csv").write_text("a,b\n1,2\n")
    shell(f"{command} > b.csv")
    assert said in weir("open", "b.csv", status=1).stderr
    assert weir("open", "b.csv", *said.split()).stdout == "a\tb\n1\t2\n"


def test_a_verb_never_counts_the_lines_of_a_database(weir):
    shell("sqlite3 t.db 'create table t(a)'")
    assert weir("t.db", "count").stdout == "0\n"
    assert weir("t.db", "bfa6", "r1").stdout == "SQLite\n"


@pytest.mark.parametrize("seed", range(5))
def test_unknown_binary_data_is_refused(weir, seed):
    Path("a.csv").write_bytes(random.Random(seed).randbytes(3000))
    assert "binary data" in weir("open", "a.csv", status=1).stderr


@pytest.mark.parametrize(
    "text",
    [b"ORCID,n\n1,2\n", b"the_big_DUCK,n\n1,2\n", b"12345678DUCK\n1\n", b"k,n\na\0b\0,\xc3\xa9\n",
     b"k,n\n\xe9\xe8,\x1b[0m\n"],
)  # fmt: skip
def test_text_that_resembles_binary_data_is_read(weir, text):
    Path("a.csv").write_bytes(text)
    assert weir("open", "a.csv", "count").stdout == "1\n"


@pytest.mark.parametrize(
    "make", [lambda path: shell(f"sqlite3 {path} 'create table t(a)'"), workbook]
)
@pytest.mark.parametrize("spell", ["n3 save kept", r"n3 \>kept", r"n3 z \>kept", r"i[kept 1] W\>"])
def test_no_writer_destroys_a_database_or_a_workbook(weir, make, spell):
    make("kept")
    before = Path("kept").read_bytes()
    assert "would destroy" in weir("-c", spell, status=1).stderr
    assert Path("kept").read_bytes() == before


def test_a_database_may_be_copied_over_another(weir):
    shell("sqlite3 a.db 'create table a(x)'; sqlite3 b.db 'create table b(x)'")
    weir("a.db", ">b.db")
    assert Path("b.db").read_bytes() == Path("a.db").read_bytes()

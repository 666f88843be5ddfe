"""Files through other programs and over time: Parquet, URLs, pipes, --follow and compression."""

import gzip
import http.server
import json
import lzma
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest


def duckdb(sql):
    done = subprocess.run(["duckdb", "-json", "-c", sql], capture_output=True, check=True)
    return json.loads(done.stdout or "[]")


@pytest.mark.conda
def test_parquet_keeps_spellings_and_gives_other_tools_types(weir):
    text = 'n,x,cost,zip,mixed,note\n1,2.5,1.10,007,1e5,"a,\n""b"""\n,,,,,""\n-3,3,2.25,12,1.0,é\n'
    Path("a.csv").write_text(text)
    weir("open", "a.csv", "save", "a.parquet")
    assert weir("open", "a.parquet", "to", "csv").stdout == text
    types = [row["column_type"] for row in duckdb("FROM (DESCRIBE FROM 'a.parquet')")]
    assert types == ["BIGINT", "DOUBLE", "DECIMAL(18,2)", "VARCHAR", "VARCHAR", "VARCHAR"]


@pytest.mark.conda
def test_parquet_keeps_lists_maps_and_truth(weir):
    duckdb("COPY (SELECT [1, 2] l, {a: 'x'} m, true t, DATE '2024-01-05' d) TO 'a.parquet'")
    record = '{"l":[1,2],"m":{"a":"x"},"t":true,"d":"2024-01-05"}\n'
    assert weir("open", "a.parquet", "to", "jsonl").stdout == record
    weir("rows", record, "save", "b.parquet.gz")
    assert weir("open", "b.parquet.gz", "to", "jsonl").stdout == record


@pytest.mark.conda
def test_no_path_or_name_is_read_as_sql_or_a_glob(weir):
    text = '"it\'s ""x""; --",b)\n1,2\n'
    Path("a.csv").write_text(text)
    path = "it's [1]; --.parquet"
    weir("open", "a.csv", "save", path)
    assert weir("open", path, "to", "csv").stdout == text


@pytest.mark.conda
def test_parquet_lines_up_with_other_files_and_is_known_by_content(weir):
    duckdb("COPY (SELECT 2 n, 'b' k) TO 'data' (FORMAT parquet)")
    Path("a.csv").write_text("k,z\na,9\n")
    assert weir("open", "a.csv", "data", "to", "csv").stdout == "k,z,n\na,9,\nb,,2\n"


@pytest.mark.conda
def test_parquet_with_no_rows_keeps_its_columns(weir):
    weir("rows", '{"a":1,"b":2}', "select", "a,b", "take", 0, "save", "a.parquet")
    assert weir("open", "a.parquet").stdout == "a\tb\n"


@pytest.mark.conda
def test_broken_parquet_is_named(weir):
    Path("a.parquet").write_text("not at all\n")
    assert "a.parquet" in weir("open", "a.parquet", status=1).stderr


@pytest.fixture
def site(folder, monkeypatch):
    """The folder, served on a port of this machine."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


def test_a_url_is_read_by_extension_and_shown_without_secrets(weir, site):
    Path("a.csv.gz").write_bytes(gzip.compress(b"n\n1\n"))
    done = weir("open", f"http://me:secret@{site}/a.csv.gz?token=[1]", "--source", "url")
    assert done.stdout == f"n\turl\n1\thttp://{site}/a.csv.gz\n"


def test_a_missing_page_is_no_data(weir, site):
    done = weir("open", f"http://{site}/none.csv", status=1)
    assert "404" in done.stderr
    assert not done.stdout


@contextmanager
def running(*words, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(["weir", *words], stdout=subprocess.PIPE, text=True, **options) as child:
        watchdog = threading.Timer(60, child.kill)
        watchdog.start()
        try:
            yield child
        finally:
            watchdog.cancel()
            child.kill()


def test_follow_reads_what_is_added_and_a_file_put_in_its_place():
    log = Path("a.csv")
    log.write_text("k,n\na,1\nb,")
    with running("open", "a.csv", "--follow", "take", "3", "to", "jsonl") as child:
        assert child.stdout.readline() == '{"k":"a","n":1}\n'
        with log.open("a") as more:
            more.write("2\n")
        assert child.stdout.readline() == '{"k":"b","n":2}\n'
        log.rename("old.csv")
        log.write_text("k,n\nc,3\n")
        assert child.stdout.read() == '{"k":"c","n":3}\n'
        assert child.wait() == 0


@pytest.mark.parametrize(
    ("form", "start"), [("csv", "n\n1\n"), ("json", '{"n":1}\n'), ("logfmt", "n=1\n")]
)
def test_rows_of_a_pipe_pass_as_they_come(form, start):
    with running("from", form, "to", "jsonl", stdin=subprocess.PIPE) as child:
        child.stdin.write(start)
        child.stdin.flush()
        assert child.stdout.readline() == '{"n":1}\n'


@pytest.mark.parametrize("memory", ["1M", "1G"])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_compressed_files_come_out_in_order(weir, threads, memory):
    whole = b""
    for n in range(40):
        text = b"".join(b"%d %d\n" % (n, i) for i in range(n % 3 and 100_000 // n))
        packed = lzma.compress(text, preset=0) if n % 5 == 1 else gzip.compress(text, 1)
        Path(f"{n:02}.gz").write_bytes(packed)
        whole += text
    options = ("--threads", threads, "--memory", memory)
    assert weir(*options, "zline", "*.gz", text=False).stdout == whole
    Path("20.gz").write_bytes(Path("20.gz").read_bytes()[:-20])
    assert "20.gz is cut off" in weir(*options, "zline", "*.gz", status=1).stderr
    assert weir(*options, "zline", "*.gz", "take", 1).stdout == "1 0\n"


def test_select_takes_the_flags_of_spac(weir):
    Path("count").write_text('{"id":1,"s":"a b"}\n{"id":\n{"id":3}\n')
    done = weir("select", "count", "-vf", "/id,/s", "--format=tab", "--raw", status=1)
    assert done.stdout == "1\ta b\n"
    assert '{"id":\n' in done.stderr
    assert "2 parser error(s)" in done.stderr
    assert weir("select", "-q", "-f", "/id", input='{"id":4}\nx\n').stdout == "4\n"
    weir("select", "-f", "/id", "--nonesuch", status=2)


def test_saving_to_standard_output_keeps_the_file_that_it_goes_to(weir):
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        weir("n1", "save", "/dev/stdout", stdout=log)
    assert Path("log").read_text() == "before\n1\n/dev/stdout\n"

"""Files over time and side by side: pipes, --follow and several compressed files."""

import gzip
import lzma
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest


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


@pytest.mark.parametrize("threads", [1, 3])
def test_many_small_files_come_out_in_order_whatever_is_among_them(weir, threads):
    texts = [b"%d\n" % n * (n % 5) for n in range(300)]
    texts[70], texts[99] = b"large\n" * 500_000, b"unended"
    for n, text in enumerate(texts):
        Path(f"{n:03}.txt").write_bytes(gzip.compress(text) if n % 7 == 0 else text)
    texts[99] += b"\n"
    assert weir("--threads", threads, "*.txt", "fA", text=False).stdout == b"".join(texts)
    Path("140.txt").write_bytes(gzip.compress(b"")[:-2])
    done = weir("--threads", threads, "*.txt", "fA", text=False, status=1)
    assert (done.stdout, b"140.txt is cut off" in done.stderr) == (b"".join(texts[:140]), True)
    assert weir("--threads", threads, "*.txt", "r1").stdout == "1\n"

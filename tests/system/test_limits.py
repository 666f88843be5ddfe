"""Input past a stated limit is refused by name, within a cap on memory; and files that change."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from jobs import wait_until


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.parametrize(
    "stages", [["fA"], ["from", "csv"], ["from", "jsonl"], ["mapreduce", "cat", "cat"]]
)
def test_an_endless_line(weir, stages):
    done = weir("--threads", 2, "etr '\\0' 7 </dev/zero", *stages, status=1, preexec_fn=capped)
    assert f"limit of {1 if 'csv' in stages else 256} MB" in done.stderr


@pytest.mark.parametrize("name", ["deep.json", "deep.jsonl", "deep.edn"])
def test_ten_million_opening_brackets_in_data(weir, name):
    Path(name).write_text("[" * 10_000_000 + "\n")
    assert "512" in weir("--threads", 2, "open", name, status=1, preexec_fn=capped).stderr


@pytest.mark.parametrize(
    "text",
    ["n1 " + "+[" * 5_000_000, "n1 | select " + "(" * 10_000_000],
    ids=["spell", "expression"],
)
def test_ten_million_opening_brackets_in_a_script(weir, text):
    Path("deep.weir").write_text(text)
    assert "512" in weir("-f", "deep.weir", status=2, preexec_fn=capped).stderr


def test_too_many_columns(weir):
    Path("wide.csv").write_text(",".join(f"c{n}" for n in range(100_001)) + "\n")
    assert "100000" in weir("open", "wide.csv", status=1).stderr.replace(",", "")


def test_a_pattern_that_backtracks_without_end(weir):
    done = weir("i" + "a" * 60 + "!b", "r/^(a+)+b/", status=1, preexec_fn=capped)
    assert "limit of 50000000 steps" in done.stderr


def read_slowly(change, write=True):
    """Change a large file while weir is stuck writing the start of it."""
    if write:
        Path("big").write_bytes(b"0123456\n" * 4_000_000)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["weir", "--threads", "2", "big", "fA"],
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        bufsize=0,
    ) as child:
        first = child.stdout.read(1)
        change()
        out, said = child.communicate(timeout=60)
    return child.returncode, len(first + out), said


def test_a_file_that_shrinks_is_an_error():
    status, _, said = read_slowly(lambda: os.truncate("big", 8))
    assert status == 1
    assert b"big shrank" in said


def test_a_compressed_file_that_shrinks_is_an_error(weir):
    weir("n4000000", "z1", ">big")
    status, _, said = read_slowly(lambda: os.truncate("big", 8), write=False)
    assert status == 1
    assert b"big is cut off" in said


@pytest.mark.parametrize(
    "stages", ["g", "save out.gz", "W>", "::c[n400000] //:c", "mapreduce cat cat"]
)
def test_a_limit_on_file_size_fails_a_spill_and_leaves_nothing(weir, folder, monkeypatch, stages):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))

    monkeypatch.setenv("TMPDIR", str(folder))
    spell = ["n400000", "W[kout]", *stages.split()]
    done = weir("--memory", "1M", *spell, status=1, preexec_fn=limited)
    assert "too large" in done.stderr
    assert not os.listdir()


def test_a_file_that_grows_is_read_as_it_was():
    assert read_slowly(lambda: os.truncate("big", 64_000_000)) == (0, 32_000_000, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_spill_and_a_save_leaves_the_old_file_alone(number, folder, monkeypatch):
    def is_spilling():
        links = subprocess.run(
            ["ls", "-l", f"/proc/{child.pid}/fd"], capture_output=True, text=True, check=False
        )
        return links.stdout.count("(deleted)") >= 2

    monkeypatch.setenv("TMPDIR", str(folder))
    Path("out.tsv").write_text("old\n")
    with subprocess.Popen(
        ["weir", "--memory", "1M", "g", "save", "out.tsv"], stdin=subprocess.PIPE
    ) as child:
        child.stdin.write(b"".join(b"%d\n" % n for n in range(1_000_000)))
        child.stdin.flush()
        wait_until(is_spilling)
        child.send_signal(number)
        assert child.wait(60) in (130, -number)
    assert (os.listdir(), Path("out.tsv").read_text()) == (["out.tsv"], "old\n")

"""The command line: its options, its exit statuses, pipes, signals and memory."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from jobs import wait_until


def test_help_and_version(weir):
    assert "weir -c CELL" in weir("--help").stdout
    assert re.fullmatch(r"weir \d+\.\d+\.\d+\n", weir("--version").stdout)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--bogus"], "no option --bogus"),
        (["--threads", "0", "n1"], "above 0"),
        (["--threads", "999", "n1"], "from 1 to 256"),
        (["--memory", "lots", "n1"], "lots is not an amount"),
        (["-c"], "a value must follow -c"),
        (["-c", "n1", "n2"], "only one"),
        (["-f", "absent.weir"], "absent.weir"),
    ],
)
def test_misuse_is_status_2(weir, words, said):
    assert said in weir(*words, status=2).stderr


def test_a_script_may_have_a_byte_order_mark_and_crlf(weir):
    Path("s.weir").write_bytes(b"\xef\xbb\xbfn3\r\n| where a > 1\r\n| take 1\r\nix\r\n")
    assert weir("-f", "s.weir").stdout == "2\nx\n"


def test_explain_shows_the_plan_and_runs_nothing(weir):
    assert "write out" in weir("--explain", "n3", "etouch ran", ">out").stdout
    assert os.listdir() == []


def test_the_caret_is_under_the_word_by_its_width(weir):
    lines = weir("i日本", "./absent", status=2).stderr.splitlines()
    assert lines[1:] == ["  i日本 ./absent", "        ^^^^^^^^"]


def test_a_failing_command_is_status_1_in_its_own_words(weir):
    assert "status 4: kaput" in weir("n3", "eecho kaput >&2; exit 4", status=1).stderr


def test_a_full_disk_is_status_1(weir):
    with open("/dev/full", "w") as full:
        assert "No space left" in weir("n3", stdout=full, status=1).stderr
    assert "No space left" in weir("n3", ">/dev/full", status=1).stderr


def test_a_limit_on_file_size_keeps_the_old_file(weir):
    Path("out").write_text("old\n")
    done = weir(
        "nE6",
        ">out",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
    )
    assert "File too large" in done.stderr
    assert (os.listdir(), Path("out").read_text()) == (["out"], "old\n")


def test_standard_input_is_copied_exactly(weir):
    assert weir(input=b"a\r\n\xff\x00b", text=False).stdout == b"a\r\n\xff\x00b"


def test_rows_of_a_slow_pipe_pass_as_they_come_and_take_does_not_wait_for_more():
    with subprocess.Popen(
        ["weir", "fB", "r2"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        for row in (b"1\n", b"2\n"):
            child.stdin.write(b"a\t" + row)
            assert child.stdout.readline() == row
        assert child.wait(60) == 0


def test_a_closed_pipe_is_no_failure():
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["weir", "n"], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
    ) as child:
        assert child.stdout.readline() == b"1\n"
        child.stdout.close()
        assert (child.wait(60), child.stderr.read()) == (0, b"")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_a_signal_ends_the_children_and_leaves_no_file(number, status):
    spell = ["n", "eecho $$ >new; mv new pid; exec cat", ">out"]
    with subprocess.Popen(["weir", *spell], stdin=subprocess.DEVNULL) as child:
        wait_until(Path("pid").exists)
        child.send_signal(number)
        assert child.wait(60) == status
    assert os.listdir() == ["pid"]
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


def test_a_repeated_request_to_end_still_cleans_up():
    Path("in").write_text("a\n")
    mapper = "sh -c 'touch $HERE/started; exec sleep 600'"
    job = ["-input", "in", "-output", "out", "-mapper", mapper, "-cmdenv", f"HERE={Path.cwd()}"]
    with subprocess.Popen(["weir", "mapreduce", *job], stdin=subprocess.DEVNULL) as child:
        wait_until(Path("started").exists)
        while child.poll() is None:
            child.terminate()
    assert child.returncode == -signal.SIGTERM
    assert sorted(os.listdir()) == ["in", "started"]


def test_an_interrupt_ends_a_write_that_nobody_reads():
    with subprocess.Popen(["weir", "n"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
        tasks = Path(f"/proc/{child.pid}/task")
        child.stdout.read(1)
        wait_until(lambda: all(task.read_text().split()[2] == "S" for task in tasks.glob("*/stat")))
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130


def test_a_streaming_spell_stays_small(weir):
    weir("n6E6", "fAAAA", ">big")
    done = weir(
        "--threads", 2, "big", "fBA", "r/7/", "FW", "Z1", "ewc -l; grep VmHWM /proc/$PPID/status"
    )
    assert int(done.stdout.split()[2]) < 32 * 1024


def test_a_comparison_that_the_shell_has_cut_up_writes_nothing(weir):
    assert "one pair of quotes" in weir("n3", "where", "A", ">", "2", status=2).stderr


@pytest.mark.parametrize("option", ["-c", "-f"])
def test_a_first_cell_or_script_is_not_silently_dropped_for_a_second(weir, option):
    assert option in weir(option, "n1", option, "n2", status=2).stderr

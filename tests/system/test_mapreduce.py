"""MapReduce jobs on one machine. jobs.py has what they share with those on Spark."""

import hashlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from jobs import WORD_COUNT, names_here, parts, program, wait_until, write_words


@pytest.fixture
def job(weir):
    weir("mapreduce", "--example")

    def run(*flags, output="out", source="example/input", **options):
        return weir("mapreduce", "-input", source, "-output", output, *flags, **options)

    return run


def test_the_example_counts_words_in_the_order_of_its_partitions(job):
    assert job(*WORD_COUNT).stdout == ""
    assert b"".join(parts("out")) == b"Goodbye 1\nBye 1\nHadoop 2\nWorld 2\nHello 2\n"
    assert Path("out/_SUCCESS").read_bytes() == b""


def test_a_partitioner_program_places_the_keys(job):
    job(*WORD_COUNT, "-numReduceTasks", 2, "-partitioner", "example/partition.py")
    assert parts("out") == [b"Bye 1\nGoodbye 1\n", b"Hadoop 2\nHello 2\nWorld 2\n"]


def parts_by_digest(lines, count):
    wanted = [[] for _ in range(count)]
    for line in sorted(lines):
        digest = hashlib.md5(line.partition(b"\t")[0]).digest()
        wanted[int.from_bytes(digest, "big") % count].append(line)
    return [b"".join(part) for part in wanted]


@pytest.mark.parametrize("memory", ["1G", "300K"])
def test_parts_go_by_the_digest_of_the_key_and_are_sorted_by_line(weir, memory):
    lines = write_words("in.txt", 300_000) + [b"bare\n", b"bare\t\n", b"\n", b"\xff\tx\n"]
    Path("in.txt").write_bytes(b"".join(lines))
    weir(
        "--memory",
        memory,
        "mapreduce",
        "-input",
        "in.txt",
        "-output",
        "out",
        "-mapper",
        "cat",
        "-reducer",
        "cat",
        "-numReduceTasks",
        7,
    )
    assert parts("out") == parts_by_digest(lines, 7)


@pytest.mark.parametrize("threads", [1, 5])
def test_equal_lines_all_reach_their_reducer(weir, threads):
    """The first lines repeat and are counted; the last do not, and only their keys repeat."""
    lines = [b"\n", b"a\t1\n", b"a\t1\n", b"a rather long line, with no tab\n"] * 70_000
    lines += [b"k%d\t%d\n" % (n % 1000, n) for n in range(600_000)] + lines[:9]
    Path("in.txt").write_bytes(b"".join(lines))
    flags = "-input in.txt -output out -mapper cat -reducer cat -numReduceTasks 3"
    weir("--threads", threads, "mapreduce", *flags.split())
    assert parts("out") == parts_by_digest(lines, 3)


def test_splits_are_cut_per_file_at_the_last_newline_of_ten_mebibytes(job):
    Path("big").write_bytes((b"x" * 999 + b"\n") * 25_000)
    job("-input", "big", "-mapper", "wc -l", "-numReduceTasks", 0)
    assert parts("out") == [b"2\n", b"2\n", b"10485\n", b"10486\n", b"4029\n"]


def test_cr_ends_a_mappers_line_and_an_unended_line_stays_its_own(job):
    Path("in").mkdir()
    Path("in/a").write_bytes(b"b\r\nc\rd")
    Path("in/b").write_bytes(b"a")
    job("-mapper", "cat", "-reducer", "cat", "-numReduceTasks", 1, source="in")
    assert parts("out") == [b"a\nb\nc\nd\n"]


def test_compressed_input_is_decoded(job):
    subprocess.run(["gzip", "example/input/input01.txt"], check=True)
    job(*WORD_COUNT, "-numReduceTasks", 1)
    assert parts("out") == [b"Bye 1\nGoodbye 1\nHadoop 2\nHello 2\nWorld 2\n"]


def test_a_combiner_sees_each_map_tasks_sorted_output(job):
    job("-mapper", "example/map.py", "-combiner", "uniq -c", "-numReduceTasks", 1)
    counted = [line.split()[:2] for line in parts("out")[0].decode().splitlines()]
    assert counted == [
        ["1", "Bye"],
        ["1", "Goodbye"],
        ["1", "Hello"],
        ["1", "Hello"],
        ["2", "Hadoop"],
        ["2", "World"],
    ]


def test_key_fields_partition_and_order_as_hadoop_documents(job):
    Path("ips").write_text("11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n11.12.10.7\n")
    job(
        "-D",
        "stream.map.output.field.separator=.",
        "-Dstream.num.map.output.key.fields=3",
        "-D",
        "mapreduce.map.output.key.field.separator=.",
        "-D",
        "mapreduce.partition.keypartitioner.options=-k1,2",
        "-D",
        "mapreduce.job.output.key.comparator.class=x.KeyFieldBasedComparator",
        "-D",
        "mapreduce.partition.keycomparator.options=-k3,3nr",
        "-D",
        "mapreduce.job.reduces=12",
        "-partitioner",
        "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
        source="ips",
    )
    # Java's hashes of 11.11, 11.12 and 11.14 are 46758062, …63 and …65, which leave 2, 3 and 5.
    assert parts("out") == [
        b"11.11.4\t1\n",
        b"11.12.10\t7\n11.12.1\t1\n11.12.1\t2\n",
        b"11.14.2\t2\n11.14.2\t3\n",
    ]


def test_tasks_get_files_and_variables_and_report_counters(job):
    Path("list.txt").write_text("shipped\n")
    program(
        "tell",
        """echo "$(cat alias) $COLOUR $my_setting $mapreduce_task_partition" \
        "${mapreduce_map_input_file##*/} ${mapreduce_job_id%%_*}"
        echo reporter:counter:lines,seen,"$(wc -l)" >&2; echo reporter:status:fine >&2""",
    )
    done = job(
        "-files",
        "list.txt#alias",
        "-file",
        "tell",
        "-mapper",
        "./tell",
        "-reducer",
        "NONE",
        "-cmdenv",
        "COLOUR=red",
        "-D",
        "my.setting=7",
    )
    assert parts("out") == [
        b"shipped red 7 0 input01.txt job\n",
        b"shipped red 7 1 input02.txt job\n",
    ]
    assert "counter lines,seen: 4" in done.stderr
    assert "status: fine" in done.stderr


@pytest.mark.parametrize(
    ("flag", "script", "said"),
    [
        ("-mapper", "echo kaput >&2; exit 3", "bad failed with status 3: kaput"),
        ("-combiner", "kill -9 $$", "bad was killed"),
        ("-reducer", "cat; echo kaput >&2; exit 1", "bad failed with status 1: kaput"),
        ("-partitioner", "sed s/.*/4/", 'bad answered "4"'),
        ("-partitioner", "echo 0", "bad gave 1 answers for 2 lines"),
    ],
)
def test_a_failing_program_fails_the_job_and_leaves_nothing(job, flag, script, said):
    program("bad", script)
    assert said in job(flag, "bad", status=1).stderr
    assert names_here() == ["bad", "example"]


def test_a_program_that_is_not_executable_is_named(job):
    os.chmod("example/map.py", 0o644)
    assert "chmod +x example/map.py" in job(*WORD_COUNT, status=1).stderr


def test_an_existing_output_is_never_touched(job):
    Path("out").mkdir()
    assert "already exists" in job(*WORD_COUNT, status=1).stderr
    assert os.listdir("out") == []


def test_a_slow_job_shows_its_progress_on_a_terminal(terminal):
    write_words("words", 1000)
    program("wait", "cat; while [ ! -e go ]; do sleep 0.05; done")
    job = "weir mapreduce -input words -output out -mapper cat -reducer ./wait -numReduceTasks 1"
    terminal.type(f"clear; {job}; echo status $?\r")
    terminal.wait_for(r"of the time")
    Path("go").touch()
    assert "of the time" not in terminal.wait_for(r"^status 0$")
    assert len(parts("out")[0].splitlines()) == 1000


def test_misuse_is_refused(job, weir):
    assert "no flag -inptu" in job("-inptu", "x", status=2).stderr
    assert "no such file" in job(source="absent", status=2).stderr
    assert "needs -output" in weir("mapreduce", "-input", "example", status=2).stderr
    assert "--master" in job(source="hdfs://127.0.0.1/x", status=2).stderr


def test_an_interrupt_ends_the_tasks_and_leaves_nothing(job):
    program("slow", "echo $$ >pid.new; mv pid.new pid; exec sleep 600")
    words = "weir mapreduce -input example/map.py -output out -mapper slow"
    running = subprocess.Popen(words.split(), stdin=subprocess.DEVNULL)
    wait_until(Path("pid").exists)
    running.send_signal(signal.SIGINT)
    assert running.wait(60) == 130
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
    assert names_here() == ["example", "pid", "slow"]


def test_spells_run_as_tasks_where_there_are_several_reducers(weir):
    done = weir("i[a", "b]", "ib", "mapreduce", "[Z1]", "[cpr b, a * 10]", "--reducers", 3)
    assert sorted(done.stdout.splitlines()) == ["a\t10", "b\t20"]


def test_hs_leaves_no_folder_where_it_fails(weir, folder, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder))
    weir("n3", "HS[eexit 1", "]", "_", ":", status=1)
    assert names_here() == []


def test_hs_gives_parts_that_another_job_reads(weir, folder, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder))
    assert weir("n3", "HS[pr a, a*a]", "_", "_", "<").stdout == "1\t1\n2\t4\n3\t9\n"
    assert weir("n3", "HS[fAA]", "_", ":", "HS[pa + b]", "_", "[O]", "<").stdout == "6\n4\n2\n"
    assert weir("n3", "HS[r0]", "_", ":", "<").stdout == ""

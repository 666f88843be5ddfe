"""Hadoop Streaming jobs, and then spells, on a standalone cluster of a master and two workers."""

import os
import random
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import BUILD
from jobs import WORD_COUNT, names_here, parts, program, wait_until, write_words
from object_store import KEY_ID, SECRET, Rclone
from spark_cluster import QUICK_TO_START, Cluster, spark_variables
from test_rules import random_spell, write_tables

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("spark"), hidden=BUILD) as cluster:
        yield cluster


@pytest.fixture
def cluster(daemons, monkeypatch, weir):
    for name, value in daemons.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{daemons.variables['SPARK_HOME']}/bin", prepend=os.pathsep)
    weir("mapreduce", "--example")
    daemons.start_workers()  # in place of any that an earlier test has killed
    return daemons


def both_ways(weir, cluster, *flags):
    """Gives what the job on Spark said."""
    weir("mapreduce", "-output", "here", *flags)
    done = weir("--master", cluster.url, "mapreduce", "-output", "there", *flags, timeout=600)
    assert parts("there") == parts("here")
    assert any(parts("here"))
    return done.stderr


def test_parts_equal_the_local_ones_for_any_bytes(weir, cluster):
    write_words("example/input/many [1].txt", 20_000)
    for n, name in enumerate(
        ["-n", "it's $(x) {a,b}", "50%41 ?#+", "k=v", "two\nlines", "st*r", "a,b"]
    ):
        Path("example/input", name).write_text(f"name\t{n}\n")
    weir("n9", "save", "example/input/packed.gz")
    weir("n9", "save", "example/input/packed.zst")
    Path("example/input/odd").write_bytes(b"cr\rin\r\ncaf\xe9\t\xff\x00\n\\N\n\nunended")
    program("count", "cat; printf 'a\\rb\\377\\n'; echo reporter:counter:tasks,done,1 >&2")
    said = both_ways(
        weir, cluster, "-input", "example/input", "-mapper", "cat", "-reducer", "count"
    )
    assert "counter tasks,done: 4" in said


def test_key_fields_a_combiner_and_shipped_files(weir, cluster):
    Path("ips").write_text(
        "".join(f"{n % 3}.é{n % 5}.{n * 7 % 23 - 9}.{n % 2}\n" for n in range(300))
    )
    Path("suffix.txt").write_text("!")
    program("mark", 'sed "s/$/$(cat suffix)$MARK/"')
    both_ways(
        weir,
        cluster,
        "-input",
        "ips",
        "-files",
        "suffix.txt#suffix",
        "-cmdenv",
        "MARK=x",
        "-D",
        "stream.map.output.field.separator=.",
        "-D",
        "stream.num.map.output.key.fields=3",
        "-D",
        "map.output.key.field.separator=.",
        "-D",
        "mapreduce.partition.keypartitioner.options=-k1,2",
        "-D",
        "mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator",
        "-D",
        "mapreduce.partition.keycomparator.options=-k3,3nr -k2.2,2r",
        "-partitioner",
        "KeyFieldBasedPartitioner",
        "-combiner",
        "uniq",
        "-reducer",
        "mark",
    )


def test_spells_are_shipped_with_weir(weir, cluster):
    spell = ["example/input/input01.txt", "mapreduce", "[FWZ1]", "[cpr b, a * 10]"]
    assert (
        weir("--master", cluster.url, *spell, timeout=600).stdout
        == "Bye\t10\nHello\t10\nWorld\t20\n"
    )


def test_a_failing_program_fails_the_job_in_its_own_words(weir, cluster):
    program("bad", "echo kaput >&2; exit 3")
    flags = ["-input", "example/input", "-output", "out", "-mapper", "bad"]
    done = weir("--master", cluster.url, "mapreduce", *flags, status=1, timeout=600)
    assert "bad failed with status 3: kaput" in done.stderr
    assert names_here() == ["bad", "example"]


def start_stalled_job(cluster, folder, *flags):
    """A job whose first reduce task stalls; and that task's process."""
    program(
        "stall",
        f"if mkdir {folder}/first 2>/dev/null; then echo $$ >{folder}/first/new; "
        f"mv {folder}/first/new {folder}/first/pid; sleep 600; fi; exec python3 reduce.py",
    )
    words = [
        "--master",
        cluster.url,
        "mapreduce",
        "-input",
        "example/input",
        "-output",
        "there",
        "-mapper",
        "example/map.py",
        "-file",
        "example/reduce.py",
        "-reducer",
        "stall",
        *flags,
    ]
    running = subprocess.Popen(["weir", *words], stdin=subprocess.DEVNULL)
    wait_until(lambda: Path("first/pid").exists() or running.poll() is not None, 600)
    return running, int(Path("first/pid").read_text())


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def test_an_interrupt_stops_the_job(cluster, folder):
    running, task = start_stalled_job(cluster, folder)
    running.send_signal(signal.SIGINT)
    assert running.wait(60) == 130
    wait_until(lambda: has_ended(task))
    assert not Path("there").exists()


def kill_worker_of(cluster, task):
    worker, group = os.getsid(task), os.getpgid(task)
    assert worker in [daemon.pid for daemon in cluster.daemons[1:]]
    os.killpg(worker, signal.SIGKILL)
    next(daemon for daemon in cluster.daemons if daemon.pid == worker).wait()
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def test_a_job_outlives_a_worker(weir, cluster, folder):
    placed = ["-numReduceTasks", "2", "-partitioner", "example/partition.py"]
    running, task = start_stalled_job(cluster, folder, *placed)
    kill_worker_of(cluster, task)
    assert running.wait(600) == 0
    weir("mapreduce", "-input", "example/input", "-output", "here", *WORD_COUNT, *placed)
    assert parts("there") == parts("here")


@pytest.fixture
def site(tmp_path, monkeypatch, weir):
    """Runs a job on a one-core Spark with defaults that could harm."""
    home = tmp_path / "site"
    home.mkdir()
    variables = spark_variables(home, QUICK_TO_START)
    with (home / "spark-defaults.conf").open("a") as file:
        file.write(
            "spark.sql.files.maxRecordsPerFile 2\n"
            "spark.submit.deployMode cluster\n"
            "spark.hadoop.mapreduce.output.fileoutputformat.compress true\n"
        )
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{variables['SPARK_HOME']}/bin", prepend=os.pathsep)
    job = ["--master", "local[1]", "mapreduce", "-output", "there"]
    return lambda *flags, **options: weir(*job, *flags, timeout=600, **options)


def test_a_site_s_defaults_change_no_part(weir, site):
    Path("in").mkdir()
    Path("in/keys").write_bytes("b\nü\n😀\n東京\n".encode() * 5 + b"caf\xe9\n\xe2\x82\n")
    Path("in/.keys.crc").write_text("junk\n")
    Path("more").write_text("b\n")
    flags = ["-reducer", "cat", "-numReduceTasks", "7", "-partitioner", "KeyFieldBasedPartitioner"]
    weir("mapreduce", "-output", "here", "-input", "in", "more", *flags)
    site("-input", f"file://{Path('in').absolute()}", "more", *flags)  # Spark reads an address.
    assert parts("there") == parts("here")
    assert b"".join(parts("there")).count(b"\n") == 23


def test_a_part_that_never_reaches_the_driver_fails_the_job(site, folder):
    """So it is where a worker writes to a disk of its own. Here a reducer deletes the part before."""
    Path("keys").write_text("a\nb\n")
    program(
        "lose",
        f"cat; [ $mapreduce_task_partition = 0 ] || find {folder} -name 'part-00000*' -delete",
    )
    flags = ["-input", "keys", "-reducer", "lose", "-numReduceTasks", "2"]
    done = site(*flags, "-partitioner", "KeyFieldBasedPartitioner", status=1)
    assert "task 0 wrote 2 bytes, but its part holds 0" in done.stderr
    assert names_here() == ["keys", "lose"]


def test_a_folder_of_hidden_files_is_no_input(site):
    Path("in").mkdir()
    Path("in/_SUCCESS").write_text("junk\n")
    site("-input", "in", "-mapper", "cat", "-numReduceTasks", "0")
    assert parts("there") == []


# Spells. Each test is one session, so that Spark starts only once for it.


@pytest.fixture
def session(cluster, monkeypatch):
    """Gives a function that starts some spells on the cluster, in small tasks."""
    monkeypatch.setenv("WEIR_SPLIT", "4K")
    started = []

    def start(*spells):
        words = ["weir", "--master", cluster.url, "-c", "\n".join(spells)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(words, **pipes))
        return started[-1]

    yield start
    for running in started:
        running.terminate()
        running.communicate()


def sound_random_spells(seed, count, source="left"):
    """Random spells that have stages on the workers and succeed here, with their rows."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        spell = random_spell(rng).replace("open left", f"open {source}")
        here = subprocess.run(["weir", "-c", spell], input=b"", capture_output=True, check=False)
        words = ["weir", "--master", "any", "--explain", "-c", spell]
        plan = subprocess.run(words, input=b"", capture_output=True, check=False).stdout
        if here.returncode == 0 and b"on the workers" in plan:
            found[spell] = here.stdout
    return found


def test_random_spells_give_the_local_bytes(weir, cluster, session):
    write_tables(random.Random(1))
    weir("-c", "kept = open left.csv\nkept | save left.parquet")
    spells = sound_random_spells(1, 8)
    for spell in (
        "open left.parquet | join k [ open left.csv | where id < 9 ] | group t sum(id)",
        "open left.csv | join k kept | count",
        "open left.csv | join k [ open left.csv | freq k ] | sort count, id",
    ):
        spells[spell] = weir("-c", spell, text=False).stdout
    before = cluster.applications()
    running = session(*spells)
    assert running.communicate(timeout=900)[0] == b"".join(spells.values())
    assert running.returncode == 0
    assert len(cluster.applications() - before) == 1


def test_a_large_result_and_then_a_failure_with_no_rows(weir, session, monkeypatch):
    monkeypatch.setenv("WEIR_SPLIT", "32M")
    Path("many.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(300_000)) + "oops\n")
    large, failing = "many.csv p'r a, a x 24' r/[1-9]/", "open many.csv | set twice = 2 * n"
    running = session(large, failing)
    rows, said = running.communicate(timeout=600)
    assert (running.returncode, rows) == (1, weir("-c", large, text=False).stdout)
    assert b'n is "oops", which is not a number, in many.csv, line 300002' in said


def test_spells_from_s3_show_no_secret(weir, cluster, session, tmp_path, monkeypatch):
    write_tables(random.Random(2))
    Path(tmp_path, "s3/data").mkdir(parents=True)
    weir("-c", "kept = open left.csv")
    for name in "left.csv", "left.jsonl":
        shutil.copy(name, tmp_path / "s3/data")
    server = Rclone(tmp_path / "s3", host=cluster.host)
    try:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{cluster.host}:{server.port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        spells = sound_random_spells(2, 4, "s3://data/left")
        assert sum("s3://" in spell for spell in spells) > 1
        running = session(*spells)
        rows, said = running.communicate(timeout=600)
    finally:
        server.kill()
    assert rows == b"".join(spells.values()), said
    logs = [*cluster.home.glob("*.log"), *cluster.home.glob("work-*/app-*/*/std*")]
    assert not any(SECRET.encode() in log.read_bytes() for log in logs)


STALLED = "keys | skip 1 --by A | p'r b, a'"


@pytest.fixture
def stall(cluster, session, folder):
    """Starts spells after one whose last stage stalls once, and gives that task's Perl too.

    Every task asks Perl about the code, but only those of the last stage start it a second time.
    """
    Path("keys").write_text("".join(f"k{n % 7}\t{n}\n" for n in range(2000)))
    program(
        cluster.programs / "perl",
        f"if ! mkdir {folder}/asked-$PPID 2>/dev/null && mkdir {folder}/first 2>/dev/null; then "
        f"echo $$ >{folder}/first/new; mv {folder}/first/new {folder}/first/pid; sleep 600; fi; "
        f'exec {shutil.which("perl")} "$@"',
    )

    def start(*after):
        running = session(STALLED, *after)
        wait_until(lambda: Path("first/pid").exists() or running.poll() is not None, 600)
        return running, int(Path("first/pid").read_text())

    yield start
    (cluster.programs / "perl").unlink()


def test_an_interrupt_stops_a_spell(stall):
    running, task = stall()
    running.send_signal(signal.SIGINT)
    assert running.communicate(timeout=60)[0] == b""
    assert running.returncode == 130
    wait_until(lambda: has_ended(task))


def test_spells_outlive_a_worker(weir, cluster, stall):
    write_tables(random.Random(3))
    weir("-c", "kept = open left.csv")
    spells = sound_random_spells(3, 2)
    running, task = stall(*spells)
    kill_worker_of(cluster, task)
    stalled = weir("-c", STALLED, text=False).stdout
    assert running.communicate(timeout=600)[0] == stalled + b"".join(spells.values())

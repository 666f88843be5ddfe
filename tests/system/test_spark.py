"""The same jobs on a standalone Spark cluster: a master and two workers, on loopback."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from jobs import WORD_COUNT, names_here, parts, program, wait_until, write_words

pytestmark = pytest.mark.cluster


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


class Cluster:
    def __init__(self, home):
        prefix = Path(os.environ["WEIR_SPARK"])
        self.home, self.port, self.daemons = home, free_port(), []
        self.url = f"spark://127.0.0.1:{self.port}"
        (home / "spark-defaults.conf").write_text(
            "spark.driver.host 127.0.0.1\nspark.driver.bindAddress 127.0.0.1\n"
            "spark.executor.memory 600m\nspark.master.rest.enabled false\n"
            + "".join(
                f"spark.{jvm}.extraJavaOptions -XX:TieredStopAtLevel=1\n"
                for jvm in ("driver", "executor")
            )
        )
        self.variables = {
            "JAVA_HOME": str(prefix / "lib/jvm"),
            "SPARK_HOME": str(next(prefix.glob("lib/python3*/site-packages/pyspark"))),
            "SPARK_CONF_DIR": str(home),
            "SPARK_LOCAL_DIRS": str(home),
            "PYSPARK_PYTHON": str(prefix / "bin/python"),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        }

    def start(self, kind, ready, *words):
        log = self.home / f"{len(self.daemons)}.log"
        command = [
            f"{self.variables['SPARK_HOME']}/bin/spark-class",
            f"org.apache.spark.deploy.{kind}",
            "--host",
            "127.0.0.1",
            "--webui-port",
            free_port(),
            *words,
        ]
        with log.open("w") as file:
            daemon = subprocess.Popen(
                command,
                env=os.environ | self.variables,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.daemons.append(daemon)
        wait_until(lambda: ready in log.read_text() or daemon.poll() is not None)
        assert daemon.poll() is None, log.read_text()

    def start_worker(self):
        work = self.home / f"work-{len(self.daemons)}"
        self.start(
            "worker.Worker",
            "Successfully registered",
            "--cores",
            "1",
            "--memory",
            "1g",
            "--work-dir",
            work,
            self.url,
        )

    def stop(self):
        for daemon in self.daemons:
            with suppress(ProcessLookupError):
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("spark"))
    try:
        cluster.start("master.Master", "ALIVE", "--port", cluster.port)
        cluster.start_worker()
        cluster.start_worker()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def cluster(daemons, monkeypatch, weir):
    for name, value in daemons.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{daemons.variables['SPARK_HOME']}/bin", prepend=os.pathsep)
    weir("mapreduce", "--example")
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
    weir("n9", "save", "example/input/packed.bz2")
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


def test_a_job_outlives_a_worker(weir, cluster, folder):
    placed = ["-numReduceTasks", "2", "-partitioner", "example/partition.py"]
    running, task = start_stalled_job(cluster, folder, *placed)
    worker, group = os.getsid(task), os.getpgid(task)
    assert worker in [daemon.pid for daemon in cluster.daemons[1:]]
    os.killpg(worker, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
    assert running.wait(600) == 0
    weir("mapreduce", "-input", "example/input", "-output", "here", *WORD_COUNT, *placed)
    assert parts("there") == parts("here")
    cluster.start_worker()


@pytest.fixture
def site(tmp_path, monkeypatch, weir):
    """Runs a job on a one-core Spark with the system's Python, and with defaults that could harm."""
    home = tmp_path / "site"
    home.mkdir()
    variables = Cluster(home).variables | {"PYSPARK_PYTHON": "/usr/bin/python3"}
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


def test_a_site_s_defaults_and_python_change_no_part(weir, site):
    Path("in").mkdir()
    Path("in/keys").write_bytes("b\nü\n😀\n東京\n".encode() * 5 + b"caf\xe9\n\xe2\x82\n")
    Path("in/.keys.crc").write_text("junk\n")
    flags = ["-input", "in", "-reducer", "cat", "-numReduceTasks", "7"]
    flags += ["-partitioner", "KeyFieldBasedPartitioner"]
    weir("mapreduce", "-output", "here", *flags)
    site(*flags)
    assert parts("there") == parts("here")
    assert b"".join(parts("there")).count(b"\n") == 22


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

"""A standalone Spark cluster on this machine: a master, and two workers of one core each.

Given the right to, it makes three private networks, joined by a bridge. The calling thread, and so
the master and the driver, move into one. Each worker has another, and cannot see weir's files.
"""

import ctypes
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from jobs import wait_until

CLONE_NEWNET = 0x40000000
SUBNET = "10.77.0"
LIBRARIES = "libisal.so libutf8proc.so libcurl.so"  # weir's, which Java and Python do without

# Its arguments are the folder to hide, the libraries to hide, and a command. It waits for a line.
ISOLATED = """
[ -z "$1" ] || mount -t tmpfs none "$1"
for name in $2; do
    for file in /usr/lib/*/"$name"*; do [ -L "$file" ] || mount --bind /dev/null "$file"; done
done
shift 2
echo isolated
read -r _
exec "$@"
"""

libc = ctypes.CDLL(None)


def ip(*commands, within=None):
    enter = ["nsenter", f"--target={within}", "--net"] if within else []
    subprocess.run([*enter, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def can_isolate():
    trial = "ip link add one type veth peer name two && ip link add hub type bridge"
    words = ["unshare", "--net", "--mount", "sh", "-c", trial]
    return subprocess.run(words, capture_output=True, check=False).returncode == 0


def spark_variables(home, settings, host="127.0.0.1"):
    prefix = Path(os.environ["WEIR_SPARK"])
    settings = {"spark.driver.host": host, "spark.master.rest.enabled": "false"} | settings
    (home / "spark-defaults.conf").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))
    return {
        "JAVA_HOME": str(prefix / "lib/jvm"),
        "SPARK_HOME": str(next(prefix.glob("lib/python3*/site-packages/pyspark"))),
        "SPARK_CONF_DIR": str(home),
        "SPARK_LOCAL_DIRS": str(home),
        "PYSPARK_PYTHON": "/usr/bin/python3",
        "SPARK_LOCAL_IP": host,
        "SPARK_LOCAL_HOSTNAME": host,
    }


QUICK_TO_START = {
    "spark.executor.memory": "600m",
    # A worker that is killed takes its link with it, so a fetch from it would wait for minutes.
    "spark.shuffle.io.connectionTimeout": "15s",
    "spark.shuffle.io.maxRetries": "0",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


class Cluster:
    def __init__(self, home, settings=QUICK_TO_START, hidden=None):
        self.home, self.hidden, self.daemons = home, hidden, []
        self.programs = home / "programs"  # which come first on the workers' PATH
        self.programs.mkdir()
        self.is_isolated = can_isolate()
        self.host = f"{SUBNET}.1" if self.is_isolated else "127.0.0.1"
        self.variables = spark_variables(home, settings, self.host)
        self.first_network = os.open("/proc/thread-self/ns/net", os.O_RDONLY)

    def __enter__(self):
        try:
            if self.is_isolated:
                assert libc.unshare(CLONE_NEWNET) == 0
                ip("link set lo up", "link add hub type bridge", "link set hub up")
                ip(f"address add {self.host}/24 dev hub")
            said = self.await_line(self.start("master.Master", self.host, "--port", "0"), "ALIVE")
            self.url = re.search(r"spark://[\d.]+:\d+", said)[0]
            self.start_workers()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in self.daemons:
            with suppress(ProcessLookupError):
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()
        assert not self.is_isolated or libc.setns(self.first_network, CLONE_NEWNET) == 0
        os.close(self.first_network)

    def start(self, kind, host, *words, wrapper=()):
        program = [
            f"{self.variables['SPARK_HOME']}/bin/spark-class",
            f"org.apache.spark.deploy.{kind}",
        ]
        variables = {"SPARK_LOCAL_IP": host, "SPARK_LOCAL_HOSTNAME": host}
        variables["PATH"] = f"{self.programs}{os.pathsep}{os.environ['PATH']}"
        variables["SPARK_DAEMON_JAVA_OPTS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        with (self.home / f"{len(self.daemons)}.log").open("w") as log:
            daemon = subprocess.Popen(
                [*wrapper, *program, "--host", host, "--webui-port", "0", *words],
                cwd=self.home,
                env=os.environ | self.variables | variables,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.daemons.append(daemon)
        return daemon

    def applications(self):
        """Those that have run on any worker, as any one may have been killed."""
        return {folder.name for folder in self.home.glob("work-*/app-*")}

    def await_line(self, daemon, text):
        log = self.home / f"{self.daemons.index(daemon)}.log"
        wait_until(lambda: text in log.read_text() or daemon.poll() is not None)
        assert daemon.poll() is None, log.read_text()
        return log.read_text()

    def start_worker(self):
        nth = len(self.daemons)
        words = [
            "--cores",
            "1",
            "--memory",
            "3g",
            "--work-dir",
            self.home / f"work-{nth}",
            self.url,
        ]
        if not self.is_isolated:
            return self.start("worker.Worker", self.host, *words)
        host, unshare = f"{SUBNET}.{nth + 1}", ["unshare", "--net", "--mount"]
        wrapper = [*unshare, "sh", "-ec", ISOLATED, "sh", self.hidden or "", LIBRARIES]
        worker = self.start("worker.Worker", host, *words, wrapper=wrapper)
        self.await_line(worker, "isolated")
        ip(f"link add to{nth} type veth peer name wire netns {worker.pid}")
        ip(f"link set to{nth} master hub up")
        ip(
            "link set lo up",
            f"address add {host}/24 dev wire",
            "link set wire up",
            within=worker.pid,
        )
        worker.stdin.write(b"\n")
        worker.stdin.close()
        return worker

    def start_workers(self):
        """As many as make two that are alive."""
        alive = sum(worker.poll() is None for worker in self.daemons[1:])
        for worker in [self.start_worker() for _ in range(2 - alive)]:
            self.await_line(worker, "Successfully registered")

"""The Spark application of one weir session. core/cluster/spark/application.c is the other end.

It runs one job at a time, until its requests end. A job is JSON, with these members:

stages       each after its inputs. A stage has a `number`, a count of `tasks`, and as `inputs` the
             numbers of the stages whose blocks it receives. The blocks of the last are the result
archives     by name. Each gives paths on this machine by their places in it, and is sent only once
environment  variables for the tasks

A Hadoop Streaming job may have more: see streaming.py.
"""

import json
import re
import select
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import bundle
import streaming
import tasks
from pyspark import SparkConf, SparkContext, StorageLevel
from tasks import Ending, Job

PIECE_BYTES = 16 << 20  # of a large result, which the driver holds a few pieces at a time
SETTINGS = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}


class Replies:
    def __init__(self, pipe: IO[bytes]) -> None:
        self.pipe, self.lock = pipe, threading.Lock()

    def send(self, tag: int, content: bytes) -> None:
        with self.lock, suppress(BrokenPipeError):
            tasks.write_message(self.pipe, tag, content)
            self.pipe.flush()


class Relay:
    """The value of a job's accumulator, which passes on what each task says when it first ends."""

    def __init__(self, replies: Replies) -> None:
        self.replies, self.lock, self.is_open = replies, threading.Lock(), True
        self.sizes: dict[tuple[int, int], int] = {}

    def extend(self, endings: list[Ending]) -> None:
        with self.lock:
            for stage, task, report, size, blocks in endings:
                if self.is_open and (stage, task) not in self.sizes:
                    self.sizes[stage, task] = size
                    for block in blocks:
                        self.replies.send(0, block)
                    self.replies.send(tasks.REPORT, report)

    def close(self) -> None:
        with self.lock:
            self.is_open = False


def reason_for(fault: Exception) -> bytes:
    """A task's own words; else Python's last error, or Java's first."""
    text = str(fault)
    ours = re.findall(r"<weir>(?!\{text)(.*?)</weir>", text)
    pythons = re.findall(r"^\w+Error: .*", text, re.MULTILINE)
    javas = re.findall(r"^: (.*)", text, re.MULTILINE)
    reasons = ours[-1:] or pythons[-1:] or javas or text.splitlines() or [repr(fault)]
    return str(reasons[0]).encode(errors="replace")


class Application:
    def __init__(self, context: SparkContext, folder: Path, replies: Replies) -> None:
        self.context, self.folder, self.replies = context, folder, replies

    def ship(self, program: Path, share: Path) -> None:
        self.add_archives({tasks.BUNDLE: bundle.members_of_weir(program, share)})
        self.context.addPyFile(tasks.__file__)
        self.context.addPyFile(streaming.__file__)

    def await_workers(self, requests: IO[bytes]) -> None:
        """The cores are not known until then. No request comes first, unless the session ends."""
        with ThreadPoolExecutor() as pool:
            trial = pool.submit(self.context.parallelize([], 1).count)
            while not wait([trial], 0.1).done:
                if select.select([requests], [], [], 0)[0]:
                    self.context.cancelAllJobs()
            trial.result()

    def say_ready(self) -> None:
        self.replies.send(tasks.READY, b"%d" % self.context.defaultParallelism)

    def add_archives(self, archives: dict[str, dict[str, str]]) -> None:
        for name, members in archives.items():
            path = self.folder / f"{name}.tar"
            if not path.exists():
                bundle.pack(members, self.folder / "draft").rename(path)
                self.context.addArchive(f"{path}#{name}")

    def build(self, job: Job, relay: Relay) -> Any:
        """The blocks of the stages that send to no other."""
        endings = self.context.accumulator(relay, tasks.Appending())
        sent: dict[int, Any] = {}
        for stage in job["stages"]:
            if stage["inputs"]:
                blocks = self.context.union([sent.pop(number) for number in stage["inputs"]])
                received = blocks.partitionBy(stage["tasks"], int)
            elif "addresses" in stage:
                received = streaming.read(self.context, stage)
            else:
                received = self.context.parallelize([], stage["tasks"])
            task = partial(tasks.run_task, job, stage["number"], endings)
            sent[stage["number"]] = received.mapPartitionsWithIndex(task)
        return self.context.union(list(sent.values())) if len(sent) > 1 else sent.popitem()[1]

    def gather(self, job: Job, result: Any, relay: Relay) -> None:
        """All tasks run before any large result is fetched. Small ones come with the reports."""
        stage = job["stages"][-1]["number"]
        try:
            result.persist(StorageLevel.DISK_ONLY)._jrdd.count()
            sizes = {task: size for (of, task), size in relay.sizes.items() if of == stage}
            large = {task for task, size in sizes.items() if size > tasks.small_bytes(job)}
            if large and relay.is_open:
                pieces = sum(sizes[task] for task in large) // PIECE_BYTES + 1
                blocks = result.filter(lambda sent: sent[0] in large).values()
                by_content = blocks.keyBy(tasks.checksum).partitionBy(pieces, int)
                for _, block in by_content.toLocalIterator(prefetchPartitions=True):
                    if not relay.is_open:
                        break
                    self.replies.send(0, block)
        finally:
            result.unpersist()

    def run(self, job: Job, relay: Relay) -> None:
        reason = b""
        try:
            self.add_archives(job["archives"])
            result = self.build(job, relay)
            if "output" in job:
                streaming.write(self.context, job, result, lambda: relay.is_open)
            else:
                self.gather(job, result, relay)
        except Exception as fault:
            reason = reason_for(fault)
        relay.close()
        self.replies.send(tasks.DONE, reason)
        self.say_ready()

    def cancel(self, running: threading.Thread, relay: Relay) -> None:
        relay.close()
        while running.is_alive():
            self.context.cancelAllJobs()
            running.join(0.1)

    def serve(self, requests: IO[bytes]) -> None:
        running, relay = threading.Thread(), Relay(self.replies)
        self.await_workers(requests)
        self.say_ready()
        for tag, content in tasks.read_messages(requests):
            if tag == tasks.JOB:
                job = json.loads(content)
            elif tag == tasks.BRIEF:
                relay = Relay(self.replies)
                running = threading.Thread(target=self.run, args=(job | {"brief": content}, relay))
                running.start()
            else:
                self.cancel(running, relay)
        self.cancel(running, relay)


def main(requests_path: str, replies_path: str, program: str, share: str) -> None:
    settings = SparkConf().setAll(list((SETTINGS | streaming.SETTINGS).items()))
    with (
        Path(requests_path).open("rb") as requests,
        Path(replies_path).open("wb") as pipe,
        tempfile.TemporaryDirectory(prefix="weir-spark-") as folder,
    ):
        replies = Replies(pipe)
        try:
            with SparkContext(conf=settings) as context:
                application = Application(context, Path(folder), replies)
                application.ship(Path(program), Path(share))
                application.serve(requests)
        except Exception as fault:
            replies.send(tasks.DONE, reason_for(fault))


if __name__ == "__main__":
    main(*sys.argv[1:])

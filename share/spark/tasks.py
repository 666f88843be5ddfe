"""What runs on Spark's workers: a weir process for each task, and the pipes to it.

Rows pass only as blocks, which nothing here looks into. core/cluster/spark/message.h has the tags.
"""

import os
import struct
import subprocess
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from pyspark import AccumulatorParam, SparkFiles

READY, JOB, BRIEF, TASK, REPORT, CANCEL, DONE, FILE = range(-1, -9, -1)
HEADER = struct.Struct("=iI")
BUNDLE = "weir"  # the folder of the program, among Spark's files

Job = dict[str, Any]
Message = tuple[int, bytes]
Ending = tuple[int, int, bytes, int, list[bytes]]  # stage, task, report, bytes sent, small result


class JobError(Exception):
    """Its text is marked, so that the driver can find it in Spark's report."""

    def __init__(self, text: str) -> None:
        super().__init__(f"<weir>{text}</weir>")


class Appending(AccumulatorParam):  # type: ignore[misc]
    def zero(self, _: Any) -> list[Any]:
        return []

    def addInPlace(self, items: Any, more: list[Any]) -> Any:
        items.extend(more)
        return items


def small_bytes(job: Job) -> int:
    """A result of no more than this goes with its task's report. Spark limits their sum."""
    return int(min(16 << 20, (128 << 20) // job["stages"][-1].get("tasks", 1)))


def checksum(block: bytes) -> int:
    return zlib.crc32(block[:64])


def read_messages(pipe: IO[bytes]) -> Iterator[Message]:
    while len(header := pipe.read(HEADER.size)) == HEADER.size:
        tag, size = HEADER.unpack(header)
        content = pipe.read(size)
        if len(content) < size:
            return
        yield tag, content


def write_message(pipe: IO[bytes], tag: int, content: bytes) -> None:
    pipe.write(HEADER.pack(tag, len(content)))
    pipe.write(content)


def feed(pipe: IO[bytes], first: list[Message], rest: Iterable[Message], faults: list[Any]) -> None:
    try:
        with suppress(BrokenPipeError), pipe:
            for messages in (first, rest):
                for tag, content in messages:
                    write_message(pipe, tag, content)
    except BaseException as fault:  # Spark's own, which the task's thread must raise
        faults.append(fault)


@cache
def make_runnable(archive: str) -> None:
    """Spark unpacks an archive without the modes of its files."""
    for path in Path(SparkFiles.get(archive)).rglob("*"):
        path.chmod(0o755)


def converse(job: Job, first: list[Message], rest: Iterable[Message]) -> Iterator[Message]:
    """Run weir on some messages. It ends by itself if this process does."""
    for archive in BUNDLE, *job["archives"]:
        make_runnable(archive)
    program = Path(SparkFiles.get(BUNDLE), "weir").absolute()
    variables = {"WEIR_FILES": str(Path(SparkFiles.getRootDirectory()).absolute())}
    faults: list[BaseException] = []
    with (
        tempfile.TemporaryFile() as said,
        subprocess.Popen(
            [program, "--task"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=said,
            env={**os.environ, **job["environment"], **variables},
        ) as child,
    ):
        assert child.stdout
        feeder = threading.Thread(target=feed, args=(child.stdin, first, rest, faults), daemon=True)
        feeder.start()
        yield from read_messages(child.stdout)
        feeder.join()
        if faults:
            raise faults[0]
        if child.wait():
            said.seek(0)
            text = said.read(2000).decode(errors="replace").removeprefix("weir: ")
            raise JobError("; ".join(text.splitlines()) or f"a task ended with {child.returncode}")


def run_task(
    job: Job, stage: int, endings: Any, task: int, received: Iterable[Message]
) -> Iterator[Message]:
    """Gives the blocks that the task sends. A failure of weir's own is in its report."""
    gives_result = stage == job["stages"][-1]["number"] and "output" not in job
    first = [(BRIEF, job["brief"]), (TASK, struct.pack("=II", stage, task))]
    report, size, small, limit = b"", 0, [], small_bytes(job) if gives_result else 0
    for tag, content in converse(job, first, received):
        if tag == REPORT:
            report = content
            continue
        size += len(content)
        if gives_result and size <= limit:
            small.append(content)
        yield task if gives_result else tag, content
    endings.add([(stage, task, report, size, small if size <= limit else [])])

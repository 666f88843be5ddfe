"""What runs on Spark's workers: a job's programs, and the placing of their lines.

core/cluster/keys.c has the same rules for one machine, and the tests hold the two together.
"""

import hashlib
import io
import os
import re
import struct
import subprocess
import tarfile
import tempfile
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

Job = dict[str, Any]
Place = tuple[int, tuple[Any, ...], bytes]  # the partition, the order within it, the line

COUNTER = re.compile(rb"reporter:counter:(.*),\s*(-?\d+)\s*")
NUMBER = re.compile(rb"\s*(-?(?:\d+\.?\d*|\.\d+))")
NOT_UTF8 = re.compile("[\udc80-\udcff]")  # as surrogateescape decodes such bytes
FLIPPED = bytes(range(255, -1, -1))


class JobError(Exception):
    """Its text is marked, so that the driver can find it in Spark's report."""

    def __init__(self, text: str) -> None:
        super().__init__(f"<weir>{text}</weir>")


def feed(pipe: IO[bytes], lines: Iterable[bytes], faults: list[BaseException]) -> None:
    try:
        with suppress(BrokenPipeError), pipe:
            pipe.writelines(lines)
    except BaseException as fault:  # Spark's own, which the task's thread must raise
        faults.append(fault)


class Task:
    """A folder that holds the shipped files, and the programs that run in it."""

    def __init__(self, job: Job, bundle: str, number: int) -> None:
        self.job = job
        self.counters: Counter[str] = Counter()
        self.folder = tempfile.TemporaryDirectory(prefix="weir-task-")
        with tarfile.open(bundle) as archive:
            # Debian 12's Python has no filters. The driver made this archive, so it needs none.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(self.folder.name)
        self.variables = dict(entry.split("=", 1) for entry in job["environment"])
        self.variables["mapreduce_task_partition"] = str(number)

    def listen(self, pipe: IO[bytes], said: deque[bytes]) -> None:
        for line in pipe:
            if counter := COUNTER.fullmatch(line):
                self.counters[counter[1].decode(errors="replace")] += int(counter[2])
            else:
                os.write(2, line)
                said.append(line)

    def run(self, role: str, lines: Iterable[bytes]) -> Iterator[bytes]:
        program = self.job[role]
        if not program:
            yield from lines
            return
        work = Path(self.folder.name, "work")
        variables = {"mapreduce_task_ismap": str(role != "reducer").lower(), **self.variables}
        pipe = subprocess.PIPE
        try:
            child = subprocess.Popen(
                program["argv"],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=work,
                env={**os.environ, **variables},
            )
        except OSError as fault:
            raise JobError(f"cannot run {program['name']}: {fault.strerror}") from None
        said: deque[bytes] = deque(maxlen=5)
        faults: list[BaseException] = []
        helpers = [
            threading.Thread(target=feed, args=(child.stdin, lines, faults), daemon=True),
            threading.Thread(target=self.listen, args=(child.stderr, said), daemon=True),
        ]
        try:
            for helper in helpers:
                helper.start()
            yield from child.stdout or ()
            for helper in helpers:
                helper.join()
            status = child.wait()
        finally:
            child.kill()
        if faults:
            raise faults[0]
        if status < 0 or (status and not self.job["ignores_status"]):
            text = b"".join(said).decode(errors="replace").strip()
            raise JobError(f"{program['name']} failed with status {status}: {text}")

    def whole_lines(self, output: Iterable[bytes]) -> Iterator[bytes]:
        for line in output:
            ended = line if line.endswith(b"\n") else line + b"\n"
            if self.job["cr_ends_lines"] and b"\r" in ended:
                yield from io.BytesIO(ended.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
            else:
                yield ended

    def map(self, path: str, lines: Iterable[bytes]) -> Iterator[bytes]:
        self.variables.update(mapreduce_map_input_file=path, map_input_file=path)
        return self.run("mapper", lines)

    def place(self, output: Iterable[bytes]) -> Iterator[Place]:
        """From a mapper's output to the lines that reducers see, each with its place."""
        job = self.job
        separator, fields = job["separator"].encode(), job["key_fields"]
        keyed: Iterable[tuple[bytes, bytes]] = (
            cut_key(line, separator, fields) for line in self.whole_lines(output)
        )
        if job["combiner"]:
            ordered = sorted(keyed, key=lambda pair: (order_of(job, pair[0]), pair[1]))
            combined = self.whole_lines(self.run("combiner", (line for _, line in ordered)))
            keyed = (cut_key(line, b"\t", fields if separator == b"\t" else 1) for line in combined)
        if not job["partitioner"]:
            return ((partition_of(job, key, line), order_of(job, key), line) for key, line in keyed)
        keyed = list(keyed)
        answers = self.ask_partitioner([line for _, line in keyed])
        return ((answers[n], order_of(job, key), line) for n, (key, line) in enumerate(keyed))

    def ask_partitioner(self, lines: list[bytes]) -> list[int]:
        name, count = self.job["partitioner"]["name"], self.job["reducers"]
        answers = [
            answer.strip().decode(errors="replace") for answer in self.run("partitioner", lines)
        ]
        for answer in answers:
            if not (answer.isdecimal() and int(answer) < count):
                wanted = f"a number from 0 to {count - 1}"
                raise JobError(f'the partitioner {name} answered "{answer}", which is not {wanted}')
        if len(answers) != len(lines):
            raise JobError(
                f"the partitioner {name} gave {len(answers)} answers for {len(lines)} lines"
            )
        return [int(answer) for answer in answers]


def cut_key(line: bytes, separator: bytes, fields: int) -> tuple[bytes, bytes]:
    """The key, and the line with a tab after it."""
    parts = line[:-1].split(separator, fields)
    key = separator.join(parts[:fields])
    return key, (key + b"\t" + parts[fields] + b"\n" if len(parts) > fields else line)


def range_of(job: Job, key: bytes, bounds: list[int]) -> bytes:
    first, first_character, last, last_character = bounds[:4]
    separator = job["key_separator"].encode()
    fields = key.split(separator)

    def start_of(field: int) -> int:
        return sum(len(text) + len(separator) for text in fields[: field - 1])

    end = len(key)
    if last:
        end = (
            start_of(last) + last_character
            if last_character
            else start_of(last + 1) - len(separator)
        )
    return key[start_of(first) + first_character - 1 : end]


def order_of(job: Job, key: bytes) -> tuple[Any, ...]:
    order: list[Any] = []
    for bounds in job["sort_ranges"]:
        part, numeric, flipped = range_of(job, key, bounds), bounds[4], bounds[5]
        if numeric:
            digits = NUMBER.match(part)
            number = Decimal(digits[1].decode() if digits else 0)
            order.append(number.copy_negate() if flipped else number)
        else:
            order.append((*part.translate(FLIPPED), 256) if flipped else part)
    return tuple(order)


def utf16_units(text: bytes) -> Iterable[int]:
    """What Java's string of the text holds. A byte that is not UTF-8 counts as U+FFFD."""
    decoded = NOT_UTF8.sub("\ufffd", text.decode(errors="surrogateescape"))
    return (unit for (unit,) in struct.iter_unpack("<H", decoded.encode("utf-16-le")))


def partition_of(job: Job, key: bytes, line: bytes) -> int:
    count: int = job["reducers"]
    if not job["partitions_by_fields"]:
        hashed = line if len(line) == len(key) + 1 else key
        return int.from_bytes(hashlib.md5(hashed, usedforsecurity=False).digest(), "big") % count
    ranges = b"".join(range_of(job, key, bounds) for bounds in job["partition_ranges"])
    code = 0
    for unit in memoryview(ranges).cast("b") if job["partition_ranges"] else utf16_units(key):
        code = (31 * code + unit) & 0xFFFFFFFF
    return (code & 0x7FFFFFFF) % count

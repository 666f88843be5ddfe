"""Runs one job on Spark. core/cluster/spark.c describes it, as JSON in the file that it names."""

import json
import re
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pyspark import AccumulatorParam, SparkConf, SparkFiles
from pyspark.sql import SparkSession, functions
from tasks import Job, JobError, Place, Task

ROLES = ("mapper", "combiner", "reducer", "partitioner")
BUNDLE = "weir-job.tar"
SETTINGS = {
    "spark.ui.enabled": "false",
    # A cluster's own defaults could turn a file that cannot be read into fewer rows.
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.maxRecordsPerFile": "0",  # so that a task writes one file
}
Reports = dict[tuple[str, int], Counter[str]]


class ByTask(AccumulatorParam):  # type: ignore[misc]
    """What each task that had input counted in a stage. One that runs again replaces its own."""

    def zero(self, _: Reports) -> Reports:
        return {}

    def addInPlace(self, reports: Reports, more: Reports) -> Reports:
        return reports | more


def pack(job: Job, path: Path) -> None:
    """Put in one file all that tasks need, and have their commands name it there."""
    with tarfile.open(path, "w", dereference=True) as bundle:
        bundle.add(path.parent, "work", recursive=False)
        for name, source in job["files"].items():
            bundle.add(source, f"work/{name}")
        for role in filter(job.get, ROLES):
            argv = job[role]["argv"]
            if job[role]["is_spell"]:
                bundle.add(argv[0], f"{role}/weir")
                bundle.add(Path(job["share"], "preludes"), f"{role}/share/preludes")
                argv[0] = f"../{role}/weir"
            elif Path(argv[0]).is_absolute() and not argv[0].startswith(("/bin/", "/usr/bin/")):
                bundle.add(argv[0], f"{role}/{Path(argv[0]).name}")
                argv[0] = f"../{role}/{Path(argv[0]).name}"
            for word in argv[1:]:  # as in `python3 map.py`
                if Path(word[:255]).is_file() and not Path(word).is_absolute() and ".." not in word:
                    bundle.add(word, f"work/{word}")


def address(path: str) -> str:
    return path if "://" in path else f"file://{Path(path).absolute()}"


def read_lines(spark: SparkSession, paths: list[str], recursive: bool) -> Any:
    """Pairs of a file and a line of it. Read as text and cast back, bytes stay as they are."""
    literal = [p if "://" in p else re.sub(r"([*?\[\]{}\\])", r"\\\1", address(p)) for p in paths]
    text = spark.read.text(literal, lineSep="\n", recursiveFileLookup=recursive)
    return text.select(functions.input_file_name(), text.value.cast("binary")).rdd


def run_stages(spark: SparkSession, job: Job, reports: Any) -> Any:
    def map_task(number: int, rows: Iterable[tuple[str, bytes]]) -> Iterator[Any]:
        task = Task(job, SparkFiles.get(BUNDLE), number)
        with task.folder:
            for path, same in groupby(rows, itemgetter(0)):
                name = unquote(path).removeprefix("file://")
                output = task.map(name, (bytes(line) + b"\n" for _, line in same))
                yield from (
                    ((place, 0) for place in task.place(output)) if job["reducers"] else output
                )
                reports.add({("map", number): task.counters})

    def reduce_task(number: int, pairs: Iterable[tuple[Place, int]]) -> Iterator[bytes]:
        for _, same in groupby(pairs, lambda pair: pair[0][0]):  # once, unless there are none
            task = Task(job, SparkFiles.get(BUNDLE), number)
            with task.folder:
                yield from task.run("reducer", (place[2] for place, _ in same))
            reports.add({("reduce", number): task.counters})

    lines = read_lines(spark, job["inputs"], job["reads_subfolders"])
    mapped = lines.mapPartitionsWithIndex(map_task)
    if not job["reducers"]:
        return mapped
    shuffled = mapped.repartitionAndSortWithinPartitions(job["reducers"], itemgetter(0))
    return shuffled.mapPartitionsWithIndex(reduce_task)


def write_lines(spark: SparkSession, lines: Any, folder: str) -> dict[int, int]:
    """Gives the number of bytes that each task wrote."""
    sizes = spark.sparkContext.accumulator({}, ByTask())

    def as_rows(number: int, part: Iterable[bytes]) -> Iterator[tuple[bytes]]:
        size = 0
        for line in part:
            row = line.removesuffix(b"\n")
            size += len(row) + 1
            yield (row,)
        sizes.add({("write", number): Counter(bytes=size)})

    rows = lines.mapPartitionsWithIndex(as_rows)
    frame = spark.createDataFrame(rows, "value binary", verifySchema=False)
    frame.select(frame.value.cast("string")).write.text(folder, compression="none", lineSep="\n")
    return {number: counts["bytes"] for (_, number), counts in sizes.value.items()}


def find_parts(listing: Iterable[Any], sizes: dict[int, int]) -> dict[int, Any]:
    """The file of each task that wrote one. Each must hold all that its task wrote."""
    found = {
        int(name.split("-")[1]): status
        for status in listing
        if (name := status.getPath().getName()).startswith("part-")
    }
    for number, size in sizes.items():
        arrived = found[number].getLen() if number in found else 0
        if arrived != size:
            raise JobError(
                f"task {number} wrote {size} bytes, but its part holds {arrived}; "
                "the output must be in a place that this machine and every worker share"
            )
    return {number: status.getPath() for number, status in found.items()}


def run(spark: SparkSession, job: Job) -> None:
    context = spark.sparkContext
    path = context._jvm.org.apache.hadoop.fs.Path
    output, draft = path(address(job["output"])), path(address(job["draft"]))
    files = output.getFileSystem(context._jsc.hadoopConfiguration())
    if files.exists(output):
        raise JobError(f"the output folder {job['output']} already exists")
    if files.getScheme() == "file":
        files = files.getRawFileSystem()  # which leaves no checksum files

    reports = context.accumulator({}, ByTask())
    written, whole = path(draft, "written"), path(draft, "whole")
    try:
        sizes = write_lines(spark, run_stages(spark, job, reports), written.toString())
        parts = find_parts(files.listStatus(written), sizes)
        last = "reduce" if job["reducers"] else "map"
        files.mkdirs(whole)
        for number, task in enumerate(sorted(n for stage, n in reports.value if stage == last)):
            part = path(whole, f"part-{number:05}")
            if not (
                files.rename(parts[task], part) if task in parts else files.createNewFile(part)
            ):
                raise JobError(f"cannot make {part.toString()}")
        files.createNewFile(path(whole, "_SUCCESS"))
        files.mkdirs(output.getParent())
        if files.exists(output) or not files.rename(whole, output):
            raise JobError(f"cannot make {job['output']}")
    finally:
        files.delete(draft, True)
    for counters in reports.value.values():
        for name, total in counters.items():
            print(f"reporter:counter:{name},{total}")


def main() -> int:
    job = json.loads(Path(sys.argv[1]).read_bytes())
    try:
        with tempfile.TemporaryDirectory() as folder:
            pack(job, Path(folder, BUNDLE))
            settings = SparkConf().setAll(list(SETTINGS.items()))
            with SparkSession.builder.config(conf=settings).getOrCreate() as spark:
                spark.sparkContext.addFile(str(Path(folder, BUNDLE)))
                spark.sparkContext.addPyFile(str(Path(__file__).with_name("tasks.py")))
                run(spark, job)
    except Exception as fault:
        ours = re.findall(r"<weir>(?!\{)(.*?)</weir>", str(fault), re.DOTALL)
        lines = ours[-1].splitlines() if ours else str(fault).splitlines()[:2]
        print("\x01" + "; ".join(lines))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

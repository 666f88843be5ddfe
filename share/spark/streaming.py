"""The ends of a Hadoop Streaming job, which may be on any file system that Spark knows.

In such a job, a stage may have `addresses` to read, and `recursive`. The job has an `output` folder,
and a `draft` to build it in. Its last tasks send whole lines, and an empty block if they had input.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pyspark import SparkContext
from pyspark.sql import SparkSession, functions
from tasks import FILE, Appending, Job, JobError, Message

BLOCK_SHIFT = 12  # A block of input has up to 4096 lines.
SETTINGS = {
    # A cluster's own defaults could turn a file that cannot be read into fewer rows.
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.maxRecordsPerFile": "0",  # so that a task writes one file
}


def address(path: str) -> str:
    return path if "://" in path else f"file://{Path(path).absolute()}"


def as_messages(blocks: Iterable[tuple[str, bytes]]) -> Iterator[Message]:
    last = None
    for path, lines in blocks:
        if path != last:
            yield FILE, unquote(path).removeprefix("file://").encode()
        last = path
        yield 0, bytes(lines) + b"\n"


def read(context: SparkContext, stage: Job) -> Any:
    """The JVM joins lines into blocks. Read as text and cast back, bytes stay as they are."""
    reader = SparkSession(context).read
    text = reader.text(stage["addresses"], lineSep="\n", recursiveFileLookup=stage["recursive"])
    lines = text.select(
        functions.input_file_name().alias("path"),
        functions.struct(functions.monotonically_increasing_id().alias("nth"), "value").alias(
            "line"
        ),
    )
    joined = functions.concat_ws(
        "\n", functions.sort_array(functions.collect_list("line"))["value"]
    )
    block = functions.shiftright("line.nth", BLOCK_SHIFT).alias("block")
    blocks = lines.groupBy("path", block).agg(joined.cast("binary").alias("lines"))
    return blocks.orderBy("path", "block").select("path", "lines").rdd.mapPartitions(as_messages)


def write_blocks(context: SparkContext, blocks: Any, folder: str) -> dict[int, int]:
    """Gives the number of bytes that each task wrote, if it had input."""
    sizes = context.accumulator([], Appending())

    def as_rows(task: int, sent: Iterable[Message]) -> Iterator[tuple[bytes]]:
        lengths = []
        for _, lines in sent:
            lengths.append(len(lines))
            if lines:
                yield (lines[:-1],)
        if lengths:
            sizes.add([(task, sum(lengths))])

    rows = blocks.mapPartitionsWithIndex(as_rows)
    frame = SparkSession(context).createDataFrame(rows, "value binary", verifySchema=False)
    frame.select(frame.value.cast("string")).write.text(folder, compression="none", lineSep="\n")
    return dict(sizes.value)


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


def write(context: SparkContext, job: Job, blocks: Any, is_wanted: Callable[[], bool]) -> None:
    path = context._jvm.org.apache.hadoop.fs.Path
    output, draft = path(address(job["output"])), path(address(job["draft"]))
    files = output.getFileSystem(context._jsc.hadoopConfiguration())
    if files.exists(output):
        raise JobError(f"the output folder {job['output']} already exists")
    if files.getScheme() == "file":
        files = files.getRawFileSystem()  # which leaves no checksum files

    written, whole = path(draft, "written"), path(draft, "whole")
    try:
        sizes = write_blocks(context, blocks, written.toString())
        parts = find_parts(files.listStatus(written), sizes)
        files.mkdirs(whole)
        for number, task in enumerate(sorted(sizes)):
            part = path(whole, f"part-{number:05}")
            if not (
                files.rename(parts[task], part) if task in parts else files.createNewFile(part)
            ):
                raise JobError(f"cannot make {part.toString()}")
        files.createNewFile(path(whole, "_SUCCESS"))
        files.mkdirs(output.getParent())
        if not is_wanted() or files.exists(output) or not files.rename(whole, output):
            raise JobError(f"cannot make {job['output']}")
    finally:
        files.delete(draft, True)

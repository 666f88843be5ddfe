"""Read from a local S3 server, beside Polars and PyArrow: the bytes, the requests and the time."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow.fs import S3FileSystem

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

from object_store import KEY_ID, SECRET, Answer, Rclone, Request, relaying

WEIR = Path(__file__).resolve().parents[2] / "build" / "weir"
COLUMNS, GROUP_ROWS, WANTED = 20, 1 << 18, ["c3", "c11"]
PATH = "s3://data/wide.parquet"


def write_data(path: Path, megabytes: int) -> int:
    """Write columns that do not compress, and give the bytes of the wanted ones."""
    rng = random.Random(1)
    schema = pa.schema([(f"c{c}", pa.int32()) for c in range(COLUMNS)])
    path.parent.mkdir(parents=True)
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _ in range(max(1, round(megabytes * 10**6 / (4 * COLUMNS * GROUP_ROWS)))):
            noise = (pa.py_buffer(rng.randbytes(4 * GROUP_ROWS)) for _ in range(COLUMNS))
            arrays = [pa.Array.from_buffers(pa.int32(), GROUP_ROWS, [None, one]) for one in noise]
            writer.write_table(pa.table(arrays, schema=schema))
    metadata = pq.read_metadata(path)
    return sum(
        metadata.row_group(group).column(schema.get_field_index(name)).total_compressed_size
        for group in range(metadata.num_row_groups)
        for name in WANTED
    )


def by_weir(endpoint: str) -> list[int]:
    spell = f"open {PATH} | reduce sum(c3), sum(c11) | to tsv --no-header"
    settings = os.environ | {"AWS_ENDPOINT_URL": endpoint}
    return list(map(int, subprocess.check_output([WEIR, "-c", spell], env=settings).split()))


def by_polars(endpoint: str) -> list[int]:
    options = {"endpoint_url": endpoint, "allow_http": "true"}
    rows = pl.scan_parquet(PATH, storage_options=options, credential_provider=None)
    return list(rows.select(pl.col(WANTED).cast(pl.Int64).sum()).collect().row(0))


def by_pyarrow(endpoint: str) -> list[int]:
    store = S3FileSystem(endpoint_override=endpoint, access_key=KEY_ID, secret_key=SECRET)
    table = pq.read_table(PATH.removeprefix("s3://"), columns=WANTED, filesystem=store)
    return [pc.sum(table[name]).as_py() for name in WANTED]


def timed(read: Callable[[str], list[int]], port: int, right: list[int]) -> float:
    start = time.perf_counter()
    if read(f"http://127.0.0.1:{port}") != right:
        raise SystemExit(f"the answer of {read.__name__} is wrong")
    return time.perf_counter() - start


def with_latency(_: Request, forward: Callable[[], Answer]) -> Answer:
    time.sleep(0.03)
    return forward()


def isolate(home: str) -> None:
    """No reader may use the user's keys or proxies, or look for a metadata service."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(HOME=home, AWS_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")
    os.environ.update(AWS_ACCESS_KEY_ID=KEY_ID, AWS_SECRET_ACCESS_KEY=SECRET)


def race(path: Path, port: int) -> None:
    right = [pc.sum(column).as_py() for column in pq.read_table(path, columns=WANTED).columns]
    print("| reader | MB fetched | requests | s | s, at 30 ms a request |\n|---|--:|--:|--:|--:|")
    for read in (by_weir, by_polars, by_pyarrow):
        with relaying(port) as relay:
            near = min(timed(read, relay.server_port, right) for _ in range(3))
        with relaying(port) as relay:
            relay.fault = with_latency
            far = timed(read, relay.server_port, right)
        cells = f"{relay.sent / 1e6:.1f} | {len(relay.requests)} | {near:.2f} | {far:.2f}"
        print(f"| {read.__name__.removeprefix('by_')} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        isolate(folder)
        path = Path(folder, "root", PATH.removeprefix("s3://"))
        needed = write_data(path, megabytes)
        print(f"Two columns are {needed / 1e6:.1f} MB of {path.stat().st_size / 1e6:.0f}.\n")
        # With ETags, this server would hash the whole file for each request.
        server = Rclone(path.parents[1], "--etag-hash", "")
        try:
            race(path, server.port)
        finally:
            server.kill()


if __name__ == "__main__":
    main()

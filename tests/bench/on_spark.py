"""weir beside Spark SQL, on one standalone cluster of two workers with one core each.

Each tool starts one application, and first asks its questions of a small file, which is not timed.
Spark SQL is given its schemas, so that it reads each file once.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from data import Data
from tables import heading, row

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/system"))

from spark_cluster import Cluster  # noqa: E402

SCHEMAS = {
    "facts.csv": "id long, at string, shop string, region string, host int, item int, "
    "visitor int, url string, qty int, ms int, price decimal(9, 2)",
    "items.csv": "item int, label string, weight int",
    "events.jsonl": "user struct<plan: string>, request struct<status: int, ms: int>",
}

# For each: its large file, the spell that follows `open`, and the SQL.
QUESTIONS = {
    "filter and group CSV": (
        "facts.csv",
        "where qty > 2 | group shop count(), sum(price)",
        "SELECT shop, count(*), sum(price) FROM facts WHERE qty > 2 GROUP BY 1",
    ),
    "join CSV, and group": (
        "facts.csv",
        "join item items.csv | group label count(), sum(qty * weight)",
        "SELECT label, count(*), sum(qty * weight) FROM facts JOIN items USING (item) GROUP BY 1",
    ),
    "filter and group JSON": (
        "events.jsonl",
        "where request.status >= 400 | group user.plan count(), sum(request.ms)",
        "SELECT e.user.plan, count(*), sum(request.ms) FROM events e "
        "WHERE request.status >= 400 GROUP BY 1",
    ),
}


def repeat(small, large, size):
    """Write the rows of one file over and over, up to a size."""
    text = small.read_bytes()
    start = text.index(b"\n") + 1 if small.suffix == ".csv" else 0
    with large.open("wb") as file:
        file.write(text)
        while file.tell() < size:
            file.write(memoryview(text)[start:])


def view(name, path):
    kind = "csv" if name.endswith(".csv") else "json"
    return (
        f"CREATE OR REPLACE TEMPORARY VIEW {Path(name).stem} ({SCHEMAS[name]}) USING {kind} "
        f"OPTIONS (path 'file://{path.absolute()}', header true)"
    )


def time_weir(cluster, folder, runs):
    """The statements of one session save in turn, so the times of their files tell theirs."""
    outputs = [folder / f"{nth}.csv" for nth in range(len(runs))]
    cell = [
        f"open {prefix}{file} | {spell} | save {output.name}"
        for (prefix, (file, spell, _)), output in zip(runs, outputs, strict=True)
    ]
    words = ["weir", "--session", "session", "--master", cluster.url, "-c", "\n".join(cell)]
    subprocess.run(words, cwd=folder, input=b"", stdout=subprocess.DEVNULL, check=True)
    return [
        (done.stat().st_mtime - before.stat().st_mtime, list(csv.reader(done.open()))[1:])
        for before, done in pairwise(outputs)
    ]


def time_sql(cluster, folder, runs):
    items = view("items.csv", folder / "items.csv")
    asked = [
        [items, view(file, folder / f"{prefix}{file}"), sql] for prefix, (file, _, sql) in runs
    ]
    (folder / "asked.json").write_text(json.dumps(asked))
    script = Path(__file__).with_name("spark_sql.py").absolute()
    words = ["spark-submit", "--master", cluster.url, script, "asked.json", "answered.json"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr[-2000:])
    return json.loads((folder / "answered.json").read_text())


def by_value(rows):
    return sorted((key, *map(Decimal, numbers)) for key, *numbers in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=4, help="of each large file, in GB (4)")
    size = parser.parse_args().size * 1e9
    os.environ.setdefault("WEIR_SPARK", str(ROOT / ".tools/cluster"))
    data = Data(Path(tempfile.gettempdir(), "weir-bench"), 0.03, 1)
    folder, count = data.folder, len(QUESTIONS)
    data.make("items.csv")
    for name in "facts.csv", "events.jsonl":
        repeat(data.make(name), folder / f"large-{name}", size)
    runs = [(prefix, question) for prefix in ("", "large-") for question in QUESTIONS.values()]
    (folder / "cluster").mkdir()
    with data.scratch, Cluster(folder / "cluster", {"spark.executor.memory": "2g"}) as cluster:
        os.environ |= cluster.variables
        os.environ["PATH"] += f"{os.pathsep}{cluster.variables['SPARK_HOME']}/bin"
        ours = time_weir(cluster, folder, runs)[-count:]
        theirs = time_sql(cluster, folder, runs)[-count:]
        heading("job", "GB", "weir, s", "MB/s a core", "Spark SQL, s", "ratio", figures=range(1, 6))
        for (job, (file, *_)), (seconds, rows), (peer, peer_rows) in zip(
            QUESTIONS.items(), ours, theirs, strict=True
        ):
            if not rows or by_value(rows) != by_value(peer_rows):
                sys.exit(f"{job}: the rows differ")
            megabytes = (folder / f"large-{file}").stat().st_size / 1e6
            figures = megabytes / 1e3, seconds, megabytes / seconds / 2, peer, peer / seconds
            row(job, *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()

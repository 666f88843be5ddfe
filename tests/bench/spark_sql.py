"""The peer of on_spark.py: runs the SQL in a JSON file, and writes the rows and times beside it."""

import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

results = []
with SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate() as spark:
    for *views, query in json.loads(Path(sys.argv[1]).read_text()):
        start = time.monotonic()
        for view in views:
            spark.sql(view)
        rows = [[str(cell) for cell in row] for row in spark.sql(query).collect()]
        results.append((time.monotonic() - start, rows))
Path(sys.argv[2]).write_text(json.dumps(results))

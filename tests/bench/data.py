"""Seeded files for the benchmark. Each is made when a job first names it."""

import gzip
import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

ROWS = 8_000_000


class Data:
    """At scale 1 the large files are about 500 MB."""

    def __init__(self, folder, scale, seed):
        self.folder = folder / f"scale-{scale:g}-seed-{seed}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.rows = max(int(ROWS * scale), 16)
        self.seed = seed
        self.rng = None

    def make(self, name):
        path = self.folder / name
        if not path.exists():
            draft = self.folder / "draft"
            maker = getattr(self, name.replace(".", "_").replace("-", "_"))
            self.rng = np.random.default_rng([self.seed, *name.encode()])
            maker(draft)
            draft.rename(path)
        return path

    @cached_property
    def vocabulary(self):
        rng = np.random.default_rng(self.seed)
        letters = np.array(list("eeeetttaaaooiinnsshhrrdlcumwfgypbvk"))
        sizes = np.minimum(2 + np.log2(np.arange(200_000) + 1) / 3 + rng.poisson(1.2, 200_000), 14)
        words = ["".join(rng.choice(letters, int(size))) for size in sizes]
        return pl.Series(list(dict.fromkeys(words)))

    def uniform(self, low, high, rows=None):
        return pl.Series(self.rng.integers(low, high, rows or self.rows))

    def words(self, choices, rows=None):
        return self.vocabulary.gather(self.uniform(1000, 1000 + choices, rows))

    def zipf_words(self, rows):
        ranks = np.exp(self.rng.uniform(0, np.log(len(self.vocabulary)), rows)).astype(int) - 1
        return self.vocabulary.gather(ranks)

    def phrases(self, length, rows):
        columns = {f"w{n}": self.zipf_words(rows) for n in range(length)}
        return pl.DataFrame(columns).select(pl.concat_str(pl.all(), separator=" ")).to_series()

    def prices(self, rows=None):
        cents = self.uniform(1, 100_000, rows)
        return (cents // 100).cast(str) + "." + (cents % 100).cast(str).str.zfill(2)

    def hits(self):
        url = "https://" + self.words(50) + ".example/" + self.words(5000) + "/"
        return pl.DataFrame(
            {
                "url": url + self.uniform(0, 1_000_000).cast(str),
                "user": "u" + self.uniform(0, self.rows // 8).cast(str),
                "city": self.words(400),
                "status": self.rng.choice(
                    [200, 304, 404, 500], self.rows, p=[0.8, 0.1, 0.08, 0.02]
                ),
                "bytes": self.uniform(0, 100_000),
                "price": self.prices(),
            }
        )

    @staticmethod
    def write_lines(frame, path):
        frame.write_csv(path, separator="\t", include_header=False, quote_style="never")

    def hits_tsv(self, path):
        """url, user (one for every 8 rows), city (400), status, bytes, price."""
        self.write_lines(self.hits(), path)

    def users_tsv(self, path):
        count = self.rows // 8
        users = "u" + pl.Series(self.rng.permutation(count)).cast(str)
        self.write_lines(pl.DataFrame({"user": users, "plan": self.words(20, count)}), path)

    def text_txt(self, path):
        self.write_lines(self.phrases(10, self.rows * 3 // 4).to_frame(), path)

    def words_txt(self, path):
        self.write_lines(self.phrases(10, max(self.rows // 16, 2)).to_frame(), path)

    def programs(self, path):
        shutil.copytree(Path(__file__).parents[2] / "share/examples/mapreduce", path)

    def orders_csv(self, path):
        """Most notes are quoted; some hold quotes or a newline."""
        rows = self.rows
        ending = pl.Series(
            self.rng.choice([", ", " ", ' "x" ', "\n"], rows, p=[0.7, 0.2, 0.08, 0.02])
        )
        pl.DataFrame(
            {
                "id": np.arange(rows),
                "city": self.words(400),
                "note": self.phrases(2, rows) + ending + self.phrases(3, rows),
                "qty": self.uniform(1, 20),
                "price": self.prices(),
            }
        ).write_csv(path)

    def events_jsonl(self, path):
        rows = self.rows * 9 // 32
        frame = pl.DataFrame(
            {
                "id": np.arange(rows),
                "time": self.uniform(1_700_000_000, 1_800_000_000, rows),
                "name": "u" + self.uniform(0, 1_000_000, rows).cast(str),
                "plan": self.words(20, rows),
                "city": self.words(400, rows),
                "lat": self.uniform(-900_000, 900_000, rows) / 10_000,
                "path": "/" + self.words(5000, rows),
                "status": self.uniform(200, 600, rows),
                "ms": self.uniform(0, 5000, rows),
                "a": self.words(30, rows),
                "b": self.words(30, rows),
                "text": self.phrases(5, rows),
            }
        )
        frame.select(
            "id",
            "time",
            user=pl.struct("name", "plan", geo=pl.struct("city", "lat")),
            request=pl.struct("path", "status", "ms"),
            tags=pl.concat_list("a", "b"),
            text="text",
        ).write_ndjson(path)

    def events_gz(self, path):
        """A folder of four gzip files."""
        lines = self.make("events.jsonl").read_bytes().splitlines(keepends=True)
        path.mkdir()
        for n in range(4):
            part = lines[n * len(lines) // 4 : (n + 1) * len(lines) // 4]
            (path / f"{n}.jsonl.gz").write_bytes(gzip.compress(b"".join(part), 6))

    def hits_tsv_gz(self, path):
        with self.make("hits.tsv").open("rb") as plain, gzip.open(path, "wb", 6) as packed:
            shutil.copyfileobj(plain, packed)

    def sorted_tsv(self, path):
        self.write_lines(self.hits().sort("url"), path)

    def wide_tsv(self, path):
        rows = max(self.rows // 40, 2)
        self.write_lines(
            pl.DataFrame({f"c{n}": self.uniform(0, 10_000, rows) for n in range(500)}), path
        )

    def long_tsv(self, path):
        """Fields of about 2 KB, most of them beyond ASCII."""
        rows = max(self.rows // 40, 2)
        text = self.phrases(12, rows).str.replace_all("e", "é").str.replace_all("t", "水")
        long = pl.select(pl.concat_str([text] * 25, separator=" ")).to_series()
        self.write_lines(pl.DataFrame({"key": self.words(400, rows), "text": long}), path)

    def many(self, path):
        """A folder of thousands of small files."""
        frame = self.hits().head(max(self.rows // 8, 16))
        path.mkdir()
        for n, part in enumerate(frame.iter_slices(200)):
            self.write_lines(part, path / f"{n:05}.tsv")

"""Seeded files for the benchmark. Each is made when a job first names it."""

import fcntl
import gzip
import re
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from workbook import write_workbook

ROWS = 8_000_000

# Files that a command makes out of those that it names.
# fmt: off
DERIVED = {
    "some.tsv":      "head -n $((($(wc -l <hits.tsv) + 15) / 16)) hits.tsv",
    "sorted.tsv":    "weir hits.tsv g",
    "by_user.tsv":   "weir hits.tsv fBE g",
    "by_name.tsv":   "weir users.tsv g",
    "numbers.tsv":   "cut -f 4-6 hits.tsv",
    "numbers.bin":   "weir numbers.tsv bf^NNd",
    "sparse.tsv":    "weir numbers.tsv Y",
    "dos.tsv":       "sed 's/$/\\r/' hits.tsv",
    "named.tsv":     "printf 'url\\tuser\\tcity\\tstatus\\tbytes\\tprice\\n'; cat hits.tsv",
    "european.csv":  "tr '\\t.' ';,' <named.tsv",
    "utf16.csv":     "iconv -f UTF-8 -t UTF-16 orders.csv",
    "wide.csv":      "seq -s, -f c%g 0 499; tr '\\t' , <wide.tsv",
    "wide.jsonl":    "weir open wide.csv to jsonl",
    "events.json":   "weir open events.jsonl to json",
    "events.edn":    "weir open events.jsonl to edn",
    "pretty.json":   "head -n $(($(wc -l <events.jsonl) / 2)) events.jsonl | jq .",
    "hits.parquet":  "duckdb -c \"COPY (FROM 'named.tsv') TO 'p' (FORMAT parquet)\"; cat p; rm p",
    "hits.tsv.gz":   "gzip <hits.tsv",
    "hits.tsv.zst":  "zstd -q <hits.tsv",
    "hits.tsv.lz4":  "lz4 -q <hits.tsv",
    "some.tsv.xz":   "xz -1 <some.tsv",
    "some.tsv.bz2":  "bzip2 <some.tsv",
    "hits.tar":      "bsdtar -cLf - hits.tsv",
    "hits.a":        "ar rcS p hits.tsv; cat p; rm p",
    "some.zip":      "bsdtar -cLf - --format zip some.tsv",
    "some.7z":       "bsdtar -cLf p --format 7zip --options compression-level=1 some.tsv; cat p; rm p",
}
# fmt: on

# The tables of questions.py, as each of three writers saves them with its own defaults.
for table in "facts", "items", "visitors":
    first = f"{table}.duckdb.parquet"
    for name, command in {
        first: f"duckdb -c \"COPY (FROM '{table}.csv') TO 'p' (FORMAT parquet)\"",
        f"{table}.polars.parquet": f"python -c \"import polars; polars.read_parquet('{first}')"
        ".write_parquet('p')\"",
        f"{table}.pyarrow.parquet": 'python -c "import pyarrow.parquet as pq; '
        f"pq.write_table(pq.read_table('{first}'), 'p')\"",
    }.items():
        DERIVED[name] = f"{command}; cat p; rm p"
DERIVED["facts.db"] = (
    "duckdb p \"CREATE TABLE facts AS FROM 'facts.csv'; CREATE TABLE items AS FROM 'items.csv'; "
    "CREATE TABLE visitors AS FROM 'visitors.csv'\"; cat p; rm p"
)


def maker_of(name):
    """The method that makes a file, and the number in a name such as keys-100.tsv."""
    numbers = [int(number) for number in re.findall(r"-(\d+)", name)]
    return re.sub("[.-]", "_", re.sub(r"-\d+", "", name)), numbers


class Data:
    """At scale 1 the large files are about 500 MB, and at scale 0 about 1 KB.

    All runs share the files. Each works in a folder of its own, among links to them.
    """

    def __init__(self, folder, scale, seed):
        self.shared = folder.resolve() / f"scale-{scale:g}-seed-{seed}"
        self.shared.mkdir(parents=True, exist_ok=True)
        self.scratch = tempfile.TemporaryDirectory(prefix="run-", dir=self.shared.parent)
        self.folder = Path(self.scratch.name)
        self.rows = max(int(ROWS * scale), 16)
        self.seed = seed
        self.rng = None

    def files_in(self, command):
        words = re.findall(r"\w[\w-]*(?:(?:\.\w+)+|(?=/))", command)
        known = (word for word in words if word in DERIVED or hasattr(self, maker_of(word)[0]))
        return list(dict.fromkeys(known))

    def make(self, name):
        path, link = self.shared / name, self.folder / name
        with (self.shared / f".{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                draft = self.folder / f"draft-{name}"
                self.write(name, draft)
                draft.rename(path)
        if not link.is_symlink():
            link.symlink_to(path)
        return path

    def write(self, name, path):
        if command := DERIVED.get(name):
            for source in self.files_in(command):
                self.make(source)
            with path.open("wb") as file:
                streams = {"stdin": subprocess.DEVNULL, "stdout": file}
                subprocess.run(["sh", "-ec", command], cwd=self.folder, check=True, **streams)
        else:
            maker, numbers = maker_of(name)
            self.rng = np.random.default_rng([self.seed, *name.encode()])
            getattr(self, maker)(path, *numbers)

    def sweep(self):
        """Remove what a job has left."""
        for path in self.folder.iterdir():
            if not path.is_symlink() and path.name != "session":
                shutil.rmtree(path) if path.is_dir() else path.unlink()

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

    def facts_csv(self, path):
        """Ten million rows at scale 1, in no order of time."""
        rows = self.rows * 5 // 4
        page = pl.Series((self.rng.random(rows) ** 3 * (rows // 2)).astype(int))
        pl.DataFrame(
            {
                "id": np.arange(rows),
                "at": pl.from_epoch(self.uniform(1_704_067_200, 1_735_689_600, rows)),
                "shop": self.words(100, rows),
                "region": self.words(20, rows),
                "host": self.uniform(0, 10_000, rows),
                "item": self.uniform(0, 100_000, rows),
                "visitor": self.uniform(0, rows // 5, rows),
                "url": "https://x.example/"
                + self.vocabulary.gather(page % 5000)
                + "/"
                + page.cast(str),
                "qty": self.uniform(1, 6, rows),
                "ms": self.uniform(0, 1_000_000, rows),
                "price": self.prices(rows),
            }
        ).write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S")

    def items_csv(self, path):
        items = self.rng.permutation(100_000)
        columns = {"label": self.words(5000, len(items)), "weight": self.uniform(1, 99, len(items))}
        pl.DataFrame({"item": items, **columns}).write_csv(path)

    def visitors_csv(self, path):
        count = self.rows // 4
        columns = {"plan": self.words(20, count), "age": self.uniform(18, 80, count)}
        pl.DataFrame({"visitor": self.rng.permutation(count), **columns}).write_csv(path)

    def deploys_csv(self, path):
        """No two are at the same time, so that every tool finds the same one nearest."""
        count = 100_000
        seconds = 1_704_067_200 + self.rng.permutation(count) * 316
        columns = {
            "host": self.uniform(0, 10_000, count),
            "since": pl.from_epoch(pl.Series(seconds)),
        }
        pl.DataFrame({**columns, "version": self.uniform(1, 500, count)}).write_csv(
            path, datetime_format="%Y-%m-%dT%H:%M:%S"
        )

    def bands_csv(self, path):
        lo = pl.Series(self.rng.permutation(1000) * 1000)
        columns = {"lo": lo, "hi": lo + self.uniform(500, 2000, len(lo))}
        pl.DataFrame({**columns, "grade": self.words(20, len(lo))}).write_csv(path)

    def facts_session(self, path):
        for table in "facts", "items", "visitors":
            cell = f"{table} = open '{self.make(f'{table}.csv')}'"
            subprocess.run(["weir", "--session", path, "-c", cell], cwd=self.shared, check=True)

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

    def columns_tsv(self, path, count):
        rows = max(self.rows // 40, 2)
        frame = pl.DataFrame({f"c{n}": self.uniform(0, 10_000, rows) for n in range(count)})
        self.write_lines(frame, path)

    def wide_tsv(self, path):
        self.columns_tsv(path, 500)

    def keys_tsv(self, path, repeats):
        """A key for every so many rows, and a number."""
        keys = "k" + self.uniform(0, max(self.rows // repeats, 1)).cast(str)
        self.write_lines(pl.DataFrame({"key": keys, "n": self.uniform(0, 1000)}), path)

    def files(self, path, count):
        """A folder of so many CSV files, which share the same rows."""
        frame = self.hits().head(max(self.rows // 8, 16))
        path.mkdir()
        for n, part in enumerate(frame.iter_slices(max(len(frame) // count, 1))):
            part.write_csv(path / f"{n:05}.csv")

    def many(self, path):
        """A folder of thousands of small files."""
        frame = self.hits().head(max(self.rows // 8, 16))
        path.mkdir()
        for n, part in enumerate(frame.iter_slices(200)):
            self.write_lines(part, path / f"{n:05}.tsv")

    def skewed_tsv(self, path):
        self.write_lines(self.hits().with_columns(user=self.zipf_words(self.rows)), path)

    def foreign_phrases(self, length, rows):
        """In letters of one to three bytes."""
        return self.phrases(length, rows).str.replace_many(list("etons"), list("é水ожλ"))

    def long_tsv(self, path):
        """Fields of about 2 KB, most of them beyond ASCII."""
        rows = max(self.rows // 40, 2)
        long = pl.select(pl.concat_str([self.foreign_phrases(12, rows)] * 25, separator=" "))
        self.write_lines(
            pl.DataFrame({"key": self.words(400, rows), "text": long.to_series()}), path
        )

    def world_tsv(self, path):
        """Short fields beyond ASCII."""
        texts = {
            "key": self.foreign_phrases(1, self.rows),
            "text": self.foreign_phrases(6, self.rows),
        }
        self.write_lines(pl.DataFrame(texts), path)

    def moments(self, rows=None):
        return self.uniform(1_700_000_000, 1_800_000_000, rows)

    def times_tsv(self, path):
        """A moment as seconds, in ISO 8601 and as a web log has it; and a place."""
        seconds = self.moments()
        moment = pl.from_epoch(seconds).dt
        north, east = ((self.uniform(-n, n) / 1000).cast(str) for n in (90_000, 180_000))
        frame = {
            "seconds": seconds,
            "iso": moment.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "web": moment.strftime("%d/%b/%Y:%H:%M:%S"),
            "place": north + "," + east,
        }
        self.write_lines(pl.DataFrame(frame), path)

    def write_template(self, template, path):
        """Half of the hits, each spelled by a template of its columns."""
        frame = self.hits().head(self.rows // 2)
        frame = frame.with_columns(
            time=pl.from_epoch(self.moments(len(frame))).dt.strftime("%d/%b/%Y:%H:%M:%S +0000"),
            text=self.phrases(4, len(frame)),
        )
        pieces = re.split(r"\$(\w+)", template)
        parts = (pl.col(piece) if n % 2 else pl.lit(piece) for n, piece in enumerate(pieces))
        self.write_lines(frame.select(pl.concat_str(parts)), path)

    def access_log(self, path):
        self.write_template(
            '10.0.0.1 - $user [$time] "GET /$city HTTP/1.1" $status $bytes "$url" "$text"', path
        )

    def app_logfmt(self, path):
        self.write_template(
            'url=$url user=$user city=$city msg="$text" status=$status bytes=$bytes', path
        )

    def deep_jsonl(self, path):
        leaf = '{"city":"$city","bytes":$bytes}'
        self.write_template('{"n":[$status],"a":' * 8 + leaf + "}" * 8, path)

    def escaped_jsonl(self, path):
        """Spaced, and with escapes, as Python writes it."""
        self.write_template(
            r'{"user": "$user", "text": "\"$text\"\n\u00e9 $city", "bytes": $bytes}', path
        )

    def quoted_csv(self, path):
        """Every field is quoted, and most hold quotes; lines end in CRLF."""
        note = '"' + self.phrases(2, self.rows) + '", "' + self.words(50) + '"'
        frame = self.hits().select("user", "city", "bytes", note=note)
        frame.write_csv(path, quote_style="always", line_terminator="\r\n")

    def book_xlsx(self, path):
        hits = self.hits().head(self.rows // 16)
        row = '<row><c t="inlineStr"><is><t>{}</t></is></c><c><v>{}</v></c></row>'
        rows = hits.select(pl.format(row, "url", "bytes").str.join("")).item()
        write_workbook(path, [rows])

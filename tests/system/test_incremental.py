"""A name reads only what has changed, and always has the bytes of a fresh run."""

import gzip
import json
import random
import re
import subprocess
from pathlib import Path

import pytest

HEADER = "id,city,qty,price,note\n"
CITIES = ["Oslo", "Lima", "Pune", "7", "007", "7.0", "São Paulo", "", "Kyiv", "Doha", "Rome"]
NOTES = ["plain", '"a, b"', '"two\nlines"', '"say ""hi"""', "", "NA", "a longer note " * 3]

# Each name's spell. A word in braces is an earlier name.
NAMES = {
    "kept_rows": "open d/*.csv | where qty > 2 | set cost = qty * price",
    "by_folder": "open d --source path | select path, id, note",
    "one_file": "open log.csv | drop price",
    "totals": "open d/*.csv | group city count(), sum(price), mean(qty), stddev(price)",
    "by_order": "open d/*.csv | group qty first(note), last(id), min(price), max_by(id, price)",
    "by_items": "open d/*.csv | group qty list(id), mode(city), median(price), count_distinct(id)",
    "sketched": "open log.csv | reduce approx_distinct(id), n = count(), last(note)",
    "shares": "open d/*.csv | freq city",
    "counted": "open d/*.csv | where qty < 5 | count",
    "dearest": "open d/*.csv | sort qty:desc | take 7 | select id",
    "top_each": "open d/*.csv | sort price | take 2 --by city",
    "uniques": "open d/*.csv | distinct --by city | select id",
    "joined": "open d/*.csv | join city sides.csv | group zone sum(qty)",
    "raw_lines": "d/*.csv r/Oslo/ F:, fB U",
    "records": "open e/*.jsonl | where n > 1 | select n, tag",
    "built_on": "{kept_rows} | where price > 1 | select id, cost",
    "built_twice": "{built_on} | reduce sum(cost), first(id), last(id)",
    "in_full": "open d/*.csv | sort price | set before = lag(id)",
}


def expand(name):
    return re.sub(r"\{(\w+)\}", lambda found: expand(found[1]), NAMES[name])


def row(rng):
    price = rng.choice(["1", "1.0", "1.00", "2.50", f"{rng.random() * 9:.2f}"])
    cells = [rng.randrange(500), rng.choice(CITIES), rng.randrange(1, 7), price, rng.choice(NOTES)]
    return ",".join(map(str, cells)) + "\n"


def rows(rng, count):
    return "".join(row(rng) for _ in range(count))


def append(path, text):
    with Path(path).open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


class Folder:
    """Files that change as logs and exports do."""

    def __init__(self, rng):
        self.rng, self.unwritten = rng, {}
        Path("d").mkdir()
        Path("e").mkdir()
        Path("log.csv").write_text(HEADER + rows(rng, 300))
        self.change_side()
        for _ in range(4):
            self.add_file()

    def pick(self):
        return self.rng.choice([Path("log.csv"), self.rng.choice(sorted(Path("d").iterdir()))])

    def replace(self, path, data):
        self.unwritten.pop(path, None)
        path.write_bytes(data)

    def add_file(self):
        number = self.rng.randrange(1000)
        self.replace(Path(f"d/{number}.csv"), (HEADER + rows(self.rng, 200)).encode())
        tag = {"tag": "x"} if number % 2 or not any(Path("e").iterdir()) else {}
        append(f"e/{number % 5}.jsonl", json.dumps({"n": number, **tag}) + "\n")

    def grow(self):
        path = self.pick()
        append(path, self.unwritten.pop(path, b"") + rows(self.rng, 20).encode())

    def write_half(self):
        path, text = self.pick(), rows(self.rng, 3).encode() + b'1,Oslo,3,1,"two\nlines"\n'
        cut = len(text) - self.rng.choice([1, 4, 7, 8, 12, 13, 15, 20])
        append(path, self.unwritten.pop(path, b"") + text[:cut])
        self.unwritten[path] = text[cut:]

    def mend(self):
        while self.unwritten:
            append(*self.unwritten.popitem())

    def edit(self):
        path = self.pick()
        path.write_bytes(path.read_bytes().replace(b"Lima", b"Oslo", 1))

    def edit_and_grow(self):
        path = self.pick()
        head, found, rest = path.read_bytes().rpartition(b"Pune")
        path.write_bytes(head + (found and b"Lima") + rest)
        append(path, self.unwritten.pop(path, b"") + row(self.rng).encode())

    def truncate(self):
        path = self.pick()
        data = path.read_bytes()
        self.replace(path, data[: data.rfind(b"plain\n", 0, len(data) * 9 // 10) + 6])

    def rotate(self):
        self.mend()
        Path("log.csv").rename(f"d/{self.rng.randrange(1000)}.csv")
        Path("log.csv").write_text(HEADER + rows(self.rng, 150))

    def remove_file(self):
        files = sorted(Path("d").iterdir())
        if len(files) > 2:
            path = self.rng.choice(files)
            self.unwritten.pop(path, None)
            path.unlink()

    def change_side(self):
        zones = "".join(f"{city},{self.rng.randrange(3)}\n" for city in CITIES[:4])
        Path("sides.csv").write_text("city,zone\n" + zones)

    def change(self):
        often = [self.add_file, self.grow, self.grow, self.write_half]
        rarely = [self.edit, self.edit_and_grow, self.truncate, self.rotate, self.remove_file]
        self.rng.choice([*often, *often, *rarely, self.change_side])()


def attempt(cell):
    return subprocess.run(
        ["weir", "-c", cell], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def compare(names):
    """Check some names against fresh runs of their spells, and give their notes."""
    stored, fresh = attempt("\n".join(names)), attempt("\n".join(map(expand, names)))
    assert stored.returncode == fresh.returncode, (stored.stderr, fresh.stderr)
    assert fresh.returncode or stored.stdout.split("\n") == fresh.stdout.split("\n")
    return stored.stderr


def kill_while_refreshing(rng):
    """Each name announces its refresh, so the kill falls within a chosen one."""
    script = "\n".join(f"{name} | count" for name in NAMES)
    with subprocess.Popen(
        ["weir", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        for _ in range(rng.randrange(1, 12)):
            process.stderr.readline()
        process.kill()


@pytest.mark.parametrize("seed", [1, 2])
def test_names_follow_random_changes(weir, monkeypatch, seed):
    rng = random.Random(seed)
    files, notes = Folder(rng), ""
    monkeypatch.setenv("WEIR_THREADS", str(2 * seed - 1))
    weir("-c", "\n".join(f"{name} = {re.sub('[{}]', '', spell)}" for name, spell in NAMES.items()))
    for _ in range(20):
        files.change()
        if rng.random() < 0.3:
            kill_while_refreshing(rng)
            files.change()
        notes += compare(NAMES)
        if files.unwritten:  # half a record may fail a script, so finish it and look again
            notes += "".join(compare([name]) for name in rng.sample(sorted(NAMES), 2))
            files.mend()
            notes += compare(NAMES)
    partly_read = set(re.findall(r"(\w+): read ", notes))
    from_old_end = set(re.findall(r"(\w+): read (?:the last|.* old end)", notes))
    assert partly_read == set(NAMES) - {"in_full"}
    assert from_old_end >= {"kept_rows", "one_file", "totals", "sketched", "raw_lines"}


@pytest.fixture
def follow(weir):
    """Define a name. The result checks it against its spell, and tells what its refresh read."""

    def define(spell):
        weir("-c", f"kept = {spell}")

        def check():
            stored = weir("kept")
            assert stored.stdout == weir("-c", spell).stdout
            found = re.search("kept: read (.*)", stored.stderr)
            return found[1] if found else "all"

        return check

    return define


def write_files(count, size=30):
    rng = random.Random(count)
    for number in range(count):
        Path(f"{number:03}.csv").write_text(HEADER + rows(rng, size))


def test_only_the_files_that_differ_are_read(follow):
    write_files(3)
    check = follow("open 0*.csv | group city first(id), last(id)")
    Path("000a.csv").write_text(Path("002.csv").read_text())
    assert check() == "1 of 4 files"
    Path("000.csv").unlink()
    assert check() == "0 of 3 files"
    append("001.csv", "1,Oslo,2,3,x\n")
    assert check() == "1 of 3 files, 1 from its old end"


def test_a_half_written_record_is_read_again(weir, follow):
    write_files(1)
    check = follow("open 000.csv")
    append("000.csv", "1,Oslo,2,3,hal")
    assert check() == "the last 14 B of 000.csv"
    append("000.csv", 'f\n2,Oslo,2,3,"one\n')
    assert "000.csv, line" in weir("kept", status=1).stderr
    append("000.csv", 'two"\n')
    assert check() == "the last 37 B of 000.csv"


def test_an_error_in_new_bytes_is_that_of_a_fresh_run(weir, follow):
    write_files(1)
    follow("open 000.csv | set twice = qty * 2")
    append("000.csv", "1,Oslo,two,3,x\n")
    fresh = weir("-c", "open 000.csv | set twice = qty * 2", status=1).stderr
    assert re.search(r"line \d+", fresh)[0] in weir("kept", status=1).stderr


def test_a_total_is_judged_by_the_whole_file(follow):
    body = "item,qty\n" + "tea,2\n" * 20
    Path("a.csv").write_text(body)
    check = follow("open a.csv")
    append("a.csv", "salt,3\nTotal,43\n")
    assert check() == "the last 16 B of a.csv"
    append("a.csv", "rice,1\n")
    check()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a,b\n1,2\n", "b,c\n3,4\n"),
        ("a,b\n1,x\n", "A,b\n3,y\n"),
        ("a,b\nNA,x\n", "a,b\n3,y\n"),
        ("a,b\n5,x\n", "a,b\n$3,y\n"),
        ("a;b\n1,5;x\n", "a,b\n1.5,y\n"),
    ],
)
def test_a_new_file_may_change_how_the_others_read(follow, first, second):
    Path("2.csv").write_text(first)
    check = follow("open *.csv | set none = a == nil")
    Path("1.csv").write_text(second)
    check()
    Path("1.csv").unlink()
    check()


def test_new_rows_may_change_how_the_old_ones_read(follow):
    Path("a.csv").write_text("day,n\n01/02/2024,1\n")
    check = follow("open a.csv | select n, day = coalesce(day, 0)")
    append("a.csv", "25/02/2024,2\n")
    assert check() == "all"


def test_a_changed_def_let_or_side_is_a_new_plan(weir, follow):
    write_files(3)
    Path("side.csv").write_text("city,zone\nOslo,1\n")
    weir("-c", "let least = 2\ndef big = where price > 1\nzones = open side.csv")
    check = follow("open 0*.csv | where qty > least | big | join city zones")
    for change in ("let least = 4", "def big = where price > 2", "zones = zones | set zone = 2"):
        weir("-c", change)
        assert check() == "all"
    append("000.csv", "1,Oslo,6,3,x\n")
    assert check() == "1 of 3 files, 1 from its old end"


def test_a_key_need_be_in_only_one_file(weir, follow):
    Path("1.jsonl").write_text('{"a":1,"b":2}\n')
    check = follow("open *.jsonl | select a, b")
    Path("2.jsonl").write_text('{"a":3}\n')
    assert check() == "1 of 2 files"
    Path("1.jsonl").unlink()
    assert "no record has the key b" in weir("kept", status=1).stderr


def test_partitions_and_compressed_files(weir, follow):
    write_files(2)
    weir("-c", "open 000.csv | save t/day=1/a.parquet")
    check = follow("open t | group day sum(qty)")
    weir("-c", "open 001.csv | save t/day=2/a.parquet")
    assert check() == "1 of 2 files"

    Path("1.csv.gz").write_bytes(gzip.compress(b"a,b\n1,2\n"))
    check = follow("open *.gz")
    Path("2.csv.gz").write_bytes(gzip.compress(b"a,b\n3,4\n"))
    assert check() == "1 of 2 files"
    append("2.csv.gz", gzip.compress(b"5,6\n"))
    assert check() == "1 of 2 files"


def test_partial_aggregates_pass_the_budget(follow, monkeypatch):
    write_files(3, 3000)
    monkeypatch.setenv("WEIR_MEMORY", "1M")
    check = follow("open 0*.csv | group qty first(note), mode(city), count_distinct(id)")
    for _ in range(2):
        append("001.csv", "1,Oslo,2,3,x\n")
        read = check()
    assert read == "1 of 3 files, 1 from its old end"


def stored_files(folder):
    return list(folder.parent.glob("data/weir/sessions/*/store/*.rows"))


def test_many_refreshes_leave_few_files(weir, follow, folder):
    rng = random.Random(1)
    Path("a.log").write_text("first\n")
    check = follow("open a.log | where true")
    counts = []
    for _ in range(20):
        append("a.log", "".join(f"{rng.getrandbits(256):x}\n" for _ in range(2500)))
        assert check().startswith("the last")
        weir(".free")
        counts.append(len(stored_files(folder)))
    assert max(counts) == 8
    assert sum(path.stat().st_size for path in stored_files(folder)) < Path("a.log").stat().st_size


def test_small_files_are_gathered(follow):
    write_files(300, 60)
    check = follow("open *.csv | where qty > 1")
    append("150.csv", "1,Oslo,2,3,x\n")
    assert 1 < int(check().split()[0]) < 200


def test_a_damaged_earlier_pack_is_made_again(weir, follow, folder):
    write_files(1, 40000)
    check = follow("open 000.csv")
    (first,) = stored_files(folder)
    append("000.csv", "1,Oslo,2,3,x\n")
    check()
    with first.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")
    check()
    weir(".undo", "kept")


@pytest.mark.parametrize("call", ["pwrite64", "fdatasync", "linkat", "rename"])
def test_a_kill_at_any_write_of_a_refresh_loses_nothing(follow, call):
    write_files(2, 20000)
    check = follow("open 0*.csv | where qty > 1")
    for nth in range(1, 20):
        append("001.csv", "1,Oslo,2,3,x\n")
        inject = f"inject=/^{call}:signal=KILL:when={nth}"
        traced = ["strace", "-f", "-o", "trace", "-e", inject, "weir", "kept", "count"]
        done = subprocess.run(traced, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        append("000.csv", "2,Lima,2,3,x\n")
        assert check().endswith("old end")
        if not done.returncode:
            break
    assert nth > 1


def test_processes_refresh_at_once(weir, follow):
    write_files(4, 20000)
    spell = "open 0*.csv | where qty > 1"
    check = follow(spell)
    for _ in range(3):
        append("001.csv", "1,Oslo,2,3,x\n")
        cells = ["kept | count", ".free", "kept | count", "kept | count"]
        running = [
            subprocess.Popen(["weir", "-c", cell], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
            for cell in cells
        ]
        counts = {process.communicate()[0].decode() for process in running[::2] + running[3:]}
        running[1].communicate()
        assert counts == {weir("-c", f"{spell} | count").stdout}
        check()


def test_streams_and_explain_say_which(weir):
    write_files(2)
    weir("-c", "by_parts = open 0*.csv | freq city\nin_full = open 0*.csv | sort qty")
    listed = weir("-c", ".streams").stdout.splitlines()
    assert [line.split("\t")[-1] for line in listed] == ["refresh", "incremental", "full"]
    assert "refreshed incrementally" in weir("-c", ".explain by_parts").stdout
    assert "recomputed in full" in weir("-c", ".explain in_full").stdout
    assert "partial aggregates of each file" in weir("-c", ".explain open 0*.csv | count").stdout
    assert "needs all the rows" in weir("-c", ".explain open 0*.csv | sort qty").stdout


def test_a_join_is_noted_where_no_file_has_a_match(weir):
    def is_noted(cell):
        return "the join matched no row" in weir("-c", cell).stderr

    Path("side.tsv").write_text("k\tzone\nx\t1\n")
    Path("1.csv").write_text("k,n\na,1\n")
    Path("2.csv").write_text("k,n\nx,0\n")
    assert is_noted("kept = open *.csv | where n > 0 | join k side.tsv")
    assert "incrementally" in weir("-c", ".explain kept").stdout
    append("2.csv", "x,2\n")
    assert not is_noted("kept")
    append("1.csv", "b,3\n")
    assert not is_noted("kept")
    Path("2.csv").unlink()
    assert is_noted("kept")
    assert not is_noted("kept = open *.csv | where n > 9 | join k side.tsv")


def test_each_join_is_judged_by_itself(weir):
    Path("1.jsonl").write_text('{"k":"a"}\n')
    Path("2.jsonl").write_text('{"k":"b"}\n')
    Path("some.csv").write_text("k,y\na,1\n")
    Path("none.csv").write_text("k,z\nq,1\n")
    for side, is_noted in (("some", False), ("none", True)):
        spell = f"open *.jsonl | select k | join k some.csv | join k {side}.csv --left | count"
        assert ("matched no row" in weir("-c", f"kept = {spell}").stderr) == is_noted
        assert "incrementally" in weir("-c", ".explain kept").stdout


def test_many_distinct_rows_are_kept_only_once_the_files_change(weir, follow):
    Path("a.csv").write_text("id,note\n" + "".join(f"{n},{'x' * 30}\n" for n in range(20000)))
    check = follow("open a.csv | distinct")
    assert "recomputed in full" in weir("-c", ".explain kept").stdout
    for read in ("all", "the last 4 B of a.csv"):
        append("a.csv", "1,y\n")
        assert check() == read


def test_a_file_may_end_at_any_byte(weir):
    Path("a.csv").write_bytes(b"a,b\r\nx,1\r\n")
    weir("-c", "kept = open a.csv")
    for byte in 'é,2\r\n"p\r\n""",3\r\n'.encode():
        append("a.csv", bytes([byte]))
        stored, fresh = (
            subprocess.run(
                ["weir", "-c", cell], stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
            for cell in ("kept", "open a.csv")
        )
        assert stored.returncode == fresh.returncode
        assert fresh.returncode or stored.stdout == fresh.stdout
    assert b"read the last" in stored.stderr


def test_a_let_may_change_how_unchanged_files_are_laid_out(weir, follow):
    Path("1.csv").write_text("a,b\nc,d\n1,2\n")
    weir("-c", "let titles = 0")
    check = follow("open *.csv --skip titles")
    weir("-c", "let titles = 1")
    assert check() == "all"
    assert weir("kept").stdout == "c\td\n1\t2\n"

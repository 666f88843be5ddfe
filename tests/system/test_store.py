"""The store survives what happens to real processes and disks."""

import collections
import gzip
import json
import os
import random
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "stores"
OLD, NEW = "1\n2\n", "60000\n"
DEFINE = ["--threads", "1", "-c", "ids = n60000"]
CHANGING_CALLS = "openat,write,pwrite64,fdatasync,fsync,ftruncate,linkat,rename,renameat,unlink,unlinkat,fcntl,flock"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("WEIR_SESSION", str(tmp_path / "session"))
    return tmp_path / "session" / "store"


@pytest.fixture(params=["snapshot", "journal"])
def either(request, weir, store):
    """A store whose next changes rewrite its catalog, or one so large that they are appended."""
    if request.param == "journal":
        weir("-c", "\n".join(f"def filler{n} = r1" for n in range(400)) + "\n.free")


def journal(store):
    return store / f"{json.loads((store / 'catalog.json').read_text())['journal']:016x}.journal"


def catalog(store):
    whole = json.loads((store / "catalog.json").read_text())
    for line in journal(store).read_text().splitlines() if journal(store).exists() else []:
        whole["names"] |= json.loads(line)
    return whole


def rows_file(store, name):
    return store / f"{catalog(store)['names'][name]['steps'][-1]['rows']['id']:016x}.rows"


def litter(store):
    ids = re.findall(r'"rows": {"id": (\d+)', json.dumps(catalog(store)))
    wanted = {f"{int(number):016x}.rows" for number in ids} | {"catalog.json", "lock"}
    return (set(os.listdir(store)) - {journal(store).name}) ^ wanted


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def traced(*options, words=DEFINE):
    """Run weir under strace, beneath which the leak checker cannot run."""
    return subprocess.run(
        ["strace", "-f", "-o", "trace", *options, "weir", *words],
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def moments(weir, calls):
    """Each of those calls that a redefinition makes, once it has first touched the store."""
    weir("-c", "ids = n1\nids = n2")
    assert traced("-e", f"trace={calls},getcwd").returncode == 0
    counts, started, found = collections.Counter(), False, []
    for call in re.findall(r"^\d+ +(\w+)\(", Path("trace").read_text(), re.MULTILINE):
        counts[call] += 1
        if started and call != "getcwd":
            found.append((call, counts[call]))
        started |= call == "getcwd"
    weir("-c", "ids = n2")
    return found


def read_then_reset(weir, store):
    rows = weir("-c", "ids | tail 2 | where a < 3 or a == 60000\nids = n2")
    assert not rows.stderr
    assert not litter(store)
    return rows.stdout


@pytest.mark.usefixtures("either")
def test_a_kill_at_any_moment_leaves_a_whole_name_and_no_lasting_litter(weir, store):
    seen = set()
    for call, nth in moments(weir, CHANGING_CALLS):
        assert traced("-e", f"inject={call}:signal=KILL:when={nth}").returncode != 0
        seen.add(read_then_reset(weir, store))
    assert seen == {OLD, NEW}


@pytest.mark.usefixtures("either")
def test_a_full_disk_at_any_moment_is_reported_and_leaves_the_old_name(weir, store):
    found = moments(weir, "write,pwrite64,fdatasync,linkat,rename,renameat")
    assert len(found) > 6
    for call, nth in found:
        done = traced("-e", f"inject={call}:error=ENOSPC:when={nth}")
        assert (done.returncode, "No space left" in done.stderr) == (1, True), (call, nth)
        assert not litter(store)
        assert read_then_reset(weir, store) == OLD


@pytest.mark.parametrize("cell", [".drop ids", ".free"])
def test_space_can_be_freed_on_a_full_disk(weir, store, cell):
    weir("-c", "ids = n1\nids = n2")
    assert traced("-e", "inject=write:error=ENOSPC:when=1", words=["-c", cell]).returncode == 0
    assert re.search(r"ENOSPC.*unlinkat.*rename", Path("trace").read_text(), re.DOTALL)
    assert not litter(store)


@pytest.mark.parametrize("limit", [0, 20, 1000, 9000])
def test_a_limit_on_file_size_leaves_the_old_name(weir, store, limit):
    weir("-c", "ids = n2")
    limited = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))  # noqa: E731
    assert "too large" in weir(*DEFINE, status=1, preexec_fn=limited).stderr
    assert read_then_reset(weir, store) == OLD


@pytest.mark.parametrize("row", [1, 1000, 299999])
def test_a_stage_that_fails_at_any_row_leaves_the_old_name(weir, store, row):
    weir("-c", "ids = n2")
    weir("-c", f'ids = n300000 | select n = if(a == {row}, "x", a) + 1', status=1)
    assert not litter(store)
    assert weir("ids").stdout == OLD


@pytest.mark.usefixtures("either")
def test_eight_processes_that_define_at_once_lose_nothing(weir, store):
    cells = [
        "\n".join(f"p{who}_{n} = n{who * 10 + n}\nshared = n{who}\nshared count" for n in range(8))
        for who in range(1, 9)
    ]
    running = [
        subprocess.Popen(["weir", "-c", cell], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        for cell in cells
    ]
    for who, process in enumerate(running, 1):
        assert process.communicate()[0].split() == [b"%d" % who] * 8
        assert process.returncode == 0
    names = [(who, n) for who in range(1, 9) for n in range(8)]
    counts = weir("-c", "\n".join(f"p{who}_{n} count" for who, n in names) + "\n.free").stdout
    assert counts.split() == [str(who * 10 + n) for who, n in names]
    assert not litter(store)


@pytest.mark.parametrize("torn", [b'{"ids":{"id":1,"st', b'\0\0\0\0"}}\n'])
def test_a_torn_line_of_the_journal_is_passed_over_and_then_replaced(weir, store, torn):
    weir("-c", "\n".join(f"def filler{n} = r1" for n in range(40)) + "\n.free\nids = n2")
    with journal(store).open("ab") as file:
        file.write(torn)
    assert weir("-c", "ids\nmore = n1\n.drop filler0").stdout == OLD
    assert (weir("more").stdout, catalog(store)["names"]["filler0"]) == ("1\n", None)
    assert "no such name" in weir(".drop", "filler0", status=2).stderr


def test_dropping_a_name_does_not_break_its_reader(weir, store):
    weir("-c", "ids = n1000000")
    with subprocess.Popen(
        ["weir", "ids"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as read:
        assert read.stdout.readline() == b"1\n"
        weir("-c", ".drop ids")
        assert read.stdout.read().split()[-1] == b"1000000"
    assert read.returncode == 0
    weir("-c", ".free")
    assert not litter(store)


def test_a_file_of_the_same_size_and_mtime_is_not_taken_for_the_old(weir):
    source = Path("a.txt")
    source.write_text("1\n")
    weir("-c", "ids = a.txt")
    before = source.stat()
    for text, place in (("2\n", source), ("3\n", Path("b.txt"))):
        place.write_text(text)
        os.utime(place, ns=(before.st_atime_ns, before.st_mtime_ns))
        place.rename(source)
        assert weir("ids").stdout == text


def test_a_file_that_changes_while_it_is_read_is_not_fresh(weir):
    Path("a.txt").write_text("1\n")
    weir("-c", "ids = a.txt e'cat; echo 2 >> a.txt'")
    assert "\tstale\t" in weir("-c", ".streams").stdout
    assert "a.txt has changed" in weir("ids", status=1).stderr


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)


def test_damage_anywhere_is_noticed_and_recomputed(weir, store):
    Path("a.csv").write_text("n,city\n" + "".join(f"{n},c{n % 7}\n" for n in range(500)))
    wanted = weir("-c", "sales = open a.csv\nsales").stdout
    for place in range(0, rows_file(store, "sales").stat().st_size, 13):
        flip(rows_file(store, "sales"), place)
        done = weir("sales")
        assert (done.stdout, "damaged" in done.stderr) == (wanted, True), place
    for spoil in (Path.unlink, lambda path: os.truncate(path, 100)):
        spoil(rows_file(store, "sales"))
        assert weir("sales").stdout == wanted


@pytest.mark.parametrize("spell", ["ids", "ids | where n > 0", "n1 | take 0 +[ids]", "n1 w[ids]"])
def test_damage_that_leaves_no_trace_is_caught_while_reading(weir, store, spell):
    weir("-c", "ids = n1000 | select n = a * a")
    path, entries = rows_file(store, "ids"), catalog(store)
    flip(path, 100)
    info = path.stat()
    times = [f"{ns // 10**9}.{ns % 10**9:09}" for ns in (info.st_mtime_ns, info.st_ctime_ns)]
    stamp = " ".join([str(info.st_size), *times, str(info.st_ino)])
    entries["names"]["ids"]["steps"][0]["rows"]["stamp"] = stamp
    (store / "catalog.json").write_text(json.dumps(entries))
    assert "damaged" in weir("-c", spell, status=1).stderr
    assert weir("ids", "reduce", "max(n)").stdout == "max_n\n1000000\n"


def test_damage_to_a_snapshot_is_reported(weir, store):
    weir("-c", "ids = e'seq 100'")
    flip(rows_file(store, "ids"), 20)
    done = weir("ids", status=1)
    assert (done.stdout, "damaged" in done.stderr, ".refresh" in done.stderr) == ("", True, True)


@pytest.mark.parametrize("cell", ["ids", "more = n1", ".streams", ".free", "n1 :ck", ".drop ids"])
def test_a_store_from_a_newer_version_is_refused_untouched(weir, store, cell):
    weir("-c", "ids = n1")
    (store / "catalog.json").write_text(json.dumps({**catalog(store), "weir-store": 1000}))
    (store / "lock").unlink()
    before = contents(store)
    assert "newer weir" in weir("-c", cell, status=1).stderr
    assert contents(store) == before


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("version-*")), ids=lambda path: path.name)
def test_the_store_of_every_release_still_opens(weir, store, fixture):
    shutil.copytree(fixture / "store", store)
    assert weir("-f", fixture / "read.weir").stdout == (fixture / "expected.txt").read_text()


def test_the_store_is_private_and_made_only_when_needed(weir, store):
    weir("-c", "n3 g\n.streams\n.space\n.free")
    assert not store.parent.exists()
    weir("-c", "ids = n1")
    assert not any(path.stat().st_mode & 0o077 for path in [store.parent, store, *store.iterdir()])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_name_answers_as_its_file_does(weir, store, threads):
    """Large enough for dictionaries and symbols, with new keys and other text half way."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(3000)]
    lines = ["id,city,note,qty,price"]
    for n in range(120_000):
        city = rng.choice([*words[: 20 + n // 9000], ""])
        note = " ".join(rng.choices(words, k=4))
        note = note if n < 50_000 else note.upper().replace("E", "É")
        lines.append(f"{n},{city},{note},{rng.randint(-3, 9)},{rng.randint(-999, 99999) / 100}")
    Path("t.csv").write_text("\n".join(lines) + "\n")
    weir("--threads", threads, "-c", "rows1 = open t.csv")
    for question in [
        "to csv",
        "where qty > 2 | group city count(), sum(price), first(id), last(note)",
        f'where city == "{words[3]}" or city == nil | group qty count(), min(price)',
        'where city >= "n" and qty != -1 | freq city',
    ]:
        wanted = weir("-c", f"open t.csv | {question}").stdout
        assert len(wanted.splitlines()) > 5
        assert weir("--threads", threads, "-c", f"rows1 | {question}").stdout == wanted
    assert rows_file(store, "rows1").stat().st_size < len(
        gzip.compress(Path("t.csv").read_bytes(), 6)
    )

"""What it costs to bring a name up to date, beside defining it, when a little data is new."""

import shlex
import shutil
import statistics

from names import Tables

FILES = 100
ROWS = "where qty > 1 | set cost = qty * price"
GROUP = "group city count(), sum(price), mean(qty)"


def weir(cell):
    return f"weir -c {shlex.quote(cell)}"


def write_sources(path, folder):
    """Cut a file into hundredths. The last is kept aside, as the new file or the new rows."""
    header, *lines = path.read_bytes().splitlines(keepends=True)
    cuts = [len(lines) * n // FILES for n in range(FILES + 1)]
    pieces = [b"".join(lines[cuts[n] : cuts[n + 1]]) for n in range(FILES)]
    for n, piece in enumerate(pieces[:-1]):
        (folder / f"day-{n:02}.csv").write_bytes(header + piece)
    (folder / "log.csv").write_bytes(b"".join([header, *pieces[:-1]]))
    return header, pieces[-1]


def digest(cell, folder, run):
    run(f"{weir(cell)} | cksum >digest", folder)
    return (folder / "digest").read_text()


def measure(spell, change, undo, folder, rounds, run):
    """The median seconds to define a name, and to refresh it, which its next use does."""
    defined, refreshed = [], []
    for _ in range(1 + rounds):  # the first fills the page cache
        undo()
        run("weir .drop kept 2>/dev/null; sync *.csv", folder)
        defined.append(run(weir(f"kept = {spell}"), folder))
        change()
        refreshed.append(run(weir("kept | take 1") + " >/dev/null 2>note", folder))
    if "kept: read " not in (folder / "note").read_text():
        raise SystemExit(f"{spell} was recomputed in full")
    if digest("kept", folder, run) != digest(spell, folder, run):
        raise SystemExit(f"the refreshed rows of {spell} are not those of a fresh run")
    return statistics.median(defined[1:]), statistics.median(refreshed[1:])


def report(options, run):
    data = Tables(options.data, options.scale, options.seed)
    folder = data.folder / "refresh"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    header, new = write_sources(data.make("sales.csv"), folder)
    last, log = folder / f"day-{FILES - 1}.csv", folder / "log.csv"
    size = log.stat().st_size

    def resize_log(more):
        with log.open("ab") as file:
            file.truncate(size)
            file.write(more)

    new_file = (lambda: last.write_bytes(header + new), lambda: last.unlink(missing_ok=True))
    appended = (lambda: resize_log(new), lambda: resize_log(b""))
    cases = {
        "rows, one file new among 100": (f"open day-*.csv | {ROWS}", new_file, 20),
        "groups, one file new among 100": (f"open day-*.csv | {GROUP}", new_file, 5),
        "rows, 1% appended to one file": (f"open log.csv | {ROWS}", appended, 4),
    }
    print(f"| {size / 1e6:.0f} MB of CSV | define, s | refresh, s | ratio | target |")
    print("|---|--:|--:|--:|--:|")
    for name, (spell, (change, undo), target) in cases.items():
        defined, refreshed = measure(spell, change, undo, folder, options.rounds, run)
        ratio = defined / refreshed
        print(f"| {name} | {defined:.3f} | {refreshed:.3f} | {ratio:.1f}x | {target}x |")
    shutil.rmtree(folder)

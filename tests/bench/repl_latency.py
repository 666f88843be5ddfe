#!/usr/bin/env python3
"""Time the prompt in a real tmux: from a key to its answer on the screen, on files of any size."""

import argparse
import os
import re
import select
import shlex
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RULE = "──"
PATIENCE = 300
F3, PAGE_DOWN, PAGE_UP, HOME, END = "\033OR", "\033[6~", "\033[5~", "\033[H", "\033[F"
IDLE = "? lists the keys"


class Prompt:
    """weir in a tmux of its own, which reports in control mode all that the pane is sent."""

    def __init__(self, weir, previews="on"):
        self.scratch = tempfile.TemporaryDirectory()
        scratch = self.scratch.name
        settings = {"XDG_DATA_HOME": scratch, "WEIR_CACHE": "0", "WEIR_PREVIEW": previews}
        command = ["tmux", "-u", "-C", "-S", f"{scratch}/socket", "-f", "/dev/null"]
        self.tmux = subprocess.Popen(
            [*command, "new", "-x", "120", "-y", "30", shlex.quote(str(weir))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, **settings, "TMUX": ""},
        )
        self.wait_for("weir>")

    def send(self, keys):
        self.tmux.stdin.write(f"send-keys -H {keys.encode().hex(' ')}\n".encode())

    def read(self, patience):
        ready, _, _ = select.select([self.tmux.stdout], [], [], patience)
        return os.read(self.tmux.stdout.fileno(), 1 << 16) if ready else b""

    def wait_for(self, *texts):
        """Give the first of the texts to be seen."""
        seen = b""
        while more := self.read(PATIENCE):
            # tmux cuts a long frame into several reports.
            seen = re.sub(rb"\n%output %\d+ ", b"", seen[-4096:] + more)
            for text in texts:
                if text.encode() in seen:
                    return text
        raise SystemExit(f"never saw {texts[0]}; the screen was sent {seen[-2000:]!r}")

    def prepare(self, line):
        """Start a new line, and let the work on it end."""
        self.send("\x03")
        self.wait_for("^C")
        self.send(line)
        while self.read(0.3):
            pass

    def time(self, key, *texts):
        start = time.perf_counter()
        self.send(key)
        seen = self.wait_for(*texts)
        return (time.perf_counter() - start) * 1000, seen

    def settle(self):
        while self.read(0.1):
            pass

    def peak_megabytes(self):
        self.tmux.stdin.write(b"display -p 'pid=#{pane_pid}.'\n")
        seen = b""
        while not (found := re.search(rb"pid=(\d+)\.", seen)):
            seen += self.read(PATIENCE)
        status = Path(f"/proc/{int(found[1])}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6

    def close(self):
        self.tmux.communicate(b"kill-server\n")
        self.scratch.cleanup()


def first_rows(prompt, source, _):
    prompt.prepare(source[:-1])
    return prompt.time(source[-1], RULE)[0]


def partial_aggregate(prompt, source, key):
    prompt.prepare(f"{source} | group {key} tally = count(")
    return prompt.time(")", "tally\\033[m", "tally\\015")[0]


def interrupt(prompt, source, _):
    prompt.prepare("")
    prompt.send(f"{source} | describe\r")
    time.sleep(0.1)
    elapsed, seen = prompt.time("\x03", "interrupted", "^C")
    if seen != "interrupted":
        raise SystemExit("the file was read before Ctrl-C came: give a larger one")
    return elapsed


def viewer_opens(prompt, source, _):
    prompt.prepare(source)
    elapsed = prompt.time(F3, "row 1 of")[0]
    prompt.settle()
    prompt.send("q")
    prompt.wait_for("weir>")
    return elapsed


def report(title, times):
    print(f"| {title} | {statistics.median(times):,.1f} ms | {max(times):,.1f} ms |", flush=True)


def browse(prompt, source, runs):
    """Go to the end in the viewer, and then among the rows that this has reached."""

    def press(key):
        prompt.settle()
        return prompt.time(key, IDLE)[0]

    prompt.send(f".view {source}\r")
    prompt.wait_for(IDLE)
    report("the viewer's next screen, of new rows", [press(PAGE_DOWN) for _ in range(runs)])
    report("the viewer's last row, the first time", [press(END)])
    keys = [PAGE_UP, HOME, PAGE_DOWN, "$", END, "0"] * runs
    report("the viewer's answer, in rows already reached", [press(key) for key in keys])
    print(f"\nThe viewer's peak memory, after End: {prompt.peak_megabytes():.0f} MB")
    prompt.settle()
    prompt.send("s")
    prompt.wait_for("| sort")
    prompt.send("0")
    prompt.wait_for(IDLE)
    print(f"After a sort: {prompt.peak_megabytes():.0f} MB\n")


def time_file(path, options):
    source = f"open {shlex.quote(str(path.resolve()))}"
    measures = [
        ("the first rows", first_rows),
        ("a partial aggregate", partial_aggregate),
        ("the end of the work, after Ctrl-C", interrupt),
        ("the viewer's first screen", viewer_opens),
    ]
    print(f"{path.name}: {path.stat().st_size / 1e6:,.0f} MB, {options.runs} runs\n")
    print("| from a key to | median | worst |\n|---|--:|--:|")
    with closing(Prompt(options.weir.resolve())) as prompt:
        for title, measure in measures:
            report(title, [measure(prompt, source, options.key) for _ in range(options.runs)])
    # A process of its own, with no previews, has only the viewer's memory.
    with closing(Prompt(options.weir.resolve(), previews="off")) as prompt:
        browse(prompt, source, options.runs)


def made_files(options):
    """The questions' seeded table, repeated up to the size, as CSV and as DuckDB's Parquet."""
    from data import Data  # noqa: PLC0415 (it needs Polars, which given files do not)

    data = Data(Path(tempfile.gettempdir()) / "weir-bench", min(options.megabytes / 5000, 0.1), 1)
    csv = data.shared / f"facts-{options.megabytes}-mb.csv"
    parquet = csv.with_suffix(".parquet")
    if not parquet.exists():
        header, rows = data.make("facts.csv").read_bytes().split(b"\n", 1)
        with csv.open("wb") as file:
            file.write(header + b"\n")
            while file.tell() < options.megabytes * 1e6:
                file.write(rows)
        copy = f"COPY (FROM '{csv.name}') TO 'draft' (FORMAT parquet)"
        subprocess.run(["duckdb", "-c", copy], cwd=data.shared, check=True)
        (data.shared / "draft").rename(parquet)
    return [csv, parquet]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="tables (default: seeded ones)")
    parser.add_argument("--megabytes", type=int, default=5000, help="of the seeded CSV")
    parser.add_argument("--make", action="store_true", help="only make the seeded files")
    parser.add_argument("--key", default="$2", help="the column to group by (default: the second)")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--weir", type=Path, default=ROOT / "build" / "weir")
    options = parser.parse_args()
    for path in options.files or made_files(options):
        if not options.make:
            time_file(path, options)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Time the prompt in a real tmux: from a key to its answer on the screen, on a CSV of any size."""

import argparse
import os
import select
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RULE = "──"


class Prompt:
    """weir in a tmux of its own, which reports in control mode all that the pane is sent."""

    def __init__(self, weir, scratch):
        command = ["tmux", "-u", "-C", "-S", f"{scratch}/socket", "-f", "/dev/null"]
        self.tmux = subprocess.Popen(
            [*command, "new", "-x", "120", "-y", "30", shlex.quote(str(weir))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, "XDG_DATA_HOME": scratch, "WEIR_CACHE": "0", "TMUX": ""},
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
        while more := self.read(60):
            seen += more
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

    def close(self):
        self.tmux.communicate(b"kill-server\n")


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a CSV with a header")
    parser.add_argument("--key", default="$2", help="the column to group by (default: the second)")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--weir", type=Path, default=ROOT / "build" / "weir")
    options = parser.parse_args()
    source = f"open {shlex.quote(str(options.file.resolve()))}"

    print(f"{options.file.stat().st_size / 1e6:,.0f} MB, {options.runs} runs\n")
    print("| from a key to | median | worst |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        prompt = Prompt(options.weir.resolve(), scratch)
        try:
            for title, measure in [
                ("the first rows", first_rows),
                ("a partial aggregate", partial_aggregate),
                ("the end of the work, after Ctrl-C", interrupt),
            ]:
                times = [measure(prompt, source, options.key) for _ in range(options.runs)]
                print(f"| {title} | {statistics.median(times):.1f} ms | {max(times):.1f} ms |")
        finally:
            prompt.close()


if __name__ == "__main__":
    main()

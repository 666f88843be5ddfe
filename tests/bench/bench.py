"""Times weir beside its peers: whole processes, writing to a file, in interleaved rounds."""

import argparse
import hashlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import headline
import names
import wide
from data import Data

HOPELESS = 2.5  # a peer this much slower than the fastest in the first round is not run again


def run(command, folder):
    out, own_time = folder / "out", folder / "seconds"
    out.unlink(missing_ok=True)
    own_time.unlink(missing_ok=True)
    with out.open("wb") as file:
        start = time.perf_counter()
        subprocess.run(
            command, shell=True, cwd=folder, stdin=subprocess.DEVNULL, stdout=file, check=True
        )
        seconds = time.perf_counter() - start
    return float(own_time.read_text()) if own_time.exists() else seconds


def fingerprint(job, out):
    if job.tolerance:
        return float(out.read_text())
    if not job.ordered:
        subprocess.run(["sort", "-S", "2G", "-o", out, out], check=True)
    with out.open("rb") as file:
        return hashlib.file_digest(file, "sha1").digest()


def agrees(job, ours, theirs):
    return abs(theirs / ours - 1) <= job.tolerance if job.tolerance else ours == theirs


def is_installed(command):
    parts = re.split("[|;]", re.sub(r"'[^']*'|\"[^\"]*\"", "", command))
    return all("/" in word or shutil.which(word) for word in (part.split()[0] for part in parts))


def measure(job, data, options):
    """The median seconds of weir and of each peer, and the peers whose rows differ."""
    for name in job.files.split():
        data.make(name)
    commands = {
        who: command
        for who, command in job.commands().items()
        if who == "weir" or (is_installed(command) and re.search(options.peers, who))
    }
    run(commands["weir"], data.folder)  # so that the input is in the page cache
    times, prints = {}, {}
    for who, command in commands.items():
        times[who] = [run(command, data.folder)]
        if any(peer != "weir" and peer[0] != "(" for peer in commands) and who[0] != "(":
            prints[who] = fingerprint(job, data.folder / "out")
    best = min((seconds[0] for who, seconds in times.items() if who != "weir"), default=0)
    for _ in range(options.rounds - 1):
        for who, command in commands.items():
            if who == "weir" or times[who][0] < HOPELESS * best:
                times[who].append(run(command, data.folder))
    differing = [who for who in prints if not agrees(job, prints["weir"], prints[who])]
    return {who: statistics.median(seconds) for who, seconds in times.items()}, differing


def report(job, medians, differing):
    ours = medians.pop("weir")
    peers = sorted(medians, key=medians.get)
    if not peers:
        print(f"| {job.name} | {ours:.3f} | | | | |", flush=True)
        return None
    ratio = medians[peers[0]] / ours
    others = ", ".join(f"{who} {medians[who]:.2f}" for who in peers[1:])
    flags = " (missed)" if ratio < job.target and not peers[0].startswith("(") else ""
    flags += f" ROWS DIFFER: {', '.join(differing)}" if differing else ""
    fastest = f"{peers[0]} | {medians[peers[0]]:.3f} | {ratio:.1f}x{flags}"
    print(f"| {job.name} | {ours:.3f} | {fastest} | {others} |", flush=True)
    return ratio


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("jobs", nargs="?", default="", help="a pattern that chooses jobs by name")
    parser.add_argument("--wide", action="store_true", help="all else that weir does")
    parser.add_argument("--peers", default="", help="a pattern that chooses peers")
    parser.add_argument("--names", action="store_true", help="measure named checkpoints instead")
    parser.add_argument("--scale", type=float, default=1, help="of the data; 1 is about 500 MB")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "weir-bench")
    return parser.parse_args()


def main():
    options = parse_options()
    data = Data(options.data, options.scale, options.seed)
    os.environ.update(LC_ALL="C", WEIR_SESSION=str(data.folder / "session"))
    if options.names:
        return names.report(options, run)
    os.environ.pop("PYTHONUNBUFFERED", None)  # which would time a system call for each line
    print("| job | weir, s | fastest peer | its time, s | ratio | other peers, s |")
    print("|---|--:|---|--:|--:|---|")
    ratios, wrong = [], False
    for job in wide.JOBS if options.wide else headline.JOBS:
        if re.search(options.jobs, job.name):
            medians, differing = measure(job, data, options)
            ratios.append(report(job, medians, differing))
            wrong |= bool(differing)
    if ratios and all(ratios) and not options.wide:
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}x")
    return wrong


if __name__ == "__main__":
    sys.exit(main())

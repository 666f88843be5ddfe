"""Times weir beside its peers: whole processes, writing to a file, in interleaved rounds.

Set WEIR_SIMD=avx2 to time those kernels alone. tests/bench/README.md tells more.
"""

import argparse
import os
import re
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import cores
import headline
import names
import questions
import refresh
import streaming
import wide
from data import Data
from fronts import FRONTS, shell
from race import Track
from tables import Tables
from wide import growth

MANUAL = "--wide --growth --scale 0,0.1,1 --through repl,kernel"


def commas(kind):
    return lambda text: [kind(word) for word in text.split(",")]


def front(name):
    if name not in FRONTS:
        raise ValueError(name)
    return name


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="?", default="", help="a pattern that chooses jobs by name or by topic")
    add("--wide", action="store_true", help="all that weir does, in place of the headline")
    add(
        "--growth", action="store_true", help="the cost of ten times the rows, columns, keys, files"
    )
    add("--questions", action="store_true", help="an analyst's, on CSV, Parquet and a name")
    add("--names", action="store_true", help="named checkpoints")
    add("--refresh", action="store_true", help="bringing a name up to date, beside defining it")
    add("--mapreduce", action="store_true", help="weir's share of a job with Python programs")
    add("--cores", action="store_true", help="in place of peers: serial shares, and 64 threads")
    add("--manual", action="store_true", help=f"short for {MANUAL}")
    add("--make", action="store_true", help="only make the data")
    add("--scale", type=commas(float), default=[1.0], help="1 is 500 MB, and 0 is 1 KB; or several")
    add("--through", type=commas(front), default=[], help="also time these: repl,kernel")
    add("--peers", default="", help="a pattern that chooses peers")
    add("--patience", type=float, help="stop peers at so many times weir's time; 0 for never")
    add("--rounds", type=int, help="5 for the headline, else 1")
    add("--cpu", action="store_true", help="report CPU time, and so stop no peer")
    add("--seed", type=int, default=1)
    add("--data", type=Path, default=Path(tempfile.gettempdir()) / "weir-bench")
    options = parser.parse_args()
    if options.manual:
        options = parser.parse_args([*MANUAL.split(), *sys.argv[1:]])
    frugal = options.wide or options.growth
    options.rounds = options.rounds or (1 if frugal else 5)
    if options.cpu and options.patience:
        parser.error("a peer that is stopped has no CPU time, so --cpu takes no --patience")
    if options.patience is None:
        options.patience = 3 if frugal and not options.cpu else 0
    return options


def chosen_topics(options):
    topics = {} if options.growth else {"Headline": headline.JOBS}
    topics = wide.TOPICS if options.wide else questions.TOPICS if options.questions else topics
    chosen = {
        title: [
            job for job in jobs if re.search(options.jobs, f"{title}: {job.name}".replace("`", ""))
        ]
        for title, jobs in topics.items()
    }
    return {title: jobs for title, jobs in chosen.items() if jobs}


def report(options, open_track):
    tracks = [open_track(scale) for scale in options.scale]
    topics, pairs = chosen_topics(options), []
    if options.growth:
        options_of_one = argparse.Namespace(**vars(options) | {"through": []})
        smaller, larger = (open_track(options.scale[-1] / n, options_of_one) for n in (10, 1))
        pairs = list(growth.pairs(options.jobs, smaller, larger))
    if options.make:
        runs = [(job, track) for track in tracks for jobs in topics.values() for job in jobs]
        for job, track in runs + [run for _, *both in pairs for run in both]:
            track.make(job)
        return False
    tables = Tables(tracks, options)
    if options.wide:
        tables.wide(topics)
    for title, jobs in {} if options.wide else topics.items():
        print(f"\n### {title}\n")
        if options.cores:
            cores.report(jobs, tracks[-1])
        else:
            tables.headline(jobs)
    if pairs:
        tables.growth(pairs)
    return tables.wrong


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it tidies up
    os.environ["LC_ALL"] = "C"
    os.environ.pop("PYTHONUNBUFFERED", None)  # which would time a system call for each line
    if options.names or options.refresh:
        options.scale = options.scale[-1]
        of_names = names.report if options.names else refresh.report
        return of_names(options, lambda command, folder: shell(command, folder).wall)
    if options.mapreduce:
        return streaming.report(Data(options.data, options.scale[-1], options.seed), options.rounds)
    with ExitStack() as stack:

        def open_track(scale, options=options):
            data = Data(options.data, scale, options.seed)
            return stack.enter_context(closing(Track(data, options)))

        return report(options, open_track)


if __name__ == "__main__":
    sys.exit(main())

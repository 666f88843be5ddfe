"""Runs one job on data of one size: weir, then its peers, with their rows checked."""

import filecmp
import re
import shutil
import statistics
from dataclasses import dataclass, field

import polars as pl
from fronts import FRONTS, Cost, Failed, shell
from job import STARTS
from polars.testing import assert_frame_equal

HOPELESS = 2.5  # a peer this much slower than the fastest in the first round is not run again
BRIEF, BRIEF_ROUNDS = 0.1, 3  # a command of so few seconds is run so often, as one run is noise
LONG = 1.5  # seconds; where peers are stopped, so long a job is not repeated in each front end
LEAST_PATIENCE = 0.3  # seconds; so that on small data, even slow peers have their rows checked


@dataclass
class Result:
    ours: Cost
    fronts: dict = field(default_factory=dict)  # the cost through each other front end
    peers: dict = field(default_factory=dict)
    checked: bool = False  # whether some peer's rows were compared
    differing: list = field(default_factory=list)


def is_yardstick(peer):
    return peer.startswith("(")


def is_installed(command):
    parts = re.split("[|;]", re.sub(r"'[^']*'|\"[^\"]*\"", "", command))
    return all(
        re.search("[/=]", word) or shutil.which(word)
        for word in (part.split()[0] for part in parts)
    )


def unordered_digest(path):
    with path.open("rb") as lines:
        return sum(map(hash, lines))


def agree_by_value(job, *paths):
    ours, theirs = (
        pl.read_csv(path, separator="\t", has_header=False, infer_schema_length=None).with_columns(
            pl.selectors.numeric().cast(float)
        )
        for path in paths
    )
    try:
        assert_frame_equal(ours, theirs, check_row_order=job.ordered, rel_tol=1e-9)
    except AssertionError:
        return False
    return True


def agree(job, ours, theirs):
    if job.by_value:
        return agree_by_value(job, ours, theirs)
    if job.tolerance:
        return abs(float(theirs.read_text()) / float(ours.read_text()) - 1) <= job.tolerance
    filecmp.clear_cache()
    if filecmp.cmp(ours, theirs, shallow=False):
        return True
    return not job.ordered and unordered_digest(ours) == unordered_digest(theirs)


def median(costs):
    wall, cpu = (statistics.median(getattr(c, clock) for c in costs) for clock in ("wall", "cpu"))
    return Cost(wall, cpu, max(cost.peak for cost in costs), costs[0].stopped)


class Track:
    """Where jobs are run on one size of data. Its REPL and its kernel last as long as it does."""

    def __init__(self, data, options):
        self.data, self.options, self.folder = data, options, data.folder
        self.fronts = {}
        self.cached = None
        self.starts = {}

    def close(self):
        for front in self.fronts.values():
            front.close()

    def make(self, job):
        commands = " ".join([job.cell, job.before, *job.peers.values()])
        return [self.data.make(name) for name in job.files.split() or self.data.files_in(commands)]

    def prepare(self, job):
        """Bring the job's files into the page cache, and give weir's settings."""
        self.data.sweep()
        paths = self.make(job)
        if paths and paths != self.cached:
            self.cached = paths
            names = " ".join(path.name for path in paths)
            shell(f"find -L {names} -type f -exec cat {{}} + >/dev/null", self.folder)
        if not job.memory:
            return {}
        return {"WEIR_MEMORY": str(max(int(job.memory * paths[0].stat().st_size), 1 << 20))}

    def through(self, kind, job, settings):
        key = (kind, *settings.items())
        if key not in self.fronts:
            self.fronts[key] = FRONTS[kind](self.folder, settings)
        return median([self.fronts[key].run(job.cell) for _ in range(self.options.rounds)])

    def limit(self, job, peer, result):
        """How long a peer is worth waiting for."""
        if not self.options.patience or is_yardstick(peer):
            return None
        limit = max(self.options.patience * result.ours.wall, LEAST_PATIENCE)
        if result.checked or not job.alike:
            limit = min([limit, *(cost.wall for cost in result.peers.values())])
        return limit + self.start_of(peer)

    def start_of(self, peer):
        """The time for which a peer that times itself is not charged."""
        kind = peer.split()[0]
        if kind in STARTS and kind not in self.starts:
            command = f"{STARTS[kind]}; rm seconds"
            self.starts[kind] = min(shell(command, self.folder).wall for _ in range(3))
        return self.starts.get(kind, 0)

    def first_round(self, job, peer, command, result):
        cost = result.peers[peer] = shell(command, self.folder, self.limit(job, peer, result))
        if cost.stopped:
            cost.wall = cost.cpu = cost.wall - self.start_of(peer)
        if not cost.stopped and job.alike and not is_yardstick(peer):
            result.checked = True
            if not agree(job, self.folder / "ours", self.folder / "out"):
                result.differing.append(peer)

    def later_rounds(self, job, settings, result):
        best = min((cost.wall for cost in result.peers.values()), default=0)
        ours = [result.ours]
        theirs = {
            peer: [cost]
            for peer, cost in result.peers.items()
            if not cost.stopped and cost.wall < HOPELESS * best
        }
        for done in range(1, max(self.options.rounds, BRIEF_ROUNDS)):
            extra = done >= self.options.rounds
            if not extra or result.ours.wall < BRIEF:
                ours.append(shell(job.command, self.folder, settings=settings))
            for peer, costs in theirs.items():
                if not extra or (costs[0].wall < BRIEF and peer.split()[0] not in STARTS):
                    costs.append(shell(job.peers[peer], self.folder))
        result.ours = median(ours)
        result.peers |= {peer: median(costs) for peer, costs in theirs.items()}

    def race(self, job, beaten=()):
        """Peers that were `beaten` by another on smaller data are not run."""
        settings = self.prepare(job)
        result = Result(shell(job.command, self.folder, settings=settings))
        size = (self.folder / "out").rename(self.folder / "ours").stat().st_size
        for peer, command in job.peers.items():
            if peer not in beaten and is_installed(command) and re.search(self.options.peers, peer):
                self.first_round(job, peer, command, result)
        (self.folder / "ours").unlink()
        self.later_rounds(job, settings, result)
        affordable = not self.options.patience or result.ours.wall < LONG
        for kind in self.options.through if affordable and not job.before else ():
            self.data.sweep()
            result.fronts[kind] = self.through(kind, job, settings)
            if (self.folder / "out").stat().st_size != size:
                raise Failed(f"{job.cell}\nthe {kind} gave other rows than the command line")
        return result

"""Runs lists of jobs, and prints their results as Markdown."""

import statistics
import sys

from fronts import Failed
from race import is_yardstick

# On large data, a peer that is so far behind another, or behind weir, is not run on larger data.
BEHIND_PEER, BEHIND_WEIR = 1.5, 6
LARGE = 100_000  # rows, past which starting up no longer decides a race


def row(*cells):
    print("|", " | ".join(cell.replace("|", "\\|") for cell in cells), "|", flush=True)


def heading(*titles, figures):
    row(*titles)
    print("|" + "".join("--:|" if n in figures else "---|" for n in range(len(titles))))


def size_of(track):
    size = track.data.rows * 62.5
    return f"{size / 1e6:g} MB" if size >= 1e6 else f"{size / 1e3:g} KB"


def short(number):
    if number < 0.095:
        return f"{number:.2f}"
    return f"{number:.1f}" if number < 9.95 else f"{number:.0f}"


class Tables:
    def __init__(self, tracks, options):
        self.tracks, self.options = tracks, options
        self.wrong = False

    def seconds(self, cost):
        return max(cost.cpu if self.options.cpu else cost.wall, 1e-4)

    def ranked(self, result):
        """The peers, fastest first. One that was stopped is known to be slower than any before."""
        peers = result.peers
        return sorted(peers, key=lambda peer: (peers[peer].stopped, self.seconds(peers[peer])))

    def ratio(self, result):
        """Of the fastest peer's time to weir's, and how to print it. A stop is a lower bound."""
        peers = [peer for peer in result.peers if not is_yardstick(peer)] or result.peers
        cost = min(map(result.peers.get, peers), key=self.seconds)
        ratio = self.seconds(cost) / self.seconds(result.ours)
        return ratio, f"{'>' * cost.stopped}{short(ratio)}"

    def race(self, job, tracks):
        """The job's result on each track; or none, where something failed."""
        results, beaten = [], set()
        for track in tracks:
            try:
                result = track.race(job, beaten)
            except Failed as failure:
                print(f"FAILED on {size_of(track)}: {failure}", file=sys.stderr)
                self.wrong = True
                return []
            results.append(result)
            self.wrong |= bool(result.differing)
            if track.data.rows >= LARGE and result.peers and self.options.patience:
                best = result.peers[self.ranked(result)[0]]
                bar = min(BEHIND_PEER * best.wall, BEHIND_WEIR * result.ours.wall)
                beaten |= {
                    peer
                    for peer, cost in result.peers.items()
                    if cost.wall > bar and not is_yardstick(peer)
                }
                beaten |= {peer for peer in self.ranked(result)[1:] if result.peers[peer].stopped}
        return results

    @staticmethod
    def differences(results):
        differing = {peer for result in results for peer in result.differing}
        return f" ROWS DIFFER: {', '.join(sorted(differing))}" if differing else ""

    def headline_row(self, job, result):
        ours = f"{self.seconds(result.ours):.3f}"
        costs = map(result.fronts.get, self.options.through)
        fronts = [f"{self.seconds(cost):.3f}" if cost else "" for cost in costs]
        if not result.peers:
            return row(job.name, ours, *fronts, "", "", "", "")
        times = {
            peer: ("> " * cost.stopped, self.seconds(cost)) for peer, cost in result.peers.items()
        }
        fastest, *others = self.ranked(result)
        ratio, spelled = self.ratio(result)
        spelled += (
            "x"
            + " (missed)" * (ratio < job.target and ">" not in spelled)
            + self.differences([result])
        )
        others = ", ".join("{} {}{:.2f}".format(peer, *times[peer]) for peer in others)
        row(job.name, ours, *fronts, fastest, "{}{:.3f}".format(*times[fastest]), spelled, others)
        return ratio

    def headline(self, jobs):
        titles = [f"{who}, s" for who in ("weir", *self.options.through)]
        figures = {*range(1, len(titles) + 1), len(titles) + 2, len(titles) + 3}
        for track in self.tracks:
            heading(
                "job",
                *titles,
                "fastest peer",
                "its time, s",
                "ratio",
                "other peers, s",
                figures=figures,
            )
            ratios = [
                self.headline_row(job, result) for job in jobs for result in self.race(job, [track])
            ]
            if ratios and all(ratios):
                print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}x\n")

    def wide_row(self, job, results):
        times = (
            " / ".join(short(1000 * self.seconds(cost)) for cost in (r.ours, *r.fronts.values()))
            for r in results
        )
        peaks = ", ".join(f"{result.ours.peak / 1e6:.0f}" for result in results)
        raced = [result for result in results if result.peers]
        peer = self.ranked(raced[-1])[0] if raced else ""
        if peer and not is_yardstick(peer) and not any(result.checked for result in results):
            peer += "*"
        ratios = ", ".join(self.ratio(result)[1] for result in raced)
        row(job.name, *times, peaks, peer, ratios + self.differences(results))
        return self.ratio(raced[-1]) if peer and not is_yardstick(peer) else None

    def wide(self, topics):
        fronts = " / ".join(("command line", *self.options.through))
        print(f"Times are in ms, by {fronts}. A peer in brackets is only a yardstick, such as")
        print("the cost of reading the input. One marked * has not had its rows compared.\n")
        raced = {}
        for title, jobs in topics.items():
            print(f"### {title}\n")
            titles = (
                "job",
                *map(size_of, self.tracks),
                "peak MB",
                "fastest peer",
                "its time over weir's",
            )
            heading(*titles, figures={*range(1, len(titles) - 2), len(titles) - 1})
            for job in jobs:
                results = self.race(job, self.tracks)
                if results and (ratio := self.wide_row(job, results)):
                    raced[job.name] = ratio
            print()
        self.summary(raced)

    def summary(self, raced):
        if not raced:
            return
        mean = statistics.geometric_mean(ratio for ratio, _ in raced.values())
        print(
            f"{len(raced)} jobs have a peer, and count here by the largest data that it ran on.",
            end=" ",
        )
        print(f"The geometric mean of their ratios is at least {mean:.1f}x.\n")
        for title, low, high in (("Slower than a peer", 0, 1), ("Short of 2x", 1, 2)):
            ranked = sorted(raced.items(), key=lambda item: item[1])
            jobs = [f"{name} ({text})" for name, (ratio, text) in ranked if low <= ratio < high]
            print(f"{title}: {', '.join(jobs) or 'none'}.\n")

    def growth(self, pairs):
        """Each pair is of a job and the same with ten times something, on data of two scales."""
        print("### Ten times as much\n")
        heading("job", "ten times the", "ms", "times", "peak MB", "times", figures=range(2, 6))
        for what, (small, small_track), (large, large_track) in pairs:
            results = self.race(small, [small_track]) + self.race(large, [large_track])
            if len(results) == 2:
                times = [1000 * self.seconds(result.ours) for result in results]
                peaks = [result.ours.peak / 1e6 for result in results]
                cells = (
                    cell for a, b in (times, peaks) for cell in (f"{a:.0f} → {b:.0f}", short(b / a))
                )
                row(small.name, what, *cells)
        print()

"""The exact search for the widest gap in a table, with bounds whenever it stops."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geomlens.core.arrays import Indices
from geomlens.core.data import Graph, adjacency
from geomlens.core.wording import figure
from geomlens.curvature.delta.climb import Quadruple, climb_from_random_points, wider
from geomlens.curvature.delta.matching import LANES, Stint, first_ranks, search_lane
from geomlens.curvature.delta.pairs import Metric, SortedPairs, far_apart, list_pairs, longest_first
from geomlens.paths.all_distances import Table
from geomlens.runtime.limits import fits
from geomlens.runtime.run import blocks
from geomlens.runtime.work_budget import BLOCK_WORK, Effort, in_time

#: With lengths, gaps that differ by less than this share of the diameter count as equal.
ROUNDING = 1e-10
_FIRST_PAIRS = 2**17
_MOST_PAIRS = 2**25
_WORK_PER_PAIR = 150
_BYTES_PER_PAIR = 70
_SAMPLED_ROWS = 128
_ROWS_IN_CACHE = 64
_MOST_POINTS_FOR_TREE_BOUND = 5000


@dataclass
class Memory:
    """Grants the search's tables where they fit, and keeps the size of the largest that did not."""

    lacking: float = 0.0

    def has(self, size: float) -> bool:
        if not (granted := fits(size)):
            self.lacking = max(self.lacking, size)
        return granted


def widest_gap_within(distance: float, hops: bool) -> float:
    """A bound on the gaps of four points that are at most this far apart.

    Each side of a gap of g needs two distances of g / 2 or more, which hops must round up.
    """
    return distance - distance % 2 if hops else distance


def search_table(
    table: Table,
    graph: Graph | None,
    best: Quadruple,
    effort: Effort,
    memory: Memory,
    rng: np.random.Generator,
) -> tuple[Quadruple, float]:
    """The widest of `best` and what is found in a metric, and a bound on the metric's gaps.

    `graph` is the one whose distances these are, if any. The search is quickest where outlying
    points come last.
    """
    size = len(table)
    hops = table.dtype.kind == "i"
    longest = float(table.max())
    step = 1.0 if hops else ROUNDING * longest
    upper = widest_gap_within(longest, hops)
    effort.left -= table.nbytes / 16
    if upper < best.gap + step or upper == 0:
        return best, best.gap
    if size > 100:
        found = climb_from_random_points(
            table.__getitem__, size, 0, min(size // 100, 16), effort, rng
        )
        best = wider(best, found)
    nearly_tree = not hops and best.gap < upper / 20 and 100 < size <= _MOST_POINTS_FOR_TREE_BOUND
    if nearly_tree and memory.has(20 * size**2) and effort.take(40 * size**2):
        upper = min(upper, _tree_bound(table))

    # The longest pairs are listed first: they often settle the matter, and all may not fit.
    metric = _metric(table, graph)
    below = longest + step
    rows = np.arange(size - 1, 0, -(size // _SAMPLED_ROWS + 1), dtype=np.int32)
    center = int(table[rows].sum(axis=0).argmin())
    sampled = far_apart(metric, rows, min(best.gap + step, below), below)
    sample = np.sort(table[sampled[:, 0], sampled[:, 1]])
    pairs_per_entry = size / len(rows)
    ends = np.empty((0, 2), np.int32)
    wanted = _FIRST_PAIRS
    while upper >= best.gap + step:
        shorter = sample[: np.searchsorted(sample, below)]
        place = len(shorter) - int(wanted / pairs_per_entry) - 1
        need = best.gap + step
        least = max(float(shorter[place]) if place > 0 else 0.0, need + need % 2 if hops else need)
        count = (len(sample) - int(np.searchsorted(sample, least))) * pairs_per_entry
        if count > _MOST_PAIRS or not memory.has(_BYTES_PER_PAIR * count):
            return best, upper
        # Sorting cannot be interrupted, so it starts only where it will end in time.
        work = table.nbytes / 8 + _WORK_PER_PAIR * count
        if effort.run.lacks_time_for(work / 1e9) or not effort.take(work):
            return best, upper
        if (more := _pairs_within(metric, least, below, effort)) is None:
            return best, upper
        if len(more):
            first = len(ends)
            ends = np.concatenate([ends, longest_first(table, more)])
            best, unsearched = _search_pairs(
                list_pairs(table, ends, center), first, best, step, effort
            )
            if unsearched >= best.gap + step:
                return best, min(upper, unsearched)
        below = least
        wanted *= 4
        upper = min(upper, widest_gap_within(least - 1 if hops else np.nextafter(least, 0), hops))
    return best, best.gap


def _search_pairs(
    pairs: SortedPairs, first: int, best: Quadruple, step: float, effort: Effort
) -> tuple[Quadruple, float]:
    """Search from this rank on. Return the best, and a bound on the gaps that were not seen."""
    ranks = first_ranks(first)
    most_work = 1e5
    with effort.run.task("Searching pairs for delta") as update:
        while True:
            longest = float(pairs.apart[min(ranks)]) if min(ranks) < len(pairs.ends) else 0.0
            unsearched = widest_gap_within(longest, pairs.table.dtype.kind == "i")
            if unsearched < best.gap + step or effort.exhausted:
                return best, unsearched
            update(min(ranks) / len(pairs.ends), f"at least {figure(best.gap / 2)}")
            # Lanes learn of each other's finds only between rounds, so threads change nothing.
            stints = [Stint(rank, best.gap + step, step, most_work) for rank in ranks]
            found = effort.run.map(partial(search_lane, pairs), stints)
            ranks = [rank for rank, *_ in found]
            for _, gap, points, work in found:
                best = wider(best, Quadruple(gap, points))
                effort.left -= work + 2e4
            most_work = max(min(2 * most_work, BLOCK_WORK / 8, effort.left / LANES), 1e5)


def _metric(table: Table, graph: Graph | None) -> Metric:
    if graph is None:
        none = np.empty(0, np.int32)
        graph = Graph(names=(None,) * len(table), sources=none, targets=none)
    steps = np.ones(len(graph.sources), table.dtype)
    if graph.lengths is not None:
        # Each of two nodes that are zero apart would rule out the other.
        steps = np.where(graph.lengths > 0, graph.lengths * (1 - ROUNDING / 10), np.inf)
    return Metric(table, adjacency(graph), steps)


def _pairs_within(metric: Metric, least: float, below: float, effort: Effort) -> Indices | None:
    """All far-apart pairs in this range of distances, or None if the time ran out."""
    size = len(metric.table)
    points = np.arange(size, dtype=np.int32)
    parts = [points[rows] for rows in blocks(size, _ROWS_IN_CACHE)]
    find = partial(far_apart, least=least, below=below)
    found = in_time(effort.run, "Finding far-apart pairs", find, metric, parts)
    done = [part for part in found if part is not None]
    return np.concatenate(done) if len(done) == len(parts) else None


def _tree_bound(table: Table) -> float:
    """A bound on every gap, from how far the distances are from Gromov's approximating tree.

    The tree's gaps are zero, and it only shortens distances. It is single linkage on the distances
    less each point's own distance from a root.
    """
    from scipy.cluster.hierarchy import cophenet, linkage
    from scipy.spatial.distance import squareform

    depths = table[0] - table[0].max()
    levels = np.maximum(squareform(table - depths - depths[:, None], checks=False), 0)
    return 2 * float((levels - cophenet(linkage(levels, "single"))).max())

"""The exact search for the widest gap in a table, with bounds whenever it stops."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geomlens.core.arrays import Flags, Indices
from geomlens.core.data import Graph, adjacency
from geomlens.core.wording import figure
from geomlens.curvature.delta.climb import Quadruple, climb_from_random_points, wider
from geomlens.curvature.delta.pairs import (
    LANES,
    SortedPairs,
    Stint,
    list_pairs,
    mark_dead_ends,
    search_lane,
)
from geomlens.paths.all_distances import Table
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run, blocks
from geomlens.runtime.work_budget import BLOCK_WORK, Effort, in_time

#: With lengths, gaps that differ by less than this share of the diameter count as equal.
ROUNDING = 1e-10
_FIRST_PAIRS, _MOST_PAIRS = 2**17, 2**25
_WORK_PER_PAIR, _BYTES_PER_PAIR = 150, 70
_SAMPLED_ROWS = 128
_MOST_POINTS_FOR_TREE_BOUND = 5000


@dataclass
class Memory:
    """Grants the search's tables where they fit, and keeps the size of the largest that did not."""

    lacking: float = 0.0

    def has(self, size: float) -> bool:
        if not (granted := fits(size)):
            self.lacking = max(self.lacking, size)
        return granted


def search_table(
    table: Table,
    graph: Graph | None,
    best: Quadruple,
    effort: Effort,
    memory: Memory,
    rng: np.random.Generator,
) -> tuple[Quadruple, float]:
    """The widest of `best` and what is found in a metric, and a bound on the metric's gaps.

    `graph` is the one whose distances these are, if any.
    """
    size, run = len(table), effort.run
    hops, upper = table.dtype == np.float32, float(table.max())
    step = 1.0 if hops else ROUNDING * upper
    effort.left -= size**2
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
    dead_end = None
    if graph is not None and upper >= best.gap + step:
        if not effort.take(size * len(graph.sources) * (0.4 if hops else 0.8)):
            return best, upper
        dead_end = _dead_ends(table, graph, run)

    # The longest pairs are listed first: they often settle the matter, and all may not fit.
    rows = np.arange(0, size, size // _SAMPLED_ROWS + 1)
    sample = table[rows] if dead_end is None else table[rows] * (dead_end[rows] & dead_end.T[rows])
    sample = np.sort(sample, axis=None)
    pairs_per_entry, center = size / len(rows) / 2, int(table[rows].sum(axis=0).argmin())
    searched, wanted = np.inf, _FIRST_PAIRS
    while upper >= best.gap + step:
        shorter = sample[: np.searchsorted(sample, searched)]
        place = len(shorter) - int(wanted / pairs_per_entry)
        least = max(float(shorter[place]) if place > 0 else 0.0, best.gap + step)
        count = (len(sample) - int(np.searchsorted(sample, least))) * pairs_per_entry
        if count > _MOST_PAIRS or not memory.has(_BYTES_PER_PAIR * count):
            return best, upper
        if not effort.take(2 * size**2 + _WORK_PER_PAIR * count):
            return best, upper
        ends = _pairs_from(table, dead_end, least, run)
        if len(ends):
            pairs = list_pairs(table, ends, center)
            first = int(np.count_nonzero(pairs.apart >= searched))
            best, unsearched = _search_pairs(pairs, first, best, step, effort)
            if unsearched >= best.gap + step:
                return best, min(upper, unsearched)
        # A gap is no wider than the shorter of its two pairs.
        searched, wanted = least, 4 * wanted
        upper = min(upper, least - 1 if hops else float(np.nextafter(least, 0)))
    return best, best.gap


def _search_pairs(
    pairs: SortedPairs, first: int, best: Quadruple, step: float, effort: Effort
) -> tuple[Quadruple, float]:
    """Search from this rank on. Return the best, and the distance of the longest pair left."""
    ranks, most_work = list(range(first, first + LANES)), 1e5
    with effort.run.task("Searching pairs for delta") as update:
        while True:
            longest = float(pairs.apart[min(ranks)]) if min(ranks) < len(pairs.ends) else 0.0
            if longest < best.gap + step or effort.exhausted:
                return best, longest
            update(min(ranks) / len(pairs.ends), f"at least {figure(best.gap / 2)}")
            # Lanes learn of each other's finds only between rounds, so threads change nothing.
            stints = [Stint(rank, best.gap + step, step, most_work) for rank in ranks]
            found = effort.run.map(partial(search_lane, pairs), stints)
            ranks = [rank for rank, *_ in found]
            for _, gap, points, work in found:
                best = wider(best, Quadruple(gap, points))
                effort.left -= work + 2e4
            most_work = max(min(2 * most_work, BLOCK_WORK / 4, effort.left / LANES), 1e5)


def _dead_ends(table: Table, graph: Graph, run: Run) -> Flags:
    links, steps = adjacency(graph), np.ones(len(graph.sources), table.dtype)
    if graph.lengths is not None:
        # Each of two nodes that are zero apart would rule out the other.
        steps = np.where(graph.lengths > 0, graph.lengths * (1 - ROUNDING / 10), np.inf)

    def mark(flags: Flags, nodes: slice) -> None:
        mark_dead_ends(links, steps, table, nodes.start, nodes.stop, flags)

    # Rows that the time limit cuts off stay marked, which is safe.
    dead_end = np.ones(table.shape, np.bool_)
    in_time(run, "Finding far-apart pairs", mark, dead_end, blocks(len(table), 128))
    return dead_end


def _pairs_from(table: Table, dead_end: Flags | None, least: float, run: Run) -> Indices:
    """The pairs that are `least` or more apart, and dead ends for each other."""

    def among(rows: slice) -> Indices:
        kept = table[rows, rows.start :] >= least
        if dead_end is not None:
            kept &= dead_end[rows, rows.start :]
        first, second = np.divmod(np.flatnonzero(kept), kept.shape[1])
        ends: Indices = np.column_stack([first, second])[first < second].astype(np.int32)
        ends += rows.start
        return ends if dead_end is None else ends[dead_end[ends[:, 1], ends[:, 0]]]

    return np.concatenate(run.map(among, blocks(len(table), 128)))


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

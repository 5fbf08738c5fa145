"""Pairs that count for much but that random draws would seldom meet, so that they are listed."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from geomlens.core.arrays import Floats
from geomlens.core.data import Graph, adjacency
from geomlens.fitting.anneal import Nudge
from geomlens.fitting.descent import Listed, Table
from geomlens.fitting.place import pull_listed
from geomlens.runtime.run import Run
from geomlens.spaces.layouts import Shape, on_model

_SCALES = 8
_NODES_PER_CENTER = 3
# The near pairs that are not listed get their weight through those that are.
_BOOST = 8.0
# Uniform noise this wide parts twins. More of it would part neighbors too.
_SHAKE, _MOST_SHAKEN_RATE = 0.2, 0.1
# A weight beyond this many times the mean is listed.
_HEAVY = 4.0


def local_pairs(
    graph: Graph, pivots: int, shape: Shape, rng: np.random.Generator, run: Run
) -> Nudge:
    """The pull of near pairs, which pivots cannot tell apart.

    One search from k random centers at once gives every node its exact distance to the nearest.
    That pair stands for about 1 / k of all the node's pairs, and k runs from the pivots' number up.
    """
    assert graph.lengths is not None
    size, (starts, neighbors, edges) = len(graph), adjacency(graph)
    links = csr_array((graph.lengths[edges], neighbors, starts), shape=(size, size))
    counts = np.geomspace(pivots, max(size / _NODES_PER_CENTER, pivots), _SCALES).astype(np.int64)
    partners = np.zeros((size, _SCALES), np.int32)
    distances = np.full((size, _SCALES), np.nan, np.float32)
    with run.task("Finding near pairs") as update:
        for slot, count in enumerate(counts.tolist()):
            if run.expired:
                break
            centers = rng.choice(size, count, replace=False)
            lengths, _, nearest = dijkstra(
                links, indices=centers, min_only=True, return_predecessors=True
            )
            lengths[centers] = np.nan
            partners[:, slot], distances[:, slot] = nearest, lengths
            update((slot + 1) / _SCALES)
    listed = Listed(partners, distances, np.tile((_BOOST / counts).astype(np.float32), (size, 1)))

    units = np.repeat(shape.model.units, np.diff(shape.model.starts))

    def nudge(points: Floats, rate: float, pairs: float) -> None:
        # Twins meet the same pivots, so only noise of their own keeps them from falling together.
        width = _SHAKE * min(rate, _MOST_SHAKEN_RATE) * np.sqrt(pairs / sum(shape.dims))
        points += (rng.random(points.shape, np.float32) - np.float32(0.5)) * (width / units)
        rates = np.full(_SCALES, rate * pairs)
        pull_listed(on_model(points, shape), points.copy(), shape, listed, rates, run)

    return nudge


def heavy_pairs(
    distances: Table, weights: Table, shape: Shape, rng: np.random.Generator, run: Run
) -> tuple[Table, Nudge]:
    """The weights cut to what random draws can serve, and the pull of the rest."""
    first, second = np.nonzero(weights > _HEAVY)
    size, excess = len(weights), weights[first, second].astype(np.float64) - _HEAVY
    totals, sums = np.bincount(first, excess, size), np.cumsum(excess)
    before = np.cumsum(totals) - totals

    def nudge(points: Floats, rate: float, pairs: float) -> None:
        # If both ends of a pair moved at once, they would pass the goal.
        movers = np.flatnonzero((totals > 0) & (rng.random(size) < 0.5))
        drawn = np.searchsorted(sums, before[movers] + totals[movers] * rng.random(len(movers)))
        partners = second[np.minimum(drawn, len(sums) - 1)]
        listed = Listed(
            partners.astype(np.int32)[:, None],
            distances[movers, partners][:, None],
            (2 * totals[movers] / size).astype(np.float32)[:, None],
        )
        moved = points[movers]
        pull_listed(moved, points, shape, listed, np.array([rate * pairs]), run)
        points[movers] = moved

    return np.minimum(weights, np.float32(_HEAVY)), nudge

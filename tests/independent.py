"""Metric problems written out in full for HiGHS and Clarabel, which share no code with geomlens."""

from itertools import combinations

import cvxpy as cp
import networkx as nx
import numpy as np
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall
from scipy.spatial.distance import squareform


def random_lengths(points, seed, *, known=1.0):
    """A matrix far from any metric. A ring of entries stays known, so that it is connected."""
    rng = np.random.default_rng(seed)
    count = points * (points - 1) // 2
    matrix = squareform(rng.lognormal(size=count))
    unknown = squareform(rng.random(count) > known)
    ring = np.roll(np.eye(points, dtype=bool), 1, axis=1)
    matrix[unknown & ~ring & ~ring.T] = np.nan
    return matrix


def known_pairs(matrix):
    return np.nonzero(np.triu(~np.isnan(matrix), 1))


def cycle_rows(matrix):
    """Every row of the metric cone on the known pairs: one for each edge of a chordless cycle."""
    column = {pair: place for place, pair in enumerate(zip(*known_pairs(matrix), strict=True))}
    complete = not np.isnan(matrix).any()
    triples = combinations(range(len(matrix)), 3)
    rows = []
    for cycle in triples if complete else nx.chordless_cycles(nx.Graph(list(column))):
        edges = [column[tuple(sorted((cycle[n - 1], cycle[n])))] for n in range(len(cycle))]
        for long in edges:
            rows.append(np.zeros(len(column)))
            rows[-1][edges], rows[-1][long] = -1, 1
    return np.array(rows).reshape(-1, len(column))


def broken_by(matrix):
    """The most by which an entry exceeds a path or falls below zero, as a share of the largest."""
    lengths = np.nan_to_num(matrix, nan=np.inf)
    paths = floyd_warshall(csgraph_from_dense(lengths.clip(0), null_value=np.inf))
    return np.nanmax(np.abs(matrix - paths)) / np.nanmax(matrix)


def delta_of(d):
    """Gromov's delta, by trying every four points."""
    best = 0.0
    for a, b in combinations(range(len(d) - 2), 2):
        rest = slice(b + 1, None)
        across = d[a, rest, None] + d[b, rest]
        sums = np.sort([d[a, b] + d[rest, rest], across, across.T], axis=0)
        best = max(best, np.triu(sums[2] - sums[1], 1).max())
    return best / 2


def minimum(cost, rows, *, limits=0, low=0, high=np.inf):
    """The least cost(x) with rows @ x <= limits and x within bounds, and that x."""
    x = cp.Variable(rows.shape[1], bounds=[low, high])
    problem = cp.Problem(cp.Minimize(cost(x)), [rows @ x <= limits])
    problem.solve(cp.HIGHS if problem.objective.expr.is_pwl() else cp.CLARABEL)
    assert problem.status == cp.OPTIMAL
    return problem.value, x.value

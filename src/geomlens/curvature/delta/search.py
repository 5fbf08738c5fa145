"""The widest gap of a graph or of a matrix: exact where there is room, and else bounded."""

from dataclasses import replace

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.bits import WORD
from geomlens.core.data import Distances, Graph, adjacency
from geomlens.curvature.delta.climb import (
    NO_QUADRUPLE,
    Quadruple,
    climb_from_random_points,
    wider,
)
from geomlens.curvature.delta.exact import Memory, search_table, widest_gap_within
from geomlens.distances.view import DistanceView
from geomlens.paths.all_distances import all_distances, table_type, table_work
from geomlens.paths.biconnected import split_at_cuts
from geomlens.paths.bit_parallel_bfs import hop_columns
from geomlens.paths.detours import ROUNDING_STEPS, Grid
from geomlens.paths.diameter import diameter_bounds
from geomlens.paths.graphs import graph_of_pairs, path_rows
from geomlens.paths.minplus import closure
from geomlens.runtime.limits import MOST_MATRIX_POINTS
from geomlens.runtime.work_budget import Effort, in_time, search_work

#: About a minute on two cores.
DEFAULT_BUDGET = 1.2e11
_DIAMETER_SHARE = 0.3
_MOST_ROUNDS = 100
# Taking a graph apart cannot be interrupted, and takes as long as so many searches.
_SPLITTING_SEARCHES = 4
# 80,000 nodes of a small world.
_MOST_TABLE_BYTES = 6.4e9
# The search keeps two more tables beside a matrix.
_MOST_MATRIX_POINTS = MOST_MATRIX_POINTS // 2
# Filling in unknown entries cannot be interrupted, and takes a few seconds at this size.
_MOST_COMPLETED_POINTS = 3000


def bounded_diameter(graph: Graph, effort: Effort) -> tuple[float, float]:
    """Bounds on the diameter, from a share of the work and of the time."""
    share = min(effort.left, DEFAULT_BUDGET) * _DIAMETER_SHARE
    own = Effort(effort.run, share)
    with effort.run.share_of_time(_DIAMETER_SHARE), effort.run.task("Measuring the diameter"):
        bounds = diameter_bounds(graph, own)
    effort.left -= share - own.left
    return bounds


def widest_in_graph(
    graph: Graph, effort: Effort, memory: Memory, rng: np.random.Generator
) -> tuple[Quadruple, float]:
    """The widest gap found, and a bound. The widest of all lies within a biconnected piece."""
    if effort.run.lacks_time_for(_SPLITTING_SEARCHES * search_work(graph) / 1e9):
        return _climb_in_graph(graph, effort, rng), np.inf
    apart, origin, starts = split_at_cuts(graph)
    sizes = np.diff(starts)
    of_edge = np.repeat(np.arange(len(sizes)), sizes)[apart.sources]
    counts = np.bincount(of_edge)
    # A gap is at most the diameter, which is at most half of some cycle.
    if graph.lengths is None:
        bounds = np.where(counts == sizes * (sizes - 1) // 2, 0.0, sizes // 2)
    else:
        bounds = np.where(sizes < 4, 0.0, np.bincount(of_edge, graph.lengths) / 2)
    by_piece, ends = np.argsort(of_edge, kind="stable"), np.cumsum(counts)
    best, upper = NO_QUADRUPLE, 0.0
    waiting = np.argsort(-bounds, kind="stable")
    for turn, piece in enumerate(waiting):
        if bounds[piece] <= best.gap:
            break
        if turn and effort.exhausted:
            return best, max(upper, float(bounds[piece]))
        edges, first = by_piece[ends[piece] - counts[piece] : ends[piece]], int(starts[piece])
        part = Graph(
            names=apart.names[first : starts[piece + 1]],
            sources=apart.sources[edges] - first,
            targets=apart.targets[edges] - first,
            lengths=None if graph.lengths is None else graph.lengths[edges],
        )
        # The largest piece leaves a little for the others.
        share = replace(effort, left=effort.left * 0.95)
        effort.left *= 0.05
        with effort.run.share_of_time(0.95):
            found, bound = _widest_in_piece(part, Quadruple(best.gap, ()), share, memory, rng)
        effort.left += max(share.left, 0.0) - 5e5
        points = tuple(int(origin[first + point]) for point in found.points)
        best, upper = (
            wider(best, Quadruple(found.gap, points)),
            max(upper, min(bound, bounds[piece])),
        )
    return best, float(upper)


def _widest_in_piece(
    graph: Graph, best: Quadruple, effort: Effort, memory: Memory, rng: np.random.Generator
) -> tuple[Quadruple, float]:
    size = len(graph)
    if size**2 <= _MOST_TABLE_BYTES:
        ordered, order = _central_first(graph, effort)
        table_bytes = table_type(ordered).itemsize * size**2
        work = table_work(ordered)
        affordable = table_bytes <= _MOST_TABLE_BYTES and 1.5 * work <= effort.left
        if affordable and memory.has(table_bytes + 4000 * size):
            effort.left -= work
            with effort.run.share_of_time(0.8):
                table = all_distances(ordered, effort.run)
            if table is not None:
                found, bound = search_table(table, ordered, best, effort, memory, rng)
                return Quadruple(found.gap, tuple(order[list(found.points)].tolist())), bound
    # A gap is no wider than the piece, which is often much narrower than the whole graph.
    widest = widest_gap_within(bounded_diameter(graph, effort)[1], graph.lengths is None)
    return wider(best, _climb_in_graph(graph, effort, rng)), widest


def _climb_in_graph(graph: Graph, effort: Effort, rng: np.random.Generator) -> Quadruple:
    def row_of(node: int) -> Floats:
        row: Floats = path_rows(graph, np.array([node], np.int32), effort.run)[0]
        return row

    work = search_work(graph)
    return climb_from_random_points(row_of, len(graph), work, _MOST_ROUNDS, effort, rng)


def _central_first(graph: Graph, effort: Effort) -> tuple[Graph, Offsets]:
    """The graph with its nodes in order of their mean hops from a sample, and that order."""
    size = len(graph)
    if graph.lengths is not None or size <= WORD:
        return graph, np.arange(size)
    effort.left -= 10 * search_work(graph)
    sample = np.linspace(0, size - 1, WORD).astype(np.int32)
    order = np.argsort(hop_columns(adjacency(graph), sample).sum(axis=1), kind="stable")
    place = np.argsort(order)
    return graph_of_pairs(graph.names, place[graph.sources], place[graph.targets]), order


def widest_in_matrix(
    view: DistanceView, effort: Effort, memory: Memory, rng: np.random.Generator
) -> tuple[Quadruple, float, tuple[float, float]]:
    """The widest gap found, a bound on it, and bounds on the largest distance."""
    assert isinstance(view.data, Distances)
    matrix, size, run = view.data.matrix, len(view), effort.run
    complete = view.paths is None
    may_complete = not complete and size <= _MOST_COMPLETED_POINTS and memory.has(18 * size**2)
    if may_complete and effort.take(0.15 * size**3):
        matrix, complete = np.where(np.isnan(matrix), closure(matrix, run), matrix), True
    largest = most = float(np.nanmax(matrix))
    may_table = complete and size <= _MOST_MATRIX_POINTS and memory.has(21 * size**2)
    if may_table and effort.take(0.05 * size**3 + 30 * size**2):
        with run.share_of_time(0.8):
            slack = _slack(matrix, effort)
        if slack is not None:
            # Adding a constant to every distance changes no gap, and enough of it makes a metric.
            table = np.add(matrix, slack, order="C")
            np.fill_diagonal(table, 0.0)
            return *search_table(table, None, NO_QUADRUPLE, effort, memory, rng), (largest, largest)
    radii = []

    def row_of(point: int) -> Floats:
        row: Floats = matrix[point] if complete else view.rows(np.array([point], np.int32), run)[0]
        radii.append(float(row.max()))
        return row

    work = 0.0 if complete or view.paths is None else search_work(view.paths)
    found = climb_from_random_points(row_of, size, work, _MOST_ROUNDS, effort, rng)
    if not complete:
        largest, most = max(largest, *radii), max(largest, 2 * min(radii))
    # With no triangle inequality to rely on, a gap can be two whole distances.
    return found, 2 * most, (largest, most)


def _slack(matrix: Floats, effort: Effort) -> float | None:
    """A little more than any distance exceeds a detour by, or None if the time ran out."""
    grid = Grid(len(matrix), coarse=True)
    scale = grid.fit(matrix)
    grid.entries[: len(matrix), : len(matrix)] = np.rint(matrix * scale)
    savings = in_time(effort.run, "Checking triangles", _largest_saving, grid, grid.bands)
    known = [saving for saving in savings if saving is not None]
    # Savings are stored with 24 bits.
    return (max(known) * (1 + 1e-6) + ROUNDING_STEPS) / scale if known == savings else None


def _largest_saving(grid: Grid, band: slice) -> float:
    return float(grid.shortcuts(band)[0].max())

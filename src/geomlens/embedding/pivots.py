"""Extending the landmarks' layout to all points, from the distances to a sample of pivots.

The pivots are fitted to each other, and then hold still while the other points are placed. If both
moved, pivots and others would drift to opposite sides, since no pair among the others is seen.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.distances.view import DistanceView
from geomlens.embedding.keep_neighbors import (
    SETTLING_RATE,
    epochs_for,
    neighbor_graph,
    ranking_nudge,
)
from geomlens.embedding.listed_pairs import heavy_pairs, local_pairs
from geomlens.embedding.maps import PivotRows
from geomlens.fitting.anneal import Cooling, anneal, targets_of
from geomlens.fitting.descent import Table
from geomlens.fitting.landmarks import Landmarks
from geomlens.runtime.run import Run, blocks
from geomlens.spaces.layouts import Layout

LANDMARKS = 300
# 270 MB, which holds every pair of up to 8,192 points.
TABLE_ENTRIES = 2**26
# The pivots share so many pairs, within limits for each.
_PIVOT_PAIRS, _LEAST_PIVOT_UPDATES = 4e8, 25_000
# The most updates, and passes over all pivots. A curved step costs twice as much.
_FLAT_LIMITS, _CURVED_LIMITS = (180_000, 100), (75_000, 40)
# In fewer dimensions than this, slower cooling gains little.
_MANY_DIMENSIONS = 10
_FIRST_RATE, _LAST_RATE = 2.5, 3e-4
# Beside other forces, the descent has shorter and so slower rounds.
_NUDGED_UPDATES = 12_000
_PLACING_UPDATES, _LEAST_PLACING_UPDATES, _MOST_PLACING_PAIRS = 8000, 3000, 2e9
_PLACING_ROUND = 128
# The start of a fit to neighbors needs only its broad shape.
_ROUGH_UPDATES = 1000
_KEPT_ENTRIES, _LEAST_KEPT = 2**22, 16
_ROWS_PER_TASK, _COLUMNS_PER_DRAW = 64, 1024


def extend(
    view: DistanceView,
    landmarks: Landmarks,
    layout: Layout,
    preserve: str,
    weights: Table | None,
    rng: np.random.Generator,
    run: Run,
) -> tuple[Layout, PivotRows, list[str]]:
    """Fit every point at the landmarks' curvatures. Return that, some of their rows, and notes."""
    size, rough = len(view), preserve == "neighbors"
    others = np.delete(np.arange(size, dtype=np.int32), landmarks.nodes)
    order = np.concatenate([landmarks.nodes, rng.permutation(others)])
    # With unknown entries, a point may have no distance to any of a sample.
    whole = view.has_gaps or weights is not None
    wanted = size if whole else 0 if rough else min(TABLE_ENTRIES // size, size)
    with run.share_of_time(0.3):
        table = _measure_pivots(view, order, max(wanted, len(landmarks)), landmarks, run)
    rows: Floats | Table = table[: len(landmarks)]
    if view.has_gaps:
        with run.share_of_time(0.3):
            parts = view.timely_rows(len(rows), run)
            rows = np.concatenate([view.rows(landmarks.nodes[at], run)[:, order] for at in parts])
    nearest = _nearest_rows(rows, rng)
    pivots, shape = len(table), layout.shape
    # Drawing an unknown pair moves nothing.
    draws = round(1 / max(float(np.isfinite(table[: len(landmarks)]).mean()), 0.05))
    targets, nudges = targets_of(table, None), []
    if weights is not None:
        light, nudge = heavy_pairs(table, weights[np.ix_(order[:pivots], order)], shape, rng, run)
        targets, nudges = targets._replace(weights=light), [nudge] if pivots == size else []
    if preserve == "balanced" and not run.overdue:
        graph = neighbor_graph(view, order, landmarks.scale, run)
        nudges.append(ranking_nudge(graph, shape, rng, run))

    def beside_landmarks(layout: Layout, points: slice) -> Floats:
        normal = layout.normal[nearest[points]]
        return normal + rng.normal(scale=0.003, size=normal.shape)

    share = max(pivots / size, 0.3)
    with run.task(f"Embedding in {layout.name}") as update, run.share_of_time(share):
        start = Layout(beside_landmarks(layout, slice(pivots)), shape)
        own = tuple(nudges) if pivots == size else ()
        cooling = _cooling(start, draws, rough=rough)
        if weights is not None:
            cooling = Cooling(draws * min(len(shape.dims), 2) * _NUDGED_UPDATES, nudges=own)
        elif own:
            hot = cooling._replace(updates=cooling.updates // 2, last_rate=SETTLING_RATE / 10)
            with run.share_of_time(0.3):
                start = anneal(start, targets, hot, rng, run)
            cooling = Cooling(draws * _NUDGED_UPDATES, SETTLING_RATE, own)
        layout = anneal(start, targets, cooling, rng, run, update)
    notes = []
    if pivots < size:
        updates = int(np.clip(_MOST_PLACING_PAIRS / size, _LEAST_PLACING_UPDATES, _PLACING_UPDATES))
        updates = (_ROUGH_UPDATES if rough else updates) * draws
        # The ranking loss takes a step in the last two thirds of the rounds.
        round_size = round(updates / (1.5 * epochs_for(size))) if nudges else _PLACING_ROUND
        near = not (rough or run.expired or view.basis == "direct")
        if near:
            graph = neighbor_graph(view, order, landmarks.scale, run)
            with run.share_of_time(0.3):
                nudges.insert(0, local_pairs(graph, pivots, shape, rng, run))
        if not rough:
            more = " and a few near ones" if near else ""
            notes.append(
                f"Each point was placed by its distances to {pivots:,} random points{more}."
            )
        rest = beside_landmarks(layout, slice(pivots, None))
        start = Layout(np.concatenate([layout.normal, rest]), shape)
        with run.task("Placing the other points") as update:
            cooling = Cooling(updates, nudges=tuple(nudges), round_size=round_size)
            layout = anneal(start, targets, cooling, rng, run, update, anchored=True)
    place_of, kept = np.argsort(order), min(len(rows), max(_KEPT_ENTRIES // size, _LEAST_KEPT))
    some = PivotRows(order[:kept], np.take(table[:kept], place_of, axis=1))
    return Layout(layout.normal[place_of], shape), some, notes


def _cooling(start: Layout, draws: int, *, rough: bool) -> Cooling:
    """For the pivots among themselves, where one of so many `draws` finds a known distance."""
    shape, size = start.shape, len(start.normal)
    most, passes = _CURVED_LIMITS if any(shape.curvatures) else _FLAT_LIMITS
    updates = min(_PIVOT_PAIRS / size, most, passes * size)
    updates *= min(start.dim / _MANY_DIMENSIONS, 1)
    updates = _ROUGH_UPDATES if rough else max(updates, _LEAST_PIVOT_UPDATES)
    cooling = Cooling(int(draws * updates), _FIRST_RATE, last_rate=_LAST_RATE)
    # Corners make for many local minima.
    return Cooling(2 * cooling.updates) if shape.normed else cooling


def _measure_pivots(
    view: DistanceView, order: Indices, count: int, landmarks: Landmarks, run: Run
) -> Table:
    """The rows of the first `count` points in this order, or of as many as there is time for."""
    table = np.empty((count, len(view)), np.float32)

    def fill(part: slice) -> None:
        rows = np.take(view.known_rows(order[part], run), order, 1)
        np.divide(rows, landmarks.scale, out=table[part], casting="same_kind")

    with run.task("Measuring distances") as update:
        for block in view.timely_rows(count, run):
            firsts = range(block.start, block.stop, _ROWS_PER_TASK)
            run.map(fill, [slice(at, min(at + _ROWS_PER_TASK, block.stop)) for at in firsts])
            update(block.stop / count)
    return table[: block.stop]


def _nearest_rows(rows: Floats | Table, rng: np.random.Generator) -> Indices:
    """The row of each column's least entry. Ties fall at random, so that leaves do not pile up."""
    noise = rng.uniform(1, 1.001, (len(rows), _COLUMNS_PER_DRAW)).astype(np.float32)
    parts = [
        (rows[:, block] * noise[:, : block.stop - block.start]).argmin(axis=0)
        for block in blocks(rows.shape[1], _COLUMNS_PER_DRAW)
    ]
    return np.concatenate(parts).astype(np.int32)

"""Extending the landmarks' layout to all points, from the distances to a sample of pivots.

The pivots are fitted to each other, and then hold still while the other points are placed. If both
moved, pivots and others would drift to opposite sides, since no pair among the others is seen.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Distances
from geomlens.core.run import Run, row_blocks
from geomlens.core.view import DistanceView
from geomlens.embedding.anneal import anneal, place
from geomlens.embedding.geodesics import Table
from geomlens.embedding.landmarks import Landmarks
from geomlens.embedding.spaces import Layout

# 128 MB, which holds every pair of up to 5,792 points.
_TABLE_ENTRIES = 2**25
_PIVOT_UPDATES, _PLACING_UPDATES = 8000, 4000


def extend(
    view: DistanceView, landmarks: Landmarks, layout: Layout, rng: np.random.Generator, run: Run
) -> tuple[Layout, list[str], bool]:
    """A layout of every point at the landmarks' curvature, notes, and whether time ran out."""
    others = np.setdiff1d(np.arange(len(view), dtype=np.int32), landmarks.nodes)
    order = np.concatenate([landmarks.nodes, rng.permutation(others)])
    with run.share_of_time(0.3):
        table = _measure_pivots(view, order, landmarks, run)
        hurried = run.expired
    rows = view.rows(landmarks.nodes, run)[:, order] if _has_gaps(view) else table[: len(landmarks)]
    nearest = _nearest_rows(rows, rng)
    pivots = len(table)
    # Drawing an unknown pair moves nothing, and costs little.
    draws = round(1 / max(float(np.isfinite(table[: len(landmarks)]).mean()), 0.05))

    def beside_landmarks(layout: Layout, points: slice) -> Layout:
        normal = layout.normal[nearest[points]]
        return Layout(normal + rng.normal(scale=0.003, size=normal.shape), layout.curvature)

    with run.task(f"Embedding in {layout.space}") as update, run.share_of_time(pivots / len(view)):
        start = beside_landmarks(layout, slice(pivots))
        layout = anneal(start, table, rng, run, updates=_PIVOT_UPDATES * draws, report=update)
        hurried |= run.expired
    notes = []
    if pivots < len(view):
        rest = beside_landmarks(layout, slice(pivots, None))
        start = Layout(np.concatenate([layout.normal, rest.normal]), layout.curvature)
        with run.task("Placing the other points") as update:
            layout = place(start, table, rng, run, updates=_PLACING_UPDATES * draws, report=update)
        notes.append(f"Each point was placed by its distances to {pivots:,} random points.")
    return Layout(layout.normal[np.argsort(order)], layout.curvature), notes, hurried or run.expired


def _has_gaps(view: DistanceView) -> bool:
    return isinstance(view.data, Distances) and view.paths is not None


def _measure_pivots(view: DistanceView, order: Indices, landmarks: Landmarks, run: Run) -> Table:
    """The rows of the first points in this order: at least the landmarks, and more given time."""
    size = len(view)
    # With unknown entries, a point may have no distance to any of a sample.
    count = size if _has_gaps(view) else min(max(_TABLE_ENTRIES // size, len(landmarks)), size)
    table = np.empty((count, size), np.float32)
    with run.task("Measuring distances") as update:
        for block in row_blocks(count, size):
            table[block] = np.take(view.known_rows(order[block], run), order, 1) / landmarks.scale
            update(block.stop / count)
            if run.expired and block.stop >= len(landmarks):
                return table[: block.stop]
    return table


def _nearest_rows(rows: Floats | Table, rng: np.random.Generator) -> Indices:
    """The row of each column's least entry. Ties fall at random, so that leaves do not pile up."""
    parts = [
        (part * rng.uniform(1, 1.001, part.shape)).argmin(axis=0)
        for part in (rows[:, block] for block in row_blocks(rows.shape[1], len(rows)))
    ]
    return np.concatenate(parts).astype(np.int32)

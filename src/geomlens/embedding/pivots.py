"""Extending the landmarks' layout to all points, from the distances to a sample of pivots."""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.run import Run
from geomlens.core.view import DistanceView
from geomlens.embedding.anneal import LAST_RATE, anneal
from geomlens.embedding.geodesics import Targets
from geomlens.embedding.landmarks import Landmarks, row_blocks
from geomlens.embedding.spaces import Layout

# 128 MB, which holds every pair of up to 5,792 points.
_TABLE_ENTRIES = 2**25
_LEAST_PIVOTS = 200
_UPDATES = 8000
_HURRIED_UPDATES = 100


def _nearest_landmarks(
    view: DistanceView, landmarks: Landmarks, run: Run
) -> tuple[Indices, Floats]:
    """For each point, the place of its nearest landmark and the scaled distance to it."""
    nearest, gaps = np.zeros(len(view), np.int32), np.full(len(view), np.inf)
    for block in row_blocks(len(landmarks), len(view)):
        rows = (view.rows(landmarks.nodes[block], run) / landmarks.scale).astype(np.float32)
        least = rows.min(axis=0)
        nearer = least < gaps
        nearest[nearer], gaps[nearer] = block.start + rows.argmin(axis=0)[nearer], least[nearer]
    return nearest, gaps


def extend(
    view: DistanceView, landmarks: Landmarks, layout: Layout, rng: np.random.Generator, run: Run
) -> tuple[Layout, list[str], bool]:
    """A layout of every point at the landmarks' curvature, notes, and whether time ran out."""
    size, dim = len(view), layout.space.dim
    order = rng.permutation(size).astype(np.int32)
    nearest, gaps = _nearest_landmarks(view, landmarks, run)
    scatter = rng.normal(scale=0.01 / np.sqrt(dim), size=(size, dim)) * np.minimum(gaps, 1)[:, None]
    layout = Layout((layout.normal[nearest] + scatter)[order], layout.curvature)

    with run.share_of_time(0.5):
        targets, known_share = _measure_pivots(view, order, landmarks.scale, run)
        hurried = run.expired
    # Drawing an unknown pair moves nothing, and costs little.
    updates = int(_UPDATES / max(known_share, 0.05))
    with run.task(f"Embedding in {layout.space}") as update, run.share_of_time(0.8):
        layout, rate = anneal(layout, targets, rng, run, updates=updates, report=update)
    if rate > LAST_RATE:
        # A layout that the time limit caught while it was hot is little more than noise.
        with Run(threads=run.threads) as overtime:
            layout, _ = anneal(
                layout, targets, rng, overtime, updates=_HURRIED_UPDATES, first_rate=min(rate, 1.0)
            )
        hurried = True
    notes = []
    if len(targets.pivots) < size:
        notes.append(
            f"Each point was placed by its distances to {len(targets.pivots):,} random points."
        )
    return Layout(layout.normal[np.argsort(order)], layout.curvature), notes, hurried


def _measure_pivots(
    view: DistanceView, order: Indices, scale: float, run: Run
) -> tuple[Targets, float]:
    """The table for points in this order, and the share of its entries that are known."""
    size = len(view)
    count = min(max(_TABLE_ENTRIES // size, _LEAST_PIVOTS), size)
    pivots = (np.arange(count) * size // count).astype(np.int32)
    table = np.empty((count, size), np.float32)
    # Every pass takes pivots from all blocks, so the time limit may end the work after any.
    passes = min(len(row_blocks(count, size)), count // 32)
    filled, known = np.zeros(count, np.bool_), 0
    with run.task("Measuring distances") as update:
        for first in range(passes):
            rows = view.known_rows(order[pivots[first::passes]], run)
            known += int(np.isfinite(rows).sum())
            table[first::passes] = np.take(rows, order, axis=1) / scale
            filled[first::passes] = True
            update((first + 1) / passes)
            if run.expired:
                break
    if not filled.all():
        table, pivots = table[filled], pivots[filled]
    return Targets(table, pivots), known / table.size

"""Whether points lie along something bent, which paths through their neighbors would follow.

Paths add nothing where straight lines stay among the points, or where the points fill all the
directions that they span. Both are tested on a sample, so the answer does not change with size.
"""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Graph
from geomlens.distances.metrics import Measure
from geomlens.paths.graphs import path_rows
from geomlens.runtime.run import Run


class Settings(NamedTuple):
    # The sample, which is smaller where the columns are many, and the points of it that are asked.
    sample: int = 2000
    sample_entries: int = 4_000_000
    askers: int = 100
    # The room around a place is its distance to the point of this rank.
    rank: int = 3
    # Midpoints in a convex cloud have at most as much room as its points, in any dimension.
    void: float = 1.15
    # Points nearer than this share of a patch's radius are repeats of one measurement.
    repeat: float = 0.05
    # A patch holds this share of the sample, and at least so many points.
    patch_share: float = 0.03
    least_patch: int = 15
    # An axis is spanned if it has this share of the spread along the longest.
    spanned: float = 0.05
    # A patch is filled if its least spread is this share of its greatest.
    filled: float = 0.42
    # On a curve, nine points in ten lie within this share of its length from the longest path.
    off_curve: float = 0.05


SETTINGS = Settings()


def is_bent(measure: Measure, among: Offsets, graph: Graph, run: Run) -> bool:
    """Whether paths through the `graph` add to the direct distances `among` these points."""
    size = min(SETTINGS.sample, max(SETTINGS.sample_entries // measure.vectors.shape[1], 200))
    sample = np.random.default_rng(0).permutation(among)[:size]
    rows = measure.between(sample[: SETTINGS.askers], sample)
    if len(sample) <= SETTINGS.least_patch or not _midpoints_in_void(rows):
        return False
    vectors = measure.vectors[sample]
    span, thickness = _patch_shape(vectors - vectors.mean(axis=0), rows)
    # A plane holds its points exactly, so there only a single curve has a dimension to save.
    return thickness < SETTINGS.filled and (span > 2 or _is_curve(graph, sample, run))


def _midpoints_in_void(rows: Floats) -> bool:
    """Whether the places halfway between two points have more room than the points themselves."""
    squares = (rows / (rows.max() or 1.0)) ** 2
    askers = np.arange(len(rows))
    nearest = np.sort(squares, axis=1)
    repeats = (nearest <= SETTINGS.repeat**2 * nearest[:, SETTINGS.least_patch, None]).sum(axis=1)
    own = nearest[askers, np.minimum(repeats + SETTINGS.rank - 1, SETTINGS.least_patch)]
    halfway = []
    for shift in range(1, 6):
        partners = np.roll(askers, shift)
        # Apollonius's theorem gives the distances from a midpoint without its coordinates.
        to_middle = (squares + squares[partners]) / 2 - squares[askers, partners, None] / 4
        to_middle[askers, askers] = to_middle[askers, partners] = np.inf
        halfway.append(np.partition(to_middle, SETTINGS.rank - 1, axis=1)[:, SETTINGS.rank - 1])
    return bool(np.sqrt(np.clip(halfway, 0, None)).mean() > SETTINGS.void * np.sqrt(own).mean())


def _patch_shape(centered: Floats, rows: Floats) -> tuple[int, float]:
    """The number of spanned axes, and a typical patch's least spread on them over its greatest."""
    left, spreads, _ = np.linalg.svd(centered, full_matrices=False)
    span = int((spreads >= SETTINGS.spanned * spreads[0]).sum())
    count = max(round(SETTINGS.patch_share * len(centered)), SETTINGS.least_patch)
    if span >= count:
        return span, 0.0
    patches = (left[:, :span] * spreads[:span])[np.argpartition(rows, count - 1)[:, :count]]
    local = np.linalg.svd(patches - patches.mean(axis=1, keepdims=True), compute_uv=False)
    return span, float(np.median(local[:, -1] / np.maximum(local[:, 0], np.finfo(float).tiny)))


def _is_curve(graph: Graph, sample: Offsets, run: Run) -> bool:
    """On an open or closed curve, every point lies on a shortest path between the farthest two."""

    def farthest(row: Floats) -> Indices:
        return sample[[row[sample].argmax()]].astype(np.int32)

    (start,) = path_rows(graph, sample[:1].astype(np.int32), run)
    (one,) = path_rows(graph, farthest(start), run)
    (other,) = path_rows(graph, farthest(one), run)
    through = (one + other)[sample]
    return bool(np.quantile(through, 0.9) <= (1 + SETTINGS.off_curve) * through.min())

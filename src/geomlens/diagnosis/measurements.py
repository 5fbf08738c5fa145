"""Everything that the verdict is read from. Measuring takes the time, and judging takes none."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats
from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.curvature.chance.nulls import underlying_graph
from geomlens.diagnosis.coverage import thicknesses, unevenness
from geomlens.diagnosis.dimensions import Ladder, climb
from geomlens.diagnosis.exactness import (
    flat_dimension,
    four_point_gaps,
    principal_axes,
    scaling_errors,
)
from geomlens.diagnosis.held_out import Split, fold_count, splits_of
from geomlens.distances.direct import spanned_dimensions
from geomlens.distances.metrics import Measure
from geomlens.distances.neighbors import NeighborGraph
from geomlens.distances.view import DistanceView
from geomlens.fitting.landmarks import Landmarks
from geomlens.runtime.run import Run

_DRAW, _LEAST_DRAWS = 100, 4
# Where fewer pairs are known, fits in many dimensions need the shortest paths between the others.
_KNOWN_SHARE = 0.4


class Sample(NamedTuple):
    """The `pool` that the verdict reads, and `draws` from it.

    `graph` is the one whose shortest paths these are, if there is one. Where its edges are all
    equally long, it has no lengths, and `hop` is that length in the pool's unit. Else `hop` is 0.
    """

    pool: Landmarks
    draws: list[Split]
    graph: Graph | None
    hop: float


class Measurements(NamedTuple):
    """Lengths are in units of the mean distance. The functions that measure them say more.

    Distances are `direct` if no path has lengthened them. Paths through neighbors are `of_points`,
    and `grouped` if those fell apart. Points `span` some number of dimensions.
    """

    points: int
    hop: float
    variance: float
    ladder: Ladder
    flat_dimension: int | None
    scaling_errors: Floats
    tree_gap: float
    star_gap: float
    unevenness: float
    thicknesses: dict[int, float]
    direct: bool
    of_points: bool = False
    grouped: bool = False
    span: int | None = None


def sample_of(view: DistanceView, pool: Landmarks, rng: np.random.Generator, run: Run) -> Sample:
    full, graph, hop = pool.rigid(_KNOWN_SHARE * (len(pool) - 1)), view.paths, 0.0
    if isinstance(view.data, Distances) and full is pool:
        graph = None if view.has_gaps else underlying_graph(view.data, run)
    if graph is not None and (graph.lengths is None or np.ptp(graph.lengths) == 0):
        hop = (1.0 if graph.lengths is None else float(graph.lengths[0])) / pool.scale
        graph = graph if graph.lengths is None else replace(graph, lengths=None)
    return Sample(full, _draws(full, rng), graph, hop)


def measure(view: DistanceView, sample: Sample, given: Data | None, run: Run) -> Measurements:
    pool, of_points = sample.pool, isinstance(view.paths, NeighborGraph)
    span = spanned_dimensions(Measure(given)) if isinstance(given, Points) else None
    tree_gap, star_gap = four_point_gaps(pool.distances)
    ladder = climb(sample.draws, run)
    rungs = ladder.rungs()
    uneven, may_be_round = 0.0, ladder.curvatures[1:].max(initial=0) > 0
    if sample.graph is not None and sample.hop and may_be_round and not run.expired:
        uneven = unevenness(view, sample.graph, pool, run)
    values, vectors = principal_axes(pool)
    return Measurements(
        points=len(pool),
        hop=sample.hop,
        variance=float(pool.distances[pool.known].var()),
        ladder=ladder,
        flat_dimension=flat_dimension(view, pool, run, span),
        scaling_errors=scaling_errors(pool, values, vectors),
        tree_gap=tree_gap,
        star_gap=star_gap,
        unevenness=uneven,
        thicknesses=thicknesses(vectors, (rung.dim for rung in rungs if rung.curvature > 0)),
        direct=sample.graph is None,
        of_points=of_points,
        grouped=isinstance(view.paths, NeighborGraph) and view.paths.grouped,
        span=span,
    )


def _draws(pool: Landmarks, rng: np.random.Generator) -> list[Split]:
    """Samples of the pool that overlap as little as its size allows, or folds of a small one."""
    size = round(_DRAW / math.sqrt(pool.known.mean() + 1 / len(pool)))
    if len(pool) <= size:
        return splits_of(pool, max(fold_count(pool), _LEAST_DRAWS), rng)
    firsts = np.arange(_LEAST_DRAWS) * len(pool) // _LEAST_DRAWS
    places = ((firsts[:, None] + np.arange(size)) % len(pool)).astype(np.int32)
    return [splits_of(pool.subset(own), 1, rng)[0] for own in places]

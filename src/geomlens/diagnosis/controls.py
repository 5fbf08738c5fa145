"""The data's statistics beside those of controls, which go through the same steps."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geomlens.core.data import Data, Graph, Points
from geomlens.core.errors import InputError
from geomlens.curvature.chance.nulls import REWIRED, SHUFFLED, Null, largest_part, null_of, shuffled
from geomlens.curvature.chance.rewiring import scaled_down
from geomlens.curvature.chance.table import control_table
from geomlens.diagnosis.dimensions import fit_both
from geomlens.diagnosis.held_out import splits_of
from geomlens.distances.neighbors import neighbor_count
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.fitting.search import NEGLIGIBLE
from geomlens.fitting.star import star_residuals
from geomlens.runtime.run import Run
from geomlens.spaces.spaces import HYPERBOLIC, SPHERICAL, Factor

_CONTROLS = 12
_SAMPLE, _FITTED, _LEADING, _MOST_DIMENSIONS = 200, 100, 4, 8
# Past these sizes the controls would take longer than all the rest.
_MOST_EDGES, _MOST_EDGES_WITH_LENGTHS, _LEAST_NODES = 150_000, 30_000, 500
_MOST_POINTS, _MOST_SEARCH_WORK = 2000, 2e9

Draw: TypeAlias = Callable[[np.random.Generator, Run], Landmarks]


class Chance(NamedTuple):
    """The `table` of statistics, what the controls are in `words`, and notes on their size."""

    table: pd.DataFrame
    words: str
    notes: tuple[str, ...]

    @property
    def z(self) -> float:
        """That of the structure."""
        return float(self.table["z"]["structure"])


class _Samples(NamedTuple):
    """The data's `own` sample, and how to `draw` one of a control."""

    own: Landmarks
    draw: Draw
    words: str
    notes: tuple[str, ...] = ()


def compare_with_chance(
    source: Data | None, pool: Landmarks, space: Factor, rng: np.random.Generator, run: Run
) -> Chance:
    """Compare a pool of the distances that points or a graph are the `source` of, or of a matrix.

    The curved fits are in this space, or in H if it is flat.
    """
    if isinstance(source, Points):
        samples = _of_points(source, pool, rng, run)
    elif isinstance(source, Graph):
        samples = _of_graph(source, pool, run)
    else:
        samples = _Samples(pool, partial(_shuffled, pool.head(_SAMPLE)), SHUFFLED)
    sign = space.sign or HYPERBOLIC
    space = Factor(sign, min(max(space.dim, 1 if sign == SPHERICAL else 2), _MOST_DIMENSIONS))
    own = _statistics(samples.own, space, rng, run)
    work, streams = partial(_control, space), rng.spawn(_CONTROLS)
    found = run.spread(work, samples.draw, streams, "Comparing with chance")
    return Chance(control_table(own, list(filter(None, found))), samples.words, samples.notes)


def _control(space: Factor, draw: Draw, rng: np.random.Generator, run: Run) -> dict[str, float]:
    if run.expired:
        return {}
    try:
        found = _statistics(draw(rng, run), space, rng, run)
    except InputError:
        # Shuffled columns can make a row that has no distance, such as one of zeros.
        return {}
    return {} if run.expired else found


def _statistics(
    sample: Landmarks, space: Factor, rng: np.random.Generator, run: Run
) -> dict[str, float]:
    (split,) = splits_of(sample.head(_FITTED), 1, rng)
    fits = fit_both(split, space.dim, run, sign=space.sign)
    star, flat, curved = (
        math.sqrt(((each - split.truth) ** 2 + NEGLIGIBLE**2).sum()) or math.nan
        for each in (split.star, fits.flat, fits.curved)
    )
    return {
        "structure": structure(sample.head(_SAMPLE)),
        "gain_over_star": 1 - min(flat, curved) / star,
        "curvature_gain": 1 - curved / flat,
    }


def structure(sample: Landmarks) -> float:
    """The share of the star model's squared residuals that four eigenvectors hold."""
    squares = np.sort(np.linalg.eigvalsh(star_residuals(sample.distances, sample.known)) ** 2)
    if squares.sum() <= NEGLIGIBLE**2 * sample.known.sum():
        return 0.0
    return float(squares[-_LEADING:].sum() / squares.sum())


def _shuffled(sample: Landmarks, rng: np.random.Generator, run: Run) -> Landmarks:
    return replace(sample, distances=shuffled(sample.distances, sample.known, rng))


def _of_graph(graph: Graph, pool: Landmarks, run: Run) -> _Samples:
    most = _MOST_EDGES if graph.lengths is None else _MOST_EDGES_WITH_LENGTHS
    if len(graph.sources) <= most:
        return _Samples(pool, partial(_sample_of_null, null_of(graph, run)), REWIRED)
    nodes = min(max(len(graph) * most // len(graph.sources), _LEAST_NODES), len(graph))
    null = Null(partial(scaled_down, graph, nodes), REWIRED)
    note = f"To save time, each control is a random graph on the degrees of {nodes:,} nodes."
    return _Samples(pool, partial(_sample_of_null, null), REWIRED, (note,))


def _of_points(points: Points, pool: Landmarks, rng: np.random.Generator, run: Run) -> _Samples:
    (size, columns), notes = points.coordinates.shape, list[str]()
    most = min(max(math.isqrt(int(_MOST_SEARCH_WORK / columns)), _SAMPLE), _MOST_POINTS)
    joined = neighbor_count(points)
    rows = points.coordinates[rng.permutation(size)[: most if joined else _SAMPLE]]
    some = replace(points, names=tuple(range(len(rows))), coordinates=rows, attributes=None)
    if len(some) < size and rows.std(axis=0).any() and not run.expired:
        # The controls have the spread of these very rows.
        pool = _sample(some, rng, run)
        if joined:
            notes.append(f"To save time, {len(some):,} of the points are compared with chance.")
    null = null_of(some, run)
    return _Samples(pool, partial(_sample_of_null, null), null.words, tuple(notes))


def _sample_of_null(null: Null, rng: np.random.Generator, run: Run) -> Landmarks:
    return _sample(null.draw(rng, run), rng, run)


def _sample(data: Data, rng: np.random.Generator, run: Run) -> Landmarks:
    return draw_landmarks(largest_part(data, run), _SAMPLE, rng, run)

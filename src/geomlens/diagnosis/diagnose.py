"""`diagnose`: whether the data is spherical, flat or hyperbolic, and how curved."""

import math
from collections import Counter
from functools import partial
from statistics import median_low

import numpy as np
import pandas as pd

from geomlens.core.arrays import Indices
from geomlens.core.data import Data, Graph, Points
from geomlens.core.errors import warned, whole_number
from geomlens.core.wording import counted
from geomlens.curvature.growth.score import score_growth
from geomlens.diagnosis.dimensions import (
    MOST_DIMENSIONS,
    hidden_dimension,
    lowest_curvature,
    settle_dimension,
)
from geomlens.diagnosis.product import far_better_product
from geomlens.diagnosis.result import Diagnosis
from geomlens.diagnosis.vote import Vote, cast_vote, lopsided
from geomlens.distances.footprints import verdict_bytes
from geomlens.distances.neighbors import as_graph
from geomlens.distances.view import DistanceView
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.fitting.search import best_layouts, polish
from geomlens.fitting.typos import trusted_view
from geomlens.io import Source, load
from geomlens.runtime.limits import refuse_unfit_on_threads
from geomlens.runtime.run import DaskClient, Run
from geomlens.spaces.layouts import Layout, model_unit
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SIGNS, SPHERICAL, Factor

__all__ = ["Diagnosis", "diagnose", "diagnose_view"]

_GEOMETRIES = {FLAT: "euclidean", SPHERICAL: "spherical", HYPERBOLIC: "hyperbolic"}
_DOUBTS = {
    FLAT: "In this many dimensions, this much noise could hide a negative curvature.",
    SPHERICAL: "The points cover the sphere unevenly, as hop counts on a flat cloud with a sparse "
    "rim also do. Edge lengths would tell the two apart.",
}
_DRAWS, _DRAW_SIZE = 3, 100
_MORE_DRAWS, _LARGER_DRAW_SIZE = 4, 160
# In a larger graph, searches from new points would cost more than all the rest.
_MOST_REDRAWN_POINTS = 100_000
# With fewer points a curved space can fit by chance, and a draw cannot spare any.
_FEW_POINTS = 10
# A vote tries many dimensions, so it needs most pairs. One dimension needs a few per coordinate.
_KNOWN_SHARE, _PAIRS_PER_COORDINATE = 0.6, 6


def diagnose(
    data: Source,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> Diagnosis:
    """Find the geometry, curvature and dimension that the data's distances are most like.

    Random draws of 100 points are each fitted flat and with a free curvature, in ever more
    dimensions, and vote. The curvature is then fitted to up to 300 points. A piece of a curved
    space that is too small for its curvature to show through the noise is called flat. Where a
    product of spaces fits far better than any single one, `space` names it. A graph costs 300
    shortest-path searches, and up to 1,000 when the first draws disagree.

    Args:
        data: A path, or anything that `read` takes.
        seed: The same seed gives the same result on any number of threads.
        time_limit: Seconds after which the best verdict so far is returned, with a note.
        threads: The default is every core.
        progress: Whether to show progress on standard error.
        client: A Dask client, or the address of a scheduler, whose workers share the work.
    """
    whole_number("seed", seed, least=0)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        given = load(data)
        return diagnose_view(trusted_view(given, run), run, seed=seed, given=given)


def diagnose_view(
    view: DistanceView, run: Run, *, seed: int = 0, given: Data | None = None
) -> Diagnosis:
    """`diagnose`, for the `view` of data that was `given`, and is already read and checked."""
    refuse_unfit_on_threads(
        partial(verdict_bytes, view.data),
        run.threads,
        f"Finding the geometry of {len(view):,} points",
    )
    rng = np.random.default_rng(seed)
    pool = _draw(view, _DRAWS * _DRAW_SIZE, rng, run)
    parts = _parts(len(pool))
    draws = [pool.subset(part) for part in parts]
    with run.share_of_time(0.7):
        votes = _gather_votes(view, pool, draws, rng, run)
        hurried = run.expired
    tally = Counter(vote.sign for vote in votes)
    sign = max(SIGNS, key=lambda each: tally[each])
    dim = median_low(vote.dim for vote in votes if vote.sign == sign)
    doubted = 2 * sum(vote.doubtful for vote in votes if vote.sign == sign) > tally[sign]
    if sign == SPHERICAL:
        doubted &= isinstance(view.data, Graph) and view.data.lengths is None and lopsided(pool)
    space = Factor(sign, settle_dimension(_votable(draws[0]), Factor(sign, dim), run))
    if sign == FLAT and isinstance(given, Points) and given.metric == "euclidean":
        # The zigzag of paths through neighbors can pass for one more dimension than there is.
        space = Factor(FLAT, min(space.dim, given.coordinates.shape[1]))

    pool = pool.rigid(_PAIRS_PER_COORDINATE * space.dim)
    lowest = lowest_curvature(pool)
    layouts = _rival_layouts(pool, space, rng, run)
    layout = layouts[SIGNS.index(sign)]

    def refit(place: int) -> float:
        start = Layout(layout.normal[parts[place]], layout.shape)
        return polish(pool.subset(parts[place]), start, lowest, run, steps=60).curvature

    spread = [layout.curvature, *run.map(refit, range(len(draws) if sign != FLAT else 0))]
    product = far_better_product(pool, layouts, rng, run)
    hurried |= run.expired
    named = product or layout
    curvature = layout.curvature / pool.scale**2
    return Diagnosis(
        names=view.names,
        left_out=view.left_out,
        notes=(*view.notes, *_notes(view, pool, len(votes), layout, doubted, hurried)),
        stopped_by=run.stopped_by,
        geometry=_GEOMETRIES[sign],
        agreement=tally[sign] / len(votes),
        uncertain=len(tally) > 1 or doubted or len(view) < _FEW_POINTS or hurried,
        curvature=curvature,
        curvature_range=(min(spread) / pool.scale**2, max(spread) / pool.scale**2),
        radius=None if sign == FLAT else model_unit(curvature),
        dimension=layout.dim,
        space=named.name,
        curvatures=tuple(each / pool.scale**2 for each in named.shape.curvatures),
        fits=_fits(pool, [*layouts, product] if product else layouts),
        _rungs=next(vote.rungs for vote in votes if vote.sign == sign),
        growth=score_growth(as_graph(view.data, run), run, radius=3, seed=seed),
    )


def _draw(view: DistanceView, count: int, rng: np.random.Generator, run: Run) -> Landmarks:
    with run.task("Measuring distances"):
        return draw_landmarks(view, count, rng, run)


def _votable(draw: Landmarks) -> Landmarks:
    return draw.rigid(_KNOWN_SHARE * len(draw))


def _parts(size: int) -> list[Indices]:
    """The places in the pool of each first draw. They overlap as little as its size allows."""
    if size < _FEW_POINTS:
        return [np.arange(size, dtype=np.int32)]
    count = min(_DRAW_SIZE, math.floor(0.9 * size))
    places = np.arange(count, dtype=np.int32)
    return [(places + draw * size // _DRAWS) % size for draw in range(_DRAWS)]


def _gather_votes(
    view: DistanceView, pool: Landmarks, draws: list[Landmarks], rng: np.random.Generator, run: Run
) -> list[Vote]:
    """The votes of the first draws and, where these disagree, of larger ones."""
    votes = run.spread(_vote_on, None, draws, "Comparing geometries")
    if len({vote.sign for vote in votes}) > 1 and not run.expired:
        count = min(_LARGER_DRAW_SIZE, len(view) - 1)
        if len(view) > _MOST_REDRAWN_POINTS:
            picks = (rng.permutation(len(pool))[:count] for _ in range(_MORE_DRAWS))
            larger = [pool.subset(pick.astype(np.int32)) for pick in picks]
        else:
            larger = [_draw(view, count, rng, run) for _ in range(_MORE_DRAWS)]
        more = run.spread(_vote_on, None, larger, "Comparing geometries again")
        if not run.expired:
            votes += more
    return votes


def _vote_on(_: None, draw: Landmarks, run: Run) -> Vote:
    return cast_vote(_votable(draw), run)


def _rival_layouts(
    pool: Landmarks, space: Factor, rng: np.random.Generator, run: Run
) -> list[Layout]:
    """The best layout of each sign, in this space's dimension unless a closer look mends that."""

    def fit(signs: tuple[int, ...], dim: int) -> list[Layout]:
        spaces = [(Factor(sign, dim),) for sign in signs]
        return best_layouts(pool, spaces, lowest_curvature(pool), rng, run)

    layouts = fit(SIGNS, space.dim)
    if space == Factor(HYPERBOLIC, 3):
        # The votes' quick fits tangle in a wide hyperbolic plane, where annealing does not.
        (plane,) = fit((HYPERBOLIC,), 2)
        if pool.distortion(plane) <= pool.distortion(layouts[-1]):
            return [*fit(SIGNS[:-1], 2), plane]
    if space.sign == HYPERBOLIC and (dim := hidden_dimension(pool, layouts[-1], run)):
        return fit(SIGNS, dim)
    return layouts


def _fits(pool: Landmarks, layouts: list[Layout]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "space": [layout.name for layout in layouts],
            "dimension": [layout.dim for layout in layouts],
            "curvature": [
                layout.curvature / pool.scale**2 if len(layout.space) == 1 else math.nan
                for layout in layouts
            ],
            "distortion": [pool.distortion(layout) for layout in layouts],
        }
    )


def _notes(
    view: DistanceView, pool: Landmarks, draws: int, layout: Layout, doubted: bool, hurried: bool
) -> list[str]:
    notes = []
    if len(pool) < len(view):
        notes.append(
            f"The verdict rests on {draws} random draws of points, and the curvature and the "
            f"fits on {len(pool)} of the {len(view):,} points."
        )
    if len(view) < _FEW_POINTS:
        notes.append(f"{counted(len(view), 'point')} are too few to tell geometries apart safely.")
    if doubted:
        notes.append(_DOUBTS[layout.space[0].sign])
    if layout.curvature <= lowest_curvature(pool):
        notes.append("The data is so like a tree that an even smaller radius would fit better.")
    if layout.dim == MOST_DIMENSIONS:
        notes.append(
            f"No more than {MOST_DIMENSIONS} dimensions are tried; the data may have more."
        )
    if hurried:
        notes.append(warned("The time limit ended the fits early, so the verdict is uncertain."))
    return notes

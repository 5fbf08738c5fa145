"""`diagnose`: whether the data is spherical, flat or hyperbolic, or has no geometry at all."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from geomlens.core.data import Data, Points
from geomlens.core.errors import warned
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.curvature.growth.score import GrowthScore, score_growth
from geomlens.diagnosis.best_fits import (
    PAIRS_PER_COORDINATE,
    HeldOut,
    curvature_spread,
    fit_held_out,
    fits_table,
)
from geomlens.diagnosis.controls import compare_with_chance
from geomlens.diagnosis.dimensions import lowest_curvature, settle_dimension
from geomlens.diagnosis.judge import TESTS, Case, Verdict, judge
from geomlens.diagnosis.located import diagnose_ranges
from geomlens.diagnosis.measurements import Measurements, Sample, measure, sample_of
from geomlens.diagnosis.parts import Parts, parts_to_weigh
from geomlens.diagnosis.product import far_better_product, leaves_only_noise
from geomlens.diagnosis.reading import (
    MOST_DIMENSIONS,
    center_share,
    likely_spaces,
    read_space,
    signs_of_draws,
)
from geomlens.diagnosis.result import GEOMETRIES, Diagnosis
from geomlens.diagnosis.rivals import fit_rivals
from geomlens.distances.footprints import verdict_bytes
from geomlens.distances.neighbors import as_graph
from geomlens.distances.view import DistanceView, as_viewed
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.fitting.search import best_layouts
from geomlens.io import Source, Weights, load
from geomlens.outliers.view import trusted_view
from geomlens.paths.graphs import chosen
from geomlens.ranges.straight import RangeView
from geomlens.runtime.limits import refuse_unfit_on_threads
from geomlens.runtime.run import DaskClient, Run
from geomlens.spaces.layouts import Layout, model_unit
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SIGNS, Factor

__all__ = ["Diagnosis", "diagnose", "diagnose_view"]

_POOL = 300


class _CloserFits(NamedTuple):
    """Fits to all pairs of the `pool`: one of each sign, and the `single` one that was read.

    The `best` is that one, or a product that fits far better.
    """

    pool: Landmarks
    singles: list[Layout]
    single: Layout
    best: Layout
    held_out: HeldOut


def diagnose(
    data: Source,
    *,
    weights: Weights | None = None,
    seed: Seed = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
    client: DaskClient = None,
) -> Diagnosis:
    """Find the geometry, curvature and dimension of the data's distances, if they have any.

    Samples of the points are fitted flat and with a free curvature, in ever more dimensions, and
    each fit is scored on pairs that it never saw. Controls, which are data of the same size without
    structure, show what chance alone gives. The result names a `geometry` only where the evidence
    is strong. Otherwise `compatible` lists those that the data leaves open, and `reason` says why.

    Parameters
    ----------
    data : path, array, DataFrame or graph
        Anything that `read` takes.
    weights : str, optional
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    seed : int or numpy.random.Generator
        The same seed gives the same result on any number of threads.
    time_limit : float, optional
        Seconds after which the best fit so far is returned, and no geometry is named.
    threads : int, optional
        The default is every core.
    progress : bool
        Whether to show progress on standard error.
    client : distributed.Client or str, optional
        A Dask client, or the address of a scheduler, whose workers share the work.

    Returns
    -------
    Diagnosis
        The verdict, the evidence for it, and the errors of the fits.

    References
    ----------
    I. J. Schoenberg, "Remarks to Maurice Fréchet's article", Annals of Mathematics, 1935.
    S. Maslov and K. Sneppen, "Specificity and stability in topology of protein networks", 2002.
    """
    seed = whole_seed(seed)
    with Run(threads=threads, time_limit=time_limit, progress=progress, client=client) as run:
        given = load(data, weights=weights)
        view = trusted_view(given, run, locating=True)
        return diagnose_view(view, run, seed=seed, given=given)


def diagnose_view(
    view: DistanceView, run: Run, *, seed: int = 0, given: Data, growth: GrowthScore | None = None
) -> Diagnosis:
    """`diagnose`, with a checked `view` of the largest component of the data that was `given`.

    The `growth` is that of `view_growth`, if the caller has it.
    """
    if isinstance(view, RangeView):
        return diagnose_ranges(view, run, growth or view_growth(view, run, seed))
    refuse_unfit_on_threads(
        partial(verdict_bytes, view.data),
        run.threads,
        f"Finding the geometry of {len(view):,} points",
    )
    rng = np.random.default_rng(seed)
    parts = parts_to_weigh(given) if view.left_out else Parts()
    with run.share_of_time(0.7):
        with run.share_of_time(1 / (1 + len(parts.others))):
            pool, sample, case = _examine(view, given, rng, run)
        views = [trusted_view(part, run) for part in parts.others]
        others = tuple(judge(_examine(own, own.data, rng, run)[2]) for own in views)
    fits = _fit_closer(pool, sample, case, given, rng, run)
    case = case._replace(
        closest=min(fits.singles, key=fits.pool.distortion).space[0].sign,
        product=fits.best.space if fits.best is not fits.single else (),
        leaves_noise=leaves_only_noise(fits.pool, fits.best),
        others=others,
        share=parts.share,
    )
    # Only a curvature that can be named is worth the further fits.
    spread = 1.0, 1.0
    if case.sign != FLAT and not judge(case).reason:
        spread = curvature_spread(fits.pool, fits.single, fits.held_out.layouts, rng, run)
    verdict = judge(case._replace(stopped=bool(run.stopped_by)))
    explained, signs = case.explained, signs_of_draws(case.found)
    if verdict.compatible and fits.single.dim > case.found.ladder.dims[-1]:
        explained = max(explained, fits.held_out.explained)
    names, left_out = view.names, view.left_out
    notes = [*view.notes, *case.chance.notes, *_notes(view, fits.pool, fits.single, verdict, run)]
    if views:
        weighed = {name for own in (view, *views) for name in own.names}
        kept = np.array([name in weighed for name in given.names])
        names, left_out = chosen(given.names, kept), chosen(given.names, ~kept)
    if left_out or views:
        notes.append(
            f"The verdict weighs {1 + len(views)} of the {parts.total:,} components, with "
            f"{counted(len(names), 'node')}. Its figures are those of the largest."
        )
    return Diagnosis(
        names=names,
        left_out=left_out,
        notes=tuple(notes),
        stopped_by=run.stopped_by,
        **({} if verdict.reason else _named(case, fits, spread)),
        evidence=verdict.evidence,
        reason=verdict.reason,
        compatible=tuple(name for sign, name in GEOMETRIES.items() if sign in verdict.compatible),
        agreement=signs.count(case.reading.space.sign) / len(signs)
        if verdict.compatible
        else math.nan,
        dimension=fits.best.dim if case.is_torus else fits.single.dim,
        flat_dimension=case.found.flat_dimension,
        space=fits.best.name,
        curvatures=tuple(each / fits.pool.scale**2 for each in fits.best.shape.curvatures),
        fits=fits_table(fits.pool, fits.singles + [fits.best] * bool(case.product)),
        held_out_distortion=fits.held_out.distortion,
        explained=explained,
        center_share=center_share(case.found),
        controls=case.chance.table,
        measured_against=view.basis,
        _rungs=case.found.ladder.rungs(),
        _controls_are=case.chance.words,
        growth=growth or view_growth(view, run, seed),
    )


def view_growth(view: DistanceView, run: Run, seed: int) -> GrowthScore:
    return score_growth(as_graph(view.data, run), run, radius=3, seed=seed)


def _examine(
    view: DistanceView, given: Data, rng: np.random.Generator, run: Run
) -> tuple[Landmarks, Sample, Case]:
    """The pool as drawn, the sample made of it, and the measurements on hidden pairs."""
    with run.task("Measuring distances"):
        pool = draw_landmarks(view, _POOL, rng, run)
    with run.share_of_time(0.6):
        sample = sample_of(view, pool, rng, run)
        found = measure(view, sample, given, run)
        reading = read_space(found)
    source = as_viewed(given, view) if isinstance(given, Points) else sample.graph
    with run.share_of_time(0.7):
        chance = compare_with_chance(source, sample.pool, reading.space, rng, run)
    rivals = fit_rivals(sample.draws, found, reading.space, run)
    return pool, sample, Case(found, chance, reading, rivals)


def _fit_closer(
    drawn: Landmarks, sample: Sample, case: Case, given: Data, rng: np.random.Generator, run: Run
) -> _CloserFits:
    space = _settled(case.reading.space, sample, case.found, given, run)
    pool = drawn.rigid(PAIRS_PER_COORDINATE * space.dim)
    rivals = [(Factor(sign, space.dim),) for sign in SIGNS]
    singles = best_layouts(pool, rivals, lowest_curvature(pool), rng, run)
    single = best = singles[SIGNS.index(space.sign)]
    # Hop counts add up over the factors of a product, where its distances add up as squares.
    adds_up = sample.hop and space.sign == HYPERBOLIC
    if not (adds_up or case.is_noise or TESTS["order"].fails(case)):
        best = far_better_product(pool, singles, rng, run) or single
    return _CloserFits(pool, singles, single, best, fit_held_out(pool, best.space, rng, run))


def _settled(
    space: Factor, sample: Sample, found: Measurements, given: Data | None, run: Run
) -> Factor:
    """The space with a dimension that may lie between the ladder's."""
    if space.sign == FLAT and found.flat_dimension is not None:
        return space
    dim = settle_dimension(sample.draws, found.ladder, space, run)
    if (
        space.sign == FLAT
        and found.span
        and isinstance(given, Points)
        and given.metric == "euclidean"
    ):
        # The zigzag of paths through neighbors can pass for one more dimension than there is.
        dim = min(dim, found.span)
    return Factor(space.sign, dim)


def _named(case: Case, fits: _CloserFits, spread: tuple[float, float]) -> dict[str, Any]:
    """The fields of a geometry. Their ranges hold the spaces that other seeds may read."""
    if case.is_torus:
        flat = {"geometry": GEOMETRIES[FLAT], "curvature": 0.0, "curvature_range": (0.0, 0.0)}
        return flat | {"dimension_range": (fits.best.dim, fits.best.dim)}
    read, layout = case.reading.space, fits.single
    rungs = {rung.dim: rung.curvature for rung in case.found.ladder.rungs()}
    dims, curvatures = [layout.dim], [layout.curvature]
    # The ladder's curvatures are of least squares, and the layout's of least distortion.
    correction = layout.curvature / rungs[read.dim] if read.sign else 1.0
    for other in likely_spaces(case.found) - {read}:
        dims.append(layout.dim if other.dim == read.dim else other.dim)
        curvature = rungs[other.dim] if other.sign else 0.0
        curvatures.append(curvature * (correction if other.sign == read.sign else 1.0))
    ends = np.outer(curvatures, spread) / fits.pool.scale**2
    return {
        "geometry": GEOMETRIES[read.sign],
        "curvature": layout.curvature / fits.pool.scale**2,
        "curvature_range": (float(ends.min()), float(ends.max())),
        "radius": model_unit(layout.curvature) * fits.pool.scale if read.sign else None,
        "dimension_range": (min(dims), max(dims)),
    }


def _notes(
    view: DistanceView, pool: Landmarks, layout: Layout, verdict: Verdict, run: Run
) -> list[str]:
    notes = []
    if len(pool) < len(view):
        notes.append(f"The verdict rests on {len(pool)} of the {len(view):,} points.")
    if verdict == (None, {HYPERBOLIC}) and layout.curvature <= lowest_curvature(pool):
        notes.append("The data is so like a tree that an even smaller radius would fit better.")
    if layout.dim == MOST_DIMENSIONS:
        notes.append(
            f"No more than {MOST_DIMENSIONS} dimensions are fitted; the data may have more."
        )
    if run.stopped_by:
        ending = STOP_WORDS[run.stopped_by]
        notes.append(warned(f"No geometry is named, since {ending} ended the fits early."))
    return notes

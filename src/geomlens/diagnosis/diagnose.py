"""`diagnose`: whether the data is spherical, flat or hyperbolic, or has no geometry at all."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from geomlens.core.data import Data, Points
from geomlens.core.errors import warned
from geomlens.core.seeds import Seed, whole_seed
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted
from geomlens.curvature.growth.score import score_growth
from geomlens.diagnosis.best_fits import (
    PAIRS_PER_COORDINATE,
    curvature_spread,
    fit_held_out,
    fits_table,
)
from geomlens.diagnosis.controls import Chance, compare_with_chance
from geomlens.diagnosis.dimensions import lowest_curvature, settle_dimension
from geomlens.diagnosis.judge import (
    MOST_DIMENSIONS,
    THRESHOLDS,
    Reason,
    Verdict,
    center_share,
    checked_against,
    is_too_slight,
    judge,
    likely_spaces,
    read_space,
)
from geomlens.diagnosis.measurements import Measurements, Sample, measure, sample_of
from geomlens.diagnosis.parts import Parts, parts_of
from geomlens.diagnosis.product import far_better_product
from geomlens.diagnosis.result import GEOMETRIES, Diagnosis
from geomlens.distances.footprints import verdict_bytes
from geomlens.distances.neighbors import as_graph
from geomlens.distances.view import DistanceView, as_viewed
from geomlens.fitting.landmarks import Landmarks, draw_landmarks
from geomlens.fitting.search import best_layouts
from geomlens.io import Source, Weights, load
from geomlens.outliers.view import trusted_view
from geomlens.paths.graphs import chosen
from geomlens.runtime.limits import refuse_unfit_on_threads
from geomlens.runtime.run import DaskClient, Run
from geomlens.spaces.layouts import Layout, model_unit
from geomlens.spaces.spaces import FLAT, HYPERBOLIC, SIGNS, Factor

__all__ = ["Diagnosis", "diagnose", "diagnose_view"]

_POOL = 300


class Examination(NamedTuple):
    """The `pool` as drawn, the `sample` made of it, and all that `judge` needs."""

    pool: Landmarks
    sample: Sample
    found: Measurements
    chance: Chance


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
    structure, show what chance alone gives. Read the result's `evidence` first: where it is
    "none", its `geometry` means nothing.

    Parameters
    ----------
    data : path, array, DataFrame or graph
        Anything that `read` takes.
    weights : str, optional
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    seed : int or numpy.random.Generator
        The same seed gives the same result on any number of threads.
    time_limit : float, optional
        Seconds after which the best verdict so far is returned. Its evidence is never strong.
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
        parts = parts_of(given, THRESHOLDS.least_points)
        return _diagnose_parts(trusted_view(parts.largest, run), parts, given, seed, run)


def examine(
    view: DistanceView, given: Data | None, rng: np.random.Generator, run: Run
) -> Examination:
    """Take the measurements of the data and of its controls."""
    with run.task("Measuring distances"):
        pool = draw_landmarks(view, _POOL, rng, run)
    with run.share_of_time(0.6):
        sample = sample_of(view, pool, rng, run)
        found = measure(view, sample, given, run)
    source = as_viewed(given, view) if isinstance(given, Points) else sample.graph
    chance = compare_with_chance(source, sample.pool, read_space(found).space, rng, run)
    return Examination(pool, sample, found, chance)


def diagnose_view(view: DistanceView, run: Run, *, seed: int = 0, given: Data) -> Diagnosis:
    """`diagnose`, with a checked `view` of the largest component of the data that was `given`."""
    whole = len(view) == len(given)
    parts = Parts(given, []) if whole else parts_of(given, THRESHOLDS.least_points)
    return _diagnose_parts(view, parts, given, seed, run)


def _diagnose_parts(
    view: DistanceView, parts: Parts, given: Data, seed: int, run: Run
) -> Diagnosis:
    with run.share_of_time(1 / (1 + len(parts.others) / 2)):
        result = _diagnose_one(view, given, seed, run)
    if parts.total == 1:
        return result
    agreed, examined = parts.share >= 0.5, set(view.names)
    for part in parts.others:
        own, rng = trusted_view(part, run), np.random.default_rng(seed)
        verdict = judge(*examine(own, part, rng, run)[2:])
        agreed &= verdict.evidence != "none" and GEOMETRIES[verdict.space.sign] == result.geometry
        examined.update(own.names)
    kept = np.array([name in examined for name in given.names])
    note = (
        f"The verdict weighs {1 + len(parts.others)} of the {parts.total:,} components, with "
        f"{counted(len(examined), 'node')}. Its figures are those of the largest."
    )
    if (not agreed or run.stopped_by) and result.evidence == "strong":
        reason: Reason = "stopped" if run.stopped_by else "components"
        result = replace(result, evidence="weak", uncertain=True, _reason=reason)
    return replace(
        result,
        names=chosen(given.names, kept),
        left_out=chosen(given.names, ~kept),
        notes=(*result.notes, note) if parts.others else result.notes,
        stopped_by=run.stopped_by,
    )


def _diagnose_one(view: DistanceView, given: Data, seed: int, run: Run) -> Diagnosis:
    refuse_unfit_on_threads(
        partial(verdict_bytes, view.data),
        run.threads,
        f"Finding the geometry of {len(view):,} points",
    )
    rng = np.random.default_rng(seed)
    with run.share_of_time(0.7):
        pool, sample, found, chance = examine(view, given, rng, run)
    verdict, drawn = judge(found, chance), pool

    def closer_fits() -> tuple[Factor, Landmarks, list[Layout]]:
        space = _settled(verdict.space, sample, found, given, run)
        pool = drawn.rigid(PAIRS_PER_COORDINATE * space.dim)
        rivals = [(Factor(sign, space.dim),) for sign in SIGNS]
        return space, pool, best_layouts(pool, rivals, lowest_curvature(pool), rng, run)

    space, pool, layouts = closer_fits()
    if verdict.evidence == "weak" and is_too_slight(found, list(map(pool.distortion, layouts))):
        # Without its rivals, the data is read as paths are, where a slight gain counts for nothing.
        found = found._replace(rivals=None)
        verdict = judge(found, chance)._replace(evidence="weak", reason=verdict.reason)
        space, pool, layouts = closer_fits()
    layout = layouts[SIGNS.index(space.sign)]
    held_out = fit_held_out(pool, layout.space, rng, run)
    spread = curvature_spread(pool, layout, held_out.layouts, rng, run)
    dims, curvatures = _ranges(found, verdict.space, layout, spread)
    product = None
    # Hop counts add up over the factors of a product, where its distances add up as squares.
    if verdict.evidence != "none" and not (sample.hop and space.sign == HYPERBOLIC):
        product = far_better_product(pool, layouts, rng, run)
    if product:
        layouts.append(product)
        held_out = fit_held_out(pool, product.space, rng, run)
    named, fits = product or layout, fits_table(pool, layouts)
    verdict = checked_against(verdict, fits["distortion"].tolist(), cut_short=bool(run.stopped_by))
    explained = verdict.explained
    if verdict.evidence != "none" and space.dim > found.ladder.dims[-1]:
        explained = max(explained, held_out.explained)
    per_unit = 1 / pool.scale**2
    return Diagnosis(
        names=view.names,
        left_out=view.left_out,
        notes=(
            *view.notes,
            *chance.notes,
            *_notes(view, pool, layout, verdict, run),
        ),
        stopped_by=run.stopped_by,
        geometry=GEOMETRIES[space.sign],
        evidence=verdict.evidence,
        agreement=verdict.agreement,
        uncertain=verdict.evidence != "strong",
        curvature=layout.curvature * per_unit,
        curvature_range=(curvatures[0] * per_unit, curvatures[1] * per_unit),
        radius=None if space.sign == FLAT else model_unit(layout.curvature * per_unit),
        dimension=space.dim,
        dimension_range=dims,
        flat_dimension=found.flat_dimension,
        space=named.name,
        curvatures=tuple(each * per_unit for each in named.shape.curvatures),
        fits=fits,
        held_out_distortion=held_out.distortion,
        explained=explained,
        center_share=center_share(found),
        controls=chance.table,
        measured_against=view.basis,
        _rungs=found.ladder.rungs(),
        _reason=verdict.reason,
        _controls_are=chance.words,
        growth=score_growth(as_graph(view.data, run), run, radius=3, seed=seed),
    )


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


def _ranges(
    found: Measurements, read: Factor, layout: Layout, spread: tuple[float, float]
) -> tuple[tuple[int, int], tuple[float, float]]:
    """The dimensions and curvatures of the layout, and of the spaces that other seeds may read."""
    rungs = {rung.dim: rung.curvature for rung in found.ladder.rungs()}
    dims, curvatures = [layout.dim], [layout.curvature]
    if read == read_space(found).space:
        # The ladder's curvatures are of least squares, and the layout's of least distortion.
        correction = layout.curvature / rungs[read.dim] if read.sign else 1.0
        for other in likely_spaces(found) - {read}:
            dims.append(layout.dim if other.dim == read.dim else other.dim)
            curvature = rungs[other.dim] if other.sign else 0.0
            curvatures.append(curvature * (correction if other.sign == read.sign else 1.0))
    ends = np.outer(curvatures, spread)
    return (min(dims), max(dims)), (float(ends.min()), float(ends.max()))


def _notes(
    view: DistanceView, pool: Landmarks, layout: Layout, verdict: Verdict, run: Run
) -> list[str]:
    notes = []
    if len(pool) < len(view):
        notes.append(f"The verdict rests on {len(pool)} of the {len(view):,} points.")
    if verdict.evidence != "none" and layout.curvature <= lowest_curvature(pool):
        notes.append("The data is so like a tree that an even smaller radius would fit better.")
    if layout.dim == MOST_DIMENSIONS:
        notes.append(
            f"No more than {MOST_DIMENSIONS} dimensions are fitted; the data may have more."
        )
    if run.stopped_by:
        ending = STOP_WORDS[run.stopped_by]
        notes.append(warned(f"The verdict is uncertain, since {ending} ended the fits early."))
    return notes

"""How well fitted distances keep the given ones, measured a block of rows at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency, Distances, Graph, Names, Sides, adjacency, name_index
from geomlens.core.wording import counted, figure, percent
from geomlens.distances.basis import Basis, basis_words
from geomlens.distances.measurements import sides_of
from geomlens.distances.neighbors import as_graph
from geomlens.distances.row_errors import row_errors
from geomlens.distances.view import DistanceView, submatrix
from geomlens.runtime.pacing import timely_blocks
from geomlens.runtime.run import Run, blocks
from geomlens.runtime.work_budget import search_work

# Every row of a graph of up to 8,192 nodes is measured.
_MOST_ENTRIES = 2**26
_LEAST_ROWS, _MOST_SEARCH_WORK = 200, 4e9
_ENTRIES_PER_BLOCK = 2**18
# A matrix that is not measured whole is measured among this many of its points.
_SAMPLED_POINTS = 2500
# Finding the neighbors in a matrix takes about so long, and cannot be stopped.
_SECONDS_PER_ENTRY = 2e-8
_BLOCKS_PER_STEP = 8
_WORST = 20
_OUTSIZED_RATIO = 100
# The largest error of each stretch of entries bounds the worst ones from below.
_STRETCH = 512
_APART: dict[Basis | None, str] = {
    "direct": "apart in the data",
    "paths": "apart along the shortest path",
    "hops": "apart in hops",
    None: "apart",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Quality:
    """The measures that `Embedding` documents, with notes on any sampling."""

    measured_against: Basis
    distortion: float
    mean_average_precision: float
    additive_distortion: float
    multiplicative_distortion: float
    worst_pairs: pd.DataFrame
    worst_nodes: pd.DataFrame
    sampled_points: int | None
    notes: tuple[str, ...]


class Fitted(Protocol):
    """A result with the measures of a `Quality`."""

    @property
    def distortion(self) -> float: ...
    @property
    def measured_against(self) -> Basis | None: ...
    @property
    def sampled_points(self) -> int | None: ...
    @property
    def suspect_points(self) -> Names: ...


class _Tally(NamedTuple):
    """What one block of rows adds to each measure."""

    row_errors: Floats
    row_pairs: Floats
    precisions: Floats
    largest_gap: float
    least_ratio: float
    largest_ratio: float
    worst: Floats  # Rows of two nodes, their given and fitted distance, and its relative error.


def measure_quality(
    view: DistanceView,
    fitted_rows: Callable[[Indices], Floats],
    rng: np.random.Generator,
    run: Run,
    *,
    brief: bool = False,
) -> Quality:
    """Compare the known distances with `fitted_rows`, which gives those from sources to all.

    Large graphs, and runs that are out of time, are measured from a random sample of sources. A
    large matrix is measured within a sample of its points, if time is short or the work `brief`.
    """
    size = len(view)
    is_large = isinstance(view.data, Distances) and size > 2 * _SAMPLED_POINTS
    if not is_large or not (brief or run.lacks_time_for(_SECONDS_PER_ENTRY * size**2)):
        return _measured(view, fitted_rows, rng, run, size)
    assert isinstance(view.data, Distances)
    kept = rng.permutation(size) < _SAMPLED_POINTS
    points = np.flatnonzero(kept).astype(np.int32)
    sample = replace(view, data=submatrix(view.data, kept))
    return _measured(sample, lambda rows: fitted_rows(points[rows])[:, points], rng, run, size)


def _measured(
    view: DistanceView,
    fitted_rows: Callable[[Indices], Floats],
    rng: np.random.Generator,
    run: Run,
    population: int,
) -> Quality:
    size = len(view)
    count = size if isinstance(view.data, Distances) else _rows_to_measure(view.data)
    sources = rng.permutation(size)[:count].astype(np.int32)
    links = adjacency(as_graph(view.data, run))
    sides = sides_of(view.data) if isinstance(view.data, Distances) else None
    rows_per_block = max(_ENTRIES_PER_BLOCK // size, 4)

    def tally(task: tuple[Indices, Floats]) -> tuple[_Tally, Floats]:
        return _tally(*task, fitted_rows(task[0]), links)

    tallies, by_node = [], np.zeros((2, size))
    with run.task("Measuring the fit") as update:
        most = rows_per_block * _BLOCKS_PER_STEP
        for step in timely_blocks(len(sources), rows_per_block, most, run):
            given = view.measured_rows(sources[step], run)
            if sides is not None:
                _put_sides(given, sources[step], sides)
            tasks = [(sources[step][at], given[at]) for at in blocks(len(given), rows_per_block)]
            for part, columns in run.map(tally, tasks):
                tallies.append(part)
                by_node += columns
            update(step.stop / len(sources))
    quality = _summarize(tallies, by_node, view.names, view.basis, population)
    # Only a pair that is known, and is no pair of neighbors, can count against the score.
    known = np.concatenate([part.row_pairs for part in tallies])
    neighbors = np.diff(links.starts)[sources[: len(known)]].sum()
    if known.sum() <= (2 if view.has_gaps else 1) * neighbors:
        return replace(quality, mean_average_precision=math.nan)
    return quality


def _put_sides(rows: Floats, sources: Indices, sides: Sides) -> None:
    """Put what was given in place of each mean, which a fit may match though it matches neither."""
    row_of = np.full(rows.shape[1], -1)
    row_of[sources] = np.arange(len(sources))
    first, second, forward, backward = sides
    for own, other, values in ((first, second, forward), (second, first, backward)):
        places = np.flatnonzero(row_of[own] >= 0)
        cells = row_of[own[places]], other[places]
        rows[cells] = np.where(np.isnan(rows[cells]), np.nan, values[places])


def _rows_to_measure(graph: Graph) -> int:
    count = _MOST_ENTRIES // len(graph)
    if count < len(graph) and graph.lengths is not None:
        # Dijkstra's search for so many rows would take longer than a fit.
        count = min(count, int(_MOST_SEARCH_WORK / search_work(graph)))
    return max(count, _LEAST_ROWS)


def least_distorting_scale(ratios: Floats) -> float:
    """The factor for fitted distances with these ratios to the given ones: a weighted median."""
    ratios = np.sort(ratios[ratios > 0])
    if not len(ratios):
        return 1.0
    # One pair of near duplicates would outweigh all others, and shrink the layout to a point.
    sums = np.cumsum(ratios[ratios <= _OUTSIZED_RATIO * ratios[len(ratios) // 2]])
    return float(1 / ratios[np.searchsorted(sums, sums[-1] / 2)])


def error_words(fit: Fitted) -> str:
    basis = fit.measured_against
    against = f", measured against {basis_words(basis)}" if basis else ""
    return f"off by {percent(fit.distortion)} on average{sample_words(fit)}{against}"


def sample_words(fit: Fitted) -> str:
    return f" in a sample of {counted(fit.sampled_points, 'point')}" if fit.sampled_points else ""


def suspect_point_words(names: Names) -> list[str]:
    """A sentence on the points whose rows are wrong, if there are any."""
    listed = ", ".join(map(str, names[:3])) + ", ..." * (len(names) > 3)
    words = f"The distances of {counted(len(names), 'point')} seem wrong, so doubt the place of"
    return [f"{words} {listed}."] if names else []


def worst_pair_words(worst_pairs: pd.DataFrame, fit: Fitted, where: str) -> list[str]:
    """A sentence on the worst pair, unless even that is as good as exact."""
    pair = "The sample's worst pair" if fit.sampled_points else "The worst pair"
    words = []
    for worst in worst_pairs[worst_pairs["relative_error"] >= 1e-4].head(1).to_dict("records"):
        apart = _APART[fit.measured_against]
        if {worst["source"], worst["target"]} & set(fit.suspect_points):
            apart = "apart once a suspect's distances are corrected"
        words.append(
            f"{pair} is {worst['source']} and {worst['target']}: {figure(worst['distance'])} "
            f"{apart}, and {figure(worst['embedded'])} {where}."
        )
    return words


def _tally(
    sources: Indices, given: Floats, fitted: Floats, links: Adjacency
) -> tuple[_Tally, Floats]:
    """The tally of some rows, and each column's sum of relative errors and count of pairs."""
    errors, by_row, by_column, extremes, precisions = row_errors(sources, given, fitted, links)
    # A pair can come in both directions, so twice as many are kept as are wanted.
    kept = 2 * _WORST
    peaks = np.maximum.reduceat(errors.ravel(), np.arange(0, errors.size, _STRETCH))
    cut = max(np.sort(peaks)[-kept], 0.0) if len(peaks) >= kept else 0.0
    places = np.flatnonzero(errors >= cut)
    if len(places) > kept:
        places = places[np.argpartition(errors.ravel()[places], -kept)[-kept:]]
    row, column = np.divmod(places, given.shape[1])
    ends = np.sort([sources[row], column], axis=0)
    worst = np.column_stack([*ends, *(each[row, column] for each in (given, fitted, errors))])
    gap, least, largest = extremes.tolist()
    return _Tally(by_row[0], by_row[1], precisions, gap, least, largest, worst), by_column


def _summarize(
    tallies: list[_Tally], by_node: Floats, names: Names, basis: Basis, population: int
) -> Quality:
    errors = np.concatenate([part.row_errors for part in tallies])
    pairs = np.concatenate([part.row_pairs for part in tallies])
    precisions = np.concatenate([part.precisions for part in tallies])
    distortion = float(errors.sum() / max(pairs.sum(), 1))
    notes: tuple[str, ...] = ()
    if is_sample := len(errors) < population:
        shrink = math.sqrt((1 - len(errors) / population) / len(errors))
        others = "all others"
        if len(names) < population:
            # Both ends of a pair are drawn, and each brings the same error.
            shrink *= 2
            others = "each other" if len(errors) == len(names) else f"{len(names):,} random ones"
        spread = np.std(errors - distortion * pairs, ddof=1) / max(pairs.mean(), 1)
        notes = (
            f"Quality was measured from {len(errors):,} random points to {others}. The standard "
            f"error is {shrink * spread:.2g} for the distortion and "
            f"{shrink * precisions.std(ddof=1):.2g} for the mean average precision; the worst "
            "cases are those of the sample.",
        )
    least = min(part.least_ratio for part in tallies)
    largest = max(part.largest_ratio for part in tallies)
    node_errors = by_node[0] / np.maximum(by_node[1], 1)
    worst_nodes = np.argsort(-node_errors, kind="stable")[:_WORST]
    return Quality(
        measured_against=basis,
        distortion=distortion,
        mean_average_precision=float(precisions.mean()),
        additive_distortion=max(part.largest_gap for part in tallies),
        multiplicative_distortion=largest / least if least > 0 else math.inf,
        worst_pairs=_worst_pairs(np.concatenate([part.worst for part in tallies]), names),
        worst_nodes=pd.DataFrame(
            {"distortion": node_errors[worst_nodes]},
            index=name_index(tuple(names[node] for node in worst_nodes)),
        ),
        sampled_points=len(errors) if is_sample else None,
        notes=notes,
    )


def _worst_pairs(candidates: Floats, names: Names) -> pd.DataFrame:
    distinct = candidates[np.unique(candidates[:, :2], axis=0, return_index=True)[1]]
    worst = distinct[np.argsort(-distinct[:, 4], kind="stable")[:_WORST]]
    return pd.DataFrame(
        {
            "source": [names[int(node)] for node in worst[:, 0]],
            "target": [names[int(node)] for node in worst[:, 1]],
            "distance": worst[:, 2],
            "embedded": worst[:, 3],
            "relative_error": worst[:, 4],
        }
    )

"""The distances that fits use: the given ones, less the suspects."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.core.errors import warned
from geomlens.core.options import call
from geomlens.core.wording import counted
from geomlens.distances.check import (
    Violation,
    check_seconds,
    checked_view,
    metric_note,
    sample_for_check,
    worst_violation,
)
from geomlens.distances.components import labels_of
from geomlens.distances.measurements import measured_rows, measurements, remeasured
from geomlens.distances.view import DistanceView, submatrix, view_distances
from geomlens.outliers.corrections import Corrections, correct
from geomlens.outliers.entries import sample_of
from geomlens.outliers.listing import list_entries
from geomlens.outliers.screen import screen
from geomlens.outliers.search import find_typos, least_search_seconds, search_bytes
from geomlens.outliers.settings import SETTINGS
from geomlens.outliers.space import is_modelled
from geomlens.outliers.triangles import peel, some_triangles
from geomlens.ranges.straight import range_view, route_notes
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run

# A matrix is searched if a triangle is broken by this share of a typical distance.
_BROKEN = 0.02
# Past so many points a search takes longer than most fits, so plain noise starts none.
_ALWAYS_SEARCHED = 300
# With a larger share of unknown entries, the screen's few triangles would miss too many.
_MOST_UNKNOWN = 0.25


@dataclass(frozen=True, eq=False)
class _TrustedView(DistanceView):
    """A matrix whose suspects are unknown, and whose rows hold their `estimates`."""

    estimates: "csr_array[np.float64]"

    @property
    def has_gaps(self) -> bool:
        return True

    def rows(self, sources: Indices, run: Run) -> Floats:
        rows, estimates = super().rows(sources, run), self.estimates[sources].tocoo()
        rows[estimates.row, estimates.col] = estimates.data
        return rows


def trusted_view(data: Data, run: Run, *, locating: bool = False) -> DistanceView:
    """As `checked_view`, but without wrong entries. Ranges get straight distances by `locating`."""
    if isinstance(data, Points):
        return checked_view(data, run)
    view = view_distances(data, run)
    with run.share_of_time():
        if locating and (ranges := range_view(view, run)):
            return ranges
        notes = route_notes(run)
    with run.share_of_time():
        view = _without_typos(view, run)
        if run.stopped_by:
            note = "There was no time to look for all wrong entries, so any that remain are used."
            notes += (warned(f"{note} {call('audit')} looks for them."),)
    return replace(view, notes=(*view.notes, *notes)) if notes else view


def _without_typos(view: DistanceView, run: Run) -> DistanceView:
    part = view.data
    notes: tuple[str, ...] = ()
    violation = None
    if isinstance(part, Distances):
        violation, is_doubted, notes = _checked(part, run)
    else:
        is_doubted = measured_rows(part) is not None
    if is_doubted and (found := _corrections(part, run)) and (len(found.wrong) or found.factors):
        trusted = view_without(part, found, run)[0]
        notes += (warned(f"{set_aside_note(found)} {call('audit')} says which."),)
        return replace(trusted, left_out=view.left_out, notes=(*view.notes, *notes))
    return replace(view, notes=(*view.notes, *notes, *metric_note(violation)))


def _checked(data: Distances, run: Run) -> tuple[Violation | None, bool, tuple[str, ...]]:
    """A broken triangle, whether it calls for a search, and notes."""
    some = data.matrix.ravel()[sample_of(data.matrix.size, 10_000)]
    typical = float(np.nanmedian(some))
    allowed = _BROKEN * typical
    if len(data) > _ALWAYS_SEARCHED and typical > 0 and np.isnan(some).mean() < _MOST_UNKNOWN:
        if screened := screen(data, allowed, run):
            is_doubted = screened.stands_out or (
                screened.widespread and _sample_has_faults(data, screened.corners, run)
            )
            return screened.violation, is_doubted, ()
        # What the screen has missed calls for a search only if it is gross.
        allowed = (SETTINGS.gross - 1) * typical
    sample, notes = sample_for_check(data)
    violation = run.attempt(lambda: worst_violation(sample, run), check_seconds(sample))
    return violation, bool(violation and violation.size > allowed), notes


def _sample_has_faults(data: Distances, corners: Offsets, run: Run) -> bool:
    """Whether the search finds several wrong entries among these points and some random ones."""
    kept = np.random.default_rng(0).permutation(len(data)) < _ALWAYS_SEARCHED
    kept[corners] = True
    found = _corrections(submatrix(data, kept), run)
    # The corners were picked for their one bad triangle, so a lone suspect says nothing.
    return bool(found and (len(found.wrong) > 1 or found.factors))


def _corrections(data: Graph | Distances, run: Run) -> Corrections | None:
    """None where a search is not worth its time. Routes need not obey any triangle."""
    if not fits(search_bytes(data)):
        return None
    is_dense = isinstance(data, Distances) or is_modelled(len(data), len(data.sources))
    if isinstance(data, Graph) and not is_dense and len(measurements(data)[0]) == len(data.sources):
        return None
    if run.lacks_time_for(least_search_seconds(data)):
        return None
    listing = list_entries(data)
    with run.share_of_time(0.4):
        consistent = peel(listing.entries, some_triangles, run) if is_dense else None
        is_disputed = listing.reliable and len(listing.repeats)
        if not is_disputed and (consistent is None or consistent.all()):
            return None
        findings = find_typos(listing.entries, run, consistent)
    return correct(listing, findings, run)


def view_without(
    data: Graph | Distances, found: Corrections, run: Run
) -> tuple[DistanceView, Graph | Distances]:
    """A view in which wrong entries are unknown, and the data with guesses in their places."""
    first, second, given = measurements(data)
    values, low, high = found.estimates
    guesses = np.where(np.isnan(values) & (high < np.inf), high, values)
    lengths = found.lengths.copy()
    suspect_points = tuple(data.names[point] for point in found.factors)
    if isinstance(data, Graph):
        # An edge as long as its detour is on no shortest path. One within its range may be a road.
        stays = np.isnan(values) & (low <= given[found.wrong]) & (given[found.wrong] <= high)
        lengths[found.wrong] = np.where(stays | np.isnan(guesses), given[found.wrong], guesses)
        graph = remeasured(data, lengths)
        return replace(view_distances(graph, run), suspect_points=suspect_points), graph
    lengths[found.wrong] = np.nan
    known = remeasured(data, lengths)
    assert isinstance(known, Distances)
    matrix = known.matrix
    ends = np.array([first[found.wrong], second[found.wrong]])
    _keep_connected(known, ends, guesses, given[found.wrong])
    is_guessed = np.isnan(matrix[tuple(ends)]) & ~np.isnan(guesses)
    ends = ends[:, is_guessed]
    guessed = Distances(names=data.names, matrix=matrix.copy())
    guessed.matrix[tuple(ends)] = guessed.matrix[tuple(ends[::-1])] = guesses[is_guessed]
    view = replace(view_distances(guessed, run), suspect_points=suspect_points)
    if view.left_out or not is_guessed.any():
        return replace(view_distances(known, run), suspect_points=suspect_points), guessed
    cells = tuple(np.unique(np.hstack([ends, ends[::-1]]), axis=1))
    estimates = csr_array((guessed.matrix[cells], cells), matrix.shape)
    trusted = _TrustedView(known, view.paths, (), (), estimates, suspect_points=suspect_points)
    return trusted, guessed


def _keep_connected(data: Distances, ends: Indices, guesses: Floats, given: Floats) -> None:
    """A part that has lost all of its entries to the rest keeps one, and so still gets a place."""
    labels = labels_of(data)
    if not labels.any():
        return
    sizes = np.where(np.isnan(guesses), np.abs(given).clip(max=np.nanmax(data.matrix)), guesses)
    while (joins := np.flatnonzero(labels[ends[0]] != labels[ends[1]])).size:
        shortest = joins[sizes[joins].argmin()]
        first, second = ends[:, shortest]
        data.matrix[first, second] = data.matrix[second, first] = sizes[shortest]
        labels[labels == labels[first]] = labels[second]


def set_aside_note(found: Corrections) -> str:
    """What fits do about the suspects."""
    parts = []
    if count := len(found.listed):
        parts.append(f"without {counted(count, 'distance')} that seemed wrong")
    if found.faulty:
        parts.append(f"without the inconsistent distances of {counted(len(found.faulty), 'point')}")
    if scaled := len(found.factors) - len(found.faulty):
        parts.append(f"with the distances of {counted(scaled, 'point')} rescaled")
    return f"The geometry was fitted {', and '.join(parts)}."

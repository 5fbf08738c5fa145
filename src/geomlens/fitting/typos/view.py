"""The distances that fits use: the given ones, less the suspects."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Data, Distances, name_index
from geomlens.core.errors import warned
from geomlens.core.options import call
from geomlens.core.wording import counted
from geomlens.distances.check import checked_view, metric_note, sample_for_check, worst_violation
from geomlens.distances.view import DistanceView, view_distances
from geomlens.fitting.typos.entries import sample_of
from geomlens.fitting.typos.listing import Suspects, list_entries, mended
from geomlens.fitting.typos.search import find_typos, search_bytes
from geomlens.fitting.typos.triangles import peel, some_triangles
from geomlens.runtime.limits import fits
from geomlens.runtime.run import Run

# A matrix is searched if a triangle is broken by this share of a typical distance.
_BROKEN = 0.02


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


def trusted_view(data: Data, run: Run) -> DistanceView:
    """As `checked_view`, but without the wrong entries of a matrix that breaks its triangles."""
    if not isinstance(data, Distances):
        return checked_view(data, run)
    view = view_distances(data, run)
    assert isinstance(view.data, Distances)
    sample, notes = sample_for_check(view.data)
    violation = worst_violation(sample, run)
    some = sample.matrix.ravel()[sample_of(sample.matrix.size, 10_000)]
    broken = violation is not None and violation.size > _BROKEN * np.nanmedian(some)
    if broken and fits(search_bytes(view.data)):
        # The sides are numbered by all points.
        listing = list_entries(replace(view.data, sides=None) if view.left_out else view.data)
        with run.share_of_time(0.4):
            consistent = peel(listing.entries, some_triangles, run)
            findings = None if consistent.all() else find_typos(listing.entries, run, consistent)
        if findings and (len(findings.suspects) or findings.factors):
            suspects = listing.suspects(findings, run)
            clean = Distances(names=view.names, matrix=mended(listing, suspects, findings.factors))
            trusted = view_without(clean, suspects, run)
            note = set_aside_note(len(findings.suspects), findings.factors.values())
            note = warned(f"{note} {call('audit')} says which.")
            return replace(trusted, left_out=view.left_out, notes=(*view.notes, *notes, note))
    return replace(view, notes=(*view.notes, *notes, *metric_note(violation)))


def view_without(clean: Distances, suspects: Suspects, run: Run) -> DistanceView:
    """A view in which the estimates of the suspects do not count as known."""
    view = view_distances(clean, run)
    assert isinstance(view.data, Distances)
    number = name_index(view.names).get_indexer(name_index(clean.names))
    first, second = (number[end[~suspects.confirmed]] for end in (suspects.first, suspects.second))
    places = np.append(first * len(view) + second, second * len(view) + first)
    rows, columns = np.divmod(np.unique(places[np.tile(first >= 0, 2)]), len(view))
    if not len(rows):
        return view
    matrix = view.data.matrix.copy()
    estimates = csr_array((matrix[rows, columns], (rows, columns)), matrix.shape)
    matrix[rows, columns] = math.nan
    data = replace(view.data, matrix=matrix)
    return _TrustedView(data, view.paths, view.left_out, view.notes, estimates)


def set_aside_note(suspects: int, factors: Collection[float]) -> str:
    """What fits do about this many wrong entries, and about rows that are off by these factors."""
    parts = [f"The geometry was fitted without {counted(suspects, 'distance')} that seemed wrong."]
    parts *= bool(suspects)
    if scaled := sum(not math.isnan(factor) for factor in factors):
        parts.append(f"The fit rescaled the distances of {counted(scaled, 'point')}.")
    if hopeless := len(factors) - scaled:
        parts.append(f"The distances of {counted(hopeless, 'point')} are off, but were used.")
    return " ".join(parts)

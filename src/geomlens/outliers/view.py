"""The distances that fits use: the given ones, less the suspects."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Data, Distances, Graph, entries_of, name_index
from geomlens.core.errors import warned
from geomlens.core.options import call
from geomlens.core.wording import counted
from geomlens.distances.check import checked_view, metric_note, sample_for_check, worst_violation
from geomlens.distances.view import DistanceView, submatrix, view_distances
from geomlens.outliers.corrections import Corrections, Suspects, correct
from geomlens.outliers.entries import sample_of
from geomlens.outliers.listing import list_entries
from geomlens.outliers.search import find_typos, search_bytes
from geomlens.outliers.triangles import peel, some_triangles
from geomlens.paths.graphs import chosen, graph_of_pairs, subgraph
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
        found = findings and correct(listing, findings, run)
        if found and (len(found.suspects.given) or found.factors):
            trusted = view_without(Distances(names=view.names, matrix=found.values), found, run)
            notes += (warned(f"{set_aside_note(found)} {call('audit')} says which."),)
            left_out = (*view.left_out, *trusted.left_out)
            return replace(trusted, left_out=left_out, notes=(*view.notes, *notes, *trusted.notes))
    return replace(view, notes=(*view.notes, *notes, *metric_note(violation)))


def view_without(clean: Graph | Distances, found: Corrections, run: Run) -> DistanceView:
    """A view of mended data in which estimates do not count as known.

    It leaves out the points whose rows could not be mended.
    """
    guessed = found.suspects.take(~found.suspects.confirmed)
    kept = np.ones(len(clean), np.bool_)
    kept[[point for point, factor in found.factors.items() if math.isnan(factor)]] = False
    part = clean
    if isinstance(clean, Graph):
        part = subgraph(_without_edges(clean, guessed), kept)
    elif not kept.all():
        part = submatrix(clean, kept)
    view = view_distances(part, run)
    view = replace(view, left_out=(*view.left_out, *chosen(clean.names, ~kept)))
    number = name_index(view.names).get_indexer(name_index(clean.names))
    ends = number[np.array([guessed.first, guessed.second])]
    first, second = ends[:, (ends >= 0).all(axis=0)]
    if isinstance(view.data, Graph) or not len(first):
        return view
    places = np.append(first * len(view) + second, second * len(view) + first)
    rows, columns = np.divmod(np.unique(places), len(view))
    matrix = view.data.matrix.copy()
    estimates = csr_array((matrix[rows, columns], (rows, columns)), matrix.shape)
    matrix[rows, columns] = math.nan
    data = replace(view.data, matrix=matrix)
    return _TrustedView(data, view.paths, view.left_out, view.notes, estimates)


def _without_edges(graph: Graph, suspects: Suspects) -> Graph:
    """An edge with no trusted detour stays, since it may hold the graph together."""
    suspects = suspects.take(suspects.high < math.inf)
    low, high = np.sort([suspects.first, suspects.second], axis=0).astype(np.int64)
    keys = graph.sources.astype(np.int64) * len(graph) + graph.targets
    kept = ~np.isin(keys, low * len(graph) + high)
    return graph_of_pairs(
        graph.names, graph.sources[kept], graph.targets[kept], entries_of(graph)[kept]
    )


def set_aside_note(found: Corrections) -> str:
    """What fits do about the suspects."""
    hopeless = sum(map(math.isnan, found.factors.values()))
    parts = []
    if count := len(found.suspects.given):
        parts.append(f"without {counted(count, 'distance')} that seemed wrong")
    if hopeless:
        parts.append(f"without {counted(hopeless, 'point')} whose whole row is off")
    if scaled := len(found.factors) - hopeless:
        parts.append(f"with the distances of {counted(scaled, 'point')} rescaled")
    return f"The geometry was fitted {', and '.join(parts)}."

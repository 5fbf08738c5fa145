"""`audit`: name the wrong entries, and estimate their true values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Distances, Graph, Points, name_index
from geomlens.core.errors import InputError, warned
from geomlens.core.options import reading_option
from geomlens.core.stops import STOP_WORDS
from geomlens.core.wording import counted, figure
from geomlens.distances.check import outsized_notes
from geomlens.io import Source, Weights, load
from geomlens.outliers.alone import judge_by_triangles
from geomlens.outliers.corrections import Corrections, correct, estimated
from geomlens.outliers.detours import short_cycles
from geomlens.outliers.entries import Entries, listed_pairs
from geomlens.outliers.findings import Findings
from geomlens.outliers.listing import Listing, list_entries
from geomlens.outliers.result import Audit
from geomlens.outliers.search import find_typos, search_bytes
from geomlens.outliers.space import MOST_ANCHORS
from geomlens.outliers.triangles import peel
from geomlens.paths.minplus import closure
from geomlens.runtime.limits import graph_bytes, refuse_unfit
from geomlens.runtime.run import Run

# A model is tried where this share of all pairs is known, or on few points with enough pairs each.
_MODELLED_SHARE, _MODELLED_DEGREE = 0.04, 8
# Below this share of pairs, triangles are so few that longer cycles count too.
_SPARSE_SHARE = 0.25
_GUESSED = (
    "No model predicts these distances, so the gaps hold guesses from triangles or shortest paths, "
    "which may be far off."
)


def audit(
    distances: Source,
    *,
    weights: Weights | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Audit:
    """Find the entries that are wrong, and estimate their true values.

    Each entry is compared with the range that its triangles allow, and with a prediction from the
    other entries: by a fitted space, or by the four-point condition of a tree. The noise is
    measured on the data, and only entries that stand apart from it are accused. Unlike `repair`,
    this leaves the noise alone, so the result need not be a metric.

    Parameters
    ----------
    distances
        A matrix, which may have gaps, or a graph whose edge values are lengths, in any form that
        `read` takes. Where the two directions of a pair disagree, each is judged.
    weights
        What edge values are, as for `read`: "length", "similarity", "complement" or "ignore".
    time_limit
        Seconds after which the suspects found so far are returned, with a note.
    threads
        The default is every core. The result does not depend on it.
    progress
        Whether to show progress on standard error.

    Returns
    -------
    Audit
        The `suspects`, the `suspect_points`, the `noise`, and the corrected `distances`.

    References
    ----------
    .. [1] L. Blouvshtein and D. Cohen-Or, "Outlier Detection for Robust Multi-dimensional
       Scaling", arXiv:1802.02341, which counts broken triangles.

    Examples
    --------
    >>> import numpy as np
    >>> posts = np.arange(0, 1200, 101)
    >>> table = np.abs(posts[:, None] - posts)
    >>> table[2, 7] = table[7, 2] = 5050
    >>> audit(table).suspects[["source", "target", "given", "estimate"]]
       source  target   given  estimate
    0       2       7  5050.0     505.0
    """
    with Run(threads=threads, time_limit=time_limit, progress=progress) as run:
        data = load(distances, weights=weights, purpose="lengths")
        if isinstance(data, Points):
            raise InputError(
                f"The input was read as {data}, whose distances cannot contradict each other. "
                f"Give {reading_option('kind', 'distances')} if it is a matrix of distances."
            )
        return audit_data(data, run)[0]


def audit_data(data: Graph | Distances, run: Run) -> tuple[Audit, Corrections]:
    """`audit`, for data that is already read, with its corrections by number."""
    if isinstance(data, Graph) and data.lengths is None:
        raise InputError(
            "The graph has no edge lengths, so there is nothing to audit. Add a column of lengths."
        )
    refuse_unfit(audit_bytes(data), f"Auditing {len(data):,} points")
    listing = list_entries(data)
    if not len(entries := listing.entries):
        raise InputError("The data has no two points with a distance between them.")
    with run.share_of_time(0.8):
        findings = _search(entries, run)
    found = correct(listing, findings, run)
    suspects, filled, notes = found.suspects, 0, [*data.notes, *outsized_notes(data)]
    clean: Graph | Distances
    if isinstance(data, Graph):
        clean = replace(data, lengths=found.values, values=None, sides=None, rows=None, notes=())
    else:
        filled, left = _fill_gaps(found.values, findings, run)
        clean = Distances(names=data.names, matrix=found.values)
        if filled and not findings.predictor:
            notes.append(warned(_GUESSED))
        if left:
            notes.append(warned(f"No known entries join {counted(left, 'pair')}, left unknown."))
    if data.sides is not None:
        notes.append(
            "The audit judged both directions, and kept their mean where neither is wrong."
        )
    notes += _unsettled_notes(listing, found.unsettled)
    if run.stopped_by:
        reason = STOP_WORDS[run.stopped_by]
        notes.append(warned(f"The audit was ended by {reason}: a longer run may find more."))
    names = name_index(data.names)
    columns = {"source": names[suspects.first], "target": names[suspects.second]}
    sizes = {"given": suspects.given, "estimate": suspects.estimates}
    result = Audit(
        names=data.names,
        notes=tuple(notes),
        stopped_by=run.stopped_by,
        suspects=pd.DataFrame(columns | sizes | {"low": suspects.low, "high": suspects.high}),
        suspect_points=tuple(data.names[point] for point in found.factors),
        point_factors=tuple(found.factors.values()),
        distances=clean,
        method=findings.method,
        noise=findings.noise if findings.has_structure else None,
        checked=len(entries) - len(listing.places),
        filled=filled,
    )
    return result, found


def _unsettled_notes(listing: Listing, places: Offsets) -> list[str]:
    if not len(places):
        return []
    first, second = (listing.data.names[end[0]] for end in listing.ends(places[:1]))
    forward, backward = map(figure, listing.given(places[0] + np.arange(2)))
    return [
        warned(
            f"The two directions of {counted(len(places), 'pair')} are far apart, and nothing "
            f"tells which is right, so their mean is kept. {first} to {second} is {forward}, and "
            f"the way back {backward}."
        )
    ]


def audit_bytes(data: Graph | Distances) -> float:
    if isinstance(data, Distances):
        return search_bytes(data) + 60 * int(np.isnan(data.matrix).sum())
    modelled = _is_modelled(len(data), len(data.sources))
    return graph_bytes(data, 200, 250) + (search_bytes(data) if modelled else 0)


def _is_modelled(points: int, pairs: int) -> bool:
    degree = 2 * pairs / points
    return degree >= (_MODELLED_DEGREE if points <= MOST_ANCHORS else _MODELLED_SHARE * points)


def _is_sparse(entries: Entries) -> bool:
    return 2 * len(entries) < _SPARSE_SHARE * entries.points**2


def _search(entries: Entries, run: Run) -> Findings:
    if not _is_sparse(entries):
        return find_typos(entries, run)
    if _is_modelled(entries.points, len(entries)):
        findings = find_typos(entries, run)
        if findings.predictor:
            return findings
    with run.task("Checking short cycles"):
        return judge_by_triangles(entries, short_cycles, peel(entries, short_cycles, run), run)


def _fill_gaps(matrix: Floats, findings: Findings, run: Run) -> tuple[int, int]:
    """Fill them in place. Return the number filled, and the number that no path joins."""
    gaps = listed_pairs(np.isnan(matrix))
    if not len(gaps[0]):
        return 0, 0
    values = np.full(len(gaps[0]), np.nan)
    with run.task("Filling gaps"):
        if findings.predictor or not _is_sparse(findings.entries):
            given = values.astype(np.float32)
            asked = replace(findings.entries, first=gaps[0], second=gaps[1], given=given)
            values = estimated(findings, asked, run)[0]
        if (unknown := np.isnan(values)).any():
            values[unknown] = closure(matrix, run)[gaps][unknown]
    values[np.isinf(values)] = np.nan
    matrix[gaps] = matrix[gaps[::-1]] = values
    left = int(np.isnan(values).sum())
    return len(values) - left, left

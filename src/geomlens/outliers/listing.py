"""From measurements to entries. Repeats of a pair that agree as well as usual are one entry."""

from dataclasses import dataclass

import numpy as np

from geomlens.core.arrays import Floats, Offsets
from geomlens.core.data import Distances, Graph
from geomlens.core.rows import pair_keys
from geomlens.distances.measurements import Measurements, measurements
from geomlens.outliers.entries import Entries, entries_of_pairs
from geomlens.outliers.settings import SETTINGS

# Repeats that differ by less than this log ratio are always one entry.
_LEAST_APART = 0.005
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Listing:
    """Measurement m of the `rows` belongs to ``entries[entry[m]]``.

    The entries of one pair are adjacent, shortest first. `repeats` are those that follow another,
    and `medians` are of their pairs' measurements. A log ratio of up to `usual` between two of
    these is no sign of an error. `reliable` says whether most pairs were measured twice, and agree.
    """

    rows: Measurements
    entries: Entries
    entry: Offsets
    repeats: Offsets
    medians: Floats
    usual: float
    reliable: bool

    def rows_of(self, places: Offsets) -> tuple[Offsets, Offsets]:
        """The measurements of these entries in their order, and which of them each belongs to."""
        ranks = np.full(len(self.entries), -1, np.int32)
        ranks[places] = np.arange(len(places))
        ranks = ranks[self.entry]
        rows = np.flatnonzero(ranks >= 0)
        rows = rows[np.argsort(ranks[rows], kind="stable")]
        return rows, ranks[rows].astype(np.int64)


def list_entries(data: Graph | Distances) -> Listing:
    rows = measurements(data)
    keys = pair_keys(rows.first, rows.second, len(data))
    if (keys[1:] > keys[:-1]).all() and (rows.first < rows.second).all():
        entries = entries_of_pairs(len(data), *rows)
        return Listing(rows, entries, np.arange(len(keys)), np.arange(0), np.zeros(0), 0.0, False)
    order = np.lexsort((rows.lengths, keys))
    keys, lengths = keys[order], rows.lengths[order]
    is_repeat = np.diff(keys, prepend=-1) == 0
    ratios = np.append(0.0, log_gaps(lengths[:-1], lengths[1:])) * is_repeat
    # Pairs that were measured once count as agreeing.
    widest = np.maximum.reduceat(ratios, np.flatnonzero(~is_repeat))
    median = float(np.median(widest))
    usual = max(min(SETTINGS.apart * median, SETTINGS.clearly_apart), 3 * median, _LEAST_APART)
    is_new = ~is_repeat | (ratios > usual)
    starts = np.flatnonzero(is_new)
    counts = np.diff(starts, append=len(keys))
    # Equal values stay exact, which their sum over their count need not be.
    least = lengths[starts]
    means = least + np.add.reduceat(lengths - least.repeat(counts), starts) / counts
    ends = np.array(np.divmod(keys[starts], len(data)), np.int32)
    entry = np.empty(len(keys), np.int64)
    entry[order] = np.cumsum(is_new) - 1
    # A matrix gives every pair twice, although only those that differ are two measurements.
    is_matrix = isinstance(data, Distances) and data.rows is None
    is_repeated = is_matrix or 2 * (is_repeat[1:] & ~is_repeat[:-1]).sum() > len(widest)
    reliable = bool(is_repeated and median < SETTINGS.reliable_repeats)
    entries = entries_of_pairs(len(data), ends[0], ends[1], means)
    repeats = np.flatnonzero(is_repeat[starts])
    begin, end = (keys.searchsorted(keys[starts[repeats]], side) for side in ("left", "right"))
    middle = lengths[[(begin + end - 1) // 2, (begin + end) // 2]].clip(min=_TINY)
    return Listing(rows, entries, entry, repeats, np.sqrt(middle).prod(axis=0), usual, reliable)


def log_gaps(some: Floats, others: Floats) -> Floats:
    """The size of each log ratio. It is vast where just one of the two is not positive."""
    logs = np.log(np.array([some, others], np.float64).clip(min=_TINY))
    return np.asarray(np.abs(logs[0] - logs[1]))

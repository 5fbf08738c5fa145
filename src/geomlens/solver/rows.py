"""Lists of rows, and the merge that forgets and deduplicates them."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.core.run import Run

_ROWS_PER_PART = 2**16


class Rows(NamedTuple):
    """Inequalities in order of `keys`, where equal keys mean equal rows.

    Row r holds the variables ``columns[starts[r]:starts[r + 1]]``. Unless the active set gives
    coefficients, it says that the first is at most the sum of the others.
    """

    keys: Offsets
    starts: Indices
    columns: Indices


NO_ROWS = Rows(np.empty(0, np.int64), np.zeros(1, np.int32), np.empty(0, np.int32))


def merged(old: Rows, multipliers: Floats, found: Rows, run: Run | None) -> tuple[Rows, Floats]:
    """The old rows with a positive multiplier and the found ones, once each, with multipliers."""
    cuts = max(old.keys, found.keys, key=len)[_ROWS_PER_PART::_ROWS_PER_PART]
    olds, news = ([0, *rows.keys.searchsorted(cuts), len(rows.keys)] for rows in (old, found))
    spread = run.map if run else lambda work, parts: list(map(work, parts))

    def pick(part: int) -> tuple[Indices, int]:
        return _pick(old, multipliers, found, *olds[part : part + 2], *news[part : part + 2])

    picks, sizes = zip(*spread(pick, range(len(cuts) + 1)), strict=True)
    firsts, entries = np.cumsum([0, *map(len, picks)]), np.cumsum([0, *sizes])
    starts = np.full(firsts[-1] + 1, entries[-1], np.int32)
    out = Rows(np.empty(firsts[-1], np.int64), starts, np.empty(entries[-1], np.int32))
    kept = np.empty(firsts[-1])

    def gather(part: int) -> None:
        _gather(old, multipliers, found, picks[part], firsts[part], entries[part], out, kept)

    spread(gather, range(len(picks)))
    return out, kept


@kernel
def _pick(
    old: Rows, multipliers: Floats, found: Rows, kept: int, last_kept: int, new: int, last_new: int
) -> tuple[Indices, int]:
    """The merged rows' origins, with found row r as ~r, and the number of their entries."""
    picks = np.empty(last_kept - kept + last_new - new + 1, np.int32)
    count = entries = 0
    while kept < last_kept and new < last_new:
        # Which list comes next cannot be predicted, so nothing here branches on it.
        key, new_key = old.keys[kept], found.keys[new]
        from_old = key < new_key or (key == new_key and multipliers[kept] > 0)
        taken = (not from_old) | (multipliers[kept] > 0)
        picks[count] = kept if from_old else ~new
        old_size = old.starts[kept + 1] - old.starts[kept]
        new_size = found.starts[new + 1] - found.starts[new]
        entries += taken * (old_size if from_old else new_size)
        count += taken
        kept += key <= new_key
        new += new_key <= key
    for row in range(kept, last_kept):
        if multipliers[row] > 0:
            picks[count] = row
            entries += old.starts[row + 1] - old.starts[row]
            count += 1
    for row in range(new, last_new):
        picks[count] = ~row
        count += 1
    return picks[:count], entries + found.starts[last_new] - found.starts[new]


@kernel
def _gather(
    old: Rows,
    multipliers: Floats,
    found: Rows,
    picks: Indices,
    row: int,
    entry: int,
    out: Rows,
    kept: Floats,
) -> None:
    for pick in picks:
        out.starts[row] = entry
        if pick >= 0:
            out.keys[row], kept[row] = old.keys[pick], multipliers[pick]
            for source in range(old.starts[pick], old.starts[pick + 1]):
                out.columns[np.uint32(entry)] = old.columns[np.uint32(source)]
                entry += 1
        else:
            out.keys[row], kept[row] = found.keys[~pick], 0.0
            for source in range(found.starts[~pick], found.starts[~pick + 1]):
                out.columns[np.uint32(entry)] = found.columns[np.uint32(source)]
                entry += 1
        row += 1

"""Lists of rows, and the merge that forgets and deduplicates them."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run

_ROWS_PER_PART = 2**15
_PAST_THE_END = 2**63 - 1


class Rows(NamedTuple):
    """Inequalities in order of `keys`, where equal keys mean equal rows.

    Row r holds the variables ``columns[starts[r]:starts[r + 1]]``. Unless the active set gives
    coefficients, it says that the first is at most the sum of the others.
    """

    keys: Offsets
    starts: Indices
    columns: Indices


NO_ROWS = Rows(np.empty(0, np.int64), np.zeros(1, np.int32), np.empty(0, np.int32))


def sorted_rows(keys: Offsets, starts: Indices, columns: Indices) -> tuple[Rows, Offsets]:
    """These rows in order of their keys, and the place that each came from."""
    order = np.argsort(keys, kind="stable")
    new_starts = starts_of(np.diff(starts)[order])
    return Rows(keys[order], new_starts, _gather(starts, columns, order)), order


def starts_of(sizes: Indices) -> Indices:
    starts = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    return starts


def merged(old: Rows, multipliers: Floats, found: Rows, run: Run) -> tuple[Rows, Floats]:
    """The old rows with a positive multiplier and the found ones, once each, with multipliers."""
    cuts = max(old.keys, found.keys, key=len)[_ROWS_PER_PART::_ROWS_PER_PART]
    olds, news = ([0, *rows.keys.searchsorted(cuts), len(rows.keys)] for rows in (old, found))

    def plan(part: int) -> tuple[Indices, int, int, int]:
        return _plan(old, multipliers, found, *olds[part : part + 2], *news[part : part + 2])

    plans = run.map(plan, range(len(cuts) + 1))
    firsts = np.cumsum([0, *(kept + new for _, kept, new, _ in plans)])
    entries = np.cumsum([0, *(size for *_, size in plans)])
    starts = np.empty(firsts[-1] + 1, np.int32)
    starts[-1] = entries[-1]
    out = Rows(np.empty(firsts[-1], np.int64), starts, np.empty(entries[-1], np.int32))
    out_multipliers = np.empty(firsts[-1])

    def carry_out(part: int) -> None:
        moves, kept, new, _ = plans[part]
        place = (firsts[part], entries[part], out, out_multipliers)
        _move(old, multipliers, moves[:kept], *place)
        _move(found, multipliers[:0], moves[len(moves) - new :], *place)

    run.map(carry_out, range(len(plans)))
    return out, out_multipliers


@kernel
def _gather(starts: Indices, columns: Indices, order: Offsets) -> Indices:
    gathered, entries = np.empty(len(columns), np.int32), 0
    for row in order:
        for entry in range(starts[row], starts[row + 1]):
            gathered[entries] = columns[entry]
            entries += 1
    return gathered


@kernel
def _plan(
    old: Rows, multipliers: Floats, found: Rows, row: int, last: int, new_row: int, new_last: int
) -> tuple[Indices, int, int, int]:
    """Moves (row, merged row, merged entry): old rows' from the front, found ones' from the end.

    Also returns how many there are of each, and the number of merged entries.
    """
    moves = np.empty((last - row + new_last - new_row + 1, 3), np.int32)
    kept = new = entries = 0
    while row < last or new_row < new_last:
        key = size = new_key = new_size = _PAST_THE_END
        pushing = False
        if row < last:
            at = np.uint32(row)
            key, size, pushing = (
                old.keys[at],
                old.starts[at + 1] - old.starts[at],
                multipliers[at] > 0,
            )
        if new_row < new_last:
            at = np.uint32(new_row)
            new_key, new_size = found.keys[at], found.starts[at + 1] - found.starts[at]
        # Which list comes next cannot be predicted, so both moves are written and one is counted.
        front, back = np.uint32(kept), np.uint32(len(moves) - 1 - new)
        moves[front, 0], moves[front, 1], moves[front, 2] = row, kept + new, entries
        moves[back, 0], moves[back, 1], moves[back, 2] = new_row, kept + new, entries
        keep, add = (key == new_key) | ((key < new_key) & pushing), new_key < key
        kept, new, entries = kept + keep, new + add, entries + keep * size + add * new_size
        row, new_row = row + (key <= new_key), new_row + (new_key <= key)
    return moves, kept, new, entries


@kernel
def _move(
    rows: Rows,
    multipliers: Floats,
    moves: Indices,
    first_row: int,
    first_entry: int,
    out: Rows,
    out_multipliers: Floats,
) -> None:
    """Copy rows to their places. Without multipliers they start at zero."""
    for move in range(len(moves)):
        row, place = np.uint32(moves[move, 0]), np.uint32(first_row + moves[move, 1])
        source, entry = np.uint32(rows.starts[row]), np.uint32(first_entry + moves[move, 2])
        out.keys[place], out.starts[place] = rows.keys[row], entry
        out_multipliers[place] = multipliers[row] if len(multipliers) else 0.0
        for offset in range(np.uint32(rows.starts[row + 1] - source)):
            out.columns[entry + offset] = rows.columns[source + offset]

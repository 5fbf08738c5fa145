"""Maximum flow from rows to columns, along arcs without a limit that are stored as bits."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.bits import WORD, lowest_bit
from geomlens.core.kernel import inlined_kernel, kernel


class Flow(NamedTuple):
    """What each row has `left`, and what each column is `short` of, also as the bits `wanting`.

    Each column has a linked list of the parcels that it holds, which starts at `first`. Parcel 0
    ends every list, and ``following[0]`` is the next one that is free.
    """

    left: Floats
    short: Floats
    wanting: Offsets
    first: Indices
    following: Indices
    sender: Indices
    amount: Floats


class Levels(NamedTuple):
    """A search from the rows with something left, which reaches a row by taking back its parcel.

    `of_row` is -1 for a row that it does not reach. Of the columns with a demand, `of_columns` has
    the bits of those at each level, and `unseen` of the others.
    """

    of_row: Indices
    of_columns: Offsets
    unseen: Offsets
    path: Indices
    next_word: Indices
    next_parcel: Indices
    column_on_path: Indices


@kernel
def new_flow(rows: int, columns: int, parcels: int) -> tuple[Flow, Levels]:
    """Room for up to so many of each."""
    words = (columns + WORD - 1) // WORD
    flow = Flow(
        np.empty(rows),
        np.empty(columns),
        np.empty(words, np.int64),
        np.empty(columns, np.int32),
        np.empty(parcels, np.int32),
        np.empty(parcels, np.int32),
        np.empty(parcels),
    )
    levels = Levels(
        np.empty(rows, np.int32),
        np.empty((rows, words), np.int64),
        np.empty(words, np.int64),
        np.empty(rows, np.int32),
        np.empty(rows, np.int32),
        np.empty(columns, np.int32),
        np.empty(rows, np.int32),
    )
    return flow, levels


@inlined_kernel
def start_flow(flow: Flow) -> None:
    """Begin with no parcels, once `left` and `short` hold the supply and the demand."""
    flow.following[0] = 1
    for word in range(len(flow.wanting)):
        bits = 0
        for column in range(WORD * word, min(WORD * (word + 1), len(flow.short))):
            bits |= (flow.short[column] > 0) << (column % WORD)
            flow.first[column] = 0
        flow.wanting[word] = bits


@kernel
def send_most(arcs: Offsets, rows: int, demanding: Offsets, flow: Flow, levels: Levels) -> float:
    """Add to the flow by Dinic's method. Return how much, or NaN if the parcels ran out.

    The `levels` are left as a minimum cut.
    """
    left, short, wanting, first, following, sender, amount = flow
    if following[0] + rows + len(short) > len(sender):
        return np.nan
    sent = 0.0
    parcel = following[0]
    for row in range(rows):
        supply = left[row]
        for word in range(len(wanting) if supply > 0 else 0):
            bits = arcs[row, word] & wanting[word]
            while bits and supply > 0:
                place = lowest_bit(bits)
                bits ^= 1 << place
                column = np.uint32(WORD * word + place)
                step = min(supply, short[column])
                sender[parcel], amount[parcel], following[parcel] = row, step, first[column]
                first[column] = parcel
                parcel += 1
                supply -= step
                short[column] -= step
                wanting[word] ^= (short[column] == 0) << place
        sent += left[row] - supply
        left[row] = supply
    following[0] = parcel
    while not np.isnan(sent) and _find_levels(arcs, rows, demanding, flow, levels):
        sent += _send_along_levels(arcs, rows, flow, levels)
    return sent


@inlined_kernel
def _find_levels(arcs: Offsets, rows: int, demanding: Offsets, flow: Flow, levels: Levels) -> bool:
    """Whether the search reaches a column that is short."""
    left, _, wanting, first, following, sender, amount = flow
    of_row, of_columns, unseen, queue, next_word, next_parcel, _ = levels
    for word in range(len(unseen)):
        unseen[word] = demanding[word]
    head = tail = found = 0
    for row in range(rows):
        of_row[row] = 0 if left[row] > 0 else -1
        next_word[row] = 0
        queue[tail] = row
        tail += left[row] > 0
    level = -1
    while head < tail:
        row = queue[head]
        head += 1
        if of_row[row] > level:
            level += 1
            for word in range(len(unseen)):
                of_columns[level, word] = 0
        for word in range(len(unseen)):
            bits = arcs[row, word] & unseen[word]
            unseen[word] ^= bits
            of_columns[level, word] |= bits
            found |= bits & wanting[word]
            while bits:
                place = lowest_bit(bits)
                bits ^= 1 << place
                column = np.uint32(WORD * word + place)
                parcel = np.uint32(first[column])
                next_parcel[column] = parcel
                while parcel:
                    other = np.uint32(sender[parcel])
                    if of_row[other] < 0 and amount[parcel] > 0:
                        of_row[other] = level + 1
                        queue[tail] = other
                        tail += 1
                    parcel = np.uint32(following[parcel])
    return found != 0


@inlined_kernel
def _send_along_levels(arcs: Offsets, rows: int, flow: Flow, levels: Levels) -> float:
    """Send along paths that go down one level with each step, until none is left."""
    left, short, wanting, _, following, sender, amount = flow
    of_row, of_columns, _, path, next_word, next_parcel, column_on_path = levels
    sent = 0.0
    for root in range(rows):
        level = 0
        path[0] = root
        while level >= 0 and left[root] > 0:
            row = np.uint32(path[level])
            word = next_word[row]
            while word < len(wanting) and not arcs[row, word] & of_columns[level, word]:
                word += 1
            next_word[row] = word
            if word == len(wanting):
                of_row[row] = -1
                level -= 1
                continue
            bits = arcs[row, word] & of_columns[level, word]
            open_bits = bits & wanting[word]
            place = lowest_bit(open_bits if open_bits else bits)
            column = np.uint32(WORD * word + place)
            column_on_path[level] = column
            if not open_bits:
                parcel = np.uint32(next_parcel[column])
                while parcel and not (of_row[sender[parcel]] == level + 1 and amount[parcel] > 0):
                    parcel = np.uint32(following[parcel])
                next_parcel[column] = parcel
                if parcel:
                    level += 1
                    path[level] = sender[parcel]
                else:
                    of_columns[level, word] ^= 1 << place
                continue
            if following[0] + level >= len(sender):
                return np.nan
            step = min(left[root], short[column])
            for earlier in range(level):
                step = min(step, amount[next_parcel[column_on_path[earlier]]])
            for earlier in range(level):
                amount[next_parcel[column_on_path[earlier]]] -= step
            for earlier in range(level + 1):
                _deliver(flow, path[earlier], column_on_path[earlier], step)
            left[root] -= step
            short[column] -= step
            wanting[word] ^= (short[column] == 0) << place
            sent += step
            level = 0
    return sent


@inlined_kernel
def _deliver(flow: Flow, row: int, column: int, step: float) -> None:
    """Add to the row's parcel in this column, or else use an empty one or a new one."""
    _, _, _, first, following, sender, amount = flow
    parcel = first[column]
    spare = 0
    while parcel and sender[parcel] != row:
        spare = parcel if amount[parcel] == 0 else spare
        parcel = following[parcel]
    if not parcel and not spare:
        spare = following[0]
        following[0] += 1
        amount[spare] = 0.0
        following[spare] = first[column]
        first[column] = spare
    parcel = parcel if parcel else spare
    sender[parcel] = row
    amount[parcel] += step

"""Maximum flow from rows to columns, along arcs without a limit that are stored as bits."""

import numpy as np

from geomlens.core.arrays import Flags, Floats, Offsets
from geomlens.core.bits import WORD, lowest_bit
from geomlens.core.kernel import kernel


@kernel
def max_flow(
    arcs: Offsets, supply: Floats, demand: Floats, room: int, stuck: Flags, live: Offsets
) -> float:
    """The most that the rows can send, or NaN if that takes more than `room` parcels.

    It also fills in a minimum cut: `stuck` marks the rows that leftover supply can reach, and
    `live` has the bits of the columns with a demand that it cannot reach.
    """
    rows, words = arcs.shape
    left, short = np.empty(rows), np.empty(len(demand))
    wanting, unseen = np.empty(words, np.int64), np.empty(words, np.int64)
    # Each column has a linked list of the parcels that it holds.
    first, following = np.empty(len(demand), np.int64), np.empty(room, np.int64)
    sender, amount = np.empty(room, np.int64), np.empty(room)
    # A search reaches a row by taking back its parcel from a column, for an earlier row to fill.
    queue, visit = np.empty(rows, np.int64), np.empty(rows, np.int64)
    by_parcel, by_column = np.empty(rows, np.int64), np.empty(rows, np.int64)
    by_row = np.empty(rows, np.int64)
    for word in range(words):
        live[word] = 0
    for column in range(len(demand)):
        short[column], first[column] = demand[column], -1
        live[column >> 6] |= (demand[column] > 0) << (column & 63)
    for word in range(words):
        wanting[word] = live[word]

    sent, parcels = 0.0, 0
    for row in range(rows):
        left[row], visit[row], stuck[row] = supply[row], 0, False
        for word in range(words):
            while left[row] > 0 and arcs[row, word] & wanting[word]:
                column = WORD * word + lowest_bit(arcs[row, word] & wanting[word])
                step = min(left[row], short[column])
                sender[parcels], amount[parcels], following[parcels] = row, step, first[column]
                first[column], parcels, sent = parcels, parcels + 1, sent + step
                left[row] -= step
                short[column] -= step
                wanting[word] ^= (short[column] == 0) << (column & 63)

    search = 0
    for root in range(rows):
        while left[root] > 0 and not stuck[root]:
            search += 1
            for word in range(words):
                unseen[word] = live[word]
            queue[0], visit[root] = root, search
            head, checked, tail, end, last = 0, 0, 1, -1, root
            while head < tail and end < 0:
                # Every queued row is asked for an open column before another is expanded.
                if checked < tail:
                    last, checked = queue[checked], checked + 1
                    for word in range(words):
                        if arcs[last, word] & wanting[word]:
                            end = WORD * word + lowest_bit(arcs[last, word] & wanting[word])
                            break
                    continue
                row, head = queue[head], head + 1
                for word in range(words):
                    while arcs[row, word] & unseen[word]:
                        column = WORD * word + lowest_bit(arcs[row, word] & unseen[word])
                        unseen[word] ^= 1 << (column & 63)
                        parcel = first[column]
                        while parcel >= 0:
                            other = sender[parcel]
                            if amount[parcel] > 0 and visit[other] != search:
                                by_parcel[other], by_column[other] = parcel, column
                                by_row[other], visit[other], queue[tail] = row, search, other
                                tail += 1
                            parcel = following[parcel]
            if end < 0:
                # No later path can pass through what this search reached.
                for place in range(tail):
                    stuck[queue[place]] = True
                for word in range(words):
                    live[word] = unseen[word]
                break
            if parcels + tail > room:
                return np.nan
            step, row = min(left[root], short[end]), last
            while row != root:
                step, row = min(step, amount[by_parcel[row]]), by_row[row]
            left[root], short[end], sent = left[root] - step, short[end] - step, sent + step
            wanting[end >> 6] ^= (short[end] == 0) << (end & 63)
            row, column = last, end
            while True:
                parcel, spare = first[column], -1
                while parcel >= 0 and sender[parcel] != row:
                    spare = parcel if amount[parcel] == 0 else spare
                    parcel = following[parcel]
                if parcel < 0 and spare < 0:
                    amount[parcels], following[parcels] = 0.0, first[column]
                    spare = first[column] = parcels
                    parcels += 1
                parcel = spare if parcel < 0 else parcel
                sender[parcel], amount[parcel] = row, amount[parcel] + step
                if row == root:
                    break
                amount[by_parcel[row]] -= step
                row, column = by_row[row], by_column[row]
    return sent

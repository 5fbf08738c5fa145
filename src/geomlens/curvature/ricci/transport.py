"""Exact optimal transport for any costs, by successive shortest paths."""

import numpy as np

from geomlens.core.arrays import Flags, Floats
from geomlens.core.kernel import kernel

_GRID = 2.0**50


@kernel
def least_cost(costs: Floats, masses: Floats, room: Floats, halt: Flags) -> float:
    """Put each item's mass into bins of the same total `room`. `room` and `costs` are used up.

    `costs` has a row for each item. Searches run over the bins alone, so they should be the fewer:
    a step from one bin to another stands for the item that it is cheapest to move between them.
    Another thread may set ``halt[0]``, and the result is then NaN.
    """
    items, bins = costs.shape
    # Costs become whole numbers of 50 bits, so that ties are exact and go to the path of fewest
    # steps. Otherwise a speck of mass could be passed back and forth without end.
    largest = 0.0
    for item in range(items):
        for here in range(bins):
            largest = max(largest, costs[item, here])
    if largest == 0:
        return 0.0
    for item in range(items):
        for here in range(bins):
            costs[item, here] = np.rint(costs[item, here] / largest * _GRID)
    held, holds = np.empty((bins, items)), np.empty(bins, np.int64)
    contents = np.empty((bins, items), np.int64)
    shift, shifted = np.empty((bins, bins)), np.empty((bins, bins), np.int64)
    price, distance, settled = np.empty(bins), np.empty(bins), np.empty(bins, np.bool_)
    parent, carried = np.empty(bins, np.int64), np.empty(bins, np.int64)
    steps = np.empty(bins, np.int64)
    for here in range(bins):
        # Any prices are a valid start. These keep every item from preferring one central bin.
        summed = 0.0
        for item in range(items):
            held[here, item], summed = 0.0, summed + costs[item, here]
        price[here], holds[here] = -np.rint(summed / items), 0
        for there in range(bins):
            shift[here, there], shifted[here, there] = np.inf, -1
    total, unfilled = 0.0, bins
    for item in range(items):
        if halt[0]:
            return np.nan
        left = masses[item]
        # Rounding can leave a speck of mass when every bin is full.
        while left > 0 and unfilled:
            for here in range(bins):
                distance[here], settled[here] = costs[item, here] + price[here], False
                parent[here], carried[here], steps[here] = -1, item, 0
            while True:
                end, least, fewest = -1, np.inf, 0
                for here in range(bins):
                    turn = -1 if room[here] > 0 else steps[here]
                    nearer = distance[here] < least or (distance[here] == least and turn < fewest)
                    if nearer and not settled[here]:
                        end, least, fewest = here, distance[here], turn
                if room[end] > 0:
                    break
                settled[end] = True
                for there in range(bins):
                    onward = least - price[end] + shift[end, there] + price[there]
                    tied = onward == distance[there] and fewest + 1 < steps[there]
                    if onward < distance[there] or tied:
                        distance[there], parent[there], steps[there] = onward, end, fewest + 1
                        carried[there] = shifted[end, there]
            for here in range(bins):
                if settled[here]:
                    price[here] += least - distance[here]

            step, here = min(left, room[end]), end
            while parent[here] >= 0:
                step, here = min(step, held[parent[here], carried[here]]), parent[here]
            left, room[end] = left - step, room[end] - step
            unfilled -= room[end] == 0
            here = end
            while here >= 0:
                moved = carried[here]
                if held[here, moved] == 0:
                    contents[here, holds[here]] = moved
                    holds[here] += 1
                    for there in range(bins):
                        change = costs[moved, there] - costs[moved, here]
                        if change < shift[here, there]:
                            shift[here, there], shifted[here, there] = change, moved
                held[here, moved] += step
                here = parent[here]
                if here < 0:
                    break
                held[here, moved] -= step
                if held[here, moved] == 0:
                    holds[here] -= 1
                    for place in range(holds[here]):
                        if contents[here, place] == moved:
                            contents[here, place] = contents[here, holds[here]]
                    for there in range(bins):
                        if shifted[here, there] == moved:
                            shift[here, there] = np.inf
                            for place in range(holds[here]):
                                other = contents[here, place]
                                change = costs[other, there] - costs[other, here]
                                if change < shift[here, there]:
                                    shift[here, there], shifted[here, there] = change, other
    for here in range(bins):
        for place in range(holds[here]):
            total += held[here, contents[here, place]] * costs[contents[here, place], here]
    return total / _GRID * largest

"""From the relaxed metric to clusters, by growing balls around random pivots."""

import numpy as np

from geomlens.core.arrays import Floats, Indices, Offsets
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel


@kernel
def grow_balls(links: Adjacency, lengths: Floats, pivots: Offsets, radius: float) -> Indices:
    """Each pivot that is still free takes the free nodes that it reaches within `radius`.

    Paths are those of a breadth-first search, which keeps the time linear. Lengths of 0 and 1 that
    stand for a clustering give that clustering back.
    """
    starts, neighbors, edges = links
    labels, queue = np.empty(len(pivots), np.int32), np.empty(len(pivots), np.int32)
    labels[:] = -1
    reach = np.zeros(len(pivots))
    for pivot in pivots:
        if labels[pivot] >= 0:
            continue
        labels[pivot], queue[0], head, tail = pivot, pivot, 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            for slot in range(starts[node], starts[node + 1]):
                other, length = neighbors[slot], reach[node] + lengths[edges[slot]]
                if labels[other] < 0 and length <= radius:
                    labels[other], reach[other], queue[tail] = pivot, length, other
                    tail += 1
    return labels

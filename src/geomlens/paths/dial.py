"""Shortest paths to every node, with buckets of distance in place of a heap (Dial's method).

Within a bucket the order is arbitrary, so a node may be improved and read again. The distances are
still Dijkstra's to the last bit, and with narrow buckets they take half the time.
"""

import numpy as np

from geomlens.core.arrays import Floats, Indices
from geomlens.core.data import Adjacency
from geomlens.core.kernel import kernel

_BUCKETS = 4096
_SAMPLED_LENGTHS = 1024


def bucket_width(graph: Adjacency, lengths: Floats) -> float:
    """So narrow that a node has about one shorter edge, if the buckets then span the long ones."""
    sample = np.sort(lengths[:: len(lengths) // _SAMPLED_LENGTHS + 1])
    place = len(sample) * (len(graph.starts) - 1) // max(len(graph.neighbors), 1)
    return float(max(sample[min(place, len(sample) // 2)], sample[-1] / _BUCKETS))


@kernel
def bucket_row(
    graph: Adjacency,
    lengths: Floats,
    source: np.int32,
    width: float,
    keys: Floats,
    nodes: Indices,
    row: Floats,
) -> bool:
    """Fill the source's row, or give up where the lengths do not suit buckets.

    The buckets form a ring, and each is a linked list of entries in `keys` and `nodes`.
    """
    heads, following = np.full(_BUCKETS, -1, np.int32), np.empty(len(keys), np.int32)
    for node in range(len(row)):
        row[node] = np.inf
    row[source] = keys[0] = 0.0
    nodes[0], following[0], heads[0] = source, -1, 0
    used, waiting, unused, bucket, per_length = 1, 1, -1, 0, 1 / width
    # Each node that is reached pays for its reading, and a little more.
    credit = 8 * _BUCKETS
    while waiting:
        entry, heads[bucket] = heads[bucket], -1
        if entry < 0:
            bucket, credit = (bucket + 1) % _BUCKETS, credit - 1
        while entry >= 0:
            key, here, onward = keys[entry], np.uint32(nodes[entry]), following[entry]
            following[entry], unused, entry, waiting = unused, entry, onward, waiting - 1
            if key > row[here]:
                continue
            first, last = graph.starts[here], graph.starts[here + 1]
            credit -= 16
            if credit < 0 or used + last - first > len(keys):
                return False
            for slot in range(np.uint64(first), np.uint64(last)):
                neighbor = np.uint32(graph.neighbors[slot])
                length = key + max(lengths[np.uint32(graph.edges[slot])], 0.0)
                if length < row[neighbor]:
                    credit += 24 * (row[neighbor] == np.inf)
                    row[neighbor], new = length, unused
                    if new < 0:
                        new, used = used, used + 1
                    else:
                        unused = following[new]
                    into = np.uint64(min(length * per_length, 2.0**62)) % np.uint64(_BUCKETS)
                    keys[new], nodes[new], following[new] = length, neighbor, heads[into]
                    heads[into], waiting = new, waiting + 1
    return True

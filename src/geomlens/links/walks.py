"""The paths of two and three edges between the ends of pairs."""

from typing import NamedTuple

import numpy as np

from geomlens.core.arrays import Indices, Offsets, Singles
from geomlens.core.data import Adjacency, Graph, adjacency
from geomlens.core.kernel import kernel
from geomlens.runtime.run import Run, blocks

_PAIRS_PER_TASK = 2**13


class Walks(NamedTuple):
    """What lies between a and b, apart from an edge of their own. k is a degree.

    Two-step sums are over the x that lie between them. Three-step sums are over the paths
    a, u, v, b, and `likeness` is over the neighbors v of b, by the neighbors that v shares with a.
    """

    #: The count, the sum of 1 / k, and that sum weighted by the values of both edges.
    two_steps: Singles
    allocation: Singles
    valued_allocation: Singles
    #: The share of x's neighbors that a has too.
    cohesion: Singles
    #: The count, and the sums of 1 / sqrt(k k'), 1 / (k k'), and the first with the edges' values.
    three_steps: Singles
    damped: Singles
    allocated: Singles
    valued: Singles
    #: The sums of Jaccard's index and of its cube, its maximum, and the number of v that have any.
    likeness: Singles
    sharp_likeness: Singles
    best_likeness: Singles
    alike: Singles
    #: The sum of the squared share of v's neighbors that a has too.
    contained: Singles
    #: The neighbors shared with the twin of b: for arcs, the nodes that both a and b point to.
    parallel: Singles
    #: Of a alone: how often two of its neighbors are linked, how alike the nodes are that share two
    #: of them, and the mean of their log k.
    triangles: Singles
    squares: Singles
    company: Singles


_COLUMNS = len(Walks._fields)


def walks(
    graph: Graph, twins: Indices, first: Indices, second: Indices, run: Run
) -> tuple[Walks, Walks]:
    """The walks of each pair as seen from its first end, and from its second.

    A two-step walk that arrives at a place goes on from its twin, which is the place itself unless
    the node has one as a target and another as a source.
    """
    links, origins, ends = adjacency(graph), np.append(first, second), np.append(second, first)
    values = np.ones(len(graph.sources)) if graph.values is None else graph.values
    slot_values, order = values[links.edges].astype(np.float32), np.argsort(origins, kind="stable")
    table = np.empty((len(origins), _COLUMNS), np.float32)

    def fill(block: slice) -> None:
        _fill_walks(links, slot_values, twins, origins, ends, order[block], table)

    run.map(fill, blocks(len(order), _PAIRS_PER_TASK))
    return Walks(*table[: len(first)].T), Walks(*table[len(first) :].T)


@kernel
def _fill_walks(
    links: Adjacency,
    values: Singles,
    twins: Indices,
    origins: Indices,
    ends: Indices,
    pairs: Offsets,
    table: Singles,
) -> None:
    """The `pairs` are grouped by origin, so that each origin's two-step sums are made once."""
    starts, neighbors, size = links.starts, links.neighbors, len(twins)
    # For each v, the sums over the u between a and v: of 1, 1 / sqrt(k), 1 / k, and with values.
    sums, own_values = np.zeros((size, 4), np.float32), np.zeros(size, np.float32)
    reached, count, a = np.empty(size + 1, np.int32), 0, -1
    degrees, roots = np.empty(size, np.float32), np.empty(size, np.float32)
    for v in range(size):
        degrees[v] = starts[v + 1] - starts[v]
        roots[v] = max(degrees[v], 1) ** -0.5
    triangles = squares = company = np.float32(0)
    for pair in pairs:
        if origins[pair] != a:
            for at in range(count):
                for column in range(4):
                    sums[reached[at], column] = 0
            for slot in range(starts[a], starts[a + 1] if a >= 0 else 0):
                own_values[neighbors[slot]] = 0
            a, count = origins[pair], 0
            for slot in range(starts[a], starts[a + 1]):
                u = neighbors[slot]
                own_values[u], root = values[slot], roots[u]
                for far in range(starts[u], starts[u + 1]):
                    v = neighbors[far]
                    reached[count] = v
                    count += sums[v, 0] == 0
                    sums[v, 0] += np.float32(1)
                    sums[v, 1] += root
                    sums[v, 2] += root * root
                    sums[v, 3] += root * values[slot] * values[far]
            triangles, squares, company = _surroundings(links, a, sums, reached[:count], degrees)
        b = ends[pair]
        # If a and b are linked, b itself is one of the u, and is taken out of the sums.
        linked = np.float32(own_values[b] > 0)
        own_root, own_value = linked * roots[b], own_values[b] * roots[b]
        two_steps = allocation = valued_allocation = cohesion = np.float32(0)
        three_steps = damped = allocated = valued = contained = np.float32(0)
        likeness = sharp_likeness = best_likeness = alike = np.float32(0)
        for slot in range(starts[b], starts[b + 1]):
            v = neighbors[slot]
            shared, inverse = sums[v, 0] - linked, roots[v] * roots[v]
            if v == a:
                continue
            if own_values[twins[v]] > 0:
                two_steps += np.float32(1)
                allocation += inverse
                valued_allocation += inverse * own_values[twins[v]] * values[slot]
                cohesion += shared * inverse
            if shared > 0:
                three_steps += shared
                damped += (sums[v, 1] - own_root) * roots[v]
                allocated += (sums[v, 2] - own_root * own_root) * inverse
                valued += (sums[v, 3] - own_value * values[slot]) * roots[v] * values[slot]
                jaccard = shared / (degrees[a] - linked + degrees[v] - shared)
                likeness += jaccard
                sharp_likeness += jaccard * jaccard * jaccard
                best_likeness = max(best_likeness, jaccard)
                alike += np.float32(1)
                contained += shared * inverse * shared * inverse
        found = (
            *(two_steps, allocation, valued_allocation, cohesion),
            *(three_steps, damped, allocated, valued),
            *(likeness, sharp_likeness, best_likeness, alike, contained, sums[twins[b], 0]),
            *(triangles, squares, company),
        )
        for column in range(_COLUMNS):
            table[pair, column] = found[column]


@kernel
def _surroundings(
    links: Adjacency, a: int, sums: Singles, reached: Indices, degrees: Singles
) -> tuple[np.float32, np.float32, np.float32]:
    triangles = squares = company = 0.0
    for slot in range(links.starts[a], links.starts[a + 1]):
        triangles += sums[links.neighbors[slot], 0]
        company += np.log(degrees[links.neighbors[slot]]) / degrees[a]
    for v in reached:
        shared = sums[v, 0]
        if shared > 1 and v != a:
            squares += shared * (shared - 1) / (degrees[a] + degrees[v] - shared)
    forks = max(degrees[a] * (degrees[a] - 1), 1)
    return np.float32(triangles / forks), np.float32(squares / forks), np.float32(company)
